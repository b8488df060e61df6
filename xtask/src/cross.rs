//! The compilers for another system than this one: Rust's, mingw and Free Pascal.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use crate::{
    shell::{cargo, cargo_target, output, quietly, run},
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

/// Debian has each twice, and the shader compiler needs the one with POSIX threads.
fn mingw(target: &Target, tool: &str) -> String {
    let plain = format!("{}-w64-mingw32-{tool}", target.triple.split('-').next().unwrap_or(""));
    let posix = format!("{plain}-posix");
    if output(Command::new(&posix).arg("--version")).is_ok() { posix } else { plain }
}

/// `cargo COMMAND --release`, for the target.
pub fn cargo_for(target: &Target, command: &str) -> Result<Command> {
    let mut cargo = cargo();
    cargo.args([command, "--release"]);
    if target.is_foreign() {
        add_rust(target)?;
        cargo.args(["--target", &target.triple]);
    }
    if target.is_cross() && target.triple.ends_with("-gnu") {
        let name = target.triple.replace('-', "_");
        cargo.env(format!("CC_{name}"), mingw(target, "gcc"));
        cargo.env(format!("CXX_{name}"), mingw(target, "g++"));
        cargo.env(format!("CARGO_TARGET_{}_LINKER", name.to_uppercase()), mingw(target, "gcc"));
    }
    Ok(cargo)
}

/// Debian has Free Pascal only for Linux, but with the sources of the rest. Gives the command.
fn pascal(target: &Target) -> Result<Vec<String>> {
    let fpc = |question: &str| output(Command::new("fpc").arg(question));
    let version = fpc("-iV")?;
    let own = fs::canonicalize(fpc("-PB")?)?;
    let (cpu, system) =
        if target.pointer_size() == 8 { ("x86_64", "win64") } else { ("i386", "win32") };
    let sources = Path::new("/usr/share/fpcsrc").join(&version);
    let folder = cargo_target()?.join(format!("pascal-{version}-{system}"));
    let compiler = if fpc("-iSP")? == cpu { own.clone() } else { folder.join("compiler/pp") };
    let search = |folders: &str| -> Vec<String> {
        folders.split(' ').flat_map(|each| [format!("-Fi{each}"), format!("-Fu{each}")]).collect()
    };
    if !folder.join("buildrtl.ppu").exists() {
        eprintln!("    Building Free Pascal for {system}");
        let build = folder.join("compiler");
        fs::create_dir_all(&build)?;
        if compiler != own {
            let compile = |args: &[String]| {
                let places = ["-FE", "-Fi"].map(|flag| format!("{flag}{}", build.display()));
                let mut fpc = Command::new("fpc");
                quietly(fpc.args(places).args(args).current_dir(sources.join("compiler")))
            };
            compile(&["utils/msg2inc.pp".into()])?;
            let messages: PathBuf = own.with_file_name("msg/errore.msg");
            let mut convert = Command::new(build.join("msg2inc"));
            quietly(convert.arg(messages).args(["msg", "msg"]).current_dir(&build))?;
            let flags = [format!("-d{cpu}"), "-Sg".into(), "pp.pas".into()];
            compile(&[search(&format!("{cpu} x86 systems")), flags.into()].concat())?;
        }
        let folders =
            format!("inc {cpu} win {system} win/wininc objpas objpas/sysutils objpas/classes");
        for (flag, unit) in [("-Us", "system"), ("-Sg", "buildrtl")] {
            quietly(
                Command::new(&compiler)
                    .args(["-n", "-O2", "-Sg", flag, &format!("-T{system}")])
                    .args(search(&folders))
                    .args([format!("-FU{}", folder.display()), format!("{system}/{unit}.pp")])
                    .current_dir(sources.join("rtl")),
            )?;
        }
    }
    let compiler = compiler.to_str().context("the compiler's path is not UTF-8")?;
    Ok(vec![
        compiler.into(),
        "-n".into(),
        format!("-T{system}"),
        format!("-Fu{}", folder.display()),
    ])
}

/// What CMake needs to be told.
pub fn cmake_arguments(target: &Target) -> Result<Vec<String>> {
    Ok(if target.is_cross() {
        vec![
            "-DCMAKE_SYSTEM_NAME=Windows".into(),
            format!("-DCMAKE_C_COMPILER={}", mingw(target, "gcc")),
            format!("-DCMAKE_CXX_COMPILER={}", mingw(target, "g++")),
            format!("-DCMAKE_RC_COMPILER={}", mingw(target, "windres")),
            format!("-DFPC:STRING={}", pascal(target)?.join(";")),
        ]
    } else if target.triple.ends_with("-msvc") && target.pointer_size() == 4 {
        vec!["-AWin32".into()]
    } else if target.triple.ends_with("-windows-gnu") {
        vec!["-GMinGW Makefiles".into()]
    } else {
        Vec::new()
    })
}
