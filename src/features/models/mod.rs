//! Models.

pub mod animation;
pub mod figure;
#[cfg(feature = "gltf")]
pub mod gltf;
pub mod host;
pub mod stance;

pub use figure::*;
pub use stance::Stance;
