//! Files in and out.

pub mod png;
pub mod text;
#[cfg(feature = "tiled")]
pub mod tiled;
