//! A backend's objects of one kind, by index.
//!
//! Unlike a `Slab`, it can fail to grow, and it shrinks again: a new object takes the lowest free
//! index, so the end of the table empties first.

use std::{
    collections::BTreeSet,
    ops::{Index, IndexMut},
};

use crate::{error::Result, os::heap};

/// A table with room for no more than this many never shrinks.
const SMALL: usize = 256;

pub struct Slots<T> {
    /// The last entry is never `None`.
    entries: Vec<Option<T>>,
    free: BTreeSet<usize>,
}

impl<T> Slots<T> {
    pub fn new() -> Self {
        Self { entries: Vec::new(), free: BTreeSet::new() }
    }

    /// Makes room for one more. Call this before making the object, so that a failure leaks nothing.
    pub fn reserve(&mut self) -> Result<()> {
        heap::check_room()?;
        if self.free.is_empty() {
            self.entries.try_reserve(1)?;
        }
        Ok(())
    }

    pub fn insert(&mut self, value: T) -> usize {
        let index = self.free.pop_first().unwrap_or(self.entries.len());
        if index == self.entries.len() {
            self.entries.push(None);
        }
        self.entries[index] = Some(value);
        index
    }

    pub fn remove(&mut self, index: usize) -> T {
        let value = self.entries[index].take().expect("the object is alive");
        self.free.insert(index);
        while self.entries.pop_if(|last| last.is_none()).is_some() {
            self.free.pop_last();
        }
        if self.entries.capacity() > SMALL.max(self.entries.len() * 4) {
            self.entries.shrink_to(SMALL.max(self.entries.len() * 2));
        }
        value
    }

    /// The highest index in use.
    pub fn last(&self) -> Option<usize> {
        self.entries.len().checked_sub(1)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.entries.iter_mut().flatten()
    }
}

impl<T> Index<usize> for Slots<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        self.entries[index].as_ref().expect("the object is alive")
    }
}

impl<T> IndexMut<usize> for Slots<T> {
    fn index_mut(&mut self, index: usize) -> &mut T {
        self.entries[index].as_mut().expect("the object is alive")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_keep_their_indices_and_an_emptied_table_is_small() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut slots = Slots::new();
        let mut alive = Vec::new();
        for value in 0..20_000 {
            if alive.is_empty() || random.u8(..3) > 0 {
                alive.push((slots.insert(value), value));
            } else {
                let (index, value) = alive.swap_remove(random.usize(..alive.len()));
                assert_eq!(slots.remove(index), value);
            }
        }
        random.shuffle(&mut alive);
        for (index, value) in alive {
            assert_eq!(slots.remove(index), value);
        }
        assert!(slots.last().is_none() && slots.free.is_empty());
        assert_eq!(slots.entries.capacity(), SMALL);
    }
}
