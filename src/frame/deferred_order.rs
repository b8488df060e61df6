//! Where a frame's deferred jobs stand in the planner's order, and which of them cannot wait.
//!
//! Deferring must not change what a job draws. Jobs that are drawn at once may sample a texture whose
//! deferred jobs have not run yet, which is the point of deferring. But if a later target of the same frame
//! draws over what deferred jobs sample or draw, as when two views take turns with one shadow map, there
//! is no later moment at which they could run. Those stay in the frame.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Order, Recording, Run, Target, Write,
    check::cycle_error,
    order::{Access, Sorter},
};
use crate::{
    abi::{self, Rect},
    error::Result,
    fallible::try_push,
    handle::{Handle, Kind},
    os::heap,
    resources::{Level, has_pixels, intersect, union},
};

/// A target that has deferred jobs.
pub struct Placed {
    pub recording: usize,
    pub index: usize,
    pub can_wait: bool,
}

/// What either the deferred draws of a target or its other ones touch.
#[derive(Default)]
struct Footprint {
    writes: Vec<Write>,
    /// Each with whether it is sampled as it was before the frame.
    reads: Vec<(Handle, bool)>,
}

struct Parts {
    deferred: Footprint,
    at_once: Footprint,
    has_deferred_jobs: bool,
    is_entangled: bool,
}

impl Parts {
    fn of(recording: &Recording, target: &Target) -> Result<Self> {
        let is_deferred = |run: &Run| recording.extra(run).scheduling.is_deferred();
        let footprint = |wanted: bool| -> Result<Footprint> {
            let runs = recording
                .runs_of(target)
                .filter(|run| is_deferred(run) == wanted && run.visual.kind() != Some(Kind::Task));
            let only_clears =
                !wanted && target.has(abi::TARGET_CLEAR_ALWAYS) && !recording.defers_draws(target);
            if target.has(abi::TARGET_WARM_UP) || (runs.clone().next().is_none() && !only_clears) {
                return Ok(Footprint::default());
            }
            let sampled = recording.sampled_by(runs.clone())?;
            Ok(Footprint {
                writes: recording.writes(target, runs).collect(),
                reads: sampled.iter().map(|used| (used.texture, used.previous_frame)).collect(),
            })
        };
        heap::check_room()?;
        let has_deferred_jobs = recording.runs_of(target).any(is_deferred);
        let is_entangled = has_deferred_jobs && recording.is_entangled(target)?;
        Ok(Self {
            deferred: footprint(true)?,
            at_once: footprint(false)?,
            has_deferred_jobs,
            is_entangled,
        })
    }
}

/// How many of the runs before it a run is compared with, so that the cost stays in proportion. Runs that
/// overlap are mostly neighbours, or cover the whole target.
const COMPARED_RUNS: usize = 256;

impl Recording {
    /// Whether a job that is drawn at once may have to cover a deferred one.
    fn is_entangled(&self, target: &Target) -> Result<bool> {
        let mut earlier: Vec<(bool, Rect)> = Vec::new();
        for run in self.runs_of(target).filter(|run| run.visual.kind() != Some(Kind::Task)) {
            let is_deferred = self.extra(run).scheduling.is_deferred();
            let area = self.area_of([run].into_iter());
            let order = self.settings(run.state).options.order;
            let may_come_first = !matches!(order, Order::Recorded | Order::Free);
            let is_in_the_way = |&(is_other_deferred, other_area): &(bool, Rect)| {
                is_other_deferred != is_deferred && has_pixels(intersect(area, other_area))
            };
            if (!is_deferred || may_come_first)
                && earlier.iter().rev().take(COMPARED_RUNS).any(is_in_the_way)
            {
                return Ok(true);
            }
            if earlier.last() != Some(&(is_deferred, area)) {
                try_push(&mut earlier, (is_deferred, area))?;
            }
        }
        Ok(false)
    }

    fn defers_draws(&self, target: &Target) -> bool {
        self.runs_of(target).any(|run| {
            self.extra(run).scheduling.is_deferred() && run.visual.kind() != Some(Kind::Task)
        })
    }
}

/// What the targets that come later, and stay in the frame, do.
#[derive(Default)]
struct Later {
    written: FxHashSet<Handle>,
    /// For each picture, the area around all its writes, and whether each was as a scratch depth.
    areas: FxHashMap<(Handle, Level), (Rect, bool)>,
    /// By deferred jobs that stay.
    read: FxHashSet<Handle>,
}

impl Later {
    fn add_writes(&mut self, writes: &[Write]) -> Result<()> {
        self.written.try_reserve(writes.len())?;
        self.areas.try_reserve(writes.len())?;
        for write in writes {
            self.written.insert(write.resource);
            let (area, is_scratch) =
                self.areas.entry((write.resource, write.level)).or_insert((write.area, true));
            *area = union(*area, write.area);
            *is_scratch &= write.is_scratch;
        }
        Ok(())
    }

    fn must_follow(&self, earlier: &Footprint) -> bool {
        let is_overwritten = |write: &Write| {
            let later = self.areas.get(&(write.resource, write.level));
            later.is_some_and(|&(area, is_scratch)| {
                write.overlaps(area) && !(is_scratch && write.is_scratch)
            })
        };
        earlier.reads.iter().any(|(texture, _)| self.written.contains(texture))
            || earlier
                .writes
                .iter()
                .any(|write| self.read.contains(&write.resource) || is_overwritten(write))
    }
}

fn accesses(parts: &[Parts]) -> Result<Vec<Access>> {
    let mut drawn_later = FxHashSet::default();
    for write in parts.iter().flat_map(|each| &each.deferred.writes) {
        drawn_later.try_reserve(1)?;
        drawn_later.insert(write.resource);
    }
    let mut accesses = Vec::new();
    for (target, Parts { deferred, at_once, .. }) in parts.iter().enumerate() {
        // Both parts draw into the same textures.
        let writes = if deferred.writes.is_empty() { &at_once.writes } else { &deferred.writes };
        for write in writes {
            try_push(&mut accesses, Access { resource: write.resource, target, writes: true })?;
        }
        let reads_at_once = at_once.reads.iter().filter(|read| !drawn_later.contains(&read.0));
        for &(resource, is_previous) in deferred.reads.iter().chain(reads_at_once) {
            if !is_previous {
                try_push(&mut accesses, Access { resource, target, writes: false })?;
            }
        }
    }
    Ok(accesses)
}

/// The targets that have deferred jobs, in the order in which they would run if none were deferred.
pub fn place(recordings: &[Recording]) -> Result<Vec<Placed>> {
    let mut declared = Vec::new();
    let mut parts = Vec::new();
    for (at, recording) in recordings.iter().enumerate() {
        for (index, target) in recording.targets.iter().enumerate() {
            try_push(&mut declared, (at, index))?;
            try_push(&mut parts, Parts::of(recording, target)?)?;
        }
    }
    let mut accesses = accesses(&parts)?;
    let mut sorter = Sorter::default();
    sorter.reserve(declared.len(), accesses.len())?;
    let sorted = sorter.sort(declared.len(), &mut accesses);
    let sorted = sorted.map_err(|cycle| cycle_error(recordings, &declared, &cycle))?;

    // The one target that draws into each texture, or `None` if several do.
    let mut writers = FxHashMap::default();
    for access in accesses.iter().filter(|access| access.writes) {
        writers.try_reserve(1)?;
        writers
            .entry(access.resource)
            .and_modify(|only| *only = None)
            .or_insert(Some(access.target));
    }
    let mut later = Later::default();
    let mut placed = Vec::new();
    for &at in sorted.iter().rev() {
        let Parts { deferred, at_once, has_deferred_jobs, is_entangled } = &parts[at];
        // What a texture held before the frame is gone once another target has drawn into it.
        let reads_the_past = deferred.reads.iter().any(|&(texture, is_previous)| {
            is_previous && writers.get(&texture).is_some_and(|&only| only != Some(at))
        });
        let can_wait = !(*is_entangled || reads_the_past || later.must_follow(deferred));
        if !can_wait {
            later.add_writes(&deferred.writes)?;
            later.read.try_reserve(deferred.reads.len())?;
            later.read.extend(deferred.reads.iter().map(|read| read.0));
        }
        later.add_writes(&at_once.writes)?;
        if *has_deferred_jobs {
            let (recording, index) = declared[at];
            try_push(&mut placed, Placed { recording, index, can_wait })?;
        }
    }
    placed.reverse();
    Ok(placed)
}
