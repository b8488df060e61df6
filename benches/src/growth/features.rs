//! Large tile maps, worlds and timelines.

use std::{
    ffi::CStr,
    mem::zeroed,
    ptr::{null, null_mut},
};

use anyhow::{Result, ensure};
use glam::{
    Vec3,
    camera::rh::{proj::opengl, view::look_to_mat4},
};

use super::rig::{Rig, cpu, random, steady_cpu};
use crate::{
    abi::*,
    api::{Functions, call, desc},
    tiles,
};

/// Adds a job that sees 8×8 tiles around a point.
fn view_map(rig: &Rig<'_>, map: Tilemap, x: u32, z: u32) -> Result<()> {
    let view = look_to_mat4(Vec3::new(x as f32, 10.0, z as f32), Vec3::NEG_Y, Vec3::NEG_Z);
    let projection = opengl::orthographic(-4.0, 4.0, -4.0, 4.0, 1.0, 20.0);
    // SAFETY: each matrix has its 16 floats.
    unsafe {
        call!(
            rig.api,
            state_set_camera(rig.recorder, view.as_ref().as_ptr(), projection.as_ref().as_ptr())
        )
    };
    rig.draw(map.id)
}

/// A frame with so many views of one map, each of another chunk.
pub fn map_views(api: &Functions, count: u32) -> Result<f64> {
    let rig = Rig::null(api)?;
    let map = tiles::create(&rig, &tiles::kinds(1024), false)?;
    let seconds = steady_cpu(|| {
        rig.start_on_surface()?;
        for chunk in 0..count {
            view_map(&rig, map, chunk % 64 * 16 + 8, chunk / 64 * 16 + 8)?;
        }
        rig.end_frame()
    })?;
    rig.check_drew(count).map(|()| seconds)
}

/// A frame that gives a kind another cell of the atlas, on a map of so many tiles.
pub fn restyle(api: &Functions, tile_count: u32) -> Result<f64> {
    let rig = Rig::null(api)?;
    let map = tiles::create(&rig, &tiles::kinds(tile_count.isqrt()), false)?;
    let sheet = rig.new_texture(4, 0)?;
    let mut water = TileCell { kind: 1, cell: 0, flags: 0 };
    let seconds = steady_cpu(|| {
        water.cell += 1;
        // SAFETY: zero is valid in both descriptors, and all that they point to is alive.
        unsafe {
            let atlas = desc!(TileAtlas {
                width: 4,
                height: 4,
                cell_width: 1,
                cell_height: 1,
                cells: &water,
                cell_count: 1,
                cell_stride: size_of::<TileCell>() as u32,
            });
            call!(
                api,
                tilemap_set_style(map, &desc!(TileStyle { flags: TILE_STYLE_FLAT, atlas: &atlas }))
            );
        }
        rig.start_on_surface()?;
        rig.set_texture(c"u_tile_atlas", sheet)?;
        view_map(&rig, map, 16, 16)?;
        rig.end_frame()
    })?;
    rig.check_drew(1).map(|()| seconds)
}

/// Loading about so many cells, under a memory budget that is never reached.
pub fn world_budget(api: &Functions, count: u32) -> Result<f64> {
    let rig = Rig::null(api)?;
    let radius = count.isqrt() / 2;
    let mut heights = [0_u16; 25];
    let mut world = World::default();
    let mut place = Place { cell: Cell::default(), x: 8.0, y: 0.0, z: 8.0 };
    // SAFETY: zero is valid in every descriptor, all that they point to is alive, and the records are valid
    // to write to.
    unsafe {
        let radii = [radius / 4, radius / 2, radius, 0, 0, 0, 0, 0];
        let residency = desc!(Residency { ring_count: 3, radii: radii, memory_budget: 1 << 32 });
        call!(
            api,
            world_create(
                rig.context,
                &desc!(WorldDesc { cell_size: 16.0, residency: &residency }),
                &mut world
            )
        );
        let image = desc!(Image {
            width: 5,
            height: 5,
            format: FORMAT_R16,
            pixels: heights.as_mut_ptr().cast(),
            pixels_size: size_of_val(&heights)
        });
        cpu(|| {
            loop {
                let mut request = desc!(CellRequest {});
                let mut progress = desc!(WorldProgress {});
                call!(api, world_observe(world, 0, &mut place, null()));
                while (api.cell_take_request)(world, 0, &mut request) == OK {
                    call!(api, cell_answer(&request, &desc!(CellDesc { heights: &image })));
                }
                call!(api, world_get_progress(world, null(), 1, &mut progress));
                rig.flush()?;
                if progress.ready == progress.wanted {
                    return Ok(());
                }
            }
        })
    }
}

/// 1,000 small queries among so many objects, always as dense, which take a minute to cross their world.
pub fn long_plans(api: &Functions, count: u32) -> Result<f64> {
    let side = 10.0 * (count as f32).sqrt();
    let point = |seed: u32| [random(2 * seed) * side, 0.0, random(2 * seed + 1) * side];
    let waypoint = |time: i64, seed: u32| Waypoint {
        time,
        pose: ObjectPose { position: point(seed), rotation: [0.0; 4], scale: [0.0; 3] },
    };
    let mut timeline = Timeline::default();
    // SAFETY: zero is valid in every descriptor, all that they point to is alive, and the outputs are valid
    // to write to.
    unsafe {
        call!(api, timeline_create(null(), &mut timeline));
        for object in 0..count {
            let plan = [waypoint(0, 2 * object), waypoint(60_000, 2 * object + 1)];
            let desc = desc!(ObjectDesc {
                fields: OBJECT_RADIUS | OBJECT_PLAN,
                radius: 0.5,
                waypoints: plan.as_ptr(),
                waypoint_count: 2,
                waypoint_stride: size_of::<Waypoint>() as u32,
            });
            call!(api, object_spawn(timeline, 0, &desc, null_mut()));
        }
        let seconds = steady_cpu(|| {
            for query in 0..1000 {
                let desc = desc!(TimelineQueryDesc {
                    from_time: 1000,
                    to_time: 1016,
                    position: point(2 * count + query),
                    radius: 0.5
                });
                call!(api, timeline_query(timeline, 0, &desc, [0; 8].as_mut_ptr(), 8, &mut 0));
            }
            Ok(())
        });
        call!(api, timeline_destroy(timeline));
        seconds
    }
}
