//! The resources as the host's threads see them. A change shows here at once, before the render thread has
//! it.

use super::kept_meshes::KeptMeshes;
use crate::{
    context::{
        built_in::BuiltIns,
        feature_list::match_edit,
        snapshot::{Counted, Description, Edit},
    },
    error::{Error, Result, ensure, error},
    features::Feature,
    frame::Lookup,
    handle::{Handle, Kind, Labelled, Pool},
    os::heap,
    resources::{
        BufferPart, MeshShape, Payload, SurfaceShape, TextureShape, Variable,
        files::{ImageFile, Pictures},
    },
};

pub const PATIENCE: u32 = 8;
pub const MAX_BASES: usize = 4;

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
    Shader(Vec<Variable>),
    Mesh(MeshShape),
    /// A texture with no pixels yet, and its file until the outcome of loading that is queued.
    Loading(Option<ImageFile>),
    Readback(Option<Pictures>),
    /// With its size.
    Buffer(u32),
    Query(Option<Counted>),
    /// A task or a feature's resource, which is kept elsewhere.
    Elsewhere,
}

pub struct Entry {
    pub label: String,
    pub state: State,
    pub body: Body,
    /// The resource that each frame which draws this one uses too, or null.
    base: Handle,
    /// The textures that each such frame uses too, if they still exist.
    pub textures: Vec<Handle>,
    /// The number of the latest frame that uses it.
    pub last_frame: u64,
    /// The resource that it is a piece of, or null.
    pub owner: Handle,
    /// How many frames in a row this visual may be skipped.
    pub patience: u32,
    /// Whether it wraps a window or a texture that the host destroys along with it.
    pub belongs_to_host: bool,
}

pub struct Catalog {
    pub pool: Pool<Entry>,
    pub first_surface: Handle,
    pub kept_meshes: KeptMeshes,
}

impl Entry {
    pub fn new(label: &str, description: &Description) -> Self {
        let body = match description {
            Description::Plain(
                Payload::Texture { shape, .. } | Payload::Borrowed { shape, .. },
            ) => Body::Texture(*shape),
            Description::Plain(Payload::Surface(shape)) => Body::Surface(*shape),
            Description::Plain(Payload::Mesh(data)) => Body::Mesh(data.shape()),
            Description::Plain(Payload::Shader(_)) => Body::Shader(Vec::new()),
            Description::Plain(Payload::Buffer(data)) => Body::Buffer(data.size),
            Description::Query(counted) => Body::Query(*counted),
            Description::Loading(file) => Body::Loading(file.clone()),
            Description::Unloaded(_) => Body::Loading(None),
            Description::Reading { .. } => Body::Readback(None),
            Description::Readback(picture) => Body::Readback(Some(picture.clone())),
            _ => Body::Elsewhere,
        };
        Self {
            label: label.into(),
            state: State::Pending,
            body,
            base: description.base(),
            textures: Vec::new(),
            last_frame: 0,
            owner: Handle::NULL,
            patience: PATIENCE,
            belongs_to_host: description.belongs_to_host(),
        }
    }

    fn why_not_ready(&self, name: Labelled<'_>) -> Error {
        match &self.state {
            State::Failed(cause) => error!(ResourceFailed, "{name} failed: {cause}"),
            State::Pending | State::Ready => error!(Busy, "{name} is not ready yet"),
        }
    }
}

impl Catalog {
    pub fn add(&mut self, label: &str, description: &Description) -> Result<Handle> {
        heap::check_room()?;
        let kind = description.kind();
        let handle = self.pool.insert(kind, Entry::new(label, description))?;
        if kind == Kind::Surface && self.first_surface.is_null() {
            self.first_surface = handle;
        }
        Ok(handle)
    }

    /// Keeps the data of a new resource for rays, if it is a mesh and there is room.
    pub fn offer_mesh(&mut self, handle: Handle, description: &Description) {
        if let Description::Plain(Payload::Mesh(data)) = description {
            self.kept_meshes.offer(handle, data);
        }
    }

    pub fn failed(&self) -> Vec<Handle> {
        let failed = self.pool.iter().filter(|(_, entry)| matches!(entry.state, State::Failed(_)));
        failed.map(|(handle, _)| handle).collect()
    }

    /// The base of a resource, the base of that and so on, and the textures of them all. The length is capped against damaged snapshots.
    pub fn bases(&self, handle: Handle) -> impl Iterator<Item = Handle> {
        let base = |handle: &Handle| self.pool.get(*handle).ok()?.base.non_null();
        let bases = std::iter::successors(base(&handle), base).take(MAX_BASES);
        let entries = bases.clone().chain([handle]).filter_map(|each| self.pool.get(each).ok());
        bases.chain(entries.flat_map(|entry| entry.textures.iter().copied()))
    }

    pub fn name(&self, handle: Handle) -> Result<Labelled<'_>> {
        Ok(Labelled(handle, &self.pool.get(handle)?.label))
    }

    fn entry(&mut self, handle: Handle, kind: Kind) -> Result<(&mut Body, Labelled<'_>)> {
        let Entry { body, label, .. } = self.pool.get_mut(handle.expect(&[kind])?)?;
        Ok((body, Labelled(handle, label)))
    }

    pub fn texture(&mut self, handle: Handle) -> Result<(TextureShape, Labelled<'_>)> {
        let entry = self.pool.get(handle.expect(&[Kind::Texture])?)?;
        let name = Labelled(handle, &entry.label);
        match &entry.body {
            Body::Texture(shape) => Ok((*shape, name)),
            _ => Err(entry.why_not_ready(name)),
        }
    }

    pub fn variables(&self, shader: Handle) -> Result<&[Variable]> {
        let entry = self.pool.get(shader)?;
        match (&entry.body, &entry.state) {
            (Body::Shader(variables), State::Ready) => Ok(variables),
            _ => Err(entry.why_not_ready(Labelled(shader, &entry.label))),
        }
    }

    pub fn mesh(&mut self, handle: Handle) -> Result<(&mut MeshShape, Labelled<'_>)> {
        match self.entry(handle, Kind::Mesh)? {
            (Body::Mesh(shape), name) => Ok((shape, name)),
            _ => Err(handle.stale()),
        }
    }

    /// Checks that the buffer has these bytes.
    pub fn buffer_part(&mut self, handle: Handle, offset: u32, size: usize) -> Result<BufferPart> {
        match self.entry(handle, Kind::Buffer)? {
            (Body::Buffer(all), name) => {
                BufferPart::new(offset, size, *all).map_err(|error| error.about(name))
            }
            _ => Err(handle.stale()),
        }
    }

    /// Checks an edit that is about to be queued, and takes note of what it changes.
    pub fn admit_edit(&mut self, handle: Handle, edit: &Edit) -> Result<()> {
        match edit {
            Edit::Texture { level, area, pixels } => {
                let (shape, name) = self.texture(handle)?;
                let size = pixels.len();
                let length = shape.check_write(*level, *area).map_err(|error| error.about(name))?;
                ensure!(
                    size == length && size > 0,
                    InvalidValue,
                    "{name}: {size} bytes are not the area's pixels"
                );
            }
            Edit::Image(_) | Edit::Failure(_) => {
                let (body, name) = self.entry(handle, Kind::Texture)?;
                let is_loading = matches!(body, Body::Loading(_));
                ensure!(is_loading, InvalidValue, "{name} is not being loaded");
                if let Edit::Image(pictures) = edit {
                    pictures.check()?;
                    let is_target = pictures.shape.is_target;
                    ensure!(!is_target, InvalidValue, "{name} is loaded as a target");
                }
                *body = Body::Loading(None);
            }
            Edit::Mesh(data) => {
                let (shape, name) = self.mesh(handle)?;
                data.check().map_err(|error| error.about(name))?;
                *shape = data.shape();
                self.kept_meshes.offer(handle, data);
            }
            Edit::MeshPart { part, offset, bytes } => {
                self.kept_meshes.reserve_write(handle, *part)?;
                let (shape, name) = self.mesh(handle)?;
                shape.check_write(*part, *offset, bytes).map_err(|error| error.about(name))?;
                self.kept_meshes.write(handle, *part, *offset, bytes);
            }
            Edit::Buffer { offset, bytes } => _ = self.buffer_part(handle, *offset, bytes.len())?,
            Edit::Surface { size, vsync } => {
                let (shape, _) = self.surface(handle)?;
                shape.size = *size;
                shape.vsync = *vsync;
            }
            Edit::Shader { source, .. } => {
                self.entry(handle, Kind::Shader)?;
                source.check()?;
            }
            _ => match_edit!(edit,
                F(_) => _ = self.entry(handle, F::KIND)?,
                _ => {}
            ),
        }
        Ok(())
    }

    pub fn surface(&mut self, handle: Handle) -> Result<(&mut SurfaceShape, Labelled<'_>)> {
        match self.entry(handle, Kind::Surface)? {
            (Body::Surface(shape), name) => Ok((shape, name)),
            _ => Err(handle.stale()),
        }
    }
}

/// The catalog, as one frame's check sees it.
pub struct Claims<'a, F> {
    pub catalog: &'a mut Catalog,
    pub frame: u64,
    pub check_name: F,
    pub built_ins: BuiltIns,
}

impl<F> Claims<'_, F> {
    /// Claims one resource with its textures, and gives its base.
    #[inline(always)]
    fn claim_entry(&mut self, handle: Handle) -> Result<Handle> {
        let pool = &mut self.catalog.pool;
        let entry = pool.get_mut(handle)?;
        let base = entry.base;
        let is_new = std::mem::replace(&mut entry.last_frame, self.frame) != self.frame;
        for index in 0..if is_new { entry.textures.len() } else { 0 } {
            let texture = pool.get(handle)?.textures[index];
            if let Ok(texture) = pool.get_mut(texture) {
                texture.last_frame = self.frame;
            }
        }
        Ok(base)
    }
}

impl<F: Fn(Handle) -> Result<()>> Lookup for Claims<'_, F> {
    fn claim(&mut self, handle: Handle, kinds: &[Kind]) -> Result<()> {
        if let Some(BuiltIns(bit)) = BuiltIns::of(handle.expect(kinds)?) {
            self.built_ins.0 |= bit;
            return Ok(());
        }
        let mut base = self.claim_entry(handle)?;
        for _ in 0..MAX_BASES {
            let Some(kind) = base.kind() else { break };
            base = match self.claim_entry(base) {
                Ok(next) => next,
                // A job whose state has a texture of its own can do without.
                Err(_) if kind == Kind::Texture => break,
                Err(error) => return Err(error.about(format_args!("the {kind} of {handle}"))),
            };
        }
        Ok(())
    }

    fn claim_texture(&mut self, handle: Handle) -> Result<(Option<TextureShape>, Labelled<'_>)> {
        self.claim(handle, &[Kind::Texture])?;
        if BuiltIns::of(handle).is_some() {
            return Ok((None, Labelled(handle, "")));
        }
        match self.catalog.entry(handle, Kind::Texture)? {
            (Body::Texture(shape), name) => Ok((Some(*shape), name)),
            (_, name) => Ok((None, name)),
        }
    }

    fn check_name(&self, name: Handle) -> Result<()> {
        (self.check_name)(name)
    }

    fn patience(&self, visual: Handle) -> u32 {
        self.catalog.pool.get(visual).map_or(0, |entry| entry.patience)
    }

    fn first_surface(&self) -> Handle {
        self.catalog.first_surface
    }
}
