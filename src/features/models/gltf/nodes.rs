//! Nodes as bones, and animations as clips.

use glam::{Mat4, Quat, Vec3};
use gltf::json::{self, Root, animation, validation::Checked};

use super::{File, broken, item, known_value};
use crate::{
    abi::MAX_BONES,
    error::{Result, ensure},
    features::models::animation::{Bone, Channel, Clip, Interpolation, Property, RigDesc},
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
            Quat::from_array(node.rotation.unwrap_or_default().0),
            node.translation.unwrap_or_default().into(),
        ),
    };
    Bone {
        name: node.name.clone().unwrap_or_default(),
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
    ensure!(
        count <= MAX_BONES as usize,
        Limit,
        "there are {count} nodes, over the limit of {MAX_BONES} bones"
    );
    let mut bones: Vec<_> = root.nodes.iter().map(bone).collect();
    for (parent, node) in root.nodes.iter().enumerate() {
        for &child in node.children.iter().flatten() {
            item(&root.nodes, child, "nodes")?;
            if let Some(other) = bones[child.value()].parent.replace(parent as u32) {
                return Err(broken(format_args!(
                    "nodes[{child}] is a child of both {other} and {parent}"
                )));
            }
        }
    }
    Ok(bones)
}

/// The nodes to show, in the file's order, and whether each is mirrored at rest. A file with no scene
/// shows them all.
pub fn scene(root: &Root, rig: &RigDesc) -> Result<Vec<(usize, bool)>> {
    let bones = &rig.bones;
    let scene = match root.scene {
        Some(scene) => Some(item(&root.scenes, scene, "scenes")?),
        None => root.scenes.first(),
    };
    let mut is_listed = vec![scene.is_none(); bones.len()];
    for &node in scene.iter().flat_map(|scene| &scene.nodes) {
        item(&root.nodes, node, "nodes")?;
        is_listed[node.value()] = true;
    }
    // A cycle is cut short here, and named by the rig's check.
    let lineage = |node| rig.lineage(node).take(bones.len());
    let mirrors = |&at: &usize| bones[at].scale.iter().product::<f32>() < 0.0;
    let shown = (0..bones.len()).filter(|&node| lineage(node).any(|above| is_listed[above]));
    Ok(shown.map(|node| (node, lineage(node).filter(mirrors).count() % 2 == 1)).collect())
}

fn clip(file: &File, animation: &json::Animation) -> Result<Clip> {
    let mut channels = Vec::new();
    for animation::Channel { sampler, target, .. } in &animation.channels {
        let property = match target.path {
            Checked::Valid(animation::Property::Translation) => Property::Translation,
            Checked::Valid(animation::Property::Rotation) => Property::Rotation,
            Checked::Valid(animation::Property::Scale) => Property::Scale,
            // Morph targets, and what extensions animate.
            _ => continue,
        };
        item(&file.root.nodes, target.node, "nodes")?;
        let sampler = item(&animation.samplers, *sampler, "samplers")?;
        channels.push(Channel {
            bone: target.node.value() as u32,
            property,
            interpolation: match known_value(sampler.interpolation, "interpolation")? {
                animation::Interpolation::Linear => Interpolation::Linear,
                animation::Interpolation::Step => Interpolation::Step,
                animation::Interpolation::CubicSpline => Interpolation::Cubic,
            },
            times: file.floats::<1>(sampler.input, &[1])?.into_flattened(),
            values: match property {
                Property::Rotation => file.floats::<4>(sampler.output, &[4])?.into_flattened(),
                _ => file.floats::<3>(sampler.output, &[3])?.into_flattened(),
            },
        });
    }
    Ok(Clip { name: animation.name.clone().unwrap_or_default(), channels })
}

pub fn clips(file: &File) -> Result<Vec<Clip>> {
    let clip = |(at, animation)| {
        clip(file, animation).map_err(|error| error.about(format_args!("animations[{at}]")))
    };
    file.root.animations.iter().enumerate().map(clip).collect()
}
