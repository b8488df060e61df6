//! Animations as clips.

use super::{accessors::Reader, broken, item, json};
use crate::{
    error::Result,
    fallible::{try_collect, try_to_vec},
    features::models::{
        animation::{Channel, Clip, Interpolation, MorphChannel, Property},
        asset::Node,
    },
};

pub fn clip(reader: &mut Reader<'_>, animation: &json::Animation, nodes: &[Node]) -> Result<Clip> {
    let mut clip =
        Clip { name: animation.name.clone(), channels: Vec::new(), morph_channels: Vec::new() };
    for json::Channel { sampler, target } in &animation.channels {
        // A channel with no node is for an extension.
        let Some(bone) = target.node else { continue };
        let morphs = item(nodes, bone, "nodes")?.morphs.clone();
        let (property, width) = match target.path.as_str() {
            "translation" => (Some(Property::Translation), 3),
            "rotation" => (Some(Property::Rotation), 4),
            "scale" => (Some(Property::Scale), 3),
            "weights" if !morphs.is_empty() => (None, 1),
            _ => continue,
        };
        let keys = item(&animation.samplers, *sampler, "samplers")?;
        let interpolation = match keys.interpolation.as_deref() {
            None | Some("LINEAR") => Interpolation::Linear,
            Some("STEP") => Interpolation::Step,
            Some("CUBICSPLINE") => Interpolation::Cubic,
            Some(other) => return Err(broken(format_args!("interpolation is {other:?}"))),
        };
        let times = &reader.floats(keys.input, &[1])?.numbers;
        let values = &reader.floats(keys.output, &[width])?.numbers;
        reader.count((times.len() * morphs.len().max(1) + values.len()) as u64)?;
        if let Some(property) = property {
            clip.channels.push(Channel {
                bone: bone as u32,
                property,
                interpolation,
                times: try_to_vec(times)?,
                values: try_to_vec(values)?,
            });
            continue;
        }
        for (first, morph) in morphs.clone().enumerate() {
            let own = values.iter().skip(first).step_by(morphs.len()).copied().map(Ok);
            clip.morph_channels.push(MorphChannel {
                morph,
                interpolation,
                times: try_to_vec(times)?,
                values: try_collect(own)?,
            });
        }
    }
    Ok(clip)
}
