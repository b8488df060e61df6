//! A part of a benchmark in a process of its own: bgfx starts only once, Mesa reads its settings
//! once, and a process remembers the shaders that it has compiled.

use std::{
    env,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Result, ensure};
use serde_json::Value;

pub const FLAG: &str = "--heat";

/// Gives what the heat printed.
pub fn run(library: &Path, bench: &str, name: &str, settings: &[(&str, &str)]) -> Result<Value> {
    let mut command = Command::new(env::current_exe()?);
    command.arg(library).args([bench, FLAG, name]).stderr(Stdio::inherit());
    command.env("EGL_PLATFORM", "surfaceless").envs(settings.iter().copied());
    for name in ["KAKAN_BACKEND", "KAKAN_DEBUG", "KAKAN_NO_INSTANCING"] {
        command.env_remove(name);
    }
    let output = command.output()?;
    ensure!(output.status.success(), "the heat {name} failed ({})", output.status);
    Ok(serde_json::from_slice(&output.stdout)?)
}
