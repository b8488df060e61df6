//! What a model has from a glTF file, beside its skeleton and its clips.

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use super::primitive::*;
use super::{
    animation::{RigDesc, check_each, check_finite, packed},
    detail::ModelDetail,
};
use crate::{
    error::{Result, abi_enum, ensure},
    handle::{Handle, Kind},
    shading::pbr::Pbr,
};

/// The most parts of a model, counting a primitive once for each place where it is drawn.
pub const MAX_PARTS: usize = 1 << 20;
/// The most vertices of all its primitives. It is also the limit for those that a pose may have to deform.
pub const MAX_VERTICES: usize = 1 << 24;
/// The most joints of all its skins.
pub const MAX_JOINTS: usize = 1 << 18;

abi_enum!(ItemKind {
    Node = MODEL_ITEM_NODE,
    Mesh = MODEL_ITEM_MESH,
    Material = MODEL_ITEM_MATERIAL,
    Clip = MODEL_ITEM_CLIP,
    Morph = MODEL_ITEM_MORPH,
    Camera = MODEL_ITEM_CAMERA,
    Light = MODEL_ITEM_LIGHT,
    Scene = MODEL_ITEM_SCENE,
    File = MODEL_ITEM_FILE,
});

abi_enum!(LightKind {
    Directional = PUNCTUAL_DIRECTIONAL,
    Point = PUNCTUAL_POINT,
    Spot = PUNCTUAL_SPOT,
});

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Text {
    pub name: String,
    /// JSON, or empty.
    pub extras: String,
}

/// What the rig's bone of the same index carries.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Node {
    pub mesh: Option<u32>,
    pub skin: Option<u32>,
    pub camera: Option<u32>,
    pub light: Option<u32>,
    /// Whether it is in the scene that was loaded.
    pub is_shown: bool,
    /// The rig's morph targets that are its mesh's.
    pub morphs: Range<u32>,
    /// Unless this is empty, its mesh is drawn at each of these affine matrices, and not at the node itself.
    #[serde(with = "packed")]
    pub repeats: Vec<[f32; 12]>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Skin {
    pub joints: Vec<u32>,
    /// One for each joint.
    #[serde(with = "packed")]
    pub inverse_binds: Vec<[f32; 16]>,
}

/// The fields are those of `abi::ModelCamera`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Camera {
    pub field_of_view: f32,
    pub aspect: f32,
    pub half_size: [f32; 2],
    pub clip: [f32; 2],
}

/// The fields are those of `abi::ModelLight`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Light {
    pub kind: LightKind,
    pub color: [f32; 3],
    pub intensity: f32,
    pub range: f32,
    pub cone: [f32; 2],
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Asset {
    /// Empty, or one for each bone.
    pub nodes: Vec<Node>,
    /// The primitives of each mesh. A mesh that the scene does not show has none.
    pub meshes: Vec<Range<u32>>,
    pub primitives: Vec<Primitive>,
    pub materials: Vec<Pbr>,
    pub skins: Vec<Skin>,
    pub cameras: Vec<Camera>,
    pub lights: Vec<Light>,
    /// For each [`ItemKind`]. The names of nodes and clips are the rig's.
    pub texts: Vec<Vec<Text>>,
    /// The model's pieces.
    pub textures: Vec<Handle>,
    /// The one of those that parts with no base colour's texture have, so that one shader can draw all. Null if
    /// no part has such a texture.
    pub white: Handle,
    #[serde(default)]
    pub detail: ModelDetail,
}

impl Asset {
    pub fn bytes(&self) -> usize {
        self.primitives.iter().map(Primitive::bytes).sum()
    }

    pub fn texts_of(&self, kind: ItemKind) -> &[Text] {
        self.texts.get(kind as usize).map_or(&[], |texts| texts)
    }

    /// The indices of the primitives that a node shows.
    pub fn primitives_of(&self, node: &Node) -> Range<u32> {
        node.mesh.filter(|_| node.is_shown).map_or(0..0, |mesh| self.meshes[mesh as usize].clone())
    }

    pub fn check(&self, rig: &RigDesc) -> Result<()> {
        let fits = self.nodes.is_empty() || self.nodes.len() == rig.bones.len();
        ensure!(fits, InvalidValue, "its nodes are not its bones");
        for texture in self.textures.iter().chain(&self.white.non_null()) {
            texture.expect(&[Kind::Texture])?;
        }
        check_each("materials", &self.materials, Pbr::check)?;
        check_each("primitives", &self.primitives, |primitive| {
            check_index("material", Some(primitive.material), self.materials.len())?;
            primitive.check()
        })?;
        check_each("meshes", &self.meshes, |mesh| {
            check_range("primitives", mesh, self.primitives.len())
        })?;
        check_each("skins", &self.skins, |Skin { joints, inverse_binds }| {
            ensure!(
                joints.len() == inverse_binds.len(),
                InvalidValue,
                "it lacks a matrix for a joint"
            );
            check_each("inverse bind matrices", inverse_binds, |matrix| {
                check_finite("it", matrix)
            })?;
            joints.iter().try_for_each(|&joint| rig.check_bone_index("a joint", joint))
        })?;
        let joints: usize = self.skins.iter().map(|skin| skin.joints.len()).sum();
        ensure!(
            joints <= MAX_JOINTS,
            Limit,
            "the skins have {joints} joints, over the limit of {MAX_JOINTS}"
        );
        let mut totals = [0; 2];
        check_each("nodes", &self.nodes, |node| self.check_node(node, rig, &mut totals))
    }

    /// `totals` count the parts so far, and the vertices that a pose may have to deform.
    fn check_node(
        &self,
        node: &Node,
        rig: &RigDesc,
        [parts, deformed]: &mut [usize; 2],
    ) -> Result<()> {
        check_index("mesh", node.mesh, self.meshes.len())?;
        check_index("skin", node.skin, self.skins.len())?;
        check_index("camera", node.camera, self.cameras.len())?;
        check_index("light", node.light, self.lights.len())?;
        check_range("morph targets", &node.morphs, rig.morphs.len())?;
        check_each("instances", &node.repeats, |matrix| check_finite("its matrix", matrix))?;
        let primitives = self.primitives_of(node);
        *parts = parts.saturating_add(primitives.len().saturating_mul(node.repeats.len().max(1)));
        ensure!(
            *parts <= MAX_PARTS,
            Limit,
            "the scene has more parts than the limit of {MAX_PARTS}"
        );
        for primitive in primitives.map(|index| &self.primitives[index as usize]) {
            let skin = node
                .skin
                .filter(|_| primitive.joint_count > 0)
                .map(|skin| &self.skins[skin as usize]);
            if let Some(Skin { joints, .. }) = skin {
                let last = primitive.joint_count as usize - 1;
                ensure!(
                    last < joints.len(),
                    OutOfRange,
                    "a vertex follows joint {last}, in a skin of {}",
                    joints.len()
                );
            }
            if skin.is_some() || !primitive.targets.is_empty() {
                *deformed += primitive.mesh.vertex_count() as usize;
                ensure!(
                    *deformed <= MAX_VERTICES,
                    Limit,
                    "the scene skins and morphs more vertices than the limit of {MAX_VERTICES}"
                );
            }
        }
        Ok(())
    }
}

fn check_index(field: &str, index: Option<u32>, count: usize) -> Result<()> {
    let index = index.map_or(0, |index| u64::from(index) + 1);
    ensure!(
        index <= count as u64,
        OutOfRange,
        "its {field} is {}, but there are {count}",
        index - 1
    );
    Ok(())
}

fn check_range(items: &str, range: &Range<u32>, count: usize) -> Result<()> {
    ensure!(
        range.start <= range.end && range.end as usize <= count,
        OutOfRange,
        "its {items} go past the last"
    );
    Ok(())
}
