//! Reads the pixel format of a DDS header, which is a DXGI format, a FourCC code or a set of bit masks.

use dds::header::{DxgiFormat, FourCC, PixelFormatFlags, RawHeader, RawPixelFormat};

use super::{
    broken,
    stored::{
        BGR,
        ChannelType::*,
        Stored::{self, As, Channels, Packed},
    },
    unsupported,
};
use crate::{error::Result, pixels::Format::*};

pub fn stored(header: &RawHeader) -> Result<Stored> {
    let pixels = &header.pixel_format;
    if let Some(dx10) = &header.dx10 {
        let dxgi = DxgiFormat::try_from(dx10.dxgi_format)
            .map_err(|value| unsupported(format!("the DXGI format {value}")))?;
        let stored = dds::Format::from_dxgi(dxgi)
            .and_then(|format| from_named_format(format, dxgi.is_srgb()))
            .or_else(|| from_integer_format(dxgi));
        stored.ok_or_else(|| unsupported(format!("the DXGI format {dxgi:?}")))
    } else if has_four_cc(pixels) {
        let code = pixels.four_cc;
        // Compressonator's name for BC5 with red first.
        let known = if code.0.to_le_bytes() == *b"A2XY" { FourCC::BC5U } else { code };
        let stored = dds::Format::from_four_cc(known)
            .and_then(|format| from_named_format(format, false))
            .or_else(|| from_etc_code(code));
        stored.ok_or_else(|| unsupported(format!("the format {code:?}")))
    } else {
        from_masks(pixels)
    }
}

/// Whether a FourCC code names the format. Some writers forget to set the flag for that.
fn has_four_cc(pixels: &RawPixelFormat) -> bool {
    pixels.flags.contains(PixelFormatFlags::FOURCC)
        || (pixels.rgb_bit_count == 0 && pixels.four_cc != FourCC::NONE)
}

/// Whether the pixels are luminance that stays in one channel. In a named format, one channel is red.
pub fn is_deep_grey(header: &RawHeader, stored: Stored) -> bool {
    header.dx10.is_none() && !has_four_cc(&header.pixel_format) && stored.format().channels() == 1
}

fn from_integer_format(format: DxgiFormat) -> Option<Stored> {
    Some(As(match format {
        DxgiFormat::R8_UINT => R8Uint,
        DxgiFormat::R16_UINT => R16Uint,
        DxgiFormat::R32_UINT => R32Uint,
        DxgiFormat::R32_SINT => R32Int,
        DxgiFormat::R32G32_UINT => Rg32Uint,
        DxgiFormat::R8G8B8A8_UINT => Rgba8Uint,
        DxgiFormat::R16G16B16A16_UINT => Rgba16Uint,
        DxgiFormat::R32G32B32A32_UINT => Rgba32Uint,
        _ => return None,
    }))
}

/// DXGI has no ETC, so these are the codes that Compressonator writes, and the plain `ETC1`.
fn from_etc_code(code: FourCC) -> Option<Stored> {
    Some(As(match &code.0.to_le_bytes() {
        b"ETC " | b"ETC1" | b"ETC2" => Etc2Rgb,
        b"ETCS" => Etc2RgbSrgb,
        b"ETCP" => Etc2RgbA1,
        b"ETCU" => Etc2RgbA1Srgb,
        b"ETCA" => Etc2Rgba,
        b"ETCT" => Etc2RgbaSrgb,
        _ => return None,
    }))
}

fn from_named_format(format: dds::Format, is_srgb: bool) -> Option<Stored> {
    use dds::Format as F;
    Some(match format {
        F::R8G8B8A8_UNORM => As(Rgba8.with_srgb(is_srgb)),
        F::B8G8R8A8_UNORM => As(Bgra8.with_srgb(is_srgb)),
        F::B8G8R8X8_UNORM => Stored::Masked { bytes: 4, masks: BGR, is_srgb },
        F::B5G6R5_UNORM => Stored::masked(2, [0xf800, 0x7e0, 0x1f, 0]),
        F::B5G5R5A1_UNORM => Stored::masked(2, [0x7c00, 0x3e0, 0x1f, 0x8000]),
        F::B4G4R4A4_UNORM => Stored::masked(2, [0xf00, 0xf0, 0xf, 0xf000]),
        F::A4B4G4R4_UNORM => Stored::masked(2, [0xf000, 0xf00, 0xf0, 0xf]),
        F::A8_UNORM => Stored::masked(1, [0, 0, 0, 0xff]),
        F::R8_UNORM => As(R8),
        F::R8_SNORM => As(R8Signed),
        F::R8G8_UNORM => As(Rg8),
        F::R8G8_SNORM => As(Rg8Signed),
        F::R8G8B8A8_SNORM => Channels(Signed8, 4),
        F::R16_UNORM => As(R16),
        F::R16G16_UNORM => Channels(Unsigned16, 2),
        F::R16G16B16A16_UNORM => Channels(Unsigned16, 4),
        F::R16_SNORM => Channels(Signed16, 1),
        F::R16G16_SNORM => Channels(Signed16, 2),
        F::R16G16B16A16_SNORM => Channels(Signed16, 4),
        F::R16_FLOAT => As(R16f),
        F::R16G16_FLOAT => As(Rg16f),
        F::R16G16B16A16_FLOAT => As(Rgba16f),
        F::R32_FLOAT => As(R32f),
        F::R32G32_FLOAT => As(Rg32f),
        F::R32G32B32_FLOAT => Channels(Float32, 3),
        F::R32G32B32A32_FLOAT => As(Rgba32f),
        F::R10G10B10A2_UNORM => Packed(Rgb10a2),
        F::R11G11B10_FLOAT => Packed(Rg11b10f),
        F::R9G9B9E5_SHAREDEXP => Packed(Rgb9e5),
        F::BC1_UNORM => As(Bc1.with_srgb(is_srgb)),
        F::BC2_UNORM | F::BC2_UNORM_PREMULTIPLIED_ALPHA => As(Bc2.with_srgb(is_srgb)),
        F::BC3_UNORM | F::BC3_UNORM_PREMULTIPLIED_ALPHA => As(Bc3.with_srgb(is_srgb)),
        F::BC4_UNORM => As(Bc4),
        F::BC4_SNORM => As(Bc4Signed),
        F::BC5_UNORM => As(Bc5),
        F::BC5_SNORM => As(Bc5Signed),
        F::BC6H_UF16 => As(Bc6h),
        F::BC6H_SF16 => As(Bc6hSigned),
        F::BC7_UNORM => As(Bc7.with_srgb(is_srgb)),
        F::ASTC_4X4_UNORM => As(Astc4x4.with_srgb(is_srgb)),
        F::ASTC_5X4_UNORM => As(Astc5x4.with_srgb(is_srgb)),
        F::ASTC_5X5_UNORM => As(Astc5x5.with_srgb(is_srgb)),
        F::ASTC_6X5_UNORM => As(Astc6x5.with_srgb(is_srgb)),
        F::ASTC_6X6_UNORM => As(Astc6x6.with_srgb(is_srgb)),
        F::ASTC_8X5_UNORM => As(Astc8x5.with_srgb(is_srgb)),
        F::ASTC_8X6_UNORM => As(Astc8x6.with_srgb(is_srgb)),
        F::ASTC_8X8_UNORM => As(Astc8x8.with_srgb(is_srgb)),
        F::ASTC_10X5_UNORM => As(Astc10x5.with_srgb(is_srgb)),
        F::ASTC_10X6_UNORM => As(Astc10x6.with_srgb(is_srgb)),
        F::ASTC_10X8_UNORM => As(Astc10x8.with_srgb(is_srgb)),
        F::ASTC_10X10_UNORM => As(Astc10x10.with_srgb(is_srgb)),
        F::ASTC_12X10_UNORM => As(Astc12x10.with_srgb(is_srgb)),
        F::ASTC_12X12_UNORM => As(Astc12x12.with_srgb(is_srgb)),
        _ => return None,
    })
}

/// The `dds` crate is not asked: it knows only a fixed list of masks and flags, which writers stray from.
fn from_masks(pixels: &RawPixelFormat) -> Result<Stored> {
    let &RawPixelFormat { flags, rgb_bit_count: bits, .. } = pixels;
    let has = |flag| flags.intersects(flag);
    for (flag, what) in [
        (PixelFormatFlags::PAL8, "a palette"),
        (PixelFormatFlags::YUV, "YUV"),
        (PixelFormatFlags::BUMP_LUMINANCE, "a bump map with luminance"),
    ] {
        if has(flag) {
            return Err(unsupported(what));
        }
    }
    if !matches!(bits, 8 | 16 | 24 | 32) {
        return Err(broken(format!("a pixel has {bits} bits")));
    }
    let word = u32::MAX >> (32 - bits);
    let [r, g, b, a] = [pixels.r_bit_mask, pixels.g_bit_mask, pixels.b_bit_mask, pixels.a_bit_mask]
        .map(|mask| mask & word);
    if has(PixelFormatFlags::BUMP_DUDV) {
        return match (bits, r, g) {
            (16, 0xff, 0xff00) => Ok(As(Rg8Signed)),
            (32, 0xff, 0xff00) => Ok(Channels(Signed8, 4)),
            (32, 0xffff, 0xffff_0000) => Ok(Channels(Signed16, 2)),
            _ => Err(unsupported(format!("a bump map with the masks {r:#x} and {g:#x}"))),
        };
    }
    // Pillow writes grey with the masks of a 32-bit pixel.
    let (r, a) = match (has(PixelFormatFlags::LUMINANCE), bits, r, a) {
        (true, 8, 0, _) => (0xff, 0),
        (true, 16, 0xff, 0) => (0xff, 0xff00),
        _ => (r, a),
    };
    let a = if has(PixelFormatFlags::ALPHAPIXELS | PixelFormatFlags::ALPHA) { a } else { 0 };
    // NVTT marks grey as RGB with only a red mask.
    let is_grey = has(PixelFormatFlags::LUMINANCE) || g | b == 0;
    let masks = if is_grey { [r, r, r, a] } else { [r, g, b, a] };
    Ok(match (bits, masks) {
        (_, [0, 0, 0, 0]) => return Err(broken("every channel's mask is 0")),
        (16, [0xffff, .., 0]) => As(R16),
        (16, [0xff, 0xff00, 0, 0]) => As(Rg8),
        (32, [u32::MAX, .., 0]) => As(R32f),
        (32, [0xffff, 0xffff_0000, 0, 0]) => Channels(Unsigned16, 2),
        (32, [0xff, 0xff00, 0xff_0000, 0xff00_0000]) => As(Rgba8),
        (32, [0xff_0000, 0xff00, 0xff, 0xff00_0000]) => As(Bgra8),
        _ => Stored::masked(bits as usize / 8, masks),
    })
}
