//! Takes out of a new frame the jobs that it does not draw: those of tasks, and deferred ones.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::{
    CLEARS, Frame, NO_RUN, Recording, Run, State, Target, TaskJob,
    deferred_order::{DeferredTarget, deferred_targets},
    scheduling::SeenJobs,
};
use crate::{
    abi,
    bytes::Bytes,
    error::{Result, ensure},
    fallible::try_push,
    handle::{Handle, Kind},
    os::heap,
};

const MAX_DEFERRED_GROUPS: usize = 1 << 16;

/// The deferred jobs of one target and ticket.
pub struct DeferredGroup {
    pub frame: Frame,
    pub ticket: u64,
    pub priority: i32,
    /// Identifies the target. Of the groups that share it, only the first to run clears the target.
    pub family: (u64, usize),
}

impl Recording {
    /// Takes the runs out of a target for which `take` says so. After a failure the target is broken.
    fn take_runs(
        &mut self,
        target: usize,
        mut take: impl FnMut(&Self, &Run) -> Result<bool>,
    ) -> Result<()> {
        let mut next = std::mem::replace(&mut self.targets[target].first_run, NO_RUN);
        let mut last = NO_RUN;
        while let Some(&run) = self.runs.get(next as usize) {
            if !take(self, &run)? {
                match self.runs.get_mut(last as usize) {
                    Some(last) => last.next = next,
                    None => self.targets[target].first_run = next,
                }
                self.runs[next as usize].next = NO_RUN;
                last = next;
            }
            next = run.next;
        }
        self.targets[target].last_run = last;
        Ok(())
    }

    /// Adds the run's jobs to `jobs`, except those in `seen`. `recording_index` is this recording's in the
    /// frame.
    fn collect_task_jobs(
        &self,
        recording_index: usize,
        run: &Run,
        seen: &mut SeenJobs,
        jobs: &mut Vec<TaskJob>,
    ) -> Result<()> {
        seen.try_reserve(run.count as usize)?;
        jobs.try_reserve(run.count as usize)?;
        for index in 0..run.count {
            if seen.insert((recording_index, run.first + index * run.size)) {
                let value = self.job(run, index).1[0].map(f32::from_bits);
                let scheduling = self.extra(run).scheduling;
                jobs.push(TaskJob { task: run.visual, value, scheduling });
            }
        }
        Ok(())
    }

    fn has_deferred_jobs(&self) -> bool {
        self.extras.iter().any(|each| each.scheduling.is_deferred())
    }
}

/// One copy of each transient mesh that a frame's deferred jobs draw, however many groups do.
type TransientCopies = FxHashMap<Handle, [Bytes; 2]>;

/// Copies some runs of a recording into a new one, with only the data that they need.
struct Extractor<'a> {
    from: &'a Recording,
    to: Recording,
    copies: &'a mut TransientCopies,
    /// What was copied so far, by its index or handle in `from`.
    states: FxHashMap<(u32, u32), State>,
    transients: FxHashMap<Handle, Handle>,
    lights: FxHashMap<u32, u32>,
}

impl<'a> Extractor<'a> {
    fn new(from: &'a Recording, copies: &'a mut TransientCopies) -> Self {
        let mut to =
            Recording { recorder: from.recorder, serial: from.serial, ..Recording::default() };
        to.reset();
        Self {
            from,
            to,
            copies,
            states: FxHashMap::default(),
            transients: FxHashMap::default(),
            lights: FxHashMap::default(),
        }
    }

    fn matrix(&mut self, index: u32) -> Result<u32> {
        if index == 0 {
            return Ok(0);
        }
        try_push(&mut self.to.matrices, self.from.matrices[index as usize])?;
        Ok(self.to.matrices.len() as u32 - 1)
    }

    fn state(&mut self, state: State) -> Result<State> {
        let matrix = self.matrix(state.matrix)?;
        if let Some(&known) = self.states.get(&state.without_matrix()) {
            return Ok(State { matrix, ..known });
        }
        let old = self.from.settings(state);
        let camera = [self.matrix(old.view)?, self.matrix(old.projection)?];
        let bindings = self.from.bindings(state).map(|(name, value)| (name, value.as_bytes()));
        let mut options = old.options;
        if let Some(light) = self.from.light(old) {
            self.lights.try_reserve(1)?;
            options.light = match self.lights.entry(options.light) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(new) => *new.insert(self.to.copy_light(self.from, light)?),
            };
        }
        let new = self.to.add_state(options, camera, bindings)?;
        self.states.try_reserve(1)?;
        self.states.insert(state.without_matrix(), new);
        Ok(State { matrix, ..new })
    }

    fn visual(&mut self, visual: Handle) -> Result<Handle> {
        if visual.kind() != Some(Kind::Transient) {
            return Ok(visual);
        }
        if let Some(&known) = self.transients.get(&visual) {
            return Ok(known);
        }
        let transient =
            *self.from.transient(visual).map_err(|error| error.about("a job's visual"))?;
        // A transient handle has its recording's serial number, so no two of a frame are the same.
        if !self.copies.contains_key(&visual) {
            self.copies.try_reserve(1)?;
            self.copies.insert(visual, self.from.copy_of_transient(visual.index())?);
        }
        let new = self.to.add_shared_transient(transient, self.copies[&visual].clone())?;
        self.transients.try_reserve(1)?;
        self.transients.insert(visual, new);
        Ok(new)
    }

    /// `runs` must not be empty.
    fn extract(mut self, target: Target, runs: &[Run]) -> Result<Recording> {
        self.to.runs.try_reserve_exact(runs.len())?;
        for (number, run) in (1..).zip(runs) {
            heap::check_room()?;
            let state = self.state(run.state)?;
            let visual = self.visual(run.visual)?;
            let first = self.to.instances.len() as u32;
            let instances = self.from.instances_of(run);
            self.to.instances.try_reserve(instances.len())?;
            self.to.instances.extend(instances);
            self.to.extras.try_reserve(1)?;
            let extra = self.to.add_extra(*self.from.extra(run));
            let next = if number as usize == runs.len() { NO_RUN } else { number };
            let copy = Run { visual, state, first, extra, next, ..*run };
            self.to.add_bulks(&copy, self.from.bulks_in(run))?;
            self.to.runs.push(copy);
        }
        let last_run = runs.len() as u32 - 1;
        self.to.targets.push(Target { first_run: 0, last_run, state: State::default(), ..target });
        Ok(self.to)
    }
}

impl Frame {
    /// Moves the jobs of tasks out of the targets into `tasks`, and deferred jobs into groups, which it
    /// returns in the planner's order. `waiting` is how many deferred groups exist already.
    pub fn extract_deferred(&mut self, waiting: usize) -> Result<Vec<DeferredGroup>> {
        self.tasks.clear();
        self.choices.seen.clear();
        for (recording_index, recording) in self.recordings.iter_mut().enumerate() {
            if !recording.may_have(Kind::Task) {
                continue;
            }
            for index in 0..recording.targets.len() {
                recording.take_runs(index, |recording, run| {
                    let is_due = run.is_task() && !recording.is_deferred(run);
                    if is_due {
                        recording.collect_task_jobs(
                            recording_index,
                            run,
                            &mut self.choices.seen,
                            &mut self.tasks,
                        )?;
                    }
                    Ok(is_due)
                })?;
            }
        }
        let mut deferred_groups = Vec::new();
        if self.recordings.iter().any(Recording::has_deferred_jobs) {
            let mut copies = TransientCopies::default();
            for target in deferred_targets(&self.recordings)? {
                self.defer_jobs(&target, waiting, &mut copies, &mut deferred_groups).map_err(
                    |error| {
                        error.about(self.recordings[target.recording].target_name(target.index))
                    },
                )?;
            }
        }
        Ok(deferred_groups)
    }

    /// Makes a group for each ticket among a target's deferred jobs, in the order in which they came. If the
    /// jobs cannot wait they stay in the frame, and their groups only tell when they are done.
    fn defer_jobs(
        &mut self,
        &DeferredTarget { recording: recording_index, index, can_wait }: &DeferredTarget,
        waiting: usize,
        copies: &mut TransientCopies,
        deferred_groups: &mut Vec<DeferredGroup>,
    ) -> Result<()> {
        let recording = &mut self.recordings[recording_index];
        let mut group_of_ticket = FxHashMap::default();
        let mut groups: Vec<Vec<Run>> = Vec::new();
        recording.take_runs(index, |recording, run| {
            let scheduling = recording.extra(run).scheduling;
            if !scheduling.is_deferred() {
                return Ok(false);
            }
            let at = *group_of_ticket.entry(scheduling.ticket).or_insert(groups.len());
            ensure!(
                waiting + deferred_groups.len() + at < MAX_DEFERRED_GROUPS,
                Limit,
                "over {MAX_DEFERRED_GROUPS} groups of deferred jobs would be waiting"
            );
            heap::check_room()?;
            groups.resize_with(groups.len().max(at + 1), Vec::new);
            try_push(&mut groups[at], *run)?;
            Ok(can_wait || run.is_task())
        })?;
        let mut target = recording.targets[index].clone();
        // If the target keeps jobs in the frame, the frame clears it.
        if target.first_run != NO_RUN {
            target.flags &= !CLEARS;
        }
        for mut group in groups {
            let scheduling = group.iter().map(|run| recording.extra(run).scheduling);
            let (ticket, priority) = scheduling
                .map(|scheduling| (scheduling.ticket, scheduling.priority))
                .max()
                .unwrap_or_default();
            let mut frame = Frame::default();
            let tasks = if can_wait { &mut frame.tasks } else { &mut self.tasks };
            for run in group.iter().filter(|run| run.is_task()) {
                recording.collect_task_jobs(recording_index, run, &mut self.choices.seen, tasks)?;
            }
            group.retain(|run| !run.is_task());
            ensure!(
                group.is_empty()
                    || target.has(abi::TARGET_COMPUTE)
                    || (target.pictures().next().is_some() && target.surface.is_null()),
                Attachment,
                "it has a deferred job, and so must draw into textures"
            );
            if can_wait && !group.is_empty() {
                frame.recordings =
                    vec![Extractor::new(recording, copies).extract(target.clone(), &group)?];
                recording.targets[index].flags &= !abi::TARGET_CLEAR_ALWAYS;
            }
            let family = (recording.serial, index);
            try_push(deferred_groups, DeferredGroup { frame, ticket, priority, family })?;
        }
        Ok(())
    }

    /// Removes the clears from a deferred group's frame, once another group has cleared the target.
    pub fn remove_clears(&mut self) {
        for target in self.recordings.iter_mut().flat_map(|each| &mut each.targets) {
            target.flags &= !CLEARS;
        }
    }
}
