//! With `KAKAN_CONTEXT_WATCH_FILES`: the resources that came from files, and what is wrong with them.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    time::{Duration, Instant},
};

use crate::{
    context::snapshot::{Edit, Origin},
    error::{Code, Error, Result},
    handle::Handle,
    os::watch::{Watch, read_if_saved},
    pixels::FormatSet,
    shader::Source,
};

/// Files are polled no more often than this, so that thousands of them cost a frame little.
const INTERVAL: Duration = Duration::from_millis(100);

struct Watched {
    origin: Origin,
    files: Vec<Watch>,
    /// The shader that was last tried.
    source: Option<Source>,
    error: Option<Error>,
}

#[derive(Default)]
pub struct Watches {
    resources: BTreeMap<Handle, Watched>,
    last_poll: Option<Instant>,
    /// Files that were read again, and are not on a device yet.
    pub edits: Vec<(Handle, Result<Edit>)>,
}

impl Watches {
    /// A shader's files are read once more, in case one was saved since `source` was read from it.
    pub fn insert(
        &mut self,
        handle: Handle,
        origin: Option<&Origin>,
        source: Option<&Source>,
        error: Option<Error>,
    ) {
        let Some(origin) = origin else { return self.remove(handle) };
        let mut old = self.resources.remove(&handle).map_or(Vec::new(), |old| old.files);
        let watch = |path: &PathBuf| match old.iter().position(|known| known.path == *path) {
            Some(at) => old.swap_remove(at),
            None => {
                let mut watch = Watch::new(path.clone());
                if source.is_none() {
                    watch.catch_up();
                }
                watch
            }
        };
        let files = origin.paths().iter().map(watch).collect();
        let watched = Watched { origin: origin.clone(), files, source: source.cloned(), error };
        self.resources.insert(handle, watched);
    }

    pub fn remove(&mut self, handle: Handle) {
        self.resources.remove(&handle);
        self.edits.retain(|edit| edit.0 != handle);
    }

    pub fn set_error(&mut self, handle: Handle, error: Option<Error>) {
        self.resources.entry(handle).and_modify(|watched| watched.error = error);
    }

    pub fn errors(&self) -> impl Iterator<Item = &Error> {
        self.resources.values().filter_map(|watched| watched.error.as_ref())
    }

    /// Adds an edit for each resource whose files have changed.
    pub fn poll(&mut self, native: FormatSet, must_wait: impl Fn(Handle) -> bool) {
        if self.resources.is_empty() || self.last_poll.is_some_and(|last| last.elapsed() < INTERVAL)
        {
            return;
        }
        self.last_poll = Some(Instant::now());
        for (&handle, watched) in self.resources.iter_mut().filter(|each| !must_wait(*each.0)) {
            let reload = || watched.origin.reload(native);
            let Some(edit) = read_if_saved(&mut watched.files, reload) else { continue };
            let could_not_read =
                watched.error.as_ref().is_some_and(|error| error.code() != Code::Shader);
            let old = watched.source.as_ref();
            let is_known = matches!(&edit, Ok(Edit::Shader { source, .. }) if Some(source) == old);
            if !is_known || could_not_read {
                self.edits.push((handle, edit));
            }
        }
    }
}
