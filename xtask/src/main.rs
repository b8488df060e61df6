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

use std::{
    env,
    process::{Command, ExitCode},
};

use anyhow::{Result, bail, ensure};

use crate::{
    shell::{cargo, root, run},
    target::{ARM_64, Target, WINDOWS_32, WINDOWS_64},
};

const HELP: &str = "\
cargo xtask demo [FLAGS]          build the tile map sample and run it with these flags
cargo xtask test [FILTER]         build everything and run the tests
cargo xtask test --target T [FILTER]   run the tests for Windows under Wine, or for ARM under qemu
cargo xtask test-engines [FILTER]   run the tests in Lazarus and Castle Game Engine, which are large to install
cargo xtask dev [SAMPLE] [FLAGS]  run kakan-hotswap or another sample, and rebuild on save
cargo xtask lint                  check formatting, lints, the order of imports, and that generated files are current
cargo xtask dist [--target T] [--small]   build the SDK and the samples into target/dist, and an archive
cargo xtask bench NAME [--json FILE]   run a benchmark; NAME is draws, growth, lighting, models, pacing, prepare, records, scene, sprites, startup, stream, swap, tiles or timeline
cargo xtask fuzz NAME [FLAGS]     fuzz for five minutes; NAME is snapshot, image, tiled, gltf, edits, shader, compiler or spirv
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

fn hosts(target: &Target) -> Result<()> {
    ensure!(!target.is_small, "the tests make the small build themselves");
    let own = match target.triple.as_str() {
        WINDOWS_32 => packages::WINE_32.into(),
        _ if target.needs_qemu() => [packages::ARM, &["qemu-user"]].concat(),
        _ => Vec::new(),
    };
    packages::install(
        &[packages::SAMPLES, packages::TESTS, packages::CROSS, packages::WINE_64, &own].concat(),
    )?;
    build::hosts(target)
}

/// Runs the tests that match `filter`, of those that `which` selects in Cargo's words.
fn run_tests(mut cargo: Command, which: &[&str], filter: &[String]) -> Result<()> {
    cargo.args(["--no-fail-fast", "-p", "kakan"]).args(which);
    // Optimising the unit tests fully would take longer than all that it saves.
    cargo.args(["--config", "profile.release.package.kakan.opt-level=1"]);
    // The only tests that are ever ignored are those of other people's files.
    let ignored = env::var_os("KAKAN_TEST_DATA").map(|_| "--include-ignored");
    run(cargo.arg("--").args(ignored).args(filter))
}

fn test(target: &Target, filter: &[String]) -> Result<()> {
    hosts(target)?;
    let mut tests = cross::cargo_for(&Target::host(), "test")?;
    if !target.is_foreign() {
        if cfg!(unix) {
            build::hosts(&Target::of(WINDOWS_64))?;
        }
        run(cargo().args(["test", "-p", "xtask", "--"]).args(filter))?;
        return run_tests(tests, &[], filter);
    }
    tests.env("KAKAN_TEST_TARGET", &target.triple);
    if target.needs_qemu() {
        let mut unit_tests = cross::cargo_for(target, "test")?;
        cross::emulate(&mut unit_tests, target)?;
        run_tests(unit_tests, &["--lib"], filter)?;
    }
    run_tests(tests, &["--test", "run"], filter)
}

fn test_engines(filter: &[String]) -> Result<()> {
    hosts(&Target::host())?;
    packages::install(packages::ENGINES)?;
    let mut tests = cross::cargo_for(&Target::host(), "test")?;
    tests.env("KAKAN_TEST_ENGINES", "1");
    run_tests(tests, &["--test", "run"], filter)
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
    match (command.as_str(), rest) {
        ("demo", flags) => {
            packages::install(packages::SAMPLES)?;
            build::dist(&target)?;
            run(Command::new(target.program("kakan-tiles")).args(flags))
        }
        ("test", filter) => test(&target, filter),
        ("test-engines", filter) => test_engines(filter),
        ("dev", args) => packages::install(packages::SAMPLES).and_then(|()| dev::run(args)),
        ("lint", []) => lint(),
        ("dist", []) => dist(&target),
        ("hosts", []) => hosts(&target),
        ("fuzz", [name, flags @ ..]) => {
            packages::install(&["g++"]).and_then(|()| fuzz::fuzz(name, flags))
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
