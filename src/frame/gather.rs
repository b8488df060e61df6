//! Collects the jobs of a target that are in view.
//!
//! Neighbouring states that have the same [`Order`], camera and viewport form a *segment*. Jobs are reordered
//! only within their segment.

use super::{
    IDENTITY_TRANSFORM, Order, Recording, Run, Scene, Settings, affine_of,
    batcher::{Batcher, is_mesh},
    classes::{Class, Classes},
    clusters::FEW_INSTANCES,
    culling::RunInView,
    frustum::{FourBoxes, WideFrustum},
    output::Counts,
};
use crate::{
    error::Result,
    fallible::try_push,
    handle::{Handle, Kind},
    os::prefetch::{prefetch, prefetch_ahead},
    resources::{CenteredBox, Entries, Geometry},
};

const NO_SET: u32 = u32::MAX;

/// Jobs that move together: `count` of a run's, from number `job` on.
#[derive(Clone, Copy, Default)]
pub struct Item {
    pub key: u64,
    /// An index into the recording's runs.
    pub run: u32,
    pub job: u32,
    pub count: u32,
    /// The run's row, for prefetching.
    pub row: u32,
    /// An index into the segment's sets, if the job is of one.
    pub set: u32,
}

impl Item {
    #[inline(always)]
    pub fn jobs(&self, recording: &Recording) -> Run {
        recording.runs[self.run as usize].part(self.job, self.count)
    }
}

#[inline(always)]
fn in_one_segment(recording: &Recording, a: &Settings, b: &Settings) -> bool {
    a.like == b.like
        || a.options.order == b.options.order
            && (a.options.order == Order::Recorded
                || a.options.viewport == b.options.viewport && recording.same_camera(a, b))
}

/// The instances of a small set that are in view, which are now among the output's `picked`.
pub struct PickedSet {
    pub mesh: Handle,
    /// Where they start, and the size of each, in vec4.
    pub start: u32,
    pub size: u32,
    pub count: u32,
}

/// Keeps its tables between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct Segment {
    /// The jobs that may be in view.
    pub items: Vec<Item>,
    /// Culled jobs whose pipelines are to be compiled all the same.
    pub probes: Vec<Item>,
    pub sets: Vec<PickedSet>,
}

impl Segment {
    #[inline(always)]
    pub fn set_of(&self, item: &Item) -> Option<&PickedSet> {
        self.sets.get(item.set as usize)
    }

    /// Collects the segment that starts at the run `next`, and leaves that at the run which follows.
    pub fn gather(
        &mut self,
        next: &mut u32,
        first: &Settings,
        classes: &mut Classes,
        batcher: &mut Batcher<'_, '_>,
        counts: &mut Counts,
    ) -> Result<()> {
        let Batcher { recording, target, frame, .. } = *batcher;
        self.items.clear();
        self.probes.clear();
        // So that the first job to leave the view allocates nothing.
        self.probes.try_reserve(1)?;
        self.sets.clear();
        while let Some(run) = recording.runs.get(*next as usize)
            && in_one_segment(recording, recording.settings(run.state), first)
        {
            prefetch_ahead(run);
            let whole = Item {
                key: 0,
                run: *next,
                job: 0,
                count: run.count,
                row: run.state.row,
                set: NO_SET,
            };
            *next = run.next;
            if run.extra != 0 && frame.choices.is_skipped(recording, run) {
                continue;
            }
            counts.jobs += run.count;
            let class = classes.find(recording, target, batcher.scene, run)?;
            let is_culled = match class.reach {
                Ok(reach) if run.visual.kind() == Some(Kind::Mesh) => {
                    self.cull_mesh(whole, class, reach, next, batcher, counts)?
                }
                Ok(reach) => self.cull_set(whole, class, reach, batcher, counts)?,
                Err(_) => false,
            };
            // The job of a group is still here only if it had nothing in view.
            if !is_culled && !run.visual.is(Kind::GROUP) {
                try_push(&mut self.items, whole)?;
            }
        }
        for item in &self.items {
            let run = &recording.runs[item.run as usize];
            prefetch_ahead(run);
            prefetch_ahead(recording.rows.as_ptr().wrapping_add(item.row as usize));
            classes.count(
                recording,
                batcher.scene,
                run,
                if is_mesh(run.visual) { item.count } else { 0 },
            )?;
        }
        Ok(())
    }

    /// Adds those of a run's jobs that are in view, and goes on with any plain runs from `next` on. If the run
    /// cannot be culled, it adds nothing and returns false.
    #[inline(always)]
    fn cull_mesh(
        &mut self,
        whole: Item,
        class: &Class,
        reach: f32,
        next: &mut u32,
        batcher: &mut Batcher<'_, '_>,
        counts: &mut Counts,
    ) -> Result<bool> {
        let recording = batcher.recording;
        let run = &recording.runs[whole.run as usize];
        let (carried, matrix) = batcher.split_matrix(run);
        let store = &*batcher.scene.store;
        let Some(mesh @ &Geometry { bounds: Some(bounds), .. }) = store.meshes.find(run.visual)
        else {
            return Ok(false);
        };
        let Some(frustum) = batcher.frustums.of_state(
            recording,
            recording.settings(run.state),
            matrix,
            store.clip_depth,
        ) else {
            return Ok(false);
        };
        let jobs = RunInView {
            frustum,
            recording,
            run,
            bounds: bounds.grown(reach),
            has_matrix: carried != 0,
        };
        let visible = keep_visible(&jobs, whole, &mut self.items)?;
        counts.count_culled(run.count - visible);
        if class.needs_probe(mesh) && visible == 0 {
            try_push(&mut self.probes, whole)?;
        }
        let plain =
            PlainRuns { recording, meshes: &store.meshes, class, settings: run.state.settings };
        if (reach, matrix) == (0.0, 0)
            && plain.get(*next).is_some()
            && let Some(frustum) = batcher.frustums.wide()
        {
            *next = plain.gather(*next, frustum, &mut self.items, counts)?;
        }
        Ok(true)
    }

    /// Picks the instances in view, if the job draws all of a small set where it stands. Thousands of such sets
    /// are quickest to visit here, in the host's order, which is mostly their order in memory too.
    #[inline(always)]
    fn cull_set(
        &mut self,
        whole: Item,
        class: &Class,
        reach: f32,
        batcher: &mut Batcher<'_, '_>,
        counts: &mut Counts,
    ) -> Result<bool> {
        let Batcher { recording, scene, output, frustums, .. } = batcher;
        let run = &recording.runs[whole.run as usize];
        prefetch_sets(&recording.runs[whole.run as usize..], scene);
        let is_plain = scene.instancing
            && (run.count, run.extra) == (1, 0)
            && recording.instances[run.first as usize..].starts_with(&IDENTITY_TRANSFORM);
        if is_plain
            && let Some((handle, clusters)) =
                scene.visuals.find_mut(run.visual).and_then(|each| each.as_instances())
            && (1..=FEW_INSTANCES).contains(&clusters.count())
            && let Some(mesh @ &Geometry { bounds: Some(bounds), .. }) =
                scene.store.meshes.find(handle)
            && frustums
                .of_state(
                    recording,
                    recording.settings(run.state),
                    run.state.matrix,
                    scene.store.clip_depth,
                )
                .is_some()
            && let Some(frustum) = frustums.wide()
            && let Ok(start) = u32::try_from(output.picked.len())
        {
            let count = clusters.pick_from_all(frustum, bounds.grown(reach), &mut output.picked)?;
            counts.culled_jobs += u32::from(count == 0);
            counts.culled_instances =
                counts.culled_instances.saturating_add(clusters.count() - count);
            let item = Item { set: self.sets.len() as u32, ..whole };
            try_push(
                &mut self.sets,
                PickedSet { mesh: handle, start, size: clusters.size(), count },
            )?;
            if count > 0 {
                try_push(&mut self.items, item)?;
            } else if class.needs_probe(mesh) {
                try_push(&mut self.probes, item)?;
            }
            return Ok(true);
        }
        Ok(false)
    }
}

/// A set's instances are two pointers away from its handle, so each step is asked for some runs before the next.
#[inline(always)]
fn prefetch_sets(coming: &[Run], scene: &mut Scene<'_>) {
    if let Some(later) = coming.get(10).and_then(|run| scene.visuals.find(run.visual)) {
        let start = std::ptr::from_ref(&**later).cast::<[u8; 64]>();
        (0..4).for_each(|line| prefetch(start.wrapping_add(line)));
    }
    if let Some(soon) = coming.get(4).and_then(|run| scene.visuals.find_mut(run.visual))
        && let Some((_, clusters)) = soon.as_instances()
    {
        clusters.prefetch();
    }
}

/// The runs of the naive loop: each is one job of a mesh, with no matrix in its state, and all have the same
/// settings.
struct PlainRuns<'a> {
    recording: &'a Recording,
    meshes: &'a Entries<Geometry>,
    class: &'a Class,
    settings: u32,
}

impl PlainRuns<'_> {
    /// The run with its job's bounds, if it is one of these.
    #[inline(always)]
    fn get(&self, index: u32) -> Option<(&Run, CenteredBox)> {
        let run = self.recording.runs.get(index as usize)?;
        let is_plain =
            (run.state.settings ^ self.settings) | run.state.matrix | run.extra | (run.count ^ 1)
                == 0;
        let mesh =
            self.meshes.find(run.visual).filter(|mesh| is_plain && self.class.has_probed(mesh))?;
        let instance = &self.recording.instances[run.first as usize..];
        prefetch_ahead(run);
        prefetch_ahead(instance.as_ptr());
        Some((run, mesh.bounds?.transformed(&affine_of(instance))))
    }

    /// Culls such runs from `next` on, and gives the first that is not one. It tests many before it looks at
    /// the outcome, which the processor could not predict.
    #[inline(never)]
    fn gather(
        &self,
        mut next: u32,
        frustum: &WideFrustum,
        items: &mut Vec<Item>,
        counts: &mut Counts,
    ) -> Result<u32> {
        const BATCH: usize = u32::BITS as usize;
        let mut runs = [[0; 2]; BATCH];
        let mut boxes = [CenteredBox::ORIGIN; BATCH];
        loop {
            let mut count = 0;
            while count < BATCH
                && let Some((run, bounds)) = self.get(next)
            {
                runs[count] = [next, run.state.row];
                boxes[count] = bounds;
                count += 1;
                next = run.next;
            }
            let mut visible = 0;
            for (index, four) in boxes.as_chunks().0[..count.div_ceil(4)].iter().enumerate() {
                visible |= frustum.touched(&FourBoxes::new(*four)) << (4 * index);
            }
            visible &= u32::MAX.unbounded_shr((BATCH - count) as u32);
            counts.jobs += count as u32;
            counts.count_culled(count as u32 - visible.count_ones());
            items.try_reserve(BATCH)?;
            while visible != 0 {
                let [run, row] = runs[visible.trailing_zeros() as usize];
                items.push(Item { key: 0, run, job: 0, count: 1, row, set: NO_SET });
                visible &= visible - 1;
            }
            if count < BATCH {
                return Ok(next);
            }
        }
    }
}

/// Adds the jobs of the item `whole` that are in view to `items`, and returns how many they are.
#[inline(always)]
fn keep_visible(jobs: &RunInView<'_>, whole: Item, items: &mut Vec<Item>) -> Result<u32> {
    if whole.count == 1 {
        return if jobs.is_visible(0) { try_push(items, whole).map(|()| 1) } else { Ok(0) };
    }
    let mut visible = 0;
    jobs.for_each_visible(|job, count| {
        visible += count;
        try_push(items, Item { job, count, ..whole })
    })?;
    Ok(visible)
}
