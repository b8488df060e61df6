//! The hosts in `tests/hosts/misuse` and `tests/hosts/soak`: random calls, long runs, exits, and unloading the library.

use std::{fs, process::Command};

use libtest_mimic::Trial;

use crate::{drivers::*, support::*};

/// Runs a host on a driver, in a folder of its own.
fn run(name: &str, command: Command, driver: Driver, words: &[&str]) -> Trial {
    let mut command = driver.apply(command);
    command.arg(driver.number()).args(words);
    trial(format!("{name}::{}", driver.name), move || {
        let folder = tempfile::tempdir().unwrap();
        succeed(command.current_dir(&folder));
    })
}

/// Rust's optimised comparisons of an `Option` would count as uses of undefined values.
fn under_valgrind(name: &str) -> Command {
    let mut command = program("valgrind".into());
    command.args(["--quiet", "--error-exitcode=1", "--undef-value-errors=no", "--leak-check=full"]);
    command.args(["--show-leak-kinds=definite", "--errors-for-leak-kinds=definite"]);
    // Otherwise a thread that polls can starve the one that it waits for.
    command.arg("--fair-sched=yes");
    command.arg(host(name).get_program());
    command
}

/// The development loader swaps between copies of one build.
fn soak_with_swaps() -> Trial {
    trial("soak::swaps::null".to_string(), || {
        let folder = tempfile::tempdir().unwrap();
        let lib = root().join("target/dist/lib");
        let copy = folder.path().join("libkakan.so");
        fs::copy(lib.join("libkakan.so"), &copy).unwrap();
        let mut command = host("soak");
        command.env("LD_LIBRARY_PATH", lib.join("dev")).env("KAKAN_LIBRARY", copy);
        succeed(command.arg(NULL.number()).args(["480", "0", "8"]).current_dir(&folder));
    })
}

pub fn trials() -> Vec<Trial> {
    let library = root().join("target/dist/lib/libkakan.so");
    let unload = |driver| run("unload", host("unload"), driver, &[library.to_str().unwrap()]);
    // Under memcheck, the other parts would double the time.
    let short_soak = ["0", "1", "0", "basics", "terrain", "models", "sprites", "levels", "compute"];
    let mut trials = vec![
        run("misuse", host("misuse"), NULL, &["1", "10000"]),
        run("misuse::race", host("misuse"), NULL, &["2", "5000", "race"]),
        run("mistakes::valgrind", under_valgrind("mistakes"), NULL, &[]),
        run("soak::valgrind", under_valgrind("soak"), NULL, &short_soak),
        run("unload::valgrind", under_valgrind("unload"), NULL, &[library.to_str().unwrap()]),
        run("exits::tidy::valgrind", under_valgrind("exits"), NULL, &["tidy"]),
        run("soak", host("soak"), NULL, &["960", "8", "0"]),
        soak_with_swaps(),
        unload(NULL),
        run("exits::tidy", host("exits"), NULL, &["tidy"]),
    ];
    for (seed, driver) in DRIVERS.into_iter().enumerate() {
        // The old tiers get a context of the test's, whose loader withholds all that is newer.
        let gl = if seed < 3 { "own" } else { "lent" };
        trials.push(run("misuse", host("misuse"), driver, &[&seed.to_string(), "300", gl]));
    }
    // Vulkan's loader loads and unloads every driver for each context, which must leave nothing behind.
    trials.push(run("soak::contexts", host("soak"), VULKAN, &["480", "120", "0", "basics"]));
    // All the parts together would take a software driver half a minute.
    let parts = [["lights", "planet", "compute"], ["basics", "models", "passes"]];
    for (driver, parts) in [VULKAN, DRIVERS[1]].into_iter().zip(parts) {
        let words = [["480", "0", "0"], parts].concat();
        trials.extend([run("soak", host("soak"), driver, &words), unload(driver)]);
        for way in ["idle", "drawing"] {
            trials.push(run(&format!("exits::{way}"), host("exits"), driver, &[way]));
        }
    }
    trials
}
