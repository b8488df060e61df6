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

/// Guards each call that renders, since a task runs inside such a call already.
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
    /// How many threads wait for a call to end.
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
    pub fn drop_callbacks(&self, should_drop: impl Fn(usize) -> bool) {
        let remove = |all: &mut FxHashMap<_, Task>| {
            all.retain(|_, task| !should_drop(task.callback.address()))
        };
        drop(self.remove(remove, |_, address| should_drop(address)));
    }

    /// Takes tasks out with `remove`, and waits for the calls that `should_drop` to end. It does not wait
    /// in a task, which may be one of those calls. `remove` runs again after each wait, since a call may
    /// have replaced its own task.
    fn remove(
        &self,
        remove: impl Fn(&mut FxHashMap<Handle, Task>),
        should_drop: impl Fn(Handle, usize) -> bool,
    ) -> MutexGuard<'_, Table> {
        let mut table = lock(&self.table);
        loop {
            remove(&mut table.all);
            let is_running =
                table.running.iter().any(|&(task, address)| should_drop(task, address));
            if !is_running || is_in_task() {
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
        let Some(&Task { callback, .. }) = table.all.get(&handle) else { return };
        if self.shared.check_open().is_err() {
            return;
        }
        let own = (handle, callback.address());
        table.running.push(own);
        drop(table);
        IS_IN_TASK.set(true);
        callback.call_with_host_floats(call);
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
