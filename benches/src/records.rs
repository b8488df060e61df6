//! The Pascal unit `kakan_records` against the direct call. The measuring is done in Pascal.

use std::{env, fs, path::Path, process::Command};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let done = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(done.status.success(), "{command:?}: {}", String::from_utf8_lossy(&done.stdout));
    Ok(done.stdout)
}

pub fn run(library: &Path) -> Result<Value> {
    let libraries = library.parent().context("the library has no folder")?;
    let build = env::current_exe()?.with_file_name("bench-records");
    fs::create_dir_all(&build)?;
    output(
        Command::new("fpc")
            .args(["-B", "-O2", "-Sew", "-Fu../bindings/pascal", "pascal/records.pas"])
            .args([format!("-FE{}", build.display()), format!("-Fl{}", libraries.display())])
            .current_dir(env!("CARGO_MANIFEST_DIR")),
    )?;
    let report = output(Command::new(build.join("records")).env("LD_LIBRARY_PATH", libraries))?;
    Ok(serde_json::from_slice(&report)?)
}
