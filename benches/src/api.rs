//! The C ABI of kakan's shared library.

use std::{
    ffi::{c_char, c_void},
    path::Path,
};

use anyhow::Result;
use libloading::Library;

use crate::abi::*;

macro_rules! functions {
    ($($name:ident($($param:ty),*);)*) => {
        pub struct Functions {
            pub message: unsafe extern "C" fn() -> *const c_char,
            $(pub $name: unsafe extern "C" fn($($param),*) -> Status,)*
        }

        impl Functions {
            pub fn load(path: &Path) -> Result<Self> {
                // SAFETY: the library is kakan, these are its signatures, and it is never unloaded.
                unsafe {
                    let library = Box::leak(Box::new(Library::new(path)?));
                    Ok(Self {
                        message: *library.get(b"kakan_error_message")?,
                        $($name: *library.get(concat!("kakan_", stringify!($name)).as_bytes())?,)*
                    })
                }
            }
        }
    };
}

functions! {
    context_create(*const ContextDesc, *mut Context);
    context_destroy(Context);
    context_get_info(Context, *mut ContextInfo);
    context_get_stats(Context, *mut Stats);
    context_get_surface(Context, *mut Surface);
    context_flush(Context);
    context_save(Context, *const c_char);
    deferred_run(Context, u32);
    deferred_cancel(Context, u64);
    readback_start(Visual, u32, u32, *mut Readback);
    readback_destroy(Readback);
    texture_write(Texture, u32, u32, *const Rect, *const c_void, usize, u32);
    texture_destroy(Texture);
    mesh_transient(Recorder, *const TransientDesc, *mut Visual);
    state_set_viewport(Recorder, *const Rect);
    tilemap_set_style(Tilemap, *const TileStyle);
    cell_take_request(World, u32, *mut CellRequest);
    surface_read(Surface, *mut c_void, usize, u32);
    mesh_create(Context, *const MeshDesc, *mut Mesh);
    instances_create(Context, *const InstancesDesc, *mut Instances);
    shader_create(Context, *const ShaderDesc, *mut Shader);
    recorder_create(Context, *mut Recorder);
    target_new(Recorder, *const TargetDesc, *mut Target);
    state_set_camera(Recorder, *const f32, *const f32);
    state_set_shader(Recorder, Shader);
    job_draw(Recorder, Visual, *const f32, *const f32);
    job_new_bulk(Recorder, *const BulkDesc);
    state_push(Recorder);
    state_pop(Recorder);
    state_set_matrix(Recorder, *const f32);
    state_set_order(Recorder, u32);
    state_set_uniform(Recorder, Uniform, u32, *const c_void, u32);
    tilemap_write(Tilemap, *const Rect, *const u32, usize);
    frame_submit(Context, *const Recorder, u32, u32);
    state_set_texture(Recorder, Uniform, Texture, *const SamplerDesc);
    texture_create(Context, *const TextureDesc, *mut Texture);
    tilemap_create(Context, *const TilemapDesc, *mut Tilemap);
    uniform_intern(Context, *const c_char, *mut Uniform);
    event_poll(Context, *mut Event);
    frame_render(Context, u32);
    frame_turn(Context);
    frame_wait(Context, u32, *mut Wake);
    frame_get_timing(Context, u32, *mut Timing);
    pacing_configure(Context, *const PacingDesc);
    pacing_set_stopped(Context, u32);
    task_create(Context, *const TaskDesc, *mut Task);
    job_new(Recorder, *const JobDesc, *mut Job);
    job_sprite(Recorder, *const Sprite);
    state_set_camera2d(Recorder, *const Camera2d);
    level_load(Context, *const LevelDesc, *mut Level);
    job_text(Recorder, *const TextDesc);
    model_create(Context, *const ModelDesc, *mut Model);
    model_get_info(Model, *mut ModelInfo);
    figure_create(Model, *mut Figure);
    figure_set_pose(Figure, *const Animation, f32);
    voxels_create(Context, *const VoxelsDesc, *mut Voxels);
    voxels_write(Voxels, *const VoxelBox, *const u8, usize);
    world_create(Context, *const WorldDesc, *mut World);
    world_observe(World, u32, *mut Place, *const f32);
    world_get_progress(World, *const Place, u32, *mut WorldProgress);
    cell_answer(*const CellRequest, *const CellDesc);
    cell_get_directions(*const CellRequest, u32, *mut f64);
    world_travel(World, *mut Place, *mut f64, f64);
    world_get_pose(World, u32, *const Place, *const f64, *mut f32);
    world_from_geographic(World, *const Geographic, *mut Place, *mut f64);
    timeline_create(*const TimelineDesc, *mut Timeline);
    timeline_destroy(Timeline);
    timeline_advance(Timeline, u32, i64);
    timeline_fork_layer(Timeline, u32);
    timeline_drop_layer(Timeline, u32);
    timeline_get_info(Timeline, u32, *mut TimelineInfo);
    timeline_query(Timeline, u32, *const TimelineQueryDesc, *mut u64, u32, *mut u32);
    object_spawn(Timeline, u32, *const ObjectDesc, *mut u64);
    object_set(Timeline, u32, u64, *const ObjectDesc);
    object_wake(Timeline, u32, u64, i64);
    object_read_state(Timeline, u32, u64, *mut c_void, usize, *mut usize);
}

/// A descriptor with these fields, and zero in the others.
macro_rules! desc {
    ($kind:ident { $($field:ident: $value:expr),* $(,)? }) => {
        $kind { struct_size: size_of::<$kind>() as u32, $($field: $value,)* ..zeroed() }
    };
}

/// Calls a function, and returns its error if it fails.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),*)) => {
        ensure!(($api.$name)($($argument),*) == OK, "{}: {:?}", stringify!($name), CStr::from_ptr(($api.message)()))
    };
}

pub(crate) use {call, desc};
