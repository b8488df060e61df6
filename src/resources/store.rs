//! The render thread's side of textures, meshes, shaders and surfaces.

use std::sync::Arc;

use super::{
    BuiltIn, Device, Geometry, MeshData, Names, Native, Object, Shader, SurfaceId, SurfaceShape,
    TextureId, TextureShape, paste,
};
use crate::{
    abi::Rect,
    error::{Result, error},
    handle::{Handle, Labelled, Table},
    shader::{ALL_COMPONENTS, ClipDepth, Source, Variant},
};

/// All that it takes to create a resource on any device.
pub enum Payload {
    Texture(TextureShape, Option<Vec<u8>>),
    Borrowed(TextureShape, Native),
    Mesh(MeshData),
    Shader(Source),
    Surface(SurfaceShape),
}

impl Payload {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Texture(_, pixels) => pixels.as_ref().map_or(0, Vec::len),
            Self::Mesh(data) => data.bytes(),
            Self::Shader(source) => source.bytes(),
            Self::Borrowed(..) | Self::Surface(_) => 0,
        }
    }
}

/// Resources of one kind, with their labels. One that failed stays, to say why when it is used.
pub struct Entries<T>(Table<(String, Result<T>)>);

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self(Table::default())
    }
}

impl<T> Entries<T> {
    pub fn insert(&mut self, handle: Handle, label: String, body: Result<T>) -> Result<()> {
        let outcome =
            body.as_ref().map(drop).map_err(|error| error.clone().about(Labelled(handle, &label)));
        self.0.insert(handle, (label, body));
        outcome
    }

    pub fn labelled(&self, handle: Handle) -> Labelled<'_> {
        Labelled(handle, self.0.get(handle).map_or("", |entry| &entry.0))
    }

    pub fn get(&self, handle: Handle) -> Result<&T> {
        let (label, body) = self.0.get(handle)?;
        body.as_ref()
            .map_err(|cause| error!(ResourceFailed, "{} failed: {cause}", Labelled(handle, label)))
    }

    pub fn get_mut(&mut self, handle: Handle) -> Result<&mut T> {
        let (label, body) = self.0.get_mut(handle)?;
        body.as_mut()
            .map_err(|cause| error!(ResourceFailed, "{} failed: {cause}", Labelled(handle, label)))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.values_mut().filter_map(|(_, body)| body.as_mut().ok())
    }

    pub fn remove(&mut self, handle: Handle) -> Option<T> {
        self.0.remove(handle)?.1.ok()
    }
}

pub struct Texture {
    pub id: TextureId,
    pub shape: TextureShape,
    /// A copy from before the frame's targets drew, once a sampler has asked for that.
    pub previous: Option<TextureId>,
    pub is_borrowed: bool,
}

impl Texture {
    fn new(id: TextureId, shape: TextureShape, is_borrowed: bool) -> Self {
        Self { id, shape, previous: None, is_borrowed }
    }
}

pub struct Surface {
    pub id: SurfaceId,
    pub shape: SurfaceShape,
}

pub struct Store {
    pub textures: Entries<Texture>,
    pub meshes: Entries<Geometry>,
    pub surfaces: Entries<Surface>,
    pub shaders: Entries<Shader>,
    pub built_ins: BuiltIns,
    pub names: Arc<Names>,
    pub clip_depth: ClipDepth,
    /// With `retain`, each resource as it is now. What targets draw is only on the GPU.
    retained: Option<Table<Payload>>,
    retained_bytes: usize,
}

#[derive(Default)]
pub struct BuiltIns(Vec<(&'static BuiltIn, Shader)>);

impl BuiltIns {
    pub fn get(&mut self, built_in: &'static BuiltIn) -> &mut Shader {
        let at =
            self.0.iter().position(|known| std::ptr::eq(known.0, built_in)).unwrap_or_else(|| {
                self.0.push((built_in, Shader::new(built_in.source.clone())));
                self.0.len() - 1
            });
        &mut self.0[at].1
    }
}

impl Store {
    pub fn new(names: Arc<Names>, clip_depth: ClipDepth, retain: bool) -> Self {
        Self {
            textures: Entries::default(),
            meshes: Entries::default(),
            surfaces: Entries::default(),
            shaders: Entries::default(),
            built_ins: BuiltIns::default(),
            names,
            clip_depth,
            retained: retain.then(Table::default),
            retained_bytes: 0,
        }
    }

    pub fn create(
        &mut self,
        device: &mut dyn Device,
        handle: Handle,
        label: String,
        payload: Payload,
    ) -> Result<()> {
        match &payload {
            Payload::Texture(shape, pixels) => {
                let id = device.create_texture(*shape, pixels.as_deref());
                self.textures.insert(handle, label, id.map(|id| Texture::new(id, *shape, false)))
            }
            Payload::Borrowed(shape, native) => {
                let id = device.import_texture(*shape, *native);
                self.textures.insert(handle, label, id.map(|id| Texture::new(id, *shape, true)))
            }
            Payload::Mesh(data) => self.meshes.insert(handle, label, Geometry::new(device, data)),
            Payload::Shader(source) => {
                let mut shader = Shader::new(source.clone());
                let variant = Variant {
                    components: ALL_COMPONENTS,
                    writes_color: true,
                    draws_points: false,
                    clip_depth: self.clip_depth,
                };
                let compiled = shader.program(device, &self.names, variant).map(drop);
                self.shaders.insert(handle, label, compiled.map(|()| shader))
            }
            Payload::Surface(shape) => {
                let id = device.create_surface(shape);
                self.surfaces.insert(handle, label, id.map(|id| Surface { id, shape: *shape }))
            }
        }?;
        if let Some(retained) = &mut self.retained {
            self.retained_bytes += payload.bytes();
            retained.insert(handle, payload);
        }
        Ok(())
    }

    fn retained(&mut self, handle: Handle) -> Option<&mut Payload> {
        self.retained.as_mut()?.get_mut(handle).ok()
    }

    pub fn retained_bytes(&self) -> usize {
        self.retained_bytes
    }

    /// A texture's pixels, if they are retained and no target can have changed them.
    pub fn retained_pixels(&mut self, handle: Handle) -> Option<&[u8]> {
        match self.retained(handle)? {
            Payload::Texture(shape, pixels) if !shape.is_target => pixels.as_deref(),
            _ => None,
        }
    }

    pub fn write_texture(
        &mut self,
        device: &mut dyn Device,
        handle: Handle,
        area: Rect,
        pixels: &[u8],
    ) -> Result<()> {
        device.write_texture(self.textures.get(handle)?.id, area, pixels)?;
        if let Some(Payload::Texture(shape, kept)) = self.retained(handle) {
            let added = if kept.is_none() { shape.bytes() } else { 0 };
            paste(kept.get_or_insert_with(|| vec![0; added]), shape.size.0, area, pixels);
            self.retained_bytes += added;
        }
        Ok(())
    }

    pub fn configure_surface(
        &mut self,
        device: &mut dyn Device,
        handle: Handle,
        shape: SurfaceShape,
    ) -> Result<()> {
        let surface = self.surfaces.get_mut(handle)?;
        device.configure_surface(surface.id, &shape)?;
        surface.shape = shape;
        if let Some(kept) = self.retained(handle) {
            *kept = Payload::Surface(shape);
        }
        Ok(())
    }

    pub fn destroy(&mut self, device: &mut dyn Device, handle: Handle) {
        if let Some(Texture { id, previous, .. }) = self.textures.remove(handle) {
            previous.into_iter().chain([id]).for_each(|id| device.destroy(Object::Texture(id)));
        } else if let Some(geometry) = self.meshes.remove(handle) {
            geometry.destroy(device);
        } else if let Some(shader) = self.shaders.remove(handle) {
            shader.destroy(device);
        } else if let Some(surface) = self.surfaces.remove(handle) {
            device.destroy(Object::Surface(surface.id));
        }
        let kept = self.retained.as_mut().and_then(|retained| retained.remove(handle));
        self.retained_bytes -= kept.map_or(0, |payload| payload.bytes());
    }
}
