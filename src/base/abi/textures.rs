//! Textures, and pictures in memory and in files.

use std::ffi::{c_char, c_void};

/// Red, green, blue and alpha, a byte each.
pub const FORMAT_RGBA8: u32 = 0;
/// The same, with the colour decoded from sRGB when sampled and encoded when drawn.
pub const FORMAT_RGBA8_SRGB: u32 = 1;
/// A target's depth buffer. It can be sampled, but not written or read back.
pub const FORMAT_DEPTH: u32 = 2;
/// Only for a `kakan_image`, and for a Vulkan image that the host lends, such as a swapchain's. That reads
/// back as RGBA.
pub const FORMAT_BGRA8: u32 = 3;
/// Likewise.
pub const FORMAT_BGRA8_SRGB: u32 = 4;

/// A target's depth and stencil buffer. Like `KAKAN_FORMAT_DEPTH`, it has no pixels.
pub const FORMAT_DEPTH_STENCIL: u32 = 5;
/// Red in a byte. A format without green, blue or alpha samples them as 0, 0 and 1.
pub const FORMAT_R8: u32 = 6;
/// Red and green, a byte each.
pub const FORMAT_RG8: u32 = 7;
/// Red in 16 bits, from 0 to 1.
pub const FORMAT_R16: u32 = 8;
/// Red in a signed byte, from -1 to 1. Both -128 and -127 are -1.
pub const FORMAT_R8_SIGNED: u32 = 9;
/// Red and green, a signed byte each.
pub const FORMAT_RG8_SIGNED: u32 = 10;
/// Red as a 16-bit float.
pub const FORMAT_R16F: u32 = 11;
/// Red and green as 16-bit floats.
pub const FORMAT_RG16F: u32 = 12;
/// Red, green, blue and alpha as 16-bit floats.
pub const FORMAT_RGBA16F: u32 = 13;
/// Red as a 32-bit float.
pub const FORMAT_R32F: u32 = 14;
/// Red and green as 32-bit floats.
pub const FORMAT_RG32F: u32 = 15;
/// Red, green, blue and alpha as 32-bit floats.
pub const FORMAT_RGBA32F: u32 = 16;
/// Colour and one bit of alpha, in 8 bytes for each block of 4x4 pixels. Also called DXT1.
pub const FORMAT_BC1: u32 = 17;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_BC1_SRGB: u32 = 18;
/// Colour and four bits of alpha, in 16 bytes a block. Also called DXT3.
pub const FORMAT_BC2: u32 = 19;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_BC2_SRGB: u32 = 20;
/// Colour and smooth alpha, in 16 bytes a block. Also called DXT5.
pub const FORMAT_BC3: u32 = 21;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_BC3_SRGB: u32 = 22;
/// Red, in 8 bytes a block.
pub const FORMAT_BC4: u32 = 23;
/// The same, from -1 to 1.
pub const FORMAT_BC4_SIGNED: u32 = 24;
/// Red and green, in 16 bytes a block.
pub const FORMAT_BC5: u32 = 25;
/// The same, from -1 to 1.
pub const FORMAT_BC5_SIGNED: u32 = 26;
/// Colour and alpha of high quality, in 16 bytes a block.
pub const FORMAT_BC7: u32 = 27;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_BC7_SRGB: u32 = 28;
/// Red as a whole number in a byte. This and the next seven need `KAKAN_FEATURE_INTEGER_TEXTURES`. They
/// are never filtered, blended or multisampled, and have no mips generated.
pub const FORMAT_R8_UINT: u32 = 29;
/// Red as a `uint16_t`.
pub const FORMAT_R16_UINT: u32 = 30;
/// Red as a `uint32_t`.
pub const FORMAT_R32_UINT: u32 = 31;
/// Red as an `int32_t`.
pub const FORMAT_R32_INT: u32 = 32;
/// Red and green, a `uint32_t` each.
pub const FORMAT_RG32_UINT: u32 = 33;
/// Red, green, blue and alpha, a `uint8_t` each.
pub const FORMAT_RGBA8_UINT: u32 = 34;
/// Red, green, blue and alpha, a `uint16_t` each.
pub const FORMAT_RGBA16_UINT: u32 = 35;
/// Red, green, blue and alpha, a `uint32_t` each.
pub const FORMAT_RGBA32_UINT: u32 = 36;
/// Red, green and blue as floats with no sign, in 11, 11 and 10 bits of a 32-bit word from its lowest.
pub const FORMAT_RG11B10F: u32 = 37;
/// Red, green and blue in 9 bits each of a 32-bit word from its lowest, and then an exponent that they share.
pub const FORMAT_RGB9E5: u32 = 38;
/// Red, green, blue and alpha from 0 to 1, in 10, 10, 10 and 2 bits of a 32-bit word from its lowest.
pub const FORMAT_RGB10A2: u32 = 39;
/// Colour as 16-bit floats with no sign, in 16 bytes for each block of 4x4 pixels.
pub const FORMAT_BC6H: u32 = 40;
/// The same, with a sign.
pub const FORMAT_BC6H_SIGNED: u32 = 41;
/// Colour, in 8 bytes for each block of 4x4 pixels. Blocks of ETC1 are of this format too.
pub const FORMAT_ETC2_RGB: u32 = 42;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ETC2_RGB_SRGB: u32 = 43;
/// Colour and one bit of alpha, in 8 bytes a block.
pub const FORMAT_ETC2_RGB_A1: u32 = 44;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ETC2_RGB_A1_SRGB: u32 = 45;
/// Colour and smooth alpha, in 16 bytes a block.
pub const FORMAT_ETC2_RGBA: u32 = 46;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ETC2_RGBA_SRGB: u32 = 47;
/// Red of 11 bits, in 8 bytes a block.
pub const FORMAT_EAC_R11: u32 = 48;
/// The same, from -1 to 1.
pub const FORMAT_EAC_R11_SIGNED: u32 = 49;
/// Red and green of 11 bits, in 16 bytes a block.
pub const FORMAT_EAC_RG11: u32 = 50;
/// The same, from -1 to 1.
pub const FORMAT_EAC_RG11_SIGNED: u32 = 51;
/// Colour and alpha from 0 to 1 (ASTC's LDR profile), in 16 bytes for each block of 4x4 pixels.
pub const FORMAT_ASTC_4X4: u32 = 52;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ASTC_4X4_SRGB: u32 = 53;
/// ASTC in blocks of 5x5.
pub const FORMAT_ASTC_5X5: u32 = 54;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ASTC_5X5_SRGB: u32 = 55;
/// ASTC in blocks of 6x6.
pub const FORMAT_ASTC_6X6: u32 = 56;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ASTC_6X6_SRGB: u32 = 57;
/// ASTC in blocks of 8x8.
pub const FORMAT_ASTC_8X8: u32 = 58;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ASTC_8X8_SRGB: u32 = 59;
/// ASTC in blocks of 10x10.
pub const FORMAT_ASTC_10X10: u32 = 60;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ASTC_10X10_SRGB: u32 = 61;
/// ASTC in blocks of 12x12.
pub const FORMAT_ASTC_12X12: u32 = 62;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ASTC_12X12_SRGB: u32 = 63;
/// ASTC in blocks of 5x4. From here on, only `kakan_context_get_format_info` tells of a format.
pub const FORMAT_ASTC_5X4: u32 = 64;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ASTC_5X4_SRGB: u32 = 65;
/// ASTC in blocks of 6x5.
pub const FORMAT_ASTC_6X5: u32 = 66;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ASTC_6X5_SRGB: u32 = 67;
/// ASTC in blocks of 8x5.
pub const FORMAT_ASTC_8X5: u32 = 68;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ASTC_8X5_SRGB: u32 = 69;
/// ASTC in blocks of 8x6.
pub const FORMAT_ASTC_8X6: u32 = 70;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ASTC_8X6_SRGB: u32 = 71;
/// ASTC in blocks of 10x5.
pub const FORMAT_ASTC_10X5: u32 = 72;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ASTC_10X5_SRGB: u32 = 73;
/// ASTC in blocks of 10x6.
pub const FORMAT_ASTC_10X6: u32 = 74;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ASTC_10X6_SRGB: u32 = 75;
/// ASTC in blocks of 10x8.
pub const FORMAT_ASTC_10X8: u32 = 76;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ASTC_10X8_SRGB: u32 = 77;
/// ASTC in blocks of 12x10.
pub const FORMAT_ASTC_12X10: u32 = 78;
/// The same, with the colour decoded from sRGB when sampled.
pub const FORMAT_ASTC_12X10_SRGB: u32 = 79;

/// A texture can have the format.
pub const SUPPORT_SAMPLED: u32 = 1;
/// The device holds it as it is. Otherwise kakan converts it on the CPU.
pub const SUPPORT_NATIVE: u32 = 2;
/// A sampler can filter it linearly.
pub const SUPPORT_FILTERED: u32 = 4;
/// Targets can draw into it.
pub const SUPPORT_TARGET: u32 = 8;
/// They can blend into it too.
pub const SUPPORT_BLENDED: u32 = 16;

/// How a format's pixels are stored, and what a device can do with it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FormatInfo {
    pub struct_size: u32,
    /// `KAKAN_SUPPORT_` flags.
    pub support: u32,
    /// In pixels. The block of a format that is not compressed is one pixel.
    pub block_width: u32,
    pub block_height: u32,
    pub block_bytes: u32,
}

pub const TEXTURE_KIND_2D: u32 = 0;
/// Six square layers: +X, -X, +Y, -Y, +Z and -Z.
pub const TEXTURE_KIND_CUBE: u32 = 1;
pub const TEXTURE_KIND_ARRAY: u32 = 2;
/// A volume, whose layers are its slices: each mip has half as many as the one before, and at least
/// one. It needs `KAKAN_FEATURE_VOLUME_TEXTURES`.
pub const TEXTURE_KIND_3D: u32 = 3;

/// Targets may draw into the texture. A depth texture needs no flag.
pub const TEXTURE_TARGET: u32 = 1;
/// In the host's GL context the bottom row comes first, as in what GL code draws. kakan's calls
/// and shaders still see the top row first, but a shader must give its sampler straight to
/// `texture2D`.
pub const TEXTURE_BOTTOM_UP: u32 = 2;
/// The texture has all its mips, and kakan works them out whenever the first one changes. A file
/// keeps the mips that it has, if it has any, is compressed or holds integers.
pub const TEXTURE_GENERATE_MIPS: u32 = 4;
/// Only for a file: take its colours for sRGB, whatever it says.
pub const TEXTURE_SRGB: u32 = 8;
/// Only for a file: read and decode it on a thread of kakan's. Until the texture is ready, jobs that
/// sample it are left out, with `KAKAN_EVENT_JOBS_DROPPED`.
pub const TEXTURE_IN_BACKGROUND: u32 = 16;
/// Only for a file: leave `KAKAN_FORMAT_RG11B10F`, `KAKAN_FORMAT_RGB9E5` and `KAKAN_FORMAT_RGB10A2` as they
/// are. Otherwise they become `KAKAN_FORMAT_RGBA16F`, which takes twice the memory.
pub const TEXTURE_KEEP_PACKED: u32 = 32;
/// Compute shaders may write the texture as an image, and targets may draw into it. docs/compute.md has the formats.
pub const TEXTURE_STORAGE: u32 = 64;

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
    /// Bytes from one row of `pixels` to the next, or 0 if the rows have no padding. A row of a
    /// compressed format is one of blocks. With mips or layers it must be 0.
    pub row_pitch: u32,
    /// For a target, as in `kakan_surface_desc`. With more than one, it takes no pixels; it is
    /// sampled and read as their average.
    pub samples: u32,
    /// A `KAKAN_TEXTURE_KIND_` value.
    pub kind: u32,
    /// Of an array, or the depth of a 3D texture. 0 is one, or six for a cube.
    pub layers: u32,
    /// 0 is one, or all of them with `KAKAN_TEXTURE_GENERATE_MIPS`.
    pub mips: u32,
    /// Each mip that is not generated, from the largest; in each, all its layers; in each, the rows
    /// from the top down. Null is all zero.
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

/// A DDS, KTX2, Basis, PNG, JPEG, WebP, TGA, BMP or Radiance HDR file. Give either `path` or `data`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ImageFileDesc {
    pub struct_size: u32,
    /// `KAKAN_TEXTURE_SRGB` and `KAKAN_TEXTURE_KEEP_PACKED`; and for a texture,
    /// `KAKAN_TEXTURE_GENERATE_MIPS` and `KAKAN_TEXTURE_IN_BACKGROUND`.
    pub flags: u32,
    pub path: *const c_char,
    pub data: *const c_void,
    pub data_size: usize,
    /// Names the texture in messages. Null is the path.
    pub debug_label: *const c_char,
}

/// The image's one channel is a brightness, so converting it gives red, green and blue alike.
pub const IMAGE_GREY: u32 = 1;

/// Pictures in the host's memory. The fields are as in `kakan_texture_desc`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Image {
    pub struct_size: u32,
    pub width: u32,
    pub height: u32,
    pub format: u32,
    pub kind: u32,
    pub layers: u32,
    pub mips: u32,
    /// `KAKAN_IMAGE_` flags.
    pub flags: u32,
    /// Where a call gives an image, this is the host's room for it, or null to ask for the size.
    pub pixels: *mut c_void,
    /// Where a call gives an image, this is the size of that room before, and of the image after.
    pub pixels_size: usize,
}
