//! Contexts.
//!
//! A context has two halves. The *front* is what any thread sees: the catalog of resources, and
//! one ordered queue of creates, edits, destroys and frames. The *renderer* is the device and its
//! objects, and takes from that queue. Locks are taken in this order: pacer, renderer, front, a recorder.

mod catalog;
mod cell_loaders;
mod contents;
mod context;
mod debug;
mod devices;
mod edit_buffers;
mod environment;
mod events;
mod frame_loop;
pub mod handover;
mod loading;
mod models;
pub mod modules;
mod overlay;
mod pictures;
mod queue;
mod readbacks;
pub mod recorders;
pub mod registry;
mod render_calls;
mod renderer;
mod replay;
mod resources;
mod restore;
mod retained;
mod save;
mod stage;
mod submit;
mod tilemaps;
#[cfg(feature = "timeline")]
pub mod timelines;
mod volumes;
mod watches;
mod worlds;

pub use catalog::State;
pub use cell_loaders::request_record;
pub use context::{Context, create};
pub use restore::load;

pub use crate::snapshot::Event;
