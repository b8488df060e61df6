//! What a layer shows: the objects near a volume, and those to draw.

use glam::Mat4;

use super::{
    Contact, Id, Look, Pose, Sweep, Timeline,
    layers::{Layer, Scratch},
    memory,
    object::Object,
};
use crate::{
    error::{Result, ensure},
    handle::Handle,
};

/// A visual and an id to sort by, and then the layer and the slot of the version.
pub type Drawn = (Handle, Id, u32, u32);

fn check_finite_time(time: f64) -> Result<()> {
    ensure!(time.is_finite(), InvalidValue, "time is {time}");
    Ok(())
}

/// Whether the highest of `layers` sees the version of `id` that the lowest holds.
#[inline]
fn is_visible(layers: &[Layer], id: Id) -> bool {
    layers[1..].iter().all(|each| each.store.slot(id).is_none())
}

impl Timeline {
    /// Returns `None` for an object with no plan.
    pub fn pose(&self, layer: usize, id: Id, time: f64) -> Result<Option<Pose>> {
        check_finite_time(time)?;
        let plan = &self.get(layer, id)?.0.plan;
        Ok((!plan.is_empty()).then(|| plan.pose_at(time)))
    }

    /// The objects of `kinds`, other than `ignored`, that meet the sweep, in rising order of id.
    #[inline(always)]
    pub fn query(&mut self, layer: usize, sweep: &Sweep, kinds: u32, ignored: Id) -> Result<&[Id]> {
        self.layer(layer)?;
        sweep.check()?;
        let bounds = sweep.bounds();
        let Scratch { slots, candidates, missed, found, .. } = &mut self.scratch;
        found.clear();
        for holder in 0..=layer {
            let layers = &self.layers[holder..=layer];
            let store = &layers[0].store;
            let is_found = |object: &Object| {
                object.id != ignored
                    && object.matches_kinds(kinds)
                    && is_visible(layers, object.id)
                    && object.plan.meets(object.radius, sweep)
            };
            // The usual case has no duplicates to sort out, and no pieces to refine.
            if store.space().is_all_short(&bounds, sweep.radius) {
                store.search_short(&bounds, ignored, slots)?;
                for &slot in &*slots {
                    let object = &store.objects()[slot as usize];
                    if is_found(object) {
                        memory::push(found, object.id)?;
                    }
                }
                continue;
            }
            store.search(sweep, candidates)?;
            missed.clear();
            for same in candidates.chunk_by(|a, b| a.slot == b.slot) {
                let object = &store.objects()[same[0].slot as usize];
                if is_found(object) {
                    memory::push(found, object.id)?;
                } else if same[0].is_coarse() && memory::reserve(missed, same.len()).is_ok() {
                    missed.extend(same.iter().filter(|candidate| candidate.is_coarse()));
                }
            }
            self.layers[holder].store.refine(missed, sweep.from_time);
        }
        found.sort_unstable();
        Ok(found)
    }

    /// The first contact with each object that [`Timeline::query`] finds: the earliest first, and then
    /// by id.
    pub fn contacts(
        &mut self,
        layer: usize,
        sweep: &Sweep,
        kinds: u32,
        ignored: Id,
    ) -> Result<&[Contact]> {
        let count = self.query(layer, sweep, kinds, ignored)?.len();
        self.scratch.contacts.clear();
        memory::reserve(&mut self.scratch.contacts, count)?;
        for at in 0..count {
            let contact = self.get(layer, self.scratch.found[at])?.0.first_contact(sweep);
            self.scratch.contacts.extend(contact);
        }
        let contacts = &mut self.scratch.contacts;
        contacts.sort_unstable_by(|a, b| {
            a.tick.cmp(&b.tick).then(a.share.total_cmp(&b.share)).then(a.id.cmp(&b.id))
        });
        Ok(contacts)
    }

    /// The objects of `kinds` that have a visual and a plan, by visual and then by id.
    pub fn draws(
        &mut self,
        layer: usize,
        time: f64,
        kinds: u32,
    ) -> Result<impl ExactSizeIterator<Item = (Look, Mat4)>> {
        self.layer(layer)?;
        check_finite_time(time)?;
        let drawn = &mut self.scratch.drawn;
        drawn.clear();
        for (holder, each) in self.layers[..=layer].iter().enumerate() {
            for (slot, object) in each.store.iter() {
                let is_drawn = !object.look.visual.is_null()
                    && !object.plan.is_empty()
                    && object.matches_kinds(kinds)
                    && is_visible(&self.layers[holder..=layer], object.id);
                if is_drawn {
                    memory::push(
                        drawn,
                        (object.look.visual, object.id, holder as u32, slot as u32),
                    )?;
                }
            }
        }
        drawn.sort_unstable();
        let layers = &self.layers;
        Ok(drawn.iter().map(move |&(_, _, holder, slot)| {
            let object = &layers[holder as usize].store.objects()[slot as usize];
            (object.look, object.plan.pose_at(time).matrix())
        }))
    }
}
