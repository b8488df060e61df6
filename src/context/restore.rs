//! A context out of a snapshot. Its work goes through the same checks as the host's own.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Context, State, environment,
    host::{HostState, catalog::Entry},
    recorders,
    registry::{self, Reservation},
    render::devices::Started,
};
use crate::{
    abi,
    context::snapshot::{
        self, Command, Description, Document, Edit, Item, Resource, SavedDeferredGroup, SavedFrame,
        Settings,
    },
    error::{Code, Error, Result, ensure, error},
    frame::{DeferredGroup, Frame, Recording},
    handle::{Handle, Kind, Pool},
    os::{
        file,
        heap::{self, gather},
        window::Window,
    },
    resources::Payload,
};

impl HostState {
    fn admit(&mut self, resource: &Resource) -> Result<()> {
        let Resource { handle, label, description, .. } = resource;
        heap::check_room()?;
        handle.expect(&[description.kind()])?;
        description.check()?;
        self.catalog.pool.put_back(*handle, Entry::new(label, description));
        self.loads.waiting.extend(matches!(description, Description::Loading(_)).then_some(handle));
        Ok(())
    }
}

impl Context {
    fn restore_frame(&self, host: &mut HostState, saved: &SavedFrame) -> Result<Frame> {
        let mut frame = Frame::default();
        frame.recordings =
            saved.recordings.iter().map(Recording::restore).collect::<Result<_>>()?;
        (frame.tasks, frame.is_scalable, frame.capture) =
            (saved.tasks.clone(), saved.is_scalable, saved.capture.clone());
        host.check_frame(&mut frame, &self.names).map(|()| frame)
    }

    /// Fills a new context, which has no device yet.
    fn admit_all(&self, mut document: Document) -> Result<()> {
        let (mut renderer, mut host) = (self.renderer()?, self.host()?);
        for (index, name) in document.names.iter().enumerate() {
            ensure!(
                self.names.intern(name)?.index() == index,
                InvalidValue,
                "the name {name:?} is out of place"
            );
        }
        let handles = gather(document.all_resources().map(|resource| resource.handle))?;
        renderer.contents = document.take_contents().into_list()?;
        host.catalog.pool =
            Pool::restore(document.tag, &document.generations, handles.into_iter())?;
        for resource in document.resources {
            host.admit(&resource)?;
            renderer.retained.iter_mut().for_each(|retained| retained.insert(resource.clone()));
        }
        host.last_frame += 1;
        host.deferred_groups.last_frame = host.last_frame;
        // It may have drawn to a surface that is gone, and then there is nothing to show again.
        renderer.held = document.held.and_then(|frame| self.restore_frame(&mut host, &frame).ok());
        renderer.is_picture_kept = document.is_picture_kept;
        renderer.frames = document.frames_rendered;
        let mut patience = FxHashMap::default();
        patience.try_reserve(document.patience.len())?;
        patience.extend(document.patience);
        let set_patience = |host: &mut HostState, handle: Handle| {
            _ = host.catalog.pool.get_mut(handle).map(|entry| {
                entry.patience = patience.get(&handle).copied().unwrap_or(entry.patience)
            });
        };
        patience.keys().for_each(|&handle| set_patience(&mut host, handle));
        let mut lost = Vec::new();
        for item in document.queue {
            heap::check_room()?;
            match item {
                // It may use a texture of the host's that is gone. Its ticket must still be done.
                Item::Deferred(SavedDeferredGroup { frame, ticket, priority, family }) => {
                    let admitted = self
                        .restore_frame(&mut host, &frame)
                        .map_err(|cause| lost.push((ticket, cause)));
                    let (frame, HostState { deferred_groups, catalog, .. }) =
                        (admitted.unwrap_or_default(), &mut *host);
                    let reads = frame.resources()?;
                    deferred_groups.add(
                        DeferredGroup { frame, ticket, priority, family },
                        reads,
                        catalog,
                    );
                }
                Item::Frame(frame) => {
                    host.last_frame += 1;
                    let frame = self.restore_frame(&mut host, &frame)?;
                    host.queue.push_frame(frame);
                }
                // A model's texture goes with it, and may be next.
                Item::Command(Command::Destroy { handle, .. }) => _ = host.destroy(handle),
                Item::Command(command) => {
                    match &command {
                        Command::Create(resource) => host
                            .admit(resource)
                            .map(|()| set_patience(&mut host, resource.handle))?,
                        // A file that was reloaded since may have left no room for it.
                        Command::Edit(handle, edit @ Edit::Texture { .. })
                            if host.catalog.admit_edit(*handle, edit).is_err() =>
                        {
                            continue;
                        }
                        Command::Edit(handle, edit) => host.catalog.admit_edit(*handle, edit)?,
                        Command::Destroy { .. } => {}
                    }
                    host.queue.push(command);
                }
            }
        }
        for (map, changes) in &document.unsent {
            host.catalog.tilemap(*map)?.0.restore(changes, false)?;
            host.edited_maps.insert(*map);
        }
        for (piece, owner) in document.owners {
            host.catalog.pool.get_mut(piece)?.owner = owner;
        }
        for (handle, volume) in document.volumes {
            host.catalog.pool.get(handle.expect(&[Kind::Voxels])?).and(volume.check())?;
            volume
                .chunks
                .values()
                .filter_map(|chunk| chunk.0.non_null())
                .try_for_each(|chunk| chunk.expect(&[Kind::Chunk]).map(drop))?;
            host.volumes.insert(handle, volume);
        }
        host.scaled_buffers = document.scaled_buffers.into_iter().collect();
        for (map, links) in document.links {
            let mut linked = links.into_iter().enumerate().filter(|(_, other)| !other.is_null());
            linked.try_for_each(|(side, other)| host.link(map, side, other))?;
        }
        if let Some(surface) = document.first_surface.non_null() {
            host.catalog.first_surface = host.catalog.surface(surface).map(|_| surface)?;
        }
        let mut recorder_indices = FxHashSet::default();
        for recorder in &document.recorders {
            heap::check_room()?;
            recorder.handle().expect(&[Kind::Recorder])?.expect_tag(document.tag)?;
            let is_twice = !recorder_indices.insert(recorder.handle().index());
            ensure!(!is_twice, InvalidValue, "{} is there twice", recorder.handle());
            host.recorders.insert(recorders::restore(recorder)?);
        }
        self.events.restore(document.events);
        lost.into_iter()
            .for_each(|(ticket, cause)| self.report_dropped_deferred_group(ticket, cause));
        for (handle, mut world) in document.worlds {
            world.check_restored()?;
            self.admit_world(&mut host, handle, world)?;
        }
        Ok(())
    }

    /// A context with all of `document` on a device, and how that started. It is not registered.
    pub fn restore(&self, document: Document) -> Result<Started> {
        self.admit_all(document).map_err(|error| match error.code() {
            Code::OutOfMemory | Code::Busy => error,
            _ => Error::new(Code::SnapshotBroken, format!("it is damaged: {error}")),
        })?;
        let mut renderer = self.renderer()?;
        let options = renderer.settings.gpu.clone();
        renderer.start(options)
    }
}

/// Creates a context from a file. `window` shows its first surface.
pub fn load(path: &Path, mut settings: Settings, window: Option<Window>) -> Result<Handle> {
    let about = |error: Error| error.about(format_args!("{path:?}"));
    let mut document: Document =
        snapshot::decode(&file::read(path, snapshot::MAX_BYTES)?).map_err(about)?;
    document.check_untrusted().map_err(about)?;
    let first = document.first_surface;
    let shown = document.all_resources().find(|resource| resource.handle == first);
    match shown.map(|resource| &mut resource.description) {
        Some(Description::Plain(Payload::Surface(shape))) => shape.window = window,
        _ if window.is_some() => {
            return Err(about(error!(Window, "it has no surface to show in the window")));
        }
        _ => {}
    }
    environment::apply(&mut settings)?;
    (settings.retain, settings.reports_leaks, settings.clip_depth) =
        (true, false, document.clip_depth);
    let reservation: Reservation = registry::reserve(Some(document.tag)).map_err(about)?;
    let context = Context::new(document.tag, settings);
    let started = context.restore(document).map_err(about)?;
    let failures = gather(started.failures())?;
    context.adopt_device(&mut *context.renderer()?, started)?;
    context.announce_device(abi::EVENT_INFO)?;
    for (handle, error) in failures {
        if matches!(context.state(handle), Ok(State::Failed(_))) {
            context.events.push(super::Event::of_outcome(handle, &Err(error)));
        }
    }
    Ok(reservation.fill(context))
}
