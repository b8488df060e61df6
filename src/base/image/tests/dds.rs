use super::*;
use crate::{
    image::to_dds,
    pixels::{Format::*, Layout},
};

// Offsets of the header's fields.
const FLAGS: usize = 8;
const HEIGHT: usize = 12;
const WIDTH: usize = 16;
const PITCH: usize = 20;
const DEPTH: usize = 24;
const MIPS: usize = 28;
const CAPS2: usize = 112;
const DIMENSION: usize = 132;
const MISC: usize = 136;
const LAYERS: usize = 140;

const HAS_MIPS: (usize, u32) = (FLAGS, 0x21007);

/// One pixel, with these fields of the pixel format from its flags on.
fn file(format: &[u32], data: &[u8]) -> Vec<u8> {
    let mut fields = vec![(4, 124), (FLAGS, 0x1007), (HEIGHT, 1), (WIDTH, 1), (76, 32)];
    fields.extend((80..).step_by(4).zip(format.iter().copied()));
    with([b"DDS ".as_slice(), &[0; 124], data].concat(), &fields)
}

fn named(code: &[u8; 4], data: &[u8]) -> Vec<u8> {
    file(&[4, u32::from_le_bytes(*code)], data)
}

fn masked(flags: u32, bits: u32, [r, g, b, a]: [u32; 4], data: &[u8]) -> Vec<u8> {
    file(&[flags, 0, bits, r, g, b, a], data)
}

fn dx10(dxgi: u32, data: &[u8]) -> Vec<u8> {
    with(named(b"DX10", &[&[0; 20], data].concat()), &[(128, dxgi), (DIMENSION, 3), (LAYERS, 1)])
}

#[test]
fn blocks_are_kept_under_every_name() {
    let data: Vec<u8> = (0..16).collect();
    for (code, format) in [
        (b"DXT1", Bc1),
        (b"DXT3", Bc2),
        (b"DXT5", Bc3),
        (b"ATI1", Bc4),
        (b"BC4U", Bc4),
        (b"BC4S", Bc4Signed),
        (b"ATI2", Bc5),
        (b"A2XY", Bc5),
        (b"BC5U", Bc5),
        (b"BC5S", Bc5Signed),
        (b"q\0\0\0", Rgba16f),
    ] {
        let data = &data[..format.block_bytes()];
        assert_pixels(&named(code, data), format, data);
    }
    for (dxgi, format) in [
        (2, Rgba32f),
        (29, Rgba8Srgb),
        (41, R32f),
        (51, Rg8Signed),
        (56, R16),
        (61, R8),
        (70, Bc1),
        (72, Bc1Srgb),
        (75, Bc2Srgb),
        (78, Bc3Srgb),
        (81, Bc4Signed),
        (83, Bc5),
        (98, Bc7),
        (99, Bc7Srgb),
    ] {
        let data = &data[..format.block_bytes()];
        assert_pixels(&dx10(dxgi, data), format, data);
    }
}

#[test]
fn masks_become_rgba() {
    let bgra = [0xff_0000, 0xff00, 0xff, 0xff00_0000];
    let check = |flags, masks, data: &[u8], rgba: [u8; 4]| {
        assert_pixels(&masked(flags, data.len() as u32 * 8, masks, data), Rgba8, &rgba);
    };
    check(0x41, bgra, &[1, 2, 3, 4], [3, 2, 1, 4]);
    check(0x40, bgra, &[1, 2, 3, 4], [3, 2, 1, 255]);
    check(0x40, bgra, &[1, 2, 3], [3, 2, 1, 255]);
    check(0x40, [0xff, 0xff00, 0xff_0000, 0], &[1, 2, 3, 4], [1, 2, 3, 255]);
    check(0x40, [0xf800, 0x7e0, 0x1f, 0], &[0x03, 0xfc], [255, 130, 25, 255]);
    check(0x41, [0xf00, 0xf0, 0xf, 0xf000], &[0x21, 0x43], [0x33, 0x22, 0x11, 0x44]);
    check(0x20000, [0xff, 0, 0, 0], &[7], [7, 7, 7, 255]);
    check(0x20000, [0xff, 0xff, 0xff, 0], &[7], [7, 7, 7, 255]);
    check(0x40, [0xff, 0, 0, 0], &[7], [7, 7, 7, 255]);
    check(0x20001, [0xff, 0, 0, 0xff00], &[7, 9], [7, 7, 7, 9]);
    check(2, [0, 0, 0, 0xff], &[7], [0, 0, 0, 7]);
}

#[test]
fn other_formats_become_the_nearest() {
    assert_pixels(&masked(0x20000, 16, [0xffff, 0, 0, 0], &[1, 2]), R16, &[1, 2]);
    assert_pixels(&masked(0x80000, 16, [0xff, 0xff00, 0, 0], &[1, 200]), Rg8Signed, &[1, 200]);
    assert_pixels(&dx10(91, &[1, 2, 3, 4]), Rgba8Srgb, &[3, 2, 1, 4]);
    assert_pixels(&dx10(93, &[1, 2, 3, 4]), Rgba8Srgb, &[3, 2, 1, 255]);
    assert_pixels(&dx10(31, &[0x80, 0, 127, 0x81]), Rgba16f, &halves(&[-1.0, 0.0, 1.0, -1.0]));
    assert_pixels(&dx10(35, &[255, 255, 0, 128]), Rg16f, &halves(&[1.0, 0.5]));
    assert_pixels(&dx10(24, &[255, 3, 0, 0xc0]), Rgba16f, &halves(&[1.0, 0.0, 0.0, 1.0]));
}

#[test]
fn layers_are_regrouped_by_mip() {
    let data: Vec<u8> = (0..6).flat_map(|face| [face, face, face, face, 10 + face]).collect();
    let regrouped: Vec<u8> = (0..6).flat_map(|face| [face; 4]).chain(10..16).collect();
    let shape = [HAS_MIPS, (WIDTH, 2), (HEIGHT, 2), (MIPS, 2)];
    let layout = Layout { format: R8, size: (2, 2), layers: 6, mips: 2, is_volume: false };
    for (field, is_cube) in [((MISC, 4), true), ((LAYERS, 6), false)] {
        let image = load(&with(with(dx10(61, &data), &shape), &[field]));
        assert_eq!(
            image,
            Image {
                layout,
                is_cube,
                is_array: !is_cube,
                grey: None,
                is_premultiplied: false,
                bytes: regrouped.clone()
            }
        );
    }
    let old = load(&with(named(b"DXT1", &[0; 48]), &[(CAPS2, 0xfe00)]));
    assert_eq!((old.is_cube, old.layout.layers), (true, 6));
}

#[test]
fn careless_headers_are_forgiven() {
    let mips = |length, fields: &[(usize, u32)]| {
        let file = with(dx10(61, &vec![0; length]), &[(WIDTH, 4)]);
        load_loosely(&with(file, fields)).layout.mips
    };
    assert_eq!(mips(7, &[(MIPS, 3)]), 3, "no flag");
    assert_eq!(mips(4, &[(MIPS, 77)]), 1, "no flag, and rubbish");
    assert_eq!(mips(4, &[HAS_MIPS]), 1, "no count");
    assert_eq!(mips(7, &[HAS_MIPS]), 3, "no count, but every mip");
    assert_eq!(mips(8, &[HAS_MIPS, (MIPS, 4)]), 3, "past 1x1");
    assert_eq!(mips(99, &[HAS_MIPS, (MIPS, 2)]), 2, "trailing bytes");
    assert_eq!(mips(4, &[(FLAGS, 0x80100f), (PITCH, 999), (DEPTH, 1), (LAYERS, 0)]), 1);
}

#[test]
fn a_padded_pitch_is_believed_only_if_the_padding_is_there() {
    for data in [&[1, 2, 3, 0, 4, 5, 6, 0][..], &[1, 2, 3, 4, 5, 6]] {
        let file = with(dx10(61, data), &[(FLAGS, 0x100f), (WIDTH, 3), (HEIGHT, 2), (PITCH, 4)]);
        assert_eq!(load_loosely(&file).bytes, [1, 2, 3, 4, 5, 6]);
    }
}

#[test]
fn integers_bc6h_astc_and_etc_are_kept() {
    let data: Vec<u8> = (0..16).collect();
    for (dxgi, format) in [
        (3, Rgba32Uint),
        (43, R32Int),
        (95, Bc6h),
        (96, Bc6hSigned),
        (134, Astc4x4),
        (187, Astc12x12Srgb),
    ] {
        let data = &data[..format.block_bytes()];
        assert_pixels(&dx10(dxgi, data), format, data);
    }
    assert_pixels(&named(b"ETC1", &data[..8]), Etc2Rgb, &data[..8]);
    assert_pixels(&named(b"ETCT", &data), Etc2RgbaSrgb, &data);
}

#[test]
fn each_mip_of_a_volume_holds_its_slices() {
    let data: Vec<u8> = (0..13).collect();
    let fields = [HAS_MIPS, (DIMENSION, 4), (WIDTH, 2), (DEPTH, 5), (MIPS, 3)];
    let image = load(&with(dx10(61, &data), &fields));
    assert_eq!(
        image.layout,
        Layout { format: R8, size: (2, 1), layers: 5, mips: 3, is_volume: true }
    );
    assert_eq!((image.bytes, image.is_array), (data, false));
}

#[test]
fn refusals_are_named() {
    let refused = |fields: &[(usize, u32)], code, words| {
        assert_refused(&with(dx10(28, &[0; 4]), fields), code, words)
    };
    refused(&[(DIMENSION, 4), (DEPTH, 2), (LAYERS, 2)], Code::Unsupported, "3D");
    refused(&[(DIMENSION, 4), (DEPTH, 2049)], Code::Limit, "2048");
    refused(&[(MISC, 4), (WIDTH, 2)], Code::ImageBroken, "not square");
    refused(&[(WIDTH, 0)], Code::ImageBroken, "0x1");
    refused(&[(WIDTH, u32::MAX), (HEIGHT, u32::MAX)], Code::Limit, "16384");
    refused(&[(LAYERS, 2049)], Code::Limit, "2048");
    refused(&[(WIDTH, 16384), (HEIGHT, 16384), (MIPS, 2)], Code::Limit, "1 GiB");
    refused(&[(WIDTH, 16384), (HEIGHT, 16384)], Code::ImageBroken, "has 4 bytes");
    assert_refused(&dx10(40, &[0; 4]), Code::Unsupported, "D32");
    assert_refused(&named(b"ATCA", &[0; 16]), Code::Unsupported, "ATCA");
    let old = |fields| with(named(b"DXT1", &[0; 48]), fields);
    assert_refused(&old(&[(CAPS2, 0x20fe00), (DEPTH, 2)]), Code::Unsupported, "3D");
    assert_refused(&old(&[(CAPS2, 0xe00)]), Code::Unsupported, "2 faces");
}

#[test]
fn written_files_have_the_usual_header_and_load_again() {
    for (format, code) in
        [(Bc4, b"BC4U"), (Bc4Signed, b"BC4S"), (Bc5, b"BC5U"), (Bc5Signed, b"BC5S")]
    {
        let layout = Layout { format, size: (9, 5), layers: 1, mips: 4, is_volume: false };
        let bytes: Vec<u8> = (0..layout.bytes() as u8).collect();
        let first = 6 * format.block_bytes() as u32;
        let fields = [
            (FLAGS, 0xa1007),
            (WIDTH, 9),
            (HEIGHT, 5),
            (PITCH, first),
            (DEPTH, 1),
            (MIPS, 4),
            (108, 0x401008),
        ];
        let expected = with(named(code, &bytes), &fields);
        let mut image = Image {
            layout,
            is_cube: false,
            is_array: false,
            grey: None,
            is_premultiplied: false,
            bytes,
        };
        assert_eq!(to_dds(&image).unwrap(), expected);
        assert_eq!(load(&expected), image);
        image.bytes.pop();
        assert_eq!(to_dds(&image).unwrap_err().code(), Code::OutOfRange);
    }
}
