//! Runs deferred jobs in the time that frames leave.

use std::time::Duration;

use super::{FrameLoop, Pacer};
use crate::{context::host::HostState, error::Result, gpu::Backend, os::clock};

/// After so many turns with no time for a deferred group, one runs all the same.
const PATIENCE: u32 = 8;

impl FrameLoop {
    /// Runs the next group, and says whether there was one. A caller that keeps to a time budget sets
    /// `waits_for_gpu`.
    pub(super) fn run_deferred_group(
        &self,
        pacer: &mut Pacer,
        waits_for_gpu: bool,
    ) -> Result<bool> {
        let mut host = self.shared.host()?;
        let HostState { deferred_groups, catalog, .. } = &mut *host;
        let Some(number) = deferred_groups.next_due(catalog) else { return Ok(false) };
        let Some((mut frame, ticket)) = deferred_groups.start(number) else { return Ok(false) };
        drop(host);
        let start = clock::seconds();
        let mut run = || {
            let renderer = self.render.renderer()?;
            let has_work =
                self.collect_prepare_work(pacer, &frame, renderer.device.as_ref(), false)?;
            drop(renderer);
            if has_work {
                self.run_prepare_work(pacer)?;
            }
            frame.drop_tasks();
            self.render.with_renderer(|renderer| {
                self.render.run_urgent(renderer, 0)?;
                let cause = renderer.draw_deferred_group(&frame)?;
                if waits_for_gpu {
                    renderer.device()?.backend.sync()?;
                }
                Ok(cause)
            })
        };
        let outcome = run();
        self.render.end_deferred_group(number, ticket, frame, outcome)?;
        let end = clock::seconds();
        if let Some(trace) = &mut pacer.trace {
            trace.deferred_group([start, end], ticket);
        }
        pacer.deferred_group_cost = pacer.deferred_group_cost.midpoint(end - start);
        pacer.turns_without_deferred_group = 0;
        Ok(true)
    }

    /// Runs the groups that should finish by `end`. While `is_logic_running`, the idle time also ends when
    /// the logic thread's frame arrives.
    pub fn use_idle_time(&self, pacer: &mut Pacer, end: f64, is_logic_running: bool) -> Result<()> {
        if self.shared.host()?.deferred_groups.len() == 0 {
            pacer.turns_without_deferred_group = 0;
        } else if is_logic_running {
            pacer.turns_without_deferred_group += 1;
        }
        let has_time = |pacer: &Pacer| -> Result<bool> {
            let is_idle = !(is_logic_running && self.shared.host()?.queue.has_frame());
            Ok(is_idle && clock::seconds() + 1.25 * pacer.deferred_group_cost <= end)
        };
        while (pacer.turns_without_deferred_group > PATIENCE || has_time(pacer)?)
            && self.run_deferred_group(pacer, true)?
        {}
        Ok(())
    }

    /// Runs groups for a host that has no paced loop, and says whether there was any.
    pub fn run_deferred_groups(&self, budget: Duration) -> Result<bool> {
        self.render.become_render_thread()?;
        let pacer = &mut *self.pacer()?;
        let end = clock::seconds() + budget.as_secs_f64();
        let has_run = self.run_deferred_group(pacer, true)?;
        while clock::seconds() + pacer.deferred_group_cost <= end
            && self.run_deferred_group(pacer, true)?
        {}
        Ok(has_run)
    }
}
