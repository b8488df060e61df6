//! The recording calls. They resolve inheritance as they go: a state is three indices, and a state that
//! never gets a job is overwritten by the next. While the host records, only `rectangles` does
//! floating-point arithmetic, under a guard of its own. `rewriting` runs later, at submit.

mod jobs;
mod lights;
mod rectangles;
mod rewriting;
mod settings;
mod textured;

use std::sync::{
    Arc,
    atomic::{AtomicU32, AtomicU64, Ordering},
};

pub use self::{
    jobs::Job,
    rectangles::Rectangle,
    settings::StateMatrix,
    textured::{TexturedJob, TexturedShaders},
};
use super::{
    SavedRecorder, State,
    recording::*,
    saved::{Loader, Saver},
};
use crate::{
    error::{Result, ensure, error},
    handle::{Handle, Kind, MAX_INDICES},
    os::heap::{self, try_collect_checked},
};

/// The limit of each of a recording's tables. For instances it is 1 GiB.
const MAX_ITEMS: usize = 1 << 26;

/// The next recording's serial number.
pub static SERIAL: AtomicU64 = AtomicU64::new(1);

/// Aligned so that two threads' recorders never share a cache line.
#[derive(Default)]
#[repr(align(64))]
pub struct Recorder {
    recording: Recording,
    target: Option<usize>,
    state: State,
    /// How much of the recording's `instances` holds jobs.
    instances_used: u32,
    /// How much of that the runs count. The rest holds jobs that have joined the last run.
    instances_counted: u32,
    /// The visual and the [`Run::form`] of the open run, which further jobs can join. The last run is open
    /// while it has the current state and ends at `instances_used`; otherwise `open_form` is 0.
    open_visual: Handle,
    open_form: u64,
    stack: Vec<(usize, State)>,
    /// The jobs that the host took a handle to.
    shared: Vec<Run>,
    draft: settings::Draft,
    derived: Box<textured::DerivedStates>,
    /// The `abi::FEATURE_` flags of its context's present device. kakan's own recorders have none.
    pub features: Option<Arc<AtomicU32>>,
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
        heap::check_room()?;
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

    pub fn device_features(&self) -> u32 {
        self.features.as_ref().map_or(0, |features| features.load(Ordering::Relaxed))
    }

    pub fn reset(&mut self) {
        self.recording.serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        self.recording.reset();
        self.target = None;
        self.state = State::default();
        self.open_form = 0;
        self.instances_used = 0;
        self.instances_counted = 0;
        self.stack.clear();
        self.shared.clear();
        self.adopt_recording();
    }

    /// Hands over what was recorded, and starts again in the memory of `spare`.
    pub fn take(&mut self, mut spare: Recording) -> Recording {
        self.place_rectangles();
        self.close_run();
        self.recording.instances_used = self.instances_used;
        spare.recorder = self.recording.recorder;
        let full = std::mem::replace(&mut self.recording, spare);
        self.reset();
        full
    }

    /// Frees the memory that earlier frames needed. What is recorded so far stays.
    pub fn shrink(&mut self) {
        self.recording.shrink(self.instances_used);
        self.stack.shrink_to_fit();
        self.shared.shrink_to_fit();
        self.derived.shrink();
    }

    pub fn save(&mut self) -> Result<SavedRecorder> {
        self.place_rectangles();
        self.close_run();
        let mut saver = Saver::new(&self.recording)?;
        let shared = try_collect_checked(self.shared.iter().map(|job| saver.jobs(job)))?;
        let stack = self.stack.iter().map(|&(target, state)| Ok((target, saver.state(state)?)));
        let stack = try_collect_checked(stack)?;
        let state = saver.state(self.state)?;
        Ok(SavedRecorder { recording: saver.finish()?, target: self.target, state, stack, shared })
    }

    pub fn restore(saved: &SavedRecorder) -> Result<Self> {
        let mut loader = Loader::new(&saved.recording)?;
        let shared = try_collect_checked(saved.shared.iter().map(|job| loader.jobs(job)))?;
        let in_target = |(target, state)| -> Result<(usize, State)> {
            let exists = target < loader.recording.targets.len();
            ensure!(exists, OutOfRange, "there is no target {target}");
            Ok((target, loader.state(state)?))
        };
        let stack = try_collect_checked(saved.stack.iter().copied().map(in_target))?;
        let state = match saved.target {
            Some(target) => in_target((target, saved.state))?.1,
            None => State::default(),
        };
        let recording = loader.recording;
        SERIAL.fetch_max(recording.serial.saturating_add(1), Ordering::Relaxed);
        let mut recorder = Self {
            instances_used: recording.instances.len() as u32,
            instances_counted: recording.instances.len() as u32,
            recording,
            target: saved.target,
            state,
            stack,
            shared,
            ..Self::default()
        };
        recorder.adopt_recording();
        Ok(recorder)
    }

    #[inline(always)]
    fn current_target(&self) -> Result<usize> {
        self.target.ok_or_else(|| {
            error!(NoTarget, "the recorder has no target; call kakan_target_new first")
        })
    }

    /// Checks that a handle is one of the `count` that this recording gave out, and returns its index.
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
        if let Some(left) = self.target.filter(|&left| left != target) {
            self.commit_draft();
            self.recording.targets[left].state = self.state;
        }
        self.target = Some(target);
        self.state = state;
        self.close_run();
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

    /// The fast path of [`Recorder::push`]. If it returns false, it has changed nothing.
    #[inline(always)]
    pub fn try_push(&mut self) -> bool {
        let is_plain = self.is_frozen() && self.stack.len() != self.stack.capacity();
        let Some(target) = self.target.filter(|_| is_plain) else { return false };
        self.stack.push((target, self.state));
        true
    }

    /// The fast path of [`Recorder::pop`], for a state that was pushed in the current target.
    #[inline(always)]
    pub fn try_pop(&mut self) -> bool {
        let Some((_, state)) = self.stack.pop_if(|saved| Some(saved.0) == self.target) else {
            return false;
        };
        self.state = state;
        self.open_form = 0;
        true
    }

    pub fn push(&mut self) -> Result<()> {
        let target = self.current_target()?;
        reserve(&mut self.stack, 1, "pushes")?;
        self.commit_draft();
        self.stack.push((target, self.state));
        Ok(())
    }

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
}
