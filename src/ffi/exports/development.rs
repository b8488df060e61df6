//! Snapshots, captures, injected faults, and the host's own reloaded libraries.

use std::ffi::{CStr, c_char, c_void};

use super::context::read_desc;
use crate::{
    abi::*,
    error::{ensure, error},
    ffi::{
        args::{self, Out},
        guard::{computing, on_context, plain},
    },
    handle::{Handle, Kind},
    runtime::{self, modules},
};

/// Writes a snapshot of the whole context: its resources, what its surfaces and colour targets
/// hold, its queue and its recorders. The file appears whole or not at all.
///
/// Thread: the render thread. Errors: NOT_RETAINED, FILE, DEVICE_LOST.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_context_save(context: Context, path: *const c_char) -> Status {
    on_context(context.id, &[Kind::Context], |context| context.save(args::path(path, "path")?))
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
            id: runtime::load(args::text(path, "path")?.as_ref(), settings, window)?.0,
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

/// Loads a private copy of a library, so that the original can be rebuilt.
///
/// Thread: any, but one at a time for each module. Ownership: the host closes it, which deletes the
/// copy. Errors: FILE, MODULE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_module_open(path: *const c_char, module: *mut Module) -> Status {
    computing(0, || {
        Out::new(module, "module")?
            .write(Module { id: modules::open(args::path(path, "path")?)?.0 });
        Ok(())
    })
}

/// Gives the address of something that the module exports, which lasts until its next reload.
///
/// Thread: as `kakan_module_open`. Errors: MODULE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_module_find(
    module: Module,
    name: *const c_char,
    address: *mut *mut c_void,
) -> Status {
    plain(0, || {
        args::non_null(name, "name")?;
        Out::new(address, "address")?
            .write(modules::find(Handle(module.id), CStr::from_ptr(name))?);
        Ok(())
    })
}

/// Looks whether the library has been rebuilt, and if so loads the new build beside the old one.
/// `KAKAN_OK` says that it is ready for `kakan_module_reload`. A build must export `required`,
/// unless that is null. A bad one is reported once, and the old one stays.
///
/// Thread: as `kakan_module_open`. Errors: EMPTY if there is no new build, FILE, MODULE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_module_poll(module: Module, required: *const c_char) -> Status {
    computing(0, || {
        modules::poll(Handle(module.id), (!required.is_null()).then(|| CStr::from_ptr(required)))
    })
}

/// Goes on with the build that `kakan_module_poll` found. Each callback in the old one is first
/// unregistered from every context, and waited for. No other code of it may be running.
///
/// Thread: as `kakan_module_open`. Errors: EMPTY if there is no new build.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_module_reload(module: Module) -> Status {
    computing(0, || modules::reload(Handle(module.id)))
}

/// Unloads the module, as `kakan_module_reload` does an old build.
///
/// Thread: as `kakan_module_open`. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_module_close(module: Module) -> Status {
    computing(0, || modules::close(Handle(module.id)))
}
