//! Splits a mesh into body and cloth, and skins it.

use bytemuck::{Pod, Zeroable};
use glam::{Mat3A, Mat4, Vec3A, Vec4};

use super::{Pose, Rig, RigDesc, Vertex};

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct RestVertex {
    pub position: [f32; 3],
    pub normal: [f32; 3],
    pub texcoord: [f32; 2],
    pub color: [u8; 4],
    /// Indices into [`Pose::joints`]. They are floats because old GL has no other attributes.
    pub joints: [f32; 4],
    /// They sum to 1.
    pub weights: [f32; 4],
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct SkinnedVertex {
    pub position: [f32; 3],
    pub normal: [f32; 3],
    pub texcoord: [f32; 2],
    pub color: [u8; 4],
}

#[derive(Default)]
pub struct Part {
    pub vertices: Vec<RestVertex>,
    pub indices: Vec<u32>,
    /// It uses only so many of the first joints. Bones that move no vertex have none, and those that
    /// move only cloth come last, to spare the GPU's uniforms.
    pub joint_count: usize,
}

pub struct Split {
    pub body: Part,
    pub cloth: Part,
    /// Of the cloth's vertices.
    pub slacks: Vec<f32>,
    /// Each joint's bone, or `None` for the model itself.
    pub joints: Vec<Option<usize>>,
}

/// As long as twice the triangle's area, so that sums of them are weighted by it.
pub fn face_normal([a, b, c]: [Vec3A; 3]) -> Vec3A {
    (b - a).cross(c - a)
}

fn normals(desc: &RigDesc) -> Vec<Vec3A> {
    let mut normals = vec![Vec3A::ZERO; desc.vertices.len()];
    for triangle in desc.indices.as_chunks().0 {
        let normal = face_normal(triangle.map(|at| desc.vertices[at as usize].position.into()));
        triangle.iter().for_each(|&at| normals[at as usize] += normal);
    }
    for (normal, vertex) in normals.iter_mut().zip(&desc.vertices) {
        *normal = Vec3A::from(vertex.normal).normalize_or(normal.normalize_or(Vec3A::Y));
    }
    normals
}

fn rest_vertex(
    vertex: &Vertex,
    normal: Vec3A,
    mut joint_of: impl FnMut(Option<usize>) -> f32,
) -> RestVertex {
    let Vertex { position, texcoord, color, bones, weights, .. } = *vertex;
    let total: f64 = weights.into_iter().map(f64::from).sum();
    let (joints, weights) = if total == 0.0 {
        ([joint_of(None), 0.0, 0.0, 0.0], [1.0, 0.0, 0.0, 0.0])
    } else {
        let joint = |at: usize| match weights[at] {
            0.0 => 0.0,
            _ => joint_of(Some(bones[at].into())),
        };
        (std::array::from_fn(joint), weights.map(|weight| (f64::from(weight) / total) as f32))
    };
    RestVertex { position, normal: normal.into(), texcoord, color, joints, weights }
}

pub fn split(desc: &RigDesc) -> Split {
    let normals = normals(desc);
    let (mut joints, mut slacks) = (Vec::new(), Vec::new());
    let mut joint_by_bone = vec![None; desc.bones.len() + 1];
    let [body, cloth] = [false, true].map(|is_cloth| {
        let mut part = Part::default();
        let mut new_indices = vec![None; desc.vertices.len()];
        let triangles = desc.indices.chunks_exact(3).filter(|triangle| {
            triangle.iter().any(|&at| desc.vertices[at as usize].slack > 0.0) == is_cloth
        });
        for at in triangles.flatten().map(|&at| at as usize) {
            let index = *new_indices[at].get_or_insert_with(|| {
                part.vertices.push(rest_vertex(&desc.vertices[at], normals[at], |bone| {
                    *joint_by_bone[bone.unwrap_or(desc.bones.len())].get_or_insert_with(|| {
                        joints.push(bone);
                        (joints.len() - 1) as f32
                    })
                }));
                slacks.extend(is_cloth.then_some(desc.vertices[at].slack));
                part.vertices.len() as u32 - 1
            });
            part.indices.push(index);
        }
        Part { joint_count: joints.len(), ..part }
    });
    Split { body, cloth, slacks, joints }
}

/// How much the matrix enlarges things, at most along its axes.
pub fn scale_of(matrix: Mat3A) -> f32 {
    let Mat3A { x_axis, y_axis, z_axis } = matrix;
    x_axis.length_squared().max(y_axis.length_squared()).max(z_axis.length_squared()).sqrt()
}

impl RestVertex {
    /// The weighted sum of its joints' matrices.
    #[inline]
    pub(super) fn matrix(&self, joints: &[[Vec4; 3]]) -> Mat4 {
        let mut sum = [Vec4::ZERO; 3];
        for (joint, weight) in self.joints.into_iter().zip(self.weights) {
            if weight > 0.0 {
                let rows = &joints[joint as u16 as usize];
                sum = [0, 1, 2].map(|row| sum[row] + rows[row] * weight);
            }
        }
        Mat4::from_cols(sum[0], sum[1], sum[2], Vec4::W).transpose()
    }

    /// The normal goes through the same matrix as the position, as is usual in a shader.
    #[inline]
    pub(super) fn skin(&self, matrix: Mat4) -> SkinnedVertex {
        SkinnedVertex {
            position: matrix.transform_point3a(self.position.into()).into(),
            normal: matrix.transform_vector3a(self.normal.into()).normalize_or(Vec3A::Y).into(),
            texcoord: self.texcoord,
            color: self.color,
        }
    }
}

impl Rig {
    /// Replaces `skinned` with the body's vertices, in the model's space.
    pub fn skin_body(&self, pose: &Pose, skinned: &mut Vec<SkinnedVertex>) {
        skinned.clear();
        skinned.extend(self.body.vertices.iter().map(|rest| rest.skin(rest.matrix(&pose.joints))));
    }
}
