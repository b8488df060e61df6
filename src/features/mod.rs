//! What kakan can draw beyond a mesh. Each folder holds a whole feature, which meets the context only
//! through the traits here. `docs/architecture.md` walks through the smallest feature.

pub mod fonts;
pub mod instances;
pub mod levels;
pub mod models;
pub mod sprites;
pub mod text;
pub mod tiles;
pub mod voxels;
pub mod worlds;

mod feature;
mod services;

pub use feature::{Feature, Records, Scope, VisualContext};
pub use services::{Access, Background, Queued, Services, Step, Work};
