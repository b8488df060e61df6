//! Copies a whole picture, to a window or to another texture, or from a framebuffer of the host's.

use glow::HasContext;

use super::{Gl, draw::BoundTarget, framebuffer::Attached, surface::BackBuffer, texture::Texture};
use crate::{
    error::{Result, ensure},
    frame::{Attachment, Draw, Fetched},
    gpu::fullscreen,
    resources::{TextureKind, *},
    shader::Source,
};

static COPY: Source = Source::built_in(
    fullscreen::VERTEX_SHADER,
    "uniform sampler2D u_texture; uniform float u_least_alpha; varying vec2 v_place;
     void main() {
         gl_FragColor = max(texture2D(u_texture, v_place), vec4(0.0, 0.0, 0.0, u_least_alpha));
     }",
);

impl Gl {
    /// The pipeline and the one triangle that draw a copy.
    fn copy_pipeline(&mut self) -> Result<(PipelineId, BufferId)> {
        if let Some(known) = self.copy_pipeline {
            return Ok(known);
        }
        let attachments = Attachments {
            colors: [Some(Format::Rgba8), None, None, None],
            depth: None,
            samples: 1,
        };
        let triangle = fullscreen::create_triangle(self)?;
        let (program, interface) = self.create_program(&COPY, fullscreen::variant(attachments))?;
        let desc = fullscreen::pipeline_desc(program, &interface, fullscreen::RASTER, attachments);
        let pipeline = self.create_pipeline(&desc)?;
        Ok(*self.copy_pipeline.insert((pipeline, triangle)))
    }

    /// Covers the bound framebuffer with the texture.
    pub(super) fn draw_copy(
        &mut self,
        from: TextureId,
        target: BoundTarget,
        least_alpha: f32,
    ) -> Result<()> {
        let (pipeline, triangle) = self.copy_pipeline()?;
        let size = target.size;
        let draw = Draw { textures: 0..1, ..fullscreen::draw(pipeline, triangle, size) };
        let filter =
            if size == self.textures[from.0].shape.size { Filter::Nearest } else { Filter::Linear };
        self.draw(&draw, &[least_alpha.to_bits()], &[(from, Sampling::plain(filter))], target)
            .map(drop)
    }

    /// `to` is a 2D texture of the picture's size and format.
    pub(super) fn copy_texture(&mut self, from: Attachment, to: TextureId) -> Result<()> {
        let TextureShape { size, format, is_bottom_up, .. } = self.textures[to.0].shape;
        // `EXT_sRGB` adds no format to those that ES 2.0 can copy.
        if self.gl.features.tier == BackendKind::Gles2 && format.is_srgb() {
            let is_flat = self.textures[from.texture.0].shape.kind == TextureKind::Flat;
            ensure!(
                is_flat && from.level.mip == 0,
                Unsupported,
                "ES 2.0 can copy only the first mip of a 2D texture of {format}"
            );
            self.bind_framebuffer(Attached::Plain(to.into()))?;
            return self.draw_copy(from.texture, BoundTarget { size, is_bottom_up }, 0.0);
        }
        if format.is_depth() && self.gl.features.is_es {
            return self.blit_depth(from, to);
        }
        self.bind_framebuffer(if format.is_depth() {
            Attached::depth_only(from)
        } else {
            Attached::Plain(from)
        })?;
        self.copy_bound(to);
        Ok(())
    }

    /// Fills a 2D texture from the framebuffer that is bound.
    fn copy_bound(&mut self, to: TextureId) {
        let Texture { raw: Some(raw), shape, .. } = self.textures[to.0] else { return };
        let (width, height) = (shape.size.0 as i32, shape.size.1 as i32);
        // SAFETY: the context is current, and the framebuffer has at least the texture's size.
        unsafe {
            self.bound.edit_texture(&self.gl, 0, shape.kind, raw);
            self.gl.copy_tex_sub_image_2d(glow::TEXTURE_2D, 0, 0, 0, 0, 0, width, height);
        }
    }

    pub(super) fn fetch(&mut self, from: Fetched, to: TextureId) -> Result<()> {
        let surface = match from {
            Fetched::Texture(picture) => return self.copy_texture(picture, to),
            Fetched::HostFramebuffer(surface) => surface,
        };
        let BackBuffer::Hosts(framebuffer) = self.surfaces[surface.0].back else { return Ok(()) };
        let TextureShape { size, format, .. } = self.textures[to.0].shape;
        // ES copies from a framebuffer that has no alpha only by a blit.
        let blitted = match self.gl.features.tier {
            BackendKind::Gles => Some(self.bind_framebuffer(Attached::Plain(to.into()))?),
            _ => None,
        };
        self.report_earlier_error();
        // SAFETY: the context is current.
        unsafe { self.bound.framebuffer(&self.gl, framebuffer, false) };
        let place =
            if format.is_depth() { glow::DEPTH_ATTACHMENT } else { glow::COLOR_ATTACHMENT0 };
        self.read_host_framebuffer(framebuffer, place, size, |gl| {
            match blitted {
                // SAFETY: the context is current, and has blits.
                Some(into) => unsafe { gl.bound.blit(&gl.gl, into, size, glow::COLOR_BUFFER_BIT) },
                None => gl.copy_bound(to),
            }
            gl.gl
                .take_error()
                .map_err(|error| error.about("the host's framebuffer cannot be copied"))
        })
    }
}
