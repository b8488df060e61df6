//! kakan: the graphics subsystem of a game engine, behind a C API.
//!
//! Data runs one way: records → plan → backend. The modules below stand in rows, with a blank line after
//! each, and a row imports only from those above it. `cargo xtask lint` checks that, and
//! `docs/architecture.md` gives the tour.

// What only a missing feature would use is left for the linker to drop.
#![cfg_attr(
    not(all(
        feature = "vulkan",
        feature = "gl",
        feature = "tiled",
        feature = "images",
        feature = "gltf",
        feature = "fonts",
        feature = "timeline"
    )),
    allow(dead_code)
)]
// The fuzzer of the importers is built with no backend.
#![cfg_attr(not(any(feature = "vulkan", feature = "gl")), allow(unused_imports, unused_variables))]

mod base;

mod frame;
mod gpu;
mod resources;
mod shader;

mod shading;

mod features;

mod pacing;
#[cfg(feature = "timeline")]
mod timeline;

mod context;

mod ffi;

// Nearly every file needs several of these, so they go by `crate::error` and the like.
use base::*;

#[cfg(any(test, fuzzing))]
#[path = "../tests/fuzz/mod.rs"]
pub mod fuzz;

#[cfg(test)]
#[path = "../tests/format/mod.rs"]
mod format;

#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() }
}
