//! Gives the plain jobs of a mesh their level of detail.
//!
//! This is a pass of its own over what culling has left, so the loops of other jobs know nothing of it.

use super::{LEVEL_BITS, Sphere, Thresholds};
use crate::{
    error::Result,
    fallible::try_push,
    frame::{
        Pass, Recording, affine_of,
        assemblies::is_sortable,
        batcher::Batcher,
        classes::Classes,
        gather::{Item, Segment},
        output::Counts,
    },
    handle::Handle,
};

impl Segment {
    /// Splits the items where the level changes, and leaves out the jobs that are too small. `spare` is scratch.
    #[inline(never)]
    pub fn choose_detail(
        &mut self,
        spare: &mut Vec<Item>,
        classes: &Classes,
        batcher: &mut Batcher<'_, '_>,
        counts: &mut Counts,
    ) -> Result<()> {
        let recording = batcher.recording;
        let has_detail = |item: &Item| {
            let mesh = batcher.scene.store.meshes.find(Handle(item.key));
            mesh.is_some_and(|mesh| mesh.detail().is_some())
        };
        if !self.items.iter().any(has_detail) {
            return Ok(());
        }
        self.has_detail = true;
        spare.clear();
        for item in &self.items {
            let run = &recording.runs[item.run as usize];
            let mesh = batcher.scene.store.meshes.find(run.visual);
            let is_whole = recording.is_plain(run) && recording.excerpt(run) == Default::default();
            let bounds = mesh
                .filter(|mesh| is_whole && mesh.detail().is_some())
                .and_then(|mesh| mesh.bounds);
            let Some(mut gauge) = bounds.and_then(|_| batcher.gauge(run.job(item.job).state))
            else {
                try_push(spare, *item)?;
                continue;
            };
            let sphere = bounds.map_or(Sphere::POINT, Sphere::around);
            let first = spare.len();
            for job in item.job..item.job + item.count {
                if run.matrix_step != 0 {
                    gauge = batcher.gauge(run.job(job).state).unwrap_or(gauge);
                }
                let mesh = batcher.scene.store.meshes.get(run.visual)?;
                let transform =
                    affine_of(&recording.instances[(run.first + job * run.size) as usize..]);
                let Some(level) =
                    Thresholds::of(mesh).level(gauge.size(sphere.transformed(&transform)))
                else {
                    counts.count_culled(1);
                    if classes.of(run.state).needs_probe(mesh) {
                        try_push(&mut self.probes, *item)?;
                    }
                    continue;
                };
                batcher.output.detail.count_drawn(mesh, level, 1);
                match spare[first..].last_mut() {
                    Some(last) if (last.level(), last.job + last.count) == (level, job) => {
                        last.count += 1
                    }
                    _ => try_push(spare, Item { job, count: 1, ..*item }.at_level(level))?,
                }
            }
            batcher.output.detail.measured += u64::from(item.count);
        }
        std::mem::swap(&mut self.items, spare);
        Ok(())
    }

    /// For jobs in their recorded order. Sets keys that keep that order, except among neighbouring jobs of one mesh
    /// and settings where the depth test decides what shows.
    pub fn key_by_stretch(&mut self, recording: &Recording, pass: &Pass) {
        let mut stretch = 0;
        let mut last = None;
        for item in &mut self.items {
            let raster = &recording.settings(item.state()).options.raster;
            let own = Some((item.key, item.settings)).filter(|_| is_sortable(raster, pass));
            stretch += u64::from(own.is_none() || own != last);
            last = own;
            item.key = stretch;
        }
    }

    /// Makes items with equal keys sort by their level.
    pub fn add_level_to_keys(&mut self) {
        for item in &mut self.items {
            item.key = item.key << LEVEL_BITS | u64::from(item.level());
        }
    }
}
