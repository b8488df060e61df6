//! Runs CMake.

use std::{env, path::Path, process::Command};

use anyhow::{Context, Result};

use crate::{
    cross,
    shell::{metadata, output, quietly, root, run},
    target::Target,
};

/// Visual Studio brings one, but puts it on the path only in its own prompt.
pub fn command() -> Command {
    let of_visual_studio = || {
        let folder = env::var_os("ProgramFiles(x86)")?;
        output(Command::new("cmake").arg("--version")).err()?;
        let ask = Path::new(&folder).join(r"Microsoft Visual Studio\Installer\vswhere.exe");
        let args = ["-latest", "-products", "*", "-utf8", "-find", r"Common7\**\cmake.exe"];
        Some(output(Command::new(ask).args(args)).ok()?.lines().next()?.to_owned())
    };
    Command::new(of_visual_studio().unwrap_or("cmake".into()))
}

/// Sources that crates hold: CMake's variable, the crate, and the folder in it.
const SOURCES: [(&str, &str, &str); 2] = [
    // For the tool, and for the samples on Windows, which has no package of it.
    ("GLFW_SOURCE", "glfw-sys", "glfw"),
    // For the tests, beside the system's older version.
    ("IMGUI_SOURCE", "dear-imgui-sys", "third-party/cimgui/imgui"),
];

fn define_sources(configure: &mut Command) -> Result<()> {
    let packages = metadata()?;
    for (variable, name, folder) in SOURCES {
        let package = packages.iter().find(|package| package.name == name);
        let path =
            package.with_context(|| format!("no {name}"))?.manifest_path.with_file_name(folder);
        configure.arg(format!("-D{variable}={}", path.display()).replace('\\', "/"));
    }
    Ok(())
}

/// Builds the project in `source`, in the target's `folder`: these of its goals, or all if there is none.
pub fn build(target: &Target, source: &str, folder: &str, goals: &[&str]) -> Result<()> {
    eprintln!("    Building {source} for {}", target.triple);
    let build = target.folder(folder);
    let dist = target.dist().display().to_string();
    let mut configure = command();
    configure.arg("-S").arg(root().join(source)).arg("-B").arg(&build);
    cross::configure_cmake(&mut configure, target)?;
    configure.args([
        format!("-DKAKAN_DIST={}", dist.replace('\\', "/")),
        format!("-DKAKAN_TRIPLE={}", target.triple),
        "-DCMAKE_BUILD_TYPE=Release".into(),
        // Progress is then shown only for what is really compiled.
        "-DCMAKE_TARGET_MESSAGES=OFF".into(),
        "--no-warn-unused-cli".into(),
    ]);
    define_sources(&mut configure)?;
    let mut make = command();
    if !cfg!(windows) && output(Command::new("ccache").arg("--version")).is_ok() {
        configure.args(["C", "CXX"].map(|each| format!("-DCMAKE_{each}_COMPILER_LAUNCHER=ccache")));
        let allowed = "pch_defines,time_macros,include_file_mtime,include_file_ctime";
        make.env("CCACHE_BASEDIR", root()).env("CCACHE_SLOPPINESS", allowed);
    }
    let jobs = std::thread::available_parallelism()?.to_string();
    quietly(&mut configure)?;
    make.arg("--build").arg(build).args(["--config", "Release", "--parallel", &jobs]);
    run(make.args(goals.iter().flat_map(|goal| ["--target", goal])))
}
