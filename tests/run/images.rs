//! `kakan-tool texture`, on files of the test's own and on other people's.

use std::{fs, path::Path};

use libtest_mimic::Trial;

use crate::{drivers::*, support::*};

/// On the CPU, unless there is a driver.
fn decode(file: &Path, driver: Option<Driver>) -> Picture {
    let folder = tempfile::tempdir().unwrap();
    let mut command =
        driver.map_or(sample("kakan-tool"), |driver| driver.apply(sample("kakan-tool")));
    command.args(["texture", "decode"]).arg(file).arg("вид 1.png").current_dir(&folder);
    succeed(command.args(driver.iter().flat_map(|driver| ["--backend", driver.backend])));
    Picture::load(&folder.path().join("вид 1.png"))
}

fn greatest_difference(a: &Picture, b: &Picture, channels: usize) -> u8 {
    assert_eq!((a.width, a.pixels.len()), (b.width, b.pixels.len()));
    a.pixels
        .iter()
        .zip(&b.pixels)
        .flat_map(|(a, b)| (0..channels).map(|at| a[at].abs_diff(b[at])))
        .max()
        .unwrap()
}

/// Of each format, as the tool encodes it and then decodes it.
fn check_encoding(file: &Path, least_decibels: f64) {
    let original = decode(file, None);
    let folder = tempfile::tempdir().unwrap();
    let encoded = folder.path().join("out.dds");
    for (format, channels) in [("bc4", 1), ("bc4s", 1), ("bc5", 2), ("bc5s", 2)] {
        succeed(
            sample("kakan-tool")
                .args(["texture", "encode"])
                .arg(file)
                .arg(&encoded)
                .args(["--format", format]),
        );
        let decoded = decode(&encoded, None);
        let pairs = original.pixels.iter().zip(&decoded.pixels);
        let squares: f64 = pairs
            .flat_map(|(a, b)| (0..channels).map(|at| f64::from(a[at].abs_diff(b[at])).powi(2)))
            .sum();
        let decibels =
            10.0 * (65025.0 * (original.pixels.len() * channels) as f64 / squares).log10();
        assert!(decibels >= least_decibels, "{format} reaches {decibels:.1} dB");
        assert!(decoded.pixels.iter().all(|&[red, green, blue]| if channels == 1 {
            red == green && red == blue
        } else {
            blue == 0
        }));
        assert!(greatest_difference(&decode(&encoded, Some(VULKAN)), &decoded, 3) <= 2, "{format}");
    }
}

fn a_picture_is_encoded_and_decoded() {
    check_encoding(&root().join("docs/tiles.png"), 42.0);
}

fn a_mistake_is_named() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("cut.dds"), "DDS |").unwrap();
    for (args, words) in [
        ("decode cut.dds a.png", "KAKAN_ERROR_IMAGE_BROKEN"),
        ("decode none.dds a.png", "none.dds"),
        ("decode cut.dds", "a file is missing"),
        ("encode cut.dds a.dds --format bc9", "bc4, bc4s, bc5 or bc5s"),
        ("encode cut.dds a.png --format bc4", "does not end in .dds"),
        ("squash", "decode or encode"),
    ] {
        let done =
            finish(sample("kakan-tool").arg("texture").args(args.split(' ')).current_dir(&folder));
        assert!(done.code == Some(1) && done.stderr.contains(words), "{args}: {}", done.stderr);
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

/// A file with no picture beside it is held against the CPU's.
fn public_files_match_their_references(data: &Path, driver: Option<Driver>) {
    let files = fs::read_dir(data.join("textures")).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|ending| ending == "dds" || ending == "ktx2"))
        .collect();
    assert!(files.len() >= 15);
    for file in files {
        let name = file.file_name().unwrap().to_string_lossy();
        let reference = Some(file.with_extension("png")).filter(|path| path.exists());
        let reference = reference.map_or_else(|| decode(&file, None), |path| Picture::load(&path));
        let channels = if name.contains("bc4") {
            1
        } else if name.contains("bc5") {
            2
        } else {
            3
        };
        let difference = greatest_difference(&decode(&file, driver), &reference, channels);
        assert!(
            difference <= if driver.is_some() { 2 } else { 1 },
            "{name} differs by {difference}"
        );
    }
}

pub fn trials() -> Vec<Trial> {
    let mut trials = each![a_picture_is_encoded_and_decoded, a_mistake_is_named];
    let data = std::env::var_os("KAKAN_TEST_DATA");
    for driver in DRIVERS.map(Some).into_iter().chain([None]) {
        let name = driver.map_or("cpu", |driver| driver.name);
        let folder = data.clone();
        let run = move || {
            public_files_match_their_references(
                Path::new(&folder.expect("KAKAN_TEST_DATA")),
                driver,
            )
        };
        trials.push(
            trial(format!("images::public_files_match_their_references::{name}"), run)
                .with_ignored_flag(data.is_none()),
        );
    }
    trials
}
