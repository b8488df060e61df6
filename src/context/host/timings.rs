//! How the latest frames went.

use std::collections::VecDeque;

use crate::{
    abi,
    context::{shared::Shared, snapshot::Totals},
    error::Result,
    handle::Handle,
    os::clock::to_nanoseconds,
    pacing::{Candidate, Measured, Seen, Turn},
};

const KEPT: usize = 240;

#[derive(Clone, Copy, Default)]
pub struct Shown {
    /// An `abi::SHOWN_` value.
    pub kind: u32,
    pub seen: Seen,
    pub skipped_jobs: u32,
    pub quality: f32,
    pub scale: f32,
    /// The default outside the paced loop.
    pub turn: Turn,
}

pub struct Timings {
    /// The latest first.
    pub recent: VecDeque<abi::Timing>,
    /// What the latest new frame skipped.
    pub skipped: Vec<Candidate>,
    pub totals: Totals,
}

impl Default for Timings {
    fn default() -> Self {
        let recent = VecDeque::with_capacity(KEPT);
        Self { recent, skipped: Vec::new(), totals: Totals::default() }
    }
}

impl Timings {
    pub fn add(&mut self, measured: &Measured, shown: Shown) -> abi::Timing {
        let Shown { kind, seen: Seen { time, is_missed }, skipped_jobs, quality, scale, turn } =
            shown;
        let Totals { shown, missed, replayed, blue, skipped } = &mut self.totals;
        *shown += 1;
        *missed += u64::from(is_missed);
        *replayed += u64::from(kind == abi::SHOWN_REPLAY);
        *blue += u64::from(kind == abi::SHOWN_BLUE_SCREEN);
        *skipped += u64::from(skipped_jobs);
        let timing = abi::Timing {
            struct_size: 0,
            kind,
            missed: is_missed.into(),
            skipped_jobs,
            quality,
            scale,
            number: *shown,
            wake_time: to_nanoseconds(measured.woke),
            arrival_time: to_nanoseconds(measured.arrived),
            mandatory_end_time: to_nanoseconds(measured.mandatory_end),
            prepare_end_time: to_nanoseconds(measured.optional_end),
            execute_start_time: to_nanoseconds(measured.execute_start),
            execute_end_time: to_nanoseconds(measured.execute_end),
            shown_time: to_nanoseconds(time),
            predicted_time: to_nanoseconds(turn.promised),
            period: to_nanoseconds(turn.period),
            gpu_duration: to_nanoseconds(measured.gpu.unwrap_or(0.0)),
        };
        self.recent.truncate(KEPT - 1);
        self.recent.push_front(timing);
        timing
    }
}

impl Shared {
    pub fn timing(&self, age: usize) -> Result<Option<abi::Timing>> {
        Ok(self.host()?.timings.recent.get(age).copied())
    }

    pub fn skipped(&self, index: usize) -> Result<Option<Candidate>> {
        let host = self.host()?;
        let Some(&found) = host.timings.skipped.get(index) else { return Ok(None) };
        // The host knows nothing of pieces, so it is told their outermost owner.
        let owner = |piece: &Handle| host.catalog.pool.get(*piece).ok()?.owner.non_null();
        let whole = std::iter::successors(Some(Handle(found.visual)), owner).take(3).last();
        Ok(Some(Candidate { visual: whole.unwrap_or_default().0, ..found }))
    }
}
