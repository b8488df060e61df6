//! Uploads through staging memory, clears, copies and read-back.

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use gpu_allocator::MemoryLocation;

use super::{
    Vulkan,
    barriers::{Use, buffer_uses, memory_barrier},
    device::Gpu,
    memory::{Buffer, Image, color_level, extent, mip_extent, whole_image},
};
use crate::{
    abi::Rect,
    error::Result,
    fallible::try_to_vec,
    frame::Attachment,
    resources::{BufferId, BufferPart, Format, Level, ReadId, TextureId, TextureKind, whole},
};

const WRITE: (Stage, Access) = (Stage::TRANSFER, Access::TRANSFER_WRITE);
/// The layouts of `Use::CopyFrom` and `Use::CopyTo`.
const SOURCE_LAYOUT: vk::ImageLayout = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;
const DESTINATION_LAYOUT: vk::ImageLayout = vk::ImageLayout::TRANSFER_DST_OPTIMAL;

/// A buffer in the GPU's own memory.
pub struct DeviceBuffer {
    pub buffer: Buffer,
    /// The batch that last wrote to it, and where that write ended.
    pub written: Option<(u64, usize)>,
}

pub struct Read {
    pub buffer: Buffer,
    format: Format,
    /// The number of the submit that fills it.
    submit: u64,
}

/// Buffer writes go in batches, with one barrier before each and one before the next draws.
#[derive(Default)]
pub struct BufferWrites {
    batch: u64,
    is_open: bool,
}

impl BufferWrites {
    fn before_write(
        &mut self,
        gpu: &Gpu,
        commands: vk::CommandBuffer,
        buffer: &mut DeviceBuffer,
        offset: usize,
        length: usize,
    ) {
        let may_overlap =
            buffer.written.is_some_and(|(batch, end)| batch == self.batch && offset < end);
        if !self.is_open || may_overlap {
            // Earlier frames may still be drawing from the buffer, or writing to it.
            memory_barrier(gpu, commands, (buffer_uses().0 | WRITE.0, WRITE.1), WRITE);
            self.batch += 1;
            self.is_open = true;
        }
        buffer.written = Some((self.batch, offset + length));
    }

    pub fn before_draws(&mut self, gpu: &Gpu, commands: vk::CommandBuffer) {
        if std::mem::take(&mut self.is_open) {
            memory_barrier(gpu, commands, WRITE, buffer_uses());
        }
    }
}

/// An area of a colour image, as it lies at the start of a buffer.
pub fn region(level: Level, area: Rect) -> vk::BufferImageCopy {
    vk::BufferImageCopy::default()
        .image_subresource(color_level(level))
        .image_offset(vk::Offset3D { x: area.x, y: area.y, z: 0 })
        .image_extent(extent((area.width, area.height)))
}

/// Makes a [`region`] fit its image: a volume has one layer, and its slices are along z.
fn fitted(mut region: vk::BufferImageCopy, image: &Image) -> vk::BufferImageCopy {
    if image.shape.kind == TextureKind::Volume {
        region.image_offset.z =
            std::mem::take(&mut region.image_subresource.base_array_layer) as i32;
    }
    region
}

/// Copies the first mip and layer, without stencil. The images must have one format, size and sample
/// count, and be prepared for `Use::CopyFrom` and `Use::CopyTo`.
pub fn record_copy(gpu: &Gpu, commands: vk::CommandBuffer, from: &Image, to: &Image) {
    let aspect = whole_image(from.shape.format).aspect_mask & !vk::ImageAspectFlags::STENCIL;
    let layers = color_level(Level::default()).aspect_mask(aspect);
    let copy = vk::ImageCopy::default()
        .src_subresource(layers)
        .dst_subresource(layers)
        .extent(extent(from.shape.size));
    // SAFETY: the caller's promise.
    unsafe {
        gpu.cmd_copy_image(commands, from.raw, SOURCE_LAYOUT, to.raw, DESTINATION_LAYOUT, &[copy])
    };
}

/// The source or the destination of a blit: one whole mip.
#[derive(Clone, Copy)]
pub struct BlitSide {
    pub image: vk::Image,
    pub layers: vk::ImageSubresourceLayers,
    pub extent: vk::Extent3D,
}

/// The sides must be prepared for `Use::CopyFrom` and `Use::CopyTo`, and have formats that can be blitted.
pub fn record_blit(
    gpu: &Gpu,
    commands: vk::CommandBuffer,
    from: BlitSide,
    to: BlitSide,
    filter: vk::Filter,
) {
    let corners = |vk::Extent3D { width, height, depth }| {
        [
            vk::Offset3D::default(),
            vk::Offset3D { x: width as i32, y: height as i32, z: depth as i32 },
        ]
    };
    let blits = [vk::ImageBlit {
        src_subresource: from.layers,
        src_offsets: corners(from.extent),
        dst_subresource: to.layers,
        dst_offsets: corners(to.extent),
    }];
    let (from, to) = (from.image, to.image);
    // SAFETY: the caller's promise.
    unsafe {
        gpu.cmd_blit_image(commands, from, SOURCE_LAYOUT, to, DESTINATION_LAYOUT, &blits, filter)
    };
}

impl Vulkan {
    pub(super) fn upload_buffer(
        &mut self,
        id: BufferId,
        offset: usize,
        bytes: &[u8],
    ) -> Result<()> {
        let (commands, staging, src_offset) = self.flight.stage(bytes)?;
        let target = &mut self.buffers[id.0];
        self.buffer_writes.before_write(&self.gpu, commands, target, offset, bytes.len());
        let copy =
            vk::BufferCopy { src_offset, dst_offset: offset as u64, size: bytes.len() as u64 };
        // SAFETY: the range lies inside both buffers.
        unsafe { self.gpu.cmd_copy_buffer(commands, staging, target.buffer.object.raw, &[copy]) };
        self.uploaded_bytes += bytes.len() as u64;
        Ok(())
    }

    /// `region` must lie inside an image with one sample, and `bytes` must be packed for it.
    pub(super) fn upload_image(
        &mut self,
        id: TextureId,
        region: vk::BufferImageCopy,
        bytes: &[u8],
    ) -> Result<()> {
        let (commands, staging, offset) = self.flight.stage(bytes)?;
        self.prepare_image(id, Use::CopyTo);
        self.barriers.record(&self.gpu, commands);
        let image = self.images[id.0].raw;
        let regions = [fitted(region, &self.images[id.0]).buffer_offset(offset)];
        // SAFETY: the caller's promise, and the image is in that layout.
        unsafe {
            self.gpu.cmd_copy_buffer_to_image(
                commands,
                staging,
                image,
                DESTINATION_LAYOUT,
                &regions,
            )
        };
        self.restore_host_layouts(commands);
        Ok(())
    }

    /// Records a copy into a new buffer of `size` bytes, which must be enough for `region`. The CPU can
    /// read the buffer once the commands have finished.
    pub(super) fn download_image(
        &mut self,
        id: TextureId,
        region: vk::BufferImageCopy,
        size: usize,
    ) -> Result<Buffer> {
        let usage = vk::BufferUsageFlags::TRANSFER_DST;
        let buffer = Buffer::new(&self.gpu, size, usage, MemoryLocation::GpuToCpu)?;
        let commands = self.flight.slot()?.commands;
        self.prepare_image(id, Use::CopyFrom);
        self.barriers.record(&self.gpu, commands);
        let image = self.images[id.0].raw;
        let to = buffer.object.raw;
        let region = fitted(region, &self.images[id.0]);
        // SAFETY: the caller's promise, and the image is in that layout.
        unsafe { self.gpu.cmd_copy_image_to_buffer(commands, image, SOURCE_LAYOUT, to, &[region]) };
        self.restore_host_layouts(commands);
        memory_barrier(&self.gpu, commands, WRITE, (Stage::HOST, Access::HOST_READ));
        Ok(buffer)
    }

    pub(super) fn clear_image(&mut self, id: TextureId) -> Result<()> {
        let commands = self.flight.slot()?.commands;
        let mut next = Some(&mut self.images[id.0]);
        while let Some(image) = next {
            self.barriers.prepare(image, Use::CopyTo).record(&self.gpu, commands);
            let raw = image.raw;
            let layout = DESTINATION_LAYOUT;
            let ranges = [whole_image(image.shape.format)];
            // SAFETY: the image is in that layout, and is cleared as what it is.
            unsafe {
                if image.shape.format.is_depth() {
                    let far = vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 };
                    self.gpu.cmd_clear_depth_stencil_image(commands, raw, layout, &far, &ranges);
                } else {
                    self.gpu.cmd_clear_color_image(
                        commands,
                        raw,
                        layout,
                        &Default::default(),
                        &ranges,
                    );
                }
            }
            next = image.multisampled.as_deref_mut();
        }
        Ok(())
    }

    /// Adds the barrier for the next use of an image that may be the host's.
    pub(super) fn prepare_image(&mut self, id: TextureId, next: Use) {
        let image = &mut self.images[id.0];
        if let Use::Host(_) = image.last_use {
            self.host_images_in_use.push(id);
        }
        self.barriers.prepare(image, next);
    }

    /// Puts each of the host's images back in its layout. Call it after all commands that use one.
    pub(super) fn restore_host_layouts(&mut self, commands: vk::CommandBuffer) {
        for id in self.host_images_in_use.drain(..) {
            let image = &mut self.images[id.0];
            if let Some(layout) = image.host_layout {
                self.barriers.prepare(image, Use::Host(layout)).record_if_long(&self.gpu, commands);
            }
        }
        self.barriers.record(&self.gpu, commands);
    }

    pub(super) fn copy_image(
        &mut self,
        commands: vk::CommandBuffer,
        from: TextureId,
        to: TextureId,
    ) {
        self.prepare_image(from, Use::CopyFrom);
        self.prepare_image(to, Use::CopyTo);
        self.barriers.record(&self.gpu, commands);
        record_copy(&self.gpu, commands, &self.images[from.0], &self.images[to.0]);
    }

    /// Blits each mip into the next.
    pub(super) fn record_mips(&mut self, commands: vk::CommandBuffer, id: TextureId) {
        let image = &mut self.images[id.0];
        self.barriers.prepare(image, Use::CopyFrom).record(&self.gpu, commands);
        let raw = image.raw;
        let shape = image.shape;
        let side = |mip: u32| {
            let (extent, layers) = mip_extent(&shape, mip);
            BlitSide {
                image: raw,
                layers: color_level(Level { mip, layer: 0 }).layer_count(layers),
                extent,
            }
        };
        for mip in 1..shape.mips {
            let range = whole_image(shape.format).base_mip_level(mip).level_count(1);
            self.barriers.add(raw, range, Use::CopyFrom, Use::CopyTo).record(&self.gpu, commands);
            record_blit(&self.gpu, commands, side(mip - 1), side(mip), vk::Filter::LINEAR);
            self.barriers.add(raw, range, Use::CopyTo, Use::CopyFrom).record(&self.gpu, commands);
        }
    }

    pub(super) fn add_read(&mut self, Attachment { texture, level }: Attachment) -> Result<ReadId> {
        self.reads.reserve()?;
        let layout = self.images[texture.0].shape.layout();
        let size = layout.mip_size(level.mip);
        let bytes = layout.format.bytes(size) as usize;
        let buffer = self.download_image(texture, region(level, whole(size)), bytes)?;
        let read = Read { buffer, format: layout.format, submit: self.flight.submits + 1 };
        Ok(ReadId(self.reads.insert(read)))
    }

    pub(super) fn add_buffer_read(&mut self, id: BufferId, part: BufferPart) -> Result<ReadId> {
        self.reads.reserve()?;
        let usage = vk::BufferUsageFlags::TRANSFER_DST;
        let buffer = Buffer::new(&self.gpu, part.size as usize, usage, MemoryLocation::GpuToCpu)?;
        let commands = self.flight.slot()?.commands;
        memory_barrier(&self.gpu, commands, WRITE, (Stage::TRANSFER, Access::TRANSFER_READ));
        let copy = vk::BufferCopy {
            src_offset: part.offset.into(),
            dst_offset: 0,
            size: part.size.into(),
        };
        let from = self.buffers[id.0].buffer.object.raw;
        // SAFETY: the commands are recording, and the part is within both buffers.
        unsafe { self.gpu.cmd_copy_buffer(commands, from, buffer.object.raw, &[copy]) };
        // A write that follows must wait for the copy too.
        memory_barrier(
            &self.gpu,
            commands,
            WRITE,
            (Stage::HOST | Stage::TRANSFER, Access::HOST_READ),
        );
        let read = Read { buffer, format: Format::R8, submit: self.flight.submits + 1 };
        Ok(ReadId(self.reads.insert(read)))
    }

    pub(super) fn take_read(
        &mut self,
        id: ReadId,
        wait: bool,
    ) -> Result<Option<(Format, Vec<u8>)>> {
        let read = &mut self.reads[id.0];
        if wait {
            self.flight.submit(&[], &[])?;
            self.flight.wait_idle()?;
            self.flight.flush()?;
        } else if !self.flight.has_finished(read.submit)? {
            return Ok(None);
        }
        Ok(Some((read.format, try_to_vec(read.buffer.mapped())?)))
    }
}
