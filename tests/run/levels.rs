//! Whole Tiled maps against Tiled's own pictures, and the sample that plays one.

use std::{fs, path::Path, process::Command};

use libtest_mimic::Trial;
use serde_json::Value;

use crate::{
    drivers::{DRIVERS, Driver, VULKAN},
    gallery::run,
    support::*,
};

const TOOL: &str = "kakan-tool";
const PLATFORMER: &str = "kakan-platformer";
const GREY: f64 = 128.0;

/// A PNG of RGBA as it looks on grey.
fn on_grey(path: &Path) -> Picture {
    let file = std::io::BufReader::new(fs::File::open(path).unwrap());
    let mut decoder = png::Decoder::new(file);
    decoder.set_transformations(png::Transformations::ALPHA);
    let mut reader = decoder.read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let info = reader.next_frame(&mut bytes).unwrap();
    assert_eq!(info.color_type, png::ColorType::Rgba);
    let pixels = bytes.as_chunks().0.iter().map(|&[red, green, blue, alpha]| {
        [red, green, blue].map(|value| {
            (GREY + (f64::from(value) - GREY) * f64::from(alpha) / 255.0).round() as u8
        })
    });
    Picture { width: info.width as usize, pixels: pixels.collect() }
}

fn likeness(driver: Driver, map: &Path, flags: &[String], reference: &Path) -> f64 {
    let folder = tempfile::tempdir().unwrap();
    let drawn = folder.path().join("drawn.png");
    let mut tool = driver.apply(sample(TOOL));
    succeed(
        tool.arg("render")
            .arg(map)
            .args(["--backend", driver.backend, "--screenshot"])
            .arg(&drawn)
            .args(flags),
    );
    on_grey(&drawn).likeness(&on_grey(reference), 2)
}

fn other_peoples_maps_are_as_tiled_draws_them(driver: Driver, folder: &Path) {
    let views: Vec<Value> =
        serde_json::from_slice(&fs::read(folder.join("views.json")).unwrap()).unwrap();
    assert!(!views.is_empty());
    let mut failures = Vec::new();
    for view in views {
        let time = view["time"].as_u64().unwrap_or(0).to_string();
        let mut flags = ["--background", "128,128,128", "--time", &time].map(String::from).to_vec();
        for layer in view["hide"].as_array().into_iter().flatten() {
            flags.extend(["--hide", layer.as_str().unwrap()].map(String::from));
        }
        let name = view["name"].as_str().unwrap();
        let map = folder.join(view["file"].as_str().unwrap());
        let share = likeness(driver, &map, &flags, &folder.join(format!("reference/{name}.png")));
        failures.extend((share < 0.997).then(|| format!("{name}: {share}")));
    }
    assert!(failures.is_empty(), "{failures:?}");
}

/// A map of any shape, whose tiles overlap, and are flipped and turned. Its picture has no two texels alike.
fn random_map(seed: u64, folder: &Path) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut encoder =
        png::Encoder::new(fs::File::create(folder.join("tiles.png")).unwrap(), 64, 64);
    encoder.set_color(png::ColorType::Rgba);
    let texels: Vec<u8> = (0..64 * 64)
        .flat_map(|_| {
            [random.u8(..), random.u8(..), random.u8(..), 255 * u8::from(random.u8(..) > 60)]
        })
        .collect();
    encoder.write_header().unwrap().write_image_data(&texels).unwrap();

    let orientation = ["orthogonal", "isometric", "staggered", "hexagonal"][seed as usize % 4];
    // A hexagon that is turned by 60 degrees is sampled a little differently by every rasteriser.
    let flips = if orientation == "hexagonal" { 0xC000_0000 } else { 0xE000_0000 };
    // Versions of Tiled frame a staggered map of a single line differently.
    let [width, height] = [(); 2].map(|()| random.usize(1..20).max(2));
    let [cell_width, cell_height] = [(); 2].map(|()| 2 * random.u32(4..10));
    let [tile_width, tile_height] = [(); 2].map(|()| random.u32(5..24));
    let mut layer = || {
        let cells: Vec<String> = (0..width * height)
            .map(|_| {
                match random.u32(0..5) {
                    0 => 0,
                    id => id | random.u32(..) & flips,
                }
                .to_string()
            })
            .collect();
        let [x, y] = [(); 2].map(|()| random.i32(-9..9));
        format!(
            r#"<layer width="{width}" height="{height}" offsetx="{x}" offsety="{y}"><data encoding="csv">{}</data></layer>"#,
            cells.join(",")
        )
    };
    let layers = layer() + &layer();
    let mut choose = |all: &[&'static str]| *random.choice(all).unwrap();
    let order = choose(&["right-down", "right-up", "left-down", "left-up"]);
    let (axis, index) = (choose(&["x", "y"]), choose(&["odd", "even"]));
    format!(
        r#"<map orientation="{orientation}" renderorder="{order}" staggeraxis="{axis}" staggerindex="{index}" hexsidelength="4"
            width="{width}" height="{height}" tilewidth="{cell_width}" tileheight="{cell_height}">
        <tileset firstgid="1" tilewidth="{tile_width}" tileheight="{tile_height}" margin="2" spacing="1">
         <tileoffset x="{}" y="{}"/><image source="tiles.png"/></tileset>{layers}</map>"#,
        random.i32(-5..5),
        random.i32(-5..5)
    )
}

/// These have no --background, so the picture's alpha counts too.
fn random_maps_are_as_tiled_draws_them() {
    let folder = tempfile::tempdir().unwrap();
    let map = folder.path().join("map.tmx");
    let reference = folder.path().join("reference.png");
    for seed in 0..24 {
        fs::write(&map, random_map(seed, folder.path())).unwrap();
        let mut tiled = Command::new("tmxrasterizer");
        tiled.env("QT_QPA_PLATFORM", "offscreen").arg("--no-smoothing").arg(&map).arg(&reference);
        assert!(tiled.output().unwrap().status.success());
        let share = likeness(DRIVERS[seed as usize / 4 % 2], &map, &[], &reference);
        assert!(share >= 0.997, "seed {seed}: {share}");
    }
}

fn the_tool_views_a_map_and_names_what_is_wrong() {
    let map = root().join("samples/platformer/level/meadow.tmx");
    let display = Display::start();
    let mut viewer = sample(TOOL);
    viewer.env("DISPLAY", &display.name).arg("view").arg(&map).args(["--frames", "3"]);
    let shown = crate::samples::run_any(&mut viewer);
    assert!(
        shown.stats["window"] == true && shown.picture.share(|pixel| pixel == [134, 90, 62]) > 0.01
    );

    let map = map.to_str().unwrap();
    for (args, word) in [
        (["absent.tmx", "--time", "0"], "absent.tmx"),
        ([map, "--hide", "Moon"], "Moon"),
        ([map, "--time", "soon"], "soon"),
    ] {
        let Finished { code, stderr, .. } = finish(sample(TOOL).arg("render").args(args));
        assert!(
            code == Some(1) && stderr.lines().count() == 1 && stderr.contains(word),
            "{stderr}"
        );
    }
}

fn the_fox_runs_on_the_ground_and_takes_coins() {
    let best = run(VULKAN, PLATFORMER, &["--frames", "200"]);
    let number = |name: &str| best.stats[name].as_i64().unwrap();
    assert!(number("coins") >= 3 && number("x") > 380 && number("y") <= 208, "{}", best.stats);
    let old = run(DRIVERS[6], PLATFORMER, &["--frames", "200"]);
    assert!(old.picture.likeness(&best.picture, 4) > 0.97);
    let source = fs::read_to_string(root().join("samples/platformer/platformer.pas")).unwrap();
    assert!(source.lines().count() < 300);
}

pub fn trials() -> Vec<Trial> {
    let mut trials = each![
        random_maps_are_as_tiled_draws_them,
        the_tool_views_a_map_and_names_what_is_wrong,
        the_fox_runs_on_the_ground_and_takes_coins
    ];
    let data = std::env::var("KAKAN_TEST_DATA").ok();
    trials.extend([VULKAN, DRIVERS[1], DRIVERS[5], DRIVERS[6]].map(|driver| {
        let folder = Path::new(data.as_deref().unwrap_or_default()).join("levels");
        let name = format!("levels::other_peoples_maps_are_as_tiled_draws_them::{}", driver.name);
        trial(name, move || other_peoples_maps_are_as_tiled_draws_them(driver, &folder))
            .with_ignored_flag(data.is_none())
    }));
    trials
}
