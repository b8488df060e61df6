//! The hosts in `tests/hosts`, on each driver.

use libtest_mimic::Trial;

use crate::{drivers::*, other_build, support::*};

/// How the cases start that lean most on a device's formats, limits and alignments.
const ALSO_STRICT: [&str; 8] = [
    "a_depth_only_target",
    "every_attribute_format",
    "every_format_samples",
    "every_mip_of_a_compressed",
    "multisampling_smooths",
    "several_colours",
    "the_stencil_cuts_out",
    "uniforms_of_every_type",
];

/// SwiftShader places vertices in sixteenths of a pixel, where lavapipe and desktop GPUs have 256ths. It shows a few
/// pixels of background between far voxels, and one too light at the foot of a wall: see docs/backends.md.
const FAILING_ON_SWIFTSHADER: [&str; 2] =
    ["no_background_shows_between_merged_faces", "under_perspective_a_shadow_lies_where"];

/// `words` are the suite's own: `lent`, `no-instancing`.
fn suite_case(
    suite: &'static str,
    case: &str,
    needs: &str,
    driver: Driver,
    words: &'static [&'static str],
) -> Trial {
    let case = case.to_owned();
    let needs = needs.to_owned();
    let lacks_data = case.starts_with("public_") && std::env::var_os("KAKAN_TEST_DATA").is_none();
    trial(format!("{suite}::{}::{case}", [&[driver.name], words].concat().join("+")), move || {
        let display = needs.ends_with("window").then(Display::start);
        let folder = tempfile::tempdir().unwrap();
        let mut command = driver.apply(host(suite));
        command.envs(display.iter().map(|display| ("DISPLAY", &display.name)));
        if needs.starts_with("swaps") {
            other_build::prepare(&mut command, folder.path());
        } else if needs.starts_with("faulty") || driver.name == STRICT_VULKAN.name {
            command.env("LD_LIBRARY_PATH", root().join("target/hosts/faulty"));
        } else if needs.starts_with("watched") {
            command.env("LD_LIBRARY_PATH", root().join("target/hosts/watched"));
        }
        succeed(command.arg(case).arg(driver.number()).args(words).current_dir(&folder));
    })
    .with_ignored_flag(lacks_data)
}

/// The old tiers get a context of the test's, whose loader withholds all that is newer.
fn ways_to_run(case: &str, needs: &str) -> Vec<(Driver, &'static [&'static str])> {
    let each = |drivers: &[Driver], words: &'static [&'static str]| {
        drivers.iter().map(|&driver| (driver, words)).collect::<Vec<_>>()
    };
    let (modern, old) = DRIVERS.split_at(3);
    match needs {
        "null" => each(&[NULL], &[]),
        // With kakan's own device. The old tiers have the same code for that as the new.
        "own" | "own_window" | "swaps_window" => each(&[VULKAN, DRIVERS[1], DRIVERS[6]], &[]),
        // On the development loader.
        "swaps" => [each(&modern[..2], &[]), each(&[DRIVERS[5]], &["lent"])].concat(),
        "swaps_once" => each(&modern[..2], &[]),
        // "faulty" has a Vulkan loader of the tests' own.
        "vulkan" | "faulty" | "faulty_window" => each(&[VULKAN], &[]),
        "strict" | "strict_window" => each(&[STRICT_VULKAN], &[]),
        // These have a stand-in for EGL.
        "watched_window" => each(&DRIVERS[1..5], &[]),
        "watched_lent" => each(&DRIVERS[1..], &["lent"]),
        "computes" => [
            each(modern, &[]),
            each(&[SWIFTSHADER, STRICT_VULKAN], &[]),
            each(&modern[1..], &["no-instancing", "lent"]),
        ]
        .concat(),
        "gl_modern" => each(&DRIVERS[1..3], &["lent"]),
        "gl" => each(&DRIVERS[1..], &["lent"]),
        "gl21" => each(&[DRIVERS[3], DRIVERS[5]], &["lent"]),
        "gles2" => each(&[GLES2_INSTANCED], &["lent"]),
        "window" => each(&DRIVERS, &[]),
        _ => {
            let softpipe = if case.contains("masks") { &SOFTPIPE[..] } else { &[] };
            let is_too_fine = FAILING_ON_SWIFTSHADER.iter().any(|start| case.starts_with(start));
            let is_strict = ALSO_STRICT.iter().any(|start| case.starts_with(start));
            [
                each(modern, &[]),
                each(if is_too_fine { &[] } else { &[SWIFTSHADER] }, &[]),
                each(modern, &["no-instancing"]),
                each(old, &["lent"]),
                each(&[GLES2_INSTANCED], &["lent"]),
                each(softpipe, &[]),
                each(if is_strict { &[STRICT_VULKAN] } else { &[] }, &[]),
            ]
            .concat()
        }
    }
}

/// The one way in which the quick tests run the case at `index` of the suite. Cases take turns on Vulkan and on GL 3.3,
/// where they can run on both. The hot swap is left out, since it needs a second build of the library.
fn quick_way(index: usize, needs: &str, ways: &[(Driver, &[&str])]) -> Option<usize> {
    let is_main = |(driver, words): &(Driver, &[&str])| {
        [NULL, VULKAN, DRIVERS[1]].iter().any(|main| main.name == driver.name)
            && !words.contains(&"no-instancing")
    };
    let main: Vec<usize> = (0..ways.len()).filter(|&at| is_main(&ways[at])).collect();
    (!main.is_empty() && !needs.starts_with("swaps")).then(|| main[index % main.len()])
}

/// Those of the quick tests, or all the others.
pub fn trials(are_quick: bool) -> Vec<Trial> {
    let mut trials = Vec::new();
    // One program can hold only one version of Dear ImGui, so the newer has a suite of its own.
    for suite in ["suite"].into_iter().chain((!are_quick).then_some("suite-new-imgui")) {
        for (index, line) in succeed(host(suite).arg("--list")).lines().enumerate() {
            let (case, needs) = line.split_once(' ').unwrap();
            let ways = ways_to_run(case, needs);
            let quick = quick_way(index, needs, &ways).filter(|_| suite == "suite");
            for (at, (driver, words)) in ways.into_iter().enumerate() {
                if are_quick == (quick == Some(at)) {
                    trials.push(suite_case(suite, case, needs, driver, words));
                }
            }
        }
    }
    let hosts: &[&'static str] = match are_quick {
        true => &["mistakes", "pascal-objfpc-linked", "pascal-delphi-loaded"],
        false => &["pascal-objfpc-loaded", "pascal-delphi-linked"],
    };
    for (driver, name) in
        DRIVERS.into_iter().flat_map(|driver| hosts.iter().map(move |&name| (driver, name)))
    {
        trials.push(trial(format!("{name}::{}", driver.name), move || {
            let library =
                root().join("target/dist/lib").join(libloading::library_filename("kakan"));
            succeed(driver.apply(host(name)).arg(driver.number()).arg(library));
        }));
    }
    trials
}
