//! Surfaces: a back buffer with depth, which a window may show.

use serde::{Deserialize, Serialize};

use super::{
    BackendKind, Capabilities, Device, Format, Object, TextureId, TextureShape, check_image,
};
use crate::{
    error::{Result, abi_enum, ensure},
    os::window::Window,
};

abi_enum!(Vsync {
    On = VSYNC_ON,
    Off = VSYNC_OFF,
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SurfaceShape {
    pub window: Option<Window>,
    pub size: (u32, u32),
    pub vsync: Vsync,
    pub samples: u32,
    pub has_stencil: bool,
    /// Whether its depth, stencil and separate samples last only for a frame.
    #[serde(default)]
    pub is_transient: bool,
}

impl SurfaceShape {
    /// A minimised window has no pixels, and nothing is drawn to it.
    pub fn is_empty(&self) -> bool {
        self.size.0 == 0 || self.size.1 == 0
    }

    pub fn depth_format(&self) -> Format {
        if self.has_stencil { Format::DepthStencil } else { Format::Depth }
    }

    /// The shapes of the surface's colour and depth textures.
    pub fn textures(&self) -> [TextureShape; 2] {
        let flat = TextureShape::flat(self.size, Format::Rgba8);
        let Self { samples, is_transient, .. } = *self;
        let color = TextureShape { samples, is_target: true, is_transient, ..flat };
        [color, TextureShape { format: self.depth_format(), ..color }]
    }

    pub fn check(&self, device: &Capabilities) -> Result<()> {
        if let Some(Window::GlFramebuffer(_)) = self.window {
            let is_hosts_gl = device.belongs_to_host && device.backend != BackendKind::Vulkan;
            ensure!(
                is_hosts_gl,
                Window,
                "a GL framebuffer needs a context that was created with the host's `gl`"
            );
            ensure!(
                self.samples == 1,
                InvalidValue,
                "samples is {}, but a GL framebuffer has its own",
                self.samples
            );
            ensure!(
                !self.is_transient,
                InvalidValue,
                "a GL framebuffer cannot be KAKAN_SURFACE_TRANSIENT"
            );
        } else if self.window.is_some() {
            ensure!(
                !device.belongs_to_host,
                Window,
                "with the host's context or device, windows are the host's to draw to"
            );
        }
        let depth = self.depth_format();
        ensure!(
            device.formats.drawn.has(depth),
            Unsupported,
            "this device cannot draw into {depth}"
        );
        check_image(self.size, self.samples, device)
    }
}

/// A surface's colour and depth, or `None` if it has no pixels.
pub fn create_back_buffer(
    device: &mut dyn Device,
    shape: &SurfaceShape,
) -> Result<Option<[TextureId; 2]>> {
    if shape.is_empty() {
        return Ok(None);
    }
    let [color, depth] = shape.textures();
    let color = device.create_texture(color)?;
    let depth =
        device.create_texture(depth).inspect_err(|_| device.destroy(Object::Texture(color)))?;
    Ok(Some([color, depth]))
}
