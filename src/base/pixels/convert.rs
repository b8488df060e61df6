//! Changes the format of one picture, a row of blocks at a time.

use glam::Vec4;

use super::{Format, blocks, check_picture, integers, texels};
use crate::{
    error::{Result, ensure},
    fallible::{try_to_vec, zeroed},
};

/// Gives the values that a GPU would sample, clamped to what `to` holds. Missing green, blue and
/// alpha are 0, 0 and 1. sRGB is neither decoded nor encoded.
pub fn convert(bytes: &[u8], size: (u32, u32), from: Format, to: Format) -> Result<Vec<u8>> {
    check_picture(bytes, size, from)?;
    ensure!(
        !to.is_compressed() && !to.is_depth(),
        InvalidValue,
        "the new format is {to}, which is no uncompressed colour format"
    );
    if bytes.is_empty() || from.with_srgb(false) == to.with_srgb(false) {
        return try_to_vec(bytes);
    }
    if from.is_integer() && to.is_integer() {
        return through_integers(bytes, size, from, to);
    }
    let has_bytes = |format: Format| {
        format.block_bytes() == format.channels() && !format.is_packed() && !format.is_integer()
    };
    let gives_bytes = match from.is_compressed() {
        // Blocks hold finer values than bytes, so a change of sign would round them twice.
        true => blocks::has_bytes(from) && from.is_signed() == to.is_signed(),
        false => has_bytes(from),
    };
    if gives_bytes && has_bytes(to) {
        through_bytes(bytes, size, from, to)
    } else {
        through_texels(bytes, size, from, to, |texel| texel)
    }
}

/// RGBA8 to look at: one channel is grey, two are red and green, and signed -1 to 1 is 0 to 255.
/// Whole numbers are clamped to 0 to 255.
pub fn preview(bytes: &[u8], size: (u32, u32), format: Format) -> Result<Vec<u8>> {
    check_picture(bytes, size, format)?;
    let channels = format.channels();
    if channels == 4 || bytes.is_empty() {
        let to = if format.is_integer() { Format::Rgba8Uint } else { Format::Rgba8 };
        return convert(bytes, size, format, to);
    }
    let scale = if format.is_integer() { 1.0 / 255.0 } else { 1.0 };
    let is_signed = format.is_signed();
    through_texels(bytes, size, format, Format::Rgba8, |texel| {
        let [r, g, ..] = if is_signed { texel * 0.5 + 0.5 } else { texel * scale }.to_array();
        if channels == 1 { Vec4::new(r, r, r, 1.0) } else { Vec4::new(r, g, 0.0, 1.0) }
    })
}

/// Like [`convert`], with a change to each texel. The picture must not be empty.
pub fn through_texels(
    bytes: &[u8],
    size: (u32, u32),
    from: Format,
    to: Format,
    change: impl Fn(Vec4) -> Vec4,
) -> Result<Vec<u8>> {
    by_strips(bytes, size, from, to, |strip, texels, scratch, out| {
        if from.is_compressed() {
            blocks::to_texels(strip, size.0, from, scratch, texels)?;
        } else {
            texels::read(strip, from, texels);
        }
        texels.iter_mut().for_each(|texel| *texel = change(*texel));
        texels::write(texels, to, out);
        Ok(())
    })
}

fn through_integers(bytes: &[u8], size: (u32, u32), from: Format, to: Format) -> Result<Vec<u8>> {
    let mut result = zeroed(to.bytes(size))?;
    for (pixel, out) in bytes.chunks(from.block_bytes()).zip(result.chunks_mut(to.block_bytes())) {
        integers::write(integers::read(pixel, from), to, out);
    }
    Ok(result)
}

/// The fast path of [`convert`], for formats with a byte to each channel and for blocks that decode to that.
fn through_bytes(bytes: &[u8], size: (u32, u32), from: Format, to: Format) -> Result<Vec<u8>> {
    let read = if from.is_signed() { texels::from_signed } else { texels::from_unsigned };
    let write = if to.is_signed() { texels::to_signed } else { texels::to_unsigned };
    let table: [u8; 256] = std::array::from_fn(|byte| write(read(byte as u8)));
    let changes_sign = from.is_signed() != to.is_signed();
    by_strips(bytes, size, from, to, |strip, texels, rgba, out| {
        if from.is_compressed() {
            blocks::to_bytes(strip, size.0, from, texels, rgba)?;
        } else {
            match from.channels() {
                1 => shuffle(strip, rgba, |[r]| [r, 0, 0, 0]),
                2 => shuffle(strip, rgba, |[r, g]| [r, g, 0, 0]),
                _ if from.is_bgra() => shuffle(strip, rgba, |[b, g, r, a]| [r, g, b, a]),
                _ => rgba.copy_from_slice(strip),
            }
        }
        if changes_sign {
            rgba.iter_mut().for_each(|byte| *byte = table[usize::from(*byte)]);
        }
        if from.channels() < 4 {
            let kept_bits = if from.channels() == 1 { 0xff } else { 0xffff };
            for pixel in rgba.as_chunks_mut().0 {
                *pixel = (u32::from_le_bytes(*pixel) & kept_bits | 0xff00_0000).to_le_bytes();
            }
        }
        match to.channels() {
            1 => shuffle(rgba, out, |[r, _, _, _]| [r]),
            2 => shuffle(rgba, out, |[r, g, _, _]| [r, g]),
            _ if to.is_bgra() => shuffle(rgba, out, |[r, g, b, a]| [b, g, r, a]),
            _ => out.copy_from_slice(rgba),
        }
        Ok(())
    })
}

fn shuffle<const M: usize, const N: usize>(
    from: &[u8],
    to: &mut [u8],
    change: impl Fn([u8; M]) -> [u8; N],
) {
    for (to, from) in to.as_chunks_mut().0.iter_mut().zip(from.as_chunks().0) {
        *to = change(*from);
    }
}

/// Gives `fill` each row of blocks, a texel and four bytes of scratch for each of its pixels, and
/// its part of the result. The picture must not be empty.
fn by_strips(
    bytes: &[u8],
    size: (u32, u32),
    from: Format,
    to: Format,
    fill: impl Fn(&[u8], &mut [Vec4], &mut [u8], &mut [u8]) -> Result<()>,
) -> Result<Vec<u8>> {
    let mut result = zeroed(to.bytes(size))?;
    let pixels = u64::from(size.0) * u64::from(from.block_size().1);
    let mut texels = zeroed(pixels)?;
    let mut rgba = zeroed(pixels * 4)?;
    let outs = result.chunks_mut(texels.len() * to.block_bytes());
    for (strip, out) in bytes.chunks(from.row_bytes(size.0)).zip(outs) {
        let pixels = out.len() / to.block_bytes();
        fill(strip, &mut texels[..pixels], &mut rgba[..pixels * 4], out)?;
    }
    Ok(result)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Format::*, *};
    use crate::{
        error::Code,
        pixels::{Layout, full_mips, testing::*},
    };

    fn pixel(bytes: &[u8], from: Format, to: Format) -> Vec<u8> {
        convert(bytes, (1, 1), from, to).unwrap()
    }

    #[test]
    fn signed_endpoints_are_exact() {
        for (endpoint, value, byte) in
            [(-128_i8, -1.0, -127_i8), (-127, -1.0, -127), (0, 0.0, 0), (127, 1.0, 127)]
        {
            let block = [endpoint as u8, 5, 0, 0, 0, 0, 0, 0];
            assert_eq!(floats(&pixel(&block, Bc4Signed, Rgba32f)), [value, 0.0, 0.0, 1.0]);
            assert_eq!(
                floats(&pixel(&block.repeat(2), Bc5Signed, Rgba32f)),
                [value, value, 0.0, 1.0]
            );
            assert_eq!(pixel(&block, Bc4Signed, Rg8Signed), [byte as u8, 0]);
            assert_eq!(floats(&pixel(&block[..1], R8Signed, R32f)), [value]);
        }
    }

    #[test]
    fn interpolation_keeps_its_precision() {
        let value = |block: [u8; 8], format| floats(&pixel(&block, format, R32f))[0];
        assert!((value([1, 0, 2, 0, 0, 0, 0, 0], Bc4) - 6.0 / 7.0 / 255.0).abs() < 1e-8);
        assert!((value([255, 0, 2, 0, 0, 0, 0, 0], Bc4Signed) + 0.8 / 127.0).abs() < 1e-8);
    }

    #[test]
    fn only_bc1_has_a_transparent_mode() {
        let colour = [0, 0, 0xff, 0xff, 3, 0, 0, 0];
        assert_eq!(pixel(&colour, Bc1, Rgba8), [0; 4]);
        assert_eq!(pixel(&[[0x88; 8], colour].concat(), Bc2, Rgba8), [170, 170, 170, 0x88]);
        assert_eq!(
            pixel(&[[9, 0, 0, 0, 0, 0, 0, 0], colour].concat(), Bc3, Rgba8),
            [170, 170, 170, 9]
        );
    }

    #[test]
    fn channels_are_filled_swapped_and_clamped() {
        assert_eq!(pixel(&[7], R8, Bgra8), [0, 0, 7, 255]);
        assert_eq!(pixel(&[1, 2, 3, 4], Bgra8Srgb, Rgba8), [3, 2, 1, 4]);
        assert_eq!(pixel(&[0x90, 127], Rg8Signed, Rgba8), [0, 255, 0, 255]);
        assert_eq!(pixel(&[255, 128], Rg8, Rg8Signed), [127, 64]);
        assert_eq!(pixel(&[0x12], R8, R16), [0x12, 0x12]);
        assert_eq!(floats(&pixel(&[51, 0, 0, 0], Rgba8Srgb, R32f)), [0.2]);
        let wild = float_bytes(&[-2.0, 0.5, f32::NAN, f32::INFINITY]);
        assert_eq!(pixel(&wild, Rgba32f, Rgba8), [0, 128, 0, 255]);
        assert_eq!(pixel(&wild, Rgba32f, Rg8Signed), [0x81, 64]);
        assert_eq!(pixel(&wild, Rgba32f, Rg16f), [0, 0xc0, 0, 0x38]);
    }

    #[test]
    fn previews_show_every_value() {
        assert_eq!(preview(&[9], (1, 1), R8).unwrap(), [9, 9, 9, 255]);
        assert_eq!(preview(&[0], (1, 1), R8Signed).unwrap(), [128, 128, 128, 255]);
        assert_eq!(preview(&[0x80, 127], (1, 1), Rg8Signed).unwrap(), [0, 255, 0, 255]);
    }

    #[test]
    fn every_mip_of_250_decodes_to_its_own_blocks() {
        let size = (250, 250);
        let layout =
            Layout { format: Bc4, size, layers: 1, mips: full_mips(size), is_volume: false };
        let sides = [250_u32, 125, 62, 31, 15, 7, 3, 1];
        let shade = |side: u32, x: u32, y: u32| (side + x * 3 + y * 7) as u8;
        let mut bytes = Vec::new();
        for side in sides {
            let across = side.div_ceil(4);
            for at in 0..across * across {
                bytes.extend([shade(side, at % across, at / across), 0, 0, 0, 0, 0, 0, 0]);
            }
        }
        assert_eq!(bytes.len() as u64, layout.bytes());
        for (mip, side) in (0..).zip(sides) {
            let pixels = convert(&bytes[layout.range(mip, 0)], layout.mip_size(mip), Bc4, R8);
            let expected = (0..side * side).map(|at| shade(side, at % side / 4, at / side / 4));
            assert_eq!(pixels, Ok(expected.collect()));
        }
    }

    #[test]
    fn a_wide_strip_keeps_every_block_in_place() {
        let size = (4099, 3);
        let blocks: Vec<u8> =
            (0..2050_u32).flat_map(|at| [(at % 251) as u8, 0, 0, 0, 0, 0, 0, 0]).collect();
        let row: Vec<u8> =
            (0..size.0).flat_map(|x| [0, 1].map(|half| ((x / 4 * 2 + half) % 251) as u8)).collect();
        assert_eq!(convert(&blocks, size, Bc5, Rg8), Ok(row.repeat(3)));
        assert_eq!(
            convert(&blocks, size, Bc5, Rg32f)
                .and_then(|floats| convert(&floats, size, Rg32f, Rg8)),
            Ok(row.repeat(3))
        );
    }

    #[test]
    fn bad_requests_are_named() {
        let code = |bytes: &[u8], from, to| convert(bytes, (1, 1), from, to).unwrap_err().code();
        assert_eq!(code(&[0; 3], Rgba8, R8), Code::OutOfRange);
        assert_eq!(code(&[0; 4], Depth, R8), Code::InvalidValue);
        assert_eq!(code(&[0; 4], Rgba8, Bc1), Code::InvalidValue);
        assert_eq!(convert(&[], (0, 3), Bc1, R8), Ok(vec![]));
    }

    proptest! {
        #![proptest_config(crate::seeded(12))]

        #[test]
        fn bc3_has_the_colours_of_bc2(mut blocks in prop::collection::vec(any::<u8>(), 64)) {
            // The first block has equal endpoints.
            blocks.copy_within(8..10, 10);
            let [bc2, bc3] = [Bc2, Bc3Srgb].map(|from| convert(&blocks, (8, 8), from, Rg8));
            prop_assert_eq!(bc2, bc3);
        }

        #[test]
        fn fast_paths_agree_with_floats(
            size in (1..10_u32, 1..10_u32),
            noise in prop::collection::vec(any::<u8>(), 9 * 9 * 16),
        ) {
            for from in Format::ALL.into_iter().filter(|format| !format.is_depth()) {
                let bytes = &noise[..from.bytes(size) as usize];
                let sampled = convert(bytes, size, from, Rgba32f).unwrap();
                for to in [Rgba8, Bgra8, R8, Rg8, R8Signed, Rg8Signed] {
                    // A copy keeps -128, which floats turn into its equal, -127.
                    let value = |bytes: Result<Vec<u8>>| convert(&bytes?, size, to, Rgba32f);
                    let direct = value(convert(bytes, size, from, to));
                    prop_assert_eq!(direct, value(convert(&sampled, size, Rgba32f, to)), "{} to {}", from, to);
                }
            }
        }
    }
}
