//! Files in and out.

#[cfg(feature = "gltf")]
pub mod gltf;
#[cfg(feature = "images")]
pub mod image;
pub mod png;
pub mod text;
#[cfg(feature = "tiled")]
pub mod tiled;

/// Of a map, of a model with all its files, and of each file of a cell.
pub const MAX_FILE_BYTES: u64 = 1 << 30;
