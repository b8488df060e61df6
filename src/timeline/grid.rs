//! One grid of the index, and the search of its cells.

use std::{hint::select_unpredictable, iter::once};

use wide::i32x4;

use super::{
    Time,
    addresses::Addresses,
    bounds::Period,
    cell::{Block, Cell, NO_CELL},
    memory::Slots,
    steps::{Steps, cell_of, in_period},
};
use crate::error::Result;

/// From the first of 2 × 2 × 2 cells to each of them, by a bit for each axis.
const NEIGHBORS: [[i32; 4]; 8] = [
    [0, 0, 0, 0],
    [1, 0, 0, 0],
    [0, 1, 0, 0],
    [1, 1, 0, 0],
    [0, 0, 1, 0],
    [1, 0, 1, 0],
    [0, 1, 1, 0],
    [1, 1, 1, 0],
];

/// Stands in for a cell that is not there, so that a search need not branch on that.
static VACANT_CELL: Cell = Cell::new(i32x4::ZERO);

#[derive(Clone)]
pub struct Grid {
    pub level: u8,
    /// The length of each of the grid's periods, as a power of two.
    pub period_bits: u8,
    /// The largest extents of a box so far.
    pub max_extents: i32x4,
    /// The numbers of the grid's earliest and latest period so far.
    pub periods: [i64; 2],
    /// The slots of its cells. An address has only the low bits of a period's number, so periods that
    /// are very far apart may share a cell.
    pub cells: Addresses,
}

impl Grid {
    /// Visits the keys of the boxes that overlap `steps` within the times.
    #[inline(always)]
    pub fn search(
        &self,
        cells: &Slots<Cell>,
        steps: &Steps,
        [from, to]: [Time; 2],
        visit: &mut impl FnMut(u32) -> Result<()>,
    ) -> Result<()> {
        let first_period = Period::at(from, self.period_bits).number.max(self.periods[0]);
        let last_period = Period::at(to, self.period_bits).number.min(self.periods[1]);
        if self.cells.len() == 0 || first_period > last_period {
            return Ok(());
        }
        let first = cell_of(steps.min - self.max_extents);
        let last = cell_of(steps.max);
        if first_period < last_period || (last - first).simd_gt(i32x4::ONE).any() {
            return self.search_wide(
                cells,
                *steps,
                [first, last],
                [first_period, last_period],
                visit,
            );
        }
        let axes = last.simd_gt(first).to_bitmask() as usize;
        self.search_neighbors(cells, steps, in_period(first, first_period), axes, visit)
    }

    /// The usual search: of the cell `first`, and of its neighbours along the axes that have a bit in `axes`.
    /// All start to load before any is read, and hits are only noted at first, so that no branch waits for
    /// memory.
    #[inline(always)]
    fn search_neighbors(
        &self,
        cells: &Slots<Cell>,
        steps: &Steps,
        first: i32x4,
        axes: usize,
        visit: &mut impl FnMut(u32) -> Result<()>,
    ) -> Result<()> {
        const MOST: usize = NEIGHBORS.len();
        let mut chains = [(i32x4::ZERO, &VACANT_CELL); MOST];
        let mut count = 0;
        let mut neighbor = 0;
        while count < MOST {
            let address = first + i32x4::from_array(NEIGHBORS[neighbor % MOST]);
            let chain = cell_or_vacant(cells, self.cells.chain(address));
            chain.prefetch();
            chains[count] = (address, chain);
            count += 1;
            // This counts through the subsets of the bits of `axes`.
            neighbor = neighbor.wrapping_sub(axes) & axes;
            if neighbor == 0 {
                break;
            }
        }
        let mut blocks = [&VACANT_CELL.first; MOST];
        let mut hits = [0; MOST];
        let mut noted = 0;
        for &(address, chain) in &chains[..count] {
            let cell = find_in_chain(cells, chain, address);
            let lanes = cell.first.hits(&steps.limits(address));
            blocks[noted % MOST] = &cell.first;
            hits[noted % MOST] = lanes;
            noted += usize::from(lanes != 0);
            if !cell.overflow().is_empty() {
                visit_all(cell.overflow(), *steps, address, visit)?;
            }
        }
        for at in 0..noted {
            blocks[at].visit(hits[at], visit)?;
        }
        Ok(())
    }

    /// Like [`Grid::search`], for any range of cells and of periods.
    #[inline(never)]
    fn search_wide(
        &self,
        cells: &Slots<Cell>,
        steps: Steps,
        corners: [i32x4; 2],
        [first_period, last_period]: [i64; 2],
        visit: &mut impl FnMut(u32) -> Result<()>,
    ) -> Result<()> {
        let mut search = |cell: &Cell| {
            let limits = steps.limits(cell.address);
            let mut blocks = once(&cell.first).chain(cell.overflow());
            blocks.try_for_each(|block| block.visit(block.hits(&limits), visit))
        };
        let [first, last] = corners.map(i32x4::to_array);
        let along = |axis: usize| first[axis]..last[axis] + 1;
        let periods = (last_period - first_period + 1) as u64;
        let count =
            (0..3).fold(periods, |count, axis| count.saturating_mul(along(axis).len() as u64));
        if count > self.cells.len() as u64 {
            let is_near = |cell: &&Cell| {
                let address = cell.address.to_array();
                let period = u64::from(address[3].wrapping_sub(first_period as i32) as u32);
                period < periods && (0..3).all(|axis| along(axis).contains(&address[axis]))
            };
            return self.cells.cells(cells).filter(is_near).try_for_each(search);
        }
        for period in first_period..last_period + 1 {
            for z in along(2) {
                for y in along(1) {
                    for x in along(0) {
                        if let Some(slot) = self.cells.find(cells, [x, y, z, period as i32].into())
                        {
                            search(&cells[slot as usize])?;
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

/// There must be at least one cell.
#[inline(always)]
fn cell_or_vacant(cells: &Slots<Cell>, slot: u32) -> &Cell {
    let all = cells.all();
    select_unpredictable(slot == NO_CELL, &VACANT_CELL, &all[(slot as usize).min(all.len() - 1)])
}

/// The cell with this address, or the vacant one. Its only branch is for a chain that goes on, which is rare.
#[inline(always)]
fn find_in_chain<'a>(cells: &'a Slots<Cell>, mut cell: &'a Cell, address: i32x4) -> &'a Cell {
    loop {
        let is_it = cell.address == address;
        let next = select_unpredictable(is_it, NO_CELL, cell.next);
        if next == NO_CELL {
            return select_unpredictable(is_it, cell, &VACANT_CELL);
        }
        cell = &cells[next as usize];
    }
}

/// Visits the hits in a crowded cell's further blocks.
#[inline(never)]
fn visit_all(
    blocks: &[Block],
    steps: Steps,
    address: i32x4,
    visit: &mut impl FnMut(u32) -> Result<()>,
) -> Result<()> {
    let limits = &steps.limits(address);
    for block in blocks {
        block.visit(block.hits(limits), visit)?;
    }
    Ok(())
}
