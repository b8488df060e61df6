//! Where a map's cells lie, and in which order they are drawn.

use glam::{DVec2, IVec2, dvec2};
use serde::{Deserialize, Serialize};

use crate::error::{Result, abi_enum, ensure};

/// No cell is as far as this from the origin, so that sums of places do not overflow.
pub const FARTHEST_CELL: i32 = 1 << 30;
const MAX_CELL_SIDE: u32 = 1 << 16;

abi_enum!(Orientation {
    Orthogonal = ORIENTATION_ORTHOGONAL,
    Isometric = ORIENTATION_ISOMETRIC,
    Staggered = ORIENTATION_STAGGERED,
    Hexagonal = ORIENTATION_HEXAGONAL,
});

/// The least and the greatest corner of a rectangle.
pub type Bounds = [DVec2; 2];

pub fn bounds_of(points: impl IntoIterator<Item = DVec2>) -> Bounds {
    let nothing = [DVec2::INFINITY, DVec2::NEG_INFINITY];
    points
        .into_iter()
        .fold(nothing, |[least, greatest], point| [least.min(point), greatest.max(point)])
}

pub fn corners_of([least, greatest]: Bounds) -> [DVec2; 4] {
    [least, dvec2(greatest.x, least.y), greatest, dvec2(least.x, greatest.y)]
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Grid {
    pub orientation: Orientation,
    pub cell_size: [u32; 2],
    /// Whether an orthogonal map is drawn from the right, and from the bottom.
    pub is_reversed: [bool; 2],
    /// The rows that an isometric map was made with. Its first cell is so many half cells from the left.
    pub rows: u32,
    /// The length of the two sides of a hexagon that lie along the staggered axis.
    pub side_length: u32,
    /// Whether columns are shifted against each other, and not rows.
    pub staggers_columns: bool,
    pub shifts_even: bool,
}

/// A staggered or hexagonal grid, as if its rows were what is shifted.
struct Stagger {
    /// Half a cell's width, and the distance between two rows.
    step: DVec2,
    /// The height of a cell's slanted part.
    slant: f64,
}

impl Grid {
    pub fn check(&self) -> Result<()> {
        let [width, height] = self.cell_size;
        ensure!(
            width.max(height) <= MAX_CELL_SIDE,
            Limit,
            "its cells of {width}x{height} are over the limit of {MAX_CELL_SIDE}"
        );
        let has_area = match self.is_staggered() {
            true => self.stagger().step.min_element() > 0.0,
            false => width > 0 && height > 0,
        };
        ensure!(has_area, MapBroken, "its cells of {width}x{height} are too small");
        Ok(())
    }

    fn is_staggered(&self) -> bool {
        matches!(self.orientation, Orientation::Staggered | Orientation::Hexagonal)
    }

    pub fn size(&self) -> DVec2 {
        self.cell_size.map(f64::from).into()
    }

    /// Swaps X and Y if columns are what is shifted.
    fn upright(&self, point: DVec2) -> DVec2 {
        if self.staggers_columns { dvec2(point.y, point.x) } else { point }
    }

    /// Tiled halves whole numbers here, so a cell of an odd size loses a pixel.
    fn stagger(&self) -> Stagger {
        let size = self.upright(self.size());
        let side = f64::from(self.side_length);
        let slant = ((size.y - side) / 2.0).trunc();
        Stagger { step: dvec2((size.x / 2.0).trunc(), slant + side), slant }
    }

    fn is_shifted(&self, line: i32) -> bool {
        (line & 1 == 0) == self.shifts_even
    }

    /// The size of the box around one cell.
    fn box_size(&self) -> DVec2 {
        if !self.is_staggered() {
            return self.size();
        }
        let Stagger { step, slant } = self.stagger();
        self.upright(dvec2(2.0 * step.x, step.y + slant))
    }

    /// The pixel of a place that is given in cells, where the top corner of the first cell is 0, 0.
    fn isometric_pixel(&self, place: DVec2) -> DVec2 {
        let half = self.size() / 2.0;
        dvec2(place.x - place.y, place.x + place.y) * half
            + dvec2((f64::from(self.rows) * half.x).floor(), 0.0)
    }

    fn isometric_place(&self, pixel: DVec2) -> DVec2 {
        let scaled = (pixel - self.isometric_pixel(DVec2::ZERO)) / self.size();
        dvec2(scaled.y + scaled.x, scaled.y - scaled.x)
    }

    /// Where an object's coordinates are on the screen. On an isometric map they count along the cells' edges.
    pub fn object_pixel(&self, point: DVec2) -> DVec2 {
        match self.orientation {
            Orientation::Isometric => self.isometric_pixel(point / self.size().y),
            _ => point,
        }
    }

    /// The bottom left corner of the box around a cell, which its tile stands on.
    #[inline]
    pub fn foot(&self, cell: IVec2) -> DVec2 {
        let place = cell.as_dvec2();
        match self.orientation {
            Orientation::Orthogonal => (place + DVec2::Y) * self.size(),
            Orientation::Isometric => self.isometric_pixel(place) + self.size() * dvec2(-0.5, 1.0),
            Orientation::Staggered | Orientation::Hexagonal => {
                let place = self.upright(place);
                let shift = f64::from(self.is_shifted(place.y as i32));
                let corner = dvec2(2.0 * place.x + shift, place.y) * self.stagger().step;
                self.upright(corner) + self.box_size() * DVec2::Y
            }
        }
    }

    pub fn center(&self, cell: IVec2) -> DVec2 {
        self.foot(cell) + self.box_size() * dvec2(0.5, -0.5)
    }

    /// The least and the greatest column and row of the cells whose boxes may touch these pixels.
    pub fn cells_in(&self, pixels: Bounds) -> [IVec2; 2] {
        let [least, greatest] = bounds_of(corners_of(pixels).map(|pixel| match self.orientation {
            Orientation::Orthogonal => pixel / self.size(),
            Orientation::Isometric => self.isometric_place(pixel),
            _ => self.upright(self.upright(pixel) / (self.stagger().step * dvec2(2.0, 1.0))),
        }));
        let margin = if self.orientation == Orientation::Orthogonal { 0.0 } else { 1.0 };
        [least - margin, greatest + margin].map(whole_cell)
    }

    pub fn cell_at(&self, pixel: DVec2) -> IVec2 {
        match self.orientation {
            Orientation::Orthogonal => whole_cell(pixel / self.size()),
            Orientation::Isometric => whole_cell(self.isometric_place(pixel)),
            Orientation::Staggered | Orientation::Hexagonal => {
                let Stagger { step, slant } = self.stagger();
                let half_height = (step.y + slant) / 2.0;
                // This is 1 on a cell's outline, and less inside.
                let distance = |cell: &IVec2| {
                    let away = self.upright(pixel - self.center(*cell)).abs();
                    (away.x / step.x).max((away.y + away.x / step.x * slant) / half_height)
                };
                let [first, _] = self.cells_in([pixel; 2]);
                let near = (0..9).map(|at| first + IVec2::new(at % 3, at / 3));
                near.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(first)
            }
        }
    }

    /// The key that sorts cells into their order of drawing.
    #[inline]
    pub fn order(&self, cell: IVec2) -> (i64, i32) {
        let turned = |along: i32, is_reversed: bool| if is_reversed { -along } else { along };
        match self.orientation {
            Orientation::Orthogonal => {
                (turned(cell.y, self.is_reversed[1]).into(), turned(cell.x, self.is_reversed[0]))
            }
            Orientation::Isometric => (i64::from(cell.x) + i64::from(cell.y), cell.x),
            _ if self.staggers_columns => {
                (2 * i64::from(cell.y) + i64::from(self.is_shifted(cell.x)), cell.x)
            }
            _ => (cell.y.into(), cell.x),
        }
    }

    /// The box around so many cells from `first` on.
    pub fn frame(&self, first: IVec2, count: IVec2) -> Bounds {
        let (corner, size) = match self.orientation {
            Orientation::Orthogonal => {
                (first.as_dvec2() * self.size(), count.as_dvec2() * self.size())
            }
            Orientation::Isometric => {
                let first = first.as_dvec2();
                let left = self.isometric_pixel(first + DVec2::Y * f64::from(count.y)).x;
                let corner = dvec2(left, self.isometric_pixel(first).y);
                (corner.trunc(), (count.as_dvec2().element_sum() * self.size() / 2.0).trunc())
            }
            Orientation::Staggered | Orientation::Hexagonal => {
                let Stagger { step, slant } = self.stagger();
                let [first, count] = [first, count].map(|cells| self.upright(cells.as_dvec2()));
                let has_both = count.y > 1.0;
                let shift = f64::from(!has_both && self.is_shifted(first.y as i32));
                let corner = dvec2(2.0 * first.x + shift, first.y) * step;
                let size =
                    dvec2(2.0 * count.x + f64::from(has_both), count.y) * step + DVec2::Y * slant;
                (self.upright(corner), self.upright(size))
            }
        };
        [corner, corner + size]
    }
}

fn whole_cell(place: DVec2) -> IVec2 {
    place.floor().as_ivec2().clamp(IVec2::splat(-FARTHEST_CELL), IVec2::splat(FARTHEST_CELL))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn any_grid() -> impl Strategy<Value = Grid> {
        (0..4_u32, [4..70_u32, 4..70], 0..4_u32, any::<[bool; 2]>()).prop_map(
            |(kind, cell_size, side, [staggers_columns, shifts_even])| Grid {
                orientation: Orientation::from_abi(kind, "").unwrap(),
                cell_size,
                is_reversed: [false; 2],
                rows: 7,
                side_length: if kind == 3 { side } else { 0 },
                staggers_columns,
                shifts_even,
            },
        )
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn a_cell_is_found_from_near_its_centre(grid in any_grid(), x in -999..999, y in -999..999, off in [-0.24..0.24, -0.24..0.24]) {
            let cell = IVec2::new(x, y);
            prop_assert_eq!(grid.cell_at(grid.center(cell) + DVec2::from(off) * grid.box_size()), cell);
        }

        #[test]
        fn a_cell_is_among_those_of_any_pixel_of_its_box(grid in any_grid(), x in -999..999, y in -999..999, off in [-0.49..0.49, -0.49..0.49]) {
            let cell = IVec2::new(x, y);
            let [least, greatest] = grid.cells_in([grid.center(cell) + DVec2::from(off) * grid.box_size(); 2]);
            prop_assert_eq!(cell.clamp(least, greatest), cell);
        }
    }
}
