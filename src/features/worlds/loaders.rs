//! The threads that load a world's cells, by the host's callback or from a folder.

use std::{
    cell::Cell,
    collections::BTreeSet,
    sync::Arc,
    thread::{self, JoinHandle},
    time::Duration,
};

use serde::{Deserialize, Serialize};

use super::{
    Worlds,
    cells::Request,
    folder::{Folder, SavedLoader},
};
use crate::{
    abi,
    error::{Result, decoding, ensure, error},
    features::{Access, Step},
    handle::Handle,
    os::{callback::Callback, clock},
};

/// How many seconds no load starts after a swap has asked for that. It asks again in each frame.
const PAUSE: f64 = 1.0;

thread_local! {
    static IS_LOADER: Cell<bool> = const { Cell::new(false) };
}

/// What loads a world's cells on threads of kakan's.
#[derive(Clone, Serialize, Deserialize)]
pub struct Loader {
    pub threads: u32,
    pub source: CellSource,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum CellSource {
    Callback(Callback<abi::CellRequest>),
    Folder(Folder),
}

#[derive(Default)]
pub struct LoaderThreads {
    pub loader: Option<Arc<Loader>>,
    /// A thread that is no longer in here ends.
    threads: Vec<JoinHandle<()>>,
}

impl LoaderThreads {
    /// That of a world out of a snapshot. Its threads start with the next frame.
    pub fn of_saved(saved: Option<&SavedLoader>) -> Self {
        let Some(SavedLoader::Folder { folder, threads }) = saved else { return Self::default() };
        // The path is made absolute now, so that a later change of the working folder has no effect.
        let Ok(path) = std::path::absolute(&folder.path) else { return Self::default() };
        let source = CellSource::Folder(Folder { path, ..folder.clone() });
        Self { loader: Some(Arc::new(Loader { threads: *threads, source })), threads: Vec::new() }
    }
}

/// What the loaders of all worlds share.
#[derive(Default)]
pub struct Loading {
    /// How many cells are being loaded.
    count: u32,
    paused_until: f64,
    /// Threads that have been told to end, and that nobody has waited for yet.
    ending: Vec<JoinHandle<()>>,
    /// The worlds that may have fewer threads than their loaders ask for.
    pub lacking_threads: BTreeSet<Handle>,
}

impl Loading {
    /// For a swap. A callback's calls would wait for the swap, so this must not wait for them.
    pub fn pause(&mut self) -> Result<()> {
        self.paused_until = clock::seconds() + PAUSE;
        ensure!(self.count == 0, Busy, "a cell is being loaded");
        Ok(())
    }
}

pub fn request_record(world: Handle, Request { ticket, cell, lod }: Request) -> abi::CellRequest {
    abi::CellRequest {
        struct_size: size_of::<abi::CellRequest>() as u32,
        lod: lod.into(),
        world: abi::World { id: world.0 },
        ticket,
        cell: cell.into(),
    }
}

impl Worlds {
    pub(super) fn encode_loaders(&self) -> Result<Vec<u8>> {
        let loaders: Vec<_> =
            self.all.0.iter().map(|(world, each)| (world, &each.loader_threads.loader)).collect();
        rmp_serde::to_vec_named(&loaders)
            .map_err(|cause| error!(OutOfMemory, "the loaders cannot be handed over: {cause}"))
    }

    pub(super) fn decode_loaders(&mut self, bytes: &[u8]) -> Result<()> {
        let loaders: Vec<(Handle, Option<Arc<Loader>>)> = rmp_serde::from_slice(bytes)
            .map_err(|cause| error!(SnapshotBroken, "the loaders cannot be taken over: {cause}"))?;
        for (world, loader) in loaders {
            self.all.get_mut(world)?.loader_threads.loader = loader;
        }
        Ok(())
    }
}

impl dyn Access<Worlds> + '_ {
    /// Returns once the old loader has. With `None`, the host's threads take the requests.
    pub fn set_loader(&self, world: Handle, loader: Option<(Loader, SavedLoader)>) -> Result<()> {
        self.replace_loader(world, None)?;
        self.with_world(world, |world, _| {
            world.residency.take_back_requests();
            Ok(())
        })?;
        // Another thread may have set one meanwhile.
        self.replace_loader(world, loader)?;
        self.start_loaders()
    }

    fn replace_loader(&self, world: Handle, loader: Option<(Loader, SavedLoader)>) -> Result<()> {
        let (loader, saved) = loader.unzip();
        let old = self.with(|scope| {
            let hosted = scope.host.all.get_mut(world)?;
            hosted.world.loader = saved;
            scope.host.loading.lacking_threads.insert(world);
            let new = LoaderThreads { loader: loader.map(Arc::new), threads: Vec::new() };
            Ok(std::mem::replace(&mut hosted.loader_threads, new))
        })?;
        self.join(old);
        Ok(())
    }

    /// Waits for threads that no world has any more. A loader's callback leaves that to the next caller,
    /// since two callbacks might else wait for each other.
    pub(super) fn join(&self, LoaderThreads { mut threads, .. }: LoaderThreads) {
        _ = self.with(|scope| {
            if IS_LOADER.get() {
                scope.host.loading.ending.append(&mut threads);
            } else {
                threads.append(&mut scope.host.loading.ending);
            }
            scope.services.wake_waiters();
            Ok(())
        });
        for thread in threads {
            _ = thread.join();
        }
    }

    pub(super) fn drop_loaders_if(&self, is_doomed: &dyn Fn(usize) -> bool) {
        let has_doomed_callback = |threads: &LoaderThreads| {
            let source = threads.loader.as_ref().map(|loader| &loader.source);
            matches!(source, Some(CellSource::Callback(callback)) if is_doomed(callback.address()))
        };
        let worlds = self.with(|scope| {
            let doomed =
                scope.host.all.0.iter().filter(|each| has_doomed_callback(&each.1.loader_threads));
            Ok(doomed.map(|each| *each.0).collect::<Vec<_>>())
        });
        // A callback that has replaced itself may still be running.
        self.join(LoaderThreads::default());
        for world in worlds.unwrap_or_default() {
            _ = self.set_loader(world, None);
        }
    }

    pub(super) fn start_loaders(&self) -> Result<()> {
        self.with(|scope| {
            let Worlds { all, loading, .. } = scope.host;
            while let Some(&world) = loading.lacking_threads.first() {
                if let Some(hosted) = all.0.get_mut(&world)
                    && let LoaderThreads { loader: Some(loader), threads } =
                        &mut hosted.loader_threads
                {
                    while threads.len() < loader.threads as usize {
                        let loader = loader.clone();
                        let work = move |access: &dyn Access<Worlds>| {
                            IS_LOADER.set(true);
                            while let Ok(true) = access.load_next(world, &loader) {}
                        };
                        threads.push(self.spawn("kakan cells", Box::new(work))?);
                        loading.paused_until = 0.0;
                    }
                }
                loading.lacking_threads.pop_first();
            }
            Ok(())
        })
    }

    /// The worlds keep their loaders, whose threads can start again.
    pub(super) fn stop_loaders(&self) {
        let threads = self.with(|scope| {
            let Worlds { all, loading, .. } = scope.host;
            loading.lacking_threads = all.0.keys().copied().collect();
            Ok(all.0.values_mut().flat_map(|each| each.loader_threads.threads.drain(..)).collect())
        });
        self.join(LoaderThreads { loader: None, threads: threads.unwrap_or_default() });
    }

    /// Says whether this thread is to go on.
    fn load_next(&self, world: Handle, loader: &Loader) -> Result<bool> {
        let taken = self.wait_for(Duration::MAX, |scope| {
            let Worlds { all, loading, .. } = scope.host;
            let hosted = all.get_mut(world)?;
            let is_current = |each: &JoinHandle<()>| each.thread().id() == thread::current().id();
            if !hosted.loader_threads.threads.iter().any(is_current) {
                return Ok(Step::Done(None));
            }
            let now = clock::seconds();
            if now < loading.paused_until {
                return Ok(Step::Wait(Some(loading.paused_until)));
            }
            let taken = hosted.world.residency.take(now);
            loading.count += u32::from(taken.is_ok());
            Ok(taken.map_or_else(Step::Wait, |request| Step::Done(Some(request))))
        })?;
        let Some(request) = taken.flatten() else { return Ok(false) };
        let loaded = match &loader.source {
            CellSource::Callback(callback) => {
                callback.call_unguarded(&request_record(world, request));
                // Nobody hears of this if it has answered.
                Err(error!(InvalidValue, "the loader returned without calling kakan_cell_answer"))
            }
            CellSource::Folder(folder) => decoding(|| folder.load(request)),
        };
        _ = self.answer(world, request, loaded);
        self.with(|scope| {
            scope.host.loading.count -= 1;
            Ok(true)
        })
    }
}
