//! The level browser, the planet, the particles and the ImGui sample, on every driver.

use libtest_mimic::Trial;

use crate::{
    drivers::{DRIVERS, Driver, VULKAN},
    samples::{Run, run_any},
    support::*,
};

const BROWSER: &str = "kakan-browser";
const PARTICLES: &str = "kakan-particles";
const PLANET: &str = "kakan-planet";
/// At the size that `run_any` asks for, the list is one column, and has three levels in view.
const LIST_WIDTH: usize = 142;

pub fn run(driver: Driver, name: &str, args: &[&str]) -> Run {
    let mut command = driver.apply(sample(name));
    let done = run_any(command.args(["--headless", "--backend", driver.backend]).args(args));
    assert_eq!(done.stats["backend"], driver.backend);
    assert_eq!(done.stats["dropped_jobs"], 0);
    done
}

/// A test of a file under `KAKAN_TEST_DATA`, on Vulkan and on GL 2.1.
pub fn on_shared_file(name: &str, file: &str, test: fn(Driver, &str)) -> [Trial; 2] {
    let data = std::env::var("KAKAN_TEST_DATA").ok();
    [VULKAN, DRIVERS[5]].map(|driver| {
        let file = format!("{}/{file}", data.as_deref().unwrap_or_default());
        trial(format!("{name}::{}", driver.name), move || test(driver, &file))
            .with_ignored_flag(data.is_none())
    })
}

fn part(picture: &Picture, columns: std::ops::Range<usize>) -> Picture {
    let rows = picture.pixels.chunks(picture.width);
    let pixels = rows.flat_map(|row| row[columns.clone()].to_vec()).collect();
    Picture { width: columns.len(), pixels }
}

fn list(done: &Run) -> Picture {
    part(&done.picture, 0..LIST_WIDTH)
}

fn assert_near(picture: &Picture, expected: &Picture) {
    let likeness = picture.likeness(expected, 8);
    assert!(likeness > 0.98, "only {likeness} alike");
}

/// The share of pixels that shadows darken. They may brighten none.
fn shaded(with: &Picture, without: &Picture) -> f64 {
    let sum = |pixel: &[u8; 3]| pixel.iter().map(|&channel| i32::from(channel)).sum::<i32>();
    let losses = || without.pixels.iter().zip(&with.pixels).map(|(lit, dim)| sum(lit) - sum(dim));
    assert!(losses().all(|loss| loss > -12), "a shadow made something brighter");
    losses().filter(|&loss| loss > 60).count() as f64 / with.pixels.len() as f64
}

fn the_browser_casts_shadows(driver: Driver) {
    let best = run(driver, BROWSER, &[]);
    assert_near(&best.picture, &run(VULKAN, BROWSER, &[]).picture);
    let [by_hand, none] = ["by-hand", "none"].map(|how| run(driver, BROWSER, &["--shadows", how]));
    assert_near(&by_hand.picture, &best.picture);
    for done in [&best, &by_hand] {
        assert!(list(done) == list(&none));
        // With too little bias, all of the island would shade itself.
        let share = shaded(&done.picture, &none.picture);
        assert!((0.01..0.08).contains(&share), "{share} is in shadow");
    }
}

fn each_thumbnail_is_drawn_once(driver: Driver) {
    let after = |frames| run(driver, BROWSER, &["--select", "500", "--frames", frames]);
    let (first, last) = (after("2"), after("28"));
    let counts = |done: &Run| ["thumbnails_drawn", "targets"].map(|name| done.stats[name].as_u64());
    assert_eq!(counts(&first), [Some(20), Some(2)]);
    assert_eq!(counts(&last), [Some(500), Some(2)]);
    assert!(list(&first) == list(&last), "later thumbnails leave the earlier ones alone");
    assert!(list(&last).share(|[r, g, b]| r.max(g).max(b) > 90) > 0.4);
}

fn the_planet_and_its_rings_shade_each_other(driver: Driver) {
    let picture = run(driver, PLANET, &[]).picture;
    assert_near(&picture, &run(VULKAN, PLANET, &[]).picture);
    let plain = run(driver, PLANET, &["--no-shadows"]).picture;
    let shaded_in = |from, to| shaded(&part(&picture, from..to), &part(&plain, from..to));
    assert_eq!(shaded_in(0, 140), 0.0, "the rings toward the sun");
    assert!(shaded_in(160, 280) > 0.01, "the planet");
    assert!(shaded_in(340, 480) > 0.01, "the rings behind it");
    let stars = part(&picture, 0..30).share(|[r, g, b]| r.min(g).min(b) > 60);
    assert!((0.002..0.1).contains(&stars), "{stars} is stars");
    let air = part(&picture, 145..165).share(|[r, _, b]| b > 100 && b - 30 > r);
    assert!(air > 0.005, "{air} is blue air");
}

fn the_galaxy_is_the_same_in_any_order_or_is_refused(driver: Driver) {
    if ["gl21", "gles2"].contains(&driver.backend) {
        let mut command = driver.apply(sample(PARTICLES));
        let Finished { code, stderr, .. } =
            finish(command.args(["--headless", "--backend", driver.backend]));
        assert!(
            code == Some(1) && stderr.lines().count() == 1 && stderr.contains("compute"),
            "{stderr}"
        );
        return;
    }
    let done = run(driver, PARTICLES, &["--frames", "4"]);
    assert!(done.picture == run(driver, PARTICLES, &["--frames", "4", "--backward"]).picture);
    assert_near(&done.picture, &run(VULKAN, PARTICLES, &["--frames", "4"]).picture);
    assert!(done.picture.likeness(&run(driver, PARTICLES, &[]).picture, 8) < 0.9, "the stars move");
    let [all, visible] = ["particles", "visible"].map(|name| done.stats[name].as_u64().unwrap());
    assert!(visible > all / 2 && visible < all, "{visible} of {all} are in view");
    assert!(done.picture.share(|[r, _, b]| b > 150 && b - 40 > r) > 0.01, "the arms are blue");
}

fn a_flag_selects_the_level() {
    let [first, other] = ["1", "250"].map(|level| run(VULKAN, BROWSER, &["--select", level]));
    assert_eq!(other.stats["selected"], 250);
    for (from, to) in [(0, LIST_WIDTH), (LIST_WIDTH, 480)] {
        let [a, b] = [&first, &other].map(|done| part(&done.picture, from..to));
        assert!(a.likeness(&b, 8) < 0.9);
    }
}

fn the_panel_is_drawn_with_its_text(driver: Driver) {
    let [done, vulkan] =
        [driver, VULKAN].map(|driver| run(driver, "kakan-imgui", &["--frames", "3"]));
    assert!(done.picture.share(|pixel| pixel == [255; 3]) > 0.003);
    // It names the backend, so a line of it differs.
    assert!(done.picture.likeness(&vulkan.picture, 8) > 0.9);
}

fn bad_flags_give_one_line_and_status_1() {
    for (name, args) in [
        (BROWSER, ["--select", "0"]),
        (BROWSER, ["--select", "501"]),
        (BROWSER, ["--shadows", "soft"]),
        (PLANET, ["--turn", "left"]),
        (PARTICLES, ["--count", "4000001"]),
    ] {
        let Finished { code, stderr, .. } = finish(sample(name).args(args));
        assert!(
            code == Some(1) && stderr.lines().count() == 1 && stderr.contains(args[0]),
            "{name} {args:?}: {code:?} {stderr}"
        );
    }
}

pub fn trials() -> Vec<Trial> {
    let mut trials = each![a_flag_selects_the_level, bad_flags_give_one_line_and_status_1];
    for (name, test) in [
        ("the_browser_casts_shadows", the_browser_casts_shadows as fn(Driver)),
        ("the_panel_is_drawn_with_its_text", the_panel_is_drawn_with_its_text),
        (
            "the_galaxy_is_the_same_in_any_order_or_is_refused",
            the_galaxy_is_the_same_in_any_order_or_is_refused,
        ),
        ("each_thumbnail_is_drawn_once", each_thumbnail_is_drawn_once),
        ("the_planet_and_its_rings_shade_each_other", the_planet_and_its_rings_shade_each_other),
    ] {
        let on = |driver: Driver| {
            trial(format!("gallery::{name}::{}", driver.name), move || test(driver))
        };
        trials.extend(DRIVERS.map(on));
    }
    trials
}
