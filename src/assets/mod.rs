//! Files in and out.

#[cfg(feature = "images")]
pub mod image;
pub mod png;
pub mod text;
#[cfg(feature = "tiled")]
pub mod tiled;
