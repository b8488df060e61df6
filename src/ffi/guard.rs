//! What every export runs inside: no panic gets out, and a failure leaves its message.

use std::{
    any::Any,
    cell::Cell,
    ffi::c_char,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use super::args::fixed_text;
use crate::{
    abi::{self, Status},
    context::{Context, recorders, registry},
    error::{Code, Error, Result, error},
    event::Event,
    frame::Recorder,
    handle::{Handle, Kind},
    os::{callback::Callback, float},
};

thread_local! {
    /// The last failure's message. It is an array, since a thread-local with a destructor would pin the
    /// library in memory.
    static MESSAGE: Cell<[c_char; 2048]> = const { Cell::new([0; 2048]) };
}

pub fn message() -> *const c_char {
    MESSAGE.with(|message| message.as_ptr().cast_const().cast())
}

/// What a call that did not fail returns.
pub trait Outcome {
    fn status(self) -> Status;
}

impl Outcome for () {
    fn status(self) -> Status {
        abi::OK
    }
}

/// `false` becomes `KAKAN_EMPTY`. Finding nothing is routine, and so must not allocate an error.
impl Outcome for bool {
    fn status(self) -> Status {
        if self { abi::OK } else { Code::Empty as Status }
    }
}

#[cold]
fn failed(error: Error) -> Status {
    MESSAGE.set(fixed_text(error.message()));
    error.code() as Status
}

#[cold]
fn panicked(subject: u64, payload: Box<dyn Any + Send>) -> Status {
    if let Ok(context) = registry::find_any(Handle(subject)) {
        context.shared.mark_failed();
    }
    let text = payload
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(payload.downcast_ref::<&str>().copied());
    failed(error!(Panic, "a fault inside kakan: {}", text.unwrap_or("unknown")))
}

/// Runs work that does no floating-point arithmetic. A panic fails the context of the handle `subject`.
#[inline(always)]
pub fn guarded<T: Outcome>(subject: u64, work: impl FnOnce() -> Result<T>) -> Status {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(outcome)) => outcome.status(),
        Ok(Err(error)) => failed(error),
        Err(payload) => panicked(subject, payload),
    }
}

/// Like [`guarded`], in the default floating-point environment.
pub fn float_guarded<T: Outcome>(subject: u64, work: impl FnOnce() -> Result<T>) -> Status {
    float::guarded(|| guarded(subject, work))
}

/// A cheaper [`float_guarded`] for frequent calls that reach no driver and no host code.
#[inline(always)]
pub fn arithmetic_guarded<T: Outcome>(work: impl FnOnce() -> Result<T>) -> Status {
    float::arithmetic(|| guarded(0, work))
}

/// Runs work on the context that `id` is or belongs to. `id` must be of one of `kinds`.
pub fn on_context<T: Outcome>(
    id: u64,
    kinds: &[Kind],
    work: impl FnOnce(&Arc<Context>) -> Result<T>,
) -> Status {
    float_guarded(id, || work(&registry::find(Handle(id), kinds)?))
}

/// Like [`on_context`], and then delivers the events, in the host's own floating-point environment.
pub fn rendering<T: Outcome>(
    context: abi::Context,
    work: impl FnOnce(&Context) -> Result<T>,
) -> Status {
    let mut events = None;
    let status = on_context(context.id, &[Kind::Context], |context| {
        events = Some(context.shared.events.clone());
        context.features.start_missing_threads()?;
        work(context)
    });
    let Some(events) = events else { return status };
    preserving_message(status, || events.deliver(call_back))
}

pub fn event_record(event: &Event) -> abi::Event {
    abi::Event {
        struct_size: size_of::<abi::Event>() as u32,
        kind: event.kind,
        visual: abi::Visual { id: event.visual.0 },
        cell: abi::Cell { column: event.cell[0], row: event.cell[1] },
        shift: abi::Cell { column: event.shift[0], row: event.shift[1] },
        rotation: event.rotation,
        offset: event.offset,
        number: event.number,
        status: event.status,
        message: fixed_text(&event.message),
    }
}

pub fn call_back(callback: Callback<abi::Event>, event: &Event) {
    callback.call(&event_record(event));
}

/// Runs the host's callbacks, whose own calls must not replace the message of this one.
pub fn preserving_message(status: Status, callbacks: impl FnOnce()) -> Status {
    let message = (status != abi::OK).then(|| MESSAGE.get());
    callbacks();
    if let Some(message) = message {
        MESSAGE.set(message);
    }
    status
}

#[inline(always)]
pub fn recording(
    recorder: abi::Recorder,
    work: impl FnOnce(&mut Recorder) -> Result<()>,
) -> Status {
    guarded(recorder.id, || recorders::with(Handle(recorder.id), work))
}

/// The body of the hottest exports. `$usual` is a recorder's `try_` method, the fast path, and `$any`
/// handles every case. `$any` stays in a function of its own, so that the fast path needs no stack frame
/// and saves few registers.
macro_rules! recording_quickly {
    // With a second fast path, which is in a function of its own too.
    ($recorder:ident $(, $name:ident: $kind:ty)*; $usual:expr, $next:expr, $any:expr) => {{
        #[inline(never)]
        unsafe extern "C" fn next_case($recorder: Recorder $(, $name: $kind)*) -> Status {
            recording_quickly!($recorder $(, $name: $kind)*; $next, $any)
        }
        match $crate::context::recorders::try_with(Handle($recorder.id), $usual) {
            true => OK,
            // SAFETY: `next_case` has the contract of the export.
            false => unsafe { next_case($recorder $(, $name)*) },
        }
    }};
    ($recorder:ident $(, $name:ident: $kind:ty)*; $usual:expr, $any:expr) => {{
        #[inline(never)]
        unsafe extern "C" fn any_case($recorder: Recorder $(, $name: $kind)*) -> Status {
            $crate::ffi::guard::recording($recorder, $any)
        }
        match $crate::context::recorders::try_with(Handle($recorder.id), $usual) {
            true => OK,
            // SAFETY: `any_case` has the contract of the export.
            false => unsafe { any_case($recorder $(, $name)*) },
        }
    }};
}

pub(super) use recording_quickly;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ffi::exports::{
        context::{kakan_context_create, kakan_context_destroy},
        snapshots::kakan_context_save,
    };

    #[test]
    fn a_panic_fails_only_its_own_context_which_can_still_be_saved_and_destroyed() {
        let [broken, other] = [(); 2].map(|()| {
            let desc = [16, abi::BACKEND_NULL, abi::CONTEXT_RETAIN, 0];
            let mut context = abi::Context::default();
            // SAFETY: the descriptor has the 16 bytes that it says.
            let status = unsafe { kakan_context_create(desc.as_ptr().cast(), &mut context) };
            assert_eq!(status, abi::OK);
            context.id
        });
        let status = on_context(broken, &[Kind::Context], |context| -> Result<()> {
            let recorder = context.submitter.create_recorder()?;
            recorders::with(recorder, |_| panic!("boom"))
        });
        assert_eq!(status, abi::ERROR_PANIC);
        assert_eq!(MESSAGE.get(), fixed_text("a fault inside kakan: boom"));
        assert_eq!(on_context(broken, &[Kind::Context], |_| Ok(())), abi::ERROR_PANIC);
        assert_eq!(on_context(other, &[Kind::Context], |context| context.render.flush()), abi::OK);
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("rescued");
        let text = std::ffi::CString::new(path.to_str().unwrap()).unwrap();
        // SAFETY: the path ends with a zero.
        let status = unsafe { kakan_context_save(abi::Context { id: broken }, text.as_ptr()) };
        assert_eq!(status, abi::OK);
        let saved: crate::context::snapshot::Document =
            crate::context::snapshot::decode(&std::fs::read(path).unwrap()).unwrap();
        assert_eq!(saved.recorders.len(), 1);
        for id in [broken, other] {
            assert_eq!(kakan_context_destroy(abi::Context { id }), abi::OK);
        }
    }
}
