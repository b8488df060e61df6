//! Boxes in space, and periods of time.

use glam::DVec3;

use super::Time;

/// Boxes are larger by this share of the numbers that they were worked out from. That is more than the
/// rounding of an exact test, so a query's result never depends on how the index has cut up the plans.
const MARGIN: f64 = 1e-14;

#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub min: DVec3,
    pub max: DVec3,
}

impl Bounds {
    #[inline(always)]
    pub fn around(a: DVec3, b: DVec3, radius: f32) -> Self {
        Self::around_part(a, b, radius, a.abs().max(b.abs()))
    }

    /// Like `around`, for points that were interpolated between coordinates of up to `magnitude`.
    #[inline(always)]
    pub fn around_part(a: DVec3, b: DVec3, radius: f32, magnitude: DVec3) -> Self {
        let radius = f64::from(radius);
        let reach = (magnitude + radius) * MARGIN + radius;
        Self { min: a.min(b) - reach, max: a.max(b) + reach }
    }

    /// The length of the longest side.
    #[inline(always)]
    pub fn size(&self) -> f64 {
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
