//! Cells and places. An axis that does not wrap goes round after 2⁶⁴ cells, so nothing overflows.

use std::fmt;

use glam::{DVec2, DVec3};
use serde::{Deserialize, Serialize};

use super::Sphere;
use crate::{
    abi,
    error::{Result, ensure},
    turn::Turn,
};

/// Up to here, a double still tells which cell a position is in.
const MAX_CELLS_AWAY: f64 = (1_u64 << 52) as f64;
const MAX_CELL_SIZE: f32 = 1e9;
const MIN_CELL_SIZE: f32 = 1e-6;
/// Up to here, a float holds the offset between the anchors of any two cells exactly.
const MAX_SPHERE_CELLS: i64 = 1 << 22;
const MAX_FAR_LEVELS: u8 = 22;

/// The column runs along X, and the row along Z.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Cell(pub i64, pub i64);

impl Cell {
    /// The far cell that holds this one.
    pub fn at_level(self, level: u8) -> Self {
        Self(self.0 >> level, self.1 >> level)
    }

    /// The first of the cells, so many levels down, that this far cell holds.
    pub fn first_within(self, levels: u8) -> Self {
        Self(self.0 << levels, self.1 << levels)
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cell {},{}", self.0, self.1)
    }
}

/// A position from the north-west corner of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub cell: Cell,
    pub local: [f64; 3],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Space {
    pub cell_size: f32,
    /// After how many cells each axis wraps, or 0 if it does not.
    pub wrap: [i64; 2],
    /// The cells along the side of a sphere's face, or 0 for a plane.
    #[serde(default)]
    pub sphere_cells: i64,
    /// How many levels of far cells the world has.
    #[serde(default)]
    pub far_levels: u8,
    /// 0, or the level of far cells that this is the space of. The fields above then count in those.
    #[serde(default)]
    pub level: u8,
}

impl Space {
    pub fn check(&self) -> Result<()> {
        let Self { cell_size, wrap, sphere_cells, far_levels, level } = *self;
        ensure!(cell_size > 0.0, InvalidValue, "cell_size is {cell_size}, but must be above 0");
        ensure!(
            (MIN_CELL_SIZE..=MAX_CELL_SIZE).contains(&cell_size),
            Limit,
            "cell_size is {cell_size:e}, outside the limits of {MIN_CELL_SIZE:e} and {MAX_CELL_SIZE:e}"
        );
        ensure!(
            wrap[0].min(wrap[1]) >= 0,
            InvalidValue,
            "the wrap {}x{} is negative",
            wrap[0],
            wrap[1]
        );
        ensure!(
            (0..=MAX_SPHERE_CELLS).contains(&sphere_cells),
            Limit,
            "sphere_cells is {sphere_cells}, over the limit of {MAX_SPHERE_CELLS}"
        );
        ensure!(
            sphere_cells == 0 || wrap == [0; 2],
            InvalidValue,
            "a sphere has no wrap_columns or wrap_rows"
        );
        ensure!(
            level <= far_levels && far_levels <= MAX_FAR_LEVELS,
            Limit,
            "far_levels is over the limit of {MAX_FAR_LEVELS}"
        );
        let span = 1 << (far_levels - level);
        for (name, cells) in
            [("sphere_cells", sphere_cells), ("wrap_columns", wrap[0]), ("wrap_rows", wrap[1])]
        {
            ensure!(
                cells % span == 0,
                InvalidValue,
                "{name} is {cells}, but with {far_levels} far_levels must be a multiple of {span}"
            );
        }
        let largest = cell_size * span as f32;
        ensure!(
            largest <= MAX_CELL_SIZE,
            Limit,
            "with {far_levels} far_levels, a cell's side is {largest:e}, over the limit of {MAX_CELL_SIZE:e}"
        );
        Ok(())
    }

    pub fn sphere(&self) -> Option<Sphere> {
        (self.sphere_cells > 0)
            .then(|| Sphere { cells: self.sphere_cells, cell_size: self.cell_size.into() })
    }

    /// The space of a level of far cells. This one is of level 0.
    pub fn at_level(&self, level: u8) -> Self {
        Self {
            cell_size: self.cell_size * (1 << level) as f32,
            wrap: self.wrap.map(|cells| cells >> level),
            sphere_cells: self.sphere_cells >> level,
            level,
            ..*self
        }
    }

    /// A rebased place of this space, in that of a level of far cells.
    pub fn place_at_level(&self, Place { cell, local: [x, y, z] }: Place, level: u8) -> Place {
        let size = f64::from(self.cell_size);
        let span = 1 << level;
        let within = |index: i64, at: f64| {
            (index.rem_euclid(span) as f64 * size + at).min((span as f64 * size).next_down())
        };
        Place { cell: cell.at_level(level), local: [within(cell.0, x), y, within(cell.1, z)] }
    }

    /// The cell one step away, if there is one, and the turn to its axes.
    pub fn neighbor(&self, cell: Cell, step: Cell) -> Option<(Cell, Turn)> {
        match self.sphere() {
            Some(sphere) => sphere.neighbor(cell, step),
            None => Some((self.step(cell, step), Turn::NONE)),
        }
    }

    /// The cell that lies `by` cells from this one. On an axis that wraps, it counts from 0.
    pub fn step(&self, from: Cell, by: Cell) -> Cell {
        if let Some(sphere) = self.sphere() {
            return sphere.walk(from, by).0;
        }
        let along = |from: i64, by: i64, wrap: i64| match from.checked_add(by) {
            _ if wrap == 0 => from.wrapping_add(by),
            Some(sum) => sum.rem_euclid(wrap),
            None => (i128::from(from) + i128::from(by)).rem_euclid(wrap.into()) as i64,
        };
        Cell(along(from.0, by.0, self.wrap[0]), along(from.1, by.1, self.wrap[1]))
    }

    /// Wraps a cell's column and row into range. On a sphere, a cell stays as it is, even one that does not exist.
    pub fn canonical(&self, cell: Cell) -> Cell {
        if self.sphere_cells > 0 { cell } else { self.step(cell, Cell(0, 0)) }
    }

    /// The shortest step from one cell to the other. On a sphere, it is that only within a face.
    pub fn between(&self, from: Cell, to: Cell) -> Cell {
        let along = |from: i64, to: i64, wrap: i64| {
            if wrap == 0 {
                return to.wrapping_sub(from);
            }
            let forward = (i128::from(to) - i128::from(from)).rem_euclid(wrap.into()) as i64;
            if forward > wrap / 2 { forward - wrap } else { forward }
        };
        Cell(along(from.0, to.0, self.wrap[0]), along(from.1, to.1, self.wrap[1]))
    }

    /// The same place, measured from the cell that it is in; and on a plane the step to that cell.
    pub fn rebase(&self, Place { cell, local: [x, y, z] }: Place) -> Result<(Place, Cell)> {
        let size = f64::from(self.cell_size);
        ensure!(DVec3::new(x, y, z).is_finite(), InvalidValue, "the position is {x}, {y}, {z}");
        ensure!(
            x.abs().max(z.abs()) / size <= MAX_CELLS_AWAY,
            OutOfRange,
            "the position {x:e}, {z:e} is over 2^52 cells from its cell"
        );
        if let Some(sphere) = self.sphere() {
            let cells = sphere.cells;
            ensure!(
                sphere.has(cell),
                OutOfRange,
                "a sphere of {} columns and {cells} rows has no {cell}",
                6 * cells
            );
            let mut place = Place { cell, local: [x, y, z] };
            if !(0.0..size).contains(&x) || !(0.0..size).contains(&z) {
                place = sphere.place_toward(sphere.point_of(place).up, y);
            }
            return Ok((place, Cell(0, 0)));
        }
        // The remainder of a tiny negative number rounds to the size itself.
        let split = |at: f64| match at.rem_euclid(size) {
            rest if rest < size => (((at - rest) / size).round() as i64, rest),
            _ => (0, 0.0),
        };
        let (columns, x) = split(x);
        let (rows, z) = split(z);
        let carry = Cell(columns, rows);
        Ok((Place { cell: self.step(cell, carry), local: [x, y, z] }, carry))
    }

    /// The shortest vector from one place to the other, in the space of the first one's cell. Both are rebased.
    pub fn offset(&self, from: Place, to: Place) -> DVec3 {
        if let Some(sphere) = self.sphere() {
            return self.axes(from.cell).transpose()
                * (sphere.position(to) - sphere.position(from));
        }
        let Cell(columns, rows) = self.between(from.cell, to.cell);
        let size = f64::from(self.cell_size);
        let within = DVec3::from(to.local) - DVec3::from(from.local);
        let along = |cells: i64, within: f64, wrap: i64| {
            let offset = cells as f64 * size + within;
            let period = wrap as f64 * size;
            if offset.abs() > period / 2.0 { offset - period.copysign(offset) } else { offset }
        };
        DVec3::new(
            along(columns, within.x, self.wrap[0]),
            within.y,
            along(rows, within.z, self.wrap[1]),
        )
    }

    /// Converts X and Z from world units to cells.
    pub fn in_cells(&self, [x, _, z]: [f64; 3]) -> DVec2 {
        DVec2::new(x, z) / f64::from(self.cell_size)
    }
}

impl From<abi::Cell> for Cell {
    fn from(cell: abi::Cell) -> Self {
        Self(cell.column, cell.row)
    }
}

impl From<Cell> for abi::Cell {
    fn from(Cell(column, row): Cell) -> Self {
        Self { column, row }
    }
}

impl From<abi::Place> for Place {
    fn from(abi::Place { cell, x, y, z }: abi::Place) -> Self {
        Self { cell: cell.into(), local: [x, y, z] }
    }
}

impl From<Place> for abi::Place {
    fn from(Place { cell, local: [x, y, z] }: Place) -> Self {
        Self { cell: cell.into(), x, y, z }
    }
}
