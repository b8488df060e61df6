//! The formats whose channels are fields of one 32-bit word.

use glam::{Vec3, Vec4};
use half::f16;

use super::Format;

/// The greatest value of RGB9E5.
const MAX_SHARED: f32 = 511.0 / 512.0 * 65536.0;

pub fn read(word: u32, format: Format) -> Vec4 {
    let field = |start: u32, bits: u32| word >> start & ((1 << bits) - 1);
    match format {
        Format::Rg11b10f => {
            // Each is a 16-bit float without its sign and its last bits.
            let float =
                |start, bits| f16::from_bits((field(start, bits) << (15 - bits)) as u16).to_f32();
            Vec4::new(float(0, 11), float(11, 11), float(22, 10), 1.0)
        }
        Format::Rgb9e5 => {
            let mantissas = Vec3::from([0, 9, 18].map(|start| field(start, 9) as f32));
            (mantissas * shared_step(field(27, 5))).extend(1.0)
        }
        _ => {
            let colour = Vec3::from([0, 10, 20].map(|start| field(start, 10) as f32));
            (colour / 1023.0).extend(field(30, 2) as f32 / 3.0)
        }
    }
}

/// Gives the nearest finite value that the format holds. NaN is 0.
pub fn write(texel: Vec4, format: Format) -> u32 {
    let texel = Vec4::select(texel.cmpgt(Vec4::ZERO), texel, Vec4::ZERO);
    match format {
        Format::Rg11b10f => {
            small_float(texel.x, 6) | small_float(texel.y, 6) << 11 | small_float(texel.z, 5) << 22
        }
        Format::Rgb9e5 => {
            let colour = texel.truncate().min(Vec3::splat(MAX_SHARED));
            let greatest = colour.max_element();
            let mantissa = |value: f32, exponent| (value / shared_step(exponent)).round() as u32;
            let exponent = (greatest.to_bits() >> 23).saturating_sub(127 - 16);
            // Rounding may carry into a tenth bit.
            let exponent = exponent + (mantissa(greatest, exponent) >> 9);
            let [r, g, b] = colour.to_array().map(|value| mantissa(value, exponent));
            r | g << 9 | b << 18 | exponent << 27
        }
        _ => {
            let scaled = texel.min(Vec4::ONE) * Vec4::new(1023.0, 1023.0, 1023.0, 3.0);
            let [r, g, b, a] = scaled.to_array().map(|value| value.round() as u32);
            r | g << 10 | b << 20 | a << 30
        }
    }
}

fn power_of_two(exponent: i32) -> f32 {
    f32::from_bits(((exponent + 127) as u32) << 23)
}

/// What 1 in a mantissa of RGB9E5 stands for.
fn shared_step(exponent: u32) -> f32 {
    power_of_two(exponent as i32 - 24)
}

/// Five bits of exponent over the mantissa. `value` must not be negative.
fn small_float(value: f32, mantissa_bits: u32) -> u32 {
    let value = value.min(65536.0);
    // Subnormal values share the step of the least exponent.
    let exponent = ((value.to_bits() >> 23) as i32 - 127).max(-14);
    let steps = (value / power_of_two(exponent - mantissa_bits as i32)).round_ties_even() as u32;
    let infinity = 31 << mantissa_bits;
    ((((exponent + 14) as u32) << mantissa_bits) + steps).min(infinity - 1)
}

#[cfg(test)]
mod tests {
    use super::{Format::*, *};

    #[test]
    fn known_words_have_their_values() {
        for (format, word, texel) in [
            (Rg11b10f, 0x3c0 | 0x400 << 11 | 0x1c0 << 22, [1.0, 2.0, 0.5, 1.0]),
            (Rgb9e5, 128 | 256 << 9 | 64 << 18 | 17 << 27, [1.0, 2.0, 0.5, 1.0]),
            (Rgb10a2, 1023 | 341 << 20 | 3 << 30, [1.0, 0.0, 1.0 / 3.0, 1.0]),
        ] {
            assert_eq!(read(word, format).to_array(), texel);
            assert_eq!(write(texel.into(), format), word);
        }
    }

    #[test]
    fn every_finite_value_comes_back() {
        for field in 0..31 << 6 {
            let word = field | field << 11 | field >> 1 << 22;
            assert_eq!(write(read(word, Rg11b10f), Rg11b10f), word);
        }
        for word in (0..u32::MAX).step_by(1_000_003) {
            assert_eq!(write(read(word, Rgb10a2), Rgb10a2), word);
            let texel = read(word, Rgb9e5);
            assert_eq!(read(write(texel, Rgb9e5), Rgb9e5), texel);
        }
    }

    #[test]
    fn what_does_not_fit_is_clamped() {
        let held = |texel, format| read(write(texel, format), format).to_array();
        let wild = Vec4::new(f32::INFINITY, -1.0, f32::NAN, 9.0);
        assert_eq!(held(wild, Rg11b10f), [65024.0, 0.0, 0.0, 1.0]);
        assert_eq!(held(wild, Rgb9e5), [65408.0, 0.0, 0.0, 1.0]);
        assert_eq!(held(wild, Rgb10a2), [1.0, 0.0, 0.0, 1.0]);
        assert_eq!(held(Vec4::splat(0.9999), Rgb9e5), [1.0; 4]);
    }
}
