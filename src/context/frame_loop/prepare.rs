//! A frame's prepare work, and the choice of what to skip.

use super::FrameLoop;

use super::{
    Pacer,
    workers::{Item, Work},
};
use crate::{
    abi,
    context::render::device_state::DeviceState,
    error::Result,
    frame::Frame,
    handle::Handle,
    os::clock,
    pacing::{Candidate, Measured},
};

impl FrameLoop {
    /// Gives the workers what a frame has to do, and says whether there is any.
    pub fn gather(
        &self,
        pacer: &mut Pacer,
        frame: &Frame,
        device: Option<&DeviceState>,
        may_skip: bool,
    ) -> Result<bool> {
        let quality = self.shared.host()?.logic.quality;
        let mut board = pacer.workers.board();
        board.reserve(frame.choices.prepare.len())?;
        for (index, candidate) in frame.choices.prepare.iter().enumerate() {
            let work = match frame.tasks.get(index) {
                Some(job) => {
                    let task = abi::Task { id: job.task.0 };
                    let struct_size = size_of::<abi::TaskCall>() as u32;
                    let call = abi::TaskCall {
                        struct_size,
                        quality,
                        task,
                        ticket: job.scheduling.ticket,
                        value: job.value,
                    };
                    self.tasks
                        .is_for_any_thread(job.task)
                        .map(|is_free| (Work::Task(call), is_free))
                }
                None => device
                    .and_then(|device| device.prepare_work(Handle(candidate.visual)))
                    .map(|prepare_work| (Work::PrepareWork(prepare_work), true)),
            };
            if let Some((work, is_for_any_thread)) = work {
                let may_skip = may_skip
                    && !matches!(&work, Work::PrepareWork(prepare_work) if prepare_work.is_needed());
                let candidate = Candidate {
                    patience: if may_skip { candidate.patience } else { 0 },
                    ..*candidate
                };
                board.add(
                    Item { visual: Handle(candidate.visual), work, is_for_any_thread },
                    candidate,
                );
            }
        }
        Ok(!board.is_empty())
    }

    /// Runs what was gathered. Gives when the mandatory part had ended.
    pub fn run_prepare_work(&self, pacer: &mut Pacer) -> Result<f64> {
        let threads = self.shared.host()?.logic.pacing.threads;
        let Pacer { workers, balancer, skipper, trace, .. } = pacer;
        workers.run(threads, None);
        let mandatory_end = clock::seconds();
        workers.run(threads, Some((skipper, mandatory_end + balancer.prepare_time(mandatory_end))));
        let mut board = workers.board();
        if let Some(trace) = trace {
            let host = self.shared.host()?;
            board.spans.iter().for_each(|span| {
                trace.prepared(
                    span,
                    host.catalog.pool.get(span.visual).map_or("", |entry| &entry.label),
                )
            });
        }
        board.clear();
        Ok(mandatory_end)
    }

    /// For the frame that is held. With `measured` it may skip, and notes the times.
    pub fn prepare_frame(&self, pacer: &mut Pacer, measured: Option<&mut Measured>) -> Result<f64> {
        let has_work = {
            let renderer = self.render.renderer()?;
            let gather = |frame: &Frame| {
                self.gather(pacer, frame, renderer.device.as_ref(), measured.is_some())
            };
            renderer.held.as_ref().map_or(Ok(false), gather)?
        };
        let mandatory_end = if has_work { self.run_prepare_work(pacer)? } else { clock::seconds() };
        let Some(measured) = measured else { return Ok(mandatory_end) };
        measured.mandatory_end = mandatory_end;
        measured.optional_end = clock::seconds();
        if let Some(Frame { choices, is_scalable, .. }) = &mut self.render.renderer()?.held {
            let budget = pacer.balancer.draw_budget(measured.optional_end);
            choices.is_drawn.extend(pacer.skipper.choose_draws(&choices.draws, budget));
            measured.has_scaled_targets = *is_scalable;
        }
        Ok(mandatory_end)
    }
}
