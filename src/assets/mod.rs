//! Files in and out.

#[cfg(feature = "gltf")]
pub mod gltf;
#[cfg(feature = "images")]
pub mod image;
pub mod png;
pub mod text;
#[cfg(feature = "tiled")]
pub mod tiled;
