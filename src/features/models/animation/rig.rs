//! A checked description, and what is worked out from it once.

use glam::{Affine3A, Mat4};
use serde::{Deserialize, Serialize, Serializer};

use super::{
    Part, Pose, RigDesc,
    clips::Local,
    cloth::{ClothTopology, Particle},
    mesh::{self, Joint},
    rags::RagBones,
};
use crate::{
    error::{Error, Result},
    os::heap,
};

/// All that the animations of one model share.
#[derive(Deserialize)]
#[serde(try_from = "RigDesc")]
pub struct Rig {
    pub(super) desc: RigDesc,
    /// The bones, each after its parent.
    pub(super) order: Vec<usize>,
    pub(super) rest: Vec<Local>,
    pub(super) durations: Vec<f32>,
    /// What vertices follow: a bone with its inverse bind matrix, or else the model itself.
    pub(super) joints: Vec<Option<(usize, Affine3A)>>,
    pub(super) body: Part,
    pub(super) cloth: Part,
    pub(super) cloth_topology: ClothTopology,
    pub(super) rags: RagBones,
}

/// Memory to work in, for any rig. Nothing in it lasts from one call to the next.
#[derive(Default)]
pub struct Scratch {
    pub pose: Pose,
    pub(super) particles: Vec<Particle>,
    /// Whether the pose mirrors each vertex.
    pub(super) mirrored: Vec<bool>,
}

impl Rig {
    pub fn new(desc: RigDesc) -> Result<Self> {
        desc.check()?;
        heap::check_room()?;
        let order = desc.parents_first()?;
        let rest: Vec<_> = desc.bones.iter().map(Local::at_rest).collect();
        let mut at_rest = Pose::default();
        at_rest.locals.clone_from(&rest);
        at_rest.place_all_bones(&desc, &order);

        let bind = |bone: usize| match &desc.bones[bone].inverse_bind {
            Some(matrix) => Affine3A::from_mat4(Mat4::from_cols_array(matrix)),
            None => {
                let inverse = at_rest.bones[bone].inverse();
                if inverse.is_finite() { inverse } else { Affine3A::IDENTITY }
            }
        };
        let mirrors: Vec<bool> = (0..desc.bones.len())
            .map(|bone| mesh::is_mirror((at_rest.bones[bone] * bind(bone)).matrix3))
            .collect();
        let mesh::Split { body, cloth, slacks, joints } = mesh::split(&desc, &mirrors)?;
        let bind_joint = |Joint { bone, is_reflected }| {
            let reflection = Affine3A::from_scale(mesh::REFLECTION.into());
            (bone, if is_reflected { bind(bone) * reflection } else { bind(bone) })
        };
        Ok(Self {
            joints: joints.into_iter().map(|joint| joint.map(bind_joint)).collect(),
            durations: desc.clips.iter().map(|clip| clip.duration()).collect(),
            cloth_topology: ClothTopology::new(&cloth, &slacks)?,
            rags: RagBones::new(&desc, &order, &at_rest.bones),
            desc,
            order,
            rest,
            body,
            cloth,
        })
    }

    pub fn desc(&self) -> &RigDesc {
        &self.desc
    }

    /// The triangles with no cloth vertex.
    pub fn body(&self) -> &Part {
        &self.body
    }

    /// The triangles with at least one cloth vertex.
    pub fn cloth(&self) -> &Part {
        &self.cloth
    }

    /// The bones, each after its parent.
    pub fn order(&self) -> &[usize] {
        &self.order
    }

    /// A clip's name, and its length in seconds.
    pub fn clip(&self, clip: u32) -> Option<(&str, f32)> {
        Some((&self.desc.clips.get(clip as usize)?.name, self.durations[clip as usize]))
    }

    pub fn find_bone(&self, name: &str) -> Option<u32> {
        self.desc.bones.iter().position(|bone| bone.name == name).map(|at| at as u32)
    }
}

impl TryFrom<RigDesc> for Rig {
    type Error = Error;

    fn try_from(desc: RigDesc) -> Result<Self> {
        Self::new(desc)
    }
}

impl Serialize for Rig {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.desc.serialize(to)
    }
}
