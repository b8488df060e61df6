//! kakan's own GL context and its windows, through EGL.
//!
//! The context is current only during a turn. So any thread can render, several contexts can share
//! one, and an EGL context of the host's is current again afterwards.

mod display;

use std::ffi::{CStr, c_int, c_void};

use khronos_egl as egl;
use libloading::Library;

pub use self::display::ContextSource;
use self::display::{Display, Egl};
use crate::{
    error::{Code, Error, Result, ensure, error},
    os::{wayland::FrameClock, window::Window, x11},
    resources::{BackendKind, Vsync},
};

const ES_RESET_NOTIFICATION_STRATEGY: egl::Int = 0x3138;

fn unavailable(what: &'static str) -> impl Fn(egl::Error) -> Error {
    move |cause| error!(BackendUnavailable, "EGL cannot {what}: {cause:?}")
}

fn window_failure(cause: egl::Error) -> Error {
    match cause {
        egl::Error::ContextLost => error!(DeviceLost, "the GL context was lost"),
        _ => error!(Window, "EGL cannot draw to the window: {cause:?}"),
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
    source: ContextSource,
    api: egl::Enum,
    config: egl::Config,
    raw: egl::Context,
    /// A surface to be current with, where the driver needs one.
    dummy_surface: Option<egl::Surface>,
    before: Option<Current>,
}

impl Context {
    /// The new context may be current already.
    pub fn new(source: ContextSource, tier: BackendKind, debug: bool) -> Result<Self> {
        let display = Display::open(source)?;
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
        let surfaces = if source.has_windows() { egl::WINDOW_BIT } else { egl::PBUFFER_BIT };
        let wanted = [
            [egl::RENDERABLE_TYPE, kind],
            [egl::SURFACE_TYPE, surfaces],
            [egl::RED_SIZE, 8],
            [egl::GREEN_SIZE, 8],
            [egl::BLUE_SIZE, 8],
        ];
        let wanted = [wanted.as_flattened(), &[egl::NONE]].concat();
        let mut configs = Vec::with_capacity(256);
        egl.choose_config(display.raw, &wanted, &mut configs)
            .map_err(unavailable("list its formats"))?;
        // EGL lists deeper formats first, and alpha would make a Wayland window see-through.
        let bits = |config: egl::Config, channel: egl::Int| {
            egl.get_config_attrib(display.raw, config, channel).unwrap_or(0)
        };
        let config = configs.into_iter().min_by_key(|&config| {
            let lacks_pbuffer = bits(config, egl::SURFACE_TYPE) & egl::PBUFFER_BIT == 0;
            let lacks_tier = tier == BackendKind::Gles
                && bits(config, egl::RENDERABLE_TYPE) & egl::OPENGL_ES3_BIT == 0;
            (lacks_tier, bits(config, egl::RED_SIZE), bits(config, egl::ALPHA_SIZE), lacks_pbuffer)
        });
        let config = config
            .ok_or_else(|| error!(BackendUnavailable, "EGL has no format of 8 bits a channel"))?;

        let hosts_api = egl.query_api();
        // Without `resets`, a GPU reset would go unseen. An older driver knows neither it nor `checks`.
        let strategy = if api == egl::OPENGL_API {
            egl::CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY
        } else {
            ES_RESET_NOTIFICATION_STRATEGY
        };
        let resets = [strategy, egl::LOSE_CONTEXT_ON_RESET];
        let checks = [egl::CONTEXT_OPENGL_DEBUG, debug.into()];
        let create = |optional: &[&[egl::Int]]| {
            let attributes = [version, &optional.concat(), &[egl::NONE]].concat();
            egl.create_context(display.raw, config, None, &attributes)
        };
        let raw = egl.bind_api(api).and_then(|()| {
            (create(&[&resets, &checks]).or_else(|_| create(&[&resets])))
                .or_else(|_| create(&[&checks]))
                .or_else(|_| create(&[]))
        });
        _ = egl.bind_api(hosts_api);
        let raw = raw.map_err(unavailable("make a context of this version"))?;
        let mut context =
            Self { display, source, api, config, raw, dummy_surface: None, before: None };
        if context.enter().is_err_and(|error| error.code() != Code::WrongThread) {
            let size = [egl::WIDTH, 1, egl::HEIGHT, 1, egl::NONE];
            let made = egl.create_pbuffer_surface(context.display.raw, config, &size);
            context.dummy_surface = Some(made.map_err(unavailable("make a context current"))?);
        }
        Ok(context)
    }

    pub fn address(&self, name: &CStr) -> *const c_void {
        self.display.address(name, self.api == egl::OPENGL_ES_API)
    }

    fn use_surface(&self, surface: Option<egl::Surface>) -> Result<(), egl::Error> {
        let surface = surface.or(self.dummy_surface);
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
        let entered = egl.bind_api(self.api).and_then(|()| self.use_surface(None));
        let Err(cause) = entered else { return Ok(()) };
        self.leave();
        Err(match cause {
            egl::Error::BadAccess => error!(
                WrongThread,
                "a GLX context is current on this thread; lend it to kakan as `gl`, or release it"
            ),
            egl::Error::ContextLost => window_failure(cause),
            _ => error!(Driver, "EGL cannot make the context current: {cause:?}"),
        })
    }

    pub fn leave(&mut self) {
        let Some(Current { api, context, surfaces: [draw, read] }) = self.before.take() else {
            return;
        };
        let egl = self.display.egl;
        _ = egl.make_current(self.display.raw, None, None, None);
        _ = egl.bind_api(api);
        if let Some((display, context)) = context {
            _ = egl.make_current(display, draw, read, Some(context));
        }
    }

    pub fn open_window(&self, window: Window, size: (u32, u32)) -> Result<WindowSurface> {
        ensure!(
            ContextSource::of(window)? == self.source,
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
                // Mesa would crash on an unknown window.
                ensure!(
                    x11::window_exists(display, window),
                    Window,
                    "window is {window:#x}, which the X server does not know"
                );
                (None, window as usize as *mut c_void)
            }
            _ => unreachable!("it has no place"),
        };
        let Display { egl, raw: display, .. } = &self.display;
        let clock = FrameClock::of(window)?;
        // SAFETY: the window is of this display, and the host keeps it open.
        let raw = unsafe { egl.create_window_surface(*display, self.config, native, None) }
            .map_err(window_failure)?;
        Ok(WindowSurface { egl, display: *display, raw, wayland, clock, interval: None })
    }

    /// Makes the window the default framebuffer, and gives its size. On Wayland that is `size`.
    pub fn draw_to(&self, window: &mut WindowSurface, size: (u32, u32)) -> Result<(u32, u32)> {
        if let Some(wayland) = &window.wayland {
            wayland.resize(size);
        }
        self.use_surface(Some(window.raw)).map_err(window_failure)?;
        if window.wayland.is_some() {
            return Ok(size);
        }
        let side = |which| {
            window.egl.query_surface(window.display, window.raw, which).map_err(window_failure)
        };
        Ok((side(egl::WIDTH)? as u32, side(egl::HEIGHT)? as u32))
    }

    /// Call this after [`Context::draw_to`].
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
        let Display { egl, raw: display, .. } = self.display;
        if let Some(surface) = self.dummy_surface {
            _ = egl.destroy_surface(display, surface);
        }
        _ = egl.destroy_context(display, self.raw);
    }
}

/// A window surface must be dropped before its context.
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
            let resize = *library.get(b"wl_egl_window_resize")?;
            let destroy = *library.get(b"wl_egl_window_destroy")?;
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
