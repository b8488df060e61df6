//! The end of the process, and the unloading of the library.
//!
//! `exit` destroys the globals of drivers and of the shader compiler while other threads run on. So
//! before that, kakan waits for threads that are inside a backend, and keeps the others from entering. It
//! destroys no GPU object, since the host may have closed its window or its own device by then.

use std::{
    cell::Cell,
    process,
    sync::atomic::{AtomicU8, AtomicU32, AtomicUsize, Ordering::SeqCst},
    thread::sleep,
    time::{Duration, Instant},
};

use crate::{os::float, shader};

/// The exit handler gives up after this, since a thread in a backend may be waiting for the exiting one.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// How long a thread is kept out of a backend after the exit handler. It is then let in, since a destructor
/// of the host's may join it. Its calls must not fail instead: a host may abort at an error.
const DELAY_AFTER_EXIT: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(1);

const RUNNING: u8 = 0;
const ENDING: u8 = 1;
const ENDED: u8 = 2;

// No locks: `exit` may come from a signal handler, and Windows ends other threads where they stand.
static PHASE: AtomicU8 = AtomicU8::new(RUNNING);
static GUARDS: AtomicUsize = AtomicUsize::new(0);
/// The child of a `fork` has the handler too, but none of the threads.
static PROCESS: AtomicU32 = AtomicU32::new(0);

thread_local! {
    static OWN_GUARDS: Cell<usize> = const { Cell::new(0) };
    /// Whether this thread ends the process, or has been held back already.
    static MAY_ENTER: Cell<bool> = const { Cell::new(false) };
}

/// Marks a thread as inside a backend, until the guard is dropped on the same thread.
pub struct BackendGuard(());

impl BackendGuard {
    pub fn begin() -> Self {
        loop {
            GUARDS.fetch_add(1, SeqCst);
            let is_inside = OWN_GUARDS.replace(OWN_GUARDS.get() + 1) > 0;
            let guard = Self(());
            if PHASE.load(SeqCst) == RUNNING || is_inside || MAY_ENTER.replace(true) {
                return guard;
            }
            drop(guard);
            while PHASE.load(SeqCst) == ENDING {
                sleep(POLL_INTERVAL);
            }
            sleep(DELAY_AFTER_EXIT);
        }
    }
}

impl Drop for BackendGuard {
    fn drop(&mut self) {
        OWN_GUARDS.set(OWN_GUARDS.get() - 1);
        GUARDS.fetch_sub(1, SeqCst);
    }
}

/// Exit handlers run in reverse order, and kakan's must run before the driver's. A driver adds its own
/// when it starts, and its compiler adds more on demand, so call this after either.
pub fn add_exit_handler() {
    let is_first = PROCESS.swap(process::id(), SeqCst) == 0;
    // Windows has a list for each library.
    if is_first || cfg!(unix) {
        handlers::add();
    }
}

/// Call this before a driver is loaded. glibc reuses only the end of its list of handlers, so ours
/// would keep the thousand places of each driver that has been unloaded ahead of it.
pub fn compact_exit_handlers() {
    #[cfg(unix)]
    if PROCESS.load(SeqCst) != 0 {
        handlers::remove();
        add_exit_handler();
    }
}

#[cfg(windows)]
mod handlers {
    unsafe extern "C" {
        /// In a DLL, the handler also runs when the DLL is unloaded.
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }

    pub fn add() {
        atexit(super::on_exit);
    }
}

/// The handlers have their own DSO handle, so they can be removed without running the library's destructors.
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
        static IS_REMOVING: Cell<bool> = const { Cell::new(false) };
    }

    extern "C" fn handle(_: usize) {
        if !IS_REMOVING.get() {
            super::on_exit();
        }
    }

    extern "C" fn finalize() {
        __cxa_finalize(&OWNER);
    }

    pub fn add() {
        __cxa_atexit(handle, 0, &OWNER);
    }

    pub fn remove() {
        IS_REMOVING.set(true);
        finalize();
        IS_REMOVING.set(false);
    }
}

extern "C" fn on_exit() {
    if PROCESS.load(SeqCst) != process::id()
        || PHASE.compare_exchange(RUNNING, ENDING, SeqCst, SeqCst).is_err()
    {
        return;
    }
    MAY_ENTER.set(true);
    float::guarded(|| {
        // Windows runs this under its loader's lock, and at an exit after ending the other threads.
        let may_wait = cfg!(unix);
        let start = Instant::now();
        let mut guards = GUARDS.load(SeqCst);
        while may_wait && guards > OWN_GUARDS.get() && start.elapsed() < LONGEST_WAIT {
            sleep(POLL_INTERVAL);
            guards = GUARDS.load(SeqCst);
        }
        if guards == 0 {
            #[cfg(all(unix, feature = "vulkan"))]
            super::vulkan::finish_software_devices();
            shader::shut_down_compiler();
        }
    });
    PHASE.store(ENDED, SeqCst);
}
