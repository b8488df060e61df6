//! How long the GPU takes for a frame.

use std::sync::Arc;

use ash::vk::{self, PipelineStageFlags};

use super::device::{Gpu, Owned};

/// What a queue's timestamps mean.
#[derive(Clone, Copy)]
pub struct Clock {
    /// The bits of a timestamp that count, and the nanoseconds of one tick.
    mask: u64,
    tick: f64,
}

impl Clock {
    /// `None` if the queue has no timestamps.
    pub fn of(gpu: &Gpu) -> Option<Self> {
        // SAFETY: the device is of this instance.
        let families =
            unsafe { gpu.instance.raw.get_physical_device_queue_family_properties(gpu.physical) };
        let mask = u64::MAX.checked_shr(64 - families[gpu.family as usize].timestamp_valid_bits)?;
        Some(Self { mask, tick: gpu.properties.limits.timestamp_period.into() })
    }

    pub fn nanoseconds(self, start: u64, end: u64) -> f64 {
        (end.wrapping_sub(start) & self.mask) as f64 * self.tick
    }
}

pub struct Timer {
    pool: Owned<vk::QueryPool>,
    clock: Clock,
    /// Whether the next frame is to be timed, and whether the last one was.
    pub is_wanted: bool,
    is_written: bool,
}

impl Timer {
    /// `None` if the queue has no timestamps.
    pub fn new(gpu: &Arc<Gpu>) -> Option<Self> {
        let info =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        Some(Self {
            clock: Clock::of(gpu)?,
            // SAFETY: the description is whole.
            pool: gpu.own(unsafe { gpu.create_query_pool(&info, None) }).ok()?,
            is_wanted: false,
            is_written: false,
        })
    }

    /// `commands` must be recording, outside a render pass.
    pub fn start(&self, gpu: &Gpu, commands: vk::CommandBuffer) {
        if self.is_wanted {
            // SAFETY: the caller's promise.
            unsafe {
                gpu.cmd_reset_query_pool(commands, self.pool.raw, 0, 2);
                gpu.cmd_write_timestamp(
                    commands,
                    PipelineStageFlags::TOP_OF_PIPE,
                    self.pool.raw,
                    0,
                );
            }
        }
    }

    pub fn stop(&mut self, gpu: &Gpu, commands: vk::CommandBuffer) {
        self.is_written = std::mem::take(&mut self.is_wanted);
        if self.is_written {
            let stage = PipelineStageFlags::BOTTOM_OF_PIPE;
            // SAFETY: `start` has reset the query in these commands.
            unsafe { gpu.cmd_write_timestamp(commands, stage, self.pool.raw, 1) };
        }
    }

    /// The seconds that the last frame took, if it was timed. The GPU must have finished it.
    pub fn take(&mut self, gpu: &Gpu) -> Option<f64> {
        if !std::mem::take(&mut self.is_written) {
            return None;
        }
        let mut ticks = [0_u64; 2];
        let flags = vk::QueryResultFlags::TYPE_64;
        // SAFETY: both queries were written, and there is room for them.
        unsafe { gpu.get_query_pool_results(self.pool.raw, 0, &mut ticks, flags) }.ok()?;
        Some(self.clock.nanoseconds(ticks[0], ticks[1]) / 1e9)
    }
}
