//! Where a tile's picture goes, for a cell and for an object, as Tiled puts it.

use std::f64::consts::FRAC_PI_3;

use glam::{DAffine2, DMat2, DVec2, dvec2};

use super::{
    grid::{Grid, Orientation},
    level::Object,
    tileset::{Art, Tileset},
};

const FLIP_X: u32 = 1 << 31;
const FLIP_Y: u32 = 1 << 30;
/// On a hexagonal map this turns the tile by 60 degrees, and elsewhere it swaps its axes.
const FLIP_DIAGONAL: u32 = 1 << 29;
const TURN_120: u32 = 1 << 28;

/// Maps the unit square to the picture of a tile that is drawn in a box of `size`, with the top left corner at 0, 0.
fn in_box(grid: &Grid, tileset: &Tileset, art: Art, flips: u32, size: DVec2) -> DAffine2 {
    let own = art.size().as_dvec2();
    let mut scale = size / own;
    if tileset.keeps_aspect {
        scale = DVec2::splat(scale.min_element());
    }
    let mut center = size / 2.0 + DVec2::from(tileset.offset.map(f64::from)) * scale;
    let sign = |bit: u32| if flips & bit == 0 { 1.0 } else { -1.0 };
    let mut turn = DMat2::from_diagonal(dvec2(sign(FLIP_X), sign(FLIP_Y)));
    if grid.orientation == Orientation::Hexagonal {
        let sixths = u8::from(flips & FLIP_DIAGONAL != 0) + 2 * u8::from(flips & TURN_120 != 0);
        turn = match sixths {
            0 => turn,
            3 => -turn,
            _ => DMat2::from_angle(f64::from(sixths) * FRAC_PI_3) * turn,
        };
    } else if flips & FLIP_DIAGONAL != 0 {
        turn *= DMat2::from_cols(DVec2::Y, DVec2::X);
        // The tile keeps its bottom left corner.
        center += (size.y - size.x) / 2.0;
    }
    let axes = turn * DMat2::from_diagonal(own * scale);
    DAffine2::from_mat2_translation(axes, center - axes * DVec2::splat(0.5))
}

/// For a cell whose foot is at 0, 0. `own` is the tile's picture, and `shown` that of its present frame.
pub fn in_cell(grid: &Grid, tileset: &Tileset, [own, shown]: [Art; 2], flips: u32) -> DAffine2 {
    let size = if tileset.fills_cells { grid.size() } else { own.size().as_dvec2() };
    DAffine2::from_translation(-size * DVec2::Y) * in_box(grid, tileset, shown, flips, size)
}

impl Object {
    /// Turns what lies about the object's position, and moves it there.
    pub fn turning(&self) -> DAffine2 {
        let quarters = self.degrees / 90.0;
        let direction = DVec2::from_angle(self.degrees.to_radians());
        // Right angles are exact, so that such objects meet without a crack.
        let direction = if quarters.fract() == 0.0 { direction.round() } else { direction };
        DAffine2::from_cols(direction, direction.perp(), self.position.into())
    }

    /// The top left corner of a tile object before it is turned, from its position.
    pub fn corner(&self, grid: &Grid, tileset: &Tileset) -> DVec2 {
        let usual =
            if grid.orientation == Orientation::Isometric { [0.5, 1.0] } else { [0.0, 1.0] };
        -DVec2::from(tileset.alignment.unwrap_or(usual).map(f64::from)) * DVec2::from(self.size)
    }

    pub fn placing(&self, grid: &Grid, tileset: &Tileset, shown: Art) -> DAffine2 {
        self.turning()
            * DAffine2::from_translation(self.corner(grid, tileset))
            * in_box(grid, tileset, shown, self.tile, self.size.into())
    }
}
