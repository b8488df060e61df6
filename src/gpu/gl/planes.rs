//! Copies of depth, stencil and separate samples, for `gpu::samples`.

use glow::HasContext;

use super::{
    Gl, failure, formats, framebuffer::Attached, host::Part, surface::BackBuffer, texture::Texture,
};
use crate::{
    error::{Result, ensure, error},
    fallible::zeroed,
    frame::Attachment,
    gpu::{
        Picture, flip_rows,
        samples::{Aspect, DepthPlanes, depths_from_fixed},
    },
    resources::{BackendKind, Format, TextureId, whole},
};

pub const DEPTH_BITS: u32 = 0x0D56;
const STENCIL_BITS: u32 = 0x0D57;

impl Gl {
    /// Whether the framebuffer of the host's that is bound has this aspect.
    fn host_framebuffer_has(&self, is_default: bool, aspect: Aspect) -> bool {
        let (bits, of_default, of_object) = match aspect {
            Aspect::Stencil => (STENCIL_BITS, glow::STENCIL, glow::STENCIL_ATTACHMENT),
            _ => (DEPTH_BITS, glow::DEPTH, glow::DEPTH_ATTACHMENT),
        };
        if self.gl.features.is_es || self.gl.features.is_compatibility {
            return self.gl.number(bits) > 0;
        }
        // SAFETY: the context is current, and has a core profile, which can be asked this.
        let kind = unsafe {
            self.gl.get_framebuffer_attachment_parameter_i32(
                glow::FRAMEBUFFER,
                if is_default { of_default } else { of_object },
                glow::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE,
            )
        };
        kind as u32 != glow::NONE
    }

    /// Runs `read` on the framebuffer of the host's that is bound. GL reads no framebuffer object
    /// that has samples, so for one of those it runs on a copy of the attachment at `place`.
    pub(super) fn read_host_framebuffer<R>(
        &mut self,
        framebuffer: Option<glow::Framebuffer>,
        place: u32,
        size: (u32, u32),
        read: impl FnOnce(&mut Self) -> Result<R>,
    ) -> Result<R> {
        let gl = &self.gl;
        if framebuffer.is_none() || !gl.features.has_blit || gl.number(glow::SAMPLE_BUFFERS) == 0 {
            return read(self);
        }
        self.bound.save(gl, Part::Renderbuffer);
        // SAFETY: the context is current, and has blits.
        unsafe {
            let ask = |name: u32| {
                gl.get_framebuffer_attachment_parameter_i32(glow::FRAMEBUFFER, place, name) as u32
            };
            // A blit wants the same format on both sides, and only a renderbuffer tells its own.
            let format = if ask(glow::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) == glow::RENDERBUFFER {
                let name = ask(glow::FRAMEBUFFER_ATTACHMENT_OBJECT_NAME).try_into().ok();
                gl.bind_renderbuffer(glow::RENDERBUFFER, name.map(glow::NativeRenderbuffer));
                gl.get_renderbuffer_parameter_i32(
                    glow::RENDERBUFFER,
                    glow::RENDERBUFFER_INTERNAL_FORMAT,
                ) as u32
            } else if place == glow::COLOR_ATTACHMENT0 {
                glow::RGBA8
            } else {
                return Err(error!(Unsupported, "it is in a multisampled texture of the host's"));
            };
            let storage = gl.create_renderbuffer().map_err(failure)?;
            let copy = gl
                .create_framebuffer()
                .map_err(failure)
                .inspect_err(|_| gl.delete_renderbuffer(storage))?;
            gl.bind_renderbuffer(glow::RENDERBUFFER, Some(storage));
            gl.renderbuffer_storage(glow::RENDERBUFFER, format, size.0 as i32, size.1 as i32);
            self.bound.framebuffer(gl, Some(copy), false);
            gl.framebuffer_renderbuffer(
                glow::FRAMEBUFFER,
                place,
                glow::RENDERBUFFER,
                Some(storage),
            );
            let mask = match place {
                glow::DEPTH_ATTACHMENT => glow::DEPTH_BUFFER_BIT,
                glow::STENCIL_ATTACHMENT => glow::STENCIL_BUFFER_BIT,
                _ => glow::COLOR_BUFFER_BIT,
            };
            if mask != glow::COLOR_BUFFER_BIT && !gl.features.is_es {
                gl.draw_buffer(glow::NONE);
                gl.read_buffer(glow::NONE);
            }
            self.bound.framebuffer(gl, framebuffer, false);
            self.bound.blit(gl, copy, size, mask);
            self.bound.framebuffer(gl, Some(copy), false);
            let result = read(self);
            self.gl.delete_framebuffer(copy);
            self.gl.delete_renderbuffer(storage);
            self.bound.forget_objects();
            result
        }
    }

    pub(super) fn download_plane(
        &mut self,
        picture: Picture,
        aspect: Aspect,
    ) -> Result<Option<Vec<u8>>> {
        self.report_earlier_error();
        let id = match picture {
            Picture::Surface(id) => id,
            Picture::Texture(attachment) => {
                let shape = self.textures[attachment.texture.0].shape;
                // ES could sample the depth instead, but some drivers round integers to floats poorly.
                let is_fixed = matches!(
                    formats::names(&self.gl, shape.format).kind,
                    glow::UNSIGNED_INT | glow::UNSIGNED_INT_24_8
                );
                let es_can = aspect == Aspect::Depth && is_fixed && self.gl.has("GL_NV_read_depth");
                ensure!(
                    (!self.gl.features.is_es || es_can) && shape.samples == 1,
                    Unsupported,
                    "GL has no call that reads it"
                );
                self.bind_framebuffer(Attached::depth_only(attachment))?;
                return self.read_bound_plane(aspect, shape.size, shape.is_bottom_up).map(Some);
            }
        };
        let size = self.surfaces[id.0].shape.size;
        let BackBuffer::Hosts(framebuffer) = self.surfaces[id.0].back else { return Ok(None) };
        // SAFETY: the context is current.
        unsafe { self.bound.framebuffer(&self.gl, framebuffer, false) };
        if !self.host_framebuffer_has(framebuffer.is_none(), aspect) {
            return Ok(None);
        }
        let (extension, place) = match aspect {
            Aspect::Stencil => ("GL_NV_read_stencil", glow::STENCIL_ATTACHMENT),
            _ => ("GL_NV_read_depth", glow::DEPTH_ATTACHMENT),
        };
        ensure!(
            !self.gl.features.is_es || self.gl.has(extension),
            Unsupported,
            "reading it from the host's framebuffer needs {extension}, which this device lacks"
        );
        self.read_host_framebuffer(framebuffer, place, size, |gl| {
            gl.read_bound_plane(aspect, size, true)
        })
        .map(Some)
    }

    fn read_bound_plane(
        &mut self,
        aspect: Aspect,
        size: (u32, u32),
        is_bottom_up: bool,
    ) -> Result<Vec<u8>> {
        self.bound.save(&self.gl, Part::Pixels);
        let (format, kind, like) = match aspect {
            Aspect::Stencil => (glow::STENCIL_INDEX, glow::UNSIGNED_BYTE, Format::R8),
            _ if self.gl.features.is_es => {
                (glow::DEPTH_COMPONENT, glow::UNSIGNED_INT, Format::R32f)
            }
            _ => (glow::DEPTH_COMPONENT, glow::FLOAT, Format::R32f),
        };
        let mut plane: Vec<u8> = zeroed(like.bytes(size))?;
        let place = glow::PixelPackData::Slice(Some(&mut plane));
        // SAFETY: the context is current, and the plane has room for each pixel.
        unsafe { self.gl.read_pixels(0, 0, size.0 as i32, size.1 as i32, format, kind, place) };
        self.counters.device_waits += 1;
        self.gl.take_error()?;
        if kind == glow::UNSIGNED_INT {
            depths_from_fixed(&mut plane, 32);
        }
        if is_bottom_up {
            flip_rows(&mut plane, size.1);
        }
        Ok(plane)
    }

    pub(super) fn upload_depth(&mut self, to: Attachment, planes: &DepthPlanes<'_>) -> Result<()> {
        let Texture { shape, raw, .. } = self.textures[to.texture.0];
        ensure!(raw.is_some(), Unsupported, "this device has no textures of {}", shape.format);
        self.report_earlier_error();
        // ES 2.0 chooses a depth texture's bits itself.
        let has_32_bits = self.gl.features.tier == BackendKind::Gles2
            && self.bind_framebuffer(Attached::depth_only(to)).is_ok()
            && self.gl.number(DEPTH_BITS) > 24;
        let kind = formats::names(&self.gl, shape.format).kind;
        let width = if kind == glow::FLOAT_32_UNSIGNED_INT_24_8_REV { 2 } else { 1 };
        let mut words: Vec<u32> = zeroed(Format::R8.bytes(shape.size) * width as u64)?;
        for (pixel, place) in words.chunks_exact_mut(width).enumerate() {
            let stencil = u32::from(planes.stencil(pixel));
            place[width - 1] = stencil;
            place[0] = match kind {
                glow::UNSIGNED_INT_24_8 => planes.fixed_depth(pixel, 24) << 8 | stencil,
                glow::UNSIGNED_INT if has_32_bits => planes.fixed_depth(pixel, 32),
                // With its high bits repeated, the depth is exact whether the driver rounds or truncates.
                glow::UNSIGNED_INT => {
                    let depth = planes.fixed_depth(pixel, 24);
                    depth << 8 | depth >> 16
                }
                _ => planes.depth(pixel).to_bits(),
            };
        }
        self.update_texture(to.texture, to.level, whole(shape.size), bytemuck::cast_slice(&words))?;
        self.gl.take_error()
    }

    pub(super) fn blit_depth(&mut self, from: Attachment, to: TextureId) -> Result<()> {
        ensure!(self.gl.features.has_blit, Unsupported, "this device cannot copy depth");
        self.report_earlier_error();
        let has_stencil = self.textures[to.0].shape.format == Format::DepthStencil;
        let stencil = if has_stencil { glow::STENCIL_BUFFER_BIT } else { 0 };
        self.blit_attachment(from, to, glow::DEPTH_BUFFER_BIT | stencil)
    }

    /// Copies the buffers in `mask` into a texture of the same size. The context must have blits.
    fn blit_attachment(&mut self, from: Attachment, to: TextureId, mask: u32) -> Result<()> {
        let shape = self.textures[to.0].shape;
        let attached =
            if shape.format.is_depth() { Attached::depth_only } else { Attached::color_only };
        let into = self.bind_framebuffer(attached(to.into()))?;
        self.bind_framebuffer(attached(from))?;
        // SAFETY: the context is current, and has blits.
        unsafe { self.bound.blit(&self.gl, into, shape.size, mask) };
        self.gl.take_error()
    }

    /// ES and GL 2.1 cannot blit into a multisampled texture, and so cannot read a renderbuffer's
    /// samples. `ARB_sample_shading` has the mask by which a shader writes one sample.
    pub(super) fn count_samples(&self, id: TextureId) -> u32 {
        let gl = &self.gl;
        let is_supported = gl.features.tier == BackendKind::Gl && gl.has("GL_ARB_sample_shading");
        let Some(storage) = self.textures[id.0].storage.filter(|_| is_supported) else { return 1 };
        // SAFETY: the context is current, and the renderbuffer is alive.
        let count = unsafe {
            let before = gl.get_parameter_renderbuffer(glow::RENDERBUFFER_BINDING);
            gl.bind_renderbuffer(glow::RENDERBUFFER, Some(storage));
            let count =
                gl.get_renderbuffer_parameter_i32(glow::RENDERBUFFER, glow::RENDERBUFFER_SAMPLES);
            gl.bind_renderbuffer(glow::RENDERBUFFER, before);
            count
        };
        count.max(1) as u32
    }

    pub(super) fn add_sampled_copy(&mut self, id: TextureId) -> Result<TextureId> {
        self.report_earlier_error();
        self.textures.reserve()?;
        let shape = self.textures[id.0].shape;
        let samples = self.count_samples(id) as i32;
        let gl = &self.gl;
        // SAFETY: the context is current, and has multisampled textures.
        let raw = unsafe {
            let raw = gl.create_texture().map_err(failure)?;
            // No draw of a host's has such a texture, so it stays bound until it is deleted.
            self.bound.active_unit(gl, 0);
            self.bound.save(gl, Part::Texture(0, glow::TEXTURE_2D_MULTISAMPLE));
            gl.bind_texture(glow::TEXTURE_2D_MULTISAMPLE, Some(raw));
            gl.tex_image_2d_multisample(
                glow::TEXTURE_2D_MULTISAMPLE,
                samples,
                formats::storage(gl, shape.format) as i32,
                shape.size.0 as i32,
                shape.size.1 as i32,
                true,
            );
            raw
        };
        let texture = Texture::of_samples(shape, raw);
        self.counters.gpu_bytes += texture.bytes();
        let copy = TextureId(self.textures.insert(texture));
        self.blit_samples(id, copy).inspect_err(|_| self.remove_texture(copy))?;
        Ok(copy)
    }

    fn blit_samples(&mut self, from: TextureId, to: TextureId) -> Result<()> {
        self.gl.take_error()?;
        let is_depth = self.textures[from.0].shape.format.is_depth();
        let mask = if is_depth { glow::DEPTH_BUFFER_BIT } else { glow::COLOR_BUFFER_BIT };
        self.blit_attachment(from.into(), to, mask)
    }
}
