//! The licences of all that is linked into the library and the loader.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};

use crate::{
    shell::{cargo, metadata, output},
    target::Target,
};

/// Where crates keep the C and C++ that they build.
const NATIVE: [&str; 2] = ["native/glslang", "zstd"];
/// Debian's copy of the terms of mingw's C runtime and threads.
const MINGW: &str = "/usr/share/doc/mingw-w64-common/copyright";

/// Each crate's name and version, as Cargo prints them.
fn linked_crates(target: &Target) -> Result<BTreeSet<String>> {
    let mut tree = cargo();
    tree.args(["tree", "--edges", "normal,no-proc-macro", "--prefix", "none", "--format", "{p}"]);
    let listed =
        output(tree.args(["-p", "kakan", "--target", &target.triple]).args(target.features()))?;
    Ok(listed.lines().map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect())
}

fn licence_files(folder: &Path) -> Vec<PathBuf> {
    let is_licence = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
        // zstd's COPYING is the GPL, which it offers as the other choice.
        path.is_file()
            && ["LICEN", "UNLICEN", "COPYRIGHT", "NOTICE"]
                .iter()
                .any(|start| name.starts_with(start))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.path()).filter(is_licence).collect();
    files.sort();
    files
}

pub fn notices(target: &Target) -> Result<String> {
    let linked = linked_crates(target)?;
    let mut list = String::from("kakan's library and development loader hold these:\n\n");
    // Each text stands once, with all that it covers.
    let mut texts = BTreeMap::<String, Vec<String>>::new();
    let mut add = |name: &str, file: &Path| -> Result<()> {
        let bytes = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
        let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
        texts.entry(text.trim().into()).or_default().push(name.into());
        Ok(())
    };
    for package in metadata()? {
        let name = format!("{} v{}", package.name, package.version);
        if !linked.contains(&name) || package.name == "kakan" {
            continue;
        }
        let terms = package.license.as_ref().with_context(|| format!("{name} has no licence"))?;
        let folders =
            [""].iter().chain(&NATIVE).map(|each| package.manifest_path.with_file_name(each));
        let files: Vec<PathBuf> = folders.flat_map(|folder| licence_files(&folder)).collect();
        files.iter().try_for_each(|file| add(&name, file))?;
        let owners =
            if files.is_empty() { format!(", by {}", package.owners()) } else { String::new() };
        list += &format!("{name}: {terms}{owners}\n");
    }
    let compiler = output(Command::new("rustc").arg("--version"))?;
    list += &format!(
        "The standard library of {compiler}: MIT OR Apache-2.0, by The Rust Project Developers\n"
    );
    if target.triple.ends_with("-windows-gnu") {
        list += "GCC's runtime libraries: GPL-3.0-or-later WITH GCC-exception-3.1, which asks nothing of this use\n\
                 The runtime of mingw-w64, with winpthreads: ZPL-2.1, MIT and BSD-3-Clause, by the mingw-w64 project\n";
        if Path::new(MINGW).exists() {
            add("mingw-w64", Path::new(MINGW))?;
        }
    }
    let rule = "=".repeat(80);
    Ok(texts.iter().fold(list, |all, (text, names)| {
        format!("{all}\n{rule}\n{}\n{rule}\n\n{text}\n", names.join("\n"))
    }))
}
