//! The resources as the host's threads see them: current at once, before the render thread is.

use crate::{
    error::{Error, Result},
    frame::Lookup,
    handle::{Handle, Kind, Labelled, Pool},
    resources::{Payload, SurfaceShape, TextureShape},
    snapshot::Description,
    visuals::{text, tilemap::Model},
};

#[derive(Clone)]
pub enum State {
    Pending,
    Ready,
    Failed(Error),
}

/// What later calls are checked against.
pub enum Body {
    Texture(TextureShape),
    Surface(SurfaceShape),
    Tilemap(Box<Model>),
    Shader,
    Mesh,
}

pub struct Entry {
    pub label: String,
    pub state: State,
    pub body: Body,
    /// The number of the latest frame that uses it.
    pub last_frame: u64,
}

pub struct Catalog {
    pub pool: Pool<Entry>,
    pub first_surface: Handle,
}

impl Entry {
    pub fn new(label: &str, description: &Description) -> Self {
        let body = match description {
            Description::Plain(
                Payload::Texture { shape, .. } | Payload::Borrowed { shape, .. },
            ) => Body::Texture(*shape),
            Description::Plain(Payload::Surface(shape)) => Body::Surface(*shape),
            Description::Plain(Payload::Mesh(_)) => Body::Mesh,
            Description::Plain(Payload::Shader(_)) => Body::Shader,
            Description::Tilemap(map) => Body::Tilemap(Box::new(map.clone().into())),
        };
        Self { label: label.into(), state: State::Pending, body, last_frame: 0 }
    }
}

impl Catalog {
    pub fn add(&mut self, label: &str, description: &Description) -> Result<Handle> {
        let kind = description.kind();
        let handle = self.pool.insert(kind, Entry::new(label, description))?;
        if kind == Kind::Surface && self.first_surface.is_null() {
            self.first_surface = handle;
        }
        Ok(handle)
    }

    pub fn failed(&self) -> Vec<Handle> {
        let failed = self.pool.iter().filter(|(_, entry)| matches!(entry.state, State::Failed(_)));
        failed.map(|(handle, _)| handle).collect()
    }

    pub fn tilemaps(&self) -> impl Iterator<Item = (Handle, &Model)> + Clone {
        self.pool.iter().filter_map(|(handle, entry)| match &entry.body {
            Body::Tilemap(model) => Some((handle, &**model)),
            _ => None,
        })
    }

    fn entry(&mut self, handle: Handle, kind: Kind) -> Result<(&mut Body, Labelled<'_>)> {
        let Entry { body, label, .. } = self.pool.get_mut(handle.expect(&[kind])?)?;
        Ok((body, Labelled(handle, label)))
    }

    pub fn texture(&mut self, handle: Handle) -> Result<(TextureShape, Labelled<'_>)> {
        match self.entry(handle, Kind::Texture)? {
            (Body::Texture(shape), name) => Ok((*shape, name)),
            _ => Err(handle.stale()),
        }
    }

    pub fn surface(&mut self, handle: Handle) -> Result<(&mut SurfaceShape, Labelled<'_>)> {
        match self.entry(handle, Kind::Surface)? {
            (Body::Surface(shape), name) => Ok((shape, name)),
            _ => Err(handle.stale()),
        }
    }

    pub fn tilemap(&mut self, handle: Handle) -> Result<(&mut Model, Labelled<'_>)> {
        match self.entry(handle, Kind::Tilemap)? {
            (Body::Tilemap(model), name) => Ok((model, name)),
            _ => Err(handle.stale()),
        }
    }
}

/// The catalog, as one frame's check sees it.
pub struct Claims<'a, F> {
    pub catalog: &'a mut Catalog,
    pub frame: u64,
    pub check_name: F,
    pub uses_built_ins: bool,
}

impl<F: Fn(Handle) -> Result<()>> Lookup for Claims<'_, F> {
    fn claim(&mut self, handle: Handle, kinds: &[Kind]) -> Result<()> {
        if text::HANDLES.contains(&handle.expect(kinds)?) {
            self.uses_built_ins = true;
            return Ok(());
        }
        self.catalog.pool.get_mut(handle)?.last_frame = self.frame;
        Ok(())
    }

    fn claim_texture(&mut self, handle: Handle) -> Result<(TextureShape, Labelled<'_>)> {
        self.claim(handle, &[Kind::Texture])?;
        if text::HANDLES.contains(&handle) {
            return Ok((text::FONT_SHAPE, Labelled(handle, "")));
        }
        self.catalog.texture(handle)
    }

    fn check_name(&self, name: Handle) -> Result<()> {
        (self.check_name)(name)
    }

    fn first_surface(&self) -> Handle {
        self.catalog.first_surface
    }
}
