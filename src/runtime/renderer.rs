//! The render thread's half of a context: the backend, and all that lives on it.

use std::sync::Arc;

use super::{
    Event,
    events::Events,
    queue::{Creation, Edit},
};
use crate::{
    abi,
    error::{Code, Error, Result, error},
    frame::{Frame, Planner, Scene},
    gpu::{Backend, Picture},
    handle::{Handle, Kind},
    resources::{Entries, PIXEL_BYTES, Store, SurfaceShape},
    visuals::{
        MESH_SHADER,
        tilemap::{IDLE_FRAMES, Tilemap},
    },
};

pub struct Renderer {
    backend: Box<dyn Backend>,
    store: Store,
    tilemaps: Entries<Tilemap>,
    planner: Planner,
    events: Arc<Events>,
    instancing: bool,
    /// The latest frame, which can be shown again.
    held: Option<Frame>,
    /// Destroyed resources that the held frame still uses.
    kept: Vec<Handle>,
    /// Destroyed resources whose indices the catalog may use again.
    pub released: Vec<Handle>,
    /// Why the last frame dropped jobs, so that the next does not say it all again.
    reported: Vec<Error>,
    frames: u64,
    draw_calls: u32,
}

impl Renderer {
    pub fn new(
        backend: Box<dyn Backend>,
        store: Store,
        events: Arc<Events>,
        instancing: bool,
    ) -> Self {
        Self {
            backend,
            store,
            tilemaps: Entries::default(),
            planner: Planner::default(),
            events,
            instancing,
            held: None,
            kept: Vec::new(),
            released: Vec::new(),
            reported: Vec::new(),
            frames: 0,
            draw_calls: 0,
        }
    }

    /// Every call that reaches the backend is made inside this one.
    pub fn take_turn<R>(&mut self, work: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        self.backend.begin_turn()?;
        let result = work(self);
        self.backend.end_turn();
        result
    }

    pub fn gl_texture(&self, texture: Handle) -> Result<u32> {
        let texture = self.store.textures.get(texture)?;
        texture.shape.check_has_pixels()?;
        let name = self.backend.gl_texture(texture.id);
        name.ok_or_else(|| error!(Unsupported, "the context was not created with the host's `gl`"))
    }

    pub fn create(&mut self, handle: Handle, label: String, creation: Creation) -> Result<()> {
        let device = &mut *self.backend;
        match creation {
            Creation::Resource(payload) => self.store.create(device, handle, label, payload),
            Creation::Tilemap(grid, style, origin) => {
                self.tilemaps.insert(handle, label, Tilemap::new(device, grid, style, origin))
            }
        }
    }

    /// If it is an edit of a surface and fails, this gives the shape that the surface keeps.
    pub fn edit(&mut self, handle: Handle, edit: Edit) -> Option<SurfaceShape> {
        let device = &mut *self.backend;
        let edited = match edit {
            Edit::Texture(area, pixels) => self.store.write_texture(device, handle, area, &pixels),
            Edit::Surface(shape) => self.store.configure_surface(device, handle, shape),
            Edit::Tilemap(changes) => {
                self.tilemaps.get_mut(handle).and_then(|map| map.apply(device, changes))
            }
        };
        // A resource that failed has said so already.
        let error = edited.err().filter(|error| error.code() != Code::ResourceFailed)?;
        let error = error.about(format_args!("an edit of {handle}"));
        self.events.push(Event::failure(abi::EVENT_WARNING, handle, &error));
        self.store.surfaces.get(handle).ok().map(|surface| surface.shape)
    }

    pub fn destroy(&mut self, handle: Handle, last_frame: u64) {
        // What is the host's own goes at once, since the host is about to destroy that too.
        let is_hosts = handle.kind() == Some(Kind::Surface)
            || self.store.textures.get(handle).is_ok_and(|texture| texture.is_borrowed);
        if !is_hosts && self.held.as_ref().is_some_and(|held| last_frame >= held.number) {
            return self.kept.push(handle);
        }
        match self.tilemaps.remove(handle) {
            Some(map) => map.destroy(&mut *self.backend),
            None => self.store.destroy(&mut *self.backend, handle),
        }
        self.released.push(handle);
    }

    /// Takes the next frame, and gives back the one that it replaces.
    pub fn hold(&mut self, frame: Frame) -> Option<Frame> {
        let old = self.held.take();
        while let Some(handle) = self.kept.pop() {
            self.destroy(handle, 0);
        }
        if self.frames.is_multiple_of(IDLE_FRAMES) {
            self.tilemaps.values_mut().for_each(|map| map.sweep(&mut *self.backend, frame.number));
        }
        self.held = Some(frame);
        old
    }

    /// Draws the held frame, if there is one.
    pub fn draw(&mut self, surfaces_only: bool) -> Result<bool> {
        let Some(frame) = &self.held else { return Ok(false) };
        let mut scene = Scene {
            store: &mut self.store,
            visuals: &mut self.tilemaps,
            mesh_shader: &MESH_SHADER,
            device: &mut *self.backend,
            instancing: self.instancing,
            surfaces_only,
        };
        self.planner.build(frame, &mut scene);
        let causes = self.planner.causes();
        if self.reported != causes {
            for cause in causes.iter().filter(|cause| !self.reported.contains(cause)) {
                self.events.push(Event::failure(
                    abi::EVENT_JOBS_DROPPED,
                    Handle::NULL,
                    &cause.clone().about("jobs were dropped"),
                ));
            }
            self.reported = causes.to_vec();
        }
        self.frames += 1;
        self.draw_calls = self
            .backend
            .execute(self.planner.plan(), &|out| self.planner.fill_instances(frame, out))?;
        Ok(true)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.backend.flush()
    }

    /// The size and the pixels of a texture or a surface.
    pub fn read(&mut self, handle: Handle) -> Result<((u32, u32), Vec<u8>)> {
        let (picture, size) = if handle.kind() == Some(Kind::Surface) {
            let surface = self.store.surfaces.get(handle)?;
            (Picture::Surface(surface.id), surface.shape.size)
        } else {
            let texture = self.store.textures.get(handle)?;
            texture.shape.check_has_pixels()?;
            (Picture::Texture(texture.id), texture.shape.size)
        };
        let (mut pixels, length) = (Vec::new(), size.0 as usize * size.1 as usize * PIXEL_BYTES);
        pixels.try_reserve_exact(length)?;
        if let Some(retained) = self.store.retained_pixels(handle) {
            pixels.extend_from_slice(retained);
        } else if length > 0 {
            pixels.resize(length, 0);
            self.backend.read(picture, &mut pixels)?;
        }
        Ok((size, pixels))
    }

    pub fn stats(&self) -> abi::Stats {
        let (counts, counters) = (self.planner.counts(), self.backend.counters());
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
            retained_bytes: self.store.retained_bytes() as u64,
            heap_bytes: 0,
            heap_allocations: 0,
        }
    }
}
