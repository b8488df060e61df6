//! `bench draws`: moving cubes, recorded in several ways.

pub mod bgfx;
pub mod cubes;
pub mod kakan;
mod raw_gl;
mod threads;
mod wgpu;

use std::path::Path;

use anyhow::{Result, bail};
use glam::Mat4;
use serde_json::{Value, json};

use self::{
    bgfx::Bgfx,
    cubes::{COUNT, Case},
    kakan::Kakan,
    raw_gl::RawGl,
    wgpu::Wgpu,
};
use crate::{
    abi,
    api::Functions,
    heat, peers,
    race::{self, Contender, Entry, Pixels, race},
};

const ROUNDS: usize = 15;

/// wgpu has heats of its own, or it would scatter the heap that the driver uses on kakan's thread.
const HEATS: [&str; 11] = [
    "vulkan",
    "gl",
    "gl_noop",
    "bulk",
    "mixed",
    "unbatchable",
    "scaling",
    "vulkan_wgpu",
    "bulk_wgpu",
    "mixed_wgpu",
    "unbatchable_wgpu",
];
/// Each key, with its heat, its place in [`race::FIGURES`], and whose figure is over whose.
const RATIOS: [(&str, &str, usize, &str, &str); 14] = [
    ("record_speedup", "vulkan", 0, "bgfx", "kakan"),
    ("library_cpu_speedup", "vulkan", 1, "bgfx", "kakan"),
    ("frame_speedup", "vulkan", 2, "bgfx", "kakan"),
    ("gl_library_cpu_speedup", "gl_noop", 1, "bgfx", "kakan"),
    ("bulk_speedup", "bulk", 1, "bgfx", "kakan"),
    ("push_pop_speedup", "vulkan", 1, "bgfx", "kakan_push_pop"),
    ("mixed_speedup", "mixed", 1, "bgfx", "kakan"),
    ("unbatchable_speedup", "unbatchable", 1, "bgfx", "kakan"),
    ("gl_frame_vs_raw", "gl", 2, "kakan", "raw"),
    ("scaling_ratio", "scaling", 1, "kakan_million", "kakan"),
    ("library_cpu_speedup_vs_wgpu", "vulkan_wgpu", 1, "wgpu", "kakan"),
    ("bulk_speedup_vs_wgpu", "bulk_wgpu", 1, "wgpu", "kakan"),
    ("mixed_speedup_vs_wgpu", "mixed_wgpu", 1, "wgpu", "kakan"),
    ("unbatchable_speedup_vs_wgpu", "unbatchable_wgpu", 1, "wgpu", "kakan"),
];

pub fn heat(library: &Path, name: &str) -> Result<Value> {
    let api = &Functions::load(library)?;
    let is_gl = name.starts_with("gl");
    let (case, count) = match name.trim_end_matches("_wgpu") {
        "vulkan" | "gl" | "gl_noop" => (Case::Each, COUNT),
        "bulk" => (Case::Bulk, COUNT),
        "mixed" => (Case::Mixed, COUNT),
        "unbatchable" => (Case::ColorEach, 10_000),
        "scaling" => (Case::Each, 100_000),
        "threads" => return threads::run(api),
        _ => bail!("there is no heat {name:?}"),
    };
    let backend = if is_gl { abi::BACKEND_GL } else { abi::BACKEND_VULKAN };
    let mut ours = Kakan::new(api, backend, case)?;
    let mut others: Vec<(&str, usize, Box<dyn Contender<_>>)> = Vec::new();
    match name {
        "scaling" => {
            others.push(("kakan_million", 1_000_000, Box::new(Kakan::new(api, backend, case)?)))
        }
        "gl" => others.push(("raw", count, Box::new(RawGl::new()?))),
        "vulkan" => others.push((
            "kakan_push_pop",
            count,
            Box::new(Kakan::new(api, backend, Case::PushPop)?),
        )),
        _ => {}
    }
    if name.ends_with("_wgpu") {
        others.push(("wgpu", count, Box::new(Wgpu::new(case, count)?)));
    } else if name != "scaling" {
        others.push(("bgfx", count, Box::new(Bgfx::new(is_gl, case)?)));
    }
    let mut all: Vec<Entry<'_, [Mat4]>> = vec![("kakan", count, &mut ours)];
    all.extend(others.iter_mut().map(|(name, count, other)| (*name, *count, &mut **other as _)));
    let rounds = if name == "scaling" { ROUNDS / 3 } else { ROUNDS };
    let pixels = if name == "gl_noop" { Pixels::NotDrawn } else { Pixels::Compared };
    let mut report = race(&case, all, rounds, pixels)?;
    race::report_steady_frame(&mut report, &mut ours, &cubes::pose(count, 0.0))?;
    Ok(report)
}

pub fn run(library: &Path) -> Result<Value> {
    let mut report = heat::run(library, "draws", "threads", &[])?;
    report["objects"] = COUNT.into();
    for name in HEATS {
        let settings = match name {
            // llvmpipe does its vertex work on the calling thread, where it would count as the library's.
            "gl_noop" => &[("GALLIUM_NOOP", "1")][..],
            // Whether its other threads happen to share a core with that one changes a frame by half.
            "gl" => &[("LP_NUM_THREADS", "0")],
            _ => &[],
        };
        report[name] = heat::run(library, "draws", name, settings)?;
    }
    for (key, heat, figure, over, under) in RATIOS {
        report[key] = race::ratio(&report[heat], figure, over, under)?.into();
    }
    for heat in HEATS {
        race::summarize(&mut report[heat])?;
    }
    report["peers"] = json!({"bgfx": peers::bgfx::VERSION, "wgpu": "31.0"});
    Ok(report)
}
