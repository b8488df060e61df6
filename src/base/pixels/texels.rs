//! Uncompressed pixels to and from the floats that a shader sees. sRGB is left as it is.

use glam::Vec4;
use half::f16;

use super::{
    Format::{self, *},
    integers, packed,
};

/// Fills `texels` from as many pixels of an uncompressed colour format.
pub fn read(bytes: &[u8], format: Format, texels: &mut [Vec4]) {
    match format {
        R16 => {
            read_as(bytes, format, texels, |value| f32::from(u16::from_le_bytes(value)) / 65535.0)
        }
        R16f | Rg16f | Rgba16f => {
            read_as(bytes, format, texels, |value| f16::from_le_bytes(value).to_f32())
        }
        R32f | Rg32f | Rgba32f => read_as(bytes, format, texels, f32::from_le_bytes),
        R8Signed | Rg8Signed => read_as(bytes, format, texels, |[byte]| from_signed(byte)),
        _ if format.is_packed() => {
            for (texel, &word) in texels.iter_mut().zip(bytes.as_chunks().0) {
                *texel = packed::read(u32::from_le_bytes(word), format);
            }
        }
        _ if format.is_integer() => {
            for (texel, pixel) in texels.iter_mut().zip(bytes.chunks(format.block_bytes())) {
                *texel = integers::read(pixel, format).map(|number| number as f32).into();
            }
        }
        _ => read_as(bytes, format, texels, |[byte]| from_unsigned(byte)),
    }
}

/// The reverse of [`read`]. Integers are clamped and rounded, and take NaN as 0.
pub fn write(texels: &[Vec4], format: Format, bytes: &mut [u8]) {
    match format {
        R16 => {
            write_as(texels, format, bytes, |value| ((value * 65535.0 + 0.5) as u16).to_le_bytes())
        }
        R16f | Rg16f | Rgba16f => {
            write_as(texels, format, bytes, |value| f16::from_f32(value).to_le_bytes())
        }
        R32f | Rg32f | Rgba32f => write_as(texels, format, bytes, f32::to_le_bytes),
        R8Signed | Rg8Signed => write_as(texels, format, bytes, |value| [to_signed(value)]),
        _ if format.is_packed() => {
            for (&texel, word) in texels.iter().zip(bytes.as_chunks_mut().0) {
                *word = packed::write(texel, format).to_le_bytes();
            }
        }
        _ if format.is_integer() => {
            for (texel, pixel) in texels.iter().zip(bytes.chunks_mut(format.block_bytes())) {
                integers::write(integers::rounded(texel.to_array()), format, pixel);
            }
        }
        _ => write_as(texels, format, bytes, |value| [to_unsigned(value)]),
    }
}

pub fn from_unsigned(byte: u8) -> f32 {
    f32::from(byte) / 255.0
}

pub fn from_signed(byte: u8) -> f32 {
    f32::from(byte.cast_signed().max(-127)) / 127.0
}

pub fn to_unsigned(value: f32) -> u8 {
    (value * 255.0 + 0.5) as u8
}

pub fn to_signed(value: f32) -> u8 {
    ((value * 127.0 + 0.5_f32.copysign(value)) as i8).max(-127).cast_unsigned()
}

fn read_as<const N: usize>(
    bytes: &[u8],
    format: Format,
    texels: &mut [Vec4],
    value: impl Fn([u8; N]) -> f32,
) {
    let values = bytes.as_chunks().0;
    let texels = texels.iter_mut();
    match format.channels() {
        1 => texels.zip(values).for_each(|(texel, &r)| *texel = Vec4::new(value(r), 0.0, 0.0, 1.0)),
        2 => {
            for (texel, &[r, g]) in texels.zip(values.as_chunks().0) {
                *texel = Vec4::new(value(r), value(g), 0.0, 1.0);
            }
        }
        _ => {
            let is_bgra = format.is_bgra();
            for (texel, &[r, g, b, a]) in texels.zip(values.as_chunks().0) {
                let (r, b) = if is_bgra { (b, r) } else { (r, b) };
                *texel = Vec4::new(value(r), value(g), value(b), value(a));
            }
        }
    }
}

fn write_as<const N: usize>(
    texels: &[Vec4],
    format: Format,
    bytes: &mut [u8],
    value: impl Fn(f32) -> [u8; N],
) {
    let values = bytes.as_chunks_mut().0;
    let texels = texels.iter();
    match format.channels() {
        1 => texels.zip(values).for_each(|(texel, pixel)| *pixel = value(texel.x)),
        2 => {
            for (texel, pixel) in texels.zip(values.as_chunks_mut().0) {
                *pixel = [value(texel.x), value(texel.y)];
            }
        }
        _ => {
            let is_bgra = format.is_bgra();
            for (texel, pixel) in texels.zip(values.as_chunks_mut().0) {
                let (r, b) = if is_bgra { (texel.z, texel.x) } else { (texel.x, texel.z) };
                *pixel = [value(r), value(texel.y), value(b), value(texel.w)];
            }
        }
    }
}
