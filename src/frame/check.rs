//! The check at submit: every handle that a job uses, and the order of the targets.

use rustc_hash::FxHashSet;

use super::{
    Attached, CLEARS, Choices, Frame, NO_RUN, Operation, Recording, Run, Settings,
    TARGET_DEPTH_ONLY, TARGET_SAMPLES_SURFACE, Target, TextureUse, Value,
    bindings::places,
    order::{Access, TargetSorter},
    pictures::continues,
};
use crate::{
    abi,
    error::{Code, Error, Result, ensure, error},
    fallible::try_push,
    handle::{Handle, Kind, Labelled},
    os::prefetch::prefetch_ahead,
    resources::{Level, TextureShape},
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

/// Remembers some of the handles that one target has used.
struct Recent {
    /// By the handle's index: the handle, and the stamp of the target.
    entries: Box<[(Handle, u64); Self::SIZE]>,
    stamp: u64,
}

impl Default for Recent {
    fn default() -> Self {
        Self { entries: Box::new([(Handle::NULL, 0); Self::SIZE]), stamp: 0 }
    }
}

impl Recent {
    const SIZE: usize = 1024;

    fn start_target(&mut self) {
        self.stamp += 1;
    }

    #[inline(always)]
    fn has(&self, handle: Handle) -> bool {
        self.entries[handle.index() % Self::SIZE] == (handle, self.stamp)
    }

    /// Remembers the handle, and says whether it has to be checked.
    #[inline(always)]
    fn is_new(&mut self, handle: Handle) -> bool {
        let entry = (handle, self.stamp);
        let known = &mut self.entries[handle.index() % Self::SIZE];
        let is_new = *known != entry;
        if is_new {
            *known = entry;
        }
        is_new
    }
}

/// Keeps its tables between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct Checker {
    declared: Vec<(usize, usize)>,
    accesses: Vec<Access>,
    seen_reads: FxHashSet<(usize, Handle, bool)>,
    /// The visuals and the textures that were checked lately.
    recent_visuals: Recent,
    recent_textures: Recent,
    /// The last target for which each of the recording's settings was checked.
    checked_in: Vec<usize>,
    /// The last target for which each node of the recording's binding trees was checked.
    nodes_checked_in: Vec<usize>,
    /// The queries of the frame that is being checked.
    queries: Vec<Handle>,
    sorter: TargetSorter,
}

impl Checker {
    pub fn check(&mut self, frame: &mut Frame, lookup: &mut impl Lookup) -> Result<()> {
        self.declared.clear();
        self.accesses.clear();
        self.seen_reads.clear();
        self.queries.clear();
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
                if target.has(abi::TARGET_COMPUTE) {
                    self.join_storage_accesses();
                }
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
        self.queries.sort_unstable();
        self.queries.dedup();
        frame.queries.clear();
        frame.queries.try_reserve(self.queries.len())?;
        frame.queries.extend(&self.queries);
        self.sorter.reserve(self.declared.len(), self.accesses.len())?;
        let cycle_error =
            |cycle: Vec<usize>| cycle_error(&frame.recordings, &self.declared, &cycle);
        let mut sorted =
            self.sorter.sort(self.declared.len(), &mut self.accesses).map_err(cycle_error)?;
        let target = |place: usize| {
            let (recording, index) = self.declared[place];
            (&frame.recordings[recording], &frame.recordings[recording].targets[index])
        };
        if (0..self.declared.len())
            .map(target)
            .any(|(recording, target)| recording.is_drawn_as_one(target))
        {
            sorted = self.sorter.keep_together(|a, b| continues(target(a).1, target(b).1));
        }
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

    /// Dispatches run one after another, so one may sample what another of its target writes.
    fn join_storage_accesses(&mut self) {
        let own = self.accesses.partition_point(|access| access.target < self.declared.len());
        self.accesses[own..].sort_unstable();
        for same in self.accesses[own..].chunk_by_mut(|a, b| a.resource == b.resource) {
            let writes = same.iter().any(|access| access.writes);
            same.iter_mut().for_each(|access| access.writes = writes);
        }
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
        if target.has(abi::TARGET_COMPUTE) {
            ensure!(
                target.pictures().next().is_none()
                    && target.effects.is_none()
                    && !target.has(CLEARS | abi::TARGET_SCALED),
                Attachment,
                "it has KAKAN_TARGET_COMPUTE, and so no picture to name, clear, scale or give effects"
            );
        } else if target.colors.iter().chain([&target.depth]).all(|each| each.texture.is_null()) {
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
            let has_one_color =
                !target.colors[0].texture.is_null() && target.colors[1].texture.is_null();
            ensure!(
                target.effects.is_none() || has_one_color,
                Attachment,
                "it has effects, which need it to have one colour"
            );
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
        self.recent_visuals.start_target();
        self.recent_textures.start_target();
        let target = &recording.targets[index];
        let has_choices = recording.extras.len() > 1 || recording.may_have_any(Kind::PREPARED);
        let mut next = target.first_run;
        while let Some(run) = recording.runs.get(next as usize) {
            if !recording.is_plain(run) || target.has(abi::TARGET_COMPUTE) {
                self.check_operation(recording, target, run, lookup)?;
            } else if self.recent_visuals.is_new(run.visual) {
                claim_visual(recording, run.visual, lookup)
                    .map_err(|error| error.about("a job's visual"))?;
            }
            if (run.extra != 0 || run.visual.is(Kind::PREPARED)) && !target.has(TARGET_DEPTH_ONLY) {
                choices.reserve_one()?;
                choices.add_run(recording, run, |visual| lookup.patience(visual));
            }
            let about_state = |error: Error| error.about("a state");
            let settings = recording.settings(run.state);
            if std::mem::replace(&mut self.checked_in[run.state.settings as usize], index) != index
            {
                self.check_settings(recording, index, settings, lookup, previous)
                    .map_err(about_state)?;
            }
            for place in places(settings.texture_places) {
                let bits = &recording.rows[run.state.row as usize + place];
                let (texture, is_special) = TextureUse::texture_of_bits(bits);
                if is_special || self.recent_textures.is_new(texture) {
                    let used = TextureUse::from_bits(bits);
                    self.check_texture(target, used, lookup, previous).map_err(about_state)?;
                }
            }
            next = self.skip_checked(recording, run, has_choices);
        }
        Ok(())
    }

    /// Gives the first run after `checked` that has other settings, or anything else that needs a look.
    #[inline(never)]
    fn skip_checked(&self, recording: &Recording, checked: &Run, has_choices: bool) -> u32 {
        let texture_places = recording.settings(checked.state).texture_places;
        let mut next = checked.next;
        while let Some(run) = recording.runs.get(next as usize)
            && run.state.settings == checked.state.settings
            && self.recent_visuals.has(run.visual)
            && !(has_choices && (run.extra != 0 || run.visual.is(Kind::PREPARED)))
        {
            prefetch_ahead(run);
            let row = &recording.rows[run.state.row as usize..];
            prefetch_ahead(row.as_ptr());
            for place in places(texture_places) {
                let (texture, is_special) = TextureUse::texture_of_bits(&row[place]);
                if is_special || !self.recent_textures.has(texture) {
                    return next;
                }
            }
            next = run.next;
        }
        next
    }

    /// Checks the visual and the buffers of a job that is a dispatch, a copy or a draw from buffers.
    #[inline(never)]
    fn check_operation(
        &mut self,
        recording: &Recording,
        target: &Target,
        run: &Run,
        lookup: &mut impl Lookup,
    ) -> Result<()> {
        let is_compute = target.has(abi::TARGET_COMPUTE);
        let operation = &recording.extra(run).operation;
        let kinds: &[Kind] = match operation {
            Operation::Copy(_) => {
                ensure!(
                    !is_compute,
                    Attachment,
                    "it has a copy, but KAKAN_TARGET_COMPUTE leaves it no picture"
                );
                &[Kind::Texture, Kind::Surface]
            }
            _ if is_compute => &[Kind::Shader],
            _ => &[Kind::Mesh],
        };
        let claimed = lookup.claim(run.visual, kinds);
        claimed.map_err(|error| with_hint(error, run.visual).about("a job's visual"))?;
        if let Operation::Buffers(buffers) = operation {
            for buffer in buffers.handles() {
                lookup
                    .claim(buffer, &[Kind::Buffer])
                    .map_err(|error| error.about("a job's buffer"))?;
                self.add_access(buffer, false)?;
            }
        }
        // A copy from the target's own picture is of what that held before the target.
        match recording.copied(run) {
            Some(source) if target.pictures().all(|own| own != source) => {
                self.add_access(source, false)
            }
            _ => Ok(()),
        }
    }

    /// For the target that is being checked.
    fn add_access(&mut self, resource: Handle, writes: bool) -> Result<()> {
        let access = Access { resource, target: self.declared.len(), writes };
        if self.accesses.last() == Some(&access) {
            Ok(())
        } else {
            try_push(&mut self.accesses, access)
        }
    }

    /// Checks all of a state but its row.
    fn check_settings(
        &mut self,
        recording: &Recording,
        index: usize,
        settings: &Settings,
        lookup: &mut impl Lookup,
        previous: &mut Vec<Handle>,
    ) -> Result<()> {
        if let Some(shader) = settings.options.shader.non_null() {
            lookup.claim(shader, &[Kind::Shader])?;
        }
        if let Some(query) = settings.options.details().query.non_null() {
            lookup.claim(query, &[Kind::Query])?;
            if !recording.targets[index].has(abi::TARGET_WARM_UP | abi::TARGET_COMPUTE) {
                try_push(&mut self.queries, query)?;
            }
        }
        if let Some(sky) = recording.light(settings).and_then(|light| light.sky_picture.non_null())
        {
            self.check_texture(
                &recording.targets[index],
                TextureUse::repeating(sky),
                lookup,
                previous,
            )
            .map_err(|error| error.about("sky_picture"))?;
        }
        for binding in recording.listed(settings) {
            lookup.check_name(binding.name)?;
        }
        let mut stamps = std::mem::take(&mut self.nodes_checked_in);
        let mut check = |name: Handle, value: Value<&[u32]>| {
            lookup.check_name(name)?;
            let Value::Texture(used) = value else { return Ok(()) };

            self.check_texture(&recording.targets[index], used, lookup, previous)
        };
        let checked =
            recording.visit_new_leaves(settings.more_bindings, &mut stamps, index, &mut check);
        self.nodes_checked_in = stamps;
        checked
    }

    fn check_texture(
        &mut self,
        target: &Target,
        TextureUse { texture, previous_frame, storage, .. }: TextureUse,
        lookup: &mut impl Lookup,
        previous: &mut Vec<Handle>,
    ) -> Result<()> {
        if let Some(mip) = storage {
            check_storage(texture, mip.into(), lookup)?;
            return self.add_access(texture, target.has(abi::TARGET_COMPUTE));
        }
        let samples_surface = target.has(TARGET_SAMPLES_SURFACE);
        if samples_surface {
            lookup.claim(texture, &[Kind::Surface])?;
        } else {
            let (shape, name) = lookup.claim_texture(texture)?;
            let Some(shape) = shape else { return Ok(()) };
            ensure!(
                !shape.format.is_depth() || shape.samples == 1,
                InvalidValue,
                "{name} is a depth texture of several samples, which cannot be sampled"
            );
            ensure!(
                !(previous_frame && shape.is_target)
                    || (shape.is_one_picture() && !shape.format.is_depth()),
                InvalidValue,
                "{name} has depth, mips or layers, so KAKAN_SAMPLER_PREVIOUS_FRAME is not for it"
            );
            if !shape.is_target && !previous_frame {
                return Ok(());
            }
        }
        let place = self.declared.len();
        self.seen_reads.try_reserve(1)?;
        if !self.seen_reads.insert((place, texture, previous_frame)) {
            return Ok(());
        }
        if previous_frame && !samples_surface {
            return try_push(previous, texture);
        }
        // Counted as a writer, a target that samples a surface keeps its place among the surface's targets,
        // even if none comes before it.
        try_push(
            &mut self.accesses,
            Access { resource: texture, target: place, writes: samples_surface },
        )
    }
}

fn claim_visual(recording: &Recording, visual: Handle, lookup: &mut impl Lookup) -> Result<()> {
    let visual = recording.persistent_visual(visual)?;
    // Only kakan records a visual that is no resource, so no message names its kind.
    match visual.kind().filter(|kind| kind.is(Kind::DRAWN)) {
        Some(kind) => lookup.claim(visual, &[kind]),
        None => lookup.claim(visual, Kind::VISUALS).map_err(|error| with_hint(error, visual)),
    }
}

/// Says where the job of a shader belongs, if its visual is of the wrong kind.
fn with_hint(error: Error, visual: Handle) -> Error {
    if error.code() != Code::WrongKind || visual.kind() != Some(Kind::Shader) {
        return error;
    }
    error!(WrongKind, "{}; a dispatch needs a target with KAKAN_TARGET_COMPUTE", error.message())
}

fn check_storage(resource: Handle, mip: u32, lookup: &mut impl Lookup) -> Result<()> {
    if resource.kind() != Some(Kind::Texture) {
        return lookup.claim(resource, &[Kind::Buffer]);
    }
    let (shape, name) = lookup.claim_texture(resource)?;
    let Some(shape) = shape.filter(|shape| shape.is_storage) else {
        return Err(error!(
            InvalidValue,
            "{name} is given as an image, but was made without KAKAN_TEXTURE_STORAGE"
        ));
    };
    shape.check_level(Level { mip, layer: 0 }).map_err(|error| error.about(name))?;
    ensure!(mip < shape.given().mips, InvalidValue, "mip {mip} of {name} is generated");
    Ok(())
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
