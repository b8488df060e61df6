//! Boxes in the form that is quickest to transform and to cull.

use glam::{Affine3A, Vec3, Vec3A};

/// More than the share of a coordinate that a few multiplications can lose to rounding, here or on a GPU.
pub const ROUNDING: f32 = 2e-6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CenteredBox {
    pub center: Vec3A,
    /// Half of the size. It is negative for a box that holds nothing.
    pub half: Vec3A,
}

impl CenteredBox {
    pub const ORIGIN: Self = Self { center: Vec3A::ZERO, half: Vec3A::ZERO };

    /// The box between the least and the greatest corner.
    pub fn around(corners: [Vec3; 2]) -> Self {
        let [low, high] = corners.map(|corner| Vec3A::from(corner) * 0.5);
        Self { center: high + low, half: high - low }
    }

    /// The box with `distance` more on each side, and enough to make up for the rounding of a transform.
    #[inline(always)]
    pub fn grown(self, distance: f32) -> Self {
        Self { half: self.half + distance + self.farthest() * ROUNDING, ..self }
    }

    /// The greatest distance from zero on each axis.
    #[inline(always)]
    pub fn farthest(self) -> Vec3A {
        self.center.abs() + self.half
    }

    #[inline(always)]
    pub fn transformed(self, transform: &Affine3A) -> Self {
        Self {
            center: transform.transform_point3a(self.center),
            half: transform.matrix3.abs() * self.half,
        }
    }

    pub fn union(self, other: Self) -> Self {
        let low = (self.center - self.half).min(other.center - other.half);
        let high = (self.center + self.half).max(other.center + other.half);
        Self::around([low.into(), high.into()])
    }
}
