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
    deferred_groups::Errands,
    logic_thread::Mailbox,
    scaling::Scaler,
    tasks::{Tasks, is_in_task},
    timings::Timings,
};
use crate::{
    context::snapshot::{LiveLoop, Pacing},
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
    pub errand_cost: f64,
    pub turns_without_errand: u32,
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
            errand_cost: 0.0,
            turns_without_errand: 0,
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
        let mailbox = &mut self.front()?.mailbox;
        (mailbox.pacing, mailbox.scale) = (pacing, pacing.most_scale);
        Ok(())
    }

    /// Ends the workers and the trace, once the turn that is running has ended.
    pub fn close_loop(&self, is_inherited: bool) {
        let mut pacer = lock(&self.pacer);
        pacer.workers.resize(0);
        pacer.fine_timer = None;
        pacer
            .trace
            .take()
            .filter(|_| !is_inherited)
            .into_iter()
            .for_each(|trace| _ = trace.finish());
    }

    pub fn bequeath_loop(&self) -> Result<LiveLoop> {
        let (mut pacer, front) = (self.pacer()?, self.front()?);
        let Mailbox { pacing, is_stopped, is_suspended, .. } = front.mailbox;
        Ok(LiveLoop {
            pacing,
            is_stopped,
            is_suspended,
            cups: pacer.skipper.cups(),
            totals: front.timings.totals,
            tasks: front.tasks.save(),
            trace: pacer.trace.as_mut().map(Trace::hand_over),
        })
    }

    /// The display is measured anew.
    pub fn inherit_loop(&self, live: LiveLoop) -> Result<()> {
        self.configure_pacing(live.pacing)?;
        let (mut pacer, mut front) = (self.pacer()?, self.front()?);
        (front.mailbox.is_stopped, front.mailbox.is_suspended) =
            (live.is_stopped, live.is_suspended);
        (front.timings.totals, front.tasks) = (live.totals, Tasks::restore(live.tasks));
        (pacer.skipper, pacer.trace) =
            (Skipper::with_cups(&live.cups), live.trace.and_then(|path| Trace::resume(path).ok()));
        Ok(())
    }
}
