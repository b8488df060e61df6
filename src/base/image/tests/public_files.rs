//! Other people's files, from the `textures` folder under `KAKAN_TEST_DATA`.

use std::path::{Path, PathBuf};

use super::*;
use crate::pixels::{
    Format::*,
    convert::{convert, preview},
    encode::encode,
    testing::floats,
};

fn paths(extension: &str) -> Vec<PathBuf> {
    let folder = std::env::var_os("KAKAN_TEST_DATA").expect("KAKAN_TEST_DATA is not set");
    let entries = std::fs::read_dir(Path::new(&folder).join("textures")).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.sort();
    assert!(!paths.is_empty(), "there is no {extension} file");
    paths
}

fn open(path: &Path) -> Image {
    decode(&std::fs::read(path).unwrap()).unwrap_or_else(|error| panic!("{path:?}: {error}"))
}

#[test]
#[ignore = "needs KAKAN_TEST_DATA"]
fn every_file_loads() {
    for path in ["dds", "ktx2", "png"].into_iter().flat_map(paths) {
        let image = load_loosely(&std::fs::read(&path).unwrap());
        // That one is two cubes.
        assert_eq!(image.layout.layers, if path.ends_with("bc7_unorm.ktx2") { 12 } else { 1 });
    }
}

#[test]
#[ignore = "needs KAKAN_TEST_DATA"]
fn every_dds_matches_its_reference() {
    for path in paths("dds") {
        let Image { layout, bytes, .. } = open(&path);
        let reference = open(&path.with_extension("png"));
        assert_eq!(layout.size, reference.layout.size);
        let pixels = preview(&bytes[layout.range(0, 0)], layout.size, layout.format).unwrap();
        let channels = layout.format.channels();
        let pairs = pixels.iter().zip(&reference.bytes).enumerate();
        let worst =
            pairs.filter(|(at, _)| at % 4 < channels).map(|(_, (a, b))| a.abs_diff(*b)).max();
        assert!(worst.unwrap() <= u8::from(channels < 4), "{path:?} is off by {worst:?}");
    }
}

#[test]
#[ignore = "needs KAKAN_TEST_DATA"]
fn photographs_reach_42_db() {
    for path in paths("png") {
        let Image { layout, bytes, .. } = open(&path);
        for (to, plain) in [(Bc4, R32f), (Bc4Signed, R32f), (Bc5, Rg32f), (Bc5Signed, Rg32f)] {
            let values =
                |bytes, format| floats(&convert(bytes, layout.size, format, plain).unwrap());
            let blocks = encode(&bytes, layout.size, layout.format, to).unwrap();
            let (before, after) = (values(&bytes, layout.format), values(&blocks, to));
            let unsigned = |value: f32| if to.is_signed() { value * 0.5 + 0.5 } else { value };
            let squares = before.iter().zip(after).map(|(a, b)| f64::from(a - unsigned(b)).powi(2));
            let psnr = -10.0 * (squares.sum::<f64>() / before.len() as f64).log10();
            println!("{path:?} as {to}: {psnr:.2} dB");
            assert!(psnr >= 42.0, "{path:?} as {to} reaches only {psnr:.2} dB");
        }
    }
}
