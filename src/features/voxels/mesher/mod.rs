//! Chunks of voxels, and their surfaces: merged faces with occlusion at the corners.
//! Pure logic: no GPU and no threads. The benchmarks include this folder, so it imports nothing
//! from the crate.

mod chunk;
mod greedy;
mod quad;
mod solids;
#[cfg(test)]
mod tests;

pub use chunk::{Around, Chunk, SIDE, affected_neighbors};
pub use greedy::Mesher;
pub use quad::{Quad, triangulate};
