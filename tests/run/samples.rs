//! The samples, as a user runs them.

use std::{fs, path::Path, process::Command};

use libtest_mimic::Trial;
use serde_json::Value;

use crate::support::*;

const TILES: [&str; 2] = ["kakan-tiles", "kakan-tiles-pascal"];
const BACKGROUND: [u8; 3] = [23, 31, 48];

pub struct Run {
    pub picture: Picture,
    pub stats: Value,
    pub stdout: String,
    masks: String,
}

/// Runs any sample, and takes what it wrote.
pub fn run_any(command: &mut Command) -> Run {
    let folder = tempfile::tempdir().unwrap();
    command.args(["--size", "480x270", "--screenshot", "a.png", "--stats", "a.json"]);
    let stdout = succeed(command.current_dir(&folder));
    let text = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap_or_default();
    Run {
        stdout,
        picture: Picture::load(&folder.path().join("a.png")),
        stats: serde_json::from_str(&text("a.json")).unwrap(),
        masks: text("a.csv"),
    }
}

fn run(command: &mut Command) -> Run {
    run_any(command.args(["--dump-masks", "a.csv"]))
}

/// Runs both samples, with a window and without, and checks what must hold for any map.
fn run_everywhere(args: &[&str]) -> Run {
    let first = run(sample(TILES[0]).args(args).args(["--headless", "--frames", "3"]));
    let display = Display::start();
    for (name, has_window) in [(TILES[0], true), (TILES[1], false), (TILES[1], true)] {
        let mut other = run(sample(name)
            .args(args)
            .args(["--frames", "3"])
            .envs(has_window.then_some(("DISPLAY", &display.name))));
        assert_eq!(std::mem::replace(&mut other.stats["window"], false.into()), has_window);
        assert_eq!((&other.stats, &other.masks), (&first.stats, &first.masks));
        assert!(
            other.picture == first.picture,
            "{name} is {} alike",
            other.picture.likeness(&first.picture, 0)
        );
    }
    let Picture { width, pixels } = &first.picture;
    let is_on_border = |at: &usize| {
        [0, width - 1].contains(&(at % width)) || *at < *width || *at >= pixels.len() - width
    };
    assert!(
        (0..pixels.len()).filter(is_on_border).all(|at| pixels[at] == BACKGROUND),
        "the whole map is in view"
    );
    assert!(first.picture.share(|pixel| pixel != BACKGROUND) > 0.25, "and it fills the view");
    let tiles =
        first.masks.lines().flat_map(|line| line.split(',')).filter(|mask| *mask != "-1").count();
    // The sand, the blocks and the sea.
    assert_eq!(
        (&first.stats["draw_calls"], &first.stats["instances"]),
        (&3.into(), &(tiles + 1).into())
    );
    first
}

fn is_sand([r, g, b]: [u8; 3]) -> bool {
    r > 200 && r > g && g > b.saturating_add(30)
}

fn the_default_level_is_the_same_everywhere() {
    let first = run_everywhere(&[]);
    assert_eq!(first.stats["backend"], "vulkan");
    assert!(first.picture.share(is_sand) > 0.1);
    let later = run(sample(TILES[0]).args(["--frames", "20"]));
    assert!(later.picture.likeness(&first.picture, 3) < 0.95, "the camera orbits");
    assert!(run_everywhere(&["--ortho"]).picture.likeness(&first.picture, 3) < 0.8);
    assert_eq!(
        run(sample(TILES[0]).args(["--backend", "null"])).stats["instances"],
        first.stats["instances"]
    );
}

fn map_layer_and_sand_are_chosen_by_flags() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("моя \"карта\".tmj");
    let layer = |name: &str, data: [u32; 6]| serde_json::json!({"type": "tilelayer", "name": name, "width": 3, "height": 2, "data": data});
    let layers = [layer("Floor", [7, 7, 0, 7, 0x8000_0007, 9]), layer("Roof", [0, 0, 0, 4, 4, 5])];
    fs::write(
        &path,
        serde_json::json!({"orientation": "orthogonal", "layers": layers}).to_string(),
    )
    .unwrap();
    let map = ["--map", path.to_str().unwrap()];
    let floor = run_everywhere(&map);
    assert_eq!(
        (floor.masks.as_str(), &floor.stats["sand_tiles"]),
        ("28,112,-1\n7,193,0\n", &4.into())
    );
    let roof = run_everywhere(&[&map[..], &["--layer", "Roof", "--sand", "5"]].concat());
    assert_eq!((roof.masks.as_str(), &roof.stats["sand_tiles"]), ("-1,-1,-1\n4,64,0\n", &1.into()));
}

fn with_no_display_a_sample_writes_a_picture_and_says_where() {
    for name in TILES {
        let folder = tempfile::tempdir().unwrap();
        assert_eq!(
            succeed(sample(name).args(["--size", "64x48"]).current_dir(&folder)),
            format!("Wrote {name}.png\n")
        );
        assert_eq!(Picture::load(&folder.path().join(format!("{name}.png"))).width, 64);
        assert!(succeed(sample(name).arg("--help")).contains("--dump-masks FILE"));
    }
}

fn a_window_stays_open_until_escape() {
    for name in TILES {
        let display = Display::start();
        let folder = tempfile::tempdir().unwrap();
        let xdotool = |args: &[&str]| {
            finish(Command::new("xdotool").args(args).env("DISPLAY", &display.name)).stdout
        };
        let mut command = sample(name);
        command
            .args(["--size", "200x100", "--screenshot", "a.png"])
            .env("DISPLAY", &display.name)
            .current_dir(&folder);
        let play = |_: &Path| {
            let window = xdotool(&["search", "--sync", "--onlyvisible", "--name", name]);
            let window = window.trim();
            xdotool(&[
                "windowsize",
                "--sync",
                window,
                "160",
                "120",
                "mousemove",
                "--window",
                window,
                "50",
                "50",
                "click",
                "4",
            ]);
            xdotool(&["windowfocus", "--sync", window, "keydown", "Escape"]);
        };
        finish_with(&mut command, play).cleanly();
    }
}

fn bad_input_gives_one_line_and_status_1() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("hex.tmx"), r#"<map orientation="hexagonal"/>"#).unwrap();
    fs::write(folder.path().join("cut.tmx"), "<map orientation=\"orthogonal\">\n<layer").unwrap();
    let layer = r#"{"type": "tilelayer", "width": 1, "height": 1, "data": [1]}"#;
    let map = format!(r#"{{"orientation": "orthogonal", "layers": [{layer}]}}"#);
    fs::write(folder.path().join("one.tmj"), map).unwrap();
    let cases: [(&[&str], &str); 16] = [
        (&["--size", "8x8", "--capture", "no/a"], "no/a\": No such file"),
        (&["--wat\n"], "unknown flag"),
        (&["--map"], "--map needs FILE"),
        (&["--size", "10x"], "--size needs WxH"),
        (&["--size", "99999x1"], "KAKAN_ERROR_LIMIT"),
        (&["--frames", "-1"], "--frames needs a whole number"),
        (&["--sand", "99999999999"], "--sand needs a whole number"),
        (&["--backend", "metal"], "\"metal\""),
        (&["--map", "absent.tmx"], "\"absent.tmx\": cannot read"),
        (&["--atlas", "a.png"], "--atlas needs --map"),
        (&["--margin", "1"], "need --atlas"),
        (&["--map", "one.tmj", "--atlas", "absent.png"], "\"absent.png\": cannot read"),
        (&["--map", "hex.tmx"], "KAKAN_ERROR_MAP_ORIENTATION"),
        (&["--map", "cut.tmx"], "KAKAN_ERROR_MAP_BROKEN"),
        (&["--size", "8x8", "--screenshot", "no/a.png"], "cannot write \"no/a.png\""),
        (&["--size", "8x8", "--stats", "no/a.json"], "cannot write \"no/a.json\""),
    ];
    for (name, (args, words)) in TILES.into_iter().flat_map(|name| cases.map(|case| (name, case))) {
        let Finished { code, stderr, .. } = finish(sample(name).args(args).current_dir(&folder));
        assert!(
            code == Some(1) && stderr.lines().count() == 1 && stderr.contains(words),
            "{name} {args:?}: {code:?} {stderr}"
        );
    }
}

/// The masks of one layer, from what the `tiled` crate reads when it is given the whole file.
fn reference_masks(path: &Path, layer: usize) -> String {
    let map = tiled::Loader::new().load_tmx_map(path).unwrap();
    let layer = map.get_layer(layer).unwrap().as_tile_layer().unwrap();
    let kind = |x: i32, y: i32| layer.get_tile(x, y).map(|tile| (tile.tileset_index(), tile.id()));
    let compass = [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)];
    let mask = |x: i32, y: i32| match kind(x, y) {
        None => -1,
        own => (0..)
            .zip(compass)
            .map(|(bit, (dx, dy))| i32::from(kind(x + dx, y + dy) == own) << bit)
            .sum(),
    };
    let row = |y: i32| {
        (0..map.width as i32).map(|x| mask(x, y).to_string()).collect::<Vec<_>>().join(",") + "\n"
    };
    (0..map.height as i32).map(row).collect()
}

fn tileds_own_maps_are_drawn(data: &Path) {
    for (file, name, index) in [
        ("desert.tmx", "Ground", 0),
        ("orthogonal-outside.tmx", "Ground", 0),
        ("orthogonal-outside.tmx", "Fringe", 1),
    ] {
        let path = data.join("maps").join(file).canonicalize().unwrap();
        let drawn = run_everywhere(&["--map", path.to_str().unwrap(), "--layer", name]);
        assert_eq!(drawn.masks, reference_masks(&path, index), "{file}");
        assert!(
            file != "desert.tmx"
                || (drawn.stats["sand_tiles"] == 1183 && drawn.picture.share(is_sand) > 0.15)
        );
    }
}

pub fn trials() -> Vec<Trial> {
    let mut trials = each![
        the_default_level_is_the_same_everywhere,
        map_layer_and_sand_are_chosen_by_flags,
        with_no_display_a_sample_writes_a_picture_and_says_where,
        a_window_stays_open_until_escape,
        bad_input_gives_one_line_and_status_1
    ];
    let data = std::env::var_os("KAKAN_TEST_DATA");
    let is_absent = data.is_none();
    let own_maps = move || tileds_own_maps_are_drawn(Path::new(&data.expect("KAKAN_TEST_DATA")));
    trials.push(trial("samples::tileds_own_maps_are_drawn", own_maps).with_ignored_flag(is_absent));
    trials
}
