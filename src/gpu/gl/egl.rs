//! kakan's own GL context and its windows, through EGL.
//!
//! The context is current only during a turn. So any thread can render, several contexts can share
//! one, and an EGL context of the host's is current again afterwards.

use std::{
    collections::BTreeMap,
    ffi::{CStr, c_int, c_void},
    ptr::null_mut,
    sync::{Mutex, OnceLock},
};

use khronos_egl as egl;
use libloading::Library;

use crate::{
    error::{Code, Error, Result, ensure, error},
    os::{thread::lock, wayland::FrameClock, window::Window, x11},
    resources::{BackendKind, Vsync},
};

type Egl = egl::DynamicInstance<egl::EGL1_4>;

const ES_RESET_NOTIFICATION_STRATEGY: egl::Int = 0x3138;
const PLATFORM_DEVICE: u32 = 0x313F;
const PLATFORM_X11: u32 = 0x31D5;
const PLATFORM_WAYLAND: u32 = 0x31D8;
const PLATFORM_SURFACELESS: u32 = 0x31DD;

/// It is never unloaded: drivers leave thread-local destructors behind.
fn egl() -> Result<&'static Egl> {
    static EGL: OnceLock<Result<Egl>> = OnceLock::new();
    let load = || {
        // SAFETY: this is the system's EGL.
        let loaded = unsafe { Egl::load_required() };
        loaded.map_err(|cause| error!(BackendUnavailable, "EGL is missing: {cause}"))
    };
    EGL.get_or_init(load).as_ref().map_err(Clone::clone)
}

fn unavailable(what: &'static str) -> impl Fn(egl::Error) -> Error {
    move |cause| error!(BackendUnavailable, "EGL cannot {what}: {cause:?}")
}

fn window_failure(cause: egl::Error) -> Error {
    match cause {
        egl::Error::ContextLost => error!(DeviceLost, "the GL context was lost"),
        _ => error!(Window, "EGL cannot draw to the window: {cause:?}"),
    }
}

/// Where a context could be made: a platform, and its display or device.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place(u32, usize);

impl Place {
    fn of(window: Window) -> Result<Self> {
        match window {
            Window::X11 { display, .. } => Ok(Self(PLATFORM_X11, display)),
            Window::Wayland { display, .. } => Ok(Self(PLATFORM_WAYLAND, display)),
            _ => Err(error!(Window, "a GL framebuffer needs the host's `gl`")),
        }
    }

    /// A window decides its place. With none, each device is one.
    pub fn all(window: Option<Window>) -> Result<Vec<Self>> {
        let egl = egl()?;
        if let Some(window) = window {
            return Ok(vec![Self::of(window)?]);
        }
        let (mut devices, mut count) = ([null_mut(); 16], 0);
        if let Some(query) = egl.get_proc_address("eglQueryDevicesEXT") {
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
        Ok([Self(PLATFORM_SURFACELESS, 0)].into_iter().chain(devices).collect())
    }
}

/// EGL has one display for each place in the whole process, and does not count its users.
struct Display {
    egl: &'static Egl,
    raw: egl::Display,
}

/// How many of kakan's contexts use each window system's display that kakan initialised. Those
/// must be terminated, since the host's connection will close. Others are left as they are.
static USERS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

impl Display {
    fn open(Place(platform, native): Place) -> Result<Self> {
        let egl = egl()?;
        let missing = || {
            error!(BackendUnavailable, "no EGL driver is installed, or none for this window system")
        };
        let get = egl.get_proc_address("eglGetPlatformDisplayEXT").ok_or_else(missing)?;
        // SAFETY: this is its signature, and `native` is the host's display or EGL's own device.
        let raw = unsafe {
            let get: unsafe extern "system" fn(u32, usize, *const c_int) -> *mut c_void =
                std::mem::transmute(get);
            egl::Display::from_ptr(get(platform, native, std::ptr::null()))
        };
        if raw.as_ptr().is_null() {
            return Err(missing());
        }
        let mut users = lock(&USERS);
        let is_new = egl.query_string(Some(raw), egl::VERSION).is_err();
        egl.initialize(raw).map_err(unavailable("start a driver"))?;
        if is_new && matches!(platform, PLATFORM_X11 | PLATFORM_WAYLAND) {
            users.insert(raw.as_ptr() as usize, 0);
        }
        users.entry(raw.as_ptr() as usize).and_modify(|count| *count += 1);
        Ok(Self { egl, raw })
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        let (mut users, key) = (lock(&USERS), self.raw.as_ptr() as usize);
        users.entry(key).and_modify(|count| *count -= 1);
        if users.get(&key) == Some(&0) {
            users.remove(&key);
            _ = self.egl.terminate(self.raw);
        }
    }
}

/// What the host had current on this thread.
struct Current {
    api: egl::Enum,
    context: Option<(egl::Display, egl::Context)>,
    surfaces: [Option<egl::Surface>; 2],
}

pub struct Context {
    display: Display,
    place: Place,
    api: egl::Enum,
    config: egl::Config,
    raw: egl::Context,
    /// A surface to be current with, where the driver needs one.
    stand_in: Option<egl::Surface>,
    before: Option<Current>,
}

impl Context {
    /// It may be entered already.
    pub fn new(place: Place, tier: BackendKind, debug: bool) -> Result<Self> {
        let display = Display::open(place)?;
        let egl = display.egl;
        let (api, kind, version): (_, _, &[egl::Int]) = match tier {
            BackendKind::Gl => (
                egl::OPENGL_API,
                egl::OPENGL_BIT,
                &[egl::CONTEXT_MAJOR_VERSION, 3, egl::CONTEXT_MINOR_VERSION, 3],
            ),
            BackendKind::Gl21 => (egl::OPENGL_API, egl::OPENGL_BIT, &[]),
            BackendKind::Gles => {
                (egl::OPENGL_ES_API, egl::OPENGL_ES2_BIT, &[egl::CONTEXT_CLIENT_VERSION, 3])
            }
            _ => (egl::OPENGL_ES_API, egl::OPENGL_ES2_BIT, &[egl::CONTEXT_CLIENT_VERSION, 2]),
        };
        let has_windows = matches!(place.0, PLATFORM_X11 | PLATFORM_WAYLAND);
        let surfaces = if has_windows { egl::WINDOW_BIT } else { egl::PBUFFER_BIT };
        let wanted = [
            egl::RENDERABLE_TYPE,
            kind,
            egl::SURFACE_TYPE,
            surfaces,
            egl::RED_SIZE,
            8,
            egl::GREEN_SIZE,
            8,
            egl::BLUE_SIZE,
            8,
            egl::NONE,
        ];
        let mut configs = Vec::with_capacity(256);
        egl.choose_config(display.raw, &wanted, &mut configs)
            .map_err(unavailable("list its formats"))?;
        // Deeper ones come first, and alpha would make a Wayland window see-through.
        let bits = |config: egl::Config, channel: egl::Int| {
            egl.get_config_attrib(display.raw, config, channel).unwrap_or(0)
        };
        let config = configs.into_iter().min_by_key(|&config| {
            let lacks_stand_in = bits(config, egl::SURFACE_TYPE) & egl::PBUFFER_BIT == 0;
            (bits(config, egl::RED_SIZE), bits(config, egl::ALPHA_SIZE), lacks_stand_in)
        });
        let config = config
            .ok_or_else(|| error!(BackendUnavailable, "EGL has no format of 8 bits a channel"))?;

        let hosts_api = egl.query_api();
        // Without the first, a reset of the GPU would go unseen. An older driver knows neither.
        let strategy = if api == egl::OPENGL_API {
            egl::CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY
        } else {
            ES_RESET_NOTIFICATION_STRATEGY
        };
        let (resets, checks) =
            ([strategy, egl::LOSE_CONTEXT_ON_RESET], [egl::CONTEXT_OPENGL_DEBUG, debug.into()]);
        let create = |wishes: &[&[egl::Int]]| {
            egl.create_context(
                display.raw,
                config,
                None,
                &[version, &wishes.concat(), &[egl::NONE]].concat(),
            )
        };
        let raw = egl.bind_api(api).and_then(|()| {
            (create(&[&resets, &checks]).or_else(|_| create(&[&resets])))
                .or_else(|_| create(&[&checks]))
                .or_else(|_| create(&[]))
        });
        _ = egl.bind_api(hosts_api);
        let raw = raw.map_err(unavailable("make a context of this version"))?;
        let mut context = Self { display, place, api, config, raw, stand_in: None, before: None };
        if context.enter().is_err_and(|error| error.code() != Code::WrongThread) {
            let made = egl.create_pbuffer_surface(
                context.display.raw,
                config,
                &[egl::WIDTH, 1, egl::HEIGHT, 1, egl::NONE],
            );
            context.stand_in = Some(made.map_err(unavailable("make a context current"))?);
        }
        Ok(context)
    }

    pub fn address(&self, name: &CStr) -> *const c_void {
        self.display
            .egl
            .get_proc_address(&name.to_string_lossy())
            .map_or(std::ptr::null(), |function| function as *const c_void)
    }

    fn use_surface(&self, surface: Option<egl::Surface>) -> Result<(), egl::Error> {
        let surface = surface.or(self.stand_in);
        self.display.egl.make_current(self.display.raw, surface, surface, Some(self.raw))
    }

    pub fn enter(&mut self) -> Result<()> {
        if self.before.is_some() {
            return Ok(());
        }
        let egl = self.display.egl;
        self.before = Some(Current {
            api: egl.query_api(),
            context: egl.get_current_display().zip(egl.get_current_context()),
            surfaces: [egl::DRAW, egl::READ].map(|which| egl.get_current_surface(which)),
        });
        let entered = egl.bind_api(self.api).and_then(|()| self.use_surface(None)).map_err(|cause| match cause {
            egl::Error::BadAccess => error!(WrongThread, "a GLX context is current on this thread; lend it to kakan as `gl`, or release it"),
            egl::Error::ContextLost => window_failure(cause),
            _ => error!(Driver, "EGL cannot make the context current: {cause:?}"),
        });
        entered.inspect_err(|_| self.leave())
    }

    pub fn leave(&mut self) {
        let (Some(Current { api, context, surfaces: [draw, read] }), egl) =
            (self.before.take(), self.display.egl)
        else {
            return;
        };
        _ = egl.make_current(self.display.raw, None, None, None);
        _ = egl.bind_api(api);
        if let Some((display, context)) = context {
            _ = egl.make_current(display, draw, read, Some(context));
        }
    }

    pub fn open_window(&self, window: Window, size: (u32, u32)) -> Result<WindowSurface> {
        ensure!(
            Place::of(window)? == self.place,
            Window,
            "on GL, every window must be of the display that the context's first surface has"
        );
        let (wayland, native) = match window {
            Window::Wayland { surface, .. } => {
                let made = WaylandWindow::new(surface, size)?;
                let native = made.raw;
                (Some(made), native)
            }
            Window::X11 { display, window } => {
                // Mesa would crash.
                ensure!(
                    x11::window_exists(display, window),
                    Window,
                    "window is {window:#x}, which the X server does not know"
                );
                (None, window as usize as *mut c_void)
            }
            _ => unreachable!("it has no place"),
        };
        let (Display { egl, raw: display }, clock) = (&self.display, FrameClock::of(window)?);
        // SAFETY: the window is of this display, and the host keeps it open.
        let raw = unsafe { egl.create_window_surface(*display, self.config, native, None) }
            .map_err(window_failure)?;
        Ok(WindowSurface { egl, display: *display, raw, wayland, clock, interval: None })
    }

    /// Makes the window the default framebuffer, and gives its size. On Wayland that is `size`.
    pub fn draw_to(&self, window: &mut WindowSurface, size: (u32, u32)) -> Result<(u32, u32)> {
        window.wayland.iter().for_each(|wayland| wayland.resize(size));
        self.use_surface(Some(window.raw)).map_err(window_failure)?;
        let side = |which: egl::Int| {
            window.egl.query_surface(window.display, window.raw, which).map(|side| side as u32)
        };
        if window.wayland.is_some() {
            Ok(size)
        } else {
            side(egl::WIDTH)
                .and_then(|width| Ok((width, side(egl::HEIGHT)?)))
                .map_err(window_failure)
        }
    }

    /// Follows [`Context::draw_to`].
    pub fn swap(&self, window: &mut WindowSurface, vsync: Vsync) -> Result<()> {
        let interval = egl::Int::from(vsync == Vsync::On && window.clock.is_none());
        if window.interval.replace(interval) != Some(interval) {
            window.egl.swap_interval(window.display, interval).map_err(window_failure)?;
        }
        if let (Some(clock), Vsync::On) = (&mut window.clock, vsync) {
            clock.wait_for_turn();
        }
        window.egl.swap_buffers(window.display, window.raw).map_err(window_failure)
    }

    /// A surface that is current would be destroyed only later, after its window.
    pub fn close_window(&self, window: WindowSurface) {
        _ = self.use_surface(None);
        drop(window);
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.leave();
        let Display { egl, raw: display } = self.display;
        self.stand_in.into_iter().for_each(|surface| _ = egl.destroy_surface(display, surface));
        _ = egl.destroy_context(display, self.raw);
    }
}

/// It is dropped before its context.
pub struct WindowSurface {
    egl: &'static Egl,
    display: egl::Display,
    raw: egl::Surface,
    wayland: Option<WaylandWindow>,
    clock: Option<FrameClock>,
    interval: Option<egl::Int>,
}

impl Drop for WindowSurface {
    fn drop(&mut self) {
        _ = self.egl.destroy_surface(self.display, self.raw);
    }
}

/// A `wl_egl_window`, which gives a Wayland surface a size.
struct WaylandWindow {
    raw: *mut c_void,
    resize: unsafe extern "C" fn(*mut c_void, c_int, c_int, c_int, c_int),
    destroy: unsafe extern "C" fn(*mut c_void),
    _library: Library,
}

impl WaylandWindow {
    fn new(surface: usize, (width, height): (u32, u32)) -> Result<Self> {
        // SAFETY: these are libwayland's own signatures, and the host keeps its surface alive.
        let open = || unsafe {
            let library = Library::new("libwayland-egl.so.1")?;
            let create: unsafe extern "C" fn(usize, c_int, c_int) -> *mut c_void =
                *library.get(b"wl_egl_window_create")?;
            let (resize, destroy) =
                (*library.get(b"wl_egl_window_resize")?, *library.get(b"wl_egl_window_destroy")?);
            Ok(Self {
                raw: create(surface, width.max(1) as c_int, height.max(1) as c_int),
                resize,
                destroy,
                _library: library,
            })
        };
        open().map_err(|cause: libloading::Error| error!(Window, "{cause}"))
    }

    fn resize(&self, (width, height): (u32, u32)) {
        // SAFETY: the window is alive.
        unsafe { (self.resize)(self.raw, width as c_int, height as c_int, 0, 0) };
    }
}

impl Drop for WaylandWindow {
    fn drop(&mut self) {
        if !self.raw.is_null() {
            // SAFETY: its EGL surface is gone.
            unsafe { (self.destroy)(self.raw) };
        }
    }
}
