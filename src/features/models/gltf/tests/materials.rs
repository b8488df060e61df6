use super::*;
use crate::shading::pbr::{BASE_MAP, TANGENT};

/// Only the skinned triangle, which has the material.
fn painted() -> Model {
    Model::new().with("/nodes/1/mesh", Value::Null)
}

#[test]
fn a_picture_that_several_materials_use_is_decoded_once() {
    let model = Model::new().with("/textures", json!([{"source": 0}, {"source": 0, "sampler": 0}]));
    let model = model.with("/samplers", json!([{"wrapS": 33071}]));
    let [first, second] = [0, 1].map(|index| json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": index}}, "emissiveTexture": {"index": 0}}));
    let model = model
        .with("/materials", json!([first, second]))
        .with("/meshes/1/primitives/0/material", json!(1));
    let imported =
        model.with("/meshes/1/primitives/0/attributes/TEXCOORD_0", json!(8)).import().unwrap();
    assert_eq!(imported.pictures.len(), 1);
    assert_eq!(*imported.pictures[0].pixels, [255, 0, 0, 255]);
    let [first, second] = [0, 1].map(|at| imported.asset.materials[at].maps[BASE_MAP].unwrap());
    assert_ne!(first.sampling.wrap, second.sampling.wrap);
}

/// The extension's own example: a quarter turn and half the size show the lower left quarter.
#[test]
fn texture_coordinates_are_scaled_turned_and_then_moved() {
    let transform = json!({"KHR_texture_transform": {"offset": [0, 1], "rotation": std::f32::consts::FRAC_PI_2, "scale": [0.5, 0.25]}});
    let model =
        painted().with("/materials/0/pbrMetallicRoughness/baseColorTexture/extensions", transform);
    let found = attribute::<2>(&model.import().unwrap(), 0, "a_texcoord");
    for (found, wanted) in found.into_iter().zip([[0.0, 1.0], [0.0, 0.5], [0.25, 1.0]]) {
        assert!(
            glam::Vec2::from(found).abs_diff_eq(wanted.into(), 1e-6),
            "{found:?} is not {wanted:?}"
        );
    }
}

#[test]
fn missing_normals_are_flat_and_missing_tangents_follow_u() {
    let model = painted().with("/materials/0/normalTexture", json!({"index": 0}));
    let imported = model.import().unwrap();
    let normal = Vec3A::ONE.normalize();
    for found in attribute::<3>(&imported, 0, "a_normal") {
        assert!(normal.abs_diff_eq(found.into(), 1e-6));
    }
    for [x, y, z, side] in attribute::<4>(&imported, 0, TANGENT) {
        let tangent = Vec3A::new(x, y, z);
        assert!(tangent.abs_diff_eq((Vec3A::Y - Vec3A::X).normalize(), 1e-5));
        // A normal map's green points to where V falls, and V rises toward Z.
        assert!((normal.cross(tangent) * side).z < 0.0);
    }
}

#[test]
fn an_unknown_extension_that_is_not_required_is_one_warning() {
    let model =
        Model::new().with("/extensionsUsed", json!(["KHR_materials_unlit", "ACME_holograms"]));
    let model = model
        .with("/nodes/0/extensions", json!({"ACME_holograms": 1}))
        .with("/nodes/1/extensions", json!({"ACME_holograms": 2}));
    let warnings = model.import().unwrap().warnings;
    assert!(warnings.len() == 1 && warnings[0].message().contains("ACME_holograms"));
}
