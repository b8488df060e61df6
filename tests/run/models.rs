//! `kakan-tool render` and `view`, on other people's glTF files and on files of the test's own.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use libtest_mimic::Trial;
use serde_json::Value;

use crate::{drivers::*, support::*};

const BACKGROUND: [u8; 3] = [64, 96, 128];

fn is_near(a: [u8; 3], b: [u8; 3], tolerance: u8) -> bool {
    (0..3).all(|at| a[at].abs_diff(b[at]) <= tolerance)
}

/// Of the pixels where either shows more than the background, the share whose colour the other has within 12 and
/// within one pixel. It is the lesser of the two ways round.
fn score(ours: &Picture, reference: &Picture) -> f64 {
    assert_eq!((ours.width, ours.pixels.len()), (reference.width, reference.pixels.len()));
    let (width, height) = (ours.width, ours.pixels.len() / ours.width);
    let is_shown =
        |at: &usize| [ours, reference].iter().any(|each| !is_near(each.pixels[*at], BACKGROUND, 1));
    let shown = Vec::from_iter((0..ours.pixels.len()).filter(is_shown));
    let found = |from: &Picture, among: &Picture| {
        let around = |middle: usize, size: usize| middle.saturating_sub(1)..(middle + 2).min(size);
        let is_found = |at: &&usize| {
            around(**at / width, height).any(|y| {
                around(**at % width, width)
                    .any(|x| is_near(from.pixels[**at], among.pixels[y * width + x], 12))
            })
        };
        shown.iter().filter(is_found).count()
    };
    found(ours, reference).min(found(reference, ours)) as f64 / shown.len().max(1) as f64
}

fn public_files_look_as_three_js_draws_them(folder: &Path, driver: Driver) {
    let views: Vec<Value> =
        serde_json::from_slice(&fs::read(folder.join("views.json")).unwrap()).unwrap();
    assert!(views.len() >= 29);
    let out = tempfile::tempdir().unwrap();
    let mut misses = Vec::new();
    for view in &views {
        for (shading, kind, least) in [("base", "base", 0.85), ("sun", "lit", 0.8)] {
            let name = format!("{}.{kind}.png", view["name"].as_str().unwrap());
            let mut command = driver.apply(sample("kakan-tool"));
            command.arg("render").arg(folder.join(view["file"].as_str().unwrap()));
            command.args(["--backend", driver.backend, "--size", "256x256", "--shading", shading]);
            command.args(["--background", "64,96,128", "--screenshot", &name]).current_dir(&out);
            for flag in ["eye", "target", "near", "far", "clip", "time"] {
                if let Some(value) = view.get(flag) {
                    command
                        .arg(format!("--{flag}"))
                        .arg(value.to_string().trim_matches(['[', ']']));
                }
            }
            succeed(&mut command);
            let reference = Picture::load(&folder.join("reference").join(&name));
            let score = score(&Picture::load(&out.path().join(&name)), &reference);
            misses.extend((score < least).then(|| format!("{name} scores {score:.2}")));
        }
    }
    assert!(misses.is_empty(), "{misses:?}");
}

/// One unlit triangle, far from the origin.
fn save_triangle(path: &Path, color: [u8; 4], extension: &str) {
    let file = serde_json::json!({
        "asset": {"version": "2.0"},
        "extensionsUsed": [extension],
        "nodes": [{"mesh": 0, "translation": [500, 0, 0]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "material": 0}]}],
        "materials": [{
            "pbrMetallicRoughness": {"baseColorFactor": color},
            "extensions": {"KHR_materials_unlit": {}},
        }],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "buffers": [{"byteLength": 36, "uri": "data:;base64,AAAAAAAAAAAAAAAAAACAPwAAAAAAAAAAAAAAAAAAgD8AAAAA"}],
    });
    fs::write(path, file.to_string()).unwrap();
}

fn the_tool_frames_a_model_prints_its_warnings_and_names_a_mistake() {
    let folder = tempfile::tempdir().unwrap();
    save_triangle(&folder.path().join("é 1.gltf"), [1, 0, 0, 1], "ACME_fog");
    let render = |args: &[&str]| {
        finish(
            sample("kakan-tool")
                .args(["render", "é 1.gltf", "--size", "64x64"])
                .args(args)
                .current_dir(&folder),
        )
    };
    let finished = render(&["--background", "0,0,255"]);
    assert!(
        finished.code == Some(0) && finished.stderr.contains("ACME_fog"),
        "{}",
        finished.stderr
    );
    let picture = Picture::load(&folder.path().join("kakan-tool.png"));
    let red = picture.share(|pixel| pixel == [255, 0, 0]);
    assert!(red > 0.1 && red + picture.share(|pixel| pixel == [0, 0, 255]) == 1.0, "{red}");
    for (args, words) in [
        (["--clip", "0"], "has 0 clips"),
        (["--eye", "1,2"], "three numbers"),
        (["--shading", "toon"], "base, sun or studio"),
        (["--near", "-1"], "--near must be"),
    ] {
        let finished = render(&args);
        assert!(finished.code == Some(1) && finished.stderr.contains(words), "{}", finished.stderr);
    }
}

fn the_viewer_outlasts_a_broken_save_and_shows_the_next() {
    let display = Display::start();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a.gltf");
    save_triangle(&file, [1, 0, 0, 1], "KHR_materials_unlit");
    let xdotool = |args: &[&str]| {
        finish(Command::new("xdotool").args(args).env("DISPLAY", &display.name)).stdout
    };
    let mut command = sample("kakan-tool");
    command.args(["view", "a.gltf", "--size", "64x64", "--screenshot", "a.png"]);
    command.env("DISPLAY", &display.name).current_dir(&folder);
    let finished = finish_with(&mut command, |stdout| {
        let wait_for = |file: &Path, words: &str| {
            eventually(words, || fs::read_to_string(file).unwrap().contains(words).then_some(()));
        };
        wait_for(stdout, "Showing rest pose");
        fs::write(&file, "{").unwrap();
        wait_for(&stdout.with_file_name("err"), "a.gltf");
        save_triangle(&file, [0, 1, 0, 1], "KHR_materials_unlit");
        wait_for(stdout, "Loaded a.gltf again");
        let window = xdotool(&["search", "--sync", "--onlyvisible", "--name", "kakan-tool"]);
        xdotool(&["windowfocus", "--sync", window.trim(), "keydown", "Escape"]);
    });
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
    assert!(Picture::load(&folder.path().join("a.png")).share(|pixel| pixel == [0, 255, 0]) > 0.1);
}

pub fn trials() -> Vec<Trial> {
    let mut trials = each![
        the_tool_frames_a_model_prints_its_warnings_and_names_a_mistake,
        the_viewer_outlasts_a_broken_save_and_shows_the_next
    ];
    let data = std::env::var_os("KAKAN_TEST_DATA").map(PathBuf::from);
    for driver in DRIVERS
        .into_iter()
        .filter(|driver| ["vulkan", "gl", "gl21", "gles2-bare"].contains(&driver.name))
    {
        let folder = data.clone();
        let run = move || {
            public_files_look_as_three_js_draws_them(
                &folder.expect("KAKAN_TEST_DATA").join("models"),
                driver,
            )
        };
        let name = format!("models::public_files_look_as_three_js_draws_them::{}", driver.name);
        trials.push(trial(name, run).with_ignored_flag(data.is_none()));
    }
    trials
}
