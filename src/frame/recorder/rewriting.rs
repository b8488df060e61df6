//! What the submit changes in a recording, once that has been taken from the host's recorder.

use glam::{DMat4, DVec3, Mat4, Vec3};
use smallvec::SmallVec;

use super::{Job, Recorder};
use crate::{
    abi,
    error::Result,
    fallible::try_push,
    frame::{
        Expansion, Frustum, Scheduling, State, expansion::SHADOW_VIEWS, lighting::ShadowLayout,
        recording::*,
    },
    handle::{Handle, Kind},
    resources::{CenteredBox, DrawRange},
    shader::ClipDepth,
};

impl Recorder {
    /// Replaces each job of a group with those that `each` adds for it.
    pub fn expand_groups(
        &mut self,
        recording: &mut Recording,
        clip_depth: ClipDepth,
        each: impl FnMut(&mut Expansion<'_>) -> Result<()>,
    ) -> Result<()> {
        if !recording.may_have_any(Kind::GROUP) {
            return Ok(());
        }
        self.record_into(recording, |recorder| recorder.expand(clip_depth, each))
    }

    /// The views of the shadow map that jobs with these settings cast into. They are a little wider than the
    /// planner's, which are moved by up to a texel.
    fn shadow_views(&self, settings: u32, clip_depth: ClipDepth) -> SmallVec<[Mat4; SHADOW_VIEWS]> {
        let recording = &self.recording;
        let settings = &recording.settings[settings as usize];
        let camera = [settings.view, settings.projection].map(|index| recording.matrix(index));
        let layout = recording.light(settings).and_then(|light| {
            ShadowLayout::new(
                &light.values,
                recording.lamps_of(light),
                camera,
                DVec3::ZERO,
                clip_depth,
                u32::MAX,
            )
        });
        let widening = Mat4::from_scale(Vec3::new(0.96, 0.96, 1.0));
        let cameras = layout.iter().flat_map(|layout| layout.cameras(ClipDepth::MinusOneToOne));
        cameras.map(|camera| widening * camera.culling).collect()
    }

    fn expand(
        &mut self,
        clip_depth: ClipDepth,
        mut each: impl FnMut(&mut Expansion<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut last_settings = None;
        let mut shadow_views = SmallVec::new();
        for at in 0..self.recording.targets.len() {
            let target = &self.recording.targets[at];
            if !self.recording.runs_of(target).any(|run| run.visual.is(Kind::GROUP)) {
                continue;
            }
            let target = &mut self.recording.targets[at];
            target.last_run = NO_RUN;
            let mut next = std::mem::replace(&mut target.first_run, NO_RUN);
            while let Some(&run) = self.recording.runs.get(next as usize) {
                self.close_run();
                if !run.visual.is(Kind::GROUP) {
                    self.recording.runs[next as usize].next = NO_RUN;
                    self.append(at, next);
                    next = run.next;
                    continue;
                }
                if last_settings.replace(run.state.settings) != Some(run.state.settings) {
                    shadow_views = self.shadow_views(run.state.settings, clip_depth);
                }
                let shadow_views =
                    if self.recording.casts_shadows(&run) { &shadow_views[..] } else { &[] };
                for index in 0..run.count {
                    let (transform, given) = self.recording.job(&run, index);
                    let mut values = [Vec4Bits::default(); abi::MAX_JOB_VALUES as usize];
                    let values = &mut values[..given.len()];
                    values.copy_from_slice(given);
                    self.continue_in(at, run.state);
                    let job = Job {
                        visual: run.visual,
                        transform,
                        value: Some(bytemuck::cast(values[0])),
                        more_values: &values[1..],
                        key: run.key,
                        extra: run.extra,
                    };
                    Expansion::run(self, job, shadow_views, &mut each)?;
                }
                next = run.next;
            }
        }
        Ok(())
    }

    /// A number that grows with each job that is added.
    pub fn instances_used(&self) -> usize {
        self.instances_used as usize
    }

    /// The [`Job::extra`] for the pieces that replace a group's job.
    pub fn extra_of_pieces(&mut self, job: &Job<'_>) -> Result<u32> {
        let scheduling = self.extra_of(job).scheduling;
        let whole = if scheduling.flags == 0 {
            Handle::NULL
        } else {
            scheduling.whole.non_null().unwrap_or(job.visual)
        };
        self.extra(Extra { scheduling: Scheduling { whole, ..scheduling }, ..Extra::default() })
    }

    /// Records the box around the last job. It is used only if that job is alone in its run.
    pub fn set_piece_bounds(&mut self, bounds: CenteredBox) -> Result<()> {
        let Recording { runs, piece_bounds, .. } = &mut self.recording;
        if piece_bounds.len() < runs.len() {
            piece_bounds.try_reserve(runs.len() - piece_bounds.len())?;
            piece_bounds.resize(runs.len() - 1, None);
            piece_bounds.push(Some(bounds));
        }
        Ok(())
    }

    /// Notes where the origin is under the state's view.
    pub fn add_origin(&mut self, origin: DVec3) -> Result<()> {
        let view = self.recording.settings(self.state).view;
        if origin.is_finite() {
            try_push(&mut self.recording.origins, (view, origin.into()))
        } else {
            Ok(())
        }
    }

    /// The state's matrix times `transform`.
    pub fn combined_matrix(&self, transform: Mat4) -> Mat4 {
        self.recording.matrix(self.state.matrix) * transform
    }

    /// The view volume, in the space of a job with this transform.
    pub fn frustum(&self, transform: Mat4) -> Option<Frustum> {
        let clip_from_world = self.recording.clip_from_world(self.recording.settings(self.state));
        let mut clip_from_local = clip_from_world * self.combined_matrix(transform);
        if self.recording.settings(self.state).options.has_raster_flag(abi::RASTER_DEPTH_CLAMP) {
            // Depth clamping draws what is beyond the near and far planes, so this moves those planes far out.
            clip_from_local = Mat4::from_scale(Vec3::new(1.0, 1.0, 1e-4)) * clip_from_local;
        }
        Frustum::new(&clip_from_local)
    }

    /// From the space of a job with this transform to clip space.
    pub fn clip_matrix(&self, transform: Mat4) -> DMat4 {
        let settings = self.recording.settings(self.state);
        let matrices = [settings.projection, settings.view, self.state.matrix]
            .map(|index| self.recording.matrix(index));
        matrices.iter().chain([&transform]).map(Mat4::as_dmat4).product()
    }

    /// The first surface or texture that the current target names, if it names any.
    pub fn picture(&self) -> Option<Attached> {
        let target = &self.recording.targets[self.target?];
        target.pictures().next().map(|texture| Attached { texture, level: target.colors[0].level })
    }

    /// The bytes that [`Recorder::attach`] stored in this range, or `None` if the range is out of bounds.
    pub fn attached(&self, range: DrawRange) -> Option<&[u8]> {
        self.recording.attached_bytes.get(range.first as usize..)?.get(..range.count as usize)
    }

    /// Adds a target at the index `at`, with the jobs that `record` gives it.
    pub fn insert_target(
        &mut self,
        recording: &mut Recording,
        at: usize,
        target: Target,
        record: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.record_into(recording, |recorder| {
            recorder.new_target(target)?;
            record(recorder)
        })?;
        recording.targets[at..].rotate_right(1);
        Ok(())
    }

    /// Uses this recorder to add to a recording that was taken from any other. This recorder is left empty.
    fn record_into(
        &mut self,
        recording: &mut Recording,
        record: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        std::mem::swap(&mut self.recording, recording);
        self.target = None;
        self.state = State::default();
        self.open_form = 0;
        self.instances_used = self.recording.instances_used;
        self.instances_counted = self.instances_used;
        self.adopt_recording();
        let recorded = record(self);
        self.close_run();
        self.recording.instances_used = self.instances_used;
        std::mem::swap(&mut self.recording, recording);
        self.reset();
        recorded
    }
}
