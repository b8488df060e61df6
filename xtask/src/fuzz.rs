//! Builds the targets of `tests/fuzz` for libFuzzer, and runs one.

mod seeds;

use std::{env, fs, path::PathBuf, process::Command};

use anyhow::{Result, ensure};

use crate::shell::{cargo, cargo_target, copy, output, root, run, write_if_changed};

const IMPORTERS: [&str; 8] =
    ["snapshot", "image", "tiled", "level", "font", "gltf", "cells", "edits"];
const SHADERS: [&str; 3] = ["shader", "compiler", "spirv"];

/// The importers run on the null backend, so they need not wait for glslang to build.
const WITHOUT_BACKENDS: [&str; 2] =
    ["--no-default-features", "--features=tiled,images,gltf,fonts,simplify,timeline"];

/// What tells libFuzzer which branches an input took, and what it compared.
const COVERAGE: &str = "--cfg=fuzzing -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares";

/// Each finding means another build. Other crates wrap on overflow, as they do in a release.
const PROFILE: &str = "
[profile.fuzz]
inherits = \"release\"
opt-level = 1

[profile.fuzz.package.kakan]
debug-assertions = true
overflow-checks = true
incremental = true
";

/// A program cannot link a `cdylib`, and a second crate type would have every test run build the
/// library once more. So the fuzzer gets a package of its own, made from the library's.
fn write_package() -> Result<PathBuf> {
    let folder = root().join("target/fuzz");
    let mut manifest = fs::read_to_string(root().join("Cargo.toml"))?;
    let path = |file: &str| format!("path = {:?}", root().join(file));
    let program = format!("[[bin]]\nname = \"fuzz\"\n{}", path("tests/fuzz/libfuzzer.rs"));
    for (old, new) in [
        ("crate-type = [\"cdylib\"]", path("src/lib.rs").as_str()),
        ("[[test]]\nname = \"run\"\nharness = false", &program),
        ("[dev-dependencies]", "[target.'cfg(all())'.dependencies]\nlibfuzzer-sys = \"0.4\""),
        ("members = [", "members = [] # "),
    ] {
        ensure!(manifest.contains(old), "Cargo.toml no longer has {old:?}");
        manifest = manifest.replacen(old, new, 1);
    }
    write_if_changed(&folder.join("Cargo.toml"), (manifest + PROFILE).as_bytes())?;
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

fn has_address_sanitizer() -> Result<bool> {
    let libraries = output(Command::new("rustc").args(["--print", "target-libdir"]))?;
    let mut files = fs::read_dir(libraries)?.flatten();
    Ok(files.any(|file| file.file_name().to_string_lossy().contains("_rt.asan.")))
}

/// Gives the program's path.
fn build(needs_backends: bool) -> Result<PathBuf> {
    // Naming the machine keeps the flags away from build scripts and macros.
    let host = output(Command::new("rustc").args(["--print", "host-tuple"]))?;
    let built = cargo_target()?.join("fuzzer");
    let mut command = cargo();
    command.args(["build", "--profile=fuzz", "--bin=fuzz", "--target", &host]);
    command.arg("--target-dir").arg(&built).current_dir(write_package()?);
    if !needs_backends {
        command.args(WITHOUT_BACKENDS);
    }
    // The only C is zstd's. GCC cannot instrument it for libFuzzer.
    command.env("CC", "clang");
    if has_address_sanitizer()? {
        // The stable compiler comes with the runtime, but takes the flag only with this variable.
        command.env("RUSTC_BOOTSTRAP", "1");
        command.env("RUSTFLAGS", format!("{COVERAGE} -Zsanitizer=address"));
        command.env("CFLAGS", "-fsanitize=fuzzer-no-link,address");
    } else {
        eprintln!("This toolchain has no AddressSanitizer, so the fuzzer runs without it");
        command.env("RUSTFLAGS", COVERAGE).env("CFLAGS", "-fsanitize=fuzzer-no-link");
    }
    run(&mut command)?;
    Ok(built.join(host).join("fuzz/fuzz"))
}

/// `flags` are libFuzzer's.
pub fn fuzz(target: &str, flags: &[String]) -> Result<()> {
    let all = [&IMPORTERS[..], &SHADERS].concat();
    ensure!(all.contains(&target), "{target:?} is none of {}", all.join(", "));
    let program = build(SHADERS.contains(&target) || env::var_os("KAKAN_BACKEND").is_some())?;
    let [corpus, findings] =
        ["corpus", "findings"].map(|name| root().join("target/fuzz").join(name).join(target));
    fs::create_dir_all(&corpus)?;
    fs::create_dir_all(&findings)?;
    let mut command = Command::new(program);
    command.arg(corpus).args(seeds::folders(target)?);
    command.args(["-max_total_time=300", "-timeout=20", "-rss_limit_mb=4096"]);
    // Real files are slow, and would otherwise take most of the time.
    command.args(["-entropic_scale_per_exec_time=1", "-print_final_stats=1"]);
    command.arg(format!("-artifact_prefix={}/", findings.display())).args(flags);
    run(command.env("KAKAN_FUZZ", target).current_dir(findings))
}
