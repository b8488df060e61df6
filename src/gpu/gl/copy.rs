//! Copies a whole picture, to a window or to another texture.

use glow::HasContext;

use super::{Gl, draw::Canvas, framebuffer::Attached};
use crate::{
    error::Result,
    frame::{Draw, Instances},
    resources::*,
    shader::{ClipDepth, Source, Variant},
};

static COPY: Source = Source::built_in(
    "attribute vec2 a_position; varying vec2 v_place;
     void main() { gl_Position = vec4(a_position, 0.0, 1.0); v_place = a_position * vec2(0.5, -0.5) + 0.5; }",
    "uniform sampler2D u_texture; uniform float u_least_alpha; varying vec2 v_place;
     void main() { gl_FragColor = max(texture2D(u_texture, v_place), vec4(0.0, 0.0, 0.0, u_least_alpha)); }",
);

impl Gl {
    /// The pipeline and the one triangle that draw a copy.
    fn copier(&mut self) -> Result<(PipelineId, BufferId)> {
        if let Some(known) = self.copier {
            return Ok(known);
        }
        let corners: &[u8] = bytemuck::cast_slice(&[-1.0_f32, -1.0, 3.0, -1.0, -1.0, 3.0]);
        let triangle = self.create_buffer(BufferUsage::Vertices, corners.len(), corners)?;
        let (program, interface) = self.create_program(
            &COPY,
            Variant {
                components: 0,
                colors: 1,
                draws_points: false,
                joints: 0,
                clip_depth: ClipDepth::MinusOneToOne,
            },
        )?;
        let raster =
            Raster { depth_test: DepthTest::Off, depth_write: DepthWrite::Off, ..Raster::DEFAULT };
        let attachments = Attachments {
            colors: [Some(Format::Rgba8), None, None, None],
            depth: None,
            samples: 1,
        };
        let pipeline = self.create_pipeline(&PipelineDesc {
            program,
            state: PipelineState {
                topology: Topology::Triangles,
                raster,
                attachments,
                has_depth_bias: false,
                instance_size: 4,
            },
            inputs: vec![
                Input { per_instance: false, format: AttributeFormat::Float2, offset: 0 };
                interface.attributes.len()
            ],
            vertex_stride: 8,
        })?;
        Ok(*self.copier.insert((pipeline, triangle)))
    }

    /// Covers the bound framebuffer with the texture.
    pub(super) fn draw_copy(
        &mut self,
        from: TextureId,
        canvas: Canvas,
        least_alpha: f32,
    ) -> Result<()> {
        let (pipeline, vertices) = self.copier()?;
        let size = canvas.size;
        let draw = Draw {
            pipeline,
            elements: Elements {
                vertices,
                vertex_offset: 0,
                indices: None,
                first_index: 0,
                count: 3,
                is_whole: true,
            },
            dynamics: Dynamics::default(),
            instances: Instances { buffer: None, first: 0 },
            instance_count: 1,
            uniforms: 0,
            textures: 0..1,
            viewport: whole(size),
            scissor: whole(size),
        };
        let filter =
            if size == self.textures[from.0].shape.size { Filter::Nearest } else { Filter::Linear };
        self.draw(&draw, &[least_alpha.to_bits()], &[(from, Sampling::plain(filter))], canvas)
            .map(drop)
    }

    pub(super) fn copy_texture(&mut self, from: TextureId, to: TextureId) -> Result<()> {
        let TextureShape { size, kind, format, is_bottom_up, .. } = self.textures[to.0].shape;
        // `EXT_sRGB` adds no format to those that ES 2.0 can copy.
        if self.gl.features.tier == BackendKind::Gles2 && format.is_srgb() {
            self.bind_framebuffer(Attached::Plain(to.into()))?;
            return self.draw_copy(from, Canvas { size, is_bottom_up }, 0.0);
        }
        self.bind_framebuffer(Attached::Plain(from.into()))?;
        let Some(raw) = self.textures[to.0].raw else { return Ok(()) };
        // SAFETY: the context is current, and the textures are of one shape.
        unsafe {
            self.bound.edit_texture(&self.gl, 0, kind, raw);
            self.gl.copy_tex_sub_image_2d(
                glow::TEXTURE_2D,
                0,
                0,
                0,
                0,
                0,
                size.0 as i32,
                size.1 as i32,
            );
        }
        Ok(())
    }
}
