//! `kakan-tiles --atlas`, against the pictures of Tiled's own `tmxrasterizer`.

use std::{
    fs::{self, File},
    io::BufReader,
    path::Path,
    process::Command,
};

use libtest_mimic::Trial;

use crate::{drivers::*, support::*};

const GLES2_BARE: Driver = DRIVERS[6];
/// What the sample clears to.
const GREY: u32 = 128;

/// The top left corner of Tiled's picture of one layer, laid over grey. Tiled makes room beyond the
/// map for the offsets of layers, even of hidden ones.
fn tileds_picture(map: &Path, layer: &str, (width, height): (usize, usize)) -> Picture {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tiled.png");
    let mut command = Command::new("tmxrasterizer");
    command.env("QT_QPA_PLATFORM", "offscreen").args(["--no-smoothing", "--show-layer", layer]);
    let Finished { code, stderr, .. } = finish(command.arg(map).arg(&path));
    assert_eq!(code, Some(0), "{stderr}");

    let decoder = png::Decoder::new(BufReader::new(File::open(path).unwrap()));
    let mut reader = decoder.read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let info = reader.next_frame(&mut bytes).unwrap();
    assert_eq!(info.color_type, png::ColorType::Rgba);
    let mut pixels = Vec::new();
    for row in bytes.chunks(info.line_size).take(height) {
        for &[red, green, blue, alpha] in &row.as_chunks().0[..width] {
            let alpha = u32::from(alpha);
            let over_grey =
                |value: u8| (u32::from(value) * alpha + GREY * (255 - alpha) + 127) / 255;
            pixels.push([red, green, blue].map(|value| over_grey(value) as u8));
        }
    }
    Picture { width, pixels }
}

/// Both samples draw the map with these flags, on the best tier and on the weakest.
fn check_drawn(map: &Path, atlas: &Path, flags: &[&str], expected: &Picture, tolerance: u8) {
    let folder = tempfile::tempdir().unwrap();
    for name in ["kakan-tiles", "kakan-tiles-pascal"] {
        for driver in [VULKAN, GLES2_BARE] {
            let mut command = driver.apply(sample(name));
            command.arg("--map").arg(map).arg("--atlas").arg(atlas).args(flags);
            command.args(["--backend", driver.backend, "--headless", "--screenshot", "a.png"]);
            succeed(command.current_dir(&folder));
            let likeness =
                Picture::load(&folder.path().join("a.png")).likeness(expected, tolerance);
            assert_eq!(likeness, 1.0, "{name} on {}", driver.name);
        }
    }
}

/// Noise, in which a third of the pixels are clear.
fn write_sheet(path: &Path, width: u32, height: u32) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut pixel = |_| {
        let alpha = if random.u8(0..3) == 0 { 0 } else { 255 };
        [random.u8(..), random.u8(..), random.u8(..), alpha]
    };
    let bytes: Vec<u8> = (0..width * height).flat_map(&mut pixel).collect();
    let mut encoder = png::Encoder::new(File::create(path).unwrap(), width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header().unwrap().write_image_data(&bytes).unwrap();
}

fn every_flip_of_every_cell_of_a_second_tileset_is_as_tiled_draws_it() {
    let folder = tempfile::tempdir().unwrap();
    let map = folder.path().join("map.tmx");
    let sheet = folder.path().join("sheet.png");
    // Three cells by two, with no margin at the right and five spare pixels at the bottom.
    write_sheet(&sheet, 25, 22);
    let ids: Vec<String> =
        (0..48_u32).map(|at| ((at % 8) << 29 | (7 + at / 8)).to_string()).collect();
    let tileset = |first_id: u32| {
        format!(
            r#"<tileset firstgid="{first_id}" name="{first_id}" tilewidth="6" tileheight="6" margin="3" spacing="2">
               <image source="sheet.png" width="25" height="22"/></tileset>"#
        )
    };
    let layer = |name: &str, attributes: &str| {
        format!(
            r#"<layer name="{name}" width="8" height="6" {attributes}><data encoding="csv">{}</data></layer>"#,
            ids.join(",")
        )
    };
    let contents = [
        tileset(1),
        tileset(7),
        layer("Plain", ""),
        layer("Tinted", r##"opacity="0.6" tintcolor="#ff8040""##),
    ];
    let text = format!(
        r#"<map version="1.8" orientation="orthogonal" width="8" height="6" tilewidth="6" tileheight="6">{}</map>"#,
        contents.concat()
    );
    fs::write(&map, text).unwrap();
    for (layer, tolerance) in [("Plain", 0), ("Tinted", 2)] {
        let flags = ["--layer", layer, "--margin", "3", "--spacing", "2", "--firstgid", "7"];
        check_drawn(&map, &sheet, &flags, &tileds_picture(&map, layer, (48, 36)), tolerance);
    }
}

fn the_ground_of_a_real_city_is_as_tiled_draws_it(data: &Path) {
    let city = data.join("levels/city").canonicalize().unwrap();
    let map = city.join("example-city.tmx");
    let atlas = city.join("assets/kenny-rpg-urban-pack/tilemap_packed.png");
    check_drawn(&map, &atlas, &[], &tileds_picture(&map, "Ground", (1600, 1600)), 0);
}

pub fn trials() -> Vec<Trial> {
    let mut trials = each![every_flip_of_every_cell_of_a_second_tileset_is_as_tiled_draws_it];
    let data = std::env::var_os("KAKAN_TEST_DATA");
    let is_absent = data.is_none();
    let city = move || {
        the_ground_of_a_real_city_is_as_tiled_draws_it(Path::new(&data.expect("KAKAN_TEST_DATA")))
    };
    let name = "tile_art::the_ground_of_a_real_city_is_as_tiled_draws_it";
    trials.push(trial(name, city).with_ignored_flag(is_absent));
    trials
}
