//! Geometry with one material, and how the CPU morphs and skins it.

use bytemuck::{Pod, Zeroable};
use glam::{Mat3A, Mat4, Vec3A, Vec4};
use serde::{Deserialize, Serialize};

use super::animation::{check_finite, outward_normal, packed};
use crate::{
    error::{Result, ensure},
    resources::{AttributeFormat, MeshData, Topology},
    shading::pbr::TANGENT,
};

/// The attributes of the first four influences on a vertex, and of the next four.
pub const INFLUENCES: [[&str; 2]; 2] =
    [["kakan_a_joints", "kakan_a_weights"], ["kakan_a_more_joints", "kakan_a_more_weights"]];
/// Where a vertex has its normal, in words. Its position comes first.
const NORMAL: usize = 3;

/// What a morph target adds to one vertex.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Displacement {
    pub vertex: u32,
    pub position: [f32; 3],
    pub normal: [f32; 3],
    pub tangent: [f32; 3],
}

#[derive(Clone, Serialize, Deserialize)]
pub struct MorphTarget {
    /// The mesh's vertices have this much of it already, so that they serve as they are at rest.
    pub applied: f32,
    /// Only for the vertices that it moves.
    #[serde(with = "packed")]
    pub displacements: Vec<Displacement>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Primitive {
    pub mesh: MeshData,
    pub material: u32,
    /// Then triangles have flat normals, and no indices.
    pub lacks_normals: bool,
    pub targets: Vec<MorphTarget>,
    /// Its vertices use only so many of a skin's first joints. With 0 it is never skinned.
    pub joint_count: u32,
}

fn vector(words: &[f32], at: usize) -> Vec3A {
    Vec3A::from_slice(&words[at..])
}

fn add(words: &mut [f32], at: usize, change: Vec3A) {
    (vector(words, at) + change).write_to_slice(&mut words[at..]);
}

impl Primitive {
    /// The size of a vertex, in words.
    pub fn stride(&self) -> usize {
        self.mesh.layout.stride as usize / 4
    }

    /// Where a vertex has an attribute of four floats, in words.
    fn place_of(&self, name: &str) -> Option<usize> {
        let attribute =
            self.mesh.layout.find(name).filter(|each| each.format == AttributeFormat::Float4)?;
        Some(attribute.offset as usize / 4)
    }

    /// Where a vertex has each four joints, and their weights.
    fn influences(&self) -> [Option<[usize; 2]>; 2] {
        INFLUENCES.map(|[joints, weights]| Some([self.place_of(joints)?, self.place_of(weights)?]))
    }

    pub fn has_eight_weights(&self) -> bool {
        self.influences()[1].is_some()
    }

    pub fn has_area(&self) -> bool {
        self.mesh.topology == Topology::Triangles
    }

    pub fn bytes(&self) -> usize {
        let targets = self.targets.iter().map(|target| size_of_val(&target.displacements[..]));
        self.mesh.bytes() + targets.sum::<usize>()
    }

    /// After this, neither the CPU nor a GPU reads out of range.
    pub fn check(&self) -> Result<()> {
        self.mesh.check()?;
        let has = |name: &str, word: usize| {
            let attribute = self.mesh.layout.find(name);
            attribute.is_some_and(|each| {
                (each.format, each.offset as usize) == (AttributeFormat::Float3, 4 * word)
            })
        };
        ensure!(
            has("a_position", 0) && has("a_normal", NORMAL),
            InvalidValue,
            "its vertices are of another kind"
        );
        for target in &self.targets {
            check_finite("a target's weight", &[target.applied])?;
            let count = self.mesh.vertex_count();
            let fits = target.displacements.iter().all(|each| each.vertex < count);
            ensure!(fits, OutOfRange, "a morph target moves a vertex past the last");
        }
        for names in INFLUENCES {
            let is_whole = |name: &&str| {
                self.mesh.layout.find(name).is_none()
                    == self.place_of(names[0]).and(self.place_of(names[1])).is_none()
            };
            ensure!(
                names.iter().all(is_whole),
                InvalidValue,
                "its joints and weights are not whole"
            );
        }
        for [joints, _] in self.influences().into_iter().flatten() {
            for vertex in self.mesh.vertices.chunks_exact(4 * self.stride()) {
                let used: [f32; 4] = bytemuck::pod_read_unaligned(&vertex[4 * joints..][..16]);
                let fits = used
                    .iter()
                    .all(|&joint| (0.0..=self.joint_count as f32 - 1.0).contains(&joint));
                ensure!(fits, OutOfRange, "a vertex follows a joint past the last");
            }
        }
        Ok(())
    }

    /// Whether these weights of its morph targets move it from its mesh.
    pub fn is_morphed_by(&self, weights: &[f32]) -> bool {
        self.targets.iter().zip(weights).any(|(target, &weight)| weight != target.applied)
    }

    /// Replaces `words` with its vertices, morphed by `weights` and skinned by `joints`. Either may be empty.
    pub fn deform(
        &self,
        weights: &[f32],
        joints: &[[Vec4; 3]],
        words: &mut Vec<f32>,
    ) -> Result<()> {
        let length = self.mesh.vertices.len() / 4;
        words.try_reserve_exact(length.saturating_sub(words.len()))?;
        words.resize(length, 0.0);
        bytemuck::cast_slice_mut(words).copy_from_slice(&self.mesh.vertices);
        let is_morphed = self.is_morphed_by(weights);
        if is_morphed {
            self.morph(weights, words);
        }
        if is_morphed && self.lacks_normals && self.has_area() {
            flatten_normals(words, self.stride());
        }
        if !joints.is_empty() {
            self.skin(joints, words);
        }
        Ok(())
    }

    /// Morphs the mesh itself by these weights. None of its targets has been applied yet.
    #[cfg(feature = "gltf")]
    pub fn apply_weights(&mut self, weights: &[f32]) -> Result<()> {
        if self.is_morphed_by(weights) {
            let mut words = Vec::new();
            self.deform(weights, &[], &mut words)?;
            self.mesh.vertices = crate::bytes::Bytes::of(&words)?;
            self.targets
                .iter_mut()
                .zip(weights)
                .for_each(|(target, &weight)| target.applied = weight);
        }
        Ok(())
    }

    fn morph(&self, weights: &[f32], words: &mut [f32]) {
        let stride = self.stride();
        let tangent = self.place_of(TANGENT);
        for (target, weight) in self.targets.iter().zip(weights) {
            let amount = weight - target.applied;
            for each in target.displacements.iter().filter(|_| amount != 0.0) {
                let vertex = &mut words[each.vertex as usize * stride..];
                add(vertex, 0, Vec3A::from(each.position) * amount);
                add(vertex, NORMAL, Vec3A::from(each.normal) * amount);
                if let Some(tangent) = tangent {
                    add(vertex, tangent, Vec3A::from(each.tangent) * amount);
                }
            }
        }
    }

    fn skin(&self, joints: &[[Vec4; 3]], words: &mut [f32]) {
        let influences = self.influences();
        let tangent = self.place_of(TANGENT);
        for vertex in words.chunks_exact_mut(self.stride()) {
            let mut sum = [Vec4::ZERO; 3];
            for [indices, weights] in influences.into_iter().flatten() {
                for at in (0..4).filter(|at| vertex[weights + at] != 0.0) {
                    let rows = &joints[vertex[indices + at] as usize];
                    sum = [0, 1, 2].map(|row| sum[row] + rows[row] * vertex[weights + at]);
                }
            }
            let matrix = Mat4::from_cols(sum[0], sum[1], sum[2], Vec4::W).transpose();
            let linear = Mat3A::from_mat4(matrix);
            matrix.transform_point3a(vector(vertex, 0)).write_to_slice(vertex);
            outward_normal(linear, vector(vertex, NORMAL)).write_to_slice(&mut vertex[NORMAL..]);
            if let Some(tangent) = tangent {
                (linear * vector(vertex, tangent)).write_to_slice(&mut vertex[tangent..]);
                vertex[tangent + 3] *= linear.determinant().signum();
            }
        }
    }
}

/// Gives each three vertices the normal of their triangle.
fn flatten_normals(words: &mut [f32], stride: usize) {
    for triangle in words.chunks_exact_mut(3 * stride) {
        let normal = flat_normal([0, 1, 2].map(|corner| vector(triangle, corner * stride)));
        (0..3).for_each(|corner| normal.write_to_slice(&mut triangle[corner * stride + NORMAL..]));
    }
}

pub fn flat_normal([a, b, c]: [Vec3A; 3]) -> Vec3A {
    (b - a).normalize_or_zero().cross((c - a).normalize_or_zero()).normalize_or(Vec3A::Y)
}
