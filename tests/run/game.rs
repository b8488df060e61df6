//! The small game.

use std::{path::Path, process::Command};

use libtest_mimic::Trial;

use crate::{
    drivers::{DRIVERS, NULL, VULKAN},
    gallery::run,
    support::*,
};

const GAME: &str = "kakan-game";

/// The share of the small map, or of the rest, that passes the test.
fn share(picture: &Picture, is_in_map: bool, test: fn([u8; 3]) -> bool) -> f64 {
    let is_inside = |at: usize| at % picture.width >= 350 && at / picture.width < 82;
    let part = picture.pixels.iter().enumerate().filter(|(at, _)| is_inside(*at) == is_in_map);
    Picture { width: 1, pixels: part.map(|(_, pixel)| *pixel).collect() }.share(test)
}

fn is_gate([red, green, blue]: [u8; 3]) -> bool {
    blue > red && red > green.saturating_add(25)
}

fn is_coat([red, green, blue]: [u8; 3]) -> bool {
    blue > 120 && blue / 2 > green && green > red
}

fn it_looks_the_same_on_old_gl_and_in_each_run() {
    let [first, again, old] = [VULKAN, VULKAN, DRIVERS[5]]
        .map(|driver| run(driver, GAME, &["--skip", "4", "--frames", "3"]));
    assert!(again.picture == first.picture && old.picture.likeness(&first.picture, 8) > 0.98);
    assert!(share(&first.picture, false, is_coat) > 0.0003, "the hero is in view");
    assert!(share(&first.picture, false, |pixel| pixel == [255; 3]) > 0.003, "and so is the text");
    assert!(share(&first.picture, true, |[red, _, blue]| red / 4 > blue / 3) > 0.2, "and the map");
    assert_eq!(first.stats["gems"], 1);
    // The map, the boxes and their shadows, and the parts of the HUD.
    assert!(first.stats["draw_calls"].as_u64() < Some(12), "{}", first.stats);
}

fn the_last_gem_opens_the_gate_and_the_crown_starts_anew() {
    let after = |seconds, frames| run(VULKAN, GAME, &["--skip", seconds, "--frames", frames]);
    let [closed, open] = ["1", "32"].map(|frames| after("25", frames));
    assert_eq!([&closed.stats["gems"], &open.stats["gems"]], [8, 9]);
    assert!(share(&closed.picture, true, is_gate) > 0.0);
    assert_eq!(share(&open.picture, true, is_gate), 0.0);
    let later = run(NULL, GAME, &["--skip", "3600"]).stats;
    assert!(later["crowns"].as_u64() > Some(50), "{later}");
}

fn an_arrow_takes_over() {
    let display = Display::start();
    let folder = tempfile::tempdir().unwrap();
    let mut command = sample(GAME);
    command.args(["--size", "160x90", "--stats", "a.json"]).env("DISPLAY", &display.name);
    let play = |_: &Path| {
        let words = format!(
            "search --sync --onlyvisible --name {GAME} windowfocus --sync key --window 0 Up keydown --window 0 Escape"
        );
        finish(Command::new("xdotool").args(words.split(' ')).env("DISPLAY", &display.name));
    };
    finish_with(command.current_dir(&folder), play).cleanly();
    let stats = std::fs::read_to_string(folder.path().join("a.json")).unwrap();
    assert!(stats.contains("\"played\": true"), "{stats}");
}

pub fn trials() -> Vec<Trial> {
    each![
        it_looks_the_same_on_old_gl_and_in_each_run,
        the_last_gem_opens_the_gate_and_the_crown_starts_anew,
        an_arrow_takes_over
    ]
}
