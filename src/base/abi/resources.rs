//! Meshes, sets of instances and shaders.

use std::ffi::{c_char, c_void};

use super::DetailDesc;
use super::Mesh;
use super::Model;

/// The render thread has not come to the resource yet, or it is still being loaded or read. Jobs may
/// use it all the same.
pub const RESOURCE_PENDING: u32 = 0;
pub const RESOURCE_READY: u32 = 1;
/// The resource could not be created, and jobs that use it are dropped.
pub const RESOURCE_FAILED: u32 = 2;

/// A rectangle of pixels or tiles. Row 0 is the top one.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: u32,
    pub height: u32,
}

pub const ATTRIBUTE_FLOAT3: u32 = 0;
pub const ATTRIBUTE_FLOAT: u32 = 1;
pub const ATTRIBUTE_FLOAT2: u32 = 2;
pub const ATTRIBUTE_FLOAT4: u32 = 3;
/// Four bytes, read as 0 to 1.
pub const ATTRIBUTE_UNORM8X4: u32 = 4;
/// Four signed bytes, read as -1 to 1.
pub const ATTRIBUTE_SNORM8X4: u32 = 5;
/// Two 16-bit integers, read as 0 to 1.
pub const ATTRIBUTE_UNORM16X2: u32 = 6;
/// Four 16-bit integers, read as 0 to 1.
pub const ATTRIBUTE_UNORM16X4: u32 = 7;
/// Two signed 16-bit integers, read as -1 to 1.
pub const ATTRIBUTE_SNORM16X2: u32 = 8;
/// Four signed 16-bit integers, read as -1 to 1.
pub const ATTRIBUTE_SNORM16X4: u32 = 9;

/// One field of the host's vertex.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Attribute {
    /// The name that shaders declare it by. The standard ones, which the built-in shader reads,
    /// are `a_position`, `a_normal`, `a_color` and `a_texcoord`.
    pub name: *const c_char,
    /// A `KAKAN_ATTRIBUTE_` value.
    pub format: u32,
    /// Bytes from the start of the vertex, a multiple of 4.
    pub offset: u32,
}

pub const TOPOLOGY_TRIANGLES: u32 = 0;
pub const TOPOLOGY_TRIANGLE_STRIP: u32 = 1;
pub const TOPOLOGY_LINES: u32 = 2;
pub const TOPOLOGY_POINTS: u32 = 3;
pub const TOPOLOGY_LINE_STRIP: u32 = 4;

pub const INDEX_UINT16: u32 = 0;
pub const INDEX_UINT32: u32 = 1;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct MeshDesc {
    pub struct_size: u32,
    /// A `KAKAN_TOPOLOGY_` value.
    pub topology: u32,
    pub vertex_count: u32,
    /// The size of one vertex in bytes, a multiple of 4.
    pub vertex_stride: u32,
    /// 0 draws the vertices in their order.
    pub index_count: u32,
    /// A `KAKAN_INDEX_` value.
    pub index_format: u32,
    pub attribute_count: u32,
    /// `sizeof(kakan_attribute)`.
    pub attribute_stride: u32,
    pub vertices: *const c_void,
    pub indices: *const c_void,
    pub attributes: *const Attribute,
    /// Names the mesh in messages. May be null.
    pub debug_label: *const c_char,
    /// Its levels of detail, or null for none.
    pub detail: *const DetailDesc,
}

/// Vertices and indices for one frame.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TransientDesc {
    pub struct_size: u32,
    /// A `KAKAN_INDEX_` value.
    pub index_format: u32,
    /// A mesh, which may be empty, whose attributes and topology these vertices have.
    pub like: Mesh,
    pub vertex_count: u32,
    /// That of `like`.
    pub vertex_stride: u32,
    /// 0 draws the vertices in their order.
    pub index_count: u32,
    /// Must be 0.
    pub padding: u32,
    pub vertices: *const c_void,
    pub indices: *const c_void,
}

/// Instances of a mesh or of a model. The fields are as in `kakan_bulk_desc`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct InstancesDesc {
    pub struct_size: u32,
    pub count: u32,
    pub mesh: Mesh,
    /// A shader may read fewer values, but not more. 0 is one.
    pub value_count: u32,
    pub transform_stride: u32,
    pub value_stride: u32,
    /// Must be 0.
    pub padding: u32,
    pub transforms: *const f32,
    pub values: *const f32,
    /// Names them in messages. May be null.
    pub debug_label: *const c_char,
    /// Must be 0.
    pub more_padding: usize,
    /// In place of `mesh`: each instance is then this model in its rest pose.
    pub model: Model,
}

/// A define and its value, or an include and its source.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct NamedText {
    pub name: *const c_char,
    /// Null is empty.
    pub text: *const c_char,
}

/// The sources are GLSL with kakan's prelude: see docs/shaders.md. Give each stage either its source
/// or the path of its file.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ShaderDesc {
    pub struct_size: u32,
    pub define_count: u32,
    pub include_count: u32,
    /// `sizeof(kakan_named_text)`.
    pub text_stride: u32,
    pub vertex_source: *const c_char,
    pub fragment_source: *const c_char,
    /// Names the shader in messages. Null is `fragment_path` or `compute_path`.
    pub debug_label: *const c_char,
    pub vertex_path: *const c_char,
    pub fragment_path: *const c_char,
    /// For all its stages.
    pub defines: *const NamedText,
    /// What `#include` finds before it looks beside the including file.
    pub includes: *const NamedText,
    /// Either of these makes it a compute shader, which has no other stage: see docs/compute.md.
    pub compute_source: *const c_char,
    pub compute_path: *const c_char,
}

pub const VARIABLE_ATTRIBUTE: u32 = 0;
pub const VARIABLE_UNIFORM: u32 = 1;
pub const VARIABLE_SAMPLER: u32 = 2;
/// A `buffer` block, for `kakan_state_set_buffer`.
pub const VARIABLE_BUFFER: u32 = 3;
/// For `kakan_state_set_image`.
pub const VARIABLE_IMAGE: u32 = 4;

pub const SAMPLER_TYPE_2D: u32 = 0;
pub const SAMPLER_TYPE_CUBE: u32 = 1;
pub const SAMPLER_TYPE_ARRAY: u32 = 2;
pub const SAMPLER_TYPE_2D_SHADOW: u32 = 3;
pub const SAMPLER_TYPE_CUBE_SHADOW: u32 = 4;
pub const SAMPLER_TYPE_ARRAY_SHADOW: u32 = 5;
pub const SAMPLER_TYPE_3D: u32 = 6;
/// `usampler2D`, and its other shapes.
pub const SAMPLER_TYPE_2D_UINT: u32 = 7;
pub const SAMPLER_TYPE_CUBE_UINT: u32 = 8;
pub const SAMPLER_TYPE_ARRAY_UINT: u32 = 9;
pub const SAMPLER_TYPE_3D_UINT: u32 = 10;
/// `isampler2D`, and its other shapes.
pub const SAMPLER_TYPE_2D_INT: u32 = 11;
pub const SAMPLER_TYPE_CUBE_INT: u32 = 12;
pub const SAMPLER_TYPE_ARRAY_INT: u32 = 13;
pub const SAMPLER_TYPE_3D_INT: u32 = 14;

/// Something that a shader wants of its mesh or its state.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ShaderVariable {
    pub struct_size: u32,
    /// A `KAKAN_VARIABLE_` value.
    pub kind: u32,
    /// For a sampler, a `KAKAN_SAMPLER_TYPE_` value; for an image, a `KAKAN_FORMAT_` one; for a buffer, 0;
    /// and otherwise a `KAKAN_UNIFORM_` one.
    pub value_type: u32,
    /// The length of an array, or 1.
    pub count: u32,
    pub name: [c_char; 1028],
}
