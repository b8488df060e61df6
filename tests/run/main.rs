//! Runs the C, C++ and Pascal programs that test the built library, each in a process of its own.
//!
//! `KAKAN_TEST_DATA` may name a folder of other people's files, whose maps and textures are then tested too.

mod arm;
mod costs;
mod crowds;
mod development;
mod drivers;
mod engines;
mod frozen;
mod gallery;
mod game;
mod hosting;
mod images;
mod levels;
mod misuse;
mod models;
mod other_build;
mod pascal;
mod programs;
mod samples;
mod sdk;
mod support;
mod tile_art;
mod valley;
mod windows;
mod wine;
mod worlds;

use std::process::ExitCode;

use libtest_mimic::Arguments;

fn main() -> ExitCode {
    // Quick if all is built; and it makes a plain `cargo test` right too.
    support::xtask(&["hosts"]);
    let trials = if wine::chosen().as_deref() == Some(arm::TRIPLE) {
        vec![arm::trials()]
    } else if std::env::var_os("KAKAN_TEST_ENGINES").is_some() {
        vec![engines::trials()]
    } else if cfg!(windows) || wine::chosen().is_some() {
        vec![windows::trials(true)]
    } else {
        vec![
            sdk::trials(),
            windows::trials(false),
            programs::trials(),
            pascal::trials(),
            frozen::trials(),
            misuse::trials(),
            samples::trials(),
            tile_art::trials(),
            gallery::trials(),
            game::trials(),
            worlds::trials(),
            crowds::trials(),
            valley::trials(),
            levels::trials(),
            costs::trials(),
            images::trials(),
            models::trials(),
            hosting::trials(),
            development::trials(),
        ]
    };
    let outcome =
        libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect());
    wine::stop();
    outcome.exit_code()
}
