//! From records to a plan.
//!
//! A [`Recorder`] fills a [`Recording`] on any thread. At submit, [`Checker`] checks a [`Frame`]
//! of recordings and puts its targets in order. On the render thread, [`Planner`] turns that into
//! one flat [`Plan`], which is all that a backend sees.

mod assemblies;
mod batcher;
mod bind;
mod binding_tree;
mod bindings;
mod bound;
mod buffer_draws;
mod camera;
mod check;
mod classes;
mod clusters;
mod copies;
mod culling;
mod deferred;
mod deferred_order;
mod detail;
mod dispatches;
mod effects;
mod expansion;
mod explain;
mod footprint;
mod frustum;
mod gather;
mod guards;
mod instances;
mod lifetimes;
mod light;
mod lighting;
mod numbering;
mod operation;
mod order;
mod output;
mod own_draws;
mod parts;
mod passes;
mod pictures;
mod plain_runs;
mod plan;
mod planner;
mod premultiply;
mod recorder;
mod recording;
mod replay;
mod samplers;
mod saved;
mod scheduling;
mod sequence;
mod small_sets;
mod state;
mod steps;
mod storage;
mod stretches;
mod transient;
mod uniforms;
mod visual;

use std::path::PathBuf;

use rustc_hash::FxHashSet;

pub use self::check::{Checker, Lookup};
pub use bind::{Source, scaled};
pub use clusters::Clusters;
pub use deferred::DeferredGroup;
pub use detail::Sphere;
pub use effects::{Effects, ToneMapping};
pub use expansion::{Expansion, GroupMaterial, Sight};
pub use explain::explain;
pub use footprint::{EVERYWHERE, Write};
pub use frustum::Frustum;
pub use light::{Lamp, Light, LightValues};
pub use operation::{CopiedPart, JobBuffers, Operation};
pub use own_draws::OwnShaders;
pub use plan::*;
pub use planner::{Planner, Scene};
pub use recorder::{Job, Recorder, Rectangle, SERIAL, StateMatrix, TexturedJob, TexturedShaders};
pub use recording::*;
pub use saved::{SavedRecorder, SavedRecording};
pub use scheduling::{Candidate, Choices, Scheduling, TaskJob};
pub use small_sets::SmallSets;
pub use state::*;
pub use steps::*;
pub use stretches::{DrawExtra, Label, Stretch, label_text};
pub use transient::TransientShape;
pub use visual::{
    Assembly, AssemblyDetail, IDLE_FRAMES, InstanceBuffer, Material, Part, PlacedPart, PrepareWork,
    View, Visual, Visuals,
};

use crate::{abi, error::Result, fallible::try_insert_all, handle::Handle};

/// A submitted frame. Nothing but the choice of draws changes it after the check, so it can be planned again.
#[derive(Default)]
pub struct Frame {
    /// Counts from 1 in each context.
    pub number: u64,
    pub recordings: Vec<Recording>,
    /// The file to which the frame is captured when it is rendered.
    pub capture: Option<PathBuf>,
    /// The built-in resources that the frame uses, as text does: a bit for each one's index.
    pub built_ins: u32,
    pub tasks: Vec<TaskJob>,
    pub choices: Choices,
    /// Whether one of its targets has opted into dynamic resolution.
    pub is_scalable: bool,
    /// The targets that run, in their order: a recording's index, and the target's index in that recording.
    order: Vec<(usize, usize)>,
    /// Textures that the frame draws into, and also samples as they were before.
    previous: Vec<Handle>,
    /// Sorted. The queries of the jobs that run.
    queries: Vec<Handle>,
    /// Sorted. The textures of which the frame draws only the top left part, for dynamic resolution.
    scaled_textures: Vec<Handle>,
    /// The scale of all `scaled_textures`.
    texture_scale: f32,
}

impl Frame {
    /// A frame with no targets, which keeps a copy of a surface's picture before an overlay covers it.
    pub fn covering(surface: Handle) -> Self {
        Self { previous: vec![surface], ..Self::default() }
    }

    /// The targets that run, in their order, each with its recording.
    pub fn recorded_targets(
        &self,
    ) -> impl DoubleEndedIterator<Item = (&Recording, &Target)> + ExactSizeIterator {
        self.order.iter().map(|&(recording, index)| {
            let recording = &self.recordings[recording];
            (recording, &recording.targets[index])
        })
    }

    /// The targets that run, in their order.
    pub fn targets(&self) -> impl DoubleEndedIterator<Item = &Target> {
        self.recorded_targets().map(|(_, target)| target)
    }

    /// The targets that do more than warm up.
    pub fn drawing_targets(&self) -> impl DoubleEndedIterator<Item = &Target> {
        self.targets().filter(|target| !target.has(abi::TARGET_WARM_UP))
    }

    /// Forgets the tasks once they have run, so that the frame can be drawn again without them.
    pub fn drop_tasks(&mut self) {
        self.choices.prepare.drain(..self.tasks.len());
        self.tasks = Vec::new();
    }

    /// Every resource that the frame uses or draws into.
    pub fn resources(&self) -> Result<FxHashSet<Handle>> {
        let used =
            self.recorded_targets().flat_map(|(recording, target)| recording.used_by(target));
        let pictures = self.targets().flat_map(Target::pictures);
        let tasks = self.tasks.iter().map(|job| job.task);
        let mut all = FxHashSet::default();
        try_insert_all(&mut all, used.chain(pictures).chain(tasks).filter_map(Handle::non_null))?;
        Ok(all)
    }

    /// The frame's resources, except the pictures that it clears before anything can see them.
    pub fn inherited_pictures(
        &self,
        is_one_picture: impl Fn(Handle) -> bool,
    ) -> Result<FxHashSet<Handle>> {
        let mut needed = FxHashSet::default();
        try_insert_all(&mut needed, self.previous.iter().copied())?;
        let mut cleared = FxHashSet::default();
        for (recording, target) in self.recorded_targets() {
            if target.has(abi::TARGET_CLEAR_COLOR) {
                // A clear reaches only one picture of a texture, which may have more.
                let whole = target.pictures().filter(|&each| is_one_picture(each));
                try_insert_all(&mut cleared, whole)?;
            }
            let used = recording.used_by(target).chain(target.pictures());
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
