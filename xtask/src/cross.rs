//! The compilers for another system than this one: Rust's, GCC and Free Pascal.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use crate::{
    shell::{cargo, cargo_target, output, quietly, run},
    sysroot,
    target::Target,
};

pub fn add_rust(target: &Target) -> Result<()> {
    let ask = ["--print", "target-libdir", "--target", &target.triple];
    if output(Command::new("rustc").args(ask)).is_ok_and(|folder| Path::new(&folder).is_dir()) {
        return Ok(());
    }
    eprintln!("Installing Rust's standard library for {}", target.triple);
    run(Command::new("rustup").args(["target", "add", &target.triple]))
}

/// How the names of GCC's programs for ARM start.
const ARM_TOOLS: &str = "aarch64-linux-gnu-";

/// The name of one of GCC's programs for the target.
fn gcc(target: &Target, tool: &str) -> String {
    if target.needs_qemu() {
        return format!("{ARM_TOOLS}{tool}");
    }
    // Debian has mingw twice, and the shader compiler needs the one with POSIX threads.
    let plain = format!("{}-w64-mingw32-{tool}", target.triple.split('-').next().unwrap_or(""));
    let posix = format!("{plain}-posix");
    if output(Command::new(&posix).arg("--version")).is_ok() { posix } else { plain }
}

/// `cargo COMMAND`, for the target and in its profile.
pub fn cargo_for(target: &Target, command: &str) -> Result<Command> {
    let mut cargo = cargo();
    cargo.args([command, "--profile", target.profile()]);
    if target.is_quick && cfg!(unix) {
        // glslang compiles nearly as soon with this as with no optimisation, and no profile can ask for it.
        cargo.env("HOST_CXXFLAGS", "-DNDEBUG -Og");
    }
    if target.is_foreign() {
        add_rust(target)?;
        cargo.args(["--target", &target.triple]);
    }
    if target.needs_qemu() || target.needs_wine() && target.triple.ends_with("-gnu") {
        let name = target.triple.replace('-', "_");
        cargo.env(format!("CC_{name}"), gcc(target, "gcc"));
        cargo.env(format!("CXX_{name}"), gcc(target, "g++"));
        cargo.env(format!("CARGO_TARGET_{}_LINKER", name.to_uppercase()), gcc(target, "gcc"));
    }
    Ok(cargo)
}

fn ask_pascal(question: &str) -> Result<String> {
    output(Command::new("fpc").arg(question))
}

/// Free Pascal's flags to search each of these folders, which are separated by spaces.
fn search(folders: &str) -> Vec<String> {
    folders.split(' ').flat_map(|each| [format!("-Fi{each}"), format!("-Fu{each}")]).collect()
}

fn pascal_sources() -> Result<PathBuf> {
    Ok(Path::new("/usr/share/fpcsrc").join(ask_pascal("-iV")?))
}

/// Each Free Pascal compiler is for one processor. Debian has only this machine's, but with the sources of
/// the rest.
fn pascal_compiler(cpu: &str) -> Result<String> {
    let own = fs::canonicalize(ask_pascal("-PB")?)?;
    let build = cargo_target()?.join(format!("pascal-{}-{cpu}", ask_pascal("-iV")?));
    let compiler = if ask_pascal("-iSP")? == cpu { own.clone() } else { build.join("pp") };
    if !compiler.exists() {
        eprintln!("    Building Free Pascal for {cpu}");
        fs::create_dir_all(&build)?;
        let sources = pascal_sources()?.join("compiler");
        let compile = |args: &[String]| {
            let places = ["-FE", "-Fi"].map(|flag| format!("{flag}{}", build.display()));
            quietly(Command::new("fpc").args(places).args(args).current_dir(&sources))
        };
        compile(&["utils/msg2inc.pp".into()])?;
        let messages = own.with_file_name("msg/errore.msg");
        let mut convert = Command::new(build.join("msg2inc"));
        quietly(convert.arg(messages).args(["msg", "msg"]).current_dir(&build))?;
        let family = if cpu == "aarch64" { "" } else { "x86 " };
        let flags = [format!("-d{cpu}"), "-Sg".into(), "pp.pas".into()];
        compile(&[search(&format!("{cpu} {family}systems")), flags.into()].concat())?;
    }
    Ok(compiler.to_str().context("the compiler's path is not UTF-8")?.into())
}

/// The command that compiles Pascal for Windows. The runtime is built from its sources.
fn pascal_for_windows(target: &Target) -> Result<Vec<String>> {
    let (cpu, system) =
        if target.pointer_size() == 8 { ("x86_64", "win64") } else { ("i386", "win32") };
    let compiler = pascal_compiler(cpu)?;
    let folder = cargo_target()?.join(format!("pascal-{}-{system}", ask_pascal("-iV")?));
    if !folder.join("buildrtl.ppu").exists() {
        eprintln!("    Building Free Pascal's runtime for {system}");
        fs::create_dir_all(&folder)?;
        let folders =
            format!("inc {cpu} win {system} win/wininc objpas objpas/sysutils objpas/classes");
        for (flag, unit) in [("-Us", "system"), ("-Sg", "buildrtl")] {
            quietly(
                Command::new(&compiler)
                    .args(["-n", "-O2", "-Sg", flag, &format!("-T{system}")])
                    .args(search(&folders))
                    .args([format!("-FU{}", folder.display()), format!("{system}/{unit}.pp")])
                    .current_dir(pascal_sources()?.join("rtl")),
            )?;
        }
    }
    Ok(vec![compiler, "-n".into(), format!("-T{system}"), format!("-Fu{}", folder.display())])
}

/// The command that compiles Pascal for ARM, with the runtime that Debian has built for it.
fn pascal_for_arm(target: &Target, root: &Path) -> Result<Vec<String>> {
    let libraries = root.join("usr/lib/aarch64-linux-gnu");
    let units = libraries.join(format!("fpc/{}/units/aarch64-linux/*", ask_pascal("-iV")?));
    let mut command = vec![
        pascal_compiler("aarch64")?,
        "-n".into(),
        "-Tlinux".into(),
        // Nothing is looked for in this machine's own folders.
        "-Xd".into(),
        format!("-XP{ARM_TOOLS}"),
        format!("-Fu{}", units.display()),
        "-k--allow-shlib-undefined".into(),
    ];
    for file in ["crti.o", "crtbegin.o"] {
        let found =
            output(Command::new(gcc(target, "gcc")).arg(format!("-print-file-name={file}")))?;
        command.push(format!("-Fl{}", fs::canonicalize(found)?.with_file_name("").display()));
    }
    command.push(format!("-Fl{}", libraries.display()));
    Ok(command)
}

/// Has Cargo's tests run under qemu.
pub fn emulate(cargo: &mut Command, target: &Target) -> Result<()> {
    let root = sysroot::arm()?;
    let name = target.triple.replace('-', "_").to_uppercase();
    cargo.env(format!("CARGO_TARGET_{name}_RUNNER"), "qemu-aarch64").env("QEMU_LD_PREFIX", root);
    Ok(())
}

/// Tells CMake what it needs to know of the target.
pub fn configure_cmake(cmake: &mut Command, target: &Target) -> Result<()> {
    if target.needs_wine() || target.needs_qemu() {
        cmake.arg(format!("-DCMAKE_C_COMPILER={}", gcc(target, "gcc")));
        cmake.arg(format!("-DCMAKE_CXX_COMPILER={}", gcc(target, "g++")));
    }
    if target.needs_wine() {
        cmake.args([
            "-DCMAKE_SYSTEM_NAME=Windows".into(),
            format!("-DCMAKE_RC_COMPILER={}", gcc(target, "windres")),
            format!("-DFPC:STRING={}", pascal_for_windows(target)?.join(";")),
        ]);
    } else if target.needs_qemu() {
        let root = sysroot::arm()?;
        let packages = ["lib/aarch64-linux-gnu", "share"]
            .map(|folder| format!("{}/usr/{folder}/pkgconfig", root.display()));
        cmake.env("PKG_CONFIG_SYSROOT_DIR", &root).env("PKG_CONFIG_LIBDIR", packages.join(":"));
        cmake.args([
            "-DCMAKE_SYSTEM_NAME=Linux".into(),
            "-DCMAKE_SYSTEM_PROCESSOR=aarch64".into(),
            "-DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER".into(),
            format!("-DCMAKE_SYSROOT={}", root.display()),
            format!("-DFPC:STRING={}", pascal_for_arm(target, &root)?.join(";")),
        ]);
    } else if target.triple.ends_with("-msvc") && target.pointer_size() == 4 {
        cmake.arg("-AWin32");
    } else if target.triple.ends_with("-windows-gnu") {
        cmake.args(["-G", "MinGW Makefiles"]);
    }
    Ok(())
}
