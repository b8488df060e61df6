//! The boxes of one cell of the index, at a byte for each side, so that 16 are tested at once.

use std::hint::black_box;

use glam::IVec4;

use super::memory;
use crate::{error::Result, os::heap};

/// A box, in steps from its cell's least corner: the least corner, and then how far the greatest is
/// short of [`LAST_STEP`]. So each side of a search is an upper limit for one of these.
pub type Sides = [u8; 6];

/// A byte's top bit is left for the result of a comparison.
pub const LAST_STEP: u8 = 127;
/// The sides of an unused lane, which are over every limit.
const VACANT: Sides = [LAST_STEP + 1; 6];
const LANES: usize = 16;

#[derive(Clone)]
#[repr(C)]
struct Block {
    sides: [[u8; LANES]; 6],
    slots: [u32; LANES],
}

impl Block {
    const EMPTY: Self = Self { sides: [[VACANT[0]; LANES]; 6], slots: [0; LANES] };

    #[inline(always)]
    fn search(&self, limits: Sides, visit: &mut impl FnMut(u32) -> Result<()>) -> Result<()> {
        const ONES: u64 = u64::from_ne_bytes([1; 8]);
        let mut halves = [ONES << 7; 2];
        for (side, limit) in self.sides.iter().zip(limits) {
            // In each byte the top bit outlasts the subtraction if the side is within the limit.
            let limits = u64::from(limit | 0x80) * ONES;
            for (hits, bytes) in halves.iter_mut().zip(side.as_chunks().0) {
                *hits &= limits - u64::from_le_bytes(*bytes);
            }
        }
        let mut hits = halves[0] >> 7 | halves[1] >> 6;
        while hits != 0 {
            let bit = hits.trailing_zeros() as usize;
            visit(self.slots[bit / 8 + bit % 2 * 8])?;
            hits &= hits - 1;
        }
        Ok(())
    }
}

/// The blocks after a cell's first. A cell boxes them, so that they take only one pointer of it.
#[derive(Clone, Default)]
struct Overflow(Vec<Block>);

/// The layout fills exactly three cache lines.
#[derive(Clone)]
#[repr(C, align(64))]
pub struct Cell {
    /// The cell's X, Y and Z in its grid, and its period.
    pub address: IVec4,
    pub grid: u32,
    count: u32,
    more: Option<Box<Overflow>>,
    first: Block,
}

impl Default for Cell {
    fn default() -> Self {
        Self::new(0, IVec4::ZERO)
    }
}

impl Cell {
    #[inline(always)]
    pub fn new(grid: u32, address: IVec4) -> Self {
        Self { address, grid, count: 0, more: None, first: Block::EMPTY }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Reads a little of each part, so that all of it is in the cache.
    #[inline]
    pub fn prefetch(&self) {
        black_box(self.count ^ u32::from(self.first.sides[5][0]) ^ self.first.slots[0]);
    }

    #[inline]
    fn block(&mut self, at: usize) -> &mut Block {
        match &mut self.more {
            Some(more) if at >= LANES => &mut more.0[at / LANES - 1],
            _ => &mut self.first,
        }
    }

    #[inline]
    pub fn set(&mut self, at: usize, sides: Sides) {
        for (lanes, side) in self.block(at).sides.iter_mut().zip(sides) {
            lanes[at % LANES] = side;
        }
    }

    /// Adds a box and returns its position. This cannot fail in an empty cell.
    #[inline]
    pub fn push(&mut self, sides: Sides, slot: u32) -> Result<usize> {
        let at = self.count as usize;
        if at > 0 && at.is_multiple_of(LANES) {
            if self.more.is_none() {
                heap::check_room()?;
            }
            memory::push(&mut self.more.get_or_insert_default().0, Block::EMPTY)?;
        }
        self.count += 1;
        self.set(at, sides);
        self.block(at).slots[at % LANES] = slot;
        Ok(at)
    }

    /// Removes the box at `at` by moving the last box there. Returns the moved box's slot.
    #[inline]
    pub fn swap_remove(&mut self, at: usize) -> u32 {
        self.count -= 1;
        let last = self.count as usize;
        let lane = last % LANES;
        let block = self.block(last);
        let sides = std::array::from_fn(|side| block.sides[side][lane]);
        let slot = block.slots[lane];
        self.set(at, sides);
        self.block(at).slots[at % LANES] = slot;
        self.set(last, VACANT);
        if let Some(more) = &mut self.more {
            more.0.truncate(last.saturating_sub(1) / LANES);
            if more.0.capacity() > 4 * more.0.len() + 8 {
                more.0.shrink_to(2 * more.0.len());
            }
        }
        slot
    }

    /// Visits the slots of the boxes that have no side over its limit.
    #[inline(always)]
    pub fn search(&self, limits: Sides, visit: &mut impl FnMut(u32) -> Result<()>) -> Result<()> {
        self.first.search(limits, visit)?;
        if let Some(more) = &self.more {
            for block in &more.0 {
                block.search(limits, visit)?;
            }
        }
        Ok(())
    }
}
