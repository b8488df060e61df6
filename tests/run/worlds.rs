//! The world sample.

use libtest_mimic::Trial;

use crate::{
    drivers::{DRIVERS, Driver, VULKAN},
    gallery::{on_shared_file, run},
    support::*,
};

const WORLD: &str = "kakan-world";
const HORIZON: [u8; 3] = [200, 218, 236];

/// Well below the horizon, where the fog has not yet made the ground the colour of the sky.
fn assert_has_no_holes(picture: &Picture) {
    assert!(!picture.pixels[picture.width * 160..].contains(&HORIZON));
}

fn a_wrapped_world_is_the_same_at_any_index() {
    let from = |start| run(VULKAN, WORLD, &["--wrap", "7x5", "--start", start, "--frames", "2"]);
    let home = from("0,0");
    assert_eq!(home.stats["resident_cells"], 35);
    assert_has_no_holes(&home.picture);
    assert!(from("7000000000000000007,-5000000000000000005").picture == home.picture);
    assert!(from("1,0").picture.likeness(&home.picture, 8) < 0.9);
}

fn the_endless_world_is_alike_on_old_gl() {
    let [new, old] = [VULKAN, DRIVERS[6]]
        .map(|driver| run(driver, WORLD, &["--start", "-9223372036854775808,3"]).picture);
    assert_has_no_holes(&old);
    assert!(old.likeness(&new, 8) > 0.95, "{}", old.likeness(&new, 8));
}

fn a_lap_round_the_sphere_on_any_heading_ends_in_the_first_picture() {
    let after = |heading, laps| {
        run(VULKAN, WORLD, &["--sphere", "24", "--heading", heading, "--laps", laps]).picture
    };
    for heading in ["0", "28.5"] {
        let home = after(heading, "0");
        assert_has_no_holes(&home);
        assert!(after(heading, "1").likeness(&home, 2) > 0.9995);
        assert!(after(heading, "0.25").likeness(&home, 8) < 0.8);
    }
}

fn fuji_has_its_snow_cap_above_the_plain(driver: Driver, file: &str) {
    let picture = run(driver, WORLD, &["--heights", file]).picture;
    assert_has_no_holes(&picture);
    let is_snow = |pixel: &&[u8; 3]| pixel.iter().all(|&channel| channel > 225);
    let snow_in = |rows: std::ops::Range<usize>| {
        picture.pixels[rows.start * picture.width..rows.end * picture.width]
            .iter()
            .filter(is_snow)
            .count()
    };
    let top = snow_in(50..62);
    let lower = snow_in(62..74);
    assert!(
        snow_in(0..50) == 0 && top > 20 && lower > top && snow_in(100..180) == 0,
        "{top} and {lower}"
    );
}

fn bad_flags_give_one_line_and_status_1() {
    for args in [
        ["--wrap", "0x3"],
        ["--start", "9223372036854775808,0"],
        ["--heights", "none.png"],
        ["--laps", "0.5"],
    ] {
        let Finished { code, stderr, .. } = finish(sample(WORLD).arg("--headless").args(args));
        assert!(
            code == Some(1) && stderr.lines().count() == 1 && stderr.contains(args[1]),
            "{args:?}: {code:?} {stderr}"
        );
    }
}

pub fn trials() -> Vec<Trial> {
    let mut trials = each![
        a_wrapped_world_is_the_same_at_any_index,
        a_lap_round_the_sphere_on_any_heading_ends_in_the_first_picture,
        the_endless_world_is_alike_on_old_gl,
        bad_flags_give_one_line_and_status_1
    ];
    trials.extend(on_shared_file(
        "worlds::fuji",
        "heights/fuji.png",
        fuji_has_its_snow_cap_above_the_plain,
    ));
    trials
}
