//! Whether a picture has anything transparent, without decoding it.

use super::{Compression, Format, etc2};

/// Whether any pixel is less than opaque. Most compressed blocks are judged by their endpoints or their
/// mode, so they can give a false positive.
pub fn has_alpha(pixels: &[u8], format: Format) -> bool {
    fn any_translucent<const N: usize>(pixels: &[u8], one: &[u8]) -> bool {
        pixels.as_chunks::<N>().0.iter().any(|pixel| !pixel.ends_with(one))
    }
    let any_block = |test: fn(u128) -> bool| {
        pixels.as_chunks().0.iter().any(|&block| test(u128::from_le_bytes(block)))
    };
    match format.with_srgb(false) {
        Format::Rgba8 => any_translucent::<4>(pixels, &[u8::MAX]),
        Format::Rgba16f => any_translucent::<8>(pixels, &half::f16::ONE.to_le_bytes()),
        Format::Rgba32f => any_translucent::<16>(pixels, &1.0_f32.to_le_bytes()),
        Format::Rgb10a2 => pixels.as_chunks::<4>().0.iter().any(|pixel| pixel[3] >> 6 != 3),
        Format::Bc2 => any_block(|block| block as u64 != u64::MAX),
        Format::Bc3 => any_block(|block| block as u64 != 0xffff),
        Format::Bc7 => any_block(bc7_has_alpha),
        Format::Etc2Rgba => any_block(|block| etc2::has_alpha((block as u64).to_le_bytes())),
        _ => format.compression() == Some(Compression::Astc) && any_block(astc_has_alpha),
    }
}

fn bits(block: u128, lowest: u32, count: u32) -> u32 {
    (block >> lowest) as u32 & ((1 << count) - 1)
}

/// The last bit of an endpoint is shared with its colour, so encoders leave opaque pixels a little under
/// 255. Those count as opaque.
fn bc7_has_alpha(block: u128) -> bool {
    // Where the endpoints of alpha are. In modes 4 and 5 they may change places with those of a colour.
    let (lowest, count) = match block.trailing_zeros() {
        0..=3 => return false,
        4 => bits(block, 5, 2).checked_sub(1).map_or((38, 12), |channel| (8 + 10 * channel, 10)),
        5 => bits(block, 6, 2).checked_sub(1).map_or((50, 16), |channel| (8 + 14 * channel, 14)),
        6 => (49, 14),
        7 => (74, 20),
        _ => return true,
    };
    bits(!block, lowest, count) != 0
}

/// Whether any partition's endpoints are of a mode with alpha.
fn astc_has_alpha(block: u128) -> bool {
    const ONE_COLOUR: u32 = 0x1fc;
    if bits(block, 0, 9) == ONE_COLOUR {
        return bits(block, 120, 8) != 0xff;
    }
    let mode_has_alpha = |mode: u32| matches!(mode, 4 | 5 | 10 | 12..);
    let partitions = bits(block, 11, 2) + 1;
    if partitions == 1 {
        return mode_has_alpha(bits(block, 13, 4));
    }
    let Some(least_class) = bits(block, 23, 2).checked_sub(1) else {
        return mode_has_alpha(bits(block, 25, 4));
    };
    // Each partition has a bit of class and two of mode. All but four of those lie under the weights.
    let more = 3 * partitions - 4;
    let Some(lowest) = (128 - more).checked_sub(astc_weight_bits(block)) else { return false };
    let modes = bits(block, 25, 4) | bits(block, lowest.min(127), more) << 4;
    (0..partitions).any(|at| {
        let class = least_class + (modes >> at & 1);
        mode_has_alpha(class << 2 | modes >> (partitions + 2 * at) & 3)
    })
}

/// How many bits the weights take, by the block mode.
fn astc_weight_bits(block: u128) -> u32 {
    let field = |lowest, count| bits(block, lowest, count);
    let (a, b) = (field(5, 2), field(7, 2));
    let is_small = field(0, 2) != 0;
    let weights = match (is_small, field(2, 2), b) {
        (true, 0, _) => (b + 4) * (a + 2),
        (true, 1 | 2, _) => (b + 8) * (a + 2),
        (true, _, 0 | 1) => (a + 2) * (b + 6),
        (true, ..) => b * (a + 2),
        (false, _, 0 | 1) => 12 * (a + 2),
        (false, _, 2) => (a + 6) * (field(9, 2) + 6),
        (false, ..) => 60,
    };
    // That one layout takes the bits of high precision and of two planes for its height.
    let (precision, planes) =
        if !is_small && b == 2 { (0, 1) } else { (field(9, 1), field(10, 1) + 1) };
    let range = field(if is_small { 0 } else { 2 }, 2) << 1 | field(4, 1);
    // In fifteenths of a bit: five trits take 8 bits, and three quints take 7.
    const COSTS: [[u32; 8]; 2] = [[0, 0, 15, 24, 30, 35, 39, 45], [0, 0, 50, 54, 60, 65, 69, 75]];
    (weights * planes * COSTS[precision as usize][range as usize]).div_ceil(15)
}

#[cfg(test)]
mod tests {
    use super::{Format::*, *};
    use crate::pixels::convert::convert;

    fn least_alpha(block: u128, format: Format) -> u8 {
        let pixels = convert(&block.to_le_bytes(), format.block_size(), format, Rgba8).unwrap();
        pixels.into_iter().skip(3).step_by(4).min().unwrap()
    }

    /// Random bits are also the worst that a file can give the decoders.
    #[test]
    fn random_blocks_are_judged_as_they_decode() {
        let mut random = fastrand::Rng::with_seed(1);
        for format in [Bc7, Etc2Rgba, Astc4x4, Astc8x5, Astc12x12] {
            for _ in 0..20_000 {
                // Runs of ones make opaque endpoints likely.
                let block = random.u128(..) | u128::from(u32::MAX) << random.u32(..128);
                let least = least_alpha(block, format);
                assert!(
                    has_alpha(&block.to_le_bytes(), format) || least >= 251,
                    "{format} {block:x}"
                );
            }
        }
    }

    #[test]
    fn astc_has_the_modes_that_its_decoder_finds() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200_000 {
            let block = random.u128(..);
            if let Some(found) = basisu::astc::unpack::unpack_block(&block.to_le_bytes(), 12, 12) {
                let modes = &found.color_endpoint_modes[..found.num_partitions as usize];
                let expected = modes.iter().any(|mode| [4, 5, 10, 12, 13, 14, 15].contains(mode));
                assert!(modes.is_empty() || astc_has_alpha(block) == expected, "{block:x}");
            }
        }
    }

    #[test]
    fn opaque_blocks_of_a_mode_with_alpha_are_seen_through() {
        for (format, block) in
            [(Bc7, 0x40 | 0x3fff << 49), (Bc7, 0x20 | 0xffff << 50), (Etc2Rgba, 0xff)]
        {
            assert!(least_alpha(block, format) >= 254 && !has_alpha(&block.to_le_bytes(), format));
        }
    }
}
