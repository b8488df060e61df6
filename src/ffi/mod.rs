//! The exports: each checks, converts and calls, and nothing more. Their comments go into the
//! header, whose preamble (`xtask/src/bindings/preamble.txt`) gives the conventions once.
//!
//! An export is `unsafe` for one reason, the same for all: each pointer from the host must be
//! null, or valid for the call and for the size that goes with it. The functions of `args` ask
//! for just that, so the exports call them without an `unsafe` block each.

mod args;
#[allow(unsafe_op_in_unsafe_fn)]
mod detail_args;
mod guard;
mod handover;
#[allow(unsafe_op_in_unsafe_fn)]
mod model_args;

#[allow(unsafe_op_in_unsafe_fn)]
mod exports {
    pub mod buffers;
    pub mod cells;
    pub mod context;
    pub mod copies;
    pub mod deferred;
    pub mod development;
    pub mod edits;
    pub mod events;
    pub mod figures;
    pub mod fonts;
    pub mod frames;
    pub mod images;
    pub mod instances;
    pub mod jobs;
    pub mod level_items;
    pub mod levels;
    pub mod library;
    pub mod materials;
    pub mod meshes;
    pub mod model_items;
    pub mod models;
    pub mod modules;
    pub mod objects;
    pub mod pacing;
    pub mod planets;
    pub mod queries;
    pub mod rasterizing;
    pub mod rays;
    pub mod readbacks;
    pub mod rects;
    pub mod resources;
    pub mod shaders;
    pub mod snapshots;
    pub mod sprites;
    pub mod states;
    pub mod surfaces;
    pub mod targets;
    pub mod tasks;
    pub mod text;
    pub mod textures;
    pub mod tiles;
    pub mod timelines;
    pub mod uniforms;
    pub mod voxels;
    pub mod worlds;
}

#[rustfmt::skip]
mod table;

#[cfg(any(test, fuzzing))]
pub use table::API;
