//! libwayland, and an event queue of kakan's own in the host's connection.
//!
//! The Wayland crates allocate for each request, which a steady frame must not.

use std::{
    ffi::{c_int, c_void},
    sync::OnceLock,
    time::{Duration, Instant},
};

use libloading::Library;

use crate::error::{Result, ensure, error};

/// How long a compositor is waited for. It sends nothing about a hidden window.
const TIMEOUT: Duration = Duration::from_millis(100);

pub type Object = *mut c_void;

macro_rules! functions {
    ($($name:ident: $kind:ty,)*) => {
        pub struct Client {
            $(pub $name: $kind,)*
        }

        impl Client {
            fn load() -> Result<Self, libloading::Error> {
                // SAFETY: these are libwayland's own signatures, and it is never unloaded.
                unsafe {
                    let library = Box::leak(Box::new(Library::new("libwayland-client.so.0")?));
                    Ok(Self { $($name: *library.get(concat!("wl_", stringify!($name)).as_bytes())?,)* })
                }
            }
        }
    };
}

functions! {
    callback_interface: usize,
    registry_interface: usize,
    display_create_queue: unsafe extern "C" fn(Object) -> Object,
    display_prepare_read_queue: unsafe extern "C" fn(Object, Object) -> c_int,
    display_read_events: unsafe extern "C" fn(Object) -> c_int,
    display_cancel_read: unsafe extern "C" fn(Object),
    display_dispatch_queue_pending: unsafe extern "C" fn(Object, Object) -> c_int,
    display_roundtrip_queue: unsafe extern "C" fn(Object, Object) -> c_int,
    display_flush: unsafe extern "C" fn(Object) -> c_int,
    display_get_fd: unsafe extern "C" fn(Object) -> c_int,
    event_queue_destroy: unsafe extern "C" fn(Object),
    proxy_create_wrapper: unsafe extern "C" fn(Object) -> Object,
    proxy_wrapper_destroy: unsafe extern "C" fn(Object),
    proxy_set_queue: unsafe extern "C" fn(Object, Object),
    proxy_marshal: unsafe extern "C" fn(Object, u32, ...),
    proxy_marshal_constructor: unsafe extern "C" fn(Object, u32, usize, ...) -> Object,
    proxy_marshal_constructor_versioned: unsafe extern "C" fn(Object, u32, usize, u32, ...) -> Object,
    proxy_add_listener: unsafe extern "C" fn(Object, *const c_void, *const c_void) -> c_int,
    proxy_destroy: unsafe extern "C" fn(Object),
}

/// With a queue of its own, kakan never runs the host's listeners.
pub struct Queue {
    pub client: &'static Client,
    pub display: Object,
    raw: Object,
}

impl Queue {
    /// # Safety
    /// `display` is a `wl_display` that outlives the queue.
    pub unsafe fn new(display: Object) -> Result<Self> {
        static CLIENT: OnceLock<Result<Client>> = OnceLock::new();
        let client =
            CLIENT.get_or_init(|| Client::load().map_err(|cause| error!(Window, "{cause}")));
        let client = client.as_ref().map_err(Clone::clone)?;
        // SAFETY: the caller's promise.
        let raw = unsafe { (client.display_create_queue)(display) };
        ensure!(!raw.is_null(), OutOfMemory, "libwayland has no memory");
        Ok(Self { client, display, raw })
    }

    /// Makes an object by a request of `parent` that has no other argument. Its events come to this queue.
    ///
    /// # Safety
    /// `parent` is alive, and the request makes an object of that interface.
    pub unsafe fn create(&self, parent: Object, opcode: u32, interface: usize) -> Option<Proxy> {
        let client = self.client;
        // SAFETY: the caller's promise.
        unsafe {
            let wrapper = (client.proxy_create_wrapper)(parent);
            if wrapper.is_null() {
                return None;
            }
            (client.proxy_set_queue)(wrapper, self.raw);
            let raw = (client.proxy_marshal_constructor)(wrapper, opcode, interface, NEW_OBJECT);
            (client.proxy_wrapper_destroy)(wrapper);
            Proxy::new(client, raw)
        }
    }

    /// Runs the listeners of all that the compositor has to say to the requests so far.
    pub fn round_trip(&self) {
        // SAFETY: both are alive.
        unsafe { (self.client.display_roundtrip_queue)(self.display, self.raw) };
    }

    /// Runs listeners until `is_done`, and says whether that came in time.
    pub fn wait_until(&self, is_done: impl Fn() -> bool) -> bool {
        let client = self.client;
        let start = Instant::now();
        // SAFETY: all the objects are alive, and each prepared read is finished or cancelled.
        unsafe {
            while !is_done() {
                if (client.display_prepare_read_queue)(self.display, self.raw) == 0 {
                    (client.display_flush)(self.display);
                    let fd = (client.display_get_fd)(self.display);
                    if !is_readable(fd, TIMEOUT.saturating_sub(start.elapsed())) {
                        (client.display_cancel_read)(self.display);
                        return false;
                    }
                    (client.display_read_events)(self.display);
                }
                if (client.display_dispatch_queue_pending)(self.display, self.raw) < 0 {
                    return false;
                }
            }
        }
        true
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: its proxies are gone.
        unsafe { (self.client.event_queue_destroy)(self.raw) };
    }
}

/// What stands for the new object among a request's arguments.
pub const NEW_OBJECT: Object = std::ptr::null_mut();

/// An object of kakan's own. It must be dropped before its queue.
pub struct Proxy {
    pub client: &'static Client,
    pub raw: Object,
}

impl Proxy {
    /// # Safety
    /// `raw` is null, or a proxy that nothing else destroys.
    pub unsafe fn new(client: &'static Client, raw: Object) -> Option<Self> {
        (!raw.is_null()).then(|| Self { client, raw })
    }

    /// # Safety
    /// `listener` is a function for each event of the interface, which takes `data` first. That outlives the
    /// proxy.
    pub unsafe fn listen<L, D>(&self, listener: &'static L, data: &D) {
        let [listener, data] =
            [std::ptr::from_ref(listener).cast(), std::ptr::from_ref(data).cast()];
        // SAFETY: the caller's promise.
        unsafe { (self.client.proxy_add_listener)(self.raw, listener, data) };
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        // SAFETY: it is this one's own.
        unsafe { (self.client.proxy_destroy)(self.raw) };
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
