//! Draws a set of instances of a mesh that has coarser forms, with a draw for each form.

use std::ops::Range;

use glam::Affine3A;

use super::{Choice, Chooser, Gauge, LEVEL_BITS, Sphere, Thresholds};
use crate::{
    error::Result,
    frame::{
        Clusters, Instances, Part, Run, Scene, Source, View, assemblies::is_sortable,
        batcher::Batcher, bind::Request, bound::Bound, classes::Class, numbering::index_bits,
        output::Output,
    },
    handle::Handle,
    resources::Geometry,
};

/// Adds draws of some of a set's instances.
struct SetDraws<'a> {
    bound: Bound,
    mesh: &'a Geometry,
    clusters: &'a Clusters,
    wanted: Range<u32>,
    instancing: bool,
    output: &'a mut Output,
}

impl SetDraws<'_> {
    fn set_level(&mut self, level: u8, instances: usize) {
        if let Some(elements) = self.mesh.elements_at(level) {
            self.bound.set_elements(elements);
        }
        self.output.detail.count_drawn(self.mesh, level, instances);
    }

    /// Copies these instances into the frame's instance data.
    fn add(&mut self, level: u8, numbers: impl ExactSizeIterator<Item = u32>) -> Result<()> {
        let count = numbers.len();
        self.set_level(level, count);
        let size = self.bound.instance_size as usize;
        let picked = &mut self.output.picked;
        let start = picked.len();
        picked.try_reserve(count * size)?;
        for index in numbers {
            picked.extend_from_slice(self.clusters.items(index..index + 1));
            if self.bound.inputs.index_at.is_some() {
                picked.push(index_bits(index - self.wanted.start));
            }
        }
        self.output.move_indices(start, &self.bound);
        let each = if self.instancing { count } else { 1 };
        for at in (0..count).step_by(each) {
            self.output.start_draw(&self.bound.draw, size as u32)?;
            self.output.add_picked(start + at * size, each as u32, size as u32)?;
            self.bound.draw.keeps_state = self.instancing;
        }
        Ok(())
    }

    /// Keeps the host's order, for a draw wherever the level changes.
    fn add_in_order(&mut self, choice: &Choice, order: &mut Vec<u32>) -> Result<()> {
        order.clear();
        order.try_reserve(choice.count() as usize)?;
        for (level, numbers) in choice.groups() {
            // A set has at most 1 GiB, so its numbers leave room for this.
            order.extend(numbers.iter().map(|index| index << LEVEL_BITS | u32::from(level)));
        }
        order.sort_unstable();
        let level_of = |key: &u32| (key % (1 << LEVEL_BITS)) as u8;
        order.chunk_by(|a, b| level_of(a) == level_of(b)).try_for_each(|keys| {
            self.add(level_of(&keys[0]), keys.iter().map(|key| key >> LEVEL_BITS))
        })
    }
}

impl Batcher<'_, '_> {
    /// The visual's mesh and the job's gauge, if it is a set whose mesh has coarser forms.
    #[inline(never)]
    pub(in crate::frame) fn detailed_set(&mut self, job: &Run) -> Option<(Handle, Gauge)> {
        let (mesh, _) = self.scene.visuals.find(job.visual)?.as_instances()?;
        self.scene.store.meshes.find(mesh)?.detail()?;
        let transform = Affine3A::from_mat4(self.recording.job(job, 0).0);
        Some((mesh, self.gauge(job.state)?.inside(transform)))
    }

    #[inline(never)]
    pub(in crate::frame) fn add_detailed_set(
        &mut self,
        job: &Run,
        class: &Class,
        (mesh, gauge): (Handle, Gauge),
        request: Request<'_>,
        view: &View,
    ) -> Result<()> {
        self.binder.forget();
        let Self { scene, output, frustums, assemblies, .. } = self;
        let Scene { store, visuals, device, instancing, .. } = &mut **scene;
        let visual = visuals.get_mut(job.visual)?;
        visual.prepare(*device, view)?;
        let Some(Part { instances: Some(kept), .. }) = visual.part(0) else { return Ok(()) };
        let geometry = store.meshes.get(mesh)?;
        let (Some(clusters), Some(bounds)) = (kept.clusters, geometry.bounds) else {
            return Ok(());
        };
        let frustum = frustums.of_matrix(&view.clip_from_local, store.clip_depth);
        let wanted = kept.instances;
        let chooser = Chooser {
            clusters,
            wanted: wanted.clone(),
            gauge,
            sphere: Sphere::around(bounds),
            thresholds: Thresholds::of(geometry),
            culling: frustum.zip(class.reach.ok().map(|reach| bounds.grown(reach))),
        };
        let request = Request {
            geometry: Source::Mesh(mesh),
            value_count: Some(kept.value_count),
            ..request
        };

        // The set's own buffer has no room for indices.
        let common = chooser.common_level().filter(|_| *instancing && !class.is_numbered);
        let choice = &mut assemblies.choice;
        if common.is_none() {
            chooser.choose(choice)?;
            output.detail.measured += choice.measured;
            let culled = &mut output.counts.culled_instances;
            *culled = culled.saturating_add(wanted.len() as u32 - choice.count());
            if choice.count() == 0 {
                output.counts.culled_jobs += 1;
                if class.needs_probe(geometry) {
                    request.probe(store, *device, &mut output.plan);
                }
                return Ok(());
            }
        }
        let Some(bound) = request.bind(store, *device, &mut output.plan)? else { return Ok(()) };
        let mesh = store.meshes.get(mesh)?;
        let mut draws = SetDraws { bound, mesh, clusters, wanted, instancing: *instancing, output };
        if let Some(level) = common {
            let count = draws.wanted.len() as u32;
            let instances = Instances { buffer: Some(kept.buffer), first: draws.wanted.start };
            draws.set_level(level, count as usize);
            draws.output.counts.instances += count;
            draws.output.push_draw(&draws.bound.draw, instances, count)
        } else if request.lighting.casting.is_some()
            || is_sortable(&request.settings.options.raster, request.pass)
        {
            choice
                .groups()
                .try_for_each(|(level, numbers)| draws.add(level, numbers.iter().copied()))
        } else {
            draws.add_in_order(choice, &mut assemblies.set_order)
        }
    }
}
