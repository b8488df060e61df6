//! Surfaces: a back buffer with depth, which a window may show.

use super::{Capabilities, check_image_size};
use crate::{
    error::{Result, abi_enum},
    os::window::Window,
};

abi_enum!(Vsync {
    On = VSYNC_ON,
    Off = VSYNC_OFF,
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SurfaceShape {
    pub window: Option<Window>,
    pub size: (u32, u32),
    pub vsync: Vsync,
}

impl SurfaceShape {
    /// A minimised window has no pixels, and nothing is drawn to it.
    pub fn is_empty(&self) -> bool {
        self.size.0 == 0 || self.size.1 == 0
    }

    pub fn check(&self, device: &Capabilities) -> Result<()> {
        check_image_size(self.size, device)
    }
}
