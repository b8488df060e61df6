use std::io::Write;

use super::*;
use crate::pixels::Format::*;

const GREY: u8 = 0;
const RGB: u8 = 2;
const PALETTE: u8 = 3;
const GREY_ALPHA: u8 = 4;
const RGBA: u8 = 6;

type Chunk<'a> = (&'a [u8; 4], &'a [u8]);

fn header((width, height): (u32, u32), colour: u8, depth: u8, interlace: u8) -> Vec<u8> {
    [&width.to_be_bytes()[..], &height.to_be_bytes(), &[depth, colour, 0, 0, interlace]].concat()
}

fn file(header: &[u8], chunks: &[Chunk], rows: &[&[u8]]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), Default::default());
    rows.iter().for_each(|row| encoder.write_all(&[&[0], *row].concat()).unwrap());
    let data = encoder.finish().unwrap();
    let mut file = b"\x89PNG\r\n\x1a\n".to_vec();
    for (name, body) in
        [&[(b"IHDR", header)], chunks, &[(b"IDAT", &data[..]), (b"IEND", &[])]].concat()
    {
        let named = [name, body].concat();
        let mut crc = flate2::Crc::new();
        crc.update(&named);
        file.extend(
            [&(body.len() as u32).to_be_bytes()[..], &named, &crc.sum().to_be_bytes()].concat(),
        );
    }
    file
}

fn pixel(colour: u8, depth: u8, chunks: &[Chunk], row: &[u8]) -> Vec<u8> {
    file(&header((1, 1), colour, depth, 0), chunks, &[row])
}

#[test]
fn every_colour_type_and_depth_loads() {
    let check = |colour, depth, row: &[u8], rgba: [u8; 4]| {
        assert_pixels(&pixel(colour, depth, &[], row), Rgba8, &rgba)
    };
    check(GREY, 1, &[0x80], [255; 4]);
    check(GREY, 2, &[0x40], [85, 85, 85, 255]);
    check(GREY, 4, &[0x30], [51, 51, 51, 255]);
    check(GREY, 8, &[7], [7, 7, 7, 255]);
    check(GREY_ALPHA, 8, &[7, 9], [7, 7, 7, 9]);
    check(GREY_ALPHA, 16, &[7, 7, 9, 9], [7, 7, 7, 9]);
    check(RGB, 8, &[1, 2, 3], [1, 2, 3, 255]);
    check(RGB, 16, &[0, 255, 2, 2, 255, 255], [1, 2, 255, 255]);
    check(RGBA, 8, &[1, 2, 3, 4], [1, 2, 3, 4]);
    check(RGBA, 16, &[1, 1, 2, 2, 3, 3, 4, 4], [1, 2, 3, 4]);
    assert_pixels(&pixel(GREY, 16, &[], &[1, 2]), R16, &[2, 1]);
}

#[test]
fn palettes_and_transparent_colours_give_alpha() {
    let palette: Chunk = (b"PLTE", &[1, 2, 3, 4, 5, 6]);
    for depth in [1, 2, 4, 8] {
        let row = [1 << (8 - depth)];
        assert_pixels(&pixel(PALETTE, depth, &[palette], &row), Rgba8, &[4, 5, 6, 255]);
        assert_pixels(
            &pixel(PALETTE, depth, &[palette, (b"tRNS", &[0, 9])], &row),
            Rgba8,
            &[4, 5, 6, 9],
        );
    }
    assert_pixels(&pixel(GREY, 8, &[(b"tRNS", &[0, 7])], &[7]), Rgba8, &[7, 7, 7, 0]);
    assert_pixels(
        &pixel(RGB, 8, &[(b"tRNS", &[0, 1, 0, 2, 0, 3])], &[1, 2, 3]),
        Rgba8,
        &[1, 2, 3, 0],
    );
    assert_pixels(&pixel(GREY, 16, &[(b"tRNS", &[1, 2])], &[1, 2]), R16, &[2, 1]);
}

#[test]
fn interlaced_rows_find_their_places() {
    let passes: [&[u8]; 6] = [&[0], &[2], &[6, 8], &[1], &[7], &[3, 4, 5]];
    let rgba: Vec<u8> = (0..9).flat_map(|grey| [grey, grey, grey, 255]).collect();
    assert_pixels(&file(&header((3, 3), GREY, 8, 1), &[], &passes), Rgba8, &rgba);
    let heights = file(&header((2, 2), GREY, 16, 1), &[], &[&[1, 2], &[3, 4], &[5, 6, 7, 8]]);
    assert_pixels(&heights, R16, &[2, 1, 4, 3, 6, 5, 8, 7]);
}

#[test]
fn refusals_are_named() {
    for interlace in [0, 1] {
        let claim = |side| file(&header((side, side), RGBA, 8, interlace), &[], &[&[0; 4]]);
        assert_refused(&claim(16385), Code::Limit, "16384");
        assert_refused(&claim(16384), Code::ImageBroken, "not a whole");
    }
    for length in [4, 257 * 3] {
        assert_refused(
            &pixel(PALETTE, 8, &[(b"PLTE", &vec![0; length])], &[0]),
            Code::ImageBroken,
            "",
        );
    }
    assert_refused(&pixel(PALETTE, 8, &[], &[0]), Code::ImageBroken, "");
}

/// A flipped byte only spoils a checksum, so these have right checksums and wrong contents.
#[test]
fn odd_chunks_never_panic() {
    for colour in 0..7 {
        for depth in [0, 1, 2, 3, 4, 8, 16] {
            for length in [0, 1, 2, 3, 4, 6, 7, 300] {
                let body = vec![1; length];
                let (palette, alpha): (Chunk, Chunk) = ((b"PLTE", &body), (b"tRNS", &body));
                for chunks in [&[palette][..], &[alpha], &[(b"PLTE", &[1; 3]), alpha]] {
                    check_any(&pixel(colour, depth, chunks, &[0xff; 8]));
                }
            }
        }
    }
}

#[test]
fn deep_grey_keeps_one_channel_and_the_value_that_it_hides() {
    let image = load(&file(&header((2, 1), GREY, 16, 0), &[(b"tRNS", &[1, 2])], &[&[1, 2, 1, 3]]));
    assert_eq!((image.layout.format, &image.bytes[..]), (R16, &[2, 1, 3, 1][..]));
    let rgba = image.grey.unwrap().expand(&image.bytes, (2, 1), R16, Rgba8).unwrap();
    assert_eq!(rgba, [1, 1, 1, 0, 1, 1, 1, 255]);
}

#[test]
fn heights_keep_their_16_bits_in_any_colour_type() {
    for (colour, channels) in [(GREY, 1), (GREY_ALPHA, 2), (RGB, 3), (RGBA, 4)] {
        let row = [[0x80, 0x01].repeat(channels), [0x12, 0x34].repeat(channels)].concat();
        let image = decode_heights(&file(&header((2, 1), colour, 16, 0), &[], &[&row])).unwrap();
        assert_eq!((image.layout.format, image.bytes), (R16, vec![0x01, 0x80, 0x34, 0x12]));
    }
}
