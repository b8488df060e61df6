//! Contexts.
//!
//! A context has two halves. The *front* is what any thread sees: the catalog of resources, and
//! one ordered queue of creates, edits, destroys and frames. The *renderer* is the device and its
//! objects, and takes from that queue. Locks are taken in this order: renderer, front, a recorder.

mod catalog;
mod context;
mod environment;
mod events;
mod queue;
pub mod recorders;
pub mod registry;
mod render;
mod renderer;
mod resources;
mod submit;
mod tilemaps;

pub use catalog::State;
pub use context::{Config, Context};
pub use events::{Callback, Event};
