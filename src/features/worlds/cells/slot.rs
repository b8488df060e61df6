//! What the residency knows of one cell: the level that it holds, the one that is wanted, and its load.

use serde::{Deserialize, Serialize};

use super::{Cell, Space};
use crate::abi::MAX_RINGS;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Load {
    #[default]
    Idle,
    /// The level, and the ticket.
    Taken(u8, u64),
    Arrived(u8),
}

/// The state of one cell. `held`, `wanted` and `kept` are levels of detail, of which 0 is the finest.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Slot {
    pub held: Option<u8>,
    pub load: Load,
    pub is_absent: bool,
    /// Whether the cell is to be loaded again, whatever level it holds.
    pub is_outdated: bool,
    /// The bytes of each level that has been loaded.
    pub sizes: [Option<u64>; MAX_RINGS as usize],
    #[serde(skip)]
    pub wanted: Option<u8>,
    #[serde(skip)]
    pub kept: Option<u8>,
    /// Whether the budget has made the cell coarser than its ring, or left it out.
    #[serde(skip)]
    pub is_cut: bool,
    /// The cell with the least rank is loaded first. An observer's own cell has a negative one.
    #[serde(skip)]
    pub rank: f32,
    #[serde(skip)]
    pub failures: u32,
    #[serde(skip)]
    pub retry_at: f64,
    #[serde(skip)]
    pub key: QueueKey,
    /// Whether the plan that is being made has yet to put the cell in the load queue.
    #[serde(skip)]
    pub is_unplanned: bool,
    /// The bytes that the cell counts for against the memory budget.
    #[serde(skip)]
    pub charge: u64,
}

/// A cell's key in the load queue. The most urgent cell sorts first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct QueueKey {
    rank: u32,
    /// The step from the first observer, so that the budget cuts the same cells wherever in the world it is.
    step: Cell,
    pub cell: Cell,
}

impl Slot {
    /// Forgets what the last plan wanted of the cell.
    pub fn clear_plan(&mut self) {
        self.wanted = None;
        self.kept = None;
        self.is_cut = false;
        self.rank = f32::MAX;
        self.is_unplanned = true;
    }

    /// Gives up what the plan has no use for, and says whether the slot is still needed. `dropped` is
    /// as for [`super::Residency::plan`].
    pub fn finish_plan(&mut self, cell: Cell, dropped: &mut impl FnMut(Cell, bool)) -> bool {
        // A coarse level is still worth having, where there is none.
        let is_useful = |lod: u8| {
            self.fits(lod) || (self.held.is_none() && self.kept.is_some_and(|kept| kept <= lod))
        };
        let is_cancelled = self.underway().is_some_and(|lod| !is_useful(lod));
        let is_unloaded = self.held.take_if(|_| self.kept.is_none()).is_some();
        if is_cancelled {
            self.load = Load::Idle;
        }
        if is_cancelled || is_unloaded {
            dropped(cell, is_unloaded);
        }
        self.is_unplanned = false;
        self.kept.is_some() || self.is_cut
    }

    pub fn set_key(&mut self, space: Space, origin: Cell, cell: Cell) {
        let rank = (self.rank + 1.0).to_bits();
        self.key = QueueKey { rank, step: space.between(origin, cell), cell };
    }

    /// Whether a level is in the range that hysteresis allows: no finer than `kept`, and no coarser than `wanted`.
    pub fn fits(&self, lod: u8) -> bool {
        self.kept.is_some_and(|kept| kept <= lod) && self.wanted.is_none_or(|wanted| lod <= wanted)
    }

    /// The level that the cell must still load.
    pub fn missing_lod(&self) -> Option<u8> {
        let is_done = self.is_absent || self.held.is_some_and(|lod| self.fits(lod));
        self.wanted.filter(|_| self.is_outdated || !is_done)
    }

    pub fn underway(&self) -> Option<u8> {
        match self.load {
            Load::Idle => None,
            Load::Taken(lod, _) | Load::Arrived(lod) => Some(lod),
        }
    }
}
