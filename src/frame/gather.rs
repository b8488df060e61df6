//! Collects the jobs of a target that are in view.
//!
//! Neighbouring states that have the same [`Order`], camera and viewport form a *segment*. Jobs are reordered
//! only within their segment.

use super::{
    IDENTITY_TRANSFORM, Order, Recording, Run, Settings, State,
    batcher::{Batcher, is_mesh},
    classes::{Class, Classes},
    culling::RunInView,
    output::Counts,
    plain_runs::PlainRuns,
};
use crate::{
    error::Result,
    fallible::try_push,
    handle::{Handle, Kind},
    os::prefetch::prefetch_ahead,
    resources::Geometry,
};

const NO_SET: u32 = u32::MAX;

/// Jobs that move together: `count` of a run's, from number `job` on.
#[derive(Clone, Copy, Default)]
pub struct Item {
    /// What the items are sorted by. Until that is worked out, it is the run's visual.
    pub key: u64,
    /// An index into the recording's runs.
    pub run: u32,
    pub job: u32,
    pub count: u32,
    /// The run's settings and row. With these and the visual, most items are sorted with no look at their runs.
    pub settings: u32,
    pub row: u32,
    /// An index into the segment's sets, if the job is of one. Otherwise [`NO_SET`] less the level of detail.
    pub set: u32,
}

impl Item {
    #[inline(always)]
    pub fn whole(index: u32, run: &Run) -> Self {
        let State { settings, row, .. } = run.state;
        Self { key: run.visual.0, run: index, job: 0, count: run.count, settings, row, set: NO_SET }
    }

    /// For jobs of a mesh.
    pub fn at_level(self, level: u8) -> Self {
        Self { set: NO_SET - u32::from(level), ..self }
    }

    pub fn level(&self) -> u8 {
        u8::try_from(NO_SET - self.set).unwrap_or(0)
    }

    /// The run's state, without its matrix.
    #[inline(always)]
    pub fn state(&self) -> State {
        State { settings: self.settings, matrix: 0, row: self.row }
    }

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
    pub start: usize,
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
    /// Whether any of the items is of a mesh with coarser forms.
    pub has_detail: bool,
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
        let Batcher { recording, target, frame, lighting, .. } = *batcher;
        let is_casting = lighting.casting.is_some();
        self.items.clear();
        self.probes.clear();
        // So that the first job to leave the view allocates nothing.
        self.probes.try_reserve(1)?;
        self.sets.clear();
        self.has_detail = false;

        while let Some(run) = recording.runs.get(*next as usize)
            && (is_casting || in_one_segment(recording, recording.settings(run.state), first))
        {
            prefetch_ahead(run);
            let whole = Item::whole(*next, run);
            *next = run.next;
            if (run.extra != 0 && frame.choices.is_skipped(recording, run))
                || (is_casting && !lighting.casts(recording, run))
            {
                continue;
            }
            counts.jobs += run.count;
            let class = classes.find(recording, target, batcher.scene, run)?;
            if let Some(Some(bounds)) = recording.piece_bounds.get(whole.run as usize)
                && batcher.excludes_piece(run, class, *bounds)
            {
                counts.count_culled(1);
                continue;
            }
            let is_culled = match class.reach {
                _ if !recording.is_plain(run) => false,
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
        for (at, item) in self.items.iter().enumerate() {
            self.prefetch_row(at + 16, recording);
            let mesh_jobs = if is_mesh(Handle(item.key)) { item.count } else { 0 };
            classes.count(recording, batcher.scene, item.state(), mesh_jobs)?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn prefetch_row(&self, item: usize, recording: &Recording) {
        if let Some(item) = self.items.get(item) {
            recording.prefetch_row(item.row);
        }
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
            && plain.has(*next)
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
        let is_plain = scene.instancing
            && !class.is_numbered
            && (run.count, run.extra) == (1, 0)
            && recording.instances[run.first as usize..].starts_with(&IDENTITY_TRANSFORM);
        if is_plain
            && let Some(set) = scene.small_sets.get(run.visual, scene.visuals)?
            && let Some(mesh @ &Geometry { bounds: Some(bounds), .. }) =
                scene.store.meshes.find(set.mesh)
            && mesh.detail().is_none()
            && frustums
                .of_state(
                    recording,
                    recording.settings(run.state),
                    run.state.matrix,
                    scene.store.clip_depth,
                )
                .is_some()
            && let Some(frustum) = frustums.wide()
        {
            let start = output.picked.len();
            let count = scene.small_sets.pick_visible(
                run.visual,
                bounds.grown(reach),
                frustum,
                &mut output.picked,
            )?;
            counts.culled_jobs += u32::from(count == 0);
            counts.culled_instances = counts.culled_instances.saturating_add(set.count - count);
            let item = Item { set: self.sets.len() as u32, ..whole };
            try_push(&mut self.sets, PickedSet { mesh: set.mesh, start, size: set.size, count })?;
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
