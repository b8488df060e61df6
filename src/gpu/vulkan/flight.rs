//! Frames in flight. Each slot has a command buffer and everything that must outlive it; the CPU
//! fills one while the GPU works on the other, and waits only to take a slot back.

use std::sync::Arc;

use ash::vk;
use gpu_allocator::MemoryLocation;

use super::{
    descriptors::SetPools,
    device::{Gpu, Owned},
    failure,
    memory::Buffer,
};
use crate::{
    error::{Error, Result, error},
    peak::{Peak, WINDOW_FRAMES},
};

pub const SLOTS: usize = 2;
const STAGING_BLOCK: usize = 1 << 20;
/// Uploads and retired objects past these bounds are submitted without waiting for a frame.
const MAX_STAGED: usize = 32 << 20;
const MAX_RETIRED_BYTES: usize = 64 << 20;
/// What any retired object counts as at least, so that their number is bounded too.
const LEAST_RETIRED_BYTES: usize = 64 << 10;
/// A host may destroy any number of objects in a row. At this many, a slot is given up for the next.
const MAX_RETIRED: usize = 16_384;
/// About what a driver takes for the commands of one draw.
const DRAW_BYTES: usize = 128;

/// What recent frames have needed. A slot frees what it has far too much of when it is next begun.
#[derive(Default)]
struct Peaks {
    stream: Peak,
    sets: Peak,
    commands: Peak,
    staging: Peak,
}

pub struct Slot {
    pub commands: vk::CommandBuffer,
    pool: Owned<vk::CommandPool>,
    fence: Owned<vk::Fence>,
    is_submitted: bool,
    /// The number of its latest submit.
    submit: u64,
    /// The frame's uniforms and instances.
    pub stream: Option<Buffer>,
    pub sets: SetPools,
    /// The most that its command pool has had to hold.
    command_bytes: usize,
    /// The latest staging block, and how much of it is used.
    staging: Option<(Buffer, usize)>,
    staged: usize,
    retired: Vec<Box<dyn Send>>,
    retired_bytes: usize,
}

impl Slot {
    fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let pool = vk::CommandPoolCreateInfo::default()
            .queue_family_index(gpu.family)
            .flags(vk::CommandPoolCreateFlags::TRANSIENT);
        // SAFETY: the infos are complete, and the command buffer is freed with its pool.
        unsafe {
            let pool = gpu.own(gpu.create_command_pool(&pool, None))?;
            let buffers = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool.raw)
                .command_buffer_count(1);
            Ok(Self {
                commands: gpu.allocate_command_buffers(&buffers).map_err(failure)?[0],
                pool,
                fence: gpu.own(gpu.create_fence(&Default::default(), None))?,
                is_submitted: false,
                submit: 0,
                stream: None,
                sets: SetPools::default(),
                command_bytes: 0,
                staging: None,
                staged: 0,
                retired: Vec::new(),
                retired_bytes: 0,
            })
        }
    }

    fn wait(&mut self, gpu: &Gpu) -> Result<()> {
        if self.is_submitted {
            // SAFETY: the fence was submitted, so it will be signalled, and then nothing uses it.
            unsafe {
                gpu.wait_for_fences(&[self.fence.raw], true, u64::MAX).map_err(failure)?;
                gpu.reset_fences(&[self.fence.raw]).map_err(failure)?;
            }
            self.is_submitted = false;
        }
        self.retired.clear();
        self.retired.shrink_to(MAX_RETIRED_BYTES / LEAST_RETIRED_BYTES);
        self.retired_bytes = 0;
        Ok(())
    }
}

pub struct FramesInFlight {
    gpu: Arc<Gpu>,
    slots: [Slot; SLOTS],
    /// The slot that is recording, or else the one submitted last.
    index: usize,
    is_recording: bool,
    /// Once a submit has failed, the images are not in the layouts that they remember.
    lost: Option<Error>,
    peaks: Peaks,
    /// The number of submits when a staging block was last freed for lack of use.
    staging_freed_at: Option<u64>,
    /// Whether a block was soon needed again. Until that happens, uploads are taken for a load
    /// that is over, and their block is freed at once.
    uploads_recur: bool,
    pub submits: u64,
    pub idle_waits: u64,
}

impl FramesInFlight {
    pub fn new(gpu: &Arc<Gpu>) -> Result<Self> {
        let slots = [Slot::new(gpu)?, Slot::new(gpu)?];
        Ok(Self {
            gpu: gpu.clone(),
            slots,
            index: 0,
            is_recording: false,
            lost: None,
            peaks: Peaks::default(),
            staging_freed_at: None,
            uploads_recur: false,
            submits: 0,
            idle_waits: 0,
        })
    }

    pub fn index(&self) -> usize {
        self.index
    }

    /// The slot to record into, begun if need be.
    pub fn slot(&mut self) -> Result<&mut Slot> {
        self.check()?;
        if !self.is_recording {
            let next = (self.index + 1) % SLOTS;
            self.slots[next].wait(&self.gpu)?;
            self.reset_staging(next);
            let slot = &mut self.slots[next];
            slot.sets.reset(&self.gpu, &self.peaks.sets)?;
            slot.stream.take_if(|stream| self.peaks.stream.is_oversized(stream.size));
            let mut reset = vk::CommandPoolResetFlags::empty();
            if self.peaks.commands.is_oversized(slot.command_bytes) {
                reset = vk::CommandPoolResetFlags::RELEASE_RESOURCES;
                slot.command_bytes = 0;
            }
            let begin = vk::CommandBufferBeginInfo::default()
                .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            // SAFETY: the GPU has finished with the slot's commands.
            unsafe {
                self.gpu.reset_command_pool(slot.pool.raw, reset).map_err(failure)?;
                self.gpu.begin_command_buffer(slot.commands, &begin).map_err(failure)?;
            }
            self.index = next;
            self.is_recording = true;
        }
        Ok(&mut self.slots[self.index])
    }

    /// Empties the staging block of a slot that the GPU has finished, or frees it.
    fn reset_staging(&mut self, index: usize) {
        let slot = &mut self.slots[index];
        let staged = std::mem::take(&mut slot.staged);
        self.peaks.staging.note(staged);
        let needed = if self.uploads_recur { self.peaks.staging.bytes() } else { staged };
        let Some((block, used)) = &mut slot.staging else { return };
        *used = 0;
        if needed == 0 || block.size > needed.saturating_mul(8).max(STAGING_BLOCK) {
            slot.staging = None;
            self.staging_freed_at = (!self.uploads_recur).then_some(self.submits);
            self.uploads_recur = false;
        }
    }

    /// Takes note of what the frame that has just been recorded needed.
    pub fn note_frame(&mut self, stream_bytes: usize, draws: usize) {
        let slot = &mut self.slots[self.index];
        slot.command_bytes = slot.command_bytes.max(draws * DRAW_BYTES);
        self.peaks.stream.note(stream_bytes);
        self.peaks.sets.note(slot.sets.used_bytes());
        self.peaks.commands.note(draws * DRAW_BYTES);
    }

    fn check(&self) -> Result<()> {
        self.lost.clone().map_or(Ok(()), Err)
    }

    /// Moves on to the next slot if this one holds too much, which frees what that slot has retired.
    pub fn make_room(&mut self) -> Result<()> {
        let current = &self.slots[self.index];
        if current.staged > MAX_STAGED || current.retired_bytes > MAX_RETIRED_BYTES {
            self.submit(&[], &[])?;
        }
        self.slot().map(drop)
    }

    /// Copies `bytes` to where the slot's commands can read them, and gives the buffer and offset.
    pub fn stage(&mut self, bytes: &[u8]) -> Result<(vk::CommandBuffer, vk::Buffer, u64)> {
        self.make_room()?;
        let slot = &mut self.slots[self.index];
        if slot.staging.as_ref().is_none_or(|(block, used)| used + bytes.len() > block.size) {
            if let Some(freed_at) = self.staging_freed_at.take() {
                self.uploads_recur = self.submits - freed_at < WINDOW_FRAMES.into();
            }
            let size = (slot.staged * 2).clamp(STAGING_BLOCK, MAX_STAGED).max(bytes.len());
            let block = Buffer::new(
                &self.gpu,
                size,
                vk::BufferUsageFlags::TRANSFER_SRC,
                // `CpuToGpu` would take the GPU's own mappable memory, often a mere 256 MiB.
                MemoryLocation::GpuToCpu,
            )?;
            if let Some(full) = slot.staging.replace((block, 0)) {
                slot.retired.push(Box::new(full));
            }
        }
        let (block, used) = slot.staging.as_mut().expect("a block was just made");
        let offset = *used;
        block.mapped()[offset..][..bytes.len()].copy_from_slice(bytes);
        *used = (offset + bytes.len()).next_multiple_of(16);
        slot.staged += bytes.len();
        Ok((slot.commands, block.object.raw, offset as u64))
    }

    /// Drops `object` once the GPU has finished all the commands recorded so far.
    pub fn retire(&mut self, object: impl Send + 'static, bytes: usize) {
        if self.slots[self.index].retired.len() >= MAX_RETIRED {
            // After a failure the object waits here, and the next frame reports it.
            _ = self.make_room();
        }
        let slot = &mut self.slots[self.index];
        slot.retired.push(Box::new(object));
        slot.retired_bytes = slot.retired_bytes.saturating_add(bytes.max(LEAST_RETIRED_BYTES));
    }

    /// Submits what was recorded. Its transfers wait for `waits`.
    pub fn submit(&mut self, waits: &[vk::Semaphore], signals: &[vk::Semaphore]) -> Result<()> {
        if !std::mem::take(&mut self.is_recording) {
            return self.check();
        }
        let slot = &mut self.slots[self.index];
        let stages =
            smallvec::SmallVec::<[_; 16]>::from_elem(vk::PipelineStageFlags::TRANSFER, waits.len());
        let commands = [slot.commands];
        let info = vk::SubmitInfo::default()
            .command_buffers(&commands)
            .wait_semaphores(waits)
            .wait_dst_stage_mask(&stages)
            .signal_semaphores(signals);
        // SAFETY: the commands are whole, the fence is reset, and only this thread uses the queue.
        let submitted = unsafe {
            self.gpu
                .end_command_buffer(slot.commands)
                .and_then(|()| self.gpu.queue_submit(self.gpu.queue, &[info], slot.fence.raw))
        };
        self.submits += 1;
        slot.is_submitted = submitted.is_ok();
        slot.submit = self.submits;
        self.lost =
            submitted.err().map(|cause| error!(DeviceLost, "a submit failed with {cause:?}"));
        self.check()
    }

    /// Whether the GPU has finished the submit of this number. It never waits.
    pub fn has_finished(&mut self, submit: u64) -> Result<bool> {
        let Some(slot) = self.slots.iter().find(|slot| slot.is_submitted && slot.submit == submit)
        else {
            self.check()?;
            return Ok(submit <= self.submits);
        };
        // SAFETY: the fence is of this device.
        unsafe { self.gpu.get_fence_status(slot.fence.raw) }.map_err(failure)
    }

    /// Submits, and frees what is retired in each slot that the GPU has finished. It never waits.
    pub fn flush(&mut self) -> Result<()> {
        self.submit(&[], &[])?;
        for slot in &mut self.slots {
            // SAFETY: the fence is of this device.
            let is_done = unsafe { self.gpu.get_fence_status(slot.fence.raw) }.map_err(failure)?;
            if is_done || !slot.is_submitted {
                slot.wait(&self.gpu)?;
            }
        }
        Ok(())
    }

    /// Submits, and waits for kakan's own commands. A host's commands on the same queue may go on.
    pub fn finish(&mut self) -> Result<()> {
        self.submit(&[], &[])?;
        self.slots.iter_mut().try_for_each(|slot| slot.wait(&self.gpu))
    }

    /// Waits for all that was submitted, presents included. What is still recording stays so.
    pub fn wait_idle(&mut self) -> Result<()> {
        self.idle_waits += 1;
        // SAFETY: only this thread uses the queues.
        let wait = |(_, queue)| unsafe { self.gpu.queue_wait_idle(queue) };
        self.gpu.queues().try_for_each(wait).map_err(failure)
    }
}
