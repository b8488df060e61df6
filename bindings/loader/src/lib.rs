//! The development loader: a library with kakan's exports, which forwards each call to a private
//! copy of the real one, and swaps that for a new build between two frames.
//!
//! `docs/development.md` is its manual, and `src/base/abi/handover.rs` what it asks of a build.

#[allow(dead_code)]
#[path = "../../../src/base/abi/mod.rs"]
mod abi;
#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../../../src/base/error.rs"]
mod error;
#[allow(dead_code)]
#[path = "../../../src/base/os"]
mod os {
    pub mod float;
    pub mod module;
    pub mod watch;
}

mod build;
#[allow(unsafe_op_in_unsafe_fn)]
#[rustfmt::skip]
mod exports;
mod gate;
mod keys;
mod own;
mod swap;
