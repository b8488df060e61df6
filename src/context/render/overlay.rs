//! What kakan itself writes on top of a frame: the counters, the graph and the errors of watched
//! files; and in place of one, the blue screen.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use glam::Vec4;

use super::device_state::DeviceState;
use crate::{
    abi,
    context::snapshot::without_folders,
    error::{Error, Result},
    features::text::{self, CELL, TextStyle},
    frame::{Frame, Label, Recorder, Recording, Target, label_text},
    handle::Handle,
    resources::{Capabilities, Device},
};

const MARGIN: u32 = 8;
/// The most times of targets that are shown.
const MAX_TARGET_LINES: usize = 24;
const ERROR_BACKGROUND: Vec4 = Vec4::new(0.55, 0.0, 0.0, 0.9);
const STATS_BACKGROUND: Vec4 = Vec4::new(0.0, 0.0, 0.0, 0.7);
const LATE_COLOR: Vec4 = Vec4::new(1.0, 0.1, 0.1, 1.0);
const BLUE: Vec4 = Vec4::new(0.0, 0.0, 2.0 / 3.0, 1.0);
/// The frame rate is the mean over this long, so that it can be read.
const RATE_PERIOD: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Overlay {
    recorder: Recorder,
    pub recording: Recording,
    /// The frames of the graph, the latest first.
    pub timings: VecDeque<abi::Timing>,
    /// The latest that have come back: each label with its nanoseconds.
    pub target_times: Vec<(Label, u64)>,
    /// When the current period of the frame rate began, and the frame count then.
    period: Option<(Instant, u64)>,
    seconds_per_frame: Option<f64>,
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
        let mut text = format!(
            "{} on {}\n{rate}\n\
             targets {targets}, jobs {jobs}, dropped {dropped_jobs}\n\
             instances {instances}, draws {draw_calls}\n\
             GPU memory {:.1} MiB",
            device.backend.name(),
            device.device_name,
            stats.gpu_bytes as f64 / f64::from(1 << 20)
        );
        for (label, time) in self.target_times.iter().take(MAX_TARGET_LINES) {
            text += &format!("\nGPU {:6.2} ms {}", *time as f64 / 1e6, label_text(label));
        }
        text
    }

    /// Records a target on the first surface that the frame draws to, and says whether it did.
    pub fn record<'a>(
        &mut self,
        frame: &Frame,
        device: &DeviceState,
        stats: Option<abi::Stats>,
        has_graph: bool,
        errors: impl Iterator<Item = &'a Error>,
    ) -> Result<bool> {
        if stats.is_none() {
            self.period = None;
            self.target_times.clear();
        }
        let store = &device.store;
        let stats = stats.map(|stats| self.describe(&stats, device.backend.capabilities()));
        let stats = stats.map(|text| (text, STATS_BACKGROUND));
        let errors = errors.map(|error| (without_folders(error.message()), ERROR_BACKGROUND));
        let mut notices = stats.into_iter().chain(errors).peekable();
        if !has_graph && notices.peek().is_none() {
            return Ok(false);
        }
        let surface = frame.drawing_targets().find_map(|target| target.surface.non_null());
        let Some(surface) = surface else { return Ok(false) };
        let Ok(found) = store.surfaces.get(surface) else { return Ok(false) };
        let (width, height) = found.shape.size;
        self.recorder.reset();
        self.recorder.new_target(Target { surface, ..Target::labelled("kakan's overlay") })?;
        let scale = (height / 900).max(1);
        let columns = (width.saturating_sub(2 * MARGIN) / (CELL.0 * scale)).max(1);
        let mut top = MARGIN;
        for (notice, paper) in notices {
            let position = (MARGIN as i32, top as i32);
            let style = TextStyle { position, scale, columns, ink: Vec4::ONE, paper };
            let rows = text::record(&mut self.recorder, store.names.texture(), &notice, style)?;
            top += rows * CELL.1 * scale + MARGIN;
            if top >= height {
                break;
            }
        }
        if has_graph {
            text::set_state(&mut self.recorder, store.names.texture())?;
            self.add_graph((width as f32, height as f32), scale as f32)?;
        }
        self.recording = self.recorder.take(std::mem::take(&mut self.recording));
        Ok(true)
    }

    /// A bar for each frame, the latest on the right: logic, prepare work, the commands, and the GPU
    /// or the wait for it. Its foot is red if it was late, and the lines are at 60 and 30 fps.
    fn add_graph(&mut self, (width, height): (f32, f32), scale: f32) -> Result<()> {
        const COLORS: [Vec4; 4] = [
            Vec4::new(0.3, 0.6, 1.0, 1.0),
            Vec4::new(0.3, 0.9, 0.4, 1.0),
            Vec4::new(1.0, 0.8, 0.2, 1.0),
            Vec4::new(0.8, 0.4, 1.0, 1.0),
        ];
        let left = MARGIN as f32;
        let bottom = height - MARGIN as f32;
        let graph_height = 64.0 * scale;
        let graph_width = (240.0 * scale).min(width - 2.0 * left);
        let pixels_per_nanosecond = graph_height * 30e-9;
        text::add_box(
            &mut self.recorder,
            [left, bottom - graph_height, graph_width, graph_height],
            STATS_BACKGROUND,
        )?;
        for (age, timing) in self.timings.iter().enumerate().take((graph_width / scale) as usize) {
            let waited = timing.shown_time.saturating_sub(timing.execute_end_time);
            let logic = timing.arrival_time.saturating_sub(timing.wake_time);
            let spans = [
                if timing.wake_time == 0 { 0 } else { logic },
                timing.prepare_end_time.saturating_sub(timing.arrival_time),
                timing.execute_end_time.saturating_sub(timing.execute_start_time),
                if timing.gpu_duration == 0 { waited } else { timing.gpu_duration.min(waited) },
            ];
            let x = left + graph_width - (age + 1) as f32 * scale;
            let mut top = bottom;
            for (span, color) in spans.into_iter().zip(COLORS) {
                let length =
                    (span as f32 * pixels_per_nanosecond).min(top - (bottom - graph_height));
                top -= length;
                text::add_box(&mut self.recorder, [x, top, scale, length], color)?;
            }
            if timing.missed != 0 || timing.kind != abi::SHOWN_FRAME {
                text::add_box(&mut self.recorder, [x, bottom, scale, 4.0], LATE_COLOR)?;
            }
        }
        for part in [0.5, 1.0] {
            let line = [left, bottom - graph_height * part, graph_width, 1.0];
            text::add_box(&mut self.recorder, line, Vec4::splat(0.6))?;
        }
        Ok(())
    }

    /// Replaces `recording` with this one target and the jobs that `record` gives it.
    pub fn record_target(
        &mut self,
        target: Target,
        record: impl FnOnce(&mut Recorder) -> Result<()>,
    ) -> Result<()> {
        self.recorder.reset();
        self.recorder.new_target(target)?;
        record(&mut self.recorder)?;
        self.recording = self.recorder.take(std::mem::take(&mut self.recording));
        Ok(())
    }

    /// Says whether the surface is there to be drawn to.
    pub fn record_blue_screen(
        &mut self,
        device: &DeviceState,
        surface: Handle,
        lateness: f64,
    ) -> Result<bool> {
        let Ok(found) = device.store.surfaces.get(surface) else { return Ok(false) };
        let (width, height) = found.shape.size;
        let flags = abi::TARGET_CLEAR_COLOR;
        let clear_color = bytemuck::cast(BLUE);
        let target =
            Target { flags, surface, clear_color, ..Target::labelled("kakan's blue screen") };
        let message = format!(
            "The game has stopped sending frames.\n\n\
             Its logic has been silent for {lateness:.1} s.\n\
             This screen goes when it answers."
        );
        let scale = (width / 480).min(height / 270).max(1);
        let longest = message.lines().map(str::len).max().unwrap_or(0) as u32;
        let [x, y] = [(width, longest * CELL.0), (height, 4 * CELL.1)]
            .map(|(room, needed)| (room.saturating_sub(needed * scale) / 2) as i32);
        let style = TextStyle {
            position: (x, y),
            scale,
            columns: (width / (CELL.0 * scale)).max(1),
            ink: Vec4::ONE,
            paper: Vec4::ZERO,
        };
        self.record_target(target, |recorder| {
            text::record(recorder, device.store.names.texture(), &message, style).map(drop)
        })?;
        Ok(true)
    }
}
