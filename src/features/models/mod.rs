//! Models.

pub mod animation;
pub mod figure;
#[cfg(feature = "gltf")]
pub mod gltf;
pub mod host;
pub mod pose_input;

pub use figure::*;
pub use pose_input::PoseInput;
