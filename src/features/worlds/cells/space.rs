//! Cells and places. An axis that does not wrap goes round after 2⁶⁴ cells, so nothing overflows.

use std::fmt;

use glam::{DVec2, DVec3};
use serde::{Deserialize, Serialize};

use crate::{
    abi,
    error::{Result, ensure},
};

/// Up to here, a double still tells which cell a position is in.
const MAX_CELLS_AWAY: f64 = (1_u64 << 52) as f64;
const MAX_CELL_SIZE: f32 = 1e9;
const MIN_CELL_SIZE: f32 = 1e-6;

/// The column runs along X, and the row along Z.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Cell(pub i64, pub i64);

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

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Space {
    pub cell_size: f32,
    /// After how many cells each axis wraps, or 0 if it does not.
    pub wrap: [i64; 2],
}

impl Space {
    pub fn check(&self) -> Result<()> {
        let Self { cell_size, wrap } = *self;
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
        Ok(())
    }

    /// The cell that lies `by` cells from this one. On an axis that wraps, it counts from 0.
    pub fn step(&self, from: Cell, by: Cell) -> Cell {
        let along = |from: i64, by: i64, wrap: i64| match from.checked_add(by) {
            _ if wrap == 0 => from.wrapping_add(by),
            Some(sum) => sum.rem_euclid(wrap),
            None => (i128::from(from) + i128::from(by)).rem_euclid(wrap.into()) as i64,
        };
        Cell(along(from.0, by.0, self.wrap[0]), along(from.1, by.1, self.wrap[1]))
    }

    pub fn canonical(&self, cell: Cell) -> Cell {
        self.step(cell, Cell(0, 0))
    }

    /// The shortest step from one cell to the other.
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

    /// The same place, measured from the cell that it is in; and the step to that cell.
    pub fn rebase(&self, Place { cell, local: [x, y, z] }: Place) -> Result<(Place, Cell)> {
        let size = f64::from(self.cell_size);
        ensure!(DVec3::new(x, y, z).is_finite(), InvalidValue, "the position is {x}, {y}, {z}");
        ensure!(
            x.abs().max(z.abs()) / size <= MAX_CELLS_AWAY,
            OutOfRange,
            "the position {x:e}, {z:e} is over 2^52 cells from its cell"
        );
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

    /// The shortest way from one place to the other. Both are rebased.
    pub fn offset(&self, from: Place, to: Place) -> DVec3 {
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
