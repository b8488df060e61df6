//! The paced loop, and the work around a frame's draws: prepare work, errands and scaled targets.
//!
//! `pacing` decides; this gives it the clock, the threads and the device. The pacer is locked before
//! the renderer, and is all that is held while the host's tasks run.

pub mod prepare;
pub mod trace;
pub mod turn;
pub mod workers;

use std::sync::MutexGuard;

use self::{trace::Trace, turn::Begun, workers::Workers};
use super::Context;
pub use super::host::{
    deferred_groups::DeferredGroups,
    logic_thread::LogicThread,
    tasks::{Tasks, is_in_task},
    timings::Timings,
};
pub use super::submit::scaling::Scaler;
use crate::{
    context::snapshot::{Pacing, SwappedLoop},
    error::{Result, ensure},
    os::{clock::FineTimer, thread::lock},
    pacing::{Balancer, Settings, Skipper},
};

/// The render thread's part.
pub struct Pacer {
    balancer: Balancer,
    skipper: Skipper,
    workers: Workers,
    /// The turn that is planned, and which the last one has slept until.
    next: Option<crate::pacing::Turn>,
    /// The one whose frame the host has yet to show.
    begun: Option<Begun>,
    last_shown: Option<f64>,
    /// How long an errand has lately taken, and how many turns have found no time for one.
    pub deferred_group_cost: f64,
    pub turns_without_deferred_group: u32,
    pub trace: Option<Trace>,
    fine_timer: Option<FineTimer>,
}

impl Default for Pacer {
    fn default() -> Self {
        Self {
            balancer: Balancer::new(Settings::default()),
            skipper: Skipper::default(),
            workers: Workers::default(),
            next: None,
            begun: None,
            last_shown: None,
            deferred_group_cost: 0.0,
            turns_without_deferred_group: 0,
            trace: None,
            fine_timer: None,
        }
    }
}

impl Pacer {
    /// So that the tables of prepare work are freed in time.
    pub fn note_frame_without_work(&mut self) {
        _ = self.workers.board().reserve(0);
    }
}

/// A task runs inside such a call already.
pub fn check_not_in_task() -> Result<()> {
    ensure!(!is_in_task(), WrongThread, "a task cannot make this call");
    Ok(())
}

impl Context {
    pub fn pacer(&self) -> Result<MutexGuard<'_, Pacer>> {
        check_not_in_task().map(|()| lock(&self.pacer))
    }

    pub fn configure_pacing(&self, pacing: Pacing) -> Result<()> {
        let logic = &mut self.host()?.logic;
        (logic.pacing, logic.scale) = (pacing, pacing.most_scale);
        Ok(())
    }

    /// Ends the workers and the trace, once the turn that is running has ended.
    pub fn close_loop(&self, is_handed_over: bool) {
        let mut pacer = lock(&self.pacer);
        pacer.workers.resize(0);
        pacer.fine_timer = None;
        pacer
            .trace
            .take()
            .filter(|_| !is_handed_over)
            .into_iter()
            .for_each(|trace| _ = trace.finish());
    }

    pub fn hand_over_loop(&self) -> Result<SwappedLoop> {
        let (mut pacer, host) = (self.pacer()?, self.host()?);
        let LogicThread { pacing, is_stopped, is_suspended, .. } = host.logic;
        Ok(SwappedLoop {
            pacing,
            is_stopped,
            is_suspended,
            skip_counts: pacer.skipper.skip_counts(),
            totals: host.timings.totals,
            tasks: host.tasks.save(),
            trace: pacer.trace.as_mut().map(Trace::hand_over),
        })
    }

    /// The display is measured anew.
    pub fn take_over_loop(&self, live: SwappedLoop) -> Result<()> {
        self.configure_pacing(live.pacing)?;
        let (mut pacer, mut host) = (self.pacer()?, self.host()?);
        (host.logic.is_stopped, host.logic.is_suspended) = (live.is_stopped, live.is_suspended);
        (host.timings.totals, host.tasks) = (live.totals, Tasks::restore(live.tasks));
        (pacer.skipper, pacer.trace) = (
            Skipper::with_skip_counts(&live.skip_counts),
            live.trace.and_then(|path| Trace::resume(path).ok()),
        );
        Ok(())
    }
}
