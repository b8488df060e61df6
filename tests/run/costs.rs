//! What the hottest call costs, in instructions, which no load on the machine changes.

use std::fs;

use libtest_mimic::Trial;

use crate::support::*;

/// Of `function` and all that it calls.
fn instructions(function: &str, frames: u32) -> f64 {
    let folder = tempfile::tempdir().unwrap();
    let mut valgrind = program("valgrind".into());
    valgrind.args(["-q", "--tool=callgrind", "--callgrind-out-file=counts"]);
    valgrind.arg(format!("--toggle-collect={function}")).env_remove("KAKAN_DEBUG");
    succeed(valgrind.arg(host("jobs").get_program()).arg(frames.to_string()).current_dir(&folder));
    let counts = fs::read_to_string(folder.path().join("counts")).unwrap();
    counts.lines().find_map(|line| line.strip_prefix("totals: ")).unwrap().parse().unwrap()
}

fn a_job_is_recorded_in_few_instructions() {
    // The first frames grow the tables.
    let [few, more] = [4, 14].map(|frames| instructions("kakan_job_draw", frames));
    let each = (more - few) / 10_000.0;
    assert!((20.0..=60.0).contains(&each), "kakan_job_draw takes {each} instructions");
}

pub fn trials() -> Vec<Trial> {
    each!(a_job_is_recorded_in_few_instructions)
}
