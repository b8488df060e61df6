//! Finds boxes near a box: hashed grids, each with cells four times as wide as the one before.
//!
//! A box lies in one cell only, that of its least corner, in the first grid whose cells are as wide
//! as it is. So a move costs the same for any size, and a search looks back by the widest box.
//! Corners are rounded to steps, of which a cell has 64 along a side.
//!
//! A box may count for one period of time only. Each length of period has grids of its own, and the
//! period's number is the fourth coordinate of their cells.

use std::{array::from_fn, hint::select_unpredictable};

use glam::{DVec3, IVec3, IVec4};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    Time,
    bounds::{Bounds, Period},
    cell::{Cell, LAST_STEP, Sides},
    memory::{self, Slots},
};
use crate::error::Result;

const STEP_BITS: u32 = 6;
const STEPS: i64 = 1 << STEP_BITS;

/// A box in the steps of one grid.
#[derive(Clone, Copy)]
struct Steps {
    min: [i64; 3],
    max: [i64; 3],
}

impl Steps {
    /// Rounding and clamping are monotonic, so they never separate two boxes that overlap.
    #[inline]
    fn new(bounds: &Bounds, steps_per_unit: f64) -> Self {
        const FARTHEST: DVec3 = DVec3::splat((STEPS << 30) as f64);
        // Adding this leaves the nearest integer in the low bits of the sum, which is cheaper than a
        // cast.
        const ROUNDER: f64 = (3_u64 << 51) as f64;
        let round = |corner: DVec3| {
            let sum = (corner * steps_per_unit).max(-FARTHEST).min(FARTHEST) + ROUNDER;
            let whole = |sum: f64| sum.to_bits() as i64 - ROUNDER.to_bits() as i64;
            [whole(sum.x), whole(sum.y), whole(sum.z)]
        };
        Self { min: round(bounds.min), max: round(bounds.max) }
    }

    /// The same box in the grid that is `levels` coarser.
    #[inline]
    fn coarser(self, levels: u8) -> Self {
        let shift = |corner: [i64; 3]| from_fn(|axis| corner[axis] >> (2 * levels));
        Self { min: shift(self.min), max: shift(self.max) }
    }

    #[inline]
    fn extents(&self) -> [i64; 3] {
        from_fn(|axis| self.max[axis] - self.min[axis])
    }

    /// The box as it is stored in the cell of its least corner.
    #[inline]
    fn sides(&self) -> Sides {
        sides(self.min, self.max, cell_of(self.min))
    }

    /// What the sides of a box in `cell` may be at most, if it overlaps this one.
    #[inline]
    fn limits(&self, cell: IVec3) -> Sides {
        sides(self.max, self.min, cell)
    }
}

#[inline(always)]
fn sides(rising: [i64; 3], falling: [i64; 3], cell: IVec3) -> Sides {
    let last = i64::from(LAST_STEP);
    let corner = |axis: usize| i64::from(cell[axis]) * STEPS;
    let up = |axis: usize| (rising[axis] - corner(axis)).min(last) as u8;
    let down = |axis: usize| (corner(axis) + last - falling[axis]).min(last) as u8;
    [up(0), up(1), up(2), down(0), down(1), down(2)]
}

#[inline]
fn cell_of(steps: [i64; 3]) -> IVec3 {
    IVec3::from_array(from_fn(|axis| (steps[axis] >> STEP_BITS) as i32))
}

#[derive(Clone)]
struct Grid {
    level: u8,
    /// The length of each of the grid's periods, as a power of two.
    period_bits: u8,
    /// The largest extents of a box so far.
    max_extents: [i64; 3],
    /// The numbers of the grid's earliest and latest period so far.
    periods: [i64; 2],
    /// Slots of [`Index::cells`]. An address has only the low bits of a period's number, so periods that
    /// are very far apart may share a cell.
    cells: FxHashMap<IVec4, u32>,
}

impl Grid {
    /// Visits the slots of the cells from which a box may reach `steps` within the times.
    #[inline(always)]
    fn cells_near(
        &self,
        steps: &Steps,
        [from, to]: [Time; 2],
        mut visit: impl FnMut(u32) -> Result<()>,
    ) -> Result<()> {
        let first_period = Period::at(from, self.period_bits).number.max(self.periods[0]);
        let last_period = Period::at(to, self.period_bits).number.min(self.periods[1]);
        if self.cells.is_empty() || first_period > last_period {
            return Ok(());
        }
        let periods = (last_period - first_period + 1) as u64;
        let first = cell_of(from_fn(|axis| steps.min[axis] - self.max_extents[axis]));
        let last = cell_of(steps.max);
        let span = |axis: usize| (i64::from(last[axis]) - i64::from(first[axis]) + 1) as u64;
        let count = (span(0) * span(1)).saturating_mul(span(2));
        if count.saturating_mul(periods) > self.cells.len() as u64 {
            for (address, &slot) in &self.cells {
                let cell = address.truncate();
                let period = u64::from(address.w.wrapping_sub(first_period as i32) as u32);
                if cell.cmpge(first).all() && cell.cmple(last).all() && period < periods {
                    visit(slot)?;
                }
            }
            return Ok(());
        }
        for period in first_period..last_period + 1 {
            // One flat loop, since the exits of three nested ones would often be mispredicted.
            let mut cell = first;
            for _ in 0..count {
                if let Some(&slot) = self.cells.get(&cell.extend(period as i32)) {
                    visit(slot)?;
                }
                let ends_row = cell.x == last.x;
                let ends_plane = ends_row & (cell.y == last.y);
                cell.x = select_unpredictable(ends_row, first.x, cell.x + 1);
                cell.y = select_unpredictable(ends_plane, first.y, cell.y + i32::from(ends_row));
                cell.z += i32::from(ends_plane);
            }
        }
        Ok(())
    }
}

/// Where a box is kept.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    /// A slot of [`Index::cells`].
    cell: u32,
    at: u32,
}

impl Place {
    const NOWHERE: Self = Self { cell: u32::MAX, at: 0 };
}

#[derive(Clone)]
pub struct Index {
    /// How many steps of level 0 make a unit of length.
    steps_per_unit: f64,
    grids: Vec<Grid>,
    cells: Slots<Cell>,
    /// Where each key's box is.
    places: Vec<Place>,
}

impl Index {
    pub fn new(cell_size: f32) -> Self {
        let steps_per_unit = STEPS as f64 / f64::from(cell_size);
        Self { steps_per_unit, grids: Vec::new(), cells: Slots::default(), places: Vec::new() }
    }

    #[inline(always)]
    fn place(&self, key: usize) -> Option<Place> {
        self.places.get(key).copied().filter(|&place| place != Place::NOWHERE)
    }

    /// Sets the box of `key`. After an error the key keeps its old box.
    #[inline(always)]
    pub fn set(&mut self, key: usize, bounds: &Bounds, period: Period) -> Result<()> {
        let (grid, steps) = self.grid_for(bounds, period)?;
        let address = cell_of(steps.min).extend(period.number as i32);
        let sides = steps.sides();
        if let Some(old) = self.place(key) {
            let cell = &mut self.cells[old.cell as usize];
            if cell.grid == grid && cell.address == address {
                cell.set(old.at as usize, sides);
                return Ok(());
            }
        } else {
            memory::pad_to(&mut self.places, key + 1, Place::NOWHERE)?;
        }
        let addresses = &mut self.grids[grid as usize].cells;
        memory::reserve_key(addresses)?;
        self.cells.reserve(1)?;
        let entry = addresses.entry(address);
        let cell = *entry.or_insert_with(|| self.cells.insert(Cell::new(grid, address)) as u32);
        let at = self.cells[cell as usize].push(sides, key as u32)? as u32;
        self.remove(key);
        self.places[key] = Place { cell, at };
        Ok(())
    }

    #[inline]
    pub fn remove(&mut self, key: usize) {
        let Some(old) = self.place(key) else { return };
        let cell = &mut self.cells[old.cell as usize];
        self.places[cell.swap_remove(old.at as usize) as usize] = old;
        self.places[key] = Place::NOWHERE;
        if cell.is_empty() {
            self.grids[cell.grid as usize].cells.remove(&cell.address);
            self.cells.remove(old.cell as usize);
        }
    }

    /// Finds or adds the grid for a box, and widens its search range to fit. Returns the grid's index,
    /// and the box in its steps.
    #[inline(always)]
    fn grid_for(&mut self, bounds: &Bounds, period: Period) -> Result<(u32, Steps)> {
        // The boxes of one place are spread over many periods, and would leave the finest cells nearly empty.
        let mut level = u8::from(period != Period::ALWAYS);
        let mut steps = Steps::new(bounds, self.steps_per_unit).coarser(level);
        while steps.extents().iter().any(|&extent| extent > STEPS) {
            level += 1;
            steps = steps.coarser(1);
        }
        let matches = |grid: &Grid| grid.level == level && grid.period_bits == period.bits;
        let index = self.grids.iter().position(matches).unwrap_or(self.grids.len());
        if index == self.grids.len() {
            let grid = Grid {
                level,
                period_bits: period.bits,
                max_extents: [0; 3],
                periods: [period.number; 2],
                cells: FxHashMap::default(),
            };
            memory::push(&mut self.grids, grid)?;
        }
        let Grid { max_extents, periods, .. } = &mut self.grids[index];
        let extents = steps.extents();
        *max_extents = from_fn(|axis| max_extents[axis].max(extents[axis]));
        *periods = [periods[0].min(period.number), periods[1].max(period.number)];
        Ok((index as u32, steps))
    }

    /// Loads into the cache what a move of this key will read.
    #[inline]
    pub fn prefetch(&self, key: usize) {
        if let Some(place) = self.place(key) {
            self.cells[place.cell as usize].prefetch();
        }
    }

    /// Visits the keys of all the boxes that overlap `bounds` within the times, and of some that nearly
    /// do, in no certain order.
    #[inline]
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
            let steps = finest.coarser(grid.level);
            let mut search = |cells: &[&Cell]| {
                cells.iter().try_for_each(|cell| {
                    cell.search(steps.limits(cell.address.truncate()), &mut visit)
                })
            };
            // Many cells are looked up before any is searched, so that their cache misses overlap.
            let mut batch = SmallVec::<[&Cell; 32]>::new();
            grid.cells_near(&steps, times, |slot| {
                if batch.len() == batch.inline_size() {
                    search(&batch)?;
                    batch.clear();
                }
                let cell = &self.cells[slot as usize];
                cell.prefetch();
                batch.push(cell);
                Ok(())
            })?;
            search(&batch)?;
        }
        Ok(())
    }
}
