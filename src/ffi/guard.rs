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
    /// An array, since a thread-local with a destructor would pin the library in memory.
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

/// Whether there was anything to do. Finding nothing is routine, and so must not allocate.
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

/// For work that does no floating-point arithmetic. A panic fails the context of `subject`.
#[inline(always)]
pub fn plain<T: Outcome>(subject: u64, work: impl FnOnce() -> Result<T>) -> Status {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(Ok(outcome)) => outcome.status(),
        Ok(Err(error)) => failed(error),
        Err(payload) => panicked(subject, payload),
    }
}

/// Like [`plain`], in the default floating-point environment.
pub fn computing<T: Outcome>(subject: u64, work: impl FnOnce() -> Result<T>) -> Status {
    float::guarded(|| plain(subject, work))
}

/// Like [`computing`], for the calls of a think, which reach no driver and no host.
#[inline(always)]
pub fn calculating<T: Outcome>(work: impl FnOnce() -> Result<T>) -> Status {
    float::arithmetic(|| plain(0, work))
}

/// For work on the context that `id` is or belongs to, where `id` must be of one of `kinds`.
pub fn on_context<T: Outcome>(
    id: u64,
    kinds: &[Kind],
    work: impl FnOnce(&Arc<Context>) -> Result<T>,
) -> Status {
    computing(id, || work(&registry::find(Handle(id), kinds)?))
}

/// Like [`on_context`]; and then, with the host's own floating-point words, delivers the events.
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
    keeping_message(status, || events.inspect(|events| events.deliver(call_back)))
}

pub fn event_record(event: &Event) -> abi::Event {
    abi::Event {
        struct_size: size_of::<abi::Event>() as u32,
        kind: event.kind,
        visual: abi::Visual { id: event.visual.0 },
        cell: abi::Cell { column: event.cell[0], row: event.cell[1] },
        shift: abi::Cell { column: event.shift[0], row: event.shift[1] },
        number: event.number,
        status: event.status,
        message: fixed_text(&event.message),
    }
}

pub fn call_back(callback: Callback<abi::Event>, event: &Event) {
    callback.call(&event_record(event));
}

/// Runs the host's callbacks, whose own calls must not replace the message of this one.
pub fn keeping_message<R>(status: Status, callbacks: impl FnOnce() -> R) -> Status {
    let message = (status != abi::OK).then(|| MESSAGE.get());
    callbacks();
    message.into_iter().for_each(|message| MESSAGE.set(message));
    status
}

#[inline(always)]
pub fn recording(
    recorder: abi::Recorder,
    work: impl FnOnce(&mut Recorder) -> Result<()>,
) -> Status {
    plain(recorder.id, || recorders::with(Handle(recorder.id), work))
}

/// For the hottest exports: `$usual` is a `try_` verb, and `$any` does the same in every case. That
/// stays a function apart, so that the usual case needs no stack frame and saves few registers.
macro_rules! recording_quickly {
    ($recorder:ident $(, $name:ident: $kind:ty)*; $usual:expr, $any:expr) => {{
        #[inline(never)]
        unsafe extern "C" fn any_case($recorder: Recorder $(, $name: $kind)*) -> Status {
            $crate::ffi::guard::recording($recorder, $any)
        }
        match $crate::context::recorders::try_with(Handle($recorder.id), $usual) {
            true => OK,
            // SAFETY: it has the contract of the export.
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
