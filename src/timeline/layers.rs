//! A stack of layers, each of which behaves like a whole copy of the one below, made at its fork.
//!
//! A layer holds only the versions in which it differs. Before an object changes, it is copied into
//! its layer, and into the next one up, through which all the higher ones see it. Such a copy
//! changes nothing that a layer sees, so it stays if the change then runs out of memory.

use serde::{Deserialize, Serialize};

use super::{
    Change, Contact, Id, Plan, Pose, Time, check_time, memory,
    object::{Object, check_not_past},
    schedule::Due,
    space::Candidate,
    store::Store,
    views::Drawn,
};
use crate::error::{Error, Result, ensure, error};

const MAX_LAYERS: usize = 64;
const MAX_OBJECTS: usize = 1 << 24;

#[derive(Clone, Serialize, Deserialize)]
pub struct Layer {
    pub now: Time,
    /// How many objects are alive, shared or not.
    pub objects: usize,
    /// How many thinks have run since the fork.
    pub thinks: u64,
    next_id: Id,
    /// The lower layers' schedules have nothing up to this entry that is still due in this layer.
    pub(super) passed: Due,
    pub(super) store: Store,
}

impl Layer {
    fn new(now: Time, objects: usize, next_id: Id, cell_size: f32) -> Self {
        Self { now, objects, thinks: 0, next_id, passed: (now, 0), store: Store::new(cell_size) }
    }

    /// How many objects the layer does not share with the layers below.
    pub fn copies(&self) -> usize {
        self.store.objects().len()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Timeline {
    pub(super) layers: Vec<Layer>,
    #[serde(skip)]
    pub(super) scratch: Scratch,
}

/// Buffers that are kept for their memory, so that a steady frame allocates nothing.
#[derive(Clone, Default)]
pub(super) struct Scratch {
    pub drawn: Vec<Drawn>,
    pub slots: Vec<u32>,
    pub candidates: Vec<Candidate>,
    pub missed: Vec<Candidate>,
    pub found: Vec<Id>,
    pub contacts: Vec<Contact>,
    /// The thinking object's state, aligned for any type of the host's.
    pub state: Vec<u128>,
    /// The thinking object's pose, if that is none of its waypoints.
    pub pose: Option<Pose>,
    plan: Plan,
}

impl Timeline {
    pub fn new(now: Time, cell_size: f32) -> Result<Self> {
        ensure!((1e-6..=1e9).contains(&cell_size), InvalidValue, "cell_size is {cell_size}");
        let layers = vec![Layer::new(check_time(now, "time")?, 0, 1, cell_size)];
        Ok(Self { layers, scratch: Scratch::default() })
    }

    /// Swaps `plan` with a spare one, whose memory is reused to read the host's long plans.
    pub fn swap_spare_plan(&mut self, plan: &mut Plan) {
        std::mem::swap(&mut self.scratch.plan, plan);
    }

    /// Frees the scratch buffers that have become too large now that objects have gone.
    fn shrink_scratch(&mut self) {
        let versions = self.layers.iter().map(Layer::copies).sum();
        let pieces: usize = self.layers.iter().map(|each| each.store.space().piece_count()).sum();
        let Scratch { drawn, slots, candidates, missed, found, contacts, .. } = &mut self.scratch;
        memory::free_if_oversized(drawn, versions);
        memory::free_if_oversized(found, versions);
        memory::free_if_oversized(slots, versions);
        memory::free_if_oversized(contacts, versions);
        memory::free_if_oversized(candidates, versions + pieces);
        memory::free_if_oversized(missed, versions + pieces);
    }

    pub fn layer_count(&self) -> usize {
        self.layers.len()
    }

    #[inline(always)]
    pub fn layer(&self, layer: usize) -> Result<&Layer> {
        self.layers.get(layer).ok_or_else(|| self.layer_error(layer))
    }

    #[cold]
    fn layer_error(&self, layer: usize) -> Error {
        error!(OutOfRange, "layer is {layer}, but the highest is {}", self.layers.len() - 1)
    }

    /// Makes `layer` a fresh fork of the one below. The old `layer` is dropped, with all above it.
    pub fn fork(&mut self, layer: usize) -> Result<()> {
        let below = self.layers.get(layer.wrapping_sub(1));
        let below =
            below.ok_or_else(|| error!(OutOfRange, "layer is {layer}, with none below it"))?;
        ensure!(layer < MAX_LAYERS, Limit, "a timeline has at most {MAX_LAYERS} layers");
        let cell_size = below.store.space().cell_size;
        let fork = Layer::new(below.now, below.objects, below.next_id, cell_size);
        let more = usize::from(layer == self.layers.len());
        memory::reserve(&mut self.layers, more)?;
        self.layers.truncate(layer);
        self.layers.push(fork);
        self.shrink_scratch();
        Ok(())
    }

    /// Drops `layer` and all the layers above it.
    pub fn drop_layer(&mut self, layer: usize) -> Result<()> {
        ensure!(layer > 0, OutOfRange, "layer is 0, which goes only with its timeline");
        self.layer(layer)?;
        self.layers.truncate(layer);
        self.shrink_scratch();
        Ok(())
    }

    /// The layer and the slot of the version that `layer` sees.
    fn locate(&self, layer: usize, id: Id) -> Option<(usize, usize)> {
        let mut stack = self.layers[..=layer].iter().enumerate().rev();
        let (holder, slot) =
            stack.find_map(|(holder, each)| Some((holder, each.store.slot(id)?)))?;
        Some((holder, slot?))
    }

    pub(super) fn find(&self, layer: usize, id: Id) -> Option<&Object> {
        self.locate(layer, id).map(|(holder, slot)| &self.layers[holder].store.objects()[slot])
    }

    fn locate_living(&self, layer: usize, id: Id) -> Result<(usize, usize)> {
        self.layer(layer)?;
        self.locate(layer, id).ok_or_else(|| self.dead_error(layer, id))
    }

    #[cold]
    fn dead_error(&self, layer: usize, id: Id) -> Error {
        let has_lived = (1..self.layers[layer].next_id).contains(&id);
        let cause = if has_lived { "was killed" } else { "was never spawned" };
        error!(ObjectDead, "object {id} {cause} in layer {layer}")
    }

    /// The object, and the layer that holds this version of it.
    pub fn get(&self, layer: usize, id: Id) -> Result<(&Object, usize)> {
        let (holder, slot) = self.locate_living(layer, id)?;
        Ok((&self.layers[holder].store.objects()[slot], holder))
    }

    /// Lets the layer above go on seeing `id` as it is now, alive or not.
    fn copy_up(&mut self, layer: usize, id: Id) -> Result<()> {
        if self.layers.get(layer + 1).is_some_and(|above| above.store.slot(id).is_none()) {
            match self.find(layer, id).map(Object::try_clone) {
                Some(old) => _ = self.layers[layer + 1].store.insert(old?)?,
                None => self.layers[layer + 1].store.hide(id)?,
            }
        }
        Ok(())
    }

    /// Copy on write: returns the slot of a version of `id` that no other layer sees.
    #[inline(always)]
    pub(super) fn touch(&mut self, layer: usize, id: Id) -> Result<usize> {
        self.own_slot(layer, id).map_or_else(|| self.unshare(layer, id), Ok)
    }

    /// The slot of `id` if `layer` is the highest and has a version of its own.
    #[inline(always)]
    pub(super) fn own_slot(&self, layer: usize, id: Id) -> Option<usize> {
        let [top] = self.layers.get(layer..)? else { return None };
        top.store.slot(id)?
    }

    fn unshare(&mut self, layer: usize, id: Id) -> Result<usize> {
        let (holder, slot) = self.locate_living(layer, id)?;
        self.copy_up(layer, id)?;
        if holder == layer {
            return Ok(slot);
        }
        let copy = self.layers[holder].store.objects()[slot].try_clone()?;
        self.layers[layer].store.insert(copy)
    }

    pub fn spawn(&mut self, layer: usize, change: &Change<'_>) -> Result<Id> {
        let &Layer { now, objects, next_id: id, .. } = self.layer(layer)?;
        ensure!(objects < MAX_OBJECTS, Limit, "a layer holds at most {MAX_OBJECTS} objects");
        change.check(now)?;
        let object = Object::new(id, now, change)?;
        self.copy_up(layer, id)?;
        let own = &mut self.layers[layer];
        own.store.insert(object)?;
        own.objects = objects + 1;
        own.next_id = id + 1;
        Ok(id)
    }

    #[inline(always)]
    pub fn change(&mut self, layer: usize, id: Id, change: &Change<'_>) -> Result<()> {
        change.check(self.layer(layer)?.now)?;
        let slot = self.touch(layer, id)?;
        self.layers[layer].store.change(slot, change)
    }

    /// Has the object think at `time`, unless it will by then anyway.
    pub fn wake(&mut self, layer: usize, id: Id, time: Time) -> Result<()> {
        check_not_past(time, self.layer(layer)?.now, "time")?;
        if time < self.get(layer, id)?.0.wake {
            let slot = self.touch(layer, id)?;
            self.layers[layer].store.wake_early(slot, time)?;
        }
        Ok(())
    }

    pub fn kill(&mut self, layer: usize, id: Id) -> Result<()> {
        self.locate_living(layer, id)?;
        self.copy_up(layer, id)?;
        if layer > 0 && self.locate(layer - 1, id).is_some() {
            self.layers[layer].store.hide(id)?;
        } else {
            self.layers[layer].store.remove(id);
        }
        self.layers[layer].objects -= 1;
        // The layer above has nothing left to hide. Its tombstones would otherwise pile up.
        if let Some(above) = self.layers.get_mut(layer + 1)
            && above.store.slot(id) == Some(None)
        {
            above.store.remove(id);
        }
        self.shrink_scratch();
        Ok(())
    }
}
