//! Uploads through staging memory, clears, copies and read-back.

use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use gpu_allocator::MemoryLocation;

use super::{
    Vulkan,
    barriers::{Use, memory_barrier},
    device::Gpu,
    memory::{Buffer, color_level, extent, whole_image},
};
use crate::{
    abi::Rect,
    error::Result,
    fallible::try_to_vec,
    frame::Attachment,
    resources::{BufferId, Format, Level, ReadId, TextureId, whole},
};

const WRITE: (Stage, Access) = (Stage::TRANSFER, Access::TRANSFER_WRITE);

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
            memory_barrier(gpu, commands, (Stage::VERTEX_INPUT | WRITE.0, WRITE.1), WRITE);
            self.batch += 1;
            self.is_open = true;
        }
        buffer.written = Some((self.batch, offset + length));
    }

    pub fn before_draws(&mut self, gpu: &Gpu, commands: vk::CommandBuffer) {
        if std::mem::take(&mut self.is_open) {
            memory_barrier(
                gpu,
                commands,
                WRITE,
                (Stage::VERTEX_INPUT, Access::VERTEX_ATTRIBUTE_READ | Access::INDEX_READ),
            );
        }
    }
}

fn region(level: Level, area: Rect, buffer_offset: u64) -> vk::BufferImageCopy {
    vk::BufferImageCopy::default()
        .buffer_offset(buffer_offset)
        .image_subresource(color_level(level))
        .image_offset(vk::Offset3D { x: area.x, y: area.y, z: 0 })
        .image_extent(extent((area.width, area.height)))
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

    pub(super) fn upload_image(
        &mut self,
        id: TextureId,
        level: Level,
        area: Rect,
        pixels: &[u8],
    ) -> Result<()> {
        let (commands, staging, offset) = self.flight.stage(pixels)?;
        self.prepare_image(id, Use::CopyTo);
        self.barriers.record(&self.gpu, commands);
        let image = &self.images[id.0];
        // SAFETY: the area lies inside the image, and `pixels` are as many as it has.
        unsafe {
            self.gpu.cmd_copy_buffer_to_image(
                commands,
                staging,
                image.raw,
                Use::CopyTo.layout(),
                &[region(level, area, offset)],
            )
        };
        self.return_images(commands);
        self.uploaded_bytes += pixels.len() as u64;
        Ok(())
    }

    pub(super) fn clear_image(&mut self, id: TextureId) -> Result<()> {
        let commands = self.flight.slot()?.commands;
        let mut next = Some(&mut self.images[id.0]);
        while let Some(image) = next {
            self.barriers.prepare(image, Use::CopyTo).record(&self.gpu, commands);
            let raw = image.raw;
            let layout = Use::CopyTo.layout();
            // SAFETY: the image is in that layout, and is cleared as what it is.
            unsafe {
                if image.shape.format.is_depth() {
                    let far = vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 };
                    self.gpu.cmd_clear_depth_stencil_image(
                        commands,
                        raw,
                        layout,
                        &far,
                        &[whole_image(image.shape.format)],
                    );
                } else {
                    self.gpu.cmd_clear_color_image(
                        commands,
                        raw,
                        layout,
                        &Default::default(),
                        &[whole_image(image.shape.format)],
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
            self.images_to_return.push(id);
        }
        self.barriers.prepare(image, next);
    }

    /// Puts each of the host's images back in its layout. It follows all commands that use one.
    pub(super) fn return_images(&mut self, commands: vk::CommandBuffer) {
        for id in self.images_to_return.drain(..) {
            let image = &mut self.images[id.0];
            if let Some(layout) = image.hosts_layout {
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
        let (from, to) = (&self.images[from.0], &self.images[to.0]);
        let copy = vk::ImageCopy::default()
            .src_subresource(color_level(Level::default()))
            .dst_subresource(color_level(Level::default()))
            .extent(extent(from.shape.size));
        // SAFETY: the images are of one shape, and in those layouts.
        unsafe {
            self.gpu.cmd_copy_image(
                commands,
                from.raw,
                Use::CopyFrom.layout(),
                to.raw,
                Use::CopyTo.layout(),
                &[copy],
            )
        };
    }

    /// Blits each mip into the next.
    pub(super) fn halve_image(&mut self, commands: vk::CommandBuffer, id: TextureId) {
        let image = &mut self.images[id.0];
        self.barriers.prepare(image, Use::CopyFrom).record(&self.gpu, commands);
        let raw = image.raw;
        let layout = image.shape.layout();
        let side = |mip: u32| {
            let (x, y) = layout.mip_size(mip);
            let layers = color_level(Level { mip, layer: 0 }).layer_count(layout.layers);
            (layers, [vk::Offset3D::default(), vk::Offset3D { x: x as i32, y: y as i32, z: 1 }])
        };
        for mip in 1..layout.mips {
            let range = whole_image(layout.format).base_mip_level(mip).level_count(1);
            let (src_subresource, src_offsets) = side(mip - 1);
            let (dst_subresource, dst_offsets) = side(mip);
            let blits =
                [vk::ImageBlit { src_subresource, src_offsets, dst_subresource, dst_offsets }];
            self.barriers.add(raw, range, Use::CopyFrom, Use::CopyTo).record(&self.gpu, commands);
            // SAFETY: the two mips are in those layouts, and the device can blit their format.
            unsafe {
                self.gpu.cmd_blit_image(
                    commands,
                    raw,
                    Use::CopyFrom.layout(),
                    raw,
                    Use::CopyTo.layout(),
                    &blits,
                    vk::Filter::LINEAR,
                )
            };
            self.barriers.add(raw, range, Use::CopyTo, Use::CopyFrom).record(&self.gpu, commands);
        }
    }

    pub(super) fn add_read(&mut self, Attachment { texture, level }: Attachment) -> Result<ReadId> {
        self.reads.reserve()?;
        let layout = self.images[texture.0].shape.layout();
        let size = layout.mip_size(level.mip);
        let usage = vk::BufferUsageFlags::TRANSFER_DST;
        let buffer = Buffer::new(
            &self.gpu,
            layout.format.bytes(size) as usize,
            usage,
            MemoryLocation::GpuToCpu,
        )?;
        let commands = self.flight.slot()?.commands;
        self.prepare_image(texture, Use::CopyFrom);
        self.barriers.record(&self.gpu, commands);
        let image = &self.images[texture.0];
        let regions = [region(level, whole(size), 0)];
        // SAFETY: the image is in that layout, and the buffer has room for all of it.
        unsafe {
            self.gpu.cmd_copy_image_to_buffer(
                commands,
                image.raw,
                Use::CopyFrom.layout(),
                buffer.object.raw,
                &regions,
            )
        };
        self.return_images(commands);
        memory_barrier(&self.gpu, commands, WRITE, (Stage::HOST, Access::HOST_READ));
        Ok(ReadId(self.reads.insert(Read {
            buffer,
            format: layout.format,
            submit: self.flight.submits + 1,
        })))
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
