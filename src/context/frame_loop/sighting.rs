//! Finds out when a frame that was presented is seen, and records how it went.

use super::{FrameLoop, Pacer};
use crate::{
    context::{host::timings::Shown, render::renderer::Renderer},
    error::Result,
    gpu::Backend,
    handle::Handle,
    os::{
        clock,
        window::{Feedback, Present, Sighting},
    },
    pacing::Measured,
    resources::{Device, SurfaceId, Vsync},
};

/// A wait that ends within so many seconds has not waited: its frame was seen at some time before.
const AT_ONCE: f64 = 0.0002;

#[derive(Clone, Copy)]
pub struct PresentedFrame {
    pub measured: Measured,
    /// Its `seen` is still to be filled in.
    pub shown: Shown,
    /// The surface whose display sets the pace, or null.
    pub surface: Handle,
}

impl Renderer {
    /// The first surface that the held frame draws to, or null.
    pub fn paced_surface(&self) -> Handle {
        let mut targets = self.held.iter().flat_map(|frame| frame.drawing_targets());
        targets.find_map(|target| target.surface.non_null()).unwrap_or_default()
    }

    /// Whether the display is meant to set the pace, and how it tells of its frames.
    pub fn display_traits(&mut self) -> Result<(bool, Feedback)> {
        let surface = self.paced_surface();
        let device = self.device()?;
        let Some(surface) = device.store.surfaces.find(surface) else {
            return Ok((device.backend.capabilities().belongs_to_host, Feedback::None));
        };
        let has_vsync = surface.shape.window.is_some() && surface.shape.vsync == Vsync::On;
        Ok((
            has_vsync,
            if has_vsync { device.backend.feedback(surface.id) } else { Feedback::None },
        ))
    }

    fn surface_id(&mut self, surface: Handle) -> Result<Option<SurfaceId>> {
        Ok(self.device()?.store.surfaces.find(surface).map(|surface| surface.id))
    }

    /// `is_late` says that other work has been done since the frame was presented.
    fn wait_until_seen(
        &mut self,
        frame: &PresentedFrame,
        which: Present,
        is_late: bool,
    ) -> Result<Sighting> {
        let surface = self.surface_id(frame.surface)?;
        let backend = &mut self.device()?.backend;
        let feedback = frame.shown.turn.feedback;
        let start = clock::seconds();
        let sighting = match surface {
            Some(surface) if backend.is_hidden(surface) => Sighting::Hidden,
            Some(surface) if feedback != Feedback::None => {
                backend.wait_until_seen(surface, which)?
            }
            _ => {
                backend.sync()?;
                Sighting::At(clock::seconds())
            }
        };
        let is_exact = feedback == Feedback::Timestamps || !is_late;
        Ok(match sighting {
            Sighting::At(time) if !is_exact && time - start < AT_ONCE => Sighting::Unwatched,
            other => other,
        })
    }
}

impl FrameLoop {
    /// Waits for the frame that was just presented, unless the host has said when it was seen.
    pub(super) fn see_at_once(
        &self,
        pacer: &mut Pacer,
        frame: PresentedFrame,
        time: Option<f64>,
    ) -> Result<()> {
        let sighting = match time {
            Some(time) => Ok(Sighting::At(time)),
            None => self
                .render
                .with_renderer(|renderer| renderer.wait_until_seen(&frame, Present::Last, false)),
        };
        self.record_sighting(pacer, frame, sighting)
    }

    /// Waits for the last turn's frame, if that has not been done. It is the window's present `which`.
    pub(super) fn see_queued(&self, pacer: &mut Pacer, which: Present) -> Result<()> {
        let Some(frame) = pacer.queued.take() else { return Ok(()) };
        let sighting =
            self.render.with_renderer(|renderer| renderer.wait_until_seen(&frame, which, true));
        self.record_sighting(pacer, frame, sighting)
    }

    /// A frame whose wait has failed is over all the same.
    fn record_sighting(
        &self,
        pacer: &mut Pacer,
        frame: PresentedFrame,
        sighting: Result<Sighting>,
    ) -> Result<()> {
        let PresentedFrame { measured, mut shown, .. } = frame;
        shown.seen =
            pacer.balancer.see(sighting.clone().unwrap_or(Sighting::Hidden), clock::seconds());
        shown.seen.is_missed &= !measured.is_replay;
        let timing = self.shared.host()?.timings.add(&measured, shown);
        self.trace_frame(pacer, &timing)?;
        // A frame that was early is on screen no sooner than was planned.
        let planned = shown.turn.display.min(shown.seen.time + shown.turn.period);
        pacer.last_shown =
            Some(shown.seen.time.max(if shown.seen.is_missed { 0.0 } else { planned }));
        sighting.map(drop)
    }
}
