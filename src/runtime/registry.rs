//! Finds the context of any handle, by its tag.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use super::{Config, Context};
use crate::{
    error::{Result, ensure, error},
    handle::{Handle, Kind},
    os::thread::lock,
};

const MAX_CONTEXTS: usize = 1024;

struct Registry {
    /// Tags go round, so the handles of a destroyed context stay stale for 65,535 more.
    last_tag: u16,
    /// `None` while the context is being created.
    contexts: BTreeMap<u16, Option<Arc<Context>>>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry { last_tag: 0, contexts: BTreeMap::new() });

pub fn create(config: Config) -> Result<Handle> {
    let tag = {
        let mut registry = lock(&REGISTRY);
        ensure!(
            registry.contexts.len() < MAX_CONTEXTS,
            Limit,
            "at most {MAX_CONTEXTS} contexts can live at once"
        );
        let mut tag = registry.last_tag.wrapping_add(1);
        while registry.contexts.contains_key(&tag) {
            tag = tag.wrapping_add(1);
        }
        registry.last_tag = tag;
        registry.contexts.insert(tag, None);
        tag
    };
    let context = Context::new(tag, config).inspect_err(|_| remove(tag))?;
    let handle = context.handle;
    lock(&REGISTRY).contexts.insert(tag, Some(Arc::new(context)));
    Ok(handle)
}

pub fn remove(tag: u16) {
    let _dropped_after_the_lock = lock(&REGISTRY).contexts.remove(&tag);
}

/// The context that `handle` is, or belongs to, even if it has failed.
pub fn find_any(handle: Handle) -> Result<Arc<Context>> {
    let found = lock(&REGISTRY).contexts.get(&handle.tag()).cloned().flatten();
    let found =
        found.filter(|context| handle.kind() != Some(Kind::Context) || context.handle == handle);
    found.ok_or_else(|| handle.stale())
}

/// The context that `handle` is, or belongs to, after a check that it is of one of `kinds`.
pub fn find(handle: Handle, kinds: &[Kind]) -> Result<Arc<Context>> {
    let context = find_any(handle.expect(kinds)?)?;
    if context.has_failed() {
        return Err(error!(Panic, "the context has failed, and can only be destroyed"));
    }
    Ok(context)
}
