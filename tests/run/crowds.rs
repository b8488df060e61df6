//! The samples of the frame loop: pacing, the crowd and the fireballs.

use libtest_mimic::Trial;

use crate::{
    drivers::{DRIVERS, NULL, VULKAN},
    gallery::run,
    samples::run_any,
    support::*,
};

const PACING: &str = "kakan-pacing";

fn a_stall_is_replayed_and_then_blue_and_the_game_goes_on() {
    let display = Display::start();
    let stall = ["--frames", "20", "--stall-at", "10", "--stall-ms", "2500"];
    let windowed = run_any(VULKAN.apply(sample(PACING)).args(stall).env("DISPLAY", &display.name));
    for done in [run(DRIVERS[6], PACING, &stall), windowed] {
        assert!(["replayed_frames", "blue_screen_frames"].iter().all(|name| done.stats[name].as_u64() > Some(0)), "{}", done.stats);
        assert!(done.picture.share(|pixel| pixel == [0, 0, 170]) < 0.01);
    }
}

fn a_load_of_tasks_is_skipped() {
    let done = run(NULL, PACING, &["--frames", "20", "--cpu-load", "60"]);
    assert!(done.stats["skipped_jobs"].as_u64() > Some(20), "{}", done.stats);
}

fn bad_flags_give_one_line_and_status_1() {
    for (name, args) in [(PACING, ["--stall-at", "soon"]), (PACING, ["--cpu-load", "99999"])] {
        let Finished { code, stderr, .. } = finish(sample(name).arg("--headless").args(args));
        assert!(code == Some(1) && stderr.lines().count() == 1 && stderr.contains(args[1]), "{name} {args:?}: {code:?} {stderr}");
    }
}

pub fn trials() -> Vec<Trial> {
    each![a_stall_is_replayed_and_then_blue_and_the_game_goes_on, a_load_of_tasks_is_skipped, bad_flags_give_one_line_and_status_1]
}
