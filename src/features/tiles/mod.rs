//! Tile maps, which shade each tile by its neighbours.

mod atlas;
mod dunes;
mod editable;
pub mod grid;
mod host;
mod instance_cache;
mod links;
mod map;
mod meshes;
mod missing;
mod rays;
mod spares;
mod style;
#[cfg(feature = "tiled")]
pub mod tiled;
mod views;
mod visual;

pub use atlas::AtlasDesc;
pub use host::{SavedLinks, TileMaps, UnsentChanges};
pub use map::Map;
pub use rays::TileHit;
pub use style::{KindDesc, Style, StyleDesc};
