//! Simulation at free intervals: each object plans ahead and sleeps, and layers run ahead of one
//! another on shared objects. Pure logic: no GPU, no threads and no clock. The rules are the
//! caller's, who runs them for each [`Turn`].

mod advance;
mod bounds;
mod cell;
mod index;
mod layers;
mod memory;
mod object;
mod plan;
mod schedule;
mod space;
mod store;
#[cfg(test)]
mod tests;
mod views;

pub use advance::Turn;
pub use layers::Timeline;
pub use object::{Change, Look};
pub use plan::{Plan, Pose, Sweep, Waypoint};

use glam::Vec3A;

use crate::error::{Result, ensure};

/// A time in milliseconds.
pub type Time = i64;
/// Ids count from 1 in the order of spawning, so the same history gives the same ids in any layer.
pub type Id = u64;

/// The wake time of an object that sleeps until it is woken.
pub const NEVER: Time = Time::MAX;
/// Up to this limit a double holds each time exactly, and each difference of two.
const MAX_TIME: Time = 1 << 52;

#[inline]
fn check_time(time: Time, field: &str) -> Result<Time> {
    ensure!((-MAX_TIME..=MAX_TIME).contains(&time), Limit, "{field} is {time}, beyond ±2^52 ms");
    Ok(time)
}

#[inline]
fn check_radius(radius: f32) -> Result<()> {
    ensure!(radius >= 0.0 && radius.is_finite(), InvalidValue, "radius is {radius}");
    Ok(())
}

#[inline]
fn check_finite(vector: Vec3A, field: &str) -> Result<()> {
    ensure!(vector.is_finite(), InvalidValue, "{field} is {:?}", vector.to_array());
    Ok(())
}
