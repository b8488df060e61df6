//! Copies of depth, stencil and separate samples, for `gpu::samples`.

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use gpu_allocator::MemoryLocation;

use super::{
    Vulkan,
    barriers::{Use, memory_barrier},
    memory::{Buffer, Image, color_level, extent, whole_image},
};
use crate::{
    error::{Result, ensure},
    fallible::zeroed,
    frame::Attachment,
    gpu::samples::{Aspect, DepthPlanes, depths_from_fixed},
    resources::{Format, Level, TextureId},
};

/// How a format's depth lies in a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Packing {
    Float,
    /// In the low bits of a word.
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

fn region(image: &Image, level: Level, aspect: Aspect, offset: u64) -> vk::BufferImageCopy {
    let mask = match aspect {
        Aspect::Stencil => vk::ImageAspectFlags::STENCIL,
        _ => vk::ImageAspectFlags::DEPTH,
    };
    vk::BufferImageCopy::default()
        .buffer_offset(offset)
        .image_subresource(color_level(level).aspect_mask(mask))
        .image_extent(extent(image.shape.size))
}

/// Turns each `sampler2D` of a stage into a `sampler2DMS`, and the level of each `texelFetch` into
/// a sample. The stage is compiled without them because hosts' shaders, and so the reflection of
/// SPIR-V, have no such type.
pub fn fetch_samples_instead(code: &mut [u32]) {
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
        let plane_format = if aspect == Aspect::Stencil { Format::R8 } else { Format::R32f };
        let mut plane: Vec<u8> = zeroed(plane_format.bytes(shape.size))?;
        let usage = vk::BufferUsageFlags::TRANSFER_DST;
        let mut buffer = Buffer::new(&self.gpu, plane.len(), usage, MemoryLocation::GpuToCpu)?;
        let commands = self.flight.slot()?.commands;
        let image = &mut self.images[from.texture.0];
        self.barriers.prepare(image, Use::CopyFrom).record(&self.gpu, commands);
        // SAFETY: the image is in that layout, and the buffer has room for any packing.
        unsafe {
            self.gpu.cmd_copy_image_to_buffer(
                commands,
                image.raw,
                Use::CopyFrom.layout(),
                buffer.object.raw,
                &[region(image, from.level, aspect, 0)],
            )
        };
        let written = (Stage::TRANSFER, Access::TRANSFER_WRITE);
        memory_barrier(&self.gpu, commands, written, (Stage::HOST, Access::HOST_READ));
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
        self.upload_plane(to, Aspect::Depth, &bytes)?;
        if shape.format == Format::DepthStencil {
            bytes.clear();
            bytes.extend((0..count as usize).map(|pixel| planes.stencil(pixel)));
            self.upload_plane(to, Aspect::Stencil, &bytes)?;
        }
        Ok(())
    }

    fn upload_plane(&mut self, to: Attachment, aspect: Aspect, bytes: &[u8]) -> Result<()> {
        let (commands, staging, offset) = self.flight.stage(bytes)?;
        let image = &mut self.images[to.texture.0];
        self.barriers.prepare(image, Use::CopyTo).record(&self.gpu, commands);
        // SAFETY: the image has one sample and is in that layout, and the bytes are packed for it.
        unsafe {
            self.gpu.cmd_copy_buffer_to_image(
                commands,
                staging,
                image.raw,
                Use::CopyTo.layout(),
                &[region(image, to.level, aspect, offset)],
            )
        };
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
        let aspect = whole_image(format).aspect_mask & !vk::ImageAspectFlags::STENCIL;
        let layers = color_level(Level::default()).aspect_mask(aspect);
        let region = vk::ImageCopy::default()
            .src_subresource(layers)
            .dst_subresource(layers)
            .extent(extent(shape.size));
        // SAFETY: the images have one format, size and number of samples, and are in those layouts.
        unsafe {
            self.gpu.cmd_copy_image(
                commands,
                original.raw,
                Use::CopyFrom.layout(),
                copy.raw,
                Use::CopyTo.layout(),
                &[region],
            )
        };
        Ok(TextureId(self.images.insert(copy)))
    }
}
