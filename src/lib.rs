//! kakan: the graphics subsystem of a game engine, behind a C API.
//!
//! Data runs one way, records → plan → backend, and each module imports only from its own group
//! here and those before, and never in a circle. `cargo xtask lint` checks that, and takes a blank
//! line for the end of a group. `docs/architecture.md` gives the tour.

// What only a missing feature would use is left for the linker to drop.
#![cfg_attr(
    not(all(
        feature = "vulkan",
        feature = "gl",
        feature = "tiled",
        feature = "images",
        feature = "gltf",
        feature = "timeline"
    )),
    allow(dead_code)
)]

// Vocabulary.
#[allow(dead_code, reason = "some constants are only for hosts")]
mod abi;
mod bytes;
mod error;
mod fallible;
mod handle;
mod peak;

// The machine, and pixels.
mod os;
mod pixels;

// Pure logic.
mod animation;
mod cells;
mod pacing;
mod tiles;
#[cfg(feature = "timeline")]
mod timeline;
mod voxels;

// Files and the shader dialect.
mod assets;
mod shader;

// Resources and frames, for any backend.
mod frame;
mod resources;

// The backends.
mod gpu;

// What jobs can draw beyond a mesh.
mod visuals;

// Contexts, their queue and their render thread, and their saved form.
mod runtime;
mod snapshot;

// The exports.
mod ffi;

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
