//! Waits for a Wayland compositor's next frame, but not for ever.
//!
//! A compositor sends no frame callbacks to a hidden window, and with vsync on, drivers wait for
//! them with no timeout. So on Wayland the backends present without vsync, and wait here instead.

use std::{
    ffi::{c_int, c_void},
    ptr::null_mut,
    sync::OnceLock,
    time::{Duration, Instant},
};

use libloading::Library;

use super::window::Window;
use crate::error::{Result, ensure, error};

const TIMEOUT: Duration = Duration::from_millis(100);
/// The opcode of `wl_surface.frame`.
const FRAME: u32 = 3;

type Object = *mut c_void;

macro_rules! functions {
    ($($name:ident: $kind:ty,)*) => {
        struct Client {
            callback_interface: usize,
            $($name: $kind,)*
        }

        impl Client {
            fn load() -> Result<Self, libloading::Error> {
                // SAFETY: these are libwayland's own signatures, and it is never unloaded.
                unsafe {
                    let library = Box::leak(Box::new(Library::new("libwayland-client.so.0")?));
                    Ok(Self {
                        callback_interface: *library.get(b"wl_callback_interface")?,
                        $($name: *library.get(concat!("wl_", stringify!($name)).as_bytes())?,)*
                    })
                }
            }
        }
    };
}

functions! {
    display_create_queue: unsafe extern "C" fn(Object) -> Object,
    display_prepare_read_queue: unsafe extern "C" fn(Object, Object) -> c_int,
    display_read_events: unsafe extern "C" fn(Object) -> c_int,
    display_cancel_read: unsafe extern "C" fn(Object),
    display_dispatch_queue_pending: unsafe extern "C" fn(Object, Object) -> c_int,
    display_flush: unsafe extern "C" fn(Object) -> c_int,
    display_get_fd: unsafe extern "C" fn(Object) -> c_int,
    event_queue_destroy: unsafe extern "C" fn(Object),
    proxy_create_wrapper: unsafe extern "C" fn(Object) -> Object,
    proxy_wrapper_destroy: unsafe extern "C" fn(Object),
    proxy_set_queue: unsafe extern "C" fn(Object, Object),
    proxy_marshal_constructor: unsafe extern "C" fn(Object, u32, usize, ...) -> Object,
    proxy_add_listener: unsafe extern "C" fn(Object, *const Listener, Object) -> c_int,
    proxy_destroy: unsafe extern "C" fn(Object),
}

type Listener = unsafe extern "C" fn(is_done: Object, callback: Object, time: u32);

unsafe extern "C" fn on_done(is_done: Object, _: Object, _: u32) {
    // SAFETY: it is the clock's flag, which outlives the callback.
    unsafe { is_done.cast::<bool>().write(true) };
}

/// A frame clock has an event queue of its own, so it never runs the host's listeners.
pub struct FrameClock {
    client: &'static Client,
    display: Object,
    queue: Object,
    surface: Object,
    callback: Object,
    is_done: *mut bool,
}

// SAFETY: libwayland lets any thread use a queue, one at a time.
unsafe impl Send for FrameClock {}

impl FrameClock {
    /// `None` unless `window` is a Wayland window. The host keeps the window alive.
    pub fn of(window: Window) -> Result<Option<Self>> {
        let Window::Wayland { display, surface } = window else { return Ok(None) };
        static CLIENT: OnceLock<Result<Client>> = OnceLock::new();
        let client =
            CLIENT.get_or_init(|| Client::load().map_err(|cause| error!(Window, "{cause}")));
        let client = client.as_ref().map_err(Clone::clone)?;
        let display = display as Object;
        // SAFETY: the host's promise.
        unsafe {
            let queue = (client.display_create_queue)(display);
            let surface = (client.proxy_create_wrapper)(surface as Object);
            ensure!(
                !queue.is_null() && !surface.is_null(),
                OutOfMemory,
                "libwayland has no memory"
            );
            (client.proxy_set_queue)(surface, queue);
            Ok(Some(Self {
                client,
                display,
                queue,
                surface,
                callback: null_mut(),
                is_done: Box::into_raw(Box::new(false)),
            }))
        }
    }

    /// Waits until the compositor has shown the previous frame. Call this just before a present.
    pub fn wait_for_turn(&mut self) {
        static LISTENER: Listener = on_done;
        let client = self.client;
        let start = Instant::now();
        // SAFETY: all the objects are alive, and each prepared read is finished or cancelled.
        unsafe {
            while !self.callback.is_null() && !*self.is_done {
                if (client.display_prepare_read_queue)(self.display, self.queue) == 0 {
                    (client.display_flush)(self.display);
                    let fd = (client.display_get_fd)(self.display);
                    if !is_readable(fd, TIMEOUT.saturating_sub(start.elapsed())) {
                        // The callback stays, and comes when the window shows again.
                        return (client.display_cancel_read)(self.display);
                    }
                    (client.display_read_events)(self.display);
                }
                if (client.display_dispatch_queue_pending)(self.display, self.queue) < 0 {
                    return;
                }
            }
            self.destroy_callback();
            *self.is_done = false;
            self.callback = (client.proxy_marshal_constructor)(
                self.surface,
                FRAME,
                client.callback_interface,
                null_mut::<c_void>(),
            );
            if !self.callback.is_null() {
                (client.proxy_add_listener)(self.callback, &LISTENER, self.is_done.cast());
            }
        }
    }

    fn destroy_callback(&mut self) {
        if !self.callback.is_null() {
            // SAFETY: it is this clock's own proxy.
            unsafe { (self.client.proxy_destroy)(self.callback) };
            self.callback = null_mut();
        }
    }
}

#[cfg(target_os = "linux")]
fn is_readable(fd: c_int, timeout: Duration) -> bool {
    let mut wanted = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
    // SAFETY: there is one entry.
    !timeout.is_zero() && unsafe { libc::poll(&mut wanted, 1, timeout.as_millis() as c_int) } > 0
}

#[cfg(not(target_os = "linux"))]
fn is_readable(_: c_int, _: Duration) -> bool {
    false
}

impl Drop for FrameClock {
    fn drop(&mut self) {
        self.destroy_callback();
        // SAFETY: these are the clock's own, and nothing refers to them any more.
        unsafe {
            (self.client.proxy_wrapper_destroy)(self.surface);
            (self.client.event_queue_destroy)(self.queue);
            drop(Box::from_raw(self.is_done));
        }
    }
}
