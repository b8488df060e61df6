//! `bench draws`: moving cubes, one call for each.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::{abi, bgfx::Bgfx, cubes, kakan::Kakan, race::race};

pub fn run(library: &Path) -> Result<Value> {
    let (mut ours, mut peer) = (Kakan::new(library, abi::BACKEND_VULKAN)?, Bgfx::new()?);
    let [kakan, bgfx] = race([&mut ours, &mut peer])?;
    let allocations = ours.steady_frame_allocations()?;
    ensure!(allocations == 0, "a steady frame made {allocations} allocations");
    Ok(json!({
        "objects": cubes::COUNT,
        "record_speedup": bgfx.record_ns / kakan.record_ns,
        "library_cpu_speedup": bgfx.library_cpu_ns / kakan.library_cpu_ns,
        "frame_speedup": bgfx.frame_ms / kakan.frame_ms,
        "steady_frame_allocations": allocations,
        "vulkan": {"device": ours.device_name()?, "kakan": kakan.json(), "bgfx": bgfx.json()},
    }))
}
