//! The loads that are to come and those under way, indexed so that no request or answer has to look
//! at every cell. In each set, the most urgent cell is first.

use std::collections::BTreeSet;

use super::slot::{Load, QueueKey, Slot};

#[derive(Clone, Default)]
pub(super) struct LoadQueue {
    /// Cells that can be requested now.
    pub waiting: BTreeSet<QueueKey>,
    /// Cells whose last load failed, by the time of their next try. Times are not negative, so their
    /// bits sort as they do.
    retries: BTreeSet<(u64, QueueKey)>,
    /// Cells that are loaded and wait to be admitted.
    pub arrived: BTreeSet<QueueKey>,
    /// How many cells are requested or have arrived.
    pub underway: usize,
    /// The sum of the slots' charges against the memory budget.
    pub charged: u64,
}

impl LoadQueue {
    pub fn add(&mut self, slot: &Slot) {
        self.charged += slot.charge;
        self.underway += usize::from(slot.load != Load::Idle);
        match slot.load {
            Load::Arrived(_) => _ = self.arrived.insert(slot.key),
            Load::Taken(..) => {}
            Load::Idle if slot.missing_lod().is_none() => {}
            Load::Idle if slot.failures == 0 => _ = self.waiting.insert(slot.key),
            Load::Idle => _ = self.retries.insert((slot.retry_at.to_bits(), slot.key)),
        }
    }

    /// The slot must be as it was when it was added.
    pub fn remove(&mut self, slot: &Slot) {
        self.charged -= slot.charge;
        self.underway -= usize::from(slot.load != Load::Idle);
        self.arrived.remove(&slot.key);
        self.waiting.remove(&slot.key);
        self.retries.remove(&(slot.retry_at.to_bits(), slot.key));
    }

    /// Lets the failed cells whose time has come be requested, and gives the time of the next one.
    pub fn release_retries(&mut self, now: f64) -> Option<f64> {
        while let Some(&(time, key)) = self.retries.first() {
            let time = f64::from_bits(time);
            if time > now {
                return Some(time);
            }
            self.retries.pop_first();
            self.waiting.insert(key);
        }
        None
    }
}
