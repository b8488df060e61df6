use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;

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
fn strips_fans_and_loops_become_lists() {
    let mut model =
        Model::new().with("/scenes/0/nodes", json!([4])).with("/nodes/4", json!({"mesh": 1}));
    let indices = model.accessor(&[0_u16, 1, 2, 0], 5123, "SCALAR");
    model = model.with("/meshes/1/primitives/0/indices", json!(indices));
    let indices = |mode: u32| {
        let corners = positions(&model.clone().with("/meshes/1/primitives/0/mode", json!(mode)));
        Vec::from_iter(
            corners.iter().map(|corner| corner.iter().position(|&each| each == 1.0).unwrap()),
        )
    };
    let wanted: [&[usize]; 7] = [
        &[0, 1, 2, 0],
        &[0, 1, 2, 0],
        &[0, 1, 1, 2, 2, 0, 0, 0],
        &[0, 1, 1, 2, 2, 0],
        &[0, 1, 2],
        &[0, 1, 2, 1, 0, 2],
        &[1, 2, 0, 2, 0, 0],
    ];
    assert_eq!([0, 1, 2, 3, 4, 5, 6].map(indices), wanted);
}

#[test]
fn a_vertex_follows_all_of_its_eight_joints() {
    let mut model =
        Model::new().with("/scenes/0/nodes", json!([0, 3])).with("/nodes/1/mesh", Value::Null);
    let weights = model.accessor(&[[0.125_f32; 4]; 3], 5126, "VEC4");
    let joints = [0_u8, 1].map(|joint| model.accessor(&[[joint; 4]; 3], 5121, "VEC4"));
    model.json["meshes"][0]["primitives"][0]["attributes"] = json!({
        "POSITION": 0, "JOINTS_0": joints[0], "WEIGHTS_0": weights, "JOINTS_1": joints[1], "WEIGHTS_1": weights,
    });
    // Only the second joint lowers it, by 2.
    assert_eq!(positions(&model), [[8.0, -1.0, 10.0], [6.0, 1.0, 10.0], [6.0, -1.0, 12.0]]);
}

#[test]
fn morph_weights_come_from_the_mesh_the_node_or_a_clip() {
    let mut model =
        Model::new().with("/scenes/0/nodes", json!([4])).with("/nodes/4", json!({"mesh": 1}));
    model = model.with("/meshes/1/primitives/0/targets", json!([{"POSITION": 0}]));
    let reach = |model: &Model| positions(model)[0][0];
    assert_eq!(reach(&model), 1.0);
    model = model.with("/meshes/1/weights", json!([0.5]));
    assert_eq!(reach(&model), 1.5);
    model = model.with("/nodes/4/weights", json!([2]));
    assert_eq!(reach(&model), 3.0);
    // Half way from 0 to 2.
    model = model.with("/animations/0/samplers/0/output", json!(4));
    assert_eq!(
        reach(
            &model.with("/animations/0/channels/0/target", json!({"node": 4, "path": "weights"}))
        ),
        2.0
    );
}

#[test]
fn a_text_file_has_data_uris_or_side_files() {
    let model = Model::new();
    let folder = tempfile::tempdir().unwrap();
    let open = |buffer: &str, folder| {
        let model = model.clone().with("/buffers/0/uri", json!(buffer));
        let image = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png()));
        let model = model.with("/images/0", json!({"uri": image}));
        let text = format!("\u{feff}{}", model.json);
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let [wide, narrow] = [&utf16, text.as_bytes()].map(|file| {
            import(file, folder, None, Default::default())
                .map(|found| corners(found, "slide", 1.0))
                .map_err(|error| error.code())
        });
        assert_eq!(wide, narrow);
        narrow
    };
    let wanted = Ok(positions(&model));
    let data =
        format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(&model.binary));
    assert_eq!(open(&data, None), wanted);
    std::fs::write(folder.path().join("a é 5%.bin"), &model.binary).unwrap();
    assert_eq!(open("a%20%C3%A9 5%.bin", Some(folder.path())), wanted);
    assert_eq!(open("other.bin", Some(folder.path())), Err(Code::File));
    assert_eq!(open("other.bin", None), Err(Code::File));
    for elsewhere in [
        "file:other.bin",
        "https://example.invalid/a.bin",
        "//example.invalid/a.bin",
        "\\\\example.invalid\\a.bin",
    ] {
        assert_eq!(open(elsewhere, Some(folder.path())), Err(Code::Unsupported), "{elsewhere}");
    }
}

#[test]
fn an_integer_may_be_written_as_a_decimal() {
    let with = |count: f64| {
        let model = Model::new().with("/nodes/3/mesh", json!(0.0));
        model
            .with("/accessors/0/count", json!(count))
            .import()
            .map(|found| corners(found, "slide", 1.0))
            .map_err(|error| error.code())
    };
    assert_eq!(with(3.0), Ok(positions(&Model::new())));
    assert_eq!(with(3.5), Err(Code::ModelBroken));
}

/// Draco's own encoder packed this grid of 512×512 squares into 1,652 bytes.
#[test]
fn a_flat_plane_loads_however_well_draco_packs_it() {
    let file = include_bytes!("../../../../../tests/files/draco-plane.glb");
    let imported = import(file, None, None, Default::default()).unwrap();
    assert_eq!(imported.asset.primitives[0].mesh.vertex_count(), 6 * 512 * 512);
}
