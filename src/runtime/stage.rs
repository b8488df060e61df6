//! A device with all that lives on it. A context can outlast any number of these.

use std::sync::Arc;

use crate::{
    bytes::Bytes,
    error::{Result, ensure, error},
    frame::Scene,
    gpu::{Backend, Picture, Watched},
    handle::{Handle, Kind},
    resources::{Device, Entries, Names, PIXEL_BYTES, Store, TextureId, whole},
    shader::ClipDepth,
    snapshot::{Description, Edit, Resource},
    visuals::{MESH_SHADER, text, tilemap::Tilemap},
};

pub struct Stage {
    pub backend: Watched,
    pub store: Store,
    tilemaps: Entries<Tilemap>,
    instancing: bool,
}

impl Stage {
    pub fn new(
        backend: Watched,
        names: Arc<Names>,
        clip_depth: ClipDepth,
        instancing: bool,
    ) -> Self {
        Self {
            backend,
            store: Store::new(names, clip_depth),
            tilemaps: Entries::default(),
            instancing,
        }
    }

    pub fn scene(&mut self, surfaces_only: bool) -> Scene<'_, Tilemap> {
        Scene {
            store: &mut self.store,
            visuals: &mut self.tilemaps,
            mesh_shader: &MESH_SHADER,
            device: &mut self.backend,
            instancing: self.instancing,
            surfaces_only,
        }
    }

    pub fn create(
        &mut self,
        Resource { handle, label, description, origin }: &Resource,
    ) -> Result<()> {
        let device = &mut self.backend;
        let created = match description {
            Description::Plain(payload) => self.store.create(device, *handle, label, payload),
            Description::Tilemap(map) => {
                let made =
                    Tilemap::new(device, map.clone()).inspect(|made| made.label(device, label));
                self.tilemaps.insert(*handle, label, made)
            }
        };
        created.map_err(|error| origin.iter().fold(error, |error, origin| origin.locate(error)))
    }

    /// Creates those of kakan's own resources that are missing. A job that needs one which cannot
    /// be made is dropped, and says why.
    pub fn create_built_ins(&mut self) -> Result<()> {
        if !text::HANDLES.into_iter().all(|handle| self.store.is_ready(handle)) {
            for (handle, payload) in text::HANDLES.into_iter().zip(text::payloads()?) {
                self.store.destroy(&mut self.backend, handle);
                _ = self.store.create(&mut self.backend, handle, "kakan's text", &payload);
            }
        }
        Ok(())
    }

    pub fn edit(&mut self, handle: Handle, edit: &Edit) -> Result<()> {
        let device = &mut self.backend;
        match edit {
            Edit::Texture { area, pixels } => {
                device.write_texture(self.store.textures.get(handle)?.id, *area, pixels)
            }
            Edit::Surface { size, vsync } => {
                self.store.configure_surface(device, handle, |shape| {
                    (shape.size, shape.vsync) = (*size, *vsync)
                })
            }
            Edit::Shader { source, origin } => (self.store.replace_shader(device, handle, source))
                .map_err(|error| origin.iter().fold(error, |error, origin| origin.locate(error))),
            Edit::Tilemap(changes) => self.tilemaps.get_mut(handle)?.apply(device, changes),
        }
    }

    pub fn destroy(&mut self, handle: Handle) {
        match self.tilemaps.remove(handle) {
            Some(map) => map.destroy(&mut self.backend),
            None => self.store.destroy(&mut self.backend, handle),
        }
    }

    /// Frees what visuals keep for views that no frame has used for a while.
    pub fn sweep(&mut self, frame: u64) {
        self.tilemaps.values_mut().for_each(|map| map.sweep(&mut self.backend, frame));
    }

    pub fn name(&self, handle: Handle) -> String {
        match handle.kind() {
            Some(Kind::Tilemap) => self.tilemaps.labelled(handle),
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

    /// A surface or a colour texture, with its size.
    fn picture(&self, handle: Handle) -> Result<(Picture, (u32, u32))> {
        if handle.kind() == Some(Kind::Surface) {
            let surface = self.store.surfaces.get(handle)?;
            return Ok((Picture::Surface(surface.id), surface.shape.size));
        }
        let texture = self.store.textures.get(handle)?;
        texture.shape.check_has_pixels()?;
        Ok((Picture::Texture(texture.id), texture.shape.size))
    }

    pub fn read(&mut self, handle: Handle) -> Result<((u32, u32), Bytes)> {
        let (picture, size) = self.picture(handle)?;
        let (mut pixels, length) = (Vec::new(), size.0 as usize * size.1 as usize * PIXEL_BYTES);
        pixels.try_reserve_exact(length)?;
        pixels.resize(length, 0);
        if length > 0 {
            self.backend.read(picture, &mut pixels)?;
        }
        Ok((size, pixels.into()))
    }

    /// Puts back what [`Stage::read`] gave, unless the picture could not be created.
    pub fn refill(&mut self, handle: Handle, pixels: &[u8]) -> Result<()> {
        let Ok((picture, size)) = self.picture(handle) else { return Ok(()) };
        let texture: Option<TextureId> = match picture {
            Picture::Texture(id) => Some(id),
            Picture::Surface(id) => self.backend.back_buffer(id),
        };
        let length = size.0 as usize * size.1 as usize * PIXEL_BYTES;
        ensure!(
            pixels.len() == length,
            SnapshotBroken,
            "the content of {handle} is of another size"
        );
        texture.map_or(Ok(()), |texture| self.backend.write_texture(texture, whole(size), pixels))
    }
}
