//! What the host has changed of one figure, beside its animation.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{
    Model, PoseInput,
    animation::{Held, HeldBone},
};
use crate::{
    error::{Result, ensure},
    handle::Handle,
    shading::pbr::Pbr,
};

/// Each has the index of what it changes. With `None`, that is as the model and its clips have it again.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Hidden(u32, bool),
    Material(u32, Option<Box<Pbr>>),
    Morph(u32, Option<f32>),
    Bone(u32, Option<HeldBone>),
}

impl Change {
    pub fn check(&self, model: &Model) -> Result<()> {
        let rig = model.rig.desc();
        match self {
            Self::Hidden(node, _) => rig.check_bone_index("node", *node),
            Self::Material(index, material) => {
                let count = model.asset.materials.len();
                ensure!(
                    (*index as usize) < count,
                    OutOfRange,
                    "index is {index}, but there are {count} materials"
                );
                material.as_deref().map_or(Ok(()), Pbr::check)
            }
            Self::Morph(morph, weight) => rig.check_morph(*morph, weight.unwrap_or(0.0)),
            Self::Bone(bone, held) => rig.check_held_bone(*bone, &held.unwrap_or_default()),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "SavedEdit", into = "SavedEdit")]
pub enum FigureEdit {
    Pose(PoseInput),
    Change(Change),
}

/// A change has no bytes of an animation.
#[derive(Serialize, Deserialize)]
struct SavedEdit {
    animation: ByteBuf,
    ahead: f32,
    #[serde(default)]
    change: Option<Change>,
}

impl From<SavedEdit> for FigureEdit {
    fn from(SavedEdit { animation, ahead, change }: SavedEdit) -> Self {
        change.map_or_else(
            || Self::Pose(PoseInput::of_bytes(animation.into_vec(), ahead)),
            Self::Change,
        )
    }
}

impl From<FigureEdit> for SavedEdit {
    fn from(edit: FigureEdit) -> Self {
        match edit {
            FigureEdit::Pose(pose) => {
                let (bytes, ahead) = pose.as_bytes();
                Self { animation: ByteBuf::from(bytes), ahead, change: None }
            }
            FigureEdit::Change(change) => {
                Self { animation: ByteBuf::new(), ahead: 0.0, change: Some(change) }
            }
        }
    }
}

/// Each list is sorted by the index.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Changes {
    pub hidden: Vec<(u32, ())>,
    pub materials: Vec<(u32, Pbr)>,
    morphs: Vec<(u32, f32)>,
    bones: Vec<(u32, HeldBone)>,
    /// Those of `materials`.
    pub textures: Vec<Handle>,
}

fn set<T>(list: &mut Vec<(u32, T)>, index: u32, value: Option<T>) {
    match (list.binary_search_by_key(&index, |each| each.0), value) {
        (Ok(at), Some(value)) => list[at].1 = value,
        (Ok(at), None) => drop(list.remove(at)),
        (Err(at), Some(value)) => list.insert(at, (index, value)),
        (Err(_), None) => {}
    }
}

pub fn find<T>(list: &[(u32, T)], index: u32) -> Option<&T> {
    Some(&list[list.binary_search_by_key(&index, |each| each.0).ok()?].1)
}

impl Changes {
    pub fn apply(&mut self, change: &Change) {
        match *change {
            Change::Hidden(node, is_hidden) => set(&mut self.hidden, node, is_hidden.then_some(())),
            Change::Material(index, ref material) => {
                set(&mut self.materials, index, material.as_deref().copied());
                self.textures.clear();
                self.textures.extend(self.materials.iter().flat_map(|each| each.1.textures()));
            }
            Change::Morph(morph, weight) => set(&mut self.morphs, morph, weight),
            Change::Bone(bone, held) => set(&mut self.bones, bone, held),
        }
    }

    /// For changes out of a snapshot.
    pub fn check(&self, model: &Model) -> Result<()> {
        let hidden = self.hidden.iter().map(|each| Change::Hidden(each.0, true));
        let materials =
            self.materials.iter().map(|each| Change::Material(each.0, Some(each.1.into())));
        let morphs = self.morphs.iter().map(|each| Change::Morph(each.0, Some(each.1)));
        let bones = self.bones.iter().map(|each| Change::Bone(each.0, Some(each.1)));
        hidden
            .chain(materials)
            .chain(morphs)
            .chain(bones)
            .try_for_each(|change| change.check(model))
    }

    pub fn held(&self) -> Held<'_> {
        Held { bones: &self.bones, morphs: &self.morphs }
    }
}
