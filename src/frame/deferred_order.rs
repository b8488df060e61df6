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
    order::{Access, TargetSorter},
};
use crate::{
    abi::{self, Rect},
    error::Result,
    fallible::{try_insert_all, try_push},
    handle::Handle,
    os::heap,
    resources::{Level, has_pixels, intersect, union},
};

/// A target that has deferred jobs.
pub struct DeferredTarget {
    pub recording: usize,
    pub index: usize,
    pub can_wait: bool,
}

/// What one part of a target touches: either its deferred draws, or all its other draws.
#[derive(Default)]
struct Footprint {
    writes: Vec<Write>,
    /// Each texture, with whether it is sampled as it was before the frame.
    reads: Vec<(Handle, bool)>,
}

struct Footprints {
    deferred: Footprint,
    at_once: Footprint,
    has_deferred_jobs: bool,
    has_overlap: bool,
}

impl Footprints {
    fn of(recording: &Recording, target: &Target) -> Result<Self> {
        let is_deferred = |run: &Run| recording.is_deferred(run);
        let draws = recording.runs_of(target).filter(|run| !run.is_task());
        let footprint = |wanted: bool| -> Result<Footprint> {
            let runs = draws.clone().filter(|run| is_deferred(run) == wanted);
            let only_clears =
                !wanted && target.has(abi::TARGET_CLEAR_ALWAYS) && !draws.clone().any(is_deferred);
            if target.has(abi::TARGET_WARM_UP) || (runs.clone().next().is_none() && !only_clears) {
                return Ok(Footprint::default());
            }
            let mut sampled = recording.sampled_by(runs.clone())?;
            let writes = recording.writes(target, runs);
            // A copy or a dispatch may read what it writes.
            sampled.retain(|used| {
                used.previous_frame || writes.iter().all(|write| write.resource != used.texture)
            });
            Ok(Footprint {
                writes,
                reads: sampled.iter().map(|used| (used.texture, used.previous_frame)).collect(),
            })
        };
        heap::check_room()?;
        let has_deferred_jobs = recording.runs_of(target).any(is_deferred);
        let has_overlap = has_deferred_jobs && recording.has_overlap(target)?;
        Ok(Self {
            deferred: footprint(true)?,
            at_once: footprint(false)?,
            has_deferred_jobs,
            has_overlap,
        })
    }
}

/// How many earlier runs a run is compared with, so that the cost stays linear. Runs that overlap are mostly
/// neighbours, or cover the whole target.
const COMPARED_RUNS: usize = 256;

impl Recording {
    /// Whether a job that is drawn at once may have to cover a deferred one.
    fn has_overlap(&self, target: &Target) -> Result<bool> {
        let mut earlier: Vec<(bool, Rect)> = Vec::new();
        for run in self.runs_of(target).filter(|run| !run.is_task()) {
            let is_deferred = self.is_deferred(run);
            let area = self.area_of([run].into_iter());
            let order = self.settings(run.state).options.order;
            let may_come_first = !matches!(order, Order::Recorded | Order::Free);
            let overlaps = |&(is_other_deferred, other_area): &(bool, Rect)| {
                is_other_deferred != is_deferred && has_pixels(intersect(area, other_area))
            };
            if (!is_deferred || may_come_first)
                && earlier.iter().rev().take(COMPARED_RUNS).any(overlaps)
            {
                return Ok(true);
            }
            if earlier.last() != Some(&(is_deferred, area)) {
                try_push(&mut earlier, (is_deferred, area))?;
            }
        }
        Ok(false)
    }
}

/// The reads and writes of the later targets that stay in the frame.
#[derive(Default)]
struct LaterAccesses {
    written: FxHashSet<Handle>,
    /// For each picture, the area around all its writes, and whether each was as a scratch depth.
    areas: FxHashMap<(Handle, Level), (Rect, bool)>,
    /// The textures that are sampled by deferred jobs that cannot wait.
    read: FxHashSet<Handle>,
}

impl LaterAccesses {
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

fn accesses(footprints: &[Footprints]) -> Result<Vec<Access>> {
    let mut drawn_later = FxHashSet::default();
    let deferred_writes = footprints.iter().flat_map(|each| &each.deferred.writes);
    try_insert_all(&mut drawn_later, deferred_writes.map(|write| write.resource))?;
    let mut accesses = Vec::new();
    for (target, Footprints { deferred, at_once, .. }) in footprints.iter().enumerate() {
        for write in deferred.writes.iter().chain(&at_once.writes) {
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

/// Whether deferring would draw in several goes what has to be drawn in one.
fn would_be_split(recording: &Recording, index: usize) -> bool {
    let target = &recording.targets[index];
    let mut tickets = recording.runs_of(target).filter(|run| !run.is_task()).map(|run| {
        let scheduling = recording.extra(run).scheduling;
        scheduling.is_deferred().then_some(scheduling.ticket)
    });
    let first = tickets.next();
    tickets.any(|ticket| Some(ticket) != first) && recording.is_drawn_as_one(target)
}

/// The targets that have deferred jobs, in the order in which they would run if none were deferred.
pub fn deferred_targets(recordings: &[Recording]) -> Result<Vec<DeferredTarget>> {
    let mut declared = Vec::new();
    let mut footprints = Vec::new();
    for (at, recording) in recordings.iter().enumerate() {
        for (index, target) in recording.targets.iter().enumerate() {
            try_push(&mut declared, (at, index))?;
            try_push(&mut footprints, Footprints::of(recording, target)?)?;
        }
    }
    let mut accesses = accesses(&footprints)?;
    let mut sorter = TargetSorter::default();
    sorter.reserve(declared.len(), accesses.len())?;
    let sorted = sorter.sort(declared.len(), &mut accesses);
    let sorted = sorted.map_err(|cycle| cycle_error(recordings, &declared, &cycle))?;

    // The one target that draws into each texture, or `None` if several do.
    let mut writers = FxHashMap::default();
    for access in accesses.iter().filter(|access| access.writes) {
        writers.try_reserve(1)?;
        writers
            .entry(access.resource)
            .and_modify(|only: &mut Option<usize>| {
                *only = only.filter(|&only| only == access.target)
            })
            .or_insert(Some(access.target));
    }
    let mut later = LaterAccesses::default();
    let mut targets = Vec::new();
    for &at in sorted.iter().rev() {
        let Footprints { deferred, at_once, has_deferred_jobs, has_overlap } = &footprints[at];
        // What a texture held before the frame is gone once another target has drawn into it.
        let reads_lost_content = deferred.reads.iter().any(|&(texture, is_previous)| {
            is_previous && writers.get(&texture).is_some_and(|&only| only != Some(at))
        });
        let (recording, index) = declared[at];
        let can_wait = !(*has_overlap
            || reads_lost_content
            || later.must_follow(deferred)
            || would_be_split(&recordings[recording], index));
        if !can_wait {
            later.add_writes(&deferred.writes)?;
            try_insert_all(&mut later.read, deferred.reads.iter().map(|read| read.0))?;
        }
        later.add_writes(&at_once.writes)?;
        if *has_deferred_jobs {
            try_push(&mut targets, DeferredTarget { recording, index, can_wait })?;
        }
    }
    targets.reverse();
    Ok(targets)
}
