//! The Pascal units above the raw one: the typed layer, the records, and reloading with live data.

use std::{path::Path, process::Command};

use libtest_mimic::Trial;

use crate::{drivers::*, samples::run_any, support::*};

/// Runs a host in an empty folder, where only `pascal-typed` leaves a file with a name beyond ASCII.
pub fn the_host_passes(mut command: Command, driver: Driver, rest: &[String], is_under_wine: bool) {
    let folder = tempfile::tempdir().unwrap();
    let is_typed = format!("{command:?}").contains("pascal-typed");
    let finished = finish(command.arg(driver.number()).args(rest).current_dir(&folder));
    _ = if is_under_wine { finished.validly() } else { finished.cleanly() };
    assert_eq!(folder.path().join("ж果.png").exists(), is_typed);
}

/// The arguments of `pascal-reloads`, for the hosts in `folder`. `name` spells a path as the host needs it.
pub fn reloading(folder: &Path, heap: &str, name: impl Fn(&Path) -> String) -> Vec<String> {
    let game = |build: &str| name(&folder.join(format!("game-{build}.module")));
    vec![game("FIRST"), game("SECOND"), heap.into()]
}

fn the_records_sample_shows_its_ring_twice_in_few_draws() {
    let run = |driver: Driver| {
        let flags = ["--backend", driver.backend, "--headless"];
        run_any(driver.apply(sample("kakan-records")).args(flags))
    };
    let reference = run(VULKAN);
    assert_eq!(reference.stats["jobs"], 2 * 49 + 3);
    assert!(reference.stats["draw_calls"].as_u64().unwrap() <= 5, "{}", reference.stats);
    let is_tower =
        |[red, green, blue]: [u8; 3]| red.max(green).max(blue) - red.min(green).min(blue) > 90;
    assert!((0.03..0.2).contains(&reference.picture.share(is_tower)));
    // Only the monitor has towers in the middle of the upper third.
    let monitor = |at: &usize| (215..265).contains(&(at % 480)) && (40..90).contains(&(at / 480));
    let pixels = &reference.picture.pixels;
    assert!((0..pixels.len()).filter(monitor).filter(|&at| is_tower(pixels[at])).count() > 40);
    for driver in [DRIVERS[1], DRIVERS[6]] {
        assert!(run(driver).picture.likeness(&reference.picture, 3) > 0.99, "{}", driver.name);
    }
}

pub fn quick_trials() -> Vec<Trial> {
    let on = |driver: Driver| {
        ["pascal-typed", "pascal-records"].map(|name| {
            trial(format!("pascal::{name}::{}", driver.name), move || {
                the_host_passes(driver.apply(host(name)), driver, &[], false)
            })
        })
    };
    [VULKAN, DRIVERS[1], DRIVERS[6]].into_iter().flat_map(on).collect()
}

pub fn long_trials() -> Vec<Trial> {
    let mut trials = each![the_records_sample_shows_its_ring_twice_in_few_draws];
    trials.extend(["C", "C.UTF-8"].map(|locale| {
        trial(format!("pascal::with_cwstring::{locale}"), move || {
            let mut command = host("pascal-typed-cwstring");
            command.env("LC_ALL", locale);
            the_host_passes(command, VULKAN, &[], false)
        })
    }));
    trials.extend(["shared", "apart"].map(|heap| {
        trial(format!("pascal::reloads::{heap}"), move || {
            let rest =
                reloading(&root().join("target/hosts"), heap, |path| path.display().to_string());
            the_host_passes(host("pascal-reloads"), VULKAN, &rest, false)
        })
    }));
    trials
}
