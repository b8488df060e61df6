//! The render thread's half of a context. `devices` has the part that starts and stops its device.

use std::{
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::Arc,
};

use super::{
    Event, events::Events, overlay::Overlay, retained::Retained, stage::Stage, watches::Watches,
};
use crate::{
    abi,
    bytes::Bytes,
    error::{Code, Error, Result, error},
    frame::{Frame, Planner, explain},
    gpu::{Backend, Fault},
    handle::{Handle, Kind},
    resources::{Names, Payload, SurfaceShape},
    snapshot::{Description, Edit, Resource, Settings},
    visuals::tilemap::IDLE_FRAMES,
};

pub struct Renderer {
    pub settings: Settings,
    pub names: Arc<Names>,
    pub events: Arc<Events>,
    pub fault: Fault,
    /// `None` between two devices.
    pub stage: Option<Stage>,
    /// Why, if the last one was lost.
    pub loss: Option<Error>,
    pub retained: Option<Retained>,
    /// Between two devices, what surfaces and colour targets held.
    pub contents: Vec<(Handle, Bytes)>,
    /// The textures whose GL names the host has.
    pub gl_names: Vec<(Handle, u32)>,
    pub watches: Watches,
    overlay: Overlay,
    planner: Planner,
    /// The latest frame, which can be shown again.
    pub held: Option<Frame>,
    /// Destroyed resources that the held frame still uses.
    pub kept: Vec<Handle>,
    /// Destroyed resources whose indices the catalog may use again.
    pub released: Vec<Handle>,
    /// Why the last frame dropped jobs, so that the next does not say it all again.
    pub reported: Vec<Error>,
    pub frames: u64,
    draw_calls: u32,
}

/// For the fields beside `stage`, which a method would borrow too.
fn started(stage: &mut Option<Stage>) -> Result<&mut Stage> {
    stage.as_mut().ok_or_else(|| error!(DeviceLost, "the context has no device"))
}

impl Renderer {
    /// It has no device yet.
    pub fn new(settings: Settings, names: Arc<Names>, events: Arc<Events>, fault: Fault) -> Self {
        Self {
            retained: settings.retain.then(Retained::default),
            settings,
            names,
            events,
            fault,
            stage: None,
            loss: None,
            contents: Vec::new(),
            gl_names: Vec::new(),
            watches: Watches::default(),
            overlay: Overlay::default(),
            planner: Planner::default(),
            held: None,
            kept: Vec::new(),
            released: Vec::new(),
            reported: Vec::new(),
            frames: 0,
            draw_calls: 0,
        }
    }

    pub fn stage(&mut self) -> Result<&mut Stage> {
        started(&mut self.stage)
    }

    /// Every call that reaches the backend is made inside this one. It fails if the device was
    /// lost meanwhile, whether or not `work` noticed.
    pub fn take_turn<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        self.stage()?.backend.begin_turn()?;
        // Even after a panic, the host gets its GL state back.
        let result = catch_unwind(AssertUnwindSafe(|| work(self)));
        let backend = &mut self.stage()?.backend;
        backend.end_turn();
        let result = result.unwrap_or_else(|panic| resume_unwind(panic));
        backend.check().and(result)
    }

    /// The outer error is the loss of the device, after which the command must be given again.
    pub fn create(&mut self, resource: &Resource) -> Result<Result<()>> {
        let stage = self.stage()?;
        let outcome = stage.create(resource);
        stage.backend.check()?;
        self.watch(resource, &outcome);
        self.retained.iter_mut().for_each(|retained| retained.insert(resource.clone()));
        Ok(outcome)
    }

    pub fn watch(&mut self, resource: &Resource, outcome: &Result<()>) {
        if let (Description::Plain(Payload::Shader(source)), true) =
            (&resource.description, self.settings.watch_files)
        {
            self.watches.insert(
                resource.handle,
                resource.origin.as_ref(),
                source,
                outcome.clone().err(),
            );
        }
    }

    /// As for [`Renderer::create`].
    pub fn edit(&mut self, handle: Handle, edit: &Edit) -> Result<Result<()>> {
        let stage = self.stage()?;
        let outcome = stage.edit(handle, edit).map_err(|error| match error.code() {
            Code::ResourceFailed => error,
            _ => error.about(stage.name(handle)),
        });
        stage.backend.check()?;
        // These two keep their old selves. For the rest, another device may yet do what this could not.
        let is_refused = outcome.as_ref().is_err_and(|error| error.code() != Code::ResourceFailed)
            && matches!(edit, Edit::Surface { .. } | Edit::Shader { .. });
        self.retained
            .iter_mut()
            .filter(|_| !is_refused)
            .for_each(|retained| retained.apply(handle, edit));
        if let (Edit::Shader { source, origin }, true) = (edit, self.settings.watch_files) {
            self.watches.insert(handle, origin.as_ref(), source, outcome.clone().err());
        }
        Ok(outcome)
    }

    pub fn surface_shape(&self, handle: Handle) -> Option<SurfaceShape> {
        Some(self.stage.as_ref()?.store.surfaces.get(handle).ok()?.shape)
    }

    pub fn destroy(&mut self, handle: Handle, last_frame: u64) -> Result<()> {
        let stage = started(&mut self.stage)?;
        self.watches.remove(handle);
        // What is the host's own goes at once, since the host is about to destroy that too.
        let is_hosts = handle.kind() == Some(Kind::Surface)
            || stage.store.textures.get(handle).is_ok_and(|texture| texture.is_borrowed);
        if !is_hosts && self.held.as_ref().is_some_and(|held| last_frame >= held.number) {
            self.kept.push(handle);
            return Ok(());
        }
        stage.destroy(handle);
        self.retained.iter_mut().for_each(|retained| retained.remove(handle));
        self.gl_names.retain(|named| named.0 != handle);
        self.released.push(handle);
        Ok(())
    }

    /// Takes the next frame, and gives back the one that it replaces.
    pub fn hold(&mut self, frame: Frame) -> Result<Option<Frame>> {
        let old = self.held.take();
        while let Some(handle) = self.kept.pop() {
            self.destroy(handle, 0)?;
        }
        if self.frames.is_multiple_of(IDLE_FRAMES) {
            self.stage()?.sweep(frame.number);
        }
        self.held = Some(frame);
        Ok(old)
    }

    /// Plans the held frame and draws nothing, which compiles all that it needs. Fails with the
    /// first cause for dropping a job.
    pub fn rehearse(&mut self) -> Result<()> {
        let (Some(frame), stage) = (&self.held, started(&mut self.stage)?) else { return Ok(()) };
        if frame.uses_built_ins {
            stage.create_built_ins()?;
        }
        let mut planner = Planner::default();
        planner.build(frame, &mut stage.scene(false));
        planner.causes().first().map_or(Ok(()), |cause| Err(cause.clone()))
    }

    /// Draws the held frame, if there is one.
    pub fn draw(&mut self, surfaces_only: bool) -> Result<bool> {
        let (Some(frame), stage) = (&mut self.held, started(&mut self.stage)?) else {
            return Ok(false);
        };
        let has_overlay = self.overlay.record(frame, &stage.store, self.watches.errors())?;
        if frame.uses_built_ins || has_overlay {
            stage.create_built_ins()?;
        }
        let mut run = |frame: &Frame| {
            self.planner.build(frame, &mut stage.scene(surfaces_only));
            stage
                .backend
                .execute(self.planner.plan(), &|out| self.planner.fill_instances(frame, out))
        };
        let calls = if has_overlay {
            frame.with_overlay(&mut self.overlay.recording, run)
        } else {
            run(frame)
        };
        stage.backend.check()?;
        let causes = self.planner.causes();
        if self.reported != causes {
            for cause in causes.iter().filter(|cause| !self.reported.contains(cause)) {
                let cause = cause.clone().about("jobs were dropped");
                self.events.push(Event::failure(abi::EVENT_JOBS_DROPPED, Handle::NULL, &cause));
            }
            self.reported = causes.to_vec();
        }
        self.frames += 1;
        self.draw_calls = calls?;
        Ok(true)
    }

    /// How the held frame is planned, if there is one.
    pub fn explain(&mut self) -> Result<Option<String>> {
        let (Some(frame), stage) = (&self.held, started(&mut self.stage)?) else { return Ok(None) };
        let notes = Planner::take_notes(frame, &mut stage.scene(false));
        let uniforms = self.names.all();
        let name = |handle: Handle| match handle.kind() {
            Some(Kind::Uniform) => uniforms[handle.index()].escape_debug().to_string(),
            _ => stage.name(handle),
        };
        Ok(Some(explain(frame, &notes, self.settings.gpu.instancing, &name)))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.stage()?.backend.flush()
    }

    pub fn gl_texture(&mut self, handle: Handle) -> Result<u32> {
        let stage = started(&mut self.stage)?;
        let named = (handle, stage.gl_texture(handle)?);
        if !self.gl_names.contains(&named) && !stage.store.textures.get(handle)?.is_borrowed {
            self.gl_names.push(named);
        }
        Ok(named.1)
    }

    /// The size and the pixels of a texture or a surface.
    pub fn read(&mut self, handle: Handle) -> Result<((u32, u32), Bytes)> {
        let stage = started(&mut self.stage)?;
        let retained = self.retained.as_ref().filter(|_| stage.store.is_ready(handle));
        retained.and_then(|retained| retained.pixels(handle)).map_or_else(|| stage.read(handle), Ok)
    }

    pub fn stats(&self) -> abi::Stats {
        let counts = self.planner.counts();
        let counters =
            self.stage.as_ref().map(|stage| stage.backend.counters()).unwrap_or_default();
        let mut targets = self.held.iter().flat_map(Frame::targets);
        let last_picture =
            targets.rfind(|target| !(target.surface.is_null() && target.color.is_null()));
        abi::Stats {
            struct_size: 0,
            targets: counts.targets,
            jobs: counts.jobs,
            dropped_jobs: counts.dropped_jobs,
            prepared_jobs: counts.prepared_jobs,
            instances: counts.instances,
            draw_calls: self.draw_calls,
            resources: 0,
            frames: self.frames,
            uploaded_bytes: counters.uploaded_bytes,
            device_waits: counters.device_waits,
            gpu_bytes: counters.gpu_bytes,
            retained_bytes: self.retained.as_ref().map_or(0, Retained::bytes) as u64,
            heap_bytes: 0,
            heap_allocations: 0,
            last_picture: abi::Visual {
                id: last_picture.and_then(|target| target.pictures().next()).unwrap_or_default().0,
            },
        }
    }
}
