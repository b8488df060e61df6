//! Deferred jobs, which wait on the host's side of the queue so that any thread can cancel them.

use std::{ops::Range, time::Duration};

use crate::{
    abi,
    context::{
        Context, Event,
        frame_loop::Pacer,
        host::{
            HostState,
            deferred_groups::{DeferredGroups, Need, Number},
        },
        render::renderer::Renderer,
    },
    error::{Error, Result},
    frame::{Frame, Write},
    gpu::Backend,
    handle::Handle,
    os::clock,
};

/// After so many turns with no time for one, one runs all the same.
const PATIENCE: u32 = 8;

impl Context {
    /// Says whether any was waiting.
    pub fn cancel_deferred_groups(&self, ticket: u64) -> Result<bool> {
        let HostState { deferred_groups, queue, .. } = &mut *self.host()?;
        Ok(deferred_groups.cancel(ticket, |destroy| queue.push(destroy)))
    }

    pub fn report_dropped_deferred_group(&self, number: u64, cause: Error) {
        let cause = cause.about("deferred jobs were dropped");
        self.events.push(Event {
            number,
            ..Event::failure(abi::EVENT_JOBS_DROPPED, Handle::NULL, &cause)
        });
    }

    /// Says whether there was one. It `waits` for the GPU where the time matters.
    pub fn run_deferred_group(&self, pacer: &mut Pacer, waits: bool) -> Result<bool> {
        let mut host = self.host()?;
        let HostState { deferred_groups, catalog, .. } = &mut *host;
        let Some(number) = deferred_groups.next_due(catalog) else { return Ok(false) };
        let Some((mut frame, ticket)) = deferred_groups.start(number) else { return Ok(false) };
        drop(host);
        let start = clock::seconds();
        let mut run = || {
            if self.gather(pacer, &frame, self.renderer()?.device.as_ref(), false)? {
                self.run_prepare_work(pacer)?;
            }
            frame.drop_tasks();
            self.with_renderer(|renderer| {
                self.run_urgent(renderer, 0)?;
                let cause = renderer.draw_deferred_group(&frame)?;
                if waits {
                    renderer.device()?.backend.sync()?;
                }
                Ok(cause)
            })
        };
        let outcome = run();
        self.end_deferred_group(number, ticket, frame, outcome)?;
        let end = clock::seconds();
        pacer.trace.iter_mut().for_each(|trace| trace.deferred_group([start, end], ticket));
        (pacer.deferred_group_cost, pacer.turns_without_deferred_group) =
            (pacer.deferred_group_cost.midpoint(end - start), 0);
        Ok(true)
    }

    /// `outcome` is the loss of the device, or else the first cause for which it dropped jobs.
    fn end_deferred_group(
        &self,
        number: Number,
        ticket: u64,
        frame: Frame,
        outcome: Result<Option<Error>>,
    ) -> Result<()> {
        let HostState { deferred_groups, queue, .. } = &mut *self.host()?;
        match outcome {
            Ok(None) => {}
            Ok(Some(cause)) => self.report_dropped_deferred_group(ticket, cause),
            Err(error) => {
                deferred_groups.put_back(number, frame);
                return Err(error);
            }
        }
        if deferred_groups.finish(number, |destroy| queue.push(destroy)) {
            let done = Event::new(abi::EVENT_DEFERRED_DONE, Handle::NULL, String::new());
            self.events.push(Event { number: ticket, ..done });
        }
        Ok(())
    }

    /// Runs a group now, after those that it must follow. Says whether it could.
    fn run_out_of_turn(&self, renderer: &mut Renderer, number: Number) -> Result<bool> {
        let mut wanted = vec![number];
        while let Some(&number) = wanted.last() {
            let mut host = self.host()?;
            match host.deferred_groups.need_of(number, &host.catalog) {
                Need::Time => return Ok(false),
                Need::Group(earlier) => {
                    wanted.push(earlier);
                    continue;
                }
                Need::Nothing => wanted.pop(),
            };
            let Some((frame, ticket)) = host.deferred_groups.start(number) else { continue };
            drop(host);
            if let Some(device) = &renderer.device {
                let prepare_works = frame
                    .choices
                    .prepare
                    .iter()
                    .filter_map(|each| device.prepare_work(Handle(each.visual)));
                prepare_works.for_each(|prepare_work| prepare_work.run());
            }
            let outcome = renderer.draw_deferred_group(&frame);
            self.end_deferred_group(number, ticket, frame, outcome)?;
        }
        Ok(true)
    }

    /// Runs each group that `find` finds among those of the frames before `frame`.
    fn run_all_found(
        &self,
        renderer: &mut Renderer,
        frame: u64,
        find: impl Fn(&DeferredGroups, Range<Number>) -> Option<Number>,
    ) -> Result<()> {
        let mut unsearched = vec![self.host()?.deferred_groups.before_frame(frame)];
        while let Some(numbers) = unsearched.pop() {
            let Some(found) = find(&self.host()?.deferred_groups, numbers.clone()) else {
                continue;
            };
            if self.run_out_of_turn(renderer, found)? {
                unsearched.push(numbers);
            } else {
                unsearched.extend([found + 1..numbers.end, numbers.start..found]);
            }
        }
        Ok(())
    }

    /// Runs the groups of the frames before `frame` that would draw something else after an edit.
    pub fn run_deferred_groups_before_edit(
        &self,
        renderer: &mut Renderer,
        write: Write,
        frame: u64,
    ) -> Result<()> {
        self.run_all_found(renderer, frame, |deferred_groups, numbers| {
            deferred_groups.earlier_than_write(&write, numbers)
        })
    }

    /// Runs the groups of earlier frames that the held one would draw over, or whose inputs it would.
    pub fn run_deferred_groups_before_frame(&self, renderer: &mut Renderer) -> Result<()> {
        let Some(frame) = &renderer.held else { return Ok(()) };
        let number = frame.number;
        if !self.host()?.deferred_groups.has_any_before_frame(number) {
            return Ok(());
        }
        let mut writes = Vec::new();
        let mut reads = Vec::new();
        for (recording, target) in
            frame.recorded_targets().filter(|(_, target)| target.surface.is_null())
        {
            let runs = recording.runs_of(target);
            writes.try_reserve(5)?;
            writes.extend(recording.writes(target, runs.clone()));
            // Deferred jobs that had to stay in their frame still follow earlier ones.
            let sampled = recording
                .sampled_by(runs.filter(|run| recording.extra(run).scheduling.is_deferred()))?;
            reads.try_reserve(sampled.len())?;
            reads.extend(sampled.iter().map(|used| used.texture));
        }
        for write in writes {
            self.run_all_found(renderer, number, |deferred_groups, numbers| {
                deferred_groups.earlier_than_write(&write, numbers)
            })?;
        }
        for texture in reads {
            self.run_all_found(renderer, number, |deferred_groups, numbers| {
                deferred_groups.earlier_than_read(texture, numbers)
            })?;
        }
        Ok(())
    }

    /// Runs those that should end by `end`. `is_thinking` says that logic is, whose frame ends it too.
    pub fn use_idle_time(&self, pacer: &mut Pacer, end: f64, is_thinking: bool) -> Result<()> {
        pacer.turns_without_deferred_group = if self.host()?.deferred_groups.len() == 0 {
            0
        } else {
            pacer.turns_without_deferred_group + u32::from(is_thinking)
        };
        let has_time = |pacer: &Pacer| -> Result<bool> {
            let is_idle = !(is_thinking && self.host()?.queue.has_frame());
            Ok(is_idle && clock::seconds() + 1.25 * pacer.deferred_group_cost <= end)
        };
        while (pacer.turns_without_deferred_group > PATIENCE || has_time(pacer)?)
            && self.run_deferred_group(pacer, true)?
        {}
        Ok(())
    }

    /// For a host that has no paced loop. Says whether there was any.
    pub fn run_deferred_groups(&self, budget: Duration) -> Result<bool> {
        self.become_render_thread()?;
        let (pacer, end) = (&mut *self.pacer()?, clock::seconds() + budget.as_secs_f64());
        let has_run = self.run_deferred_group(pacer, true)?;
        while clock::seconds() + pacer.deferred_group_cost <= end
            && self.run_deferred_group(pacer, true)?
        {}
        Ok(has_run)
    }
}
