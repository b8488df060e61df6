//! The system packages that each command needs, by their names in Debian and Ubuntu.

use std::process::Command;

use anyhow::{Context, Result};

use crate::shell::{output, run};

pub const SAMPLES: &[&str] = &[
    "g++",
    "make",
    "cmake",
    "fp-compiler",
    "fp-units-rtl",
    "libglfw3-dev",
    "libxcursor-dev",
    "libxi-dev",
    "libxinerama-dev",
    "libxrandr-dev",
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
    "fonts-dejavu-core",
];
pub const TESTS: &[&str] = &[
    "fonts-noto-core",
    "fonts-noto-cjk",
    "fonts-noto-color-emoji",
    "vulkan-validationlayers",
    "libvulkan-dev",
    "libegl-dev",
    "libgl-dev",
    "libgles-dev",
    "libopengl-dev",
    "glslang-tools",
    "xvfb",
    "xdotool",
    "weston",
    "libwayland-dev",
    "wayland-protocols",
    "ccache",
    "valgrind",
    "tiled",
    "git",
    "lcl-utils",
    "lazarus-src",
    // For SwiftShader.
    "chromium-common",
    // For clang-cl.
    "clang",
    "clang-tools",
];
/// Lazarus with two widget sets, and Castle Game Engine.
pub const ENGINES: &[&str] = &[
    "lcl-gtk2",
    "lcl-qt5",
    "lcl-units",
    "fp-units-base",
    "fp-units-fcl",
    "fp-units-gtk2",
    "fp-units-gfx",
    "fp-units-misc",
    "libgtk2.0-dev",
    "fp-units-castle-game-engine",
];
/// bgfx needs the headers of GL and X11 even where it uses neither.
pub const BENCHES: &[&str] = &[
    "g++",
    "make",
    "cmake",
    "fp-compiler",
    "fp-units-rtl",
    "glslang-tools",
    "libgl-dev",
    "libegl-dev",
    "libegl-mesa0",
    "libgl1-mesa-dri",
    "libx11-dev",
    "libvulkan1",
    "mesa-vulkan-drivers",
];

/// For a build for Windows, with the sources of Free Pascal's runtime.
pub const CROSS: &[&str] = &[
    "g++-mingw-w64-x86-64-posix",
    "g++-mingw-w64-i686-posix",
    "make",
    "cmake",
    "fp-compiler",
    "fp-units-rtl",
    "fpc-source",
];
/// For a build for 64-bit ARM on another processor.
pub const ARM: &[&str] =
    &["g++-aarch64-linux-gnu", "make", "cmake", "pkg-config", "fp-compiler", "fpc-source"];
/// What the samples and tests for ARM link with and run on. These are not installed: see `sysroot`.
pub const ARM_ROOT: &[&str] = &[
    "libstdc++6",
    "fp-units-rtl",
    "libglfw3-dev",
    "libxcursor-dev",
    "libxi-dev",
    "libxinerama-dev",
    "libxrandr-dev",
    "libx11-dev",
    "libimgui-dev",
    "libwayland-dev",
    "wayland-protocols",
    "libvulkan-dev",
    "libegl-dev",
    "libgl-dev",
    "libgles-dev",
    "libopengl-dev",
    "libegl-mesa0",
    "libgl1-mesa-dri",
    "mesa-vulkan-drivers",
    "vulkan-validationlayers",
];
pub const WINE_64: &[&str] = &["wine", "wine64", "libgl1", "libglx-mesa0"];
pub const WINE_32: &[&str] = &[
    "wine32:i386",
    "libgl1:i386",
    "libglx-mesa0:i386",
    "libgl1-mesa-dri:i386",
    "libvulkan1:i386",
    "mesa-vulkan-drivers:i386",
    "vulkan-validationlayers:i386",
];

fn ask(program: &str, args: &[&str]) -> Option<String> {
    output(Command::new(program).args(args)).ok()
}

pub fn install(packages: &[&str]) -> Result<()> {
    if cfg!(windows) {
        return Ok(());
    }
    if ask("apt-get", &["--version"]).is_none() {
        eprintln!("This needs what Debian calls: {}", packages.join(" "));
        return Ok(());
    }
    let is_installed = |name: &str| {
        ask("dpkg-query", &["-W", "-f=${db:Status-Status}\n", name])
            .is_some_and(|status| status.lines().any(|line| line == "installed"))
    };
    let missing: Vec<&str> = packages.iter().copied().filter(|name| !is_installed(name)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("Installing the missing system packages: {}", missing.join(" "));
    let as_root = |words: &[&str]| {
        let is_root = ask("id", &["-u"]).as_deref() == Some("0");
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        run(command.arg("DEBIAN_FRONTEND=noninteractive").args(words))
    };
    if missing.iter().any(|name| name.ends_with(":i386")) {
        as_root(&["dpkg", "--add-architecture", "i386"])?;
    }
    let install = ["apt-get", "-q", "install", "-y", "--no-install-recommends"];
    as_root(&["apt-get", "-q", "update"])
        .and_then(|()| as_root(&[&install, &missing[..]].concat()))
        .with_context(|| format!("install these yourself: {}", missing.join(" ")))
}
