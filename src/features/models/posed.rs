//! A model in one pose on a device, as the planner draws it.

use std::sync::Arc;

use glam::{Affine3A, Vec4};

use super::{
    Model,
    changes::{Changes, find},
    posing::{ATTRIBUTES, Posing, mesh_of},
};
use crate::{
    bytes::Bytes,
    error::Result,
    fallible::try_push,
    frame::{Assembly, AssemblyDetail, Material, PlacedPart, Sphere, TextureUse},
    resources::{CenteredBox, Device, Geometry, MeshData, MeshPart},
    shading::{MESH_SHADER, pbr::Look},
};

/// The numbers of the rig's body and cloth are 0 and 1, and those of the primitives follow.
const FIRST_PRIMITIVE: u32 = 2;

/// What all poses of a model have in common on a device.
pub struct SharedGeometry {
    pub model: Arc<Model>,
    /// The rig's body, if it has one that the GPU skins.
    body: Option<Geometry>,
    primitives: Vec<Geometry>,
    /// The texture of the rig's mesh.
    texture: Option<(&'static str, TextureUse)>,
    detail: Option<AssemblyDetail>,
}

impl SharedGeometry {
    pub fn new(model: Arc<Model>, device: &mut dyn Device, label: &str) -> Result<Self> {
        let texture =
            model.texture.non_null().map(|texture| ("u_texture", TextureUse::repeating(texture)));
        let asset = &model.asset;
        let has_detail = asset.detail.body.is_some()
            || asset.detail.least_size > 0.0
            || !asset.detail.alternatives.is_empty()
            || asset.primitives.iter().any(|primitive| primitive.mesh.detail.is_some());
        let detail = has_detail.then_some(AssemblyDetail {
            sphere: Sphere::around(CenteredBox::around(model.rest_bounds()?)),
            shown: [asset.detail.least_size, f32::INFINITY],
        });
        let mut shared = Self { model, body: None, primitives: Vec::new(), texture, detail };
        match shared.upload(device) {
            Ok(()) => {
                shared.geometries().for_each(|geometry| geometry.label(device, label));
                Ok(shared)
            }
            Err(error) => {
                shared.destroy(device);
                Err(error)
            }
        }
    }

    fn upload(&mut self, device: &mut dyn Device) -> Result<()> {
        let body = self.model.rig.body();
        if !body.vertices.is_empty() && self.model.skins_body_on(device.capabilities()) {
            let detail = self.model.asset.detail.body.clone();
            let mesh = MeshData { detail, ..mesh_of(&ATTRIBUTES, body, &body.vertices)? };
            self.body = Some(Geometry::new(device, &mesh)?);
        }
        self.primitives.try_reserve_exact(self.model.asset.primitives.len())?;
        for primitive in &self.model.asset.primitives {
            self.primitives.push(Geometry::new(device, &primitive.mesh)?);
        }
        Ok(())
    }

    fn geometries(&self) -> impl Iterator<Item = &Geometry> {
        self.body.iter().chain(&self.primitives)
    }

    /// Whether no part is of lines or points, whose width reaches past any box.
    pub fn has_bounds(&self) -> bool {
        self.geometries().all(|geometry| geometry.bounds.is_some())
    }

    /// Figures may outlive this call, but no job draws them after it.
    pub fn destroy(&self, device: &mut dyn Device) {
        self.geometries().for_each(|geometry| geometry.destroy_buffers(device));
    }
}

#[derive(Clone, Copy)]
enum Shown {
    /// The rig's body, which the GPU skins.
    Body,
    /// The rig's body or its cloth, as the CPU has skinned it.
    Skinned(u8),
    Placement {
        index: u32,
        is_deformed: bool,
        is_skinned_by_cpu: bool,
        is_skin_mirrored: bool,
    },
}

pub struct Posed {
    pub shared: Arc<SharedGeometry>,
    pub bounds: Option<CenteredBox>,
    shown: Vec<Shown>,
    nodes: Vec<Affine3A>,
    body_joints: Vec<[Vec4; 3]>,
    joints: Vec<[Vec4; 3]>,
    skinned: [Option<Geometry>; 2],
    /// For each placement that may be deformed.
    deformed: Vec<Option<Geometry>>,
    /// By the index of each primitive whose material has been replaced.
    looks: Vec<(u32, Look)>,
}

fn copy_into<T: Copy>(to: &mut Vec<T>, from: &[T]) -> Result<()> {
    to.clear();
    to.try_reserve_exact(from.len())?;
    to.extend_from_slice(from);
    Ok(())
}

impl Posed {
    /// The model shows nothing until [`Posed::take_pose`] is called.
    pub fn new(shared: Arc<SharedGeometry>) -> Self {
        Self {
            deformed: (0..shared.model.arrangement().deformed_count).map(|_| None).collect(),
            shared,
            bounds: None,
            shown: Vec::new(),
            nodes: Vec::new(),
            body_joints: Vec::new(),
            joints: Vec::new(),
            skinned: Default::default(),
            looks: Vec::new(),
        }
    }

    pub fn take_pose(
        &mut self,
        posing: &mut Posing,
        changes: &Changes,
        device: &mut dyn Device,
    ) -> Result<()> {
        self.shown.clear();
        copy_into(&mut self.nodes, posing.pose.bones())?;
        copy_into(&mut self.joints, &posing.joints)?;
        self.take_rigs_mesh(posing, device)?;
        self.take_placements(posing, device)?;
        let model = &self.shared.model;
        self.looks.clear();
        for (index, primitive) in
            (0..).zip(&model.asset.primitives).take_while(|_| !changes.materials.is_empty())
        {
            if let Some(material) = find(&changes.materials, primitive.material) {
                try_push(&mut self.looks, (index, model.look_of(primitive, material)))?;
            }
        }
        Ok(())
    }

    fn take_rigs_mesh(&mut self, posing: &Posing, device: &mut dyn Device) -> Result<()> {
        let rig = &posing.model.rig;
        if self.shared.body.is_some() && posing.parts[0].vertices.is_empty() {
            copy_into(&mut self.body_joints, &posing.pose.joints()[..rig.body().joint_count])?;
            try_push(&mut self.shown, Shown::Body)?;
        }
        for (index, part) in [rig.body(), rig.cloth()].into_iter().enumerate() {
            if !posing.parts[index].vertices.is_empty() {
                posing.parts[index].upload(part, &mut self.skinned[index], device)?;
                try_push(&mut self.shown, Shown::Skinned(index as u8))?;
            }
        }
        Ok(())
    }

    fn take_placements(&mut self, posing: &mut Posing, device: &mut dyn Device) -> Result<()> {
        let model = &self.shared.model;
        let placements = &model.arrangement().placements;
        self.shown.try_reserve(placements.len())?;
        for (index, placement) in (0..).zip(placements) {
            if posing.is_hidden.get(placement.node as usize) == Some(&true) {
                continue;
            }
            let slot = placement.deformed.map(|slot| slot as usize);
            let deformed = slot.map(|slot| (&mut posing.deformed[slot], &mut self.deformed[slot]));
            let deformed = deformed.filter(|(work, _)| work.is_in_use);
            let shown = Shown::Placement {
                index,
                is_deformed: deformed.is_some(),
                is_skinned_by_cpu: deformed
                    .as_ref()
                    .is_some_and(|(work, _)| work.is_skinned_by_cpu),
                is_skin_mirrored: model.is_skin_mirrored(placement, &posing.joints),
            };
            if let Some((work, geometry)) = deformed.filter(|(work, _)| work.is_new) {
                match geometry {
                    Some(geometry) => {
                        geometry.write(
                            device,
                            MeshPart::Vertices,
                            0,
                            bytemuck::cast_slice(&work.words),
                        )?;
                        geometry.finish_writes(device)?;
                    }
                    None => {
                        let mesh =
                            model.asset.primitives[placement.primitive as usize].mesh.clone();
                        *geometry = Some(Geometry::new(
                            device,
                            &MeshData { vertices: Bytes::of(&work.words)?, ..mesh },
                        )?);
                    }
                }
                work.is_new = false;
            }
            self.shown.push(shown);
        }
        Ok(())
    }

    pub fn destroy(self, device: &mut dyn Device) {
        self.skinned
            .into_iter()
            .chain(self.deformed)
            .flatten()
            .for_each(|geometry| geometry.destroy(device));
    }
}

impl Assembly for Posed {
    fn placed_part(&self, index: u32) -> Option<PlacedPart<'_>> {
        let shared = &*self.shared;
        let of_rig = |geometry, number: u32, joints| PlacedPart {
            geometry,
            material: Material {
                textures: shared.texture.as_slice(),
                ..Material::of(&MESH_SHADER)
            },
            number,
            is_shared: false,
            matrix: Affine3A::IDENTITY,
            repeats: &[],
            joints,
            is_skin_mirrored: false,
        };
        Some(match *self.shown.get(index as usize)? {
            Shown::Body => PlacedPart {
                is_shared: true,
                ..of_rig(shared.body.as_ref()?, 0, bytemuck::cast_slice(&self.body_joints))
            },
            Shown::Skinned(part) => {
                of_rig(self.skinned[usize::from(part)].as_ref()?, part.into(), &[])
            }
            Shown::Placement { index, is_deformed, is_skinned_by_cpu, is_skin_mirrored } => {
                let arrangement = shared.model.arrangement();
                let placement = &arrangement.placements[index as usize];
                let node = placement.node as usize;
                let own_look = find(&self.looks, placement.primitive);
                PlacedPart {
                    geometry: match placement.deformed.filter(|_| is_deformed) {
                        Some(slot) => self.deformed[slot as usize].as_ref()?,
                        None => &shared.primitives[placement.primitive as usize],
                    },
                    material: own_look
                        .unwrap_or(&arrangement.looks[placement.primitive as usize])
                        .material(),
                    number: FIRST_PRIMITIVE + placement.primitive,
                    is_shared: !is_deformed && own_look.is_none(),
                    // A node's own transform does not reach a skinned mesh.
                    matrix: if placement.joint_count == 0 {
                        self.nodes[node]
                    } else {
                        Affine3A::IDENTITY
                    },
                    repeats: &arrangement.repeats[node],
                    joints: if is_skinned_by_cpu {
                        &[]
                    } else {
                        bytemuck::cast_slice(placement.joints_in(&self.joints))
                    },
                    is_skin_mirrored,
                }
            }
        })
    }

    fn bounds(&self) -> Option<CenteredBox> {
        self.bounds
    }

    fn detail(&self) -> Option<AssemblyDetail> {
        self.shared.detail
    }

    fn detail_of_part(&self, index: u32) -> Option<AssemblyDetail> {
        let Shown::Placement { index, .. } = *self.shown.get(index as usize)? else { return None };
        let model = &self.shared.model;
        let own =
            model.asset.detail.membership(model.arrangement().placements[index as usize].node)?;
        let group = &model.asset.detail.alternatives[own.group as usize];
        let sphere = Sphere::around(CenteredBox::around(group.bounds.map(Into::into)));
        Some(AssemblyDetail { sphere, shown: group.shown(own.level) })
    }
}
