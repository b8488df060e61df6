//! A rig as a host or a file gives it, and as a snapshot holds it.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::{
    error::{Result, abi_enum},
    fallible::try_collect,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RigDesc {
    /// In any order.
    pub bones: Vec<Bone>,
    pub clips: Vec<Clip>,
    #[serde(with = "packed")]
    pub vertices: Vec<Vertex>,
    /// Three for each triangle.
    #[serde(with = "packed")]
    pub indices: Vec<u32>,
    pub rag_bones: Vec<RagBone>,
    pub colliders: Vec<Collider>,
    /// Pulls at the rag bones, in the world's axes and units.
    pub gravity: [f32; 3],
    /// The weight of each morph target, at rest.
    #[serde(default)]
    pub morphs: Vec<f32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bone {
    pub name: String,
    pub parent: Option<u32>,
    /// Translation, rotation and scale are the rest pose, in the parent's space.
    pub translation: [f32; 3],
    pub rotation: [f32; 4],
    pub scale: [f32; 3],
    /// From the vertices' space to the bone's. With `None`, the vertices are in the rest pose.
    pub inverse_bind: Option<[f32; 16]>,
}

/// A clip lasts from 0 to its last key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clip {
    pub name: String,
    pub channels: Vec<Channel>,
    #[serde(default)]
    pub morph_channels: Vec<MorphChannel>,
}

/// The keys of one morph target's weight, as in a [`Channel`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MorphChannel {
    pub morph: u32,
    pub interpolation: Interpolation,
    #[serde(with = "packed")]
    pub times: Vec<f32>,
    #[serde(with = "packed")]
    pub values: Vec<f32>,
}

/// What stands in for the clips, in one bone's transform.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HeldBone {
    pub translation: Option<[f32; 3]>,
    pub rotation: Option<[f32; 4]>,
    pub scale: Option<[f32; 3]>,
}

/// Bones and morph targets that the host sets itself, by their indices.
#[derive(Clone, Copy, Default)]
pub struct Held<'a> {
    pub bones: &'a [(u32, HeldBone)],
    pub morphs: &'a [(u32, f32)],
}

abi_enum! {
    Property {
        Translation = CHANNEL_TRANSLATION,
        Rotation = CHANNEL_ROTATION,
        Scale = CHANNEL_SCALE,
    }
}

abi_enum! {
    Interpolation {
        Linear = KEYS_LINEAR,
        Step = KEYS_STEP,
        Cubic = KEYS_CUBIC,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Channel {
    pub bone: u32,
    pub property: Property,
    pub interpolation: Interpolation,
    /// In seconds. Two equal ones make a jump.
    #[serde(with = "packed")]
    pub times: Vec<f32>,
    #[serde(with = "packed")]
    pub values: Vec<f32>,
}

impl Channel {
    /// How many of `values` belong to each of `times`.
    pub fn floats_per_key(&self) -> usize {
        let width = if self.property == Property::Rotation { 4 } else { 3 };
        if self.interpolation == Interpolation::Cubic { 3 * width } else { width }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    pub position: [f32; 3],
    /// A normal that is all zero is worked out from the triangles.
    pub normal: [f32; 3],
    pub texcoord: [f32; 2],
    pub color: [u8; 4],
    /// A bone whose weight is 0 is ignored.
    pub bones: [u16; 4],
    /// The weights are scaled to a sum of 1. With all zero, the vertex is fixed to the model.
    pub weights: [f32; 4],
    /// How far the vertex may be pushed from where skinning puts it. With 0 it is not cloth.
    pub slack: f32,
}

/// A bone that swings about its origin.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RagBone {
    pub bone: u32,
    /// Where the bone's mass is, in its own space.
    pub tip: [f32; 3],
    /// The tip's acceleration toward where the clips have it, for each unit that it is away.
    pub stiffness: f32,
    /// How fast the air slows the tip: 1 takes about two thirds of its speed in a second.
    pub damping: f32,
    /// How far the tip keeps from colliders.
    pub radius: f32,
}

abi_enum! {
    Shape {
        Sphere = COLLIDER_SPHERE,
        Capsule = COLLIDER_CAPSULE,
        Plane = COLLIDER_PLANE,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Collider {
    pub shape: Shape,
    /// The bone whose space the collider is in, or `None` for the model's. A collider that swings with a rag
    /// bone only holds off cloth.
    pub bone: Option<u32>,
    pub a: [f32; 3],
    pub b: [f32; 3],
    pub radius: f32,
}

/// Copies the items out of bytes that need not be aligned.
pub fn from_bytes<T: Pod>(bytes: &[u8]) -> Result<Vec<T>> {
    try_collect(
        bytes.chunks_exact(size_of::<T>()).map(|item| Ok(bytemuck::pod_read_unaligned(item))),
    )
}

/// Serialises an array as its bytes.
pub mod packed {
    use std::borrow::Cow;

    use bytemuck::Pod;
    use serde::{Deserializer, Serializer, de};

    pub fn serialize<T: Pod, S: Serializer>(items: &[T], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(bytemuck::cast_slice(items))
    }

    pub fn deserialize<'de, T: Pod, D: Deserializer<'de>>(from: D) -> Result<Vec<T>, D::Error> {
        let bytes: Cow<'de, [u8]> = serde_bytes::deserialize(from)?;
        if !bytes.len().is_multiple_of(size_of::<T>()) {
            return Err(de::Error::invalid_length(bytes.len(), &"whole items"));
        }
        super::from_bytes(&bytes).map_err(de::Error::custom)
    }
}
