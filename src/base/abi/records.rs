//! Targets, states and jobs.

use std::ffi::c_char;

use super::{Blending, Buffer, Query, Rect, Shader, Surface, Texture, Visual};

/// Clear the colour to `clear_color` before the first job.
pub const TARGET_CLEAR_COLOR: u32 = 1;
/// Clear the depth to the far plane before the first job.
pub const TARGET_CLEAR_DEPTH: u32 = 2;
/// Clear even if the target has no jobs. Otherwise such a target is ignored.
pub const TARGET_CLEAR_ALWAYS: u32 = 4;
/// Clear the depth to 0 instead of 1, for projections with reversed depth.
pub const TARGET_REVERSED_DEPTH: u32 = 8;
/// Clear the stencil to 0 before the first job.
pub const TARGET_CLEAR_STENCIL: u32 = 16;
/// Draw at the resolution that the load balancer picks: see docs/pacing.md.
pub const TARGET_SCALED: u32 = 32;
/// Change no pixel, not even by a clear, but compile all that the jobs need, so that their first real
/// use does not hitch: see docs/shaders.md.
pub const TARGET_WARM_UP: u32 = 64;
/// Smooth the edges in the finished picture. This and the next are effects: see docs/lighting.md.
pub const TARGET_FXAA: u32 = 128;
/// Add noise of one step of 8 bits, which hides the bands in gradients.
pub const TARGET_DITHER: u32 = 256;
/// The target has no picture, and its jobs are dispatches of compute shaders: see docs/compute.md.
pub const TARGET_COMPUTE: u32 = 512;
/// Measure the GPU's time for each label of this frame's targets, for `kakan_frame_get_target_time`.
pub const TARGET_TIMED: u32 = 1024;

/// Light above 1 is cut off.
pub const TONE_MAPPING_OFF: u32 = 0;
/// Khronos PBR Neutral, which keeps colours as they are but for the brightest.
pub const TONE_MAPPING_NEUTRAL: u32 = 1;
/// A curve like that of ACES, with more contrast and softer highlights.
pub const TONE_MAPPING_FILMIC: u32 = 2;

/// The most colour attachments of a target.
pub const MAX_COLORS: u32 = 4;

/// One picture of a texture, to draw into.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Attachment {
    pub texture: Texture,
    pub mip: u32,
    pub layer: u32,
}

/// Where to draw: a surface, or colours and a depth of one size. With none of them, it is the
/// context's first surface.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TargetDesc {
    pub struct_size: u32,
    /// `KAKAN_TARGET_` flags.
    pub flags: u32,
    pub surface: Surface,
    /// Textures made with `KAKAN_TEXTURE_TARGET`, from the first on.
    pub colors: [Attachment; 4],
    /// A texture of `KAKAN_FORMAT_DEPTH` or `KAKAN_FORMAT_DEPTH_STENCIL`. Colours without one have no
    /// depth test.
    pub depth: Attachment,
    pub clear_color: [f32; 4],
    /// Names the target in messages, cut short if need be. May be null.
    pub debug_label: *const c_char,
    /// Must be 0.
    pub padding: usize,
    /// Effects, which work on all that this target draws, and need it to have one colour. The exposure
    /// multiplies the light by 2 to this power.
    pub exposure: f32,
    /// A `KAKAN_TONE_MAPPING_` value.
    pub tone_mapping: u32,
    /// The share of the light above white that spreads around it, from 0 to 1.
    pub bloom: f32,
    /// Must be 0.
    pub more_padding: u32,
}

/// Every component that the mesh and the state supply.
pub const COMPONENTS_ALL: u32 = 0;
/// The attribute `a_position`. Give this alone to turn all the others off.
pub const COMPONENT_POSITION: u32 = 1;
/// The attribute `a_normal`. The built-in shader lights the mesh by it.
pub const COMPONENT_NORMAL: u32 = 2;
/// The attribute `a_color`.
pub const COMPONENT_COLOR: u32 = 4;
/// The attribute `a_texcoord`.
pub const COMPONENT_TEXCOORD: u32 = 8;
/// The sampler `u_texture`.
pub const COMPONENT_TEXTURE: u32 = 16;

/// Jobs are drawn in the order recorded.
pub const ORDER_RECORDED: u32 = 0;
/// Order does not matter, so kakan groups the jobs into as few draws as it can.
pub const ORDER_FREE: u32 = 1;
/// The job whose origin is farthest from the camera is drawn first, as transparency needs.
pub const ORDER_BACK_TO_FRONT: u32 = 2;
/// The job whose origin is nearest to the camera is drawn first.
pub const ORDER_FRONT_TO_BACK: u32 = 3;
/// The job with the least `sort_key` is drawn first.
pub const ORDER_BY_KEY: u32 = 4;

pub const BLEND_OFF: u32 = 0;
/// source * source alpha + destination * (1 - source alpha).
pub const BLEND_ALPHA: u32 = 1;
/// source + destination * (1 - source alpha).
pub const BLEND_PREMULTIPLIED: u32 = 2;
/// source * source alpha + destination. The destination keeps its alpha.
pub const BLEND_ADD: u32 = 3;
/// source * destination. The destination keeps its alpha.
pub const BLEND_MULTIPLY: u32 = 4;
/// By the state's `blending`, which `kakan_state_set_blending` sets.
pub const BLEND_CUSTOM: u32 = 5;

/// In a target of several samples, a fragment covers as many of them as its alpha says. With one, it does nothing.
pub const RASTER_ALPHA_TO_COVERAGE: u32 = 1;
/// What is nearer than the near plane or beyond the far one is drawn at that plane's depth.
pub const RASTER_DEPTH_CLAMP: u32 = 2;
/// Only the edges of triangles are drawn.
pub const RASTER_WIREFRAME: u32 = 4;

pub const DEPTH_TEST_LESS_EQUAL: u32 = 0;
/// Every fragment passes. It still writes its depth, unless writing is off too.
pub const DEPTH_TEST_OFF: u32 = 1;
pub const DEPTH_TEST_LESS: u32 = 2;
pub const DEPTH_TEST_EQUAL: u32 = 3;
pub const DEPTH_TEST_GREATER: u32 = 4;
pub const DEPTH_TEST_GREATER_EQUAL: u32 = 5;

pub const DEPTH_WRITE_ON: u32 = 0;
pub const DEPTH_WRITE_OFF: u32 = 1;

pub const CULL_OFF: u32 = 0;
/// Leave out triangles that are clockwise on screen.
pub const CULL_BACK: u32 = 1;
/// Leave out triangles that are counter-clockwise on screen.
pub const CULL_FRONT: u32 = 2;

/// Each leaves a channel as it is.
pub const KEEP_RED: u32 = 1;
pub const KEEP_GREEN: u32 = 2;
pub const KEEP_BLUE: u32 = 4;
pub const KEEP_ALPHA: u32 = 8;

/// Each test but the first two compares the reference, on the left, with the buffer's value.
pub const STENCIL_TEST_OFF: u32 = 0;
pub const STENCIL_TEST_ALWAYS: u32 = 1;
pub const STENCIL_TEST_EQUAL: u32 = 2;
pub const STENCIL_TEST_NOT_EQUAL: u32 = 3;
pub const STENCIL_TEST_LESS: u32 = 4;
pub const STENCIL_TEST_LESS_EQUAL: u32 = 5;
pub const STENCIL_TEST_GREATER: u32 = 6;
pub const STENCIL_TEST_GREATER_EQUAL: u32 = 7;

pub const STENCIL_KEEP: u32 = 0;
pub const STENCIL_ZERO: u32 = 1;
/// Write the reference.
pub const STENCIL_REPLACE: u32 = 2;
/// These two stop at 255 and 0.
pub const STENCIL_INCREMENT: u32 = 3;
pub const STENCIL_DECREMENT: u32 = 4;
pub const STENCIL_INCREMENT_WRAP: u32 = 5;
pub const STENCIL_DECREMENT_WRAP: u32 = 6;
pub const STENCIL_INVERT: u32 = 7;

/// The stencil test. It drops the jobs of a target that has no stencil buffer.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Stencil {
    /// A `KAKAN_STENCIL_TEST_` value.
    pub test: u32,
    /// From 0 to 255.
    pub reference: u32,
    /// Bits that the test does not see.
    pub ignored_bits: u32,
    /// Bits that are never written.
    pub kept_bits: u32,
    /// `KAKAN_STENCIL_` values: for when this test fails, when the depth test fails, and when both pass.
    pub on_fail: u32,
    pub on_depth_fail: u32,
    pub on_pass: u32,
}

pub const FIELD_SHADER: u32 = 1;
pub const FIELD_COMPONENTS: u32 = 2;
pub const FIELD_ORDER: u32 = 4;
/// Both `blend` and `blending`.
pub const FIELD_BLEND: u32 = 8;
pub const FIELD_DEPTH_TEST: u32 = 16;
pub const FIELD_DEPTH_WRITE: u32 = 32;
pub const FIELD_CULL: u32 = 64;
/// Both `scissor_on` and `scissor`.
pub const FIELD_SCISSOR: u32 = 128;
pub const FIELD_VIEWPORT: u32 = 256;
pub const FIELD_VIEW: u32 = 512;
pub const FIELD_PROJECTION: u32 = 1024;
pub const FIELD_MATRIX: u32 = 2048;
pub const FIELD_COLOR_MASK: u32 = 4096;
/// Both `stencil` and `back_stencil`.
pub const FIELD_STENCIL: u32 = 8192;
/// Both `depth_bias` and `slope_bias`.
pub const FIELD_DEPTH_BIAS: u32 = 16384;
pub const FIELD_RASTER: u32 = 32768;
pub const FIELD_QUERY: u32 = 65536;

/// A state's settings. In the default state the matrices are the identity and all else is zero.
/// Clip position = projection * view * matrix * the job's transform * vertex.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct StateDesc {
    pub struct_size: u32,
    /// `KAKAN_FIELD_` flags: the fields that are set. The others inherit, and are not read.
    pub fields: u32,
    /// Zero is the visual's built-in shader.
    pub shader: Shader,
    /// `KAKAN_COMPONENT_` flags. They select the shader's variant.
    pub components: u32,
    /// A `KAKAN_ORDER_` value.
    pub order: u32,
    /// A `KAKAN_BLEND_` value.
    pub blend: u32,
    /// A `KAKAN_DEPTH_TEST_` value.
    pub depth_test: u32,
    /// A `KAKAN_DEPTH_WRITE_` value.
    pub depth_write: u32,
    /// A `KAKAN_CULL_` value.
    pub cull: u32,
    /// 1 to draw only inside `scissor`.
    pub scissor_on: u32,
    /// `KAKAN_KEEP_` flags.
    pub color_mask: u32,
    pub scissor: Rect,
    /// All zero is the whole target.
    pub viewport: Rect,
    pub view: [f32; 16],
    pub projection: [f32; 16],
    pub matrix: [f32; 16],
    pub stencil: Stencil,
    /// Added to the depth of triangles, in the least steps that the depth buffer has.
    pub depth_bias: f32,
    /// Likewise, times how much the triangle's depth changes over one pixel.
    pub slope_bias: f32,
    /// Must be 0.
    pub padding: u32,
    /// Counts the jobs' samples, or zero.
    pub query: Query,
    /// `KAKAN_RASTER_` flags.
    pub raster: u32,
    /// Read only with `KAKAN_BLEND_CUSTOM`.
    pub blending: Blending,
    /// For triangles that are clockwise on screen, while `stencil` is on. If its test is off, they have `stencil` too.
    pub back_stencil: Stencil,
    /// Must be 0.
    pub more_padding: u32,
}

pub const UNIFORM_FLOAT: u32 = 0;
pub const UNIFORM_VEC2: u32 = 1;
pub const UNIFORM_VEC3: u32 = 2;
pub const UNIFORM_VEC4: u32 = 3;
/// A 32-bit integer, for `int` and `bool`.
pub const UNIFORM_INT: u32 = 4;
pub const UNIFORM_IVEC2: u32 = 5;
pub const UNIFORM_IVEC3: u32 = 6;
pub const UNIFORM_IVEC4: u32 = 7;
pub const UNIFORM_MAT2: u32 = 8;
pub const UNIFORM_MAT3: u32 = 9;
pub const UNIFORM_MAT4: u32 = 10;

pub const FILTER_LINEAR: u32 = 0;
pub const FILTER_NEAREST: u32 = 1;

/// Between the two nearest mips.
pub const MIP_FILTER_LINEAR: u32 = 0;
pub const MIP_FILTER_NEAREST: u32 = 1;
/// Only the first mip.
pub const MIP_FILTER_OFF: u32 = 2;

pub const WRAP_CLAMP: u32 = 0;
pub const WRAP_REPEAT: u32 = 1;
pub const WRAP_MIRROR: u32 = 2;

/// Sample what the texture held before this frame's targets drew into it. That costs a copy, and
/// is never part of a cycle: even the target that draws into the texture may do it.
pub const SAMPLER_PREVIOUS_FRAME: u32 = 1;

/// How a texture is sampled.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct SamplerDesc {
    pub struct_size: u32,
    /// `KAKAN_SAMPLER_` flags.
    pub flags: u32,
    /// A `KAKAN_FILTER_` value.
    pub filter: u32,
    /// A `KAKAN_WRAP_` value.
    pub wrap_u: u32,
    /// A `KAKAN_WRAP_` value.
    pub wrap_v: u32,
    /// A `KAKAN_MIP_FILTER_` value.
    pub mip_filter: u32,
    /// Up to 16, for a texture with mips that is filtered linearly. 0 is none.
    pub anisotropy: u32,
    /// For a shadow sampler, the `KAKAN_DEPTH_TEST_` value that the given depth must pass.
    pub compare: u32,
    /// A `KAKAN_WRAP_` value, for the slices of a 3D texture.
    pub wrap_w: u32,
}

/// The most vec4 values that a job can carry.
pub const MAX_JOB_VALUES: u32 = 4;

/// The paced loop may leave the job out if time is short: its prepare work if it has any, or else its draw.
pub const JOB_SKIPPABLE: u32 = 1;
/// The job runs after its frame, in idle time, with its target and state. That target is of textures.
pub const JOB_DEFERRED: u32 = 2;
/// The job casts no shadow. Shadows still fall on it.
pub const JOB_NO_SHADOW: u32 = 4;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct JobDesc {
    pub struct_size: u32,
    /// How many vec4 there are in `values`.
    pub value_count: u32,
    /// Such as a mesh, a transient mesh, a set of instances, a tile map, a world, a task or a compute shader.
    pub visual: Visual,
    /// An affine 4x4 matrix, whose bottom row is not read, or null for the identity.
    pub transform: *const f32,
    /// Values for the shader. The first defaults to 1, 1, 1, 1 and the others to zero.
    pub values: *const f32,
    /// For `KAKAN_ORDER_BY_KEY`.
    pub sort_key: f32,
    /// The first of a mesh's indices to draw, or without those of its vertices; or of the instances.
    /// For a world, the observer whose cell is the origin.
    pub first: u32,
    /// How many of them. 0 is all the rest.
    pub count: u32,
    /// Added to each of a mesh's indices.
    pub base_vertex: u32,
    /// `KAKAN_JOB_` flags.
    pub flags: u32,
    /// Of skippable or deferred jobs: the higher run first.
    pub priority: i32,
    /// What skipping one job takes from the quality factor, from 0 to 1.
    pub quality_drop: f32,
    /// Must be 0.
    pub padding: u32,
    /// A number of the host's. Deferred jobs are grouped, cancelled and reported by it, and a task gets it.
    pub ticket: u64,
    /// Takes the place of the mesh's vertices, and has their layout. This field and all after it need
    /// `KAKAN_FEATURE_COMPUTE`: see docs/compute.md.
    pub vertex_buffer: Buffer,
    /// 32-bit indices, in place of the mesh's own.
    pub index_buffer: Buffer,
    /// Instances: each is a transform's four columns of three floats, and then its values.
    pub instance_buffer: Buffer,
    /// The arguments of an indirect draw or dispatch, as GL and Vulkan lay them out.
    pub argument_buffer: Buffer,
    /// Where those start, in bytes. It is a multiple of 4.
    pub argument_offset: u32,
    /// For how many draws there are arguments. 0 is one.
    pub argument_count: u32,
    /// How many instances to draw, or with arguments the most. 0 is all of `instance_buffer`, or else one, or as
    /// many as the arguments say. Without that buffer each is the job's own, and only `gl_InstanceID` differs.
    pub instance_count: u32,
    /// How many values each instance of `instance_buffer` has. 0 is one.
    pub instance_value_count: u32,
    /// For a compute shader: how many groups to run along each axis. 0 is one.
    pub groups_x: u32,
    pub groups_y: u32,
    pub groups_z: u32,
    /// Must be 0.
    pub more_padding: u32,
}

/// Copy a surface's depth, and not its colour. A depth texture needs no flag.
pub const COPY_DEPTH: u32 = 1;

/// A part of one picture, to be copied into the selected target.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct CopyDesc {
    pub struct_size: u32,
    /// `KAKAN_COPY_` flags.
    pub flags: u32,
    /// A texture or a surface.
    pub source: Visual,
    pub mip: u32,
    pub layer: u32,
    /// All zero is the whole picture.
    pub source_area: Rect,
    /// Where it goes, scaled to fit. It may reach outside the target. All zero is the whole target.
    pub area: Rect,
    /// A `KAKAN_FILTER_` value. Depths and integers are always taken from the nearest pixel.
    pub filter: u32,
    /// Must be 0.
    pub padding: u32,
}

/// Many jobs of one visual. Each array may be null, for the defaults of `kakan_job_desc`. A stride
/// is in bytes, and 0 means that the items follow each other with no gap.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct BulkDesc {
    pub struct_size: u32,
    pub count: u32,
    /// Such as a mesh, a transient mesh, a set of instances, a tile map, a world or a task.
    pub visual: Visual,
    /// How many vec4 each job has in `values`.
    pub value_count: u32,
    pub transform_stride: u32,
    pub value_stride: u32,
    pub sort_key_stride: u32,
    pub transforms: *const f32,
    pub values: *const f32,
    pub sort_keys: *const f32,
    /// Must be 0.
    pub padding: usize,
    /// `KAKAN_JOB_` flags.
    pub flags: u32,
    /// Of skippable or deferred jobs: the higher run first.
    pub priority: i32,
    /// What skipping one job takes from the quality factor, from 0 to 1.
    pub quality_drop: f32,
    /// Must be 0.
    pub more_padding: u32,
    /// A number of the host's. Deferred jobs are grouped, cancelled and reported by it, and a task gets it.
    pub ticket: u64,
}

/// Text in kakan's own font, whose glyphs are 8 by 16 pixels, and are Latin and Cyrillic.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TextDesc {
    pub struct_size: u32,
    /// The top left corner, in pixels of the viewport.
    pub x: i32,
    pub y: i32,
    /// 0 is 1.
    pub scale: u32,
    /// Lines are broken after this many characters, unless it is 0.
    pub columns: u32,
    /// Must be 0.
    pub padding: u32,
    /// Red, green, blue and alpha, or null for white.
    pub color: *const f32,
    /// Likewise, or null for none.
    pub background: *const f32,
    /// It may have line breaks and tabs.
    pub text: *const c_char,
}

/// A rectangle of one colour, or of a texture times that colour.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RectDesc {
    pub struct_size: u32,
    /// Must be 0.
    pub padding: u32,
    /// In pixels of the viewport.
    pub area: Rect,
    /// A 2D texture whose alpha is not premultiplied, or zero.
    pub texture: Texture,
    /// The texture's coordinates at the left, top, right and bottom. All zero is 0, 0, 1, 1.
    pub texcoords: [f32; 4],
    /// Red, green, blue and alpha, or null for white.
    pub color: *const f32,
    /// May be null, for linear filtering and clamping.
    pub sampler: *const SamplerDesc,
}
