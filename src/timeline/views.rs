//! What a layer shows: the objects near a volume, and those to draw.

use glam::Mat4;

use super::{Id, Look, Pose, Sweep, Timeline};
use crate::{
    error::{Result, ensure},
    handle::Handle,
};

/// A visual and an id to sort by, and then the layer and the slot of the version.
pub type Drawn = (Handle, Id, u32, u32);

fn check_moment(time: f64) -> Result<()> {
    ensure!(time.is_finite(), InvalidValue, "time is {time}");
    Ok(())
}

impl Timeline {
    /// `None` for an object with no plan.
    pub fn pose(&self, layer: usize, id: Id, time: f64) -> Result<Option<Pose>> {
        check_moment(time)?;
        let plan = &self.get(layer, id)?.0.plan;
        Ok((!plan.is_empty()).then(|| plan.pose_at(time)))
    }

    /// The objects of `kinds`, other than `ignored`, that meet the sweep, in rising order of id.
    pub fn query(&mut self, layer: usize, sweep: &Sweep, kinds: u32, ignored: Id) -> Result<&[Id]> {
        self.layer(layer).and(sweep.check())?;
        let (bounds, mut found) = (sweep.bounds(), std::mem::take(&mut self.found));
        found.clear();
        for (home, each) in self.layers[..=layer].iter().enumerate() {
            each.store.index().near(&bounds, |slot| {
                let object = &each.store.objects()[slot];
                let is_found = object.id != ignored
                    && object.is_of(kinds)
                    && self.shows(layer, home, object.id)
                    && object.plan.meets(object.radius, sweep)
                    && object.plan.bounds(object.radius).is_some_and(|it| it.overlaps(&bounds));
                if is_found {
                    found.push(object.id);
                }
            });
        }
        found.sort_unstable();
        self.found = found;
        Ok(&self.found)
    }

    /// The objects of `kinds` that have a visual and a plan, by visual and then by id.
    pub fn draws(
        &mut self,
        layer: usize,
        time: f64,
        kinds: u32,
    ) -> Result<impl ExactSizeIterator<Item = (Look, Mat4)>> {
        self.layer(layer).and(check_moment(time))?;
        let mut drawn = std::mem::take(&mut self.drawn);
        drawn.clear();
        for (home, each) in self.layers[..=layer].iter().enumerate() {
            for (slot, object) in each.store.objects() {
                let is_drawn = !object.look.visual.is_null()
                    && !object.plan.is_empty()
                    && object.is_of(kinds)
                    && self.shows(layer, home, object.id);
                if is_drawn {
                    drawn.push((object.look.visual, object.id, home as u32, slot as u32));
                }
            }
        }
        drawn.sort_unstable();
        self.drawn = drawn;
        let layers = &self.layers;
        Ok(self.drawn.iter().map(move |&(_, _, home, slot)| {
            let object = &layers[home as usize].store.objects()[slot as usize];
            (object.look, object.plan.pose_at(time).matrix())
        }))
    }
}
