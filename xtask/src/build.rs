//! Builds the library, and the C, C++ and Pascal programs that use it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::{
    bindings, cmake, cross, sdk,
    shell::{cargo_target, copy, run},
    target::{Target, WINDOWS_32, WINDOWS_64},
};

/// On Linux the file has the soname, and the plain name links to it.
fn install(built: &Path, to: &Path) -> Result<()> {
    #[cfg(unix)]
    if to.extension().is_some_and(|extension| extension == "so") {
        let real = to.with_extension(format!("so.{}", bindings::API_VERSION));
        copy(built, &real)?;
        if !to.is_symlink() {
            _ = std::fs::remove_file(to);
            std::os::unix::fs::symlink(real.file_name().unwrap_or_default(), to)?;
        }
        return Ok(());
    }
    copy(built, to)
}

/// Builds a package by itself, so that it has only its own dependencies' features, and gives its library.
fn package(target: &Target, name: &str, flags: &[&str]) -> Result<PathBuf> {
    run(cross::cargo_for(target, "build")?.args(["-p", name]).args(flags))?;
    let triple = if target.is_foreign() { target.triple.as_str() } else { "" };
    let folder = cargo_target()?.join(triple).join(target.profile());
    Ok(folder.join(target.library_name(&name.replace('-', "_"))))
}

/// The library without the development loader.
pub fn library_alone(target: &Target) -> Result<()> {
    // There are no examples. Asking for them gives each dependency the features that it has in the tests, which then
    // need not compile it again.
    let as_in_tests: &[&str] = if target.is_quick { &["--lib", "--examples"] } else { &[] };
    let built = package(target, "kakan", &[target.features(), as_in_tests].concat())?;
    install(&built, &target.library())
}

/// The library and the development loader.
pub fn library(target: &Target) -> Result<()> {
    let loader = target.library().with_file_name("dev").join(target.library_name("kakan"));
    install(&package(target, "kakan-loader", &[])?, &loader)?;
    library_alone(target)
}

/// Builds the samples of these names, or all if there is none. The library must have been built.
pub fn samples(target: &Target, names: &[&str]) -> Result<()> {
    sdk::write_files(target)?;
    cmake::build(target, "samples", "samples", names)
}

/// The small build has no samples and no tool, which would need a C++ compiler.
pub fn dist(target: &Target) -> Result<()> {
    library(target)?;
    if target.is_small { sdk::write_files(target) } else { samples(target, &[]) }
}

pub fn hosts(target: &Target) -> Result<()> {
    dist(target)?;
    cmake::build(
        target,
        if target.is_windows() { "tests/hosts/windows" } else { "tests/hosts" },
        "hosts",
        &[],
    )?;
    let others = if target.is_windows() || target.is_foreign() {
        &[][..]
    } else {
        &[WINDOWS_64, WINDOWS_32]
    };
    for target in others.iter().copied().map(Target::of).chain([target.clone()]) {
        cross::add_rust(&target)?;
        bindings::write_layout_tables(&target.folder("layout"))?;
        cmake::build(&target, "tests/layout", "layout", &[])?;
    }
    Ok(())
}
