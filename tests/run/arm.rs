//! The build for 64-bit ARM, under qemu.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use libtest_mimic::Trial;

use crate::{drivers::*, pascal::the_host_passes, samples::run_any, sdk::check_layout, support::*};

pub const TRIPLE: &str = "aarch64-unknown-linux-gnu";
/// Vulkan, and the ES 2.0 of a Raspberry Pi.
const VULKAN_AND_ES_2: [Driver; 2] = [VULKAN, DRIVERS[4]];

fn folder(name: &str) -> PathBuf {
    root().join(format!("target/{name}-{TRIPLE}"))
}

fn emulated(file: &Path, driver: Driver) -> Command {
    let system = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("root-arm64");
    let mut command = driver.apply(program("qemu-aarch64".into()));
    // Vulkan's loader resolves these paths in a way that qemu does not redirect.
    command.env("VK_ICD_FILENAMES", system.join("usr/share/vulkan/icd.d/lvp_icd.aarch64.json"));
    command.env("VK_LAYER_PATH", system.join("usr/share/vulkan/explicit_layer.d"));
    command.env("XDG_DATA_DIRS", system.join("usr/share"));
    command.arg("-L").arg(system).arg(file);
    command
}

fn host(name: &str, driver: Driver) -> Command {
    emulated(&folder("hosts").join("bin").join(name), driver)
}

/// It goes through the NEON forms of culling, sorting, posing and meshing.
fn the_sample_matches_this_machines_own(name: &str, driver: Driver) {
    let flags = ["--backend", driver.backend, "--headless", "--frames", "2"];
    let own = run_any(driver.apply(sample(name)).args(flags));
    let other = run_any(emulated(&folder("dist").join("bin").join(name), driver).args(flags));
    for key in ["backend", "draw_calls"] {
        assert_eq!(own.stats[key], other.stats[key], "{key}");
    }
    let likeness = other.picture.likeness(&own.picture, 3);
    assert!(likeness > 0.99, "{likeness} alike");
}

/// Left out are the cases that need a window, a stand-in for a driver, or a second build; and those about
/// memory, since qemu ignores the caps that they set.
fn suite_trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for line in succeed(host("suite", NULL).arg("--list")).lines() {
        let (case, needs) = line.split_once(' ').unwrap();
        let (drivers, words): (&[Driver], &[&str]) = match needs {
            _ if case.contains("memory") => continue,
            "null" => (&[NULL], &[]),
            "vulkan" | "computes" => (&[VULKAN], &[]),
            "gl" => (&VULKAN_AND_ES_2[1..], &["lent"]),
            "draws" | "own" => (&VULKAN_AND_ES_2, &[]),
            _ => continue,
        };
        for &driver in drivers {
            let mut command = host("suite", driver);
            command.arg(case).arg(driver.number()).args(words);
            trials.push(trial(format!("arm::suite::{}::{case}", driver.name), move || {
                succeed(command.current_dir(tempfile::tempdir().as_ref().unwrap()));
            }));
        }
    }
    trials
}

pub fn trials() -> Vec<Trial> {
    xtask(&["hosts", "--target", TRIPLE]);
    let mut trials = vec![trial("arm::layout", || check_layout(&format!("layout-{TRIPLE}"), 8))];
    for driver in VULKAN_AND_ES_2 {
        trials.extend(["kakan-tiles-pascal", "kakan-crowd", "kakan-platformer"].map(|name| {
            trial(format!("arm::{name}::{}", driver.name), move || {
                the_sample_matches_this_machines_own(name, driver)
            })
        }));
        trials.extend(["mistakes", "pascal-objfpc-linked", "pascal-delphi-loaded"].map(|name| {
            trial(format!("arm::{name}::{}", driver.name), move || {
                succeed(
                    host(name, driver)
                        .arg(driver.number())
                        .arg(folder("dist").join("lib/libkakan.so")),
                );
            })
        }));
    }
    trials.extend(["pascal-typed", "pascal-records"].map(|name| {
        trial(format!("arm::{name}"), || the_host_passes(host(name, VULKAN), VULKAN, &[], false))
    }));
    trials.push(trial("arm::misuse::race", || {
        let mut command = host("misuse", NULL);
        command.arg(NULL.number()).args(["2", "2000", "race"]);
        succeed(command.current_dir(tempfile::tempdir().as_ref().unwrap()));
    }));
    trials.extend(suite_trials());
    trials
}
