//! The paced loop, and the work around a frame's draws: prepare work and deferred jobs.
//!
//! `pacing` decides; this gives it the clock, the threads and the device. The pacer is locked before
//! the renderer, and is all that is held while the host's tasks run.

mod idle;
mod prepare;
mod trace;
mod turn;
mod workers;

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use self::{trace::Trace, turn::Begun, workers::Workers};
use super::{
    host::{logic_thread::LogicThread, timings::Shown},
    render::RenderThread,
    shared::Shared,
    snapshot::SwappedLoop,
    tasks::{Tasks, check_not_in_task},
};
use crate::{
    abi,
    error::Result,
    os::{
        clock::{self, FineTimer},
        thread::lock,
    },
    pacing::{Balancer, Measured, Settings, Skipper},
};

pub struct FrameLoop {
    shared: Arc<Shared>,
    render: Arc<RenderThread>,
    tasks: Arc<Tasks>,
    pacer: Mutex<Pacer>,
}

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
    /// How long a deferred group has lately taken, and how many turns have found no time for one.
    pub deferred_group_cost: f64,
    pub turns_without_deferred_group: u32,
    pub trace: Option<Trace>,
    fine_timer: Option<FineTimer>,
}

impl Pacer {
    fn new(workers: Workers) -> Self {
        Self {
            balancer: Balancer::new(Settings::default()),
            skipper: Skipper::default(),
            workers,
            next: None,
            begun: None,
            last_shown: None,
            deferred_group_cost: 0.0,
            turns_without_deferred_group: 0,
            trace: None,
            fine_timer: None,
        }
    }

    /// So that the tables of prepare work are freed in time.
    pub fn note_frame_without_work(&mut self) {
        _ = self.workers.board().reserve(0);
    }
}

impl FrameLoop {
    pub fn new(shared: Arc<Shared>, render: Arc<RenderThread>, tasks: Arc<Tasks>) -> Self {
        let pacer = Pacer::new(Workers::new(shared.clone(), tasks.clone()));
        Self { shared, render, tasks, pacer: Mutex::new(pacer) }
    }

    fn pacer(&self) -> Result<MutexGuard<'_, Pacer>> {
        check_not_in_task().map(|()| lock(&self.pacer))
    }

    /// Draws the next frame, and says whether one came in time. Nothing is skipped.
    pub fn render(&self, timeout: Duration) -> Result<bool> {
        self.render.become_render_thread()?;
        self.run_deferred_group(&mut *self.pacer()?, false)?;
        let mut arrived = 0.0;
        let mut has_work = false;
        let has_frame = self.render.await_frame(
            clock::seconds() + timeout.as_secs_f64(),
            true,
            |renderer| {
                arrived = clock::seconds();
                has_work =
                    renderer.held.as_ref().is_some_and(|frame| !frame.choices.prepare.is_empty());
                if has_work { Ok(()) } else { self.render.draw_frame(renderer).map(drop) }
            },
        )?;
        if !has_frame {
            return Ok(false);
        }
        if !has_work {
            self.pacer()?.note_frame_without_work();
        }
        let prepared =
            if has_work { self.prepare_frame(&mut *self.pacer()?, None)? } else { arrived };
        has_work
            .then(|| self.render.with_renderer(|renderer| self.render.draw_frame(renderer)))
            .transpose()?;
        self.note_unpaced([arrived, prepared, clock::seconds()]).map(|()| true)
    }

    /// For a frame outside the paced loop.
    fn note_unpaced(&self, [arrived, prepared, end]: [f64; 3]) -> Result<()> {
        let measured = Measured {
            arrived,
            mandatory_end: prepared,
            optional_end: prepared,
            execute_start: prepared,
            execute_end: end,
            synced: end,
            ..Default::default()
        };
        let mut pacer = self.pacer()?;
        let mut host = self.shared.host()?;
        let shown = Shown {
            kind: abi::SHOWN_FRAME,
            is_missed: false,
            quality: 1.0,
            scale: host.logic.scale,
            turn: None,
        };
        host.timings.note_skipped(std::iter::empty());
        let timing = host.timings.add(&measured, shown);
        drop(host);
        pacer.trace.iter_mut().for_each(|trace| trace.frame(&timing));
        Ok(())
    }

    /// Ends the workers and the trace, once the turn that is running has ended.
    pub fn close(&self, is_handed_over: bool) {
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

    /// The display is measured anew.
    pub fn take_over(&self, live: SwappedLoop) -> Result<()> {
        self.tasks.restore(live.tasks);
        self.shared.configure_pacing(live.pacing)?;
        let mut pacer = self.pacer()?;
        let mut host = self.shared.host()?;
        host.logic.is_stopped = live.is_stopped;
        host.logic.is_suspended = live.is_suspended;
        host.timings.totals = live.totals;
        pacer.skipper = Skipper::with_skip_counts(&live.skip_counts);
        pacer.trace = live.trace.and_then(|path| Trace::resume(path).ok());
        Ok(())
    }
}
