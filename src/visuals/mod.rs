//! The built-in visuals and their shaders, each written once for all backends.

pub mod built_in;
pub mod instances;
pub mod text;
pub mod tilemap;
pub mod upscale;
pub mod world;

use std::sync::Arc;

use self::{instances::InstanceSet, tilemap::Tilemap};
use crate::{
    error::Result,
    frame::{Chore, Part, View, Visual},
    resources::{BuiltIn, Device},
    shader::Source,
};

/// Draws a mesh whose state has no shader.
pub static MESH_SHADER: BuiltIn = BuiltIn {
    name: "mesh",
    source: Source::built_in(include_str!("mesh.vert"), include_str!("mesh.frag")),
};

/// The render thread's side of any visual that is more than a mesh.
pub enum AnyVisual {
    Instances(InstanceSet),
    Tilemap(Box<Tilemap>),
}

impl AnyVisual {
    /// The prepare work that it has to do, if any.
    pub fn chore(&self) -> Option<Arc<dyn Chore>> {
        None
    }

    /// Frees what it keeps for views that no frame has used for a while.
    pub fn sweep(&mut self, device: &mut dyn Device, frame: u64) {
        if let Self::Tilemap(map) = self {
            map.sweep(device, frame);
        }
    }

    pub fn destroy(self, device: &mut dyn Device) {
        match self {
            Self::Instances(set) => set.destroy(device),
            Self::Tilemap(map) => map.destroy(device),
        }
    }
}

impl Visual for AnyVisual {
    fn prepare(&mut self, device: &mut dyn Device, view: &View) -> Result<bool> {
        match self {
            Self::Instances(set) => set.prepare(device, view),
            Self::Tilemap(map) => map.prepare(device, view),
        }
    }

    fn part(&self, index: usize) -> Option<Part<'_>> {
        match self {
            Self::Instances(set) => set.part(index),
            Self::Tilemap(map) => map.part(index),
        }
    }
}
