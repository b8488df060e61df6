//! Places in the checkout, and running other programs.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// From the environment of `cargo run`, so that it holds when checkouts share a target folder.
pub fn root() -> PathBuf {
    let xtask = env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
    Path::new(&xtask).parent().expect("xtask lies in the checkout").to_owned()
}

/// Where Cargo builds, which may be outside the checkout.
pub fn cargo_target() -> Result<PathBuf> {
    let program = env::current_exe()?;
    Ok(program.ancestors().nth(2).context("xtask is not in a target folder")?.to_owned())
}

pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root());
    // Cargo set these for xtask itself. Build scripts that watch them would run again.
    let is_ours =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_ours)) {
        command.env_remove(name);
    }
    command
}

pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status = command.status().with_context(|| format!("cannot start {program}"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}

/// Says how far a command has come.
pub fn step(number: u32, count: u32, what: &str) {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let seconds = START.elapsed().as_secs();
    eprintln!("\n[{number}/{count}] {what} (at {}:{:02})", seconds / 60, seconds % 60);
}

/// Gives what it wrote to stdout. Its stderr is shown only if it fails.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("cannot start {program}"))?;
    let [said, errors] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    ensure!(output.status.success(), "{program} failed:\n{said}{errors}");
    Ok(said.trim().to_owned())
}

pub fn quietly(command: &mut Command) -> Result<()> {
    output(command).map(drop)
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub license: Option<String>,
    pub manifest_path: PathBuf,
    authors: Vec<String>,
}

impl Package {
    pub fn owners(&self) -> String {
        if self.authors.is_empty() { "its authors".into() } else { self.authors.join(", ") }
    }
}

/// Every crate of the workspace, for any target, with its source fetched.
pub fn metadata() -> Result<Vec<Package>> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Package>,
    }
    let text = output(cargo().args(["metadata", "--format-version", "1"]))?;
    Ok(serde_json::from_str::<Metadata>(&text)?.packages)
}

/// Leaves a file that is already right alone, so that nothing is rebuilt for it. Otherwise it is
/// replaced whole, which a running program that has the old one mapped survives.
pub fn write_if_changed(path: &Path, content: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    let write = || -> std::io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let partial = path.with_extension("partial");
        fs::write(&partial, content)?;
        fs::rename(partial, path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A link stays a link. Hidden files, such as the copies of a running library, are left out.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    #[cfg(unix)]
    if let Ok(link) = fs::read_link(from) {
        to.parent().map_or(Ok(()), fs::create_dir_all)?;
        return Ok(std::os::unix::fs::symlink(link, to)?);
    }
    if from.is_dir() {
        return fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            let is_hidden = name.as_encoded_bytes().starts_with(b".");
            if is_hidden { Ok(()) } else { copy(&from.join(&name), &to.join(&name)) }
        });
    }
    let content = fs::read(from).with_context(|| format!("cannot read {}", from.display()))?;
    write_if_changed(to, &content)?;
    Ok(fs::set_permissions(to, fs::metadata(from)?.permissions())?)
}
