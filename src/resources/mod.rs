//! Resources, described without reference to a backend, and the render thread's store of them.

mod area;
mod blending;
mod buffer;
mod centered_box;
mod data_texture;
mod detail;
mod device;
pub mod files;
mod formats;
mod geometry;
mod mesh;
mod mesh_triangles;
mod names;
mod payload;
mod pipeline;
mod programs;
mod required;
mod rows;
mod sampling;
mod scratch_textures;
mod shaders;
mod shared_buffers;
#[cfg(feature = "simplify")]
mod simplify;
mod store;
mod stored;
mod surface;
mod texture;
mod warnings;

pub use area::{check_area, has_pixels, intersect, union, whole};
pub use blending::*;
pub use buffer::*;
pub use centered_box::{CenteredBox, ROUNDING};
pub use data_texture::DataTexture;
pub use detail::*;
pub use device::*;
pub use formats::{FormatSet, Formats};
pub use geometry::*;
pub use mesh::*;
pub use names::{Names, Standard};
pub use payload::Payload;
pub use pipeline::*;
pub use programs::{Inputs, LightInput, UniformSource};
pub(crate) use required::require;
pub use rows::{Rows, paste};
pub use sampling::*;
pub use scratch_textures::ScratchTextures;
pub use shaders::{BuiltInShader, MAX_LIFTED_SIZE, Shader, Variable};
pub use shared_buffers::SharedBuffers;
#[cfg(feature = "simplify")]
pub use simplify::simplify;
pub use store::{Entries, Store, Surface};
pub use stored::Texture;
pub use surface::*;
pub use texture::*;
pub use warnings::Warnings;

pub use crate::pixels::{Format, MAX_LAYERS, MAX_TEXTURE_SIZE};
