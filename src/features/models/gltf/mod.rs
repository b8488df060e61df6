//! Imports one scene of a glTF 2.0 file.
//!
//! Every index is checked where it is followed, and every count against the bytes, so that a small file cannot
//! claim much memory or time.

mod accessors;
mod alternatives;
mod clips;
mod compression;
mod container;
mod json;
mod materials;
mod nodes;
mod pictures;
mod primitives;
mod tangents;
#[cfg(test)]
mod tests;
mod vertices;

use std::path::Path;

use serde_json::Value;

use self::{
    accessors::Reader,
    container::File,
    json::Root,
    materials::Materials,
    primitives::{PrimitiveReader, Setting},
};
use super::{
    animation::RigDesc,
    asset::{Asset, ItemKind, Text},
    loading::Imported,
};
use crate::{
    error::{Code, Error, Result, ensure, error},
    os::heap,
    pixels::FormatSet,
};

/// Reads .glb and .gltf. The files that it names are looked for from `folder`. Bone N is node N, and the rig and
/// the asset have been checked.
pub fn import(
    bytes: &[u8],
    folder: Option<&Path>,
    scene: Option<usize>,
    native: FormatSet,
) -> Result<Imported> {
    let file = File::open(bytes, folder)?;
    let root = &file.root;
    if let Some(scene) = scene {
        ensure!(
            scene < root.scenes.len(),
            OutOfRange,
            "scene is {}, but the file has {}",
            scene + 1,
            root.scenes.len()
        );
    }
    let unknown =
        |name| error!(Unsupported, "the file uses the extension {name}, which kakan ignores");
    let mut warnings: Vec<Error> = root.unknown_extensions().map(unknown).collect();
    let mut rig = RigDesc { bones: nodes::bones(root)?, ..RigDesc::default() };
    let mut is_shown = nodes::shown(root, &rig, scene)?;
    let detail = alternatives::read(root, &mut rig, &mut is_shown)?;

    // For each mesh that is shown, whether it is skinned.
    let mut mesh_uses = vec![None; root.meshes.len()];
    for (index, node) in root.nodes.iter().enumerate().filter(|each| is_shown[each.0]) {
        if let Some(mesh) = node.mesh {
            item(&root.meshes, mesh, "meshes").map_err(within("nodes", index))?;
            *mesh_uses[mesh].get_or_insert(false) |= node.skin.is_some();
        }
    }
    let shown_meshes = root.meshes.iter().enumerate().filter(|each| mesh_uses[each.0].is_some());
    primitives::check_vertex_count(&file, shown_meshes.clone())?;
    let mut is_material_used = vec![false; root.materials.len()];
    for (index, mesh) in shown_meshes {
        for material in mesh.primitives.iter().filter_map(|primitive| primitive.material) {
            item(&root.materials, material, "materials").map_err(within("meshes", index))?;
            is_material_used[material] = true;
        }
    }
    let materials = Materials::read(root, &is_material_used, &mut warnings)?;

    let (pictures, asset) = pictures::decode_beside(&file, &materials.images, native, || {
        let mut asset = Asset {
            materials: materials.all.clone(),
            texts: texts(root),
            detail,
            ..Asset::default()
        };
        let mut reader = Reader::new(&file);
        read_nodes(&mut reader, &is_shown, &mut rig, &mut asset)?;
        let mut reader = PrimitiveReader::new(reader);
        read_meshes(&mut reader, &mesh_uses, &materials, &mut asset)?;
        if reader.has_lost_weights {
            warnings.push(error!(
                Unsupported,
                "a vertex follows more than 8 joints, and keeps only the heaviest"
            ));
        }
        let checked = rig.check().and_then(|()| asset.check(&rig));
        checked.map_err(|error| if error.code() == Code::Limit { error } else { broken(error) })?;
        Ok(asset)
    })?;
    warnings.sort_by(|a, b| a.message().cmp(b.message()));
    warnings.dedup();
    Ok(Imported { rig, asset, pictures, warnings })
}

fn read_nodes(
    reader: &mut Reader<'_>,
    is_shown: &[bool],
    rig: &mut RigDesc,
    asset: &mut Asset,
) -> Result<()> {
    let root = &reader.file.root;
    let morph_names = &mut asset.texts[ItemKind::Morph as usize];
    asset.nodes = read_each("nodes", &root.nodes, |index, node| {
        nodes::node(reader, node, is_shown[index], &mut rig.morphs, morph_names)
    })?;
    asset.skins = read_each("skins", &root.skins, |_, skin| nodes::skin(reader, skin))?;
    asset.cameras = root.cameras.iter().map(nodes::camera).collect();
    asset.lights =
        read_each("lights", &root.extensions.lights.lights, |_, light| nodes::light(light))?;
    rig.clips = read_each("animations", &root.animations, |_, animation| {
        clips::clip(reader, animation, &asset.nodes)
    })?;
    Ok(())
}

fn read_meshes(
    reader: &mut PrimitiveReader<'_>,
    uses: &[Option<bool>],
    materials: &Materials,
    asset: &mut Asset,
) -> Result<()> {
    let root = &reader.reader.file.root;
    let primitives = &mut asset.primitives;
    asset.meshes = read_each("meshes", &root.meshes, |index, mesh| {
        let first = primitives.len() as u32;
        let Some(is_skinned) = uses[index] else { return Ok(first..first) };
        let read = read_each("primitives", &mesh.primitives, |_, primitive| {
            let material = primitive.material.unwrap_or(root.materials.len());
            let setting = Setting {
                material: material as u32,
                pbr: &materials.all[material],
                mappings: &materials.mappings[material],
                weights: &mesh.weights,
                is_skinned,
            };
            reader.read(primitive, &setting)
        })?;
        primitives.try_reserve(read.len())?;
        primitives.extend(read.into_iter().flatten());
        Ok(first..primitives.len() as u32)
    })?;
    Ok(())
}

/// In the order of [`ItemKind`]. The names of morph targets come with their nodes.
fn texts(root: &Root) -> Vec<Vec<Text>> {
    fn text(name: &str, extras: &Value) -> Text {
        Text {
            name: name.into(),
            extras: if extras.is_null() { String::new() } else { extras.to_string() },
        }
    }
    let of_asset = root.asset.as_ref().map(|about| &about.extras).filter(|_| root.extras.is_null());
    vec![
        root.nodes.iter().map(|each| text("", &each.extras)).collect(),
        root.meshes.iter().map(|each| text(&each.name, &each.extras)).collect(),
        root.materials.iter().map(|each| text(&each.name, &each.extras)).collect(),
        root.animations.iter().map(|each| text("", &each.extras)).collect(),
        Vec::new(),
        root.cameras.iter().map(|each| text(&each.name, &each.extras)).collect(),
        root.extensions.lights.lights.iter().map(|each| text(&each.name, &each.extras)).collect(),
        root.scenes.iter().map(|each| text(&each.name, &each.extras)).collect(),
        vec![text("", of_asset.unwrap_or(&root.extras))],
    ]
}

fn broken(cause: impl std::fmt::Display) -> Error {
    error!(ModelBroken, "not a valid glTF file: {cause}")
}

fn unsupported(what: impl std::fmt::Display) -> Error {
    error!(Unsupported, "the file needs {what}, which kakan does not read")
}

/// Follows an index, or fails. `list` is what the file calls `items`.
fn item<'a, T>(items: &'a [T], index: usize, list: &str) -> Result<&'a T> {
    let count = items.len();
    items
        .get(index)
        .ok_or_else(|| broken(format_args!("{list}[{index}] is used, but there are {count}")))
}

/// Names an item of one of the file's lists in an error.
fn within(list: &str, index: usize) -> impl FnOnce(Error) -> Error {
    move |error| error.about(format_args!("{list}[{index}]"))
}

fn read_each<T, R>(
    list: &str,
    items: &[T],
    mut read: impl FnMut(usize, &T) -> Result<R>,
) -> Result<Vec<R>> {
    heap::try_collect_checked(
        items
            .iter()
            .enumerate()
            .map(|(index, item)| read(index, item).map_err(within(list, index))),
    )
}
