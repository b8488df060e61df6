//! Textures, meshes and shaders.

use std::ffi::{c_char, c_void};

/// The render thread has not come to the resource yet. Jobs may use it all the same.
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

/// Red, green, blue and alpha, a byte each.
pub const FORMAT_RGBA8: u32 = 0;
/// The same, with the colour decoded from sRGB when sampled and encoded when drawn.
pub const FORMAT_RGBA8_SRGB: u32 = 1;
/// A target's depth buffer. It takes no pixels, and cannot be sampled or read back.
pub const FORMAT_DEPTH: u32 = 2;
/// Only for a Vulkan image that the host lends, such as a swapchain's. It reads back as RGBA.
pub const FORMAT_BGRA8: u32 = 3;
/// Likewise.
pub const FORMAT_BGRA8_SRGB: u32 = 4;

/// Targets may draw into the texture. A depth texture needs no flag.
pub const TEXTURE_TARGET: u32 = 1;
/// In the host's GL context the bottom row comes first, as in what GL code draws. kakan's calls
/// and shaders still see the top row first, but a shader must give its sampler straight to
/// `texture2D`.
pub const TEXTURE_BOTTOM_UP: u32 = 2;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct TextureDesc {
    pub struct_size: u32,
    pub width: u32,
    pub height: u32,
    /// A `KAKAN_FORMAT_` value.
    pub format: u32,
    /// `KAKAN_TEXTURE_` flags.
    pub flags: u32,
    /// Bytes from one row of `pixels` to the next, or 0 if the rows have no padding.
    pub row_pitch: u32,
    /// For a target, as in `kakan_surface_desc`. With more than one, it takes no pixels; it is
    /// sampled and read as their average.
    pub samples: u32,
    /// Must be 0.
    pub padding: u32,
    /// The rows from the top down, or null for transparent black.
    pub pixels: *const c_void,
    /// The size of `pixels` in bytes.
    pub pixels_size: usize,
    /// Names the texture in messages. May be null.
    pub debug_label: *const c_char,
}

/// A 2D colour texture of the host's GL context, or such an image of its Vulkan device.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct NativeTextureDesc {
    pub struct_size: u32,
    pub width: u32,
    pub height: u32,
    /// The `KAKAN_FORMAT_` value that it has.
    pub format: u32,
    /// `KAKAN_TEXTURE_` flags.
    pub flags: u32,
    /// The `VkImageLayout` that the image is in whenever kakan renders, and is left in.
    pub vulkan_layout: u32,
    /// The GL texture's name, or the `VkImage`.
    pub native: u64,
    /// Names the texture in messages. May be null.
    pub debug_label: *const c_char,
    /// Must be 0.
    pub padding: usize,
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
}

/// The sources are GLSL 1.20 or GLSL ES 1.00, with kakan's prelude: see docs/shaders.md. Give each
/// stage either its source or the path of its file.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ShaderDesc {
    pub struct_size: u32,
    /// Must be 0.
    pub padding: u32,
    pub vertex_source: *const c_char,
    pub fragment_source: *const c_char,
    /// Names the shader in messages. Null is `fragment_path`.
    pub debug_label: *const c_char,
    pub vertex_path: *const c_char,
    pub fragment_path: *const c_char,
}
