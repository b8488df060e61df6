//! The host's callbacks that run as jobs.

use std::{cell::Cell, sync::MutexGuard, time::Duration};

use rustc_hash::FxHashMap;

use crate::{
    abi,
    context::{
        Context,
        host::HostState,
        snapshot::{Description, Task},
    },
    error::Result,
    handle::Handle,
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
    /// Each call that is running, with its callback's address.
    running: Vec<(Handle, usize)>,
    /// How many threads wait for one to end.
    waiters: u32,
}

impl Tasks {
    pub fn save(&self) -> Vec<(Handle, Task)> {
        self.all.iter().map(|(handle, task)| (*handle, *task)).collect()
    }

    pub fn restore(saved: Vec<(Handle, Task)>) -> Self {
        Self { all: saved.into_iter().collect(), ..Self::default() }
    }

    pub fn is_for_any_thread(&self, task: Handle) -> Option<bool> {
        self.all.get(&task).map(|task| task.is_for_any_thread)
    }
}

impl Context {
    pub fn create_task(&self, label: &str, task: Task) -> Result<Handle> {
        let mut host = self.host_with_room(0)?;
        host.tasks.all.try_reserve(1)?;
        let handle = host.create_piece(Handle::NULL, label.into(), Description::Task)?;
        host.tasks.all.insert(handle, task);
        self.changed.notify_all();
        Ok(handle)
    }

    /// Returns once the old callback is not running.
    pub fn set_task(&self, handle: Handle, task: Option<Task>) -> Result<()> {
        let mut host = self.drop_tasks(|all| _ = all.remove(&handle), |each, _| each == handle)?;
        host.catalog.pool.get(handle)?;
        host.tasks.all.extend(task.map(|task| (handle, task)));
        Ok(())
    }

    /// Given a task and its callback's address. It waits for their calls to end, but not in a task,
    /// which may be one of them.
    pub fn drop_tasks_if(
        &self,
        is_doomed: impl Fn(Handle, usize) -> bool,
    ) -> Result<MutexGuard<'_, HostState>> {
        let remove = |all: &mut FxHashMap<Handle, Task>| {
            all.retain(|&handle, task| !is_doomed(handle, task.callback.address()))
        };
        self.drop_tasks(remove, &is_doomed)
    }

    /// `remove` takes out the tasks that are doomed. It runs again after each wait, since a call that was
    /// running may have replaced its task.
    fn drop_tasks(
        &self,
        remove: impl Fn(&mut FxHashMap<Handle, Task>),
        is_doomed: impl Fn(Handle, usize) -> bool,
    ) -> Result<MutexGuard<'_, HostState>> {
        let mut host = self.host()?;
        loop {
            let Tasks { all, running, waiters } = &mut host.tasks;
            remove(all);
            if is_in_task() || !running.iter().any(|&(handle, address)| is_doomed(handle, address))
            {
                return Ok(host);
            }
            *waiters += 1;
            host = self.wait_for_signal(host, &self.task_ended, Duration::MAX)?;
            host.tasks.waiters -= 1;
        }
    }

    pub fn call_task(&self, call: &abi::TaskCall) {
        let (handle, Ok(mut host)) = (Handle(call.task.id), self.host()) else { return };
        let Some(&Task { callback, .. }) = host.tasks.all.get(&handle) else { return };
        let own = (handle, callback.address());
        host.tasks.running.push(own);
        drop(host);
        IS_IN_TASK.set(true);
        callback.call_unguarded(call);
        IS_IN_TASK.set(false);
        let Ok(mut host) = self.host() else { return };
        let at = host.tasks.running.iter().position(|running| *running == own);
        at.into_iter().for_each(|at| _ = host.tasks.running.swap_remove(at));
        if host.tasks.waiters > 0 {
            self.task_ended.notify_all();
        }
    }
}
