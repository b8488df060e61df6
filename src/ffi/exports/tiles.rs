//! Tile maps.

use super::resources::{about_new, creating, destroy};
use crate::{
    abi::*,
    context,
    error::{Result, ensure},
    features::{
        Scope,
        tiles::{
            AtlasDesc, KindDesc, Map, Style, StyleDesc, TileMaps,
            grid::{Grid, Tile, blob, check_size, flips},
        },
        worlds::Worlds,
    },
    ffi::{
        args::{self, Out},
        guard::{guarded, on_context},
    },
    handle::{Handle, Kind},
    os::file::{self, MAX_BYTES},
    resources::{check_area, whole},
};

/// Replaces the contents of `list`, in the memory that it has.
fn refill<T, U>(
    list: &mut Vec<U>,
    items: impl ExactSizeIterator<Item = Result<T>>,
    convert: impl Fn(T) -> U,
) -> Result<()> {
    list.clear();
    list.try_reserve(items.len())?;
    for item in items {
        list.push(convert(item?));
    }
    Ok(())
}

unsafe fn describe_atlas(atlas: *const TileAtlas, out: &mut AtlasDesc) -> Result<()> {
    let desc = args::desc(atlas, "atlas")?;
    out.size = (desc.width, desc.height);
    out.cell_size = (desc.cell_width, desc.cell_height);
    out.margin = desc.margin;
    out.spacing = desc.spacing;
    out.first_kind = desc.first_kind;
    let cells = args::items(desc.cells, desc.cell_count, desc.cell_stride, "cells")?;
    refill(&mut out.cells, cells, |each| (each.kind, each.cell, each.flags))
}

unsafe fn describe_style(style: *const TileStyle, out: &mut StyleDesc) -> Result<()> {
    let desc = args::desc_or_default(style, "style")?;
    args::padding(desc.padding)?;
    out.flags = desc.flags;
    out.sand_subdivisions = desc.sand_subdivisions;
    out.block_height = desc.block_height;
    out.dune_height = desc.dune_height;
    out.side_color = desc.side_color;
    out.sun = desc.sun;
    let kinds = args::items(desc.kinds, desc.kind_count, desc.kind_stride, "kinds")?;
    let connections = args::items(
        desc.connections,
        desc.connection_count,
        desc.connection_stride,
        "connections",
    )?;
    let kind =
        |TileKind { kind, shape, group, color }: TileKind| KindDesc { kind, shape, group, color };
    refill(&mut out.kinds, kinds, kind)?;
    refill(&mut out.connections, connections, |each| (each.kind, each.neighbor))?;
    if desc.atlas.is_null() {
        out.atlas = None;
        return Ok(());
    }
    describe_atlas(desc.atlas, out.atlas.get_or_insert_default())
}

pub(super) unsafe fn read_style(given: *const TileStyle) -> Result<Style> {
    let mut style = Style::default();
    style.rebuild(|desc| describe_style(given, desc))?;
    Ok(style)
}

pub(super) unsafe fn new_map(desc: &TilemapDesc) -> Result<Map> {
    args::padding(desc.padding)?;
    check_size(desc.width.into(), desc.height.into())?;
    let count = if desc.kinds.is_null() { 0 } else { desc.width as usize * desc.height as usize };
    let kinds = args::words(desc.kinds, count, "kinds")?;
    let flip_count = if desc.flips.is_null() { 0 } else { count };
    let tile_flips = args::bytes(desc.flips.cast(), flip_count, "flips")?;
    flips::check(tile_flips)?;
    let style = read_style(desc.style)?.into();
    Map::new((desc.width, desc.height), (desc.origin_x, desc.origin_y), &kinds, tile_flips, style)
}

pub(super) fn create(context: &context::Context, label: &str, map: Result<Map>) -> Result<Tilemap> {
    let map = map.map_err(about_new(Kind::Tilemap, label))?;
    let maps = context.features.of::<TileMaps>();
    let handle = maps.create(label, map)?;
    maps.with(|maps| Ok(maps.warn_of_missing_cells(handle)))?;
    Ok(Tilemap { id: handle.0 })
}

fn with_map(
    tilemap: Tilemap,
    work: impl FnOnce(&mut Scope<'_, TileMaps>, Handle) -> Result<()>,
) -> Status {
    on_context(tilemap.id, &[Kind::Tilemap], |context| {
        context.features.of::<TileMaps>().with(|maps| work(maps, Handle(tilemap.id)))
    })
}

/// Creates a tile map.
///
/// Thread: any. Ownership: the host destroys it, or its context does. Errors: LIMIT, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_tilemap_create(
    context: Context,
    desc: *const TilemapDesc,
    tilemap: *mut Tilemap,
) -> Status {
    creating(context, desc, tilemap, "tilemap", |context, desc| {
        let label = args::label(desc.debug_label);
        create(context, &label, new_map(desc))
    })
}

unsafe fn load_map(desc: &TiledDesc) -> Result<Map> {
    args::padding(desc.padding)?;
    let style = read_style(desc.style)?.into();
    let layer = args::optional_text(desc.layer, "layer")?;
    let path = args::optional_text(desc.path, "path")?;
    args::path_or_data(desc.path, desc.data)?;
    if let Some(path) = path {
        return Map::import(&file::read(path.as_ref(), MAX_BYTES)?, layer, false, style);
    }
    Map::import(args::bytes(desc.data, desc.data_size, "data")?, layer, false, style)
}

/// Creates a tile map from one layer of an orthogonal Tiled map. A tile's kind is its global id
/// without the flip bits, which become its flips. With an atlas it is drawn with the layer's opacity and
/// tint. No tileset is read. An infinite map is cut down to the tiles that it has.
///
/// Thread: any; the file is read on it. Ownership: as for `kakan_tilemap_create`. Errors: FILE,
/// MAP_BROKEN, MAP_ORIENTATION, MAP_LAYER, LIMIT, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_tilemap_load(
    context: Context,
    desc: *const TiledDesc,
    tilemap: *mut Tilemap,
) -> Status {
    creating(context, desc, tilemap, "tilemap", |context, desc| {
        let label = args::label_or_path(desc.debug_label, desc.path);
        create(context, &label, load_map(desc))
    })
}

/// Destroys a tile map and undoes its links. Frames that are submitted already still have it.
///
/// Thread: any. Errors: INVALID_VALUE for that of a world's cell.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_tilemap_destroy(tilemap: Tilemap) -> Status {
    destroy(tilemap.id, Kind::Tilemap)
}

/// Gives the map's size. Set `struct_size` first.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_tilemap_get_info(
    tilemap: Tilemap,
    info: *mut TilemapInfo,
) -> Status {
    with_map(tilemap, |maps, map| {
        maps.read(map, |editable| {
            let (width, height) = editable.map.grid.size();
            let (origin_x, origin_y) = editable.map.origin;
            let layer = editable.map.layer;
            Out::record(info, "info")?.write(TilemapInfo {
                struct_size: 0,
                width,
                height,
                origin_x,
                origin_y,
                tile_width: layer.tile_size.0,
                tile_height: layer.tile_size.1,
                offset_x: layer.offset[0],
                offset_y: layer.offset[1],
            });
            Ok(())
        })
    })
}

/// Replaces the map's rule and look, for frames submitted from now on. Null is the default style.
/// Unless it changes which kinds connect, its cost does not depend on the map's size.
///
/// Thread: any. Errors: LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_tilemap_set_style(
    tilemap: Tilemap,
    style: *const TileStyle,
) -> Status {
    with_map(tilemap, |maps, map| maps.restyle(map, |desc| describe_style(style, desc)))
}

/// Sets one tile, for frames submitted from now on. Only it and its neighbours are worked out and
/// uploaded again. A tile that gets another kind loses its flips.
///
/// Thread: any. Errors: OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_tilemap_set_tile(tilemap: Tilemap, x: i32, y: i32, kind: u32) -> Status {
    with_map(tilemap, |maps, map| {
        maps.write_kinds(map, Some(Rect { x, y, width: 1, height: 1 }), |_| Ok([kind]))
    })
}

/// Sets the tiles of `area`, or of the whole map if that is null, for frames submitted from now on.
/// `kinds` has `count` of them, row by row. A tile that gets another kind loses its flips.
///
/// Thread: any. Errors: OUT_OF_RANGE, also if `count` is too small.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_tilemap_write(
    tilemap: Tilemap,
    area: *const Rect,
    kinds: *const u32,
    count: usize,
) -> Status {
    with_map(tilemap, |maps, map| {
        maps.write_kinds(map, args::rect(area), |tiles| {
            check_count(count, tiles)?;
            args::words(kinds, tiles, "kinds")
        })
    })
}

/// Mirrors or turns the tiles of `area`, or of the whole map if that is null, for frames submitted from
/// now on. `flips` has `count` sets of `KAKAN_TILE_FLIP_` flags, row by row. No kind or mask changes,
/// and an empty tile keeps no flips.
///
/// Thread: any. Errors: OUT_OF_RANGE, also if `count` is too small.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_tilemap_write_flips(
    tilemap: Tilemap,
    area: *const Rect,
    flips: *const u8,
    count: usize,
) -> Status {
    with_map(tilemap, |maps, map| {
        maps.write_flips(map, args::rect(area), |tiles| {
            check_count(count, tiles)?;
            args::bytes(flips.cast(), tiles, "flips")
        })
    })
}

fn check_count(count: usize, tiles: usize) -> Result<()> {
    ensure!(tiles <= count, OutOfRange, "count is {count}, but the area has {tiles} tiles");
    Ok(())
}

/// The tiles of an area, row by row, for an array with room for `capacity`. No area is the whole map.
fn tiles_of(
    grid: &Grid,
    area: Option<Rect>,
    capacity: usize,
) -> Result<impl ExactSizeIterator<Item = Tile>> {
    let area = area.unwrap_or(whole(grid.size()));
    check_area(area, grid.size())?;
    let count = area.width * area.height;
    ensure!(
        count as usize <= capacity,
        OutOfRange,
        "capacity is {capacity}, but the area has {count} tiles"
    );
    let tile =
        move |at| grid.tile(area.x as u32 + at % area.width, area.y as u32 + at / area.width);
    Ok((0..count).map(tile))
}

/// Does nothing if `array` is null.
unsafe fn write_item<T: Copy>(array: *mut T, index: usize, value: T) {
    if !array.is_null() {
        array.add(index).write_unaligned(value);
    }
}

/// Gives the kinds and both masks of `area`, or of the whole map if that is null, row by row and
/// with all edits so far. Each array may be null, or else has room for `capacity` tiles.
/// `connected` marks the neighbours that a tile connects to, and `walls` the others that are not
/// empty. An empty tile's masks are 0.
///
/// Thread: any. Errors: OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_tilemap_read(
    tilemap: Tilemap,
    area: *const Rect,
    kinds: *mut u32,
    connected: *mut u8,
    walls: *mut u8,
    capacity: usize,
) -> Status {
    with_map(tilemap, |maps, map| {
        maps.read(map, |editable| {
            let tiles = tiles_of(&editable.map.grid, args::rect(area), capacity)?;
            for (index, tile) in tiles.enumerate() {
                write_item(kinds, index, tile.kind);
                write_item(connected, index, tile.connected);
                write_item(walls, index, tile.walls);
            }
            Ok(())
        })
    })
}

/// Gives the `KAKAN_TILE_FLIP_` flags of the tiles of `area`, or of the whole map if that is null, row by
/// row and with all edits so far. `flips` has room for `capacity` tiles.
///
/// Thread: any. Errors: OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_tilemap_read_flips(
    tilemap: Tilemap,
    area: *const Rect,
    flips: *mut u8,
    capacity: usize,
) -> Status {
    with_map(tilemap, |maps, map| {
        maps.read(map, |editable| {
            let tiles = tiles_of(&editable.map.grid, args::rect(area), capacity)?;
            let flips = args::bytes_mut(flips.cast(), tiles.len(), "flips")?;
            for (out, tile) in flips.iter_mut().zip(tiles) {
                *out = tile.flips;
            }
            Ok(())
        })
    })
}

/// Lays `other` on one side of the map, given as one `KAKAN_NEIGHBOR_` bit, so that the masks of
/// both go on across that edge or corner, through later edits too. A map may be linked with itself,
/// to wrap. Zero undoes the link. Placing the maps side by side is up to their jobs' transforms.
///
/// Thread: any. Errors: INVALID_VALUE if the edges differ in length.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_tilemap_link(tilemap: Tilemap, side: u32, other: Tilemap) -> Status {
    on_context(tilemap.id, &[Kind::Tilemap], |context| {
        ensure!(
            side.is_power_of_two() && side <= NEIGHBOR_NW,
            UnknownEnum,
            "side is {side}, which is not one KAKAN_NEIGHBOR_ bit"
        );
        context.features.of::<Worlds>().with(|worlds| {
            worlds.link_maps(Handle(tilemap.id), side.ilog2() as usize, Handle(other.id))
        })
    })
}

/// Reduces a `connected` mask to one of the 47 patterns of a blob autotile set, by clearing each
/// corner that does not lie between two connected edges. `reduced` gets that mask, and `pattern`
/// its rank among the 47, from 0 to 46. Either may be null.
///
/// Thread: any. Errors: OUT_OF_RANGE above 255.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_mask_reduce(
    connected: u32,
    reduced: *mut u32,
    pattern: *mut u32,
) -> Status {
    guarded(0, || {
        ensure!(connected <= 255, OutOfRange, "connected is {connected}, but a mask has 8 bits");
        Out::optional(reduced).write(blob::reduce(connected as u8).into());
        Out::optional(pattern).write(blob::pattern(connected as u8).into());
        Ok(())
    })
}
