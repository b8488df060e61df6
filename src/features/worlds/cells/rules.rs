//! How much of a world is held around an observer.

use serde::{Deserialize, Serialize};

use crate::{
    abi::MAX_RINGS,
    error::{Result, ensure},
};

const MAX_RADIUS: u32 = 64;
/// The wait before another try doubles up to this many times.
const MAX_DOUBLINGS: u32 = 7;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Rules {
    /// How many cells out each level of detail reaches, the finest first.
    pub radii: Vec<u32>,
    /// In cells.
    pub hysteresis: f32,
    /// In seconds.
    pub look_ahead: f32,
    /// The seconds before a failed load is first tried again.
    pub retry: f32,
    /// In bytes. A memory budget of 0 sets no limit.
    pub memory_budget: u64,
    pub upload_budget: u64,
}

impl Rules {
    pub fn check_ring_count(count: usize) -> Result<()> {
        ensure!(
            (1..=MAX_RINGS as usize).contains(&count),
            Limit,
            "ring_count is {count}, over the limit of {MAX_RINGS}"
        );
        Ok(())
    }

    pub fn check(&self) -> Result<()> {
        let Self { radii, hysteresis, look_ahead, retry, .. } = self;
        Self::check_ring_count(radii.len())?;
        for (lod, &radius) in radii.iter().enumerate() {
            ensure!(
                radius <= MAX_RADIUS,
                Limit,
                "radii[{lod}] is {radius}, over the limit of {MAX_RADIUS}"
            );
            ensure!(
                lod == 0 || radius > radii[lod - 1],
                InvalidValue,
                "radii[{lod}] is {radius}, but must be greater than the one before it"
            );
        }
        ensure!(
            (0.0..=1.0).contains(hysteresis),
            InvalidValue,
            "hysteresis is {hysteresis}, but must be at most 1 cell"
        );
        ensure!(
            (0.0..=3600.0).contains(look_ahead),
            InvalidValue,
            "look_ahead is {look_ahead} seconds"
        );
        ensure!(*retry > 0.0 && retry.is_finite(), InvalidValue, "retry_delay is {retry} seconds");
        Ok(())
    }

    pub fn radius(&self) -> i64 {
        self.radii.last().map_or(0, |&radius| radius.into())
    }

    pub fn coarsest(&self) -> u8 {
        self.radii.len().saturating_sub(1) as u8
    }

    /// The level of detail of a cell so many rings out.
    pub fn lod_at(&self, rings: i64) -> Option<u8> {
        self.radii.iter().position(|&radius| rings <= radius.into()).map(|lod| lod as u8)
    }

    /// How long to wait after so many failures in a row.
    pub fn delay(&self, failures: u32) -> f64 {
        f64::from(self.retry) * f64::from(1 << failures.saturating_sub(1).min(MAX_DOUBLINGS))
    }
}
