//! The boxes of one cell of the index, at a byte for each side, so that 16 are tested at once.

use bytemuck::cast;
use wide::{i16x8, i32x4, u8x16};

use super::memory;
use crate::{
    error::Result,
    os::{heap, prefetch::prefetch},
};

/// A box, in steps from its cell's least corner: the least corner, and then how far the greatest is
/// short of [`LAST_STEP`]. So each side of a search is an upper limit for one of these.
pub type Sides = [u8; 6];

/// A byte's top bit is left for the result of a comparison.
pub const LAST_STEP: u8 = 127;
/// The sides of an unused lane, which are over every limit.
const VACANT: Sides = [LAST_STEP + 1; 6];
const LANES: usize = 16;
/// A slot that no cell has.
pub const NO_CELL: u32 = u32::MAX;

#[derive(Clone)]
#[repr(C)]
pub struct Block {
    sides: [u8x16; 6],
    slots: [u32; LANES],
}

impl Block {
    const EMPTY: Self =
        Self { sides: [u8x16::from_array([VACANT[0]; LANES]); 6], slots: [0; LANES] };

    /// A bit for each lane whose box has no side over its limit.
    #[inline(always)]
    pub fn hits(&self, limits: &Limits) -> u16 {
        // A side that is over its limit sets the top bit of the difference.
        let over = |side: usize| limits.0[side] - self.sides[side];
        !(over(0) | over(1) | over(2) | over(3) | over(4) | over(5)).to_bitmask() as u16
    }

    /// Visits the slots of the lanes whose bits are set in `hits`.
    #[inline(always)]
    pub fn visit(&self, mut hits: u16, visit: &mut impl FnMut(u32) -> Result<()>) -> Result<()> {
        while hits != 0 {
            visit(self.slots[hits.trailing_zeros() as usize])?;
            hits &= hits - 1;
        }
        Ok(())
    }
}

/// What each side of a box may be at most, repeated for all the lanes of a block.
pub struct Limits([u8x16; 6]);

impl Limits {
    /// Takes the limits of the first three sides, and of the last three. None may be negative.
    #[inline(always)]
    pub fn new(first: i32x4, last: i32x4) -> Self {
        let limits = i16x8::from_i32x8_saturate(cast([first, last]));
        let doubled = (limits.min(i16x8::splat(LAST_STEP.into())) * 0x0101).to_array();
        let repeat = |at: usize| cast(i16x8::splat(doubled[at]));
        Self([repeat(0), repeat(1), repeat(2), repeat(4), repeat(5), repeat(6)])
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
    pub address: i32x4,
    /// The slot of the next cell whose address has the same hash.
    pub next: u32,
    count: u32,
    more: Option<Box<Overflow>>,
    pub first: Block,
}

impl Default for Cell {
    fn default() -> Self {
        Self::new(i32x4::ZERO)
    }
}

impl Cell {
    #[inline(always)]
    pub const fn new(address: i32x4) -> Self {
        Self { address, next: NO_CELL, count: 0, more: None, first: Block::EMPTY }
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch(&self.address);
        prefetch(&self.first.sides[2]);
        prefetch(&self.first.slots);
    }

    /// The blocks after the first.
    #[inline(always)]
    pub fn overflow(&self) -> &[Block] {
        self.more.as_ref().map_or(&[], |more| &more.0)
    }

    #[inline(always)]
    fn block(&mut self, at: usize) -> &mut Block {
        match &mut self.more {
            Some(more) if at >= LANES => &mut more.0[at / LANES - 1],
            _ => &mut self.first,
        }
    }

    #[inline(always)]
    pub fn set(&mut self, at: usize, sides: Sides) {
        for (lanes, side) in self.block(at).sides.iter_mut().zip(sides) {
            lanes.as_mut_array()[at % LANES] = side;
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
        let sides = std::array::from_fn(|side| block.sides[side].as_array()[lane]);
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
}
