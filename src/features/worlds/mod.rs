//! Streamed worlds: cells that come and go, each a set of ordinary meshes, instances, tiles and voxels.

mod borders;
mod bounds;
mod cell_rays;
pub mod cells;
mod content;
mod draw;
mod edits;
mod far;
mod far_rays;
pub mod folder;
mod host;
mod links;
mod loaders;
mod look;
mod pieces;
mod progress;
mod props;
mod rays;
mod round_rays;
pub mod saving;
mod site;
mod terrain_edits;
mod terrain_meshes;
mod terrain_view;
mod visibility;
mod world;

pub use cell_rays::Thing;
pub use content::{Content, HeightCoding, PieceData, check_samples};
pub use far::check_rules;
pub use host::{SavedWorlds, Worlds};
pub use loaders::{CellSource, Loader, to_abi_request};
pub use look::{Layer, Look};
pub use pieces::Pieces;
pub use rays::WorldHit;
pub use site::Site;
pub use world::World;
