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

#[cfg(feature = "gltf")]
pub use check::{MAX_MORPHS, MAX_NODES};
pub use check::{check_counts, check_each, check_finite};
pub use desc::*;
pub use mesh::{Part, SkinnedVertex, is_mirror, outward_normal};
pub use pose::{Pose, rows_of};
pub use rig::{Rig, Scratch};

pub use crate::abi::Animation;
