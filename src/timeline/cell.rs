//! The boxes of one cell of the index, at a byte for each side, so that 16 are tested at once.

use std::hint::black_box;

/// A box, in steps from its cell's least corner: the least corner, and then how far the greatest is
/// short of [`LAST_STEP`]. So each side of a search is an upper limit for one of these.
pub type Sides = [u8; 6];

/// A byte's top bit is left for the result of a comparison.
pub const LAST_STEP: u8 = 127;
/// It is over every limit.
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
    fn search(&self, limits: Sides, visit: &mut impl FnMut(usize)) {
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
            visit(self.slots[bit / 8 + bit % 2 * 8] as usize);
            hits &= hits - 1;
        }
    }
}

#[derive(Clone)]
#[repr(C, align(64))]
pub struct Cell {
    more: Vec<Block>,
    count: usize,
    first: Block,
}

impl Cell {
    pub const EMPTY: Self = Self { more: Vec::new(), count: 0, first: Block::EMPTY };

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Reads a little of each part, so that all of it is in the cache.
    #[inline]
    pub fn warm(&self) {
        black_box(self.count ^ self.first.sides[5][0] as usize ^ self.first.slots[0] as usize);
    }

    #[inline]
    fn block(&mut self, at: usize) -> &mut Block {
        if at < LANES { &mut self.first } else { &mut self.more[at / LANES - 1] }
    }

    #[inline]
    pub fn set(&mut self, at: usize, sides: Sides) {
        for (lanes, side) in self.block(at).sides.iter_mut().zip(sides) {
            lanes[at % LANES] = side;
        }
    }

    /// Gives where it is.
    #[inline]
    pub fn push(&mut self, sides: Sides, slot: u32) -> usize {
        let at = self.count;
        if at / LANES > self.more.len() {
            self.more.push(Block::EMPTY);
        }
        self.count += 1;
        self.set(at, sides);
        self.block(at).slots[at % LANES] = slot;
        at
    }

    /// The last box takes its place. Gives that one's slot.
    #[inline]
    pub fn swap_remove(&mut self, at: usize) -> u32 {
        self.count -= 1;
        let (last, lane) = (self.count, self.count % LANES);
        let block = self.block(last);
        let (sides, slot) =
            (std::array::from_fn(|side| block.sides[side][lane]), block.slots[lane]);
        self.set(at, sides);
        self.block(at).slots[at % LANES] = slot;
        self.set(last, VACANT);
        self.more.truncate(last.saturating_sub(1) / LANES);
        slot
    }

    /// Visits the slots of the boxes that have no side over its limit.
    #[inline(always)]
    pub fn search(&self, limits: Sides, visit: &mut impl FnMut(usize)) {
        self.first.search(limits, visit);
        self.more.iter().for_each(|block| block.search(limits, visit));
    }
}
