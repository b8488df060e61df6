use std::io::Write;

use ::ktx2::Format as F;

use super::*;
use crate::pixels::{Format::*, Layout, testing::float_bytes};

// Offsets of the header's fields.
const FORMAT: usize = 12;
const WIDTH: usize = 20;
const HEIGHT: usize = 24;
const DEPTH: usize = 28;
const LAYERS: usize = 32;
const FACES: usize = 36;
const LEVELS: usize = 40;
const SCHEME: usize = 44;

/// A size of 1x1, with the levels stored from the smallest as the format asks.
fn file(format: F, pair: &[u8], levels: &[&[u8]]) -> Vec<u8> {
    let mut file = ::ktx2::MAGIC.to_vec();
    file.resize(80 + 24 * levels.len(), 0);
    let mut fields = vec![
        (FORMAT, format.value()),
        (WIDTH, 1),
        (HEIGHT, 1),
        (FACES, 1),
        (LEVELS, levels.len() as u32),
    ];
    if !pair.is_empty() {
        fields.extend([(56, file.len() as u32), (60, 4 + pair.len() as u32)]);
        file.extend((pair.len() as u32).to_le_bytes());
        file.extend(pair);
    }
    for (mip, level) in levels.iter().enumerate().rev() {
        fields.extend([(80 + 24 * mip, file.len() as u32), (88 + 24 * mip, level.len() as u32)]);
        file.extend(*level);
    }
    with(file, &fields)
}

fn pixel(format: F, data: &[u8]) -> Vec<u8> {
    file(format, b"", &[data])
}

fn compress(scheme: u32, data: &[u8]) -> Vec<u8> {
    if scheme == 2 {
        return zstd::encode_all(data, 3).unwrap();
    }
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn formats_become_the_nearest() {
    assert_pixels(&pixel(F::R8G8B8_SRGB, &[1, 2, 3]), Rgba8Srgb, &[1, 2, 3, 255]);
    assert_pixels(&pixel(F::B8G8R8_UNORM, &[1, 2, 3]), Rgba8, &[3, 2, 1, 255]);
    assert_pixels(&pixel(F::B8G8R8A8_SRGB, &[1, 2, 3, 4]), Rgba8Srgb, &[3, 2, 1, 4]);
    assert_pixels(&pixel(F::R5G6B5_UNORM_PACK16, &[0, 0xf8]), Rgba8, &[255, 0, 0, 255]);
    assert_pixels(&pixel(F::BC5_SNORM_BLOCK, &[7; 16]), Bc5Signed, &[7; 16]);
    let rgba = [2.0, -3.0, 0.5, 1.0];
    assert_pixels(&pixel(F::R16G16B16_SFLOAT, &halves(&rgba[..3])), Rgba16f, &halves(&rgba));
    assert_pixels(
        &pixel(F::R32G32B32_SFLOAT, &float_bytes(&rgba[..3])),
        Rgba32f,
        &float_bytes(&rgba),
    );
    let grey = file(F::R8G8_SRGB, b"KTXswizzle\0rrrg\0", &[&[5, 6]]);
    assert_pixels(&grey, Rgba8Srgb, &[5, 5, 5, 6]);
}

#[test]
fn black_in_opaque_bc1_stays_opaque() {
    let black = [0, 0, 9, 9, 3, 0, 0, 0];
    let plain = [9, 9, 0, 0, 3, 0, 0, 0];
    assert_pixels(&pixel(F::BC1_RGB_UNORM_BLOCK, &black), Rgba8, &[0, 0, 0, 255]);
    assert_pixels(&pixel(F::BC1_RGB_UNORM_BLOCK, &plain), Bc1, &plain);
    assert_pixels(&pixel(F::BC1_RGBA_UNORM_BLOCK, &black), Bc1, &black);
}

#[test]
fn cubes_and_arrays_load_under_every_supercompression() {
    let bytes: Vec<u8> = (0..30).collect();
    let layout = Layout { format: R8, size: (2, 2), layers: 6, mips: 2, is_volume: false };
    for scheme in [0, 2, 3] {
        let levels = [&bytes[..24], &bytes[24..]]
            .map(|level| if scheme == 0 { level.to_vec() } else { compress(scheme, level) });
        for field in [FACES, LAYERS] {
            let file = file(F::R8_UNORM, b"", &[&levels[0], &levels[1]]);
            let image = load(&with(file, &[(WIDTH, 2), (HEIGHT, 2), (SCHEME, scheme), (field, 6)]));
            let is_cube = field == FACES;
            assert_eq!(
                image,
                Image {
                    layout,
                    is_cube,
                    is_array: !is_cube,
                    grey: None,
                    is_premultiplied: false,
                    bytes: bytes.clone()
                }
            );
        }
    }
}

#[test]
fn no_height_and_no_level_count_mean_one() {
    let image = load(&with(pixel(F::R8_UNORM, &[1, 2]), &[(WIDTH, 2), (HEIGHT, 0), (LEVELS, 0)]));
    assert_eq!(
        image.layout,
        Layout { format: R8, size: (2, 1), layers: 1, mips: 1, is_volume: false }
    );
    assert!(!image.is_array);
}

#[test]
fn each_layer_is_turned_upright() {
    let turned =
        |pair| with(file(F::R8_UNORM, pair, &[&[1, 2, 3, 4]]), &[(HEIGHT, 2), (LAYERS, 2)]);
    assert_pixels(&turned(b"KTXorientation\0ru\0"), R8, &[2, 1, 4, 3]);
    assert_pixels(&turned(b"KTXorientation\0rd\0"), R8, &[1, 2, 3, 4]);
    let blocks = file(F::BC4_UNORM_BLOCK, b"KTXorientation\0ru\0", &[&[0; 8]]);
    assert_refused(&blocks, Code::Unsupported, "bottom up");
}

#[test]
fn each_level_of_a_volume_holds_its_slices() {
    let image = load(&with(file(F::R8_UINT, b"", &[&[1, 2, 3, 4], &[5, 6], &[7]]), &[(DEPTH, 4)]));
    assert_eq!(
        image.layout,
        Layout { format: R8Uint, size: (1, 1), layers: 4, mips: 3, is_volume: true }
    );
    assert_eq!(image.bytes, [1, 2, 3, 4, 5, 6, 7]);
    let turned = file(F::R8_UNORM, b"KTXorientation\0rdo\0", &[&[1, 2, 3]]);
    assert_pixels(&with(turned, &[(DEPTH, 3)]), R8, &[3, 2, 1]);
}

#[test]
fn refusals_are_named() {
    let refused = |fields: &[(usize, u32)], code, words| {
        assert_refused(&with(pixel(F::R8G8B8A8_UNORM, &[0; 4]), fields), code, words);
    };
    refused(&[(DEPTH, 2), (LAYERS, 2)], Code::Unsupported, "3D");
    refused(&[(DEPTH, 2), (FORMAT, 0)], Code::Unsupported, "3D");
    refused(&[(DEPTH, u32::MAX)], Code::Limit, "2048");
    refused(&[(FORMAT, 0)], Code::ImageBroken, "Basis");
    refused(&[(SCHEME, 1)], Code::Unsupported, "BasisLZ");
    for (format, name) in [(1000066000, "ASTC"), (126, "D32")] {
        refused(&[(FORMAT, format)], Code::Unsupported, name);
    }
    refused(&[(LEVELS, u32::MAX)], Code::ImageBroken, "levelCount");
    refused(&[(WIDTH, 16385)], Code::Limit, "16384");
    refused(&[(LAYERS, u32::MAX)], Code::Limit, "2048");
    refused(&[(WIDTH, 16384), (HEIGHT, 16384), (LAYERS, 2)], Code::Limit, "1 GiB");
    refused(&[(WIDTH, 16384), (HEIGHT, 16384)], Code::ImageBroken, "4 of 1073741824");
}

#[test]
fn a_stream_must_give_exactly_its_level() {
    for scheme in [2, 3] {
        let stream = compress(scheme, &[0; 4096]);
        let sized = |stream, side| {
            with(pixel(F::R8_UNORM, stream), &[(SCHEME, scheme), (WIDTH, side), (HEIGHT, side)])
        };
        assert_refused(&sized(&stream, 2), Code::ImageBroken, "more than 4 bytes");
        assert_refused(&sized(&stream, 16384), Code::ImageBroken, "4096 of");
        for length in 0..stream.len() {
            assert_refused(&sized(&stream[..length], 64), Code::ImageBroken, "level 0");
        }
    }
}
