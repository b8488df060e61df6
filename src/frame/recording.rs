//! What a recorder has collected. Floats are only ever moved: recording runs under the host's
//! floating-point mode, where even a comparison with NaN may trap.

use std::{
    fmt,
    hash::{Hash, Hasher},
};

use glam::{Affine3A, Mat4, Vec3A, Vec4, Vec4Swizzles};
use serde::{Deserialize, Serialize};

use super::{
    Effects, Lamp, Light, Operation, Scheduling, Settings, State, binding_tree::Node,
    bindings::Binding, numbering::Bulk, transient::Transient,
};
use crate::{
    abi,
    bytes::Bytes,
    handle::{Handle, Kind},
    os::prefetch::prefetch,
    resources::{CenteredBox, DrawRange, Level},
};

pub type Vec4Bits = [u32; 4];
pub type MatrixBits = [u32; 16];

const ONE: u32 = 1.0_f32.to_bits();
pub const IDENTITY: MatrixBits = [ONE, 0, 0, 0, 0, ONE, 0, 0, 0, 0, ONE, 0, 0, 0, 0, ONE];
/// The identity, as an instance starts with it.
pub const IDENTITY_TRANSFORM: [Vec4Bits; 3] = [[ONE, 0, 0, 0]; 3];
/// The value of a job that has none.
pub const WHITE: Vec4Bits = [ONE; 4];
pub const CLEARS: u32 =
    abi::TARGET_CLEAR_COLOR | abi::TARGET_CLEAR_DEPTH | abi::TARGET_CLEAR_STENCIL;
/// A flag of kakan's own targets: its jobs repeat another target's, to fill only depth and stencil.
pub const TARGET_DEPTH_ONLY: u32 = 1 << 31;
/// A flag of kakan's own targets: its job samples a surface.
pub const TARGET_SAMPLES_SURFACE: u32 = 1 << 30;
/// A flag of kakan's: the target may copy from its own picture, which must then be whole before it starts.
pub const TARGET_STARTS_PASS: u32 = 1 << 29;
/// Ends a target's list of runs.
pub const NO_RUN: u32 = u32::MAX;

/// Writes the start of an instance: the transform's four columns of three floats, in three vec4. Each
/// store overlaps the last, so that only one has to be shuffled.
#[inline(always)]
pub fn pack_transform(transform: Mat4, instance: &mut [Vec4Bits]) {
    let floats: &mut [f32] = bytemuck::cast_slice_mut(&mut instance[..3]);
    for column in 0..3 {
        transform.col(column).write_to_slice(&mut floats[column * 3..]);
    }
    let [x, y, z, _] = transform.w_axis.to_array();
    Vec4::new(transform.z_axis.z, x, y, z).write_to_slice(&mut floats[8..]);
}

/// The transform at the start of an instance.
#[inline(always)]
pub fn affine_of(instance: &[Vec4Bits]) -> Affine3A {
    let floats: &[f32] = bytemuck::cast_slice(&instance[..3]);
    let column = |at: usize| Vec3A::from_vec4(Vec4::from_slice(&floats[at..]));
    let last = Vec3A::from_vec4(Vec4::from_slice(&floats[8..]).yzww());
    Affine3A::from_cols(column(0), column(3), column(6), last)
}

/// The job parameters that few jobs set, kept out of [`Run`].
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Extra {
    pub excerpt: DrawRange,
    pub scheduling: Scheduling,
    pub operation: Operation,
}

/// Neighbouring jobs that differ only in their instances.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub visual: Handle,
    pub state: State,
    /// Where the first job starts in `instances`.
    pub first: u32,
    pub count: u32,
    /// Each job's size in vec4: three for its transform, then its values if it has any.
    pub size: u32,
    pub key: u32,
    /// An index into `extras`. Zero is the default.
    pub extra: u32,
    /// What each job adds to the state's matrix index: 0 or 1. With 1, the visual is a mesh, `extra` is 0,
    /// and the jobs [carry their matrix](Recording::carries_matrix).
    pub matrix_step: u32,
    /// The target's next run.
    pub next: u32,
}

impl Run {
    /// Packs what jobs of one visual and state must also share to be one run. The result is never 0.
    #[inline(always)]
    pub fn form(&self) -> u64 {
        u64::from(self.key) << 32 | u64::from(self.extra) << 6 | u64::from(self.size)
    }

    pub fn is_task(&self) -> bool {
        self.visual.kind() == Some(Kind::Task)
    }

    /// A run of `count` of the jobs, from the one at `index` on.
    #[inline(always)]
    pub fn part(&self, index: u32, count: u32) -> Self {
        Self { count, matrix_step: self.matrix_step, ..self.job(index) }
    }

    /// A run of only the job at `index`.
    #[inline(always)]
    pub fn job(&self, index: u32) -> Self {
        let state = State { matrix: self.state.matrix + index * self.matrix_step, ..self.state };
        Self { state, first: self.first + index * self.size, count: 1, matrix_step: 0, ..*self }
    }

    /// Splits the run into as few runs as possible that each have one state.
    pub fn by_state(&self) -> impl Iterator<Item = Self> {
        let (pieces, count) = if self.matrix_step == 0 { (1, self.count) } else { (self.count, 1) };
        (0..pieces).map(move |index| Self { count, ..self.job(index) })
    }
}

/// One picture of a texture, unless the handle is null.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attached {
    pub texture: Handle,
    pub level: Level,
}

#[derive(Clone, Debug)]
pub struct Target {
    pub flags: u32,
    pub surface: Handle,
    pub colors: [Attached; 4],
    pub depth: Attached,
    pub clear_color: Vec4Bits,
    /// The fraction of its width and height that the target draws into.
    pub scale: f32,
    pub effects: Option<Effects>,
    pub label: [u8; 64],
    pub first_run: u32,
    pub last_run: u32,
    /// The target's current state, saved while another target is selected.
    pub state: State,
}

impl Target {
    /// A target with no jobs, which draws to the first surface.
    pub fn labelled(text: impl AsRef<[u8]>) -> Self {
        let mut label = [0; 64];
        label.iter_mut().zip(text.as_ref()).for_each(|(to, from)| *to = *from);
        Self {
            flags: 0,
            surface: Handle::NULL,
            colors: Default::default(),
            depth: Attached::default(),
            clear_color: [0; 4],
            scale: 1.0,
            effects: None,
            label,
            first_run: NO_RUN,
            last_run: NO_RUN,
            state: State::default(),
        }
    }

    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub fn label(&self) -> &[u8] {
        self.label.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// The surface or the textures that the target draws into.
    pub fn pictures(&self) -> impl Iterator<Item = Handle> + use<> {
        let textures = self.colors.into_iter().chain([self.depth]).map(|each| each.texture);
        [self.surface].into_iter().chain(textures).filter_map(Handle::non_null)
    }
}

#[derive(Default)]
pub struct Recording {
    /// The recorder whose buffers these are, and which gets them back.
    pub recorder: Handle,
    /// Tells its target, job and transient handles from those of any other recording.
    pub serial: u64,
    pub targets: Vec<Target>,
    pub settings: Vec<Settings>,
    pub matrices: Vec<MatrixBits>,
    pub bindings: Vec<Binding>,
    pub rows: Vec<Vec4Bits>,
    pub nodes: Vec<Node>,
    pub uniform_words: Vec<u32>,
    pub lights: Vec<Light>,
    pub lamps: Vec<Lamp>,
    /// Where groups have said that the origin is, each with the index of the view that it was drawn under.
    pub origins: Vec<(u32, [f64; 3])>,
    /// By the index of a run, as far as it goes: the box in the world around a piece of a group. Pieces that
    /// are there for their shadows are out of most views, which this finds quickly.
    pub piece_bounds: Vec<Option<CenteredBox>>,
    pub runs: Vec<Run>,
    /// In the order of their instances.
    pub bulks: Vec<Bulk>,
    pub extras: Vec<Extra>,
    /// The [`Handle::kind_bit`] of each job's visual.
    pub kinds: u64,
    /// Bytes for jobs of groups, whose excerpts are ranges of them.
    pub attached_bytes: Vec<u8>,
    pub transients: Vec<Transient>,
    /// The vertices, and the indices, of the transient meshes. Each mesh starts on a whole word.
    pub transient_bytes: [Vec<u8>; 2],
    /// In a recording of deferred jobs, each mesh's bytes are here instead, shared with other such recordings.
    pub shared_transients: Vec<[Bytes; 2]>,
    /// Keeps its length between frames, so that adding a job is only stores. The runs say which parts hold
    /// jobs.
    pub instances: Vec<Vec4Bits>,
    /// How much of `instances` was in use when the recorder handed it over.
    pub instances_used: u32,
}

impl Recording {
    /// Leaves only the defaults, and keeps the memory.
    pub fn reset(&mut self) {
        self.targets.clear();
        self.settings.clear();
        self.settings.push(Settings::DEFAULT);
        self.matrices.clear();
        self.matrices.push(IDENTITY);
        self.bindings.clear();
        self.rows.clear();
        // A state with no bindings has row 0, which must not count as one that is being changed.
        self.rows.push(Vec4Bits::default());
        self.nodes.clear();
        self.uniform_words.clear();
        self.lights.clear();
        self.lamps.clear();
        self.origins.clear();
        self.piece_bounds.clear();
        self.runs.clear();
        self.bulks.clear();
        self.extras.clear();
        self.extras.push(Extra::default());
        self.kinds = 0;
        self.attached_bytes.clear();
        self.transients.clear();
        self.transient_bytes.iter_mut().for_each(Vec::clear);
    }

    /// The bytes that the tables use, and the bytes that they have allocated.
    pub fn bytes(&self) -> [usize; 2] {
        fn of<T>(table: &Vec<T>) -> [usize; 2] {
            [table.len(), table.capacity()].map(|count| count * size_of::<T>())
        }
        let tables = [
            of(&self.targets),
            of(&self.settings),
            of(&self.matrices),
            of(&self.bindings),
            of(&self.rows),
            of(&self.nodes),
            of(&self.uniform_words),
            of(&self.lights),
            of(&self.lamps),
            of(&self.origins),
            of(&self.piece_bounds),
            of(&self.runs),
            of(&self.bulks),
            of(&self.extras),
            of(&self.attached_bytes),
            of(&self.transients),
            of(&self.transient_bytes[0]),
            of(&self.transient_bytes[1]),
            [self.instances_used as usize * size_of::<Vec4Bits>(), of(&self.instances)[1]],
        ];
        [0, 1].map(|which| tables.iter().map(|table| table[which]).sum())
    }

    /// Frees all the room beyond the first `instances_used`.
    pub(super) fn shrink(&mut self, instances_used: u32) {
        self.targets.shrink_to_fit();
        self.settings.shrink_to_fit();
        self.matrices.shrink_to_fit();
        self.bindings.shrink_to_fit();
        self.rows.shrink_to_fit();
        self.nodes.shrink_to_fit();
        self.uniform_words.shrink_to_fit();
        self.lights.shrink_to_fit();
        self.lamps.shrink_to_fit();
        self.origins.shrink_to_fit();
        self.piece_bounds.shrink_to_fit();
        self.runs.shrink_to_fit();
        self.bulks.shrink_to_fit();
        self.extras.shrink_to_fit();
        self.attached_bytes.shrink_to_fit();
        self.transients.shrink_to_fit();
        self.transient_bytes.iter_mut().for_each(Vec::shrink_to_fit);
        self.instances.truncate(instances_used as usize);
        self.instances.shrink_to_fit();
    }

    pub fn runs_of(&self, target: &Target) -> impl Iterator<Item = &Run> + Clone {
        let run = |index: u32| self.runs.get(index as usize);
        std::iter::successors(run(target.first_run), move |last| run(last.next))
    }

    #[inline]
    pub fn settings(&self, state: State) -> &Settings {
        &self.settings[state.settings as usize]
    }

    /// Fetches all of a short row.
    #[inline(always)]
    pub fn prefetch_row(&self, row: u32) {
        let start = self.rows.as_ptr().wrapping_add(row as usize);
        prefetch(start);
        prefetch(start.wrapping_add(3));
    }

    pub fn add_extra(&mut self, extra: Extra) -> u32 {
        if extra == Extra::default() {
            return 0;
        }
        if self.extras.last() != Some(&extra) {
            self.extras.push(extra);
        }
        self.extras.len() as u32 - 1
    }

    pub fn extra(&self, run: &Run) -> &Extra {
        &self.extras[run.extra as usize]
    }

    pub fn excerpt(&self, run: &Run) -> DrawRange {
        self.extra(run).excerpt
    }

    pub(super) fn is_deferred(&self, run: &Run) -> bool {
        self.extra(run).scheduling.is_deferred()
    }

    pub fn may_have(&self, kind: Kind) -> bool {
        self.kinds >> kind as u32 & 1 != 0
    }

    /// Whether a job's visual may have any of these traits, such as [`Kind::GROUP`].
    pub fn may_have_any(&self, traits: u8) -> bool {
        Kind::all().any(|kind| kind.is(traits) && self.may_have(kind))
    }

    #[inline]
    pub fn matrix(&self, index: u32) -> Mat4 {
        Mat4::from_cols_array(bytemuck::cast_ref(&self.matrices[index as usize]))
    }

    #[inline]
    pub fn same_matrix(&self, a: u32, b: u32) -> bool {
        a == b || self.matrices[a as usize] == self.matrices[b as usize]
    }

    /// Whether the state's matrix is multiplied into its jobs' transforms, which have no fourth row.
    #[inline(always)]
    pub fn carries_matrix(&self, state: State) -> bool {
        (state.matrix == 0 || self.is_affine(state.matrix))
            && !self.settings(state).options.keeps_matrix
    }

    #[inline(always)]
    pub fn is_affine(&self, index: u32) -> bool {
        let m = &self.matrices[index as usize];
        (m[3] | m[7] | m[11]) << 1 == 0 && m[15] == ONE
    }

    pub fn clip_from_world(&self, settings: &Settings) -> Mat4 {
        self.matrix(settings.projection) * self.matrix(settings.view)
    }

    pub fn instances_of(&self, run: &Run) -> &[Vec4Bits] {
        &self.instances[run.first as usize..][..(run.count * run.size) as usize]
    }

    /// The transform and the values of job `index` of the run.
    pub fn job(&self, run: &Run, index: u32) -> (Mat4, &[Vec4Bits]) {
        let job = &self.instances[(run.first + index * run.size) as usize..][..run.size as usize];
        (affine_of(job).into(), if job.len() == 3 { &[WHITE] } else { &job[3..] })
    }

    #[inline]
    pub fn same_camera(&self, a: &Settings, b: &Settings) -> bool {
        self.same_matrix(a.view, b.view) && self.same_matrix(a.projection, b.projection)
    }

    /// Whether two states differ in nothing but their matrix.
    pub fn alike(&self, a: State, b: State) -> bool {
        let settings = self.settings(a);
        (a.settings == b.settings || self.same_settings(settings, self.settings(b)))
            && self.differing(settings, [a.row, b.row], settings.all_places()) == 0
    }

    #[inline]
    pub fn same_settings(&self, a: &Settings, b: &Settings) -> bool {
        self.listed(a) == self.listed(b)
            && self.same_trees(a.more_bindings, b.more_bindings)
            && (a.like == b.like || a.options == b.options && self.same_camera(a, b))
    }

    /// Equal for [the same settings](Self::same_settings).
    pub fn fingerprint(&self, settings: &Settings) -> u64 {
        let mut hasher = rustc_hash::FxHasher::default();
        settings.options.hash(&mut hasher);
        self.listed(settings).hash(&mut hasher);
        hasher.write_u64(self.hash_of(settings.more_bindings));
        hasher.finish()
    }

    /// Names a target in a message: by its label, or else by its number.
    pub fn target_name(&self, index: usize) -> impl fmt::Display + use<> {
        let label = self.targets[index].label();
        match label {
            [] => format!("target {} of {}", index + 1, self.recorder),
            _ => format!("target {:?}", String::from_utf8_lossy(label)),
        }
    }
}
