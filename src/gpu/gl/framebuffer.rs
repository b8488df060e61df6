//! Framebuffers, each made once, and reading them back.

use glow::{FRAMEBUFFER, HasContext, PIXEL_PACK_BUFFER};

use super::{
    Gl, failure, formats,
    host::Part,
    surface::BackBuffer,
    texture::{image_target, is_layered},
};
use crate::{
    error::{Result, error},
    fallible::zeroed,
    frame::{Attachment, Colors},
    gpu::{Picture, flip_rows, framebuffers::Key},
    resources::{BufferId, BufferPart, Format, ReadId, TextureId},
};

/// What a framebuffer has attached.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Attached {
    /// What a pass draws into: the colours and the depth.
    Drawn(Colors, Option<Attachment>),
    /// A picture as it is sampled.
    Plain(Attachment),
}

impl Attached {
    pub fn color_only(color: Attachment) -> Self {
        Self::Drawn([Some(color), None, None, None], None)
    }

    pub fn depth_only(depth: Attachment) -> Self {
        Self::Drawn([None; 4], Some(depth))
    }

    fn parts(self) -> (Colors, Option<Attachment>) {
        match self {
            Self::Drawn(colors, depth) => (colors, depth),
            Self::Plain(color) => ([Some(color), None, None, None], None),
        }
    }
}

impl Key for Attached {
    fn attachments(&self) -> impl Iterator<Item = u64> {
        let (colors, depth) = self.parts();
        colors.into_iter().chain([depth]).flatten().map(|each| each.texture.0 as u64)
    }
}

pub struct Read {
    format: Format,
    /// Whether the pixels are `R32Int` with three more channels.
    is_padded: bool,
    size: (u32, u32),
    is_bottom_up: bool,
    /// The buffer that the GPU is filling. `None` on the old tiers, which fill `pixels` at once.
    pending: Option<(glow::Buffer, glow::Fence)>,
    pixels: Vec<u8>,
}

impl Gl {
    /// # Safety
    /// The context is current, and the framebuffer is bound.
    unsafe fn attach(&self, place: u32, Attachment { texture, level }: Attachment, is_drawn: bool) {
        let gl = &self.gl;
        let texture = &self.textures[texture.0];
        let kind = texture.shape.kind;
        let mip = level.mip as i32;
        // SAFETY: the caller's promise, and the texture is alive.
        unsafe {
            if is_drawn && texture.storage.is_some() {
                gl.framebuffer_renderbuffer(
                    FRAMEBUFFER,
                    place,
                    glow::RENDERBUFFER,
                    texture.storage,
                );
            } else if is_layered(kind) {
                let layer = level.layer as i32;
                gl.framebuffer_texture_layer(FRAMEBUFFER, place, texture.raw, mip, layer);
            } else {
                let target = if texture.is_multisampled {
                    glow::TEXTURE_2D_MULTISAMPLE
                } else {
                    image_target(kind, level.layer)
                };
                gl.framebuffer_texture_2d(FRAMEBUFFER, place, target, texture.raw, mip);
            }
        }
    }

    /// Binds the framebuffer, and makes it on first use. Only `Attached::Drawn` encodes sRGB.
    pub(super) fn bind_framebuffer(&mut self, attached: Attached) -> Result<glow::Framebuffer> {
        let gl = &self.gl;
        let (colors, depth) = attached.parts();
        let is_drawn = matches!(attached, Attached::Drawn(..));
        let format = |attachment: &Attachment| self.textures[attachment.texture.0].shape.format;
        let is_srgb = is_drawn && colors.iter().flatten().any(|color| format(color).is_srgb());
        // SAFETY: the context is current.
        unsafe {
            if let Some(&known) = self.framebuffers.get(&attached) {
                self.bound.framebuffer(gl, Some(known), is_srgb);
                return Ok(known);
            }
            self.framebuffers.reserve()?;
            let made = gl.create_framebuffer().map_err(failure)?;
            self.bound.framebuffer(gl, Some(made), is_srgb);
            if let Some(depth) = depth {
                self.attach(glow::DEPTH_ATTACHMENT, depth, true);
                if format(&depth) == Format::DepthStencil {
                    self.attach(glow::STENCIL_ATTACHMENT, depth, true);
                }
            }
            let mut places = Vec::new();
            for (place, color) in (glow::COLOR_ATTACHMENT0..).zip(colors.into_iter().flatten()) {
                self.attach(place, color, is_drawn);
                places.push(place);
            }
            if places.len() > 1 {
                gl.draw_buffers(&places);
            } else if places.is_empty() && !gl.features.is_es {
                gl.draw_buffer(glow::NONE);
                gl.read_buffer(glow::NONE);
            }
            let status = gl.check_framebuffer_status(FRAMEBUFFER);
            if status != glow::FRAMEBUFFER_COMPLETE {
                gl.delete_framebuffer(made);
                self.bound.forget_objects();
                return Err(error!(
                    Unsupported,
                    "GL cannot draw into these textures: the framebuffer's status is {status:#06x}"
                ));
            }
            self.framebuffers.insert(attached, made);
            Ok(made)
        }
    }

    pub(super) fn forget_framebuffers(&mut self, id: TextureId) {
        while let Some(framebuffer) = self.framebuffers.remove_one_with(id.0 as u64) {
            // SAFETY: the context is current.
            unsafe { self.gl.delete_framebuffer(framebuffer) };
        }
    }

    pub(super) fn add_read(&mut self, picture: Picture) -> Result<ReadId> {
        self.report_earlier_error();
        self.reads.reserve()?;
        let attachment = match picture {
            Picture::Texture(attachment) => attachment,
            Picture::Surface(id) => {
                match (self.surfaces[id.0].back, self.surfaces[id.0].shape.size) {
                    (BackBuffer::Own([color, _]), _) => color.into(),
                    (BackBuffer::Hosts(framebuffer), size) => {
                        // SAFETY: the context is current.
                        unsafe { self.bound.framebuffer(&self.gl, framebuffer, false) };
                        return self.read_host_framebuffer(
                            framebuffer,
                            glow::COLOR_ATTACHMENT0,
                            size,
                            |gl| gl.read_bound(Format::Rgba8, size, true),
                        );
                    }
                    (BackBuffer::Nothing, _) => {
                        return Err(failure("the surface has no pixels".into()));
                    }
                }
            }
        };
        self.bind_framebuffer(Attached::Plain(attachment))?;
        let shape = self.textures[attachment.texture.0].shape;
        let size = shape.layout().mip_size(attachment.level.mip);
        self.read_bound(shape.format, size, shape.is_bottom_up)
    }

    /// Starts reading the colour of the framebuffer that is bound.
    fn read_bound(
        &mut self,
        format: Format,
        size: (u32, u32),
        is_bottom_up: bool,
    ) -> Result<ReadId> {
        let gl = &self.gl;
        self.bound.save(gl, Part::Pixels);
        let is_padded = format == Format::R32Int && gl.features.is_es;
        let (format, names) = formats::read_as(gl, format);
        let mut read = Read {
            format,
            is_padded,
            size,
            is_bottom_up,
            pending: None,
            pixels: zeroed(format.bytes(size))?,
        };
        let width = size.0 as i32;
        let height = size.1 as i32;
        // SAFETY: the context is current, and the buffer or `pixels` has room for them all.
        unsafe {
            let read_into = |place: glow::PixelPackData<'_>| {
                gl.read_pixels(0, 0, width, height, names.external, names.kind, place)
            };
            if gl.features.is_modern
                && let Ok(length) = read.pixels.len().try_into()
            {
                let buffer = gl.create_buffer().map_err(failure)?;
                gl.bind_buffer(PIXEL_PACK_BUFFER, Some(buffer));
                gl.buffer_data_size(PIXEL_PACK_BUFFER, length, glow::STREAM_READ);
                read_into(glow::PixelPackData::BufferOffset(0));
                gl.bind_buffer(PIXEL_PACK_BUFFER, None);
                let fence = gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0);
                let fence = fence.map_err(failure).inspect_err(|_| gl.delete_buffer(buffer))?;
                read.pending = Some((buffer, fence));
            } else {
                self.counters.device_waits += 1;
                read_into(glow::PixelPackData::Slice(Some(&mut read.pixels)));
            }
        }
        let id = ReadId(self.reads.insert(read));
        self.gl.take_error().inspect_err(|_| self.remove_read(id))?;
        Ok(id)
    }

    /// Has the GPU copy the bytes to a buffer of their own, which later frames then cannot keep busy.
    pub(super) fn add_buffer_read(&mut self, id: BufferId, part: BufferPart) -> Result<ReadId> {
        self.report_earlier_error();
        self.reads.reserve()?;
        let gl = &self.gl;
        let pixels = zeroed(part.size.into())?;
        let from =
            self.buffers[id.0].raw.ok_or_else(|| failure("the buffer is not on the GPU".into()))?;
        let size = part.size as i32;
        self.bound.save(gl, Part::Pixels);
        // SAFETY: the context is current and has compute, and the part is within the buffer.
        let pending = unsafe {
            let buffer = gl.create_buffer().map_err(failure)?;
            self.bound.buffer(gl, glow::ARRAY_BUFFER, from);
            gl.bind_buffer(PIXEL_PACK_BUFFER, Some(buffer));
            gl.buffer_data_size(PIXEL_PACK_BUFFER, size, glow::STREAM_READ);
            gl.copy_buffer_sub_data(
                glow::ARRAY_BUFFER,
                PIXEL_PACK_BUFFER,
                part.offset as i32,
                0,
                size,
            );
            gl.bind_buffer(PIXEL_PACK_BUFFER, None);
            let fence = gl.fence_sync(glow::SYNC_GPU_COMMANDS_COMPLETE, 0);
            Some((buffer, fence.map_err(failure).inspect_err(|_| gl.delete_buffer(buffer))?))
        };
        let read = Read {
            format: Format::R8,
            size: (part.size, 1),
            is_bottom_up: false,
            is_padded: false,
            pending,
            pixels,
        };
        let id = ReadId(self.reads.insert(read));
        self.gl.take_error().inspect_err(|_| self.remove_read(id))?;
        Ok(id)
    }

    pub(super) fn take_read(
        &mut self,
        id: ReadId,
        wait: bool,
    ) -> Result<Option<(Format, Vec<u8>)>> {
        let gl = &self.gl;
        let read = &mut self.reads[id.0];
        if let Some((buffer, fence)) = read.pending {
            // SAFETY: the context is current, and the mapping is used only until it is unmapped.
            unsafe {
                if !wait
                    && gl.client_wait_sync(fence, glow::SYNC_FLUSH_COMMANDS_BIT, 0)
                        == glow::TIMEOUT_EXPIRED
                {
                    return Ok(None);
                }
                self.counters.device_waits += u64::from(wait);
                self.bound.save(gl, Part::Pixels);
                gl.bind_buffer(PIXEL_PACK_BUFFER, Some(buffer));
                let length = read.pixels.len();
                let mapped =
                    gl.map_buffer_range(PIXEL_PACK_BUFFER, 0, length as i32, glow::MAP_READ_BIT);
                if !mapped.is_null() {
                    std::ptr::copy_nonoverlapping(mapped, read.pixels.as_mut_ptr(), length);
                    gl.unmap_buffer(PIXEL_PACK_BUFFER);
                }
                gl.bind_buffer(PIXEL_PACK_BUFFER, None);
                if mapped.is_null() {
                    return Err(gl.mapping_failure());
                }
            }
        }
        let mut pixels = std::mem::take(&mut read.pixels);
        if read.is_bottom_up {
            flip_rows(&mut pixels, read.size.1);
        }
        if read.is_padded {
            formats::keep_red(&mut pixels);
            return Ok(Some((Format::R32Int, pixels)));
        }
        Ok(Some((read.format, pixels)))
    }

    pub(super) fn remove_read(&mut self, id: ReadId) {
        if let Some((buffer, fence)) = self.reads.remove(id.0).pending {
            // SAFETY: the context is current.
            unsafe {
                self.gl.delete_sync(fence);
                self.gl.delete_buffer(buffer);
            }
        }
    }
}
