//! Tile maps.

pub mod atlas;
pub mod editable;
pub mod grid;
pub mod host;
pub mod map;
pub mod meshes;
pub mod missing;
pub mod pack;
pub mod spares;
pub mod style;
#[cfg(feature = "tiled")]
pub mod tiled;
pub mod views;
pub mod visual;

pub use atlas::AtlasDesc;
pub use editable::EditableMap;
pub use map::{Changes, Map};
pub use style::{KindDesc, Style, StyleDesc};
pub use visual::*;
