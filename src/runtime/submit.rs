//! Recorders, and the submit that makes a frame of them.

use std::time::Duration;

use super::{Context, catalog::Claims, context::Front, recorders};
use crate::{
    error::{Result, ensure},
    frame::{Frame, Recording},
    handle::{Handle, Kind},
    os::thread::ThreadId,
    resources::Names,
    snapshot::{Command, Edit},
};

/// How long a call waits for a render thread that may not exist, or may be waiting for this one.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);

/// Memory that frames have finished with, so that a steady one allocates nothing.
#[derive(Default)]
pub(super) struct Spares {
    frames: Vec<Frame>,
    recordings: Vec<Recording>,
    handles: Vec<Handle>,
}

impl Front {
    pub fn recycle(&mut self, mut frame: Frame) {
        let still_wanted =
            frame.recordings.drain(..).filter(|each| self.recorders.contains(&each.recorder));
        self.spares.recordings.extend(still_wanted);
        self.spares.frames.push(frame);
    }

    /// Numbers the frame, and claims what it uses.
    pub fn check_frame(&mut self, frame: &mut Frame, names: &Names) -> Result<()> {
        self.last_frame += 1;
        frame.number = self.last_frame;
        let (catalog, check_name) = (&mut self.catalog, names.checker());
        let mut claims =
            Claims { catalog, frame: frame.number, check_name, built_ins: Default::default() };
        self.checker.check(frame, &mut claims)?;
        frame.built_ins = claims.built_ins.0;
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
                !self.spares.handles.contains(&recorder),
                InvalidValue,
                "recorders[{index}] is listed twice"
            );
            self.spares.handles.push(recorder);
        }
        Ok(())
    }
}

impl Context {
    pub fn create_recorder(&self) -> Result<Handle> {
        let mut front = self.front()?;
        let recorder = recorders::create(self.handle.tag())?;
        front.recorders.insert(recorder);
        Ok(recorder)
    }

    pub fn destroy_recorder(&self, recorder: Handle) -> Result<()> {
        let mut front = self.front()?;
        front.check_recorder(self.handle.tag(), recorder)?;
        front.recorders.remove(&recorder);
        front.spares.recordings.retain(|spare| spare.recorder != recorder);
        recorders::destroy(recorder);
        Ok(())
    }

    pub fn submit(
        &self,
        recorders: impl Iterator<Item = Handle> + Clone,
        timeout: Duration,
    ) -> Result<()> {
        let front = self.front()?;
        let timeout = match (front.render_thread == ThreadId::current(), front.has_rendered) {
            // Only this thread would make room, so waiting would be for ever.
            (true, true) => Duration::ZERO,
            (_, false) => timeout.min(PATIENCE),
            (false, true) => timeout,
        };
        let mut guard = self.wait(front, timeout, |front| front.queue.has_room_for_frame())?;
        let front = &mut *guard;
        front.check_recorders(self.handle.tag(), recorders.clone())?;
        ensure!(
            front.queue.has_room_for_frame(),
            Busy,
            "the queue is full of frames; render one first"
        );

        self.upload_cells(front)?;
        let (mut frame, mut expanded) = (front.spares.frames.pop().unwrap_or_default(), Ok(()));
        for handle in recorders {
            let spares = &mut front.spares.recordings;
            let spare = spares
                .iter()
                .position(|spare| spare.recorder == handle)
                .map(|at| spares.swap_remove(at));
            frame.recordings.push(recorders::with(handle, |recorder| {
                expanded = std::mem::replace(&mut expanded, Ok(()))
                    .and_then(|()| front.expand_worlds(recorder));
                Ok(recorder.take(spare.unwrap_or_default()))
            })?);
            if self.debug {
                self.check_handovers(front, handle, recorders::take_handovers(handle));
            }
        }
        if let Err(error) = expanded.and_then(|()| front.check_frame(&mut frame, &self.names)) {
            front.recycle(frame);
            return Err(error);
        }
        for map in front.edited_maps.drain() {
            let changes = front.catalog.tilemap(map)?.0.take_changes();
            front.queue.push(Command::Edit(map, Edit::Tilemap(changes)));
        }
        frame.capture = front.capture.take();
        front.queue.push_frame(frame);
        self.changed.notify_all();
        Ok(())
    }
}
