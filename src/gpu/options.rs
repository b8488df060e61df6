//! What a backend is started with, and what a host can lend it.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    ffi::{CStr, c_void},
    path::PathBuf,
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use crate::{
    error::{Result, ensure},
    os::window::Window,
    resources::BackendKind,
};

/// Looks up the address of a function of the host's GL context.
pub type GlLoader = Arc<dyn Fn(&CStr) -> usize + Send + Sync>;

/// The host's loader is used only for the first backend. Later ones get the same answers.
#[derive(Clone, Serialize, Deserialize)]
pub struct GlHost {
    #[serde(skip)]
    pub(super) loader: Option<GlLoader>,
    addresses: RefCell<BTreeMap<String, usize>>,
}

impl GlHost {
    pub fn new(loader: GlLoader) -> Self {
        Self { loader: Some(loader), addresses: RefCell::default() }
    }

    pub(super) fn address(&self, name: &CStr) -> *const c_void {
        let mut known = self.addresses.borrow_mut();
        let key = name.to_string_lossy();
        let address = self.loader.as_ref().map_or(0, |load| load(name));
        if address != 0 {
            known.insert(key.to_string(), address);
        }
        std::ptr::with_exposed_provenance(known.get(&*key).copied().unwrap_or(0))
    }
}

/// The addresses in `abi::VulkanHostDesc`. Only `get_instance_proc_addr` may be 0.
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
    pub culling: bool,
    /// Part of the wanted device's name, in lower case. Empty matches any.
    pub device: String,
    /// A window that the device must be able to show.
    pub window: Option<Window>,
    /// The context or device to use, instead of starting one.
    pub host: Option<Host>,
    /// How many devices the host has lent to this context before.
    pub lent_before: u32,
    pub cache_folder: Option<PathBuf>,
    /// Whether the context has had a device before, so that its window may be showing a frame.
    #[serde(default)]
    pub has_started: bool,
}

impl Options {
    pub fn of(backend: BackendKind) -> Self {
        Self {
            backend,
            debug: false,
            instancing: true,
            culling: true,
            device: String::new(),
            window: None,
            host: None,
            lent_before: 0,
            cache_folder: None,
            has_started: false,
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

    pub(super) fn check_device(&self, name: &str) -> Result<()> {
        let wanted = &self.device;
        ensure!(
            name.to_lowercase().contains(wanted),
            BackendUnavailable,
            "{name} is not the device {wanted:?}"
        );
        Ok(())
    }
}
