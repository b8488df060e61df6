//! The verbs. They resolve inheritance as they go: a state is a pair of indices, its settings are
//! copied when a job, a push or another target still needs the old ones, and a state that never
//! gets a job is overwritten by the next. Nothing here does floating-point work.

use std::sync::atomic::{AtomicU64, Ordering};

use super::recording::*;
use crate::{
    error::{Result, ensure, error},
    handle::{Handle, Kind, MAX_INDICES},
};

/// The limit of each of a recording's tables. For instances it is 1 GiB: 16 million jobs.
const MAX_ITEMS: usize = 1 << 26;

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub visual: Handle,
    pub transform: &'a MatrixBits,
    pub value: Vec4Bits,
    pub more_values: &'a [Vec4Bits],
    pub key: u32,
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
    /// Tells this recording's target and job handles from those of any other.
    serial: u64,
    target: Option<usize>,
    state: State,
    /// Whether the last run is of the current state and ends where `instances` does.
    run_is_open: bool,
    /// Settings and bindings before these are in use, and must be copied to be changed.
    frozen_settings: usize,
    frozen_bindings: usize,
    stack: Vec<(usize, State)>,
    /// The jobs that the host took a handle to.
    shared: Vec<Run>,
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
        static SERIAL: AtomicU64 = AtomicU64::new(1);
        self.serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        self.recording.reset();
        self.target = None;
        self.stack.clear();
        self.shared.clear();
        self.freeze();
    }

    /// Hands over what was recorded, and starts again in the memory of `spare`.
    pub fn take(&mut self, mut spare: Recording) -> Recording {
        spare.recorder = self.recording.recorder;
        let full = std::mem::replace(&mut self.recording, spare);
        self.reset();
        full
    }

    #[inline(always)]
    fn current_target(&self) -> Result<usize> {
        self.target.ok_or_else(|| {
            error!(NoTarget, "the recorder has no target; call kakan_target_new first")
        })
    }

    #[inline(always)]
    fn freeze(&mut self) {
        self.frozen_settings = self.recording.settings.len();
        self.frozen_bindings = self.recording.bindings.len();
        self.run_is_open = false;
    }

    /// The index in a handle that this recording gave out, of which there are `count`.
    fn index_of(&self, handle: Handle, kind: Kind, count: usize) -> Result<usize> {
        let index = handle.expect(&[kind])?.index();
        ensure!(
            index < count && handle == Handle::with_serial(kind, self.serial, index),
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
        Ok(Handle::with_serial(Kind::Target, self.serial, index))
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
        let all = &mut self.recording.settings;
        if (self.state.settings as usize) < self.frozen_settings {
            reserve(all, 1, "states")?;
            all.push(all[self.state.settings as usize].clone());
            self.state.settings = all.len() as u32 - 1;
        }
        self.run_is_open = false;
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
        self.run_is_open = false;
        Ok(())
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

    /// Makes sure that `count` jobs with `values` vec4 each can be added without failing.
    pub fn reserve_jobs(&mut self, count: usize, values: usize, runs: usize) -> Result<()> {
        self.current_target()?;
        reserve(&mut self.recording.instances, count.saturating_mul(3 + values), "jobs")?;
        reserve(&mut self.recording.runs, runs, "jobs")
    }

    #[inline(always)]
    pub fn add_job(&mut self, job: Job<'_>) -> Result<()> {
        let Job { visual, transform: m, value, more_values, key } = job;
        let size = 4 + more_values.len() as u32;
        reserve(&mut self.recording.instances, size as usize, "jobs")?;
        match self.recording.runs.last_mut() {
            Some(run)
                if self.run_is_open
                    && run.visual == visual
                    && run.size == size
                    && run.key == key =>
            {
                run.count += 1;
            }
            _ => {
                self.start_run(visual, self.recording.instances.len() as u32, size, key)?;
                self.run_is_open = true;
            }
        }
        let row = |r: usize| [m[r], m[4 + r], m[8 + r], m[12 + r]];
        self.recording.instances.extend_from_slice(&[row(0), row(1), row(2), value]);
        self.recording.instances.extend_from_slice(more_values);
        Ok(())
    }

    #[inline(never)]
    fn start_run(&mut self, visual: Handle, first: u32, size: u32, key: u32) -> Result<()> {
        let target = self.current_target()?;
        let Recording { targets, runs, .. } = &mut self.recording;
        reserve(runs, 1, "jobs")?;
        let (target, index) = (&mut targets[target], runs.len() as u32);
        match runs.get_mut(target.last_run as usize) {
            Some(last) => last.next = index,
            None => target.first_run = index,
        }
        target.last_run = index;
        runs.push(Run { visual, state: self.state, first, count: 1, size, key, next: NO_RUN });
        self.freeze();
        Ok(())
    }

    /// Adds a job, and returns a handle by which other states can share it.
    pub fn add_shared_job(&mut self, job: Job<'_>) -> Result<Handle> {
        let (index, first) = (self.shared.len(), self.recording.instances.len() as u32);
        ensure!(
            index < MAX_INDICES,
            Limit,
            "a recorder gives out at most {MAX_INDICES} job handles"
        );
        reserve(&mut self.shared, 1, "job handles")?;
        self.add_job(job)?;
        self.shared.extend(self.recording.runs.last().map(|run| Run { first, ..*run }));
        Ok(Handle::with_serial(Kind::Job, self.serial, index))
    }

    pub fn share_job(&mut self, job: Handle) -> Result<()> {
        let Run { visual, first, size, key, .. } =
            self.shared[self.index_of(job, Kind::Job, self.shared.len())?];
        self.start_run(visual, first, size, key)
    }
}
