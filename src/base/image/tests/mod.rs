//! Each container's tests build their own files.

mod dds;
mod ktx2;
mod png;
mod public_files;

use super::{Image, Options};
use crate::{
    error::{Code, Result},
    pixels::{Format, FormatSet, convert::convert},
};

fn decode(file: &[u8]) -> Result<Image> {
    super::decode(file, Options::default())
}

fn decode_heights(file: &[u8]) -> Result<Image> {
    super::decode(file, Options { wants_heights: true, ..Options::default() })
}

/// Loads a file, and checks that no change to a byte of it panics or gives an inconsistent image.
fn load_loosely(file: &[u8]) -> Image {
    let mut changed = file.to_vec();
    for at in 0..file.len().min(256) {
        for byte in [0, 0xff, file[at] ^ 1, file[at] ^ 4, file[at] ^ 0x40] {
            changed[at] = byte;
            check_any(&changed);
        }
        changed[at] = file[at];
    }
    decode(file).unwrap()
}

fn check_any(file: &[u8]) {
    match decode(file) {
        Ok(Image { layout, bytes, .. }) => {
            assert_eq!(bytes.len() as u64, layout.bytes());
            assert!(!layout.format.is_bgra() && !layout.format.is_depth());
        }
        Err(error) => assert!(
            matches!(error.code(), Code::ImageBroken | Code::Unsupported | Code::Limit),
            "{error}"
        ),
    }
}

/// Like [`load_loosely`], and checks that the file is refused when it is cut at any length.
#[track_caller]
fn load(file: &[u8]) -> Image {
    for length in 0..file.len() {
        let code = decode(&file[..length]).map_err(|error| error.code());
        assert_eq!(code, Err(Code::ImageBroken), "cut to {length} of {}", file.len());
    }
    load_loosely(file)
}

#[track_caller]
fn assert_pixels(file: &[u8], format: Format, bytes: &[u8]) {
    let image = load(file);
    assert_eq!((image.layout.format, &image.bytes[..]), (format, bytes));
}

#[track_caller]
fn assert_refused(file: &[u8], code: Code, words: &str) {
    let error = decode(file).unwrap_err();
    assert!(error.code() == code && error.message().contains(words), "{error:?}");
}

/// Overwrites the 32-bit fields at these offsets.
fn with(mut file: Vec<u8>, fields: &[(usize, u32)]) -> Vec<u8> {
    for &(at, value) in fields {
        file[at..at + 4].copy_from_slice(&value.to_le_bytes());
    }
    file
}

fn halves(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|&value| half::f16::from_f32(value).to_le_bytes()).collect()
}

/// Another encoder made each from the same picture, whose colours follow from their place.
#[test]
fn common_files_give_their_pixels_from_the_top_left() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/inputs/image");
    let read = |name: &str| decode(&std::fs::read(folder.join(name)).unwrap()).unwrap();
    for (name, has_alpha, tolerance) in [
        ("good-lossless.webp", true, 0),
        ("good-runs.tga", true, 0),
        ("good-rows.bmp", false, 0),
        ("good-lossy.webp", true, 40),
        ("good-photo.jpg", false, 8),
        ("good-progressive.jpg", false, 8),
    ] {
        let image = read(name);
        assert_eq!((image.layout.size, image.layout.format), ((9, 6), Format::Rgba8), "{name}");
        for (at, found) in (0..).zip(image.bytes.chunks(4)) {
            let (x, y): (u8, u8) = (at % 9, at / 9);
            let wanted =
                [x * 28, y * 40, 200 - x * y * 4, if has_alpha { 255 - x * 20 } else { 255 }];
            let is_near =
                found.iter().zip(wanted).all(|(found, wanted)| found.abs_diff(wanted) <= tolerance);
            assert!(is_near, "{name} has {found:?} for {wanted:?}");
        }
    }
    let halves = [4.0, 2.0, 1.0, 1.0, 0.5, 0.5, 0.5, 1.0]
        .map(|each| half::f16::from_f32(each).to_le_bytes());
    assert_eq!(read("good-bright.hdr").bytes, halves.as_flattened());
}

/// The file has a red block and a green one, and a second mip.
#[test]
fn basis_takes_the_best_of_the_formats_that_it_is_offered() {
    let file = include_bytes!("../../../../tests/fuzz/inputs/image/good-uastc.ktx2");
    let ranked = [Format::Bc7, Format::Astc4x4, Format::Etc2Rgba, Format::Bc3, Format::Rgba8];
    for (at, best) in ranked.into_iter().enumerate() {
        let basis_targets = FormatSet::of(|format| ranked[at..].contains(&format));
        let options = Options { basis_targets, needs_mips: true, ..Options::default() };
        let Image { layout, bytes, .. } = super::decode(file, options).unwrap();
        assert_eq!((layout.format, layout.mips), (best, 2));
        let pixels = convert(&bytes[layout.range(0, 0)], layout.size, best, Format::Rgba8).unwrap();
        let mut pairs = pixels[12..20].iter().zip([255, 0, 0, 255, 0, 255, 0, 255]);
        assert!(pairs.all(|(found, wanted)| found.abs_diff(wanted) <= 2), "{best}: {pixels:?}");
    }
}

#[test]
fn each_slice_of_a_basis_file_must_have_the_size_of_its_mip() {
    for file in [
        &include_bytes!("../../../../tests/fuzz/inputs/image/slice-of-no-blocks.basis")[..],
        include_bytes!("../../../../tests/fuzz/inputs/image/huge-second-layer.basis"),
    ] {
        assert_refused(file, Code::ImageBroken, "mip 0 has the wrong size");
    }
}

#[test]
fn a_file_that_upsets_its_decoder_is_called_damaged() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/inputs/image");
    for name in [
        "frame-of-another-size.webp",
        "frame-of-no-width.webp",
        "unpadded-keys.ktx2",
        "wrong-kind-of-blocks.basis",
    ] {
        let file = std::fs::read(folder.join(name)).unwrap();
        assert_refused(&file, Code::ImageBroken, "not a whole image file");
    }
}

#[test]
fn other_kinds_of_file_are_named() {
    assert_refused(b"\xff\xd8\xff\xe0\0\x10JFIF", Code::ImageBroken, "Jpeg");
    assert_refused(b"GIF89a", Code::Unsupported, "GIF");
    assert_refused(b"\xabKTX 11\xbb\r\n\x1a\n", Code::Unsupported, "KTX1");
    assert_refused(b"hello", Code::ImageBroken, "5 bytes");
}
