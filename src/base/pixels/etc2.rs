//! Decodes ETC2 and EAC.
//!
//! A block is a big-endian word of 64 bits, whose pixels run down each column in turn.

use std::array::from_fn;

use glam::{IVec3, Vec4};

use super::Format::{self, *};

/// The small and the large step of brightness, for each table of the modes that ETC1 has too.
const BRIGHTNESS_STEPS: [[i32; 2]; 8] =
    [[2, 8], [5, 17], [9, 29], [13, 42], [18, 60], [24, 80], [33, 106], [47, 183]];
/// The distances of the T and H modes.
const DISTANCES: [i32; 8] = [3, 6, 11, 16, 23, 32, 41, 64];
/// EAC's steps up from its base value. Its steps down are each one longer.
const EAC_STEPS: [[i32; 4]; 16] = [
    [2, 5, 8, 14],
    [2, 6, 9, 12],
    [1, 4, 7, 12],
    [1, 3, 5, 12],
    [2, 5, 7, 11],
    [2, 6, 8, 10],
    [3, 6, 7, 10],
    [2, 4, 7, 10],
    [1, 5, 7, 9],
    [1, 4, 7, 9],
    [1, 3, 7, 9],
    [1, 4, 6, 9],
    [2, 3, 6, 9],
    [0, 1, 2, 9],
    [3, 5, 7, 8],
    [2, 4, 6, 8],
];

/// Decodes a row of blocks of a colour format. The length of `pixels` says how many rows are wanted.
pub fn to_bytes(blocks: &[u8], width: u32, format: Format, pixels: &mut [[u8; 4]]) {
    let linear = format.with_srgb(false);
    place(blocks, width, format, pixels, |first, last| {
        let mut pixels = last.colours(linear == Etc2RgbA1);
        if linear == Etc2Rgba {
            for (at, pixel) in pixels.iter_mut().enumerate() {
                pixel[3] = first.alpha(at);
            }
        }
        pixels
    });
}

/// The same for the EAC formats, as a shader sees them.
pub fn to_texels(blocks: &[u8], width: u32, format: Format, texels: &mut [Vec4]) {
    let is_signed = format.is_signed();
    let has_green = format.channels() == 2;
    place(blocks, width, format, texels, |first, last| {
        from_fn(|at| {
            let green = if has_green { last.channel(at, is_signed) } else { 0.0 };
            Vec4::new(first.channel(at, is_signed), green, 0.0, 1.0)
        })
    });
}

/// Whether the first half of a block of `Etc2Rgba` has a pixel that is less than opaque.
pub fn has_alpha(half: [u8; 8]) -> bool {
    (0..16).any(|at| Block(u64::from_be_bytes(half)).alpha(at) != u8::MAX)
}

/// `decode` gets a block's first and last word, which in a block of 8 bytes are the same.
fn place<T: Copy>(
    blocks: &[u8],
    width: u32,
    format: Format,
    pixels: &mut [T],
    decode: impl Fn(Block, Block) -> [T; 16],
) {
    let words = blocks.as_chunks().0.chunks(format.block_bytes() / 8);
    for (column, words) in words.enumerate() {
        let [first, last] = [0, words.len() - 1].map(|at| Block(u64::from_be_bytes(words[at])));
        let decoded = decode(first, last);
        for (y, row) in pixels.chunks_mut(width as usize).enumerate() {
            for (x, pixel) in row[4 * column..].iter_mut().take(4).enumerate() {
                *pixel = decoded[4 * x + y];
            }
        }
    }
}

/// Stretches a value of 4 to 7 bits to 8.
fn widen(value: i32, bits: u32) -> i32 {
    value << (8 - bits) | value >> (2 * bits - 8)
}

fn colour(values: [i32; 3], bits: u32) -> IVec3 {
    values.map(|value| widen(value, bits)).into()
}

fn opaque(colour: IVec3) -> [u8; 4] {
    colour.extend(255).to_array().map(|value| value.clamp(0, 255) as u8)
}

#[derive(Clone, Copy)]
struct Block(u64);

impl Block {
    fn bits(self, lowest: usize, count: usize) -> i32 {
        (self.0 >> lowest & ((1 << count) - 1)) as i32
    }

    fn index(self, pixel: usize) -> usize {
        (self.bits(16 + pixel, 1) << 1 | self.bits(pixel, 1)) as usize
    }

    fn colours(self, has_one_bit_alpha: bool) -> [[u8; 4]; 16] {
        // With one bit of alpha this flag says that the block is opaque, and every block is differential.
        let is_flagged = self.bits(33, 1) == 1;
        if !is_flagged && !has_one_bit_alpha {
            let bases =
                [60, 56].map(|red| colour([0, 8, 16].map(|down| self.bits(red - down, 4)), 4));
            return self.halves(bases, false);
        }
        let first = [59, 51, 43].map(|lowest| self.bits(lowest, 5));
        let differences = [56, 48, 40].map(|lowest| self.bits(lowest, 3) << 29 >> 29);
        let second: [i32; 3] = from_fn(|channel| first[channel] + differences[channel]);
        let has_holes = !is_flagged;
        // A difference that overflows chooses one of the modes that ETC1 lacks.
        let mut pixels = match second.iter().position(|value| !(0..32).contains(value)) {
            None => self.halves([colour(first, 5), colour(second, 5)], has_holes),
            Some(0) => self.painted(self.t_palette()),
            Some(1) => self.painted(self.h_palette()),
            Some(_) => return self.planar(),
        };
        for (at, pixel) in pixels.iter_mut().enumerate() {
            if has_holes && self.index(at) == 2 {
                *pixel = [0; 4];
            }
        }
        pixels
    }

    /// Each half of the block has a base colour, and each pixel a step of brightness from that.
    fn halves(self, bases: [IVec3; 2], has_holes: bool) -> [[u8; 4]; 16] {
        let is_flipped = self.bits(32, 1) == 1;
        from_fn(|at| {
            let half = if is_flipped { at % 4 / 2 } else { at / 8 };
            let [small, large] = BRIGHTNESS_STEPS[self.bits(37 - 3 * half, 3) as usize];
            let small = if has_holes { 0 } else { small };
            opaque(bases[half] + [small, large, -small, -large][self.index(at)])
        })
    }

    fn painted(self, palette: [IVec3; 4]) -> [[u8; 4]; 16] {
        from_fn(|at| opaque(palette[self.index(at)]))
    }

    fn t_palette(self) -> [IVec3; 4] {
        let red = self.bits(59, 2) << 2 | self.bits(56, 2);
        let first = colour([red, self.bits(52, 4), self.bits(48, 4)], 4);
        let second = colour([44, 40, 36].map(|lowest| self.bits(lowest, 4)), 4);
        let distance = DISTANCES[(self.bits(34, 2) << 1 | self.bits(32, 1)) as usize];
        [first, second + distance, second, second - distance]
    }

    fn h_palette(self) -> [IVec3; 4] {
        let green = self.bits(56, 3) << 1 | self.bits(52, 1);
        let blue = self.bits(51, 1) << 3 | self.bits(47, 3);
        let first = colour([self.bits(59, 4), green, blue], 4);
        let second = colour([43, 39, 35].map(|lowest| self.bits(lowest, 4)), 4);
        // The order of the two colours is the distance's last bit.
        let order = i32::from(first.to_array() >= second.to_array());
        let distance = DISTANCES[(self.bits(34, 1) << 2 | self.bits(32, 1) << 1 | order) as usize];
        [first + distance, first - distance, second + distance, second - distance]
    }

    /// A gradient through the colours at the origin, four pixels to its right and four below it.
    fn planar(self) -> [[u8; 4]; 16] {
        let corner = |r, g, b| IVec3::new(widen(r, 6), widen(g, 7), widen(b, 6));
        let origin = corner(
            self.bits(57, 6),
            self.bits(56, 1) << 6 | self.bits(49, 6),
            self.bits(48, 1) << 5 | self.bits(43, 2) << 3 | self.bits(39, 3),
        );
        let right =
            corner(self.bits(34, 5) << 1 | self.bits(32, 1), self.bits(25, 7), self.bits(19, 6));
        let below = corner(self.bits(13, 6), self.bits(6, 7), self.bits(0, 6));
        from_fn(|at| {
            let (x, y) = (at as i32 / 4, at as i32 % 4);
            opaque((x * (right - origin) + y * (below - origin) + 4 * origin + 2) >> 2)
        })
    }

    fn eac_step(self, pixel: usize) -> i32 {
        let index = self.bits(45 - 3 * pixel, 3) as usize;
        let step = EAC_STEPS[self.bits(48, 4) as usize][index % 4];
        if index < 4 { -step - 1 } else { step }
    }

    fn alpha(self, pixel: usize) -> u8 {
        (self.bits(56, 8) + self.eac_step(pixel) * self.bits(52, 4)).clamp(0, 255) as u8
    }

    /// A value of 11 bits.
    fn channel(self, pixel: usize, is_signed: bool) -> f32 {
        let change = self.eac_step(pixel) * (8 * self.bits(52, 4)).max(1);
        let base = self.bits(56, 8);
        if is_signed {
            (8 * i32::from(base as i8).max(-127) + change).clamp(-1023, 1023) as f32 / 1023.0
        } else {
            (8 * base + 4 + change).clamp(0, 2047) as f32 / 2047.0
        }
    }
}
