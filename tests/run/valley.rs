//! The sample of the lighting.

use libtest_mimic::Trial;

use crate::{
    drivers::{DRIVERS, Driver, VULKAN},
    gallery::{on_shared_file, run},
    support::*,
};

const VALLEY: &str = "kakan-valley";

fn the_valley_is_alike_on_old_gl() {
    let best = run(VULKAN, VALLEY, &[]).picture;
    for driver in [DRIVERS[3], DRIVERS[6]] {
        let likeness = run(driver, VALLEY, &[]).picture.likeness(&best, 12);
        assert!(likeness > 0.95, "{} is only {likeness} alike", driver.name);
    }
}

fn the_valley_has_shadows_by_day_and_lamps_by_night() {
    let [day, shadowless, night, dark] =
        [&[][..], &["--no-shadows"], &["--hour", "0"], &["--hour", "0", "--lamps", "0"]]
            .map(|args| run(DRIVERS[1], VALLEY, args).picture);
    let shaded = 1.0 - day.likeness(&shadowless, 12);
    assert!((0.03..0.4).contains(&shaded), "{shaded} is in shadow");
    let is_bright = |[red, green, _]: [u8; 3]| red > 110 && green > 70;
    let [day, night, dark] = [day, night, dark].map(|picture| picture.share(is_bright));
    assert!(day > 0.3 && night < day / 3.0 && night > 2.0 * dark, "{day} {night} {dark}");
}

fn a_model_stands_in_the_square(driver: Driver, file: &str) {
    let [without, with] =
        [&[][..], &["--model", file]].map(|args| run(driver, VALLEY, args).picture);
    assert!((0.9..0.997).contains(&with.likeness(&without, 12)));
}

fn bad_flags_give_one_line_and_status_1() {
    for args in [["--hour", "25"], ["--hour", "noon"], ["--lamps", "4097"], ["--model", "none.glb"]]
    {
        let Finished { code, stderr, .. } = finish(sample(VALLEY).arg("--headless").args(args));
        let is_clear = stderr.lines().count() == 1 && stderr.contains(args[1]);
        assert!(code == Some(1) && is_clear, "{args:?}: {code:?} {stderr}");
    }
}

pub fn trials() -> Vec<Trial> {
    let mut trials = each![
        the_valley_is_alike_on_old_gl,
        the_valley_has_shadows_by_day_and_lamps_by_night,
        bad_flags_give_one_line_and_status_1
    ];
    let name = "valley::a_model_stands_in_the_square";
    trials.extend(on_shared_file(name, "models/fox.glb", a_model_stands_in_the_square));
    trials
}
