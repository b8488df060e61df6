//! kakan.dll, with the samples and hosts that are built for it.

use std::{fs, path::Path, process::Command};

use libtest_mimic::Trial;
use tempfile::TempDir;

use crate::{drivers::*, pascal, samples::run_any, support::*, wine};

const DESKTOP: [Driver; 3] = [VULKAN, DRIVERS[1], DRIVERS[3]];

fn host(name: &str) -> Command {
    let file = wine::folder("hosts").join(format!("bin/{name}.exe"));
    wine::command(&file, &wine::folder("dist").join("bin"))
}

/// A folder with a name that no code page holds, and copies of these files of `dist/bin`.
fn installed(names: &[&str]) -> TempDir {
    let folder = tempfile::Builder::new().prefix("Моя игра 果敢 ").tempdir().unwrap();
    for name in names {
        let to = folder.path().join(name);
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::copy(wine::folder("dist").join("bin").join(name), to).unwrap();
    }
    folder
}

/// The library with a status renamed, by which the suite tells two builds apart. A message might be
/// compiled into the code.
fn other_build() -> Vec<u8> {
    let mut bytes = fs::read(wine::folder("dist").join("bin/kakan.dll")).unwrap();
    let (old, new) = (b"KAKAN_ERROR_POP_WITHOUT_PUSH", b"a name of the other build   ");
    let at = bytes.windows(old.len()).position(|piece| piece == old).unwrap();
    bytes[at..][..new.len()].copy_from_slice(new);
    bytes
}

fn the_tile_map_matches_this_systems_own(name: &str, driver: Driver) {
    let exe = format!("{name}.exe");
    let folder = installed(&[&exe, "kakan.dll", "glfw3.dll"]);
    let map = folder.path().join("карта мира.tmj");
    let data: Vec<u32> = (0..48).map(|at| [1, 1, 1, 2, 1, 0, 3][at % 7]).collect();
    let layer = serde_json::json!({"type": "tilelayer", "name": "Земля", "width": 8, "height": 6, "data": data});
    fs::write(
        &map,
        serde_json::json!({"orientation": "orthogonal", "layers": [layer]}).to_string(),
    )
    .unwrap();
    let shot = folder.path().join("снимок экрана.png");
    for map in [None, Some(&map)] {
        let flags = |path: fn(&Path) -> String| {
            let map = map.map(|map| ["--map".into(), path(map), "--layer".into(), "Земля".into()]);
            let rest = ["--frames", "3", "--backend", driver.backend].map(String::from);
            map.into_iter().flatten().chain(rest).collect::<Vec<_>>()
        };
        let mut own = driver.apply(sample("kakan-tiles"));
        let own = run_any(own.arg("--headless").args(flags(|path| path.display().to_string())));
        let mut command = driver.apply(wine::command(&folder.path().join(&exe), folder.path()));
        command.args(flags(wine::path)).args([
            "--size",
            "480x270",
            "--screenshot",
            &wine::path(&shot),
        ]);
        let said = finish(command.args(["--stats", "счёт.json"]).current_dir(&folder)).validly();
        assert!(said.contains("снимок экрана.png"), "{said}");
        let stats: serde_json::Value =
            serde_json::from_slice(&fs::read(folder.path().join("счёт.json")).unwrap()).unwrap();
        for key in ["backend", "instances", "draw_calls", "window"] {
            assert_eq!(
                stats[key],
                if key == "window" { true.into() } else { own.stats[key].clone() }
            );
        }
        let likeness = Picture::load(&shot).likeness(&own.picture, 1);
        assert!(likeness > 0.999, "{likeness} alike");
    }
}

/// Windows would refuse to overwrite either library if it were the one that runs.
fn the_game_and_kakan_are_replaced_while_they_run(engine: &str, game: &str, other_game: &str) {
    let exe = format!("dev/{engine}.exe");
    let game = format!("dev/hotswap/{game}");
    let shaders = ["dev/hotswap/glow.vert", "dev/hotswap/glow.frag"];
    let libraries = ["kakan.dll", "dev/kakan.dll", "dev/glfw3.dll"];
    let folder = installed(&[&[exe.as_str(), &game][..], &shaders, &libraries].concat());
    let here = |name: &str| folder.path().join(name);
    let command = || {
        let mut command = wine::command(&here(&exe), &here("dev"));
        command.args(["--size", "240x135", "--screenshot", "a.png", "--stats", "a.json"]);
        command.current_dir(&folder);
        command
    };
    let play = |stdout: &Path| {
        let said = |words: &str| {
            let text = || String::from_utf8_lossy(&fs::read(stdout).unwrap()).into_owned();
            eventually(words, || text().contains(words).then_some(()))
        };
        said("Running");
        // In one step, since the game may only now be reading it for the first time.
        fs::write(here("new"), "void main() { gl_FragColor = vec4(0.0, 1.0, 0.0, 1.0); }").unwrap();
        fs::rename(here("new"), here(shaders[1])).unwrap();
        let whole =
            fs::read(wine::folder("dist").join("bin/dev/hotswap").join(other_game)).unwrap();
        // By a Windows program, since Wine's locks do not hold for others.
        let overwrite = |name: &str, bytes: &[u8]| {
            fs::write(here("new"), bytes).unwrap();
            let mut copy = wine::command(Path::new("cmd"), folder.path());
            copy.args(["/c", "copy", "/y", "/b", "new", &name.replace('/', "\\")]);
            finish(copy.current_dir(&folder)).validly();
            assert!(fs::read(here(name)).unwrap() == bytes, "{name} is locked");
        };
        overwrite(&game, &whole[..whole.len() / 8]);
        said("The old game goes on");
        overwrite(&game, &whole);
        said("Reloaded the game");
        overwrite("kakan.dll", &other_build());
        said("swapped to the new build");
        // Without /f, it asks the window to close.
        let mut close = wine::command(Path::new("taskkill"), folder.path());
        finish(close.args(["/im", &format!("{engine}.exe")]));
    };
    let _screen = wine::whole_screen();
    finish_with(&mut command(), play).validly();
    let stats: serde_json::Value =
        serde_json::from_slice(&fs::read(here("a.json")).unwrap()).unwrap();
    assert_eq!((&stats["swaps"], &stats["game_reloads"]), (&1.into(), &1.into()));
    assert!(Picture::load(&here("a.png")).share(|pixel| pixel == [0, 255, 0]) > 0.003);

    let copies = || {
        let entries =
            ["", "dev/hotswap"].into_iter().flat_map(|each| fs::read_dir(here(each)).unwrap());
        entries
            .filter(|entry| entry.as_ref().unwrap().file_name().as_encoded_bytes()[0] == b'.')
            .count()
    };
    assert_eq!(copies(), 3, "both builds of kakan and the Pascal game stay loaded to the end");
    finish(command().args(["--headless", "--backend", "null"])).validly();
    assert_eq!(
        copies(),
        1 + usize::from(other_game.contains("pascal")),
        "the next run deletes them"
    );
}

fn suite_case(case: &str, needs: &str, driver: Driver, words: &[&str]) {
    let (folder, bin) = (tempfile::tempdir().unwrap(), wine::folder("dist").join("bin"));
    let mut command = host("suite");
    if needs.starts_with("swaps") {
        let watched = folder.path().join("libkakan.so");
        let other = folder.path().join("other");
        fs::copy(bin.join("kakan.dll"), &watched).unwrap();
        fs::write(&other, other_build()).unwrap();
        command = wine::command(&wine::folder("hosts").join("bin/suite.exe"), &bin.join("dev"));
        let files = [
            ("KAKAN_LIBRARY", watched),
            ("THIS_BUILD", bin.join("kakan.dll")),
            ("OTHER_BUILD", other),
        ];
        command.envs(files.map(|(name, file)| (name, wine::path(&file))));
    }
    let _screen = ["win32", "wgl"].contains(&needs).then(wine::whole_screen);
    let mut command = driver.apply(command);
    finish(command.arg(case).arg(driver.number()).args(words).current_dir(&folder)).validly();
}

/// Each case with what it needs, and how it is run.
fn suite_runs() -> Vec<(String, String, Driver, &'static [&'static str])> {
    let listed = finish(host("suite").arg("--list")).validly();
    let ways = |line: &str| {
        let (case, needs) = line.split_once(' ').unwrap();
        let ways: &[(Driver, &[&str])] = match needs {
            "null" => &[(NULL, &[])],
            "vulkan" => &[(VULKAN, &[])],
            "gl" => &[(DESKTOP[1], &["lent"])],
            "wgl" => &[(DESKTOP[1], &[]), (DESKTOP[2], &[])],
            "draws" => &[(VULKAN, &[]), (DESKTOP[1], &[]), (DESKTOP[2], &["lent"])],
            _ => &[(VULKAN, &[]), (DESKTOP[1], &[])],
        };
        ways.iter()
            .map(|&(driver, words)| (case.into(), needs.into(), driver, words))
            .collect::<Vec<_>>()
    };
    listed.lines().flat_map(ways).collect()
}

/// With `is_whole`, the suite's every case. Otherwise only those that are about Windows.
pub fn trials(is_whole: bool) -> Vec<Trial> {
    let mut trials = Vec::new();
    for driver in &DESKTOP[..if is_whole { 3 } else { 2 }] {
        let driver = *driver;
        trials.extend(["kakan-tiles", "kakan-tiles-pascal"].map(|name| {
            trial(format!("windows::{name}::{}", driver.name), move || {
                the_tile_map_matches_this_systems_own(name, driver)
            })
        }));
        trials.extend(["mistakes", "pascal-objfpc-linked", "pascal-delphi-loaded"].map(|name| {
            trial(format!("windows::{name}::{}", driver.name), move || {
                let library = wine::path(&wine::folder("dist").join("bin/kakan.dll"));
                finish(driver.apply(host(name)).arg(driver.number()).arg(library)).validly();
            })
        }));
    }
    trials.extend(["pascal-typed", "pascal-records"].map(|name| {
        trial(format!("windows::{name}"), || pascal::the_host_passes(host(name), VULKAN, &[], true))
    }));
    trials.extend(["shared", "apart"].map(|heap| {
        trial(format!("windows::pascal-reloads::{heap}"), || {
            let rest = pascal::reloading(&wine::folder("hosts"), heap, wine::path);
            pascal::the_host_passes(host("pascal-reloads"), VULKAN, &rest, true)
        })
    }));
    let games = ["libgame-pascal.dll", "libgame-cpp.dll"];
    for (at, engine) in ["kakan-hotswap", "kakan-hotswap-cpp"].into_iter().enumerate() {
        trials.push(trial(format!("windows::{engine}"), move || {
            the_game_and_kakan_are_replaced_while_they_run(engine, games[at], games[1 - at])
        }));
    }
    if is_whole {
        trials.extend(suite_runs().into_iter().map(|(case, needs, driver, words)| {
            let name = format!("windows::suite::{}::{case}", driver.name);
            trial(name, move || suite_case(&case, &needs, driver, words))
        }));
    } else {
        trials.push(trial("windows::suite", || {
            let mut runs = suite_runs();
            runs.retain(|(_, needs, ..)| ["win32", "wgl"].contains(&needs.as_str()));
            assert!(runs.len() > 10);
            runs.iter()
                .for_each(|(case, needs, driver, words)| suite_case(case, needs, *driver, words));
        }));
    }
    trials
}
