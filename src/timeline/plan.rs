//! Where an object is at any moment.

use glam::{DVec3, DVec4, Mat4, Quat, Vec3};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Time, check_finite, check_radius, check_time, index::Bounds};
use crate::error::{Error, Result, ensure};

const MAX_WAYPOINTS: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    pub position: [f32; 3],
    pub rotation: [f32; 4],
    pub scale: [f32; 3],
}

impl Pose {
    const ORIGIN: Self =
        Self { position: [0.0; 3], rotation: [0.0, 0.0, 0.0, 1.0], scale: [1.0; 3] };

    pub fn matrix(&self) -> Mat4 {
        let rotation = Quat::from_array(self.rotation);
        Mat4::from_scale_rotation_translation(self.scale.into(), rotation, self.position.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waypoint {
    pub time: Time,
    pub pose: Pose,
}

impl Waypoint {
    /// Fills in the defaults for zeros, and brings the rotation to unit length.
    #[inline]
    fn settle(&mut self, last: Time) -> Result<()> {
        let (time, Pose { position, rotation, scale }) = (self.time, &mut self.pose);
        check_time(time, "time")?;
        ensure!(time > last, InvalidValue, "time is {time}, which is not after {last}");
        check_finite(position, "position")?;
        if *rotation == [0.0; 4] {
            *rotation = Pose::ORIGIN.rotation;
        } else {
            check_finite(rotation, "rotation")?;
            *rotation = DVec4::from(rotation.map(f64::from)).normalize().as_vec4().into();
        }
        if *scale == [0.0; 3] {
            *scale = Pose::ORIGIN.scale;
        }
        check_finite(scale, "scale")
    }
}

/// In doubles, where no sum or square of floats overflows.
fn wide(vector: [f32; 3]) -> DVec3 {
    Vec3::from(vector).as_dvec3()
}

/// A sphere that moves evenly by `travel` in a span of time, or all at once if the span is empty.
#[derive(Clone, Copy, Debug)]
pub struct Sweep {
    pub from_time: Time,
    pub to_time: Time,
    pub position: [f32; 3],
    pub travel: [f32; 3],
    pub radius: f32,
}

impl Sweep {
    pub(super) fn check(&self) -> Result<()> {
        let from = check_time(self.from_time, "from_time")?;
        let to = check_time(self.to_time, "to_time")?;
        ensure!(from <= to, InvalidValue, "to_time is {to}, before from_time {from}");
        check_finite(&self.position, "position")?;
        check_finite(&self.travel, "travel")?;
        check_radius(self.radius)
    }

    pub(super) fn bounds(&self) -> Bounds {
        let start = wide(self.position);
        Bounds::around(start, [start + wide(self.travel)], self.radius)
    }
}

/// Poses in rising order of time. The first holds before them all, and the last ever after. With
/// none, the object is nowhere.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan(SmallVec<[Waypoint; 2]>);

impl Plan {
    pub fn new(given: impl ExactSizeIterator<Item = Result<Waypoint>>) -> Result<Self> {
        let count = given.len();
        ensure!(
            count <= MAX_WAYPOINTS,
            Limit,
            "waypoint_count is {count}, over the limit of {MAX_WAYPOINTS}"
        );
        let (mut waypoints, mut last) = (SmallVec::with_capacity(count), Time::MIN);
        for (index, waypoint) in given.enumerate() {
            let about = |error: Error| error.about(format_args!("waypoints[{index}]"));
            let mut waypoint = waypoint?;
            waypoint.settle(last).map_err(about)?;
            last = waypoint.time;
            waypoints.push(waypoint);
        }
        Ok(Self(waypoints))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The poses on either side of `time`, and how far it is from the one to the other.
    fn leg(&self, time: f64) -> (&Pose, &Pose, f64) {
        let (past, ahead) = self.0.split_at(self.0.partition_point(|it| it.time as f64 <= time));
        match (past.last(), ahead.first()) {
            (Some(a), Some(b)) => {
                (&a.pose, &b.pose, (time - a.time as f64) / (b.time - a.time) as f64)
            }
            (Some(only), None) | (None, Some(only)) => (&only.pose, &only.pose, 0.0),
            (None, None) => (&Pose::ORIGIN, &Pose::ORIGIN, 0.0),
        }
    }

    pub fn pose_at(&self, time: f64) -> Pose {
        let (a, b, share) = self.leg(time);
        if share == 0.0 {
            return *a;
        }
        let mix = |a, b| wide(a).lerp(wide(b), share).as_vec3().into();
        let rotation = if a.rotation == b.rotation {
            a.rotation
        } else {
            Quat::from_array(a.rotation).slerp(Quat::from_array(b.rotation), share as f32).into()
        };
        Pose { position: mix(a.position, b.position), rotation, scale: mix(a.scale, b.scale) }
    }

    /// Gives up all that was planned after `time`.
    pub(super) fn stop_at(&mut self, time: Time) {
        if self.0.last().is_some_and(|last| last.time > time) {
            let pose = self.pose_at(time as f64);
            self.0.truncate(self.0.partition_point(|each| each.time < time));
            self.0.push(Waypoint { time, pose });
        }
    }

    pub(super) fn bounds(&self, radius: f32) -> Option<Bounds> {
        let mut points = self.0.iter().map(|each| wide(each.pose.position));
        Some(Bounds::around(points.next()?, points, radius))
    }

    /// Whether a sphere of `radius` on this path touches the sweep's at some moment of its span.
    pub(super) fn meets(&self, radius: f32, sweep: &Sweep) -> bool {
        let Sweep { from_time: from, to_time: to, .. } = *sweep;
        let offset = |position: DVec3, share: f64| {
            position - wide(sweep.position) - wide(sweep.travel) * share
        };
        let position_at = |time: Time| {
            let (a, b, share) = self.leg(time as f64);
            wide(a.position).lerp(wide(b.position), share)
        };
        let corners = self.0[self.0.partition_point(|each| each.time <= from)..]
            .iter()
            .take_while(|each| each.time < to)
            .map(|each| {
                offset(wide(each.pose.position), (each.time - from) as f64 / (to - from) as f64)
            });
        let reach = f64::from(radius) + f64::from(sweep.radius);
        // Seen from the sweep's centre, the path is straight from corner to corner.
        let mut last = offset(position_at(from), 0.0);
        corners.chain([offset(position_at(to), 1.0)]).any(|next| {
            let (start, way) = (last, next - last);
            last = next;
            let share = -start.dot(way) / way.length_squared().max(f64::MIN_POSITIVE);
            (start + way * share.clamp(0.0, 1.0)).length_squared() <= reach * reach
        })
    }
}
