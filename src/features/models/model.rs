//! A model, as the host's threads and the render thread share it.

use std::sync::{Arc, OnceLock};

use glam::{Affine3A, Mat3A, Mat4, Vec3, Vec3A, Vec4};
use serde::{Deserialize, Serialize};

use super::{
    animation::{Animation, Held, Pose, Rig, is_mirror, rows_of},
    asset::{Asset, ItemKind, Primitive},
    pose_input::Spares,
};
use crate::{
    error::{Error, Result, error},
    handle::Handle,
    resources::Capabilities,
    shading::pbr::{Look, Pbr, Wearer},
};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    #[default]
    Loaded,
    Loading,
    Failed(Error),
}

/// A model made from the host's arrays keeps its mesh in `rig`. One from a file keeps its meshes in `asset`.
#[derive(Serialize, Deserialize)]
pub struct Model {
    pub rig: Rig,
    pub cpu_skinning: bool,
    /// The texture of the rig's mesh, or the first base colour's of the asset. It is a piece of the model, or null.
    pub texture: Handle,
    pub metalness: f32,
    pub roughness: f32,
    #[serde(default)]
    pub asset: Asset,
    #[serde(default)]
    pub progress: Progress,
    #[serde(skip)]
    pub spares: Arc<Spares>,
    #[serde(skip)]
    arrangement: OnceLock<Arrangement>,
    #[serde(skip)]
    pub(super) rest_bounds: OnceLock<[Vec3; 2]>,
    #[serde(skip)]
    pub(super) rest_triangles: OnceLock<Arc<crate::rays::Triangles>>,
}

/// A primitive at a node.
#[derive(Clone, Copy)]
pub struct Placement {
    pub node: u32,
    pub primitive: u32,
    /// Where its skin is in [`Arrangement::joints`], and how many of those joints it uses. That is 0 if it is rigid.
    pub first_joint: u32,
    pub joint_count: u32,
    /// Its index among the placements that are skinned or have morph targets, if it is one.
    pub deformed: Option<u32>,
}

impl Placement {
    pub fn joints_in<'a>(&self, all: &'a [[Vec4; 3]]) -> &'a [[Vec4; 3]] {
        &all[self.first_joint as usize..][..self.joint_count as usize]
    }
}

/// The tables for drawing a model, which are derived once from its checked asset.
pub struct Arrangement {
    pub placements: Vec<Placement>,
    pub deformed_count: usize,
    /// Each primitive's material, as the shader takes it.
    pub looks: Vec<Look>,
    /// Each node's instance transforms.
    pub repeats: Vec<Vec<Affine3A>>,
    /// The bone and the inverse bind matrix of each joint, skin after skin.
    joints: Vec<(u32, Affine3A)>,
}

impl Arrangement {
    fn new(model: &Model) -> Self {
        let asset = &model.asset;
        let mut joints = Vec::new();
        let mut skin_starts = Vec::new();
        for skin in &asset.skins {
            skin_starts.push(joints.len() as u32);
            let binds = skin
                .inverse_binds
                .iter()
                .map(|matrix| Affine3A::from_mat4(Mat4::from_cols_array(matrix)));
            joints.extend(skin.joints.iter().copied().zip(binds));
        }
        let mut placements = Vec::new();
        let mut deformed_count = 0;
        for (index, node) in (0..).zip(&asset.nodes) {
            for primitive in asset.primitives_of(node) {
                let Primitive { targets, joint_count, .. } = &asset.primitives[primitive as usize];
                let skin = node.skin.filter(|_| *joint_count > 0).map(|skin| skin as usize);
                let deformed =
                    (skin.is_some() || !targets.is_empty()).then_some(deformed_count as u32);
                deformed_count += usize::from(deformed.is_some());
                placements.push(Placement {
                    node: index,
                    primitive,
                    first_joint: skin.map_or(0, |skin| skin_starts[skin]),
                    joint_count: skin.map_or(0, |skin| asset.skins[skin].joints.len() as u32),
                    deformed,
                });
            }
        }
        let look = |primitive: &Primitive| {
            model.look_of(primitive, &asset.materials[primitive.material as usize])
        };
        let repeats = asset
            .nodes
            .iter()
            .map(|node| node.repeats.iter().map(Affine3A::from_cols_array).collect());
        Self {
            placements,
            deformed_count,
            looks: asset.primitives.iter().map(look).collect(),
            repeats: repeats.collect(),
            joints,
        }
    }

    /// Replaces `joints` with the skinning matrices of all skins.
    pub fn pose_joints(&self, pose: &Pose, joints: &mut Vec<[Vec4; 3]>) -> Result<()> {
        joints.clear();
        joints.try_reserve_exact(self.joints.len())?;
        joints.extend(
            self.joints.iter().map(|&(bone, bind)| rows_of(pose.bones()[bone as usize] * bind)),
        );
        Ok(())
    }
}

impl Model {
    pub fn new(rig: Rig, asset: Asset, cpu_skinning: bool) -> Self {
        Self {
            rig,
            cpu_skinning,
            texture: Handle::NULL,
            metalness: 0.0,
            roughness: 1.0,
            asset,
            progress: Progress::Loaded,
            spares: Arc::default(),
            arrangement: OnceLock::new(),
            rest_bounds: OnceLock::new(),
            rest_triangles: OnceLock::new(),
        }
    }

    /// A model with nothing in it.
    pub fn unloaded(progress: Progress) -> Result<Self> {
        Ok(Self { progress, ..Self::new(Rig::new(Default::default())?, Asset::default(), false) })
    }

    pub fn check_is_loaded(&self) -> Result<()> {
        match &self.progress {
            Progress::Loaded => Ok(()),
            Progress::Loading => Err(error!(Busy, "it is still being loaded")),
            Progress::Failed(cause) => {
                Err(error!(ResourceFailed, "it could not be loaded: {cause}"))
            }
        }
    }

    pub fn bytes(&self) -> usize {
        let desc = self.rig.desc();
        let keys = desc.clips.iter().map(|clip| {
            let of_bones = clip.channels.iter().map(|each| each.times.len() + each.values.len());
            let of_morphs =
                clip.morph_channels.iter().map(|each| each.times.len() + each.values.len());
            of_bones.chain(of_morphs).sum::<usize>()
        });
        size_of_val(&desc.vertices[..])
            + 4 * (desc.indices.len() + keys.sum::<usize>())
            + self.asset.bytes()
    }

    /// Call this only once the asset has been checked and has its textures, since the result is kept.
    pub fn arrangement(&self) -> &Arrangement {
        self.arrangement.get_or_init(|| Arrangement::new(self))
    }

    pub fn look_of(&self, primitive: &Primitive, material: &Pbr) -> Look {
        let wearer = Wearer {
            layout: &primitive.mesh.layout,
            has_area: primitive.has_area(),
            lacks_normals: primitive.lacks_normals,
            stand_in: self.texture,
            white: self.asset.white,
        };
        Look::new(material, &wearer)
    }

    /// The weights of a placement's morph targets.
    pub fn morphs_of<'a>(&self, placement: &Placement, pose: &'a Pose) -> &'a [f32] {
        let morphs = &self.asset.nodes[placement.node as usize].morphs;
        &pose.morphs()[morphs.start as usize..morphs.end as usize]
    }

    /// As in glTF, a mesh is mirrored as a whole or not at all. The last joint that it uses stands for all.
    pub fn is_skin_mirrored(&self, placement: &Placement, joints: &[[Vec4; 3]]) -> bool {
        let used = self.asset.primitives[placement.primitive as usize].joint_count as usize;
        placement.joints_in(joints).get(used.wrapping_sub(1)).is_some_and(|rows| {
            let [x, y, z] = rows.map(Vec3A::from_vec4);
            is_mirror(Mat3A::from_cols(x, y, z))
        })
    }

    fn fits_gpu(&self, joint_count: usize, has_eight_weights: bool, device: &Capabilities) -> bool {
        !self.cpu_skinning
            && (device.has_joint_texture()
                || (joint_count <= device.max_joints && !has_eight_weights))
    }

    /// Whether the device skins the rig's own mesh, but for its cloth.
    pub fn skins_body_on(&self, device: &Capabilities) -> bool {
        self.fits_gpu(self.rig.body().joint_count, false, device)
    }

    pub fn skins_on(&self, placement: &Placement, device: &Capabilities) -> bool {
        let primitive = &self.asset.primitives[placement.primitive as usize];
        placement.joint_count == 0
            || self.fits_gpu(placement.joint_count as usize, primitive.has_eight_weights(), device)
    }

    pub fn skins_all_on(&self, device: &Capabilities) -> bool {
        self.skins_body_on(device)
            && self.arrangement().placements.iter().all(|each| self.skins_on(each, device))
    }

    /// From a bone's space to the model's. The animation and `held` have been checked.
    pub fn bone_in(
        &self,
        animation: &Animation,
        ahead: f32,
        held: Held<'_>,
        bone: u32,
    ) -> Result<Affine3A> {
        self.rig.desc().check_bone_index("bone", bone)?;
        self.spares.with_scratch(|scratch| {
            self.rig.pose_holding(animation, ahead, held, &mut scratch.pose);
            Ok(scratch.pose.bones()[bone as usize])
        })
    }

    pub fn count(&self, kind: ItemKind) -> usize {
        match kind {
            ItemKind::Node => self.rig.desc().bones.len(),
            ItemKind::Clip => self.rig.desc().clips.len(),
            _ => self.asset.texts_of(kind).len(),
        }
    }

    /// `None` past the last.
    pub fn name(&self, kind: ItemKind, index: usize) -> Option<&str> {
        Some(match kind {
            ItemKind::Node => &self.rig.desc().bones.get(index)?.name,
            ItemKind::Clip => &self.rig.desc().clips.get(index)?.name,
            _ => &self.asset.texts_of(kind).get(index)?.name,
        })
    }

    /// `None` past the last, and if the item has none.
    pub fn extras(&self, kind: ItemKind, index: usize) -> Option<&str> {
        Some(&self.asset.texts_of(kind).get(index)?.extras[..]).filter(|extras| !extras.is_empty())
    }
}
