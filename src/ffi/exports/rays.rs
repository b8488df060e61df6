//! Rays against worlds, tile maps and voxels, and the height of tiles.

use glam::{DMat4, DVec2, DVec3, Mat4, Vec3};

use super::worlds::{origin, with_worlds};
use crate::{
    abi::*,
    error::{Result, ensure, error, known_flags},
    features::{
        tiles::{TileHit, TileMaps},
        voxels::{Volumes, VoxelHit},
        worlds::{Thing, WorldHit, Worlds, cells},
    },
    ffi::{
        args::{self, Out},
        guard::on_context,
    },
    handle::{Handle, Kind},
    rays::{Contact, Segment, unproject},
    shader::ClipDepth,
};

const RAY_FLAGS: u32 =
    RAY_SKIP_TERRAIN | RAY_SKIP_TILES | RAY_SKIP_VOXELS | RAY_SKIP_PROPS | RAY_SKIP_BACK_FACES;

/// The segment is measured from the corner of the start's cell, and its `t` is the distance.
unsafe fn read_ray(ray: *const Ray) -> Result<(Ray, Segment)> {
    let ray = args::desc(ray, "ray")?;
    let Ray { flags, start: Place { x, y, z, .. }, direction, max_distance, .. } = ray;
    known_flags(flags, RAY_FLAGS, "flags")?;
    let origin = DVec3::new(x, y, z);
    ensure!(origin.is_finite(), InvalidValue, "start is at {x}, {y}, {z}");
    ensure!(max_distance >= 0.0, InvalidValue, "max_distance is {max_distance}");
    let unit = Vec3::from(direction).as_dvec3().try_normalize();
    let segment = Segment {
        origin,
        direction: unit.ok_or_else(|| error!(InvalidValue, "direction is {direction:?}"))?,
        start: 0.0,
        end: args::or(max_distance, f32::INFINITY).into(),
        skips_back_faces: flags & RAY_SKIP_BACK_FACES != 0,
    };
    Ok((ray, segment))
}

fn unit_normal(normal: DVec3) -> [f32; 3] {
    normal.normalize_or_zero().as_vec3().into()
}

fn hit_record(WorldHit { contact, place, cell, thing }: WorldHit) -> Hit {
    let hit = Hit {
        struct_size: 0,
        what: HIT_TERRAIN,
        distance: contact.t,
        place: place.into(),
        cell: cell.into(),
        visual: Visual { id: 0 },
        normal: unit_normal(contact.normal),
        kind: 0,
        x: 0,
        y: 0,
        z: 0,
        props_index: 0,
        instance_index: 0,
        triangle_index: 0,
    };
    match thing {
        Thing::Terrain => hit,
        Thing::Tile { map, position, kind } => {
            let [x, z] = position.map(|at| at as i32);
            Hit { what: HIT_TILE, visual: Visual { id: map.0 }, kind, x, z, ..hit }
        }
        Thing::Voxel { volume, position, kind } => {
            let [x, y, z] = position.into();
            let visual = Visual { id: volume.0 };
            Hit { what: HIT_VOXEL, visual, kind: kind.into(), x, y, z, ..hit }
        }
        Thing::Prop { shown, props_index, instance, triangle } => Hit {
            what: HIT_PROP,
            visual: Visual { id: shown.0 },
            props_index,
            instance_index: instance,
            triangle_index: triangle,
            ..hit
        },
    }
}

/// Casts a ray at a visual in its own space, which has no cells.
unsafe fn cast_at_visual(
    ray: *const Ray,
    hit: *mut Hit,
    skipping_flag: u32,
    cast: impl FnOnce(Segment) -> Result<Option<(Contact, Thing)>>,
) -> Result<bool> {
    let (ray, segment) = read_ray(ray)?;
    let out = Out::record(hit, "hit")?;
    let cell = cells::Cell::from(ray.start.cell);
    ensure!(
        cell == cells::Cell(0, 0),
        InvalidValue,
        "start is in {cell}, but only a world has cells"
    );
    let found = cast(segment)?.filter(|_| ray.flags & skipping_flag == 0);
    Ok(out.write_if_some(found.map(|(contact, thing)| {
        let place = cells::Place { cell, local: segment.at(contact.t).into() };
        hit_record(WorldHit { contact, place, cell, thing })
    })))
}

unsafe fn write_top(top: Option<(f64, DVec3)>, height: *mut f32, normal: *mut f32) -> bool {
    let Some(top) = top else { return false };
    Out::optional(height).write(top.0 as f32);
    Out::optional(normal.cast()).write(unit_normal(top.1));
    true
}

unsafe fn read_matrix(matrix: *const f32) -> DMat4 {
    args::floats::<16>(matrix)
        .map_or(DMat4::IDENTITY, |bits| Mat4::from_cols_array(&bits.map(f32::from_bits)).as_dmat4())
}

unsafe fn segment_of_pixel(desc: &PixelDesc, clip_depth: ClipDepth) -> Result<Segment> {
    let PixelDesc { flags, x, y, viewport, .. } = *desc;
    args::padding(u64::from(desc.padding) | desc.more_padding as u64)?;
    ensure!(x.is_finite() && y.is_finite(), InvalidValue, "the pixel is {x}, {y}");
    let Rect { width, height, .. } = viewport;
    ensure!(width > 0 && height > 0, InvalidValue, "viewport is {width}x{height}");
    let corner = DVec2::new(viewport.x.into(), viewport.y.into());
    let part = (DVec2::new(x.into(), y.into()) - corner) / DVec2::new(width.into(), height.into());

    let mut depths = [if clip_depth == ClipDepth::ZeroToOne { 0.0 } else { -1.0 }, 1.0];
    if known_flags(flags, PIXEL_REVERSED_DEPTH, "flags")? != 0 {
        depths.reverse();
    }
    let matrix =
        read_matrix(desc.projection) * read_matrix(desc.view) * read_matrix(desc.transform);
    unproject(matrix, DVec2::new(2.0 * part.x - 1.0, 1.0 - 2.0 * part.y), depths).ok_or_else(|| {
        error!(InvalidValue, "projection, view and transform have no inverse, or show nothing")
    })
}

/// Gives the ray that is seen at a pixel, from the near plane to the far one. Set `struct_size` first.
///
/// Thread: any. Errors: INVALID_VALUE if the matrices have no inverse, the viewport is empty, or the
/// world has no such observer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_ray_from_pixel(
    context: Context,
    desc: *const PixelDesc,
    ray: *mut Ray,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let desc = args::desc(desc, "desc")?;
        let out = Out::record(ray, "ray")?;
        let segment = segment_of_pixel(&desc, context.submitter.clip_depth)?;
        let mut start = cells::Place { cell: cells::Cell(0, 0), local: segment.origin.into() };
        let mut direction = segment.direction;
        if let Some(world) = Handle(desc.world.id).non_null() {
            let world = world.expect(&[Kind::World])?;
            start = context.features.of::<Worlds>().with_world(world, |world, _| {
                let cell = origin(world, desc.observer)?.cell;
                let space = world.residency.space;
                let place = space.place_at(cell, segment.origin)?;
                direction = space.rotation(cell, place.cell) * direction;
                Ok(place)
            })?;
        }
        out.write(Ray {
            struct_size: 0,
            flags: 0,
            start: start.into(),
            direction: direction.as_vec3().into(),
            max_distance: segment.end as f32,
        });
        Ok(())
    })
}

/// Finds the first terrain, tile, voxel or prop that a ray meets, in the resident cells around the
/// observers and with all edits so far. Set `struct_size` first.
///
/// Thread: any. Errors: EMPTY if it meets nothing; INVALID_VALUE; NOT_RETAINED if it comes near props
/// whose mesh kakan had no room to keep: see docs/rays.md.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_cast_ray(
    world: World,
    ray: *const Ray,
    hit: *mut Hit,
) -> Status {
    with_worlds(world, |worlds, world| {
        let (ray, segment) = read_ray(ray)?;
        let out = Out::record(hit, "hit")?;
        let found = worlds.with(|scope| {
            let found = scope.cast_ray(world, ray.start.cell.into(), segment, ray.flags);
            found.map_err(|error| scope.services.about(world, error))
        })?;
        Ok(out.write_if_some(found.map(hit_record)))
    })
}

/// Finds the first tile that a ray meets, in the map's own space, where the start's cell is 0, 0. It does
/// not go on into linked maps. Set `struct_size` first.
///
/// Thread: any. Errors: EMPTY if it meets nothing; INVALID_VALUE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_tilemap_cast_ray(
    tilemap: Tilemap,
    ray: *const Ray,
    hit: *mut Hit,
) -> Status {
    on_context(tilemap.id, &[Kind::Tilemap], |context| {
        let map = Handle(tilemap.id);
        cast_at_visual(ray, hit, RAY_SKIP_TILES, |segment| {
            let maps = context.features.of::<TileMaps>();
            let found = maps.with(|scope| Ok(scope.host.maps.get(map)?.map.cast(segment)))?;
            Ok(found.map(|TileHit { contact, position, kind }| {
                (contact, Thing::Tile { map, position, kind })
            }))
        })
    })
}

/// Finds the first voxel that a ray meets, in the voxels' own space, where the start's cell is 0, 0. Set
/// `struct_size` first.
///
/// Thread: any. Errors: EMPTY if it meets nothing; INVALID_VALUE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_voxels_cast_ray(
    voxels: Voxels,
    ray: *const Ray,
    hit: *mut Hit,
) -> Status {
    on_context(voxels.id, &[Kind::Voxels], |context| {
        let volume = Handle(voxels.id);
        cast_at_visual(ray, hit, RAY_SKIP_VOXELS, |segment| {
            let volumes = context.features.of::<Volumes>();
            let found = volumes.with(|scope| Ok(scope.host.all.get(volume)?.cast(segment)))?;
            Ok(found.map(|VoxelHit { contact, voxel, kind }| {
                (contact, Thing::Voxel { volume, position: voxel, kind })
            }))
        })
    })
}

/// Gives the height of the sand, of a block's top or of a flat tile as it is drawn at X and Z of the
/// map's own space, and its normal as three floats. Either may be null.
///
/// Thread: any. Errors: EMPTY if no tile is drawn there; INVALID_VALUE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_tilemap_get_height(
    tilemap: Tilemap,
    x: f32,
    z: f32,
    height: *mut f32,
    normal: *mut f32,
) -> Status {
    on_context(tilemap.id, &[Kind::Tilemap], |context| {
        ensure!(x.is_finite() && z.is_finite(), InvalidValue, "the position is {x}, {z}");
        let at = DVec2::new(x.into(), z.into());
        let maps = context.features.of::<TileMaps>();
        let top = maps.with(|scope| Ok(scope.host.maps.get(Handle(tilemap.id))?.map.top(at)))?;
        Ok(write_top(top, height, normal))
    })
}

/// Like `kakan_tilemap_get_height`, for the tiles of a world and in its units.
///
/// Thread: any. Errors: EMPTY if no tile is resident there; and as `kakan_world_observe`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_world_get_tile_height(
    world: World,
    place: *const Place,
    height: *mut f32,
    normal: *mut f32,
) -> Status {
    with_worlds(world, |worlds, world| {
        let place = args::plain(place, "place")?.into();
        Ok(write_top(worlds.with(|scope| scope.tile_top(world, place))?, height, normal))
    })
}
