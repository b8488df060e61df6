//! From records to a plan.
//!
//! A [`Recorder`] fills a [`Recording`] on any thread. At submit, [`Checker`] checks a [`Frame`]
//! of recordings and puts its targets in order. On the render thread, [`Planner`] turns that into
//! one flat [`Plan`], which is all that a backend sees.

mod bind;
mod check;
mod instances;
mod order;
mod plan;
mod planner;
mod recorder;
mod recording;
mod sequence;
mod visual;

pub use check::{Checker, Lookup};
pub use plan::*;
pub use planner::{Planner, Scene};
pub use recorder::{Job, Recorder, StateMatrix};
pub use recording::*;
pub use visual::{Part, View, Visual};

use crate::handle::Handle;

/// A submitted frame. Nothing changes it after the check, so it can be planned again.
#[derive(Default)]
pub struct Frame {
    /// Counts from 1 in each context.
    pub number: u64,
    pub recordings: Vec<Recording>,
    /// The targets that run, in their order, each as its recording and its place in that.
    order: Vec<(usize, usize)>,
    /// Textures that the frame draws into, and also samples as they were before.
    previous: Vec<Handle>,
}
