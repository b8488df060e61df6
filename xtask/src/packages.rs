//! The system packages that each command needs, by their names in Debian and Ubuntu.

use std::process::Command;

use anyhow::{Context, Result};

use crate::shell::run;

pub const SAMPLES: &[&str] = &[
    "g++",
    "make",
    "cmake",
    "fp-compiler",
    "fp-units-rtl",
    "libglfw3-dev",
    "libx11-dev",
    "libvulkan1",
    "mesa-vulkan-drivers",
    "libsdl2-dev",
    "libimgui-dev",
    "pkg-config",
    "libegl1",
    "libegl-mesa0",
    "libgles2",
    "libgl1-mesa-dri",
];
pub const TESTS: &[&str] = &[
    "vulkan-validationlayers",
    "libvulkan-dev",
    "libegl-dev",
    "libgl-dev",
    "libgles-dev",
    "libopengl-dev",
    "xvfb",
    "xdotool",
    "weston",
    "libwayland-dev",
    "wayland-protocols",
];
/// bgfx needs the headers of GL and X11 even where it uses neither.
pub const BENCHES: &[&str] = &[
    "g++",
    "glslang-tools",
    "libgl-dev",
    "libegl-dev",
    "libegl-mesa0",
    "libgl1-mesa-dri",
    "libx11-dev",
    "libvulkan1",
    "mesa-vulkan-drivers",
];

fn output(program: &str, args: &[&str]) -> Option<String> {
    let output = Command::new(program).args(args).output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

pub fn install(packages: &[&str]) -> Result<()> {
    if output("apt-get", &["--version"]).is_none() {
        eprintln!("This needs what Debian calls: {}", packages.join(" "));
        return Ok(());
    }
    let is_installed = |name: &str| {
        output("dpkg-query", &["-W", "-f=${db:Status-Status}\n", name])
            .is_some_and(|status| status.lines().any(|line| line == "installed"))
    };
    let missing: Vec<&str> = packages.iter().copied().filter(|name| !is_installed(name)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("Installing the missing system packages: {}", missing.join(" "));
    let apt = || {
        let is_root = output("id", &["-u"]).as_deref() == Some("0");
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-q"]);
        command
    };
    run(apt().arg("update"))
        .and_then(|()| run(apt().args(["install", "-y", "--no-install-recommends"]).args(&missing)))
        .with_context(|| format!("install these yourself: {}", missing.join(" ")))
}
