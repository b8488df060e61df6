//! Checks a rig's description, so that no later code can index out of range.

use glam::{Vec3, Vec4};

use super::{
    Bone, Channel, Collider, HeldBone, Interpolation, MorphChannel, Property, RagBone, RigDesc,
    Shape, Vertex,
};
use crate::{
    abi::{MAX_COLLIDERS, MAX_RAG_BONES},
    error::{Result, ensure},
};

/// A vertex names its bones in 16 bits.
pub const MAX_NODES: usize = u16::MAX as usize;
pub const MAX_MORPHS: usize = 1 << 16;
const MAX_VERTICES: usize = 1 << 22;
const MAX_INDICES: usize = 1 << 24;
const MAX_CLIPS: usize = 4096;

pub fn check_finite(field: &str, values: &[f32]) -> Result<()> {
    ensure!(values.iter().all(|value| value.is_finite()), InvalidValue, "{field} is {values:?}");
    Ok(())
}

pub fn check_not_negative(field: &str, value: f32) -> Result<()> {
    ensure!(
        value >= 0.0 && value.is_finite(),
        InvalidValue,
        "{field} is {value}, but must be finite and not negative"
    );
    Ok(())
}

/// Checks each item, and names the first that fails in the error.
pub fn check_each<T>(
    field: &str,
    items: &[T],
    mut check: impl FnMut(&T) -> Result<()>,
) -> Result<()> {
    for (at, item) in items.iter().enumerate() {
        check(item).map_err(|error| error.about(format_args!("{field}[{at}]")))?;
    }
    Ok(())
}

fn check_direction(field: &str, values: &[f32], length_squared: f32) -> Result<()> {
    ensure!(
        length_squared.is_normal(),
        InvalidValue,
        "{field} is {values:?}, which cannot be scaled to a length of 1"
    );
    Ok(())
}

fn check_quaternion(field: &str, values: &[f32]) -> Result<()> {
    check_direction(field, values, Vec4::from_slice(values).length_squared())
}

fn check_keys(
    times: &[f32],
    values: &[f32],
    width: usize,
    check_key: impl Fn(&[f32]) -> Result<()>,
) -> Result<()> {
    let keys = times.len();
    let floats = values.len();

    ensure!(keys > 0, InvalidValue, "it has no keys");
    ensure!(
        floats == keys * width,
        InvalidValue,
        "values has {floats} floats, but {keys} keys need {width} each"
    );
    let mut last = f32::MIN;
    for (at, (&time, key)) in times.iter().zip(values.chunks_exact(width)).enumerate() {
        ensure!(time.is_finite(), InvalidValue, "times[{at}] is {time}");
        ensure!(time >= last, InvalidValue, "times[{at}] is {time}, which is before {last}");
        last = time;
        check_key(key).map_err(|error| error.about(format_args!("key {at}")))?;
    }
    Ok(())
}

/// Checks the numbers of a rig's bones, clips, vertices, indices, rag bones and colliders.
pub fn check_counts(counts: [usize; 6]) -> Result<()> {
    let limits = [
        ("bones", MAX_NODES),
        ("clips", MAX_CLIPS),
        ("vertices", MAX_VERTICES),
        ("indices", MAX_INDICES),
        ("rag bones", MAX_RAG_BONES as usize),
        ("colliders", MAX_COLLIDERS as usize),
    ];
    for (count, (field, limit)) in counts.into_iter().zip(limits) {
        ensure!(count <= limit, Limit, "there are {count} {field}, over the limit of {limit}");
    }
    Ok(())
}

impl RigDesc {
    pub fn check(&self) -> Result<()> {
        let Self { bones, clips, vertices, indices, rag_bones, colliders, .. } = self;
        check_counts([
            bones.len(),
            clips.len(),
            vertices.len(),
            indices.len(),
            rag_bones.len(),
            colliders.len(),
        ])?;
        check_each("bones", &self.bones, |bone| self.check_bone(bone))?;
        self.parents_first()?;
        let morphs = self.morphs.len();
        ensure!(
            morphs <= MAX_MORPHS,
            Limit,
            "there are {morphs} morph targets, over the limit of {MAX_MORPHS}"
        );
        check_each("morphs", &self.morphs, |&weight| check_finite("its weight", &[weight]))?;
        check_each("clips", &self.clips, |clip| {
            check_each("channels", &clip.channels, |channel| self.check_channel(channel))?;
            check_each("morph_channels", &clip.morph_channels, |channel| {
                self.check_morph_channel(channel)
            })
        })?;
        check_each("vertices", &self.vertices, |vertex| self.check_vertex(vertex))?;
        let indices = self.indices.len();
        let vertices = self.vertices.len();
        ensure!(
            indices.is_multiple_of(3),
            InvalidValue,
            "{indices} indices do not make whole triangles"
        );
        check_each("indices", &self.indices, |&index| {
            ensure!(
                (index as usize) < vertices,
                OutOfRange,
                "it is {index}, but there are {vertices} vertices"
            );
            Ok(())
        })?;
        check_each("rag_bones", &self.rag_bones, |rag| self.check_rag(rag))?;
        check_each("colliders", &self.colliders, |collider| self.check_collider(collider))?;
        check_finite("gravity", &self.gravity)
    }

    /// The bones, each after its parent. The parents' indices have been checked.
    pub fn parents_first(&self) -> Result<Vec<usize>> {
        let count = self.bones.len();
        let mut is_listed = vec![false; count];
        let mut order = Vec::with_capacity(count);
        for first in 0..count {
            let start = order.len();
            let mut next = Some(first);
            while let Some(bone) = next.filter(|&bone| !is_listed[bone]) {
                let name = &self.bones[bone].name;
                ensure!(
                    order.len() < count,
                    InvalidValue,
                    "bones[{bone}]: its parents form a cycle, so {name:?} is its own ancestor"
                );
                order.push(bone);
                next = self.bones[bone].parent.map(|parent| parent as usize);
            }
            order[start..].reverse();
            order[start..].iter().for_each(|&bone| is_listed[bone] = true);
        }
        Ok(order)
    }

    pub fn check_held_bone(&self, bone: u32, held: &HeldBone) -> Result<()> {
        self.check_bone_index("bone", bone)?;
        check_finite("translation", &held.translation.unwrap_or_default())?;
        held.rotation.map_or(Ok(()), |rotation| check_quaternion("rotation", &rotation))?;
        check_finite("scale", &held.scale.unwrap_or_default())
    }

    pub fn check_morph(&self, morph: u32, weight: f32) -> Result<()> {
        let count = self.morphs.len();
        ensure!(
            (morph as usize) < count,
            OutOfRange,
            "morph is {morph}, but there are {count} morph targets"
        );
        check_finite("weight", &[weight])
    }

    fn check_morph_channel(&self, channel: &MorphChannel) -> Result<()> {
        self.check_morph(channel.morph, 0.0)?;
        let width = if channel.interpolation == Interpolation::Cubic { 3 } else { 1 };
        check_keys(&channel.times, &channel.values, width, |key| check_finite("value", key))
    }

    pub fn check_bone_index(&self, field: &str, bone: u32) -> Result<()> {
        let count = self.bones.len();
        ensure!(
            (bone as usize) < count,
            OutOfRange,
            "{field} is {bone}, but there are {count} bones"
        );
        Ok(())
    }

    fn check_bone(&self, bone: &Bone) -> Result<()> {
        if let Some(parent) = bone.parent {
            self.check_bone_index("parent", parent)?;
        }
        check_finite("translation", &bone.translation)?;
        check_quaternion("rotation", &bone.rotation)?;
        check_finite("scale", &bone.scale)?;
        bone.inverse_bind.map_or(Ok(()), |matrix| check_finite("inverse_bind", &matrix))
    }

    fn check_channel(&self, channel: &Channel) -> Result<()> {
        let Channel { bone, property, interpolation, times, values } = channel;
        self.check_bone_index("bone", *bone)?;
        let check_key = |key: &[f32]| {
            match (property, interpolation) {
                (Property::Rotation, Interpolation::Cubic) => {
                    check_quaternion("value", &key[4..8])?
                }
                (Property::Rotation, _) => check_quaternion("value", key)?,
                _ => {}
            }
            check_finite("value", key)
        };
        check_keys(times, values, channel.floats_per_key(), check_key)
    }

    fn check_vertex(&self, vertex: &Vertex) -> Result<()> {
        check_finite("position", &vertex.position)?;
        check_finite("normal", &vertex.normal)?;
        check_finite("texcoord", &vertex.texcoord)?;
        for (bone, weight) in vertex.bones.into_iter().zip(vertex.weights) {
            check_not_negative("a weight", weight)?;
            if weight > 0.0 {
                self.check_bone_index("a bone", bone.into())?;
            }
        }
        check_not_negative("slack", vertex.slack)
    }

    fn check_rag(&self, rag: &RagBone) -> Result<()> {
        let RagBone { bone, tip, stiffness, damping, radius } = *rag;
        self.check_bone_index("bone", bone)?;
        ensure!(
            self.rag_bones.iter().filter(|other| other.bone == bone).count() == 1,
            InvalidValue,
            "bone is {bone}, which another rag bone has too"
        );
        check_direction("tip", &tip, Vec3::from(tip).length_squared())?;
        check_not_negative("stiffness", stiffness)?;
        check_not_negative("damping", damping)?;
        check_not_negative("radius", radius)
    }

    fn check_collider(&self, collider: &Collider) -> Result<()> {
        let Collider { shape, bone, a, b, radius } = *collider;
        if let Some(bone) = bone {
            self.check_bone_index("bone", bone)?;
        }
        check_finite("a", &a)?;
        check_finite("b", &b)?;
        if shape == Shape::Plane {
            check_direction("the normal b", &b, Vec3::from(b).length_squared())?;
        }
        check_not_negative("radius", radius)
    }
}
