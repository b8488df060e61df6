//! The threads that load a world's cells, by the host's callback or from a folder.

use std::{
    cell::Cell,
    collections::BTreeSet,
    ops::ControlFlow,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, MutexGuard},
    thread::{self, Builder, JoinHandle},
    time::Duration,
};

use crate::{
    abi,
    context::{
        Context,
        host::HostState,
        registry,
        snapshot::{CellSource, Loader},
        texture_loader::decoding,
    },
    error::{Result, ensure, error},
    features::worlds::{
        cells::Request,
        folder::{Folder, SavedLoader},
    },
    handle::{Handle, Kind},
    os::{clock, float, heap},
};

/// How long no load starts after a swap has asked for that. It asks again in each frame.
const TRUCE: f64 = 1.0;

thread_local! {
    static IS_LOADER: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default)]
pub struct Crew {
    pub loader: Option<Arc<Loader>>,
    /// A thread that is no longer in here ends.
    threads: Vec<JoinHandle<()>>,
}

impl Crew {
    /// That of a world out of a snapshot. Its threads start with [`Context::run_crews`].
    pub fn of_saved(saved: Option<&SavedLoader>) -> Self {
        let mut crew = Self::default();
        // The path is made absolute now, so that a later change of the working folder has no effect.
        if let Some(SavedLoader::Folder { folder, threads }) = saved
            && let Ok(path) = std::path::absolute(&folder.path)
        {
            let source = CellSource::Folder(Folder { path, ..folder.clone() });
            crew.loader = Some(Arc::new(Loader { threads: *threads, source }));
        }
        crew
    }
}

/// What all the crews of a context share.
#[derive(Default)]
pub struct Crews {
    loading: u32,
    idle_until: f64,
    strays: Vec<JoinHandle<()>>,
    /// The worlds that may have fewer threads than their loaders ask for.
    pub understaffed: BTreeSet<Handle>,
}

fn is_current(handle: &JoinHandle<()>) -> bool {
    handle.thread().id() == thread::current().id()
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

impl Context {
    /// Returns once the old loader has. With `None`, the host's threads take the requests.
    pub fn set_loader(&self, world: Handle, loader: Option<(Loader, SavedLoader)>) -> Result<()> {
        let (loader, saved) = loader.unzip();
        let mut host = self.host()?;
        host.streamed(world)?.world.loader = None;
        let old = std::mem::take(&mut host.streamed(world)?.crew);
        self.dismiss(host, old);
        self.with_world(world, |world, _| {
            world.residency.take_back_requests();
            Ok(())
        })?;
        // Another thread may have set one meanwhile.
        let mut host = self.host()?;
        let old = std::mem::replace(
            &mut host.streamed(world)?.crew,
            Crew { loader: loader.map(Arc::new), threads: Vec::new() },
        );
        host.streamed(world)?.world.loader = saved;
        host.crews.understaffed.insert(world);
        self.dismiss(host, old);
        self.run_crews()
    }

    /// Waits for the threads of a crew that no world has any more. A callback leaves that to the next
    /// dismissal, since two might else wait for each other.
    pub fn dismiss(&self, mut host: MutexGuard<'_, HostState>, mut crew: Crew) {
        if IS_LOADER.get() {
            host.crews.strays.append(&mut crew.threads);
        } else {
            crew.threads.append(&mut host.crews.strays);
        }
        drop(host);
        self.wake_all();
        crew.threads.into_iter().for_each(|each| _ = each.join());
    }

    pub fn drop_loaders_if(&self, is_doomed: impl Fn(usize) -> bool) {
        let Ok(host) = self.host() else { return };
        let is_in_it = |loader: &Loader| matches!(loader.source, CellSource::Callback(callback) if is_doomed(callback.address()));
        let doomed = host
            .worlds
            .all
            .iter()
            .filter(|each| each.1.crew.loader.as_deref().is_some_and(is_in_it));
        let worlds: Vec<Handle> = doomed.map(|each| *each.0).collect();
        // A callback that has replaced itself may still be running.
        self.dismiss(host, Crew::default());
        worlds.into_iter().for_each(|world| _ = self.set_loader(world, None));
    }

    /// Starts the threads that are missing, as they are after a swap or a failed one.
    pub fn run_crews(&self) -> Result<()> {
        let host = &mut *self.host()?;
        while let Some(&world) = host.crews.understaffed.first() {
            if let Some(streamed) = host.worlds.all.get_mut(&world)
                && let Crew { loader: Some(loader), threads } = &mut streamed.crew
            {
                while threads.len() < loader.threads as usize {
                    threads.push(self.start_loader(world, loader.clone())?);
                    host.crews.idle_until = 0.0;
                }
            }
            host.crews.understaffed.pop_first();
        }
        Ok(())
    }

    fn start_loader(&self, world: Handle, loader: Arc<Loader>) -> Result<JoinHandle<()>> {
        heap::check_room()?;
        let context = registry::find(self.handle, &[Kind::Context])?;
        let work = move || {
            IS_LOADER.set(true);
            let load_all = || while let Ok(true) = context.load_next(world, &loader) {};
            // As after a panic in a call. Otherwise the host would wait for this thread's cell for ever.
            if float::guarded(|| catch_unwind(AssertUnwindSafe(load_all))).is_err() {
                context.mark_failed();
            }
        };
        let started = Builder::new().name("kakan cells".into()).spawn(work);
        started.map_err(|cause| error!(OutOfMemory, "cannot start a loader's thread: {cause}"))
    }

    /// For a swap. A callback's calls would wait for the swap, so this must not wait for them.
    pub fn call_truce(&self) -> Result<()> {
        let mut host = self.host()?;
        host.crews.idle_until = clock::seconds() + TRUCE;
        ensure!(host.crews.loading == 0, Busy, "a cell is being loaded");
        Ok(())
    }

    /// Keeps the loaders, for [`Context::run_crews`].
    pub fn stop_crews(&self, mut host: MutexGuard<'_, HostState>) {
        host.crews.understaffed = host.worlds.all.keys().copied().collect();
        let threads =
            host.worlds.all.values_mut().flat_map(|each| each.crew.threads.drain(..)).collect();
        self.dismiss(host, Crew { loader: None, threads });
    }

    /// Says whether this thread is to go on.
    fn load_next(&self, world: Handle, loader: &Loader) -> Result<bool> {
        let taken = self.wait_for_cells(Duration::MAX, |host| {
            let (now, idle_until, streamed) =
                (clock::seconds(), host.crews.idle_until, host.streamed(world)?);
            if !streamed.crew.threads.iter().any(is_current) {
                return Ok(ControlFlow::Break(None));
            }
            let taken = if now < idle_until {
                Err(Some(idle_until))
            } else {
                streamed.world.residency.take(now)
            };
            host.crews.loading += u32::from(taken.is_ok());
            Ok(taken
                .map_or_else(ControlFlow::Continue, |request| ControlFlow::Break(Some(request))))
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
        self.host()?.crews.loading -= 1;
        Ok(true)
    }
}
