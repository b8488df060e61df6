//! Which cell each sample of a far cell lies in, and where.
//!
//! A sample on a border belongs to one cell only: the one to its south-east, as far as that is within the far cell.
//! So one cell's edits can be put into a far cell without knowing those of its neighbours.

use std::collections::BTreeMap;

use super::{Cell, SampleArea};

/// An area of a cell, in samples of a grid of `size`.
#[derive(Clone, Copy)]
pub struct CellPart {
    pub area: SampleArea,
    pub size: [u32; 2],
}

impl CellPart {
    pub const WHOLE: Self = Self { area: [[0; 2], [1; 2]], size: [2; 2] };
}

/// The samples of one far cell.
#[derive(Clone, Copy)]
pub struct FarGrid {
    first: Cell,
    /// The number of cells along each side.
    span: u64,
    quads: [u64; 2],
}

impl FarGrid {
    /// `cell` counts in cells of `level`. `size` is its number of samples along X and along Z.
    pub fn new(cell: Cell, level: u8, size: [u32; 2]) -> Self {
        let quads = size.map(|count| u64::from(count - 1));
        Self { first: cell.first_within(level), span: 1 << level, quads }
    }

    /// The cell's column and row within the far cell.
    fn offsets(&self, cell: Cell) -> [u64; 2] {
        [cell.0.abs_diff(self.first.0), cell.1.abs_diff(self.first.1)]
    }

    /// The samples that belong to a cell within the far cell, and that an edit of `part` may change.
    pub fn samples_of(&self, cell: Cell, part: CellPart) -> Option<SampleArea> {
        let offsets = self.offsets(cell);
        let [columns, rows] = [0, 1].map(|axis| {
            let quads = self.quads[axis];
            let start = offsets[axis] * quads;
            let is_last = offsets[axis] == self.span - 1;
            let length = if is_last { quads } else { quads - 1 };
            // An edited sample slopes away as far as the next one.
            let part_quads = u64::from(part.size[axis] - 1);
            let from = u64::from(part.area[0][axis].saturating_sub(1)) * quads / part_quads;
            let to = u64::from(part.area[1][axis] + 1) * quads / part_quads;
            [(start + from).div_ceil(self.span), (start + to.min(length)) / self.span]
        });
        let area = [0, 1].map(|end| [columns[end] as u32, rows[end] as u32]);
        (columns[0] <= columns[1] && rows[0] <= rows[1]).then_some(area)
    }

    /// Where a sample lies in its cell, if that cell had as many samples as the far cell has.
    pub fn place_in(&self, cell: Cell, sample: [u32; 2]) -> [u32; 2] {
        let offsets = self.offsets(cell);
        [0, 1].map(|axis| {
            (u64::from(sample[axis]) * self.span - offsets[axis] * self.quads[axis]) as u32
        })
    }

    /// The entries of the cells that have a sample. In a large far cell most have none.
    pub fn sampled<V>(self, by_cell: &BTreeMap<Cell, V>) -> impl Iterator<Item = (Cell, &V)> {
        let Cell(first_column, first_row) = self.first;
        let last = self.span as i64 - 1;
        let column_of = move |sample: u64| ((sample * self.span / self.quads[0]) as i64).min(last);
        (0..=self.quads[0])
            .filter(move |&sample| sample == 0 || column_of(sample) != column_of(sample - 1))
            .map(move |sample| first_column + column_of(sample))
            .flat_map(move |x| by_cell.range(Cell(x, first_row)..=Cell(x, first_row + last)))
            .map(|(&cell, value)| (cell, value))
            .filter(move |&(cell, _)| self.samples_of(cell, CellPart::WHOLE).is_some())
    }
}
