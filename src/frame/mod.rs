//! From records to a plan.
//!
//! A [`Recorder`] fills a [`Recording`] on any thread. At submit, [`Checker`] checks a [`Frame`]
//! of recordings and puts its targets in order. On the render thread, [`Planner`] turns that into
//! one flat [`Plan`], which is all that a backend sees.

mod batcher;
mod bind;
mod binding_tree;
mod camera;
mod check;
mod deferred;
mod deferred_order;
mod expansion;
mod explain;
mod footprint;
mod frustum;
mod instances;
mod order;
mod passes;
mod plan;
mod planner;
mod premultiply;
mod recorder;
mod recording;
mod replay;
mod saved;
mod scheduling;
mod sequence;
mod state;
mod transient;
mod visual;

use std::path::PathBuf;

use rustc_hash::FxHashSet;

pub use self::check::{Checker, Lookup};
pub use bind::{Source, scaled};
pub use deferred::DeferredGroup;
pub use expansion::{Expansion, GroupMaterial};
pub use explain::explain;
pub use footprint::{EVERYWHERE, Write};
pub use frustum::Frustum;
pub use plan::*;
pub use planner::{Planner, Scene};
pub use recorder::{Job, Recorder, SERIAL, StateMatrix};
pub use recording::*;
pub use saved::{SavedRecorder, SavedRecording};
pub use scheduling::{Candidate, Choices, Scheduling, TaskJob};
pub use state::*;
pub use transient::TransientShape;
pub use visual::{IDLE_FRAMES, InstanceBuffer, Material, Part, PrepareWork, View, Visual, Visuals};

use crate::{abi, error::Result, fallible::try_insert_all, handle::Handle};

/// A submitted frame. Nothing but the choice of draws changes it after the check, so it can be planned again.
#[derive(Default)]
pub struct Frame {
    /// Counts from 1 in each context.
    pub number: u64,
    pub recordings: Vec<Recording>,
    /// Where it is to be written when it is rendered.
    pub capture: Option<PathBuf>,
    /// A bit for the index of each of kakan's own resources that it uses, as text does.
    pub built_ins: u32,
    pub tasks: Vec<TaskJob>,
    pub choices: Choices,
    /// Whether a target of it has opted into dynamic resolution.
    pub is_scalable: bool,
    /// The targets that run, in their order, each as its recording and its place in that.
    order: Vec<(usize, usize)>,
    /// Textures that the frame draws into, and also samples as they were before.
    previous: Vec<Handle>,
    /// Textures of which it draws only the top left part, in order.
    scaled_textures: Vec<Handle>,
    /// The scale of all those.
    texture_scale: f32,
}

impl Frame {
    /// One with no targets, that keeps a copy of a surface's picture before an overlay covers it.
    pub fn covering(surface: Handle) -> Self {
        Self { previous: vec![surface], ..Self::default() }
    }

    /// The targets that run, in their order, each with its recording.
    pub fn recorded_targets(&self) -> impl Iterator<Item = (&Recording, &Target)> {
        self.order.iter().map(|&(recording, _)| &self.recordings[recording]).zip(self.targets())
    }

    /// The targets that run, in their order.
    pub fn targets(&self) -> impl DoubleEndedIterator<Item = &Target> {
        self.order.iter().map(|&(recording, index)| &self.recordings[recording].targets[index])
    }

    /// Those of them that do more than warm up.
    pub fn drawing_targets(&self) -> impl DoubleEndedIterator<Item = &Target> {
        self.targets().filter(|target| !target.has(abi::TARGET_WARM_UP))
    }

    /// For one whose tasks have run, and which may have to be drawn again.
    pub fn drop_tasks(&mut self) {
        self.choices.prepare.drain(..std::mem::take(&mut self.tasks).len());
    }

    /// Each visual, shader and texture that the jobs of a target use, some many times.
    fn used_by(&self, (recording, index): (usize, usize)) -> impl Iterator<Item = Handle> {
        let recording = &self.recordings[recording];
        let mut last = None;
        let is_new = move |run: &&Run| {
            let key = Some((run.visual, run.state.settings));
            std::mem::replace(&mut last, key) != key
        };
        recording.runs_of(&recording.targets[index]).filter(is_new).flat_map(|run| {
            let settings = recording.settings(run.state);
            let textures = recording.bindings(settings).filter_map(|(_, value)| match value {
                Value::Texture(used) => Some(used.texture),
                Value::Uniform(..) => None,
            });
            textures
                .chain([recording.lasting(run.visual).unwrap_or_default(), settings.options.shader])
        })
    }

    /// All that it uses or draws into.
    pub fn resources(&self) -> Result<FxHashSet<Handle>> {
        let used = self.order.iter().flat_map(|&target| self.used_by(target));
        let pictures = self.targets().flat_map(Target::pictures);
        let tasks = self.tasks.iter().map(|job| job.task);
        let mut all = FxHashSet::default();
        try_insert_all(&mut all, used.chain(pictures).chain(tasks).filter_map(Handle::non_null))?;
        Ok(all)
    }

    /// Its resources, but for the pictures that it clears before anything can see them.
    pub fn inherited_pictures(
        &self,
        is_one_picture: impl Fn(Handle) -> bool,
    ) -> Result<FxHashSet<Handle>> {
        let mut needed = FxHashSet::default();
        try_insert_all(&mut needed, self.previous.iter().copied())?;
        let mut cleared = FxHashSet::default();
        for (&place, target) in self.order.iter().zip(self.targets()) {
            if target.has(abi::TARGET_CLEAR_COLOR) {
                // A clear reaches only one picture of a texture, which may have more.
                try_insert_all(
                    &mut cleared,
                    target.pictures().filter(|&each| is_one_picture(each)),
                )?;
            }
            let used = self.used_by(place).chain(target.pictures());
            try_insert_all(&mut needed, used.filter(|handle| !cleared.contains(handle)))?;
        }
        Ok(needed)
    }

    /// Runs `work` on the frame with one more target at its end: the only one of `overlay`, whose
    /// handles need no check.
    pub fn with_overlay<R>(&mut self, overlay: &mut Recording, work: impl FnOnce(&Self) -> R) -> R {
        self.order.push((self.recordings.len(), 0));
        self.recordings.push(std::mem::take(overlay));
        let result = work(self);
        self.order.pop();
        *overlay = self.recordings.pop().unwrap_or_default();
        result
    }
}
