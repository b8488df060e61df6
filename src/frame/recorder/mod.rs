//! The verbs. They resolve inheritance as they go: a state is a pair of indices, its settings are
//! copied when a job, a push or another target still needs the old ones, and a state that never
//! gets a job is overwritten by the next. Nothing here does floating-point arithmetic.

mod repeats;
mod rewriting;

use std::sync::atomic::{AtomicU64, Ordering};

use glam::{Mat4, Vec4};

use super::{SavedRecorder, TransientShape, recording::*};
use crate::{
    error::{Result, ensure, error},
    handle::{Handle, Kind, MAX_INDICES},
    os::cache::prefetch_ahead,
};

/// The limit of each of a recording's tables. For instances it is 1 GiB: 16 million jobs.
const MAX_ITEMS: usize = 1 << 26;

/// The next recording's serial number.
pub static SERIAL: AtomicU64 = AtomicU64::new(1);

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

#[derive(Clone, Copy)]
pub enum StateMatrix {
    View,
    Projection,
    Matrix,
}

/// Aligned so that two threads' recorders never share a cache line.
#[derive(Default)]
#[repr(align(64))]
pub struct Recorder {
    recording: Recording,
    target: Option<usize>,
    state: State,
    /// How much of the recording's `instances` holds jobs.
    instances_used: u32,
    /// The last run, while it is of the current state and ends at `instances_used`; else the form
    /// is 0. Its count is worked out only when it closes.
    open_visual: Handle,
    open_form: u64,
    /// Settings, bindings and uniform words before these are in use, and must be copied to be changed.
    frozen_settings: usize,
    frozen_bindings: usize,
    frozen_words: usize,
    stack: Vec<(usize, State)>,
    /// The jobs that the host took a handle to.
    shared: Vec<Run>,
    recent: repeats::Recent,
}

/// What jobs of one visual must have in common to be one run, as one word that is never 0.
#[inline(always)]
fn form(size: u32, key: u32, extra: u32) -> u64 {
    u64::from(key) << 32 | u64::from(extra) << 6 | u64::from(size)
}

#[inline(always)]
fn reserve<T>(items: &mut Vec<T>, more: usize, what: &str) -> Result<()> {
    #[cold]
    fn grow<T>(items: &mut Vec<T>, more: usize, what: &str) -> Result<()> {
        let most = MAX_ITEMS.min((1 << 30) / size_of::<T>());
        ensure!(
            more <= most - items.len(),
            Limit,
            "the recorder has no room for more {what}; submit or reset it"
        );
        let capacity = (items.len() + more).next_power_of_two().clamp(16, most);
        Ok(items.try_reserve_exact(capacity - items.len())?)
    }
    if items.capacity() - items.len() < more { grow(items, more, what) } else { Ok(()) }
}

impl Recorder {
    pub fn new(handle: Handle) -> Self {
        let mut recorder = Self::default();
        recorder.recording.recorder = handle;
        recorder.reset();
        recorder
    }

    pub fn reset(&mut self) {
        self.recording.serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        self.recording.reset();
        self.target = None;
        self.instances_used = 0;
        self.stack.clear();
        self.shared.clear();
        self.freeze();
    }

    /// Hands over what was recorded, and starts again in the memory of `spare`.
    pub fn take(&mut self, mut spare: Recording) -> Recording {
        self.close_run();
        spare.recorder = self.recording.recorder;
        let full = std::mem::replace(&mut self.recording, spare);
        self.reset();
        full
    }

    pub fn save(&mut self) -> SavedRecorder {
        self.close_run();
        let Self { recording, target, state, .. } = &*self;
        let shared = self.shared.iter().map(|job| recording.save_jobs(&Run { count: 1, ..*job }));
        SavedRecorder {
            recording: recording.save(),
            target: *target,
            state: *state,
            stack: self.stack.clone(),
            shared: shared.collect(),
        }
    }

    pub fn restore(saved: &SavedRecorder) -> Result<Self> {
        let mut recording = Recording::restore(&saved.recording)?;
        let shared =
            saved.shared.iter().map(|job| recording.restore_jobs(job)).collect::<Result<_>>()?;
        for (target, state) in
            saved.stack.iter().copied().chain(saved.target.map(|target| (target, saved.state)))
        {
            ensure!(target < recording.targets.len(), OutOfRange, "there is no target {target}");
            recording.check_state(state)?;
        }
        SERIAL.fetch_max(recording.serial.saturating_add(1), Ordering::Relaxed);
        let mut recorder = Self {
            instances_used: recording.instances.len() as u32,
            recording,
            target: saved.target,
            state: saved.target.map_or(State::default(), |_| saved.state),
            stack: saved.stack.clone(),
            shared,
            ..Self::default()
        };
        recorder.freeze();
        Ok(recorder)
    }

    #[inline(always)]
    fn current_target(&self) -> Result<usize> {
        self.target.ok_or_else(|| {
            error!(NoTarget, "the recorder has no target; call kakan_target_new first")
        })
    }

    #[inline(always)]
    fn close_run(&mut self) {
        if std::mem::take(&mut self.open_form) != 0
            && let Some(run) = self.recording.runs.last_mut()
        {
            let length = self.instances_used - run.first;
            // Many runs hold one job, and a division would be much of their cost.
            run.count = if length == run.size { 1 } else { length / run.size };
        }
    }

    #[inline(always)]
    fn freeze(&mut self) {
        self.frozen_settings = self.recording.settings.len();
        self.frozen_bindings = self.recording.bindings.len();
        self.frozen_words = self.recording.uniform_words.len();
        self.close_run();
    }

    /// The index in a handle that this recording gave out, of which there are `count`.
    fn index_of(&self, handle: Handle, kind: Kind, count: usize) -> Result<usize> {
        let index = handle.expect(&[kind])?.index();
        ensure!(
            index < count && handle == Handle::with_serial(kind, self.recording.serial, index),
            StaleHandle,
            "{handle} is of an earlier frame or of another recorder"
        );
        Ok(index)
    }

    #[inline(always)]
    fn continue_in(&mut self, target: usize, state: State) {
        if let Some(left) = self.target {
            self.recording.targets[left].state = self.state;
        }
        (self.target, self.state) = (Some(target), state);
        self.freeze();
    }

    pub fn new_target(&mut self, target: Target) -> Result<Handle> {
        let index = self.recording.targets.len();
        ensure!(index < MAX_INDICES, Limit, "a recorder holds at most {MAX_INDICES} targets");
        reserve(&mut self.recording.targets, 1, "targets")?;
        self.recording.targets.push(target);
        self.continue_in(index, State::default());
        Ok(Handle::with_serial(Kind::Target, self.recording.serial, index))
    }

    pub fn select_target(&mut self, target: Handle) -> Result<()> {
        let index = self.index_of(target, Kind::Target, self.recording.targets.len())?;
        if self.target != Some(index) {
            self.continue_in(index, self.recording.targets[index].state);
        }
        Ok(())
    }

    #[inline]
    pub fn push(&mut self) -> Result<()> {
        let target = self.current_target()?;
        reserve(&mut self.stack, 1, "pushes")?;
        self.stack.push((target, self.state));
        self.freeze();
        Ok(())
    }

    #[inline]
    pub fn pop(&mut self) -> Result<()> {
        let saved = self.stack.pop();
        let (target, state) =
            saved.ok_or_else(|| error!(PopWithoutPush, "there is no pushed state to pop"))?;
        self.continue_in(target, state);
        Ok(())
    }

    pub fn reset_state(&mut self) -> Result<()> {
        self.current_target().map(|target| self.continue_in(target, State::default()))
    }

    pub fn options(&self) -> Result<Options> {
        self.current_target()?;
        Ok(self.recording.settings(self.state).options)
    }

    pub fn matrix(&self, which: StateMatrix) -> MatrixBits {
        let settings = self.recording.settings(self.state);
        self.recording.matrices[match which {
            StateMatrix::View => settings.view,
            StateMatrix::Projection => settings.projection,
            StateMatrix::Matrix => self.state.matrix,
        } as usize]
    }

    fn settings_mut(&mut self) -> Result<&mut Settings> {
        self.current_target()?;
        self.close_run();
        let all = &mut self.recording.settings;
        if (self.state.settings as usize) < self.frozen_settings {
            reserve(all, 1, "states")?;
            all.push(all[self.state.settings as usize].clone());
            self.state.settings = all.len() as u32 - 1;
        }
        Ok(&mut all[self.state.settings as usize])
    }

    pub fn change(&mut self, change: impl FnOnce(&mut Options)) -> Result<()> {
        let old = self.options()?;
        let mut options = old;
        change(&mut options);
        if options != old {
            self.settings_mut()?.options = options;
        }
        Ok(())
    }

    #[inline]
    pub fn set_matrix(&mut self, which: StateMatrix, matrix: &MatrixBits) -> Result<()> {
        self.current_target()?;
        reserve(&mut self.recording.matrices, 1, "matrices")?;
        let index = self.recording.matrices.len() as u32;
        match which {
            StateMatrix::View => self.settings_mut()?.view = index,
            StateMatrix::Projection => self.settings_mut()?.projection = index,
            StateMatrix::Matrix => self.state.matrix = index,
        }
        self.recording.matrices.push(*matrix);
        self.close_run();
        Ok(())
    }

    pub fn is_bound(&self, name: Handle) -> bool {
        self.recording.binding(self.recording.settings(self.state), name).is_some()
    }

    /// Gives `name` a value in the current state, or with `None` takes it away.
    pub fn bind(&mut self, name: Handle, value: Option<Value<&[u8]>>) -> Result<()> {
        name.expect(&[Kind::Uniform])?;
        let old = self.settings_mut()?.bindings.clone();
        let Recording { bindings, uniform_words, .. } = &mut self.recording;
        reserve(bindings, old.len() + 1, "uniforms and textures")?;
        let value = match value {
            Some(Value::Uniform(kind, bytes)) => {
                let words = bytes.as_chunks().0;
                reserve(uniform_words, words.len(), "uniform values")?;
                let start = uniform_words.len() as u32;
                uniform_words.extend(words.iter().map(|word| u32::from_ne_bytes(*word)));
                Some(Value::Uniform(kind, (start, uniform_words.len() as u32)))
            }
            Some(Value::Texture(texture)) => Some(Value::Texture(texture)),
            None => None,
        };
        // Bindings that are not frozen are the current state's alone, and the last in the table.
        let mut start = old.start as usize;
        if start < self.frozen_bindings {
            start = bindings.len();
            bindings.extend_from_within(old.start as usize..old.end as usize);
        }
        match (bindings[start..].binary_search_by_key(&name, |binding| binding.0), value) {
            (Ok(at), Some(value)) => bindings[start + at].1 = value,
            (Ok(at), None) => _ = bindings.remove(start + at),
            (Err(at), Some(value)) => bindings.insert(start + at, (name, value)),
            (Err(_), None) => {}
        }
        let range = start as u32..bindings.len() as u32;
        self.settings_mut()?.bindings = range;
        Ok(())
    }

    #[inline]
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
        while !self.try_join(job) {
            self.open_run(job.visual, 4 + job.more_values.len() as u32, job.key, job.extra)?;
        }
        Ok(())
    }

    /// Adds `first`, and then `count - 1` that differ from it only in what `instance` writes.
    #[inline(always)]
    pub fn add_jobs(
        &mut self,
        first: Job<'_>,
        count: usize,
        mut instance: impl FnMut(usize, &mut [Vec4Bits]),
    ) -> Result<()> {
        let size = 4 + first.more_values.len();
        self.reserve_instances(count.saturating_mul(size))?;
        self.add_job(first)?;
        let room = &mut self.recording.instances[self.instances_used as usize..];
        (1..count).zip(room.chunks_exact_mut(size)).for_each(|(index, to)| instance(index, to));
        self.instances_used += ((count - 1) * size) as u32;
        Ok(())
    }

    /// Starts a run with no jobs yet, and makes room for one.
    #[inline(never)]
    fn open_run(&mut self, visual: Handle, size: u32, key: u32, extra: u32) -> Result<()> {
        self.reserve_instances(size as usize)?;
        if self.state.settings as usize >= self.frozen_settings {
            self.reuse_settings();
        }
        let (state, first) = (self.state, self.instances_used);
        self.add_run(Run { visual, state, first, count: 0, size, key, extra, next: NO_RUN })?;
        (self.open_visual, self.open_form) = (visual, form(size, key, extra));
        Ok(())
    }

    #[inline]
    fn add_run(&mut self, run: Run) -> Result<()> {
        let target = self.current_target()?;
        self.close_run();
        reserve(&mut self.recording.runs, 1, "jobs")?;
        self.append(target, self.recording.runs.len() as u32);
        self.recording.runs.push(run);
        self.recording.kinds |= run.visual.kind_bit();
        self.freeze();
        Ok(())
    }

    #[inline(always)]
    fn append(&mut self, target: usize, index: u32) {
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
        self.shared.extend(self.recording.runs.last().map(|run| Run { first, ..*run }));
        Ok(Handle::with_serial(Kind::Job, self.recording.serial, index))
    }

    pub fn share_job(&mut self, job: Handle) -> Result<()> {
        let job = self.shared[self.index_of(job, Kind::Job, self.shared.len())?];
        self.add_run(Run { state: self.state, count: 1, next: NO_RUN, ..job })
    }
}
