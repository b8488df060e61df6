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
    error::{Result, catch_decoder_panic, ensure, error},
    features::{Access, Step},
    handle::Handle,
    os::{callback::Callback, clock},
};

/// How long no load starts after a hot swap has asked for a pause. The swap asks again in each frame.
const PAUSE_SECONDS: f64 = 1.0;

thread_local! {
    static IS_LOADER: Cell<bool> = const { Cell::new(false) };
}

/// Where a world's cells come from, and how many of kakan's threads load them.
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
    /// A thread ends when it finds that it is no longer in this list.
    threads: Vec<JoinHandle<()>>,
}

impl LoaderThreads {
    /// The loader of a world out of a snapshot. Its threads start with the next frame.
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
    running_loads: u32,
    paused_until: f64,
    /// Threads that have been told to end, and that nobody has waited for yet.
    ending: Vec<JoinHandle<()>>,
    /// The worlds that may have fewer threads than their loaders ask for.
    pub lacking_threads: BTreeSet<Handle>,
}

impl Loading {
    /// Holds back new loads for a hot swap. It fails while a load runs, and must not wait for that, because
    /// the calls that a loader's callback makes would wait for the swap.
    pub fn pause(&mut self) -> Result<()> {
        self.paused_until = clock::seconds() + PAUSE_SECONDS;
        ensure!(self.running_loads == 0, Busy, "a cell is being loaded");
        Ok(())
    }
}

pub fn to_abi_request(
    world: Handle,
    Request { ticket, cell, lod, level }: Request,
) -> abi::CellRequest {
    abi::CellRequest {
        struct_size: size_of::<abi::CellRequest>() as u32,
        lod: lod.into(),
        world: abi::World { id: world.0 },
        ticket,
        cell: cell.first_within(level).into(),
        span: 1 << level,
        padding: 0,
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
    /// Returns once the old loader's threads have ended. With `None`, the host's threads take the requests.
    pub fn set_loader(&self, world: Handle, loader: Option<(Loader, SavedLoader)>) -> Result<()> {
        self.replace_loader(world, None)?;
        self.with_world(world, |world, _| {
            world.cancel_requests();
            Ok(())
        })?;
        // Another thread may have set a loader meanwhile, whose threads must end too.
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

    /// Waits for threads that no world has any more. On a loader thread it leaves that to the next caller,
    /// since two callbacks could otherwise wait for each other.
    pub(super) fn join(&self, LoaderThreads { mut threads, .. }: LoaderThreads) {
        self.run_even_if_closed(&mut |scope| {
            if IS_LOADER.get() {
                scope.host.loading.ending.append(&mut threads);
            } else {
                threads.append(&mut scope.host.loading.ending);
            }
            scope.services.wake_waiters();
        });
        for thread in threads {
            _ = thread.join();
        }
    }

    pub(super) fn drop_loaders_if(&self, should_drop: &dyn Fn(usize) -> bool) {
        let worlds = self.with(|scope| {
            let mut worlds = Vec::new();
            for (&world, hosted) in &scope.host.all.0 {
                if let Some(loader) = &hosted.loader_threads.loader
                    && let CellSource::Callback(callback) = &loader.source
                    && should_drop(callback.address())
                {
                    worlds.push(world);
                }
            }
            Ok(worlds)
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
        let mut threads = Vec::new();
        self.run_even_if_closed(&mut |scope| {
            for (&world, hosted) in &mut scope.host.all.0 {
                scope.host.loading.lacking_threads.insert(world);
                threads.append(&mut hosted.loader_threads.threads);
            }
        });
        self.join(LoaderThreads { loader: None, threads });
    }

    /// Waits for a request, loads its cell and answers. Returns whether this thread is to go on.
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
            match hosted.world.take_request(now) {
                Ok(request) => {
                    loading.running_loads += 1;
                    Ok(Step::Done(hosted.world.site_if_wanted(request).map(|site| (request, site))))
                }
                Err(due) => Ok(Step::Wait(due)),
            }
        })?;
        let Some((request, site)) = taken.flatten() else { return Ok(false) };
        let loaded = match &loader.source {
            CellSource::Callback(callback) => {
                callback.call_with_host_floats(&to_abi_request(world, request));
                // If the callback has answered, the request is no longer wanted and this error is ignored.
                Err(error!(InvalidValue, "the loader returned without calling kakan_cell_answer"))
            }
            CellSource::Folder(folder) => catch_decoder_panic(|| folder.load(request, site)),
        };
        _ = self.answer(world, request, loaded);
        self.with(|scope| {
            scope.host.loading.running_loads -= 1;
            Ok(true)
        })
    }
}
