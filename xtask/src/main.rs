//! kakan's commands: `cargo xtask help` lists them.

mod bindings;
mod build;
mod cmake;
mod cross;
mod dev;
mod fuzz;
mod imports;
mod packages;
mod sdk;
mod shell;
mod sysroot;
mod target;
mod tests;

use std::{
    env,
    process::{Command, ExitCode},
};

use anyhow::{Result, bail, ensure};

use crate::{
    shell::{cargo, root, run, step},
    target::{ARM_64, Target, WINDOWS_64},
};

const HELP: &str = "\
cargo xtask demo [FLAGS]          build the tile map sample and run it with these flags
cargo xtask test [FILTER]         run the unit tests, and the image suite and the hosts on Vulkan and GL
cargo xtask test-long [FILTER]    run the other tests: more drivers, the samples, misuse, the SDK and Windows
cargo xtask test --target T [FILTER]   run the tests for Windows under Wine, or for ARM under qemu
cargo xtask test-engines [FILTER]   run the tests in Lazarus and Castle Game Engine, which are large to install
cargo xtask dev [SAMPLE] [FLAGS]  run kakan-hotswap or another sample, and rebuild on save
cargo xtask lint                  check formatting, lints, the order of imports, and that generated files are current
cargo xtask dist [--target T] [--small]   build the SDK and the samples into target/dist, and an archive
cargo xtask bench NAME [--json FILE]   run a benchmark; NAME is draws, growth, lighting, models, pacing, prepare, records, scene, sprites, startup, stream, swap, tiles or timeline
cargo xtask fuzz NAME [FLAGS]     fuzz for five minutes; docs/testing.md lists the names
cargo xtask generate              write the header, the Pascal units and the function table
cargo xtask hosts [--target T]    dist, and the C, C++ and Pascal programs that the tests run

T is aarch64-unknown-linux-gnu, x86_64-pc-windows-gnu or i686-pc-windows-gnu; on Windows, -msvc too.
--small is GL only, with no importers and no timeline, and needs no C++ compiler.";

fn lint() -> Result<()> {
    packages::install(&[packages::BENCHES, packages::CROSS].concat())?;
    bindings::check()?;
    imports::check()?;
    run(cargo().args(["fmt", "--all", "--check"]))?;
    let host = Target::host();
    let deny = ["--", "-D", "warnings"];
    let clippy = |target: &Target, args: &[&str]| {
        run(cross::cargo_for(target, "clippy")?.args(args).args(deny))
    };
    // Package by package, as they are built, so that the C++ dependencies are not built again.
    clippy(&host, &["-p", "kakan", "--all-targets"])?;
    clippy(&host, &["-p", "kakan-loader"])?;
    if cfg!(unix) {
        clippy(&host, &["-p", "kakan-bench", "--all-targets"])?;
        fuzz::lint()?;
        clippy(&Target::of(WINDOWS_64), &["-p", "kakan", "--all-targets"])?;
        // With no C in it, the small build can be checked for Microsoft's toolchain from here.
        let small = Target { is_small: true, ..Target::of("i686-pc-windows-msvc") };
        clippy(&small, &[&["-p", "kakan"], small.features()].concat())?;
        clippy(&small, &["-p", "kakan-loader", "-p", "xtask"])?;
        let arm = Target { is_small: true, ..Target::of(ARM_64) };
        clippy(&arm, &[&["-p", "kakan"], arm.features()].concat())?;
    }
    run(cargo().args(["clippy", "--all-targets", "-p", "xtask"]).args(deny))
}

/// Builds only what the tile sample needs, and installs its packages meanwhile.
fn demo(flags: &[String]) -> Result<()> {
    let target = Target::host().quick();
    packages::install(packages::LIBRARY)?;
    step(1, 2, "Building the library");
    packages::install_during(packages::SAMPLES, || build::library_alone(&target))?;
    step(2, 2, "Building the sample");
    build::samples(&target, &["kakan-tiles"])?;
    run(Command::new(target.program("kakan-tiles")).args(flags))
}

fn dist(target: &Target) -> Result<()> {
    packages::install(match target {
        _ if target.needs_wine() => packages::CROSS,
        _ if target.needs_qemu() => packages::ARM,
        Target { is_small: true, .. } => &["cmake"],
        _ => packages::SAMPLES,
    })?;
    build::dist(target)?;
    eprintln!("Wrote {} and {}", target.dist().display(), sdk::archive(target)?.display());
    Ok(())
}

fn dispatch(args: &[String]) -> Result<()> {
    let Some((command, rest)) = args.split_first() else { bail!("name a command\n{HELP}") };
    let (target, rest) = match command.as_str() {
        "test" | "dist" | "hosts" => Target::parse(rest)?,
        _ => (Target::host(), rest),
    };
    ensure!(!target.is_small || command == "dist", "the tests make the small build themselves");
    match (command.as_str(), rest) {
        ("demo", flags) => demo(flags),
        ("test", filter) if target.is_foreign() || cfg!(windows) => {
            tests::of_other_system(&target, filter)
        }
        ("test", filter) => tests::quick(filter),
        ("test-long", filter) => tests::long(filter),
        ("test-engines", filter) => tests::in_engines(filter),
        ("dev", args) => packages::install(packages::SAMPLES).and_then(|()| dev::run(args)),
        ("lint", []) => lint(),
        ("dist", []) => dist(&target),
        ("hosts", []) => tests::hosts(&target),
        ("fuzz", [name, flags @ ..]) => {
            packages::install(&["g++", "clang"]).and_then(|()| fuzz::fuzz(name, flags))
        }
        ("generate", []) => bindings::generate(),
        ("bench", [_, ..]) => {
            ensure!(cfg!(unix), "the benchmarks run only on Linux");
            packages::install(packages::BENCHES)?;
            // That one runs a sample.
            if rest[0] == "lighting" {
                dist(&target)?;
            }
            build::library(&target)?;
            let mut bench = cargo();
            bench
                .args(["run", "--release", "-p", "kakan-bench", "--manifest-path"])
                .arg(root().join("Cargo.toml"));
            run(bench.arg("--").arg(target.library()).args(rest).current_dir(env::current_dir()?))
        }
        ("help" | "--help" | "-h", _) => {
            println!("{HELP}");
            Ok(())
        }
        _ => bail!("`{}` is not one of these\n{HELP}", args.join(" ")),
    }
}

fn main() -> ExitCode {
    match dispatch(&env::args().skip(1).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("xtask: {error:#}");
            ExitCode::FAILURE
        }
    }
}
