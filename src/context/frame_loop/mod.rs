//! The paced loop, and the work around a frame's draws: prepare work and deferred jobs.
//!
//! The `pacing` module makes the decisions, and this one gives it the clock, the threads and the device.
//! The pacer is locked before the renderer, and is the only lock that is held while the host's tasks run.

mod idle;
mod prepare;
mod sighting;
mod trace;
mod turn;
mod workers;

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use self::{sighting::PresentedFrame, trace::Trace, workers::Workers};
use super::{
    host::{logic_thread::LogicThread, timings::Shown},
    render::RenderThread,
    shared::Shared,
    snapshot::SwappedLoop,
    tasks::{Tasks, check_not_in_task},
};
use crate::{
    abi,
    context::host::TargetTimes,
    error::Result,
    os::{
        clock::{self, FineTimer},
        thread::lock,
    },
    pacing::{Balancer, Measured, Seen, Settings, Skipper, Turn},
};

pub struct FrameLoop {
    shared: Arc<Shared>,
    render: Arc<RenderThread>,
    tasks: Arc<Tasks>,
    pacer: Mutex<Pacer>,
}

/// The state of the loop that only the render thread uses.
pub struct Pacer {
    balancer: Balancer,
    skipper: Skipper,
    workers: Workers,
    /// The planned turn. The turn before it has slept until its start.
    next: Option<Turn>,
    /// The turn whose frame the host has yet to show.
    awaiting_host: Option<PresentedFrame>,
    /// A frame that was presented in the last turn, and is not yet known to have been seen.
    queued: Option<PresentedFrame>,
    last_shown: Option<f64>,
    /// A running average of how many seconds a deferred group takes.
    deferred_group_cost: f64,
    /// How many turns in a row have found no time for a deferred group.
    turns_without_deferred_group: u32,
    trace: Option<Trace>,
    /// A copy for the trace.
    target_times: TargetTimes,
    fine_timer: Option<FineTimer>,
}

impl FrameLoop {
    pub fn new(shared: Arc<Shared>, render: Arc<RenderThread>, tasks: Arc<Tasks>) -> Self {
        let pacer = Pacer {
            balancer: Balancer::new(Settings::default()),
            skipper: Skipper::default(),
            workers: Workers::new(shared.clone(), tasks.clone()),
            next: None,
            awaiting_host: None,
            queued: None,
            last_shown: None,
            deferred_group_cost: 0.0,
            turns_without_deferred_group: 0,
            trace: None,
            target_times: TargetTimes::default(),
            fine_timer: None,
        };
        Self { shared, render, tasks, pacer: Mutex::new(pacer) }
    }

    fn pacer(&self) -> Result<MutexGuard<'_, Pacer>> {
        check_not_in_task()?;
        Ok(lock(&self.pacer))
    }

    /// Draws the next frame, and says whether one came in time. Nothing is skipped.
    pub fn render(&self, timeout: Duration) -> Result<bool> {
        self.render.become_render_thread()?;
        self.run_deferred_group(&mut *self.pacer()?, false)?;
        let mut arrived = 0.0;
        let mut has_work = false;
        let end = clock::seconds() + timeout.as_secs_f64();
        let has_frame = self.render.await_frame(end, true, |renderer| {
            arrived = clock::seconds();
            has_work = renderer.held.as_ref().is_some_and(|held| !held.choices.prepare.is_empty());
            if has_work { Ok(()) } else { self.render.draw_frame(renderer).map(drop) }
        })?;
        if !has_frame {
            return Ok(false);
        }
        let mut prepared = arrived;
        if has_work {
            prepared = self.prepare_frame(&mut *self.pacer()?, None)?;
            self.render.with_renderer(|renderer| self.render.draw_frame(renderer))?;
        } else {
            // Frames without prepare work count too, so that its tables are freed in time.
            _ = self.pacer()?.workers.work_list().reserve(0);
        }
        self.note_unpaced(arrived, prepared, clock::seconds())?;
        Ok(true)
    }

    /// Records the times of a frame that was drawn outside the paced loop.
    fn note_unpaced(&self, arrived: f64, prepared: f64, end: f64) -> Result<()> {
        let measured = Measured {
            arrived,
            mandatory_end: prepared,
            optional_end: prepared,
            execute_start: prepared,
            execute_end: end,
            ..Default::default()
        };
        let mut pacer = self.pacer()?;
        let mut host = self.shared.host()?;
        let shown = Shown {
            kind: abi::SHOWN_FRAME,
            seen: Seen { time: end, is_missed: false },
            quality: 1.0,
            scale: host.logic.scale,
            ..Shown::default()
        };
        host.timings.skipped.clear();
        let timing = host.timings.add(&measured, shown);
        drop(host);
        self.trace_frame(&mut pacer, &timing)
    }

    /// Ends the workers and the trace, once the turn that is running has ended.
    pub fn close(&self, is_handed_over: bool) {
        let mut pacer = lock(&self.pacer);
        pacer.workers.resize(0);
        pacer.fine_timer = None;
        if let Some(trace) = pacer.trace.take()
            && !is_handed_over
        {
            _ = trace.finish();
        }
    }

    pub fn hand_over(&self) -> Result<SwappedLoop> {
        let tasks = self.tasks.save();
        let mut pacer = self.pacer()?;
        let host = self.shared.host()?;
        let LogicThread { pacing, is_stopped, is_suspended, .. } = host.logic;
        Ok(SwappedLoop {
            pacing,
            is_stopped,
            is_suspended,
            skip_counts: pacer.skipper.skip_counts(),
            totals: host.timings.totals,
            tasks,
            trace: pacer.trace.as_mut().map(Trace::hand_over),
        })
    }

    /// Goes on with the previous build's loop. The display's timing is measured anew.
    pub fn take_over(&self, swapped: SwappedLoop) -> Result<()> {
        self.tasks.restore(swapped.tasks);
        self.shared.configure_pacing(swapped.pacing)?;
        self.render.renderer()?.is_traced = swapped.trace.is_some();
        let mut pacer = self.pacer()?;
        let mut host = self.shared.host()?;
        host.logic.is_stopped = swapped.is_stopped;
        host.logic.is_suspended = swapped.is_suspended;
        host.timings.totals = swapped.totals;
        pacer.skipper = Skipper::with_skip_counts(&swapped.skip_counts);
        pacer.trace = swapped.trace.map(Trace::resume);
        Ok(())
    }
}
