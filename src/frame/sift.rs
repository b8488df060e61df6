//! Takes out of a new frame the jobs that it does not draw: those of tasks, and deferred ones.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{CLEARS, Frame, NO_RUN, Recording, Run, Settings, State, Target, TaskJob};
use crate::{
    abi,
    error::{Result, ensure},
    handle::Kind,
};

const MAX_ERRANDS: usize = 1 << 16;

/// The deferred jobs of one target and ticket.
pub struct Errand {
    pub frame: Frame,
    pub ticket: u64,
    pub priority: i32,
    /// Those of one target have the same. Only the first of them to run clears it.
    pub family: (u64, usize),
}

impl Recording {
    /// Takes the runs out of a target for which `take` says so.
    fn take_runs(&mut self, target: usize, mut take: impl FnMut(&Self, &Run) -> bool) {
        let (mut next, mut last) =
            (std::mem::replace(&mut self.targets[target].first_run, NO_RUN), NO_RUN);
        while let Some(&run) = self.runs.get(next as usize) {
            if !take(self, &run) {
                *self
                    .runs
                    .get_mut(last as usize)
                    .map_or(&mut self.targets[target].first_run, |last| &mut last.next) = next;
                (self.runs[next as usize].next, last) = (NO_RUN, next);
            }
            next = run.next;
        }
        self.targets[target].last_run = last;
    }

    fn task_jobs(&self, run: &Run, seen: &mut FxHashSet<u32>, jobs: &mut Vec<TaskJob>) {
        let new = (0..run.count).filter(|index| seen.insert(run.first + index * run.size));
        let job = |index: u32| TaskJob {
            task: run.visual,
            value: self.job(run, index).1[0].map(f32::from_bits),
            terms: self.extra(run).terms,
        };
        jobs.extend(new.map(job));
    }

    /// One with only this target and these runs, and no more than they need.
    fn extract(&self, target: Target, runs: &[Run]) -> Result<Self> {
        let mut new = Self { recorder: self.recorder, serial: self.serial, ..Self::default() };
        new.reset();
        let mut last_settings = None;
        for run in runs {
            let mut copy_matrix = |index: u32| {
                new.matrices.extend((index != 0).then(|| self.matrices[index as usize]));
                if index == 0 { 0 } else { new.matrices.len() as u32 - 1 }
            };
            let (matrix, settings) = (copy_matrix(run.state.matrix), self.settings(run.state));
            if last_settings.replace(run.state.settings) != Some(run.state.settings) {
                let (view, projection, first) = (
                    copy_matrix(settings.view),
                    copy_matrix(settings.projection),
                    new.bindings.len() as u32,
                );
                self.bindings(settings).for_each(|(name, value)| new.add_binding(name, value));
                new.settings.push(Settings {
                    options: settings.options,
                    view,
                    projection,
                    bindings: first..new.bindings.len() as u32,
                    like: new.settings.len() as u32,
                });
            }
            let visual = match run.visual.kind() {
                Some(Kind::Transient) => {
                    let transient = self
                        .transient(run.visual)
                        .map_err(|error| error.about("a job's visual"))?;
                    let [vertices, indices] = self.bytes_of(transient);
                    new.add_transient(transient.shape, vertices, indices)?
                }
                _ => run.visual,
            };
            let (state, first) = (
                State { settings: new.settings.len() as u32 - 1, matrix },
                new.instances.len() as u32,
            );
            new.instances.extend(self.instances_of(run));
            let (extra, next) = (new.add_extra(*self.extra(run)), new.runs.len() as u32 + 1);
            new.runs.push(Run { visual, state, first, extra, next, ..*run });
        }
        new.runs.last_mut().into_iter().for_each(|last| last.next = NO_RUN);
        new.targets.push(Target {
            first_run: 0,
            last_run: runs.len() as u32 - 1,
            state: State::default(),
            ..target
        });
        Ok(new)
    }
}

impl Frame {
    /// Moves the jobs of tasks out of the targets into `tasks`, and deferred jobs into errands, of
    /// which `waiting` exist already.
    pub fn sift(&mut self, waiting: usize) -> Result<Vec<Errand>> {
        let (mut errands, seen) = (Vec::new(), &mut self.choices.seen);
        self.tasks.clear();
        for recording in &mut self.recordings {
            if !recording.may_have(Kind::Task)
                && !recording.extras.iter().any(|each| each.terms.is_deferred())
            {
                continue;
            }
            seen.clear();
            for index in 0..recording.targets.len() {
                let mut deferred: Vec<Run> = Vec::new();
                recording.take_runs(index, |recording, run| {
                    let (is_task, is_deferred) = (
                        run.visual.kind() == Some(Kind::Task),
                        recording.extra(run).terms.is_deferred(),
                    );
                    if is_deferred {
                        deferred.push(*run);
                    } else if is_task {
                        recording.task_jobs(run, seen, &mut self.tasks);
                    }
                    is_task || is_deferred
                });
                split(recording, index, deferred, seen, waiting, &mut errands)
                    .map_err(|error| error.about(recording.target_name(index)))?;
            }
        }
        Ok(errands)
    }

    /// For an errand whose target another has cleared.
    pub fn clear_nothing(&mut self) {
        self.recordings
            .iter_mut()
            .flat_map(|each| &mut each.targets)
            .for_each(|target| target.flags &= !CLEARS);
    }
}

/// Makes an errand for each ticket among a target's deferred runs, in the order in which they came.
fn split(
    recording: &mut Recording,
    index: usize,
    runs: Vec<Run>,
    seen: &mut FxHashSet<u32>,
    waiting: usize,
    errands: &mut Vec<Errand>,
) -> Result<()> {
    let (mut places, mut groups) = (FxHashMap::default(), Vec::<Vec<Run>>::new());
    for run in runs {
        let at = *places.entry(recording.extra(&run).terms.ticket).or_insert(groups.len());
        ensure!(
            waiting + errands.len() + at < MAX_ERRANDS,
            Limit,
            "over {MAX_ERRANDS} groups of deferred jobs would be waiting"
        );
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(run);
    }
    let mut target = recording.targets[index].clone();
    // The frame clears it, if it has jobs there itself.
    target.flags &= if target.first_run == NO_RUN { !0 } else { !CLEARS };
    for group in groups {
        let terms = || group.iter().map(|run| recording.extra(run).terms);
        let (ticket, priority) =
            terms().map(|terms| (terms.ticket, terms.priority)).max().unwrap_or_default();
        let (tasks, draws): (Vec<Run>, Vec<Run>) =
            group.iter().partition(|run| run.visual.kind() == Some(Kind::Task));
        let mut frame = Frame::default();
        tasks.iter().for_each(|run| recording.task_jobs(run, seen, &mut frame.tasks));
        if !draws.is_empty() {
            ensure!(
                target.pictures().next().is_some() && target.surface.is_null(),
                Attachment,
                "it has a deferred job, and so must draw into textures"
            );
            frame.recordings.push(recording.extract(target.clone(), &draws)?);
            recording.targets[index].flags &= !abi::TARGET_CLEAR_ALWAYS;
        }
        errands.push(Errand { frame, ticket, priority, family: (recording.serial, index) });
    }
    Ok(())
}
