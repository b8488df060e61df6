use super::{File, check_files};

const LIB: &str = "//! The rows.\n\nmod base;\n\nmod frame;\nmod gpu;\n\nmod features;\n\n\
                   #[cfg(test)]\nmod context;\n";
const GOOD_FILES: [(&str, &str); 8] = [
    ("base/error.rs", ""),
    ("base/handle.rs", "use crate::error::Result;"),
    ("gpu/mod.rs", "use crate::{frame::Plan, handle};"),
    ("features/services.rs", "use crate::frame::Visual;"),
    ("features/text/mod.rs", ""),
    ("features/tiles/mod.rs", "use crate::features::Services;"),
    ("features/worlds/mod.rs", "use super::tiles; const KIND: Kind = Kind::World;"),
    ("context/feature_list.rs", "use crate::features::{tiles, worlds};"),
];

/// What the check says of a good tree with this one file more.
fn failure(path: &str, text: &str) -> Option<String> {
    let files = GOOD_FILES.into_iter().chain([(path, text)]);
    let files: Vec<File> =
        files.map(|(path, text)| File { path: path.into(), text: text.into() }).collect();
    check_files(LIB, &files).err().map(|error| error.to_string())
}

#[track_caller]
fn assert_fails(path: &str, text: &str, cause: &str) {
    let failure = failure(path, text).unwrap_or_else(|| panic!("this passed in {path}: {text}"));
    assert!(failure.contains(cause), "{failure}");
}

#[test]
fn imports_that_run_one_way_and_everyday_words_pass() {
    for (path, text) in [
        ("context/mod.rs", "use crate::{context::a, features::{text, Feature}, gpu::*};"),
        ("context/a.rs", "#[cfg(test)]\nmod tests { use crate::features::worlds; }"),
        ("frame/a.rs", "use crate::{frame::{a, context}}; // As crate::context does."),
        ("frame/a.rs", "use super::context;"),
        ("frame/a.rs", "/// The model matrix, to world space, is volatile. Configure Kind::Mesh."),
    ] {
        assert_eq!(failure(path, text), None);
    }
}

#[test]
fn an_import_from_a_later_row_fails() {
    for (path, text) in [
        ("frame/a.rs", "use crate::context;"),
        ("frame/a.rs", "use crate::{\n    error::{a as b, c::*}, // Why.\n    context::*,\n};"),
        ("frame/a.rs", "fn a() { $crate::context::b() }"),
        ("frame/mod.rs", "use super::context;"),
        ("frame/a.rs", "use super::{b, super::context};"),
        ("base/os/mod.rs", "use crate::context;"),
    ] {
        assert_fails(path, text, "imports context, which is of a later row");
    }
    assert_fails("stray.rs", "", "src/lib.rs lacks stray.rs");
}

#[test]
fn a_circle_within_a_row_fails() {
    assert_fails("frame/a.rs", "use crate::gpu;", "circle: frame → gpu, gpu → frame");
    assert_fails("base/error/a.rs", "use crate::handle;", "base::error → base::handle");
    assert_fails("features/tiles/a.rs", "use super::super::worlds;", "tiles → features::worlds");
    assert_fails("features/feature.rs", "use super::tiles;", "features → features::tiles");
}

#[test]
fn a_feature_that_names_the_context_fails() {
    assert_fails("features/tiles/a.rs", "use crate::context::Context;", "names the context");
    assert_fails("features/feature.rs", "use super::super::context;", "names the context");
}

#[test]
fn a_core_file_that_names_a_feature_fails() {
    for (path, text, name) in [
        ("frame/a.rs", "const MAX_TILES: u32 = 1;", "tiles"),
        ("frame/a.rs", "struct AnyTileMap;", "tile"),
        ("gpu/a.frag", "// For terrain.", "terrain"),
        ("frame/a.rs", "if kind == Kind::World {}", "Kind::World"),
    ] {
        assert_fails(path, text, &format!("is of the core, but names a feature: {name}"));
    }
    assert_fails("frame/a.rs", "use crate::features::worlds;", "imports features::worlds");
}

#[test]
fn a_feature_that_the_context_names_outside_its_list_fails() {
    assert_fails("context/a.rs", "use crate::features::{Feature, tiles::Map};", "may: tiles");
    assert_fails("context/a.rs", "match kind { Kind::World => {} }", "may: Kind::World");
}
