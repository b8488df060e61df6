//! Finds boxes near a box: hashed grids, each with cells four times as wide as the one before.
//!
//! A box lies in one cell only, that of its least corner, in the first grid whose cells are as wide
//! as it is. So a move costs the same for any size, and a search looks back by the widest box.

use glam::{DVec3, IVec3, Vec3, Vec3A};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    min: Vec3,
    max: Vec3,
}

impl Bounds {
    /// Rounding never parts two boxes that overlap, since it keeps the order of numbers.
    pub fn around(first: DVec3, others: impl IntoIterator<Item = DVec3>, radius: f32) -> Self {
        let grow = |(min, max): (DVec3, DVec3), point| (min.min(point), max.max(point));
        let ((min, max), radius) = (others.into_iter().fold((first, first), grow), radius as f64);
        let narrow = |corner: DVec3| corner.as_vec3().clamp(Vec3::MIN, Vec3::MAX);
        Self { min: narrow(min - radius), max: narrow(max + radius) }
    }

    /// As one comparison of vectors: those of single axes would each be a toss-up to predict.
    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        let wide = Vec3A::from;
        wide(self.min).max(wide(other.min)).cmple(wide(self.max).min(wide(other.max))).all()
    }
}

#[derive(Clone, Copy)]
pub struct Item {
    pub bounds: Bounds,
    pub slot: u32,
}

#[derive(Clone)]
struct Grid {
    /// One over the side of a cell.
    density: f64,
    /// The largest extents of a box so far.
    reach: DVec3,
    cells: FxHashMap<IVec3, Vec<Item>>,
}

impl Grid {
    /// Cutting toward zero and saturating both keep the order of points, which is all that counts.
    fn cell(&self, point: DVec3) -> IVec3 {
        (point * self.density).as_ivec3()
    }
}

#[derive(Clone, Copy)]
struct Place {
    grid: u8,
    cell: IVec3,
    at: u32,
}

#[derive(Clone)]
pub struct Index {
    pub cell_size: f32,
    grids: Vec<Grid>,
    /// By slot.
    places: Vec<Option<Place>>,
}

impl Index {
    pub fn new(cell_size: f32) -> Self {
        Self { cell_size, grids: Vec::new(), places: Vec::new() }
    }

    /// Gives a slot its box, or takes it away.
    pub fn set(&mut self, slot: usize, bounds: Option<Bounds>) {
        if self.places.len() <= slot {
            self.places.resize(slot + 1, None);
        }
        let new = bounds.map(|bounds| (self.admit(&bounds), Item { bounds, slot: slot as u32 }));
        if let Some(old) = self.places[slot] {
            let cells = &mut self.grids[old.grid as usize].cells;
            let Some(items) = cells.get_mut(&old.cell) else { unreachable!() };
            if let Some((_, item)) = new.filter(|new| new.0 == (old.grid, old.cell)) {
                return items[old.at as usize] = item;
            }
            items.swap_remove(old.at as usize);
            match items.get(old.at as usize) {
                Some(moved) => self.places[moved.slot as usize] = Some(old),
                None if items.is_empty() => _ = cells.remove(&old.cell),
                None => {}
            }
        }
        self.places[slot] = new.map(|((grid, cell), item)| {
            let items = self.grids[grid as usize].cells.entry(cell).or_default();
            items.push(item);
            Place { grid, cell, at: items.len() as u32 - 1 }
        });
    }

    /// The grid and the cell for a box, whose size that grid allows for from now on.
    fn admit(&mut self, bounds: &Bounds) -> (u8, IVec3) {
        let min = bounds.min.as_dvec3();
        // A little more, for the rounding of this difference and of the one in `near`.
        let extents = (bounds.max.as_dvec3() - min) * (1.0 + 1e-9);
        let (mut level, mut side) = (0, f64::from(self.cell_size));
        loop {
            if self.grids.len() == level {
                let (density, cells) = (side.recip(), FxHashMap::default());
                self.grids.push(Grid { density, reach: DVec3::ZERO, cells });
            }
            if extents.max_element() <= side {
                let grid = &mut self.grids[level];
                grid.reach = grid.reach.max(extents);
                return (level as u8, grid.cell(min));
            }
            (level, side) = (level + 1, side * 4.0);
        }
    }

    /// Visits cells, in no certain order, among which are all the boxes that overlap `bounds`.
    pub fn near(&self, bounds: &Bounds, mut visit: impl FnMut(&[Item])) {
        for grid in self.grids.iter().filter(|grid| !grid.cells.is_empty()) {
            let first = grid.cell(bounds.min.as_dvec3() - grid.reach);
            let last = grid.cell(bounds.max.as_dvec3());
            let count = (last.as_dvec3() - first.as_dvec3() + 1.0).element_product();
            if count > grid.cells.len() as f64 {
                grid.cells.values().for_each(|items| visit(items));
                continue;
            }
            for x in first.x..=last.x {
                for y in first.y..=last.y {
                    for z in first.z..=last.z {
                        if let Some(items) = grid.cells.get(&IVec3::new(x, y, z)) {
                            visit(items);
                        }
                    }
                }
            }
        }
    }
}
