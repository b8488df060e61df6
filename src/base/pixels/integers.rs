//! The formats of whole numbers. They are converted among themselves without floats, which would round
//! what is over 2^24.

use super::Format;

fn channel_bytes(format: Format) -> usize {
    format.block_bytes() / format.channels()
}

/// The nearest number that a channel holds, as its bits.
fn clamped(number: i64, format: Format) -> u32 {
    match format {
        Format::R32Int => number.clamp(i32::MIN.into(), i32::MAX.into()) as u32,
        _ => number.clamp(0, (1 << (8 * channel_bytes(format))) - 1) as u32,
    }
}

/// Missing green, blue and alpha are 0, 0 and 1.
pub fn read(pixel: &[u8], format: Format) -> [i64; 4] {
    let mut numbers = [0, 0, 0, 1];
    for (number, bytes) in numbers.iter_mut().zip(pixel.chunks(channel_bytes(format))) {
        let bits = bytes.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte));
        *number = if format == Format::R32Int { bits.cast_signed().into() } else { bits.into() };
    }
    numbers
}

/// Each number is clamped to what the format holds.
pub fn write(numbers: [i64; 4], format: Format, pixel: &mut [u8]) {
    for (number, bytes) in numbers.into_iter().zip(pixel.chunks_mut(channel_bytes(format))) {
        bytes.copy_from_slice(&clamped(number, format).to_le_bytes()[..bytes.len()]);
    }
}

/// Rounds to the nearest. NaN is 0.
pub fn rounded(values: [f32; 4]) -> [i64; 4] {
    values.map(|value| value.round() as i64)
}

/// The bits that each channel gets when a picture is cleared to `color`.
pub fn clear_value(color: [f32; 4], format: Format) -> [u32; 4] {
    rounded(color).map(|number| clamped(number, format))
}

#[cfg(test)]
mod tests {
    use super::{Format::*, *};
    use crate::pixels::convert::convert;

    #[test]
    fn numbers_stay_exact_or_are_clamped() {
        let pixel = |bytes: &[u8], from, to| convert(bytes, (1, 1), from, to).unwrap();
        assert_eq!(pixel(&[1, 0, 0, 0x7f], R32Int, Rg32Uint), [1, 0, 0, 0x7f, 0, 0, 0, 0]);
        assert_eq!(pixel(&[0xff; 4], R32Uint, R32Int), i32::MAX.to_le_bytes());
        assert_eq!(pixel(&[0xff; 4], R32Int, R8Uint), [0]);
        assert_eq!(pixel(&[0, 1], R16Uint, Rgba8Uint), [255, 0, 0, 1]);
        assert_eq!(pixel(&[7], R8Uint, R32f), 7.0_f32.to_le_bytes());
        assert_eq!(pixel(&[7], R8Uint, R8), [255]);
    }

    #[test]
    fn a_clear_colour_is_rounded_and_clamped() {
        let color = [-2.4, 6.6, 300.0, 1e30];
        assert_eq!(clear_value(color, Rgba8Uint), [0, 7, 255, 255]);
        assert_eq!(clear_value(color, Rgba32Uint), [0, 7, 300, u32::MAX]);
        assert_eq!(clear_value(color, R32Int)[0], -2_i32 as u32);
    }
}
