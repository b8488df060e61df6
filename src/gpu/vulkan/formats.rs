//! The formats that a device has, and Vulkan's names for them.

use ash::vk::{self, FormatFeatureFlags as Can};

use super::instance::Instance;
use crate::{
    pixels::{Compression, integers::clear_value},
    resources::{Format, FormatSet, Formats},
    shader::ClipDepth,
};

/// A new depth image is cleared by a transfer.
const AS_DEPTH: Can =
    Can::from_raw(Can::DEPTH_STENCIL_ATTACHMENT.as_raw() | Can::TRANSFER_DST.as_raw());

pub fn features(instance: &Instance, physical: vk::PhysicalDevice, format: vk::Format) -> Can {
    // SAFETY: the device is of this instance.
    unsafe { instance.raw.get_physical_device_format_properties(physical, format) }
        .optimal_tiling_features
}

pub fn clear_color(color: [f32; 4], format: Format) -> vk::ClearColorValue {
    match format.is_integer() {
        true => vk::ClearColorValue { uint32: clear_value(color, format) },
        false => vk::ClearColorValue { float32: color },
    }
}

/// Vulkan's name for each of `Format::ALL`.
#[derive(Clone, Copy)]
pub struct Table([vk::Format; Format::ALL.len()]);

impl Table {
    pub fn new(instance: &Instance, physical: vk::PhysicalDevice, clip_depth: ClipDepth) -> Self {
        use Format::*;
        use vk::Format as Vk;
        // Picks the first format that can be sampled, or else drawn into. Every device has one of each list.
        let best = |choices: &[Vk]| {
            let with = |can: Can| {
                choices
                    .iter()
                    .find(|&&each| features(instance, physical, each).contains(can | AS_DEPTH))
            };
            *with(Can::SAMPLED_IMAGE).or(with(Can::empty())).unwrap_or(&choices[0])
        };
        Self(Format::ALL.map(|format| match format {
            Rgba8 => Vk::R8G8B8A8_UNORM,
            Rgba8Srgb => Vk::R8G8B8A8_SRGB,
            Bgra8 => Vk::B8G8R8A8_UNORM,
            Bgra8Srgb => Vk::B8G8R8A8_SRGB,
            Depth => best(&[Vk::D32_SFLOAT, Vk::X8_D24_UNORM_PACK32, Vk::D16_UNORM]),
            DepthStencil if clip_depth == ClipDepth::ZeroToOne => {
                best(&[Vk::D32_SFLOAT_S8_UINT, Vk::D24_UNORM_S8_UINT])
            }
            DepthStencil => best(&[Vk::D24_UNORM_S8_UINT, Vk::D32_SFLOAT_S8_UINT]),
            R8 => Vk::R8_UNORM,
            Rg8 => Vk::R8G8_UNORM,
            R16 => Vk::R16_UNORM,
            R8Signed => Vk::R8_SNORM,
            Rg8Signed => Vk::R8G8_SNORM,
            R16f => Vk::R16_SFLOAT,
            Rg16f => Vk::R16G16_SFLOAT,
            Rgba16f => Vk::R16G16B16A16_SFLOAT,
            R32f => Vk::R32_SFLOAT,
            Rg32f => Vk::R32G32_SFLOAT,
            Rgba32f => Vk::R32G32B32A32_SFLOAT,
            Bc1 => Vk::BC1_RGBA_UNORM_BLOCK,
            Bc1Srgb => Vk::BC1_RGBA_SRGB_BLOCK,
            Bc2 => Vk::BC2_UNORM_BLOCK,
            Bc2Srgb => Vk::BC2_SRGB_BLOCK,
            Bc3 => Vk::BC3_UNORM_BLOCK,
            Bc3Srgb => Vk::BC3_SRGB_BLOCK,
            Bc4 => Vk::BC4_UNORM_BLOCK,
            Bc4Signed => Vk::BC4_SNORM_BLOCK,
            Bc5 => Vk::BC5_UNORM_BLOCK,
            Bc5Signed => Vk::BC5_SNORM_BLOCK,
            Bc7 => Vk::BC7_UNORM_BLOCK,
            Bc7Srgb => Vk::BC7_SRGB_BLOCK,
            R8Uint => Vk::R8_UINT,
            R16Uint => Vk::R16_UINT,
            R32Uint => Vk::R32_UINT,
            R32Int => Vk::R32_SINT,
            Rg32Uint => Vk::R32G32_UINT,
            Rgba8Uint => Vk::R8G8B8A8_UINT,
            Rgba16Uint => Vk::R16G16B16A16_UINT,
            Rgba32Uint => Vk::R32G32B32A32_UINT,
            Rg11b10f => Vk::B10G11R11_UFLOAT_PACK32,
            Rgb9e5 => Vk::E5B9G9R9_UFLOAT_PACK32,
            Rgb10a2 => Vk::A2B10G10R10_UNORM_PACK32,
            Bc6h => Vk::BC6H_UFLOAT_BLOCK,
            Bc6hSigned => Vk::BC6H_SFLOAT_BLOCK,
            EacR11 => Vk::EAC_R11_UNORM_BLOCK,
            EacR11Signed => Vk::EAC_R11_SNORM_BLOCK,
            EacRg11 => Vk::EAC_R11G11_UNORM_BLOCK,
            EacRg11Signed => Vk::EAC_R11G11_SNORM_BLOCK,
            Etc2Rgb => Vk::ETC2_R8G8B8_UNORM_BLOCK,
            Etc2RgbSrgb => Vk::ETC2_R8G8B8_SRGB_BLOCK,
            Etc2RgbA1 => Vk::ETC2_R8G8B8A1_UNORM_BLOCK,
            Etc2RgbA1Srgb => Vk::ETC2_R8G8B8A1_SRGB_BLOCK,
            Etc2Rgba => Vk::ETC2_R8G8B8A8_UNORM_BLOCK,
            Etc2RgbaSrgb => Vk::ETC2_R8G8B8A8_SRGB_BLOCK,
            Astc4x4 => Vk::ASTC_4X4_UNORM_BLOCK,
            Astc4x4Srgb => Vk::ASTC_4X4_SRGB_BLOCK,
            Astc5x4 => Vk::ASTC_5X4_UNORM_BLOCK,
            Astc5x4Srgb => Vk::ASTC_5X4_SRGB_BLOCK,
            Astc5x5 => Vk::ASTC_5X5_UNORM_BLOCK,
            Astc5x5Srgb => Vk::ASTC_5X5_SRGB_BLOCK,
            Astc6x5 => Vk::ASTC_6X5_UNORM_BLOCK,
            Astc6x5Srgb => Vk::ASTC_6X5_SRGB_BLOCK,
            Astc6x6 => Vk::ASTC_6X6_UNORM_BLOCK,
            Astc6x6Srgb => Vk::ASTC_6X6_SRGB_BLOCK,
            Astc8x5 => Vk::ASTC_8X5_UNORM_BLOCK,
            Astc8x5Srgb => Vk::ASTC_8X5_SRGB_BLOCK,
            Astc8x6 => Vk::ASTC_8X6_UNORM_BLOCK,
            Astc8x6Srgb => Vk::ASTC_8X6_SRGB_BLOCK,
            Astc8x8 => Vk::ASTC_8X8_UNORM_BLOCK,
            Astc8x8Srgb => Vk::ASTC_8X8_SRGB_BLOCK,
            Astc10x5 => Vk::ASTC_10X5_UNORM_BLOCK,
            Astc10x5Srgb => Vk::ASTC_10X5_SRGB_BLOCK,
            Astc10x6 => Vk::ASTC_10X6_UNORM_BLOCK,
            Astc10x6Srgb => Vk::ASTC_10X6_SRGB_BLOCK,
            Astc10x8 => Vk::ASTC_10X8_UNORM_BLOCK,
            Astc10x8Srgb => Vk::ASTC_10X8_SRGB_BLOCK,
            Astc10x10 => Vk::ASTC_10X10_UNORM_BLOCK,
            Astc10x10Srgb => Vk::ASTC_10X10_SRGB_BLOCK,
            Astc12x10 => Vk::ASTC_12X10_UNORM_BLOCK,
            Astc12x10Srgb => Vk::ASTC_12X10_SRGB_BLOCK,
            Astc12x12 => Vk::ASTC_12X12_UNORM_BLOCK,
            Astc12x12Srgb => Vk::ASTC_12X12_SRGB_BLOCK,
        }))
    }

    pub fn get(&self, format: Format) -> vk::Format {
        self.0[format as usize]
    }

    pub fn offered(
        &self,
        instance: &Instance,
        physical: vk::PhysicalDevice,
        enabled: &vk::PhysicalDeviceFeatures,
    ) -> Formats {
        let all = self.0.map(|format| features(instance, physical, format));
        let is_enabled = |format: Format| match format.compression() {
            None => true,
            Some(Compression::Bc) => enabled.texture_compression_bc != 0,
            Some(Compression::Etc2) => enabled.texture_compression_etc2 != 0,
            Some(Compression::Astc) => enabled.texture_compression_astc_ldr != 0,
        };
        let with = |can: Can| {
            FormatSet::of(|format| all[format as usize].contains(can) && is_enabled(format))
        };
        let color = with(Can::COLOR_ATTACHMENT);
        let depth = with(AS_DEPTH);
        Formats {
            sampled: with(Can::SAMPLED_IMAGE),
            filtered: with(Can::SAMPLED_IMAGE_FILTER_LINEAR),
            drawn: FormatSet::of(|format| color.has(format) || depth.has(format)),
            blended: with(Can::COLOR_ATTACHMENT_BLEND),
            halved: with(Can::BLIT_SRC | Can::BLIT_DST | Can::SAMPLED_IMAGE_FILTER_LINEAR),
            compressed_volumes: FormatSet::of(|format| {
                format.compression() == Some(Compression::Bc)
            }),
        }
    }
}
