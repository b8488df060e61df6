//! `bench growth`: what ten times as much of one thing costs, and what memory does over time.

mod features;
mod frames;
mod memory;
mod resources;
mod rig;

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use crate::{api::Functions, measure::median};

const ROUNDS: usize = 5;
/// Ten times the work may take this much more CPU, since it also fits the caches less well.
const LINEAR: f64 = 20.0;
/// Where only the scene grows, and the work that is asked for stays the same.
const CONSTANT: f64 = 4.0;

/// Gives seconds of CPU for a size.
type Measure = fn(&Functions, u32) -> Result<f64>;

/// Each with its smaller size, and the most that ten times that may cost over it.
const CASES: &[(&str, Measure, u32, f64)] = &[
    ("deferred_run", frames::deferred_run, 2000, LINEAR),
    ("deferred_atlas", frames::deferred_atlas, 2000, LINEAR),
    ("deferred_cancel", frames::deferred_cancel, 2000, LINEAR),
    ("uniforms", frames::uniforms, 200, LINEAR),
    ("recorders", frames::recorders, 400, LINEAR),
    ("task_writes", frames::task_writes, 1000, LINEAR),
    ("tasks", resources::tasks, 3000, LINEAR),
    ("readbacks", resources::readbacks, 3000, LINEAR),
    ("snapshot_targets", resources::snapshot_targets, 3000, LINEAR),
    ("texture_churn", resources::texture_churn, 5000, CONSTANT),
    ("mips_writes", resources::mips_writes, 10, CONSTANT),
    ("map_views", features::map_views, 400, LINEAR),
    ("restyle", features::restyle, 100_000, CONSTANT),
    ("world_budget", features::world_budget, 289, LINEAR),
    ("long_plans", features::long_plans, 3000, CONSTANT),
];

pub fn run(library: &Path) -> Result<Value> {
    let api = Functions::load(library)?;
    let mut report = Map::new();
    let mut over_limit = Vec::new();
    for &(name, measure, size, limit) in CASES {
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            let small = measure(&api, size).context(name)?;
            rounds.push([small, measure(&api, 10 * size).context(name)?]);
        }
        let ratio = median(rounds.iter().map(|[small, large]| large / small));
        let [small_ms, large_ms] =
            [0, 1].map(|at| median(rounds.iter().map(|round| round[at] * 1e3)));
        report.insert(format!("{name}_10x"), ratio.into());
        report.insert(
            name.into(),
            json!({ "size": size, "ms": small_ms, "ms_at_10x": large_ms, "limit": limit }),
        );
        if ratio >= limit {
            over_limit.push(name);
        }
    }
    report.insert("over_limit".into(), over_limit.into());
    report.insert(
        "deferred_transient_copies".into(),
        memory::deferred_transient_copies(&api)?.into(),
    );
    report.insert("memory_left_of_peak".into(), memory::left_of_peak(&api)?.into());
    report.insert("steady_allocations".into(), memory::steady_allocations(&api)?.into());
    Ok(report.into())
}
