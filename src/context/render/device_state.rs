//! A device with all that lives on it. A context can outlast any number of these.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::readbacks::PendingReadbacks;
use crate::{
    context::{
        built_in::BuiltIns,
        snapshot::{Description, Edit, Resource},
    },
    error::{Code, Result, error},
    features::{instances::InstanceSet, models::Figure, tiles::Tilemap, voxels::VoxelChunk},
    frame::{Frame, PrepareWork, Scene},
    gpu::{Backend, Watched},
    handle::{Handle, Kind},
    resources::{Device, Entries, Names, Payload, Store, Texture},
    shader::ClipDepth,
    shading::{AnyVisual, MESH_SHADER},
};

pub struct DeviceState {
    pub backend: Watched,
    pub store: Store,
    pub pending_readbacks: PendingReadbacks,
    visuals: Entries<AnyVisual>,
    instancing: bool,
}

impl DeviceState {
    pub fn new(
        backend: Watched,
        names: Arc<Names>,
        clip_depth: ClipDepth,
        instancing: bool,
    ) -> Self {
        Self {
            backend,
            store: Store::new(names, clip_depth),
            pending_readbacks: PendingReadbacks::default(),
            visuals: Entries::default(),
            instancing,
        }
    }

    /// `redrawn` is as in [`Scene`].
    pub fn scene<'a>(&'a mut self, redrawn: Option<&'a FxHashSet<Handle>>) -> Scene<'a, AnyVisual> {
        Scene {
            store: &mut self.store,
            visuals: &mut self.visuals,
            mesh_shader: &MESH_SHADER,
            device: &mut self.backend,
            instancing: self.instancing,
            redrawn,
        }
    }

    /// Makes room in the tables that a resource goes into.
    pub fn reserve(&mut self, handle: Handle) -> Result<()> {
        if matches!(
            handle.kind(),
            Some(Kind::Instances | Kind::Tilemap | Kind::Model | Kind::Figure | Kind::Chunk)
        ) {
            self.visuals.reserve(handle)?;
        }
        self.store.reserve(handle)
    }

    pub fn finish_writes(&mut self) -> Result<()> {
        self.store.finish_writes(&mut self.backend)
    }

    pub fn create(&mut self, Resource { handle, label, description, .. }: &Resource) -> Result<()> {
        let (device, handle) = (&mut self.backend, *handle);
        match description {
            Description::Plain(payload) => self.store.create(device, handle, label, payload),
            Description::Loading(_) => self
                .store
                .textures
                .insert(handle, label, Err(error!(Busy, "it is still being loaded")))
                .or(Ok(())),
            Description::Unloaded(cause) => {
                self.store.textures.insert(handle, label, Err(cause.clone()))
            }
            // The renderer starts a new one itself, so this one is from an earlier device.
            Description::Reading { .. } => {
                Err(error!(DeviceLost, "{handle} had not arrived when its device went"))
            }
            Description::Readback(_)
            | Description::World
            | Description::Task
            | Description::Voxels => Ok(()),
            Description::Model(model) => {
                self.visuals.insert(handle, label, Ok(AnyVisual::Model(model.clone())))?;
                let mesh = model.rest_mesh(device.capabilities())?;
                self.store.create(device, handle, label, &Payload::Mesh(mesh))
            }
            Description::Figure(data) => self.visuals.insert(
                handle,
                label,
                Ok(AnyVisual::Figure(Box::new(Figure::new(data)))),
            ),
            Description::Chunk(data) => self.visuals.insert(
                handle,
                label,
                Ok(AnyVisual::Chunk(Box::new(VoxelChunk::new((**data).clone())))),
            ),
            Description::Instances(data) => self.visuals.insert(
                handle,
                label,
                InstanceSet::new(device, label, data).map(AnyVisual::Instances),
            ),
            Description::Tilemap(map) => {
                let made =
                    Tilemap::new(device, map.clone()).inspect(|made| made.label(device, label));
                self.visuals.insert(
                    handle,
                    label,
                    made.map(|made| AnyVisual::Tilemap(Box::new(made))),
                )
            }
        }
    }

    /// Creates those of kakan's own resources that are missing. A job that needs one which cannot
    /// be made is dropped, and says why.
    pub fn create_built_ins(&mut self, wanted: BuiltIns) -> Result<()> {
        for &(handle, label, payload) in wanted.recipes() {
            // A shader that does not compile would else be tried in every frame.
            let is_hopeless = || self.store.shaders.has_failed_with(handle, Code::Shader);
            if !self.store.is_ready(handle) && !is_hopeless() {
                self.store.destroy(&mut self.backend, handle);
                _ = self.store.create(&mut self.backend, handle, label, &payload()?);
            }
        }
        Ok(())
    }

    pub fn edit(&mut self, handle: Handle, edit: &Edit) -> Result<()> {
        let device = &mut self.backend;
        match edit {
            Edit::Texture { level, area, pixels } => {
                self.store.write_texture(device, handle, *level, *area, pixels)
            }
            Edit::Image(pictures) => {
                let made = Texture::new(device, pictures.shape, Some(&pictures.pixels));
                self.store.replace_texture(device, handle, made)
            }
            Edit::Failure(cause) => self.store.replace_texture(device, handle, Err(cause.clone())),
            Edit::Mesh(data) => self.store.replace_mesh(device, handle, data),
            Edit::MeshPart { part, offset, bytes } => {
                self.store.write_mesh(device, handle, *part, *offset, bytes)
            }
            Edit::Surface { size, vsync } => {
                self.store.configure_surface(device, handle, |shape| {
                    (shape.size, shape.vsync) = (*size, *vsync)
                })
            }
            Edit::Shader { source, .. } => self.store.replace_shader(device, handle, source),
            Edit::Instances { .. } | Edit::Tilemap(_) | Edit::Chunk(_) | Edit::PoseInput(_) => {
                match (self.visuals.get_mut(handle)?, edit) {
                    (AnyVisual::Instances(set), Edit::Instances { first, bytes }) => {
                        set.write(device, *first, bytes)
                    }
                    (AnyVisual::Tilemap(map), Edit::Tilemap(changes)) => map.apply(device, changes),
                    (AnyVisual::Chunk(chunk), Edit::Chunk(data)) => {
                        chunk.replace(data);
                        Ok(())
                    }
                    (AnyVisual::Figure(figure), Edit::PoseInput(pose_input)) => {
                        figure.set_pose_input(pose_input);
                        Ok(())
                    }
                    _ => Err(handle.stale()),
                }
            }
        }
    }

    pub fn destroy(&mut self, handle: Handle) {
        if let Some(reading) = self.pending_readbacks.remove(handle) {
            return self.cancel_read(reading);
        }
        self.visuals
            .remove(handle)
            .into_iter()
            .for_each(|visual| visual.destroy(&mut self.backend));
        self.store.destroy(&mut self.backend, handle);
    }

    pub fn prepare_work(&self, visual: Handle) -> Option<Arc<dyn PrepareWork>> {
        self.visuals.find(visual)?.prepare_work(&self.visuals, self.backend.capabilities())
    }

    /// Makes what a frame needs that a new device or build lacks: kakan's own resources, and what its
    /// visuals had prepared.
    pub fn create_missing(&mut self, frame: &Frame) -> Result<()> {
        let is_lacking = |visual: &Handle| {
            self.visuals
                .find(*visual)
                .and_then(AnyVisual::was_offered)
                .is_some_and(|was| !was.get())
        };
        let visuals = frame.choices.prepare.iter().map(|candidate| Handle(candidate.visual));
        visuals
            .filter(is_lacking)
            .filter_map(|visual| self.prepare_work(visual))
            .for_each(|prepare_work| prepare_work.run());
        self.finish_writes()?;
        self.create_built_ins(BuiltIns(frame.built_ins))
    }

    /// Frees what visuals keep for views that no frame has used for a while.
    pub fn sweep(&mut self, frame: u64) {
        self.visuals.values_mut().for_each(|visual| visual.sweep(&mut self.backend, frame));
    }

    pub fn name(&self, handle: Handle) -> String {
        match handle.kind() {
            Some(Kind::Instances | Kind::Tilemap | Kind::Figure | Kind::Chunk) => {
                self.visuals.labelled(handle)
            }
            _ => self.store.labelled(handle),
        }
        .to_string()
    }

    pub fn gl_texture(&self, texture: Handle) -> Result<u32> {
        let texture = self.store.textures.get(texture)?;
        texture.shape.check_has_pixels()?;
        let name = self.backend.gl_texture(texture.id);
        name.ok_or_else(|| error!(Unsupported, "the context was not created with the host's `gl`"))
    }
}
