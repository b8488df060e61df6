//! Finds the context of any handle, by its tag.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use super::Context;
use crate::{
    error::{Result, ensure},
    handle::{Handle, Kind},
    os::{heap, thread::lock},
};

const MAX_CONTEXTS: usize = 1024;

struct Registry {
    /// Tags wrap around, so the handles of a destroyed context stay stale for the next 65,535 contexts.
    last_tag: u16,
    /// `None` while the context is being created.
    contexts: BTreeMap<u16, Option<Arc<Context>>>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { last_tag: 0, contexts: BTreeMap::new() });

/// A tag that is free again unless a context fills it.
pub struct Reservation(u16);

impl Reservation {
    pub fn tag(&self) -> u16 {
        self.0
    }

    pub fn fill(self, context: Context) -> Handle {
        let handle = context.shared.handle;
        lock(&REGISTRY).contexts.insert(self.0, Some(Arc::new(context)));
        std::mem::forget(self);
        handle
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        remove(self.0);
    }
}

/// The `wanted` tag, or else the next that is free.
pub fn reserve(wanted: Option<u16>) -> Result<Reservation> {
    let mut registry = lock(&REGISTRY);
    ensure!(
        registry.contexts.len() < MAX_CONTEXTS,
        Limit,
        "at most {MAX_CONTEXTS} contexts can live at once"
    );
    let mut tag = wanted.unwrap_or(registry.last_tag.wrapping_add(1));
    while registry.contexts.contains_key(&tag) {
        ensure!(
            wanted.is_none(),
            Busy,
            "a living context has the same handles; destroy that first"
        );
        tag = tag.wrapping_add(1);
    }
    registry.last_tag = if wanted.is_some() { registry.last_tag.max(tag) } else { tag };
    registry.contexts.insert(tag, None);
    Ok(Reservation(tag))
}

pub fn last_tag() -> u16 {
    lock(&REGISTRY).last_tag
}

pub fn set_last_tag(tag: u16) {
    lock(&REGISTRY).last_tag = tag;
}

pub fn all() -> Vec<Arc<Context>> {
    lock(&REGISTRY).contexts.values().flatten().cloned().collect()
}

pub fn remove(tag: u16) {
    let mut registry = lock(&REGISTRY);
    let dropped_after_the_lock = registry.contexts.remove(&tag);
    heap::free_if_empty(&mut registry.contexts);
    drop((registry, dropped_after_the_lock));
}

/// The context that `handle` is, or belongs to, even if it has failed.
pub fn find_any(handle: Handle) -> Result<Arc<Context>> {
    let found = lock(&REGISTRY).contexts.get(&handle.tag()).cloned().flatten();
    let found = found
        .filter(|context| handle.kind() != Some(Kind::Context) || context.shared.handle == handle);
    found.ok_or_else(|| handle.stale())
}

/// The context that `handle` is, or belongs to, after a check that it is of one of `kinds`.
pub fn find(handle: Handle, kinds: &[Kind]) -> Result<Arc<Context>> {
    let context = find_any(handle.expect(kinds)?)?;
    let has_failed = context.shared.has_failed();
    ensure!(!has_failed, Panic, "the context has failed, and can only be saved and destroyed");
    Ok(context)
}
