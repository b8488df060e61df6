//! The commands that build and run tests. Each test belongs to one of them: `tests/run/main.rs` says to which.

use std::{env, process::Command};

use anyhow::{Result, ensure};

use crate::{
    build, cmake, cross, packages,
    shell::{cargo, run, step},
    target::{Target, WINDOWS_32, WINDOWS_64},
};

const UNIT: &[&str] = &["--lib"];
const RUNNER: &[&str] = &["--test", "run"];

/// `which` selects test programs in Cargo's words. The programs themselves are always of the quick profile.
fn cargo_test(target: &Target, which: &[&str]) -> Result<Command> {
    let mut cargo = cross::cargo_for(&target.quick(), "test")?;
    cargo.args(["-p", "kakan"]).args(which);
    // Optimising the unit tests would take longer than all that it saves.
    cargo.args(["--config", "profile.quick.package.kakan.opt-level=0"]);
    Ok(cargo)
}

fn run_tests(cargo: &mut Command, filter: &[String]) -> Result<()> {
    // The only tests that are ever ignored are those of other people's files.
    let ignored = env::var_os("KAKAN_TEST_DATA").map(|_| "--include-ignored");
    run(cargo.args(["--no-fail-fast", "--"]).args(ignored).args(filter))
}

/// Builds the SDK, and all the programs that tests run.
pub fn hosts(target: &Target) -> Result<()> {
    let own = match target.triple.as_str() {
        WINDOWS_32 => packages::WINE_32.into(),
        _ if target.needs_qemu() => [packages::ARM, &["qemu-user"]].concat(),
        _ => Vec::new(),
    };
    let common = [
        packages::SAMPLES,
        packages::TESTS,
        packages::LONG_TESTS,
        packages::CROSS,
        packages::WINE_64,
    ];
    packages::install(&[common.concat(), own].concat())?;
    build::hosts(target)
}

pub fn quick(filter: &[String]) -> Result<()> {
    let target = Target::host().quick();
    let both = [UNIT, RUNNER].concat();
    packages::install(packages::LIBRARY)?;
    step(1, 3, "Building the library and its unit tests");
    packages::install_during(&[packages::SAMPLES, packages::TESTS].concat(), || {
        build::library(&target)?;
        run(cargo_test(&target, &both)?.arg("--no-run"))
    })?;
    step(2, 3, "Building the C, C++ and Pascal programs");
    build::samples(&target, &["kakan-tool"])?;
    cmake::build(&target, "tests/hosts", "hosts", &["quick"])?;
    step(3, 3, "Running the tests");
    run_tests(cargo_test(&target, &both)?.env("KAKAN_TESTS", "quick"), filter)
}

pub fn long(filter: &[String]) -> Result<()> {
    ensure!(cfg!(unix), "on Windows, `cargo xtask test` runs all the tests that there are");
    let host = Target::host();
    step(1, 3, "Building the SDK and all test programs");
    hosts(&host)?;
    step(2, 3, "Building them for Windows");
    build::hosts(&Target::of(WINDOWS_64))?;
    step(3, 3, "Running the tests");
    run(cargo().args(["test", "-p", "xtask", "--"]).args(filter))?;
    run_tests(cargo_test(&host, RUNNER)?.env("KAKAN_TESTS", "long"), filter)
}

pub fn in_engines(filter: &[String]) -> Result<()> {
    let host = Target::host();
    hosts(&host)?;
    packages::install(packages::ENGINES)?;
    run_tests(cargo_test(&host, RUNNER)?.env("KAKAN_TESTS", "engines"), filter)
}

/// For Windows, under Wine or on Windows itself, and for ARM under qemu.
pub fn of_other_system(target: &Target, filter: &[String]) -> Result<()> {
    hosts(target)?;
    let mut runner = cargo_test(&Target::host(), RUNNER)?;
    if target.is_foreign() {
        runner.env("KAKAN_TEST_TARGET", &target.triple);
    }
    if target.needs_qemu() || !target.is_foreign() {
        let mut unit_tests = cargo_test(target, UNIT)?;
        if target.needs_qemu() {
            cross::emulate(&mut unit_tests, target)?;
        }
        run_tests(&mut unit_tests, filter)?;
    }
    run_tests(&mut runner, filter)
}
