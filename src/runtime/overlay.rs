//! What kakan itself writes on top of a frame: the errors of watched files.

use glam::Vec4;

use crate::{
    error::{Error, Result},
    frame::{Frame, Recorder, Recording, Target},
    handle::Handle,
    resources::Store,
    visuals::text::{self, CELL, Pen},
};

const MARGIN: u32 = 8;
const ERROR_PAPER: Vec4 = Vec4::new(0.55, 0.0, 0.0, 0.9);

pub struct Overlay {
    recorder: Recorder,
    pub recording: Recording,
}

impl Default for Overlay {
    fn default() -> Self {
        Self { recorder: Recorder::new(Handle::NULL), recording: Recording::default() }
    }
}

impl Overlay {
    /// Records a target on the first surface that the frame draws to, and says whether it did.
    pub fn record<'a>(
        &mut self,
        frame: &Frame,
        store: &Store,
        errors: impl Iterator<Item = &'a Error>,
    ) -> Result<bool> {
        let mut errors = errors.peekable();
        let surface = errors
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
        for error in errors {
            let position = (MARGIN as i32, top as i32);
            let pen = Pen { position, scale, columns, ink: Vec4::ONE, paper: ERROR_PAPER };
            top += text::record(&mut self.recorder, store.names.texture(), error.message(), pen)?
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
