//! A context out of a snapshot. Its work goes through the same checks as the host's own.

use std::{mem::take, path::Path};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Context, Event, State, environment,
    features::LockedFeatures,
    host::catalog::Entry,
    recorders, registry,
    render::devices::DeviceStart,
    shared::Shared,
    snapshot::{
        self, Command, Description, Document, Edit, Item, Resource, SavedDeferredGroup, SavedFrame,
        Settings,
    },
};
use crate::{
    abi,
    error::{Code, Error, Result, ensure, error},
    frame::{Checker, DeferredGroup, Frame, Recording},
    handle::{Handle, Kind, Pool},
    os::{
        file,
        heap::{self, collect_checked},
        window::Window,
    },
    resources::Payload,
};

/// Puts a document's resources and work into the host's side of a new context.
struct Restorer<'a> {
    shared: &'a Shared,
    features: LockedFeatures<'a>,
    checker: Checker,
    /// The visuals whose patience is not the default.
    patience: FxHashMap<Handle, u32>,
    /// The tickets of the deferred groups that cannot be drawn any more, and why.
    lost_groups: Vec<(u64, Error)>,
}

impl Restorer<'_> {
    fn resource(&mut self, Resource { handle, label, description, .. }: &Resource) -> Result<()> {
        heap::check_room()?;
        handle.expect(&[description.kind()])?;
        description.check()?;
        let mut entry = Entry::new(label, description);
        entry.patience = self.patience.get(handle).copied().unwrap_or(entry.patience);
        let mut host = self.shared.host()?;
        host.catalog.pool.put_back(*handle, entry);
        host.catalog.offer_mesh(*handle, description);
        if matches!(description, Description::Loading(_)) {
            host.loads.waiting.push_back(*handle);
        }
        drop(host);
        self.features.admit(*handle, description)
    }

    fn frame(&mut self, saved: &SavedFrame) -> Result<Frame> {
        let mut frame = Frame::default();
        frame.recordings =
            saved.recordings.iter().map(Recording::restore).collect::<Result<_>>()?;
        frame.tasks = saved.tasks.clone();
        frame.is_scalable = saved.is_scalable;
        frame.capture = saved.capture.clone();
        self.shared.host()?.check_frame(&mut frame, &mut self.checker, &self.shared.names)?;
        Ok(frame)
    }

    fn command(&mut self, command: Command) -> Result<()> {
        match &command {
            Command::Create(resource) => self.resource(resource)?,
            Command::Edit(handle, edit) => {
                let admitted = self.shared.host()?.catalog.admit_edit(*handle, edit);
                // A file that was reloaded since may have left no room for the write.
                if admitted.is_err() && matches!(edit, Edit::Texture { .. }) {
                    return Ok(());
                }
                admitted?;
                self.features.admit_edit(*handle, edit)?;
            }
            Command::Destroy { handle, .. } => {
                // The resource is gone already if it was a piece of the one that was destroyed before it.
                self.features.forget(*handle);
                _ = self.shared.host()?.destroy(*handle);
                return Ok(());
            }
        }
        self.shared.host()?.queue.push(command);
        Ok(())
    }

    fn item(&mut self, item: Item) -> Result<()> {
        heap::check_room()?;
        match item {
            Item::Command(command) => self.command(command)?,
            Item::Frame(frame) => {
                self.shared.host()?.last_frame += 1;
                let frame = self.frame(&frame)?;
                self.shared.host()?.queue.push_frame(frame);
            }
            Item::Deferred(SavedDeferredGroup { frame, ticket, priority, family }) => {
                // The group may use a texture of the host's that is gone. Its ticket must still be reported
                // as done.
                let frame = self.frame(&frame).unwrap_or_else(|cause| {
                    self.lost_groups.push((ticket, cause));
                    Frame::default()
                });
                let reads = frame.resources()?;
                let host = &mut *self.shared.host()?;
                let group = DeferredGroup { frame, ticket, priority, family };
                host.deferred_groups.add(group, reads, &host.catalog);
            }
        }
        Ok(())
    }
}

impl Context {
    /// Fills a new context, which has no device yet.
    fn admit_all(&self, mut document: Document) -> Result<()> {
        let shared = &*self.shared;
        for (index, name) in document.names.iter().enumerate() {
            ensure!(
                shared.names.intern(name)?.index() == index,
                InvalidValue,
                "the name {name:?} is out of place"
            );
        }
        let mut renderer = self.render.renderer()?;
        let mut submitter = self.submitter.lock();
        let mut restorer = Restorer {
            shared,
            features: self.features.lock(),
            checker: Checker::default(),
            patience: FxHashMap::default(),
            lost_groups: Vec::new(),
        };
        restorer.patience.try_reserve(document.patience.len())?;
        restorer.patience.extend(take(&mut document.patience));

        let handles = collect_checked(document.all_resources().map(|resource| resource.handle))?;
        let mut host = shared.host()?;
        host.catalog.pool =
            Pool::restore(document.tag, &document.generations, handles.into_iter())?;
        host.last_frame = 1;
        host.deferred_groups.last_frame = 1;
        drop(host);
        for resource in take(&mut document.resources) {
            restorer.resource(&resource)?;
            if let Some(retained) = &mut renderer.retained {
                retained.insert(resource);
            }
        }
        renderer.contents = document.take_contents();
        // The frame may have drawn to a surface that is gone, and then there is nothing to show again.
        renderer.held = document.held.take().and_then(|frame| restorer.frame(&frame).ok());
        renderer.is_picture_kept = document.is_picture_kept;
        renderer.frames = document.frames_rendered;
        for item in take(&mut document.queue) {
            restorer.item(item)?;
        }

        let mut host = shared.host()?;
        for &(piece, owner) in &document.owners {
            host.catalog.pool.get_mut(piece)?.owner = owner;
            host.catalog.kept_meshes.forget(piece);
        }
        host.scaled_buffers = document.scaled_buffers.iter().copied().collect();
        if let Some(surface) = document.first_surface.non_null() {
            host.catalog.surface(surface)?;
            host.catalog.first_surface = surface;
        }
        drop(host);
        let mut recorder_indices = FxHashSet::default();
        for recorder in &document.recorders {
            heap::check_room()?;
            recorder.handle().expect(&[Kind::Recorder])?.expect_tag(document.tag)?;
            let is_twice = !recorder_indices.insert(recorder.handle().index());
            ensure!(!is_twice, InvalidValue, "{} is there twice", recorder.handle());
            submitter.recorders.insert(recorders::restore(recorder, &shared.device_features)?);
        }
        shared.events.restore(take(&mut document.events));
        for (ticket, cause) in restorer.lost_groups {
            self.render.report_dropped_deferred_group(ticket, cause);
        }
        restorer.features.restore(&mut document)
    }

    /// Puts all of `document` into this new context, and starts a device. The context is not registered.
    pub fn restore(&self, document: Document) -> Result<DeviceStart> {
        self.admit_all(document).map_err(|error| match error.code() {
            Code::OutOfMemory | Code::Busy => error,
            _ => Error::new(Code::SnapshotBroken, format!("it is damaged: {error}")),
        })?;
        let mut renderer = self.render.renderer()?;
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
    settings.retain = true;
    settings.reports_leaks = false;
    settings.clip_depth = document.clip_depth;
    let reservation = registry::reserve(Some(document.tag)).map_err(about)?;
    let context = Context::new(document.tag, settings);
    let started = context.restore(document).map_err(about)?;
    let failures = collect_checked(started.failures())?;
    context.render.adopt_device(&mut *context.render.renderer()?, started)?;
    context.render.announce_device(abi::EVENT_INFO)?;
    for (handle, error) in failures {
        if matches!(context.shared.state(handle), Ok(State::Failed(_))) {
            context.shared.events.push(Event::of_outcome(handle, &Err(error)));
        }
    }
    Ok(reservation.fill(context))
}
