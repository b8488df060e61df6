//! Tile grids and their neighbour masks. Pure logic: no GPU and no threads.

pub mod blob;
mod chunk;
mod cull;
pub mod flips;
mod layer;
mod masks;
mod rows;
mod rule;
mod saved;

pub use chunk::{CHUNK, CHUNK_TILES, Chunk, SpareChunks, Tile};
pub use cull::visible_chunks;
pub use layer::LayerInfo;
pub use rows::{Grid, Patch, check_size};
pub use rule::Rule;
pub use saved::SavedFlips;

/// Column and row steps to the neighbours, in the order of the masks' bits: N, NE, E … NW.
pub const NEIGHBORS: [(i32, i32); 8] =
    [(0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1)];

/// The index in [`NEIGHBORS`] of the one across from `side`.
pub fn opposite(side: usize) -> usize {
    (side + 4) % 8
}
