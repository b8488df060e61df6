//! The render thread's side of textures, meshes, shaders, surfaces and buffers.

use std::sync::Arc;

use super::{
    Buffer, BufferUsage, BuiltInShader, DataTexture, Device, Geometry, Level, MeshData, MeshPart,
    Names, Object, Payload, Scratch, ScratchBuffers, ScratchTextures, Shader, SharedBuffers,
    SurfaceId, SurfaceShape, Texture, TextureId, VertexLayout, Warnings,
};
use crate::{
    abi::Rect,
    error::{Code, Error, Result, error},
    handle::{Handle, Kind, Labelled, Table},
    shader::{ClipDepth, Source},
};

/// Resources of one kind, with their labels. One that failed stays, to say why when it is used.
pub struct Entries<T>(Table<(String, Result<T>)>);

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self(Table::default())
    }
}

fn unusable(name: Labelled<'_>, cause: &Error) -> Error {
    match cause.code() {
        Code::Busy => cause.clone(),
        _ => error!(ResourceFailed, "{name} failed: {cause}"),
    }
}

impl<T> Entries<T> {
    pub fn reserve(&mut self, handle: Handle) -> Result<()> {
        self.0.reserve(handle)
    }

    pub fn insert(&mut self, handle: Handle, label: &str, body: Result<T>) -> Result<()> {
        let outcome =
            body.as_ref().map(drop).map_err(|error| error.clone().about(Labelled(handle, label)));
        self.0.insert(handle, (label.into(), body));
        outcome
    }

    pub fn labelled(&self, handle: Handle) -> Labelled<'_> {
        Labelled(handle, self.0.get(handle).map_or("", |entry| &entry.0))
    }

    fn is_ready(&self, handle: Handle) -> bool {
        self.find(handle).is_some()
    }

    #[inline(always)]
    pub fn find(&self, handle: Handle) -> Option<&T> {
        self.0.find(handle)?.1.as_ref().ok()
    }

    #[inline(always)]
    pub fn find_mut(&mut self, handle: Handle) -> Option<&mut T> {
        self.0.find_mut(handle)?.1.as_mut().ok()
    }

    pub fn get(&self, handle: Handle) -> Result<&T> {
        let (label, body) = self.0.get(handle)?;
        body.as_ref().map_err(|cause| unusable(Labelled(handle, label), cause))
    }

    pub fn get_mut(&mut self, handle: Handle) -> Result<&mut T> {
        let (label, body) = self.0.get_mut(handle)?;
        body.as_mut().map_err(|cause| unusable(Labelled(handle, label), cause))
    }

    /// Whether it is still being loaded.
    pub fn is_pending(&self, handle: Handle) -> bool {
        self.has_failed_with(handle, Code::Busy)
    }

    pub fn has_failed_with(&self, handle: Handle, code: Code) -> bool {
        self.0
            .find(handle)
            .is_some_and(|(_, body)| body.as_ref().is_err_and(|cause| cause.code() == code))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.values_mut().filter_map(|(_, body)| body.as_mut().ok())
    }

    pub fn remove(&mut self, handle: Handle) -> Option<T> {
        self.0.remove(handle)?.1.ok()
    }
}

pub struct Surface {
    pub id: SurfaceId,
    pub shape: SurfaceShape,
    /// A copy of its picture, while the blue screen covers that.
    pub previous: Option<TextureId>,
}

impl Surface {
    pub fn drop_previous(&mut self, device: &mut dyn Device) {
        if let Some(copy) = self.previous.take() {
            device.destroy(Object::Texture(copy));
        }
    }
}

pub struct Store {
    pub textures: Entries<Texture>,
    pub meshes: Entries<Geometry>,
    /// Until a mesh has had coarser forms, no job is checked for them.
    pub has_had_detail: bool,
    pub surfaces: Entries<Surface>,
    pub shaders: Entries<Shader>,
    pub buffers: Entries<Buffer>,
    pub built_in_shaders: BuiltInShaders,
    /// For the vertices and for the indices of small meshes, unless each is to have buffers of its own.
    shared_buffers: Option<[SharedBuffers; 2]>,
    /// Meshes with equal layouts mostly share one of these, so that comparing them is quick.
    layouts: [Option<Arc<VertexLayout>>; 32],
    /// The vertices and the indices of the frame's transient meshes.
    pub transients: [Scratch; 2],
    pub data: DataTexture,
    pub scratch: ScratchTextures,
    pub scratch_buffers: ScratchBuffers,
    pub warnings: Warnings,
    /// Textures whose premultiplied copies the plan that is being built samples, and must first draw.
    pub to_premultiply: Vec<Handle>,
    /// The triangle of the planner's own draws.
    pub fullscreen_triangle: Option<Geometry>,
    /// Textures and meshes with writes that wait for [`Store::finish_writes`].
    written: Vec<Handle>,
    pub names: Arc<Names>,
    pub clip_depth: ClipDepth,
}

pub struct BuiltInShaders {
    all: Vec<(&'static BuiltInShader, Shader)>,
    /// As in [`Source`].
    lighting: &'static str,
}

impl BuiltInShaders {
    pub fn get(&mut self, built_in: &'static BuiltInShader) -> &mut Shader {
        let known = self.all.iter().position(|known| std::ptr::eq(known.0, built_in));
        let at = known.unwrap_or(self.all.len());
        if known.is_none() {
            let source = built_in.source.with_lighting(self.lighting);
            self.all.push((built_in, Shader::new(built_in.name, source)));
        }
        &mut self.all[at].1
    }
}

impl Store {
    /// `lighting` is as in [`Source`].
    pub fn new(
        names: Arc<Names>,
        clip_depth: ClipDepth,
        shares_buffers: bool,
        lighting: &'static str,
    ) -> Self {
        let usages = [BufferUsage::Vertices, BufferUsage::Indices];
        Self {
            has_had_detail: false,
            shared_buffers: shares_buffers.then(|| usages.map(SharedBuffers::new)),
            textures: Entries::default(),
            meshes: Entries::default(),
            surfaces: Entries::default(),
            shaders: Entries::default(),
            buffers: Entries::default(),
            built_in_shaders: BuiltInShaders { all: Vec::new(), lighting },
            layouts: Default::default(),
            transients: Default::default(),
            data: DataTexture::default(),
            scratch: ScratchTextures::default(),
            scratch_buffers: ScratchBuffers::default(),
            warnings: Warnings::default(),
            to_premultiply: Vec::new(),
            fullscreen_triangle: None,
            written: Vec::new(),
            names,
            clip_depth,
        }
    }

    /// The payload is checked again, since the device may not be the one that it was made for.
    pub fn create(
        &mut self,
        device: &mut dyn Device,
        handle: Handle,
        label: &str,
        payload: &Payload,
    ) -> Result<()> {
        match payload {
            Payload::Texture { shape, pixels } => {
                let texture = Texture::new(device, *shape, pixels.as_deref())
                    .inspect(|made| device.label(Object::Texture(made.id), label));
                self.textures.insert(handle, label, texture)
            }
            Payload::Borrowed { shape, native } => {
                let texture = payload
                    .check_for(device.capabilities())
                    .and_then(|()| Texture::borrow(device, *shape, *native));
                self.textures.insert(handle, label, texture)
            }
            Payload::Mesh(data) => {
                self.has_had_detail |= data.detail.is_some();
                let mut geometry = match &mut self.shared_buffers {
                    Some(shared) => Geometry::new_in(shared, device, data),
                    None => Geometry::new(device, data),
                };
                if let Ok(geometry) = &mut geometry {
                    geometry.label(device, label);
                    geometry.share_layout(&mut self.layouts);
                }
                self.meshes.insert(handle, label, geometry)
            }
            Payload::Shader(source) => {
                let shader =
                    Shader::new(label, source.with_lighting(self.built_in_shaders.lighting));
                let shader = shader.compiled(device, &self.names, self.clip_depth, None);
                self.shaders.insert(handle, label, shader)
            }
            Payload::Buffer(data) => {
                let buffer = Buffer::new(device, data)
                    .inspect(|made| device.label(Object::Buffer(made.id), label));
                self.buffers.insert(handle, label, buffer)
            }
            Payload::Surface(shape) => {
                let id =
                    shape.check(device.capabilities()).and_then(|()| device.create_surface(shape));
                if let Ok(id) = id
                    && let Some(color) = device.back_buffer(id)
                {
                    device.label(Object::Texture(color), label);
                }
                let surface = id.map(|id| Surface { id, shape: *shape, previous: None });
                self.surfaces.insert(handle, label, surface)
            }
        }
    }

    /// Makes room in the table that a resource goes into.
    pub fn reserve(&mut self, handle: Handle) -> Result<()> {
        match handle.kind() {
            Some(Kind::Texture) => self.textures.reserve(handle),
            Some(Kind::Mesh) => self.meshes.reserve(handle),
            Some(Kind::Shader) => self.shaders.reserve(handle),
            Some(Kind::Surface) => self.surfaces.reserve(handle),
            Some(Kind::Buffer) => self.buffers.reserve(handle),
            _ => Ok(()),
        }
    }

    pub fn write_texture(
        &mut self,
        device: &mut dyn Device,
        handle: Handle,
        level: Level,
        area: Rect,
        pixels: &[u8],
    ) -> Result<()> {
        let texture = self.textures.get_mut(handle)?;
        let was_listed = texture.has_stale_mips;
        self.written.try_reserve(1)?;
        texture.write(device, level, area, pixels)?;
        if texture.has_stale_mips && !was_listed {
            self.written.push(handle);
        }
        Ok(())
    }

    pub fn write_mesh(
        &mut self,
        device: &mut dyn Device,
        handle: Handle,
        part: MeshPart,
        offset: usize,
        bytes: &[u8],
    ) -> Result<()> {
        let mesh = self.meshes.get_mut(handle)?;
        let was_listed = mesh.has_unfinished_writes;
        self.written.try_reserve(1)?;
        mesh.write(device, part, offset, bytes)?;
        if mesh.has_unfinished_writes && !was_listed {
            self.written.push(handle);
        }
        Ok(())
    }

    /// Does the work whose cost grows with a resource's size, once for all the writes since the last call. It
    /// must come before anything is drawn or read. What fails is tried again in the next call.
    pub fn finish_writes(&mut self, device: &mut dyn Device) -> Result<()> {
        while let Some(&handle) = self.written.last() {
            if self.textures.is_ready(handle) {
                self.textures.get_mut(handle)?.finish_writes(device)?;
            } else if self.meshes.is_ready(handle) {
                self.meshes.get_mut(handle)?.finish_writes(device)?;
            }
            self.written.pop();
        }
        Ok(())
    }

    pub fn is_ready(&self, handle: Handle) -> bool {
        self.textures.is_ready(handle)
            || self.meshes.is_ready(handle)
            || self.shaders.is_ready(handle)
            || self.surfaces.is_ready(handle)
            || self.buffers.is_ready(handle)
    }

    pub fn labelled(&self, handle: Handle) -> Labelled<'_> {
        match handle.kind() {
            Some(Kind::Texture) => self.textures.labelled(handle),
            Some(Kind::Shader) => self.shaders.labelled(handle),
            Some(Kind::Surface) => self.surfaces.labelled(handle),
            Some(Kind::Buffer) => self.buffers.labelled(handle),
            _ => self.meshes.labelled(handle),
        }
    }

    /// After a failure the old shader is still there. This can also replace a shader that had failed.
    pub fn replace_shader(
        &mut self,
        device: &mut dyn Device,
        handle: Handle,
        source: &Source,
    ) -> Result<()> {
        let label = self.shaders.labelled(handle).1.to_owned();
        let old = self.shaders.get(handle).ok();
        let new = Shader::new(&label, source.with_lighting(self.built_in_shaders.lighting));
        let new = new.compiled(device, &self.names, self.clip_depth, old)?;
        if let Some(old) = self.shaders.remove(handle) {
            old.destroy(device);
        }
        self.shaders.insert(handle, &label, Ok(new))
    }

    /// After a failure the old texture is still there, if there was one.
    pub fn replace_texture(
        &mut self,
        device: &mut dyn Device,
        handle: Handle,
        new: Result<Texture>,
    ) -> Result<()> {
        if self.textures.is_ready(handle)
            && let Err(error) = new
        {
            return Err(error);
        }
        let label = self.textures.labelled(handle).1.to_owned();
        let outcome = match &new {
            Ok(new) => {
                device.label(Object::Texture(new.id), &label);
                Ok(())
            }
            Err(error) => Err(error.clone()),
        };
        self.destroy(device, handle);
        _ = self.textures.insert(handle, &label, new);
        outcome
    }

    /// After a failure the mesh is marked as failed, since later edits are meant for the new data.
    pub fn replace_mesh(
        &mut self,
        device: &mut dyn Device,
        handle: Handle,
        data: &MeshData,
    ) -> Result<()> {
        let label = self.meshes.labelled(handle).1.to_owned();
        self.destroy(device, handle);
        self.has_had_detail |= data.detail.is_some();
        // A mesh that is replaced once may be in every frame, and writing to a buffer that is in use can stall.
        let geometry = Geometry::new(device, data).inspect(|made| made.label(device, &label));
        self.meshes.insert(handle, &label, geometry)
    }

    pub fn configure_surface(
        &mut self,
        device: &mut dyn Device,
        handle: Handle,
        change: impl FnOnce(&mut SurfaceShape),
    ) -> Result<()> {
        let surface = self.surfaces.get_mut(handle)?;
        let mut shape = surface.shape;
        change(&mut shape);
        shape.check(device.capabilities())?;
        device.configure_surface(surface.id, &shape)?;
        if surface.shape.size != shape.size {
            surface.drop_previous(device);
        }
        surface.shape = shape;
        Ok(())
    }

    pub fn destroy(&mut self, device: &mut dyn Device, handle: Handle) {
        if let Some(texture) = self.textures.remove(handle) {
            texture.destroy(device);
        } else if let Some(geometry) = self.meshes.remove(handle) {
            match &mut self.shared_buffers {
                Some(shared) => geometry.destroy_in(shared, device),
                None => geometry.destroy(device),
            }
        } else if let Some(shader) = self.shaders.remove(handle) {
            shader.destroy(device);
        } else if let Some(buffer) = self.buffers.remove(handle) {
            device.destroy(Object::Buffer(buffer.id));
        } else if let Some(mut surface) = self.surfaces.remove(handle) {
            surface.drop_previous(device);
            device.destroy(Object::Surface(surface.id));
        }
    }
}
