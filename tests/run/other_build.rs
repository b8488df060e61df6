//! A second build of the library, for the hot swap: the same source, with a few changes.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use crate::support::root;

const FAULT: &str = r#"std::env::var("OTHER_BUILD_FAULT").unwrap_or_default()"#;

/// Each is a file, a piece of it, and what replaces that. `@` stands for the piece.
fn changes() -> Vec<(&'static str, &'static str, String)> {
    vec![
        // Under the same name it would share its build script with kakan, which Cargo would then build again.
        ("Cargo.toml", "name = \"kakan\"", "name = \"kakan-other\"".into()),
        ("Cargo.toml", "[[test]]\nname = \"run\"\nharness = false", String::new()),
        ("Cargo.toml", "members = [", "members = [] # ".into()),
        // Other layouts.
        (
            "src/frame/recorder/mod.rs",
            "pub struct Recorder {",
            "#[repr(C)] @ _first: [u64; 9],".into(),
        ),
        ("src/frame/recording.rs", "pub struct Run {", "#[repr(C, align(64))] @".into()),
        ("src/resources/texture.rs", "pub struct TextureShape {", "#[repr(C, align(32))] @".into()),
        (
            "src/features/tiles/grid/chunk.rs",
            "pub struct Chunk {",
            "#[repr(C, align(1024))] @".into(),
        ),
        // Other behaviour.
        ("src/frame/recorder/mod.rs", "there is no pushed state", "in the other build, @".into()),
        // Faults that a test can switch on.
        (
            "src/ffi/exports/library.rs",
            "major_version == HANDOVER_VERSION",
            format!("@ && {FAULT} != \"version\""),
        ),
        (
            "src/features/tiles/visual.rs",
            "let blocks = ",
            format!("if {FAULT} == \"panic\" {{ std::panic::resume_unwind(Box::new(())) }} @"),
        ),
        (
            "src/resources/shaders.rs",
            "pub fn new(label: &str, source: Source) -> Self {",
            format!(
                "@ let source = if {FAULT} == \"shader\" && label == \"tile\" {{ Source::built_in(\"\", \"\") }} else {{ source }};"
            ),
        ),
    ]
}

fn copy(name: &Path, to: &Path) {
    let from = root().join(name);
    let to_path = to.join(name);
    if from.is_dir() {
        fs::create_dir_all(&to_path).unwrap();
        for old in fs::read_dir(to_path).unwrap().map(Result::unwrap) {
            if !from.join(old.file_name()).exists() {
                fs::remove_file(old.path()).or_else(|_| fs::remove_dir_all(old.path())).unwrap();
            }
        }
        return fs::read_dir(from)
            .unwrap()
            .for_each(|entry| copy(&name.join(entry.unwrap().file_name()), to));
    }
    let mut text = fs::read_to_string(from).unwrap();
    for (_, piece, new) in changes().into_iter().filter(|change| name == Path::new(change.0)) {
        assert!(text.contains(piece), "{name:?} no longer has {piece:?}");
        text = text.replacen(piece, &new.replace('@', piece), 1);
    }
    if fs::read_to_string(&to_path).ok().as_ref() != Some(&text) {
        fs::write(to_path, text).unwrap();
    }
}

pub fn path() -> &'static Path {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    BUILT.get_or_init(|| {
        let source = root().join("target/other-build");
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
        fs::create_dir_all(&source).unwrap();
        ["Cargo.toml", "Cargo.lock", "build.rs", "src"]
            .iter()
            .for_each(|name| copy(Path::new(name), &source));
        // In the same target folder, so that only kakan itself is compiled again.
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["rustc", "--release", "--offline", "--lib", "--target-dir"]).arg(target);
        for (name, _) in std::env::vars().filter(|(name, _)| {
            name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
        }) {
            cargo.env_remove(name);
        }
        // The runner has the quick profile's flags, with which the release's glslang would be built again.
        cargo.env_remove("HOST_CXXFLAGS");
        let built = cargo.args(["--", "-Copt-level=1"]).current_dir(source).output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        target.join("release").join(libloading::library_filename("kakan_other"))
    })
}

/// Has the program run on the development loader, which watches a library in `folder`.
pub fn prepare(command: &mut Command, folder: &Path) {
    let name = libloading::library_filename("kakan");
    let lib = root().join("target/dist/lib");
    fs::copy(lib.join(&name), folder.join(&name)).unwrap();
    command.env("LD_LIBRARY_PATH", lib.join("dev")).env("KAKAN_LIBRARY", folder.join(&name));
    command.env("THIS_BUILD", lib.join(name)).env("OTHER_BUILD", path());
}
