//! Merges one target's jobs into as few draws as possible.

use glam::Mat4;

use super::{
    Frame, Material, Operation, Pass, Recording, Run, Scene, Settings, State, Target,
    assemblies::Assemblies,
    bind::{Request, Source},
    bindings::RowMask,
    bound::Bound,
    classes::{Class, Lifting, NotLifted},
    culling::{FrustumCache, NotCulled},
    detail::Gauge,
    explain::{self, Note},
    gather::PickedSet,
    instances::NO_LANES,
    lighting::Lighting,
    output::Output,
    transient::Placement,
};
use crate::{
    error::{Error, Result},
    handle::{Handle, Kind},
    resources::{BuiltInShader, Device, DrawRange, Store},
    shader::Numbering,
};

/// The current batch of mesh jobs, which the next job may join.
#[derive(Clone, Copy)]
pub struct Batch {
    visual: Handle,
    extra: u32,
    class: u32,
    /// A matrix that instances cannot carry, or else the identity.
    matrix: u32,
    row: u32,
    /// The places in the row whose values the draw depends on.
    read: RowMask,
    outcome: Outcome,
}

impl Batch {
    #[inline(always)]
    fn accepts(&self, recording: &Recording, run: &Run, class: &Class, matrix: u32) -> bool {
        (self.visual, self.class) == (run.visual, class.id)
            && (self.extra == run.extra
                || recording.extras[self.extra as usize].excerpt == recording.excerpt(run))
            && recording.same_matrix(self.matrix, matrix)
            && recording.differing(
                recording.settings(run.state),
                [self.row, run.state.row],
                self.read,
            ) == 0
    }
}

#[derive(Clone, Copy)]
enum Outcome {
    /// The plan's last draw has the batch, with instances of `size` vec4 that end in these lanes.
    Drawn {
        size: u32,
        lanes: u32,
    },
    /// Likewise, and each instance has its index in vec4 number `at`.
    Numbered {
        size: u32,
        lanes: u32,
        at: u8,
    },
    Invisible,
    Dropped,
}

/// What two requests must share for one's draw to be turned into the other's.
#[derive(PartialEq)]
struct BindKey {
    class: u32,
    lifting: Option<Lifting>,
    value_count: Option<u32>,
    numbering: Numbering,
    shader: *const BuiltInShader,
    matrix: Mat4,
}

/// The last request that was bound, so that the next resolves only what differs.
#[derive(Default)]
pub struct Binder {
    key: Option<BindKey>,
    bound: Option<Bound>,
    /// Whether `bound` has the lifting that was asked for.
    is_lifted: bool,
}

impl Binder {
    /// `None` if nothing could show. Unless the draw is then added to the plan, [`Binder::forget`] must follow.
    #[inline(always)]
    pub fn bind(
        &mut self,
        request: &Request<'_>,
        class: &Class,
        store: &mut Store,
        device: &mut dyn Device,
        output: &mut Output,
    ) -> Result<Option<&mut Bound>> {
        let key = BindKey {
            class: class.id,
            lifting: request.lifting,
            value_count: request.value_count,
            numbering: request.numbering,
            shader: request.material.shader,
            matrix: request.matrix,
        };
        let is_plain = request.material.uniforms.is_empty() && request.material.textures.is_empty();
        if is_plain
            && self.key.as_ref() == Some(&key)
            && let Some(bound) = &mut self.bound
            && request.rebind(bound, store, device, &mut output.plan).is_some()
        {
            bound.draw.keeps_state = true;
        } else {
            self.bind_anew(*request, store, device, output)?;
            self.key = is_plain.then_some(key);
        }
        Ok(self.bound.as_mut())
    }

    #[inline(never)]
    fn bind_anew(
        &mut self,
        request: Request<'_>,
        store: &mut Store,
        device: &mut dyn Device,
        output: &mut Output,
    ) -> Result<()> {
        self.bound = None;
        let mut bound = request.bind(store, device, &mut output.plan);
        self.is_lifted = request.lifting.is_some() && bound.is_ok();
        // The plain variant either works, or has the error in the host's own terms.
        if request.lifting.is_some() && bound.is_err() {
            bound = Request { lifting: None, ..request }.bind(store, device, &mut output.plan);
        }
        self.bound = bound?;
        Ok(())
    }

    pub fn forget(&mut self) {
        self.bound = None;
    }
}

/// Adds one target's jobs to the plan. `parts` has what it does for visuals that are more than a mesh.
pub struct Batcher<'a, 'scene> {
    pub frame: &'a Frame,
    pub recording_index: usize,
    pub recording: &'a Recording,
    pub pass: &'a Pass,
    pub target: &'a Target,
    pub lighting: &'a Lighting<'a>,
    pub transients: &'a Result<Placement>,
    pub scene: &'a mut Scene<'scene>,
    pub output: &'a mut Output,
    pub assemblies: &'a mut Assemblies,
    pub batch: Option<Batch>,
    pub binder: Binder,
    pub frustums: FrustumCache,
    /// A second cache, only for the world's space, so that pieces with matrices of their own do not evict it.
    pub piece_frustums: FrustumCache,
    /// A class, and its projection times its view.
    pub camera: Option<(u32, Mat4)>,
    /// False while a warm-up draws with the plain variants of shaders.
    pub lifts: bool,
    /// A [`Settings::like`], and the gauge for its camera.
    pub last_gauge: Option<(u32, Gauge)>,
    /// The level of detail of the jobs that [`Batcher::add_at_level`] adds.
    pub level: u8,
}

#[inline(always)]
pub fn is_mesh(visual: Handle) -> bool {
    matches!(visual.kind(), Some(Kind::Mesh | Kind::Transient))
}

impl<'a> Batcher<'a, '_> {
    /// Adds a run of jobs to the plan. The caller has counted them already.
    #[inline(always)]
    pub fn add(&mut self, run: &Run, class: &Class) {
        if self.scene.instancing && is_mesh(run.visual) && self.recording.is_plain(run) {
            self.add_meshes(run, class);
        } else {
            self.add_one_by_one(run, class);
        }
    }

    /// Jobs of different levels of detail share no batch.
    pub fn set_level(&mut self, level: u8) {
        if std::mem::replace(&mut self.level, level) != level {
            self.batch = None;
        }
    }

    /// Like [`Batcher::add`], at the level of detail that has been set.
    #[inline(never)]
    pub fn add_at_level(&mut self, run: &Run, class: &Class) {
        if self.level == 0 {
            return self.add(run, class);
        }
        let elements =
            self.scene.store.meshes.find(run.visual).and_then(|mesh| mesh.elements_at(self.level));
        let each = if self.scene.instancing { run.count } else { 1 };
        for first in (0..run.count).step_by(each as usize) {
            let jobs = run.part(first, each);
            let (carried, matrix) = self.split_matrix(&jobs);
            let outcome = match self.batch.as_ref().filter(|_| self.scene.instancing) {
                Some(batch) if batch.accepts(self.recording, &jobs, class, matrix) => batch.outcome,
                _ => self.start_batch_with(&jobs, class, matrix, |bound| {
                    if let Some(elements) = elements {
                        bound.set_elements(elements);
                        bound.mesh = None;
                    }
                }),
            };
            self.add_to_batch(&jobs, carried, outcome);
        }
    }

    #[inline(never)]
    fn add_one_by_one(&mut self, run: &Run, class: &Class) {
        for index in 0..run.count {
            let job = run.job(index);
            self.batch = None;
            if !self.recording.is_plain(run) {
                self.add_operation(&job);
                continue;
            } else if is_mesh(run.visual) {
                self.add_meshes(&job, class);
                continue;
            }
            let added = match self.family_of(run.visual) {
                Some(family) => self.add_assembly(&job, family, class),
                None => self.add_visual(&job, class),
            };
            if let Err(cause) = added {
                self.binder.forget();
                let cause = cause.about(self.scene.visuals.labelled(run.visual));
                self.output.drop_jobs(1, Some(cause));
            }
        }
    }

    /// Adds a copy, or a draw from buffers. Neither can be merged with another job.
    fn add_operation(&mut self, job: &Run) {
        self.binder.forget();
        let added = match &self.recording.extra(job).operation {
            Operation::Copy(part) => self.add_copy(job, part),
            Operation::Buffers(buffers) => self.add_buffer_draw(job, buffers),
            Operation::Plain => Ok(()),
        };
        if let Err(cause) = added {
            self.output.drop_jobs(1, Some(cause.about(self.scene.store.labelled(job.visual))));
        }
    }

    /// Adds the job of a small set, whose instances in view have been picked.
    #[inline(always)]
    pub fn add_set(&mut self, run: &Run, class: &Class, set: &PickedSet) {
        self.batch = None;
        let added = self.start_set(run, class, set).and_then(|is_visible| match is_visible {
            true => self.output.add_picked(set.start, set.count, set.size),
            false => Ok(()),
        });
        if let Err(cause) = added {
            self.binder.forget();
            self.output.drop_jobs(1, Some(cause.about(self.scene.visuals.labelled(run.visual))));
        }
    }

    /// Returns whether anything could show.
    #[inline(always)]
    fn start_set(&mut self, run: &Run, class: &Class, set: &PickedSet) -> Result<bool> {
        let matrix = self.recording.matrix(run.state.matrix);
        let value_count = Some(set.size - 3);
        if let Binder { key: Some(key), bound: Some(bound), .. } = &self.binder
            && (key.class, key.value_count) == (class.id, value_count)
            && (key.shader, key.matrix) == (self.scene.mesh_shader, matrix)
            && let Some(mesh) = self.scene.store.meshes.find(set.mesh)
            && let Some(elements) = bound.elements_beside(mesh, self.recording, run.state)
            && self.output.continue_with(elements)?
        {
            return Ok(true);
        }
        let request = Request {
            geometry: Source::Mesh(set.mesh),
            value_count,
            ..self.request(run.state, matrix)
        };
        let Scene { store, device, .. } = self.scene;
        let Some(bound) = self.binder.bind(&request, class, store, *device, self.output)? else {
            return Ok(false);
        };
        self.output.start_draw(&bound.draw, set.size)?;
        Ok(true)
    }

    /// Like [`Batcher::add`], job by job, with a note of each batch.
    #[inline(never)]
    pub fn add_with_notes(&mut self, run: &Run, class: &Class, set: Option<&PickedSet>) {
        for index in 0..run.count {
            let run = run.job(index);
            let matrix = self.split_matrix(&run).1;
            let joins = self.scene.instancing
                && self.recording.is_plain(&run)
                && (self
                    .batch
                    .is_some_and(|batch| batch.accepts(self.recording, &run, class, matrix))
                    || self.joins_assemblies(&run, class));
            let draws = self.output.draw_count();
            let before = self.output.counts;
            if !joins {
                let batch = explain::Batch::new(run, class, self.why_not_culled(&run, class));
                self.output.note(Note::Batch(batch));
            }
            match set {
                Some(set) => self.add_set(&run, class, set),
                None => self.add_at_level(&run, class),
            }
            let draws = self.output.draw_count() - draws;
            let Output { notes, counts, .. } = self.output;
            if let Some([.., Note::Batch(batch)]) = notes.as_deref_mut() {
                batch.jobs += 1;
                batch.draws += draws;
                batch.instances += counts.instances - before.instances;
                batch.culled += counts.culled_instances.wrapping_sub(before.culled_instances);
                if counts.lifted_jobs == before.lifted_jobs && batch.lifted.is_ok() {
                    let is_refused = self.lifts && is_mesh(run.visual);
                    batch.lifted = Err(if is_refused {
                        NotLifted::DoesNotLink
                    } else {
                        NotLifted::Unsuitable
                    });
                }
            }
        }
    }

    fn why_not_culled(&self, run: &Run, class: &Class) -> Option<NotCulled> {
        let lacks_bounds =
            self.scene.store.meshes.find(run.visual).is_some_and(|mesh| mesh.bounds.is_none());
        match class.reach {
            _ if !self.recording.is_plain(run) => Some(NotCulled::Buffers),
            Err(reason) => Some(reason),
            Ok(_) if run.visual.kind() == Some(Kind::Transient) => Some(NotCulled::Transient),
            Ok(_) => lacks_bounds.then_some(NotCulled::NoBounds),
        }
    }

    /// Returns the index of the matrix to multiply into the run's instances, and that of the matrix for the
    /// draw. The run's matrix is the first if instances can carry it, and else the second.
    #[inline(always)]
    pub fn split_matrix(&self, run: &Run) -> (u32, u32) {
        let matrix = run.state.matrix;
        if matrix == 0 || self.recording.carries_matrix(run.state) {
            (matrix, 0)
        } else {
            (0, matrix)
        }
    }

    /// The projection times the view, for culling.
    #[inline(always)]
    pub fn camera_of(&mut self, class: &Class, settings: &Settings) -> Mat4 {
        match self.camera {
            Some((known, camera)) if known == class.id => camera,
            _ => self.camera.insert((class.id, self.lighting.culling(self.recording, settings))).1,
        }
    }

    #[inline(always)]
    pub fn request(&self, state: State, matrix: Mat4) -> Request<'a> {
        Request {
            recording: self.recording,
            state,
            settings: self.recording.settings(state),
            lifting: None,
            pass: self.pass,
            target: self.target,
            lighting: self.lighting,
            frame: self.frame,
            geometry: Source::Mesh(Handle::NULL),
            excerpt: DrawRange::default(),
            value_count: None,
            numbering: Numbering::Carried,
            material: Material::of(self.scene.mesh_shader),
            matrix,
            joints: &[],
            is_inside_out: false,
            raster: None,
        }
    }

    #[inline(always)]
    fn add_meshes(&mut self, run: &Run, class: &Class) {
        let (carried, matrix) = self.split_matrix(run);
        let outcome = match &self.batch {
            Some(batch) if batch.accepts(self.recording, run, class, matrix) => batch.outcome,
            _ => self
                .continue_draw(run, class, matrix)
                .unwrap_or_else(|| self.start_batch(run, class, matrix)),
        };
        self.add_to_batch(run, carried, outcome);
    }

    #[inline(always)]
    fn add_to_batch(&mut self, run: &Run, carried: u32, outcome: Outcome) {
        match outcome {
            Outcome::Drawn { size, lanes } => {
                self.output.add_jobs(self.recording_index, run, carried, size, lanes)
            }
            Outcome::Numbered { size, lanes, at } => {
                let recording = (self.recording_index, self.recording);
                self.output.add_numbered_jobs(recording, run, carried, [size, at.into()], lanes)
            }
            Outcome::Dropped => self.output.drop_jobs(run.count, None),
            Outcome::Invisible => {}
        }
    }

    /// A shortcut past [`Batcher::start_batch`], for a run that differs from the batch only in its mesh.
    #[inline(always)]
    fn continue_draw(&mut self, run: &Run, class: &Class, matrix: u32) -> Option<Outcome> {
        let batch = self.batch.as_mut().filter(|batch| {
            (batch.class, batch.matrix, 0) == (class.id, matrix, run.extra)
                && matches!(batch.outcome, Outcome::Drawn { .. })
        })?;
        let mesh = self.scene.store.meshes.find(run.visual)?;
        let elements =
            self.binder.bound.as_ref()?.elements_beside(mesh, self.recording, run.state)?;
        self.output.continue_with(elements).ok()?.then_some(())?;
        batch.visual = run.visual;
        batch.extra = 0;
        Some(batch.outcome)
    }

    #[inline(always)]
    fn request_of_mesh(&self, run: &Run, class: &Class, matrix: u32) -> Result<Request<'a>> {
        let geometry = match run.visual.kind() {
            Some(Kind::Transient) => Source::Transient(run.visual, self.transients.clone()?),
            _ => Source::Mesh(run.visual),
        };
        Ok(Request {
            geometry,
            excerpt: self.recording.excerpt(run),
            lifting: class.lifting.ok().filter(|_| self.lifts),
            ..self.request(run.state, self.recording.matrix(matrix))
        })
    }

    #[inline(never)]
    fn start_batch(&mut self, run: &Run, class: &Class, matrix: u32) -> Outcome {
        self.start_batch_with(run, class, matrix, |_| {})
    }

    /// `adjust` may change the elements that are drawn.
    #[inline(always)]
    fn start_batch_with(
        &mut self,
        run: &Run,
        class: &Class,
        matrix: u32,
        adjust: impl Fn(&mut Bound),
    ) -> Outcome {
        let mut read = self.recording.settings(run.state).all_places();
        let mut start = || -> Result<Outcome> {
            let request = self.request_of_mesh(run, class, matrix)?;
            let Scene { store, device, instancing, .. } = self.scene;
            let Some(bound) = self.binder.bind(&request, class, store, *device, self.output)?
            else {
                return Ok(Outcome::Invisible);
            };
            adjust(bound);
            bound.draw.keeps_state &= *instancing;
            let size = bound.instance_size;
            self.output.start_draw(&bound.draw, size)?;
            read = bound.read;
            let index_at = bound.inputs.index_at;
            let lifting = request.lifting.filter(|_| self.binder.is_lifted);
            let lanes = lifting.map_or(NO_LANES, |lifting| lifting.lanes);
            Ok(match index_at {
                Some(at) => Outcome::Numbered { size, lanes, at: at as u8 },
                None => Outcome::Drawn { size, lanes },
            })
        };
        let outcome = start().unwrap_or_else(|cause| self.drop_batch(run.visual, cause));
        let Run { visual, extra, state, .. } = *run;
        self.batch =
            Some(Batch { visual, extra, class: class.id, matrix, row: state.row, read, outcome });
        outcome
    }

    #[cold]
    fn drop_batch(&mut self, mesh: Handle, cause: Error) -> Outcome {
        self.binder.forget();
        // A transient handle is new in each frame, and the cause would be too.
        let persistent = self.recording.persistent_visual(mesh).unwrap_or(mesh);
        let prefix = if persistent == mesh { "" } else { "a transient mesh like " };
        let name = self.scene.store.meshes.labelled(persistent);
        self.output.drop_jobs(0, Some(cause.about(format_args!("{prefix}{name}"))));
        Outcome::Dropped
    }

    /// Ends a batch that has lifted uniforms, since what a class lifts may differ in the next segment.
    pub fn start_segment(&mut self) {
        self.batch.take_if(|batch| match batch.outcome {
            Outcome::Drawn { lanes, .. } | Outcome::Numbered { lanes, .. } => lanes != NO_LANES,
            _ => false,
        });
    }

    /// Compiles what a culled job would need.
    pub fn probe(&mut self, run: &Run, class: &Class, set: Option<&PickedSet>) {
        let Ok(mut request) = self.request_of_mesh(run, class, 0) else { return };
        if let Some(set) = set {
            request = Request {
                geometry: Source::Mesh(set.mesh),
                value_count: Some(set.size - 3),
                lifting: None,
                ..request
            };
        }
        request.probe(self.scene.store, self.scene.device, &mut self.output.plan);
    }
}
