//! Boxes with their corners rounded to steps, of which a cell has 64 along a side.

use bytemuck::cast;
use glam::{Vec3A, Vec3Swizzles, Vec4};
use wide::{f32x4, i32x4};

use super::{
    bounds::Bounds,
    cell::{LAST_STEP, Limits, Sides},
};

const STEP_BITS: u32 = 6;
pub const STEPS: i32 = 1 << STEP_BITS;

/// A box in the steps of one grid. The fourth lanes are zero.
#[derive(Clone, Copy)]
pub struct Steps {
    pub min: i32x4,
    pub max: i32x4,
}

impl Steps {
    /// Rounding and clamping are monotonic, so they never separate two boxes that overlap.
    #[inline(always)]
    pub fn new(bounds: &Bounds, steps_per_unit: f32) -> Self {
        // Any difference of two steps fits 32 bits. This far out, floats are about a cell apart.
        const FARTHEST: Vec4 = Vec4::new(1e9, 1e9, 1e9, 0.0);
        let round = |corner: Vec3A| {
            let steps = (corner.xyzz() * steps_per_unit).clamp(-FARTHEST, FARTHEST);
            cast::<Vec4, f32x4>(steps).fast_round_int()
        };
        Self { min: round(bounds.min), max: round(bounds.max) }
    }

    /// The same box in the grid that is `levels` coarser.
    #[inline(always)]
    pub fn coarser(self, levels: u8) -> Self {
        let bits = 2 * u32::from(levels);
        Self { min: self.min >> bits, max: self.max >> bits }
    }

    #[inline(always)]
    pub fn extents(&self) -> i32x4 {
        self.max - self.min
    }

    /// The box as it is stored in the cell of its least corner. It must be no wider than a cell.
    #[inline(always)]
    pub fn sides(&self) -> Sides {
        let corner = cell_of(self.min) << STEP_BITS;
        let up = (self.min - corner).to_array();
        let down = (corner + i32::from(LAST_STEP) - self.max).to_array();
        [up[0], up[1], up[2], down[0], down[1], down[2]].map(|side| side as u8)
    }

    /// What the sides of a box in `cell` may be at most, if it overlaps this one.
    #[inline(always)]
    pub fn limits(&self, cell: i32x4) -> Limits {
        let corner = cell << STEP_BITS;
        Limits::new(self.max - corner, corner + i32::from(LAST_STEP) - self.min)
    }
}

#[inline(always)]
pub fn cell_of(steps: i32x4) -> i32x4 {
    steps >> STEP_BITS
}

/// The address of a cell in one period.
#[inline(always)]
pub fn in_period(cell: i32x4, period: i64) -> i32x4 {
    cell | i32x4::from_array([0, 0, 0, period as i32])
}
