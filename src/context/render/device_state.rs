//! A device with all that lives on it. A context can outlast any number of these.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::readbacks::PendingReadbacks;
use crate::{
    abi,
    context::{
        built_in::BuiltIns,
        feature_list::{self, match_description, match_edit},
        snapshot::{Description, Edit, Resource},
    },
    error::{Code, Error, Result, error},
    features::{Feature, VisualContext},
    frame::{FillInstances, Frame, Plan, PrepareWork, Scene, SmallSets, Visuals},
    gpu::{Backend, CheckedBackend, Options},
    handle::{Handle, Kind},
    resources::{Device, Names, Store, SurfaceId, Texture, require},
    shader::ClipDepth,
    shading::{MESH_SHADER, OWN_SHADERS, lighting},
};

pub struct DeviceState {
    pub backend: CheckedBackend,
    pub store: Store,
    pub pending_readbacks: PendingReadbacks,
    visuals: Visuals,
    small_sets: SmallSets,
    instancing: bool,
    culling: bool,
    /// Whether plans leave their surfaces for [`DeviceState::show_held_back`], and those that they have left.
    is_holding_back: bool,
    held_back: Vec<SurfaceId>,
}

/// Whether the handle is of a feature's resource that has a visual on the device.
fn has_visual(handle: Handle) -> bool {
    handle.kind().is_some_and(|kind| feature_list::KINDS.contains(&kind) && !kind.is(Kind::GROUP))
}

fn still_loading() -> Error {
    error!(Busy, "it is still being loaded")
}

impl DeviceState {
    pub fn new(
        backend: CheckedBackend,
        names: Arc<Names>,
        clip_depth: ClipDepth,
        &Options { instancing, culling, .. }: &Options,
    ) -> Self {
        // Without instancing, GL repeats whole buffers.
        let shares_buffers = instancing && backend.capabilities().has(abi::FEATURE_INSTANCING);
        Self {
            backend,
            store: Store::new(names, clip_depth, shares_buffers, lighting::GLSL),
            pending_readbacks: PendingReadbacks::default(),
            visuals: Visuals::default(),
            small_sets: SmallSets::default(),
            instancing,
            culling,
            is_holding_back: false,
            held_back: Vec::new(),
        }
    }

    /// `redrawn` is as in [`Scene`].
    pub fn scene<'a>(&'a mut self, redrawn: Option<&'a FxHashSet<Handle>>) -> Scene<'a> {
        Scene {
            store: &mut self.store,
            visuals: &mut self.visuals,
            small_sets: &mut self.small_sets,
            mesh_shader: &MESH_SHADER,
            shaders: &OWN_SHADERS,
            device: &mut self.backend,
            instancing: self.instancing,
            culling: self.culling,
            redrawn,
        }
    }

    /// Draws a plan, and shows its surfaces unless those are held back. Gives how many draw calls it took.
    pub fn execute(&mut self, plan: &Plan, fill: FillInstances<'_>) -> Result<u32> {
        if !self.is_holding_back {
            return self.backend.execute(plan, fill, &plan.surfaces);
        }
        self.held_back.try_reserve(plan.surfaces.len())?;
        self.held_back.extend(&plan.surfaces);
        self.backend.execute(plan, fill, &[])
    }

    /// Has the next plan timed, and keeps the surfaces of all plans from their windows for now.
    pub fn hold_back(&mut self) {
        self.backend.time_next();
        self.held_back.clear();
        self.is_holding_back = true;
    }

    pub fn stop_holding_back(&mut self) {
        self.is_holding_back = false;
    }

    pub fn show_held_back(&mut self) -> Result<()> {
        self.held_back.sort_unstable_by_key(|surface| surface.0);
        self.held_back.dedup();
        let shown = self.backend.show(&self.held_back);
        self.held_back.clear();
        shown
    }

    /// Makes room in the tables that a resource goes into.
    pub fn reserve(&mut self, handle: Handle) -> Result<()> {
        if has_visual(handle) {
            self.visuals.reserve(handle)?;
        }
        self.store.reserve(handle)
    }

    pub fn finish_writes(&mut self) -> Result<()> {
        self.store.finish_writes(&mut self.backend)
    }

    pub fn create(&mut self, Resource { handle, label, description, .. }: &Resource) -> Result<()> {
        let device = &mut self.backend;
        let handle = *handle;
        match_description!(description,
            F(own) => if has_visual(handle) { self.create_visual::<F>(handle, label, own) } else { Ok(()) },
            Description::Plain(payload) => self.store.create(device, handle, label, payload),
            Description::Loading(_) => {
                _ = self.store.textures.insert(handle, label, Err(still_loading()));
                Ok(())
            }
            Description::Unloaded(cause) => {
                self.store.textures.insert(handle, label, Err(cause.clone()))
            }
            // The renderer starts new read-backs itself, so this one is from an earlier device.
            Description::Reading { .. } => {
                Err(error!(DeviceLost, "{handle} had not arrived when its device went"))
            }
            Description::Query(_) => {
                require!(device.capabilities().features, FEATURE_OCCLUSION_QUERIES, handle);
                Ok(())
            }
            Description::Readback(_) | Description::Task => Ok(()),
        )
    }

    fn create_visual<F: Feature>(
        &mut self,
        handle: Handle,
        label: &str,
        description: &F::Description,
    ) -> Result<()> {
        if F::is_loading(description) {
            _ = self.visuals.insert(handle, label, Err(still_loading()));
            return Ok(());
        }
        let site = VisualContext { handle, device: &mut self.backend, label };
        self.visuals.insert(handle, label, F::create_visual(description, site))
    }

    /// Creates those of kakan's own resources that are missing. A job that needs one which cannot
    /// be made is dropped, and says why.
    pub fn create_built_ins(&mut self, wanted: BuiltIns) -> Result<()> {
        for &(handle, label, payload) in wanted.iter() {
            // A shader that does not compile would otherwise be tried again in every frame.
            let does_not_compile = || self.store.shaders.has_failed_with(handle, Code::Shader);
            if !self.store.is_ready(handle) && !does_not_compile() {
                self.store.destroy(&mut self.backend, handle);
                _ = self.store.create(&mut self.backend, handle, label, &payload()?);
            }
        }
        Ok(())
    }

    pub fn edit(&mut self, handle: Handle, edit: &Edit) -> Result<()> {
        self.small_sets.note_edit(handle);
        let device = &mut self.backend;
        match_edit!(edit,
            F(own) => match F::replacement(own) {
                Some(description) => {
                    let label = self.visuals.labelled(handle).1.to_owned();
                    self.destroy(handle);
                    self.visuals.reserve(handle)?;
                    self.create_visual::<F>(handle, &label, description)
                }
                None => F::edit_visual(&mut **self.visuals.get_mut(handle)?, device, own),
            },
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
            Edit::Buffer { offset, bytes } => {
                device.write_buffer(self.store.buffers.get(handle)?.id, *offset as usize, bytes)
            }
            Edit::Surface { size, vsync } => self.store.configure_surface(device, handle, |shape| {
                shape.size = *size;
                shape.vsync = *vsync;
            }),
            Edit::Shader { source, .. } => self.store.replace_shader(device, handle, source),
        )
    }

    pub fn destroy(&mut self, handle: Handle) {
        if let Some(reading) = self.pending_readbacks.remove(handle) {
            return self.cancel_read(reading);
        }
        if let Some(visual) = self.visuals.remove(handle) {
            self.small_sets.forget(handle);
            visual.destroy(&mut self.backend);
        }
        if handle.kind() == Some(Kind::Surface)
            && let Some(surface) = self.store.surfaces.find(handle)
        {
            self.held_back.retain(|&each| each != surface.id);
        }
        self.store.destroy(&mut self.backend, handle);
    }

    pub fn prepare_work(&self, visual: Handle) -> Option<Arc<dyn PrepareWork>> {
        self.visuals.find(visual)?.prepare_work(&self.visuals, self.backend.capabilities())
    }

    /// Makes what a frame needs that a new device or build lacks: kakan's own resources, and what its
    /// visuals had prepared.
    pub fn create_missing(&mut self, frame: &Frame) -> Result<()> {
        for candidate in &frame.choices.prepare {
            let visual = Handle(candidate.visual);
            if self.visuals.find(visual).is_some_and(|found| found.is_unprepared())
                && let Some(work) = self.prepare_work(visual)
            {
                work.run();
            }
        }
        self.finish_writes()?;
        self.create_built_ins(BuiltIns(frame.built_ins))
    }

    /// Frees what visuals keep for views that no frame has used for a while.
    pub fn free_unused(&mut self, frame: u64) {
        self.store.scratch.free_unused(&mut self.backend);
        self.store.scratch_buffers.free_unused(&mut self.backend);
        for visual in self.visuals.values_mut() {
            visual.free_unused(&mut self.backend, frame);
        }
    }

    pub fn name(&self, handle: Handle) -> String {
        if has_visual(handle) {
            self.visuals.labelled(handle).to_string()
        } else {
            self.store.labelled(handle).to_string()
        }
    }

    pub fn gl_texture(&self, texture: Handle) -> Result<u32> {
        let texture = self.store.textures.get(texture)?;
        texture.shape.check_has_pixels()?;
        let name = self.backend.gl_texture(texture.id);
        name.ok_or_else(|| error!(Unsupported, "the context was not created with the host's `gl`"))
    }
}
