//! The features.

pub mod instances;
pub mod models;
pub mod text;
pub mod tiles;
pub mod voxels;
pub mod worlds;
