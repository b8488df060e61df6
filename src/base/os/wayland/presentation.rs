//! The protocol `wp_presentation`, by which a compositor tells when each frame was seen.

use std::{
    cell::Cell,
    ffi::{CStr, c_char, c_int},
};

use super::client::{NEW_OBJECT, Object, Proxy, Queue};
use crate::os::{
    clock,
    window::{Present, Sighting},
};

/// The opcodes of `wl_display.get_registry`, `wl_registry.bind`, and the two requests of `wp_presentation`.
const GET_REGISTRY: u32 = 1;
const BIND: u32 = 0;
const DESTROY: u32 = 0;
const FEEDBACK: u32 = 1;

/// libwayland's `wl_message`. It does not need to be told the interfaces of the arguments.
#[repr(C)]
struct Message(*const c_char, *const c_char, &'static [usize; 7]);

/// libwayland's `wl_interface`: a name, a version, and the requests and the events, each with their count.
#[repr(C)]
struct Interface(*const c_char, c_int, c_int, *const Message, c_int, *const Message);

// SAFETY: all that it points to is constant.
unsafe impl Sync for Interface {}

const fn message(name: &'static CStr, signature: &'static CStr) -> Message {
    Message(name.as_ptr(), signature.as_ptr(), &[0; 7])
}

const fn interface(
    name: &'static CStr,
    requests: &'static [Message],
    events: &'static [Message],
) -> Interface {
    Interface(
        name.as_ptr(),
        1,
        requests.len() as c_int,
        requests.as_ptr(),
        events.len() as c_int,
        events.as_ptr(),
    )
}

const NAME: &CStr = c"wp_presentation";
const REQUESTS: &[Message] = &[message(c"destroy", c""), message(c"feedback", c"on")];
const EVENTS: &[Message] = &[message(c"clock_id", c"u")];
const FEEDBACK_EVENTS: &[Message] =
    &[message(c"sync_output", c"o"), message(c"presented", c"uuuuuuu"), message(c"discarded", c"")];
static PRESENTATION: Interface = interface(NAME, REQUESTS, EVENTS);
static PRESENTATION_FEEDBACK: Interface =
    interface(c"wp_presentation_feedback", &[], FEEDBACK_EVENTS);

type Number = Cell<Option<u32>>;
/// A time in it is on the compositor's clock.
type Outcome = Cell<Option<Sighting>>;

#[repr(C)]
struct RegistryListener(
    unsafe extern "C" fn(&Number, Object, u32, *const c_char, u32),
    extern "C" fn(&Number, Object, u32),
);

unsafe extern "C" fn on_global(
    found: &Number,
    _: Object,
    name: u32,
    interface: *const c_char,
    _: u32,
) {
    // SAFETY: libwayland gives a C string.
    if unsafe { CStr::from_ptr(interface) } == NAME {
        found.set(Some(name));
    }
}

extern "C" fn on_global_remove(_: &Number, _: Object, _: u32) {}

extern "C" fn on_clock_id(clock: &Number, _: Object, id: u32) {
    clock.set(Some(id));
}

#[repr(C)]
struct FeedbackListener(
    extern "C" fn(&Outcome, Object, Object),
    extern "C" fn(&Outcome, Object, u32, u32, u32, u32, u32, u32, u32),
    extern "C" fn(&Outcome, Object),
);

extern "C" fn on_output(_: &Outcome, _: Object, _: Object) {}

extern "C" fn on_presented(
    outcome: &Outcome,
    _: Object,
    high: u32,
    low: u32,
    nanoseconds: u32,
    _: u32,
    _: u32,
    _: u32,
    _: u32,
) {
    let seconds = (u64::from(high) << 32 | u64::from(low)) as f64;
    outcome.set(Some(Sighting::At(seconds + f64::from(nanoseconds) / 1e9)));
}

extern "C" fn on_discarded(outcome: &Outcome, _: Object) {
    outcome.set(Some(Sighting::Hidden));
}

/// What the listeners write to.
#[derive(Default)]
struct Heard {
    clock: Number,
    outcomes: [Outcome; 2],
}

/// The fields are dropped in this order.
pub struct Presentation {
    /// The feedback of the last two frames, and the index of the later.
    feedbacks: [Option<Proxy>; 2],
    last: usize,
    global: Proxy,
    heard: Box<Heard>,
}

impl Presentation {
    /// `None` if the compositor does not have the protocol.
    pub fn bind(queue: &Queue) -> Option<Self> {
        static REGISTRY: RegistryListener = RegistryListener(on_global, on_global_remove);
        static CLOCK: extern "C" fn(&Number, Object, u32) = on_clock_id;
        let client = queue.client;
        let name = Number::default();
        let heard = Box::<Heard>::default();
        // SAFETY: these are the protocol's requests and listeners, and what those write to outlives their objects.
        let global = unsafe {
            let registry = queue.create(queue.display, GET_REGISTRY, client.registry_interface)?;
            registry.listen(&REGISTRY, &name);
            queue.round_trip();
            let interface = (&raw const PRESENTATION).expose_provenance();
            let bind = client.proxy_marshal_constructor_versioned;
            let raw = bind(
                registry.raw,
                BIND,
                interface,
                1,
                name.get()?,
                NAME.as_ptr(),
                1_u32,
                NEW_OBJECT,
            );
            let global = Proxy::new(client, raw)?;
            global.listen(&CLOCK, &heard.clock);
            global
        };
        Some(Self { feedbacks: [None, None], last: 0, global, heard })
    }

    /// Asks about the surface's next commit.
    ///
    /// # Safety
    /// `surface` is a `wl_surface` of the same connection.
    pub unsafe fn request(&mut self, surface: Object) {
        static LISTENER: FeedbackListener = FeedbackListener(on_output, on_presented, on_discarded);
        let client = self.global.client;
        self.last = 1 - self.last;
        let outcome = &self.heard.outcomes[self.last];
        outcome.set(None);
        let interface = (&raw const PRESENTATION_FEEDBACK).expose_provenance();
        // SAFETY: the caller's promise, and the outcome outlives the feedback.
        self.feedbacks[self.last] = unsafe {
            let raw = (client.proxy_marshal_constructor)(
                self.global.raw,
                FEEDBACK,
                interface,
                surface,
                NEW_OBJECT,
            );
            Proxy::new(client, raw).inspect(|feedback| feedback.listen(&LISTENER, outcome))
        };
    }

    pub fn wait_until_seen(&self, queue: &Queue, which: Present) -> Sighting {
        let index = if which == Present::Last { self.last } else { 1 - self.last };
        let outcome = &self.heard.outcomes[index];
        if self.feedbacks[index].is_some() {
            queue.wait_until(|| outcome.get().is_some());
        }
        match (outcome.get(), self.heard.clock.get().and_then(clock::offset_from)) {
            (Some(Sighting::At(time)), Some(offset)) => Sighting::At(time + offset),
            (Some(Sighting::At(_)), None) => Sighting::At(clock::seconds()),
            _ => Sighting::Hidden,
        }
    }
}

impl Drop for Presentation {
    fn drop(&mut self) {
        // SAFETY: the request has no arguments, and the proxy goes next.
        unsafe { (self.global.client.proxy_marshal)(self.global.raw, DESTROY) };
    }
}
