//! Copies of depth, stencil and separate samples, for `gpu::samples`.

use ash::vk;

use super::{Vulkan, barriers::Use, memory::Image, transfer};
use crate::{
    error::{Result, ensure},
    fallible::zeroed,
    frame::Attachment,
    gpu::samples::{Aspect, DepthPlanes, depths_from_fixed},
    resources::{Format, Level, TextureId, whole},
};

/// How a format's depth lies in a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Packing {
    Float,
    /// The depth is in the low bits of a word.
    Fixed24,
    Fixed16,
}

fn packing(format: vk::Format) -> Packing {
    match format {
        vk::Format::D32_SFLOAT | vk::Format::D32_SFLOAT_S8_UINT => Packing::Float,
        vk::Format::D16_UNORM => Packing::Fixed16,
        _ => Packing::Fixed24,
    }
}

fn plane_region(size: (u32, u32), level: Level, aspect: Aspect) -> vk::BufferImageCopy {
    let mask = match aspect {
        Aspect::Stencil => vk::ImageAspectFlags::STENCIL,
        _ => vk::ImageAspectFlags::DEPTH,
    };
    let mut region = transfer::region(level, whole(size));
    region.image_subresource.aspect_mask = mask;
    region
}

/// Turns each `sampler2D` of a stage into a `sampler2DMS`, and the level of each `texelFetch` into
/// a sample. The stage is compiled without them because hosts' shaders, and so the reflection of
/// SPIR-V, have no such type.
pub fn patch_to_multisampled(code: &mut [u32]) {
    const HEADER_WORDS: usize = 5;
    const TYPE_IMAGE: u32 = 25;
    const IMAGE_FETCH: u32 = 95;
    const SAMPLE_OPERAND: u32 = 0x40;
    let mut at = HEADER_WORDS;
    while let Some(&head) = code.get(at) {
        match head & 0xFFFF {
            TYPE_IMAGE => code[at + 6] = 1,
            IMAGE_FETCH => code[at + 5] = SAMPLE_OPERAND,
            _ => {}
        }
        at += (head >> 16) as usize;
    }
}

impl Vulkan {
    pub(super) fn download_plane(&mut self, from: Attachment, aspect: Aspect) -> Result<Vec<u8>> {
        let shape = self.images[from.texture.0].shape;
        let format = shape.format;
        ensure!(
            shape.samples == 1 && self.gpu.can_copy_from(format),
            Unsupported,
            "this device cannot copy from {format}"
        );
        let mut plane: Vec<u8> = zeroed(aspect.plane_bytes(&shape))?;
        // A plane of floats has room for any packing.
        let region = plane_region(shape.size, from.level, aspect);
        let mut buffer = self.download_image(from.texture, region, plane.len())?;
        if let Err(error) = self.flight.finish() {
            self.flight.retire(buffer, plane.len());
            return Err(error);
        }
        plane.copy_from_slice(buffer.mapped());
        match (aspect, packing(self.gpu.formats.get(format))) {
            (Aspect::Depth, Packing::Fixed24) => depths_from_fixed(&mut plane, 24),
            (Aspect::Depth, Packing::Fixed16) => {
                for (word, half) in plane.chunks_exact_mut(4).zip(buffer.mapped().chunks_exact(2)) {
                    word[..2].copy_from_slice(half);
                }
                depths_from_fixed(&mut plane, 16);
            }
            _ => {}
        }
        Ok(plane)
    }

    pub(super) fn upload_depth(&mut self, to: Attachment, planes: &DepthPlanes<'_>) -> Result<()> {
        let shape = self.images[to.texture.0].shape;
        let packing = packing(self.gpu.formats.get(shape.format));
        let width = if packing == Packing::Fixed16 { 2 } else { 4 };
        let count = Format::R8.bytes(shape.size);
        let mut bytes: Vec<u8> = zeroed(count * width as u64)?;
        for (pixel, place) in bytes.chunks_exact_mut(width).enumerate() {
            let word = match packing {
                Packing::Float => planes.depth(pixel).to_bits(),
                Packing::Fixed24 => planes.fixed_depth(pixel, 24),
                Packing::Fixed16 => planes.fixed_depth(pixel, 16),
            };
            place.copy_from_slice(&word.to_le_bytes()[..width]);
        }
        self.upload_image(to.texture, plane_region(shape.size, to.level, Aspect::Depth), &bytes)?;
        if shape.format == Format::DepthStencil {
            bytes.clear();
            bytes.extend((0..count as usize).map(|pixel| planes.stencil(pixel)));
            let region = plane_region(shape.size, to.level, Aspect::Stencil);
            self.upload_image(to.texture, region, &bytes)?;
        }
        Ok(())
    }

    /// The original is not made to be sampled, since that turns off its compression on some GPUs.
    pub(super) fn add_sampled_copy(&mut self, id: TextureId) -> Result<TextureId> {
        let shape = self.images[id.0].shape;
        let format = shape.format;
        ensure!(
            self.gpu.can_copy_from(format) && self.gpu.capabilities.formats.sampled.has(format),
            Unsupported,
            "this device cannot sample {format}"
        );
        self.flight.make_room()?;
        self.images.reserve()?;
        let commands = self.flight.slot()?.commands;
        let mut copy =
            Image::allocate(&self.gpu, shape, shape.samples, vk::ImageUsageFlags::SAMPLED)?;
        let original = match &mut self.images[id.0] {
            Image { multisampled: Some(samples), .. } => samples,
            depth => depth,
        };
        self.barriers.prepare(original, Use::CopyFrom);
        self.barriers.prepare(&mut copy, Use::CopyTo).record(&self.gpu, commands);
        transfer::record_copy(&self.gpu, commands, original, &copy);
        Ok(TextureId(self.images.insert(copy)))
    }
}
