//! The objects that have a wake time, in its order, as short sorted runs.
//!
//! Objects leave at the front, and mostly come back near the end, so neither end needs a search. Runs are
//! reused, so a steady simulation allocates nothing, whereas a `BTreeMap` would.

use std::collections::VecDeque;

use super::{Id, Time};
use crate::{error::Result, os::heap};

/// Objects think in this order, which owes nothing to layers or to how an advance was split.
pub type Due = (Time, Id);

/// An insertion moves entries within a run, and a split moves runs. At this length, neither costs
/// more than the search does, up to a layer's limit of objects.
const MAX_RUN: usize = if cfg!(test) { 8 } else { 256 };

#[derive(Clone, Copy)]
pub struct Entry {
    pub due: Due,
    pub slot: usize,
}

#[derive(Clone)]
struct Run {
    /// The run's entries lie at or after this, and before the next run's start.
    start: Due,
    /// Never empty.
    entries: VecDeque<Entry>,
}

#[derive(Clone, Default)]
pub struct Schedule {
    runs: VecDeque<Run>,
    /// Empty runs with room for [`MAX_RUN`]. This list and `runs` each have room for all of both.
    spare: Vec<VecDeque<Entry>>,
}

impl Schedule {
    #[inline]
    pub fn first(&self) -> Option<&Entry> {
        self.runs.front()?.entries.front()
    }

    /// The index of the run that `due` belongs in.
    fn run_of(&self, due: Due) -> usize {
        self.runs.partition_point(|run| run.start <= due).saturating_sub(1)
    }

    pub fn first_after(&self, passed: Due) -> Option<Due> {
        let index = self.run_of(passed);
        let entries = &self.runs.get(index)?.entries;
        let within = entries.get(entries.partition_point(|entry| entry.due <= passed));
        within.or_else(|| self.runs.get(index + 1)?.entries.front()).map(|entry| entry.due)
    }

    /// The entry that is `count` places after the first, if it is in the first two runs.
    #[inline(always)]
    pub fn ahead(&self, count: usize) -> Option<&Entry> {
        let first = &self.runs.front()?.entries;
        first.get(count).or_else(|| self.runs.get(1)?.entries.get(count - first.len()))
    }

    /// Makes room for one insertion.
    #[inline]
    pub fn reserve(&mut self) -> Result<()> {
        if self.spare.is_empty() { self.add_spare() } else { Ok(()) }
    }

    #[cold]
    fn add_spare(&mut self) -> Result<()> {
        heap::check_room()?;
        self.runs.try_reserve(1)?;
        self.spare.try_reserve(self.runs.len() + 1)?;
        let mut entries = VecDeque::new();
        entries.try_reserve_exact(MAX_RUN)?;
        self.spare.push(entries);
        Ok(())
    }

    /// Call `reserve` first. `due` must not be in the schedule yet.
    #[inline(always)]
    pub fn insert(&mut self, due: Due, slot: usize) {
        let entry = Entry { due, slot };
        match self.runs.back_mut().map(|last| &mut last.entries) {
            Some(last) if last.back().is_some_and(|latest| latest.due > due) => {
                self.insert_earlier(entry);
            }
            Some(last) if last.len() < MAX_RUN => last.push_back(entry),
            _ => self.start_run(entry),
        }
    }

    #[cold]
    fn start_run(&mut self, entry: Entry) {
        let mut entries = self.spare.pop().unwrap_or_default();
        entries.push_back(entry);
        self.runs.push_back(Run { start: entry.due, entries });
    }

    #[inline(never)]
    fn insert_earlier(&mut self, entry: Entry) {
        let mut index = self.run_of(entry.due);
        if self.runs[index].entries.len() == MAX_RUN {
            let mut later = self.spare.pop().unwrap_or_default();
            later.extend(self.runs[index].entries.drain(MAX_RUN / 2..));
            let start = later[0].due;
            self.runs.insert(index + 1, Run { start, entries: later });
            index += usize::from(start < entry.due);
        }
        let run = &mut self.runs[index];
        run.start = run.start.min(entry.due);
        run.entries.insert(run.entries.partition_point(|each| each.due < entry.due), entry);
    }

    #[inline(always)]
    pub fn remove(&mut self, due: Due) {
        match self.runs.front_mut().map(|first| &mut first.entries) {
            Some(first) if first.len() > 1 && first[0].due == due => _ = first.pop_front(),
            _ => self.remove_anywhere(due),
        }
    }

    #[inline(never)]
    fn remove_anywhere(&mut self, due: Due) {
        let index = self.run_of(due);
        let Some(Run { entries, .. }) = self.runs.get_mut(index) else { return };
        if let Ok(at) = entries.binary_search_by_key(&due, |each| each.due) {
            entries.remove(at);
        }
        if entries.is_empty() {
            self.spare.extend(self.runs.remove(index).map(|run| run.entries));
            return;
        }
        self.join_if_short(index);
        if index > 0 {
            self.join_if_short(index - 1);
        }
    }

    /// Joins a run and the next, so that runs never take much more memory than their entries.
    fn join_if_short(&mut self, index: usize) {
        let Some(next) = self.runs.get(index + 1) else { return };
        if self.runs[index].entries.len() + next.entries.len() <= MAX_RUN / 2
            && let Some(mut next) = self.runs.remove(index + 1)
        {
            self.runs[index].entries.append(&mut next.entries);
            self.spare.push(next.entries);
        }
    }
}
