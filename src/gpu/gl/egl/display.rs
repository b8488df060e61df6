//! EGL itself, and its displays.

use std::{
    collections::BTreeMap,
    ffi::{CStr, c_int, c_void},
    ptr::{null, null_mut},
    sync::{Mutex, OnceLock},
};

use khronos_egl as egl;
use libloading::Library;

use super::unavailable;
use crate::{
    error::{Result, error},
    os::{heap, thread::lock, window::Window},
};

pub type Egl = egl::DynamicInstance<egl::EGL1_4>;

/// The default display, which is all that an EGL of version 1.4 need have.
const NO_PLATFORM: u32 = 0;
const PLATFORM_DEVICE: u32 = 0x313F;
const PLATFORM_X11: u32 = 0x31D5;
const PLATFORM_WAYLAND: u32 = 0x31D8;
const PLATFORM_SURFACELESS: u32 = 0x31DD;

/// The library is never unloaded: drivers leave thread-local destructors behind.
pub fn egl() -> Result<&'static Egl> {
    static EGL: OnceLock<Result<Egl>> = OnceLock::new();
    let load = || {
        // SAFETY: this is the system's EGL.
        let loaded = unsafe { Egl::load_required() };
        loaded.map_err(|cause| error!(BackendUnavailable, "EGL is missing: {cause}"))
    };
    EGL.get_or_init(load).as_ref().map_err(Clone::clone)
}

/// Whether the display has the extension. With no display, this asks for a client extension.
fn has(egl: &Egl, display: Option<egl::Display>, extension: &str) -> bool {
    let all = egl.query_string(display, egl::EXTENSIONS);
    all.is_ok_and(|all| all.to_string_lossy().split(' ').any(|each| each == extension))
}

/// Where a context could be made: a platform, and its display or device.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ContextSource(u32, usize);

impl ContextSource {
    pub fn of(window: Window) -> Result<Self> {
        match window {
            Window::X11 { display, .. } => Ok(Self(PLATFORM_X11, display)),
            Window::Wayland { display, .. } => Ok(Self(PLATFORM_WAYLAND, display)),
            _ => Err(error!(Window, "a GL framebuffer needs the host's `gl`")),
        }
    }

    pub fn has_windows(self) -> bool {
        matches!(self.0, PLATFORM_X11 | PLATFORM_WAYLAND)
    }

    /// A window has one source, its display. With no window, each device is a source.
    pub fn all(window: Option<Window>) -> Result<Vec<Self>> {
        let egl = egl()?;
        if let Some(window) = window {
            return Ok(vec![Self::of(window)?]);
        }
        let mut devices = [null_mut(); 16];
        let mut count = 0;
        let lists = ["EGL_EXT_device_enumeration", "EGL_EXT_device_base"];
        if lists.iter().any(|extension| has(egl, None, extension))
            && let Some(query) = egl.get_proc_address("eglQueryDevicesEXT")
        {
            // SAFETY: this is its signature, and the array has that much room.
            unsafe {
                let query: unsafe extern "system" fn(c_int, *mut *mut c_void, *mut c_int) -> u32 =
                    std::mem::transmute(query);
                query(devices.len() as c_int, devices.as_mut_ptr(), &mut count);
            }
        }
        let devices = devices
            .into_iter()
            .take(count as usize)
            .map(|device| Self(PLATFORM_DEVICE, device as usize));
        let first = if has(egl, None, "EGL_MESA_platform_surfaceless") {
            Some(PLATFORM_SURFACELESS)
        } else {
            (count == 0).then_some(NO_PLATFORM)
        };
        Ok(first.map(|platform| Self(platform, 0)).into_iter().chain(devices).collect())
    }
}

/// EGL has one display for each source in the whole process, and does not count its users.
pub struct Display {
    pub egl: &'static Egl,
    pub raw: egl::Display,
    /// Whether EGL can look up the functions of GL itself, and not only those of extensions.
    knows_all_functions: bool,
}

/// How many of kakan's contexts use each window system's display that kakan initialised. Those
/// must be terminated, since the host's connection will close. Others are left as they are.
static USERS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

impl Display {
    pub fn open(source @ ContextSource(platform, native): ContextSource) -> Result<Self> {
        let egl = egl()?;
        let has_platform = platform != NO_PLATFORM && has(egl, None, "EGL_EXT_platform_base");
        // SAFETY: this is its signature, and `native` is the host's display or EGL's own device.
        let raw = unsafe {
            match egl.get_proc_address("eglGetPlatformDisplayEXT").filter(|_| has_platform) {
                Some(get) => {
                    let get: unsafe extern "system" fn(u32, usize, *const c_int) -> *mut c_void =
                        std::mem::transmute(get);
                    Some(egl::Display::from_ptr(get(platform, native, null())))
                }
                None => egl.get_display(native as *mut c_void),
            }
        };
        let raw = raw.filter(|raw| !raw.as_ptr().is_null()).ok_or_else(|| {
            error!(BackendUnavailable, "no EGL driver is installed, or none for this window system")
        })?;
        let mut users = lock(&USERS);
        let is_new = egl.query_string(Some(raw), egl::VERSION).is_err();
        let version = egl.initialize(raw).map_err(unavailable("start a driver"))?;
        if is_new && source.has_windows() {
            users.insert(raw.as_ptr() as usize, 0);
        }
        users.entry(raw.as_ptr() as usize).and_modify(|count| *count += 1);
        let knows_all_functions =
            version >= (1, 5) || has(egl, Some(raw), "EGL_KHR_get_all_proc_addresses");
        Ok(Self { egl, raw, knows_all_functions })
    }

    pub fn has(&self, extension: &str) -> bool {
        has(self.egl, Some(self.raw), extension)
    }

    /// The address of a GL function. Only ES drivers are old enough to need a look in their library.
    pub fn address(&self, name: &CStr, is_es: bool) -> *const c_void {
        static ES: OnceLock<Option<Library>> = OnceLock::new();
        // SAFETY: this is the system's ES, which is never unloaded, and the symbol is only taken
        // as an address.
        let exported = || unsafe {
            let library = ES.get_or_init(|| Library::new("libGLESv2.so.2").ok()).as_ref()?;
            Some(*library.get::<*const c_void>(name.to_bytes_with_nul()).ok()?)
        };
        if is_es
            && !self.knows_all_functions
            && let Some(address) = exported()
        {
            return address;
        }
        let function = name.to_str().ok().and_then(|name| self.egl.get_proc_address(name));
        function.map_or(null(), |function| function as *const c_void)
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        let mut users = lock(&USERS);
        let key = self.raw.as_ptr() as usize;
        users.entry(key).and_modify(|count| *count -= 1);
        if users.get(&key) == Some(&0) {
            users.remove(&key);
            heap::free_if_empty(&mut users);
            _ = self.egl.terminate(self.raw);
        }
    }
}
