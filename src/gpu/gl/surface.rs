//! Surfaces. As on Vulkan, a window's frames are drawn off screen and then copied to it; here by a
//! draw, since old GL has no blit. Only the host's own framebuffer is drawn into directly.

use std::num::NonZeroU32;

use glow::HasContext;

use super::{Gl, draw::Canvas, own::WindowSurface};
use crate::{
    error::{Result, ensure},
    os::window::Window,
    resources::*,
};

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
        self.surfaces.reserve()?;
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

    pub(super) fn present(&mut self, id: SurfaceId, is_probe: bool) -> Result<()> {
        let (Some(own), Surface { back: Back::Own([color, _]), shape, window: Some(window) }) =
            (&self.own, &mut self.surfaces[id.0])
        else {
            return Ok(());
        };
        let color = *color;
        let vsync = if is_probe { Vsync::Off } else { shape.vsync };
        let size = own.draw_to(window, shape.size)?;
        self.bound.forget_boxes();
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
        self.draw_copy(color, Canvas { size, is_bottom_up: true }, 1.0)?;
        self.own
            .as_ref()
            .zip(self.surfaces[id.0].window.as_mut())
            .map_or(Ok(()), |(own, window)| own.swap(window, vsync))
    }
}
