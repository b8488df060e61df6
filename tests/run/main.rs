//! Runs the C, C++ and Pascal programs that test the built library, each in a process of its own.
//!
//! `KAKAN_TEST_DATA` may name a folder of other people's files, whose maps and textures are then tested too.

mod crowds;
mod development;
mod drivers;
mod gallery;
mod hosting;
mod images;
mod other_build;
mod programs;
mod samples;
mod support;
mod worlds;

use std::process::{Command, ExitCode};

use libtest_mimic::Arguments;

fn main() -> ExitCode {
    // Quick if all is built; and it makes a plain `cargo test` right too.
    let built = Command::new(env!("CARGO"))
        .args(["xtask", "hosts"])
        .current_dir(support::root())
        .output()
        .unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let trials = [
        programs::trials(),
        samples::trials(),
        gallery::trials(),
        worlds::trials(),
        crowds::trials(),
        images::trials(),
        hosting::trials(),
        development::trials(),
    ]
    .into_iter()
    .flatten()
    .collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
