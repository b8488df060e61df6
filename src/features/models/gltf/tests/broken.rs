use super::*;

#[test]
fn faults_are_named() {
    #[track_caller]
    fn refuses(pointer: &str, value: Value, code: Code, words: &str) {
        let error = Model::new().with(pointer, value).import().err().expect(pointer);
        assert!(error.code() == code && error.message().contains(words), "{error}");
    }
    for name in ["KHR_materials_volume", "ACME_holograms"] {
        refuses(
            "/extensionsRequired",
            json!(["KHR_materials_unlit", name]),
            Code::Unsupported,
            name,
        );
    }
    refuses("/asset/version", json!("1.0"), Code::Unsupported, "version \"1.0\"");
    refuses("/nodes", json!(vec![json!({}); 65_536]), Code::Limit, "65536");
    for (pointer, value, words) in [
        ("/nodes/2/children", json!([0]), "cycle"),
        ("/nodes/3/children", json!([1]), "nodes[1] is a child of both 0 and 3"),
        ("/nodes/1/rotation", json!([0, 0, 0, 0]), "bones[1]: rotation"),
        ("/skins/0/joints", json!([2, 5]), "nodes[5] is used, but there are 5"),
        ("/skins/0/joints", json!([2]), "joint 1, in a skin of 1"),
        ("/skins/0/joints", json!([0, 1, 2]), "3 joints, but 2 matrices"),
        ("/accessors/0/count", json!(4), "do not fit in the 36 bytes"),
        ("/accessors/1/count", json!(2), "2 values for 3 vertices"),
        ("/accessors/7/count", json!(4_000_000), "count is 4000000"),
        ("/accessors/4/count", json!(1), "1 keys need 3 each"),
        ("/bufferViews/6/byteOffset", json!(36), "it changes element 200 of 3"),
        ("/meshes/1/primitives/0/attributes/POSITION", json!(5), "an index is 2, with 2 vertices"),
        ("/bufferViews/0/byteLength", json!(999), "999 bytes from 0"),
    ] {
        refuses(pointer, value, Code::ModelBroken, words);
    }
}

/// Whatever is let through must also make a rig that can be skinned.
fn check_any(file: &[u8]) {
    match import(file, None, None, Default::default()) {
        Ok(imported) => drop(corners(imported, "slide", 1.0)),
        Err(error) => assert!(
            matches!(
                error.code(),
                Code::ModelBroken | Code::ImageBroken | Code::Unsupported | Code::Limit
            ),
            "{error}"
        ),
    }
}

#[test]
fn every_cut_is_refused() {
    let model = Model::new();
    let file = model.glb();
    let code = |result: Result<Imported>| result.err().map(|error| error.code());
    for length in 0..file.len() {
        assert_eq!(
            code(import(&file[..length], None, None, Default::default())),
            Some(Code::ModelBroken),
            "{length}"
        );
    }
    for length in 0..model.binary.len() {
        let cut = Model { binary: model.binary[..length].to_vec(), ..model.clone() };
        assert_eq!(code(cut.import()), Some(Code::ModelBroken), "{length}");
    }
}

#[test]
fn no_changed_byte_panics() {
    let file = Model::new().glb();
    let mut seed = 9_u32;
    for at in 0..file.len() {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        for byte in [0xff, file[at] ^ 1, (seed >> 24) as u8] {
            let mut changed = file.clone();
            changed[at] = byte;
            check_any(&changed);
        }
    }
}

#[test]
fn no_changed_number_panics() {
    fn numbers(value: &Value, pointer: String) -> Vec<String> {
        let below = |key: &dyn std::fmt::Display, value| numbers(value, format!("{pointer}/{key}"));
        match value {
            Value::Object(map) => map.iter().flat_map(|(key, value)| below(key, value)).collect(),
            Value::Array(all) => (0..all.len()).flat_map(|at| below(&at, &all[at])).collect(),
            _ => Vec::from_iter(value.is_number().then_some(pointer)),
        }
    }
    let model = Model::new().with("/bufferViews/0/byteStride", json!(12));
    let model = model.with("/accessors/0/byteOffset", json!(0));
    for pointer in numbers(&model.json, String::new()) {
        for number in [0, 1, 2, 4, 7, 1000, 5120, 5125, 5126, u32::MAX.into(), u64::MAX] {
            check_any(&model.clone().with(&pointer, json!(number)).glb());
        }
    }
}
