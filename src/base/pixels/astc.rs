//! Decodes ASTC's LDR profile with the `basisu` crate. The decoder in the `dds` crate gives other pixels than
//! GPUs do for some blocks.

use basisu::astc::{decode::decode_block_ldr8, unpack::unpack_block};

use super::Format;

/// What the format gives for a block that is illegal, or that holds HDR.
const ERROR_COLOUR: [u8; 4] = [255, 0, 255, 255];

/// Decodes a row of blocks. The length of `pixels` says how many rows are wanted.
pub fn to_bytes(blocks: &[u8], width: u32, format: Format, pixels: &mut [[u8; 4]]) {
    let (across, down) = format.block_size();
    let mut decoded = [[0; 4]; 12 * 12];
    for (column, block) in blocks.as_chunks().0.iter().enumerate() {
        let outcome = unpack_block(block, across, down).and_then(|block| {
            decode_block_ldr8(&block, across, down, format.is_srgb(), &mut decoded)
        });
        if outcome.is_none() {
            decoded.fill(ERROR_COLOUR);
        }
        let start = column * across as usize;
        let length = (across as usize).min(width as usize - start);
        for (row, decoded) in pixels.chunks_mut(width as usize).zip(decoded.chunks(across as usize))
        {
            row[start..][..length].copy_from_slice(&decoded[..length]);
        }
    }
}
