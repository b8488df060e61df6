//! Keeps frames on time: predicts when each will be seen, and fits the work to that.
//!
//! Pure logic: no clock, threads or GPU. Times are seconds on one monotonic clock. A turn calls
//!
//! 1. [`Balancer::plan`], and at the time that gives, wakes logic unless that is awake;
//! 2. [`Balancer::after_logic`], which may have it wake logic for the next turn already;
//! 3. after the mandatory work, [`Skipper::offer_prepare`], then [`Skipper::next_prepare`] with
//!    [`Balancer::prepare_time`] and [`Skipper::prepared`] until nothing more fits;
//! 4. [`Skipper::choose_draws`] with [`Balancer::draw_budget`], and draws and waits for the GPU;
//! 5. [`Balancer::presenting`], and presents;
//! 6. [`Balancer::learn`];
//! 7. [`Balancer::see`] once the frame is on screen. That is in the next turn if [`Balancer::queues`].
//!
//! A replayed turn leaves out step 3, and skips no draws.

mod balancer;
mod chooser;
mod display;
mod draw_cost;
mod estimate;
mod lead;
mod overlap;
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
pub use turn::{Measured, Presenting, Seen, Settings, Turn};

const MS: f64 = 0.001;

/// A duration above this is a pause or a hidden window, and says nothing about the next frame.
const STALL: f64 = 0.5;
