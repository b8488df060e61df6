//! kakan's commands: `cargo xtask help` lists them.

mod bindings;
mod build;
mod dev;
mod packages;
mod shell;

use std::{env, process::ExitCode};

use anyhow::{Result, bail};

use crate::shell::{cargo, dist, root, run};

const HELP: &str = "\
cargo xtask demo [FLAGS]          build the tile map sample and run it with these flags
cargo xtask test [FILTER]         build everything and run the tests
cargo xtask dev [SAMPLE] [FLAGS]  run kakan-hotswap or another sample, and rebuild on save
cargo xtask lint                  check formatting, lints and that generated files are current
cargo xtask dist                  build the library, the samples and the tool into target/dist
cargo xtask bench NAME [--json FILE]   run a benchmark; NAME is draws, pacing, prepare, stream, swap or timeline
cargo xtask generate              write the header, the Pascal unit and the function table
cargo xtask hosts                 dist, and the C, C++ and Pascal programs that the tests run";

fn lint() -> Result<()> {
    bindings::check()?;
    run(cargo().args(["fmt", "--all", "--check"]))?;
    let deny = ["--", "-D", "warnings"];
    // Package by package, as they are built, so that the C++ dependencies are not built again.
    run(cargo().args(["clippy", "--release", "--all-targets", "-p", "kakan"]).args(deny))?;
    run(cargo()
        .args(["clippy", "--release", "-p", "kakan", "--no-default-features", "--features", "gl"])
        .args(deny))?;
    run(cargo().args(["clippy", "--release", "--all-targets", "-p", "kakan-bench"]).args(deny))?;
    run(cargo().args(["clippy", "--release", "-p", "kakan-loader"]).args(deny))?;
    run(cargo().args(["clippy", "--all-targets", "-p", "xtask"]).args(deny))
}

fn dispatch(args: &[String]) -> Result<()> {
    let Some((command, rest)) = args.split_first() else { bail!("name a command\n{HELP}") };
    match (command.as_str(), rest) {
        ("demo", flags) => {
            packages::install(packages::SAMPLES)?;
            build::dist()?;
            run(std::process::Command::new(dist().join("bin/kakan-tiles")).args(flags))
        }
        ("test", filter) => {
            packages::install(&[packages::SAMPLES, packages::TESTS].concat())?;
            build::hosts()?;
            run(cargo().args(["test", "-p", "xtask", "--"]).args(filter))?;
            run(cargo()
                .args(["test", "--release", "--no-fail-fast", "-p", "kakan", "--"])
                // The only tests that are ever ignored are those of other people's files.
                .args(std::env::var_os("KAKAN_TEST_DATA").map(|_| "--include-ignored"))
                .args(filter))
        }
        ("dev", args) => packages::install(packages::SAMPLES).and_then(|()| dev::run(args)),
        ("lint", []) => packages::install(packages::BENCHES).and_then(|()| lint()),
        ("dist", []) => packages::install(packages::SAMPLES).and_then(|()| build::dist()),
        ("hosts", []) => build::hosts(),
        ("generate", []) => bindings::generate(),
        ("bench", [_, ..]) => {
            packages::install(packages::BENCHES)?;
            let library = build::library()?;
            let mut bench = cargo();
            bench
                .args(["run", "--release", "-p", "kakan-bench", "--manifest-path"])
                .arg(root().join("Cargo.toml"));
            run(bench.arg("--").arg(library).args(rest).current_dir(env::current_dir()?))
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
