//! A stack of layers, each of which behaves like a whole copy of the one below, made at its fork.
//!
//! A layer holds only the versions in which it differs. Before an object changes, it is copied into
//! its layer, and into the next one up, through which all the higher ones see it.

use serde::{Deserialize, Serialize};

use super::{
    Change, Id, Time, check_time,
    object::{Object, check_not_past},
    schedule::Due,
    store::Store,
    views::Drawn,
};
use crate::error::{Error, Result, ensure, error};

const MAX_LAYERS: usize = 64;
const MAX_OBJECTS: usize = 1 << 24;

#[derive(Clone, Serialize, Deserialize)]
pub struct Layer {
    pub now: Time,
    /// Those that are alive, shared or not.
    pub objects: usize,
    /// Since the fork.
    pub thinks: u64,
    next_id: Id,
    /// Nothing up to here in the lower layers' schedules is still due in this one.
    pub(super) passed: Due,
    pub(super) store: Store,
}

impl Layer {
    fn new(now: Time, objects: usize, next_id: Id, cell_size: f32) -> Self {
        Self { now, objects, thinks: 0, next_id, passed: (now, 0), store: Store::new(cell_size) }
    }

    /// How many objects it does not share with the layers below.
    pub fn copies(&self) -> usize {
        self.store.objects().len()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Timeline {
    pub(super) layers: Vec<Layer>,
    /// Kept for its memory, so that a steady frame allocates nothing.
    #[serde(skip)]
    pub(super) drawn: Vec<Drawn>,
    /// Likewise.
    #[serde(skip)]
    pub(super) found: Vec<Id>,
}

impl Timeline {
    pub fn new(now: Time, cell_size: f32) -> Result<Self> {
        ensure!((1e-6..=1e9).contains(&cell_size), InvalidValue, "cell_size is {cell_size}");
        let layers = vec![Layer::new(check_time(now, "time")?, 0, 1, cell_size)];
        Ok(Self { layers, drawn: Vec::new(), found: Vec::new() })
    }

    pub fn layer_count(&self) -> usize {
        self.layers.len()
    }

    #[inline]
    pub fn layer(&self, layer: usize) -> Result<&Layer> {
        let top = self.layers.len() - 1;
        let missing = || error!(OutOfRange, "layer is {layer}, but the highest is {top}");
        self.layers.get(layer).ok_or_else(missing)
    }

    /// Makes `layer` a fresh fork of the one below. What it was is dropped, with all above it.
    pub fn fork(&mut self, layer: usize) -> Result<()> {
        let below = self.layers.get(layer.wrapping_sub(1));
        let below =
            below.ok_or_else(|| error!(OutOfRange, "layer is {layer}, with none below it"))?;
        ensure!(layer < MAX_LAYERS, Limit, "a timeline has at most {MAX_LAYERS} layers");
        let cell_size = below.store.index().cell_size;
        let fork = Layer::new(below.now, below.objects, below.next_id, cell_size);
        self.layers.truncate(layer);
        self.layers.push(fork);
        Ok(())
    }

    /// With all above it.
    pub fn drop_layer(&mut self, layer: usize) -> Result<()> {
        ensure!(layer > 0, OutOfRange, "layer is 0, which goes only with its timeline");
        self.layer(layer)?;
        self.layers.truncate(layer);
        Ok(())
    }

    /// The layer and the slot of the version that `layer` sees.
    fn locate(&self, layer: usize, id: Id) -> Option<(usize, usize)> {
        let mut stack = self.layers[..=layer].iter().enumerate().rev();
        let (home, slot) = stack.find_map(|(home, each)| Some((home, each.store.slot(id)?)))?;
        Some((home, slot?))
    }

    pub(super) fn find(&self, layer: usize, id: Id) -> Option<&Object> {
        self.locate(layer, id).map(|(home, slot)| &self.layers[home].store.objects()[slot])
    }

    /// Whether `layer` sees the version of `id` that `home` holds.
    #[inline]
    pub(super) fn shows(&self, layer: usize, home: usize, id: Id) -> bool {
        self.layers[home + 1..=layer].iter().all(|each| each.store.slot(id).is_none())
    }

    fn locate_living(&self, layer: usize, id: Id) -> Result<(usize, usize)> {
        self.layer(layer)?;
        self.locate(layer, id).ok_or_else(|| self.dead(layer, id))
    }

    #[cold]
    fn dead(&self, layer: usize, id: Id) -> Error {
        let has_lived = (1..self.layers[layer].next_id).contains(&id);
        let cause = if has_lived { "was killed" } else { "was never spawned" };
        error!(ObjectDead, "object {id} {cause} in layer {layer}")
    }

    /// The object, and the layer that holds this version of it.
    pub fn get(&self, layer: usize, id: Id) -> Result<(&Object, usize)> {
        let (home, slot) = self.locate_living(layer, id)?;
        Ok((&self.layers[home].store.objects()[slot], home))
    }

    /// Lets the layer above go on seeing `id` as it is now, alive or not.
    fn preserve(&mut self, layer: usize, id: Id) {
        if self.layers.get(layer + 1).is_some_and(|above| above.store.slot(id).is_none()) {
            match self.find(layer, id).cloned() {
                Some(old) => _ = self.layers[layer + 1].store.insert(old),
                None => self.layers[layer + 1].store.remove(id, true),
            }
        }
    }

    /// Gives the slot of a version that no other layer sees.
    #[inline(always)]
    pub(super) fn touch(&mut self, layer: usize, id: Id) -> Result<usize> {
        if let Some([top]) = self.layers.get(layer..)
            && let Some(Some(slot)) = top.store.slot(id)
        {
            return Ok(slot);
        }
        self.unshare(layer, id)
    }

    fn unshare(&mut self, layer: usize, id: Id) -> Result<usize> {
        let (home, slot) = self.locate_living(layer, id)?;
        self.preserve(layer, id);
        if home == layer {
            return Ok(slot);
        }
        let copy = self.layers[home].store.objects()[slot].clone();
        Ok(self.layers[layer].store.insert(copy))
    }

    pub fn spawn(&mut self, layer: usize, change: &Change<'_>) -> Result<Id> {
        let &Layer { now, objects, next_id: id, .. } = self.layer(layer)?;
        ensure!(objects < MAX_OBJECTS, Limit, "a layer holds at most {MAX_OBJECTS} objects");
        change.check(now)?;
        let mut object = Object::new(id, now);
        object.apply(change);
        self.preserve(layer, id);
        let own = &mut self.layers[layer];
        own.store.insert(object);
        (own.objects, own.next_id) = (objects + 1, id + 1);
        Ok(id)
    }

    #[inline(always)]
    pub fn change(&mut self, layer: usize, id: Id, change: &Change<'_>) -> Result<()> {
        change.check(self.layer(layer)?.now)?;
        let (slot, moves) =
            (self.touch(layer, id)?, change.plan.is_some() || change.radius.is_some());
        self.layers[layer].store.edit(slot, moves, |object| object.apply(change));
        Ok(())
    }

    /// Has the object think at `time`, unless it will by then anyway.
    pub fn wake(&mut self, layer: usize, id: Id, time: Time) -> Result<()> {
        check_not_past(time, self.layer(layer)?.now, "time")?;
        if time < self.get(layer, id)?.0.wake {
            let slot = self.touch(layer, id)?;
            let wake = |object: &mut Object| (object.wake, object.is_early) = (time, true);
            self.layers[layer].store.edit(slot, false, wake);
        }
        Ok(())
    }

    pub fn kill(&mut self, layer: usize, id: Id) -> Result<()> {
        self.locate_living(layer, id)?;
        self.preserve(layer, id);
        let hides = layer > 0 && self.locate(layer - 1, id).is_some();
        let own = &mut self.layers[layer];
        own.store.remove(id, hides);
        own.objects -= 1;
        Ok(())
    }
}
