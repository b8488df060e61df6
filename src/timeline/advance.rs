//! The scheduler. It hands out one turn at a time, so the rules run with no borrow of the timeline.

use super::{
    Pose, Time, Timeline, memory,
    object::{Object, check_not_past},
    schedule::Due,
};
use crate::{
    error::{Result, ensure},
    os::float,
};

/// A tick may have this many thinks for each object that was alive when it began, and some spare.
/// A count for each object would miss a chain in which each spawns the next.
const THINKS_PER_OBJECT: usize = 16;
const SPARE_THINKS: usize = 1 << 16;
/// Room for a state of a megabyte or so is kept from one advance to the next.
const KEPT_STATE_WORDS: usize = 1 << 14;

pub struct Advance {
    layer: usize,
    to: Time,
    /// The tick of the last turn. `thinks_left` says how many more turns that tick may have.
    tick: Option<Time>,
    thinks_left: usize,
}

/// An object that is to think now. Afterwards it sleeps until woken, unless it is given a wake time.
pub struct Turn<'a> {
    pub object: &'a Object,
    /// A copy of the object's state, which stays in place until the next turn, since the think may change
    /// or kill its own object.
    pub state: &'a [u8],
    pub time: Time,
    pub last_time: Time,
    pub is_early: bool,
    pub pose: &'a Pose,
}

impl Timeline {
    pub fn advance(&self, layer: usize, to: Time) -> Result<Advance> {
        check_not_past(to, self.layer(layer)?.now, "time")?;
        Ok(Advance { layer, to, tick: None, thinks_left: 0 })
    }

    /// The first object that is due up to `to`, in the layer's own schedule or a lower one.
    #[inline]
    fn first_due(&mut self, layer: usize, to: Time) -> Option<Due> {
        let own = self.layers[layer].store.first_due().filter(|due| due.0 <= to);
        if layer == 0 {
            return own;
        }
        loop {
            let passed = self.layers[layer].passed;
            let lower = self.layers[..layer].iter();
            let first = lower.filter_map(|each| each.store.schedule().first_after(passed)).min();
            let is_next = |due: &Due| due.0 <= to && own.is_none_or(|own| *due < own);
            let Some((time, id)) = first.filter(is_next) else { return own };
            if self.find(layer, id).is_some_and(|object| object.wake == time) {
                return Some((time, id));
            }
            self.layers[layer].passed = (time, id);
        }
    }

    /// Returns `None` once the layer has reached its time. No layer may be forked or dropped until then.
    /// The usual turn does no floating-point arithmetic, so this needs no guard, and sets up its own for the rest.
    #[inline(always)]
    pub fn next_turn(&mut self, advance: &mut Advance) -> Result<Option<Turn<'_>>> {
        let Advance { layer, to, .. } = *advance;
        let Some((time, id)) = self.first_due(layer, to) else {
            self.layers[layer].now = to;
            memory::free_if_oversized(&mut self.scratch.state, KEPT_STATE_WORDS);
            return Ok(None);
        };
        if advance.tick.replace(time) != Some(time) {
            advance.thinks_left = SPARE_THINKS + THINKS_PER_OBJECT * self.layers[layer].objects;
        }
        ensure!(
            advance.thinks_left > 0,
            EndlessWake,
            "objects wake one another without end at {time} ms; object {id} would be next"
        );
        advance.thinks_left -= 1;

        self.layers[layer].store.prefetch();
        let slot = match self.own_slot(layer, id) {
            Some(slot) => slot,
            None => float::arithmetic(|| self.touch(layer, id))?,
        };
        let own = &mut self.layers[layer];
        let &Object { last_time, is_early, ref state, .. } = &own.store.objects()[slot];
        let size = state.len();
        let copy = &mut self.scratch.state;
        memory::pad_to(copy, size.div_ceil(size_of::<u128>()), 0)?;
        let copy = &mut bytemuck::cast_slice_mut(copy)[..size];
        copy.copy_from_slice(state);
        if is_early {
            float::arithmetic(|| own.store.cut_plan(slot, time))?;
        }
        own.store.start_think(slot, time);
        own.now = time;
        own.thinks += 1;
        let object = &own.store.objects()[slot];
        let pose = match object.plan.final_pose(time) {
            Some(pose) => pose,
            None => {
                self.scratch.pose.insert(float::arithmetic(|| object.plan.pose_at(time as f64)))
            }
        };
        Ok(Some(Turn { object, state: copy, time, last_time, is_early, pose }))
    }
}
