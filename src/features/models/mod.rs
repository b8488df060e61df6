//! Animated models. A model is what its figures share; a figure has a pose, and its job places it.

pub mod animation;
mod figure;
#[cfg(feature = "gltf")]
pub mod gltf;
mod host;
mod pose_input;

pub use figure::{FigureData, Model};
pub use host::{Figures, Models};
pub use pose_input::PoseInput;
