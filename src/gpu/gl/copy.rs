//! Copies a whole picture, to a window or to another texture.

use glow::HasContext;

use super::{Gl, draw::BoundTarget, framebuffer::Attached};
use crate::{error::Result, frame::Draw, gpu::fullscreen, resources::*, shader::Source};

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

    pub(super) fn copy_texture(&mut self, from: TextureId, to: TextureId) -> Result<()> {
        let TextureShape { size, kind, format, is_bottom_up, .. } = self.textures[to.0].shape;
        // `EXT_sRGB` adds no format to those that ES 2.0 can copy.
        if self.gl.features.tier == BackendKind::Gles2 && format.is_srgb() {
            self.bind_framebuffer(Attached::Plain(to.into()))?;
            return self.draw_copy(from, BoundTarget { size, is_bottom_up }, 0.0);
        }
        self.bind_framebuffer(Attached::Plain(from.into()))?;
        let Some(raw) = self.textures[to.0].raw else { return Ok(()) };
        let (width, height) = (size.0 as i32, size.1 as i32);
        // SAFETY: the context is current, and the textures are of one shape.
        unsafe {
            self.bound.edit_texture(&self.gl, 0, kind, raw);
            self.gl.copy_tex_sub_image_2d(glow::TEXTURE_2D, 0, 0, 0, 0, 0, width, height);
        }
        Ok(())
    }
}
