//! Imports the default scene of a glTF 2.0 file as one rig.
//!
//! Only the JSON types of the `gltf` crate are used, since its validation and its readers panic on
//! some broken files. Every index is checked where it is followed, and every count against the bytes.

mod accessors;
mod container;
mod meshes;
mod nodes;
#[cfg(test)]
mod tests;

use std::path::Path;

use gltf::json::{self, Index, validation::Checked};

use self::{container::File, meshes::MeshMerger};
use crate::{
    error::{Code, Error, Result, error},
    features::models::animation::RigDesc,
};

/// glTF is in metres, with Y up.
const GRAVITY: [f32; 3] = [0.0, -9.81, 0.0];

#[derive(Debug, PartialEq)]
pub struct Imported {
    /// A checked rig. Bone N is node N, and there is no cloth, rag bone or collider.
    pub rig: RigDesc,
    /// The file of the first base colour image that is used, if that is a PNG.
    pub png: Option<Vec<u8>>,
    /// Metalness and roughness come from the material with that image, or else from the first. With no
    /// material they are 0 and 1.
    pub metalness: f32,
    pub roughness: f32,
}

/// Reads .glb and .gltf. The files that it names are looked for from `folder`.
pub fn import(bytes: &[u8], folder: Option<&Path>) -> Result<Imported> {
    let file = File::open(bytes, folder)?;
    let bones = nodes::bones(&file.root)?;
    let mut merger = MeshMerger::new(&file, bones);
    for (node, is_mirrored) in nodes::scene(&file.root, &merger.rig)? {
        merger
            .add(node, is_mirrored)
            .map_err(|error| error.about(format_args!("nodes[{node}]")))?;
    }
    let MeshMerger { rig, material, .. } = merger;
    let rig = RigDesc { clips: nodes::clips(&file)?, gravity: GRAVITY, ..rig };
    rig.check().map_err(|error| if error.code() == Code::Limit { error } else { broken(error) })?;

    let texture = material.and_then(|material| material.base_color_texture.as_ref());
    let png = match texture {
        Some(texture) => file.png(texture.index)?,
        None => None,
    };
    let (metalness, roughness) = material.map_or((0.0, 1.0), |material| {
        (material.metallic_factor.0.clamp(0.0, 1.0), material.roughness_factor.0.clamp(0.0, 1.0))
    });
    Ok(Imported { rig, png, metalness, roughness })
}

fn broken(cause: impl std::fmt::Display) -> Error {
    error!(ModelBroken, "not a valid glTF file: {cause}")
}

fn unsupported(what: impl std::fmt::Display) -> Error {
    error!(Unsupported, "the file needs {what}, which kakan does not read")
}

/// Follows an index, or fails. `list` is what the file calls `items`.
fn item<'a, T>(items: &'a [T], index: Index<T>, list: &str) -> Result<&'a T> {
    let at = index.value();
    let count = items.len();
    items.get(at).ok_or_else(|| broken(format_args!("{list}[{at}] is used, but there are {count}")))
}

fn known_value<T: Copy>(value: Checked<T>, field: &str) -> Result<T> {
    match value {
        Checked::Valid(value) => Ok(value),
        Checked::Invalid => Err(broken(format_args!("{field} has an unknown value"))),
    }
}

type Material = json::material::PbrMetallicRoughness;
