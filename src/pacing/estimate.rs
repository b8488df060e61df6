//! A duration that is noisy and sometimes changes for good.

use super::{MS, STALL};

#[derive(Clone, Copy, Default)]
pub struct Estimate {
    recent: [f64; 5],
    /// The median of `recent`: it ignores two outliers, and follows a step in three samples.
    level: f64,
    /// The mean distance of a sample from the level.
    spread: f64,
    peak: f64,
}

impl Estimate {
    /// Starts from a single sample, with the spread of a typical frame.
    pub fn around(level: f64) -> Self {
        Self { recent: [level; 5], level, spread: 0.05 * level.abs(), peak: level }
    }

    pub fn add(&mut self, sample: f64) {
        // A step is not noise, so one sample can widen the spread only so far.
        let distance = (sample - self.level).abs().min(3.0 * self.spread + 0.3 * MS);
        self.spread += 0.06 * (distance - self.spread);
        self.recent.rotate_left(1);
        self.recent[4] = sample;
        self.level = median(&mut { self.recent });
        self.peak = sample.max(0.95 * self.peak);
    }

    /// Adds the time between two readings of the clock, unless it is nonsense or a stall.
    pub fn add_span(&mut self, from: f64, to: f64) {
        if let Some(span) = plausible(to - from) {
            self.add(span);
        }
    }

    pub fn level(&self) -> f64 {
        self.level
    }

    /// Few samples are above the level by more than this.
    pub fn margin(&self) -> f64 {
        3.0 * self.spread
    }

    pub fn high(&self) -> f64 {
        self.level + self.margin()
    }

    /// Like `high`, but also allows for a recent outlier to come again.
    pub fn worst(&self) -> f64 {
        self.high().max(self.peak)
    }
}

pub fn plausible(duration: f64) -> Option<f64> {
    (0.0..STALL).contains(&duration).then_some(duration)
}

/// Sorts `values`. Returns zero if there are none.
pub fn median(values: &mut [f64]) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(0.0)
}
