//! Nodes, and what they carry.

use glam::{Affine3A, Mat4, Quat, Vec3, Vec4};

use super::{
    accessors::Reader,
    broken, item,
    json::{self, Root},
};
use crate::{
    error::{Result, ensure},
    fallible::try_collect,
    features::models::{
        animation::{Bone, MAX_MORPHS, MAX_NODES, RigDesc},
        asset::{Camera, Light, LightKind, MAX_PARTS, Node, Skin, Text},
    },
};

fn bone(node: &json::Node) -> Bone {
    let (scale, rotation, translation) = match &node.matrix {
        Some(matrix) => {
            let (scale, rotation, translation) =
                Mat4::from_cols_array(matrix).to_scale_rotation_translation();
            // A scale of 0 leaves no rotation to find.
            (scale, if rotation.is_finite() { rotation } else { Quat::IDENTITY }, translation)
        }
        None => (
            node.scale.map_or(Vec3::ONE, Vec3::from),
            node.rotation.map_or(Quat::IDENTITY, Quat::from_array),
            node.translation.into(),
        ),
    };
    Bone {
        name: node.name.clone(),
        parent: None,
        translation: translation.into(),
        rotation: rotation.into(),
        scale: scale.into(),
        inverse_bind: None,
    }
}

/// One bone for each node, so that hosts can also find the nodes that only mark a place.
pub fn bones(root: &Root) -> Result<Vec<Bone>> {
    let count = root.nodes.len();
    ensure!(count <= MAX_NODES, Limit, "there are {count} nodes, over the limit of {MAX_NODES}");
    let mut bones: Vec<_> = root.nodes.iter().map(bone).collect();
    for (parent, node) in root.nodes.iter().enumerate() {
        for &child in &node.children {
            item(&root.nodes, child, "nodes")?;
            if let Some(other) = bones[child].parent.replace(parent as u32) {
                return Err(broken(format_args!(
                    "nodes[{child}] is a child of both {other} and {parent}"
                )));
            }
        }
    }
    Ok(bones)
}

/// Whether each node is in the scene. A file with no scene shows them all.
pub fn shown(root: &Root, rig: &RigDesc, scene: Option<usize>) -> Result<Vec<bool>> {
    let scene = match scene.or(root.scene) {
        Some(scene) => Some(item(&root.scenes, scene, "scenes")?),
        None => root.scenes.first(),
    };
    let mut is_shown = vec![scene.is_none(); root.nodes.len()];
    for &node in scene.iter().flat_map(|scene| &scene.nodes) {
        item(&root.nodes, node, "nodes")?;
        is_shown[node] = true;
    }
    for node in rig.parents_first().map_err(broken)? {
        is_shown[node] |= rig.bones[node].parent.is_some_and(|parent| is_shown[parent as usize]);
    }
    Ok(is_shown)
}

/// An index as the asset holds it. The asset's check finds one that is out of range.
fn narrow(index: Option<usize>) -> Option<u32> {
    index.map(|index| index.try_into().unwrap_or(u32::MAX))
}

/// Appends the weights of the node's morph targets to `morphs`, and their names to `texts`.
pub fn node(
    reader: &mut Reader<'_>,
    given: &json::Node,
    is_shown: bool,
    morphs: &mut Vec<f32>,
    texts: &mut Vec<Text>,
) -> Result<Node> {
    let first = morphs.len() as u32;
    if let Some(mesh) = given.mesh {
        let mesh = item(&reader.file.root.meshes, mesh, "meshes")?;
        reader.count(mesh.primitives.len() as u64)?;
        let count =
            mesh.primitives.iter().map(|primitive| primitive.targets.len()).max().unwrap_or(0);
        ensure!(
            morphs.len() + count <= MAX_MORPHS,
            Limit,
            "there are more morph targets than the limit of {MAX_MORPHS}"
        );
        for target in 0..count {
            morphs.push(
                given.weights.get(target).or(mesh.weights.get(target)).copied().unwrap_or(0.0),
            );
            let name = mesh.extras["targetNames"][target].as_str().unwrap_or_default();
            reader.count(name.len() as u64)?;
            texts.push(Text { name: name.into(), extras: String::new() });
        }
    }
    let is_drawn = is_shown && given.mesh.is_some();
    let repeats =
        if is_drawn { repeats(reader, &given.extensions.instancing.attributes)? } else { None };
    Ok(Node {
        // Instances that number none draw nothing.
        mesh: narrow(given.mesh).filter(|_| repeats.as_ref().is_none_or(|all| !all.is_empty())),
        skin: narrow(given.skin),
        camera: narrow(given.camera),
        light: narrow(given.extensions.light.light),
        is_shown,
        morphs: first..morphs.len() as u32,
        repeats: repeats.unwrap_or_default(),
    })
}

/// The matrices of `EXT_mesh_gpu_instancing`, if the node has any of its attributes.
fn repeats(
    reader: &mut Reader<'_>,
    attributes: &json::Attributes,
) -> Result<Option<Vec<[f32; 12]>>> {
    let mut read = |name: &str, width: usize| {
        attributes.get(name).map(|&accessor| reader.floats(accessor, &[width])).transpose()
    };
    let arrays = [read("TRANSLATION", 3)?, read("ROTATION", 4)?, read("SCALE", 3)?];
    let mut counts = arrays.iter().flatten().map(|array| array.len());
    let Some(count) = counts.next() else { return Ok(None) };
    if counts.any(|other| other != count) {
        return Err(broken("the attributes of its instances differ in their counts"));
    }
    ensure!(count <= MAX_PARTS, Limit, "it has {count} instances, over the limit of {MAX_PARTS}");
    // Nodes may share their accessors, so the matrices count too, and enough to stop near the limit of parts.
    reader.count(128 * count as u64)?;
    let [translations, rotations, scales] = &arrays;
    let matrix = |at: u32| {
        let rotation = rotations
            .as_ref()
            .map_or(Vec4::W, |array| Vec4::from(array.get(at)).normalize_or(Vec4::W));
        let scale = scales.as_ref().map_or(Vec3::ONE, |array| array.get::<3>(at).into());
        let translation =
            translations.as_ref().map_or(Vec3::ZERO, |array| array.get::<3>(at).into());
        Ok(Affine3A::from_scale_rotation_translation(scale, Quat::from_vec4(rotation), translation)
            .to_cols_array())
    };
    try_collect((0..count as u32).map(matrix)).map(Some)
}

pub fn skin(reader: &mut Reader<'_>, skin: &json::Skin) -> Result<Skin> {
    let count = skin.joints.len();
    let matrices =
        skin.inverse_bind_matrices.map(|accessor| reader.floats(accessor, &[16])).transpose()?;
    if let Some(given) = matrices.as_ref().map(|array| array.len()).filter(|&given| given < count) {
        return Err(broken(format_args!("it has {count} joints, but {given} matrices")));
    }
    let joint = |&node: &usize| item(&reader.file.root.nodes, node, "nodes").map(|_| node as u32);
    let matrix = |at: u32| {
        Ok(matrices.as_ref().map_or(Mat4::IDENTITY.to_cols_array(), |array| array.get(at)))
    };
    Ok(Skin {
        joints: try_collect(skin.joints.iter().map(joint))?,
        inverse_binds: try_collect((0..count as u32).map(matrix))?,
    })
}

pub fn camera(camera: &json::Camera) -> Camera {
    let lens = camera.perspective.as_ref().unwrap_or(&camera.orthographic);
    Camera {
        field_of_view: lens.yfov,
        aspect: lens.aspect_ratio,
        half_size: [lens.xmag, lens.ymag],
        clip: [lens.znear, lens.zfar],
    }
}

pub fn light(light: &json::Light) -> Result<Light> {
    Ok(Light {
        kind: match light.kind.as_str() {
            "directional" => LightKind::Directional,
            "point" => LightKind::Point,
            "spot" => LightKind::Spot,
            other => return Err(broken(format_args!("type is {other:?}"))),
        },
        color: light.color.unwrap_or([1.0; 3]),
        intensity: light.intensity.unwrap_or(1.0),
        range: light.range,
        cone: [
            light.spot.inner_cone_angle,
            light.spot.outer_cone_angle.unwrap_or(std::f32::consts::FRAC_PI_4),
        ],
    })
}
