//! Lets go of a context that is still current on a thread that ends. EGL does not, and no other thread can.
//!
//! This is kakan's only thread-local with a destructor. The library stays mapped until such a thread has ended.

use std::{
    cell::Cell,
    sync::{Arc, Mutex},
};

use khronos_egl as egl;

use super::display;
use crate::{gpu::ending::BackendGuard, os::thread::lock};

/// Whether a context's display may still be used. Once the context is gone, the host may close its connection to
/// the window system.
pub type IsOpen = Arc<Mutex<bool>>;

struct Kept {
    is_open: IsOpen,
    display: egl::Display,
    context: egl::Context,
}

struct AtExit(Cell<Option<Kept>>);

impl Drop for AtExit {
    fn drop(&mut self) {
        let (Some(Kept { is_open, display, context }), Ok(egl)) = (self.0.take(), display::egl())
        else {
            return;
        };
        let _guard = BackendGuard::begin();
        let is_open = lock(&is_open);
        if *is_open && egl.get_current_context() == Some(context) {
            _ = egl.make_current(display, None, None, None);
        }
    }
}

thread_local! {
    static AT_EXIT: AtExit = const { AtExit(Cell::new(None)) };
}

/// Says whether the context will be let go of in time.
pub fn release_at_exit(is_open: &IsOpen, display: egl::Display, context: egl::Context) -> bool {
    // SAFETY: neither takes an argument.
    let ends_with_process = unsafe { libc::gettid() == libc::getpid() };
    let kept = Kept { is_open: is_open.clone(), display, context };
    ends_with_process || AT_EXIT.try_with(|at_exit| at_exit.0.set(Some(kept))).is_ok()
}
