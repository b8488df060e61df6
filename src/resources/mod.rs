//! Resources, described without reference to a backend, and the render thread's store of them.

mod area;
mod device;
pub mod files;
mod formats;
mod geometry;
mod mesh;
mod names;
mod payload;
mod pipeline;
mod programs;
mod rows;
mod sampling;
mod store;
mod stored;
mod surface;
mod texture;

pub use area::{check_area, has_pixels, intersect, union, whole};
pub use device::*;
pub use formats::{FormatSet, Formats};
pub use geometry::*;
pub use mesh::*;
pub use names::{Names, Standard};
pub use payload::Payload;
pub use pipeline::*;
pub use programs::{BuiltInShader, Program, Shader, UniformSource, Variable};
pub use rows::{Rows, paste};
pub use sampling::*;
pub use store::{Entries, Store, Surface};
pub use stored::Texture;
pub use surface::*;
pub use texture::*;

pub use crate::pixels::{Format, MAX_LAYERS, MAX_TEXTURE_SIZE};
