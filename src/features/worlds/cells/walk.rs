//! The walk of a ray from cell to cell of a flat world. It knows nothing of what the cells hold.

use glam::DVec3;

use super::{Cell, Place, Space};
use crate::{error::Result, rays::Segment};

/// Each cell is widened by this much of its size, so that a contact on a border is inside a cell.
const MARGIN: f64 = 1e-6;

impl Space {
    /// The step to the cell of the nearest copy of a place. In a small world that wraps, that also depends on
    /// where in their cells the two places are. Both are rebased.
    pub fn step_to_nearest(&self, from: Place, to: Place) -> Cell {
        let Cell(columns, rows) = self.between(from.cell, to.cell);
        let within = self.in_cells(to.local) - self.in_cells(from.local);
        let along = |cells: i64, within: f64, wrap: i64| {
            let way = cells as f64 + within;
            if 2.0 * way.abs() > wrap as f64 { cells - wrap * way.signum() as i64 } else { cells }
        };
        Cell(along(columns, within.x, self.wrap[0]), along(rows, within.y, self.wrap[1]))
    }

    /// Visits each cell that the segment comes near, once, of those from `first` to `last`. Cells are given
    /// as steps from the one whose corner the segment is measured from.
    ///
    /// `reach` is a box around all that any cell holds, with X and Z in cells. `visit` gets the part of the
    /// segment inside that box, measured from the cell's corner, and returns the `t` of a contact if it
    /// finds one. The walk goes on only while a nearer contact is possible, so the last one is the nearest.
    pub fn walk(
        &self,
        mut segment: Segment,
        [first, last]: [Cell; 2],
        reach: [DVec3; 2],
        mut visit: impl FnMut(Cell, Segment) -> Result<Option<f64>>,
    ) -> Result<()> {
        let size = DVec3::new(self.cell_size.into(), 1.0, self.cell_size.into());
        let low = reach[0] - MARGIN;
        let high = reach[1] + MARGIN;
        let corner = |step: Cell| DVec3::new(step.0 as f64, 0.0, step.1 as f64);
        let part_near = |segment: Segment, from: Cell, to: Cell| {
            segment.within([(corner(from) + low) * size, (corner(to) + high) * size])
        };
        // The columns or rows that a part comes near, in the order in which it does.
        let lines = |part: Segment, axis: usize, least: i64, greatest: i64| {
            let speed = part.direction[axis];
            let ends = [part.start, part.end]
                .map(|t| if speed == 0.0 { part.origin[axis] } else { part.at(t)[axis] })
                .map(|at| at / size[axis]);
            let from = ((ends[0].min(ends[1]) - high[axis]).floor() as i64).max(least);
            let to = ((ends[0].max(ends[1]) - low[axis]).ceil() as i64).min(greatest);
            (from..=to).map(move |line| if speed < 0.0 { to - (line - from) } else { line })
        };

        let Some(whole) = part_near(segment, first, last) else { return Ok(()) };
        for column in lines(whole, 0, first.0, last.0) {
            let Some(strip) = part_near(segment, Cell(column, first.1), Cell(column, last.1))
            else {
                continue;
            };
            for row in lines(strip, 2, first.1, last.1) {
                let step = Cell(column, row);
                if let Some(part) = part_near(segment, step, step)
                    && let Some(t) = visit(step, part.measured_from(corner(step) * size))?
                {
                    segment.end = t;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_walk_visits_just_the_cells_whose_reach_the_segment_passes() {
        let mut random = fastrand::Rng::with_seed(3);
        let space = Space { cell_size: 2.5, ..Space::default() };
        for round in 0..500 {
            let mut vector = || DVec3::from_array(std::array::from_fn(|_| random.f64()));
            let reach = [-2.0 * vector(), 1.0 + 2.0 * vector()];
            let origin = (vector() - 0.5) * DVec3::new(50.0, 4.0, 50.0);
            let mut direction = (vector() - 0.5) * DVec3::new(1.0, 0.1, 1.0);
            if round % 6 < 3 {
                direction[round % 6] = 0.0;
            }
            let end = if round % 5 == 0 { 20.0 } else { f64::INFINITY };
            let segment = Segment { origin, direction, start: 0.0, end, skips_back_faces: false };

            let mut visited = Vec::new();
            let visit = |step, _| {
                visited.push(step);
                Ok(None)
            };
            space.walk(segment, [Cell(-6, -5), Cell(4, 7)], reach, visit).unwrap();
            visited.sort();

            let all = (-6..=4).flat_map(|column| (-5..=7).map(move |row| Cell(column, row)));
            let passed = all.filter(|step| {
                let corner = DVec3::new(step.0 as f64, 0.0, step.1 as f64);
                let in_cells = segment.in_units(DVec3::new(2.5, 1.0, 2.5));
                in_cells.measured_from(corner).within(reach).is_some()
            });
            assert_eq!(visited, passed.collect::<Vec<_>>());
        }
    }
}
