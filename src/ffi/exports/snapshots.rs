//! Snapshots of a context, and captures of a frame.

use std::ffi::c_char;

use super::context::read_desc;
use crate::{
    abi::*,
    context,
    ffi::{
        args::{self, Out},
        guard::{float_guarded, on_context},
    },
    handle::{Handle, Kind},
};

/// Writes a snapshot of the whole context: its resources, what its surfaces and targets hold, its
/// queue and its recorders. The file appears whole or not at all. It also works after
/// `KAKAN_ERROR_PANIC`, so that a new context can go on where the failed one stopped.
///
/// Thread: the render thread. Errors: NOT_RETAINED, FILE, DEVICE_LOST.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_context_save(context: Context, path: *const c_char) -> Status {
    float_guarded(context.id, || {
        let context = context::registry::find_any(Handle(context.id).expect(&[Kind::Context])?)?;
        context.save(args::path(path, "path")?)
    })
}

/// Creates a context from a snapshot or a capture, with the handles that it had. A capture's frame
/// is in the queue, to be rendered. `desc` is as for `kakan_context_create`, and may be null; but
/// the clip depth is the file's, and of `surface` only the window counts, to show the first one.
///
/// Thread: as `kakan_context_create`. Ownership: the host destroys the context. Errors: FILE,
/// SNAPSHOT_BROKEN, SNAPSHOT_VERSION, BUSY while a living context has the same handles, and those
/// of `kakan_context_create`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_context_load(
    desc: *const ContextDesc,
    path: *const c_char,
    context: *mut Context,
) -> Status {
    float_guarded(0, || {
        let (settings, _) = read_desc(&args::desc_or_default(desc, "desc")?)?;
        let out = Out::new(context, "context")?;
        let window = settings.gpu.window;
        let handle = context::load(args::text(path, "path")?.as_ref(), settings, window)?;
        out.write(Context { id: handle.0 });
        Ok(())
    })
}

/// Has the next frame that is submitted written into one file, with all that it needs, when it is
/// rendered. `KAKAN_EVENT_CAPTURED` follows. The file appears whole or not at all.
///
/// Thread: any. Errors: NOT_RETAINED, FILE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_frame_capture(context: Context, path: *const c_char) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        context.submitter.capture(args::path(path, "path")?)
    })
}
