//! The debug checks that are kakan's own rather than the driver's.

use std::{fmt::Display, sync::atomic::Ordering};

use super::{Event, host::HostState, shared::Shared};
use crate::{
    abi,
    error::{Error, Notice, Result, error},
    handle::{Handle, Labelled},
    os::thread::ThreadId,
};

/// More leaks than this are counted, but not named.
const MAX_NAMED_LEAKS: usize = 100;
/// How often a recorder may change threads in a frame. Recording on one thread and submitting on another
/// makes two changes, and a move to a third thread makes three.
const MAX_HANDOVERS: u32 = 3;

impl Shared {
    /// Warns only once, since a mistake of this kind is made in every frame.
    fn warn_of_thread(&self, error: impl FnOnce() -> Error) {
        if self.debug && !self.has_warned_of_thread.swap(true, Ordering::Relaxed) {
            self.events.push(Notice::Warning(error()).into());
        }
    }

    /// Warns if `call` is not made on the render thread. The call is carried out all the same.
    pub fn check_thread(&self, call: impl Display) -> Result<()> {
        let host = self.host()?;
        if host.has_rendered && host.render_thread != ThreadId::current() {
            self.warn_of_thread(|| {
                error!(WrongThread, "{call} was made on another thread than the render thread")
            });
        }
        Ok(())
    }

    pub fn check_handovers(&self, recorder: Handle, count: u32) {
        if count > MAX_HANDOVERS {
            self.warn_of_thread(|| {
                error!(
                    WrongThread,
                    "{recorder} changed threads {count} times in one frame; \
                     give each thread its own"
                )
            });
        }
    }

    pub fn report_leaks(&self, host: &HostState) {
        let mut leaks = host.catalog.pool.iter().filter(|(handle, entry)| {
            *handle != host.catalog.first_surface && entry.owner.is_null()
        });
        for (handle, entry) in leaks.by_ref().take(MAX_NAMED_LEAKS) {
            let leak = error!(Leak, "{} was never destroyed", Labelled(handle, &entry.label));
            self.events.push(Event::failure(abi::EVENT_WARNING, handle, &leak));
        }
        if let more @ 1.. = leaks.count() {
            let leak = error!(Leak, "{more} more resources were never destroyed");
            self.events.push(Notice::Warning(leak).into());
        }
    }
}
