//! The host's callbacks that run as jobs.

use std::{
    cell::Cell,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
};

use rustc_hash::FxHashMap;

use super::{shared::Shared, snapshot::Task};
use crate::{
    abi,
    error::{Result, ensure},
    handle::Handle,
    os::thread::lock,
};

thread_local! {
    static IS_IN_TASK: Cell<bool> = const { Cell::new(false) };
}

pub fn is_in_task() -> bool {
    IS_IN_TASK.get()
}

/// For a call that renders. A task runs inside such a call already.
pub fn check_not_in_task() -> Result<()> {
    ensure!(!is_in_task(), WrongThread, "a task cannot make this call");
    Ok(())
}

#[derive(Default)]
struct Table {
    /// A task that is not in here, as after a load from a file, does nothing.
    all: FxHashMap<Handle, Task>,
    /// Each call that is running, with its callback's address.
    running: Vec<(Handle, usize)>,
    /// How many threads wait for one to end.
    waiters: u32,
}

pub struct Tasks {
    shared: Arc<Shared>,
    table: Mutex<Table>,
    ended: Condvar,
}

impl Tasks {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, table: Mutex::default(), ended: Condvar::new() }
    }

    pub fn save(&self) -> Vec<(Handle, Task)> {
        lock(&self.table).all.iter().map(|(handle, task)| (*handle, *task)).collect()
    }

    pub fn restore(&self, saved: Vec<(Handle, Task)>) {
        lock(&self.table).all = saved.into_iter().collect();
    }

    pub fn is_for_any_thread(&self, task: Handle) -> Option<bool> {
        lock(&self.table).all.get(&task).map(|task| task.is_for_any_thread)
    }

    /// Returns once the old callback is not running.
    pub fn set(&self, handle: Handle, task: Option<Task>) -> Result<()> {
        let mut table = self.remove(|all| _ = all.remove(&handle), |each, _| each == handle);
        self.shared.state(handle)?;
        if let Some(task) = task {
            table.all.try_reserve(1)?;
            table.all.insert(handle, task);
        }
        Ok(())
    }

    /// Unregisters the callbacks at these addresses, and waits until none of them is running.
    pub fn drop_callbacks(&self, is_doomed: impl Fn(usize) -> bool) {
        drop(self.remove(
            |all| all.retain(|_, task| !is_doomed(task.callback.address())),
            |_, address| is_doomed(address),
        ));
    }

    /// Waits for the doomed tasks' calls to end, but not in a task, which may be one of them. `remove`
    /// takes them out. It runs again after each wait, since a call may have replaced its own task.
    fn remove(
        &self,
        remove: impl Fn(&mut FxHashMap<Handle, Task>),
        is_doomed: impl Fn(Handle, usize) -> bool,
    ) -> MutexGuard<'_, Table> {
        let mut table = lock(&self.table);
        loop {
            remove(&mut table.all);
            if is_in_task()
                || !table.running.iter().any(|&(handle, address)| is_doomed(handle, address))
            {
                return table;
            }
            table.waiters += 1;
            table = self.ended.wait(table).unwrap_or_else(PoisonError::into_inner);
            table.waiters -= 1;
        }
    }

    pub fn call(&self, call: &abi::TaskCall) {
        let handle = Handle(call.task.id);
        let mut table = lock(&self.table);
        let (Some(&Task { callback, .. }), Ok(())) =
            (table.all.get(&handle), self.shared.check_open())
        else {
            return;
        };
        let own = (handle, callback.address());
        table.running.push(own);
        drop(table);
        IS_IN_TASK.set(true);
        callback.call_unguarded(call);
        IS_IN_TASK.set(false);
        let mut table = lock(&self.table);
        if let Some(at) = table.running.iter().position(|running| *running == own) {
            table.running.swap_remove(at);
        }
        if table.waiters > 0 {
            self.ended.notify_all();
        }
    }
}
