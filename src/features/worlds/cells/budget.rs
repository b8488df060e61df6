//! The memory budget. Far cells first get coarser, and then go; an observer's own cell does neither.

use rustc_hash::FxHashMap;

use super::{
    Cell, Rules,
    slot::{QueueKey, Slot},
};
use crate::abi::MAX_RINGS;

/// For each level of detail, the bytes that a cell is assumed to take until it has been loaded.
#[derive(Clone, Default)]
pub struct Estimates([Option<u64>; MAX_RINGS as usize]);

impl Estimates {
    /// Moves a level's estimate toward a real size. Returns whether that is the level's first.
    pub fn learn(&mut self, lod: u8, bytes: u64) -> bool {
        let estimate = &mut self.0[usize::from(lod)];
        let is_first = estimate.is_none();
        *estimate = Some(estimate.map_or(bytes, |old| old - old / 8 + bytes / 8));
        is_first
    }

    fn size(&self, slot: &Slot, lod: Option<u8>) -> u64 {
        let Some(lod) = lod.filter(|_| !slot.is_absent).map(usize::from) else { return 0 };
        // Each level is taken to halve the samples along both axes.
        let from_finer = |finer: usize| Some(self.0[finer]? >> (2 * (lod - finer)));
        let known = slot.sizes[lod].or_else(|| (0..=lod).rev().find_map(from_finer));
        // A size out of a file must not overflow the sums.
        known.unwrap_or(0).min(1 << 40)
    }

    /// How much more the cell takes at this level than now.
    pub fn growth(&self, slot: &Slot, lod: u8) -> u64 {
        self.size(slot, Some(lod)).saturating_sub(self.size(slot, slot.held))
    }

    /// What the cell takes now, or once the load that is under way has come if that is more.
    pub fn charge(&self, slot: &Slot) -> u64 {
        self.size(slot, slot.held).max(self.size(slot, slot.underway()))
    }
}

/// Coarsens or drops the wanted levels until they fit the budget. `order` has the nearest cell first.
pub fn cut(
    rules: &Rules,
    estimates: &Estimates,
    order: &[QueueKey],
    slots: &mut FxHashMap<Cell, Slot>,
) {
    if rules.memory_budget == 0 {
        return;
    }
    let size = |slot: &Slot| {
        let coming =
            slot.underway().filter(|lod| slot.fits(*lod)).or(slot.missing_lod()).or(slot.held);
        // While its load fails, a cell keeps what it has.
        let stuck = slot.held.filter(|_| slot.failures > 0);
        let size = |lod: Option<u8>| estimates.size(slot, lod.filter(|_| slot.kept.is_some()));
        size(coming).max(size(stuck))
    };
    let mut total: u64 = order.iter().map(|key| size(&slots[&key.cell])).sum();
    // Each pass starts at the farthest cell. The first drops what only hysteresis keeps, the second makes cells
    // coarser, and the third drops whole cells.
    for pass in 0..3 {
        for QueueKey { cell, .. } in order.iter().rev() {
            let Some(slot) = slots.get_mut(cell).filter(|slot| slot.rank >= 0.0) else { break };
            while total > rules.memory_budget {
                let lod = match (pass, slot.wanted) {
                    (0, wanted) if slot.kept != wanted => wanted,
                    (1, Some(lod)) if lod < rules.coarsest() => Some(lod + 1),
                    (2, Some(_)) => None,
                    _ => break,
                };
                total -= size(slot);
                slot.is_cut = slot.is_cut || pass > 0;
                slot.wanted = lod;
                slot.kept = lod;
                total += size(slot);
            }
        }
    }
}
