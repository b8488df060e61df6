//! The backends. Each executes a whole plan, and knows nothing of states, jobs or tiles.

mod ending;
#[cfg(feature = "gl")]
mod gl;
mod null;
mod select;
#[cfg(feature = "vulkan")]
mod vulkan;
mod watched;

use std::{
    cell::RefCell,
    collections::BTreeMap,
    ffi::{CStr, c_void},
    path::PathBuf,
    sync::Arc,
};

use serde::{Deserialize, Serialize};
pub use watched::{Fault, Watched};

use crate::{
    error::{Error, Log, Result, ensure, error},
    frame::{Attachment, FillInstances, Plan},
    os::window::Window,
    resources::{BackendKind, Capabilities, Device, Format, ReadId, SurfaceId, TextureId},
};

#[derive(Clone, Copy, Debug)]
pub enum Picture {
    Texture(Attachment),
    Surface(SurfaceId),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counters {
    pub uploaded_bytes: u64,
    pub device_waits: u64,
    pub gpu_bytes: u64,
}

/// What stays in the host's GL context when the backend is dropped.
pub enum Kept<'a> {
    Textures(&'a [u32]),
    /// That context is lost, or may no longer be the current one.
    Everything,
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

    /// Has the next colour texture made under a name that an earlier backend kept.
    fn reuse_gl_name(&mut self, _name: Option<u32>) {}

    /// Comes just before the backend is dropped, outside a turn.
    fn abandon(&mut self, _kept: Kept<'_>) {}

    /// Draws and shows a frame, and returns how many draw calls that took. It may wait for a
    /// frame before the last one, and for a driver's compiler, but never for a GPU to go idle.
    fn execute(&mut self, plan: &Plan, fill: FillInstances<'_>) -> Result<u32>;

    /// Has the next plan timed for [`Backend::sync`]. A `probe` is shown without vsync, where one
    /// frame can be.
    fn time_next(&mut self, _probe: bool) {}

    /// Waits until the GPU has finished, and if the driver can tell, until the last plan is seen.
    /// Gives the seconds that the GPU took for it, if it was timed and the driver has a timer.
    fn sync(&mut self) -> Result<Option<f64>> {
        Ok(None)
    }

    /// Starts the uploads that are waiting, and frees what the GPU has finished with.
    fn flush(&mut self) -> Result<()>;

    /// Starts copying a colour picture that has pixels to where the CPU can see it.
    fn start_read(&mut self, picture: Picture) -> Result<ReadId>;

    /// Gives its rows, from the top and with no padding, in a format that holds them exactly; or
    /// unless it is to `wait`, nothing while the GPU is still at it. It gives them only once.
    fn finish_read(&mut self, read: ReadId, wait: bool) -> Result<Option<(Format, Vec<u8>)>>;

    fn counters(&self) -> Counters;
}

/// Looks up the address of a function of the host's GL context.
pub type GlLoader = Arc<dyn Fn(&CStr) -> usize + Send + Sync>;

/// The host's loader is used only for the first backend. Later ones get the same answers.
#[derive(Clone, Serialize, Deserialize)]
pub struct GlHost {
    #[serde(skip)]
    loader: Option<GlLoader>,
    addresses: RefCell<BTreeMap<String, usize>>,
}

impl GlHost {
    pub fn new(loader: GlLoader) -> Self {
        Self { loader: Some(loader), addresses: RefCell::default() }
    }

    fn address(&self, name: &CStr) -> *const c_void {
        let (mut known, key) = (self.addresses.borrow_mut(), name.to_string_lossy());
        if let Some(address) =
            self.loader.as_ref().map(|load| load(name)).filter(|&address| address != 0)
        {
            known.insert(key.to_string(), address);
        }
        std::ptr::with_exposed_provenance(known.get(&*key).copied().unwrap_or(0))
    }
}

/// The addresses in `abi::VulkanHostDesc`. All but the first are not 0.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct VulkanHost {
    pub get_instance_proc_addr: usize,
    pub instance: usize,
    pub physical_device: usize,
    pub device: usize,
    pub queue: usize,
    pub queue_family: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Host {
    Gl(GlHost),
    Vulkan(VulkanHost),
}

#[derive(Clone, Serialize, Deserialize)]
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
    /// How many the host has lent to this context before.
    pub lent_before: u32,
    pub cache_folder: Option<PathBuf>,
}

impl Options {
    pub fn of(backend: BackendKind) -> Self {
        Self {
            backend,
            debug: false,
            instancing: true,
            device: String::new(),
            window: None,
            host: None,
            lent_before: 0,
            cache_folder: None,
        }
    }

    pub fn check(&self) -> Result<()> {
        let fits = match self.host {
            None => true,
            Some(Host::Vulkan(_)) => {
                matches!(self.backend, BackendKind::Auto | BackendKind::Vulkan)
            }
            Some(Host::Gl(_)) => !matches!(self.backend, BackendKind::Vulkan | BackendKind::Null),
        };
        ensure!(
            fits,
            InvalidValue,
            "backend is {}, which is not what the host lends",
            self.backend.name()
        );
        Ok(())
    }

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

/// What each device that a backend can use can do.
pub fn devices(kind: BackendKind) -> Result<Vec<Capabilities>> {
    match kind {
        BackendKind::Auto => Err(error!(
            InvalidValue,
            "backend is KAKAN_BACKEND_AUTO, which has no devices of its own"
        )),
        BackendKind::Null => Ok(vec![null::Null::new().capabilities().clone()]),
        #[cfg(feature = "vulkan")]
        BackendKind::Vulkan => vulkan::devices(),
        #[cfg(feature = "gl")]
        _ if kind != BackendKind::Vulkan => gl::devices(kind),
        _ => Err(not_built_in(kind)),
    }
}

fn not_built_in(kind: BackendKind) -> Error {
    error!(Unsupported, "the backend {} is not built in", kind.name())
}

/// Also gives the reason for each backend that was passed over.
pub fn open(options: &mut Options, log: &Log) -> Result<(Box<dyn Backend>, Vec<String>)> {
    let _visit = ending::Visit::begin();
    let opened = choose(options, log).inspect(|_| ending::watch());
    if let Some(Host::Gl(host)) = &mut options.host {
        host.loader = None;
    }
    opened
}

fn choose(options: &Options, log: &Log) -> Result<(Box<dyn Backend>, Vec<String>)> {
    let open = |kind: BackendKind| -> Result<Box<dyn Backend>> {
        match kind {
            BackendKind::Null => Ok(Box::new(null::Null::new())),
            #[cfg(feature = "vulkan")]
            BackendKind::Vulkan => Ok(Box::new(vulkan::Vulkan::new(options, log)?)),
            #[cfg(feature = "gl")]
            _ if kind != BackendKind::Vulkan => Ok(Box::new(gl::Gl::new(kind, options, log)?)),
            _ => Err(not_built_in(kind)),
        }
    };
    options.check()?;
    let kind = match (&options.host, options.backend) {
        (None, BackendKind::Auto) => return select::best(open, |backend| backend.capabilities()),
        (Some(Host::Vulkan(_)), _) => BackendKind::Vulkan,
        // With the host's GL, `Auto` is whichever tier that context is.
        (_, kind) => kind,
    };
    Ok((open(kind)?, Vec::new()))
}
