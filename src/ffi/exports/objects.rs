//! The objects of a timeline's layers.

#![cfg_attr(not(feature = "timeline"), allow(unused))]

use std::ffi::c_void;

use super::timelines::if_built_in;
use crate::{
    abi::*,
    error::{Result, ensure, known_flags},
    ffi::{
        args::{self, Out},
        guard::{arithmetic_guarded, guarded},
    },
    handle::Handle,
};
#[cfg(feature = "timeline")]
use crate::{
    context::timelines::{self, pose_record},
    timeline::{self, Change, Look, Plan, Pose},
};

/// Plans of these lengths are read into memory that the timeline keeps. A shorter one needs none, and
/// the memory of a longer one is not worth keeping.
const KEPT_PLANS: std::ops::RangeInclusive<u32> = 3..=4096;

/// Hands the change to `work`, since it borrows its plan from here.
#[cfg(feature = "timeline")]
#[inline(always)]
unsafe fn with_change<R>(
    timeline: &mut timeline::Timeline,
    desc: *const ObjectDesc,
    work: impl FnOnce(&mut timeline::Timeline, &Change<'_>) -> Result<R>,
) -> Result<R> {
    let desc = args::desc(desc, "desc")?;
    let fields = known_flags(desc.fields, OBJECT_ALL, "fields")?;
    let is_segment = fields & OBJECT_PLAN != 0
        && desc.waypoint_count == 2
        && desc.waypoint_stride as usize == size_of::<Waypoint>()
        && !desc.waypoints.is_null();
    if is_segment {
        // Most plans are one segment, and code that knows the length is much faster.
        let read = |at: usize| waypoint_of(desc.waypoints.add(at).read_unaligned());
        let mut plan = [read(0), read(1)];
        timeline::validate_waypoints(&mut plan)?;
        return work(timeline, &change_of(&desc, Some(&plan))?);
    }
    if fields & OBJECT_PLAN == 0 {
        return work(timeline, &change_of(&desc, None)?);
    }
    let mut plan = Plan::default();
    let is_kept = KEPT_PLANS.contains(&desc.waypoint_count);
    if is_kept {
        timeline.swap_spare_plan(&mut plan);
    }
    read_plan(desc.waypoints, desc.waypoint_count, desc.waypoint_stride, &mut plan)?;
    let result = work(timeline, &change_of(&desc, Some(plan.waypoints()))?);
    if is_kept {
        timeline.swap_spare_plan(&mut plan);
    }
    result
}

#[cfg(feature = "timeline")]
#[inline(always)]
unsafe fn change_of<'a>(
    desc: &ObjectDesc,
    plan: Option<&'a [timeline::Waypoint]>,
) -> Result<Change<'a>> {
    let has = |field: u32| desc.fields & field != 0;
    let state = if has(OBJECT_STATE) {
        Some(args::bytes(desc.state, desc.state_size, "state")?)
    } else {
        None
    };
    Ok(Change {
        kind: has(OBJECT_KIND).then_some(desc.kind),
        radius: has(OBJECT_RADIUS).then_some(desc.radius),
        wake: has(OBJECT_WAKE_TIME).then_some(desc.wake_time),
        look: has(OBJECT_LOOK).then(|| Look {
            visual: Handle(desc.visual.id),
            value: args::vector(desc.value).map_or([1.0; 4], Into::into),
        }),
        plan,
        state,
    })
}

#[cfg(feature = "timeline")]
#[inline(always)]
fn waypoint_of(given: Waypoint) -> timeline::Waypoint {
    let Waypoint { time, pose: ObjectPose { position, rotation, scale } } = given;
    timeline::Waypoint { time, pose: Pose { position, rotation, scale } }
}

#[cfg(feature = "timeline")]
unsafe fn read_plan(
    waypoints: *const Waypoint,
    count: u32,
    stride: u32,
    plan: &mut Plan,
) -> Result<()> {
    let given = args::items(waypoints, count, stride, "waypoints")?;
    if stride as usize == size_of::<Waypoint>() {
        // Waypoints of this version's size are read directly, with no copy to pad or truncate them.
        plan.fill((0..given.len()).map(|at| Ok(waypoint_of(waypoints.add(at).read_unaligned()))))
    } else {
        plan.fill(given.map(|each| each.map(waypoint_of)))
    }
}

/// Adds an object to a layer. Ids count from 1, and a layer goes on from the one below at its fork,
/// so the same history gives the same ids. `id` may be null.
///
/// Thread: as `kakan_timeline_create`. Errors: IN_THE_PAST, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_object_spawn(
    timeline: Timeline,
    layer: u32,
    desc: *const ObjectDesc,
    id: *mut u64,
) -> Status {
    if_built_in!(arithmetic_guarded(|| {
        timelines::with(Handle(timeline.id), |timeline| {
            Out::optional(id).write(with_change(timeline, desc, |timeline, change| {
                timeline.spawn(layer as usize, change)
            })?);
            Ok(())
        })
    }))
}

/// Touches an object, and sets any of its fields. No other layer sees the change.
///
/// Thread: as `kakan_timeline_create`. Errors: OBJECT_DEAD, IN_THE_PAST, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_object_set(
    timeline: Timeline,
    layer: u32,
    id: u64,
    desc: *const ObjectDesc,
) -> Status {
    if_built_in!(arithmetic_guarded(|| {
        timelines::with(Handle(timeline.id), |timeline| {
            with_change(
                timeline,
                desc,
                #[inline(always)]
                |timeline, change| timeline.change(layer as usize, id, change),
            )
        })
    }))
}

/// Has an object think at `time`, which may be the present tick, unless it is due by then anyway.
/// It is first brought to that tick: it gives up the rest of its plan, and the time that it chose.
///
/// Thread: as `kakan_timeline_create`. Errors: OBJECT_DEAD, IN_THE_PAST.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_object_wake(timeline: Timeline, layer: u32, id: u64, time: i64) -> Status {
    if_built_in!(arithmetic_guarded(|| {
        timelines::with(Handle(timeline.id), |timeline| timeline.wake(layer as usize, id, time))
    }))
}

/// Takes an object out of a layer. A think may kill its own.
///
/// Thread: as `kakan_timeline_create`. Errors: OBJECT_DEAD.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_object_kill(timeline: Timeline, layer: u32, id: u64) -> Status {
    if_built_in!(arithmetic_guarded(|| {
        timelines::with(Handle(timeline.id), |timeline| timeline.kill(layer as usize, id))
    }))
}

/// Gives an object's fields. Set `struct_size` first. Like all reading, it copies no object.
///
/// Thread: as `kakan_timeline_create`. Errors: OBJECT_DEAD.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_object_get_info(
    timeline: Timeline,
    layer: u32,
    id: u64,
    info: *mut ObjectInfo,
) -> Status {
    if_built_in!(guarded(0, || {
        timelines::with(Handle(timeline.id), |timeline| {
            let (object, holder) = timeline.get(layer as usize, id)?;
            Out::record(info, "info")?.write(ObjectInfo {
                struct_size: 0,
                holder: holder as u32,
                kind: object.kind,
                radius: object.radius,
                visual: Visual { id: object.look.visual.0 },
                value: object.look.value,
                wake_time: object.wake,
                last_time: object.last_time,
                state_size: object.state.len() as u64,
            });
            Ok(())
        })
    }))
}

/// Gives the pose that an object's plan has for `time`, which may lie between ticks.
///
/// Thread: as `kakan_timeline_create`. Errors: OBJECT_DEAD; EMPTY if it has no plan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_object_get_pose(
    timeline: Timeline,
    layer: u32,
    id: u64,
    time: f64,
    pose: *mut ObjectPose,
) -> Status {
    if_built_in!(arithmetic_guarded(|| {
        let out = Out::new(pose, "pose")?;
        let pose = timelines::with(Handle(timeline.id), |timeline| {
            timeline.pose(layer as usize, id, time)
        })?;
        Ok(out.write_if_some(pose.map(pose_record)))
    }))
}

/// Gives an object's plan as it stands, with defaults filled in and rotations of unit length. `count`
/// gets how many waypoints it has, and `waypoints` the first `capacity` of them. `stride` is
/// `sizeof(kakan_waypoint)`.
///
/// Thread: as `kakan_timeline_create`. Errors: OBJECT_DEAD.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_object_read_plan(
    timeline: Timeline,
    layer: u32,
    id: u64,
    waypoints: *mut Waypoint,
    capacity: u32,
    stride: u32,
    count: *mut u32,
) -> Status {
    if_built_in!(guarded(0, || {
        timelines::with(Handle(timeline.id), |timeline| {
            let plan = timeline.get(layer as usize, id)?.0.plan.waypoints();
            let room = Out::items(waypoints, capacity, stride, "waypoints")?;
            Out::new(count, "count")?.write(plan.len() as u32);
            for (out, each) in room.zip(plan) {
                out.write(Waypoint { time: each.time, pose: pose_record(each.pose) });
            }
            Ok(())
        })
    }))
}

/// Copies an object's state. `size` gets its size, and may be null.
///
/// Thread: as `kakan_timeline_create`. Errors: OBJECT_DEAD; OUT_OF_RANGE if `capacity` is too small.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_object_read_state(
    timeline: Timeline,
    layer: u32,
    id: u64,
    state: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> Status {
    if_built_in!(guarded(0, || {
        timelines::with(Handle(timeline.id), |timeline| {
            let held = &timeline.get(layer as usize, id)?.0.state;
            let needed = held.len();
            ensure!(
                needed <= capacity,
                OutOfRange,
                "capacity is {capacity}, but object {id} has {needed} bytes"
            );
            args::bytes_mut(state, needed, "state")?.copy_from_slice(held);
            Out::optional(size).write(needed);
            Ok(())
        })
    }))
}
