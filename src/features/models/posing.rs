//! A figure's prepare work: from its animation to matrices and vertices. It needs no device.

use std::sync::Arc;

use glam::Vec4;

use super::{
    FigureData, Model,
    animation::{self, Pose, Scratch, SkinnedVertex},
    changes::find,
};
use crate::{
    error::Result,
    fallible::try_to_vec,
    resources::{AttributeFormat, Capabilities, Device, Geometry, IndexFormat, MeshData, MeshPart},
};

/// The attributes of a [`animation::RestVertex`]. A [`SkinnedVertex`] has the first four.
pub const ATTRIBUTES: [(&str, AttributeFormat); 6] = [
    ("a_position", AttributeFormat::Float3),
    ("a_normal", AttributeFormat::Float3),
    ("a_texcoord", AttributeFormat::Float2),
    ("a_color", AttributeFormat::Unorm8x4),
    ("kakan_a_joints", AttributeFormat::Float4),
    ("kakan_a_weights", AttributeFormat::Float4),
];

fn index_format(vertex_count: usize) -> IndexFormat {
    if vertex_count <= 1 << 16 { IndexFormat::U16 } else { IndexFormat::U32 }
}

/// Replaces `bytes` with the indices of a part, in the order given.
fn pack_indices(
    part: &animation::Part,
    indices: impl Iterator<Item = u32>,
    bytes: &mut Vec<u8>,
) -> Result<()> {
    let format = index_format(part.vertices.len());
    bytes.clear();
    bytes.try_reserve_exact(part.indices.len() * format.bytes() as usize)?;
    match format {
        IndexFormat::U16 => bytes.extend(indices.flat_map(|index| (index as u16).to_ne_bytes())),
        IndexFormat::U32 => bytes.extend(indices.flat_map(u32::to_ne_bytes)),
    }
    Ok(())
}

/// A part's triangles, with these vertices for its own.
pub fn mesh_of<V: bytemuck::Pod>(
    attributes: &[(&str, AttributeFormat)],
    part: &animation::Part,
    vertices: &[V],
) -> Result<MeshData> {
    let mut indices = Vec::new();
    pack_indices(part, part.indices.iter().copied(), &mut indices)?;
    Ok(MeshData {
        vertices: try_to_vec::<u8>(bytemuck::cast_slice(vertices))?.into(),
        index_format: index_format(vertices.len()),
        indices: indices.into(),
        ..MeshData::of::<V>(attributes, &[], &[])?
    })
}

/// A part of the rig's own mesh that the CPU has skinned.
#[derive(Default)]
pub struct SkinnedPart {
    /// Empty while the GPU skins the part.
    pub vertices: Vec<SkinnedVertex>,
    /// Packed for the device. Empty unless a pose has ever mirrored the part.
    indices: Vec<u8>,
}

impl SkinnedPart {
    /// Updates the indices, so that the triangles that the pose mirrors face the right way.
    fn fix_winding(
        &mut self,
        part: &animation::Part,
        pose: &Pose,
        scratch: &mut Scratch,
    ) -> Result<()> {
        if !self.vertices.is_empty() && (!self.indices.is_empty() || part.is_mirrored(pose)) {
            pack_indices(part, part.indices_in(pose, scratch)?, &mut self.indices)?;
        }
        Ok(())
    }

    pub fn upload(
        &self,
        part: &animation::Part,
        geometry: &mut Option<Geometry>,
        device: &mut dyn Device,
    ) -> Result<()> {
        let geometry = match geometry {
            Some(geometry) => {
                let vertices = bytemuck::cast_slice(&self.vertices);
                geometry.write(device, MeshPart::Vertices, 0, vertices)?;
                geometry
            }
            None => {
                let mesh = mesh_of(&ATTRIBUTES[..4], part, &self.vertices)?;
                geometry.insert(Geometry::new(device, &mesh)?)
            }
        };
        if !self.indices.is_empty() {
            geometry.write(device, MeshPart::Indices, 0, &self.indices)?;
        }
        Ok(())
    }
}

/// A placement that a pose may deform.
#[derive(Default)]
pub struct Deformed {
    pub is_skinned_by_cpu: bool,
    /// Whether this pose draws `words`, and not the primitive's own vertices.
    pub is_in_use: bool,
    pub words: Vec<f32>,
    /// Whether the device lacks those.
    pub is_new: bool,
    /// The weights that `words` were morphed by.
    weights: Vec<f32>,
}

/// The results of posing one model on one device.
pub struct Posing {
    pub model: Arc<Model>,
    skins_body_on_gpu: bool,
    pub pose: Pose,
    scratch: Scratch,
    /// The body and the cloth.
    pub parts: [SkinnedPart; 2],
    /// Those of the asset's skins.
    pub joints: Vec<[Vec4; 3]>,
    pub deformed: Vec<Deformed>,
    /// For each node, if any is hidden.
    pub is_hidden: Vec<bool>,
}

impl Posing {
    pub fn new(model: Arc<Model>, device: &Capabilities) -> Self {
        let placements =
            model.arrangement().placements.iter().filter(|each| each.deformed.is_some());
        let deformed = placements.map(|each| Deformed {
            is_skinned_by_cpu: !model.skins_on(each, device),
            ..Deformed::default()
        });
        Self {
            deformed: deformed.collect(),
            skins_body_on_gpu: model.skins_body_on(device),
            model,
            pose: Pose::default(),
            scratch: Scratch::default(),
            parts: Default::default(),
            joints: Vec::new(),
            is_hidden: Vec::new(),
        }
    }

    /// The figure's changes have been checked against the model.
    pub fn run(&mut self, FigureData { pose_input, changes, .. }: &FigureData) -> Result<()> {
        let rig = &self.model.rig;
        let given = pose_input.as_ref().and_then(|pose_input| pose_input.read(rig).ok());
        let (animation, ahead) = given.unwrap_or_else(bytemuck::Zeroable::zeroed);
        rig.pose_holding(&animation, ahead, changes.held(), &mut self.pose);

        self.is_hidden.clear();
        if !changes.hidden.is_empty() {
            self.is_hidden.resize(rig.order().len(), false);
            for &node in rig.order() {
                let parent = rig.desc().bones[node].parent;
                self.is_hidden[node] = find(&changes.hidden, node as u32).is_some()
                    || parent.is_some_and(|parent| self.is_hidden[parent as usize]);
            }
        }
        self.skin_rigs_mesh()?;
        self.deform_asset()
    }

    fn skin_rigs_mesh(&mut self) -> Result<()> {
        let Self { model, pose, scratch, parts: [body, cloth], .. } = self;
        let rig = &model.rig;
        body.vertices.clear();
        // Only the CPU can turn the triangles of a mirrored bone the right way out.
        if !self.skins_body_on_gpu || rig.body().is_mirrored(pose) {
            body.vertices.try_reserve_exact(rig.body().vertices.len())?;
            rig.skin_body(pose, &mut body.vertices);
        }
        body.fix_winding(rig.body(), pose, scratch)?;
        rig.reserve_drape(scratch, &mut cloth.vertices)?;
        rig.drape(pose, scratch, &mut cloth.vertices);
        cloth.fix_winding(rig.cloth(), pose, scratch)
    }

    fn deform_asset(&mut self) -> Result<()> {
        let arrangement = self.model.arrangement();
        arrangement.pose_joints(&self.pose, &mut self.joints)?;
        for placement in
            arrangement.placements.iter().take_while(|_| arrangement.deformed_count > 0)
        {
            let Some(index) = placement.deformed else { continue };
            let deformed = &mut self.deformed[index as usize];
            let primitive = &self.model.asset.primitives[placement.primitive as usize];
            let weights = self.model.morphs_of(placement, &self.pose);
            let is_shown = self.is_hidden.get(placement.node as usize) != Some(&true);
            deformed.is_in_use =
                is_shown && (deformed.is_skinned_by_cpu || primitive.is_morphed_by(weights));
            if deformed.is_in_use && (deformed.is_skinned_by_cpu || deformed.weights != weights) {
                let joints = if deformed.is_skinned_by_cpu {
                    placement.joints_in(&self.joints)
                } else {
                    &[]
                };
                primitive.deform(weights, joints, &mut deformed.words)?;
                weights.clone_into(&mut deformed.weights);
                deformed.is_new = true;
            }
        }
        Ok(())
    }
}
