//! Voxels. The host edits a volume, which is a sparse set of chunks on its side of the queue. Each
//! chunk is a resource with prepare work of its own, and at submit the volume's job gives way to jobs
//! of those in view.

mod chunk;
mod host;
mod index;
pub mod mesher;
mod volume;

pub use chunk::{ChunkData, Chunks};
pub use host::{SavedVolumes, Volumes};
pub use volume::{Area, Volume, step};
