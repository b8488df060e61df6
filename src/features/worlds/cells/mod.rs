//! A grid of cells, flat or round: where things are, which cells to hold, and the shape of their ground.
//! Pure logic: no GPU and no threads, and the time is passed in.

mod budget;
mod differences;
mod far_grid;
mod ground_rays;
mod heights;
mod load_queue;
pub mod morphing;
mod prop_edits;
mod residency;
mod rim;
mod rules;
mod sample_edits;
mod slot;
mod space;
mod sphere;
#[cfg(test)]
mod tests;
mod travel;
mod walk;

pub use differences::{Block, Differences, Size};
pub use far_grid::{CellPart, FarGrid};
pub use ground_rays::{SLACK, meet_ground};
pub use heights::samples::{Channel, Sample, SampleArea};
pub use heights::{Heights, MAX_SAMPLES, TerrainMesh, Vertex};
pub use prop_edits::{PropEdits, ShownProps};
pub use residency::{Answer, OBSERVER_SLOTS, Observer, Progress, Request, Residency};
pub use rim::{Samples, rim};
pub use rules::Rules;
pub use sample_edits::{SampleEdits, is_valid_height, places};
pub use space::{Cell, Place, Space};
pub use sphere::{Point, Sphere};
