//! The exact test of a sweep against a plan: whether the two spheres touch, and when they first do.

use glam::DVec3;

use super::{Id, Plan, Sweep, Time, object::Object, plan::to_f64};

/// How far rounding may have moved a contact: as a share of its stretch's time, and at most, in ticks.
const ROUNDING: f64 = 1e-13;
const MAX_ROUNDING: f64 = 1e-3;

/// The moment at which a sweep first touches an object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Contact {
    pub id: Id,
    /// The first tick at or after the moment.
    pub tick: Time,
    pub time: f64,
    /// How much of its travel the sweep has covered, from 0 to 1.
    pub share: f64,
}

/// A part of an object's path that is straight, as seen from the sweep's centre.
struct Stretch {
    times: [Time; 2],
    start: DVec3,
    way: DVec3,
    /// The square of the distance at which the spheres touch.
    reach_squared: f64,
}

impl Stretch {
    #[inline(always)]
    fn touches_at(&self, share: f64) -> bool {
        (self.start + self.way * share).length_squared() <= self.reach_squared
    }

    /// The share of the way at which its line, drawn on without end, is nearest to the sweep's centre.
    #[inline(always)]
    fn nearest_share(&self) -> f64 {
        -self.start.dot(self.way) / self.way.length_squared().max(f64::MIN_POSITIVE)
    }

    /// The share of the way at which the spheres first touch, given that they do. It is measured back
    /// from the nearest point, since the usual quadratic formula loses a small radius on a long way.
    fn first_share(&self) -> f64 {
        if self.touches_at(0.0) {
            return 0.0;
        }
        let nearest = self.nearest_share();
        let depth = self.reach_squared - (self.start + self.way * nearest).length_squared();
        (nearest - (depth.max(0.0) / self.way.length_squared()).sqrt()).clamp(0.0, 1.0)
    }
}

/// The first stretch of the path on which a sphere of `radius` touches the sweep's.
#[inline(always)]
fn touching_stretch(plan: &Plan, radius: f32, sweep: &Sweep) -> Option<Stretch> {
    let Sweep { from_time: from, to_time: to, .. } = *sweep;
    let offset = |position: DVec3, share: f64| {
        position - to_f64(sweep.position) - to_f64(sweep.travel) * share
    };
    let reach = f64::from(radius) + f64::from(sweep.radius);
    let mut corners = plan.waypoints_between([from, to]);
    let mut start_time = from;
    let mut start = offset(plan.position_at(from), 0.0);
    loop {
        let (end_time, end) = match corners.next() {
            Some(corner) => {
                let share = (corner.time - from) as f64 / (to - from) as f64;
                (corner.time, offset(to_f64(corner.pose.position), share))
            }
            None => (to, offset(plan.position_at(to), 1.0)),
        };
        let times = [start_time, end_time];
        let stretch = Stretch { times, start, way: end - start, reach_squared: reach * reach };
        if stretch.touches_at(stretch.nearest_share().clamp(0.0, 1.0)) {
            return Some(stretch);
        }
        if end_time == to {
            return None;
        }
        start_time = end_time;
        start = end;
    }
}

impl Plan {
    /// Whether a sphere of `radius` on this path touches the sweep's at some moment of its span.
    pub(super) fn meets(&self, radius: f32, sweep: &Sweep) -> bool {
        touching_stretch(self, radius, sweep).is_some()
    }
}

impl Object {
    /// There is a contact exactly if the plan [meets](Plan::meets) the sweep.
    pub(super) fn first_contact(&self, sweep: &Sweep) -> Option<Contact> {
        let stretch = touching_stretch(&self.plan, self.radius, sweep)?;
        let [start, end] = stretch.times;
        let share = stretch.first_share();
        if start == end {
            return Some(Contact { id: self.id, tick: start, time: start as f64, share });
        }
        let length = (end - start) as f64;
        let mut delay = share * length;
        // Rounding must not put a contact that falls on a tick off to the next one.
        if delay.fract() < (length * ROUNDING).min(MAX_ROUNDING) {
            delay = delay.floor();
        }
        let span = (sweep.to_time - sweep.from_time) as f64;
        Some(Contact {
            id: self.id,
            tick: start + delay.ceil() as Time,
            time: start as f64 + delay,
            share: ((start - sweep.from_time) as f64 + delay) / span,
        })
    }
}
