//! One version of an object, and a change to it.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Id, NEVER, Plan, Time, Waypoint, check_radius, check_time, memory};
use crate::{
    error::{Error, Result, ensure, error},
    handle::Handle,
    os::prefetch::prefetch,
};

const MAX_STATE_BYTES: usize = 1 << 24;
const CACHE_LINE: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Look {
    pub visual: Handle,
    pub value: [f32; 4],
}

/// One version of an object. The layout fills exactly four cache lines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[repr(C, align(64))]
pub struct Object {
    pub id: Id,
    pub kind: u32,
    pub radius: f32,
    pub wake: Time,
    /// Whether `wake` was brought forward from the time that the object chose.
    pub is_early: bool,
    /// When the object last thought, or was spawned.
    pub last_time: Time,
    pub look: Look,
    pub plan: Plan,
    /// The host's bytes. A small state is stored inline, like a short plan, which saves a think a cache
    /// miss.
    pub state: SmallVec<[u8; 64]>,
}

/// New values for an object's fields. A field that is `None` stays as it is.
#[derive(Default)]
pub struct Change<'a> {
    pub kind: Option<u32>,
    pub radius: Option<f32>,
    pub wake: Option<Time>,
    pub look: Option<Look>,
    /// These have passed [`validate_waypoints`](super::validate_waypoints).
    pub plan: Option<&'a [Waypoint]>,
    pub state: Option<&'a [u8]>,
}

#[inline(always)]
pub(super) fn check_not_past(time: Time, now: Time, field: &str) -> Result<()> {
    #[cold]
    #[inline(never)]
    fn refuse(time: Time, now: Time, field: &str) -> Error {
        error!(InThePast, "{field} is {time} ms, but the layer is at {now} ms already")
    }
    if time < now {
        return Err(refuse(time, now, field));
    }
    check_time(time, field).map(drop)
}

impl Change<'_> {
    #[inline(always)]
    pub(super) fn check(&self, now: Time) -> Result<()> {
        let size = self.state.map_or(0, <[u8]>::len);
        ensure!(size <= MAX_STATE_BYTES, Limit, "state_size is {size}, over the limit of 16 MiB");
        if let Some(radius) = self.radius {
            check_radius(radius)?;
        }
        match self.wake {
            None | Some(NEVER) => Ok(()),
            Some(wake) => check_not_past(wake, now, "wake_time"),
        }
    }
}

impl Object {
    pub(super) fn new(id: Id, now: Time, change: &Change<'_>) -> Result<Self> {
        let wake = change.wake.unwrap_or(NEVER);
        let mut object = Self { id, wake, last_time: now, ..Self::default() };
        object.reserve_for(change)?;
        object.apply(change);
        Ok(object)
    }

    pub(super) fn try_clone(&self) -> Result<Self> {
        let mut copy = Self { plan: Plan::default(), state: SmallVec::new(), ..*self };
        copy.plan.reserve_for(self.plan.waypoints())?;
        copy.plan.copy_from(self.plan.waypoints());
        memory::reserve_total(&mut copy.state, self.state.len())?;
        copy.state.extend_from_slice(&self.state);
        Ok(copy)
    }

    #[inline(always)]
    pub(super) fn reserve_for(&mut self, change: &Change<'_>) -> Result<()> {
        if let Some(plan) = change.plan {
            self.plan.reserve_for(plan)?;
        }
        memory::reserve_total(&mut self.state, change.state.map_or(0, <[u8]>::len))
    }

    /// Call `reserve_for` first. The wake time is left to the store, which has the schedule.
    #[inline(always)]
    pub(super) fn apply(&mut self, change: &Change<'_>) {
        self.kind = change.kind.unwrap_or(self.kind);
        self.radius = change.radius.unwrap_or(self.radius);
        if let Some(look) = change.look {
            self.look = look;
        }
        if let Some(plan) = change.plan {
            self.plan.copy_from(plan);
        }
        if let Some(state) = change.state {
            memory::overwrite(&mut self.state, state);
        }
    }

    /// Starts to load the object, without what it has on the heap.
    #[inline(always)]
    pub(super) fn prefetch(&self) {
        self.prefetch_plan();
        prefetch((&raw const *self).wrapping_byte_add(3 * CACHE_LINE));
    }

    /// Like [`Object::prefetch`], for just what a query reads.
    #[inline(always)]
    pub(super) fn prefetch_plan(&self) {
        for line in 0..3 {
            prefetch((&raw const *self).wrapping_byte_add(line * CACHE_LINE));
        }
    }

    /// Starts to load a plan or a state that is too large to lie in the object.
    #[inline(always)]
    pub(super) fn prefetch_heap(&self) {
        prefetch(self.plan.waypoints().as_ptr());
        prefetch(self.state.as_ptr());
    }

    /// A `kinds` mask of 0 matches every kind.
    pub(super) fn matches_kinds(&self, kinds: u32) -> bool {
        kinds == 0 || self.kind & kinds != 0
    }
}
