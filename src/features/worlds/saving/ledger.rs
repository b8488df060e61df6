//! Which cells' edits are in memory, and which of those have yet to reach their files.
//!
//! For a *tracked* cell, the world's memory has the truth, and its file is not read. A cell is let go only when
//! it is saved, and is neither resident nor being loaded. So if a cell is untracked when its request is
//! answered, its file cannot have been written since the request was taken, and what was read of it is current.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::{
    super::{
        Pieces, World,
        cells::{Cell, FarGrid},
        edits::Edits,
    },
    Found, Store,
};
use crate::{
    abi,
    error::{Error, Result, error},
    event::Event,
    fallible::try_collect,
    features::Services,
    handle::Handle,
    os::heap,
};

/// Cells that have a file, each with a number that changes when the file is written.
pub type Revisions = BTreeMap<Cell, u64>;

/// A cell's edits as they were at one moment, on their way to its file.
#[derive(Clone, Default)]
pub(super) struct Unsaved {
    pub edits: Edits,
    pub was_damaged: bool,
    revision: u64,
    is_queued: bool,
    /// Why the last write failed.
    failure: Option<Error>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// True with no `store` in a world out of a snapshot, since a file must not name a folder to write in.
    has_folder: bool,
    /// For each tracked cell, whether its file was damaged when it was read.
    tracked: BTreeMap<Cell, bool>,
    #[serde(skip)]
    pub store: Option<Store>,
    #[serde(skip)]
    pub(super) unsaved: BTreeMap<Cell, Unsaved>,
    #[serde(skip)]
    queue: VecDeque<Cell>,
    #[serde(skip)]
    last_revision: u64,
    /// How many writes have been queued, and how many of those have ended.
    #[serde(skip)]
    pub(super) queued_count: u64,
    #[serde(skip)]
    pub(super) ended_count: u64,
    /// Tracked cells that may no longer need their memory.
    #[serde(skip)]
    to_release: BTreeSet<Cell>,
    /// The files that may have edits of terrain. The folder is listed only once a far cell needs them.
    #[serde(skip)]
    terrain_files: Option<Revisions>,
    #[serde(skip)]
    has_warned: bool,
}

fn report(services: &dyn Services, kind: u32, world: Handle, cell: Cell, error: Error) {
    let event = Event::failure(kind, world, &services.about(world, error.about(cell)));
    services.raise(Event { cell: [cell.0, cell.1], ..event });
}

impl Ledger {
    /// Takes note of a cell's latest edits, which may be none.
    pub fn note_change(&mut self, cell: Cell, edits: &Edits, services: &dyn Services) {
        if !self.has_folder {
            return;
        }
        let was_damaged = *self.tracked.entry(cell).or_default();
        if self.store.is_none() {
            return;
        }
        if was_damaged && edits.is_empty() {
            self.unsaved.remove(&cell);
            self.note_absence(cell);
            return;
        }
        let unsaved = self.unsaved.entry(cell).or_default();
        unsaved.edits = edits.clone();
        unsaved.was_damaged = was_damaged;
        self.last_revision += 1;
        unsaved.revision = self.last_revision;
        self.enqueue(cell);
        services.wake_waiters();
    }

    /// Marks a cell for [`World::release_saved_edits`], which frees its edits if it is saved and unloaded.
    pub fn note_absence(&mut self, cell: Cell) {
        if self.store.is_some() && self.tracked.contains_key(&cell) {
            self.to_release.insert(cell);
        }
    }

    fn enqueue(&mut self, cell: Cell) {
        if let Some(unsaved) = self.unsaved.get_mut(&cell).filter(|each| !each.is_queued) {
            unsaved.is_queued = true;
            self.queue.push_back(cell);
            self.queued_count += 1;
        }
    }

    /// Queues again the cells whose writes have failed.
    pub(super) fn retry(&mut self) -> Result<()> {
        for cell in try_collect(self.unsaved.keys().map(|&cell| Ok(cell)))? {
            if self.unsaved[&cell].failure.is_some() {
                self.enqueue(cell);
            }
        }
        Ok(())
    }

    /// The next cell to write. [`Ledger::end_write`] must follow.
    pub(super) fn begin_write(&mut self) -> Option<(Cell, Unsaved)> {
        while let Some(cell) = self.queue.pop_front() {
            if let Some(unsaved) = self.unsaved.get_mut(&cell) {
                unsaved.is_queued = false;
                return Some((cell, unsaved.clone()));
            }
            self.ended_count += 1;
        }
        self.queue = VecDeque::new();
        None
    }

    pub(super) fn end_write(
        &mut self,
        world: Handle,
        (cell, written): (Cell, &Unsaved),
        outcome: Result<()>,
        services: &dyn Services,
    ) {
        self.ended_count += 1;
        services.wake_waiters();
        if let Some(files) = self.terrain_files.as_mut().filter(|_| outcome.is_ok()) {
            if written.edits.has_terrain() {
                files.insert(cell, self.ended_count);
            } else {
                files.remove(&cell);
            }
        }
        let Some(unsaved) = self.unsaved.get_mut(&cell) else { return };
        match outcome {
            Ok(()) => {
                unsaved.failure = None;
                unsaved.was_damaged = false;
                if unsaved.revision == written.revision {
                    self.unsaved.remove(&cell);
                }
                self.tracked.insert(cell, false);
                self.note_absence(cell);
            }
            Err(error) => {
                if unsaved.failure.replace(error.clone()).is_none() {
                    report(services, abi::EVENT_SAVE_FAILED, world, cell, error);
                }
            }
        }
    }

    /// Fails if the last write of any cell failed.
    pub(super) fn check_failures(&self) -> Result<()> {
        let mut failures =
            self.unsaved.iter().filter_map(|(cell, each)| Some((cell, each.failure.clone()?)));
        let Some((cell, error)) = failures.next() else { return Ok(()) };
        Err(match failures.count() {
            0 => error.about(cell),
            more => error.about(format_args!("{cell} and {more} more")),
        })
    }

    /// The folder to read a cell's file from, unless memory has the truth about it.
    pub fn store_to_read(&self, cell: Cell) -> Option<&Store> {
        self.store.as_ref().filter(|_| !self.tracked.contains_key(&cell))
    }

    /// The files that may change a far cell's samples, without those about whose cells memory has the truth.
    pub fn files_to_read(&mut self, grid: FarGrid) -> Result<Revisions> {
        let Some(store) = &self.store else { return Ok(Revisions::new()) };
        let files = match &mut self.terrain_files {
            Some(files) => files,
            unlisted => unlisted.insert(store.cells()?.into_iter().map(|cell| (cell, 0)).collect()),
        };
        let untracked = grid.sampled(files).filter(|(cell, _)| !self.tracked.contains_key(cell));
        Ok(untracked.map(|(cell, &revision)| (cell, revision)).collect())
    }
}

impl World {
    /// Starts to keep the edits in a folder. Those in memory replace their cells' files, and the other cells
    /// that are loaded already get the edits of theirs.
    pub(super) fn attach(&mut self, store: Store, pieces: &mut Pieces<'_>) -> Result<()> {
        self.collect_all_edits(pieces)?;
        // All files are read before anything changes, so that the call can be repeated after a failure.
        let unedited = self.resident.keys().chain(self.arrived.keys()).filter(|cell| {
            !self.edits.contains_key(cell) && !self.ledger.tracked.contains_key(cell)
        });
        let found = heap::try_collect_checked(unedited.map(|&cell| Ok((cell, store.read(cell)?))))?;
        self.resume_saving(store, pieces.services)?;
        for (cell, found) in found {
            if self.ledger.tracked.contains_key(&cell) || !self.adopt(cell, found, pieces) {
                continue;
            }
            if let Err(error) = self.show_edits(cell, pieces) {
                // Edits that were half applied would be taken for the host's, so the cell starts afresh.
                pieces.report_failure(cell, 0, error);
                self.unload(cell, pieces);
                self.reload(cell, pieces);
            }
        }
        self.reload_far_edits(pieces)
    }

    /// Gives the world its folder, and has all edits in memory written.
    pub(super) fn resume_saving(&mut self, store: Store, services: &dyn Services) -> Result<()> {
        let cells = self.edits.keys().chain(self.ledger.tracked.keys()).copied();
        let cells = heap::collect_checked(cells)?;
        self.ledger.has_folder = true;
        self.ledger.store = Some(store);
        let none = Edits::default();
        for cell in cells {
            self.ledger.note_change(cell, self.edits.get(&cell).unwrap_or(&none), services);
        }
        Ok(())
    }

    pub(super) fn collect_all_edits(&mut self, pieces: &mut Pieces<'_>) -> Result<()> {
        let cells = try_collect(self.resident.keys().map(|&cell| Ok(cell)))?;
        // One cell's failure must not keep the others from being saved.
        let outcomes = cells.into_iter().map(|cell| self.collect_edits(cell, pieces));
        outcomes.reduce(Result::and).unwrap_or(Ok(()))
    }

    /// Takes in what the file of an untracked cell had, and returns whether that was any edits.
    fn adopt(&mut self, cell: Cell, found: Found, pieces: &Pieces<'_>) -> bool {
        let is_damaged = match found {
            Found::Nothing => return false,
            Found::Edits(edits) => {
                self.edits.insert(cell, *edits);
                false
            }
            Found::Damaged(error) => {
                report(pieces.services, abi::EVENT_SAVE_DAMAGED, pieces.world, cell, error);
                true
            }
        };
        self.ledger.tracked.insert(cell, is_damaged);
        self.ledger.note_absence(cell);
        !is_damaged
    }

    /// Takes in the file of a cell whose request is being answered. `found` is `None` if it was not read.
    pub fn receive_saved_edits(
        &mut self,
        cell: Cell,
        found: Option<Result<Found>>,
        pieces: &Pieces<'_>,
    ) -> Result<()> {
        let ledger = &mut self.ledger;
        if ledger.has_folder && ledger.store.is_none() && !ledger.has_warned {
            ledger.has_warned = true;
            let warning = error!(
                InvalidValue,
                "the snapshot could not keep its save folder; call kakan_world_set_save_folder"
            );
            report(pieces.services, abi::EVENT_WARNING, pieces.world, cell, warning);
        }
        if let Some(store) =
            ledger.store_to_read(cell).filter(|_| !self.resident.contains_key(&cell))
        {
            // It is unread only if the world got its folder, or lost the cell, during the answer.
            let found = found.unwrap_or_else(|| store.read(cell))?;
            self.adopt(cell, found, pieces);
        }
        Ok(())
    }

    /// Has the file of each cell removed.
    pub fn discard_saved_edits(&mut self, services: &dyn Services) -> Result<()> {
        let mut cells = self.ledger.store.as_ref().map_or(Ok(Vec::new()), Store::cells)?;
        cells.try_reserve(self.ledger.tracked.len())?;
        cells.extend(self.ledger.tracked.keys());
        for cell in cells {
            heap::check_room()?;
            self.edits.remove(&cell);
            self.ledger.note_change(cell, &Edits::default(), services);
        }
        Ok(())
    }

    /// Frees the edits of the cells that are saved and far away.
    pub fn release_saved_edits(&mut self) {
        let Ledger { to_release, tracked, unsaved, .. } = &mut self.ledger;
        to_release.retain(|cell| {
            // Such a cell comes back here when it is unloaded, or when its write ends.
            if self.resident.contains_key(cell) || unsaved.contains_key(cell) {
                return false;
            }
            let is_loading =
                matches!(self.residency.state(*cell), abi::CELL_LOADING | abi::CELL_RESIDENT);
            if !is_loading {
                tracked.remove(cell);
                self.edits.remove(cell);
            }
            is_loading
        });
    }
}
