//! Runs `cargo fuzz` on a target of `tests/fuzz`.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

use crate::shell::{cargo, cargo_target, copy, output, root, run, write_if_changed};

const TARGETS: [&str; 10] =
    ["snapshot", "image", "tiled", "level", "font", "gltf", "edits", "shader", "compiler", "spirv"];

/// A program cannot link a `cdylib`, and a second crate type would have every test run build the
/// library once more. So the fuzzer gets a package of its own, made from the library's.
fn write_package() -> Result<PathBuf> {
    let folder = root().join("target/fuzz");
    let mut manifest = fs::read_to_string(root().join("Cargo.toml"))?;
    let path = |file: &str| format!("path = {:?}", root().join(file));
    let program = format!("[[bin]]\nname = \"fuzz\"\n{}", path("tests/fuzz/libfuzzer.rs"));
    for (old, new) in [
        ("[lib]", "[package.metadata]\ncargo-fuzz = true\n\n[lib]"),
        ("crate-type = [\"cdylib\"]", &path("src/lib.rs")),
        ("[[test]]\nname = \"run\"\nharness = false", &program),
        ("[dev-dependencies]", "[target.'cfg(all())'.dependencies]\nlibfuzzer-sys = \"0.4\""),
        ("members = [", "members = [] # "),
    ] {
        ensure!(manifest.contains(old), "Cargo.toml no longer has {old:?}");
        manifest = manifest.replacen(old, new, 1);
    }
    // Each finding means another build.
    manifest +=
        "\n[profile.release.package.kakan]\nopt-level = 1\ndebug = false\nincremental = true\n";
    write_if_changed(&folder.join("Cargo.toml"), manifest.as_bytes())?;
    let lock = folder.join("Cargo.lock");
    if !lock.exists() {
        copy(&root().join("Cargo.lock"), &lock)?;
    }
    Ok(folder)
}

/// Has clippy check that package, which nothing else builds.
pub fn lint() -> Result<()> {
    let mut clippy = cargo();
    clippy.args(["clippy", "--release", "--target-dir"]).arg(cargo_target()?);
    run(clippy.args(["--", "--cfg=fuzzing", "-D", "warnings"]).current_dir(write_package()?))
}

/// `flags` are libFuzzer's.
pub fn fuzz(target: &str, flags: &[String]) -> Result<()> {
    ensure!(TARGETS.contains(&target), "{target:?} is none of {}", TARGETS.join(", "));
    if output(cargo().args(["fuzz", "--version"])).is_err() {
        eprintln!("Installing cargo-fuzz");
        run(cargo().args(["install", "--locked", "cargo-fuzz"]))?;
    }
    let folder = write_package()?;
    let corpus = folder.join("corpus").join(target);
    fs::create_dir_all(&corpus)?;
    let own = if target == "compiler" { "shader" } else { target };
    let public = [("image", "textures"), ("tiled", "maps"), ("gltf", "models")]
        .into_iter()
        .find(|each| each.0 == own);
    let public = env::var_os("KAKAN_TEST_DATA").zip(public);
    let mut command = cargo();
    // With no sanitizer it needs no nightly compiler. Overflow checks and debug assertions are on.
    command.args(["fuzz", "run", "fuzz", "--sanitizer=none", "--codegen-units=16", "--fuzz-dir"]);
    command.arg(&folder).arg("--target-dir").arg(cargo_target()?.join("fuzz"));
    command.arg(corpus).arg(root().join("tests/fuzz/inputs").join(own));
    command.args((target == "snapshot").then(|| root().join("tests/frozen/v1/files")));
    command.args(public.map(|(data, (_, name))| Path::new(&data).join(name)));
    command.args(["--", "-max_total_time=300", "-timeout=20", "-rss_limit_mb=4096"]).args(flags);
    run(command.env("KAKAN_FUZZ", target).current_dir(folder))
}
