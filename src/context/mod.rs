//! Contexts.
//!
//! A context has two halves. The *front* is what any thread sees: the catalog of resources, and
//! one ordered queue of creates, edits, destroys and frames. The *renderer* is the device and its
//! objects, and takes from that queue. Locks are taken in this order: pacer, renderer, front, a recorder.

pub mod built_in;
pub mod debug;
pub mod environment;
pub mod events;
pub mod frame_loop;
pub mod host;
pub mod hot_swap;
pub mod modules;
pub mod recorders;
pub mod registry;
pub mod render;
pub mod resources;
pub mod restore;
pub mod save;
pub mod snapshot;
pub mod submit;
pub mod texture_loader;
#[cfg(feature = "timeline")]
pub mod timelines;
pub mod upscale;

pub use crate::features::worlds::loaders::request_record;
pub use host::{Context, catalog::State, create};
pub use restore::load;

pub use crate::context::snapshot::Event;
