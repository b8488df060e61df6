//! The formats that a context has, and GL's names for them.

use super::features::Functions;
use crate::{
    pixels::Compression,
    resources::{BackendKind, Format, FormatSet, Formats},
};

const HALF_FLOAT_OES: u32 = 0x8D61;

#[derive(Clone, Copy)]
pub struct GlFormat {
    pub internal: u32,
    /// The format and the type of its pixels, unless it is compressed.
    pub external: u32,
    pub kind: u32,
}

pub fn names(gl: &Functions, format: Format) -> GlFormat {
    use Format::*;
    use glow::{
        BYTE, FLOAT, HALF_FLOAT, RED, RED_INTEGER, RG, RGB, RGBA, RGBA_INTEGER, UNSIGNED_BYTE,
        UNSIGNED_INT, UNSIGNED_SHORT,
    };
    let (internal, external, kind) = match format {
        Rgba8 | Bgra8 => (glow::RGBA8, RGBA, UNSIGNED_BYTE),
        Rgba8Srgb | Bgra8Srgb => (glow::SRGB8_ALPHA8, RGBA, UNSIGNED_BYTE),
        Depth => match gl.features.depth_format {
            float @ glow::DEPTH_COMPONENT32F => (float, glow::DEPTH_COMPONENT, FLOAT),
            fixed => (fixed, glow::DEPTH_COMPONENT, UNSIGNED_INT),
        },
        DepthStencil => match gl.features.depth_stencil_format {
            float @ glow::DEPTH32F_STENCIL8 => {
                (float, glow::DEPTH_STENCIL, glow::FLOAT_32_UNSIGNED_INT_24_8_REV)
            }
            fixed => (fixed, glow::DEPTH_STENCIL, glow::UNSIGNED_INT_24_8),
        },
        R8 => (glow::R8, RED, UNSIGNED_BYTE),
        Rg8 => (glow::RG8, RG, UNSIGNED_BYTE),
        R16 => (glow::R16, RED, UNSIGNED_SHORT),
        R8Signed => (glow::R8_SNORM, RED, BYTE),
        Rg8Signed => (glow::RG8_SNORM, RG, BYTE),
        R16f => (glow::R16F, RED, HALF_FLOAT),
        Rg16f => (glow::RG16F, RG, HALF_FLOAT),
        Rgba16f => (glow::RGBA16F, RGBA, HALF_FLOAT),
        R32f => (glow::R32F, RED, FLOAT),
        Rg32f => (glow::RG32F, RG, FLOAT),
        Rgba32f => (glow::RGBA32F, RGBA, FLOAT),
        R8Uint => (glow::R8UI, RED_INTEGER, UNSIGNED_BYTE),
        R16Uint => (glow::R16UI, RED_INTEGER, UNSIGNED_SHORT),
        R32Uint => (glow::R32UI, RED_INTEGER, UNSIGNED_INT),
        R32Int => (glow::R32I, RED_INTEGER, glow::INT),
        Rg32Uint => (glow::RG32UI, glow::RG_INTEGER, UNSIGNED_INT),
        Rgba8Uint => (glow::RGBA8UI, RGBA_INTEGER, UNSIGNED_BYTE),
        Rgba16Uint => (glow::RGBA16UI, RGBA_INTEGER, UNSIGNED_SHORT),
        Rgba32Uint => (glow::RGBA32UI, RGBA_INTEGER, UNSIGNED_INT),
        Rg11b10f => (glow::R11F_G11F_B10F, RGB, glow::UNSIGNED_INT_10F_11F_11F_REV),
        Rgb9e5 => (glow::RGB9_E5, RGB, glow::UNSIGNED_INT_5_9_9_9_REV),
        Rgb10a2 => (glow::RGB10_A2, RGBA, glow::UNSIGNED_INT_2_10_10_10_REV),
        Bc1 => (glow::COMPRESSED_RGBA_S3TC_DXT1_EXT, 0, 0),
        Bc2 => (glow::COMPRESSED_RGBA_S3TC_DXT3_EXT, 0, 0),
        Bc3 => (glow::COMPRESSED_RGBA_S3TC_DXT5_EXT, 0, 0),
        Bc1Srgb => (glow::COMPRESSED_SRGB_ALPHA_S3TC_DXT1_EXT, 0, 0),
        Bc2Srgb => (glow::COMPRESSED_SRGB_ALPHA_S3TC_DXT3_EXT, 0, 0),
        Bc3Srgb => (glow::COMPRESSED_SRGB_ALPHA_S3TC_DXT5_EXT, 0, 0),
        Bc4 => (glow::COMPRESSED_RED_RGTC1, 0, 0),
        Bc4Signed => (glow::COMPRESSED_SIGNED_RED_RGTC1, 0, 0),
        Bc5 => (glow::COMPRESSED_RG_RGTC2, 0, 0),
        Bc5Signed => (glow::COMPRESSED_SIGNED_RG_RGTC2, 0, 0),
        Bc7 => (glow::COMPRESSED_RGBA_BPTC_UNORM, 0, 0),
        Bc7Srgb => (glow::COMPRESSED_SRGB_ALPHA_BPTC_UNORM, 0, 0),
        Bc6h => (glow::COMPRESSED_RGB_BPTC_UNSIGNED_FLOAT, 0, 0),
        Bc6hSigned => (glow::COMPRESSED_RGB_BPTC_SIGNED_FLOAT, 0, 0),
        Etc2Rgb => (glow::COMPRESSED_RGB8_ETC2, 0, 0),
        Etc2RgbSrgb => (glow::COMPRESSED_SRGB8_ETC2, 0, 0),
        Etc2RgbA1 => (glow::COMPRESSED_RGB8_PUNCHTHROUGH_ALPHA1_ETC2, 0, 0),
        Etc2RgbA1Srgb => (glow::COMPRESSED_SRGB8_PUNCHTHROUGH_ALPHA1_ETC2, 0, 0),
        Etc2Rgba => (glow::COMPRESSED_RGBA8_ETC2_EAC, 0, 0),
        Etc2RgbaSrgb => (glow::COMPRESSED_SRGB8_ALPHA8_ETC2_EAC, 0, 0),
        EacR11 => (glow::COMPRESSED_R11_EAC, 0, 0),
        EacR11Signed => (glow::COMPRESSED_SIGNED_R11_EAC, 0, 0),
        EacRg11 => (glow::COMPRESSED_RG11_EAC, 0, 0),
        EacRg11Signed => (glow::COMPRESSED_SIGNED_RG11_EAC, 0, 0),
        Astc4x4 => (glow::COMPRESSED_RGBA_ASTC_4x4_KHR, 0, 0),
        Astc4x4Srgb => (glow::COMPRESSED_SRGB8_ALPHA8_ASTC_4x4_KHR, 0, 0),
        Astc5x4 => (glow::COMPRESSED_RGBA_ASTC_5x4_KHR, 0, 0),
        Astc5x4Srgb => (glow::COMPRESSED_SRGB8_ALPHA8_ASTC_5x4_KHR, 0, 0),
        Astc5x5 => (glow::COMPRESSED_RGBA_ASTC_5x5_KHR, 0, 0),
        Astc5x5Srgb => (glow::COMPRESSED_SRGB8_ALPHA8_ASTC_5x5_KHR, 0, 0),
        Astc6x5 => (glow::COMPRESSED_RGBA_ASTC_6x5_KHR, 0, 0),
        Astc6x5Srgb => (glow::COMPRESSED_SRGB8_ALPHA8_ASTC_6x5_KHR, 0, 0),
        Astc6x6 => (glow::COMPRESSED_RGBA_ASTC_6x6_KHR, 0, 0),
        Astc6x6Srgb => (glow::COMPRESSED_SRGB8_ALPHA8_ASTC_6x6_KHR, 0, 0),
        Astc8x5 => (glow::COMPRESSED_RGBA_ASTC_8x5_KHR, 0, 0),
        Astc8x5Srgb => (glow::COMPRESSED_SRGB8_ALPHA8_ASTC_8x5_KHR, 0, 0),
        Astc8x6 => (glow::COMPRESSED_RGBA_ASTC_8x6_KHR, 0, 0),
        Astc8x6Srgb => (glow::COMPRESSED_SRGB8_ALPHA8_ASTC_8x6_KHR, 0, 0),
        Astc8x8 => (glow::COMPRESSED_RGBA_ASTC_8x8_KHR, 0, 0),
        Astc8x8Srgb => (glow::COMPRESSED_SRGB8_ALPHA8_ASTC_8x8_KHR, 0, 0),
        Astc10x5 => (glow::COMPRESSED_RGBA_ASTC_10x5_KHR, 0, 0),
        Astc10x5Srgb => (glow::COMPRESSED_SRGB8_ALPHA8_ASTC_10x5_KHR, 0, 0),
        Astc10x6 => (glow::COMPRESSED_RGBA_ASTC_10x6_KHR, 0, 0),
        Astc10x6Srgb => (glow::COMPRESSED_SRGB8_ALPHA8_ASTC_10x6_KHR, 0, 0),
        Astc10x8 => (glow::COMPRESSED_RGBA_ASTC_10x8_KHR, 0, 0),
        Astc10x8Srgb => (glow::COMPRESSED_SRGB8_ALPHA8_ASTC_10x8_KHR, 0, 0),
        Astc10x10 => (glow::COMPRESSED_RGBA_ASTC_10x10_KHR, 0, 0),
        Astc10x10Srgb => (glow::COMPRESSED_SRGB8_ALPHA8_ASTC_10x10_KHR, 0, 0),
        Astc12x10 => (glow::COMPRESSED_RGBA_ASTC_12x10_KHR, 0, 0),
        Astc12x10Srgb => (glow::COMPRESSED_SRGB8_ALPHA8_ASTC_12x10_KHR, 0, 0),
        Astc12x12 => (glow::COMPRESSED_RGBA_ASTC_12x12_KHR, 0, 0),
        Astc12x12Srgb => (glow::COMPRESSED_SRGB8_ALPHA8_ASTC_12x12_KHR, 0, 0),
    };
    if gl.features.tier != BackendKind::Gles2 || format.is_compressed() {
        return GlFormat { internal, external, kind };
    }
    // In ES 2.0, a texture's format is that of its pixels.
    let external = if format.is_srgb() { glow::SRGB_ALPHA } else { external };
    GlFormat {
        internal: external,
        external,
        kind: if kind == HALF_FLOAT { HALF_FLOAT_OES } else { kind },
    }
}

/// The internal format of a renderbuffer.
pub fn storage(gl: &Functions, format: Format) -> u32 {
    match format {
        Format::Depth => gl.features.depth_format,
        Format::DepthStencil => gl.features.depth_stencil_format,
        _ => names(gl, format).internal,
    }
}

/// The format in which a picture is read back, and the names to ask for it with. ES has one for each kind of
/// number. `R32Int` is asked for with four channels there, and [`keep_red`] makes it one.
pub fn read_as(gl: &Functions, format: Format) -> (Format, GlFormat) {
    let is_es = gl.features.is_es;
    let read = match format {
        _ if format.is_float() && is_es => Format::Rgba32f,
        _ if format.is_integer() && is_es => Format::Rgba32Uint,
        _ if format.is_float() || format.is_integer() => format,
        Format::R16 | Format::Rgb10a2 => format,
        _ => Format::Rgba8,
    };
    let names = names(gl, read);
    (read, if format == Format::R32Int { GlFormat { kind: glow::INT, ..names } } else { names })
}

/// Leaves the first of each pixel's four 32-bit channels.
pub fn keep_red(pixels: &mut Vec<u8>) {
    let count = pixels.len() / 16;
    for at in 0..count {
        pixels.copy_within(16 * at..16 * at + 4, 4 * at);
    }
    pixels.truncate(4 * count);
}

pub fn offered(gl: &Functions) -> Formats {
    use Format::*;
    let tier = gl.features.tier;
    let is_es = gl.features.is_es;
    let is_modern = gl.features.is_modern;
    let any = |extensions: &[&str]| extensions.iter().any(|name| gl.has(&format!("GL_{name}")));
    // By tier: GL 3.3, GL 2.1, ES 3.0 and ES 2.0.
    let by_tier = |each: [bool; 4]| match tier {
        BackendKind::Gl => each[0],
        BackendKind::Gl21 => each[1],
        BackendKind::Gles => each[2],
        _ => each[3],
    };
    let has_rg = any(&["ARB_texture_rg"]);
    let has_s3tc = any(&["EXT_texture_compression_s3tc"]);
    let has_float = any(&["ARB_texture_float"]) && any(&["ARB_half_float_pixel"]);
    let has_stencil = is_modern
        || any(&["ARB_framebuffer_object", "EXT_packed_depth_stencil", "OES_packed_depth_stencil"]);
    let sampled = FormatSet::of(|format| match format {
        Rgba8 => true,
        Rgba8Srgb => gl.features.has_srgb,
        Bgra8 | Bgra8Srgb => false,
        Depth | DepthStencil => {
            (format == Depth || has_stencil)
                && by_tier([true, true, true, any(&["OES_depth_texture", "ANGLE_depth_texture"])])
        }
        R8 | Rg8 => by_tier([true, has_rg, true, false]),
        R16 => by_tier([true, has_rg, any(&["EXT_texture_norm16"]), false]),
        R8Signed | Rg8Signed => by_tier([true, has_rg && any(&["EXT_texture_snorm"]), true, false]),
        R16f | Rg16f | R32f | Rg32f => by_tier([true, has_rg && has_float, true, false]),
        Rgba16f => by_tier([true, has_float, true, any(&["OES_texture_half_float"])]),
        Rgba32f => by_tier([true, has_float, true, any(&["OES_texture_float"])]),
        Bc1 | Bc2 | Bc3 => has_s3tc,
        Bc1Srgb | Bc2Srgb | Bc3Srgb => {
            has_s3tc && any(&["EXT_texture_sRGB", "EXT_texture_compression_s3tc_srgb"])
        }
        Bc4 | Bc4Signed | Bc5 | Bc5Signed => {
            let offered = any(&["ARB_texture_compression_rgtc", "EXT_texture_compression_rgtc"]);
            by_tier([true, offered, offered, false])
        }
        Bc6h | Bc6hSigned | Bc7 | Bc7Srgb => {
            tier != BackendKind::Gles2
                && any(&["ARB_texture_compression_bptc", "EXT_texture_compression_bptc"])
        }
        _ => match format.compression() {
            Some(Compression::Etc2) => {
                by_tier([any(&["ARB_ES3_compatibility"]), false, true, false])
            }
            Some(_) => is_modern && any(&["KHR_texture_compression_astc_ldr"]),
            // The formats of integers, and the packed ones.
            None => is_modern,
        },
    });
    let is_wide = |format: Format| matches!(format, R32f | Rg32f | Rgba32f);
    let filtered = FormatSet::of(|format| {
        sampled.has(format)
            && match format {
                _ if is_es && is_wide(format) => any(&["OES_texture_float_linear"]),
                Rgba16f if tier == BackendKind::Gles2 => any(&["OES_texture_half_float_linear"]),
                _ => !format.is_integer(),
            }
    });
    let drawn = FormatSet::of(|format| match format {
        Depth => true,
        DepthStencil => has_stencil,
        Rgb9e5 => false,
        _ if format.is_compressed() || format.is_signed() || !sampled.has(format) => false,
        _ if format.is_float() => by_tier([
            true,
            any(&["ARB_color_buffer_float"]),
            any(&["EXT_color_buffer_float"]),
            false,
        ]),
        _ => format != R16 || !is_es,
    });
    Formats {
        sampled,
        filtered,
        drawn,
        blended: FormatSet::of(|format| {
            drawn.has(format)
                && !format.is_integer()
                && (!is_es || !is_wide(format) || any(&["EXT_float_blend"]))
        }),
        halved: FormatSet::of(|format| {
            drawn.has(format) && filtered.has(format) && (is_modern || !format.is_srgb())
        }),
        compressed_volumes: FormatSet::of(|format| {
            matches!(format, Bc6h | Bc6hSigned | Bc7 | Bc7Srgb)
        }),
    }
}
