//! The render thread's half of a context. `devices` has the part that starts and stops its device.

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::Arc,
};

use rustc_hash::FxHashSet;

use super::{device_state::DeviceState, overlay::Overlay, retained::Retained, watches::Watches};
use crate::{
    abi,
    context::{
        Event,
        built_in::BuiltIns,
        events::Events,
        host::catalog::Body,
        snapshot::{Contents, Description, Edit, Resource, Settings},
    },
    error::{Code, Error, Notice, Result, error},
    frame::{Frame, IDLE_FRAMES, Planner, explain},
    gpu::{Backend, Fault, Measurements},
    handle::{Handle, Kind},
    resources::{Device, Names, Payload, SurfaceShape, files::Pictures},
};

pub struct Renderer {
    pub settings: Settings,
    pub names: Arc<Names>,
    pub events: Arc<Events>,
    pub fault: Fault,
    /// `None` between two devices.
    pub device: Option<DeviceState>,
    /// Why the last device was lost, if it was.
    pub loss: Option<Error>,
    /// True from a loss until the next frame, during which targets hold nothing worth reading.
    pub is_blank: bool,
    pub retained: Option<Retained>,
    /// Between two devices, what surfaces and colour targets held.
    pub contents: Contents,
    /// The textures whose GL names the host has.
    pub gl_names: Vec<(Handle, u32)>,
    pub watches: Watches,
    /// Read-backs that the host has not been told of yet.
    pub arrived: BTreeMap<Handle, Result<Pictures>>,
    pub overlay: Overlay,
    /// Room for what comes back from the device.
    pub measurements: Measurements,
    /// Whether a trace is being written, which has the times of targets.
    pub is_traced: bool,
    planner: Planner,
    /// Plans deferred groups and the blue screen, so that the counts of `planner` stay those of the frame.
    pub side_planner: Planner,
    /// The latest frame, which can be shown again.
    pub held: Option<Frame>,
    /// Whether the held frame's surfaces still have its picture, so that a replay draws nothing.
    pub is_picture_kept: bool,
    /// The surfaces that have the blue screen over their pictures.
    pub covered: Vec<Handle>,
    /// Destroyed resources that the held frame still uses.
    pub postponed_destroys: Vec<Handle>,
    /// Destroyed resources whose indices the catalog may use again.
    pub released: Vec<Handle>,
    /// Why the last frame dropped jobs, so that the next does not say it all again.
    pub reported: Vec<Error>,
    pub frames: u64,
    draw_calls: u32,
}

pub fn no_device() -> Error {
    error!(DeviceLost, "the context has no device")
}

/// Like [`Renderer::device`], but leaves the renderer's other fields free to borrow.
pub fn device_of(device: &mut Option<DeviceState>) -> Result<&mut DeviceState> {
    device.as_mut().ok_or_else(no_device)
}

/// Plans and executes a frame, and returns how many draw calls its jobs took. `measuring` is the number and the
/// flag for [`Planner::measure`], if the plan is to measure anything.
pub fn execute(
    planner: &mut Planner,
    device: &mut DeviceState,
    frame: &Frame,
    redrawn: Option<&FxHashSet<Handle>>,
    measuring: Option<(u64, bool)>,
) -> Result<u32> {
    planner.build(frame, &mut device.scene(redrawn));
    if let Some((number, is_timed)) = measuring {
        planner.measure(frame, number, is_timed, device.backend.capabilities());
    }
    let calls = device.execute(planner.plan(), &|out| planner.fill_instances(frame, out))?;
    Ok(calls - planner.note_executed(&mut device.store))
}

impl Renderer {
    /// The new renderer has no device yet.
    pub fn new(settings: Settings, names: Arc<Names>, events: Arc<Events>, fault: Fault) -> Self {
        Self {
            retained: settings.retain.then(Retained::default),
            settings,
            names,
            events,
            fault,
            device: None,
            loss: None,
            is_blank: false,
            contents: Contents::default(),
            gl_names: Vec::new(),
            watches: Watches::default(),
            arrived: BTreeMap::new(),
            overlay: Overlay::default(),
            measurements: Measurements::default(),
            is_traced: false,
            planner: Planner::default(),
            side_planner: Planner::default(),
            held: None,
            is_picture_kept: false,
            covered: Vec::new(),
            postponed_destroys: Vec::new(),
            released: Vec::new(),
            reported: Vec::new(),
            frames: 0,
            draw_calls: 0,
        }
    }

    pub fn device(&mut self) -> Result<&mut DeviceState> {
        device_of(&mut self.device)
    }

    /// Every call that reaches the backend is made inside this one. It fails if the device was
    /// lost meanwhile, whether or not `work` noticed.
    pub fn with_device<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        self.device()?.backend.begin_turn()?;
        // Even after a panic, the host gets its GL state back.
        let result = catch_unwind(AssertUnwindSafe(|| work(self)));
        let backend = &mut self.device()?.backend;
        backend.end_turn();
        let result = result.unwrap_or_else(|panic| resume_unwind(panic));
        backend.check()?;
        result
    }

    /// The outer error is the loss of the device, after which the command must be given again.
    pub fn create(&mut self, resource: &Resource) -> Result<Result<()>> {
        let has_room = self.device()?.reserve(resource.handle).and_then(|()| {
            self.retained.as_mut().map_or(Ok(()), |retained| retained.reserve(resource.handle))
        });
        if has_room.is_err() {
            return Ok(has_room);
        }
        let outcome = match resource.description {
            Description::Reading { source, level, part } => {
                self.start_readback(resource.handle, source, level, part)
            }
            _ => self.device()?.create(resource),
        };
        self.device()?.backend.check()?;
        self.watch(resource, &outcome);
        if let Some(retained) = &mut self.retained {
            retained.insert(resource.clone());
        }
        Ok(outcome)
    }

    pub fn watch(&mut self, resource: &Resource, outcome: &Result<()>) {
        if !self.settings.watch_files {
            return;
        }
        let source = match &resource.description {
            Description::Plain(Payload::Shader(source)) => Some(source),
            _ => None,
        };
        let error = outcome.clone().err();
        self.watches.insert(resource.handle, resource.origin.as_ref(), source, error);
    }

    /// The outer error is the loss of the device, as in [`Renderer::create`].
    pub fn edit(&mut self, handle: Handle, edit: &Edit) -> Result<Result<()>> {
        if let Some(retained) = &mut self.retained
            && let Err(error) = retained.reserve_for(handle, edit)
        {
            return Ok(Err(error.about(self.device()?.name(handle))));
        }
        if let Edit::Surface { size, .. } = edit
            && self.surface_shape(handle).is_some_and(|old| old.size != *size)
        {
            self.is_picture_kept = false;
        }
        let device = self.device()?;
        let was_ready = device.store.is_ready(handle);
        let outcome = device.edit(handle, edit).map_err(|error| match (error.code(), edit) {
            (Code::ResourceFailed, _) | (_, Edit::Mesh(_)) => error,
            _ => error.about(device.name(handle)),
        });
        device.backend.check()?;
        // After these failures the resource stays as it was. Any other edit is retained, since another
        // device may yet do what this one could not.
        let is_refused = outcome.as_ref().is_err_and(|error| error.code() != Code::ResourceFailed)
            && (matches!(edit, Edit::Surface { .. } | Edit::Shader { .. })
                || (was_ready && matches!(edit, Edit::Image(_))));
        if !is_refused && let Some(retained) = &mut self.retained {
            retained.apply(handle, edit);
        }
        match edit {
            Edit::Shader { source, origin } if self.settings.watch_files => {
                self.watches.insert(handle, origin.as_ref(), Some(source), outcome.clone().err())
            }
            Edit::Image(_) | Edit::Failure(_) => {
                self.gl_names.retain(|named| named.0 != handle || outcome.is_err());
                self.watches.set_error(handle, outcome.clone().err())
            }
            _ => {}
        }
        Ok(outcome)
    }

    /// Tells the host's side of a resource what only its creation could find out.
    pub fn update_entry(&self, handle: Handle, body: &mut Body) {
        let Some(store) = self.device.as_ref().map(|device| &device.store) else { return };
        if let Ok(texture) = store.textures.get(handle) {
            *body = Body::Texture(texture.shape);
        } else if let Ok(shader) = store.shaders.get(handle) {
            *body = Body::Shader(shader.variables());
        }
    }

    pub fn surface_shape(&self, handle: Handle) -> Option<SurfaceShape> {
        Some(self.device.as_ref()?.store.surfaces.get(handle).ok()?.shape)
    }

    pub fn destroy(&mut self, handle: Handle, last_frame: u64) -> Result<()> {
        let device = device_of(&mut self.device)?;
        self.watches.remove(handle);
        self.arrived.remove(&handle);
        // The host's own surface or texture goes at once, since the host is about to destroy that too.
        let belongs_to_host = handle.kind() == Some(Kind::Surface)
            || device.store.textures.get(handle).is_ok_and(|texture| texture.is_borrowed);
        if !belongs_to_host && self.held.as_ref().is_some_and(|held| last_frame >= held.number) {
            self.postponed_destroys.push(handle);
            return Ok(());
        }
        device.destroy(handle);
        if let Some(retained) = &mut self.retained {
            retained.remove(handle);
        }
        if handle.kind() == Some(Kind::Texture) {
            self.gl_names.retain(|named| named.0 != handle);
        }
        self.released.push(handle);
        Ok(())
    }

    /// Takes the next frame, and gives back the one that it replaces.
    pub fn hold(&mut self, frame: Frame) -> Result<Option<Frame>> {
        let old = self.held.take();
        while let Some(handle) = self.postponed_destroys.pop() {
            self.destroy(handle, 0)?;
        }
        if self.frames.is_multiple_of(IDLE_FRAMES) {
            self.device()?.free_unused(frame.number);
        }
        self.planner.trim();
        self.side_planner.trim();
        self.side_planner.clear();
        self.is_picture_kept = false;
        self.held = Some(frame);
        Ok(old)
    }

    /// Plans the held frame and draws nothing, which compiles all that it needs. Fails with the
    /// first cause for dropping a job.
    pub fn dry_run(&mut self) -> Result<()> {
        let device = device_of(&mut self.device)?;
        let Some(frame) = &self.held else { return Ok(()) };
        device.create_missing(frame)?;
        let (causes, _) = Planner::dry_run(frame, &mut device.scene(None), false);
        causes.into_iter().next().map_or(Ok(()), Err)
    }

    /// Draws the held frame, if there is one. `redrawn` is as in [`Scene`](crate::frame::Scene).
    pub fn draw(&mut self, redrawn: Option<&FxHashSet<Handle>>) -> Result<bool> {
        self.remove_blue_screen()?;
        let stats = (self.settings.overlay & abi::OVERLAY_STATS != 0).then(|| self.stats());
        let device = device_of(&mut self.device)?;
        let Some(frame) = &mut self.held else { return Ok(false) };
        let has_graph = self.settings.overlay & abi::OVERLAY_GRAPH != 0;
        let errors = self.watches.errors();
        let has_overlay = self.overlay.record(frame, device, stats, has_graph, errors)?;
        device.create_missing(frame)?;
        if has_overlay {
            device.create_built_ins(BuiltIns::TEXT)?;
        }
        // A frame that is drawn again leaves out some of its targets, so its counts and times would be wrong.
        let measuring =
            redrawn.is_none().then_some((self.frames + 1, self.is_traced || stats.is_some()));
        let mut run = |frame: &Frame| execute(&mut self.planner, device, frame, redrawn, measuring);
        let calls = if has_overlay {
            frame.with_overlay(&mut self.overlay.recording, run)
        } else {
            run(frame)
        };
        device.backend.check()?;
        for warning in device.store.warnings.take_new() {
            self.events.push(Notice::Warning(warning.clone()).into());
        }
        let causes = self.planner.causes();
        if self.reported != causes {
            for cause in causes.iter().filter(|cause| !self.reported.contains(cause)) {
                let cause = cause.clone().about("jobs were dropped");
                let event = Event::failure(abi::EVENT_JOBS_DROPPED, Handle::NULL, &cause);
                // A host that loads in the background means to go on drawing meanwhile, so that is no error.
                let status = if cause.code() == Code::Busy { abi::OK } else { event.status };
                self.events.push(Event { status, ..event });
            }
            self.reported = causes.to_vec();
        }
        self.frames += 1;
        self.is_blank = false;
        self.draw_calls = calls?;
        self.is_picture_kept = true;
        Ok(true)
    }

    /// Returns the first cause for which the group dropped jobs.
    pub fn draw_deferred_group(&mut self, frame: &Frame) -> Result<Option<Error>> {
        if frame.recordings.is_empty() {
            return Ok(None);
        }
        let device = device_of(&mut self.device)?;
        device.create_missing(frame)?;
        let outcome =
            execute(&mut self.side_planner, device, frame, None, Some((self.frames, false)));
        device.backend.check()?;
        Ok(outcome.err().or(self.side_planner.causes().first().cloned()))
    }

    /// How the held frame is planned, if there is one.
    pub fn explain(&mut self) -> Result<Option<String>> {
        let device = device_of(&mut self.device)?;
        let Some(frame) = &self.held else { return Ok(None) };
        device.create_missing(frame)?;
        let (causes, notes) = Planner::dry_run(frame, &mut device.scene(None), true);
        let uniforms = self.names.all()?;
        let name = |handle: Handle| match handle.kind() {
            _ if let Some(name) = Names::of_texture_slot(handle) => name.into(),
            Some(Kind::Uniform) => uniforms[handle.index()].escape_debug().to_string(),
            _ => device.name(handle),
        };
        let mut report = explain(frame, &notes?, self.settings.gpu.instancing, &name)?;
        // The report plans the frame again, and by now a texture may have finished loading.
        for cause in self.reported.iter().filter(|cause| !causes.contains(cause)) {
            report += &format!("when it was rendered, jobs were dropped: {cause}\n");
        }
        Ok(Some(report))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.device()?.backend.flush()
    }

    pub fn gl_texture(&mut self, handle: Handle) -> Result<u32> {
        let device = device_of(&mut self.device)?;
        device.finish_writes()?;
        let named = (handle, device.gl_texture(handle)?);
        if !self.gl_names.contains(&named) && !device.store.textures.get(handle)?.is_borrowed {
            self.gl_names.push(named);
        }
        Ok(named.1)
    }

    pub fn stats(&self) -> abi::Stats {
        let counts = self.planner.counts();
        let counters =
            self.device.as_ref().map(|device| device.backend.counters()).unwrap_or_default();
        let mut targets = self.held.iter().flat_map(Frame::drawing_targets);
        let last_picture = targets
            .rfind(|target| !(target.surface.is_null() && target.colors[0].texture.is_null()));
        abi::Stats {
            targets: counts.targets,
            jobs: counts.jobs,
            dropped_jobs: counts.dropped_jobs,
            prepared_jobs: counts.prepared_jobs,
            instances: counts.instances,
            draw_calls: self.draw_calls,
            culled_jobs: counts.culled_jobs,
            culled_instances: counts.culled_instances,
            lifted_jobs: counts.lifted_jobs,
            planned_draws: self.planner.draw_count(),
            detail_triangles: self.planner.detail_counts().triangles,
            measured_instances: self.planner.detail_counts().measured,
            frames: self.frames,
            uploaded_bytes: counters.uploaded_bytes,
            device_waits: counters.device_waits,
            gpu_bytes: counters.gpu_bytes,
            compilations: self.device.as_ref().map_or(0, |device| device.backend.compilations),
            retained_bytes: self.retained.as_ref().map_or(0, Retained::bytes) as u64,
            last_picture: abi::Visual {
                id: last_picture.and_then(|target| target.pictures().next()).unwrap_or_default().0,
            },
            ..Default::default()
        }
    }
}
