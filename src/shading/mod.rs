//! The built-in visuals and their shaders, each written once for all backends.

pub mod lit;

use std::{cell::Cell, sync::Arc};

use glam::Vec3;

use crate::features::{
    instances::InstanceSet,
    models::{Figure, Model},
    tiles::Tilemap,
    voxels::VoxelChunk,
};
use crate::{
    error::Result,
    frame::{Part, PrepareWork, View, Visual},
    resources::{BuiltInShader, Capabilities, Device, Entries},
    shader::Source,
};

/// Towards the sun of a tile map or a world that has none of its own.
pub const SUN: Vec3 = Vec3::new(-0.66, 0.66, 0.36);

/// Draws a mesh whose state has no shader.
pub static MESH_SHADER: BuiltInShader = BuiltInShader {
    name: "mesh",
    source: Source::built_in(include_str!("mesh.vert"), include_str!("mesh.frag")),
};

/// The render thread's side of any visual that is more than a mesh.
pub enum AnyVisual {
    Instances(InstanceSet),
    Tilemap(Box<Tilemap>),
    /// No job has it. What the GPU skins is a mesh under the same handle.
    Model(Arc<Model>),
    Figure(Box<Figure>),
    Chunk(Box<VoxelChunk>),
}

impl AnyVisual {
    /// The prepare work that it has to do, if any. That may need `others`.
    pub fn prepare_work(
        &self,
        others: &Entries<Self>,
        device: &Capabilities,
    ) -> Option<Arc<dyn PrepareWork>> {
        self.was_offered()?.set(true);
        match self {
            Self::Figure(figure) => match others.find(figure.model)? {
                Self::Model(model) => figure.prepare_work(model, device),
                _ => None,
            },
            Self::Chunk(chunk) => chunk.prepare_work(|other| match others.find(other)? {
                Self::Chunk(other) => Some(other.data.kinds.clone()),
                _ => None,
            }),
            _ => None,
        }
    }

    /// For one that has prepare work: whether it has ever been asked for that.
    pub fn was_offered(&self) -> Option<&Cell<bool>> {
        match self {
            Self::Figure(figure) => Some(&figure.was_offered),
            Self::Chunk(chunk) => Some(&chunk.was_offered),
            _ => None,
        }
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
            Self::Model(_) => {}
            Self::Figure(figure) => figure.destroy(device),
            Self::Chunk(chunk) => chunk.destroy(device),
        }
    }
}

impl Visual for AnyVisual {
    fn prepare(&mut self, device: &mut dyn Device, view: &View) -> Result<bool> {
        match self {
            Self::Instances(set) => set.prepare(device, view),
            Self::Tilemap(map) => map.prepare(device, view),
            Self::Model(_) => Ok(false),
            Self::Figure(figure) => figure.prepare(device, view),
            Self::Chunk(chunk) => chunk.prepare(device, view),
        }
    }

    fn part(&self, index: usize) -> Option<Part<'_>> {
        match self {
            Self::Instances(set) => set.part(index),
            Self::Tilemap(map) => map.part(index),
            Self::Model(_) => None,
            Self::Figure(figure) => figure.part(index),
            Self::Chunk(chunk) => chunk.part(index),
        }
    }
}
