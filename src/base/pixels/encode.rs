//! Compresses to BC4 and BC5 with the `dds` crate.

use dds::{ColorFormat, CompressionQuality, EncodeOptions, ImageView};
use glam::Vec4;

use super::{
    Format::{self, *},
    blocks, check_picture, texels,
};
use crate::{
    error::{Result, ensure, error},
    fallible::zeroed,
};

/// Compresses red, or red and green. A signed `to` takes 0 to 1 of an unsigned integer format as
/// -1 to 1, which is how normal maps are stored. All other values are kept, and clamped.
///
/// No signed endpoint is -128, so the pair -127, -128 is never written: GPUs disagree about it.
pub fn encode(bytes: &[u8], size: (u32, u32), from: Format, to: Format) -> Result<Vec<u8>> {
    ensure!(
        matches!(to, Bc4 | Bc4Signed | Bc5 | Bc5Signed),
        Unsupported,
        "the new format is {to}, but only BC4 and BC5 can be encoded"
    );
    ensure!(
        !from.is_compressed(),
        InvalidValue,
        "the format is {from}, which is compressed already"
    );
    check_picture(bytes, size, from)?;
    let mut result = zeroed(to.bytes(size))?;
    if result.is_empty() {
        return Ok(result);
    }
    let mut options = EncodeOptions::default();
    // `Normal` is faster, but leaves a detailed photograph under 42 dB.
    options.quality = CompressionQuality::High;
    options.parallel = false;
    // The crate takes signed values as 0 to 1. A missing green is 0 in every format.
    let keeps_sign = from.is_signed() || from.is_float();
    let scale = |is_kept: bool| if to.is_signed() && is_kept { 0.5 } else { 1.0 };
    let scale = Vec4::new(scale(keeps_sign), scale(keeps_sign || from.channels() == 1), 1.0, 1.0);
    let width = size.0;
    let pitch = from.row_bytes(size.0);
    let mut texels: Vec<Vec4> = zeroed(u64::from(width) * 4)?;
    for (strip, mut out) in bytes.chunks(pitch * 4).zip(result.chunks_mut(to.row_bytes(width))) {
        let rows = strip.len() / pitch;
        let texels = &mut texels[..rows * width as usize];
        texels::read(strip, from, texels);
        for texel in &mut *texels {
            let value = Vec4::select(texel.is_nan_mask(), Vec4::ZERO, *texel);
            *texel = value * scale + (1.0 - scale);
        }
        let size = dds::Size::new(width, rows as u32);
        let view = ImageView::new(bytemuck::cast_slice(texels), size, ColorFormat::RGBA_F32)
            .ok_or_else(|| error!(InvalidValue, "the pixels are not whole rows of {width}"))?;
        dds::encode(&mut out, view, blocks::dds_format(to)?, None, &options)
            .map_err(|cause| error!(InvalidValue, "cannot encode {to}: {cause}"))?;
    }
    Ok(result)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        error::Code,
        pixels::{convert::convert, testing::*},
    };

    fn round_trip(pixel: &[u8], from: Format, to: Format) -> Vec<f32> {
        let blocks = encode(pixel, (1, 1), from, to).unwrap();
        floats(&convert(&blocks, (1, 1), to, Rg32f).unwrap())
    }

    fn has_forbidden_pair(blocks: &[u8]) -> bool {
        blocks.chunks(8).any(|block| block[..2].contains(&0x80))
    }

    #[test]
    fn only_unsigned_integers_are_stretched() {
        assert_eq!(round_trip(&[0, 255], Rg8, Bc5Signed), [-1.0, 1.0]);
        assert_eq!(round_trip(&[0, 0, 255, 0], Bgra8, Bc5), [1.0, 0.0]);
        assert_eq!(round_trip(&[0x80, 0], Rg8Signed, Bc5Signed), [-1.0, 0.0]);
        assert_eq!(round_trip(&[0x80, 127], Rg8Signed, Bc5), [0.0, 1.0]);
        assert_eq!(round_trip(&float_bytes(&[f32::NAN, -9.0]), Rg32f, Bc5Signed), [0.0, -1.0]);
        assert_eq!(round_trip(&float_bytes(&[f32::INFINITY]), R32f, Bc4), [1.0, 0.0]);
    }

    #[test]
    fn a_missing_green_is_zero() {
        assert_eq!(round_trip(&[255], R8, Bc5Signed), [1.0, 0.0]);
    }

    #[test]
    fn flat_blocks_are_exact_and_allowed() {
        for byte in 0..=255 {
            let blocks = encode(&[byte; 16], (4, 4), R8Signed, Bc4Signed).unwrap();
            assert!(!has_forbidden_pair(&blocks));
            let expected = if byte == 0x80 { 0x81 } else { byte };
            assert_eq!(convert(&blocks, (4, 4), Bc4Signed, R8Signed).unwrap(), [expected; 16]);
        }
    }

    #[test]
    fn a_ramp_of_an_odd_size_stays_close() {
        let size = (13, 6);
        let ramp: Vec<u8> =
            (0..78).flat_map(|at| [at % 13 * 4 + at / 13, 200 - at / 13 * 5]).collect();
        let back = convert(&encode(&ramp, size, Rg8, Bc5).unwrap(), size, Bc5, Rg8).unwrap();
        assert!(ramp.iter().zip(&back).all(|(a, b)| a.abs_diff(*b) <= 2), "{back:?}");
    }

    #[test]
    fn bad_requests_are_named() {
        let code = |bytes: &[u8], from, to| encode(bytes, (1, 1), from, to).unwrap_err().code();
        assert_eq!(code(&[0], R8, Bc7), Code::Unsupported);
        assert_eq!(code(&[0; 8], Bc1, Bc4), Code::InvalidValue);
        assert_eq!(code(&[], R8, Bc4), Code::OutOfRange);
    }

    proptest! {
        #![proptest_config(crate::seeded(1000))]

        #[test]
        fn the_forbidden_pair_is_never_written(
            noise in prop::collection::vec(any::<u8>(), 32),
            shift in 0..8_u32,
        ) {
            // Most of these crowd around -1.
            let pixels: Vec<u8> = noise.iter().map(|byte| (byte >> shift) ^ 0x80).collect();
            prop_assert!(!has_forbidden_pair(&encode(&pixels, (4, 4), Rg8Signed, Bc5Signed).unwrap()));
        }
    }
}
