//! Verbs for the submit, which spoil the handles of targets and jobs.

use glam::Mat4;

use super::{Job, Recorder};
use crate::{
    abi,
    error::Result,
    features::tiles::grid::Frustum,
    frame::{Scheduling, State, recording::*},
    handle::{Handle, Kind},
};

impl Recorder {
    /// Puts in the place of each job of this kind those that `each` adds, starting in that job's
    /// state. A job for which it adds none stays, so that its target is still cleared.
    pub fn expand(
        &mut self,
        kind: Kind,
        mut each: impl FnMut(&mut Self, Job<'_>) -> Result<()>,
    ) -> Result<()> {
        if !self.recording.may_have(kind) {
            return Ok(());
        }
        self.close_run();
        for at in 0..self.recording.targets.len() {
            if !self
                .recording
                .runs_of(&self.recording.targets[at])
                .any(|run| run.visual.kind() == Some(kind))
            {
                continue;
            }
            let target = &mut self.recording.targets[at];
            target.last_run = NO_RUN;
            let mut next = std::mem::replace(&mut target.first_run, NO_RUN);
            while let Some(&run) = self.recording.runs.get(next as usize) {
                self.close_run();
                if run.visual.kind() != Some(kind) {
                    self.recording.runs[next as usize].next = NO_RUN;
                    self.append(at, std::mem::replace(&mut next, run.next));
                    continue;
                }
                for index in 0..run.count {
                    let (transform, given) = self.recording.job(&run, index);
                    let mut values = [Vec4Bits::default(); abi::MAX_JOB_VALUES as usize];
                    let values = &mut values[..given.len()];
                    values.copy_from_slice(given);
                    self.continue_in(at, run.state);
                    let (value, more_values) = (Some(bytemuck::cast(values[0])), &values[1..]);
                    let (job, used) = (
                        Job {
                            visual: run.visual,
                            transform,
                            value,
                            more_values,
                            key: run.key,
                            extra: run.extra,
                        },
                        self.instances_used,
                    );
                    each(self, job)?;
                    if self.instances_used == used {
                        self.continue_in(at, run.state);
                        self.add_job(job)?;
                    }
                }
                next = run.next;
            }
        }
        Ok(())
    }

    /// For the jobs that one gives way to.
    pub fn extra_of_pieces(&mut self, job: &Job<'_>) -> Result<u32> {
        let scheduling = self.extra_of(job).scheduling;
        let whole = if scheduling.flags == 0 {
            Handle::NULL
        } else {
            scheduling.whole.non_null().unwrap_or(job.visual)
        };
        self.extra(Extra { scheduling: Scheduling { whole, ..scheduling }, ..Extra::default() })
    }

    /// The state's matrix times `transform`.
    pub fn placed(&self, transform: Mat4) -> Mat4 {
        self.recording.matrix(self.state.matrix) * transform
    }

    /// What a job with this transform would have in view.
    pub fn frustum(&self, transform: Mat4) -> Option<Frustum> {
        Frustum::new(
            &(self.recording.clip_from_world(self.recording.settings(self.state))
                * self.placed(transform)),
        )
    }

    /// Adds a target, and the jobs that `record` gives it, to a recording that was taken from any recorder.
    /// It gets the index `at`. This recorder only lends its verbs, and is left empty.
    pub fn insert_target(
        &mut self,
        recording: &mut Recording,
        at: usize,
        target: Target,
        record: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        std::mem::swap(&mut self.recording, recording);
        (self.target, self.state, self.open_form) = (None, State::default(), 0);
        self.instances_used = self.recording.instances_used;
        self.freeze();
        let recorded = self.new_target(target).and_then(|_| record(self));
        self.close_run();
        self.recording.instances_used = self.instances_used;
        std::mem::swap(&mut self.recording, recording);
        self.reset();
        recorded.map(|()| recording.targets[at..].rotate_right(1))
    }
}
