//! The bones' matrices at one moment.

use glam::{Affine3A, Mat4, Vec4};

use super::{Animation, Held, Rig, RigDesc, clips::Local, colliders::Colliders};

/// A pose is written whole each time, so one can serve many rigs. Read it only with the rig that wrote it.
#[derive(Default)]
pub struct Pose {
    pub(super) locals: Vec<Local>,
    /// One layer's sample, on its way into `locals`.
    pub(super) layer: Vec<Local>,
    pub(super) bones: Vec<Affine3A>,
    pub(super) joints: Vec<[Vec4; 3]>,
    pub(super) morphs: Vec<f32>,
    pub(super) colliders: Colliders,
}

impl Pose {
    /// From each bone's space to the model's.
    pub fn bones(&self) -> &[Affine3A] {
        &self.bones
    }

    /// The top three rows of the skinning matrices, which rest vertices index.
    pub fn joints(&self) -> &[[Vec4; 3]] {
        &self.joints
    }

    /// The weight of each morph target.
    pub fn morphs(&self) -> &[f32] {
        &self.morphs
    }

    /// Works out a bone's matrix in the model's space. Its parent's must be up to date.
    pub(super) fn place_bone(&mut self, desc: &RigDesc, bone: usize) {
        let local = self.locals[bone].matrix();
        self.bones[bone] =
            desc.bones[bone].parent.map_or(local, |parent| self.bones[parent as usize] * local);
    }

    pub(super) fn place_all_bones(&mut self, desc: &RigDesc, order: &[usize]) {
        self.bones.resize(order.len(), Affine3A::IDENTITY);
        order.iter().for_each(|&bone| self.place_bone(desc, bone));
    }
}

impl Rig {
    /// The pose so many seconds after the last tick. The clips are sampled for that moment. The rag
    /// bones go through the swing of the last tick, which is a tick late but never has to jump.
    pub fn pose(&self, animation: &Animation, ahead_seconds: f32, pose: &mut Pose) {
        self.pose_holding(animation, ahead_seconds, Held::default(), pose);
    }

    /// The indices in `held` have been checked.
    pub fn pose_holding(
        &self,
        animation: &Animation,
        ahead_seconds: f32,
        held: Held<'_>,
        pose: &mut Pose,
    ) {
        self.sample(&animation.layers, ahead_seconds, held, pose);
        self.pose_rag_bones(animation, ahead_seconds, pose);
        pose.colliders.place(&self.desc.colliders, &pose.bones);
        pose.joints.clear();
        pose.joints.extend(self.joints.iter().map(|joint| {
            rows_of(joint.map_or(Affine3A::IDENTITY, |(bone, bind)| pose.bones[bone] * bind))
        }));
    }
}

/// A skinning matrix, as a shader takes it.
#[inline]
pub fn rows_of(matrix: Affine3A) -> [Vec4; 3] {
    let rows = Mat4::from(matrix).transpose();
    [rows.x_axis, rows.y_axis, rows.z_axis]
}
