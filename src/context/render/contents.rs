//! Keeps what targets have drawn through a change of device, a hot swap or a file, and says by name
//! what a device cannot keep.

use rustc_hash::FxHashMap;

use super::{
    device_state::DeviceState,
    renderer::{Renderer, device_of},
    retained::Retained,
};
use crate::{
    abi,
    context::{
        Event,
        snapshot::{Contents, Description, Resource},
    },
    error::{Error, Result},
    fallible::try_push,
    gpu::{
        Picture,
        samples::{Aspect, Losses, Part, PlaneRenderer, Transfer},
    },
    handle::{Handle, Kind},
    os::heap,
    resources::{BackendKind, Device, Payload},
};

/// Which of a resource's contents are to be kept.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub color: bool,
    /// Includes the stencil.
    pub depth: bool,
}

impl From<bool> for Wanted {
    fn from(is_wanted: bool) -> Self {
        Self { color: is_wanted, depth: is_wanted }
    }
}

/// Whether the resource can hold pixels or bytes that its description does not have.
pub fn has_contents(resource: &Resource) -> bool {
    match &resource.description {
        Description::Plain(Payload::Texture { shape, .. }) => shape.is_target,
        Description::Plain(Payload::Borrowed { .. } | Payload::Surface(_) | Payload::Buffer(_)) => {
            true
        }
        _ => false,
    }
}

impl DeviceState {
    /// The warning that `what` of a resource is lost.
    pub fn loss_event(&self, handle: Handle, what: impl std::fmt::Display, cause: Error) -> Event {
        let subject = format!("the {what} of {} is not kept", self.name(handle));
        Event::failure(abi::EVENT_WARNING, handle, &cause.about(subject))
    }

    fn report(&self, handle: Handle, losses: Losses, events: &mut Vec<Event>) -> Result<()> {
        events.try_reserve(4)?;
        if losses.merges_samples && losses.aspects.is_empty() {
            // The picture is the same, and only what is later drawn at its edges can differ.
            let name = self.name(handle);
            let message =
                format!("this device keeps one value for all samples of a pixel of {name}");
            events.push(Event::new(abi::EVENT_INFO, handle, message));
        }
        for (aspect, cause) in losses.aspects {
            events.push(self.loss_event(handle, aspect, cause));
        }
        Ok(())
    }

    /// The colour and depth images of a texture or surface, if it is ready and has pixels.
    fn parts(&self, handle: Handle) -> Vec<Part> {
        if self.backend.capabilities().backend == BackendKind::Null {
            return Vec::new();
        }
        if handle.kind() != Some(Kind::Surface) {
            let texture = self.store.textures.find(handle);
            return texture.map(|each| Part::of(each.id, each.stored)).into_iter().collect();
        }
        let surface = self.store.surfaces.find(handle).filter(|each| !each.shape.is_empty());
        let Some(surface) = surface else { return Vec::new() };
        let [color, depth] = surface.shape.textures();
        match self.backend.back_buffer(surface.id).zip(self.backend.depth_buffer(surface.id)) {
            Some(ids) => vec![Part::of(ids.0, color), Part::of(ids.1, depth)],
            None => vec![Part { picture: Picture::Surface(surface.id), shape: depth }],
        }
    }

    /// Runs `work` with a painter, whose objects it then destroys.
    fn with_painter<R>(&mut self, work: impl FnOnce(&mut Self, &mut PlaneRenderer) -> R) -> R {
        let mut painter = PlaneRenderer::default();
        let result = work(self, &mut painter);
        painter.release(&mut self.backend);
        result
    }

    fn save_contents(
        &mut self,
        painter: &mut PlaneRenderer,
        resource: &Resource,
        wanted: Wanted,
        contents: &mut Contents,
    ) -> Result<Losses> {
        let handle = resource.handle;
        let mut losses = Losses::default();
        let (written, has_color) = match &resource.description {
            Description::Plain(Payload::Texture { shape, pixels }) => {
                (pixels.as_deref(), !shape.format.is_depth())
            }
            _ => (None, true),
        };
        if wanted.color
            && has_color
            && let Some(pixels) =
                losses.record_unsupported(Aspect::Color, self.read_content(handle, written))?
        {
            try_push(&mut contents.pixels, (handle, pixels))?;
        }
        let mut saved = Vec::new();
        for part in self.parts(handle) {
            let is_wanted = if part.shape.format.is_depth() { wanted.depth } else { wanted.color };
            if is_wanted && !part.shape.is_transient {
                let backend = &mut self.backend;
                Transfer { backend, painter, losses: &mut losses }.save(&part, &mut saved)?;
            }
        }
        if !saved.is_empty() {
            try_push(&mut contents.samples, (handle, saved.into()))?;
        }
        Ok(losses)
    }

    /// Fills resources that have just been created, and gives the events about what it could not.
    pub fn restore_contents(&mut self, contents: &Contents) -> Result<Vec<Event>> {
        let mut samples = FxHashMap::default();
        samples.try_reserve(contents.samples.len())?;
        samples.extend(contents.samples.iter().map(|(handle, saved)| (*handle, &**saved)));
        let with_pixels = contents.pixels.iter().map(|(handle, pixels)| (*handle, Some(&**pixels)));
        let without = contents.samples.iter().map(|(handle, _)| (*handle, None));
        self.with_painter(|device, painter| {
            let mut events = Vec::new();
            for (handle, pixels) in with_pixels.chain(without) {
                heap::check_room()?;
                if let Some(pixels) = pixels {
                    device.refill(handle, pixels)?;
                }
                let saved = samples.remove(&handle).unwrap_or_default();
                let parts = device.parts(handle);
                let mut losses = Losses::default();
                // A framebuffer of the host's has its own content.
                if matches!(parts[..], [Part { picture: Picture::Texture(_), .. }, ..]) {
                    let backend = &mut device.backend;
                    Transfer { backend, painter, losses: &mut losses }
                        .restore(&parts, saved, pixels)
                        .map_err(|error| error.about(device.name(handle)))?;
                }
                device.report(handle, losses, &mut events)?;
            }
            Ok(events)
        })
    }
}

impl Renderer {
    /// Reads back what the `wanted` resources hold beyond their descriptions.
    pub fn read_contents<W: Into<Wanted>>(
        &mut self,
        wanted: impl Fn(&Resource) -> W,
    ) -> Result<Contents> {
        self.remove_blue_screen()?;
        let resources = self.retained.iter().flat_map(Retained::iter);
        let mut contents = Contents::default();
        let mut events = Vec::new();
        device_of(&mut self.device)?.with_painter(|device, painter| -> Result<()> {
            for resource in resources.filter(|each| has_contents(each)) {
                if device.store.is_ready(resource.handle) {
                    heap::check_room()?;
                    let wanted = wanted(resource).into();
                    let losses = device.save_contents(painter, resource, wanted, &mut contents)?;
                    device.report(resource.handle, losses, &mut events)?;
                }
            }
            Ok(())
        })?;
        for event in events {
            self.events.push(event);
        }
        Ok(contents)
    }

    /// Warns that these resources' pictures are not kept.
    pub fn report_lost_contents(&self, is_lost: impl Fn(&Resource) -> bool, cause: &Error) {
        let Some(device) = &self.device else { return };
        for resource in self.retained.iter().flat_map(Retained::iter) {
            if has_contents(resource) && device.store.is_ready(resource.handle) && is_lost(resource)
            {
                let what = if resource.handle.kind() == Some(Kind::Buffer) {
                    "content"
                } else {
                    "picture"
                };
                self.events.push(device.loss_event(resource.handle, what, cause.clone()));
            }
        }
    }
}
