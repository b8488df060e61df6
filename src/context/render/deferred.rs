//! Deferred jobs, which wait on the host's side of the queue so that any thread can cancel them.

use std::{ops::Range, time::Duration};

use crate::{
    abi,
    context::{
        Context, Event,
        frame_loop::Pacer,
        host::{
            Front,
            deferred_groups::{Errands, Need, Number},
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
    pub fn cancel_errands(&self, ticket: u64) -> Result<bool> {
        let Front { errands, queue, .. } = &mut *self.front()?;
        Ok(errands.cancel(ticket, |destroy| queue.push(destroy)))
    }

    pub fn report_dropped_errand(&self, number: u64, cause: Error) {
        let cause = cause.about("deferred jobs were dropped");
        self.events.push(Event {
            number,
            ..Event::failure(abi::EVENT_JOBS_DROPPED, Handle::NULL, &cause)
        });
    }

    /// Says whether there was one. It `waits` for the GPU where the time matters.
    pub fn run_errand(&self, pacer: &mut Pacer, waits: bool) -> Result<bool> {
        let mut front = self.front()?;
        let Front { errands, catalog, .. } = &mut *front;
        let Some(number) = errands.next_due(catalog) else { return Ok(false) };
        let Some((mut frame, ticket)) = errands.start(number) else { return Ok(false) };
        drop(front);
        let start = clock::seconds();
        let mut run = || {
            if self.gather(pacer, &frame, self.renderer()?.stage.as_ref(), false)? {
                self.work_off(pacer)?;
            }
            frame.drop_tasks();
            self.with_renderer(|renderer| {
                self.run_urgent(renderer, 0)?;
                let cause = renderer.draw_errand(&frame)?;
                if waits {
                    renderer.stage()?.backend.sync()?;
                }
                Ok(cause)
            })
        };
        let outcome = run();
        self.end_errand(number, ticket, frame, outcome)?;
        let end = clock::seconds();
        pacer.trace.iter_mut().for_each(|trace| trace.errand([start, end], ticket));
        (pacer.errand_cost, pacer.turns_without_errand) =
            (pacer.errand_cost.midpoint(end - start), 0);
        Ok(true)
    }

    /// `outcome` is the loss of the device, or else the first cause for which it dropped jobs.
    fn end_errand(
        &self,
        number: Number,
        ticket: u64,
        frame: Frame,
        outcome: Result<Option<Error>>,
    ) -> Result<()> {
        let Front { errands, queue, .. } = &mut *self.front()?;
        match outcome {
            Ok(None) => {}
            Ok(Some(cause)) => self.report_dropped_errand(ticket, cause),
            Err(error) => {
                errands.put_back(number, frame);
                return Err(error);
            }
        }
        if errands.finish(number, |destroy| queue.push(destroy)) {
            let done = Event::new(abi::EVENT_DEFERRED_DONE, Handle::NULL, String::new());
            self.events.push(Event { number: ticket, ..done });
        }
        Ok(())
    }

    /// Runs a group now, after those that it must follow. Says whether it could.
    fn run_out_of_turn(&self, renderer: &mut Renderer, number: Number) -> Result<bool> {
        let mut wanted = vec![number];
        while let Some(&number) = wanted.last() {
            let mut front = self.front()?;
            match front.errands.need_of(number, &front.catalog) {
                Need::Time => return Ok(false),
                Need::Group(earlier) => {
                    wanted.push(earlier);
                    continue;
                }
                Need::Nothing => wanted.pop(),
            };
            let Some((frame, ticket)) = front.errands.start(number) else { continue };
            drop(front);
            if let Some(stage) = &renderer.stage {
                let chores = frame
                    .choices
                    .prepare
                    .iter()
                    .filter_map(|each| stage.chore(Handle(each.visual)));
                chores.for_each(|chore| chore.run());
            }
            let outcome = renderer.draw_errand(&frame);
            self.end_errand(number, ticket, frame, outcome)?;
        }
        Ok(true)
    }

    /// Runs each group that `find` finds among those of the frames before `frame`.
    fn run_all_found(
        &self,
        renderer: &mut Renderer,
        frame: u64,
        find: impl Fn(&Errands, Range<Number>) -> Option<Number>,
    ) -> Result<()> {
        let mut unsearched = vec![self.front()?.errands.before_frame(frame)];
        while let Some(numbers) = unsearched.pop() {
            let Some(found) = find(&self.front()?.errands, numbers.clone()) else { continue };
            if self.run_out_of_turn(renderer, found)? {
                unsearched.push(numbers);
            } else {
                unsearched.extend([found + 1..numbers.end, numbers.start..found]);
            }
        }
        Ok(())
    }

    /// Runs the groups of the frames before `frame` that would draw something else after an edit.
    pub fn run_errands_before_edit(
        &self,
        renderer: &mut Renderer,
        write: Write,
        frame: u64,
    ) -> Result<()> {
        self.run_all_found(renderer, frame, |errands, numbers| {
            errands.earlier_than_write(&write, numbers)
        })
    }

    /// Runs the groups of earlier frames that the held one would draw over, or whose inputs it would.
    pub fn run_errands_before_frame(&self, renderer: &mut Renderer) -> Result<()> {
        let Some(frame) = &renderer.held else { return Ok(()) };
        let number = frame.number;
        if !self.front()?.errands.has_any_before_frame(number) {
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
                .sampled_by(runs.filter(|run| recording.extra(run).terms.is_deferred()))?;
            reads.try_reserve(sampled.len())?;
            reads.extend(sampled.iter().map(|used| used.texture));
        }
        for write in writes {
            self.run_all_found(renderer, number, |errands, numbers| {
                errands.earlier_than_write(&write, numbers)
            })?;
        }
        for texture in reads {
            self.run_all_found(renderer, number, |errands, numbers| {
                errands.earlier_than_read(texture, numbers)
            })?;
        }
        Ok(())
    }

    /// Runs those that should end by `end`. `is_thinking` says that logic is, whose frame ends it too.
    pub fn use_idle_time(&self, pacer: &mut Pacer, end: f64, is_thinking: bool) -> Result<()> {
        pacer.turns_without_errand = if self.front()?.errands.len() == 0 {
            0
        } else {
            pacer.turns_without_errand + u32::from(is_thinking)
        };
        let has_time = |pacer: &Pacer| -> Result<bool> {
            let is_idle = !(is_thinking && self.front()?.queue.has_frame());
            Ok(is_idle && clock::seconds() + 1.25 * pacer.errand_cost <= end)
        };
        while (pacer.turns_without_errand > PATIENCE || has_time(pacer)?)
            && self.run_errand(pacer, true)?
        {}
        Ok(())
    }

    /// For a host that has no paced loop. Says whether there was any.
    pub fn run_errands(&self, budget: Duration) -> Result<bool> {
        self.become_render_thread()?;
        let (pacer, end) = (&mut *self.pacer()?, clock::seconds() + budget.as_secs_f64());
        let has_run = self.run_errand(pacer, true)?;
        while clock::seconds() + pacer.errand_cost <= end && self.run_errand(pacer, true)? {}
        Ok(has_run)
    }
}
