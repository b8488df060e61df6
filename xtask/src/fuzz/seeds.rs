//! The inputs that a fuzz target starts from: its own, and the real files in `KAKAN_TEST_DATA`.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::Result;

use crate::shell::{root, write_if_changed};

/// A larger picture beside a model or a map would take all the time, so a small one stands in for it.
const MOST_PICTURE_BYTES: usize = 16 << 10;
const PICTURES: [&str; 4] = ["png", "jpg", "jpeg", "webp"];
const MAPS: [&str; 3] = ["tmx", "tmj", "json"];

pub fn folders(target: &str) -> Result<Vec<PathBuf>> {
    let own = if target == "compiler" { "shader" } else { target };
    let mut folders = vec![root().join("tests/fuzz/inputs").join(own)];
    if target == "snapshot" {
        for release in fs::read_dir(root().join("tests/frozen"))? {
            folders.extend(Some(release?.path().join("files")).filter(|files| files.is_dir()));
        }
    }
    if let Some(data) = env::var_os("KAKAN_TEST_DATA") {
        let folder = root().join("target/fuzz/seeds").join(target);
        fs::create_dir_all(&folder)?;
        for (at, seed) in real_seeds(target, Path::new(&data))?.iter().enumerate() {
            write_if_changed(&folder.join(at.to_string()), seed)?;
        }
        folders.push(folder);
    }
    Ok(folders)
}

fn real_seeds(target: &str, data: &Path) -> Result<Vec<Vec<u8>>> {
    let files = files_under(data)?;
    let found = |folders: &[&str], endings: &[&str]| -> Vec<&PathBuf> {
        let is_inside = |file: &Path| folders.iter().any(|name| file.starts_with(data.join(name)));
        files.iter().filter(|file| is_inside(file) && endings.contains(&ending(file))).collect()
    };
    let alone = |file: &PathBuf| Ok(fs::read(file)?);
    let with_others = |file: &PathBuf| with_what_it_names(file, &files, data);
    let as_cell = |file: &PathBuf| Ok(entry(&format!("0_0.{}", ending(file)), &fs::read(file)?));
    match target {
        "image" => found(&["textures"], &["dds", "ktx2", "png"]).into_iter().map(alone).collect(),
        "tiled" => found(&["maps", "levels"], &MAPS).into_iter().map(alone).collect(),
        "level" => found(&["levels"], &MAPS).into_iter().map(with_others).collect(),
        "gltf" => found(&["models"], &["gltf", "glb"]).into_iter().map(with_others).collect(),
        "cells" => {
            let cells = found(&["heights", "maps", "textures"], &["png", "dds", "tmx"]);
            cells.into_iter().map(as_cell).collect()
        }
        _ => Ok(Vec::new()),
    }
}

fn ending(file: &Path) -> &str {
    file.extension().and_then(|ending| ending.to_str()).unwrap_or_default()
}

fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        files.extend(if path.is_dir() { files_under(&path)? } else { vec![path] });
    }
    files.sort();
    Ok(files)
}

/// One of the files of an input, in the form that `tests/fuzz/folder.rs` reads.
fn entry(path: &str, content: &[u8]) -> Vec<u8> {
    [b"==== ", path.as_bytes(), b"\n", content].concat()
}

/// The file, and those of its own folder in `models/` or `levels/` whose names are in it or in one of them.
fn with_what_it_names(first: &Path, files: &[PathBuf], data: &Path) -> Result<Vec<u8>> {
    let home = data.join(PathBuf::from_iter(first.strip_prefix(data)?.components().take(2)));
    let mut chosen = vec![first];
    let mut entries = Vec::new();
    while let Some(&file) = chosen.get(entries.len()) {
        let mut content = fs::read(file)?;
        if PICTURES.contains(&ending(file)) && content.len() > MOST_PICTURE_BYTES {
            content = fs::read(root().join("tests/fuzz/inputs/image/good-palette.png"))?;
        }
        let text = String::from_utf8_lossy(&content);
        for other in files.iter().filter(|other| other.starts_with(&home)) {
            let name = other.file_name().unwrap_or_default().to_string_lossy();
            if text.contains(&*name) && !chosen.contains(&other.as_path()) {
                chosen.push(other);
            }
        }
        entries.push(entry(&file.strip_prefix(data)?.to_string_lossy(), &content));
    }
    Ok(entries.join(&b'\n'))
}
