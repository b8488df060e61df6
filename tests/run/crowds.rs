//! The samples of the frame loop: pacing, the crowd and the fireballs.

use libtest_mimic::Trial;

use crate::{
    drivers::{DRIVERS, Driver, NULL, VULKAN},
    gallery::{on_shared_file, run},
    samples::run_any,
    support::*,
};

const PACING: &str = "kakan-pacing";
const CROWD: &str = "kakan-crowd";
const FIREBALLS: &str = "kakan-fireballs";

fn is_orange([red, green, blue]: [u8; 3]) -> bool {
    red > 150 && f32::from(red) > 1.4 * f32::from(green) && f32::from(green) > 1.5 * f32::from(blue)
}

fn a_stall_is_replayed_and_then_blue_and_the_game_goes_on() {
    let display = Display::start();
    let stall = ["--frames", "20", "--stall-at", "10", "--stall-ms", "2500"];
    let windowed = run_any(VULKAN.apply(sample(PACING)).args(stall).env("DISPLAY", &display.name));
    for done in [run(DRIVERS[6], PACING, &stall), windowed] {
        assert!(
            ["replayed_frames", "blue_screen_frames"]
                .iter()
                .all(|name| done.stats[name].as_u64() > Some(0)),
            "{}",
            done.stats
        );
        assert!(done.picture.share(|pixel| pixel == [0, 0, 170]) < 0.01);
    }
}

fn a_load_of_tasks_is_skipped() {
    let done = run(NULL, PACING, &["--frames", "20", "--cpu-load", "60"]);
    assert!(done.stats["skipped_jobs"].as_u64() > Some(20), "{}", done.stats);
}

fn the_crowd_is_alike_on_old_gl_and_its_ground_is_edited() {
    let [before, new, old] = [(DRIVERS[5], "9"), (VULKAN, "22"), (DRIVERS[6], "22")]
        .map(|(driver, frames)| run(driver, CROWD, &["--count", "12", "--frames", frames]));
    assert!(old.picture.likeness(&new.picture, 8) > 0.99);
    assert_eq!(new.stats["prepared_jobs"], 12);
    let stone = |picture: &Picture| {
        picture.share(|[red, green, blue]| {
            red > 140 && red.abs_diff(green) < 6 && blue.abs_diff(green) < 12
        })
    };
    assert!(
        stone(&before.picture) < 0.003 && stone(&new.picture) > 0.008,
        "{} {}",
        stone(&before.picture),
        stone(&new.picture)
    );
    assert!(new.picture.share(is_orange) > 0.005);
}

fn foxes_walk(driver: Driver, file: &str) {
    let [first, later] =
        ["1", "8"].map(|frames| run(driver, CROWD, &["--model", file, "--frames", frames]).picture);
    assert!(first.share(is_orange) > 0.04 && later.likeness(&first, 8) < 0.98);
}

fn a_late_blast_is_replayed_through_a_layer_alike_on_every_driver() {
    let [new, old] = [VULKAN, DRIVERS[5]].map(|driver| run(driver, FIREBALLS, &["--frames", "60"]));
    let count = |name: &str| new.stats[name].as_u64().unwrap();
    assert!(
        count("fireballs") == 10_000
            && count("late_inputs") == 1
            && count("bursts") > 0
            && count("layer_copies") < 10_000,
        "{}",
        new.stats
    );
    assert!(count("draw_calls") <= 3 && count("instances") >= 10_000, "{}", new.stats);
    assert_eq!(old.stats["bursts"], count("bursts"));
    assert!(old.picture.likeness(&new.picture, 12) > 0.97);
    assert!(new.picture.share(|[red, _, blue]| red > blue.saturating_add(60)) > 0.05);
}

fn bad_flags_give_one_line_and_status_1() {
    for (name, args) in [
        (PACING, ["--stall-at", "soon"]),
        (PACING, ["--cpu-load", "99999"]),
        (CROWD, ["--model", "none.glb"]),
        (CROWD, ["--count", "5001"]),
        (FIREBALLS, ["--count", "many"]),
    ] {
        let Finished { code, stderr, .. } = finish(sample(name).arg("--headless").args(args));
        assert!(
            code == Some(1) && stderr.lines().count() == 1 && stderr.contains(args[1]),
            "{name} {args:?}: {code:?} {stderr}"
        );
    }
}

pub fn trials() -> Vec<Trial> {
    let mut trials = each![
        the_crowd_is_alike_on_old_gl_and_its_ground_is_edited,
        a_late_blast_is_replayed_through_a_layer_alike_on_every_driver,
        a_stall_is_replayed_and_then_blue_and_the_game_goes_on,
        a_load_of_tasks_is_skipped,
        bad_flags_give_one_line_and_status_1
    ];
    trials.extend(on_shared_file("crowds::foxes_walk", "models/fox.glb", foxes_walk));
    trials
}
