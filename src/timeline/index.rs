//! Finds boxes near a box: hashed grids, each with cells four times as wide as the one before.
//!
//! A box lies in one cell only, that of its least corner, in the first grid whose cells are as wide
//! as it is. So a move costs the same for any size, and a search looks back by the widest box.
//!
//! A box may count for one period of time only. Each length of period has grids of its own, and the
//! period's number is the fourth coordinate of their cells.

use wide::i32x4;

use super::{
    Time,
    addresses::Addresses,
    bounds::{Bounds, Period},
    cell::{Cell, NO_CELL},
    grid::Grid,
    memory::{self, Slots},
    steps::{STEPS, Steps, cell_of, in_period},
};
use crate::{error::Result, os::prefetch::prefetch};

/// Where a box is kept.
#[derive(Clone, Copy)]
struct Place {
    grid: u32,
    /// A slot of [`Index::cells`].
    cell: u32,
    at: u32,
}

impl Place {
    const NOWHERE: Self = Self { grid: 0, cell: NO_CELL, at: 0 };
}

#[derive(Clone)]
pub struct Index {
    /// How many steps of level 0 make a unit of length.
    steps_per_unit: f32,
    grids: Vec<Grid>,
    cells: Slots<Cell>,
    /// Where each key's box is.
    places: Vec<Place>,
}

impl Index {
    pub fn new(cell_size: f32) -> Self {
        let steps_per_unit = STEPS as f32 / cell_size;
        Self { steps_per_unit, grids: Vec::new(), cells: Slots::default(), places: Vec::new() }
    }

    #[inline(always)]
    fn place(&self, key: usize) -> Option<Place> {
        self.places.get(key).copied().filter(|place| place.cell != NO_CELL)
    }

    /// Sets the box of `key`. After an error the key keeps its old box.
    #[inline(always)]
    pub fn set(&mut self, key: usize, bounds: &Bounds, period: Period) -> Result<()> {
        let (grid, steps) = self.grid_for(bounds, period)?;
        let address = in_period(cell_of(steps.min), period.number);
        if let Some(old) = self.place(key) {
            let cell = &mut self.cells[old.cell as usize];
            if old.grid == grid && cell.address == address {
                cell.set(old.at as usize, steps.sides());
                return Ok(());
            }
        }
        self.move_to(key, grid, address, steps)
    }

    /// Puts the box of `key` into a cell other than the one that it is in.
    #[inline(never)]
    fn move_to(&mut self, key: usize, grid: u32, address: i32x4, steps: Steps) -> Result<()> {
        memory::pad_to(&mut self.places, key + 1, Place::NOWHERE)?;
        let addresses = &mut self.grids[grid as usize].cells;
        let cell = match addresses.find(&self.cells, address) {
            Some(cell) => cell,
            None => addresses.add(&mut self.cells, address)?,
        };
        let at = self.cells[cell as usize].push(steps.sides(), key as u32)? as u32;
        self.remove(key);
        self.places[key] = Place { grid, cell, at };
        Ok(())
    }

    #[inline]
    pub fn remove(&mut self, key: usize) {
        let Some(old) = self.place(key) else { return };
        let cell = &mut self.cells[old.cell as usize];
        self.places[cell.swap_remove(old.at as usize) as usize] = old;
        self.places[key] = Place::NOWHERE;
        if cell.is_empty() {
            self.grids[old.grid as usize].cells.remove(&mut self.cells, old.cell);
        }
    }

    /// Finds or adds the grid for a box, and widens its search range to fit. Returns the grid's index,
    /// and the box in its steps.
    #[inline(always)]
    fn grid_for(&mut self, bounds: &Bounds, period: Period) -> Result<(u32, Steps)> {
        // The boxes of one place are spread over many periods, and would leave the finest cells nearly empty.
        let mut level = u8::from(period != Period::ALWAYS);
        let mut steps = Steps::new(bounds, self.steps_per_unit).coarser(level);
        while steps.extents().simd_gt(i32x4::splat(STEPS)).any() {
            level += 1;
            steps = steps.coarser(1);
        }
        let matches = |grid: &Grid| grid.level == level && grid.period_bits == period.bits;
        let index = self.grids.iter().position(matches).unwrap_or(self.grids.len());
        if index == self.grids.len() {
            let grid = Grid {
                level,
                period_bits: period.bits,
                max_extents: i32x4::ZERO,
                periods: [period.number; 2],
                cells: Addresses::default(),
            };
            memory::push(&mut self.grids, grid)?;
        }
        let Grid { max_extents, periods, .. } = &mut self.grids[index];
        *max_extents = max_extents.max(steps.extents());
        *periods = [periods[0].min(period.number), periods[1].max(period.number)];
        Ok((index as u32, steps))
    }

    /// Starts to load what [`Index::prefetch_cell`] will read.
    #[inline(always)]
    pub fn prefetch_place(&self, key: usize) {
        prefetch(self.places.as_ptr().wrapping_add(key));
    }

    /// Starts to load the cell that has this key's box.
    #[inline(always)]
    pub fn prefetch_cell(&self, key: usize) {
        if let Some(cell) =
            self.places.get(key).and_then(|at| self.cells.all().get(at.cell as usize))
        {
            cell.prefetch();
        }
    }

    /// Visits the keys of all the boxes that overlap `bounds` within the times, and of some that nearly
    /// do, in no certain order.
    #[inline(always)]
    pub fn near(
        &self,
        bounds: &Bounds,
        times: [Time; 2],
        mut visit: impl FnMut(u32) -> Result<()>,
    ) -> Result<()> {
        if self.grids.is_empty() {
            return Ok(());
        }
        let finest = Steps::new(bounds, self.steps_per_unit);
        for grid in &self.grids {
            grid.search(&self.cells, &finest.coarser(grid.level), times, &mut visit)?;
        }
        Ok(())
    }
}
