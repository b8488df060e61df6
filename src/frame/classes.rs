//! A *class* is all the jobs of one target whose settings are the same. They differ at most in their rows, so
//! how they are culled, and which of their uniforms are lifted into the instances, is worked out once for all.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::{
    Recording, Run, Scene, Settings, State, Target,
    batcher::is_mesh,
    bindings::{BindingKind, RowMask},
    culling::NotCulled,
    instances::{Lane, Lanes},
};
use crate::{
    abi,
    error::Result,
    fallible::try_push,
    resources::{Geometry, Shader, UniformSource},
};

/// Lifting costs a variant of the shader, and room in every instance. It pays if it saves at least so many
/// draws, and one for each so many jobs.
const LEAST_CHANGES: u32 = 8;
const MOST_JOBS_PER_CHANGE: u32 = 64;
/// So many of a class's first runs count whether or not they are in view.
const FORESEEN_RUNS: usize = 32;

/// How a class's uniforms go into its instances.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Lifting {
    /// An index into the shader's `lifted`.
    pub variant: u32,
    /// The places in the row whose values go with the instances.
    pub places: RowMask,
    /// An index into the plan's lanes, and how many vec4 those are.
    pub lanes: u32,
    pub size: u32,
}

/// Why a change of a uniform starts a new draw.
#[derive(Clone, Copy)]
pub enum NotLifted {
    Off,
    NoInstancing,
    Unsuitable,
    TooRare,
    NoRoom,
    DoesNotLink,
}

impl NotLifted {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Off => "instancing is off",
            Self::NoInstancing => "this device has no instancing",
            Self::Unsuitable => {
                "this device cannot carry it exactly, or it is not a plain uniform of the host's shader"
            }
            Self::TooRare => "it changes too seldom for that to pay",
            Self::NoRoom => {
                "the instances have no room for it, or the shader was warmed up without it"
            }
            Self::DoesNotLink => "the shader would then be over a limit of this device",
        }
    }
}

pub struct Class {
    pub id: u32,
    settings: u32,
    /// How far the shader of its meshes moves vertices.
    pub reach: Result<f32, NotCulled>,
    /// Whether that shader reads `gl_InstanceID`.
    pub is_numbered: bool,
    /// The [`Geometry::layout_key`] of the last layouts whose pipelines have been asked for.
    probed_layouts: Cell<[u32; 12]>,
    probes: bool,
    /// The places in the row that the shader reads, and those of them that can be lifted. They are found when a
    /// second row comes.
    places: Option<[RowMask; 2]>,
    last_row: Option<u32>,
    /// The places that the shader reads, and whose values are not the same for all jobs in view.
    pub changing: RowMask,
    mesh_jobs: u32,
    /// How often a liftable uniform differs between a job of a mesh and the job before.
    liftable_changes: u32,
    /// Whether its first runs show that lifting pays. Then the variant does not depend on where the camera is.
    is_worth_lifting: bool,
    pub lifting: Result<Lifting, NotLifted>,
    /// Whether `lifting` has to be decided again.
    is_undecided: bool,
}

impl Class {
    /// True once for each layout. A culled job compiles what it needs all the same, or turning the camera
    /// would stall a frame.
    #[inline(always)]
    pub fn needs_probe(&self, mesh: &Geometry) -> bool {
        let is_new = !self.has_probed(mesh);
        if is_new {
            let mut keys = self.probed_layouts.get();
            keys.rotate_right(1);
            keys[0] = mesh.layout_key;
            self.probed_layouts.set(keys);
        }
        is_new
    }

    #[inline(always)]
    pub fn has_probed(&self, mesh: &Geometry) -> bool {
        // Without an early end, the keys are compared all at once.
        self.probed_layouts.get().iter().fold(false, |found, &key| found | (key == mesh.layout_key))
            || !self.probes
    }

    pub fn probes(&self) -> bool {
        self.probes
    }

    pub fn liftable_places(&self) -> RowMask {
        self.places.map_or(0, |[_, liftable]| liftable)
    }
}

/// Keeps its tables between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct Classes {
    all: Vec<Class>,
    /// Counts the targets.
    stamp: u64,
    /// By the index of settings: the last target that used them, and their class in that.
    by_settings: Vec<(u64, u32)>,
    by_fingerprint: FxHashMap<u64, u32>,
    undecided: Vec<u32>,
    /// Whether the target compiles what its culled jobs need.
    probes: bool,
}

impl Classes {
    pub fn start_target(&mut self, recording: &Recording, probes: bool) -> Result<()> {
        self.stamp += 1;
        self.probes = probes;
        self.all.clear();
        self.undecided.clear();
        self.by_fingerprint.clear();
        let lacking = recording.settings.len().saturating_sub(self.by_settings.len());
        self.by_settings.try_reserve(lacking)?;
        self.by_settings.resize(self.by_settings.len() + lacking, (0, 0));
        Ok(())
    }

    /// The class of the state of a run that [`Classes::find`] has seen.
    #[inline(always)]
    pub fn of(&self, state: State) -> &Class {
        &self.all[self.by_settings[state.settings as usize].1 as usize]
    }

    #[inline(always)]
    pub fn find(
        &mut self,
        recording: &Recording,
        target: &Target,
        scene: &mut Scene<'_>,
        run: &Run,
    ) -> Result<&Class> {
        if self.by_settings[run.state.settings as usize].0 != self.stamp {
            self.add_settings(recording, target, scene, run)?;
        }
        Ok(self.of(run.state))
    }

    #[inline(never)]
    fn add_settings(
        &mut self,
        recording: &Recording,
        target: &Target,
        scene: &mut Scene<'_>,
        run: &Run,
    ) -> Result<()> {
        let index = run.state.settings;
        let settings = &recording.settings[index as usize];
        let next = self.all.len() as u32;
        self.all.try_reserve(1)?;
        self.by_fingerprint.try_reserve(1)?;
        let id = self.by_fingerprint.entry(recording.fingerprint(settings)).or_insert(next);
        let is_same = |class: &Class| {
            recording.same_settings(&recording.settings[class.settings as usize], settings)
        };
        if !self.all.get(*id as usize).is_some_and(is_same) {
            *id = next;
            let reach = match settings.options.shader.non_null() {
                _ if !scene.culling => Err(NotCulled::Off),
                _ if target.has(abi::TARGET_WARM_UP) => Err(NotCulled::WarmUp),
                _ if settings.options.has_raster_flag(abi::RASTER_DEPTH_CLAMP) => {
                    Err(NotCulled::DepthClamp)
                }
                Some(shader) => scene
                    .store
                    .shaders
                    .find(shader)
                    .and_then(|each| each.reach)
                    .ok_or(NotCulled::UnknownReach),
                None => scene
                    .store
                    .built_in_shaders
                    .get(scene.mesh_shader)
                    .reach
                    .ok_or(NotCulled::UnknownReach),
            };
            let shader = scene.store.shaders.find(settings.options.shader);
            self.all.push(Class {
                id: next,
                settings: index,
                reach,
                is_numbered: shader.is_some_and(|shader| shader.reads_instance_index),
                probed_layouts: Cell::default(),
                probes: self.probes,
                places: None,
                last_row: None,
                changing: 0,
                mesh_jobs: 0,
                liftable_changes: 0,
                is_worth_lifting: false,
                lifting: Err(NotLifted::TooRare),
                is_undecided: false,
            });
        }
        self.by_settings[index as usize] = (self.stamp, *id);
        if *id == next && self.all[next as usize].reach.is_ok() {
            self.foresee(recording, scene, run)?;
        }
        Ok(())
    }

    /// Looks at the runs from a class's first on, before any is culled.
    fn foresee(&mut self, recording: &Recording, scene: &Scene<'_>, first: &Run) -> Result<()> {
        let class = &mut self.all[self.by_settings[first.state.settings as usize].1 as usize];
        let runs = std::iter::successors(Some(first), |run| recording.runs.get(run.next as usize))
            .take(FORESEEN_RUNS)
            .take_while(|run| run.state.settings == first.state.settings && is_mesh(run.visual));
        let mut last = first.state.row;
        let mut changing = 0;
        let mut changes = 0;
        for row in runs.map(|run| run.state.row).filter(|&row| row != first.state.row) {
            let [_, liftable] =
                *class.places.get_or_insert_with(|| find_places(recording, scene, first.state));
            let differing =
                recording.differing(recording.settings(first.state), [last, row], liftable);
            changing |= differing;
            changes += u32::from(differing != 0);
            last = row;
        }
        if changes >= LEAST_CHANGES {
            class.is_worth_lifting = true;
            class.changing = changing;
            class.is_undecided = true;
            try_push(&mut self.undecided, class.id)?;
        }
        Ok(())
    }

    /// Takes note of the row of a run that has jobs in view.
    #[inline(always)]
    pub fn count(
        &mut self,
        recording: &Recording,
        scene: &Scene<'_>,
        state: State,
        mesh_jobs: u32,
    ) -> Result<()> {
        let class = &mut self.all[self.by_settings[state.settings as usize].1 as usize];
        class.mesh_jobs = class.mesh_jobs.saturating_add(mesh_jobs);
        if !std::mem::replace(&mut class.is_undecided, true) {
            try_push(&mut self.undecided, class.id)?;
        }
        let row = state.row;
        if let Some(last) = class.last_row.replace(row).filter(|&last| last != row) {
            let [read, liftable] =
                *class.places.get_or_insert_with(|| find_places(recording, scene, state));
            let differing = recording.differing(recording.settings(state), [last, row], read);
            class.changing |= differing;
            class.liftable_changes += u32::from(differing & liftable != 0 && mesh_jobs > 0);
        }
        Ok(())
    }

    /// Decides what to lift, for the classes that have had jobs since the last call.
    pub fn decide(
        &mut self,
        recording: &Recording,
        target: &Target,
        scene: &mut Scene<'_>,
        lanes: &mut Vec<Lanes>,
    ) -> Result<()> {
        for id in self.undecided.drain(..) {
            let class = &mut self.all[id as usize];
            class.is_undecided = false;
            lanes.try_reserve(1)?;
            class.lifting = lifting_of(class, recording, target, scene, lanes);
        }
        Ok(())
    }
}

/// The places that the state's shader reads, and those that it can lift. The first is only a hint for sorting.
#[inline(never)]
fn find_places(recording: &Recording, scene: &Scene<'_>, state: State) -> [RowMask; 2] {
    let settings = recording.settings(state);
    let shader = scene.store.shaders.find(settings.options.shader);
    let Some((shader, inputs)) = shader.and_then(|shader| Some((shader, shader.full_inputs()?)))
    else {
        return [settings.all_places(), 0];
    };
    let bit = |name| recording.place_of(settings, name).map_or(0, |place| 1 << place);
    let mut read = 0;
    for (_, source) in &inputs.uniforms {
        if let UniformSource::State(name) = source {
            read |= bit(*name);
        }
    }
    read |= inputs.blocks.iter().fold(0, |mask, block| mask | bit(block.id));
    read |= inputs.samplers.iter().fold(0, |mask, (_, _, name)| mask | bit(*name));
    [read, shader.liftable.iter().fold(0, |mask, (name, _)| mask | bit(*name))]
}

fn lifting_of(
    class: &Class,
    recording: &Recording,
    target: &Target,
    scene: &mut Scene<'_>,
    all_lanes: &mut Vec<Lanes>,
) -> Result<Lifting, NotLifted> {
    let is_warm_up = target.has(abi::TARGET_WARM_UP);
    let pays = class.liftable_changes >= LEAST_CHANGES.max(class.mesh_jobs / MOST_JOBS_PER_CHANGE);
    let device = scene.device.capabilities();
    if !scene.instancing {
        return Err(NotLifted::Off);
    } else if !device.has(abi::FEATURE_INSTANCING) {
        return Err(NotLifted::NoInstancing);
    } else if !class.is_worth_lifting && (class.mesh_jobs == 0 || !(pays || is_warm_up)) {
        return Err(NotLifted::TooRare);
    }
    let settings = &recording.settings[class.settings as usize];
    let shader =
        scene.store.shaders.find_mut(settings.options.shader).ok_or(NotLifted::Unsuitable)?;
    let mut changing = 0;
    for (index, (name, _)) in shader.liftable.iter().enumerate() {
        let place = recording.place_of(settings, *name);
        changing |= place.map_or(0, |place| class.changing >> place & 1) << index;
    }
    let variant = shader
        .choose_lifted(changing, device.max_attributes, is_warm_up)
        .ok_or(NotLifted::NoRoom)? as u32;
    if let Ok(known) = class.lifting
        && known.variant == variant
    {
        return Ok(known);
    }
    let (lanes, places) =
        lanes_of(shader, variant, recording, settings).ok_or(NotLifted::Unsuitable)?;
    let size = lanes.len() as u32;
    all_lanes.push(lanes);
    Ok(Lifting { variant, places, lanes: all_lanes.len() as u32 - 1, size })
}

/// `None` if a value is not in the row, or is of the wrong type, which the plain variant then reports.
fn lanes_of(
    shader: &Shader,
    variant: u32,
    recording: &Recording,
    settings: &Settings,
) -> Option<(Lanes, RowMask)> {
    let mut lanes = Lanes::new();
    let mut places = 0;
    for (name, uniform) in shader.liftable_in(shader.lifted[variant as usize].uniforms) {
        let Some(place) = recording.place_of(settings, *name) else {
            if recording.find_in(settings.more_bindings, *name).is_some() {
                return None;
            }
            lanes.extend((0..uniform.size()).map(|_| Lane::Zero));
            continue;
        };
        let BindingKind::Uniform(kind, words) = recording.listed(settings)[place].kind else {
            return None;
        };
        if kind != uniform.kind || (words as usize) < kind.words() {
            return None;
        }
        places |= 1 << place;
        lanes.extend((0..uniform.size()).map(|column| Lane::of(place, kind, words, column)));
    }
    Some((lanes, places))
}
