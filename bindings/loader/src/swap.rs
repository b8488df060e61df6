//! Watches the real library, and goes on with each new build that proves good.

use std::{
    cell::Cell,
    ffi::CString,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use crate::{
    abi::{BUSY, ERROR_DEVICE_LOST, ERROR_WRONG_THREAD, EVENT_SWAPPED, EVENT_WARNING, OK, Status},
    build::{self, Build},
    error::{Code, Result, ensure},
    gate, keys,
    os::{float, module::Module, watch::Watch},
};

/// How long a swap waits for other threads' calls, and then how long until it tries again.
const PATIENCE: Duration = Duration::from_millis(500);
const KEYS_TO_WARN_AT: usize = 64;
const KEYS_TO_STOP_AT: usize = 16;
const OLD_CANNOT: &str = "it cannot hand over";

struct Swapper {
    watch: Watch,
    /// Of the running build.
    module: Module,
    /// A build that is loaded, and when it may next be tried.
    next: Option<(&'static Build, Module, Instant)>,
    /// Whether the host was told that it has to wait.
    has_put_off: bool,
}

/// It is held throughout a swap.
static SWAPPER: Mutex<Option<Swapper>> = Mutex::new(None);

fn swapper() -> MutexGuard<'static, Option<Swapper>> {
    SWAPPER.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn wait_for_the_end() {
    drop(swapper());
}

pub fn load_first() -> Result<()> {
    let mut swapper = swapper();
    if gate::current().is_none() {
        let mut watch = Watch::new(build::path());
        watch.catch_up();
        let (build, module) = float::guarded(|| Build::load(&watch))?;
        *swapper = Some(Swapper { watch, module, next: None, has_put_off: false });
        gate::set_current(build);
        #[cfg(unix)]
        // SAFETY: the system runs it before this library is unloaded.
        unsafe {
            libc::atexit(delete_copies)
        };
    }
    Ok(())
}

#[cfg(unix)]
extern "C" fn delete_copies() {
    _ = SWAPPER.try_lock().map(|mut swapper| swapper.take());
}

fn announce(build: &Build, kind: u32, status: Status, message: String) {
    // SAFETY: the message is a C string.
    unsafe {
        (build.handover.announce)(kind, status, CString::new(message).unwrap_or_default().as_ptr())
    }
}

fn refuse(old: &Build, status: Status, cause: impl std::fmt::Display) {
    announce(old, EVENT_SWAPPED, status, format!("the old build of kakan goes on: {cause}"));
}

/// Gives the status and the message of the build that failed, if one did.
fn hand_over(old: &Build, new: &'static Build, rendering: u64) -> Result<(), (Status, String)> {
    thread_local!(static HEIR: Cell<Option<&'static Build>> = const { Cell::new(None) });
    unsafe extern "C" fn take(rendering: u64, bytes: *const u8, size: usize) -> Status {
        // SAFETY: the arguments are passed on as they came.
        HEIR.take().map_or(Code::Panic as Status, |new| unsafe {
            (new.handover.resume)(rendering, bytes, size)
        })
    }
    HEIR.set(Some(new));
    // SAFETY: `take` is done with the bytes when it returns.
    let status = unsafe { (old.handover.suspend)(rendering, take) };
    if status != OK {
        let (who, build) =
            if HEIR.take().is_some() { (OLD_CANNOT, old) } else { ("the new one fails", new) };
        return Err((status, format!("{who}: {}", build.message().to_string_lossy())));
    }
    (old.handover.retire)();
    gate::set_current(new);
    Ok(())
}

impl Swapper {
    fn load_next(&mut self, old: &Build) -> Result<()> {
        let keys = keys::free(KEYS_TO_WARN_AT);
        ensure!(keys > KEYS_TO_STOP_AT, Limit, "this process cannot load another; restart it");
        if keys < KEYS_TO_WARN_AT {
            let most = keys - KEYS_TO_STOP_AT;
            let warning = format!(
                "this process may run out of reloads of kakan after about {most} more; restart it soon"
            );
            announce(old, EVENT_WARNING, Code::Limit as Status, warning);
        }
        let (build, module) = Build::load(&self.watch)?;
        self.next = Some((build, module, Instant::now()));
        self.has_put_off = false;
        Ok(())
    }

    fn step(&mut self, old: &Build, rendering: u64) {
        let start = Instant::now();
        if self.watch.poll()
            && let Err(error) = self.load_next(old)
        {
            refuse(old, error.code() as Status, &error);
        }
        let Some((new, module, _)) = self.next.take_if(|(.., due)| *due <= Instant::now()) else {
            return;
        };
        match gate::exclusively(old, PATIENCE, || hand_over(old, new, rendering)) {
            None => self.next = Some((new, module, Instant::now() + PATIENCE)),
            // A cell is being loaded, and no other will start meanwhile.
            Some(Err((BUSY, cause))) if cause.starts_with(OLD_CANNOT) => {
                self.next = Some((new, module, Instant::now()))
            }
            // Another context's thread, or a later frame, may well be able to.
            Some(Err((status @ (ERROR_WRONG_THREAD | ERROR_DEVICE_LOST), cause)))
                if cause.starts_with(OLD_CANNOT) =>
            {
                if !std::mem::replace(&mut self.has_put_off, true) {
                    announce(
                        old,
                        EVENT_WARNING,
                        status,
                        format!("the swap of kakan is put off: {cause}"),
                    );
                }
                self.next = Some((new, module, Instant::now()));
            }
            Some(Err((status, cause))) => refuse(old, status, cause),
            Some(Ok(())) => {
                self.module = module;
                let path = &self.watch.path;
                let time = start.elapsed().as_millis();
                announce(
                    new,
                    EVENT_SWAPPED,
                    OK,
                    format!("swapped to the new build of {path:?} in {time} ms"),
                );
            }
        }
    }
}

/// `rendering` is the context whose render thread this is. The thread is in no call.
pub fn if_rebuilt(rendering: u64) {
    // Another render thread may be at it already.
    if let Ok(mut swapper) = SWAPPER.try_lock()
        && let (Some(swapper), Some(old)) = (swapper.as_mut(), gate::current())
    {
        float::guarded(|| swapper.step(old, rendering));
    }
}
