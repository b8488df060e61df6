//! The geometry of rays: a segment against boxes, triangles, grids and trees of boxes. Pure logic, in doubles.

mod grid;
mod segment;
#[cfg(test)]
mod tests;
mod tree;
mod triangles;
mod unproject;

pub use segment::{Contact, Segment};
pub use tree::BoxTree;
pub use triangles::Triangles;
pub use unproject::unproject;
