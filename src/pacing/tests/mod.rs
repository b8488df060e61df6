//! The whole turn, on a simulated clock, display and load.

mod load;
mod prediction;
mod sim;
mod skipping;
