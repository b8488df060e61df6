//! How a tile's picture is mirrored or turned.

use super::NEIGHBORS;
use crate::{
    abi::{TILE_FLIP_DIAGONAL, TILE_FLIP_HORIZONTAL, TILE_FLIP_VERTICAL},
    error::{Result, ensure},
};

/// The bits of all three flips.
pub const ALL: u8 = (TILE_FLIP_HORIZONTAL | TILE_FLIP_VERTICAL | TILE_FLIP_DIAGONAL) as u8;

pub fn check(flips: &[u8]) -> Result<()> {
    for (index, value) in flips.iter().enumerate() {
        let unknown = value & !ALL;
        ensure!(unknown == 0, UnknownEnum, "flips[{index}] has the unknown bits {unknown:#x}");
    }
    Ok(())
}

/// Maps an offset from a tile's centre to the offset in its picture that shows there. Tiled flips a
/// picture diagonally first, so this inverse does that last.
pub fn to_picture(flips: u8, (x, y): (i32, i32)) -> (i32, i32) {
    let has = |flip: u32| u32::from(flips) & flip != 0;
    let x = if has(TILE_FLIP_HORIZONTAL) { -x } else { x };
    let y = if has(TILE_FLIP_VERTICAL) { -y } else { y };
    if has(TILE_FLIP_DIAGONAL) { (y, x) } else { (x, y) }
}

/// Whether a mask marks the same neighbours when it is flipped.
pub fn preserves_mask(flips: u8, mask: u8) -> bool {
    let is_marked = |step: (i32, i32)| {
        NEIGHBORS.iter().enumerate().any(|(bit, &each)| each == step && mask >> bit & 1 != 0)
    };
    flips == 0
        || NEIGHBORS.iter().all(|&step| is_marked(step) == is_marked(to_picture(flips, step)))
}
