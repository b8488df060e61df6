//! Contexts, surfaces, events and statistics.

use std::ffi::{c_char, c_void};

use super::{Status, Visual};

/// The major version to ask `kakan_get_api` for.
pub const API_VERSION: u32 = 1;
/// A timeout that never ends.
pub const WAIT_FOREVER: u32 = 0xFFFF_FFFF;

/// The best backend that works on this machine. A player can force another, whatever the host
/// asks for, with the environment variable `KAKAN_BACKEND`.
pub const BACKEND_AUTO: u32 = 0;
/// Vulkan 1.1 or later.
pub const BACKEND_VULKAN: u32 = 1;
/// OpenGL 3.3 or later.
pub const BACKEND_GL: u32 = 2;
/// OpenGL ES 3.0 or later.
pub const BACKEND_GLES: u32 = 3;
/// OpenGL 2.1.
pub const BACKEND_GL21: u32 = 4;
/// OpenGL ES 2.0.
pub const BACKEND_GLES2: u32 = 5;
/// Checks, plans and counts, but draws nothing.
pub const BACKEND_NULL: u32 = 6;

/// Keep each resource's current bytes in CPU memory too. Snapshots, captures, a change of device
/// and recovery from a lost one need that.
pub const CONTEXT_RETAIN: u32 = 1;
/// Turn on the debug checks: the driver's validation, labels for its tools, and warnings of leaks
/// and of calls from wrong threads. Setting the environment variable `KAKAN_DEBUG=1` does too.
pub const CONTEXT_DEBUG: u32 = 2;
/// Draw each instance with a call of its own, and merge nothing; the picture is the same. Setting
/// the environment variable `KAKAN_NO_INSTANCING=1` does too.
pub const CONTEXT_NO_INSTANCING: u32 = 4;
/// Print nothing. Otherwise failures and warnings also go to stderr while no event callback is set.
pub const CONTEXT_QUIET: u32 = 8;
/// Load a resource's files again whenever they are saved, and show their errors on the first
/// surface. Setting the environment variable `KAKAN_WATCH_FILES=1` does too.
pub const CONTEXT_WATCH_FILES: u32 = 16;
/// Draw meshes, figures and instances even if they are out of view; the picture is the same. Setting the
/// environment variable `KAKAN_NO_CULLING=1` does too.
pub const CONTEXT_NO_CULLING: u32 = 32;

/// Projections map near and far to -1 and 1, as is usual with OpenGL.
pub const CLIP_DEPTH_MINUS_ONE_TO_ONE: u32 = 0;
/// Projections map near and far to 0 and 1, as is usual with Vulkan and Direct3D.
pub const CLIP_DEPTH_ZERO_TO_ONE: u32 = 1;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ContextDesc {
    pub struct_size: u32,
    /// A `KAKAN_BACKEND_` value.
    pub backend: u32,
    /// `KAKAN_CONTEXT_` flags.
    pub flags: u32,
    /// A `KAKAN_CLIP_DEPTH_` value.
    pub clip_depth: u32,
    /// How many submitted frames may wait to be rendered: 2 by default, 64 at most.
    pub max_queued_frames: u32,
    /// How much resource data may wait for the render thread: 256 MiB by default.
    pub max_queued_mebibytes: u32,
    /// The first surface, or null for none. kakan picks a device that can show it.
    pub surface: *const SurfaceDesc,
    /// Part of the name of the device to use, in any case, or null for the best. The environment
    /// variable `KAKAN_DEVICE` overrides it.
    pub device: *const c_char,
    /// The host's GL context to draw with, or null.
    pub gl: *const GlHostDesc,
    /// The host's Vulkan device to draw with, or null.
    pub vulkan: *const VulkanHostDesc,
    /// A folder in which compiled shaders are kept from run to run, or null. It is created if need be.
    pub cache_folder: *const c_char,
}

/// Gives the address of a GL function, or null. It must not throw. Those of GL 1.1 are asked for
/// too, but on Windows kakan finds them itself, so a call of `wglGetProcAddress` is enough.
pub type GlLoader =
    Option<unsafe extern "C" fn(name: *const c_char, user: *mut c_void) -> *mut c_void>;

/// A GL context of the host's. It must be current when the kakan context is created or destroyed,
/// and in each call of the render thread. kakan leaves its state as it found it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct GlHostDesc {
    pub struct_size: u32,
    /// Must be 0.
    pub padding: u32,
    /// Called only during the call that is given this descriptor.
    pub get_proc_address: GlLoader,
    pub user: *mut c_void,
}

/// A Vulkan 1.1 device of the host's, which must outlive the kakan context. kakan submits to the
/// queue in the calls of its render thread, so no other thread may use the queue meanwhile.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct VulkanHostDesc {
    pub struct_size: u32,
    /// The family of `queue`, which must be able to draw.
    pub queue_family: u32,
    /// `vkGetInstanceProcAddr`, or null for that of the system's loader.
    pub get_instance_proc_addr: *mut c_void,
    /// A `VkInstance`.
    pub instance: *mut c_void,
    /// A `VkPhysicalDevice`.
    pub physical_device: *mut c_void,
    /// A `VkDevice`.
    pub device: *mut c_void,
    /// A `VkQueue`.
    pub queue: *mut c_void,
}

/// A device to go on with. The fields are those of `kakan_context_desc`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct DeviceDesc {
    pub struct_size: u32,
    pub backend: u32,
    pub device: *const c_char,
    pub gl: *const GlHostDesc,
    pub vulkan: *const VulkanHostDesc,
}

/// No window: the surface can only be read back.
pub const WINDOW_NONE: u32 = 0;
/// `display` is an Xlib `Display*`, `window` a `Window`.
pub const WINDOW_X11: u32 = 1;
/// `display` is a `wl_display*`, `window` the address of a `wl_surface`.
pub const WINDOW_WAYLAND: u32 = 2;
/// `window` is a framebuffer of the host's GL context, 0 for the default one. kakan draws straight
/// into it, with whatever depth and samples it has, and the host swaps.
pub const WINDOW_GL_FRAMEBUFFER: u32 = 3;
/// `window` is an `HWND`. `display` is not used.
pub const WINDOW_WIN32: u32 = 4;

/// Show each frame at the display's next refresh.
pub const VSYNC_ON: u32 = 0;
/// Show each frame as soon as it is drawn, where the driver allows.
pub const VSYNC_OFF: u32 = 1;

/// The depth buffer has a stencil buffer too.
pub const SURFACE_STENCIL: u32 = 1;
/// Each frame starts with its depth and stencil cleared, and with several samples its colour too. They
/// then never have to leave a tile-based GPU.
pub const SURFACE_TRANSIENT: u32 = 2;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct SurfaceDesc {
    pub struct_size: u32,
    /// A `KAKAN_WINDOW_` value.
    pub window_system: u32,
    /// The size in pixels. While either is 0, targets on the surface are ignored.
    pub width: u32,
    pub height: u32,
    /// A `KAKAN_VSYNC_` value.
    pub vsync: u32,
    /// Samples a pixel, for antialiasing: a power of two up to `max_samples`, or 0 for one.
    pub samples: u32,
    /// `KAKAN_SURFACE_` flags.
    pub flags: u32,
    /// Must be 0.
    pub padding: u32,
    /// The window, which must outlive the surface.
    pub window: u64,
    /// The connection to the window system, which must outlive the surface.
    pub display: *mut c_void,
    /// Names the surface in messages. May be null.
    pub debug_label: *const c_char,
}

/// The fields are as in `kakan_surface_desc`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct SurfaceInfo {
    pub struct_size: u32,
    pub width: u32,
    pub height: u32,
    pub vsync: u32,
    pub samples: u32,
    pub flags: u32,
}

/// Instances of a mesh are one draw call however many they are. Otherwise they go as uniforms, a
/// few dozen a call, with the same picture. `KAKAN_CONTEXT_NO_INSTANCING` does not clear it.
pub const FEATURE_INSTANCING: u32 = 1;
/// The device takes 32-bit indices. Otherwise kakan narrows them, or repeats the vertices; but a
/// transient mesh with an index over 65535 is dropped.
pub const FEATURE_WIDE_INDICES: u32 = 2;
/// A texture whose sides are not powers of two can repeat or mirror, and have mips. Otherwise such a
/// job is dropped, and only the first mip is used.
pub const FEATURE_NPOT_WRAP: u32 = 4;
/// One job can sample one texture in two ways. Otherwise it is dropped.
pub const FEATURE_SEPARATE_SAMPLERS: u32 = 8;
/// There are arrays of textures, and cubes of depth. Otherwise they are refused.
pub const FEATURE_ARRAYS: u32 = 16;
/// A shader can compare depths as it samples them. Otherwise it fails.
pub const FEATURE_SHADOW_SAMPLERS: u32 = 32;
/// Shaders can be in GLSL 3.30 or GLSL ES 3.00. Otherwise those fail.
pub const FEATURE_MODERN_GLSL: u32 = 64;
/// Mips after the first can be drawn into and read. Otherwise that is refused.
pub const FEATURE_DRAWN_MIPS: u32 = 128;
/// `kakan_readback_start` never makes the render thread wait. Otherwise it waits for the GPU.
pub const FEATURE_ASYNC_READ: u32 = 256;
/// There are 3D textures, and `sampler3D`. Otherwise they are refused.
pub const FEATURE_VOLUME_TEXTURES: u32 = 512;
/// There are formats of integers, and samplers and outputs for them. Otherwise they are refused.
pub const FEATURE_INTEGER_TEXTURES: u32 = 1024;
/// A shader can have uniform blocks, and read `gl_InstanceID`. Otherwise it fails.
pub const FEATURE_UNIFORM_BLOCKS: u32 = 2048;
/// Blending can have `KAKAN_EQUATION_MIN` and `KAKAN_EQUATION_MAX`. Otherwise they are refused.
pub const FEATURE_BLEND_MIN_MAX: u32 = 4096;
/// Each colour of a target can have its own blending and mask. Otherwise that is refused.
pub const FEATURE_BLEND_EACH_COLOR: u32 = 8192;
/// A state can have `KAKAN_RASTER_DEPTH_CLAMP`. Otherwise it is refused.
pub const FEATURE_DEPTH_CLAMP: u32 = 16384;
/// A state can have `KAKAN_RASTER_WIREFRAME`. Otherwise it is refused.
pub const FEATURE_WIREFRAME: u32 = 32768;
/// `kakan_job_copy` can copy depth. Every device can copy colour.
pub const FEATURE_DEPTH_COPIES: u32 = 65536;
/// There are queries, of `kakan_query_create`.
pub const FEATURE_OCCLUSION_QUERIES: u32 = 131072;
/// A query's count is exact. Otherwise it only tells 0 from more.
pub const FEATURE_OCCLUSION_COUNTS: u32 = 262144;
/// A target can have `KAKAN_TARGET_TIMED`. Otherwise it is refused.
pub const FEATURE_TIMERS: u32 = 524288;
/// There are compute shaders, buffers and `KAKAN_TEXTURE_STORAGE`: see docs/compute.md.
pub const FEATURE_COMPUTE: u32 = 1048576;
/// The vertex and the fragment stage can read buffers too.
pub const FEATURE_BUFFERS_IN_DRAWS: u32 = 2097152;

/// Write the device's name, the frame rate and the counters over the first surface of each frame.
/// Setting the environment variable `KAKAN_OVERLAY=1` does too.
pub const OVERLAY_STATS: u32 = 1;
/// Draw a graph of the last 240 frames' times along its bottom. `KAKAN_OVERLAY=1` does that too.
pub const OVERLAY_GRAPH: u32 = 2;

/// What a context runs on, and what that can do.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ContextInfo {
    pub struct_size: u32,
    /// A `KAKAN_BACKEND_` value, never `KAKAN_BACKEND_AUTO`.
    pub backend: u32,
    /// 1 if the driver's validation is running.
    pub validation: u32,
    /// 1 if the device is a renderer on the CPU.
    pub software: u32,
    /// The greatest width and height of a texture or surface.
    pub max_texture_size: u32,
    /// `KAKAN_FEATURE_` flags.
    pub features: u32,
    /// 1 if there is no multisampling.
    pub max_samples: u32,
    /// Of one shader. The instance takes three, and one for each value.
    pub max_attributes: u32,
    /// Of one shader.
    pub max_samplers: u32,
    /// Of one target.
    pub max_colors: u32,
    /// Of an array.
    pub max_layers: u32,
    /// A sampler that asks for more gets this.
    pub max_anisotropy: u32,
    /// The formats that can be sampled: bit N stands for the `KAKAN_FORMAT_` value N. For any format,
    /// those from 64 up too, ask `kakan_context_get_format_info`.
    pub texture_formats: u64,
    /// Those of them that the device holds as they are. kakan converts the others on the CPU.
    pub native_formats: u64,
    /// Those that targets can draw into.
    pub target_formats: u64,
    /// The backend as the samples spell it, such as "vulkan".
    pub backend_name: [c_char; 16],
    pub device_name: [c_char; 256],
    /// Why `KAKAN_BACKEND_AUTO` passed over each backend that it tried, or empty.
    pub passed_over: [c_char; 1024],
    /// The greatest width, height and depth of a 3D texture, or 0 if there are none.
    pub max_volume_size: u32,
    /// Always 0.
    pub padding: u32,
}

/// Counters. The 32-bit ones are of the last frame rendered.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Stats {
    pub struct_size: u32,
    /// Targets that ran.
    pub targets: u32,
    /// Jobs in those targets. A shared job counts once for each state. Text is a job for each glyph,
    /// and a world or a set of voxels one for each piece or chunk in view.
    pub jobs: u32,
    /// Jobs that could not be drawn. A `KAKAN_EVENT_JOBS_DROPPED` says why.
    pub dropped_jobs: u32,
    /// Jobs whose visual had work to do first, such as a tile map whose visible part changed.
    pub prepared_jobs: u32,
    pub instances: u32,
    pub draw_calls: u32,
    /// Those that exist now, with the pieces that kakan has made for worlds, voxels and models.
    pub resources: u32,
    /// Frames rendered so far, with those that were shown again.
    pub frames: u64,
    /// Bytes of resource data sent to the present device so far.
    pub uploaded_bytes: u64,
    /// How often kakan has waited for the GPU to finish all its work, as a read-back must.
    pub device_waits: u64,
    /// GPU memory in use.
    pub gpu_bytes: u64,
    /// Memory that `KAKAN_CONTEXT_RETAIN` holds.
    pub retained_bytes: u64,
    /// Memory on kakan's heap, for all contexts together.
    pub heap_bytes: u64,
    /// Allocations on kakan's heap so far, for all contexts together.
    pub heap_allocations: u64,
    /// The surface or colour texture that the last frame drew into last, or zero.
    pub last_picture: Visual,
    /// These four are totals of the paced loop.
    pub missed_frames: u64,
    pub replayed_frames: u64,
    pub blue_screen_frames: u64,
    pub skipped_jobs: u64,
    /// Groups of deferred jobs that wait now: one for each target and ticket.
    pub deferred_groups: u64,
    /// Variants of shaders and pipelines that the present device has compiled so far.
    pub compilations: u64,
    /// Those of `jobs` that were wholly out of view.
    pub culled_jobs: u32,
    /// Instances that were out of view, also of sets that were partly in it. They are not in `instances`.
    pub culled_instances: u32,
    /// Jobs whose uniforms went with their instances, so that they could share a draw.
    pub lifted_jobs: u32,
    /// Draws, as kakan planned them. `draw_calls` is less where one call draws several meshes.
    pub planned_draws: u32,
    /// Triangles that were drawn of meshes and models with levels of detail, also into shadow maps.
    pub detail_triangles: u64,
    /// How often an instance was looked at by itself to choose its level of detail, also for shadow maps.
    pub measured_instances: u64,
}

/// Something worth a line in a log, such as the device chosen.
pub const EVENT_INFO: u32 = 1;
/// Something went wrong that no call could return, such as a message of the driver's validation.
pub const EVENT_WARNING: u32 = 2;
/// The resource `visual` is ready, or has been replaced.
pub const EVENT_READY: u32 = 3;
/// The resource `visual` could not be created.
pub const EVENT_FAILED: u32 = 4;
/// Jobs were left out of a frame. A cause that lasts over many frames is reported once. The status is
/// `KAKAN_OK` if they only sample a texture that is still loading.
pub const EVENT_JOBS_DROPPED: u32 = 5;
/// More than 16,384 events were waiting, and some are gone: routine ones first, and failures last.
pub const EVENT_OVERFLOW: u32 = 6;
/// The device was lost, and with it all that targets had drawn.
pub const EVENT_DEVICE_LOST: u32 = 7;
/// The context now draws with a new device, so its `kakan_context_info` may differ.
pub const EVENT_DEVICE_CHANGED: u32 = 8;
/// The capture that was asked for is in its file; or, if `status` says so, could not be written.
pub const EVENT_CAPTURED: u32 = 9;
/// The development loader has swapped kakan for a new build; or, if `status` says so, could not.
pub const EVENT_SWAPPED: u32 = 10;
/// `cell` of the world `visual` has become resident, at the level of detail `number`.
pub const EVENT_CELL_LOADED: u32 = 11;
/// It has gone, or is about to be loaded at another level.
pub const EVENT_CELL_UNLOADED: u32 = 12;
/// It could not be loaded, and will be tried again.
pub const EVENT_CELL_FAILED: u32 = 13;
/// Observer `number` has its origin in `cell` now. Positions from the old origin become right again
/// by turning them by `rotation`, and then adding `offset`; directions only turn. On a plane, that takes away
/// `shift` times the cell size. On a sphere, `shift` is zero.
pub const EVENT_ORIGIN_SHIFTED: u32 = 14;
/// The last deferred job with the ticket `number` has run.
pub const EVENT_DEFERRED_DONE: u32 = 15;
/// The blue screen has come up.
pub const EVENT_BLUE_SCREEN: u32 = 16;
/// The file of `cell` in the save folder of the world `visual` is damaged, or is of a newer format. The cell
/// is loaded without its edits, and the file is never overwritten. The message names it.
pub const EVENT_SAVE_DAMAGED: u32 = 17;
/// The edits of `cell` could not be written. They stay in memory, and its file is as it was.
pub const EVENT_SAVE_FAILED: u32 = 18;

/// A cell's index. Columns run along X, and rows along Z.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub column: i64,
    pub row: i64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Event {
    pub struct_size: u32,
    /// A `KAKAN_EVENT_` value. Ignore those that you do not know.
    pub kind: u32,
    /// The resource concerned, or zero.
    pub visual: Visual,
    /// These three are zero, unless the kind says what they are.
    pub cell: Cell,
    pub shift: Cell,
    pub number: u64,
    /// The diagnostic code, or `KAKAN_OK`.
    pub status: Status,
    /// UTF-8, cut short if need be.
    pub message: [c_char; 2044],
    /// For `KAKAN_EVENT_ORIGIN_SHIFTED`: a quaternion as X, Y, Z and W, and an offset.
    pub rotation: [f32; 4],
    pub offset: [f64; 3],
}

/// Receives an event, which is valid only during the call. It must not throw.
pub type EventCallback = Option<unsafe extern "C" fn(event: *const Event, user: *mut c_void)>;
