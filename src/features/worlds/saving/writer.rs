//! The thread that writes a world's files, and the calls that start it, wait for it and end it.

use std::{
    path::{Path, PathBuf},
    thread::{self, JoinHandle},
    time::Duration,
};

use serde::de::IgnoredAny;

use super::{
    super::{Pieces, World, Worlds, cells::Cell},
    Found, Ledger, Store,
};
use crate::{
    abi,
    error::{Result, ensure, error},
    event::Event,
    features::{Access, Scope, Step},
    handle::Handle,
};

/// The thread that writes a world's files. It ends when it finds that its world no longer holds its handle.
#[derive(Default)]
pub struct Writer(Option<JoinHandle<()>>);

/// What is left to write when a world's thread is told to end.
pub struct LastWrites {
    world: Handle,
    writer: Writer,
    ledger: Ledger,
}

impl Writer {
    /// Collects the latest edits, and tells the thread to end. [`Access::write_last`] must follow.
    pub fn stop(&mut self, world: &mut World, pieces: &mut Pieces<'_>) -> Option<LastWrites> {
        world.ledger.store.as_ref()?;
        if let Err(error) = world.collect_all_edits(pieces) {
            let error =
                pieces.services.about(pieces.world, error.about("some edits cannot be saved"));
            pieces.services.raise(Event::failure(abi::EVENT_WARNING, pieces.world, &error));
        }
        pieces.services.wake_waiters();
        let writer = std::mem::take(self);
        Some(LastWrites { world: pieces.world, writer, ledger: world.ledger.clone() })
    }
}

impl Worlds {
    /// Appends the folders to the state for the next build.
    pub fn encode_save_folders(&self, state: &mut Vec<u8>) -> Result<()> {
        let stores = self.all.0.iter().map(|(world, each)| (world, &each.world.ledger.store));
        let folders: Vec<_> =
            stores.filter_map(|(world, store)| Some((world, &store.as_ref()?.path))).collect();
        rmp_serde::encode::write(state, &folders)
            .map_err(|cause| error!(OutOfMemory, "the save folders cannot be handed over: {cause}"))
    }
}

impl Scope<'_, Worlds> {
    /// The folders follow the loaders, unless the state is of a build that has none.
    pub fn decode_save_folders(&mut self, mut state: &[u8]) -> Result<()> {
        let broken =
            |cause| error!(SnapshotBroken, "the save folders cannot be taken over: {cause}");
        rmp_serde::from_read::<_, IgnoredAny>(&mut state).map_err(broken)?;
        if state.is_empty() {
            return Ok(());
        }
        let folders: Vec<(Handle, PathBuf)> = rmp_serde::from_slice(state).map_err(broken)?;
        for (world, path) in folders {
            self.host.all.get_mut(world)?.world.resume_saving(Store::at(path), self.services)?;
        }
        Ok(())
    }
}

impl dyn Access<Worlds> + '_ {
    pub fn set_save_folder(&self, world: Handle, path: &Path) -> Result<()> {
        self.with_world(world, |world, pieces| {
            ensure!(world.ledger.store.is_none(), InvalidValue, "it has a save folder already");
            world.attach(Store::open(path)?, pieces)
        })?;
        self.start_writers()
    }

    /// Has all edits so far written, and returns whether that was done in time.
    pub fn save_world(&self, handle: Handle, timeout: Duration) -> Result<bool> {
        let goal = self.with_world(handle, |world, pieces| {
            ensure!(
                world.ledger.store.is_some(),
                InvalidValue,
                "it has no save folder; call kakan_world_set_save_folder"
            );
            world.ledger.retry()?;
            pieces.services.wake_waiters();
            world.collect_all_edits(pieces)?;
            Ok(world.ledger.queued_count)
        })?;
        self.start_writers()?;
        let ended = self.wait_for(timeout, |scope| {
            if scope.host.all.get(handle)?.world.ledger.ended_count >= goal {
                return Ok(Step::Done(()));
            }
            scope.services.check_may_wait().map(|()| Step::Wait(None))
        })?;
        self.with_world(handle, |world, _| world.ledger.check_failures())?;
        Ok(ended.is_some())
    }

    /// Reads a cell's file without the lock, unless the world has no use for it.
    pub fn read_saved_edits(&self, world: Handle, cell: Cell) -> Option<Result<Found>> {
        let store = self.with(|scope| {
            let world = &scope.host.all.get(world)?.world;
            Ok(world.ledger.store_to_read(cell).filter(|_| world.content(cell).is_none()).cloned())
        });
        Some(store.ok()??.read(cell))
    }

    pub fn start_writers(&self) -> Result<()> {
        self.with(|scope| {
            for (&world, hosted) in &mut scope.host.all.0 {
                if let Some(store) = &hosted.world.ledger.store
                    && hosted.writer.0.is_none()
                {
                    let store = store.clone();
                    // Another world may have taken the folder during a swap. Each write then reports that.
                    let is_locked = store.lock.acquire().is_ok();
                    let work = move |access: &dyn Access<Worlds>| {
                        if is_locked {
                            store.remove_leftovers();
                        }
                        while let Ok(true) = access.write_next(world, &store) {}
                    };
                    hosted.writer.0 = Some(self.spawn("kakan saves", Box::new(work))?);
                }
            }
            Ok(())
        })
    }

    /// Waits for a cell to write, and writes it. Returns whether this thread is to go on.
    fn write_next(&self, world: Handle, store: &Store) -> Result<bool> {
        let taken = self.wait_for(Duration::MAX, |scope| {
            let hosted = scope.host.all.get_mut(world)?;
            let current = hosted.writer.0.as_ref().map(|each| each.thread().id());
            if current != Some(thread::current().id()) {
                return Ok(Step::Done(None));
            }
            let ledger = &mut hosted.world.ledger;
            let ended_before = ledger.ended_count;
            let next = ledger.begin_write();
            if ledger.ended_count != ended_before {
                scope.services.wake_waiters();
            }
            Ok(if next.is_some() { Step::Done(next) } else { Step::Wait(None) })
        })?;
        let Some((cell, unsaved)) = taken.flatten() else { return Ok(false) };
        let outcome = store.write(cell, &unsaved.edits, unsaved.was_damaged);
        self.with(|scope| {
            let hosted = scope.host.all.get_mut(world)?;
            hosted.world.ledger.end_write(world, (cell, &unsaved), outcome, scope.services);
            hosted.world.release_saved_edits();
            Ok(true)
        })
    }

    /// Saves each world, ends its thread and unlocks its folder, for the next build to take. The worlds still know
    /// their folders, and the threads can start again.
    pub fn stop_writers(&self) {
        let mut all = Vec::new();
        self.run_even_if_closed(&mut |scope| {
            let (instances, tiles, volumes, _) = &mut scope.uses;
            for (&world, hosted) in &mut scope.host.all.0 {
                let mut pieces =
                    Pieces { world, instances, tiles, volumes, services: scope.services };
                all.extend(hosted.writer.stop(&mut hosted.world, &mut pieces));
            }
        });
        all.into_iter().for_each(|last| self.write_last(last));
    }

    /// Waits for the world's thread, writes on this one whatever was unsaved, and unlocks the folder.
    pub fn write_last(&self, LastWrites { world, writer, mut ledger }: LastWrites) {
        if let Some(thread) = writer.0 {
            _ = thread.join();
        }
        let Some(store) = ledger.store.clone() else { return };
        for (cell, unsaved) in ledger.unsaved.clone() {
            if let Err(error) = store.write(cell, &unsaved.edits, unsaved.was_damaged) {
                self.run_even_if_closed(&mut |scope| {
                    ledger.end_write(world, (cell, &unsaved), Err(error.clone()), scope.services);
                });
            }
        }
        store.lock.release();
    }
}
