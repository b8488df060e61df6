//! Resources and their edits as plain data. The queue carries these, `retain` keeps them current,
//! and a snapshot is a list of them.
//!
//! So a new kind of visual joins snapshots, captures, swaps and recovery by a variant of
//! [`Description`], and of [`Edit`] if it can change.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Origin;
use crate::{
    abi::Rect,
    bytes::Bytes,
    error::{Code, Error, Result, ensure},
    fallible::zeroed,
    features::{
        instances::InstanceData,
        models::{FigureData, Model, PoseInput},
        tiles::{Changes, Map},
        voxels::ChunkData,
    },
    handle::{Handle, Kind},
    os::window::Window,
    resources::{
        Level, MeshData, MeshPart, Payload, TextureShape, Vsync,
        files::{ImageFile, Input, Pictures},
        paste,
    },
    shader::Source,
};

/// All that it takes to create a resource on any device.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Description {
    Plain(Payload),
    /// A texture that waits for [`Edit::Image`] or [`Edit::Failure`], and the file if it is known.
    Loading(Option<ImageFile>),
    /// A texture whose file could not be loaded.
    Unloaded(Error),
    /// A read-back that has not arrived.
    Reading {
        source: Handle,
        level: Level,
    },
    Readback(Pictures),
    Instances(InstanceData),
    Tilemap(Map),
    /// The render thread has nothing of a world. The document has the rest.
    World,
    /// Nor of a task, whose callback only a swap keeps.
    Task,
    /// Nor of voxels, but for their chunks.
    Voxels,
    Chunk(Box<ChunkData>),
    Model(Arc<Model>),
    Figure(FigureData),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    Texture {
        level: Level,
        area: Rect,
        pixels: Bytes,
    },
    /// All of a texture anew.
    Image(Pictures),
    Failure(Error),
    Mesh(MeshData),
    MeshPart {
        part: MeshPart,
        offset: usize,
        bytes: Bytes,
    },
    Instances {
        first: u32,
        bytes: Bytes,
    },
    Surface {
        size: (u32, u32),
        vsync: Vsync,
    },
    Shader {
        source: Source,
        origin: Option<Origin>,
    },
    Tilemap(Changes),
    Chunk(Box<ChunkData>),
    #[serde(rename = "stance")]
    PoseInput(PoseInput),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Resource {
    pub handle: Handle,
    pub label: String,
    pub description: Description,
    pub origin: Option<Origin>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    Create(Resource),
    Edit(Handle, Edit),
    Destroy {
        handle: Handle,
        /// The number of the latest frame that uses it.
        #[serde(skip)]
        last_frame: u64,
    },
}

/// The development loader shares `error`, and has no serde.
impl Serialize for Error {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        (self.code() as u32, self.message()).serialize(to)
    }
}

impl<'de> Deserialize<'de> for Error {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let (status, message) = <(u32, String)>::deserialize(from)?;
        let code = Code::from_status(status)
            .ok_or_else(|| serde::de::Error::custom("a status is unknown"))?;
        Ok(Self::new(code, message))
    }
}

impl Description {
    /// The other resources that drawing it needs.
    pub fn needs(&self) -> &[Handle] {
        match self {
            Self::Instances(data) => std::slice::from_ref(&data.shape.mesh),
            Self::Figure(figure) => std::slice::from_ref(&figure.model),
            Self::Chunk(chunk) => &chunk.around,
            _ => &[],
        }
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Plain(Payload::Texture { .. } | Payload::Borrowed { .. }) => Kind::Texture,
            Self::Plain(Payload::Mesh(_)) => Kind::Mesh,
            Self::Plain(Payload::Shader(_)) => Kind::Shader,
            Self::Plain(Payload::Surface(_)) => Kind::Surface,
            Self::Loading(_) | Self::Unloaded(_) => Kind::Texture,
            Self::Reading { .. } | Self::Readback(_) => Kind::Readback,
            Self::Instances(_) => Kind::Instances,
            Self::Tilemap(_) => Kind::Tilemap,
            Self::World => Kind::World,
            Self::Task => Kind::Task,
            Self::Voxels => Kind::Voxels,
            Self::Chunk(_) => Kind::Chunk,
            Self::Model(_) => Kind::Model,
            Self::Figure(_) => Kind::Figure,
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Plain(payload) => payload.bytes(),
            Self::Loading(Some(ImageFile { input: Input::Data(bytes), .. })) => bytes.len(),
            Self::Loading(_)
            | Self::Unloaded(_)
            | Self::Reading { .. }
            | Self::World
            | Self::Task
            | Self::Voxels
            | Self::Figure(_) => 0,
            Self::Readback(picture) => picture.pixels.len(),
            Self::Instances(data) => data.bytes.len(),
            Self::Tilemap(map) => map.grid.bytes(),
            Self::Chunk(chunk) => chunk.kinds.len(),
            Self::Model(model) => model.bytes(),
        }
    }

    /// Whether it holds together, as one out of a file may not.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::Plain(payload) => payload.check(),
            Self::Readback(Pictures { shape, pixels }) => {
                ensure!(
                    shape.is_one_picture() && pixels.len() as u64 == shape.format.bytes(shape.size),
                    InvalidValue,
                    "a read-back is not whole"
                );
                Ok(())
            }
            Self::Instances(data) => data.check(),
            Self::Chunk(chunk) => chunk.check(),
            Self::Loading(_)
            | Self::Unloaded(_)
            | Self::Reading { .. }
            | Self::Tilemap(_)
            | Self::World
            | Self::Task
            | Self::Voxels
            | Self::Model(_)
            | Self::Figure(_) => Ok(()),
        }
    }

    /// Whether it is not ready when it is created, but some time after.
    pub fn is_underway(&self) -> bool {
        matches!(self, Self::Loading(_) | Self::Reading { .. })
    }

    /// Whether it holds something that means nothing in another process.
    pub fn is_hosts(&self) -> bool {
        self.window().is_some() || matches!(self, Self::Plain(Payload::Borrowed { .. }))
    }

    pub fn window(&self) -> Option<Window> {
        if let Self::Plain(Payload::Surface(shape)) = self { shape.window } else { None }
    }
}

impl Resource {
    /// Makes the allocations that [`Resource::apply`] would need, while the edit can still be refused.
    pub fn reserve_for(&mut self, edit: &Edit) -> Result<()> {
        match (&mut self.description, edit) {
            (Description::Plain(Payload::Texture { shape, pixels }), Edit::Texture { .. }) => {
                match pixels {
                    Some(pixels) => pixels.unshare()?,
                    None => *pixels = Some(zeroed(shape.given().bytes())?.into()),
                }
            }
            (Description::Plain(Payload::Mesh(data)), Edit::MeshPart { part, .. }) => match part {
                MeshPart::Vertices => data.vertices.unshare()?,
                MeshPart::Indices => data.indices.unshare()?,
            },
            (Description::Instances(data), Edit::Instances { .. }) => data.bytes.unshare()?,
            _ => {}
        }
        Ok(())
    }

    /// The edit is checked, and of this resource's kind. [`Resource::reserve_for`] has come before.
    pub fn apply(&mut self, edit: &Edit) {
        match (&mut self.description, edit) {
            (Description::Plain(Payload::Texture { shape, pixels: Some(all) }), Edit::Texture { level, area, pixels })
                // A file that was saved since may have given it another shape.
                if shape.check_write(*level, *area) == Ok(pixels.len()) =>
            {
                let layout = shape.given();
                paste(&mut all.make_mut()[layout.range(level.mip, level.layer)], shape.format, layout.mip_size(level.mip).0, *area, pixels);
            }
            (old @ Description::Reading { .. }, Edit::Image(picture)) => *old = Description::Readback(picture.clone()),
            (old, Edit::Image(pictures)) => *old = Description::Plain(pictures.clone().into()),
            (old @ (Description::Loading(_) | Description::Unloaded(_)), Edit::Failure(cause)) => *old = Description::Unloaded(cause.clone()),
            (Description::Plain(Payload::Mesh(old)), Edit::Mesh(data)) => *old = data.clone(),
            (Description::Plain(Payload::Mesh(data)), Edit::MeshPart { part, offset, bytes }) => data.write(*part, *offset, bytes),
            (Description::Instances(data), Edit::Instances { first, bytes }) => data.write(*first, bytes),
            (Description::Plain(Payload::Surface(shape)), Edit::Surface { size, vsync }) => {
                (shape.size, shape.vsync) = (*size, *vsync)
            }
            (Description::Plain(Payload::Shader(old)), Edit::Shader { source, origin }) => {
                (*old, self.origin) = (source.clone(), origin.clone())
            }
            (Description::Tilemap(map), Edit::Tilemap(changes)) => map.apply(changes),
            (Description::Chunk(old), Edit::Chunk(new)) => old.clone_from(new),
            (Description::Figure(figure), Edit::PoseInput(pose_input)) => figure.pose_input = Some(pose_input.clone()),
            // The host keeps the pixels of its own textures.
            _ => {}
        }
    }

    /// Turns what is the host's into kakan's own, and forgets the files.
    pub fn make_portable(&mut self) {
        self.origin = None;
        if let Description::Loading(file) = &mut self.description {
            *file = None;
        }
        let Description::Plain(payload) = &mut self.description else { return };
        match payload {
            Payload::Surface(shape) => shape.window = None,
            Payload::Texture { shape, .. } => shape.is_bottom_up = false,
            Payload::Borrowed { shape, .. } => {
                let shape = TextureShape {
                    format: shape.format.red_first(),
                    is_bottom_up: false,
                    ..*shape
                };
                *payload = Payload::Texture { shape, pixels: None };
            }
            Payload::Mesh(_) | Payload::Shader(_) => {}
        }
    }
}

impl Edit {
    /// Whether it changes what jobs draw, and gives the host no event to wait for.
    pub fn changes_content(&self) -> bool {
        match self {
            Self::Texture { .. }
            | Self::Mesh(_)
            | Self::MeshPart { .. }
            | Self::Instances { .. }
            | Self::Tilemap(_)
            | Self::Chunk(_)
            | Self::PoseInput(_) => true,
            Self::Image(_) | Self::Failure(_) | Self::Surface { .. } | Self::Shader { .. } => false,
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Texture { pixels, .. } | Self::Image(Pictures { pixels, .. }) => pixels.len(),
            Self::MeshPart { bytes, .. } | Self::Instances { bytes, .. } => bytes.len(),
            Self::Mesh(data) => data.bytes(),
            Self::Shader { source, .. } => source.bytes(),
            Self::Failure(_)
            | Self::Surface { .. }
            | Self::Tilemap(_)
            | Self::Chunk(_)
            | Self::PoseInput(_) => 0,
        }
    }
}

impl Command {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Create(resource) => resource.description.bytes(),
            Self::Edit(_, edit) => edit.bytes(),
            Self::Destroy { .. } => 0,
        }
    }
}
