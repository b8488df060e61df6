//! Tasks: callbacks of the host's that run as jobs.

use super::resources::{about_new, creating};
use crate::{
    abi::*,
    context::snapshot,
    error::{Result, error, known_flags},
    ffi::{args, guard::on_context},
    handle::{Handle, Kind},
    os::{callback::Callback, float},
};

/// `float_env` is the host's floating-point environment, which the callback runs in.
unsafe fn read_task(desc: &TaskDesc, float_env: u64) -> Result<snapshot::Task> {
    let function = desc.callback.ok_or_else(|| error!(NullPointer, "callback is null"))?;
    let is_for_any_thread = known_flags(desc.flags, TASK_ANY_THREAD, "flags")? != 0;
    Ok(snapshot::Task {
        callback: Callback::new(function, desc.user, float_env),
        is_for_any_thread,
    })
}

/// Creates a visual whose job calls the host, before the frame is drawn. The job may be in any
/// target, and does not count as one of its jobs.
///
/// Thread: any. Ownership: the host destroys it, or its context does. Errors: LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_task_create(
    context: Context,
    desc: *const TaskDesc,
    task: *mut Task,
) -> Status {
    let float_env = float::control_words();
    creating(context, desc, task, "task", |context, desc| {
        let label = args::label(desc.debug_label);
        let given = read_task(desc, float_env).map_err(about_new(Kind::Task, &label))?;
        let handle = context.resources.create(&label, snapshot::Description::Task, None)?;
        context
            .tasks
            .set(handle, Some(given))
            .inspect_err(|_| _ = context.features.destroy_resource(handle))?;
        Ok(Task { id: handle.0 })
    })
}

/// Gives a task another callback, once the old one is not running. Its label stays. A task has none
/// after the module that held it is unloaded, or after a load from a file, and then does nothing.
///
/// Thread: any. Ownership: kakan keeps `callback` and `user` until the next such call, or the task's
/// destroy. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_task_replace(task: Task, desc: *const TaskDesc) -> Status {
    let float_env = float::control_words();
    on_context(task.id, &[Kind::Task], |context| {
        context.tasks.set(Handle(task.id), Some(read_task(&args::desc(desc, "desc")?, float_env)?))
    })
}

/// Destroys a task. It is never called again, not even for frames that are submitted already. This
/// waits until it is not running, unless the caller is a task itself.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_task_destroy(task: Task) -> Status {
    on_context(task.id, &[Kind::Task], |context| {
        context.tasks.set(Handle(task.id), None)?;
        context.features.destroy_resource(Handle(task.id))
    })
}
