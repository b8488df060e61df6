//! The formats that a device has, and Vulkan's names for them.

use ash::vk::{self, FormatFeatureFlags as Can};

use super::instance::Instance;
use crate::{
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
        }))
    }

    pub fn get(&self, format: Format) -> vk::Format {
        self.0[format as usize]
    }

    pub fn offered(
        &self,
        instance: &Instance,
        physical: vk::PhysicalDevice,
        has_blocks: bool,
    ) -> Formats {
        let all = self.0.map(|format| features(instance, physical, format));
        let with = |can: Can| {
            FormatSet::of(|format| {
                all[format as usize].contains(can) && (has_blocks || !format.is_compressed())
            })
        };
        let color = with(Can::COLOR_ATTACHMENT);
        let depth = with(AS_DEPTH);
        Formats {
            sampled: with(Can::SAMPLED_IMAGE),
            filtered: with(Can::SAMPLED_IMAGE_FILTER_LINEAR),
            drawn: FormatSet(color.0 | depth.0),
            blended: with(Can::COLOR_ATTACHMENT_BLEND),
            halved: with(Can::BLIT_SRC | Can::BLIT_DST | Can::SAMPLED_IMAGE_FILTER_LINEAR),
        }
    }
}
