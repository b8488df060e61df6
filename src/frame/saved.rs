//! Recordings as a snapshot holds them: targets, states and jobs, whatever tables this build keeps.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{
    Attached, Effects, Extra, Lamp, Light, LightValues, MatrixBits, NO_RUN, Operation, Options,
    Recording, Run, Scheduling, Settings, State, Target, TransientShape, Value, Vec4Bits,
    numbering::BulkPart, transient::Transient,
};
use crate::{
    abi,
    bytes::Bytes,
    error::{Result, ensure},
    fallible::{try_push, try_to_vec},
    handle::{Handle, Kind},
    os::heap::try_collect_checked,
    resources::{DrawRange, Standard},
    shader::UniformType,
};

#[derive(Serialize, Deserialize)]
pub struct SavedRecording {
    recorder: Handle,
    serial: u64,
    /// 16 floats each.
    matrices: Bytes,
    settings: Vec<SavedSettings>,
    targets: Vec<SavedTarget>,
    /// Each with its vertices and its indices.
    transients: Vec<(TransientShape, [Bytes; 2])>,
    /// A file of release 1.0 lacks these. It has the lit material's light in a uniform.
    #[serde(default)]
    lights: Option<Vec<Light>>,
    #[serde(default)]
    lamps: Vec<Lamp>,
    #[serde(default)]
    origins: Vec<(u32, [f64; 3])>,
    #[serde(default)]
    attached_bytes: Bytes,
}

#[derive(Serialize, Deserialize)]
struct SavedSettings {
    options: Options,
    view: u32,
    projection: u32,
    bindings: Vec<(Handle, Value<Bytes>)>,
}

/// Indices into the saved settings and matrices.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct SavedState {
    settings: u32,
    matrix: u32,
}

#[derive(Serialize, Deserialize)]
struct SavedTarget {
    label: Bytes,
    flags: u32,
    surface: Handle,
    colors: [Attached; 4],
    depth: Attached,
    clear_color: [f32; 4],
    scale: f32,
    #[serde(default)]
    effects: Option<Effects>,
    state: SavedState,
    jobs: Vec<SavedJobs>,
}

/// Neighbouring jobs that differ only in their instances.
#[derive(Serialize, Deserialize)]
pub struct SavedJobs {
    visual: Handle,
    state: SavedState,
    sort_key: f32,
    excerpt: DrawRange,
    #[serde(rename = "terms")]
    scheduling: Scheduling,
    #[serde(default)]
    operation: Operation,
    value_count: u32,
    /// For each job, its transform's four columns of three floats, and then its values. A job with no values
    /// is white.
    instances: Bytes,
    /// Those of the jobs that came from bulk calls. A file of release 1.0 lacks these.
    #[serde(default)]
    bulks: Vec<BulkPart>,
}

/// A recorder in mid-frame, with what later recording calls can still reach.
#[derive(Serialize, Deserialize)]
pub struct SavedRecorder {
    pub(super) recording: SavedRecording,
    pub(super) target: Option<usize>,
    pub(super) state: SavedState,
    pub(super) stack: Vec<(usize, SavedState)>,
    pub(super) shared: Vec<SavedJobs>,
}

impl SavedRecorder {
    pub fn handle(&self) -> Handle {
        self.recording.recorder
    }
}

fn items<T: bytemuck::Pod>(bytes: &[u8], what: &str) -> Result<Vec<T>> {
    let size = bytes.len();
    ensure!(size.is_multiple_of(size_of::<T>()), InvalidValue, "{what} has {size} bytes");
    Ok(bytemuck::pod_collect_to_vec(bytes))
}

impl Recording {
    pub fn save(&self) -> Result<SavedRecording> {
        Saver::new(self)?.finish()
    }

    /// Checks every index. The handles are left to the check at submit.
    pub fn restore(saved: &SavedRecording) -> Result<Self> {
        Ok(Loader::new(saved)?.recording)
    }
}

/// Saved settings hold their values, so there are some for each pair of settings and row that is in use.
pub(super) struct Saver<'a> {
    recording: &'a Recording,
    settings: Vec<SavedSettings>,
    indices: FxHashMap<(u32, u32), u32>,
}

impl<'a> Saver<'a> {
    pub fn new(recording: &'a Recording) -> Result<Self> {
        let mut saver = Self { recording, settings: Vec::new(), indices: FxHashMap::default() };
        saver.state(State::default())?;
        Ok(saver)
    }

    pub fn state(&mut self, state: State) -> Result<SavedState> {
        let next = self.settings.len() as u32;
        self.indices.try_reserve(1)?;
        let settings = *self.indices.entry(state.without_matrix()).or_insert(next);
        if settings == next {
            let bindings = self.recording.bindings(state).map(|(name, value)| match value {
                Value::Uniform(kind, words) => Ok((name, Value::Uniform(kind, Bytes::of(words)?))),
                Value::Texture(used) => Ok((name, Value::Texture(used))),
            });
            let bindings = try_collect_checked(bindings)?;
            let &Settings { options, view, projection, .. } = self.recording.settings(state);
            try_push(&mut self.settings, SavedSettings { options, view, projection, bindings })?;
        }
        Ok(SavedState { settings, matrix: state.matrix })
    }

    pub fn jobs(&mut self, run: &Run) -> Result<SavedJobs> {
        let Extra { excerpt, scheduling, operation } = *self.recording.extra(run);
        Ok(SavedJobs {
            visual: run.visual,
            state: self.state(run.state)?,
            sort_key: f32::from_bits(run.key),
            excerpt,
            scheduling,
            operation,
            value_count: run.size - 3,
            instances: Bytes::of(self.recording.instances_of(run))?,
            bulks: try_collect_checked(self.recording.bulks_in(run).map(Ok))?,
        })
    }

    fn target(&mut self, target: &Target) -> Result<SavedTarget> {
        let runs = self.recording.runs_of(target).flat_map(Run::by_state);
        Ok(SavedTarget {
            jobs: try_collect_checked(runs.map(|run| self.jobs(&run)))?,
            label: Bytes::of(target.label())?,
            flags: target.flags,
            surface: target.surface,
            colors: target.colors,
            depth: target.depth,
            clear_color: target.clear_color.map(f32::from_bits),
            scale: target.scale,
            effects: target.effects,
            state: self.state(target.state)?,
        })
    }

    pub fn finish(mut self) -> Result<SavedRecording> {
        let recording = self.recording;
        let transient = |(index, each): (usize, &Transient)| {
            let [vertices, indices] = recording.transient_data(index);
            Ok((each.shape, [Bytes::of(vertices)?, Bytes::of(indices)?]))
        };
        Ok(SavedRecording {
            recorder: recording.recorder,
            serial: recording.serial,
            transients: try_collect_checked(
                recording.transients.iter().enumerate().map(transient),
            )?,
            matrices: Bytes::of(&recording.matrices)?,
            targets: try_collect_checked(recording.targets.iter().map(|each| self.target(each)))?,
            settings: self.settings,
            lights: Some(try_to_vec(&recording.lights)?),
            lamps: try_to_vec(&recording.lamps)?,
            origins: try_to_vec(&recording.origins)?,
            attached_bytes: Bytes::of(&recording.attached_bytes)?,
        })
    }
}

pub(super) struct Loader {
    pub recording: Recording,
    /// A state for each of the saved settings.
    states: Vec<State>,
}

impl Loader {
    pub fn new(saved: &SavedRecording) -> Result<Self> {
        let mut recording = Recording {
            recorder: saved.recorder,
            serial: saved.serial,
            matrices: items::<MatrixBits>(&saved.matrices, "matrices")?,
            extras: vec![Extra::default()],
            lights: try_to_vec(saved.lights.as_deref().unwrap_or_default())?,
            lamps: try_to_vec(&saved.lamps)?,
            origins: try_to_vec(&saved.origins)?,
            attached_bytes: try_to_vec(&saved.attached_bytes)?,
            ..Recording::default()
        };
        recording.check_lights()?;
        for (shape, [vertices, indices]) in &saved.transients {
            recording.add_transient(*shape, vertices, indices)?;
        }
        let is_of_1_0 = saved.lights.is_none();
        let states = saved.settings.iter().map(|each| each.add_to(&mut recording, is_of_1_0));
        let states = try_collect_checked(states)?;
        // As in a new recording, row 0 has to exist.
        try_push(&mut recording.rows, Vec4Bits::default())?;
        let mut loader = Self { recording, states };
        loader.state(SavedState { settings: 0, matrix: 0 })?;
        for target in &saved.targets {
            loader.add_target(target)?;
        }
        Ok(loader)
    }

    fn add_target(&mut self, target: &SavedTarget) -> Result<()> {
        let first = self.recording.runs.len() as u32;
        for jobs in &target.jobs {
            let run = Run { next: self.recording.runs.len() as u32 + 1, ..self.jobs(jobs)? };
            self.recording.runs.push(run);
        }
        let (first_run, last_run) = match self.recording.runs[first as usize..].last_mut() {
            Some(last) => {
                last.next = NO_RUN;
                (first, first + target.jobs.len() as u32 - 1)
            }
            None => (NO_RUN, NO_RUN),
        };
        let SavedTarget { flags, surface, colors, depth, clear_color, scale, state, .. } = *target;
        ensure!(scale > 0.0 && scale <= 1.0, InvalidValue, "a target's scale is {scale}");
        let state = self.state(state)?;
        self.recording.targets.push(Target {
            flags,
            surface,
            colors,
            depth,
            clear_color: clear_color.map(f32::to_bits),
            scale,
            effects: target.effects.map(Effects::checked).transpose()?.flatten(),
            first_run,
            last_run,
            state,
            ..Target::labelled(&*target.label)
        });
        Ok(())
    }

    pub fn state(&self, SavedState { settings, matrix }: SavedState) -> Result<State> {
        ensure!(
            (settings as usize) < self.states.len()
                && (matrix as usize) < self.recording.matrices.len(),
            OutOfRange,
            "there is no state of settings {settings} and matrix {matrix}"
        );
        Ok(State { matrix, ..self.states[settings as usize] })
    }

    /// Appends the instances, and gives their run, which is in no target yet.
    pub fn jobs(&mut self, saved: &SavedJobs) -> Result<Run> {
        let SavedJobs {
            visual, state, sort_key, excerpt, scheduling, operation, value_count, ..
        } = *saved;
        if let Operation::Buffers(buffers) = operation {
            buffers.check()?;
        }
        let instances = items::<Vec4Bits>(&saved.instances, "instances")?;
        let first = self.recording.instances.len();
        ensure!(
            value_count <= abi::MAX_JOB_VALUES
                && !instances.is_empty()
                && instances.len().is_multiple_of(3 + value_count as usize)
                && first + instances.len() < 1 << 27,
            InvalidValue,
            "{} vec4 are not whole jobs of {value_count} values",
            instances.len()
        );
        self.recording.instances.extend(&instances);
        self.recording.kinds |= visual.kind_bit();
        let run = Run {
            visual,
            state: self.state(state)?,
            first: first as u32,
            count: instances.len() as u32 / (3 + value_count),
            size: 3 + value_count,
            key: sort_key.to_bits(),
            extra: self.recording.add_extra(Extra { excerpt, scheduling, operation }),
            matrix_step: 0,
            next: NO_RUN,
        };
        self.recording.add_bulks(&run, saved.bulks.iter().copied())?;
        Ok(run)
    }
}

impl Recording {
    fn check_lights(&self) -> Result<()> {
        for light in &self.lights {
            light.values.check()?;
            let end = u64::from(light.first_lamp) + u64::from(light.values.lamp_count);
            ensure!(end <= self.lamps.len() as u64, OutOfRange, "there is no lamp {end}");
        }
        for &(view, origin) in &self.origins {
            ensure!((view as usize) < self.matrices.len(), OutOfRange, "there is no matrix {view}");
            ensure!(
                origin.iter().all(|part| part.is_finite()),
                InvalidValue,
                "an origin is not finite"
            );
        }
        self.lamps.iter().try_for_each(Lamp::check)
    }
}

impl SavedSettings {
    /// The light that release 1.0 gave its two material shaders: four vec4, whose last numbers are 1 if it is linear.
    fn light_of_1_0(&self) -> Option<Light> {
        let materials = [8, 9].map(|index| Handle::built_in(Kind::Shader, index));
        let (_, value) =
            self.bindings.iter().find(|each| each.0.index() == Standard::Light as usize)?;
        let Value::Uniform(UniformType::Vec4, bytes) = value else { return None };
        let vectors: [[f32; 4]; 4] = bytemuck::try_pod_read_unaligned(bytes).ok()?;
        let [sun, sun_color, sky_color, ground_color] = vectors.map(|[x, y, z, _]| [x, y, z]);
        let flags = if vectors[0][3] == 0.0 { 0 } else { abi::LIGHT_LINEAR };
        let values = LightValues {
            flags,
            sun,
            sun_color,
            sky_color,
            ground_color,
            ..LightValues::default()
        };
        let light = Light { values, sky_picture: Handle::NULL, first_lamp: 0 };
        (materials.contains(&self.options.shader) && values.check().is_ok()).then_some(light)
    }

    fn add_to(&self, recording: &mut Recording, is_of_1_0: bool) -> Result<State> {
        let mut options = self.options;
        let light = options.light;
        ensure!(light as usize <= recording.lights.len(), OutOfRange, "there is no light {light}");
        if is_of_1_0 && let Some(light) = self.light_of_1_0() {
            if recording.lights.last().is_none_or(|last| !recording.same_lights(last, &light)) {
                try_push(&mut recording.lights, light)?;
            }
            options.light = recording.lights.len() as u32;
        }
        let camera = self.view.max(self.projection);
        ensure!(
            (camera as usize) < recording.matrices.len(),
            OutOfRange,
            "there is no matrix {camera}"
        );
        for (_, value) in &self.bindings {
            if let Value::Uniform(_, bytes) = value {
                let size = bytes.len();
                ensure!(size.is_multiple_of(4), InvalidValue, "a uniform has {size} bytes");
            }
        }
        let bindings = self.bindings.iter().map(|(name, value)| match value {
            Value::Uniform(kind, bytes) => (*name, Value::Uniform(*kind, &bytes[..])),
            Value::Texture(used) => (*name, Value::Texture(*used)),
        });
        recording.add_state(options, [self.view, self.projection], bindings)
    }
}
