//! Resources and their edits as plain data. The queue carries these, `retain` keeps them current,
//! and a snapshot is a list of them.
//!
//! So a new kind of visual joins snapshots, captures, swaps and recovery by a variant of
//! [`Description`], and of [`Edit`] if it can change.

use serde::{Deserialize, Serialize};

use super::Origin;
use crate::{
    abi::Rect,
    bytes::Bytes,
    error::Result,
    handle::{Handle, Kind},
    resources::{Format, Payload, TextureShape, Vsync, paste},
    shader::Source,
    visuals::tilemap::{Changes, Map},
};

/// All that it takes to create a resource on any device.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Description {
    Plain(Payload),
    Tilemap(Map),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    Texture { area: Rect, pixels: Bytes },
    Surface { size: (u32, u32), vsync: Vsync },
    Shader { source: Source, origin: Option<Origin> },
    Tilemap(Changes),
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

impl Description {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Plain(Payload::Texture { .. } | Payload::Borrowed { .. }) => Kind::Texture,
            Self::Plain(Payload::Mesh(_)) => Kind::Mesh,
            Self::Plain(Payload::Shader(_)) => Kind::Shader,
            Self::Plain(Payload::Surface(_)) => Kind::Surface,
            Self::Tilemap(_) => Kind::Tilemap,
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Plain(payload) => payload.bytes(),
            Self::Tilemap(map) => map.grid.bytes(),
        }
    }

    /// Whether it holds together, as one out of a file may not.
    pub fn check(&self) -> Result<()> {
        match self {
            Self::Plain(payload) => payload.check(),
            Self::Tilemap(_) => Ok(()),
        }
    }

    /// Whether it holds something that means nothing in another process.
    pub fn is_hosts(&self) -> bool {
        match self {
            Self::Plain(Payload::Surface(shape)) => shape.window.is_some(),
            _ => matches!(self, Self::Plain(Payload::Borrowed { .. })),
        }
    }
}

impl Resource {
    /// The edit is checked, and of this resource's kind.
    pub fn apply(&mut self, edit: &Edit) {
        match (&mut self.description, edit) {
            (
                Description::Plain(Payload::Texture { shape, pixels: all }),
                Edit::Texture { area, pixels },
            ) => {
                let all = all.get_or_insert_with(|| vec![0; shape.bytes()].into());
                paste(all.make_mut(), shape.size.0, *area, pixels);
            }
            (Description::Plain(Payload::Surface(shape)), Edit::Surface { size, vsync }) => {
                (shape.size, shape.vsync) = (*size, *vsync)
            }
            (Description::Plain(Payload::Shader(old)), Edit::Shader { source, origin }) => {
                (*old, self.origin) = (source.clone(), origin.clone())
            }
            (Description::Tilemap(map), Edit::Tilemap(changes)) => map.apply(changes),
            // The host keeps the pixels of its own textures.
            _ => {}
        }
    }

    /// Turns what is the host's into kakan's own, and forgets the files.
    pub fn make_portable(&mut self) {
        self.origin = None;
        let Description::Plain(payload) = &mut self.description else { return };
        match payload {
            Payload::Surface(shape) => shape.window = None,
            Payload::Texture { shape, .. } => shape.is_bottom_up = false,
            Payload::Borrowed { shape, .. } => {
                let format = match shape.format {
                    Format::Bgra8 => Format::Rgba8,
                    Format::Bgra8Srgb => Format::Rgba8Srgb,
                    format => format,
                };
                let shape = TextureShape { format, is_bottom_up: false, ..*shape };
                *payload = Payload::Texture { shape, pixels: None };
            }
            Payload::Mesh(_) | Payload::Shader(_) => {}
        }
    }
}

impl Command {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Create(resource) => resource.description.bytes(),
            Self::Edit(_, Edit::Texture { pixels, .. }) => pixels.len(),
            Self::Edit(_, Edit::Shader { source, .. }) => source.bytes(),
            _ => 0,
        }
    }
}
