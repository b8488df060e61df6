//! The lighting model, and the built-in shaders that several features share, each written once for all backends.

pub mod lighting;
pub mod lit;
mod own_shaders;
pub mod pbr;

use glam::Vec3;

pub use self::own_shaders::OWN_SHADERS;
use crate::{
    error::Result,
    handle::Handle,
    resources::{BuiltInShader, Payload},
    shader::Source,
};

/// The direction toward the sun, for a visual that has none of its own.
pub const SUN: Vec3 = Vec3::new(-0.66, 0.66, 0.36);

/// Draws a mesh whose state has no shader.
pub static MESH_SHADER: BuiltInShader = BuiltInShader {
    name: "mesh",
    source: Source::built_in(include_str!("mesh.vert"), include_str!("mesh.frag")),
};

/// A resource that every context has, and creates when a frame first uses it: its handle, its label,
/// and what makes it. Captures hold the handle, so it never changes. No two built-ins share an index.
pub type BuiltIn = (Handle, &'static str, fn() -> Result<Payload>);
