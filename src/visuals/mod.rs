//! The built-in visuals and their shaders, each written once for all backends.

pub mod text;
pub mod tilemap;

use crate::{resources::BuiltIn, shader::Source};

/// Draws a mesh whose state has no shader.
pub static MESH_SHADER: BuiltIn = BuiltIn {
    name: "mesh",
    source: Source::built_in(include_str!("mesh.vert"), include_str!("mesh.frag")),
};
