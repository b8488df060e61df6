//! Boxes in space, and periods of time.

use glam::{DVec3, Vec3A};

use super::Time;

/// Boxes are larger by this share of their coordinates. That is more than the rounding of their own
/// arithmetic and of an exact test, so a query's result never depends on how the index has cut up the plans.
const MARGIN: f32 = 2.0 * f32::EPSILON;
/// The same for the rounding of an interpolation in doubles, as a share of the numbers that went into it.
const INTERPOLATION_MARGIN: f64 = 1e-14;

/// A side may be infinite, but is never NaN.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub min: Vec3A,
    pub max: Vec3A,
}

impl Bounds {
    /// One of the points must be finite.
    #[inline(always)]
    pub fn around(a: Vec3A, b: Vec3A, radius: f32) -> Self {
        let reach = (a.abs().max(b.abs()) + radius) * MARGIN + radius;
        Self { min: a.min(b) - reach, max: a.max(b) + reach }
    }

    /// Like `around`, for points that were interpolated between coordinates of up to `magnitude`.
    pub fn around_part(a: DVec3, b: DVec3, radius: f32, magnitude: DVec3) -> Self {
        let error = magnitude * INTERPOLATION_MARGIN;
        let narrow = |corner: DVec3| corner.as_vec3a().clamp(Vec3A::MIN, Vec3A::MAX);
        Self::around(narrow(a.min(b) - error), narrow(a.max(b) + error), radius)
    }

    /// The length of the longest side.
    #[inline(always)]
    pub fn size(&self) -> f32 {
        (self.max - self.min).max_element()
    }
}

/// The time from `number << bits` to `(number + 1) << bits`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Period {
    pub bits: u8,
    pub number: i64,
}

impl Period {
    /// All of time, as one period.
    pub const ALWAYS: Self = Self { bits: u8::MAX, number: 0 };

    /// The period of this length that `time` lies in.
    #[inline(always)]
    pub fn at(time: Time, bits: u8) -> Self {
        if bits == Self::ALWAYS.bits { Self::ALWAYS } else { Self { bits, number: time >> bits } }
    }

    /// The period's start and end. Neither this nor `halves` works for [`Period::ALWAYS`].
    pub fn times(self) -> [Time; 2] {
        [self.number << self.bits, (self.number + 1) << self.bits]
    }

    pub fn halves(self) -> [Self; 2] {
        [0, 1].map(|half| Self { bits: self.bits - 1, number: 2 * self.number + half })
    }
}
