//! Edits of a cell's terrain and props, and the folder that a world keeps its edits in.

use std::ffi::{c_char, c_void};

use super::{
    cells::canonical,
    instances::instance_data_in,
    worlds::{read_world, with_worlds},
};
use crate::{
    abi::*,
    bytes::Bytes,
    error::{Result, ensure},
    features::worlds::{
        self, Pieces,
        cells::{self, Channel, MAX_SAMPLES, Sample},
    },
    ffi::args::{self, Out},
    frame::affine_of,
};

unsafe fn edit_cell(
    world: World,
    cell: *const Cell,
    edit: impl FnOnce(&mut worlds::World, cells::Cell, &mut Pieces<'_>) -> Result<()>,
) -> Status {
    with_worlds(world, |worlds, world| {
        worlds.with_world(world, |world, pieces| {
            let cell = canonical(world.residency.space, cell)?;
            edit(world, cell, pieces).map_err(|error| error.about(cell))
        })
    })
}

/// The name of the parameter that has the samples, and their size.
fn sample_bytes(channel: Channel, count: usize) -> Result<(&'static str, usize)> {
    ensure!(
        count <= MAX_SAMPLES.pow(2) as usize,
        OutOfRange,
        "count is {count}, which is more samples than any cell has"
    );
    let name = if channel == Channel::Heights { "heights" } else { "weights" };
    Ok((name, count * size_of::<Sample>()))
}

unsafe fn read_samples(
    world: World,
    cell: *const Cell,
    channel: Channel,
    area: *const Rect,
    samples: *mut c_void,
    count: usize,
) -> Status {
    read_world(world, |world| {
        let cell = canonical(world.residency.space, cell)?;
        let area = args::rect(area);
        let (name, size) = sample_bytes(channel, count)?;
        let samples = args::bytes_mut(samples, size, name)?.as_chunks_mut().0;
        world.read_samples(cell, channel, area, samples).map_err(|error| error.about(cell))
    })
}

unsafe fn write_samples(
    world: World,
    cell: *const Cell,
    channel: Channel,
    area: *const Rect,
    samples: *const c_void,
    count: usize,
) -> Status {
    edit_cell(world, cell, |world, cell, pieces| {
        let (name, size) = sample_bytes(channel, count)?;
        let samples = args::bytes(samples, size, name)?.as_chunks().0;
        world.write_samples(cell, channel, args::rect(area), samples, pieces)
    })
}

/// Copies the heights of an area of a cell's samples, row by row. A null `area` is all of them, as
/// `kakan_cell_info` counts them, and `count` is how many the area has.
///
/// Thread: any. Errors: EMPTY if no terrain is resident there; OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_read_heights(
    world: World,
    cell: *const Cell,
    area: *const Rect,
    heights: *mut f32,
    count: usize,
) -> Status {
    read_samples(world, cell, Channel::Heights, area, heights.cast(), count)
}

/// Changes the heights that `kakan_cell_read_heights` gives, for frames submitted from now on. The world keeps the
/// edit. A border is drawn at the mean of its cells' heights, so write a sample there in each of them.
///
/// Thread: any. Errors: INVALID_VALUE if no terrain is resident there, or for a height that is not finite;
/// OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_write_heights(
    world: World,
    cell: *const Cell,
    area: *const Rect,
    heights: *const f32,
    count: usize,
) -> Status {
    write_samples(world, cell, Channel::Heights, area, heights.cast(), count)
}

/// As `kakan_cell_read_heights`, for the splat weights: each has a byte for each layer, the first
/// layer's lowest. They are 0 in a cell that has no splat map.
///
/// Thread: any. Errors: as `kakan_cell_read_heights`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_read_splat(
    world: World,
    cell: *const Cell,
    area: *const Rect,
    weights: *mut u32,
    count: usize,
) -> Status {
    read_samples(world, cell, Channel::Splat, area, weights.cast(), count)
}

/// As `kakan_cell_write_heights`, for the splat weights. The fourth is limited to what the others leave of 255.
///
/// Thread: any. Errors: as `kakan_cell_write_heights`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_write_splat(
    world: World,
    cell: *const Cell,
    area: *const Rect,
    weights: *const u32,
    count: usize,
) -> Status {
    write_samples(world, cell, Channel::Splat, area, weights.cast(), count)
}

/// Counts a cell's props in one group, which is an index into the `props` that the cell was answered with.
///
/// Thread: any. Errors: EMPTY if the cell is not resident; OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_count_props(
    world: World,
    cell: *const Cell,
    group: u32,
    count: *mut u32,
) -> Status {
    read_world(world, |world| {
        let cell = canonical(world.residency.space, cell)?;
        let out = Out::new(count, "count")?;
        let Some(content) = world.content(cell) else { return Ok(false) };
        out.write(content.props(group).map_err(|error| error.about(cell))?.shape.count);
        Ok(true)
    })
}

/// Gives one prop of a group. Set `struct_size` first.
///
/// Thread: any. Errors: as `kakan_cell_count_props`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_get_prop(
    world: World,
    cell: *const Cell,
    group: u32,
    index: u32,
    prop: *mut PropInfo,
) -> Status {
    read_world(world, |world| {
        let cell = canonical(world.residency.space, cell)?;
        let out = Out::record(prop, "prop")?;
        let Some(content) = world.content(cell) else { return Ok(false) };
        let props = content.props(group).map_err(|error| error.about(cell))?;
        let count = props.shape.count;
        ensure!(
            index < count,
            OutOfRange,
            "index is {index}, but group {group} of {cell} has {count} props"
        );
        let size = props.shape.item_bytes();
        let mut item = [[0_u32; 4]; 3 + MAX_JOB_VALUES as usize];
        bytemuck::bytes_of_mut(&mut item)[..size]
            .copy_from_slice(&props.bytes[index as usize * size..][..size]);
        out.write(PropInfo {
            struct_size: 0,
            value_count: props.shape.value_count,
            transform: glam::Mat4::from(affine_of(&item)).to_cols_array(),
            values: bytemuck::pod_read_unaligned(bytemuck::cast_slice(&item[3..])),
        });
        Ok(true)
    })
}

/// Replaces the props of a group from number `first` on with those of `desc`, and adds those that go past the
/// group's end, for frames submitted from now on. The world keeps the edit. `value_count` must be the group's;
/// the mesh, the model and the label are not looked at.
///
/// Thread: any. Errors: INVALID_VALUE if the cell is not resident; OUT_OF_RANGE, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_write_props(
    world: World,
    cell: *const Cell,
    group: u32,
    first: u32,
    desc: *const InstancesDesc,
) -> Status {
    edit_cell(world, cell, |world, cell, _| {
        let new = instance_data_in(&args::desc(desc, "desc")?, |_| Ok(Bytes::default()))?;
        world.write_props(cell, group, first, &new)
    })
}

/// Removes props from a group, whose later ones move up. The world keeps the edit.
///
/// Thread: any. Errors: INVALID_VALUE if the cell is not resident; OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_remove_props(
    world: World,
    cell: *const Cell,
    group: u32,
    first: u32,
    count: u32,
) -> Status {
    edit_cell(world, cell, |world, cell, _| world.remove_props(cell, group, first, count))
}

/// Has a world keep its edits in a folder, which is created if it is missing, and take back those that are
/// there. A cell's edits are written when it is unloaded, by `kakan_world_save`, and when the world is
/// destroyed. A cell that has edits already keeps those in place of the folder's. See docs/edits.md.
///
/// Thread: any. Errors: FILE, also while another world of any process has that folder; INVALID_VALUE if this world
/// has a save folder already.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_set_save_folder(
    world: World,
    folder: *const c_char,
) -> Status {
    with_worlds(world, |worlds, world| {
        worlds.set_save_folder(world, &args::path(folder, "folder")?)
    })
}

/// Has all edits so far written to the save folder in the background, and waits for that for up to
/// `timeout_ms`. Cells whose writes have failed are tried again.
///
/// Thread: any. Errors: EMPTY if some are still being written; FILE while the last write of a cell has
/// failed, whose edits stay in memory; INVALID_VALUE if there is no save folder.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_world_save(world: World, timeout_ms: u32) -> Status {
    with_worlds(world, |worlds, world| worlds.save_world(world, args::timeout(timeout_ms)))
}
