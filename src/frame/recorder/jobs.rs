//! The verbs that add jobs.

use glam::{Mat4, Vec4};

use super::{Recorder, reserve};
use crate::{
    error::{Result, ensure},
    frame::{TransientShape, recording::*},
    handle::{Handle, Kind, MAX_INDICES},
    os::cache::prefetch_ahead,
};

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub visual: Handle,
    pub transform: Mat4,
    pub value: Vec4,
    pub more_values: &'a [Vec4Bits],
    pub key: u32,
    /// From [`Recorder::extra`], or 0.
    pub extra: u32,
}

impl Job<'_> {
    /// Its instance, of 4 vec4 and then its further values.
    #[inline(always)]
    pub fn write(self, instance: &mut [Vec4Bits]) {
        pack_transform(self.transform, self.value, instance);
        instance[4..].iter_mut().zip(self.more_values).for_each(|(to, from)| *to = *from);
        prefetch_ahead(instance.as_ptr());
    }
}

/// What jobs of one visual must have in common to be one run, as one word that is never 0.
#[inline(always)]
fn form(size: u32, key: u32, extra: u32) -> u64 {
    u64::from(key) << 32 | u64::from(extra) << 6 | u64::from(size)
}

impl Recorder {
    #[inline(always)]
    pub(super) fn close_run(&mut self) {
        if std::mem::take(&mut self.open_form) != 0
            && let Some(run) = self.recording.runs.last_mut()
        {
            let length = self.instances_used - run.first;
            // Many runs hold one job, and a division would be much of their cost.
            run.count = if length == run.size { 1 } else { length / run.size };
        }
    }

    #[inline(always)]
    fn reserve_instances(&mut self, more: usize) -> Result<()> {
        let instances = &mut self.recording.instances;
        if let Some(lack @ 1..) = more.checked_sub(instances.len() - self.instances_used as usize) {
            reserve(instances, lack, "jobs")?;
            instances.resize(instances.capacity(), Vec4Bits::default());
        }
        Ok(())
    }

    /// Gives the number by which a job has it.
    pub fn extra(&mut self, extra: Extra) -> Result<u32> {
        reserve(&mut self.recording.extras, 1, "jobs")?;
        Ok(self.recording.add_extra(extra))
    }

    pub fn extra_of(&self, job: &Job<'_>) -> Extra {
        self.recording.extras[job.extra as usize]
    }

    pub fn add_transient(
        &mut self,
        shape: TransientShape,
        vertices: &[u8],
        indices: &[u8],
    ) -> Result<Handle> {
        self.recording.add_transient(shape, vertices, indices)
    }

    /// Makes sure that `count` jobs with `values` vec4 each can be added without failing.
    pub fn reserve_jobs(&mut self, count: usize, values: usize, runs: usize) -> Result<()> {
        self.current_target()?;
        self.reserve_instances(count.saturating_mul(3 + values))?;
        reserve(&mut self.recording.runs, runs, "jobs")
    }

    /// The usual case of [`Recorder::add_job`], in which the job joins the last run and there is
    /// room for it. It calls nothing and cannot fail; in any other case it changes nothing.
    #[inline(always)]
    pub fn try_join(&mut self, job: Job<'_>) -> bool {
        let size = 4 + job.more_values.len();
        if self.open_visual != job.visual || self.open_form != form(size as u32, job.key, job.extra)
        {
            return false;
        }
        let used = self.instances_used as usize;
        let Some(room) = self.recording.instances.get_mut(used..used + size) else { return false };
        job.write(room);
        self.instances_used += size as u32;
        true
    }

    #[inline(always)]
    pub fn add_job(&mut self, job: Job<'_>) -> Result<()> {
        self.add_jobs(job, 1, |_, instance| job.write(instance))
    }

    /// Counts one more job into the last run, if it is a plain one of the same mesh, and only the
    /// state's matrix has been set since. That is how push, set matrix, job, pop goes.
    #[inline(always)]
    fn step_run(&mut self, visual: Handle, wanted: u64) -> bool {
        let (recording, State { settings, matrix }) = (&mut self.recording, self.state);
        let Some(at) = self.target.map(|target| recording.targets[target].last_run as usize) else {
            return false;
        };
        let steps = recording.runs.get(at).is_some_and(|run| {
            run.state.matrix + run.count == matrix
                && run.state.settings == settings
                && run.visual == visual
                && form(run.size, run.key, run.extra) == wanted
                && run.first + run.count * run.size == self.instances_used
                && recording.is_affine(matrix)
                && (run.matrix_step == 1
                    || run.count == 1
                        && run.extra == 0
                        && run.state.matrix != 0
                        && visual.kind() == Some(Kind::Mesh)
                        && recording.carries_matrix(run.state))
        });
        if steps {
            let run = &mut recording.runs[at];
            (run.count, run.matrix_step) = (run.count + 1, 1);
        }
        steps
    }

    /// Adds `count` jobs, at least one, that differ from `like` only in what `instance` writes.
    #[inline(always)]
    pub fn add_jobs(
        &mut self,
        like: Job<'_>,
        count: usize,
        mut instance: impl FnMut(usize, &mut [Vec4Bits]),
    ) -> Result<()> {
        let size = 4 + like.more_values.len();
        self.reserve_instances(count.saturating_mul(size))?;
        self.settle();
        let form = form(size as u32, like.key, like.extra);
        if (self.open_visual, self.open_form) != (like.visual, form) {
            self.close_run();
            if count > 1 || !self.step_run(like.visual, form) {
                self.add_run(self.run_of(like))?;
                (self.open_visual, self.open_form) = (like.visual, form);
            }
        }
        let room = &mut self.recording.instances[self.instances_used as usize..][..count * size];
        (0..count).for_each(|index| instance(index, &mut room[index * size..][..size]));
        self.instances_used += (count * size) as u32;
        Ok(())
    }

    /// Of this job alone, if it is the next.
    #[inline(always)]
    fn run_of(&self, Job { visual, more_values, key, extra, .. }: Job<'_>) -> Run {
        let (state, first, size) = (self.state, self.instances_used, 4 + more_values.len() as u32);
        Run { visual, state, first, count: 1, size, key, extra, matrix_step: 0, next: NO_RUN }
    }

    #[inline(always)]
    fn add_run(&mut self, run: Run) -> Result<()> {
        let target = self.current_target()?;
        self.close_run();
        reserve(&mut self.recording.runs, 1, "jobs")?;
        self.append(target, self.recording.runs.len() as u32);
        prefetch_ahead(self.recording.runs.as_ptr_range().end);
        self.recording.runs.push(run);
        self.recording.kinds |= run.visual.kind_bit();
        Ok(())
    }

    #[inline(always)]
    pub(super) fn append(&mut self, target: usize, index: u32) {
        let Recording { targets, runs, .. } = &mut self.recording;
        let target = &mut targets[target];
        match runs.get_mut(target.last_run as usize) {
            Some(last) => last.next = index,
            None => target.first_run = index,
        }
        target.last_run = index;
    }

    /// Adds a job, and returns a handle by which other states can share it.
    pub fn add_shared_job(&mut self, job: Job<'_>) -> Result<Handle> {
        let (index, first) = (self.shared.len(), self.instances_used);
        ensure!(
            index < MAX_INDICES,
            Limit,
            "a recorder gives out at most {MAX_INDICES} job handles"
        );
        reserve(&mut self.shared, 1, "job handles")?;
        self.add_job(job)?;
        self.shared.push(Run { first, ..self.run_of(job) });
        Ok(Handle::with_serial(Kind::Job, self.recording.serial, index))
    }

    pub fn share_job(&mut self, job: Handle) -> Result<()> {
        let job = self.shared[self.index_of(job, Kind::Job, self.shared.len())?];
        self.settle();
        self.add_run(Run { state: self.state, next: NO_RUN, ..job })
    }
}
