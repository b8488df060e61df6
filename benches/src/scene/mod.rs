//! `bench scene`: frames like a game's, from a naive loop in kakan and a careful one in its peers.

mod assets;
mod bgfx;
mod culling;
mod field;
mod heats;
mod kakan;
mod raw_gl;
mod shading;

use std::{env, path::Path};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use self::heats::{Case, Driver, Heat};
use crate::{api::Functions, heat, peers, race};

const CASES: [(&str, Case); 4] = [
    ("scene", Case::Moving),
    ("uniform_each", Case::UniformEach),
    ("unmerged", Case::Unmerged),
    ("static_scene", Case::Still),
];
/// The place of library CPU in [`race::FIGURES`].
const LIBRARY_CPU: usize = 1;

/// Every case on every driver, by name.
fn heats() -> impl Iterator<Item = (String, Heat)> {
    CASES.into_iter().flat_map(|(name, case)| {
        [
            (name.to_owned(), Driver::Vulkan),
            (format!("gl_{name}"), Driver::GlNoop),
            (format!("gl_{name}_pixels"), Driver::GlPixels),
        ]
        .map(|(name, driver)| (name, Heat { case, driver }))
    })
}

/// A heat sets its own environment, so that it measures the same when a profiler starts it.
pub fn heat(library: &Path, name: &str) -> Result<Value> {
    let (_, heat) = heats()
        .find(|(each, _)| each == name)
        .with_context(|| format!("there is no heat {name:?}"))?;
    for (variable, value) in heat.driver.settings() {
        // SAFETY: the process has no other thread yet.
        unsafe { env::set_var(variable, value) };
    }
    let mut report = heat.run(&Functions::load(library)?)?;
    if heat.driver == Driver::GlPixels {
        // Its times are mostly the driver's, so they are left out.
        report
            .as_object_mut()
            .context("a heat has no report")?
            .retain(|_, value| !value.is_array());
        return Ok(report);
    }
    report["speedup"] = race::ratio(&report, LIBRARY_CPU, "bgfx", "kakan")?.into();
    if report.get("raw").is_some() {
        report["vs_raw"] = race::ratio(&report, LIBRARY_CPU, "kakan", "raw")?.into();
    }
    race::summarize(&mut report)?;
    Ok(report)
}

pub fn run(library: &Path) -> Result<Value> {
    let mut report = json!({"peers": {"bgfx": peers::bgfx::VERSION, "raw": "GL 3.3"}});
    for (name, _) in heats() {
        let result = heat::run(library, "scene", &name, &[])?;
        for ratio in ["speedup", "vs_raw"] {
            if let Some(value) = result.get(ratio) {
                report[format!("{name}_{ratio}")] = value.clone();
            }
        }
        report[name] = result;
    }
    Ok(report)
}
