//! The recording calls that add jobs.

use glam::{Mat4, Vec4};

use super::{Recorder, reserve};
use crate::{
    abi::Rect,
    error::{Result, ensure},
    frame::{CopiedPart, Operation, TransientShape, numbering::Bulk, recording::*},
    handle::{Handle, Kind, MAX_INDICES},
    os::prefetch::prefetch_ahead,
    resources::DrawRange,
};

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub visual: Handle,
    pub transform: Mat4,
    /// The job's first value. `None` stands for [`WHITE`] and takes no room; `more_values` is then empty.
    pub value: Option<Vec4>,
    pub more_values: &'a [Vec4Bits],
    pub key: u32,
    /// From [`Recorder::extra`], or 0.
    pub extra: u32,
}

impl Job<'_> {
    /// The size of the job's instance, in vec4.
    #[inline(always)]
    fn size(&self) -> usize {
        3 + usize::from(self.value.is_some()) + self.more_values.len()
    }

    #[inline(always)]
    pub fn write(self, instance: &mut [Vec4Bits]) {
        pack_transform(self.transform, instance);
        if let Some(value) = self.value {
            instance[3] = bytemuck::cast(value);
            instance[4..].iter_mut().zip(self.more_values).for_each(|(to, from)| *to = *from);
        }
        prefetch_ahead(instance.as_ptr());
    }
}

impl Recorder {
    /// Lets no more jobs join the last run, and brings its count up to date.
    #[inline(always)]
    pub(super) fn close_run(&mut self) {
        self.open_form = 0;
        let uncounted = self.instances_used - self.instances_counted;
        if uncounted != 0
            && let Some(run) = self.recording.runs.last_mut()
        {
            run.count += uncounted / run.size.max(1);
            self.instances_counted = self.instances_used;
        }
    }

    #[inline(always)]
    pub(super) fn reserve_instances(&mut self, more: usize) -> Result<()> {
        let instances = &mut self.recording.instances;
        if let Some(lack @ 1..) = more.checked_sub(instances.len() - self.instances_used as usize) {
            reserve(instances, lack, "jobs")?;
            instances.resize(instances.capacity(), Vec4Bits::default());
        }
        Ok(())
    }

    /// Stores `extra`, and returns the index for [`Job::extra`].
    pub fn extra(&mut self, extra: Extra) -> Result<u32> {
        reserve(&mut self.recording.extras, 1, "jobs")?;
        Ok(self.recording.add_extra(extra))
    }

    /// Stores bytes that the job of a group needs at submit, and returns the index for [`Job::extra`].
    pub fn attach(&mut self, parts: &[&[u8]]) -> Result<u32> {
        let attached = &mut self.recording.attached_bytes;
        let first = attached.len() as u32;
        reserve(attached, parts.iter().map(|part| part.len()).sum(), "text")?;
        for part in parts {
            attached.extend_from_slice(part);
        }
        let excerpt = DrawRange { first, count: attached.len() as u32 - first, base_vertex: 0 };
        self.extra(Extra { excerpt, ..Extra::default() })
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

    /// Runs `add`, and notes that its jobs came from one bulk call, so that each has an index within that call.
    #[inline(always)]
    pub fn as_bulk(&mut self, add: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        reserve(&mut self.recording.bulks, 1, "jobs")?;
        let start = self.instances_used;
        add(self)?;
        if start < self.instances_used {
            self.recording
                .bulks
                .push(Bulk { instances: start..self.instances_used, first_index: 0 });
        }
        Ok(())
    }

    #[inline(always)]
    fn joins(&self, job: Job<'_>) -> bool {
        self.open_visual == job.visual && self.open_form == self.run_of(job).form()
    }

    /// The usual case of [`Recorder::add_job`], in which the job joins the last run and there is
    /// room for it.
    #[inline(always)]
    pub fn try_join(&mut self, job: Job<'_>) -> bool {
        if !self.joins(job) {
            return false;
        }
        let used = self.instances_used as usize;
        let size = job.size();
        let Some(room) = self.recording.instances.get_mut(used..used + size) else { return false };
        job.write(room);
        self.instances_used += size as u32;
        true
    }

    /// The next most usual case, in which the job starts a run under frozen settings, and there is room for it.
    #[inline(always)]
    pub fn try_start_run(&mut self, job: Job<'_>) -> bool {
        if self.state.matrix != 0 || self.has_draft_settings() {
            return false;
        }
        self.close_run();
        self.freeze_row();
        let run = self.run_of(job);
        let Recording { targets, runs, instances, kinds, .. } = &mut self.recording;
        let index = runs.len();
        let used = self.instances_used as usize;
        let Some(target) = self.target.and_then(|target| targets.get_mut(target)) else {
            return false;
        };
        let Some(room) = instances.get_mut(used..used + job.size()) else { return false };
        if index == runs.capacity() || target.last_run as usize >= index {
            return false;
        }
        let last = target.last_run as usize;
        runs.push(run);
        runs[last].next = index as u32;
        target.last_run = index as u32;
        prefetch_ahead(runs.as_ptr_range().end);
        job.write(room);
        *kinds |= run.visual.kind_bit();
        self.open_visual = run.visual;
        self.open_form = run.form();
        self.instances_used = run.first + run.size;
        self.instances_counted = self.instances_used;
        true
    }

    #[inline(always)]
    pub fn add_job(&mut self, job: Job<'_>) -> Result<()> {
        self.reserve_instances(job.size())?;
        self.add_reserved_jobs(job, 1, |_, instance| job.write(instance))
    }

    /// Adds `count` jobs, at least one, that differ from `like` only in what `instance` writes.
    /// [`Recorder::reserve_jobs`] has made room for them.
    #[inline(always)]
    pub fn add_reserved_jobs(
        &mut self,
        like: Job<'_>,
        count: u32,
        mut instance: impl FnMut(usize, &mut [Vec4Bits]),
    ) -> Result<()> {
        let size = like.size();
        if !self.joins(like) {
            self.close_run();
            self.commit_draft();
            let target = self.current_target()?;
            let run = self.run_of(like);
            if count > 1 || !self.step(target, &run) {
                self.add_run(target, run)?;
                self.open_visual = run.visual;
                self.open_form = run.form();
            }
            self.instances_counted += run.size;
        }
        let room = &mut self.recording.instances[self.instances_used as usize..];
        (0..count as usize).for_each(|index| instance(index, &mut room[index * size..][..size]));
        self.instances_used += count * size as u32;
        Ok(())
    }

    /// Counts a job into the target's last run, if that is a plain run of the same mesh, and only the state's
    /// matrix has been set since. This is the common sequence of push, set matrix, job, pop.
    #[inline(always)]
    fn step(&mut self, target: usize, job: &Run) -> bool {
        let recording = &mut self.recording;
        let at = recording.targets[target].last_run as usize;
        let Some(run) = recording.runs.get(at) else { return false };
        let steps = run.state.matrix + run.count == job.state.matrix
            && run.state.without_matrix() == job.state.without_matrix()
            && run.visual == job.visual
            && run.form() == job.form()
            && run.first + run.count * run.size == job.first
            && recording.is_affine(job.state.matrix)
            && (run.matrix_step == 1
                || run.count == 1
                    && run.extra == 0
                    && run.state.matrix != 0
                    && run.visual.kind() == Some(Kind::Mesh)
                    && recording.carries_matrix(run.state));
        if steps {
            let run = &mut recording.runs[at];
            run.count += 1;
            run.matrix_step = 1;
        }
        steps
    }

    /// The run that this job would make on its own, if it were added next.
    #[inline(always)]
    fn run_of(&self, job @ Job { visual, key, extra, .. }: Job<'_>) -> Run {
        let state = self.state;
        let first = self.instances_used;
        let size = job.size() as u32;
        Run { visual, state, first, count: 1, size, key, extra, matrix_step: 0, next: NO_RUN }
    }

    #[inline(always)]
    pub(super) fn add_run(&mut self, target: usize, run: Run) -> Result<()> {
        reserve(&mut self.recording.runs, 1, "jobs")?;
        self.push_run(target, run);
        Ok(())
    }

    #[inline(always)]
    fn push_run(&mut self, target: usize, run: Run) {
        let index = self.recording.runs.len() as u32;
        prefetch_ahead(self.recording.runs.as_ptr_range().end);
        self.recording.runs.push(run);
        self.append(target, index);
        self.recording.kinds |= run.visual.kind_bit();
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

    /// Adds a job that copies a part of `source` to `area`. It has a state of its own, and the current one is
    /// unchanged.
    pub fn add_copy(&mut self, source: Handle, part: CopiedPart, area: Rect) -> Result<()> {
        let target = self.current_target()?;
        let extra = self.extra(Extra { operation: Operation::Copy(part), ..Extra::default() })?;
        let job = Job {
            visual: source,
            transform: Mat4::IDENTITY,
            value: None,
            more_values: &[],
            key: 0,
            extra,
        };
        self.push()?;
        let added = (self.reset_state())
            .and_then(|()| self.change(|options| options.viewport = area))
            .and_then(|()| self.add_job(job));
        self.pop()?;
        // A target that names no picture draws into the first surface, which may be the source.
        let target = &mut self.recording.targets[target];
        if target.pictures().next().is_none() || target.pictures().any(|own| own == source) {
            target.flags |= TARGET_STARTS_PASS;
        }
        added
    }

    /// Adds a job, and returns a handle by which other states can share it.
    pub fn add_shared_job(&mut self, job: Job<'_>) -> Result<Handle> {
        let index = self.shared.len();
        let first = self.instances_used;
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
        self.close_run();
        self.commit_draft();
        self.add_run(self.current_target()?, Run { state: self.state, ..job })
    }
}
