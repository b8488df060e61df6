//! The backends. Each executes a whole plan, and knows nothing of states, jobs or tiles.

mod null;
#[cfg(feature = "vulkan")]
mod vulkan;

use crate::{
    error::{Log, Result, error},
    frame::{FillInstances, Plan},
    os::window::Window,
    resources::{BackendKind, Device, SurfaceId, TextureId},
};

#[derive(Clone, Copy, Debug)]
pub enum Picture {
    Texture(TextureId),
    Surface(SurfaceId),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    pub uploaded_bytes: u64,
    pub device_waits: u64,
    pub gpu_bytes: u64,
}

pub trait Backend: Device + Send {
    /// Draws and shows a frame, and returns how many draw calls that took. It may wait for a
    /// frame before the last one, but never for the device to go idle.
    fn execute(&mut self, plan: &Plan, fill: FillInstances<'_>) -> Result<u32>;

    /// Starts the uploads that are waiting, and frees what the GPU has finished with.
    fn flush(&mut self) -> Result<()>;

    /// Waits for the GPU, and gives all of a colour picture's rows, from the top, with no padding.
    fn read(&mut self, picture: Picture, pixels: &mut [u8]) -> Result<()>;

    fn counters(&self) -> Counters;
}

pub struct Options {
    pub backend: BackendKind,
    pub debug: bool,
    /// A window that the device must be able to show.
    pub window: Option<Window>,
    pub log: Log,
}

pub fn open(options: &Options) -> Result<Box<dyn Backend>> {
    match options.backend {
        BackendKind::Null => Ok(Box::new(null::Null::new())),
        #[cfg(feature = "vulkan")]
        BackendKind::Auto | BackendKind::Vulkan => Ok(Box::new(vulkan::Vulkan::new(options)?)),
        other => Err(error!(Unsupported, "the backend {} is not built in", other.name())),
    }
}
