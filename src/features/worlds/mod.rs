//! Worlds.

pub mod bounds;
pub mod cells;
pub mod content;
pub mod draw;
pub mod edits;
pub mod folder;
pub mod host;
pub mod links;
pub mod loaders;
pub mod look;
pub mod world;

pub use content::{Coding, Content, PieceData, check_samples};
pub use draw::{PAYLOADS, Uniforms};
pub use look::{Layer, Look};
pub use world::*;
