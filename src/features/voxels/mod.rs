//! Voxels. The host edits a volume, which is a sparse set of chunks on its side of the queue. Each
//! chunk is a resource that is meshed as prepare work. At submit, a volume's job is replaced by one job
//! for each chunk in view.

mod chunk;
mod host;
mod index;
pub mod mesher;
mod rays;
mod volume;

pub use chunk::Chunks;
pub use host::{SavedVolumes, Volumes};
pub use rays::VoxelHit;
pub use volume::{Area, Volume};
