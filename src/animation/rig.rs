//! A checked description, and what is worked out from it once.

use glam::{Affine3A, Mat4, Vec3};
use serde::{Deserialize, Serialize, Serializer};

use super::{
    Part, Pose, RigDesc,
    clips::Local,
    cloth::{Particle, Weave},
    mesh,
    rags::Rags,
};
use crate::error::{Error, Result};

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
    pub(super) weave: Weave,
    pub(super) rags: Rags,
}

/// Memory to work in, for any rig. Nothing in it lasts from one call to the next.
#[derive(Default)]
pub struct Scratch {
    pub(super) pose: Pose,
    pub(super) particles: Vec<Particle>,
}

impl Rig {
    pub fn new(desc: RigDesc) -> Result<Self> {
        desc.check()?;
        let mut order: Vec<_> = (0..desc.bones.len()).collect();
        order.sort_by_cached_key(|&bone| desc.lineage(bone).count());
        let rest: Vec<_> = desc.bones.iter().map(Local::at_rest).collect();
        let mut at_rest = Pose::default();
        at_rest.locals.clone_from(&rest);
        at_rest.link_all(&desc, &order);

        let mesh::Split { body, cloth, slacks, joints } = mesh::split(&desc);
        let bind = |bone: usize| match &desc.bones[bone].inverse_bind {
            Some(matrix) => (bone, Affine3A::from_mat4(Mat4::from_cols_array(matrix))),
            None => {
                let inverse = at_rest.bones[bone].inverse();
                (bone, if inverse.is_finite() { inverse } else { Affine3A::IDENTITY })
            }
        };
        Ok(Self {
            joints: joints.into_iter().map(|bone| bone.map(bind)).collect(),
            durations: desc.clips.iter().map(|clip| clip.duration()).collect(),
            weave: Weave::new(&cloth, &slacks),
            rags: Rags::new(&desc, &order, &at_rest.bones),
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

    /// The other triangles.
    pub fn cloth(&self) -> &Part {
        &self.cloth
    }

    /// The least and the greatest corner of its vertices in the rest pose, or zeros if it has none.
    pub fn rest_bounds(&self) -> [Vec3; 2] {
        let (mut pose, mut body, mut cloth) = (Pose::default(), Vec::new(), Vec::new());
        self.pose(&bytemuck::Zeroable::zeroed(), 0.0, &mut pose);
        self.skin_body(&pose, &mut body);
        self.drape(&pose, &mut Scratch::default(), &mut cloth);
        let positions = body.iter().chain(&cloth).map(|vertex| Vec3::from(vertex.position));
        [Vec3::min, Vec3::max].map(|pick| positions.clone().reduce(pick).unwrap_or_default())
    }

    /// Its name, and its length in seconds.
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
