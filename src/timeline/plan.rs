//! Where an object is at any moment.

use glam::{DVec3, Mat4, Quat, Vec3, Vec3A, Vec4};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Time, bounds::Bounds, check_finite, check_radius, check_time, memory};
use crate::error::{Error, Result, ensure, error};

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
        if time <= last {
            return Err(order_error(time, last));
        }
        check_finite(self.pose.position.into(), "position")?;
        let rotation = Vec4::from(self.pose.rotation);
        let rotation = if rotation == Vec4::ZERO { Vec4::W } else { normalized(rotation)? };
        check_finite(self.pose.scale.into(), "scale")?;
        Ok(Self { time, pose: Pose { rotation: rotation.into(), ..self.pose } })
    }
}

#[cold]
fn order_error(time: Time, last: Time) -> Error {
    error!(InvalidValue, "time is {time}, which is not after {last}")
}

fn normalized(rotation: Vec4) -> Result<Vec4> {
    ensure!(rotation.is_finite(), InvalidValue, "rotation is {:?}", rotation.to_array());
    Ok(rotation.as_dvec4().normalize().as_vec4())
}

#[cold]
fn about_waypoint(error: Error, index: usize) -> Error {
    error.about(format_args!("waypoints[{index}]"))
}

/// Checks the host's waypoints, and fills in their defaults. If none gives a scale, it is 1 throughout.
#[inline(always)]
pub fn validate_waypoints(waypoints: &mut [Waypoint]) -> Result<()> {
    let mut last = Time::MIN;
    let mut gives_scale = false;
    for (index, waypoint) in waypoints.iter_mut().enumerate() {
        *waypoint = waypoint.validated(last).map_err(|error| about_waypoint(error, index))?;
        last = waypoint.time;
        gives_scale |= waypoint.pose.gives_scale();
    }
    if !gives_scale {
        for waypoint in waypoints {
            waypoint.pose.scale = [1.0; 3];
        }
    }
    Ok(())
}

/// The box around a sphere that follows the waypoints, if there are any.
#[inline(always)]
pub(super) fn bounds_of(waypoints: &[Waypoint], radius: f32) -> Option<Bounds> {
    let mut points = waypoints.iter().map(|each| Vec3A::from(each.pose.position));
    let first = points.next()?;
    let (min, max) = points.fold((first, first), |(min, max), it| (min.min(it), max.max(it)));
    Some(Bounds::around(min, max, radius))
}

/// No sum or square of floats overflows in doubles.
#[inline]
pub(super) fn to_f64(vector: [f32; 3]) -> DVec3 {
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
    #[inline(always)]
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
        let start = Vec3A::from(self.position);
        Bounds::around(start, start + Vec3A::from(self.travel), self.radius)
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
    /// Replaces the waypoints with the host's, as [`validate_waypoints`] leaves them.
    pub fn fill(&mut self, given: impl ExactSizeIterator<Item = Result<Waypoint>>) -> Result<()> {
        let count = given.len();
        ensure!(
            count <= MAX_WAYPOINTS,
            Limit,
            "waypoint_count is {count}, over the limit of {MAX_WAYPOINTS}"
        );
        self.0.clear();
        memory::reserve_total(&mut self.0, count)?;
        for waypoint in given {
            self.0.push(waypoint?);
        }
        validate_waypoints(&mut self.0)
    }

    #[inline(always)]
    pub(super) fn reserve_for(&mut self, waypoints: &[Waypoint]) -> Result<()> {
        memory::reserve_total(&mut self.0, waypoints.len())
    }

    /// Call `reserve_for` first.
    #[inline(always)]
    pub(super) fn copy_from(&mut self, waypoints: &[Waypoint]) {
        // A segment is handed on by value, so that one which was just read can stay in registers.
        match (waypoints, &mut self.0[..]) {
            (&[from, to], [held_from, held_to]) => (*held_from, *held_to) = (from, to),
            (&[from, to], _) => memory::overwrite(&mut self.0, &[from, to]),
            _ => memory::overwrite(&mut self.0, waypoints),
        }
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

    #[inline(always)]
    pub(super) fn position_at(&self, time: Time) -> DVec3 {
        if let [a, b] = &self.0[..] {
            // A segment needs no search, and no branch on whether the time lies within it.
            let share = (time.max(a.time).min(b.time) - a.time) as f64 / (b.time - a.time) as f64;
            return to_f64(a.pose.position).lerp(to_f64(b.pose.position), share);
        }
        let (a, b, share) = self.leg(time as f64);
        to_f64(a.position).lerp(to_f64(b.position), share)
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

    /// The pose at `time` if the plan is over by then, as it mostly is when its object thinks.
    #[inline(always)]
    pub(super) fn final_pose(&self, time: Time) -> Option<&Pose> {
        self.0.last().filter(|last| last.time <= time).map(|last| &last.pose)
    }

    /// Cuts the plan short at `time`, which must be before its end.
    pub(super) fn stop_at(&mut self, time: Time) {
        let pose = self.pose_at(time as f64);
        self.0.truncate(self.0.partition_point(|each| each.time < time));
        self.0.push(Waypoint { time, pose });
    }

    /// The waypoints strictly between two times.
    #[inline]
    pub(super) fn waypoints_between(
        &self,
        [from, to]: [Time; 2],
    ) -> impl Iterator<Item = &Waypoint> {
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
}
