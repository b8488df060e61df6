//! A frame's prepare work, and the choice of what to skip.

use super::{
    FrameLoop, Pacer,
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
    pub fn collect_prepare_work(
        &self,
        pacer: &mut Pacer,
        frame: &Frame,
        device: Option<&DeviceState>,
        may_skip: bool,
    ) -> Result<bool> {
        let quality = self.shared.host()?.logic.quality;
        let mut work_list = pacer.workers.work_list();
        work_list.reserve(frame.choices.prepare.len())?;
        for (index, candidate) in frame.choices.prepare.iter().enumerate() {
            let visual = Handle(candidate.visual);
            let item = if let Some(job) = frame.tasks.get(index) {
                let Some(is_for_any_thread) = self.tasks.is_for_any_thread(job.task) else {
                    continue;
                };
                let call = abi::TaskCall {
                    struct_size: size_of::<abi::TaskCall>() as u32,
                    quality,
                    task: abi::Task { id: job.task.0 },
                    ticket: job.scheduling.ticket,
                    value: job.value,
                };
                Item { visual, work: Work::Task(call), is_for_any_thread }
            } else {
                let Some(work) = device.and_then(|device| device.prepare_work(visual)) else {
                    continue;
                };
                Item { visual, work: Work::Visual(work), is_for_any_thread: true }
            };
            let is_mandatory =
                !may_skip || matches!(&item.work, Work::Visual(work) if work.is_needed());
            let patience = if is_mandatory { 0 } else { candidate.patience };
            work_list.add(item, Candidate { patience, ..*candidate });
        }
        Ok(!work_list.is_empty())
    }

    /// Runs the collected work, and returns the time at which its mandatory part ended.
    pub fn run_prepare_work(&self, pacer: &mut Pacer) -> Result<f64> {
        let threads = self.shared.host()?.logic.pacing.threads;
        let Pacer { workers, balancer, skipper, trace, .. } = pacer;
        workers.run(threads, None);
        let mandatory_end = clock::seconds();
        workers.run(threads, Some((skipper, mandatory_end + balancer.prepare_time(mandatory_end))));
        let mut work_list = workers.work_list();
        if let Some(trace) = trace {
            let host = self.shared.host()?;
            for span in &work_list.spans {
                let label = host.catalog.pool.get(span.visual).map_or("", |entry| &entry.label);
                trace.prepared(span, label);
            }
        }
        work_list.clear();
        Ok(mandatory_end)
    }

    /// Prepares the held frame, and returns the time at which the mandatory work ended. Only with
    /// `measured` may it skip work, and it then notes the times there.
    pub fn prepare_frame(&self, pacer: &mut Pacer, measured: Option<&mut Measured>) -> Result<f64> {
        let renderer = self.render.renderer()?;
        let has_work = match &renderer.held {
            Some(frame) => self.collect_prepare_work(
                pacer,
                frame,
                renderer.device.as_ref(),
                measured.is_some(),
            )?,
            None => false,
        };
        drop(renderer);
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
