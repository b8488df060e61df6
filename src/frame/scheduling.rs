//! When a job may be skipped or deferred, and the choices that this leaves to the frame loop.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Recording, Run};
use crate::{
    abi,
    error::Result,
    handle::{Handle, Kind},
};

/// The fields are those of `abi::JobDesc`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scheduling {
    pub flags: u32,
    pub priority: i32,
    /// The float's bits.
    pub quality_drop: u32,
    pub ticket: u64,
    /// The visual of the job that this one is a piece of, if it is.
    pub whole: Handle,
}

impl Scheduling {
    pub fn is_skippable(&self) -> bool {
        self.flags & abi::JOB_SKIPPABLE != 0
    }

    pub fn is_deferred(&self) -> bool {
        self.flags & abi::JOB_DEFERRED != 0
    }

    /// A candidate with no jobs yet. A patience of 0 makes it mandatory.
    fn candidate(&self, visual: Handle, patience: u32) -> Candidate {
        let patience = if self.is_skippable() { patience } else { 0 };
        Candidate {
            visual: visual.0,
            priority: self.priority,
            quality_drop: f32::from_bits(self.quality_drop),
            patience,
            count: 0,
        }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TaskJob {
    pub task: Handle,
    pub value: [f32; 4],
    #[serde(rename = "terms")]
    pub scheduling: Scheduling,
}

/// What a frame's check finds for the frame loop to decide on.
#[derive(Default)]
pub struct Choices {
    /// One for each task's job, in their order, and then one for each visual with prepare work.
    pub prepare: Vec<Candidate>,
    pub draws: Vec<Candidate>,
    /// Whether each of `draws` is drawn, once the frame loop has chosen.
    pub is_drawn: Vec<bool>,
    /// Indices into `prepare` and `draws`.
    indices: FxHashMap<(Handle, i32, u32), usize>,
    /// The tasks' jobs that are taken out of a recording, since states may share one.
    pub(super) seen: SeenJobs,
}

/// Each job by its recording's index in the frame, and its offset in that recording's `instances`.
pub(super) type SeenJobs = FxHashSet<(usize, u32)>;

/// What skippable draws must have in common to be skipped together.
fn draw_key(recording: &Recording, run: &Run) -> Option<(Handle, i32, u32)> {
    let scheduling = recording.extra(run).scheduling;
    if !scheduling.is_skippable() || run.visual.is(Kind::PREPARED) {
        return None;
    }
    let visual = scheduling.whole.non_null().or(recording.persistent_visual(run.visual).ok())?;
    Some((visual, scheduling.priority, scheduling.quality_drop))
}

impl Choices {
    pub(super) fn clear(&mut self) {
        self.prepare.clear();
        self.draws.clear();
        self.is_drawn.clear();
        self.indices.clear();
    }

    /// Reserves room for one more candidate, so that adding it allocates nothing.
    pub(super) fn reserve_one(&mut self) -> Result<()> {
        self.prepare.try_reserve(1)?;
        self.draws.try_reserve(1)?;
        Ok(self.indices.try_reserve(1)?)
    }

    pub(super) fn add_task(&mut self, job: &TaskJob, patience: u32) {
        self.prepare.push(Candidate { count: 1, ..job.scheduling.candidate(job.task, patience) });
    }

    pub(super) fn add_run(
        &mut self,
        recording: &Recording,
        run: &Run,
        patience: impl Fn(Handle) -> u32,
    ) {
        let scheduling = recording.extra(run).scheduling;
        if run.visual.is(Kind::PREPARED) {
            // Prepare work is done once for all the visual's jobs, so the most demanding job counts.
            let patience = patience(scheduling.whole.non_null().unwrap_or(run.visual));
            let new = Candidate { count: 1, ..scheduling.candidate(run.visual, patience) };
            let at = *self.indices.entry((run.visual, 0, 0)).or_insert(self.prepare.len());
            match self.prepare.get_mut(at) {
                Some(old) => {
                    old.priority = old.priority.max(new.priority);
                    old.patience = old.patience.min(new.patience);
                }
                None => self.prepare.push(new),
            }
        } else if let Some(key) = draw_key(recording, run) {
            let at = *self.indices.entry(key).or_insert(self.draws.len());
            if at == self.draws.len() {
                self.draws.push(scheduling.candidate(key.0, patience(key.0)));
            }
            let count = &mut self.draws[at].count;
            *count = if scheduling.whole.is_null() { count.saturating_add(run.count) } else { 1 };
        }
    }

    pub(super) fn is_skipped(&self, recording: &Recording, run: &Run) -> bool {
        let index = draw_key(recording, run).and_then(|key| self.indices.get(&key));
        index.and_then(|&at| self.is_drawn.get(at)) == Some(&false)
    }
}

/// Skippable jobs of one visual that run or are skipped together.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub visual: u64,
    /// Higher goes first. Equal priorities go in the order in which they are offered.
    pub priority: i32,
    /// The quality that is lost for each job that is skipped.
    pub quality_drop: f32,
    /// How many frames in a row all the visual's candidates may be skipped. After that its first candidate is
    /// mandatory. With 0, this candidate is always mandatory.
    pub patience: u32,
    /// Jobs or instances. The cost is taken to grow in proportion.
    pub count: u32,
}

impl Candidate {
    pub fn jobs(&self) -> f64 {
        self.count.max(1).into()
    }
}
