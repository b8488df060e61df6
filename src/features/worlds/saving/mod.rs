//! Keeps a world's edits in a folder, with one file for each edited cell. `docs/edits.md` gives the format.
//!
//! A cell's file is read on the thread that answers its request, and written on a thread of the world's own.
//! Neither holds the features' lock meanwhile.

pub mod format;
mod ledger;
mod lock;
mod store;
mod writer;

pub(super) use ledger::{Ledger, Revisions};
pub(super) use store::{Found, Store};
pub(super) use writer::Writer;
