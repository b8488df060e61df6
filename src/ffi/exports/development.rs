//! Aids to development: snapshots, captures, the report on a frame, and injected faults.

use std::ffi::c_char;

use super::context::read_desc;
use crate::{
    abi::*,
    context,
    error::{ensure, error},
    ffi::{
        args::{self, Out},
        guard::{computing, on_context},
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
    computing(context.id, || {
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
    computing(0, || {
        let (settings, _) = read_desc(&args::desc_or_default(desc, "desc")?)?;
        let (out, window) = (Out::new(context, "context")?, settings.gpu.window);
        out.write(Context {
            id: context::load(args::text(path, "path")?.as_ref(), settings, window)?.0,
        });
        Ok(())
    })
}

/// Has the next frame that is submitted written into one file, with all that it needs, when it is
/// rendered. `KAKAN_EVENT_CAPTURED` follows. The file appears whole or not at all.
///
/// Thread: any. Errors: NOT_RETAINED, FILE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_frame_capture(context: Context, path: *const c_char) -> Status {
    on_context(context.id, &[Kind::Context], |context| context.capture(args::path(path, "path")?))
}

/// Gives a report on the last frame rendered: its targets, states and batches, and why each batch
/// broke. `text` gets as much as fits in `size` bytes, with its zero, and `needed` the size for all
/// of it. Either may be null. The wording is for people, and may change.
///
/// Thread: the render thread. Errors: EMPTY if no frame was rendered.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_frame_explain(
    context: Context,
    text: *mut c_char,
    size: usize,
    needed: *mut usize,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let room = args::bytes_mut(text.cast(), if text.is_null() { 0 } else { size }, "text")?;
        let Some(report) = context.explain()? else { return Ok(false) };
        if let Some(most) = room.len().checked_sub(1) {
            let length = report.floor_char_boundary(most);
            room[..length].copy_from_slice(&report.as_bytes()[..length]);
            room[length] = 0;
        }
        Out::optional(needed).write(report.len() + 1);
        Ok(true)
    })
}

/// Tests the host's handling of a fault: after `calls` more calls into the backend, one fails with
/// `status`, which is `KAKAN_ERROR_DEVICE_LOST` or `KAKAN_ERROR_OUT_OF_MEMORY`. `KAKAN_OK` takes
/// back one that has not come yet.
///
/// Thread: any. Errors: UNSUPPORTED without the debug checks.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_context_inject_fault(
    context: Context,
    status: Status,
    calls: u32,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let fault = match status {
            ERROR_DEVICE_LOST => {
                Some(error!(DeviceLost, "the device was lost (an injected fault)"))
            }
            ERROR_OUT_OF_MEMORY => {
                Some(error!(OutOfMemory, "the GPU is out of memory (an injected fault)"))
            }
            _ => None,
        };
        ensure!(
            fault.is_some() || status == OK,
            InvalidValue,
            "status is {status}, which cannot be injected"
        );
        context.inject_fault(fault.map(|fault| (calls, fault)))
    })
}
