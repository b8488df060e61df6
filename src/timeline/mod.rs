//! Simulation at free intervals: each object plans ahead and sleeps, and layers run ahead of one
//! another on shared objects. Pure logic: no GPU, no threads and no clock. The rules are the
//! caller's, who runs them for each [`Turn`].

mod addresses;
mod advance;
mod bounds;
mod cell;
mod contact;
mod grid;
mod index;
mod layers;
mod memory;
mod object;
mod plan;
mod schedule;
mod space;
mod steps;
mod store;
#[cfg(test)]
mod tests;
mod views;

pub use advance::Turn;
pub use contact::Contact;
pub use layers::Timeline;
pub use object::{Change, Look};
pub use plan::{Plan, Pose, Sweep, Waypoint, validate_waypoints};

use glam::Vec3A;

use crate::error::{Error, Result, error};

/// A time in milliseconds.
pub type Time = i64;
/// Ids count from 1 in the order of spawning, so the same history gives the same ids in any layer.
pub type Id = u64;

/// The wake time of an object that sleeps until it is woken.
pub const NEVER: Time = Time::MAX;
/// Up to this limit a double holds each time exactly, and each difference of two.
const MAX_TIME: Time = 1 << 52;

// Each think makes these checks several times. Their messages are built in functions of their own, since
// `ensure!` stores its arguments on the stack even when all is well.

#[inline(always)]
fn check_time(time: Time, field: &str) -> Result<Time> {
    #[cold]
    #[inline(never)]
    fn refuse(time: Time, field: &str) -> Error {
        error!(Limit, "{field} is {time}, beyond ±2^52 ms")
    }
    if (-MAX_TIME..=MAX_TIME).contains(&time) { Ok(time) } else { Err(refuse(time, field)) }
}

#[inline(always)]
fn check_radius(radius: f32) -> Result<()> {
    #[cold]
    #[inline(never)]
    fn refuse(radius: f32) -> Error {
        error!(InvalidValue, "radius is {radius}")
    }
    if (0.0..=f32::MAX).contains(&radius) { Ok(()) } else { Err(refuse(radius)) }
}

#[inline(always)]
fn check_finite(vector: Vec3A, field: &str) -> Result<()> {
    #[cold]
    #[inline(never)]
    fn refuse(vector: Vec3A, field: &str) -> Error {
        error!(InvalidValue, "{field} is {:?}", vector.to_array())
    }
    if vector.is_finite() { Ok(()) } else { Err(refuse(vector, field)) }
}
