//! What the hottest paths cost, in instructions, which no load on the machine changes.

use std::fs;

use libtest_mimic::Trial;

use crate::support::*;

/// Adds up the instructions that a profile of Callgrind's has in kakan's own code.
fn in_library(profile: &str) -> f64 {
    let mut is_in_library = false;
    let mut total = 0.0;
    let mut lines = profile.lines();
    while let Some(line) = lines.next() {
        if let Some(object) = line.strip_prefix("ob=") {
            is_in_library = object.contains("libkakan");
        } else if line.starts_with("calls=") {
            // The callee's cost, which it has lines of its own for.
            lines.next();
        } else if is_in_library && line.starts_with(|first: char| first.is_ascii_digit()) {
            total += line.split(' ').nth(1).map_or(0.0, |cost| cost.parse().unwrap());
        }
    }
    total
}

fn profile(options: &[&str], frames: u32, words: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut valgrind = program("valgrind".into());
    valgrind.args(["-q", "--tool=callgrind", "--callgrind-out-file=counts"]);
    valgrind.args(["--compress-strings=no", "--compress-pos=no"]).args(options);
    valgrind.env_remove("KAKAN_DEBUG").env_remove("KAKAN_DEVICE");
    valgrind.envs([("LIBGL_ALWAYS_SOFTWARE", "1"), ("GALLIUM_NOOP", "1"), ("GALLIUM_THREAD", "0")]);
    valgrind.arg(host("jobs").get_program()).arg(frames.to_string()).args(words);
    succeed(valgrind.current_dir(&folder));
    fs::read_to_string(folder.path().join("counts")).unwrap()
}

fn per_job(instructions: impl Fn(u32) -> f64) -> f64 {
    // The first frames grow the tables.
    (instructions(14) - instructions(4)) / 10_000.0
}

/// With all that it calls.
fn a_job_is_recorded_in_few_instructions() {
    let each = per_job(|frames| {
        let counts = profile(&["--toggle-collect=kakan_job_draw"], frames, &[]);
        counts.lines().find_map(|line| line.strip_prefix("totals: ")).unwrap().parse().unwrap()
    });
    assert!((20.0..=60.0).contains(&each), "kakan_job_draw takes {each} instructions");
}

/// From the host's calls to those of GL.
fn a_draw_that_cannot_merge_takes_few_instructions() {
    let each = per_job(|frames| in_library(&profile(&[], frames, &["unmerged"])));
    assert!((500.0..=2500.0).contains(&each), "a draw takes {each} instructions");
}

pub fn trials() -> Vec<Trial> {
    each!(a_job_is_recorded_in_few_instructions, a_draw_that_cannot_merge_takes_few_instructions)
}
