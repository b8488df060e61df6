use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;

fn positions(model: &Model) -> Vec<[f32; 3]> {
    let rig = Rig::new(model.import().unwrap().rig).unwrap();
    corners(&rig, "slide", 1.0).iter().map(|corner| corner.position).collect()
}

#[test]
fn meshes_follow_their_nodes_and_their_skins() {
    let carried = [[8.0, 0.0, 10.0], [6.0, 2.0, 10.0], [6.0, 0.0, 12.0]];
    let lowered = carried.map(|[x, y, z]| [x, y - 2.0, z]);
    assert_eq!(positions(&Model::new()), [carried, lowered].concat());
    let all = Model::new().with("/scenes", json!([]));
    assert_eq!(positions(&all), [carried, lowered, carried].concat());
    let chosen = Model::new().with("/scenes", json!([{}, {"nodes": [3]}])).with("/scene", json!(1));
    assert_eq!(positions(&chosen), lowered);
}

#[test]
fn the_material_gives_colours_an_image_and_two_numbers() {
    let Imported { rig, png, metalness, roughness } = Model::new().import().unwrap();
    let colors: Vec<_> = rig.vertices[2..].iter().map(|vertex| vertex.color).collect();
    assert_eq!(colors, [[255; 4], [255, 0, 0, 102], [0, 51, 0, 102], [0, 0, 255, 102]]);
    assert_eq!((png.as_deref(), metalness, roughness), (Some(PNG), 1.0, 0.25));
    assert_eq!(Model::new().with("/images/0/bufferView", json!(0)).import().unwrap().png, None);
}

#[test]
fn strips_fans_and_mirrored_nodes_keep_their_facing() {
    let mut model = Model::new().with("/scenes/0/nodes", json!([0]));
    let indices = model.accessor(&[0_u16, 1, 2, 0], 5123, "SCALAR");
    model = model.with("/meshes/1/primitives/0/indices", json!(indices));
    let indices = |mode: u32, scale: i32| {
        let model = model.clone().with("/meshes/1/primitives/0/mode", json!(mode));
        model.with("/nodes/1/scale", json!([scale, 1, 1])).import().unwrap().rig.indices
    };
    assert_eq!(indices(5, 1), [0, 1, 2, 1, 0, 2]);
    assert_eq!(indices(6, 1), [1, 2, 0, 2, 0, 0]);
    assert_eq!(indices(4, -1), [0, 2, 1]);
    assert!(indices(1, 1).is_empty());
}

#[test]
fn a_vertex_keeps_its_four_heaviest_joints() {
    let mut model = Model::new();
    let weights = model.accessor(&[[0.1_f32, 0.4, 0.3, 0.2]; 3], 5126, "VEC4");
    let joints = model.accessor(&[[0_u8; 4]; 3], 5121, "VEC4");
    let attributes = &mut model.json["meshes"][0]["primitives"][0]["attributes"];
    (attributes["JOINTS_1"], attributes["WEIGHTS_1"]) = (json!(joints), json!(weights));
    assert_eq!(model.import().unwrap().rig.vertices[3].weights, [1.0, 0.2, 0.4, 0.3]);
}

#[test]
fn a_text_file_has_data_uris_or_side_files() {
    let model = Model::new();
    let folder = tempfile::tempdir().unwrap();
    let open = |buffer: &str, folder| {
        let model = model.clone().with("/buffers/0/uri", json!(buffer));
        let image = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(PNG));
        let model = model.with("/images/0", json!({"uri": image}));
        let text = format!("\u{feff}{}", model.json);
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(import(&utf16, folder), import(text.as_bytes(), folder));
        import(text.as_bytes(), folder).map_err(|error| error.code())
    };
    let wanted = Ok(model.import().unwrap());
    let data =
        format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(&model.binary));
    assert_eq!(open(&data, None), wanted);
    std::fs::write(folder.path().join("a é 5%.bin"), &model.binary).unwrap();
    assert_eq!(open("a%20%C3%A9 5%.bin", Some(folder.path())), wanted);
    assert_eq!(open("other.bin", Some(folder.path())), Err(Code::File));
    assert_eq!(open("other.bin", None), Err(Code::File));
    assert_eq!(open("file:other.bin", Some(folder.path())), Err(Code::Unsupported));
}

#[test]
fn an_integer_may_be_written_as_a_decimal() {
    let with = |count: f64| {
        let model = Model::new().with("/nodes/3/mesh", json!(0.0));
        model.with("/accessors/0/count", json!(count)).import().map_err(|error| error.code())
    };
    assert_eq!(with(3.0), Ok(Model::new().import().unwrap()));
    assert_eq!(with(3.5), Err(Code::ModelBroken));
}
