//! The versions of objects that one layer holds itself, by id, by wake time and by place.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use slab::Slab;

use super::{Id, NEVER, Time, index::Index, object::Object};

/// Objects think in this order, which owes nothing to layers or to how an advance was split.
pub type Due = (Time, Id);

#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Saved", into = "Saved")]
pub struct Store {
    /// `None` hides what a lower layer has under that id.
    slots: FxHashMap<Id, Option<u32>>,
    objects: Slab<Object>,
    schedule: BTreeSet<Due>,
    index: Index,
}

impl Store {
    pub fn new(cell_size: f32) -> Self {
        let (slots, objects, schedule) = Default::default();
        Self { slots, objects, schedule, index: Index::new(cell_size) }
    }

    pub fn objects(&self) -> &Slab<Object> {
        &self.objects
    }

    pub fn schedule(&self) -> &BTreeSet<Due> {
        &self.schedule
    }

    pub fn index(&self) -> &Index {
        &self.index
    }

    /// `None` leaves the answer to the layers below.
    pub fn slot(&self, id: Id) -> Option<Option<usize>> {
        self.slots.get(&id).map(|slot| slot.map(|slot| slot as usize))
    }

    /// There is no version of this id here yet.
    pub fn insert(&mut self, object: Object) -> usize {
        let slot = self.objects.vacant_key();
        self.slots.insert(object.id, Some(slot as u32));
        self.schedule.extend(due(&object));
        self.index.set(slot, object.plan.bounds(object.radius));
        self.objects.insert(object)
    }

    /// Drops the version that is here, if any. With `hides`, none from below shows in its place.
    pub fn remove(&mut self, id: Id, hides: bool) {
        let old = if hides { self.slots.insert(id, None) } else { self.slots.remove(&id) };
        if let Some(Some(slot)) = old {
            let object = self.objects.remove(slot as usize);
            self.schedule.remove(&(object.wake, id));
            self.index.set(slot as usize, None);
        }
    }

    /// `moves` says whether `edit` may change the plan or the radius.
    pub fn edit(&mut self, slot: usize, moves: bool, edit: impl FnOnce(&mut Object)) {
        let object = &mut self.objects[slot];
        let before = due(object);
        edit(object);
        if due(object) != before {
            before.inspect(|before| _ = self.schedule.remove(before));
            self.schedule.extend(due(object));
        }
        if moves {
            self.index.set(slot, object.plan.bounds(object.radius));
        }
    }
}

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
