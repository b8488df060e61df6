//! Recorders, and the submit that makes a frame of them.
//!
//! A submit takes the recordings, expands their groups, and only then locks the host state to check
//! and queue the frame. So the render thread never waits for an expansion.

mod scaling;

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use rustc_hash::{FxHashMap, FxHashSet};

use self::scaling::Scaler;
use super::{
    features::Features,
    host::HostState,
    recorders,
    shared::{LONGEST_WAIT, Shared},
    tasks::is_in_task,
};
use crate::{
    error::{Notice, Result, ensure, error},
    frame::{Checker, Frame, Recorder, Recording},
    handle::{Handle, Kind},
    os::{
        clock,
        file::AtomicFile,
        heap,
        thread::{ThreadId, lock},
    },
    peak::Peak,
    resources::Names,
    shader::ClipDepth,
};

const MIN_RECORDING_BYTES: usize = 8 << 10;

/// Memory that is used again, so that a steady frame allocates nothing.
#[derive(Default)]
struct Spares {
    frames: Vec<Frame>,
    /// Emptied recordings, by their recorder.
    recordings: FxHashMap<Handle, Vec<Recording>>,
    handles: FxHashSet<Handle>,
    /// Records the pieces of groups.
    expander: Recorder,
    checker: Checker,
    scaler: Scaler,
    peak: Peak,
    /// The number of the last frame before the memory was freed. Frames up to that one are not recycled.
    freed_at: u64,
}

#[derive(Default)]
pub struct SubmitState {
    pub recorders: FxHashSet<Handle>,
    /// Where the next frame that is submitted is to be written.
    pub capture: Option<PathBuf>,
    spares: Spares,
}

impl SubmitState {
    fn recycle(&mut self, mut frame: Frame) {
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

    /// Called for each submitted frame. Long after a large frame, it frees the memory that that one left
    /// behind.
    fn trim(&mut self, frame: &Frame) {
        let mut used = 0;
        let mut room = 0;
        for [used_bytes, capacity] in frame.recordings.iter().map(Recording::bytes) {
            // Each recorder has a little room from the start.
            used += used_bytes + MIN_RECORDING_BYTES;
            room += capacity;
        }
        // A table is never more than twice as large as it once had to be.
        self.spares.peak.record_held(room / 2);
        if !self.spares.peak.should_free(used) {
            return;
        }
        self.spares = Spares { freed_at: frame.number, ..Spares::default() };
        for &recorder in &self.recorders {
            _ = recorders::with(recorder, |recorder| {
                recorder.shrink();
                Ok(())
            });
        }
    }

    /// Numbers and checks a new frame, and takes its deferred jobs.
    fn admit_frame(
        &mut self,
        host: &mut HostState,
        frame: &mut Frame,
        names: &Names,
    ) -> Result<()> {
        let Spares { checker, scaler, .. } = &mut self.spares;
        host.last_frame += 1;
        scaler.scale_texture_targets(host, frame);
        let mut groups = frame.extract_deferred(host.deferred_groups.len())?;
        scaler.scale_surface_targets(host, frame, names)?;
        for group in &mut groups {
            host.check_frame(&mut group.frame, checker, names)?;
        }
        host.check_frame(frame, checker, names)?;
        host.queue.reserve(1)?;
        let reads = heap::try_collect_checked(groups.iter().map(|group| group.frame.resources()))?;
        for (group, reads) in groups.into_iter().zip(reads) {
            host.deferred_groups.add(group, reads, &host.catalog);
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
            let is_new = self.spares.handles.insert(recorder);
            ensure!(is_new, InvalidValue, "recorders[{index}] is listed twice");
        }
        Ok(())
    }
}

pub struct Submitter {
    shared: Arc<Shared>,
    features: Arc<Features>,
    can_capture: bool,
    pub clip_depth: ClipDepth,
    state: Mutex<SubmitState>,
}

impl Drop for Submitter {
    /// Matters only to a context that was never registered. Any other is closed already.
    fn drop(&mut self) {
        self.destroy_recorders();
    }
}

impl Submitter {
    pub fn new(
        shared: Arc<Shared>,
        features: Arc<Features>,
        can_capture: bool,
        clip_depth: ClipDepth,
    ) -> Self {
        Self { shared, features, can_capture, clip_depth, state: Mutex::default() }
    }

    pub fn lock(&self) -> MutexGuard<'_, SubmitState> {
        lock(&self.state)
    }

    pub fn create_recorder(&self) -> Result<Handle> {
        let mut state = self.lock();
        self.shared.check_open()?;
        let recorder = recorders::create(self.shared.handle.tag(), &self.shared.device_features)?;
        state.recorders.insert(recorder);
        Ok(recorder)
    }

    pub fn destroy_recorder(&self, recorder: Handle) -> Result<()> {
        let mut state = self.lock();
        state.check_recorder(self.shared.handle.tag(), recorder)?;
        state.recorders.remove(&recorder);
        state.spares.recordings.remove(&recorder);
        recorders::destroy(recorder);
        Ok(())
    }

    pub fn destroy_recorders(&self) {
        for recorder in self.lock().recorders.drain() {
            recorders::destroy(recorder);
        }
    }

    /// Has the next frame that is submitted written to `path`.
    pub fn capture(&self, path: PathBuf) -> Result<()> {
        ensure!(
            self.can_capture,
            NotRetained,
            "a capture needs a context created with KAKAN_CONTEXT_RETAIN"
        );
        self.lock().capture = Some(AtomicFile::new(path)?.path.clone());
        Ok(())
    }

    /// Locks the state once the queue has room for a frame, the loop is stopped, or the time is up.
    fn wait_for_room(&self, timeout: Duration) -> Result<MutexGuard<'_, SubmitState>> {
        let mut host = self.shared.host()?;
        let is_render_thread = host.render_thread == ThreadId::current() || is_in_task();
        let timeout = match (is_render_thread, host.has_rendered) {
            // Only this thread would make room, so waiting would be for ever.
            (true, true) => Duration::ZERO,
            (_, false) => timeout.min(LONGEST_WAIT),
            (false, true) => timeout,
        };
        let end = clock::seconds() + timeout.as_secs_f64();
        let is_over = |host: &HostState| host.queue.has_room_for_frame() || host.logic.is_stopped;
        loop {
            drop(self.shared.wait(host, clock::until(end), is_over)?);
            let state = self.lock();
            host = self.shared.host()?;
            // Another thread's submit may have taken the room meanwhile.
            if is_over(&host) || clock::seconds() >= end {
                return Ok(state);
            }
        }
    }

    pub fn submit(
        &self,
        recorders: impl Iterator<Item = Handle> + Clone,
        timeout: Duration,
    ) -> Result<()> {
        let state = &mut *self.wait_for_room(timeout)?;
        state.check_recorders(self.shared.handle.tag(), recorders.clone())?;
        let mut host = self.shared.host()?;
        if !host.queue.has_room_for_frame() {
            host.logic.check_running()?;
            return Err(error!(Busy, "the queue is full of frames; render one first"));
        }
        for finished in host.finished_frames.drain(..) {
            state.recycle(finished);
        }
        let number = host.last_frame + 1;
        drop(host);

        // The features stay locked until the frame has claimed its pieces, so that no piece is
        // destroyed first.
        let mut features = self.features.lock();
        features.before_submit()?;
        let mut frame = state.spares.frames.pop().unwrap_or_default();
        frame.number = number;
        for handle in recorders {
            let spare = state.spares.recordings.get_mut(&handle).and_then(Vec::pop);
            let take = |recorder: &mut Recorder| Ok(recorder.take(spare.unwrap_or_default()));
            frame.recordings.push(recorders::with(handle, take)?);
            if self.shared.debug {
                self.shared.check_handovers(handle, recorders::take_handovers(handle));
            }
        }
        let expander = &mut state.spares.expander;
        let expanded = frame.recordings.iter_mut().try_for_each(|recording| {
            expander.expand_groups(recording, self.clip_depth, |job| features.expand(job))
        });

        let mut host = self.shared.host()?;
        let names = &self.shared.names;
        let admitted = expanded.and_then(|()| state.admit_frame(&mut host, &mut frame, names));
        if let Err(error) = admitted {
            state.recycle(frame);
            return Err(error);
        }
        frame.capture = state.capture.take();
        if let Some(message) = state.spares.scaler.take_notice() {
            self.shared.events.push(Notice::Info(message).into());
        }
        state.trim(&frame);
        host.edit_buffers.trim();
        host.queue.push_frame(frame);
        host.logic.note_submit();
        self.shared.changed.notify_all();
        Ok(())
    }
}
