//! A plan's occlusion queries and timestamps.

use std::{collections::VecDeque, sync::Arc};

use ash::vk;

use super::{
    device::{Gpu, Owned},
    failure,
    flight::FramesInFlight,
    timer::Clock,
};
use crate::{
    abi,
    error::Result,
    frame::{Label, Plan},
    gpu::{Measurements, measurements::Tally},
};

const KINDS: [vk::QueryType; 2] = [vk::QueryType::OCCLUSION, vk::QueryType::TIMESTAMP];

/// The queries of one plan.
#[derive(Default)]
struct Batch {
    tally: Tally,
    /// For each of `KINDS`, a pool and its size.
    pools: [Option<(Owned<vk::QueryPool>, usize)>; 2],
    /// The number of the submit that has them.
    submit: u64,
}

impl Batch {
    fn pool(&self, kind: usize) -> vk::QueryPool {
        self.pools[kind].as_ref().expect("the plan was counted").0.raw
    }
}

#[derive(Default)]
pub struct Meter {
    /// That of the plan which is being recorded, if it measures anything.
    open: Option<Batch>,
    pending: VecDeque<Batch>,
    spare: Vec<Batch>,
    /// Room for the results of each of `KINDS`.
    values: [Vec<u64>; 2],
    clock: Option<Clock>,
}

/// `commands` must be recording.
impl Meter {
    /// Comes before the plan's first pass. `submit` is the number that the commands will have.
    pub fn start(
        &mut self,
        gpu: &Arc<Gpu>,
        commands: vk::CommandBuffer,
        plan: &Plan,
        submit: u64,
    ) -> Result<()> {
        if !Tally::is_needed(plan) {
            return Ok(());
        }
        self.pending.try_reserve(1)?;
        let mut batch = self.spare.pop().unwrap_or_default();
        let counts = batch.tally.start(plan)?;
        for ((pool, kind), count) in
            batch.pools.iter_mut().zip(KINDS).zip(counts).filter(|each| each.1 > 0)
        {
            let (pool, _) = match pool {
                Some(known) if known.1 >= count => known,
                small => {
                    let size = count.next_power_of_two();
                    let info = vk::QueryPoolCreateInfo::default()
                        .query_type(kind)
                        .query_count(size as u32);
                    // SAFETY: the description is whole. The GPU has finished with the pool that this replaces.
                    small.insert((gpu.own(unsafe { gpu.create_query_pool(&info, None) })?, size))
                }
            };
            // SAFETY: no render pass has begun.
            unsafe { gpu.cmd_reset_query_pool(commands, pool.raw, 0, count as u32) };
        }
        batch.submit = submit;
        self.open = Some(batch);
        Ok(())
    }

    /// The time from here on counts for this label.
    pub fn stamp(&mut self, gpu: &Gpu, commands: vk::CommandBuffer, label: &Label) {
        if let Some(batch) = &mut self.open
            && let Some(number) = batch.tally.stamp(label)
        {
            let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
            // SAFETY: the query was reset, and is written once.
            unsafe { gpu.cmd_write_timestamp(commands, stage, batch.pool(1), number as u32) };
        }
    }

    /// Begins to count for the plan's query with this index, and gives what `cmd_end_query` needs.
    pub fn count(
        &mut self,
        gpu: &Gpu,
        commands: vk::CommandBuffer,
        query: usize,
    ) -> Option<(vk::QueryPool, u32)> {
        let batch = self.open.as_mut()?;
        let number = batch.tally.count(query) as u32;
        let is_precise = gpu.capabilities.has(abi::FEATURE_OCCLUSION_COUNTS);
        let flags = if is_precise { vk::QueryControlFlags::PRECISE } else { Default::default() };
        // SAFETY: the query was reset, and no other is active.
        unsafe { gpu.cmd_begin_query(commands, batch.pool(0), number, flags) };
        Some((batch.pool(0), number))
    }

    /// Ends the plan. One that was not recorded whole reports nothing, but its pools too must outlast the submit.
    pub fn stop(&mut self, gpu: &Gpu, commands: vk::CommandBuffer, is_whole: bool) {
        self.stamp(gpu, commands, &[0; 64]);
        if let Some(mut batch) = self.open.take() {
            if !is_whole {
                batch.tally = Tally::default();
            }
            self.pending.push_back(batch);
        }
    }

    pub fn take(
        &mut self,
        gpu: &Gpu,
        flight: &mut FramesInFlight,
        wait: bool,
        into: &mut Measurements,
    ) -> Result<bool> {
        let Some(submit) = self.pending.front().map(|batch| batch.submit) else { return Ok(false) };
        if wait {
            flight.finish()?;
        }
        let is_finished = flight.has_finished(submit)?;
        let Some(batch) = self.pending.pop_front_if(|_| is_finished) else { return Ok(false) };
        for (kind, (values, count)) in self.values.iter_mut().zip(batch.tally.taken()).enumerate() {
            values.clear();
            values.try_reserve(count)?;
            values.resize(count, 0);
            if count > 0 {
                let flags = vk::QueryResultFlags::TYPE_64;
                // SAFETY: so many queries were written, and their commands have finished.
                unsafe { gpu.get_query_pool_results(batch.pool(kind), 0, values, flags) }
                    .map_err(failure)?;
            }
        }
        let [samples, ticks] = &self.values;
        if !ticks.is_empty() && self.clock.is_none() {
            self.clock = Clock::of(gpu);
        }
        let duration = |at: usize| {
            self.clock.map_or(0, |clock| clock.nanoseconds(ticks[at], ticks[at + 1]) as u64)
        };
        batch.tally.deliver(|at| samples[at], duration, into)?;
        self.spare.push(batch);
        Ok(true)
    }
}
