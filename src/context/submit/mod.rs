//! Recorders, and the submit that makes a frame of them.

pub mod scaling;

use std::time::Duration;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Context,
    frame_loop::{Scaler, is_in_task},
    host::{HostState, catalog::Claims},
    recorders,
};
use crate::{
    context::{
        built_in::BuiltIns,
        snapshot::{Command, Edit},
    },
    error::{Notice, Result, ensure},
    frame::{Checker, Frame, Recording},
    handle::{Handle, Kind},
    os::{heap, thread::ThreadId},
    peak::Peak,
    resources::Names,
};

/// How long a call waits for a render thread that may not exist, or may be waiting for this one.
pub const LONGEST_WAIT: Duration = Duration::from_secs(2);

const LEAST_RECORDING_BYTES: usize = 8 << 10;

/// Memory that frames have finished with, so that a steady one allocates nothing.
#[derive(Default)]
pub struct Spares {
    frames: Vec<Frame>,
    /// By their recorders.
    recordings: FxHashMap<Handle, Vec<Recording>>,
    handles: FxHashSet<Handle>,
    pub scaler: Scaler,
    peak: Peak,
    /// The number of the last frame before the memory was freed. Those up to it are not kept.
    freed_at: u64,
}

impl HostState {
    pub fn recycle(&mut self, mut frame: Frame) {
        if frame.number <= self.spares.freed_at {
            return;
        }
        for recording in frame.recordings.drain(..) {
            if self.recorders.contains(&recording.recorder) {
                self.spares.recordings.entry(recording.recorder).or_default().push(recording);
            }
        }
        self.spares.frames.push(frame);
    }

    /// For each frame that is submitted. Long after a large one, it frees what that has left behind.
    fn trim(&mut self, frame: &Frame) {
        self.edit_buffers.trim();
        let [used, room] = frame
            .recordings
            .iter()
            .map(Recording::bytes)
            .fold([0; 2], |sum, bytes| [sum[0] + bytes[0], sum[1] + bytes[1]]);
        let Spares { peak, .. } = &mut self.spares;
        // A table is never more than twice as large as it once had to be.
        peak.note_held(room / 2);
        // Each recorder has a little room from the start.
        if !peak.has_passed(used + frame.recordings.len() * LEAST_RECORDING_BYTES) {
            return;
        }
        self.spares = Spares { freed_at: frame.number, ..Spares::default() };
        self.checker = Checker::default();
        for &recorder in &self.recorders {
            _ = recorders::with(recorder, |recorder| {
                recorder.shrink();
                Ok(())
            });
        }
    }

    /// Claims what the frame uses. It gets the number of the latest.
    pub fn check_frame(&mut self, frame: &mut Frame, names: &Names) -> Result<()> {
        frame.number = self.last_frame;
        let (catalog, check_name) = (&mut self.catalog, names.checker());
        let mut claims =
            Claims { catalog, frame: frame.number, check_name, built_ins: Default::default() };
        self.checker.check(frame, &mut claims)?;
        // So that it is not compiled just when the GPU is late.
        let upscale = if frame.is_scalable { BuiltIns::UPSCALE.0 } else { 0 };
        frame.built_ins = claims.built_ins.0 | upscale;
        Ok(())
    }

    /// Numbers and checks a new frame, and takes its deferred jobs.
    fn admit_frame(&mut self, frame: &mut Frame, names: &Names) -> Result<()> {
        self.last_frame += 1;
        self.scale_texture_targets(frame);
        let mut deferred_groups = frame.extract_deferred(self.deferred_groups.len())?;
        self.scale_surface_targets(frame, names)?;
        deferred_groups
            .iter_mut()
            .map(|deferred_group| &mut deferred_group.frame)
            .chain([frame])
            .try_for_each(|frame| self.check_frame(frame, names))?;
        let reads = heap::try_gather(
            deferred_groups.iter().map(|deferred_group| deferred_group.frame.resources()),
        )?;
        for (deferred_group, reads) in deferred_groups.into_iter().zip(reads) {
            self.deferred_groups.add(deferred_group, reads, &self.catalog);
        }
        Ok(())
    }

    fn check_recorder(&self, tag: u16, recorder: Handle) -> Result<()> {
        recorder.expect(&[Kind::Recorder])?.expect_tag(tag)?;
        if self.recorders.contains(&recorder) { Ok(()) } else { Err(recorder.stale()) }
    }

    fn check_recorders(&mut self, tag: u16, recorders: impl Iterator<Item = Handle>) -> Result<()> {
        self.spares.handles.clear();
        for (index, recorder) in recorders.enumerate() {
            self.check_recorder(tag, recorder)
                .map_err(|error| error.about(format_args!("recorders[{index}]")))?;
            ensure!(
                self.spares.handles.insert(recorder),
                InvalidValue,
                "recorders[{index}] is listed twice"
            );
        }
        Ok(())
    }
}

impl Context {
    pub fn create_recorder(&self) -> Result<Handle> {
        let mut host = self.host()?;
        let recorder = recorders::create(self.handle.tag())?;
        host.recorders.insert(recorder);
        Ok(recorder)
    }

    pub fn destroy_recorder(&self, recorder: Handle) -> Result<()> {
        let mut host = self.host()?;
        host.check_recorder(self.handle.tag(), recorder)?;
        host.recorders.remove(&recorder);
        host.spares.recordings.remove(&recorder);
        recorders::destroy(recorder);
        Ok(())
    }

    pub fn submit(
        &self,
        recorders: impl Iterator<Item = Handle> + Clone,
        timeout: Duration,
    ) -> Result<()> {
        let host = self.host()?;
        let timeout =
            match (host.render_thread == ThreadId::current() || is_in_task(), host.has_rendered) {
                // Only this thread would make room, so waiting would be for ever.
                (true, true) => Duration::ZERO,
                (_, false) => timeout.min(LONGEST_WAIT),
                (false, true) => timeout,
            };
        let mut guard = self
            .wait(host, timeout, |host| host.queue.has_room_for_frame() || host.logic.is_stopped)?;
        let host = &mut *guard;
        host.check_recorders(self.handle.tag(), recorders.clone())?;
        if !host.queue.has_room_for_frame() {
            host.logic.check_running()?;
        }
        ensure!(
            host.queue.has_room_for_frame(),
            Busy,
            "the queue is full of frames; render one first"
        );

        self.upload_cells(host)?;
        host.send_voxels()?;
        host.queue.reserve(host.edited_maps.len() + 1)?;
        let mut frame = host.spares.frames.pop().unwrap_or_default();
        frame.number = host.last_frame + 1;
        let mut rewritten = Ok(());
        for handle in recorders {
            let spare = host.spares.recordings.get_mut(&handle).and_then(Vec::pop);
            let recording = recorders::with(handle, |recorder| {
                if rewritten.is_ok() {
                    rewritten = host
                        .expand_worlds(recorder)
                        .and_then(|()| host.expand_volumes(recorder))
                        .and_then(|()| host.dress_figures(recorder, &self.names));
                }
                Ok(recorder.take(spare.unwrap_or_default()))
            })?;
            frame.recordings.push(recording);
            if self.debug {
                self.check_handovers(host, handle, recorders::take_handovers(handle));
            }
        }
        if let Err(error) = rewritten.and_then(|()| host.admit_frame(&mut frame, &self.names)) {
            host.recycle(frame);
            return Err(error);
        }
        for map in host.edited_maps.drain() {
            let changes = host.catalog.tilemap(map)?.0.take_changes();
            host.queue.push(Command::Edit(map, Edit::Tilemap(changes)));
        }
        frame.capture = host.capture.take();
        if let Some(message) = host.spares.scaler.take_notice() {
            self.events.push(Notice::Info(message).into());
        }
        host.trim(&frame);
        host.queue.push_frame(frame);
        host.logic.note_submit();
        self.changed.notify_all();
        Ok(())
    }
}
