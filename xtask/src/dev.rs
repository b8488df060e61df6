//! Runs a sample on the development loader, and rebuilds whatever is saved.

use std::{
    fs,
    path::Path,
    process::Command,
    thread::sleep,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, ensure};

use crate::{build, shell::root, target::Target};

const SOURCES: [&str; 5] = ["src", "samples", "include", "bindings", "Cargo.toml"];

fn last_save(path: &Path) -> Option<SystemTime> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().filter_map(|entry| last_save(&entry.path())).max(),
        Err(_) => fs::metadata(path).and_then(|facts| facts.modified()).ok(),
    }
}

/// The first argument may name a sample. The rest are its flags.
pub fn run(args: &[String]) -> Result<()> {
    let (name, flags) = match args {
        [name, flags @ ..] if !name.starts_with('-') => (name.as_str(), flags),
        flags => ("kakan-hotswap", flags),
    };
    let look = || SOURCES.iter().filter_map(|source| last_save(&root().join(source))).max();
    let mut built = look();
    let target = Target::host();
    build::dist(&target)?;
    // Windows takes the library that lies beside the program, and locks a program that runs.
    let mut program = target.program(name);
    if cfg!(windows) {
        let dev = program.with_file_name("dev");
        let built = program;
        let built =
            Some(target.program(&format!("dev/{name}"))).filter(|it| it.exists()).unwrap_or(built);
        program = dev.join("running.exe");
        fs::copy(built, &program).with_context(|| format!("there is no sample {name:?}"))?;
    }
    let mut sample = Command::new(program)
        .args(flags)
        .env("LD_LIBRARY_PATH", target.dist().join("lib/dev"))
        .env("KAKAN_SAMPLES", root().join("samples"))
        .spawn()
        .with_context(|| format!("there is no sample {name:?}"))?;
    eprintln!("Save a file in src or samples, and {name} takes it up.");
    loop {
        if let Some(status) = sample.try_wait()? {
            ensure!(status.success(), "{name} failed ({status})");
            return Ok(());
        }
        let saved = look();
        if std::mem::replace(&mut built, saved) != saved {
            // A mistake leaves the old build running.
            build::dist(&target).unwrap_or_else(|error| eprintln!("xtask: {error:#}"));
        }
        sleep(Duration::from_millis(200));
    }
}
