//! Where the render thread leaves a wake-up for the logic thread.

use std::time::Duration;

use crate::{
    abi,
    context::{
        hot_swap,
        shared::{LONGEST_WAIT, Shared},
        snapshot::Pacing,
        tasks::is_in_task,
    },
    error::{Result, ensure},
    os::{clock, thread::ThreadId},
};

pub struct LogicThread {
    pub pacing: Pacing,
    pub is_stopped: bool,
    pub is_suspended: bool,
    /// The wake-up that the logic thread has yet to take. A submit cancels it, since that frame will do
    /// instead.
    pub wake: Option<abi::Wake>,
    /// The scale and the quality of the last wake-up that was taken.
    pub scale: f32,
    pub quality: f32,
    /// When that wake-up was taken, until the render thread takes its frame.
    pub woke: Option<f64>,
    /// When the last frame was submitted.
    pub submitted: f64,
    /// The seconds that turns have waited for a frame since the last submit.
    pub lateness: f64,
    /// The time up to which `lateness` is counted.
    pub counted_to: Option<f64>,
}

impl Default for LogicThread {
    fn default() -> Self {
        Self {
            pacing: Pacing::DEFAULT,
            is_stopped: false,
            is_suspended: false,
            wake: None,
            scale: 1.0,
            quality: 1.0,
            woke: None,
            submitted: 0.0,
            lateness: 0.0,
            counted_to: None,
        }
    }
}

impl LogicThread {
    pub fn check_running(&self) -> Result<()> {
        ensure!(!self.is_stopped, Stopped, "the frame loop is stopped");
        Ok(())
    }

    /// Whether the logic thread has been given a wake-up whose frame has not been taken.
    pub fn has_wake(&self) -> bool {
        self.wake.is_some() || self.woke.is_some()
    }

    pub fn note_submit(&mut self) {
        self.submitted = clock::seconds();
        self.wake = None;
        self.lateness = 0.0;
        self.counted_to = None;
    }
}

impl Shared {
    pub fn wait_for_wake(&self, timeout: Duration) -> Result<Option<abi::Wake>> {
        let start = clock::seconds();
        let mut host = self.host()?;
        loop {
            // No turn comes while the render thread waits, unless another thread takes over.
            let blocks_turns =
                is_in_task() || host.has_rendered && host.render_thread == ThreadId::current();
            let timeout = if blocks_turns { timeout.min(LONGEST_WAIT) } else { timeout };
            let end = start + timeout.as_secs_f64();
            let logic = &mut host.logic;
            let now = clock::seconds();
            logic.check_running()?;
            if let Some(wake) = logic.wake.take() {
                logic.scale = wake.scale;
                logic.quality = wake.quality;
                logic.woke = Some(now);
                return Ok(Some(wake));
            }
            if now >= end {
                return Ok(None);
            }
            hot_swap::check_not_interrupted()?;
            host = self.wait_for_signal(host, &self.woken, clock::until(end))?;
        }
    }

    pub fn configure_pacing(&self, pacing: Pacing) -> Result<()> {
        let logic = &mut self.host()?.logic;
        logic.pacing = pacing;
        logic.scale = pacing.most_scale;
        Ok(())
    }

    pub fn set_stopped(&self, is_stopped: bool) -> Result<()> {
        let mut host = self.host()?;
        host.logic.is_stopped = is_stopped;
        host.logic.note_submit();
        drop(host);
        self.wake_all();
        Ok(())
    }

    pub fn set_suspended(&self, is_suspended: bool) -> Result<()> {
        let logic = &mut self.host()?.logic;
        logic.is_suspended = is_suspended;
        logic.lateness = 0.0;
        logic.counted_to = None;
        Ok(())
    }
}
