//! Tile grids and their neighbour masks. Pure logic: no GPU and no threads.

pub mod blob;
mod cull;
mod grid;
mod masks;
mod rule;
mod saved;

pub use cull::{Frustum, visible_chunks};
pub use grid::{CHUNK, CHUNK_TILES, Chunk, Grid, check_size};
pub use rule::Rule;

/// Column and row steps to the neighbours, in the order of the masks' bits: N, NE, E … NW.
pub const NEIGHBORS: [(i32, i32); 8] =
    [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)];

/// The index in [`NEIGHBORS`] of the one across from `side`.
pub fn opposite(side: usize) -> usize {
    (side + 4) % 8
}
