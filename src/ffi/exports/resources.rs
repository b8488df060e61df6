//! What all resources have in common.

use crate::{
    abi::*,
    context::{
        self, State,
        snapshot::{Description, Origin},
    },
    error::{Error, Result},
    ffi::{
        args::{self, Out, Record},
        guard::on_context,
    },
    handle::{Handle, Kind},
    resources::Payload,
};

/// The body of an export that creates a resource from a descriptor, and writes its handle to `out`.
pub(super) unsafe fn creating<D: Record, T: Copy>(
    context: Context,
    desc: *const D,
    out: *mut T,
    out_name: &str,
    create: impl FnOnce(&context::Context, &D) -> Result<T>,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let desc = args::desc(desc, "desc")?;
        let out = Out::new(out, out_name)?;
        out.write(create(context, &desc)?);
        Ok(())
    })
}

/// Checks the payload, whose own errors come first, and queues it.
pub(super) fn create(
    context: &context::Context,
    kind: Kind,
    label: &str,
    payload: Result<Payload>,
    origin: Option<Origin>,
) -> Result<u64> {
    let device = context.shared.capabilities()?;
    let checked = payload.and_then(|payload| {
        payload.check()?;
        payload.check_for(&device)?;
        Ok(payload)
    });
    let payload = checked.map_err(about_new(kind, label))?;
    Ok(context.resources.create(label, Description::Plain(payload), origin)?.0)
}

/// Names, in an error, a resource that has no handle yet.
pub(super) fn about_new(kind: Kind, label: &str) -> impl FnOnce(Error) -> Error {
    move |error| match label {
        "" => error.about(format_args!("the new {kind}")),
        _ => error.about(format_args!("{kind} {label:?}")),
    }
}

pub(super) fn destroy(id: u64, kind: Kind) -> Status {
    on_context(id, &[kind], |context| context.features.destroy_resource(Handle(id)))
}

/// Gives a `KAKAN_RESOURCE_` value.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_visual_get_state(visual: Visual, state: *mut u32) -> Status {
    on_context(visual.id, Kind::RESOURCES, |context| {
        Out::new(state, "state")?.write(match context.shared.state(Handle(visual.id))? {
            State::Pending => RESOURCE_PENDING,
            State::Ready => RESOURCE_READY,
            State::Failed(_) => RESOURCE_FAILED,
        });
        Ok(())
    })
}

/// Fails as the resource did, with its code and message, if it has failed. Call
/// `kakan_context_flush` first to know at once, say, whether a shader compiles.
///
/// Thread: any. Errors: SHADER, FILE, IMAGE_BROKEN, UNSUPPORTED, OUT_OF_MEMORY, WINDOW, LIMIT.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_visual_check(visual: Visual) -> Status {
    on_context(visual.id, Kind::RESOURCES, |context| {
        match context.shared.state(Handle(visual.id))? {
            State::Failed(error) => Err(error),
            State::Pending | State::Ready => Ok(()),
        }
    })
}

/// Sets in how many frames in a row a visual's skippable jobs may be skipped: 8 at first. With 0
/// they never are.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_visual_set_patience(visual: Visual, frames: u32) -> Status {
    on_context(visual.id, Kind::RESOURCES, |context| {
        context.resources.set_patience(Handle(visual.id), frames)
    })
}
