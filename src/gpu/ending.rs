//! The end of the process, and the unloading of the library.
//!
//! `exit` destroys the globals of drivers and of the shader compiler while other threads run on. So
//! before that, kakan waits for those that are inside a backend, and holds back the rest. It destroys
//! nothing of a device's, since the host may have closed its window or its own device by then.

use std::{
    cell::Cell,
    process,
    sync::atomic::{AtomicU8, AtomicU32, AtomicUsize, Ordering::SeqCst},
    thread::sleep,
    time::{Duration, Instant},
};

use crate::{os::float, shader};

/// A thread in a backend may be waiting for the one that exits.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// One that is held back may be joined by a destructor of the host's. Its calls must not fail
/// instead: a host may abort at an error.
const HOLD: Duration = Duration::from_secs(1);
const STEP: Duration = Duration::from_millis(1);

const RUNNING: u8 = 0;
const ENDING: u8 = 1;
const ENDED: u8 = 2;

// No locks: `exit` may come from a signal handler, and Windows ends other threads where they stand.
static PHASE: AtomicU8 = AtomicU8::new(RUNNING);
static VISITS: AtomicUsize = AtomicUsize::new(0);
/// The child of a `fork` has the handler too, but none of the threads.
static PROCESS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static OWN_VISITS: Cell<usize> = const { Cell::new(0) };
    /// Whether this thread ends the process, or has been held back already.
    static MAY_PASS: Cell<bool> = const { Cell::new(false) };
}

/// A thread's time inside a backend. It ends on the same thread.
pub struct Visit(());

impl Visit {
    pub fn begin() -> Self {
        loop {
            VISITS.fetch_add(1, SeqCst);
            let is_inside = OWN_VISITS.replace(OWN_VISITS.get() + 1) > 0;
            let visit = Self(());
            if PHASE.load(SeqCst) == RUNNING || is_inside || MAY_PASS.replace(true) {
                return visit;
            }
            drop(visit);
            while PHASE.load(SeqCst) == ENDING {
                sleep(STEP);
            }
            sleep(HOLD);
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        OWN_VISITS.set(OWN_VISITS.get() - 1);
        VISITS.fetch_sub(1, SeqCst);
    }
}

/// Handlers run last first, and kakan's must precede the driver's. A driver adds those when it starts,
/// and its compiler as it comes to need them, so this follows both.
pub fn watch() {
    let is_first = PROCESS.swap(process::id(), SeqCst) == 0;
    // Windows has a list for each library.
    if is_first || cfg!(unix) {
        handlers::add();
    }
}

/// Call this before a driver is loaded. glibc reuses only the end of its list of handlers, so ours
/// would keep the thousand places of each driver that has been unloaded ahead of it.
pub fn make_room() {
    #[cfg(unix)]
    if PROCESS.load(SeqCst) != 0 {
        handlers::withdraw();
        watch();
    }
}

#[cfg(windows)]
mod handlers {
    unsafe extern "C" {
        /// In a library, it also runs the handler when that is unloaded.
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }

    pub fn add() {
        atexit(super::end);
    }
}

/// They have an owner of their own, so that they can be removed without the library's destructors.
#[cfg(unix)]
mod handlers {
    use std::{cell::Cell, ffi::c_int};

    unsafe extern "C" {
        safe fn __cxa_atexit(handler: extern "C" fn(usize), argument: usize, owner: &u8) -> c_int;
        /// Runs and removes the owner's handlers.
        safe fn __cxa_finalize(owner: &u8);
    }

    static OWNER: u8 = 0;

    /// This runs ahead of the shader compiler's destructors.
    #[used]
    #[unsafe(link_section = ".fini_array")]
    static AT_UNLOAD: extern "C" fn() = finalize;

    thread_local! {
        static IS_WITHDRAWING: Cell<bool> = const { Cell::new(false) };
    }

    extern "C" fn handle(_: usize) {
        if !IS_WITHDRAWING.get() {
            super::end();
        }
    }

    extern "C" fn finalize() {
        __cxa_finalize(&OWNER);
    }

    pub fn add() {
        __cxa_atexit(handle, 0, &OWNER);
    }

    pub fn withdraw() {
        IS_WITHDRAWING.set(true);
        finalize();
        IS_WITHDRAWING.set(false);
    }
}

extern "C" fn end() {
    if PROCESS.load(SeqCst) != process::id()
        || PHASE.compare_exchange(RUNNING, ENDING, SeqCst, SeqCst).is_err()
    {
        return;
    }
    MAY_PASS.set(true);
    float::guarded(|| {
        // Windows runs this under its loader's lock, and at an exit after ending the other threads.
        let may_wait = cfg!(unix);
        let start = Instant::now();
        let mut visits = VISITS.load(SeqCst);
        while may_wait && visits > OWN_VISITS.get() && start.elapsed() < LONGEST_WAIT {
            sleep(STEP);
            visits = VISITS.load(SeqCst);
        }
        if visits == 0 {
            #[cfg(all(unix, feature = "vulkan"))]
            super::vulkan::finish_software_devices();
            shader::retire_compiler();
        }
    });
    PHASE.store(ENDED, SeqCst);
}
