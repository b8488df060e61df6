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
    race::{Pixels, race},
    raw_gl::RawGl,
};

pub const HEAT_FLAG: &str = "--heat";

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
            json!({"kakan": kakan.json(), "bgfx": bgfx.json()})
        }
        "gl" => {
            let [kakan, bgfx, raw] =
                race([&mut ours, &mut peer, &mut RawGl::new()?], Pixels::Compared)?;
            json!({"kakan": kakan.json(), "bgfx": bgfx.json(), "raw": raw.json()})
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
    for name in ["vulkan", "gl", "gl_noop"] {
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
    for (key, heat, figure, over, under) in [
        ("record_speedup", "vulkan", "record_ns_per_object", "bgfx", "kakan"),
        ("library_cpu_speedup", "vulkan", "library_cpu_ns_per_object", "bgfx", "kakan"),
        ("frame_speedup", "vulkan", "frame_ms", "bgfx", "kakan"),
        ("gl_library_cpu_speedup", "gl_noop", "library_cpu_ns_per_object", "bgfx", "kakan"),
        ("gl_frame_vs_raw", "gl", "frame_ms", "kakan", "raw"),
    ] {
        let of = |contender: &str| {
            report[heat][contender][figure].as_f64().context("a heat lacks a figure")
        };
        report[key] = (of(over)? / of(under)?).into();
    }
    Ok(report)
}
