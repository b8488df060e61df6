//! Finds boxes near a box: hashed grids, each with cells four times as wide as the one before.
//!
//! A box lies in one cell only, that of its least corner, in the first grid whose cells are as wide
//! as it is. So a move costs the same for any size, and a search looks back by the widest box.
//! Corners are rounded to steps, of which a cell has 64 along a side.

use std::{array::from_fn, hint::select_unpredictable};

use glam::{DVec3, IVec3};
use rustc_hash::FxHashMap;
use slab::Slab;
use smallvec::SmallVec;

use super::cell::{Cell, LAST_STEP, Sides};

const STEP_BITS: u32 = 6;
const STEPS: i64 = 1 << STEP_BITS;

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    min: DVec3,
    max: DVec3,
}

impl Bounds {
    #[inline(always)]
    pub fn around(a: DVec3, b: DVec3, radius: f32) -> Self {
        Self { min: a.min(b) - f64::from(radius), max: a.max(b) + f64::from(radius) }
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.min.max(other.min).cmple(self.max.min(other.max)).all()
    }
}

/// A box in the steps of one grid.
#[derive(Clone, Copy)]
struct Steps {
    min: [i64; 3],
    max: [i64; 3],
}

impl Steps {
    /// Rounding and clamping never part two boxes that overlap, since they keep the order of numbers.
    #[inline]
    fn new(bounds: &Bounds, density: f64) -> Self {
        const FARTHEST: DVec3 = DVec3::splat((STEPS << 30) as f64);
        // A sum with this has the nearest whole number in its low bits, for less than a cast costs.
        const ROUNDER: f64 = (3_u64 << 51) as f64;
        let round = |corner: DVec3| {
            let sum = (corner * density).max(-FARTHEST).min(FARTHEST) + ROUNDER;
            let whole = |sum: f64| sum.to_bits() as i64 - ROUNDER.to_bits() as i64;
            [whole(sum.x), whole(sum.y), whole(sum.z)]
        };
        Self { min: round(bounds.min), max: round(bounds.max) }
    }

    /// In the next grid.
    #[inline]
    fn coarser(self) -> Self {
        Self { min: from_fn(|axis| self.min[axis] >> 2), max: from_fn(|axis| self.max[axis] >> 2) }
    }

    #[inline]
    fn extents(&self) -> [i64; 3] {
        from_fn(|axis| self.max[axis] - self.min[axis])
    }

    /// As the cell of its least corner holds it.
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
    let (last, corner) = (i64::from(LAST_STEP), |axis: usize| i64::from(cell[axis]) * STEPS);
    let up = |axis: usize| (rising[axis] - corner(axis)).min(last) as u8;
    let down = |axis: usize| (corner(axis) + last - falling[axis]).min(last) as u8;
    [up(0), up(1), up(2), down(0), down(1), down(2)]
}

#[inline]
fn cell_of(steps: [i64; 3]) -> IVec3 {
    IVec3::from_array(from_fn(|axis| (steps[axis] >> STEP_BITS) as i32))
}

#[derive(Clone, Default)]
struct Grid {
    /// The largest extents of a box so far.
    reach: [i64; 3],
    /// Keys of [`Index::cells`].
    cells: FxHashMap<IVec3, u32>,
}

impl Grid {
    /// Visits the cells from which a box may reach `steps`, with their keys.
    #[inline(always)]
    fn cells_near(&self, steps: &Steps, mut visit: impl FnMut(IVec3, u32)) {
        let first = cell_of(from_fn(|axis| steps.min[axis] - self.reach[axis]));
        let last = cell_of(steps.max);
        let span = |axis: usize| (i64::from(last[axis]) - i64::from(first[axis]) + 1) as u64;
        let count = (span(0) * span(1)).saturating_mul(span(2));
        if count > self.cells.len() as u64 {
            let is_near = |cell: IVec3| cell.cmpge(first).all() && cell.cmple(last).all();
            let near = self.cells.iter().filter(|each| is_near(*each.0));
            return near.for_each(|(&cell, &key)| visit(cell, key));
        }
        // One loop, since the ends of three would each be a toss-up to predict.
        let mut cell = first;
        for _ in 0..count {
            if let Some(&key) = self.cells.get(&cell) {
                visit(cell, key);
            }
            let ends_row = cell.x == last.x;
            let ends_plane = ends_row & (cell.y == last.y);
            cell.x = select_unpredictable(ends_row, first.x, cell.x + 1);
            cell.y = select_unpredictable(ends_plane, first.y, cell.y + i32::from(ends_row));
            cell.z += i32::from(ends_plane);
        }
    }
}

#[derive(Clone, Copy)]
struct Place {
    grid: u8,
    cell: IVec3,
    key: u32,
    at: u32,
}

#[derive(Clone)]
pub struct Index {
    pub cell_size: f32,
    /// The first grid's steps in a unit of length.
    density: f64,
    grids: Vec<Grid>,
    cells: Slab<Cell>,
    /// By slot.
    places: Vec<Option<Place>>,
}

impl Index {
    pub fn new(cell_size: f32) -> Self {
        let (grids, cells, places) = Default::default();
        Self { cell_size, density: STEPS as f64 / f64::from(cell_size), grids, cells, places }
    }

    /// Gives a slot its box, or takes it away.
    #[inline(always)]
    pub fn set(&mut self, slot: usize, bounds: Option<Bounds>) {
        if self.places.len() <= slot {
            self.places.resize(slot + 1, None);
        }
        let Some(bounds) = bounds else { return self.remove(slot) };
        let (grid, steps) = self.admit(&bounds);
        let (cell, sides) = (cell_of(steps.min), steps.sides());
        if let Some(old) = self.places[slot].filter(|old| (old.grid, old.cell) == (grid, cell)) {
            return self.cells[old.key as usize].set(old.at as usize, sides);
        }
        self.remove(slot);
        let entry = self.grids[grid as usize].cells.entry(cell);
        let key = *entry.or_insert_with(|| self.cells.insert(Cell::EMPTY) as u32);
        let at = self.cells[key as usize].push(sides, slot as u32) as u32;
        self.places[slot] = Some(Place { grid, cell, key, at });
    }

    fn remove(&mut self, slot: usize) {
        let Some(old) = self.places[slot] else { return };
        let cell = &mut self.cells[old.key as usize];
        self.places[cell.swap_remove(old.at as usize) as usize] = Some(old);
        self.places[slot] = None;
        if cell.is_empty() {
            self.cells.remove(old.key as usize);
            self.grids[old.grid as usize].cells.remove(&old.cell);
        }
    }

    /// The grid for a box, which allows for its size from now on, and the box in its steps.
    #[inline(always)]
    fn admit(&mut self, bounds: &Bounds) -> (u8, Steps) {
        let (mut level, mut steps) = (0, Steps::new(bounds, self.density));
        while steps.extents().iter().any(|&extent| extent > STEPS) {
            (level, steps) = (level + 1, steps.coarser());
        }
        if self.grids.len() <= level {
            self.grids.resize_with(level + 1, Grid::default);
        }
        let (reach, extents) = (&mut self.grids[level].reach, steps.extents());
        *reach = from_fn(|axis| reach[axis].max(extents[axis]));
        (level as u8, steps)
    }

    /// Reads what a move of this slot will, so that it is in the cache by then.
    #[inline]
    pub fn warm(&self, slot: usize) {
        self.places[slot].inspect(|place| self.cells[place.key as usize].warm());
    }

    /// Visits the slots of all the boxes that overlap `bounds`, and of some that nearly do, in no
    /// certain order.
    #[inline]
    pub fn near(&self, bounds: &Bounds, mut visit: impl FnMut(usize)) {
        let mut steps = Steps::new(bounds, self.density);
        for grid in &self.grids {
            // All are looked up before any is searched, so that the waits for memory overlap.
            let mut cells = SmallVec::<[_; 32]>::new();
            grid.cells_near(&steps, |cell, key| {
                let boxes = &self.cells[key as usize];
                boxes.warm();
                cells.push((boxes, cell));
            });
            for &(boxes, cell) in &cells {
                boxes.search(steps.limits(cell), &mut visit);
            }
            steps = steps.coarser();
        }
    }
}
