//! Makes mips with a box filter.

use std::sync::LazyLock;

use glam::Vec4;

use super::{Format, Layout, texels};
use crate::{
    error::{Result, ensure},
    fallible::zeroed,
};

/// The resolution of [`LINEAR_TO_SRGB`]: about five entries for the darkest step of sRGB, its finest.
const LINEAR_STEPS: usize = 1 << 14;

pub fn from_srgb(value: f32) -> f32 {
    if value <= 0.04045 { value / 12.92 } else { ((value + 0.055) / 1.055).powf(2.4) }
}

static SRGB_TO_LINEAR: LazyLock<[f32; 256]> =
    LazyLock::new(|| std::array::from_fn(|byte| from_srgb(texels::from_unsigned(byte as u8))));

static LINEAR_TO_SRGB: LazyLock<[u8; LINEAR_STEPS + 1]> = LazyLock::new(|| {
    let encode = |step| match step as f32 / LINEAR_STEPS as f32 {
        dark @ ..=0.0031308 => dark * 12.92,
        linear => 1.055 * linear.powf(1.0 / 2.4) - 0.055,
    };
    std::array::from_fn(|step| texels::to_unsigned(encode(step)))
});

/// Appends the mips after the `given_mips` that `bytes` hold. sRGB is averaged in linear space.
/// As when a GPU filters, alpha does not weight the colour.
pub fn complete(layout: Layout, given_mips: u32, bytes: &mut Vec<u8>) -> Result<()> {
    let Layout { format, size: (width, height), mips, .. } = layout;
    let most = layout.full_mips();
    ensure!(mips <= most, InvalidValue, "mips is {mips}, but {width}x{height} has at most {most}");
    ensure!(
        (1..=mips).contains(&given_mips),
        InvalidValue,
        "{given_mips} mips are given, which is not from 1 to {mips}"
    );
    let given = bytes.len() as u64;
    let needed = Layout { mips: given_mips, ..layout }.bytes();
    ensure!(
        given == needed,
        OutOfRange,
        "there are {given} bytes, but {given_mips} mips have {needed}"
    );
    if given_mips == mips {
        return Ok(());
    }
    ensure!(
        !format.is_compressed() && !format.is_depth() && !format.is_integer(),
        InvalidValue,
        "the format is {format}, whose mips cannot be made"
    );
    let mut scratch = zeroed(u64::from(width.max(1)) * 3)?;
    let total = usize::try_from(layout.bytes()).unwrap_or(usize::MAX);
    bytes.try_reserve_exact(total - bytes.len())?;
    bytes.resize(total, 0);
    for mip in given_mips..mips {
        for layer in 0..layout.mip_layers(mip) {
            let range = layout.range(mip, layer);
            let (earlier, out) = bytes[..range.end].split_at_mut(range.start);
            let (first, (shares, count)) = match layout.is_volume {
                true => (2 * layer, weights(layout.mip_layers(mip - 1), layer as usize)),
                false => (layer, weights(1, 0)),
            };
            let larger = &earlier[layout.range(mip - 1, first).start..];
            halve(larger, &shares[..count], layout.mip_size(mip - 1), format, &mut scratch, out);
        }
    }
    Ok(())
}

/// How much of the pixel at `at` each pixel from `2 * at` on covers, along a side of `length`.
/// The pixels of an odd side are a little over two wide, and so touch three.
fn weights(length: u32, at: usize) -> ([f32; 3], usize) {
    if length == 1 {
        ([1.0, 0.0, 0.0], 1)
    } else if length.is_multiple_of(2) {
        ([0.5, 0.5, 0.0], 2)
    } else {
        let half = (length / 2) as f32;
        let at = at as f32;
        ([half - at, half, at + 1.0].map(|share| share / length as f32), 3)
    }
}

/// Averages as many pictures from the start of `larger` as there are `slice_shares`. `scratch` needs three
/// rows of texels.
fn halve(
    larger: &[u8],
    slice_shares: &[f32],
    (width, height): (u32, u32),
    format: Format,
    scratch: &mut [Vec4],
    out: &mut [u8],
) {
    let (row, scratch) = scratch.split_at_mut(width as usize);
    let (sums, scratch) = scratch.split_at_mut(width as usize);
    let half_width = (width / 2).max(1);
    let halved = &mut scratch[..half_width as usize];
    let pitch = format.row_bytes(width);
    for (y, out) in out.chunks_mut(format.row_bytes(half_width)).enumerate() {
        sums.fill(Vec4::ZERO);
        let (shares, count) = weights(height, y);
        for (slice, slice_share) in larger.chunks(pitch * height as usize).zip(slice_shares) {
            for (bytes, share) in slice[2 * y * pitch..].chunks(pitch).zip(&shares[..count]) {
                read_linear(bytes, format, row);
                let share = share * slice_share;
                sums.iter_mut().zip(&*row).for_each(|(sum, &texel)| *sum += texel * share);
            }
        }
        for (x, texel) in halved.iter_mut().enumerate() {
            let (shares, count) = weights(width, x);
            *texel =
                sums[2 * x..].iter().zip(&shares[..count]).map(|(&sum, &share)| sum * share).sum();
        }
        write_linear(halved, format, out);
    }
}

/// An sRGB format keeps its order of channels (RGBA or BGRA), here and in [`write_linear`].
fn read_linear(bytes: &[u8], format: Format, row: &mut [Vec4]) {
    if !format.is_srgb() {
        return texels::read(bytes, format, row);
    }
    let table = &*SRGB_TO_LINEAR;
    let linear = |byte: u8| table[usize::from(byte)];
    for (texel, &[r, g, b, a]) in row.iter_mut().zip(bytes.as_chunks().0) {
        *texel = Vec4::new(linear(r), linear(g), linear(b), texels::from_unsigned(a));
    }
}

fn write_linear(row: &[Vec4], format: Format, bytes: &mut [u8]) {
    if !format.is_srgb() {
        return texels::write(row, format, bytes);
    }
    let table = &*LINEAR_TO_SRGB;
    let srgb = |value: f32| table[((value * LINEAR_STEPS as f32 + 0.5) as usize).min(LINEAR_STEPS)];
    for (texel, pixel) in row.iter().zip(bytes.as_chunks_mut().0) {
        *pixel = [srgb(texel.x), srgb(texel.y), srgb(texel.z), texels::to_unsigned(texel.w)];
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Format::*, *};
    use crate::{
        error::Code,
        pixels::{full_mips, testing::*},
    };

    /// Every mip after the first.
    fn made(format: Format, size: (u32, u32), layers: u32, first: &[u8]) -> Vec<u8> {
        let mut bytes = first.to_vec();
        complete(
            Layout { format, size, layers, mips: full_mips(size), is_volume: false },
            1,
            &mut bytes,
        )
        .unwrap();
        bytes.split_off(first.len())
    }

    #[test]
    fn an_odd_side_shares_its_middle_pixel() {
        for size in [(5, 1), (1, 5)] {
            assert_eq!(made(R8, size, 1, &[10, 20, 100, 0, 250]), [32, 120, 76]);
        }
        assert_eq!(made(R8, (3, 3), 1, &[0, 0, 0, 0, 0, 0, 0, 0, 90]), [10]);
    }

    #[test]
    fn layers_and_given_mips_are_kept_apart() {
        let mut bytes = [[0; 8].as_slice(), &[10, 20, 0x81, 0xff]].concat();
        complete(
            Layout { format: R8Signed, size: (4, 1), layers: 2, mips: 3, is_volume: false },
            2,
            &mut bytes,
        )
        .unwrap();
        assert_eq!(bytes[8..], [10, 20, 0x81, 0xff, 15, -64_i8 as u8]);
    }

    #[test]
    fn a_volume_averages_its_slices() {
        let mut bytes = vec![0, 20, 20, 20, 90, 110, 0, 0, 250, 250];
        let layout = Layout { format: R8, size: (2, 1), layers: 5, mips: 3, is_volume: true };
        complete(layout, 1, &mut bytes).unwrap();
        assert_eq!(bytes[10..], [32, 120, 76]);
    }

    #[test]
    fn srgb_is_averaged_as_light() {
        let pair = [0, 0, 255, 0, 255, 0, 255, 255];
        assert_eq!(made(Rgba8, (2, 1), 1, &pair), [128, 0, 255, 128]);
        assert_eq!(made(Bgra8Srgb, (2, 1), 1, &pair), [188, 0, 255, 128]);
        for shade in 0..=255 {
            assert_eq!(made(Rgba8Srgb, (5, 3), 1, &[shade; 60]), [shade; 12]);
        }
    }

    #[test]
    fn bad_requests_are_named() {
        let code = |format, mips, given, length| {
            let layout = Layout { mips, ..Layout::flat(format, (4, 4)) };
            complete(layout, given, &mut vec![0; length]).map_err(|error| error.code())
        };
        assert_eq!(code(Bc1, 1, 1, 8), Ok(()));
        assert_eq!(code(Bc1, 2, 1, 8), Err(Code::InvalidValue));
        assert_eq!(code(R8, 4, 1, 16), Err(Code::InvalidValue));
        assert_eq!(code(R8, 3, 0, 0), Err(Code::InvalidValue));
        assert_eq!(code(R8, 3, 1, 15), Err(Code::OutOfRange));
    }

    proptest! {
        #![proptest_config(crate::seeded(100))]

        #[test]
        fn the_last_mip_is_the_mean(
            size in (2..20_u32, 1..20_u32),
            noise in prop::collection::vec(-8.0..8.0_f32, 19 * 19),
        ) {
            let values = &noise[..(size.0 * size.1) as usize];
            let last = floats(&made(R32f, size, 1, &float_bytes(values))).pop().unwrap();
            prop_assert!((last - values.iter().sum::<f32>() / values.len() as f32).abs() < 1e-4);
        }
    }
}
