//! Showing the last frame again, and the blue screen that covers it for a while.
//!
//! A surface keeps its picture, so a replay usually only presents that again: it is then the same pixel for
//! pixel, whatever has been edited since. The frame is drawn a second time only if the picture is not there to
//! be shown: the surface is a framebuffer of the host's, or has a new size, or its device was lost.
//! For those cases the queue sets aside the edits of what the frame uses, until the next frame comes.

use super::renderer::{Renderer, device_of, execute};
use crate::{
    context::{built_in::BuiltIns, upscale},
    error::Result,
    frame::{Frame, Target, TextureUse},
    handle::Handle,
    os::window::Window,
    resources::{Filter, Sampling, Surface},
};

fn is_hosts_framebuffer(surface: &Surface) -> bool {
    matches!(surface.shape.window, Some(Window::GlFramebuffer(_)))
}

impl Renderer {
    /// Says whether there was a frame to show again.
    pub fn replay(&mut self) -> Result<bool> {
        self.remove_blue_screen()?;
        let Some(frame) = &self.held else { return Ok(false) };
        let device = device_of(&mut self.device)?;
        let surfaces =
            || frame.targets().filter_map(|target| device.store.surfaces.find(target.surface));
        if self.is_blank {
            return self.draw(None);
        }
        if !self.is_picture_kept || surfaces().any(is_hosts_framebuffer) {
            let redrawn = frame.overwritten_textures()?;
            return self.draw(Some(&redrawn));
        }
        self.side_planner.clear();
        let shown = surfaces().filter(|surface| !surface.shape.is_empty());
        self.side_planner.show(shown.map(|surface| surface.id));
        device.execute(self.side_planner.plan(), &|_| {})?;
        self.frames += 1;
        Ok(true)
    }

    /// Draws on the surfaces of the held frame, or else on `first`, and says whether there was any.
    pub fn draw_blue_screen(&mut self, first: Handle, lateness: f64) -> Result<bool> {
        let targets = self.held.iter().flat_map(Frame::targets);
        let mut surfaces: Vec<Handle> =
            targets.filter_map(|target| target.surface.non_null()).collect();
        if surfaces.is_empty() {
            surfaces.extend(first.non_null());
        }
        surfaces.sort_unstable();
        surfaces.dedup();
        let device = device_of(&mut self.device)?;
        device.create_built_ins(BuiltIns::TEXT)?;
        let mut has_drawn = false;
        for surface in surfaces {
            if !self.overlay.record_blue_screen(device, surface, lateness)? {
                continue;
            }
            let mut frame = Frame::default();
            if !self.covered.contains(&surface) {
                self.covered.push(surface);
                frame = Frame::covering(surface);
            }
            let run = |frame: &Frame| execute(&mut self.side_planner, device, frame, None, None);
            frame.with_overlay(&mut self.overlay.recording, run)?;
            has_drawn = true;
        }
        Ok(has_drawn)
    }

    /// Puts back the pictures that the blue screen has covered, since the next frame need not clear them.
    pub fn remove_blue_screen(&mut self) -> Result<()> {
        while let Some(surface) = self.covered.pop() {
            let device = device_of(&mut self.device)?;
            if device.store.surfaces.find(surface).is_none_or(|surface| surface.previous.is_none())
            {
                self.is_picture_kept = false;
                continue;
            }
            device.create_built_ins(BuiltIns::UPSCALE)?;
            let copy = TextureUse {
                previous_frame: true,
                ..TextureUse::sampled(surface, Sampling::plain(Filter::Nearest))
            };
            let target = Target { surface, ..Target::labelled("kakan's blue screen") };
            self.overlay.record_target(target, |recorder| {
                upscale::record(recorder, device.store.names.texture(), copy, upscale::WHOLE)
            })?;
            let planner = &mut self.side_planner;
            Frame::default().with_overlay(&mut self.overlay.recording, |frame| {
                planner.build(frame, &mut device.scene(None));
                planner.show(std::iter::empty());
                device.execute(planner.plan(), &|out| planner.fill_instances(frame, out))
            })?;
            device.store.surfaces.get_mut(surface)?.drop_previous(&mut device.backend);
        }
        Ok(())
    }
}
