//! The host's libraries that are loaded again when they are rebuilt, such as its game code.

use std::{
    collections::BTreeMap,
    ffi::{CStr, c_void},
    path::PathBuf,
    sync::Mutex,
};

use super::{registry, snapshot::SwappedModule};
use crate::{
    error::{Error, Result, error},
    handle::{Handle, Kind},
    os::{heap, module::Module, thread::lock, watch::Watch},
};

struct Entry {
    watch: Watch,
    current: Module,
    /// A newer build, which waits for the host to let go of the current one.
    next: Option<Module>,
}

impl Entry {
    fn lacks(&self, name: &CStr) -> Error {
        error!(Module, "{:?} does not export {name:?}", self.watch.path)
    }
}

struct Modules {
    last: u64,
    /// An entry is taken out while its module is loaded or unloaded, since the module's code may then call
    /// kakan.
    entries: BTreeMap<Handle, Entry>,
}

static MODULES: Mutex<Modules> = Mutex::new(Modules { last: 0, entries: BTreeMap::new() });

fn take(handle: Handle) -> Result<Entry> {
    lock(&MODULES).entries.remove(&handle.expect(&[Kind::Module])?).ok_or_else(|| handle.stale())
}

fn with<R>(handle: Handle, work: impl FnOnce(&mut Entry) -> Result<R>) -> Result<R> {
    let mut entry = take(handle)?;
    let result = work(&mut entry);
    lock(&MODULES).entries.insert(handle, entry);
    result
}

/// First unregisters each callback that lies in the module, and waits until none of them is running.
fn unload(module: Module) {
    #[cfg(feature = "timeline")]
    super::timelines::drop_rules_if(|address| module.contains(address));
    for context in registry::all() {
        context.shared.events.drop_callback_if(|address| module.contains(address));
        context.features.drop_callbacks(&|address| module.contains(address));
        context.tasks.drop_callbacks(|address| module.contains(address));
    }
}

pub fn open(path: PathBuf) -> Result<Handle> {
    let mut watch = Watch::new(path);
    watch.catch_up();
    let current = Module::load(&watch, false)?;
    let mut modules = lock(&MODULES);
    modules.last += 1;
    let handle = Handle::with_serial(Kind::Module, modules.last, 0);
    modules.entries.insert(handle, Entry { watch, current, next: None });
    Ok(handle)
}

pub fn find(handle: Handle, name: &CStr) -> Result<*mut c_void> {
    let modules = lock(&MODULES);
    let entry =
        modules.entries.get(&handle.expect(&[Kind::Module])?).ok_or_else(|| handle.stale())?;
    entry.current.find(name).ok_or_else(|| entry.lacks(name))
}

/// Whether a newer build that exports `name` is loaded and ready.
pub fn poll(handle: Handle, name: Option<&CStr>) -> Result<bool> {
    with(handle, |entry| {
        if entry.watch.poll() {
            let next = Module::load(&entry.watch, false)?;
            if let Some(name) = name.filter(|name| next.find(name).is_none()) {
                unload(next);
                return Err(entry.lacks(name));
            }
            if let Some(older) = entry.next.replace(next) {
                unload(older);
            }
        }
        Ok(entry.next.is_some())
    })
}

/// Says whether there was a newer build to go on with.
pub fn reload(handle: Handle) -> Result<bool> {
    with(handle, |entry| {
        let Some(next) = entry.next.take() else { return Ok(false) };
        unload(std::mem::replace(&mut entry.current, next));
        Ok(true)
    })
}

pub fn close(handle: Handle) -> Result<()> {
    let Entry { current, next, .. } = take(handle)?;
    heap::free_if_empty(&mut lock(&MODULES).entries);
    next.into_iter().chain([current]).for_each(unload);
    Ok(())
}

pub fn hand_over() -> (Vec<SwappedModule>, u64) {
    let modules = lock(&MODULES);
    let swapped = modules.entries.iter().map(|(&handle, entry)| SwappedModule {
        handle,
        path: entry.watch.path.clone(),
        copy: entry.current.copy().into(),
        next_copy: entry.next.as_ref().map(|next| next.copy().into()),
        is_behind: entry.watch.is_behind(),
    });
    (swapped.collect(), modules.last)
}

pub fn take_over(swapped: Vec<SwappedModule>, last: u64) -> Result<()> {
    let mut modules = lock(&MODULES);
    modules.last = last;
    for SwappedModule { handle, path, copy, next_copy, is_behind } in swapped {
        let mut watch = Watch::new(path);
        if !is_behind {
            watch.catch_up();
        }
        let current = Module::share(copy)?;
        let next = next_copy.map(Module::share).transpose()?;
        modules.entries.insert(handle, Entry { watch, current, next });
    }
    Ok(())
}

/// Forgets all modules but leaves them loaded, for the build that has taken them over.
pub fn leave_all() {
    for Entry { current, next, .. } in std::mem::take(&mut lock(&MODULES).entries).into_values() {
        next.into_iter().chain([current]).for_each(Module::leave);
    }
}
