//! The whole turn, on a simulated clock, display and load.

mod desktops;
mod load;
mod overlap;
mod prediction;
mod sim;
mod skipping;
