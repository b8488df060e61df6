//! The system packages that each command needs, by their names in Debian and Ubuntu.

use std::{process::Command, thread};

use anyhow::{Context, Result};

use crate::shell::{output, quietly, run};

/// What Cargo needs, for the shader compiler.
pub const LIBRARY: &[&str] = &["g++"];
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
/// What the quick tests need beside those.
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
    "libwayland-dev",
    "wayland-protocols",
    "ccache",
];
pub const LONG_TESTS: &[&str] = &[
    "xdotool",
    "weston",
    "valgrind",
    "tiled",
    "git",
    "lcl-utils",
    "lazarus-src",
    // For Pascal's unit GL.
    "fp-units-gfx",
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

/// Those of the packages that this command has to install.
fn missing<'a>(packages: &[&'a str]) -> Vec<&'a str> {
    if cfg!(windows) {
        return Vec::new();
    }
    if ask("apt-get", &["--version"]).is_none() {
        eprintln!("This needs what Debian calls: {}", packages.join(" "));
        return Vec::new();
    }
    let is_installed = |name: &str| {
        ask("dpkg-query", &["-W", "-f=${db:Status-Status}\n", name])
            .is_some_and(|status| status.lines().any(|line| line == "installed"))
    };
    packages.iter().copied().filter(|name| !is_installed(name)).collect()
}

fn as_root(words: &[&str]) -> Command {
    let is_root = ask("id", &["-u"]).as_deref() == Some("0");
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.arg("DEBIAN_FRONTEND=noninteractive").args(words);
    command
}

/// Has `apt` run the command that installs the packages. Any password is asked for before that.
fn install_with(packages: &[&str], apt: impl FnOnce(Command) -> Result<()>) -> Result<()> {
    eprintln!("Installing the missing system packages: {}", packages.join(" "));
    if packages.iter().any(|name| name.ends_with(":i386")) {
        run(&mut as_root(&["dpkg", "--add-architecture", "i386"]))?;
    }
    run(&mut as_root(&["apt-get", "-qq", "update"])).with_context(|| advice(packages))?;
    // At a low priority, it takes the core that a build leaves idle while it checks one large crate.
    // A terminal of its own would put dpkg in another scheduling group, where that priority does not count.
    let gently = ["nice", "-n", "19", "apt-get", "-o", "Dpkg::Use-Pty=0"];
    let install = ["-q", "install", "-y", "--no-install-recommends"];
    apt(as_root(&[&gently[..], &install, packages].concat()))
}

fn advice(packages: &[&str]) -> String {
    format!("install these yourself: {}", packages.join(" "))
}

pub fn install(packages: &[&str]) -> Result<()> {
    match &missing(packages)[..] {
        [] => Ok(()),
        names => install_with(names, |mut apt| run(&mut apt).with_context(|| advice(names))),
    }
}

/// Installs the packages while `work` runs, which must not need them.
pub fn install_during(packages: &[&str], work: impl FnOnce() -> Result<()>) -> Result<()> {
    let names = &missing(packages);
    if names.is_empty() {
        return work();
    }
    install_with(names, |mut apt| {
        thread::scope(|scope| {
            let installing = scope.spawn(move || quietly(&mut apt));
            let worked = work();
            installing
                .join()
                .expect("apt's thread does not panic")
                .with_context(|| advice(names))?;
            worked
        })
    })
}
