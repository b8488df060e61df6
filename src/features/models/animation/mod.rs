//! Animated models: skeletons, clips, skinning, rag bones and cloth.
//! Pure logic: no GPU and no threads, and the time is passed in.
//!
//! A [`Rig`] never changes. All that changes is in an [`Animation`], which only a tick writes to. A [`Pose`]
//! and its vertices follow from the animation with no history, so any frame may skip them.

mod check;
mod clips;
mod cloth;
mod colliders;
mod desc;
mod mesh;
mod pose;
mod rags;
mod rig;
mod state;
#[cfg(test)]
mod tests;

pub use check::check_counts;
#[cfg(feature = "gltf")]
pub use check::{MAX_INDICES, MAX_VERTICES};
pub use desc::*;
pub use mesh::{Part, RestVertex, SkinnedVertex};
pub use pose::Pose;
pub use rig::{Rig, Scratch};

pub use crate::abi::Animation;
