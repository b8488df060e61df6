//! Builds the library, and the C, C++ and Pascal programs that use it.

use std::{
    env::consts::{DLL_PREFIX, DLL_SUFFIX},
    path::PathBuf,
    process::Command,
};

use anyhow::{Context, Result, ensure};

use crate::{
    bindings,
    shell::{self, cargo, cargo_target, copy, root, run},
};

/// Gives the library's path in `target/dist`.
pub fn library() -> Result<PathBuf> {
    run(cargo().args(["build", "--release", "-p", "kakan"]))?;
    let name = format!("{DLL_PREFIX}kakan{DLL_SUFFIX}");
    let path = shell::dist().join("lib").join(&name);
    copy(&cargo_target()?.join("release").join(name), &path)?;
    Ok(path)
}

/// Says nothing unless it fails.
fn quietly(command: &mut Command) -> Result<()> {
    let output = command.output().context("cannot start cmake")?;
    let text = [output.stdout, output.stderr].concat();
    ensure!(output.status.success(), "cmake failed:\n{}", String::from_utf8_lossy(&text));
    Ok(())
}

fn cmake(source: &str, build: &str) -> Result<()> {
    eprintln!("    Building {source}");
    let build = root().join("target").join(build);
    let dist = format!("-DKAKAN_DIST={}", shell::dist().display());
    quietly(
        Command::new("cmake")
            .arg("-S")
            .arg(root().join(source))
            .arg("-B")
            .arg(&build)
            .args([&dist, "-DCMAKE_BUILD_TYPE=Release"]),
    )?;
    let jobs = std::thread::available_parallelism()?.to_string();
    quietly(Command::new("cmake").arg("--build").arg(build).args([
        "--config",
        "Release",
        "--parallel",
        &jobs,
    ]))
}

pub fn dist() -> Result<()> {
    library()?;
    for name in ["include", "bindings", "LICENSE-MIT", "LICENSE-APACHE"] {
        copy(&root().join(name), &shell::dist().join(name))?;
    }
    cmake("samples", "samples")
}

pub fn hosts() -> Result<()> {
    dist()?;
    bindings::write_layout_programs(&root().join("target/hosts/layout"))?;
    cmake("tests/hosts", "hosts")
}
