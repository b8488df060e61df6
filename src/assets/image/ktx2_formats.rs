//! What the Vulkan formats in a KTX2 header mean.

use ktx2::Format as F;

use super::stored::{
    BGR,
    Number::*,
    RGB,
    Stored::{self, As, Numbers, Packed},
};
use crate::pixels::Format::*;

/// Of the values of `KTXswizzle`, only the two that mark grey pictures are followed.
pub fn stored(format: F, swizzle: &[u8]) -> Option<Stored> {
    let is_srgb = matches!(format, F::R8_SRGB | F::R8G8_SRGB);
    Some(match format {
        F::R8_UNORM | F::R8_SRGB if swizzle.starts_with(b"rrr1") => {
            Stored::Masked { bytes: 1, masks: [0xff, 0xff, 0xff, 0], is_srgb }
        }
        F::R8G8_UNORM | F::R8G8_SRGB if swizzle.starts_with(b"rrrg") => {
            Stored::Masked { bytes: 2, masks: [0xff, 0xff, 0xff, 0xff00], is_srgb }
        }
        F::R8_UNORM => As(R8),
        F::R8_SNORM => As(R8Signed),
        F::R8_SRGB => Stored::masked_srgb(1, [0xff, 0, 0, 0]),
        F::R8G8_UNORM => As(Rg8),
        F::R8G8_SNORM => As(Rg8Signed),
        F::R8G8_SRGB => Stored::masked_srgb(2, [0xff, 0xff00, 0, 0]),
        F::R8G8B8_UNORM => Stored::masked(3, RGB),
        F::R8G8B8_SNORM => Numbers(Signed8, 3),
        F::R8G8B8_SRGB => Stored::masked_srgb(3, RGB),
        F::B8G8R8_UNORM => Stored::masked(3, BGR),
        F::B8G8R8_SRGB => Stored::masked_srgb(3, BGR),
        F::R8G8B8A8_UNORM | F::A8B8G8R8_UNORM_PACK32 => As(Rgba8),
        F::R8G8B8A8_SNORM | F::A8B8G8R8_SNORM_PACK32 => Numbers(Signed8, 4),
        F::R8G8B8A8_SRGB | F::A8B8G8R8_SRGB_PACK32 => As(Rgba8Srgb),
        F::B8G8R8A8_UNORM => As(Bgra8),
        F::B8G8R8A8_SRGB => As(Bgra8Srgb),
        F::R5G6B5_UNORM_PACK16 => Stored::masked(2, [0xf800, 0x7e0, 0x1f, 0]),
        F::B5G6R5_UNORM_PACK16 => Stored::masked(2, [0x1f, 0x7e0, 0xf800, 0]),
        F::R4G4B4A4_UNORM_PACK16 => Stored::masked(2, [0xf000, 0xf00, 0xf0, 0xf]),
        F::B4G4R4A4_UNORM_PACK16 => Stored::masked(2, [0xf0, 0xf00, 0xf000, 0xf]),
        F::R5G5B5A1_UNORM_PACK16 => Stored::masked(2, [0xf800, 0x7c0, 0x3e, 1]),
        F::B5G5R5A1_UNORM_PACK16 => Stored::masked(2, [0x3e, 0x7c0, 0xf800, 1]),
        F::A1R5G5B5_UNORM_PACK16 => Stored::masked(2, [0x7c00, 0x3e0, 0x1f, 0x8000]),
        F::R16_UNORM => As(R16),
        F::R16G16_UNORM => Numbers(Unsigned16, 2),
        F::R16G16B16_UNORM => Numbers(Unsigned16, 3),
        F::R16G16B16A16_UNORM => Numbers(Unsigned16, 4),
        F::R16_SNORM => Numbers(Signed16, 1),
        F::R16G16_SNORM => Numbers(Signed16, 2),
        F::R16G16B16_SNORM => Numbers(Signed16, 3),
        F::R16G16B16A16_SNORM => Numbers(Signed16, 4),
        F::R16_SFLOAT => As(R16f),
        F::R16G16_SFLOAT => As(Rg16f),
        F::R16G16B16_SFLOAT => Numbers(Float16, 3),
        F::R16G16B16A16_SFLOAT => As(Rgba16f),
        F::R32_SFLOAT => As(R32f),
        F::R32G32_SFLOAT => As(Rg32f),
        F::R32G32B32_SFLOAT => Numbers(Float32, 3),
        F::R32G32B32A32_SFLOAT => As(Rgba32f),
        F::A2B10G10R10_UNORM_PACK32 => Packed(dds::Format::R10G10B10A2_UNORM),
        F::B10G11R11_UFLOAT_PACK32 => Packed(dds::Format::R11G11B10_FLOAT),
        F::E5B9G9R9_UFLOAT_PACK32 => Packed(dds::Format::R9G9B9E5_SHAREDEXP),
        F::BC1_RGB_UNORM_BLOCK | F::BC1_RGBA_UNORM_BLOCK => As(Bc1),
        F::BC1_RGB_SRGB_BLOCK | F::BC1_RGBA_SRGB_BLOCK => As(Bc1Srgb),
        F::BC2_UNORM_BLOCK => As(Bc2),
        F::BC2_SRGB_BLOCK => As(Bc2Srgb),
        F::BC3_UNORM_BLOCK => As(Bc3),
        F::BC3_SRGB_BLOCK => As(Bc3Srgb),
        F::BC4_UNORM_BLOCK => As(Bc4),
        F::BC4_SNORM_BLOCK => As(Bc4Signed),
        F::BC5_UNORM_BLOCK => As(Bc5),
        F::BC5_SNORM_BLOCK => As(Bc5Signed),
        F::BC7_UNORM_BLOCK => As(Bc7),
        F::BC7_SRGB_BLOCK => As(Bc7Srgb),
        _ => return None,
    })
}
