//! Resources and their edits as plain data. The queue carries these, `retain` keeps them current,
//! and a snapshot is a list of them.

use serde::{Deserialize, Serialize};

use super::Origin;
use crate::{
    abi::Rect,
    bytes::Bytes,
    context::{
        feature_list::{match_description, match_edit, with_features},
        feature_macros::Listed,
    },
    error::{Code, Error, Result, ensure},
    fallible::zeroed,
    features::Feature,
    handle::{Handle, Kind},
    os::window::Window,
    resources::{
        BufferPart, Level, MeshData, MeshPart, Payload, TextureShape, Vsync,
        files::{ImageFile, Input, Pictures},
        paste,
    },
    shader::Source,
};

with_features! {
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
            /// Set if the source is a buffer.
            #[serde(default)]
            part: Option<BufferPart>,
        },
        Readback(Pictures),
        /// A query, with its latest result.
        Query(Option<Counted>),
        /// The render thread has nothing of a task, and only a swap keeps its callback.
        Task,
    }
}

with_features! {
    #[derive(Clone, Serialize, Deserialize)]
    #[serde(rename_all = "snake_case")]
    pub enum Edit {
        Texture { level: Level, area: Rect, pixels: Bytes },
        /// Replaces a whole texture.
        Image(Pictures),
        Failure(Error),
        Mesh(MeshData),
        MeshPart { part: MeshPart, offset: usize, bytes: Bytes },
        Buffer { offset: u32, bytes: Bytes },
        Surface { size: (u32, u32), vsync: Vsync },
        Shader { source: Source, origin: Option<Origin> },
    }
}

/// A query's result. The fields are those of `abi::QueryResult`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Counted {
    pub frame: u64,
    pub samples: u64,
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

/// These are here and not in `error`, since the development loader shares that module and has no serde.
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
    /// The resource that is used whenever this one is drawn, such as a figure's model, or null.
    pub fn base(&self) -> Handle {
        match_description!(self,
            F(own) => F::base(own),
            _ => Handle::NULL,
        )
    }

    /// Other resources that a capture must hold with this one.
    pub fn neighbors(&self) -> &[Handle] {
        match_description!(self,
            F(own) => F::neighbors(own),
            _ => &[],
        )
    }

    pub fn kind(&self) -> Kind {
        match_description!(self,
            F(_) => F::KIND,
            Self::Plain(Payload::Texture { .. } | Payload::Borrowed { .. }) => Kind::Texture,
            Self::Plain(Payload::Mesh(_)) => Kind::Mesh,
            Self::Plain(Payload::Shader(_)) => Kind::Shader,
            Self::Plain(Payload::Surface(_)) => Kind::Surface,
            Self::Loading(_) | Self::Unloaded(_) => Kind::Texture,
            Self::Reading { .. } | Self::Readback(_) => Kind::Readback,
            Self::Plain(Payload::Buffer(_)) => Kind::Buffer,
            Self::Query(_) => Kind::Query,
            Self::Task => Kind::Task,
        )
    }

    pub fn bytes(&self) -> usize {
        match_description!(self,
            F(own) => F::bytes(own),
            Self::Plain(payload) => payload.bytes(),
            Self::Loading(Some(ImageFile { input: Input::Data(bytes), .. })) => bytes.len(),
            Self::Readback(picture) => picture.pixels.len(),
            Self::Loading(_) | Self::Unloaded(_) | Self::Reading { .. } | Self::Query(_) | Self::Task => 0,
        )
    }

    /// Checks that the description is consistent, which one from a file may not be.
    pub fn check(&self) -> Result<()> {
        match_description!(self,
            F(own) => F::check(own),
            Self::Plain(payload) => payload.check(),
            Self::Readback(Pictures { shape, pixels }) => {
                let has_all_pixels = pixels.len() as u64 == shape.format.bytes(shape.size);
                let is_whole = shape.is_one_picture() && has_all_pixels;
                ensure!(is_whole, InvalidValue, "a read-back is not whole");
                Ok(())
            }
            Self::Loading(_) | Self::Unloaded(_) | Self::Reading { .. } | Self::Query(_) | Self::Task => Ok(()),
        )
    }

    /// Whether the resource becomes ready only some time after it is created.
    pub fn is_asynchronous(&self) -> bool {
        match_description!(self,
            F(own) => F::is_loading(own),
            Self::Loading(_) | Self::Reading { .. } => true,
            _ => false,
        )
    }

    /// Whether it holds a window or a texture of the host's, which means nothing in another process.
    pub fn belongs_to_host(&self) -> bool {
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
            (Description::Plain(Payload::Buffer(data)), Edit::Buffer { offset, bytes }) => {
                data.reserve(*offset as usize + bytes.len())?
            }
            (description, edit) => match_edit!(edit,
                F(edit) => if let Some(own) = F::description_in(description) {
                    F::reserve_for(own, edit)?;
                },
                _ => {}
            ),
        }
        Ok(())
    }

    /// The edit must be checked and of this resource's kind, and [`Resource::reserve_for`] must come first.
    pub fn apply(&mut self, edit: &Edit) {
        match (&mut self.description, edit) {
            // The shape is checked again, since reloading the texture's file may have changed it.
            (
                Description::Plain(Payload::Texture { shape, pixels: Some(all) }),
                Edit::Texture { level, area, pixels },
            ) if shape.check_write(*level, *area) == Ok(pixels.len()) => {
                let layout = shape.given();
                let picture = &mut all.make_mut()[layout.range(level.mip, level.layer)];
                paste(picture, shape.format, layout.mip_size(level.mip).0, *area, pixels);
            }
            (old @ Description::Reading { .. }, Edit::Image(picture)) => {
                *old = Description::Readback(picture.clone())
            }
            (old, Edit::Image(pictures)) => *old = Description::Plain(pictures.clone().into()),
            (old @ (Description::Loading(_) | Description::Unloaded(_)), Edit::Failure(cause)) => {
                *old = Description::Unloaded(cause.clone())
            }
            (Description::Plain(Payload::Buffer(data)), Edit::Buffer { offset, bytes }) => {
                data.write(*offset, bytes)
            }
            (Description::Plain(Payload::Mesh(old)), Edit::Mesh(data)) => *old = data.clone(),
            (Description::Plain(Payload::Mesh(data)), Edit::MeshPart { part, offset, bytes }) => {
                data.write(*part, *offset, bytes)
            }
            (Description::Plain(Payload::Surface(shape)), Edit::Surface { size, vsync }) => {
                shape.size = *size;
                shape.vsync = *vsync;
            }
            (Description::Plain(Payload::Shader(old)), Edit::Shader { source, origin }) => {
                *old = source.clone();
                self.origin = origin.clone();
            }
            (description, edit) => match_edit!(edit,
                F(edit) => if let Some(own) = F::description_in(description) {
                    F::apply(own, edit);
                },
                // The host keeps the pixels of its own textures.
                _ => {}
            ),
        }
    }

    /// Turns the host's window or texture into one of kakan's own, and forgets the resource's files.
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
                let format = shape.format.to_rgba_order();
                let shape = TextureShape { format, is_bottom_up: false, ..*shape };
                *payload = Payload::Texture { shape, pixels: None };
            }
            Payload::Mesh(_) | Payload::Shader(_) | Payload::Buffer(_) => {}
        }
    }
}

impl Edit {
    /// Whether it changes what jobs draw, and gives the host no event to wait for.
    pub fn changes_content(&self) -> bool {
        !self.ends_load() && !matches!(self, Self::Surface { .. } | Self::Shader { .. })
    }

    /// Whether it brings a resource that was being loaded, or says why that has failed.
    pub fn ends_load(&self) -> bool {
        match_edit!(self,
            F(own) => F::replacement(own).is_some(),
            Self::Image(_) | Self::Failure(_) => true,
            _ => false,
        )
    }

    pub fn bytes(&self) -> usize {
        match_edit!(self,
            F(own) => F::edit_bytes(own),
            Self::Texture { pixels, .. } | Self::Image(Pictures { pixels, .. }) => pixels.len(),
            Self::MeshPart { bytes, .. } | Self::Buffer { bytes, .. } => bytes.len(),
            Self::Mesh(data) => data.bytes(),
            Self::Shader { source, .. } => source.bytes(),
            Self::Failure(_) | Self::Surface { .. } => 0,
        )
    }

    /// The buffer that its bytes are in, if that can be used for another edit.
    pub fn into_buffer(self) -> Option<Bytes> {
        match_edit!(self,
            F(own) => F::into_buffer(own),
            Self::Texture { pixels: bytes, .. } | Self::MeshPart { bytes, .. } | Self::Buffer { bytes, .. } => Some(bytes),
            _ => None,
        )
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
