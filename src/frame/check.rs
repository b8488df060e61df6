//! The check at submit: every handle that a job uses, and the order of the targets.

use rustc_hash::FxHashSet;

use super::{
    Attached, Choices, Frame, NO_RUN, Recording, Settings, TARGET_DEPTH_ONLY,
    TARGET_SAMPLES_SURFACE, Target, Value, Words,
    order::{Access, TargetSorter},
};
use crate::{
    abi,
    error::{Error, Result, ensure, error},
    fallible::try_push,
    handle::{Handle, Kind, Labelled},
    os::prefetch::prefetch_ahead,
    resources::TextureShape,
};

/// The context's resources as the host sees them now.
pub trait Lookup {
    /// Checks that the resource exists, and keeps it alive for as long as the frame is.
    fn claim(&mut self, handle: Handle, kinds: &[Kind]) -> Result<()>;
    /// As `claim`. A texture has no shape if it is still being loaded, was never loaded, or is built in.
    fn claim_texture(&mut self, handle: Handle) -> Result<(Option<TextureShape>, Labelled<'_>)>;
    fn check_name(&self, name: Handle) -> Result<()>;
    fn first_surface(&self) -> Handle;
    fn patience(&self, visual: Handle) -> u32;
}

/// Keeps its tables between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct Checker {
    declared: Vec<(usize, usize)>,
    accesses: Vec<Access>,
    seen_reads: FxHashSet<(usize, Handle, bool)>,
    last_read: Option<(usize, Handle, bool)>,
    /// The last target for which each of the recording's settings was checked.
    checked_in: Vec<usize>,
    /// The last target for which each node of the recording's binding trees was checked.
    nodes_checked_in: Vec<usize>,
    sorter: TargetSorter,
}

impl Checker {
    pub fn check(&mut self, frame: &mut Frame, lookup: &mut impl Lookup) -> Result<()> {
        self.declared.clear();
        self.accesses.clear();
        self.seen_reads.clear();
        self.last_read = None;
        frame.previous.clear();
        frame.scaled_textures.clear();
        frame.choices.clear();
        for job in &frame.tasks {
            lookup.claim(job.task, &[Kind::Task]).map_err(|error| error.about("a job's visual"))?;
            frame.choices.reserve_one()?;
            frame.choices.add_task(job, lookup.patience(job.task));
        }
        for (recording_index, recording) in frame.recordings.iter_mut().enumerate() {
            for (stamps, count) in [
                (&mut self.checked_in, recording.settings.len()),
                (&mut self.nodes_checked_in, recording.nodes.len()),
            ] {
                stamps.clear();
                stamps.try_reserve(count)?;
                stamps.resize(count, usize::MAX);
            }
            for index in 0..recording.targets.len() {
                let target = &mut recording.targets[index];
                if target.first_run == NO_RUN && !target.has(abi::TARGET_CLEAR_ALWAYS) {
                    continue;
                }
                let checked = self.check_attachments(target, lookup);
                let about_target = |error: Error| error.about(recording.target_name(index));
                checked.map_err(about_target)?;
                self.check_jobs(recording, index, lookup, &mut frame.previous, &mut frame.choices)
                    .map_err(about_target)?;
                let target = &recording.targets[index];
                if target.has(abi::TARGET_WARM_UP) {
                    self.drop_warm_up_accesses();
                }
                if target.scale != 1.0 {
                    frame.texture_scale = target.scale;
                    frame.scaled_textures.try_reserve(5)?;
                    frame.scaled_textures.extend(target.pictures());
                }
                try_push(&mut self.declared, (recording_index, index))?;
            }
        }
        frame.scaled_textures.sort_unstable();
        self.sorter.reserve(self.declared.len(), self.accesses.len())?;
        let cycle_error =
            |cycle: Vec<usize>| cycle_error(&frame.recordings, &self.declared, &cycle);
        let sorted =
            self.sorter.sort(self.declared.len(), &mut self.accesses).map_err(cycle_error)?;
        frame.order.clear();
        frame.order.try_reserve(sorted.len())?;
        frame.order.extend(sorted.iter().map(|&place| self.declared[place]));

        frame.previous.sort_unstable();
        frame.previous.dedup();
        frame.previous.retain(|&texture| {
            let from = self.accesses.partition_point(|access| access.resource < texture);
            self.accesses[from..]
                .iter()
                .take_while(|access| access.resource == texture)
                .any(|access| access.writes)
        });
        Ok(())
    }

    /// A warm-up changes nothing, so it does not affect the order, unless it samples what it draws into.
    fn drop_warm_up_accesses(&mut self) {
        let place = self.declared.len();
        let own = self.accesses.partition_point(|access| access.target < place);
        let is_read = |resource: Handle| {
            [false, true]
                .iter()
                .any(|&previous| self.seen_reads.contains(&(place, resource, previous)))
        };
        if !self.accesses[own..].iter().any(|access| access.writes && is_read(access.resource)) {
            self.accesses.truncate(own);
        }
    }

    fn check_attachments(&mut self, target: &mut Target, lookup: &mut impl Lookup) -> Result<()> {
        if target.colors.iter().chain([&target.depth]).all(|each| each.texture.is_null()) {
            if target.surface.is_null() {
                target.surface = lookup.first_surface();
                ensure!(
                    !target.surface.is_null(),
                    Attachment,
                    "it names no texture, and the context has no surface"
                );
            }
            lookup.claim(target.surface, &[Kind::Surface])?;
        } else {
            ensure!(target.surface.is_null(), Attachment, "it names both a surface and textures");
            check_textures(target, lookup)?;
        }
        for resource in target.pictures() {
            try_push(
                &mut self.accesses,
                Access { resource, target: self.declared.len(), writes: true },
            )?;
        }
        Ok(())
    }

    fn check_jobs(
        &mut self,
        recording: &Recording,
        index: usize,
        lookup: &mut impl Lookup,
        previous: &mut Vec<Handle>,
        choices: &mut Choices,
    ) -> Result<()> {
        // A cache of the visuals that were checked last, by their handles' indices.
        let mut visuals = [None; 128];
        let target = &recording.targets[index];
        for run in recording.runs_of(target) {
            prefetch_ahead(run);
            if visuals[run.visual.index() % 128].replace(run.visual) != Some(run.visual) {
                claim_visual(recording, run.visual, lookup)
                    .map_err(|error| error.about("a job's visual"))?;
            }
            if (run.extra != 0 || run.visual.is(Kind::PREPARED)) && !target.has(TARGET_DEPTH_ONLY) {
                choices.reserve_one()?;
                choices.add_run(recording, run, |visual| lookup.patience(visual));
            }
            if std::mem::replace(&mut self.checked_in[run.state.settings as usize], index) != index
            {
                let settings = recording.settings(run.state);
                self.check_settings(recording, index, settings, lookup, previous)
                    .map_err(|error| error.about("a state"))?;
            }
        }
        Ok(())
    }

    fn check_settings(
        &mut self,
        recording: &Recording,
        target: usize,
        settings: &Settings,
        lookup: &mut impl Lookup,
        previous: &mut Vec<Handle>,
    ) -> Result<()> {
        if let Some(shader) = settings.options.shader.non_null() {
            lookup.claim(shader, &[Kind::Shader])?;
        }
        let place = self.declared.len();
        let samples_surface = recording.targets[target].has(TARGET_SAMPLES_SURFACE);
        let mut check = |name: Handle, value: &Value<Words>| -> Result<()> {
            lookup.check_name(name)?;
            let Value::Texture(used) = value else { return Ok(()) };
            let read = (place, used.texture, used.previous_frame);
            if self.last_read.replace(read) == Some(read) {
                return Ok(());
            }
            self.seen_reads.try_reserve(1)?;
            if !self.seen_reads.insert(read) {
                return Ok(());
            }
            let access = |writes| Access { resource: used.texture, target: place, writes };
            if samples_surface {
                lookup.claim(used.texture, &[Kind::Surface])?;
                // Counted as a writer, the target keeps its place among the surface's targets, even if none
                // comes before it.
                return try_push(&mut self.accesses, access(true));
            }
            let (shape, name) = lookup.claim_texture(used.texture)?;
            let Some(shape) = shape else { return Ok(()) };
            ensure!(
                !shape.format.is_depth() || shape.samples == 1,
                InvalidValue,
                "{name} is a depth texture of several samples, which cannot be sampled"
            );
            ensure!(
                !(used.previous_frame && shape.is_target)
                    || (shape.is_one_picture() && !shape.format.is_depth()),
                InvalidValue,
                "{name} has depth, mips or layers, so KAKAN_SAMPLER_PREVIOUS_FRAME is not for it"
            );
            if used.previous_frame {
                try_push(previous, used.texture)?;
            } else if shape.is_target {
                try_push(&mut self.accesses, access(false))?;
            }
            Ok(())
        };
        for (name, value) in recording.stored_bindings(settings) {
            check(*name, value)?;
        }
        let stamps = &mut self.nodes_checked_in;
        recording.visit_new_leaves(settings.more_bindings, stamps, target, &mut check)
    }
}

fn claim_visual(recording: &Recording, visual: Handle, lookup: &mut impl Lookup) -> Result<()> {
    let visual = recording.persistent_visual(visual)?;
    // Only kakan records a visual that is no resource, so no message names its kind.
    match visual.kind().filter(|kind| kind.is(Kind::DRAWN)) {
        Some(kind) => lookup.claim(visual, &[kind]),
        None => lookup.claim(visual, Kind::VISUALS),
    }
}

fn check_textures(target: &Target, lookup: &mut impl Lookup) -> Result<()> {
    const FIELDS: [&str; 5] = ["colors[0]", "colors[1]", "colors[2]", "colors[3]", "depth"];
    let [a, b, c, d] = target.colors;
    let all = [a, b, c, d, target.depth];
    let mut first = None;
    for (at, &Attached { texture, level }) in all.iter().enumerate() {
        if texture.is_null() {
            continue;
        }
        let field = FIELDS[at];
        let is_depth = at == 4;
        ensure!(
            is_depth || at == 0 || !all[at - 1].texture.is_null(),
            Attachment,
            "{field} is set, but not the one before it"
        );
        let (shape, name) = lookup.claim_texture(texture)?;
        let wrong =
            |cause: std::fmt::Arguments<'_>| Err(error!(Attachment, "{field} is {name}{cause}"));
        let Some(shape) = shape.filter(|shape| shape.is_target || is_depth) else {
            return wrong(format_args!(", which was made without KAKAN_TEXTURE_TARGET"));
        };
        if shape.format.is_depth() != is_depth {
            let cause =
                if is_depth { "which is not of KAKAN_FORMAT_DEPTH" } else { "a depth texture" };
            return wrong(format_args!(", {cause}"));
        }
        let (width, height) =
            shape.check_level(level).map_err(|error| error.about(name).about(field))?;
        let (other, (other_width, other_height), like) =
            *first.get_or_insert((field, (width, height), shape));
        if all[..at].iter().any(|earlier| earlier.texture == texture) {
            return wrong(format_args!(", which it draws into already"));
        } else if level.mip >= shape.given().mips {
            return wrong(format_args!(", whose mip {} is generated", level.mip));
        } else if shape.is_bottom_up != like.is_bottom_up {
            return wrong(format_args!(", which differs from {other} in KAKAN_TEXTURE_BOTTOM_UP"));
        } else if shape.samples != like.samples {
            return wrong(format_args!(
                " of {} samples, but {other} has {}",
                shape.samples, like.samples
            ));
        } else if (width, height) != (other_width, other_height) {
            return wrong(format_args!(
                " of {width}x{height}, but {other} is {other_width}x{other_height}"
            ));
        }
    }
    Ok(())
}

pub(super) fn cycle_error(
    recordings: &[Recording],
    declared: &[(usize, usize)],
    cycle: &[usize],
) -> Error {
    let name =
        |&place: &usize| recordings[declared[place].0].target_name(declared[place].1).to_string();
    let names: Vec<String> = cycle.iter().chain(cycle.first()).map(name).collect();
    let cause = match cycle.len() {
        1 => format!("{} samples the texture that it draws into", names[0]),
        _ => format!("{} must run after {}", names[0], names[1..].join(", which must run after ")),
    };
    error!(TargetCycle, "{cause}; sample with KAKAN_SAMPLER_PREVIOUS_FRAME to break the cycle")
}
