//! Aids to development: the report on a frame, injected faults, the overlay and the trace.

use std::ffi::c_char;

use crate::{
    abi::*,
    error::{error, known_flags},
    ffi::{args, guard::on_context},
    handle::Kind,
};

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
        let out = args::TextOut::new(text, size, needed)?;
        Ok(out.write_if_some(context.render.explain()?.as_deref()))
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
            OK => return context.render.inject_fault(None),
            ERROR_DEVICE_LOST => error!(DeviceLost, "the device was lost (an injected fault)"),
            ERROR_OUT_OF_MEMORY => {
                error!(OutOfMemory, "the GPU is out of memory (an injected fault)")
            }
            _ => return Err(error!(InvalidValue, "status is {status}, which cannot be injected")),
        };
        context.render.inject_fault(Some((calls, fault)))
    })
}

/// Sets `KAKAN_OVERLAY_` flags.
///
/// Thread: any; it waits for a frame that is being drawn. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_context_set_overlay(context: Context, flags: u32) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        context.render.set_overlay(known_flags(flags, OVERLAY_STATS | OVERLAY_GRAPH, "flags")?)
    })
}

/// Writes the times of each frame from now on to a file that Perfetto opens. Null ends the file, as
/// destroying the context does.
///
/// Thread: the render thread. Errors: FILE, also if the last file could not all be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_frame_trace(context: Context, path: *const c_char) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        context.frame_loop.trace(args::optional_path(path, "path")?)
    })
}
