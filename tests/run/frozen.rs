//! The programs and files of each release, in `tests/frozen`, with today's library.

use std::{
    fmt::Display,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use libtest_mimic::Trial;
use rmpv::Value;

use crate::{drivers::*, support::*};

const GL: Driver = DRIVERS[1];
const OLD_GL: Driver = DRIVERS[5];

/// One has a compute shader, and the other more lamps than the old tier lights.
const BEYOND_OLD_GL: [&str; 2] = ["compute.capture", "valley.capture"];

fn library(folder: &str) -> PathBuf {
    root().join("target/dist").join(folder).join("libkakan.so")
}

fn replays(file: &Path, picture: &Path, driver: Driver) {
    let folder = tempfile::tempdir().unwrap();
    let mut tool = driver.apply(sample("kakan-tool"));
    tool.arg("replay").arg(file).args(["--backend", driver.backend, "--screenshot", "a.png"]);
    succeed(tool.current_dir(&folder));
    let then = Picture::load(picture);
    let likeness = Picture::load(&folder.path().join("a.png")).likeness(&then, 8);
    assert!(likeness > 0.98, "it is {likeness} alike");
}

/// A load makes the rims of a terrain anew, under other handles.
const MAY_CHANGE: [&str; 3] = ["rim_piece", "owners", "generations"];

/// The way to the first value of `old` that `new` lacks. Keys and items may have been added.
fn first_loss(old: &Value, new: Option<&Value>) -> Option<String> {
    let within = |step: &dyn Display, old, new| Some(format!("[{step}]{}", first_loss(old, new)?));
    match (old, new) {
        (Value::Map(old), Some(Value::Map(new))) => old
            .iter()
            .filter(|(key, _)| !key.as_str().is_some_and(|key| MAY_CHANGE.contains(&key)))
            .find_map(|(key, old)| {
                let new = new.iter().find(|pair| pair.0 == *key).map(|pair| &pair.1);
                match key.as_str() {
                    Some("queue") => first_loss_in_queue(old, new),
                    _ => within(key, old, new),
                }
            }),
        (Value::Array(all_old), Some(Value::Array(new))) => {
            all_old.iter().enumerate().find_map(|(at, old)| {
                // Pairs of a handle and what it has are in no order. A world has one for each level of far cells.
                let is_pair = old[0].as_u64() > Some(u32::MAX.into());
                let has_handle = |pair: &&Value| pair[0] == old[0];
                let by_handle = is_pair.then(|| {
                    let earlier = all_old[..at].iter().filter(has_handle).count();
                    new.iter().filter(has_handle).nth(earlier)
                });
                within(&at, old, by_handle.flatten().or(new.get(at)))
            })
        }
        _ => (Some(old) != new).then(|| format!(" was {:.200}", old.to_string())),
    }
}

/// The items must be there in their order, but the commands that make the new rims may come between them.
fn first_loss_in_queue(old: &Value, new: Option<&Value>) -> Option<String> {
    let mut rest = new.and_then(Value::as_array).into_iter().flatten();
    let is_lost = |old: &Value| !rest.any(|new| first_loss(old, Some(new)).is_none());
    let at = old.as_array().unwrap().iter().position(is_lost)?;
    Some(format!("[queue][{at}] was {:.200}", old[at].to_string()))
}

/// Gives each state its settings in place of their index, since a save numbers them anew.
fn resolve_settings(value: &mut Value, outer_table: &[Value]) {
    let table = value["settings"].as_array().or(value["recording"]["settings"].as_array()).cloned();
    let table = table.as_deref().unwrap_or(outer_table);
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| resolve_settings(item, table)),
        Value::Map(pairs) => {
            for (key, value) in pairs {
                match (key.as_str(), value.as_u64()) {
                    (Some("settings"), Some(index)) => *value = table[index as usize].clone(),
                    (Some("settings"), None) if value.is_array() => *value = Value::Nil,
                    _ => resolve_settings(value, table),
                }
            }
        }
        _ => {}
    }
}

/// A cell keeps its tile map as it was loaded, to find the edits. A load gives that the masks of the map in use
/// wherever their tiles agree, so only its tiles can be compared.
fn drop_loaded_masks(value: &mut Value, path: &mut Vec<String>) {
    const MASK_BYTES: usize = 2 * 16 * 16;
    match value {
        Value::Binary(chunk)
            if path.ends_with(&["loaded_map", "grid", "chunks"].map(String::from)) =>
        {
            chunk.drain(..MASK_BYTES);
        }
        Value::Array(items) => items.iter_mut().for_each(|item| drop_loaded_masks(item, path)),
        Value::Map(pairs) => {
            for (key, value) in pairs {
                path.push(key.as_str().unwrap_or_default().into());
                drop_loaded_masks(value, path);
                path.pop();
            }
        }
        _ => {}
    }
}

fn opens_whole(file: &Path) {
    let folder = tempfile::tempdir().unwrap();
    let again = folder.path().join("again");
    succeed(VULKAN.apply(host("v1-reopen")).arg(library("lib")).arg(file).arg(&again));
    let [mut old, mut new] = [file, &again].map(snapshot_body);
    for body in [&mut old, &mut new] {
        resolve_settings(body, &[]);
        drop_loaded_masks(body, &mut Vec::new());
    }
    assert_eq!(first_loss(&old, Some(&new)), None);
}

/// The file as kakan wrote it. Large ones are stored packed with zstd, and are unpacked into `folder`.
fn unpacked(stored: &Path, folder: &Path) -> PathBuf {
    if stored.extension().unwrap() != "zst" {
        return stored.into();
    }
    let file = folder.join(stored.file_stem().unwrap());
    fs::write(&file, zstd::decode_all(fs::File::open(stored).unwrap()).unwrap()).unwrap();
    file
}

fn opens_and_replays(stored: &Path) {
    let folder = tempfile::tempdir().unwrap();
    let file = unpacked(stored, folder.path());
    opens_whole(&file);
    if file.extension().unwrap() == "capture" {
        let picture = stored.with_file_name(file.file_stem().unwrap()).with_extension("png");
        replays(&file, &picture, VULKAN);
        let needs_modern_gl = BEYOND_OLD_GL.iter().any(|name| file.ends_with(name));
        replays(&file, &picture, if needs_modern_gl { GL } else { OLD_GL });
    }
}

/// A trial for each capture and snapshot in a release's folder.
fn file_trials(release: &str) -> Vec<Trial> {
    let files = fs::read_dir(root().join("tests/frozen").join(release).join("files")).unwrap();
    let mut files: Vec<PathBuf> = files.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().unwrap() != "png");
    assert!(!files.is_empty());
    let of_file = |file: PathBuf| {
        let name = format!("frozen::{release}::{}", file.file_name().unwrap().display());
        trial(name, move || opens_and_replays(&file))
    };
    files.into_iter().map(of_file).collect()
}

pub fn of_release_1_0() -> Vec<Trial> {
    let mut trials = file_trials("v1");
    for name in ["v1-game", "v1-strips-linked", "v1-strips-loaded"] {
        for (driver, folder) in [(VULKAN, "lib"), (OLD_GL, "lib"), (DRIVERS[2], "lib/dev")] {
            trials.push(trial(format!("frozen::{name}::{}", driver.name), move || {
                let (mut command, library) = (driver.apply(host(name)), library(folder));
                command.arg(driver.number()).env("LD_LIBRARY_PATH", library.parent().unwrap());
                succeed(command.args(name.ends_with("loaded").then_some(&library)));
            }));
        }
    }
    trials
}

fn draws_as_it_did(guide: &str, picture: &str, driver: Driver, library_folder: &str) {
    let release = root().join("tests/frozen/v1.1");
    let folder = tempfile::tempdir().unwrap();
    succeed(Command::new("cp").arg("-R").arg(release.join("assets/.")).arg(folder.path()));
    let mut command = driver.apply(host(guide));
    command.env("KAKAN_BACKEND", driver.backend);
    command.env("LD_LIBRARY_PATH", library(library_folder).parent().unwrap());
    succeed(command.current_dir(&folder));
    let then = Picture::load(&release.join("pictures").join(picture));
    let likeness = Picture::load(&folder.path().join(picture)).likeness(&then, 8);
    assert!(likeness > 0.97, "it is {likeness} alike");
}

pub fn of_release_1_1() -> Vec<Trial> {
    let mut trials = file_trials("v1.1");
    for (guide, picture) in [
        ("show_model", "model.png"),
        ("shadows", "light.png"),
        ("tiled_game", "2d-game.png"),
        ("stream_world", "world.png"),
    ] {
        for language in ["cpp", "pascal"] {
            for (driver, folder) in [(VULKAN, "lib"), (GL, "lib/dev")] {
                let name = format!("v1.1-{guide}-{language}");
                trials.push(trial(format!("frozen::{name}::{}", driver.name), move || {
                    draws_as_it_did(&name, picture, driver, folder)
                }));
            }
        }
    }
    trials
}
