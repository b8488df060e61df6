//! Resources, described without reference to a backend, and the render thread's store of them.

mod device;
mod mesh;
mod names;
mod payload;
mod pipeline;
mod programs;
mod store;
mod surface;
mod texture;

pub use device::*;
pub use mesh::*;
pub use names::Names;
pub use payload::Payload;
pub use pipeline::*;
pub use programs::{BuiltIn, Program, Shader, Supplier};
pub use store::{Entries, Store};
pub use surface::*;
pub use texture::*;
