//! Builds the library, and the C, C++ and Pascal programs that use it.

use std::path::Path;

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

/// The library and the development loader.
pub fn library(target: &Target) -> Result<()> {
    let triple = if target.is_foreign() { target.triple.as_str() } else { "" };
    let built = cargo_target()?.join(triple).join("release");
    let loader = target.library().with_file_name("dev").join(target.library_name("kakan"));
    // One by one, so that each has only its own dependencies' features.
    run(cross::cargo_for(target, "build")?.args(["-p", "kakan-loader"]))?;
    install(&built.join(target.library_name("kakan_loader")), &loader)?;
    run(cross::cargo_for(target, "build")?.args(["-p", "kakan"]).args(target.features()))?;
    install(&built.join(target.library_name("kakan")), &target.library())
}

/// The small build has no samples and no tool, which would need a C++ compiler.
pub fn dist(target: &Target) -> Result<()> {
    library(target)?;
    sdk::write_files(target)?;
    if target.is_small { Ok(()) } else { cmake::build(target, "samples", "samples") }
}

pub fn hosts(target: &Target) -> Result<()> {
    dist(target)?;
    cmake::build(
        target,
        if target.is_windows() { "tests/hosts/windows" } else { "tests/hosts" },
        "hosts",
    )?;
    let others = if target.is_windows() || target.is_foreign() {
        &[][..]
    } else {
        &[WINDOWS_64, WINDOWS_32]
    };
    for target in others.iter().copied().map(Target::of).chain([target.clone()]) {
        cross::add_rust(&target)?;
        bindings::write_layout_tables(&target.folder("layout"))?;
        cmake::build(&target, "tests/layout", "layout")?;
    }
    Ok(())
}
