//! Surfaces. As on Vulkan, a window's frames are drawn off screen and then copied to it; here by a
//! draw, since old GL has no blit. Only the host's own framebuffer is drawn into directly.

use std::num::NonZeroU32;

use glow::HasContext;

use super::{Gl, draw::Canvas, own::WindowSurface};
use crate::{
    error::{Result, ensure},
    frame::{Draw, Instances},
    os::window::Window,
    resources::*,
    shader::{ClipDepth, Source, Variant},
};

static COPY: Source = Source::built_in(
    "attribute vec2 a_position; varying vec2 v_place;
     void main() { gl_Position = vec4(a_position, 0.0, 1.0); v_place = a_position * vec2(0.5, -0.5) + 0.5; }",
    "uniform sampler2D u_texture; varying vec2 v_place;
     void main() { gl_FragColor = vec4(texture2D(u_texture, v_place).rgb, 1.0); }",
);

#[derive(Clone, Copy)]
pub enum Back {
    /// Its size is zero.
    Nothing,
    /// The colour and the depth.
    Own([TextureId; 2]),
    Hosts(Option<glow::Framebuffer>),
}

pub struct Surface {
    pub back: Back,
    pub shape: SurfaceShape,
    window: Option<WindowSurface>,
}

impl Gl {
    fn create_back(&mut self, shape: &SurfaceShape) -> Result<Back> {
        if let Some(Window::GlFramebuffer(name)) = shape.window {
            let framebuffer = NonZeroU32::new(name).map(glow::NativeFramebuffer);
            // SAFETY: the context is current.
            let exists = framebuffer
                .is_none_or(|framebuffer| unsafe { self.gl.is_framebuffer(framebuffer) });
            ensure!(
                exists,
                Window,
                "window is {name}, which is no framebuffer of the host's context"
            );
            return Ok(Back::Hosts(framebuffer));
        }
        Ok(create_back_buffer(self, shape)?.map_or(Back::Nothing, Back::Own))
    }

    fn remove_back(&mut self, back: Back) {
        if let Back::Own(ids) = back {
            ids.into_iter().for_each(|id| self.remove_texture(id));
        }
    }

    pub(super) fn add_surface(&mut self, shape: &SurfaceShape) -> Result<SurfaceId> {
        let window = self
            .own
            .as_ref()
            .zip(shape.window)
            .map(|(own, window)| own.open_window(window, shape.size))
            .transpose()?;
        let back = self.create_back(shape)?;
        Ok(SurfaceId(self.surfaces.insert(Surface { back, shape: *shape, window })))
    }

    pub(super) fn reshape_surface(&mut self, id: SurfaceId, shape: &SurfaceShape) -> Result<()> {
        if self.surfaces[id.0].shape.size != shape.size {
            let new = self.create_back(shape)?;
            let old = std::mem::replace(&mut self.surfaces[id.0].back, new);
            self.remove_back(old);
        }
        self.surfaces[id.0].shape = *shape;
        Ok(())
    }

    pub(super) fn remove_surface(&mut self, id: SurfaceId) {
        let Surface { back, window, .. } = self.surfaces.remove(id.0);
        self.remove_back(back);
        self.own
            .as_ref()
            .zip(window)
            .into_iter()
            .for_each(|(own, window)| own.close_window(window));
    }

    /// The pipeline and the one triangle that copy a back buffer to a window.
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

    pub(super) fn present(&mut self, id: SurfaceId, is_probe: bool) -> Result<()> {
        let (Some(own), Surface { back: Back::Own([color, _]), shape, window: Some(window) }) =
            (&self.own, &mut self.surfaces[id.0])
        else {
            return Ok(());
        };
        let (color, vsync, size) = (
            *color,
            if is_probe { Vsync::Off } else { shape.vsync },
            own.draw_to(window, shape.size)?,
        );
        self.bound.forget_boxes();
        let (pipeline, vertices) = self.copier()?;
        // SAFETY: the context is current, on the window.
        unsafe {
            self.bound.framebuffer(&self.gl, None, false);
            // A context that was first current with no surface starts out drawing to none.
            if !self.gl.features.is_es {
                self.gl.draw_buffer(glow::BACK);
            } else if self.gl.features.is_at_least((3, 0), (3, 0)) {
                self.gl.draw_buffers(&[glow::BACK]);
            }
        }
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
        let filter = if size == self.textures[color.0].shape.size {
            Filter::Nearest
        } else {
            Filter::Linear
        };
        self.draw(
            &draw,
            &[],
            &[(color, Sampling::plain(filter))],
            Canvas { size, is_bottom_up: true },
        )?;
        self.own
            .as_ref()
            .zip(self.surfaces[id.0].window.as_mut())
            .map_or(Ok(()), |(own, window)| own.swap(window, vsync))
    }
}
