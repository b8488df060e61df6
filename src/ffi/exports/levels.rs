//! Levels: loading and drawing them, and their cells.

use glam::{DAffine2, DVec2, IVec2, Mat4};

use super::{
    resources::{about_new, creating, destroy},
    tiles,
};
use crate::{
    abi::*,
    error::{Result, known_flags},
    features::levels::{self, Levels},
    ffi::{
        args::{self, Out},
        guard::{Outcome, on_context, recording},
    },
    frame::{self, Extra, IDENTITY, WHITE},
    handle::{Handle, Kind},
    resources::DrawRange,
};

pub(super) fn with_level<T: Outcome>(
    level: Level,
    work: impl FnOnce(&mut levels::Level) -> Result<T>,
) -> Status {
    on_context(level.id, &[Kind::Level], |context| {
        context.features.of::<Levels>().with_level(Handle(level.id), |level, _| work(level))
    })
}

/// Loads a Tiled map with its tilesets, templates and pictures. A tile that no tileset has gives a
/// warning. A watched level is replaced at a submit, with `KAKAN_EVENT_READY`; or stays, with a warning.
///
/// Thread: any; the files are read on it. Ownership: the host destroys it, or its context does. Errors: FILE,
/// MAP_BROKEN, MAP_ORIENTATION, IMAGE_BROKEN, UNSUPPORTED, LIMIT, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_level_load(
    context: Context,
    desc: *const LevelDesc,
    level: *mut Level,
) -> Status {
    creating(context, desc, level, "level", |context, desc| {
        let label = args::label_or_path(desc.debug_label, desc.path);
        let flags = known_flags(desc.flags, LEVEL_SMOOTH | LEVEL_WATCH, "flags")?;
        let loaded =
            context.features.of::<Levels>().load(&args::path(desc.path, "path")?, &label, flags);
        Ok(Level { id: loaded.map_err(about_new(Kind::Level, &label))?.0 })
    })
}

/// Adds a job that draws some or all of a level's layers, as sprites are drawn, and in their own order. Its parallax
/// follows the middle of the view. `kakan_job_draw` draws all layers at the time 0.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT; the level and the range are checked at submit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_job_level(recorder: Recorder, desc: *const LevelJobDesc) -> Status {
    recording(recorder, |recorder| {
        let desc = args::desc(desc, "desc")?;
        args::padding(desc.padding)?;
        let visual = Handle(desc.level.id).expect(&[Kind::Level])?;
        let flags = known_flags(desc.flags, LEVEL_JOB_NO_PARALLAX, "flags")?;
        let excerpt =
            DrawRange { first: desc.first_layer, count: desc.layer_count, base_vertex: 0 };
        let extra = recorder.extra(Extra { excerpt, ..Extra::default() })?;
        recorder.add_job(frame::Job {
            visual,
            transform: bytemuck::cast::<_, Mat4>(args::floats(desc.transform).unwrap_or(IDENTITY)),
            value: Some(bytemuck::cast(args::floats(desc.tint).unwrap_or(WHITE))),
            more_values: &[levels::job_values(desc.time, flags)],
            key: desc.sort_key.to_bits(),
            extra,
        })
    })
}

/// Describes a level.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_level_get_info(level: Level, info: *mut LevelInfo) -> Status {
    on_context(level.id, &[Kind::Level], |context| {
        let out = Out::record(info, "info")?;
        context.features.of::<Levels>().with_level(Handle(level.id), |level, revision| {
            out.write(LevelInfo {
                struct_size: 0,
                orientation: level.grid.orientation as u32,
                first_column: level.first_cell[0],
                first_row: level.first_cell[1],
                columns: level.cell_count[0],
                rows: level.cell_count[1],
                cell_width: level.grid.cell_size[0],
                cell_height: level.grid.cell_size[1],
                frame: level.frame,
                background: level.background,
                layer_count: level.layers.len() as u32,
                object_count: level.object_count() as u32,
                tileset_count: level.tilesets.len() as u32,
                revision,
            });
            Ok(())
        })
    })
}

/// Gives a cell of a tile layer. One outside the map is empty.
///
/// Thread: any. Errors: OUT_OF_RANGE, MAP_LAYER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_level_get_cell(
    level: Level,
    layer: u32,
    column: i32,
    row: i32,
    cell: *mut LevelCell,
) -> Status {
    with_level(level, |level| {
        let out = Out::record(cell, "cell")?;
        let cell = IVec2::new(column, row);
        let tile = level.cells(layer)?.get(cell);
        let foot = DAffine2::from_translation(level.layer(layer)?.offset() + level.grid.foot(cell));
        let placement = match level.placing_in_cell(tile).zip(level.art(tile)) {
            Some((placing, art)) => {
                foot * placing * DAffine2::from_scale(art.size().as_dvec2().recip())
            }
            None => foot * DAffine2::from_translation(-level.grid.size() * DVec2::Y),
        };
        out.write(LevelCell {
            struct_size: 0,
            tile,
            placement: placement.as_affine2().to_cols_array(),
        });
        Ok(())
    })
}

/// Changes a cell of a tile layer, for frames submitted from now on. `tile` is a global id with Tiled's flip bits,
/// or 0. An infinite map takes a tile anywhere.
///
/// Thread: any. Errors: OUT_OF_RANGE, MAP_LAYER.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_level_set_cell(
    level: Level,
    layer: u32,
    column: i32,
    row: i32,
    tile: u32,
) -> Status {
    with_level(level, |level| level.set_cell(layer, IVec2::new(column, row), tile))
}

/// Gives the two floats of a cell's centre. No layer's offset is in that.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_level_cell_to_pixel(
    level: Level,
    column: i32,
    row: i32,
    point: *mut f32,
) -> Status {
    with_level(level, |level| {
        let center = level.grid.center(IVec2::new(column, row));
        Out::new(point.cast::<[f32; 2]>(), "point")?.write(center.as_vec2().into());
        Ok(())
    })
}

/// Gives the cell whose square, diamond or hexagon holds a pixel. That may lie outside the map.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_level_pixel_to_cell(
    level: Level,
    x: f32,
    y: f32,
    column: *mut i32,
    row: *mut i32,
) -> Status {
    with_level(level, |level| {
        let column = Out::new(column, "column")?;
        let row = Out::new(row, "row")?;
        let cell = level.grid.cell_at(DVec2::new(x.into(), y.into()));
        column.write(cell.x);
        row.write(cell.y);
        Ok(())
    })
}

/// Creates a tile map with a copy of a tile layer as it is now, as `kakan_tilemap_load` would, but with all of the
/// level's cells. Its masks go by columns and rows. `style` may be null.
///
/// Thread: any. Ownership: as for `kakan_tilemap_create`. Errors: OUT_OF_RANGE, MAP_LAYER, LIMIT, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_level_create_tilemap(
    level: Level,
    layer: u32,
    style: *const TileStyle,
    tilemap: *mut Tilemap,
) -> Status {
    on_context(level.id, &[Kind::Level], |context| {
        let out = Out::new(tilemap, "tilemap")?;
        let style = tiles::read_style(style)?.into();
        let map = context
            .features
            .of::<Levels>()
            .with_level(Handle(level.id), |level, _| level.tile_map(layer, style))?;
        out.write(tiles::create(context, "", Ok(map))?);
        Ok(())
    })
}

/// Destroys a level. Frames that are submitted already still have it.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_level_destroy(level: Level) -> Status {
    destroy(level.id, Kind::Level)
}
