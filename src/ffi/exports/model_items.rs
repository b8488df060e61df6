//! What a game asks of a model's file.

use std::ffi::c_char;

use super::models::with_model;
use crate::{
    abi::*,
    error::ensure,
    features::models::asset::{Camera, ItemKind, Light, Node},
    ffi::{
        args::{self, Out, TextOut},
        model_args,
    },
};

/// Says how many items of a `KAKAN_MODEL_ITEM_` kind a model has.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_model_count(model: Model, kind: u32, count: *mut u32) -> Status {
    with_model(model, |model| {
        let kind = ItemKind::from_abi(kind, "kind")?;
        Out::new(count, "count").map(|out| out.write(model.count(kind) as u32))
    })
}

/// Gives the index of the item of a `KAKAN_MODEL_ITEM_` kind that has this name, looking from the index `first` on.
///
/// Thread: any. Errors: EMPTY if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_model_find(
    model: Model,
    kind: u32,
    name: *const c_char,
    first: u32,
    index: *mut u32,
) -> Status {
    with_model(model, |model| {
        let kind = ItemKind::from_abi(kind, "kind")?;
        let name = args::text(name, "name")?;
        let found = (first..model.count(kind) as u32)
            .find(|&at| model.name(kind, at as usize) == Some(name));
        Ok(Out::new(index, "index")?.write_if_some(found))
    })
}

/// Gives an item's name. `text` gets as much as fits in `size` bytes, with its zero, and `needed` the size for all
/// of it. Either may be null.
///
/// Thread: any. Errors: EMPTY past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_model_get_name(
    model: Model,
    kind: u32,
    index: u32,
    text: *mut c_char,
    size: usize,
    needed: *mut usize,
) -> Status {
    with_model(model, |model| {
        let kind = ItemKind::from_abi(kind, "kind")?;
        Ok(TextOut::new(text, size, needed)?.write_if_some(model.name(kind, index as usize)))
    })
}

/// Gives an item's `extras` as JSON, in the way of `kakan_model_get_name`. Blender's custom properties are there.
///
/// Thread: any. Errors: EMPTY past the last, and if it has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_model_get_extras(
    model: Model,
    kind: u32,
    index: u32,
    text: *mut c_char,
    size: usize,
    needed: *mut usize,
) -> Status {
    with_model(model, |model| {
        let kind = ItemKind::from_abi(kind, "kind")?;
        Ok(TextOut::new(text, size, needed)?.write_if_some(model.extras(kind, index as usize)))
    })
}

/// Says where a node is, and what it carries. Set `struct_size` first.
///
/// Thread: any. Errors: EMPTY past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_model_get_node(
    model: Model,
    index: u32,
    node: *mut ModelNode,
) -> Status {
    with_model(model, |model| {
        let out = Out::record(node, "node")?;
        let Some(bone) = model.rig.desc().bones.get(index as usize) else { return Ok(false) };
        let of_arrays = Node { is_shown: true, ..Node::default() };
        let node = model.asset.nodes.get(index as usize).unwrap_or(&of_arrays);
        let signed = |index: Option<u32>| index.map_or(-1, |index| index as i32);
        out.write(ModelNode {
            struct_size: 0,
            is_shown: node.is_shown.into(),
            parent: signed(bone.parent),
            mesh: signed(node.mesh),
            camera: signed(node.camera),
            light: signed(node.light),
            first_morph: node.morphs.start,
            morph_count: node.morphs.len() as u32,
            translation: bone.translation,
            rotation: bone.rotation,
            scale: bone.scale,
        });
        Ok(true)
    })
}

/// Gives a material, whose textures the model destroys. One that the scene does not use has no textures. The index
/// that `kakan_model_count` gives is of one more material, for the meshes that have none. Set `struct_size` first.
///
/// Thread: any. Errors: EMPTY past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_model_get_material(
    model: Model,
    index: u32,
    material: *mut Pbr,
) -> Status {
    with_model(model, |model| {
        let found = model.asset.materials.get(index as usize).map(model_args::material_record);
        Ok(Out::record(material, "material")?.write_if_some(found))
    })
}

/// Gives a camera. Set `struct_size` first.
///
/// Thread: any. Errors: EMPTY past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_model_get_camera(
    model: Model,
    index: u32,
    camera: *mut ModelCamera,
) -> Status {
    with_model(model, |model| {
        let record = |&Camera {
                          field_of_view,
                          aspect,
                          half_size,
                          clip: [near_plane, far_plane],
                      }: &Camera| {
            ModelCamera { struct_size: 0, field_of_view, aspect, half_size, near_plane, far_plane }
        };
        Ok(Out::record(camera, "camera")?
            .write_if_some(model.asset.cameras.get(index as usize).map(record)))
    })
}

/// Gives a light. Set `struct_size` first.
///
/// Thread: any. Errors: EMPTY past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_model_get_light(
    model: Model,
    index: u32,
    light: *mut ModelLight,
) -> Status {
    with_model(model, |model| {
        let record =
            |&Light { kind, color, intensity, range, cone: [inner_angle, outer_angle] }: &Light| {
                ModelLight {
                    struct_size: 0,
                    kind: kind as u32,
                    color,
                    intensity,
                    range,
                    inner_angle,
                    outer_angle,
                }
            };
        Ok(Out::record(light, "light")?
            .write_if_some(model.asset.lights.get(index as usize).map(record)))
    })
}

/// Gives the triangles of one node's mesh, or with -1 of the whole model, as for physics. They are in the rest pose
/// and the model's space, and counter-clockwise from outside. `corners` gets 9 floats for each of the first `capacity`,
/// and may be null; `count` gets how many there are.
///
/// Thread: any. Errors: OUT_OF_RANGE, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_model_get_triangles(
    model: Model,
    node: i32,
    corners: *mut f32,
    capacity: u32,
    count: *mut u32,
) -> Status {
    with_model(model, |model| {
        let out = Out::new(count, "count")?;
        let nodes = model.count(ItemKind::Node);
        ensure!(
            (-1..nodes as i32).contains(&node),
            OutOfRange,
            "node is {node}, but there are {nodes} nodes"
        );
        let node = u32::try_from(node).ok();
        let total = model.triangle_count(node)?;
        let wanted = if corners.is_null() { 0 } else { total.min(capacity as usize) };
        let size = size_of::<[[f32; 3]; 3]>();
        let mut room = args::bytes_mut(corners.cast(), wanted.saturating_mul(size), "corners")?
            .chunks_exact_mut(size);
        if wanted > 0 {
            model.visit_triangles(node, |triangle| {
                if let Some(place) = room.next() {
                    place.copy_from_slice(bytemuck::bytes_of(&triangle.map(<[f32; 3]>::from)));
                }
            })?;
        }
        out.write(total as u32);
        Ok(())
    })
}
