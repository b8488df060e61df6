//! `bench lighting`: what shadows and lamps cost the CPU, in the scene of `kakan-valley`.

use std::{
    fs,
    mem::zeroed,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::measure::median;

const ROUNDS: usize = 5;
/// A frame's cost is the difference between a long run and a short one, which have the same start.
const FRAMES: [u32; 2] = [60, 1560];

/// The lamps burn only at night. Each pair differs in one thing.
const SCENES: [(&str, &[&str]); 4] = [
    ("no_shadows", &["--lamps", "0", "--no-shadows"]),
    ("shadows", &["--lamps", "0"]),
    ("no_lamps", &["--hour", "0", "--lamps", "0", "--no-shadows"]),
    ("lamps", &["--hour", "0", "--lamps", "256", "--no-shadows"]),
];

/// The CPU time of all the children that have ended, in microseconds.
fn children_cpu() -> f64 {
    // SAFETY: zero is valid in the record, which is valid to write to.
    let usage = unsafe {
        let mut usage: libc::rusage = zeroed();
        assert_eq!(libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage), 0);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|time| time.tv_sec as f64 * 1e6 + time.tv_usec as f64)
        .sum()
}

/// Gives the run's CPU time, and the draw calls of its last frame.
fn run_valley(program: &Path, backend: &str, flags: &[&str], frames: u32) -> Result<(f64, Value)> {
    let folder = tempfile::tempdir()?;
    let before = children_cpu();
    let mut command = Command::new(program);
    command.args([
        "--headless",
        "--size",
        "640x360",
        "--stats",
        "stats.json",
        "--backend",
        backend,
    ]);
    // llvmpipe's own work would drown the library's.
    command.envs([("GALLIUM_NOOP", "1"), ("GALLIUM_THREAD", "0"), ("EGL_LOG_LEVEL", "fatal")]);
    command
        .args(flags)
        .args(["--frames", &frames.to_string()])
        .current_dir(&folder)
        .stdout(Stdio::null());
    let status = command.status().with_context(|| format!("cannot run {program:?}"))?;
    let cpu = children_cpu() - before;
    ensure!(status.success(), "{program:?} failed");
    let stats: Value = serde_json::from_slice(&fs::read(folder.path().join("stats.json"))?)?;
    ensure!(
        stats["dropped_jobs"] == 0 && stats["frames"] == frames,
        "it did not draw all: {stats}"
    );
    Ok((cpu, stats["draw_calls"].clone()))
}

pub fn run(library: &Path) -> Result<Value> {
    let program =
        library.parent().context("the library is in no folder")?.join("../bin/kakan-valley");
    let mut report = json!({});
    for (backend, prefix) in [("null", ""), ("gl", "gl_")] {
        let mut rounds = [[0.0; SCENES.len()]; ROUNDS];
        for round in &mut rounds {
            for (cost, (name, flags)) in round.iter_mut().zip(SCENES) {
                let (short, _) = run_valley(&program, backend, flags, FRAMES[0])?;
                let (long, draw_calls) = run_valley(&program, backend, flags, FRAMES[1])?;
                *cost = (long - short) / f64::from(FRAMES[1] - FRAMES[0]);
                report[backend][name]["draw_calls"] = draw_calls;
            }
        }
        for (index, (name, _)) in SCENES.iter().enumerate() {
            report[backend][name]["frame_us"] =
                median(rounds.iter().map(|round| round[index])).into();
        }
        for (key, without) in [("shadow_cpu_ratio", 0), ("lights_cpu_ratio", 2)] {
            let ratios = rounds.iter().map(|round| round[without + 1] / round[without]);
            report[format!("{prefix}{key}")] = median(ratios).into();
        }
    }
    Ok(report)
}
