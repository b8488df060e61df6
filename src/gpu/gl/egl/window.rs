//! A window as EGL sees it.

use std::ffi::{c_int, c_void};

use khronos_egl as egl;
use libloading::Library;

use super::{
    display::{Display, Egl},
    window_failure,
};
use crate::{
    error::{Result, ensure, error},
    os::{
        wayland::FrameClock,
        window::{Feedback, Present, Sighting, Window},
        x11,
    },
    resources::Vsync,
};

/// It must be dropped before its context.
pub struct WindowSurface {
    /// `None` after a new one has been refused.
    drawable: Option<Drawable>,
    clock: Option<FrameClock>,
    window: Window,
    config: egl::Config,
}

struct Drawable {
    egl: &'static Egl,
    display: egl::Display,
    raw: egl::Surface,
    wayland: Option<WaylandWindow>,
    interval: Option<egl::Int>,
}

impl Drawable {
    fn new(
        display: &Display,
        window: Window,
        config: egl::Config,
        size: (u32, u32),
    ) -> Result<Self> {
        let (wayland, native) = match window {
            Window::Wayland { surface, .. } => {
                let made = WaylandWindow::new(surface, size)?;
                let native = made.raw;
                (Some(made), native)
            }
            Window::X11 { display, window } => {
                // Mesa would crash on an unknown window.
                ensure!(
                    x11::visual_of(display, window) != x11::Visual::NoSuchWindow,
                    Window,
                    "window is {window:#x}, which the X server does not know"
                );
                (None, window as usize as *mut c_void)
            }
            _ => unreachable!("it has no place"),
        };
        let Display { egl, raw: display, .. } = *display;
        // SAFETY: the window is of this display, and the host keeps it open.
        let raw = unsafe { egl.create_window_surface(display, config, native, None) }
            .map_err(window_failure)?;
        Ok(Self { egl, display, raw, wayland, interval: None })
    }
}

impl Drop for Drawable {
    fn drop(&mut self) {
        _ = self.egl.destroy_surface(self.display, self.raw);
    }
}

impl WindowSurface {
    pub(super) fn new(
        display: &Display,
        window: Window,
        config: egl::Config,
        size: (u32, u32),
    ) -> Result<Self> {
        let clock = FrameClock::of(window)?;
        Ok(Self {
            drawable: Some(Drawable::new(display, window, config, size)?),
            clock,
            window,
            config,
        })
    }

    /// Has `make_current` take the window, and gives its size. On Wayland that is `size`.
    pub(super) fn bind(
        &mut self,
        display: &Display,
        size: (u32, u32),
        make_current: impl Fn(egl::Surface) -> Result<(), egl::Error>,
    ) -> Result<(u32, u32)> {
        let bind = |drawable: &Drawable| {
            if let Some(wayland) = &drawable.wayland {
                wayland.resize(size);
            }
            make_current(drawable.raw)
        };
        match self.drawable.as_ref().map(bind) {
            // The surface is current on the thread that rendered before.
            None | Some(Err(egl::Error::BadAccess)) => {
                self.drawable = None;
                let made = Drawable::new(display, self.window, self.config, size).map_err(|cause| {
                    cause.about("the thread that rendered before has the window until it calls kakan_context_flush")
                })?;
                bind(self.drawable.insert(made)).map_err(window_failure)?;
            }
            Some(bound) => bound.map_err(window_failure)?,
        }
        let Some(Drawable { raw, wayland: None, .. }) = self.drawable else { return Ok(size) };
        let side =
            |which| display.egl.query_surface(display.raw, raw, which).map_err(window_failure);
        Ok((side(egl::WIDTH)? as u32, side(egl::HEIGHT)? as u32))
    }

    /// Says whether the window takes frames. It must be current.
    pub(super) fn swap(&mut self, vsync: Vsync) -> Result<bool> {
        let Some(drawable) = &mut self.drawable else { return Ok(false) };
        let interval = egl::Int::from(vsync == Vsync::On && self.clock.is_none());
        if drawable.interval.replace(interval) != Some(interval) {
            drawable.egl.swap_interval(drawable.display, interval).map_err(window_failure)?;
        }
        let is_shown = match (&mut self.clock, vsync) {
            (Some(clock), Vsync::On) => clock.wait_for_turn(),
            _ => true,
        };
        drawable.egl.swap_buffers(drawable.display, drawable.raw).map_err(window_failure)?;
        Ok(is_shown)
    }

    pub fn feedback(&self) -> Feedback {
        match &self.clock {
            Some(clock) if clock.has_timestamps() => Feedback::Timestamps,
            _ => Feedback::None,
        }
    }

    pub fn wait_until_seen(&mut self, which: Present) -> Sighting {
        self.clock.as_mut().map_or(Sighting::Unwatched, |clock| clock.wait_until_seen(which))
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
