//! With `KAKAN_CONTEXT_WATCH_FILES`: the resources that came from files, and what is wrong with them.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use crate::{
    error::{Code, Error, Result},
    handle::Handle,
    os::watch::Watch,
    shader::Source,
    snapshot::{Edit, Origin},
};

/// So that thousands of files cost a frame little.
const INTERVAL: Duration = Duration::from_millis(100);

struct Watched {
    origin: Origin,
    files: Vec<Watch>,
    /// What was last tried.
    source: Source,
    error: Option<Error>,
}

#[derive(Default)]
pub struct Watches {
    resources: BTreeMap<Handle, Watched>,
    last_poll: Option<Instant>,
}

impl Watches {
    /// Each file is read once more, in case it was saved since `source` was read from it.
    pub fn insert(
        &mut self,
        handle: Handle,
        origin: Option<&Origin>,
        source: &Source,
        error: Option<Error>,
    ) {
        let Some(origin) = origin else { return self.remove(handle) };
        let mut old = self.resources.remove(&handle).map_or(Vec::new(), |old| old.files);
        let watch = |path: &std::path::Path| match old.iter().position(|known| known.path == path) {
            Some(at) => old.swap_remove(at),
            None => Watch::new(path.into()),
        };
        let files = origin.paths().map(watch).collect();
        self.resources.insert(
            handle,
            Watched { origin: origin.clone(), files, source: source.clone(), error },
        );
    }

    pub fn remove(&mut self, handle: Handle) {
        self.resources.remove(&handle);
    }

    pub fn fail(&mut self, handle: Handle, error: Error) {
        self.resources.entry(handle).and_modify(|watched| watched.error = Some(error));
    }

    pub fn errors(&self) -> impl Iterator<Item = &Error> {
        self.resources.values().filter_map(|watched| watched.error.as_ref())
    }

    /// An edit for each resource whose files have changed.
    pub fn poll(&mut self) -> Vec<(Handle, Result<Edit>)> {
        if self.resources.is_empty() || self.last_poll.is_some_and(|last| last.elapsed() < INTERVAL)
        {
            return Vec::new();
        }
        self.last_poll = Some(Instant::now());
        let reload = |(handle, watched): (&Handle, &mut Watched)| {
            let saved =
                watched.files.iter_mut().map(Watch::poll).filter(|&is_saved| is_saved).count();
            let edit = (saved > 0).then(|| watched.origin.reload(&watched.source))?;
            let could_not_read =
                watched.error.as_ref().is_some_and(|error| error.code() != Code::Shader);
            let is_known =
                matches!(&edit, Ok(Edit::Shader { source, .. }) if *source == watched.source);
            (!is_known || could_not_read).then_some((*handle, edit))
        };
        self.resources.iter_mut().filter_map(reload).collect()
    }
}
