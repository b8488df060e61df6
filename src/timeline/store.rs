//! The versions of objects that one layer holds itself, by id, by wake time and by place.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize, Serializer};

use super::{
    Change, Id, NEVER, Sweep, Time,
    bounds::Bounds,
    memory::{self, Slots},
    object::Object,
    schedule::{Due, Entry, Schedule},
    space::{Candidate, Space},
};
use crate::error::{Error, Result};

/// A store that has never been larger than this many objects keeps its memory.
const SMALL_STORE: usize = 4096;
const READ_AHEAD: usize = 256;

#[derive(Clone, Deserialize)]
#[serde(try_from = "Saved<Object>")]
pub struct Store {
    /// The slot of each id. `None` is a tombstone, which hides what a lower layer has under that id.
    slots: FxHashMap<Id, Option<u32>>,
    /// The id and slot of the object that was last found due, cached since its think looks it up again.
    current: Option<(Id, usize)>,
    /// The slot that `prefetch` last started on.
    prefetched: usize,
    /// A vacant slot holds an object with the id 0.
    objects: Slots<Object>,
    schedule: Schedule,
    space: Space,
    /// The greatest size that `shrink_after_peak` has seen since it last shrank.
    peak: usize,
}

impl Store {
    pub fn new(cell_size: f32) -> Self {
        Self {
            slots: FxHashMap::default(),
            current: None,
            prefetched: 0,
            objects: Slots::default(),
            schedule: Schedule::default(),
            space: Space::new(cell_size),
            peak: 0,
        }
    }

    pub fn objects(&self) -> &Slots<Object> {
        &self.objects
    }

    /// The objects, with their slots.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &Object)> {
        self.objects.all().iter().enumerate().filter(|(_, object)| object.id != 0)
    }

    fn hidden(&self) -> impl Iterator<Item = Id> {
        self.slots.iter().filter(|(_, slot)| slot.is_none()).map(|(&id, _)| id)
    }

    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    pub fn space(&self) -> &Space {
        &self.space
    }

    /// `None` leaves the answer to the layers below, and `Some(None)` is a tombstone.
    #[inline(always)]
    pub fn slot(&self, id: Id) -> Option<Option<usize>> {
        match self.current {
            Some((current, slot)) if current == id => Some(Some(slot)),
            _ => self.slots.get(&id).map(|slot| slot.map(|slot| slot as usize)),
        }
    }

    #[inline]
    pub fn first_due(&mut self) -> Option<Due> {
        let &Entry { due, slot } = self.schedule.first()?;
        self.current = Some((due.1, slot));
        Some(due)
    }

    /// Starts to load what the next thinks will need, while this one runs. An object and its place say
    /// where the rest is, so they come one think earlier.
    #[inline(always)]
    pub fn prefetch(&mut self) {
        if let Some(object) = self.objects.all().get(self.prefetched) {
            object.prefetch_heap();
            self.space.prefetch_cell(self.prefetched);
        }
        if let Some(&Entry { slot, .. }) = self.schedule.ahead(2) {
            self.objects[slot].prefetch();
            self.space.prefetch_place(slot);
            self.prefetched = slot;
        }
    }

    /// Replaces `found` with the slots of [`Space::search_short`]. `ignored` may be left out.
    #[inline(always)]
    pub fn search_short(&self, bounds: &Bounds, ignored: Id, found: &mut Vec<u32>) -> Result<()> {
        // An object that asks about its own way always finds itself.
        let own = self.current.filter(|current| current.0 == ignored);
        let own = own.map_or(u32::MAX, |(_, slot)| slot as u32);
        found.clear();
        self.space.search_short(
            bounds,
            #[inline(always)]
            |slot| {
                self.objects[slot as usize].prefetch_plan();
                memory::push(found, slot)?;
                found.truncate(found.len() - usize::from(slot == own));
                Ok(())
            },
        )
    }

    /// As [`Space::search`].
    #[inline]
    pub fn search(&self, sweep: &Sweep, found: &mut Vec<Candidate>) -> Result<()> {
        self.space.search(sweep, self.objects.len(), found)?;
        if found.len() > 1 {
            // All candidates are loaded before any is tested, so that their cache misses overlap.
            for candidate in found.iter().take(READ_AHEAD) {
                self.objects[candidate.slot as usize].prefetch_plan();
            }
        }
        Ok(())
    }

    /// As [`Space::refine`].
    #[inline]
    pub fn refine(&mut self, missed: &[Candidate], time: Time) {
        self.space.refine(missed, time, |slot| {
            let object = &self.objects[slot as usize];
            (&object.plan, object.radius)
        });
    }

    /// The store must not have a version of this id yet.
    pub fn insert(&mut self, object: Object) -> Result<usize> {
        self.objects.reserve(1)?;
        self.register(self.objects.next_slot(), &object)?;
        Ok(self.objects.insert(object))
    }

    /// Lets the object that will be in `slot` be found by id, by wake time and by place.
    fn register(&mut self, slot: usize, object: &Object) -> Result<()> {
        memory::reserve_key(&mut self.slots)?;
        if object.wake != NEVER {
            self.schedule.reserve()?;
        }
        self.space.set(slot, object.plan.waypoints(), object.radius)?;
        self.slots.insert(object.id, Some(slot as u32));
        if object.wake != NEVER {
            self.schedule.insert((object.wake, object.id), slot);
        }
        Ok(())
    }

    /// Drops the version that is here, if any, and leaves the id to the layers below.
    pub fn remove(&mut self, id: Id) {
        let slot = self.slots.remove(&id).flatten();
        self.vacate(slot);
    }

    /// Drops the version that is here, if any, and leaves a tombstone that hides those below.
    pub fn hide(&mut self, id: Id) -> Result<()> {
        if let Some(slot) = self.slots.get_mut(&id).map(Option::take) {
            self.vacate(slot);
        } else {
            memory::reserve_key(&mut self.slots)?;
            self.slots.insert(id, None);
        }
        Ok(())
    }

    fn vacate(&mut self, slot: Option<u32>) {
        self.current = None;
        if let Some(slot) = slot.map(|slot| slot as usize) {
            self.set_wake(slot, NEVER, false);
            self.space.remove(slot);
            self.objects.remove(slot);
        }
        self.shrink_after_peak();
    }

    /// The schedule must have room for one more entry, unless `wake` is `NEVER`.
    #[inline(always)]
    fn set_wake(&mut self, slot: usize, wake: Time, is_early: bool) {
        let object = &mut self.objects[slot];
        if object.wake != wake {
            if object.wake != NEVER {
                self.schedule.remove((object.wake, object.id));
            }
            if wake != NEVER {
                self.schedule.insert((wake, object.id), slot);
            }
        }
        object.wake = wake;
        object.is_early = is_early;
    }

    /// Applies a change. This may rebuild the store, which moves objects to other slots.
    #[inline(always)]
    pub fn change(&mut self, slot: usize, change: &Change<'_>) -> Result<()> {
        let object = &mut self.objects[slot];
        object.reserve_for(change)?;
        if change.wake.is_some_and(|wake| wake != NEVER) {
            self.schedule.reserve()?;
        }
        let radius = change.radius.unwrap_or(object.radius);
        if change.plan.is_some() || radius != object.radius {
            self.space.set(slot, change.plan.unwrap_or_else(|| object.plan.waypoints()), radius)?;
        }
        if let Some(wake) = change.wake {
            self.set_wake(slot, wake, false);
        }
        self.objects[slot].apply(change);
        self.shrink_after_peak();
        Ok(())
    }

    pub fn wake_early(&mut self, slot: usize, time: Time) -> Result<()> {
        self.schedule.reserve()?;
        self.set_wake(slot, time, true);
        Ok(())
    }

    /// Has an object that thinks early give up the rest of its plan.
    pub fn cut_plan(&mut self, slot: usize, time: Time) -> Result<()> {
        let object = &mut self.objects[slot];
        if object.plan.end().is_some_and(|end| end > time) {
            // The plan's pieces no longer hold once it is cut short, but the box around all of it does.
            self.space.set(slot, object.plan.waypoints(), object.radius)?;
            object.plan.stop_at(time);
        }
        Ok(())
    }

    /// Takes an object off the schedule for its think at `time`.
    #[inline(always)]
    pub fn start_think(&mut self, slot: usize, time: Time) {
        self.objects[slot].last_time = time;
        self.set_wake(slot, NEVER, false);
    }

    /// Builds the store anew once it is down to a quarter of its peak, which gives the memory back, and
    /// keeps the cost of drawing in proportion to the objects that are left.
    #[inline(always)]
    fn shrink_after_peak(&mut self) {
        // An id or a piece takes about an eighth of an object's memory.
        let size = self.objects.len() + (self.slots.len() + self.space.piece_count()) / 8;
        self.peak = self.peak.max(size);
        if self.peak > SMALL_STORE && size < self.peak / 4 {
            // If memory is too short to rebuild, the next try comes when the store is down to a quarter
            // again.
            _ = self.rebuild();
            self.peak = size;
        }
    }

    #[cold]
    fn rebuild(&mut self) -> Result<()> {
        let mut new = Self::new(self.space.cell_size);
        new.objects.reserve(self.objects.len())?;
        for (slot, (_, object)) in self.iter().enumerate() {
            new.register(slot, object)?;
        }
        self.hidden().try_for_each(|id| new.hide(id))?;
        let old = std::mem::replace(self, new);
        for object in old.objects.into_all().into_iter().filter(|object| object.id != 0) {
            self.objects.insert(object);
        }
        Ok(())
    }
}

/// The serialised form of a store. The schedule and the spatial index are rebuilt from it.
#[derive(Serialize, Deserialize)]
struct Saved<O> {
    cell_size: f32,
    objects: Vec<O>,
    hidden: Vec<Id>,
}

impl Serialize for Store {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let objects = self.iter().map(|(_, object)| object).collect();
        let hidden = self.hidden().collect();
        Saved { cell_size: self.space.cell_size, objects, hidden }.serialize(to)
    }
}

impl TryFrom<Saved<Object>> for Store {
    type Error = Error;

    fn try_from(saved: Saved<Object>) -> Result<Self> {
        let mut store = Self::new(saved.cell_size);
        for object in saved.objects {
            store.insert(object)?;
        }
        saved.hidden.into_iter().try_for_each(|id| store.hide(id))?;
        Ok(store)
    }
}
