//! The objects that have a wake time, in its order, as short sorted runs.
//!
//! Objects leave at the front, and mostly come back near the end, so both ends need no search.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Bound::{Excluded, Unbounded},
};

use super::{Id, Time};

/// Objects think in this order, which owes nothing to layers or to how an advance was split.
pub type Due = (Time, Id);

const MAX_RUN: usize = 64;

#[derive(Clone, Copy)]
pub struct Entry {
    pub due: Due,
    pub slot: usize,
}

#[derive(Clone, Default)]
pub struct Schedule {
    /// No run is empty. Each lies at or after its key, and before the next key.
    runs: BTreeMap<Due, VecDeque<Entry>>,
}

impl Schedule {
    #[inline]
    pub fn first(&self) -> Option<&Entry> {
        self.runs.first_key_value()?.1.front()
    }

    pub fn first_after(&self, passed: Due) -> Option<Due> {
        let around = self.runs.range(..=passed).next_back();
        let within =
            around.and_then(|(_, run)| run.get(run.partition_point(|it| it.due <= passed)));
        let beyond = || self.runs.range((Excluded(passed), Unbounded)).next()?.1.front();
        within.or_else(beyond).map(|entry| entry.due)
    }

    /// The first few.
    pub fn soonest(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.runs.first_key_value().map(|(_, run)| run.iter()).unwrap_or_default().take(MAX_RUN / 2)
    }

    /// It is not in here yet.
    #[inline]
    pub fn insert(&mut self, due: Due, slot: usize) {
        match self.runs.last_entry().map(|last| last.into_mut()) {
            Some(run) if run.len() < MAX_RUN && run.back().is_some_and(|last| last.due < due) => {
                run.push_back(Entry { due, slot });
            }
            _ => self.insert_anywhere(due, slot),
        }
    }

    fn insert_anywhere(&mut self, due: Due, slot: usize) {
        let entry = Entry { due, slot };
        let Some((_, run)) = self.runs.range_mut(..=due).next_back() else {
            self.runs.insert((Time::MIN, 0), [entry].into());
            return;
        };
        let at = run.partition_point(|each| each.due < due);
        if run.len() < MAX_RUN {
            run.insert(at, entry);
        } else if at == MAX_RUN {
            self.runs.entry(due).or_insert(VecDeque::with_capacity(MAX_RUN)).push_back(entry);
        } else {
            let later = run.split_off(MAX_RUN / 2);
            self.runs.insert(later[0].due, later);
            self.insert_anywhere(due, slot);
        }
    }

    #[inline]
    pub fn remove(&mut self, due: Due) {
        match self.runs.first_entry().map(|first| first.into_mut()) {
            Some(run) if run.len() > 1 && run[0].due == due => _ = run.pop_front(),
            _ => self.remove_anywhere(due),
        }
    }

    fn remove_anywhere(&mut self, due: Due) {
        let Some((&key, run)) = self.runs.range_mut(..=due).next_back() else { return };
        if let Ok(at) = run.binary_search_by_key(&due, |each| each.due) {
            run.remove(at);
        }
        if run.is_empty() {
            self.runs.remove(&key);
        } else if run.len() * 8 <= run.capacity() {
            run.shrink_to_fit();
        }
    }
}
