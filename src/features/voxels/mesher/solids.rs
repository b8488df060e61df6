//! Which voxels are solid, as bits, in a chunk and in the one voxel all round it.

use super::{Around, SIDE};

const PADDED: usize = SIDE + 2;

/// For each axis, the two that lie in its layers: U along a row's bits, and V from row to row.
pub(super) const PLANES: [[usize; 2]; 3] = [[2, 1], [0, 2], [0, 1]];

pub(super) type Layer = [u64; PADDED];

/// The layers across X, Y and Z. Layers, rows and bits all count from the voxel before the chunk.
pub(super) struct Solids(pub [[Layer; PADDED]; 3]);

impl Default for Solids {
    fn default() -> Self {
        Self([[[0; PADDED]; PADDED]; 3])
    }
}

/// A bit for each byte that is not zero.
fn pack(row: &[u8; SIDE]) -> u64 {
    const LOW: u64 = u64::from_le_bytes([0x7f; 8]);
    // A product with this has the top bit of every byte in its top byte, and nothing carries.
    const GATHER: u64 = 0x0002_0408_1020_4081;
    row.as_chunks().0.iter().rev().fold(0, |bits, &bytes| {
        let word = u64::from_le_bytes(bytes);
        let tops = (((word & LOW) + LOW) | word) & !LOW;
        (bits << 8) | (tops.wrapping_mul(GATHER) >> 56)
    })
}

/// Swaps the off-diagonal quarters of every block, from the whole square down to 2 by 2.
fn transpose(layer: &Layer) -> Layer {
    fn swap<const HALF: usize>(rows: &mut [u64; 64]) {
        let mask = u64::MAX / ((1 << HALF) + 1);
        for block in rows.chunks_exact_mut(2 * HALF) {
            let (upper, lower) = block.split_at_mut(HALF);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let change = ((*upper >> HALF) ^ *lower) & mask;
                *upper ^= change << HALF;
                *lower ^= change;
            }
        }
    }
    let mut rows = [0; 64];
    rows[..PADDED].copy_from_slice(layer);
    for step in [swap::<32>, swap::<16>, swap::<8>, swap::<4>, swap::<2>, swap::<1>] {
        step(&mut rows);
    }
    std::array::from_fn(|at| rows[at])
}

impl Solids {
    pub fn fill(&mut self, around: &Around) {
        // Which of the three chunks along an axis, and where in it.
        let split = |padded: usize| (padded.div_ceil(SIDE), (padded + SIDE - 1) % SIDE);
        let [across_x, across_y, across_z] = &mut self.0;
        for (y, layer) in across_y.iter_mut().enumerate() {
            for (z, bits) in layer.iter_mut().enumerate() {
                let (chunk_y, own_y) = split(y);
                let (chunk_z, own_z) = split(z);
                let row = |chunk_x: usize| -> &[u8; SIDE] {
                    around[chunk_x + 3 * (chunk_z + 3 * chunk_y)]
                        .map_or(&[0; SIDE], |chunk| &chunk.as_chunks().0[own_z + SIDE * own_y])
                };
                *bits = u64::from(row(0)[SIDE - 1] != 0)
                    | (pack(row(1)) << 1)
                    | (u64::from(row(2)[0] != 0) << (SIDE + 1));
                across_z[z][y] = *bits;
            }
            for (layer, bits) in across_x.iter_mut().zip(transpose(layer)) {
                layer[y] = bits;
            }
        }
    }
}
