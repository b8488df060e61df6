//! Moving straight on and standing upright, and the latitudes and longitudes of a sphere.

use glam::{DMat4, DVec2, DVec3};

use super::{
    cells::if_wanted,
    worlds::{origin, read_world},
};
use crate::{
    abi::*,
    error::ensure,
    features::worlds::cells::MAX_SAMPLES,
    ffi::args::{self, Out},
};

/// Moves `place` straight on at its height, which on a sphere is along a great circle, and rebases it. `distance`
/// counts at height 0, and may be negative. `direction` is three doubles in the space of the place's cell, such as a
/// velocity. It is carried along, keeps its length and its climb, and comes back in the space of the new cell.
///
/// Thread: any. Errors: INVALID_VALUE if `direction` is zero, or straight up or down; OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_travel(
    world: World,
    place: *mut Place,
    direction: *mut f64,
    distance: f64,
) -> Status {
    read_world(world, |world| {
        let start = args::plain(place, "place")?.into();
        args::non_null(direction, "direction")?;
        let way = args::direction(direction).unwrap_or_default();
        let (end, way) = world.residency.space.travel(start, way, distance)?;
        Out::optional(place).write(end.into());
        Out::optional(direction.cast()).write(way.to_array());
        Ok(())
    })
}

/// Gives the transform, as 16 floats, that stands something upright at a place, for an observer. Its -Z points along
/// the ground the way that `direction` does, which is as for `kakan_world_travel`; with null, its X is along the
/// columns. The inverse is the view matrix of a camera there.
///
/// Thread: any. Errors: as `kakan_world_travel`, and INVALID_VALUE if there is no such observer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_get_pose(
    world: World,
    observer: u32,
    place: *const Place,
    direction: *const f64,
    matrix: *mut f32,
) -> Status {
    read_world(world, |world| {
        let place = args::plain(place, "place")?.into();
        let pose = world.residency.space.pose(
            origin(world, observer)?,
            place,
            args::direction(direction),
        )?;
        Out::new(matrix.cast(), "matrix")
            .map(|out| out.write(DMat4::from(pose).as_mat4().to_cols_array()))
    })
}

/// Gives the latitude, longitude and height of a place on a sphere, and the heading of `direction`. That is as for
/// `kakan_world_travel`, or null for a heading of 0.
///
/// Thread: any. Errors: as `kakan_world_travel`, and INVALID_VALUE on a plane.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_to_geographic(
    world: World,
    place: *const Place,
    direction: *const f64,
    geographic: *mut Geographic,
) -> Status {
    read_world(world, |world| {
        let place: Place = args::plain(place, "place")?;
        let [latitude, longitude, heading] =
            world.residency.space.geographic(place.into(), args::direction(direction))?;
        Out::new(geographic, "geographic")
            .map(|out| out.write(Geographic { latitude, longitude, height: place.y, heading }))
    })
}

/// The inverse of `kakan_world_to_geographic`. `direction` gets a length of 1, and may be null.
///
/// Thread: any. Errors: INVALID_VALUE on a plane, OUT_OF_RANGE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_from_geographic(
    world: World,
    geographic: *const Geographic,
    place: *mut Place,
    direction: *mut f64,
) -> Status {
    read_world(world, |world| {
        let Geographic { latitude, longitude, height, heading } =
            args::plain(geographic, "geographic")?;
        let (found, way) =
            world.residency.space.at_geographic([latitude, longitude, heading], height)?;
        Out::new(place, "place")?.write(found.into());
        Out::optional(direction.cast()).write(way.to_array());
        Ok(())
    })
}

/// Gives the rotation from a cell's space to the planet's axes, as a quaternion of four floats: X, Y, Z and W.
/// On a plane, it turns nothing.
///
/// Thread: any. Errors: OUT_OF_RANGE if a sphere has no such cell.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_get_rotation(
    world: World,
    cell: *const Cell,
    rotation: *mut f32,
) -> Status {
    read_world(world, |world| {
        let space = world.residency.space;
        let corner = Place { cell: args::plain(cell, "cell")?, x: 0.0, y: 0.0, z: 0.0 };
        let axes = space.axes(space.rebase(corner.into())?.0.cell);
        Out::new(rotation.cast(), "rotation")
            .map(|out| out.write(glam::DQuat::from_mat3(&axes).as_quat().to_array()))
    })
}

/// For a loader of a sphere: gives the direction from the centre to each of `side` by `side` samples of the requested
/// cell, row by row and from border to border. Each is three doubles in the planet's axes, with a length of 1.
///
/// Thread: any. Errors: EMPTY as for `kakan_cell_check_request`, INVALID_VALUE on a plane, OUT_OF_RANGE unless `side`
/// is from 2 to 2049.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_cell_get_directions(
    request: *const CellRequest,
    side: u32,
    directions: *mut f64,
) -> Status {
    if_wanted(request, |_, _, _, site| {
        let sphere = site.space.round()?;
        ensure!(
            (2..=MAX_SAMPLES).contains(&side),
            OutOfRange,
            "side is {side}, but must be from 2 to {MAX_SAMPLES}"
        );
        let bytes = (side * side) as usize * size_of::<DVec3>();
        let out = args::bytes_mut(directions.cast(), bytes, "directions")?;
        for (index, out) in (0..).zip(out.chunks_exact_mut(size_of::<DVec3>())) {
            let at =
                DVec2::new(f64::from(index % side), f64::from(index / side)) / f64::from(side - 1);
            out.copy_from_slice(bytemuck::bytes_of(&sphere.point(site.cell, at).up));
        }
        Ok(true)
    })
}
