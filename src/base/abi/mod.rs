//! The records and constants of the C API. The header and the Pascal unit are generated from
//! these files, comments included, so they hold plain data and import nothing from the crate.
//!
//! `TextureDesc` becomes `kakan_texture_desc` in C and `TKakanTextureDesc` in Pascal; a constant
//! gains `KAKAN_`. The generator refuses a struct with implicit padding at either pointer width.

mod animation;
mod blending;
mod buffers;
mod context;
mod detail;
mod fonts;
mod gltf;
mod handles;
mod handover;
mod levels;
mod lights;
mod models;
mod pacing;
mod queries;
mod rays;
mod records;
mod resources;
mod sprites;
mod status;
mod textures;
mod tiles;
mod timelines;
mod worlds;

pub use animation::*;
pub use blending::*;
pub use buffers::*;
pub use context::*;
pub use detail::*;
pub use fonts::*;
pub use gltf::*;
pub use handles::*;
pub use handover::*;
pub use levels::*;
pub use lights::*;
pub use models::*;
pub use pacing::*;
pub use queries::*;
pub use rays::*;
pub use records::*;
pub use resources::*;
pub use sprites::*;
pub use status::*;
pub use textures::*;
pub use tiles::*;
pub use timelines::*;
pub use worlds::*;
