//! Keeps frames on time: predicts when each will be seen, and fits the work to that.
//!
//! Pure logic: no clock, threads or GPU. Times are seconds on one monotonic clock. A turn calls
//!
//! 1. [`Balancer::plan`], and wakes logic at the time it gives;
//! 2. after the mandatory work, [`Skipper::offer_prepare`], then [`Skipper::next_prepare`] with
//!    [`Balancer::prepare_time`] and [`Skipper::prepared`] until nothing more fits;
//! 3. [`Skipper::choose_draws`] with [`Balancer::draw_budget`];
//! 4. [`Balancer::draw_at`], and executes, presents and waits for the frame;
//! 5. [`Balancer::learn`].
//!
//! A replayed turn leaves out steps 2 and 3.

mod balancer;
mod chooser;
mod display;
mod draw_cost;
mod estimate;
mod scaler;
mod skipper;
mod survey;
#[cfg(test)]
mod tests;
mod turn;

pub use crate::frame::Candidate;
pub use balancer::Balancer;
pub use skipper::Skipper;
use turn::Pace;
pub use turn::{Measured, Settings, Turn};

const MS: f64 = 0.001;

/// A duration above this is a pause or a hidden window, and says nothing about the next frame.
const STALL: f64 = 0.5;
