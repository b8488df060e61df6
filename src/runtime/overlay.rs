//! What kakan itself writes on top of a frame: the counters, and the errors of watched files.

use std::time::{Duration, Instant};

use glam::Vec4;

use super::stage::Stage;
use crate::{
    abi,
    error::{Error, Result},
    frame::{Frame, Recorder, Recording, Target},
    handle::Handle,
    resources::{Capabilities, Device},
    visuals::text::{self, CELL, Pen},
};

const MARGIN: u32 = 8;
const ERROR_PAPER: Vec4 = Vec4::new(0.55, 0.0, 0.0, 0.9);
const STATS_PAPER: Vec4 = Vec4::new(0.0, 0.0, 0.0, 0.7);
/// The frame rate is the mean over this long, so that it can be read.
const RATE_PERIOD: Duration = Duration::from_millis(500);

pub struct Overlay {
    recorder: Recorder,
    pub recording: Recording,
    /// When this period began, and the frames until then.
    period: Option<(Instant, u64)>,
    seconds_per_frame: Option<f64>,
}

impl Default for Overlay {
    fn default() -> Self {
        Self {
            recorder: Recorder::new(Handle::NULL),
            recording: Recording::default(),
            period: None,
            seconds_per_frame: None,
        }
    }
}

impl Overlay {
    fn describe(&mut self, stats: &abi::Stats, device: &Capabilities) -> String {
        let (start, frames) = *self.period.get_or_insert_with(|| (Instant::now(), stats.frames));
        if start.elapsed() >= RATE_PERIOD && stats.frames > frames {
            self.seconds_per_frame =
                Some(start.elapsed().as_secs_f64() / (stats.frames - frames) as f64);
            self.period = Some((Instant::now(), stats.frames));
        }
        let rate = self
            .seconds_per_frame
            .map_or("- fps".into(), |time| format!("{:.0} fps, {:.1} ms", 1.0 / time, time * 1e3));
        let abi::Stats { targets, jobs, dropped_jobs, instances, draw_calls, .. } = stats;
        format!(
            "{} on {}\n{rate}\ntargets {targets}, jobs {jobs}, dropped {dropped_jobs}\ninstances {instances}, draws {draw_calls}\nGPU memory {:.1} MiB",
            device.backend.name(),
            device.device_name,
            stats.gpu_bytes as f64 / f64::from(1 << 20)
        )
    }

    /// Records a target on the first surface that the frame draws to, and says whether it did.
    pub fn record<'a>(
        &mut self,
        frame: &Frame,
        stage: &Stage,
        stats: Option<abi::Stats>,
        errors: impl Iterator<Item = &'a Error>,
    ) -> Result<bool> {
        self.period.take_if(|_| stats.is_none());
        let (store, stats) =
            (&stage.store, stats.map(|stats| self.describe(&stats, stage.backend.capabilities())));
        let mut notices = stats
            .iter()
            .map(|text| (text.as_str(), STATS_PAPER))
            .chain(errors.map(|error| (error.message(), ERROR_PAPER)))
            .peekable();
        let surface = notices
            .peek()
            .and_then(|_| frame.targets().find_map(|target| target.surface.non_null()));
        let Some((surface, (width, height))) =
            surface.and_then(|handle| Some((handle, store.surfaces.get(handle).ok()?.shape.size)))
        else {
            return Ok(false);
        };
        self.recorder.reset();
        self.recorder.new_target(Target { surface, ..Target::labelled("kakan's overlay") })?;
        let scale = (height / 900).max(1);
        let columns = (width.saturating_sub(2 * MARGIN) / (CELL.0 * scale)).max(1);
        let mut top = MARGIN;
        for (notice, paper) in notices {
            let position = (MARGIN as i32, top as i32);
            let pen = Pen { position, scale, columns, ink: Vec4::ONE, paper };
            top += text::record(&mut self.recorder, store.names.texture(), notice, pen)?
                * CELL.1
                * scale
                + MARGIN;
            if top >= height {
                break;
            }
        }
        self.recording = self.recorder.take(std::mem::take(&mut self.recording));
        Ok(true)
    }
}
