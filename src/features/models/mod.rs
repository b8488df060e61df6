//! Models and their figures. A model is drawn in its rest pose; a figure of it has a pose of its own.

pub mod animation;
pub mod asset;
mod changes;
mod detail;
mod figure;
#[cfg(feature = "gltf")]
pub mod gltf;
mod host;
mod loading;
mod model;
mod pose_input;
mod posed;
mod posing;
mod primitive;
mod rays;
mod shape;

pub use changes::{Change, FigureEdit};
pub use detail::DetailOrder;
pub use figure::FigureData;
pub use host::{Figures, Models};
pub use loading::{ModelOrder, ModelSource};
pub use model::Model;
pub use pose_input::PoseInput;
