//! Levels: whole Tiled maps with their art. At submit, a level's job becomes a sprite for each tile in view.

mod buckets;
mod draw;
mod grid;
mod host;
#[cfg(feature = "tiled")]
mod import;
mod level;
mod placing;
mod properties;
mod sight;
mod tile_map;
mod tileset;

pub use self::{
    draw::{job_values, milliseconds},
    grid::bounds_of,
    host::{Levels, SavedLevels},
    level::{Content, Level},
    properties::{Property, Tags},
};
#[cfg(feature = "tiled")]
pub use import::import;
