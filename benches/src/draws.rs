//! `bench draws`: moving cubes, one call for each.
//!
//! Each heat is a process of its own, since bgfx starts only once and Mesa reads its settings once.

use std::{
    env,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::{
    abi,
    bgfx::Bgfx,
    cubes,
    kakan::Kakan,
    race::{FIGURES, Figures, Pixels, median, race},
    raw_gl::RawGl,
};

pub const HEAT_FLAG: &str = "--heat";
const HEATS: [&str; 3] = ["vulkan", "gl", "gl_noop"];

pub fn heat(library: &Path, name: &str) -> Result<()> {
    let is_gl = name != "vulkan";
    let mut ours = Kakan::new(library, if is_gl { abi::BACKEND_GL } else { abi::BACKEND_VULKAN })?;
    let mut peer = Bgfx::new(is_gl)?;
    let mut report = match name {
        "vulkan" | "gl_noop" => {
            let [kakan, bgfx] = race(
                [&mut ours, &mut peer],
                if is_gl { Pixels::NotDrawn } else { Pixels::Compared },
            )?;
            json!({"kakan": kakan, "bgfx": bgfx})
        }
        "gl" => {
            let [raw, kakan, bgfx] =
                race([&mut RawGl::new()?, &mut ours, &mut peer], Pixels::Compared)?;
            json!({"kakan": kakan, "bgfx": bgfx, "raw": raw})
        }
        _ => bail!("there is no heat {name:?}"),
    };
    let allocations = ours.steady_frame_allocations()?;
    ensure!(allocations == 0, "a steady frame made {allocations} allocations");
    (report["steady_frame_allocations"], report["device"]) =
        (allocations.into(), ours.device_name()?.into());
    println!("{report}");
    Ok(())
}

pub fn run(library: &Path) -> Result<Value> {
    let mut report = json!({"objects": cubes::COUNT});
    for name in HEATS {
        let mut command = Command::new(env::current_exe()?);
        command
            .arg(library)
            .args([HEAT_FLAG, name])
            .env("EGL_PLATFORM", "surfaceless")
            .stderr(Stdio::inherit());
        // llvmpipe does its vertex work on the calling thread, where it would count as the library's.
        command.envs((name == "gl_noop").then_some(("GALLIUM_NOOP", "1")));
        for name in ["KAKAN_BACKEND", "KAKAN_DEBUG", "KAKAN_NO_INSTANCING"] {
            command.env_remove(name);
        }
        let output = command.output()?;
        ensure!(output.status.success(), "the heat {name} failed ({})", output.status);
        report[name] = serde_json::from_slice(&output.stdout)?;
    }
    // The machine's speed drifts, so each ratio is taken within a round.
    for (key, heat, figure, over, under) in [
        ("record_speedup", "vulkan", 0, "bgfx", "kakan"),
        ("library_cpu_speedup", "vulkan", 1, "bgfx", "kakan"),
        ("frame_speedup", "vulkan", 2, "bgfx", "kakan"),
        ("gl_library_cpu_speedup", "gl_noop", 1, "bgfx", "kakan"),
        ("gl_frame_vs_raw", "gl", 2, "kakan", "raw"),
    ] {
        let (over, under) = (rounds(&report[heat][over])?, rounds(&report[heat][under])?);
        report[key] =
            median(over.iter().zip(under).map(|(over, under)| over[figure] / under[figure])).into();
    }
    for heat in HEATS {
        let contenders = report[heat].as_object_mut().context("a heat has no report")?.values_mut();
        for contender in contenders.filter(|value| value.is_array()) {
            let rounds = rounds(contender)?;
            *contender = (0..)
                .zip(FIGURES)
                .map(|(at, name)| (name, median(rounds.iter().map(|round| round[at]))))
                .collect();
        }
    }
    Ok(report)
}

fn rounds(contender: &Value) -> Result<Vec<Figures>> {
    Ok(serde_json::from_value(contender.clone())?)
}
