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

/// Gives the library's path in `target/dist`. The development loader has the same name, in `dev`.
pub fn library() -> Result<PathBuf> {
    let (name, lib) = (format!("{DLL_PREFIX}kakan{DLL_SUFFIX}"), shell::dist().join("lib"));
    // One by one, so that each has only its own dependencies' features.
    for (package, to) in [("kakan-loader", lib.join("dev").join(&name)), ("kakan", lib.join(&name))]
    {
        run(cargo().args(["build", "--release", "-p", package]))?;
        let built = format!("{DLL_PREFIX}{}{DLL_SUFFIX}", package.replace('-', "_"));
        copy(&cargo_target()?.join("release").join(built), &to)?;
    }
    Ok(lib.join(name))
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
    for name in ["include", "bindings/cpp", "bindings/pascal", "LICENSE-MIT", "LICENSE-APACHE"] {
        copy(&root().join(name), &shell::dist().join(name))?;
    }
    cmake("samples", "samples")
}

pub fn hosts() -> Result<()> {
    dist()?;
    bindings::write_layout_programs(&root().join("target/hosts/layout"))?;
    cmake("tests/hosts", "hosts")
}
