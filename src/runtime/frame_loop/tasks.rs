//! The host's callbacks that run as jobs.

use std::{cell::Cell, time::Duration};

use rustc_hash::FxHashMap;

use crate::{
    abi,
    error::Result,
    handle::Handle,
    runtime::Context,
    snapshot::{Description, Task},
};

thread_local! {
    static IS_IN_TASK: Cell<bool> = const { Cell::new(false) };
}

pub fn is_in_task() -> bool {
    IS_IN_TASK.get()
}

/// A task that is not in here, as after a load from a file, does nothing.
#[derive(Default)]
pub struct Tasks {
    all: FxHashMap<Handle, Task>,
    /// One for each call that is running.
    running: Vec<Handle>,
}

impl Tasks {
    pub fn save(&self) -> Vec<(Handle, Task)> {
        self.all.iter().map(|(handle, task)| (*handle, *task)).collect()
    }

    pub fn restore(saved: Vec<(Handle, Task)>) -> Self {
        Self { all: saved.into_iter().collect(), running: Vec::new() }
    }

    pub fn is_for_any_thread(&self, task: Handle) -> Option<bool> {
        self.all.get(&task).map(|task| task.is_for_any_thread)
    }
}

impl Context {
    pub fn create_task(&self, label: &str, task: Task) -> Result<Handle> {
        let handle = self.create(label, Description::Task, None)?;
        self.set_task(handle, Some(task)).map(|()| handle)
    }

    /// Returns once the old callback is not running. A task does not wait, since it may be that one.
    pub fn set_task(&self, handle: Handle, task: Option<Task>) -> Result<()> {
        let mut front = self.front()?;
        front.catalog.pool.get(handle)?;
        front.tasks.all.remove(&handle);
        while !is_in_task() && front.tasks.running.contains(&handle) {
            front = self.doze(front, &self.task_ended, Duration::MAX)?;
        }
        front.tasks.all.extend(task.map(|task| (handle, task)));
        Ok(())
    }

    pub(in crate::runtime) fn drop_tasks_if(&self, is_doomed: impl Fn(usize) -> bool) {
        let all = self.front().map(|front| front.tasks.save()).unwrap_or_default();
        all.into_iter()
            .filter(|(_, task)| is_doomed(task.callback.address()))
            .for_each(|(handle, _)| _ = self.set_task(handle, None));
    }

    pub(super) fn call_task(&self, call: &abi::TaskCall) {
        let (handle, Ok(mut front)) = (Handle(call.task.id), self.front()) else { return };
        let Some(&Task { callback, .. }) = front.tasks.all.get(&handle) else { return };
        front.tasks.running.push(handle);
        drop(front);
        IS_IN_TASK.set(true);
        callback.call_unguarded(call);
        IS_IN_TASK.set(false);
        let Ok(mut front) = self.front() else { return };
        let at = front.tasks.running.iter().position(|running| *running == handle);
        at.into_iter().for_each(|at| _ = front.tasks.running.swap_remove(at));
        if !front.tasks.all.contains_key(&handle) {
            self.task_ended.notify_all();
        }
    }
}
