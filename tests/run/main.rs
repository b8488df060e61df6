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
mod guides;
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

use libtest_mimic::{Arguments, Trial};

/// What `cargo xtask test` runs. The goal `quick` in `tests/hosts/CMakeLists.txt` builds its programs.
fn quick_trials() -> Vec<Vec<Trial>> {
    vec![programs::trials(true), pascal::quick_trials(), frozen::of_release_1_0()]
}

fn long_trials() -> Vec<Vec<Trial>> {
    vec![
        sdk::trials(),
        frozen::of_release_1_1(),
        guides::trials(),
        windows::trials(false),
        programs::trials(false),
        pascal::long_trials(),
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
}

fn main() -> ExitCode {
    let trials = match std::env::var("KAKAN_TESTS").as_deref() {
        Ok("quick") => quick_trials(),
        Ok("long") => long_trials(),
        Ok("engines") => vec![engines::trials()],
        _ => {
            // Quick if all is built; and it makes a plain `cargo test` right too.
            support::xtask(&["hosts"]);
            if wine::chosen().as_deref() == Some(arm::TRIPLE) {
                vec![arm::trials()]
            } else if cfg!(windows) || wine::chosen().is_some() {
                vec![windows::trials(true)]
            } else {
                quick_trials().into_iter().chain(long_trials()).collect()
            }
        }
    };
    let outcome =
        libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect());
    wine::stop();
    outcome.exit_code()
}
