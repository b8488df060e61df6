//! Deferred jobs, which wait on the host's side of the queue so that any thread can cancel them.

use std::ops::Range;

use super::RenderThread;
use crate::{
    abi,
    context::{
        Event,
        host::{
            HostState,
            deferred_groups::{DeferredGroups, Need, Number},
        },
        render::renderer::Renderer,
    },
    error::{Error, Result},
    frame::{Frame, Write},
    handle::Handle,
};

impl RenderThread {
    /// Says whether any group with this ticket was waiting.
    pub fn cancel_deferred_groups(&self, ticket: u64) -> Result<bool> {
        let HostState { deferred_groups, queue, .. } = &mut *self.shared.host()?;
        Ok(deferred_groups.cancel(ticket, |destroy| queue.push(destroy)))
    }

    pub fn report_dropped_deferred_group(&self, ticket: u64, cause: Error) {
        let cause = cause.about("deferred jobs were dropped");
        let dropped = Event::failure(abi::EVENT_JOBS_DROPPED, Handle::NULL, &cause);
        self.shared.events.push(Event { number: ticket, ..dropped });
    }

    /// `outcome` is the loss of the device, or else the first cause for which the group dropped jobs.
    pub fn end_deferred_group(
        &self,
        number: Number,
        ticket: u64,
        frame: Frame,
        outcome: Result<Option<Error>>,
    ) -> Result<()> {
        let HostState { deferred_groups, queue, .. } = &mut *self.shared.host()?;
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
            self.shared.events.push(Event { number: ticket, ..done });
        }
        Ok(())
    }

    /// Runs a group now, after those that it must follow. Says whether it could.
    fn run_out_of_turn(&self, renderer: &mut Renderer, number: Number) -> Result<bool> {
        let mut wanted = vec![number];
        while let Some(&number) = wanted.last() {
            let mut host = self.shared.host()?;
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
                for candidate in &frame.choices.prepare {
                    if let Some(work) = device.prepare_work(Handle(candidate.visual)) {
                        work.run();
                    }
                }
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
        let mut unsearched = vec![self.shared.host()?.deferred_groups.before_frame(frame)];
        while let Some(numbers) = unsearched.pop() {
            let Some(found) = find(&self.shared.host()?.deferred_groups, numbers.clone()) else {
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

    /// Runs the groups of the frames before `frame` that would draw something else after `write`.
    pub fn run_deferred_groups_before_write(
        &self,
        renderer: &mut Renderer,
        write: Write,
        frame: u64,
    ) -> Result<()> {
        self.run_all_found(renderer, frame, |groups, numbers| {
            groups.earlier_than_write(&write, numbers)
        })
    }

    /// Runs the groups of earlier frames whose outputs or inputs the held frame would draw over.
    pub fn run_deferred_groups_before_frame(&self, renderer: &mut Renderer) -> Result<()> {
        let Some(frame) = &renderer.held else { return Ok(()) };
        let number = frame.number;
        if !self.shared.host()?.deferred_groups.has_any_before_frame(number) {
            return Ok(());
        }
        let mut writes = Vec::new();
        let mut reads = Vec::new();
        let on_textures = frame.recorded_targets().filter(|(_, target)| target.surface.is_null());
        for (recording, target) in on_textures {
            let runs = recording.runs_of(target);
            let own = recording.writes(target, runs.clone());
            writes.try_reserve(own.len())?;
            writes.extend(own);
            // Deferred jobs that had to stay in their frame still follow earlier ones.
            let deferred = runs.filter(|run| recording.extra(run).scheduling.is_deferred());
            let sampled = recording.sampled_by(deferred)?;
            reads.try_reserve(sampled.len())?;
            reads.extend(sampled.iter().map(|used| used.texture));
        }
        for write in writes {
            self.run_deferred_groups_before_write(renderer, write, number)?;
        }
        for texture in reads {
            self.run_all_found(renderer, number, |deferred_groups, numbers| {
                deferred_groups.earlier_than_read(texture, numbers)
            })?;
        }
        Ok(())
    }
}
