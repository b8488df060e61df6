//! kakan's own GL context and its windows, through EGL.
//!
//! Any thread can render, and a context of the host's is current again after each turn. On a thread that has none,
//! kakan's may stay current: see `staying`.

mod config;
mod display;
mod thread_exit;
mod window;

use std::{
    ffi::{CStr, c_void},
    sync::Arc,
};

use khronos_egl as egl;

pub use self::{display::ContextSource, window::WindowSurface};
use self::{display::Display, thread_exit::IsOpen};
use super::staying::{self, Entered};
use crate::{
    error::{Code, Error, Result, ensure, error},
    os::{
        thread::{ThreadId, lock},
        window::Window,
    },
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

/// The handle of this thread's context, or 0.
pub fn current_context() -> usize {
    let context = display::egl().ok().and_then(|egl| egl.get_current_context());
    context.map_or(0, |context| context.as_ptr().addr())
}

/// A thread with a context of EGL's is refused one of GLX's, with an X error that ends the process. GLX loads
/// its vendor's library on first use.
fn is_glx_in_use() -> bool {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let maps = String::from_utf8_lossy(&maps);
    maps.contains("/libGLX.so") && maps.contains("/libGLX_")
}

/// What the host had current on this thread.
struct Current {
    api: egl::Enum,
    context: Option<(egl::Display, egl::Context)>,
    surfaces: [Option<egl::Surface>; 2],
}

/// A context, with a surface to be current with where the driver needs one.
#[derive(Clone, Copy)]
struct Handles {
    context: egl::Context,
    dummy_surface: Option<egl::Surface>,
}

pub struct Context {
    is_open: IsOpen,
    /// Whether the host uses GLX. It is found out when the context first might stay.
    has_glx: Option<bool>,
    display: Display,
    source: ContextSource,
    tier: BackendKind,
    api: egl::Enum,
    config: egl::Config,
    /// Whether the context takes surfaces of any config.
    has_no_config: bool,
    attributes: Vec<egl::Int>,
    handles: Handles,
    /// Those that were left on other threads. They are kept, so that no context of the host's gets their handles.
    earlier: Vec<Handles>,
    /// Set during a turn.
    before: Option<Current>,
    /// The thread on which the context was left current.
    stayed_on: Option<ThreadId>,
}

impl Context {
    /// The new context may be current already. `window` is the one that `source` is of.
    pub fn new(
        source: ContextSource,
        window: Option<Window>,
        tier: BackendKind,
        debug: bool,
    ) -> Result<Self> {
        use egl::{CONTEXT_MAJOR_VERSION as MAJOR, CONTEXT_MINOR_VERSION as MINOR};
        let display = Display::open(source)?;
        let egl = display.egl;
        // Some drivers give just the version that is asked for, so the one with compute is tried first.
        let (api, versions): (_, &[&[egl::Int]]) = match tier {
            BackendKind::Gl => (egl::OPENGL_API, &[&[MAJOR, 4, MINOR, 3], &[MAJOR, 3, MINOR, 3]]),
            BackendKind::Gl21 => (egl::OPENGL_API, &[&[]]),
            BackendKind::Gles => (egl::OPENGL_ES_API, &[&[MAJOR, 3, MINOR, 1], &[MAJOR, 3]]),
            _ => (egl::OPENGL_ES_API, &[&[MAJOR, 2]]),
        };
        let config = config::choose(&display, tier, window)?;
        let has_no_config = window.is_some() && display.has("EGL_KHR_no_config_context");

        let hosts_api = egl.query_api();
        // Without `resets`, a GPU reset would go unseen. An older driver knows neither it nor `checks`.
        let strategy = if api == egl::OPENGL_API {
            egl::CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY
        } else {
            ES_RESET_NOTIFICATION_STRATEGY
        };
        let resets = [strategy, egl::LOSE_CONTEXT_ON_RESET];
        let checks = [egl::CONTEXT_OPENGL_DEBUG, debug.into()];
        let create = |version: &[egl::Int], optional: &[&[egl::Int]]| {
            let attributes = [version, &optional.concat(), &[egl::NONE]].concat();
            let made = egl.create_context(
                display.raw,
                context_config(config, has_no_config),
                None,
                &attributes,
            );
            made.map(|context| (context, attributes))
        };
        let create_any = |version: &[egl::Int]| {
            (create(version, &[&resets, &checks]).or_else(|_| create(version, &[&resets])))
                .or_else(|_| create(version, &[&checks]))
                .or_else(|_| create(version, &[]))
        };
        let made = egl.bind_api(api).and_then(|()| {
            versions[1..]
                .iter()
                .fold(create_any(versions[0]), |made, older| made.or_else(|_| create_any(older)))
        });
        _ = egl.bind_api(hosts_api);
        let (context, attributes) = made.map_err(unavailable("make a context of this version"))?;
        let mut context = Self {
            is_open: Arc::new(true.into()),
            has_glx: None,
            display,
            source,
            tier,
            api,
            config,
            has_no_config,
            attributes,
            handles: Handles { context, dummy_surface: None },
            earlier: Vec::new(),
            before: None,
            stayed_on: None,
        };
        if context.enter().is_err_and(|error| error.code() != Code::WrongThread) {
            let made = context.create_dummy_surface();
            context.handles.dummy_surface =
                Some(made.map_err(unavailable("make a context current"))?);
        }
        Ok(context)
    }

    fn create_dummy_surface(&self) -> Result<egl::Surface, egl::Error> {
        let size = [egl::WIDTH, 1, egl::HEIGHT, 1, egl::NONE];
        self.display.egl.create_pbuffer_surface(self.display.raw, self.config, &size)
    }

    pub fn address(&self, name: &CStr) -> *const c_void {
        self.display.address(name, self.api == egl::OPENGL_ES_API)
    }

    fn is_current(&self) -> bool {
        self.display.egl.get_current_context() == Some(self.handles.context)
    }

    fn use_surface(&self, surface: Option<egl::Surface>) -> Result<(), egl::Error> {
        let Display { egl, raw: display, .. } = self.display;
        let surface = surface.or(self.handles.dummy_surface);
        if self.is_current() && egl.get_current_surface(egl::DRAW) == surface {
            return Ok(());
        }
        egl.make_current(display, surface, surface, Some(self.handles.context))
    }

    fn is_ours(&self, context: egl::Context) -> bool {
        self.earlier.iter().chain([&self.handles]).any(|each| each.context == context)
    }

    /// Whether another thread may still have the context current.
    pub fn is_on_other_thread(&self) -> bool {
        self.stayed_on.is_some_and(|thread| thread != ThreadId::current())
    }

    pub fn enter(&mut self) -> Result<Entered> {
        if self.before.is_some() {
            return Ok(Entered::Same);
        }
        let egl = self.display.egl;
        let hosts = egl.get_current_context().filter(|&context| !self.is_ours(context));
        self.before = Some(Current {
            api: egl.query_api(),
            context: hosts.and_then(|context| Some((egl.get_current_display()?, context))),
            surfaces: [egl::DRAW, egl::READ]
                .map(|which| hosts.and_then(|_| egl.get_current_surface(which))),
        });
        let bound = egl.bind_api(self.api);
        if bound.is_ok() && self.is_current() {
            return Ok(Entered::Same);
        }
        let entered = match bound.and_then(|()| self.use_surface(None)) {
            Err(egl::Error::BadAccess) if self.is_on_other_thread() => {
                self.replace().map(|()| Entered::New)
            }
            other => other.map(|()| Entered::Same),
        };
        if entered.is_ok() {
            self.stayed_on = None;
        } else {
            self.leave(false);
        }
        entered.map_err(|cause| match cause {
            egl::Error::BadAccess => error!(
                WrongThread,
                "a GLX context is current on this thread; lend it to kakan as `gl`, or release it"
            ),
            egl::Error::ContextLost => window_failure(cause),
            _ => error!(Driver, "EGL cannot make the context current: {cause:?}"),
        })
    }

    /// Goes on in a new context that shares the objects, and makes that current.
    fn replace(&mut self) -> Result<(), egl::Error> {
        let Display { egl, raw: display, .. } = self.display;
        let old = self.handles;
        let config = context_config(self.config, self.has_no_config);
        let context = egl.create_context(display, config, Some(old.context), &self.attributes)?;
        let dummy_surface = old.dummy_surface.and_then(|_| self.create_dummy_surface().ok());
        self.handles = Handles { context, dummy_surface };
        let outcome = self.use_surface(None);
        if outcome.is_ok() {
            self.earlier.push(old);
        } else {
            let unused = std::mem::replace(&mut self.handles, old);
            self.destroy(unused);
        }
        outcome
    }

    /// Ends a turn, and says whether the context is still current. That needs `may_stay`.
    pub fn leave(&mut self, may_stay: bool) -> bool {
        let Some(Current { api, context, surfaces: [draw, read] }) = self.before.take() else {
            return false;
        };
        let Display { egl, raw: display, .. } = self.display;
        let stays = may_stay
            && context.is_none()
            && !*self.has_glx.get_or_insert_with(is_glx_in_use)
            && (self.stayed_on.is_some()
                || thread_exit::release_at_exit(&self.is_open, display, self.handles.context));
        if stays {
            self.stayed_on = Some(ThreadId::current());
            staying::note_stayed(self.handles.context.as_ptr().addr());
        } else {
            self.release();
        }
        _ = egl.bind_api(api);
        if let Some((display, context)) = context {
            _ = egl.make_current(display, draw, read, Some(context));
        }
        stays
    }

    /// Leaves this thread with none of kakan's contexts.
    pub fn release(&mut self) {
        let egl = self.display.egl;
        if !self.is_on_other_thread() {
            self.stayed_on = None;
        }
        if egl.get_current_context().is_some_and(|context| self.is_ours(context)) {
            let hosts_api = egl.query_api();
            _ = egl.bind_api(self.api);
            _ = egl.make_current(self.display.raw, None, None, None);
            _ = egl.bind_api(hosts_api);
        }
    }

    pub fn open_window(&self, window: Window, size: (u32, u32)) -> Result<WindowSurface> {
        ensure!(
            ContextSource::of(window)? == self.source,
            Window,
            "on GL, every window must be of the display that the context's first surface has"
        );
        let own = config::choose(&self.display, self.tier, Some(window))?;
        let fits = self.has_no_config || config::are_compatible(&self.display, own, self.config);
        WindowSurface::new(&self.display, window, if fits { own } else { self.config }, size)
    }

    /// Makes the window the default framebuffer, and gives its size. On Wayland that is `size`.
    pub fn draw_to(&self, window: &mut WindowSurface, size: (u32, u32)) -> Result<(u32, u32)> {
        window.bind(&self.display, size, |surface| self.use_surface(Some(surface)))
    }

    /// Call this after [`Context::draw_to`]. Says whether the window takes frames.
    pub fn swap(&self, window: &mut WindowSurface, vsync: Vsync) -> Result<bool> {
        window.swap(vsync)
    }

    /// A surface that is current would be destroyed only later, after its window.
    pub fn close_window(&self, window: WindowSurface) {
        _ = self.use_surface(None);
        drop(window);
    }

    fn destroy(&self, Handles { context, dummy_surface }: Handles) {
        let Display { egl, raw: display, .. } = self.display;
        if let Some(surface) = dummy_surface {
            _ = egl.destroy_surface(display, surface);
        }
        _ = egl.destroy_context(display, context);
    }
}

fn context_config(config: egl::Config, has_no_config: bool) -> egl::Config {
    // SAFETY: null is `EGL_NO_CONFIG_KHR`.
    if has_no_config { unsafe { egl::Config::from_ptr(std::ptr::null_mut()) } } else { config }
}

impl Drop for Context {
    fn drop(&mut self) {
        // A display with no windows is never terminated, so a thread that ends later can still let go.
        *lock(&self.is_open) = !self.source.has_windows();
        self.leave(false);
        self.release();
        self.earlier.iter().chain([&self.handles]).for_each(|&handles| self.destroy(handles));
    }
}
