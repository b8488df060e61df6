//! Surfaces. As on Vulkan, a window's frames are drawn off screen and then copied to it; here by a
//! draw, since old GL has no blit. Only the host's own framebuffer is drawn into directly.

use std::num::NonZeroU32;

use glow::HasContext;

use super::{Gl, draw::BoundTarget, own::WindowSurface};
use crate::{
    error::{Result, ensure},
    os::window::Window,
    resources::*,
};

#[derive(Clone, Copy)]
pub enum BackBuffer {
    /// The surface's size is zero.
    Nothing,
    /// The colour and the depth.
    Own([TextureId; 2]),
    Hosts(Option<glow::Framebuffer>),
}

pub struct Surface {
    pub back: BackBuffer,
    pub shape: SurfaceShape,
    pub window: Option<WindowSurface>,
    /// Whether the window did not take the last frame.
    pub is_hidden: bool,
}

impl Gl {
    fn create_back(&mut self, shape: &SurfaceShape) -> Result<BackBuffer> {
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
            return Ok(BackBuffer::Hosts(framebuffer));
        }
        Ok(create_back_buffer(self, shape)?.map_or(BackBuffer::Nothing, BackBuffer::Own))
    }

    fn remove_back(&mut self, back: BackBuffer) {
        if let BackBuffer::Own(ids) = back {
            for id in ids {
                self.remove_texture(id);
            }
        }
    }

    pub(super) fn add_surface(&mut self, shape: &SurfaceShape) -> Result<SurfaceId> {
        self.surfaces.reserve()?;
        let window = match (&self.own, shape.window) {
            (Some(own), Some(window)) => Some(own.open_window(window, shape.size)?),
            _ => None,
        };
        let back = self.create_back(shape)?;
        Ok(SurfaceId(self.surfaces.insert(Surface {
            back,
            shape: *shape,
            window,
            is_hidden: false,
        })))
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
        if let (Some(own), Some(window)) = (&self.own, window) {
            own.close_window(window);
        }
    }

    pub(super) fn present(&mut self, id: SurfaceId) -> Result<()> {
        let Some(own) = &self.own else { return Ok(()) };
        let Surface { back, shape, window: Some(window), .. } = &mut self.surfaces[id.0] else {
            return Ok(());
        };
        let BackBuffer::Own([color, _]) = *back else { return Ok(()) };
        let size = own.draw_to(window, shape.size)?;
        self.bound.forget_viewport_and_scissor();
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
        self.draw_copy(color, BoundTarget { size, is_bottom_up: true }, 1.0)?;
        let Surface { shape, window, is_hidden, .. } = &mut self.surfaces[id.0];
        if let (Some(own), Some(window)) = (&self.own, window) {
            *is_hidden = !own.swap(window, shape.vsync)?;
        }
        Ok(())
    }
}
