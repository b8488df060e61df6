//! Every call passes here on its way to the build, so that a swap can keep them all out.

use std::{
    cell::Cell,
    ptr::null_mut,
    sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::SeqCst},
    time::{Duration, Instant},
};

use crate::{
    abi::{EMPTY, INTERRUPTED, OK, Status},
    build::Build,
    error::Result,
    exports::Api,
    own, swap,
};

static BUILD: AtomicPtr<Build> = AtomicPtr::new(null_mut());
static INSIDE: AtomicUsize = AtomicUsize::new(0);
static IS_CLOSED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// More than one in a callback. Its calls are let through, since a swap waits for it.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

pub fn current() -> Option<&'static Build> {
    // SAFETY: the pointer is null or a build, and builds are never freed.
    unsafe { BUILD.load(SeqCst).as_ref() }
}

pub fn set_current(build: &'static Build) {
    BUILD.store(std::ptr::from_ref(build).cast_mut(), SeqCst);
}

struct Pass;

impl Pass {
    fn take() -> Result<(Self, &'static Build)> {
        if current().is_none() {
            swap::load_first()?;
        }
        loop {
            INSIDE.fetch_add(1, SeqCst);
            let is_nested = DEPTH.replace(DEPTH.get() + 1) > 0;
            let pass = Self;
            if let Some(build) = (is_nested || !IS_CLOSED.load(SeqCst)).then(current).flatten() {
                return Ok((pass, build));
            }
            drop(pass);
            swap::wait_for_the_end();
        }
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
        INSIDE.fetch_sub(1, SeqCst);
    }
}

pub fn call(call: impl Fn(&Api) -> Status) -> Status {
    loop {
        let (pass, build) = match Pass::take() {
            Ok(taken) => taken,
            Err(error) => return own::fail(&error),
        };
        match call(&build.api) {
            status @ (OK | EMPTY) => return status,
            INTERRUPTED => drop(pass),
            status => {
                // The next call of this thread's may go to another build.
                own::set_message(build.message().to_bytes());
                return status;
            }
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// For a call of the render thread of `context`, which is where builds are swapped.
pub fn render(context: u64, work: impl Fn(&Api) -> Status) -> Status {
    if DEPTH.get() == 0 {
        swap::if_rebuilt(context);
    }
    call(work)
}

/// Runs `work` while no call is in the build, unless one stays there for longer than `patience`.
pub fn exclusively<R>(build: &Build, patience: Duration, work: impl FnOnce() -> R) -> Option<R> {
    IS_CLOSED.store(true, SeqCst);
    (build.handover.interrupt)(1);
    let start = Instant::now();
    let is_empty = std::iter::repeat_with(|| INSIDE.load(SeqCst) == 0)
        .take_while(|&is_empty| is_empty || start.elapsed() < patience)
        .any(|is_empty| {
            std::thread::sleep(Duration::from_micros(if is_empty { 0 } else { 200 }));
            is_empty
        });
    (build.handover.interrupt)(0);
    let result = is_empty.then(work);
    IS_CLOSED.store(false, SeqCst);
    result
}
