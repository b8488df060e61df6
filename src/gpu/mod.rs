//! The backends. Each executes a whole plan, and knows nothing of states, jobs or tiles.

#[cfg(feature = "gl")]
mod gl;
mod null;
mod select;
#[cfg(feature = "vulkan")]
mod vulkan;

use std::ffi::{CStr, c_void};

use crate::{
    abi,
    error::{Log, Result, ensure, error},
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
    /// All other calls come between this and `end_turn`, on one thread. Between turns the host may
    /// do as it likes, and the next turn may be on another thread.
    fn begin_turn(&mut self) -> Result<()> {
        Ok(())
    }

    fn end_turn(&mut self) {}

    /// The name by which the host's GL context knows a colour texture.
    fn gl_texture(&self, _texture: TextureId) -> Option<u32> {
        None
    }

    /// Draws and shows a frame, and returns how many draw calls that took. It may wait for a
    /// frame before the last one, but never for the device to go idle.
    fn execute(&mut self, plan: &Plan, fill: FillInstances<'_>) -> Result<u32>;

    /// Starts the uploads that are waiting, and frees what the GPU has finished with.
    fn flush(&mut self) -> Result<()>;

    /// Waits for the GPU, and gives all of a colour picture's rows, from the top, with no padding.
    fn read(&mut self, picture: Picture, pixels: &mut [u8]) -> Result<()>;

    fn counters(&self) -> Counters;
}

/// Looks up a function of the host's GL context.
pub type GlLoader = Box<dyn Fn(&CStr) -> *const c_void>;

pub enum Host {
    Gl(GlLoader),
    /// Its pointers are not null, and are what their names say.
    Vulkan(abi::VulkanHostDesc),
}

pub struct Options {
    pub backend: BackendKind,
    pub debug: bool,
    pub instancing: bool,
    /// Part of the wanted device's name, in lower case. Empty matches any.
    pub device: String,
    /// A window that the device must be able to show.
    pub window: Option<Window>,
    /// The context or device to use, instead of starting one.
    pub host: Option<Host>,
}

impl Options {
    fn check_device(&self, name: &str) -> Result<()> {
        let wanted = &self.device;
        ensure!(
            name.to_lowercase().contains(wanted),
            BackendUnavailable,
            "{name} is not the device {wanted:?}"
        );
        Ok(())
    }
}

/// Also gives the reason for each backend that was passed over.
pub fn open(options: &Options, log: &Log) -> Result<(Box<dyn Backend>, Vec<String>)> {
    let open = |kind: BackendKind| -> Result<Box<dyn Backend>> {
        match kind {
            BackendKind::Null => Ok(Box::new(null::Null::new())),
            #[cfg(feature = "vulkan")]
            BackendKind::Vulkan => Ok(Box::new(vulkan::Vulkan::new(options, log)?)),
            #[cfg(feature = "gl")]
            _ if kind != BackendKind::Vulkan => Ok(Box::new(gl::Gl::new(kind, options, log)?)),
            _ => Err(error!(Unsupported, "the backend {} is not built in", kind.name())),
        }
    };
    let kind = match (&options.host, options.backend) {
        (None, BackendKind::Auto) => return select::best(open, |backend| backend.capabilities()),
        (Some(Host::Vulkan(_)), BackendKind::Auto | BackendKind::Vulkan) => BackendKind::Vulkan,
        (Some(Host::Vulkan(_)), kind)
        | (Some(Host::Gl(_)), kind @ (BackendKind::Vulkan | BackendKind::Null)) => {
            return Err(error!(
                InvalidValue,
                "backend is {}, which is not what the host lends",
                kind.name()
            ));
        }
        // With the host's GL, `Auto` is whichever tier that context is.
        (_, kind) => kind,
    };
    Ok((open(kind)?, Vec::new()))
}
