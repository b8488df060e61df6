//! The Vulkan loader and instance, validation, and the host's windows.

use std::{
    ffi::{CStr, c_void},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use ash::{ext, khr, vk};

use super::{failure, handle_of};
use crate::{
    error::{Log, Notice, Result, ensure, error},
    gpu::{Options, VulkanHost},
    os::window::Window,
};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";
const NVIDIA: u32 = 0x10DE;

/// NVIDIA's driver has Xlib call it when the display closes, and the loader unloads the driver with
/// the last instance. The host closes its display after that, so one instance is never destroyed.
static IS_ONE_KEPT: AtomicBool = AtomicBool::new(false);

pub struct Instance {
    pub raw: ash::Instance,
    pub surfaces: khr::surface::Instance,
    pub belongs_to_host: bool,
    /// See [`IS_ONE_KEPT`].
    is_kept: AtomicBool,
    entry: ash::Entry,
    extensions: Vec<&'static CStr>,
    /// The validation layer's messenger, with the log that its callback points to.
    messenger: Option<(ext::debug_utils::Instance, vk::DebugUtilsMessengerEXT, Box<Log>)>,
}

unsafe extern "system" fn on_message(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    log: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and `log` is the one that the instance keeps alive.
    let (message, log) = unsafe { ((*data).message_as_c_str(), &*log.cast::<Log>()) };
    log(Notice::Warning(error!(
        Driver,
        "Vulkan: {}",
        message.unwrap_or_default().to_string_lossy()
    )));
    vk::FALSE
}

fn load() -> Result<ash::Entry> {
    // SAFETY: this is the system's Vulkan loader, which stays loaded while the entry lives.
    let entry = unsafe { ash::Entry::load() };
    entry.map_err(|cause| error!(BackendUnavailable, "the Vulkan loader is missing: {cause}"))
}

impl Instance {
    fn from_raw(entry: ash::Entry, raw: ash::Instance, belongs_to_host: bool) -> Self {
        Self {
            surfaces: khr::surface::Instance::new(&entry, &raw),
            raw,
            belongs_to_host,
            is_kept: false.into(),
            entry,
            extensions: Vec::new(),
            messenger: None,
        }
    }

    pub fn adopt(host: &VulkanHost) -> Result<Arc<Self>> {
        // SAFETY: the host promises that these are its loader's function and its instance.
        unsafe {
            let function: Option<vk::PFN_vkGetInstanceProcAddr> = std::mem::transmute(
                std::ptr::with_exposed_provenance::<c_void>(host.get_instance_proc_addr),
            );
            let entry = match function {
                Some(get_instance_proc_addr) => {
                    ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr })
                }
                None => load()?,
            };
            let raw = ash::Instance::load(entry.static_fn(), handle_of(host.instance));
            Ok(Arc::new(Self::from_raw(entry, raw, true)))
        }
    }

    pub fn new(&Options { debug, window, .. }: &Options, log: &Log) -> Result<Arc<Self>> {
        let entry = load()?;
        // SAFETY: the query takes no pointers of ours.
        let version = unsafe { entry.try_enumerate_instance_version() };
        let version = version.ok().flatten().unwrap_or(vk::API_VERSION_1_0);
        let mut layers = Vec::new();
        if debug {
            // SAFETY: the query takes no pointers of ours.
            layers = unsafe { entry.enumerate_instance_layer_properties() }.unwrap_or_default();
        }
        // SAFETY: the query takes no pointers of ours.
        let offered =
            unsafe { entry.enumerate_instance_extension_properties(None) }.unwrap_or_default();
        ensure!(
            version >= vk::API_VERSION_1_1,
            BackendUnavailable,
            "the Vulkan loader is older than 1.1"
        );
        let validate =
            layers.iter().any(|layer| layer.layer_name_as_c_str() == Ok(VALIDATION_LAYER));
        if debug && !validate {
            log(Notice::Warning(error!(
                Unsupported,
                "validation was asked for, but {VALIDATION_LAYER:?} is not installed"
            )));
        }
        let mut extensions =
            vec![khr::surface::NAME, khr::xlib_surface::NAME, khr::win32_surface::NAME];
        // With the Wayland extension, Mesa looks for a compositor, and complains on stderr if there is none.
        if matches!(window, Some(Window::Wayland { .. }))
            || std::env::var_os("WAYLAND_DISPLAY").is_some()
        {
            extensions.push(khr::wayland_surface::NAME);
        }
        // A tool such as RenderDoc offers the debug extension too, with no validation.
        if debug && !validate {
            extensions.push(ext::debug_utils::NAME);
        }
        extensions
            .retain(|name| offered.iter().any(|each| each.extension_name_as_c_str() == Ok(name)));
        if validate {
            extensions.extend([ext::debug_utils::NAME, ext::validation_features::NAME]);
        }

        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let layers = [VALIDATION_LAYER.as_ptr()];
        let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
        let mut features =
            vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
        let application =
            vk::ApplicationInfo::default().engine_name(c"kakan").api_version(vk::API_VERSION_1_1);
        let mut info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(&names);
        if validate {
            info = info.enabled_layer_names(&layers).push_next(&mut features);
        }
        // SAFETY: all that `info` points to is alive.
        let raw = unsafe { entry.create_instance(&info, None) };
        let raw = raw.map_err(|cause| {
            error!(BackendUnavailable, "no Vulkan driver could be started: {cause:?}")
        })?;
        let mut instance = Self::from_raw(entry, raw, false);
        instance.extensions = extensions;
        if validate {
            instance.create_messenger(Box::new(log.clone()))?;
        }
        Ok(Arc::new(instance))
    }

    fn create_messenger(&mut self, log: Box<Log>) -> Result<()> {
        use vk::{
            DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Type,
        };
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(Type::VALIDATION | Type::PERFORMANCE)
            .pfn_user_callback(Some(on_message))
            .user_data(std::ptr::from_ref::<Log>(&log).cast_mut().cast());
        let utils = ext::debug_utils::Instance::new(&self.entry, &self.raw);
        // SAFETY: the extension is enabled, and the boxed log outlives the messenger.
        let messenger =
            unsafe { utils.create_debug_utils_messenger(&info, None) }.map_err(failure)?;
        self.messenger = Some((utils, messenger, log));
        Ok(())
    }

    pub fn validates(&self) -> bool {
        self.messenger.is_some()
    }

    pub fn has_labels(&self) -> bool {
        self.extensions.contains(&ext::debug_utils::NAME)
    }

    pub fn has_windows(&self) -> bool {
        self.extensions.contains(&khr::surface::NAME)
    }

    pub fn devices(&self) -> Vec<vk::PhysicalDevice> {
        // SAFETY: the instance is alive.
        unsafe { self.raw.enumerate_physical_devices() }.unwrap_or_default()
    }

    /// See [`IS_ONE_KEPT`]. Even an NVIDIA device that is not chosen counts: it is asked about the window.
    fn keep_for_xlib(&self) {
        // SAFETY: the device is of this instance.
        let vendor = |device| unsafe { self.raw.get_physical_device_properties(device) }.vendor_id;
        if self.devices().into_iter().any(|device| vendor(device) == NVIDIA)
            && !IS_ONE_KEPT.swap(true, Relaxed)
        {
            self.is_kept.store(true, Relaxed);
            std::mem::forget(self.entry.clone());
        }
    }

    pub fn open_window(self: &Arc<Self>, window: Window) -> Result<WindowSurface> {
        let require = |name: &CStr| {
            ensure!(self.extensions.contains(&name), Window, "the Vulkan driver lacks {name:?}");
            Ok(())
        };
        let raw = match window {
            Window::X11 { display, window } => {
                require(khr::xlib_surface::NAME)?;
                self.keep_for_xlib();
                let info = vk::XlibSurfaceCreateInfoKHR::default()
                    .dpy(display as *mut _)
                    .window(window as _);
                // SAFETY: the extension is enabled, and the host keeps its display and window open.
                unsafe {
                    khr::xlib_surface::Instance::new(&self.entry, &self.raw)
                        .create_xlib_surface(&info, None)
                }
            }
            Window::Wayland { display, surface } => {
                require(khr::wayland_surface::NAME)?;
                let info = vk::WaylandSurfaceCreateInfoKHR::default()
                    .display(display as *mut _)
                    .surface(surface as *mut _);
                // SAFETY: as for X11.
                unsafe {
                    khr::wayland_surface::Instance::new(&self.entry, &self.raw)
                        .create_wayland_surface(&info, None)
                }
            }
            #[cfg(windows)]
            Window::Win32 { window } => {
                use crate::os::win32;
                require(khr::win32_surface::NAME)?;
                let info = vk::Win32SurfaceCreateInfoKHR::default()
                    .hinstance(win32::instance_of(win32::checked(window)?))
                    .hwnd(window as _);
                // SAFETY: as for X11.
                unsafe {
                    khr::win32_surface::Instance::new(&self.entry, &self.raw)
                        .create_win32_surface(&info, None)
                }
            }
            _ => return Err(error!(Window, "Vulkan cannot draw to a GL framebuffer")),
        };
        // For a window that is gone, Mesa 26 answers that it is out of memory.
        let raw =
            raw.map_err(|cause| error!(Window, "Vulkan cannot open the window: {cause:?}"))?;
        Ok(WindowSurface { raw, instance: self.clone() })
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: everything made from the instance holds an `Arc` of it, so all of that is gone.
        unsafe {
            if let Some((utils, messenger, _)) = &self.messenger {
                utils.destroy_debug_utils_messenger(*messenger, None);
            }
            if !self.belongs_to_host && !*self.is_kept.get_mut() {
                self.raw.destroy_instance(None);
            }
        }
    }
}

pub struct WindowSurface {
    pub raw: vk::SurfaceKHR,
    instance: Arc<Instance>,
}

impl WindowSurface {
    pub fn supports_present(&self, device: vk::PhysicalDevice, family: u32) -> bool {
        let queries = &self.instance.surfaces;
        // SAFETY: the device is of the same instance, and has this queue family.
        unsafe { queries.get_physical_device_surface_support(device, family, self.raw) == Ok(true) }
    }

    /// `device` must be able to present here. Fails if it cannot copy to the window, as Vulkan allows.
    pub fn limits(&self, device: vk::PhysicalDevice) -> Result<vk::SurfaceCapabilitiesKHR> {
        let queries = &self.instance.surfaces;
        // SAFETY: the device is of the same instance.
        let limits = unsafe { queries.get_physical_device_surface_capabilities(device, self.raw) };
        let limits = limits.map_err(failure)?;
        ensure!(
            limits.supported_usage_flags.contains(vk::ImageUsageFlags::TRANSFER_DST),
            Window,
            "the driver cannot copy to the window"
        );
        Ok(limits)
    }
}

impl Drop for WindowSurface {
    fn drop(&mut self) {
        // SAFETY: its swapchain is dropped first.
        unsafe { self.instance.surfaces.destroy_surface(self.raw, None) };
    }
}
