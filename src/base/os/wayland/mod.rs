//! Waits for a Wayland compositor's next frame, but not for ever, and learns when frames are seen.
//!
//! A compositor sends no frame callbacks to a hidden window, and with vsync on, drivers wait for
//! them with no timeout. So on Wayland the backends present without vsync, and wait here instead.

mod client;
mod presentation;

use std::cell::Cell;

use self::{
    client::{Object, Proxy, Queue},
    presentation::Presentation,
};
use super::window::{Present, Sighting, Window};
use crate::error::Result;

/// The opcode of `wl_surface.frame`.
const FRAME: u32 = 3;

extern "C" fn on_done(is_done: &Cell<bool>, _: Object, _: u32) {
    is_done.set(true);
}

/// The fields are dropped in this order.
pub struct FrameClock {
    callback: Option<Proxy>,
    presentation: Option<Presentation>,
    queue: Queue,
    surface: Object,
    is_done: Box<Cell<bool>>,
}

// SAFETY: libwayland lets any thread use a queue, one at a time.
unsafe impl Send for FrameClock {}

impl FrameClock {
    /// `None` unless `window` is a Wayland window. The host keeps the window alive.
    pub fn of(window: Window) -> Result<Option<Self>> {
        let Window::Wayland { display, surface } = window else { return Ok(None) };
        // SAFETY: the host's promise.
        let queue = unsafe { Queue::new(display as Object) }?;
        Ok(Some(Self {
            callback: None,
            presentation: Presentation::bind(&queue),
            queue,
            surface: surface as Object,
            is_done: Box::default(),
        }))
    }

    /// Waits until the compositor has taken the previous frame, and says whether it has. Call this just before
    /// a present.
    pub fn wait_for_turn(&mut self) -> bool {
        static LISTENER: extern "C" fn(&Cell<bool>, Object, u32) = on_done;
        // Without an answer the callback stays, and comes when the window shows again.
        let is_taken = self.callback.is_none() || self.queue.wait_until(|| self.is_done.get());
        // SAFETY: the host keeps the surface alive, and the flag outlives the callback.
        unsafe {
            if is_taken {
                self.is_done.set(false);
                let interface = self.queue.client.callback_interface;
                let callback = self.queue.create(self.surface, FRAME, interface);
                self.callback = callback.inspect(|made| made.listen(&LISTENER, &*self.is_done));
            }
            if let Some(presentation) = &mut self.presentation {
                presentation.request(self.surface);
            }
        }
        is_taken
    }

    pub fn has_timestamps(&self) -> bool {
        self.presentation.is_some()
    }

    pub fn wait_until_seen(&mut self, which: Present) -> Sighting {
        let presentation = self.presentation.as_ref();
        presentation.map_or(Sighting::Unwatched, |each| each.wait_until_seen(&self.queue, which))
    }
}
