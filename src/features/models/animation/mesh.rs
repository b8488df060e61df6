//! Splits a mesh into body and cloth, and skins it.
//!
//! A bone that mirrors turns its triangles inside out, which culling and two-sided lighting would take
//! for their backs. So skinning on the CPU winds those triangles the other way. The GPU cannot, and is
//! given only poses that mirror nothing. What is mirrored at rest already is stored mirrored, with a bind
//! matrix that undoes it, so that such a model stays on the GPU.

use bytemuck::{Pod, Zeroable};
use glam::{Mat3A, Mat4, Vec3A, Vec4};

use super::{Pose, Rig, RigDesc, Scratch, Vertex};
use crate::{
    error::Result,
    fallible::{try_push, zeroed},
};

/// What the vertices that are stored mirrored have been multiplied by.
pub const REFLECTION: Vec3A = Vec3A::new(-1.0, 1.0, 1.0);

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct RestVertex {
    pub position: [f32; 3],
    pub normal: [f32; 3],
    pub texcoord: [f32; 2],
    pub color: [u8; 4],
    /// Indices into [`Pose::joints`]. They are floats because old GL has no other attributes.
    pub joints: [f32; 4],
    /// The weights sum to 1.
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
    /// The part uses only this many of the first joints. To spare the GPU's uniforms, bones that move no
    /// vertex have no joint, and those that move only cloth come last.
    pub joint_count: usize,
}

pub struct Split {
    pub body: Part,
    pub cloth: Part,
    /// The slack of each cloth vertex.
    pub slacks: Vec<f32>,
    /// `None` is the model itself.
    pub joints: Vec<Option<Joint>>,
}

#[derive(Clone, Copy)]
pub struct Joint {
    pub bone: usize,
    /// Whether its vertices are stored mirrored.
    pub is_reflected: bool,
}

/// The normal's length is twice the triangle's area, so that sums of normals are weighted by area.
pub fn face_normal([a, b, c]: [Vec3A; 3]) -> Vec3A {
    (b - a).cross(c - a)
}

/// Whether a triangle is mirrored, by whether its corners are.
pub fn is_triangle_mirrored(corners: [bool; 3]) -> bool {
    corners.into_iter().filter(|&corner| corner).count() >= 2
}

impl RigDesc {
    fn face_normal(&self, triangle: &[u32; 3]) -> Vec3A {
        face_normal(triangle.map(|at| self.vertices[at as usize].position.into()))
    }

    /// The sum of each vertex's triangles' normals. The description need not be checked yet.
    fn face_normal_sums(&self) -> Result<Vec<Vec3A>> {
        let mut sums: Vec<Vec3A> = zeroed(self.vertices.len() as u64)?;
        for triangle in self.indices.as_chunks().0 {
            if triangle.iter().all(|&at| (at as usize) < sums.len()) {
                let normal = self.face_normal(triangle);
                triangle.iter().for_each(|&at| sums[at as usize] += normal);
            }
        }
        Ok(sums)
    }

    /// Works out the missing normals, for triangles that are wound as they look before any bone moves them.
    pub fn fill_normals(&mut self) -> Result<()> {
        if self.vertices.iter().any(|vertex| vertex.normal == [0.0; 3]) {
            let sums = self.face_normal_sums()?;
            for (vertex, sum) in self.vertices.iter_mut().zip(sums) {
                if vertex.normal == [0.0; 3] {
                    vertex.normal = sum.normalize_or(Vec3A::Y).into();
                }
            }
        }
        Ok(())
    }

    /// Whether a triangle's normals point out of its front. Those of a triangle that was wound the other way
    /// for its mirroring bone do not.
    fn is_wound_with_normals(&self, triangle: &[u32; 3]) -> bool {
        let normals = triangle.map(|at| Vec3A::from(self.vertices[at as usize].normal));
        self.face_normal(triangle).dot(normals.into_iter().sum()) > 0.0
    }
}

fn rest_vertex(
    vertex: &Vertex,
    face_normal_sum: Vec3A,
    is_reflected: bool,
    mut joint_of: impl FnMut(Option<Joint>) -> f32,
) -> RestVertex {
    let Vertex { texcoord, color, bones, weights, .. } = *vertex;
    let reflection = if is_reflected { REFLECTION } else { Vec3A::ONE };
    let position = (Vec3A::from(vertex.position) * reflection).into();
    // A mirrored triangle's own normal is the opposite of the mirrored normal.
    let worked_out = face_normal_sum * reflection * reflection.element_product();
    let normal =
        (Vec3A::from(vertex.normal) * reflection).normalize_or(worked_out.normalize_or(Vec3A::Y));
    let total: f64 = weights.into_iter().map(f64::from).sum();
    let (joints, weights) = if total == 0.0 {
        ([joint_of(None), 0.0, 0.0, 0.0], [1.0, 0.0, 0.0, 0.0])
    } else {
        let joint = |at: usize| match weights[at] {
            0.0 => 0.0,
            _ => joint_of(Some(Joint { bone: bones[at].into(), is_reflected })),
        };
        (std::array::from_fn(joint), weights.map(|weight| (f64::from(weight) / total) as f32))
    };
    RestVertex { position, normal: normal.into(), texcoord, color, joints, weights }
}

/// `mirrors` says for each bone whether it mirrors its vertices in the rest pose.
pub fn split(desc: &RigDesc, mirrors: &[bool]) -> Result<Split> {
    let face_normal_sums = desc.face_normal_sums()?;
    let mut slacks = Vec::new();
    let mut joints = Vec::new();
    let mut joint_indices = vec![None; 2 * desc.bones.len() + 1];
    let mut joint_of = |joint: Option<Joint>| {
        let key = joint.map_or(0, |joint| 1 + 2 * joint.bone + usize::from(joint.is_reflected));
        *joint_indices[key].get_or_insert_with(|| {
            joints.push(joint);
            (joints.len() - 1) as f32
        })
    };
    let is_mirrored_at_rest = |vertex: &Vertex| {
        let mut used = (0..4).filter(|&at| vertex.weights[at] > 0.0).peekable();
        used.peek().is_some() && used.all(|at| mirrors[usize::from(vertex.bones[at])])
    };
    let has_mirrors = mirrors.contains(&true);

    let mut parts = [Part::default(), Part::default()];
    let mut joint_count = 0;
    for (part, is_cloth) in parts.iter_mut().zip([false, true]) {
        let mut new_indices: Vec<Option<u32>> = zeroed(desc.vertices.len() as u64)?;
        for triangle in desc.indices.as_chunks::<3>().0 {
            let corners = triangle.map(|at| &desc.vertices[at as usize]);
            if corners.iter().any(|vertex| vertex.slack > 0.0) != is_cloth {
                continue;
            }
            // Cloth is never on the GPU, and is welded by its vertices' own positions.
            let is_reflected =
                corners.map(|vertex| has_mirrors && !is_cloth && is_mirrored_at_rest(vertex));
            let is_inside_out =
                is_triangle_mirrored(is_reflected) && desc.is_wound_with_normals(triangle);
            part.indices.try_reserve(3)?;
            for corner in if is_inside_out { [0, 2, 1] } else { [0, 1, 2] } {
                let at = triangle[corner] as usize;
                let count = part.vertices.len() as u32;
                let index = *new_indices[at].get_or_insert(count);
                part.indices.push(index);
                if index < count {
                    continue;
                }
                let vertex = corners[corner];
                let rest =
                    rest_vertex(vertex, face_normal_sums[at], is_reflected[corner], &mut joint_of);
                joint_count = rest.joints.iter().fold(joint_count, |n, &j| n.max(j as usize + 1));
                try_push(&mut part.vertices, rest)?;
                if is_cloth {
                    try_push(&mut slacks, vertex.slack)?;
                }
            }
        }
        part.joint_count = joint_count;
    }
    let [body, cloth] = parts;
    Ok(Split { body, cloth, slacks, joints })
}

/// The matrix for normals, times the determinant. Unlike the inverse, it exists for a flat matrix too.
#[inline]
fn cofactors(Mat3A { x_axis, y_axis, z_axis }: Mat3A) -> Mat3A {
    Mat3A::from_cols(y_axis.cross(z_axis), z_axis.cross(x_axis), x_axis.cross(y_axis))
}

/// A matrix that flattens does not count, to whichever side of zero rounding has put its determinant.
#[inline]
pub fn is_mirror(matrix: Mat3A) -> bool {
    const ROUNDING: f32 = 1e-6;
    let cofactors = cofactors(matrix);
    let determinant = matrix.x_axis.dot(cofactors.x_axis);
    determinant < 0.0 && determinant < -ROUNDING * scale_of(matrix) * scale_of(cofactors)
}

/// How much the matrix enlarges things, at most along its axes.
pub fn scale_of(matrix: Mat3A) -> f32 {
    let Mat3A { x_axis, y_axis, z_axis } = matrix;
    x_axis.length_squared().max(y_axis.length_squared()).max(z_axis.length_squared()).sqrt()
}

/// The normal stays upright on the surface under any scale, as with `kakan_world_normal` in a shader.
#[inline]
pub fn outward_normal(matrix: Mat3A, normal: Vec3A) -> Vec3A {
    let turned = cofactors(matrix) * normal;
    if is_mirror(matrix) { -turned } else { turned }.normalize_or(normal)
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

    #[inline]
    pub(super) fn skin(&self, matrix: Mat4) -> SkinnedVertex {
        SkinnedVertex {
            position: matrix.transform_point3a(self.position.into()).into(),
            normal: outward_normal(Mat3A::from_mat4(matrix), self.normal.into()).into(),
            texcoord: self.texcoord,
            color: self.color,
        }
    }
}

impl Part {
    /// Whether the pose mirrors any joint of the part.
    pub fn is_mirrored(&self, pose: &Pose) -> bool {
        let joints = &pose.joints[..self.joint_count];
        joints.iter().any(|rows| {
            let [x, y, z] = rows.map(Vec3A::from_vec4);
            is_mirror(Mat3A::from_cols(x, y, z))
        })
    }

    /// The part's indices, with the triangles that the pose mirrors wound the other way.
    pub fn indices_in<'a>(
        &'a self,
        pose: &Pose,
        scratch: &'a mut Scratch,
    ) -> Result<impl Iterator<Item = u32> + use<'a>> {
        let mirrored = &mut scratch.mirrored;
        mirrored.clear();
        mirrored.try_reserve_exact(self.vertices.len())?;
        let matrices = self.vertices.iter().map(|rest| rest.matrix(&pose.joints));
        mirrored.extend(matrices.map(|matrix| is_mirror(Mat3A::from_mat4(matrix))));
        Ok(self.indices.as_chunks().0.iter().flat_map(|&[a, b, c]| {
            if is_triangle_mirrored([a, b, c].map(|at| mirrored[at as usize])) {
                [a, c, b]
            } else {
                [a, b, c]
            }
        }))
    }
}

impl Rig {
    /// Replaces `skinned` with the body's vertices, in the model's space.
    pub fn skin_body(&self, pose: &Pose, skinned: &mut Vec<SkinnedVertex>) {
        skinned.clear();
        skinned.extend(self.body.vertices.iter().map(|rest| rest.skin(rest.matrix(&pose.joints))));
    }
}
