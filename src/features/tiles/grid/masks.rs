//! Works out masks: of one tile, or of a whole chunk with vector instructions.

use super::{CHUNK, Chunk, NEIGHBORS, Rule};

const SIDE: usize = CHUNK as usize;

/// A chunk's kinds with a border of one tile, so that no loop has an edge case.
pub type PaddedKinds = [[u32; SIDE + 2]; SIDE + 2];

/// Returns a tile's `connected` and `walls` masks.
pub fn of_tile(kind: u32, around: [u32; 8], rule: &Rule) -> (u8, u8) {
    let mut connected = 0;
    let mut present = 0;
    for (bit, neighbor) in around.into_iter().enumerate() {
        connected |= u8::from(rule.connects(kind, neighbor)) << bit;
        present |= u8::from(neighbor != 0) << bit;
    }
    if kind == 0 { (0, 0) } else { (connected, present & !connected) }
}

pub fn fill(chunk: &mut Chunk, padded: &PaddedKinds, rule: &Rule) {
    let mut merged = *padded;
    rule.merge_groups(merged.as_flattened_mut());
    for y in 0..SIDE {
        // A lane for each tile of the row, as wide as a kind: `connected` in the low byte,
        // and the mask of empty neighbours in the next.
        let mut lanes = [0_u32; SIDE];
        for (bit, (dx, dy)) in NEIGHBORS.into_iter().enumerate() {
            let neighbors = &merged[(y as i32 + 1 + dy) as usize][(1 + dx) as usize..][..SIDE];
            for ((lane, &own), &other) in lanes.iter_mut().zip(&merged[y + 1][1..]).zip(neighbors) {
                *lane |= u32::from(other == own).wrapping_neg() & 1 << bit
                    | u32::from(other == 0).wrapping_neg() & 256 << bit;
            }
        }
        for (at, lane) in (y * SIDE..).zip(lanes) {
            let is_present = u32::from(chunk.kinds[at] != 0).wrapping_neg();
            chunk.connected[at] = (lane & is_present) as u8;
            chunk.walls[at] = (!(lane | lane >> 8) & is_present) as u8;
        }
    }
    if !rule.has_pairs() {
        return;
    }
    for at in 0..SIDE * SIDE {
        if chunk.walls[at] != 0 {
            let (x, y) = ((at % SIDE) as i32 + 1, (at / SIDE) as i32 + 1);
            let around = NEIGHBORS.map(|(dx, dy)| padded[(y + dy) as usize][(x + dx) as usize]);
            (chunk.connected[at], chunk.walls[at]) = of_tile(chunk.kinds[at], around, rule);
        }
    }
}
