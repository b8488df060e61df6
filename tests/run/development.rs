//! Development mode as a user meets it: kakan-tool, and the samples that reload.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use libtest_mimic::Trial;

use crate::{drivers::*, other_build, samples::run_any, support::*};

/// Each engine, with its game and the same program with the game built in.
const ENGINES: [(&str, &str, &str); 2] = [
    ("kakan-hotswap", "libgame-pascal.so", "built-in-pascal"),
    ("kakan-hotswap-cpp", "libgame-cpp.so", "built-in-cpp"),
];

fn tool(folder: &Path, driver: Driver, args: &[&str]) -> Finished {
    finish(driver.apply(sample("kakan-tool")).args(args).current_dir(folder))
}

fn a_capture_replays_to_the_pixel_and_on_old_gl() {
    let gl21 = DRIVERS[5];
    for (name, driver) in
        [("kakan-tiles", VULKAN), ("kakan-hotswap", VULKAN), ("kakan-embed", gl21)]
    {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("bug report.capture");
        let mut command = driver.apply(sample(name));
        let run = run_any(
            command
                .args(["--headless", "--frames", "3", "--backend", driver.backend, "--capture"])
                .arg(&file),
        );
        assert!(run.stdout.contains(&format!("Wrote {}\n", file.display())), "{}", run.stdout);
        let replay = |driver: Driver, more: &[&str]| {
            let args = [
                "replay",
                "bug report.capture",
                "--backend",
                driver.backend,
                "--screenshot",
                "a.png",
            ];
            tool(folder.path(), driver, &[&args, more].concat()).cleanly();
            Picture::load(&folder.path().join("a.png"))
        };
        // That engine draws its own HUD over kakan's frame.
        let least = if name == "kakan-embed" { 0.8 } else { 1.0 };
        let same = replay(driver, &[]);
        assert!(same.likeness(&run.picture, 0) >= least, "{name}");
        assert!(replay(driver, &["--no-instancing"]) == same, "{name}");
        let elsewhere =
            replay(if name == "kakan-embed" { VULKAN } else { gl21 }, &[]).likeness(&same, 3);
        assert!(elsewhere > 0.995, "{name} is {elsewhere} alike");
    }
}

fn the_tool_inspects_lists_and_names_its_errors() {
    let folder = tempfile::tempdir().unwrap();
    let run = |args: &[&str]| tool(folder.path(), VULKAN, args);
    succeed(
        sample("kakan-hotswap-cpp")
            .args(["--size", "64x48", "--capture", "a"])
            .current_dir(&folder),
    );
    let report = run(&["inspect", "a"]).cleanly();
    assert!(report.starts_with("frame: 1 target, 25 jobs, 2 batches, 3 draws\n"), "{report}");
    assert!(report.contains("mesh \"gem\", 24 jobs, 24 instances in 1 draw\n      new batch because visual, shader changed"));
    assert!(
        run(&["inspect", "--no-instancing", "a"]).cleanly().contains("because instancing is off")
    );
    let info = run(&["info"]).cleanly();
    assert!(
        info.starts_with("vulkan\n  ")
            && info.contains("\ngles2\n  ")
            && info.contains("16384 pixels a side"),
        "{info}"
    );
    assert!(!info.contains("unavailable"));
    let hidden = succeed(
        VULKAN.apply(sample("kakan-tool")).arg("info").env("VK_ICD_FILENAMES", "none.json"),
    );
    assert!(hidden.starts_with("vulkan\n  unavailable: "), "{hidden}");

    let mut bytes = fs::read(folder.path().join("a")).unwrap();
    fs::write(folder.path().join("cut"), &bytes[..bytes.len() / 2]).unwrap();
    bytes[8] += 1;
    fs::write(folder.path().join("newer"), bytes).unwrap();
    let cases: [(&[&str], &str); 8] = [
        (&[], "name a command"),
        (&["play"], "unknown command \"play\""),
        (&["replay"], "a file is missing"),
        (&["replay", "a", "b"], "\"b\""),
        (&["replay", "absent"], "KAKAN_ERROR_FILE"),
        (&["replay", "cut"], "KAKAN_ERROR_SNAPSHOT_BROKEN"),
        (&["inspect", "newer"], "KAKAN_ERROR_SNAPSHOT_VERSION"),
        (&["replay", "a", "--backend", "metal"], "\"metal\""),
    ];
    for (args, words) in cases {
        let Finished { code, stderr, .. } = run(args);
        assert!(
            code == Some(1) && stderr.lines().count() == 1 && stderr.contains(words),
            "{args:?}: {stderr}"
        );
    }
}

fn symbols(file: &Path, which: &str) -> BTreeSet<String> {
    let listed = succeed(Command::new("nm").args(["-D", "--format=just-symbols", which]).arg(file));
    listed.lines().map(Into::into).collect()
}

fn a_game_links_nothing_and_the_loader_names_a_missing_library() {
    let dist = root().join("target/dist");
    for (_, game, _) in ENGINES {
        let game = dist.join("bin/hotswap").join(game);
        assert!(symbols(&game, "--undefined-only").iter().all(|name| !name.starts_with("kakan")));
        let needed = succeed(Command::new("readelf").arg("-d").arg(game));
        assert!(
            ["libkakan", "libGL", "libEGL", "libvulkan"].iter().all(|name| !needed.contains(name)),
            "{needed}"
        );
    }
    let lost = finish(sample("kakan-hotswap-cpp").env("KAKAN_LIBRARY", "absent.so"));
    assert!(lost.code == Some(1) && lost.stderr.contains("absent.so"), "{}", lost.stderr);
}

fn a_game_draws_the_same_as_a_library_and_built_in() {
    let frames = ["--frames", "30"];
    let first = run_any(sample(ENGINES[0].0).args(frames));
    assert!(first.picture.share(|[r, g, b]| r > 150 && b > g + 20) > 0.002, "the gems show");
    for (engine, _, built_in) in ENGINES {
        let [loaded, linked] = [sample(engine), host(built_in)].map(|mut command| {
            run_any(command.args(frames).env("KAKAN_SAMPLES", root().join("samples")))
        });
        assert!(
            loaded.picture == linked.picture && loaded.picture.likeness(&first.picture, 1) > 0.999,
            "{engine}"
        );
    }
}

/// A copy that stalls on a busy machine looks like a broken build, of which kakan rightly warns.
fn put_whole(from: &Path, to: &Path) {
    let aside = to.with_extension("partial");
    fs::copy(from, &aside).unwrap();
    fs::rename(aside, to).unwrap();
}

/// Edits the shader, rebuilds the game and kakan, and presses the keys, all while it runs.
fn everything_reloads_in_a_window(engine: &str, game: &str) {
    let display = Display::start();
    let folder = tempfile::tempdir().unwrap();
    let here = |name: &str| folder.path().join(name);
    let games = root().join("target/dist/bin/hotswap");
    for name in [game, "glow.vert", "glow.frag"] {
        fs::copy(games.join(name), here(name)).unwrap();
    }
    let mut command = sample(engine);
    other_build::prepare(&mut command, folder.path());
    command.args([
        "--size",
        "240x135",
        "--game",
        game,
        "--shaders",
        ".",
        "--screenshot",
        "a.png",
        "--stats",
        "a.json",
    ]);
    let xdotool = |args: &[&str]| {
        finish(Command::new("xdotool").args(args).env("DISPLAY", &display.name)).stdout
    };
    let play = |stdout: &Path| {
        let window = xdotool(&["search", "--sync", "--onlyvisible", "--name", engine]);
        let press = |key: &str| xdotool(&["windowfocus", "--sync", window.trim(), "key", key]);
        let said = |words: &str| {
            eventually(words, || fs::read_to_string(stdout).unwrap().contains(words).then_some(()))
        };
        press("F12");
        said(&format!("{engine}.capture"));
        fs::write(here("glow.frag"), "void main() { gl_FragColor = vec4(0.0, 1.0, 0.0, 1.0); }")
            .unwrap();
        fs::write(here(game), b"\x7fELF").unwrap();
        said("The old game goes on");
        // The two games share an entry point, so either engine can run either.
        let other_game = ENGINES.iter().find(|other| other.1 != game).unwrap().1;
        put_whole(&games.join(other_game), &here(game));
        said("Reloaded the game");
        put_whole(other_build::path(), &here("libkakan.so"));
        said("swapped to the new build");
        press("Tab");
        said("drawing with gl on");
        press("Escape");
    };
    finish_with(command.env("DISPLAY", &display.name).current_dir(&folder), play).cleanly();
    let stats: serde_json::Value =
        serde_json::from_slice(&fs::read(here("a.json")).unwrap()).unwrap();
    assert_eq!(
        (&stats["backend"], &stats["swaps"], &stats["game_reloads"]),
        (&"gl".into(), &1.into(), &1.into())
    );
    assert!(Picture::load(&here("a.png")).share(|pixel| pixel == [0, 255, 0]) > 0.003);
    let names = fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(
        names.filter(|name| name.starts_with('.')).collect::<Vec<_>>(),
        [""; 0],
        "no copy is left"
    );
}

/// The format is the names of its fields, so a renamed one must not slip through.
fn every_key_of_a_snapshot_is_in_its_manual() {
    fn keys(value: &rmpv::Value, found: &mut BTreeSet<String>) {
        for (key, value) in value.as_map().into_iter().flatten() {
            found.extend(key.as_str().map(Into::into));
            keys(value, found);
        }
        value.as_array().into_iter().flatten().for_each(|value| keys(value, found));
    }
    let folder = tempfile::tempdir().unwrap();
    let mut found = BTreeSet::new();
    for (case, file) in [
        ("a_snapshot_keeps_pending_work", "pending.snapshot"),
        ("all_that_a_game_draws_is_in_a_snapshot_and_a_capture", "all.kakan"),
        ("a_world_is_in_a_snapshot_and_a_capture_and_outlasts_its_device", "world.kakan"),
        (
            "figures_and_voxels_are_in_a_snapshot_and_a_capture_and_outlast_their_device",
            "figures.kakan",
        ),
        (
            "deferred_jobs_keep_their_state_and_their_target_is_cleared_only_when_one_runs",
            "deferred.kakan",
        ),
    ] {
        succeed(host("suite").args([case, &VULKAN.number()]).current_dir(&folder));
        keys(&snapshot_body(&folder.path().join(file)), &mut found);
    }
    let manual = fs::read_to_string(root().join("docs/snapshots.md")).unwrap();
    assert!(found.len() > 50);
    found.retain(|key| !manual.contains(&format!("`{key}`")));
    assert!(found.is_empty(), "docs/snapshots.md lacks {found:?}");
}

fn a_trace_is_json_with_the_hosts_labels_as_they_are() {
    let folder = tempfile::tempdir().unwrap();
    succeed(
        VULKAN
            .apply(host("suite"))
            .args(["a_trace_and_the_graph_show_the_frames", &VULKAN.number()])
            .current_dir(&folder),
    );
    let events: Vec<serde_json::Value> =
        serde_json::from_slice(&fs::read(folder.path().join("trace.json")).unwrap()).unwrap();
    let slices = |name: &str| {
        events
            .iter()
            .filter(|event| {
                event["ph"] == "X" && event["name"] == name && event["dur"].as_f64() > Some(0.0)
            })
            .count()
    };
    assert_eq!(["logic", "prepare", "execute"].map(slices), [21; 3]);
    assert!(slices("deferred") > 0 && slices("a \"task\"\n") == 21 + slices("deferred"));
}

pub fn trials() -> Vec<Trial> {
    let mut trials = each![
        a_trace_is_json_with_the_hosts_labels_as_they_are,
        a_capture_replays_to_the_pixel_and_on_old_gl,
        the_tool_inspects_lists_and_names_its_errors,
        a_game_links_nothing_and_the_loader_names_a_missing_library,
        a_game_draws_the_same_as_a_library_and_built_in,
        every_key_of_a_snapshot_is_in_its_manual
    ];
    trials.extend(ENGINES.map(|(engine, game, _)| {
        trial(format!("development::everything_reloads_in_a_window::{engine}"), move || {
            everything_reloads_in_a_window(engine, game)
        })
    }));
    trials
}
