//! Merges the nodes' triangles into one skinned mesh.

use glam::{Mat4, Quat, Vec4};
use gltf::json::{
    Accessor, Index, Skin,
    mesh::{Mode, Primitive, Semantic},
    validation::Checked,
};

use super::{File, Material, broken, item, known_value};
use crate::{
    abi::MAX_BONES,
    error::{Result, ensure},
    features::models::animation::{Bone, MAX_INDICES, MAX_VERTICES, RigDesc, Vertex},
};

const IDENTITY: [f32; 16] = Mat4::IDENTITY.to_cols_array();

pub struct MeshMerger<'a> {
    file: &'a File<'a>,
    pub rig: RigDesc,
    /// The first material with a base colour texture, or else the first of all.
    pub material: Option<&'a Material>,
}

fn attribute(primitive: &Primitive, semantic: Semantic) -> Option<Index<Accessor>> {
    primitive.attributes.get(&Checked::Valid(semantic)).copied()
}

/// Gives each vertex its value of an attribute.
fn fill<T>(vertices: &mut [Vertex], values: Vec<T>, set: impl Fn(&mut Vertex, T)) -> Result<()> {
    let count = values.len();
    let positions = vertices.len();
    if count != positions {
        return Err(broken(format_args!(
            "an attribute has {count} values for {positions} vertices"
        )));
    }
    vertices.iter_mut().zip(values).for_each(|(vertex, value)| set(vertex, value));
    Ok(())
}

fn triangles(mode: Mode, indices: &[u32]) -> Vec<[u32; 3]> {
    let steps = indices.windows(3);
    match mode {
        Mode::TriangleStrip => {
            steps.enumerate().map(|(at, v)| [v[0], v[1 + at % 2], v[2 - at % 2]]).collect()
        }
        Mode::TriangleFan => steps.map(|v| [v[1], v[2], indices[0]]).collect(),
        _ => indices.as_chunks().0.to_vec(),
    }
}

impl<'a> MeshMerger<'a> {
    pub fn new(file: &'a File, bones: Vec<Bone>) -> Self {
        Self { file, rig: RigDesc { bones, ..RigDesc::default() }, material: None }
    }

    /// Adds the node's mesh, if it has one. Points and lines are left out.
    pub fn add(&mut self, node: usize, is_mirrored: bool) -> Result<()> {
        let root = &self.file.root;
        let Some(mesh) = root.nodes[node].mesh else { return Ok(()) };
        let skin = root.nodes[node].skin.map(|skin| self.skin(skin)).transpose()?;
        for primitive in &item(&root.meshes, mesh, "meshes")?.primitives {
            let mode = known_value(primitive.mode, "mode")?;
            let (Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan, Some(positions)) =
                (mode, attribute(primitive, Semantic::Positions))
            else {
                continue;
            };
            let mut vertices = self.vertices(primitive, positions)?;
            let skin =
                skin.as_ref().filter(|_| attribute(primitive, Semantic::Joints(0)).is_some());
            if let Some(skin) = skin {
                self.read_weights(primitive, skin, &mut vertices)?;
            } else {
                let bone = self.bind(node, IDENTITY)?;
                for vertex in &mut vertices {
                    vertex.bones[0] = bone;
                    vertex.weights[0] = 1.0;
                }
            }

            let count = vertices.len() as u32;
            let indices = match primitive.indices {
                Some(indices) => self.file.integers::<1>(indices)?.into_flattened(),
                None => (0..count).collect(),
            };
            if let Some(index) = indices.iter().find(|&&index| index >= count) {
                return Err(broken(format_args!("an index is {index}, with {count} vertices")));
            }
            let triangles = triangles(mode, &indices);
            ensure!(
                self.rig.indices.len() + 3 * triangles.len() <= MAX_INDICES,
                Limit,
                "there are over {MAX_INDICES} indices"
            );
            // A node's own transform, and so its mirroring, does not reach a skinned mesh.
            let corners = if is_mirrored && skin.is_none() { [0, 2, 1] } else { [0, 1, 2] };
            let first = self.rig.vertices.len() as u32;
            let indices = triangles.iter().flat_map(|each| corners.map(|at| first + each[at]));
            self.rig.indices.extend(indices);
            self.rig.vertices.append(&mut vertices);
        }
        Ok(())
    }

    /// A bone that moves as the node does and has this inverse bind matrix. The node's own takes the
    /// first matrix that is asked for, and each other one gets a child of it.
    fn bind(&mut self, node: usize, matrix: [f32; 16]) -> Result<u16> {
        let bones = &mut self.rig.bones;
        let nodes = self.file.root.nodes.len();
        if *bones[node].inverse_bind.get_or_insert(matrix) == matrix {
            return Ok(node as u16);
        }
        let child = Bone {
            name: String::new(),
            parent: Some(node as u32),
            translation: [0.0; 3],
            rotation: Quat::IDENTITY.into(),
            scale: [1.0; 3],
            inverse_bind: Some(matrix),
        };
        if let Some(at) = bones[nodes..].iter().position(|bone| *bone == child) {
            return Ok((nodes + at) as u16);
        }
        ensure!(bones.len() < MAX_BONES as usize, Limit, "the skins need over {MAX_BONES} bones");
        bones.push(child);
        Ok(bones.len() as u16 - 1)
    }

    /// The bone of each of a skin's joints.
    fn skin(&mut self, index: Index<Skin>) -> Result<Vec<u16>> {
        let root = &self.file.root;
        let Skin { joints, inverse_bind_matrices, .. } = item(&root.skins, index, "skins")?;
        let count = joints.len();
        ensure!(
            count <= MAX_BONES as usize,
            Limit,
            "skins[{index}] has {count} joints, over the limit of {MAX_BONES}"
        );
        let matrices = match inverse_bind_matrices {
            Some(matrices) => self.file.floats(*matrices, &[16])?,
            None => vec![IDENTITY; count],
        };
        if matrices.len() < count {
            return Err(broken(format_args!(
                "skins[{index}] has {count} joints, but {} matrices",
                matrices.len()
            )));
        }
        let bind = |(&joint, matrix)| {
            item(&root.nodes, joint, "nodes")?;
            self.bind(joint.value(), matrix)
        };
        joints.iter().zip(matrices).map(bind).collect()
    }

    /// Reads a primitive's vertices, without their bones and weights.
    fn vertices(
        &mut self,
        primitive: &Primitive,
        positions: Index<Accessor>,
    ) -> Result<Vec<Vertex>> {
        let file = self.file;
        let material = primitive.material.map(|at| item(&file.root.materials, at, "materials"));
        let material = material.transpose()?.map(|material| &material.pbr_metallic_roughness);
        let rank = |material: Option<&Material>| Some(material?.base_color_texture.is_some());
        if rank(material) > rank(self.material) {
            self.material = material;
        }
        let factor = material.map_or(Vec4::ONE, |material| material.base_color_factor.0.into());
        let tint = |color: Vec4| (color * factor * 255.0).round().to_array().map(|part| part as u8);

        let positions = file.floats(positions, &[3])?;
        ensure!(
            self.rig.vertices.len() + positions.len() <= MAX_VERTICES,
            Limit,
            "there are over {MAX_VERTICES} vertices"
        );
        let plain = Vertex { color: tint(Vec4::ONE), ..Vertex::default() };
        let mut vertices: Vec<_> =
            positions.into_iter().map(|position| Vertex { position, ..plain }).collect();
        if let Some(normals) = attribute(primitive, Semantic::Normals) {
            fill(&mut vertices, file.floats(normals, &[3])?, |vertex, new| vertex.normal = new)?;
        }
        let set =
            material.and_then(|material| Some(material.base_color_texture.as_ref()?.tex_coord));
        if let Some(texcoords) = attribute(primitive, Semantic::TexCoords(set.unwrap_or(0))) {
            fill(&mut vertices, file.floats(texcoords, &[2])?, |vertex, new| {
                vertex.texcoord = new
            })?;
        }
        if let Some(colors) = attribute(primitive, Semantic::Colors(0)) {
            let colors = file.floats::<4>(colors, &[3, 4])?;
            fill(&mut vertices, colors, |vertex, new| vertex.color = tint(new.into()))?;
        }
        Ok(vertices)
    }

    /// Reads the vertices' bones and weights. A vertex with more than four joints keeps the heaviest.
    fn read_weights(
        &self,
        primitive: &Primitive,
        skin: &[u16],
        vertices: &mut [Vertex],
    ) -> Result<()> {
        for set in 0.. {
            let Some(joints) = attribute(primitive, Semantic::Joints(set)) else { break };
            let weights = attribute(primitive, Semantic::Weights(set))
                .ok_or_else(|| broken(format_args!("JOINTS_{set} has no WEIGHTS_{set}")))?;
            let joints = self.file.integers::<4>(joints)?;
            let weights = self.file.floats::<4>(weights, &[4])?;
            for (&joint, &weight) in joints.as_flattened().iter().zip(weights.as_flattened()) {
                if weight.is_nan() || (weight > 0.0 && joint as usize >= skin.len()) {
                    return Err(broken(format_args!(
                        "a vertex has the weight {weight} for joint {joint}, in a skin of {}",
                        skin.len()
                    )));
                }
            }
            let influences = joints.into_iter().zip(weights).collect();
            fill(vertices, influences, |vertex, (joints, weights)| {
                for (joint, weight) in joints.into_iter().zip(weights) {
                    let held = vertex.weights;
                    let least = (1..4).fold(0, |a, b| if held[b] < held[a] { b } else { a });
                    if weight > held[least] {
                        vertex.bones[least] = skin[joint as usize];
                        vertex.weights[least] = weight;
                    }
                }
            })?;
        }
        Ok(())
    }
}
