//! Recordings as a snapshot holds them: targets, states and jobs, whatever tables this build keeps.

use serde::{Deserialize, Serialize};

use super::{
    Attached, Extra, MatrixBits, NO_RUN, Options, Recording, Run, Scheduling, Settings, State,
    Target, TransientShape, Value, Vec4Bits, transient::Transient,
};
use crate::{
    abi,
    bytes::Bytes,
    error::{Result, ensure},
    handle::Handle,
    os::heap::try_collect_checked,
    resources::DrawRange,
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
}

#[derive(Serialize, Deserialize)]
struct SavedSettings {
    options: Options,
    view: u32,
    projection: u32,
    bindings: Vec<(Handle, Value<Bytes>)>,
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
    state: State,
    jobs: Vec<SavedJobs>,
}

/// Neighbouring jobs that differ only in their instances.
#[derive(Serialize, Deserialize)]
pub struct SavedJobs {
    visual: Handle,
    state: State,
    sort_key: f32,
    excerpt: DrawRange,
    #[serde(rename = "terms")]
    scheduling: Scheduling,
    value_count: u32,
    /// For each job, its transform's four columns of three floats, and then its values. A job with no values
    /// is white.
    instances: Bytes,
}

/// A recorder in mid-frame, with what later recording calls can still reach.
#[derive(Serialize, Deserialize)]
pub struct SavedRecorder {
    pub(super) recording: SavedRecording,
    pub(super) target: Option<usize>,
    pub(super) state: State,
    pub(super) stack: Vec<(usize, State)>,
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
        let transient = |(index, each): (usize, &Transient)| {
            let [vertices, indices] = self.transient_data(index);
            Ok((each.shape, [Bytes::of(vertices)?, Bytes::of(indices)?]))
        };
        Ok(SavedRecording {
            recorder: self.recorder,
            serial: self.serial,
            transients: try_collect_checked(self.transients.iter().enumerate().map(transient))?,
            matrices: Bytes::of(&self.matrices)?,
            settings: try_collect_checked(
                self.settings.iter().map(|each| self.save_settings(each)),
            )?,
            targets: try_collect_checked(self.targets.iter().map(|each| self.save_target(each)))?,
        })
    }

    fn save_settings(&self, settings: &Settings) -> Result<SavedSettings> {
        let bindings = self.bindings(settings).map(|(name, value)| match value {
            Value::Uniform(kind, words) => Ok((name, Value::Uniform(kind, Bytes::of(words)?))),
            Value::Texture(used) => Ok((name, Value::Texture(used))),
        });
        Ok(SavedSettings {
            options: settings.options,
            view: settings.view,
            projection: settings.projection,
            bindings: try_collect_checked(bindings)?,
        })
    }

    fn save_target(&self, target: &Target) -> Result<SavedTarget> {
        let runs = self.runs_of(target).flat_map(Run::by_state);
        Ok(SavedTarget {
            label: Bytes::of(target.label())?,
            flags: target.flags,
            surface: target.surface,
            colors: target.colors,
            depth: target.depth,
            clear_color: target.clear_color.map(f32::from_bits),
            scale: target.scale,
            state: target.state,
            jobs: try_collect_checked(runs.map(|run| self.save_jobs(&run)))?,
        })
    }

    pub(super) fn save_jobs(&self, run: &Run) -> Result<SavedJobs> {
        Ok(SavedJobs {
            visual: run.visual,
            state: run.state,
            sort_key: f32::from_bits(run.key),
            excerpt: self.excerpt(run),
            scheduling: self.extra(run).scheduling,
            value_count: run.size - 3,
            instances: Bytes::of(self.instances_of(run))?,
        })
    }

    /// Checks every index. The handles are left to the check at submit.
    pub fn restore(saved: &SavedRecording) -> Result<Self> {
        let matrices: Vec<MatrixBits> = items(&saved.matrices, "matrices")?;
        let mut recording = Self {
            recorder: saved.recorder,
            serial: saved.serial,
            matrices,
            extras: vec![Extra::default()],
            ..Self::default()
        };
        for (shape, [vertices, indices]) in &saved.transients {
            recording.add_transient(*shape, vertices, indices)?;
        }
        saved.settings.iter().try_for_each(|settings| recording.restore_settings(settings))?;
        recording.check_state(State::default())?;
        for target in &saved.targets {
            let first = recording.runs.len() as u32;
            for jobs in &target.jobs {
                let run = recording.restore_jobs(jobs)?;
                recording.runs.push(Run { next: recording.runs.len() as u32 + 1, ..run });
            }
            let (first_run, last_run) = match recording.runs[first as usize..].last_mut() {
                Some(last) => {
                    last.next = NO_RUN;
                    (first, first + target.jobs.len() as u32 - 1)
                }
                None => (NO_RUN, NO_RUN),
            };
            let SavedTarget { flags, surface, colors, depth, clear_color, scale, state, .. } =
                *target;
            ensure!(scale > 0.0 && scale <= 1.0, InvalidValue, "a target's scale is {scale}");
            recording.targets.push(Target {
                flags,
                surface,
                colors,
                depth,
                clear_color: clear_color.map(f32::to_bits),
                scale,
                first_run,
                last_run,
                state: recording.check_state(state)?,
                ..Target::labelled(&*target.label)
            });
        }
        Ok(recording)
    }

    fn restore_settings(&mut self, saved: &SavedSettings) -> Result<()> {
        let SavedSettings { options, view, projection, .. } = *saved;
        let camera = view.max(projection);
        ensure!((camera as usize) < self.matrices.len(), OutOfRange, "there is no matrix {camera}");
        let first = self.bindings.len();
        for (name, value) in &saved.bindings {
            match *value {
                Value::Uniform(kind, ref bytes) => {
                    self.add_binding(*name, Value::Uniform(kind, &items(bytes, "a uniform")?))?
                }
                Value::Texture(used) => self.add_binding(*name, Value::Texture(used))?,
            }
        }
        self.add_settings(options, [view, projection], first).map(drop)
    }

    pub(super) fn check_state(&self, state: State) -> Result<State> {
        let State { settings, matrix } = state;
        ensure!(
            (settings as usize) < self.settings.len() && (matrix as usize) < self.matrices.len(),
            OutOfRange,
            "there is no state of settings {settings} and matrix {matrix}"
        );
        Ok(state)
    }

    /// Appends the instances, and gives their run, which is in no target yet.
    pub(super) fn restore_jobs(&mut self, saved: &SavedJobs) -> Result<Run> {
        let SavedJobs { visual, state, sort_key, value_count, .. } = *saved;
        let instances = items::<Vec4Bits>(&saved.instances, "instances")?;
        let first = self.instances.len();
        ensure!(
            value_count <= abi::MAX_JOB_VALUES
                && !instances.is_empty()
                && instances.len().is_multiple_of(3 + value_count as usize)
                && first + instances.len() < 1 << 27,
            InvalidValue,
            "{} vec4 are not whole jobs of {value_count} values",
            instances.len()
        );
        self.instances.extend(&instances);
        self.kinds |= visual.kind_bit();
        Ok(Run {
            visual,
            state: self.check_state(state)?,
            first: first as u32,
            count: instances.len() as u32 / (3 + value_count),
            size: 3 + value_count,
            key: sort_key.to_bits(),
            extra: self.add_extra(Extra { excerpt: saved.excerpt, scheduling: saved.scheduling }),
            matrix_step: 0,
            next: NO_RUN,
        })
    }
}
