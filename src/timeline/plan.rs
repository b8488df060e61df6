//! Where an object is at any moment.

use glam::{DVec3, Mat4, Quat, Vec3, Vec3A, Vec4};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Time, bounds::Bounds, check_finite, check_radius, check_time, memory};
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

    /// Whether the scale is other than the zero bits of a field that the host left alone.
    #[inline(always)]
    fn gives_scale(&self) -> bool {
        self.scale.map(f32::to_bits) != [0; 3]
    }

    /// The pose as the host gets it. A zero scale becomes negative zeros, so that it still counts as
    /// given when the host plans on from this pose. Only bits are compared, so this needs no float guard.
    #[inline(always)]
    pub fn for_host(self) -> Self {
        let is_nothing = self.scale.map(|side| side.to_bits() << 1) == [0; 3];
        Self { scale: if is_nothing { [-0.0; 3] } else { self.scale }, ..self }
    }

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
    /// Checks the waypoint, and normalises its rotation. A rotation of all zeros becomes the identity.
    #[inline(always)]
    fn validated(self, last: Time) -> Result<Self> {
        let time = check_time(self.time, "time")?;
        ensure!(time > last, InvalidValue, "time is {time}, which is not after {last}");
        let position = Vec3A::from(self.pose.position);
        let scale = Vec3A::from(self.pose.scale);
        let mut rotation = Vec4::from(self.pose.rotation);
        check_finite(position, "position")?;
        if rotation == Vec4::ZERO {
            rotation = Vec4::W;
        } else {
            ensure!(rotation.is_finite(), InvalidValue, "rotation is {:?}", rotation.to_array());
            rotation = rotation.as_dvec4().normalize().as_vec4();
        }
        check_finite(scale, "scale")?;
        let pose =
            Pose { position: position.into(), rotation: rotation.into(), scale: scale.into() };
        Ok(Self { time, pose })
    }
}

/// No sum or square of floats overflows in doubles.
#[inline]
fn to_f64(vector: [f32; 3]) -> DVec3 {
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
    #[inline]
    pub(super) fn check(&self) -> Result<()> {
        let from = check_time(self.from_time, "from_time")?;
        let to = check_time(self.to_time, "to_time")?;
        ensure!(from <= to, InvalidValue, "to_time is {to}, before from_time {from}");
        check_finite(self.position.into(), "position")?;
        check_finite(self.travel.into(), "travel")?;
        check_radius(self.radius)
    }

    #[inline(always)]
    pub(super) fn bounds(&self) -> Bounds {
        let start = to_f64(self.position);
        Bounds::around(start, start + to_f64(self.travel), self.radius)
    }

    /// The box and the times of one of `count` equal parts.
    pub(super) fn segment(&self, index: usize, count: usize) -> (Bounds, [Time; 2]) {
        let start = to_f64(self.position);
        let travel = to_f64(self.travel);
        let [a, b] = [index, index + 1].map(|end| start + travel * (end as f64 / count as f64));
        let span = (self.to_time - self.from_time) as u64;
        let from = span * index as u64 / count as u64;
        let to = (span * (index as u64 + 1)).div_ceil(count as u64);
        let bounds = Bounds::around_part(a, b, self.radius, start.abs() + travel.abs());
        (bounds, [from, to].map(|offset| self.from_time + offset as Time))
    }
}

/// Poses in rising order of time. The first holds before them all, and the last ever after. With
/// none, the object is nowhere.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Plan(SmallVec<[Waypoint; 2]>);

impl Plan {
    /// Replaces the waypoints with the host's. If none of them gives a scale, it is 1 throughout.
    /// The plan is filled in place, since moving one that was just written stalls the processor.
    #[inline(always)]
    pub fn fill(&mut self, given: impl ExactSizeIterator<Item = Result<Waypoint>>) -> Result<()> {
        let count = given.len();
        ensure!(
            count <= MAX_WAYPOINTS,
            Limit,
            "waypoint_count is {count}, over the limit of {MAX_WAYPOINTS}"
        );
        self.0.clear();
        memory::reserve_total(&mut self.0, count)?;
        let mut last = Time::MIN;
        let mut gives_scale = false;
        for waypoint in given {
            let index = self.0.len();
            let about = |error: Error| error.about(format_args!("waypoints[{index}]"));
            let waypoint = waypoint?.validated(last).map_err(about)?;
            last = waypoint.time;
            gives_scale |= waypoint.pose.gives_scale();
            self.0.push(waypoint);
        }
        if !gives_scale {
            for waypoint in &mut self.0 {
                waypoint.pose.scale = [1.0; 3];
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn reserve_for(&mut self, other: &Self) -> Result<()> {
        memory::reserve_total(&mut self.0, other.0.len())
    }

    /// Call `reserve_for` first.
    #[inline]
    pub(super) fn copy_from(&mut self, other: &Self) {
        memory::overwrite(&mut self.0, &other.0);
    }

    pub fn waypoints(&self) -> &[Waypoint] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The time of the last pose.
    #[inline]
    pub(super) fn end(&self) -> Option<Time> {
        self.0.last().map(|last| last.time)
    }

    /// The poses on either side of `time`, and how far it is from the one to the other.
    #[inline]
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
        let mix = |a, b| to_f64(a).lerp(to_f64(b), share).as_vec3().into();
        let rotation = if a.rotation == b.rotation {
            a.rotation
        } else {
            Quat::from_array(a.rotation).slerp(Quat::from_array(b.rotation), share as f32).into()
        };
        Pose { position: mix(a.position, b.position), rotation, scale: mix(a.scale, b.scale) }
    }

    /// Like `pose_at`, with a shortcut for the end of the plan, where an object mostly thinks.
    #[inline]
    pub(super) fn pose_at_tick(&self, time: Time) -> Pose {
        match self.0.last() {
            Some(last) if last.time <= time => last.pose,
            _ => self.pose_at(time as f64),
        }
    }

    /// Cuts the plan short at `time`, which must be before its end.
    pub(super) fn stop_at(&mut self, time: Time) {
        let pose = self.pose_at(time as f64);
        self.0.truncate(self.0.partition_point(|each| each.time < time));
        self.0.push(Waypoint { time, pose });
    }

    #[inline(always)]
    pub(super) fn bounds(&self, radius: f32) -> Option<Bounds> {
        let mut points = self.0.iter().map(|each| Vec3A::from(each.pose.position));
        let first = points.next()?;
        let (min, max) = points.fold((first, first), |(min, max), it| (min.min(it), max.max(it)));
        Some(Bounds::around(min.as_dvec3(), max.as_dvec3(), radius))
    }

    /// The waypoints strictly between two times.
    #[inline]
    fn waypoints_between(&self, [from, to]: [Time; 2]) -> impl Iterator<Item = &Waypoint> {
        let later = &self.0[self.0.partition_point(|each| each.time <= from)..];
        later.iter().take_while(move |each| each.time < to)
    }

    /// The box around the part of the path between two times.
    pub(super) fn bounds_between(&self, times: [Time; 2], radius: f32) -> Bounds {
        let mut magnitude = DVec3::ZERO;
        let [start, end] = times.map(|time| {
            let (a, b, share) = self.leg(time as f64);
            let [a, b] = [a, b].map(|pose| to_f64(pose.position));
            magnitude = magnitude.max(a.abs()).max(b.abs());
            a.lerp(b, share)
        });
        let mut min = start.min(end);
        let mut max = start.max(end);
        for corner in self.waypoints_between(times) {
            min = min.min(to_f64(corner.pose.position));
            max = max.max(to_f64(corner.pose.position));
        }
        Bounds::around_part(min, max, radius, magnitude.max(min.abs()).max(max.abs()))
    }

    /// Whether a sphere of `radius` on this path touches the sweep's at some moment of its span.
    pub(super) fn meets(&self, radius: f32, sweep: &Sweep) -> bool {
        let Sweep { from_time: from, to_time: to, .. } = *sweep;
        let offset = |position: DVec3, share: f64| {
            position - to_f64(sweep.position) - to_f64(sweep.travel) * share
        };
        let position_at = |time: Time| {
            let (a, b, share) = self.leg(time as f64);
            to_f64(a.position).lerp(to_f64(b.position), share)
        };
        let corners = self.waypoints_between([from, to]).map(|each| {
            offset(to_f64(each.pose.position), (each.time - from) as f64 / (to - from) as f64)
        });
        let reach = f64::from(radius) + f64::from(sweep.radius);
        // Seen from the sweep's centre, the path is straight from corner to corner.
        let mut last = offset(position_at(from), 0.0);
        corners.chain([offset(position_at(to), 1.0)]).any(|next| {
            let start = last;
            let way = next - last;
            last = next;
            let share = -start.dot(way) / way.length_squared().max(f64::MIN_POSITIVE);
            (start + way * share.clamp(0.0, 1.0)).length_squared() <= reach * reach
        })
    }
}
