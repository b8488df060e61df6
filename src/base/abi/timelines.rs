//! Timelines: simulation at free intervals, and layers that compensate for lag.

use std::ffi::c_void;

use super::{Timeline, Visual};

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ObjectPose {
    pub position: [f32; 3],
    /// A quaternion of any length: X, Y, Z and W. With all zero, it does not turn.
    pub rotation: [f32; 4],
    /// In a plan where no waypoint gives one, it is 1, 1, 1. In any other, zero is zero. kakan gives a
    /// scale of nothing back as -0.0, which counts as given, so a plan that goes on from there keeps it.
    pub scale: [f32; 3],
}

/// One of the timed poses of a plan. Between two, an object moves and turns evenly. It holds the
/// first before them all, and the last ever after.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Waypoint {
    /// In milliseconds, like all times of a timeline.
    pub time: i64,
    pub pose: ObjectPose,
}

/// An object whose time has come. It then sleeps for good, unless it is given a `wake_time`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Think {
    pub struct_size: u32,
    pub layer: u32,
    pub timeline: Timeline,
    pub id: u64,
    /// The present tick.
    pub time: i64,
    /// When it last thought, or was spawned.
    pub last_time: i64,
    pub kind: u32,
    /// 1 if `kakan_object_wake` brought this forward. Its plan then ends here.
    pub is_early: u32,
    /// At `time`.
    pub pose: ObjectPose,
    /// A copy, aligned to 16 bytes, that lasts until the callback returns.
    pub state: *const c_void,
    pub state_size: usize,
}

/// The host's rules. It runs on the thread that advances, with that thread's floating-point words,
/// and may use the timeline's objects and queries. It must not throw.
pub type ThinkCallback = Option<unsafe extern "C" fn(think: *const Think, user: *mut c_void)>;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct TimelineDesc {
    pub struct_size: u32,
    /// The side of the cells that queries search: 32 by default. It affects only their speed, which
    /// is best at a few times the length of a usual plan.
    pub cell_size: f32,
    /// When layer 0 starts.
    pub time: i64,
    /// May be null until the first advance.
    pub callback: ThinkCallback,
    pub user: *mut c_void,
}

/// About one layer.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TimelineInfo {
    pub struct_size: u32,
    /// Of the whole timeline.
    pub layer_count: u32,
    /// Its present tick.
    pub time: i64,
    /// Those that are alive in it.
    pub objects: u32,
    /// How many of them it does not share with the layers below.
    pub copies: u32,
    /// Since it was forked.
    pub thinks: u64,
}

/// A sphere that moves evenly in a span of time. If the span is empty, it is all along its way at
/// once, as for a shot that takes no time.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TimelineQueryDesc {
    pub struct_size: u32,
    /// Only objects whose `kind` has one of these bits count. With 0, all do.
    pub kinds: u32,
    /// An object that does not count, such as the one that asks, or 0.
    pub ignored: u64,
    /// Both are in the span.
    pub from_time: i64,
    pub to_time: i64,
    /// Of its centre, at `from_time`.
    pub position: [f32; 3],
    pub radius: f32,
    /// From there to where it is at `to_time`.
    pub travel: [f32; 3],
    /// Must be 0.
    pub padding: u32,
}

/// The moment at which a query's sphere first touches an object's.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TimelineContact {
    pub id: u64,
    /// The first tick at or after the moment: the one to wake at.
    pub tick: i64,
    /// The moment itself, which may lie between ticks.
    pub time: f64,
    /// How much of its `travel` the query's sphere has covered by then, from 0 to 1.
    pub share: f64,
}

pub const OBJECT_KIND: u32 = 1;
pub const OBJECT_RADIUS: u32 = 2;
/// `visual` and `value`.
pub const OBJECT_LOOK: u32 = 4;
pub const OBJECT_WAKE_TIME: u32 = 8;
/// `waypoints`, with their count and stride.
pub const OBJECT_PLAN: u32 = 16;
/// `state` and `state_size`.
pub const OBJECT_STATE: u32 = 32;
/// The six above, and no field that a later version adds.
pub const OBJECT_ALL: u32 = 63;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ObjectDesc {
    pub struct_size: u32,
    /// `KAKAN_OBJECT_` flags: the fields that are set. The others stay as they are, and are not
    /// read. A new object starts with zeros, and with no time to wake.
    pub fields: u32,
    /// The host's own tag. Queries and draws select by its bits.
    pub kind: u32,
    /// Of the sphere that queries see. The pose's scale does not change it.
    pub radius: f32,
    /// With zero it is not drawn.
    pub visual: Visual,
    /// When it thinks next: now or later, or `INT64_MAX` for not until it is woken.
    pub wake_time: i64,
    /// 2 make a segment. With 0 it is nowhere, and is neither found nor drawn.
    pub waypoint_count: u32,
    /// `sizeof(kakan_waypoint)`.
    pub waypoint_stride: u32,
    /// One vec4 for its job, or null for 1, 1, 1, 1.
    pub value: *const f32,
    /// Their times rise, and may start in the past.
    pub waypoints: *const Waypoint,
    /// Any bytes, which layers copy as they are: so name other objects by id, not by pointer.
    pub state: *const c_void,
    pub state_size: usize,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ObjectInfo {
    pub struct_size: u32,
    /// The layer that holds this version: a lower one, for as long as it is shared.
    pub holder: u32,
    /// These five are as in `kakan_object_desc`.
    pub kind: u32,
    pub radius: f32,
    pub visual: Visual,
    pub value: [f32; 4],
    pub wake_time: i64,
    /// When it last thought, or was spawned.
    pub last_time: i64,
    pub state_size: u64,
}
