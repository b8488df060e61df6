//! The versions of objects that one layer holds itself, by id, by wake time and by place.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use slab::Slab;

use super::{
    Id, NEVER,
    index::Index,
    object::Object,
    schedule::{Due, Entry, Schedule},
};

#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Saved", into = "Saved")]
pub struct Store {
    /// `None` hides what a lower layer has under that id.
    slots: FxHashMap<Id, Option<u32>>,
    /// The id and the slot of the object that was last found due, whose think names it again.
    current: Option<(Id, usize)>,
    objects: Slab<Object>,
    schedule: Schedule,
    index: Index,
}

impl Store {
    pub fn new(cell_size: f32) -> Self {
        let (slots, objects, schedule) = Default::default();
        Self { slots, current: None, objects, schedule, index: Index::new(cell_size) }
    }

    pub fn objects(&self) -> &Slab<Object> {
        &self.objects
    }

    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    pub fn index(&self) -> &Index {
        &self.index
    }

    /// `None` leaves the answer to the layers below.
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

    /// Reads the objects that are due first, so that their waits for memory overlap. Gives the last.
    pub fn warm(&self) -> Option<Due> {
        let soonest = self.schedule.soonest();
        soonest.clone().for_each(|entry| self.objects[entry.slot].warm());
        soonest.clone().for_each(|entry| self.index.warm(entry.slot));
        soonest.last().map(|entry| entry.due)
    }

    /// There is no version of this id here yet.
    pub fn insert(&mut self, object: Object) -> usize {
        let slot = self.objects.vacant_key();
        self.slots.insert(object.id, Some(slot as u32));
        due(&object).inspect(|&due| self.schedule.insert(due, slot));
        self.index.set(slot, object.plan.bounds(object.radius));
        self.objects.insert(object)
    }

    /// Drops the version that is here, if any. With `hides`, none from below shows in its place.
    pub fn remove(&mut self, id: Id, hides: bool) {
        self.current = None;
        let old = if hides { self.slots.insert(id, None) } else { self.slots.remove(&id) };
        if let Some(Some(slot)) = old {
            let object = self.objects.remove(slot as usize);
            due(&object).inspect(|&due| self.schedule.remove(due));
            self.index.set(slot as usize, None);
        }
    }

    /// `moves` says whether `edit` may change the plan or the radius.
    #[inline(always)]
    pub fn edit(&mut self, slot: usize, moves: bool, edit: impl FnOnce(&mut Object)) {
        let object = &mut self.objects[slot];
        let before = due(object);
        edit(object);
        if due(object) != before {
            before.inspect(|&before| self.schedule.remove(before));
            due(object).inspect(|&after| self.schedule.insert(after, slot));
        }
        if moves {
            self.index.set(slot, object.plan.bounds(object.radius));
        }
    }
}

#[inline]
fn due(object: &Object) -> Option<Due> {
    (object.wake != NEVER).then_some((object.wake, object.id))
}

/// All else follows from this.
#[derive(Serialize, Deserialize)]
struct Saved {
    cell_size: f32,
    objects: Vec<Object>,
    hidden: Vec<Id>,
}

impl From<Store> for Saved {
    fn from(Store { slots, objects, index, .. }: Store) -> Self {
        Self {
            cell_size: index.cell_size,
            objects: objects.into_iter().map(|(_, object)| object).collect(),
            hidden: slots.into_iter().filter(|each| each.1.is_none()).map(|each| each.0).collect(),
        }
    }
}

impl From<Saved> for Store {
    fn from(saved: Saved) -> Self {
        let mut store = Self::new(saved.cell_size);
        saved.objects.into_iter().for_each(|object| _ = store.insert(object));
        saved.hidden.into_iter().for_each(|id| store.remove(id, true));
        store
    }
}
