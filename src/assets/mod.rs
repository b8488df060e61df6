//! Files in and out.

pub mod png;
#[cfg(feature = "tiled")]
pub mod tiled;
