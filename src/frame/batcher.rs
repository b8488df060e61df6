//! Merges one target's jobs into as few draws as possible.

use super::{
    Draw, Frame, Frustum, InstanceBuffer, Instances, Material, Part, Pass, Plan, Recording, Run,
    Scene, State, Target, View,
    bind::{Request, Source, draw_with_new_uniforms},
    explain::{self, Note},
    instances::Span,
    transient::Placement,
};
use crate::{
    error::{Error, Result, error},
    fallible::try_push,
    handle::{Handle, Kind},
    os::{heap, prefetch::prefetch_ahead},
    resources::DrawRange,
};

/// 1 GiB of instance data, in vec4.
const MAX_INSTANCE_LEN: usize = 1 << 26;
/// More causes than this in one frame are counted, but not described.
const MAX_CAUSES: usize = 32;

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub targets: u32,
    pub jobs: u32,
    pub dropped_jobs: u32,
    pub prepared_jobs: u32,
    pub instances: u32,
}

/// A plan that is being built, with its statistics and errors.
#[derive(Default)]
pub struct Output {
    pub plan: Plan,
    pub spans: Vec<Span>,
    pub counts: Counts,
    pub causes: Vec<Error>,
    /// Only while a frame is being explained.
    pub notes: Option<Vec<Note>>,
}

impl Output {
    /// Does nothing unless notes are wanted. If there is no memory for this note, all notes are dropped.
    pub fn note(&mut self, note: Note) {
        let Some(notes) = &mut self.notes else { return };
        if heap::check_room().is_err() || try_push(notes, note).is_err() {
            self.notes = None;
        }
    }

    /// Adds a draw whose instances, of `size` vec4 each, are in the frame's instance data.
    pub fn start_draw(&mut self, mut draw: Draw, size: u32) {
        self.plan.instance_len = self.plan.instance_len.next_multiple_of(size as usize);
        draw.instances.first = self.plan.instance_len as u32 / size;
        prefetch_ahead(self.plan.draws.as_ptr_range().end);
        self.plan.draws.push(draw);
    }

    /// Adds the run's jobs to the last draw, with the state's `matrix` multiplied in.
    #[inline(always)]
    fn add_instances(&mut self, recording: usize, run: &Run, matrix: u32, size: u32) {
        let to = self.plan.instance_len;
        let length = (run.count * size) as usize;
        let Some(draw) = self.plan.draws.last_mut().filter(|_| to + length <= MAX_INSTANCE_LEN)
        else {
            let cause = error!(Limit, "the frame's instances are over the limit of 1 GiB");
            return self.drop_jobs(run.count, Some(cause));
        };
        if let Err(cause) = self.spans.try_reserve(1) {
            return self.drop_jobs(run.count, Some(cause.into()));
        }
        prefetch_ahead(self.spans.as_ptr_range().end);
        self.spans.push(Span {
            recording: recording as u32,
            from: run.first,
            from_size: run.size,
            to: to as u32,
            to_size: size,
            count: run.count,
            matrix,
            matrix_step: run.matrix_step,
        });
        draw.instance_count += run.count;
        self.plan.instance_len += length;
        self.counts.instances += run.count;
    }

    pub fn drop_jobs(&mut self, count: u32, cause: Option<Error>) {
        self.counts.dropped_jobs += count;
        if let Some([.., Note::Batch(batch)]) = self.notes.as_deref_mut() {
            batch.dropped = batch.dropped.take().or(cause.clone());
        }
        if let Some(cause) = cause
            && self.causes.len() < MAX_CAUSES
            && !self.causes.contains(&cause)
        {
            self.causes.push(cause);
        }
    }
}

/// The current batch of mesh jobs, which the next job may join.
#[derive(Clone, Copy)]
pub struct Batch {
    visual: Handle,
    extra: u32,
    /// The state's matrix is one that instances cannot carry, or else the identity.
    state: State,
    outcome: Outcome,
}

impl Batch {
    /// `state` is the run's, as [`Batcher::split_matrix`] leaves it.
    #[inline(always)]
    fn accepts(&self, recording: &Recording, run: &Run, state: State) -> bool {
        self.has_geometry_of(recording, run, state) && recording.alike(self.state, state)
    }

    #[inline(always)]
    fn has_geometry_of(&self, recording: &Recording, run: &Run, state: State) -> bool {
        self.visual == run.visual
            && (self.extra == run.extra
                || recording.extras[self.extra as usize].excerpt == recording.excerpt(run))
            && recording.same_matrix(self.state.matrix, state.matrix)
    }
}

#[derive(Clone, Copy)]
enum Outcome {
    /// The plan's last draw has the batch, with instances of this many vec4.
    Drawn(u32),
    Invisible,
    Dropped,
}

/// Adds one target's jobs to the plan.
pub struct Batcher<'a, 'scene> {
    pub frame: &'a Frame,
    pub recording_index: usize,
    pub recording: &'a Recording,
    pub pass: &'a Pass,
    pub target: &'a Target,
    pub transients: &'a Result<Placement>,
    pub scene: &'a mut Scene<'scene>,
    pub output: &'a mut Output,
    pub batch: Option<Batch>,
}

impl<'a> Batcher<'a, '_> {
    #[inline(always)]
    pub fn add(&mut self, run: &Run) {
        // The fast path, which most sorted runs take.
        if let Some(Batch { visual, extra: 0, state, outcome: Outcome::Drawn(size) }) = self.batch
            && (visual, 0, state.settings, 0, 0)
                == (run.visual, run.extra, run.state.settings, state.matrix, run.state.matrix)
            && self.scene.instancing
        {
            self.output.counts.jobs += run.count;
            return self.output.add_instances(self.recording_index, run, 0, size);
        }
        if run.extra != 0 && self.frame.choices.is_skipped(self.recording, run) {
            return;
        }
        self.output.counts.jobs += run.count;
        let is_mesh = matches!(run.visual.kind(), Some(Kind::Mesh | Kind::Transient));
        if is_mesh && self.scene.instancing {
            self.add_meshes(run);
        } else {
            self.add_one_by_one(run, is_mesh);
        }
    }

    #[inline(never)]
    fn add_one_by_one(&mut self, run: &Run, is_mesh: bool) {
        // The job of a group is still here only if it had nothing in view.
        if run.visual.is(Kind::GROUP) {
            return;
        }
        for index in 0..run.count {
            let job = run.job(index);
            self.batch = None;
            if is_mesh {
                self.add_meshes(&job);
            } else if let Err(cause) = self.add_visual(&job) {
                let cause = cause.about(self.scene.visuals.labelled(run.visual));
                self.output.drop_jobs(1, Some(cause));
            }
        }
    }

    /// Like [`Batcher::add`], job by job, with a note of each batch.
    pub fn add_with_notes(&mut self, run: &Run) {
        for index in 0..run.count {
            let run = run.job(index);
            let joins = self.scene.instancing
                && self.batch.is_some_and(|batch| {
                    batch.accepts(self.recording, &run, self.split_matrix(&run).1)
                });
            let draws = self.output.plan.draws.len();
            let instances = self.output.counts.instances;
            if !joins {
                let batch = explain::Batch { run, jobs: 0, draws: 0, instances: 0, dropped: None };
                self.output.note(Note::Batch(batch));
            }
            self.add(&run);
            if let Some([.., Note::Batch(batch)]) = self.output.notes.as_deref_mut() {
                batch.jobs += 1;
                batch.draws += self.output.plan.draws.len() - draws;
                batch.instances += self.output.counts.instances - instances;
            }
        }
    }

    /// Returns the matrix to multiply into the run's instances, and the state for the draw. The run's matrix
    /// goes to the first if instances can carry it, and else stays in the second.
    #[inline]
    fn split_matrix(&self, run: &Run) -> (u32, State) {
        if self.recording.carries_matrix(run.state) {
            (run.state.matrix, State { matrix: 0, ..run.state })
        } else {
            (0, run.state)
        }
    }

    fn request(&self, state: State) -> Request<'a> {
        Request {
            recording: self.recording,
            settings: self.recording.settings(state),
            pass: self.pass,
            target: self.target,
            frame: self.frame,
            geometry: Source::Mesh(Handle::NULL),
            excerpt: DrawRange::default(),
            value_count: None,
            material: Material::of(self.scene.mesh_shader),
            matrix: self.recording.matrix(state.matrix),
            joints: &[],
        }
    }

    #[inline(always)]
    fn add_meshes(&mut self, run: &Run) {
        let (carried, state) = self.split_matrix(run);
        let outcome = match &mut self.batch {
            Some(batch) if batch.accepts(self.recording, run, state) => {
                // The next run is likely to have these same indices, which makes the comparison quick.
                batch.state = state;
                batch.extra = run.extra;
                batch.outcome
            }
            _ => {
                let outcome = self.start_batch(run, state);
                self.batch = Some(Batch { visual: run.visual, extra: run.extra, state, outcome });
                outcome
            }
        };
        match outcome {
            Outcome::Drawn(size) => {
                self.output.add_instances(self.recording_index, run, carried, size)
            }
            Outcome::Dropped => self.output.drop_jobs(run.count, None),
            Outcome::Invisible => {}
        }
    }

    #[inline(never)]
    fn start_batch(&mut self, run: &Run, state: State) -> Outcome {
        let recording = self.recording;
        let plan = &mut self.output.plan;
        if let Some(batch @ Batch { outcome: Outcome::Drawn(size), .. }) = self.batch
            && batch.has_geometry_of(recording, run, state)
            && let Some(draw) = draw_with_new_uniforms(
                recording,
                [batch.state, state].map(|state| recording.settings(state)),
                self.scene.store,
                self.scene.device.capabilities().uniform_alignment,
                plan,
            )
        {
            self.output.start_draw(draw, size);
            return batch.outcome;
        }
        let mesh = run.visual;
        let request = Request { excerpt: self.recording.excerpt(run), ..self.request(state) };

        let geometry = match mesh.kind() {
            Some(Kind::Transient) => {
                self.transients.clone().map(|placement| Source::Transient(mesh, placement))
            }
            _ => Ok(Source::Mesh(mesh)),
        };
        let plan = &mut self.output.plan;
        let bound = geometry.and_then(|geometry| {
            Request { geometry, ..request }.bind(self.scene.store, self.scene.device, plan)
        });
        match bound {
            Ok(Some((draw, size))) => {
                self.output.start_draw(draw, size);
                Outcome::Drawn(size)
            }
            Ok(None) => Outcome::Invisible,
            Err(cause) => {
                // A transient handle is new in each frame, and the cause would be too.
                let persistent = self.recording.persistent_visual(mesh).unwrap_or(mesh);
                let prefix = if persistent == mesh { "" } else { "a transient mesh like " };
                let name = self.scene.store.meshes.labelled(persistent);
                self.output.drop_jobs(0, Some(cause.about(format_args!("{prefix}{name}"))));
                Outcome::Dropped
            }
        }
    }

    fn add_visual(&mut self, job: &Run) -> Result<()> {
        let (transform, values) = self.recording.job(job, 0);
        let (carried, state) = self.split_matrix(job);
        let mut with_transform = self.request(job.state);
        let without_transform = self.request(state);
        with_transform.matrix *= transform;
        let view = View {
            frame: self.frame.number,
            clip_from_local: self.recording.clip_from_world(with_transform.settings)
                * with_transform.matrix,
            value: values[0].map(f32::from_bits),
            excerpt: self.recording.excerpt(job),
        };
        let Scene { store, visuals, device, instancing, .. } = self.scene;
        let visual = visuals.get_mut(job.visual)?;
        self.output.counts.prepared_jobs += u32::from(visual.prepare(*device, &view)?);
        for part in (0..).map_while(|index| visual.part(index)) {
            let Part { geometry, material, instances: kept, joints, bounds } = part;
            // The host's own shader may move vertices anywhere.
            if let Some(bounds) =
                bounds.filter(|_| without_transform.settings.options.shader.is_null())
                && !Frustum::new(&view.clip_from_local).is_some_and(|seen| seen.touches(bounds))
            {
                continue;
            }
            let value_count = kept.as_ref().map(|kept| kept.value_count);
            let base = if kept.is_some() { &with_transform } else { &without_transform };
            let request = Request { geometry, material, joints, value_count, ..*base };
            if let Some((draw, size)) = request.bind(store, *device, &mut self.output.plan)? {
                let Some(InstanceBuffer { buffer, instances, .. }) = kept else {
                    self.output.start_draw(draw, size);
                    self.output.add_instances(self.recording_index, job, carried, size);
                    continue;
                };
                self.output.counts.instances += instances.len() as u32;
                let each = if *instancing { instances.len() } else { 1 };
                self.output.plan.draws.try_reserve(instances.len().div_ceil(each))?;
                self.output.plan.draws.extend(instances.step_by(each).map(|first| Draw {
                    instances: Instances { buffer: Some(buffer), first },
                    instance_count: each as u32,
                    ..draw.clone()
                }));
            }
        }
        Ok(())
    }
}
