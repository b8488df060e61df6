//! Voxels.

use super::resources::{about_new, creating, destroy};
use crate::{
    abi::*,
    error::{Result, ensure},
    features::voxels::{Area, Volume, Volumes},
    ffi::{args, guard::on_context},
    handle::{Handle, Kind},
};

pub(super) unsafe fn new_volume(desc: &VoxelsDesc) -> Result<Volume> {
    let count = desc.color_count;
    let area = Area::new(desc.area)?;
    ensure!(count <= 256, Limit, "color_count is {count}, but there are 256 kinds");
    let mut volume = Volume::new(args::bytes(desc.colors.cast(), 4 * count as usize, "colors")?);
    if !desc.kinds.is_null() {
        volume.write(area, args::bytes(desc.kinds.cast(), area.count(), "kinds")?)?;
    }
    Ok(volume)
}

unsafe fn read_area(area: *const VoxelBox, size: usize) -> Result<Area> {
    let area = Area::new(args::plain(area, "area")?)?;
    let count = area.count();
    ensure!(size >= count, OutOfRange, "size is {size}, but the area has {count} voxels");
    Ok(area)
}

/// Creates voxels, which are kept and meshed in chunks of 32 a side. Their job draws the chunks in
/// view, and meshing those that have changed is its prepare work.
///
/// Thread: any. Ownership: the host destroys them, or their context does. Errors: LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_voxels_create(
    context: Context,
    desc: *const VoxelsDesc,
    voxels: *mut Voxels,
) -> Status {
    creating(context, desc, voxels, "voxels", |context, desc| {
        let label = args::label(desc.debug_label);
        let volume = new_volume(desc).map_err(about_new(Kind::Voxels, &label))?;
        let volumes = context.features.of::<Volumes>();
        let created = volumes.with(|scope| scope.create_volume(Handle::NULL, &label, volume))?;
        Ok(Voxels { id: created.0 })
    })
}

/// Sets the kinds of `area`, of which there are `size`, for frames submitted from now on. A chunk that
/// becomes all air is freed.
///
/// Thread: any. Errors: LIMIT, OUT_OF_MEMORY; OUT_OF_RANGE, also outside the cell that they belong to.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_voxels_write(
    voxels: Voxels,
    area: *const VoxelBox,
    kinds: *const u8,
    size: usize,
) -> Status {
    on_context(voxels.id, &[Kind::Voxels], |context| {
        context.features.of::<Volumes>().write(Handle(voxels.id), |volume| {
            let area = read_area(area, size)?;
            volume.write(area, args::bytes(kinds.cast(), area.count(), "kinds")?)
        })
    })
}

/// Gives the kinds of `area` with all edits so far. `kinds` has room for `size`.
///
/// Thread: any. Errors: LIMIT, OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_voxels_read(
    voxels: Voxels,
    area: *const VoxelBox,
    kinds: *mut u8,
    size: usize,
) -> Status {
    on_context(voxels.id, &[Kind::Voxels], |context| {
        context.features.of::<Volumes>().read(Handle(voxels.id), |volume| {
            let area = read_area(area, size)?;
            volume.read(area, args::bytes_mut(kinds.cast(), area.count(), "kinds")?);
            Ok(())
        })
    })
}

/// Destroys voxels. Frames that are submitted already still have them.
///
/// Thread: any. Errors: INVALID_VALUE for those of a world's cell.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_voxels_destroy(voxels: Voxels) -> Status {
    destroy(voxels.id, Kind::Voxels)
}
