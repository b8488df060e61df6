//! Plans the targets that draw one picture: a target, and those that go on with it, as other threads' do. They
//! share their shadows, their sky and their effects.

use super::{
    CLEARS, Clear, Destination, Frame, Pass, Scene, TARGET_DEPTH_ONLY, TARGET_STARTS_PASS, Target,
    assemblies::Assemblies,
    batcher::Batcher,
    culling::FrustumCache,
    effects::Darkroom,
    explain::Note,
    lighting::{Casting, ColorOutput, Group, Lighting, Lights, ShadowMap, sky},
    output::{Counts, Output},
    passes, scaled,
    sequence::Sequencer,
    transient,
};
use crate::{
    abi::{self, Rect},
    error::{Error, Result},
    fallible::try_push,
    resources::{Attachments, BufferId, Format, whole},
};

/// Whether `next` goes on with the picture that `last` draws.
pub fn continues(last: &Target, next: &Target) -> bool {
    const KINDS: u32 = abi::TARGET_WARM_UP | TARGET_DEPTH_ONLY;
    !next.has(CLEARS | abi::TARGET_COMPUTE | TARGET_STARTS_PASS)
        && (last.surface, last.colors, last.depth) == (next.surface, next.colors, next.depth)
        && (last.flags & KINDS, last.scale) == (next.flags & KINDS, next.scale)
        && last.effects == next.effects
}

/// Keeps its tables between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct JobTables {
    sequencer: Sequencer,
    assemblies: Assemblies,
}

pub struct Picture<'a, 'scene> {
    pub frame: &'a Frame,
    pub group: Group<'a>,
    pub transients: &'a Result<[Option<BufferId>; 2]>,
    /// Where each recording's transient meshes start.
    pub transient_starts: &'a [[u32; 2]],
    pub tables: &'a mut JobTables,
    pub scene: &'a mut Scene<'scene>,
    pub output: &'a mut Output,
}

impl<'a> Picture<'a, '_> {
    pub(super) fn target(&self, (recording, index): (usize, usize)) -> &'a Target {
        &self.frame.recordings[recording].targets[index]
    }

    /// Nothing fails the whole picture but its first pass. What cannot be drawn is left out, with its cause.
    pub fn add(&mut self, lights: &mut Lights) {
        let first = self.target(self.group[0]);
        if first.has(abi::TARGET_COMPUTE) {
            return self.add_dispatches(lights);
        }
        let device = self.scene.device.capabilities();
        let pass = match passes::start(first, self.scene.store, device, &self.output.plan) {
            Ok(Some(pass)) => pass,
            Ok(None) => return self.leave_out(None),
            Err(cause) => return self.leave_out(Some(cause)),
        };
        let prepared = self.output.plan.passes.try_reserve(self.group.len()).map_err(Error::from);
        if let Err(cause) =
            prepared.and_then(|()| lights.resolve(self.frame, self.group, self.scene, self.output))
        {
            return self.leave_out(Some(cause));
        }
        let first_draw = self.output.plan.draws.len();
        if let Err(cause) = self.draw(first, &pass, lights) {
            self.leave_out(Some(cause));
        }
        if first.has(abi::TARGET_WARM_UP) {
            let draws = &mut self.output.plan.draws[first_draw..];
            draws.iter_mut().for_each(|draw| draw.scissor = Rect::default());
        }
    }

    pub(super) fn leave_out(&mut self, cause: Option<Error>) {
        for &place @ (recording, index) in self.group {
            self.output.note(Note::Target { recording, index, size: None });
            if let Some(cause) = &cause {
                self.drop_remaining_jobs(place, self.output.counts.jobs, cause.clone());
            }
        }
    }

    /// `jobs_before` is the count of jobs from before the target.
    fn drop_remaining_jobs(&mut self, place: (usize, usize), jobs_before: u32, cause: Error) {
        let recording = &self.frame.recordings[place.0];
        let jobs: u32 = recording.runs_of(self.target(place)).map(|run| run.count).sum();
        let remaining = jobs - (self.output.counts.jobs - jobs_before);
        self.output.counts.jobs += remaining;
        self.output.drop_jobs(remaining, Some(cause.about(recording.target_name(place.1))));
    }

    /// It fails only before any job is counted.
    fn draw(&mut self, first: &Target, first_pass: &Pass, lights: &Lights) -> Result<()> {
        let effects = first.effects.filter(|_| !first.has(TARGET_DEPTH_ONLY));
        let darkroom = effects
            .map(|effects| Darkroom::new(effects, first, first_pass, lights, self.scene))
            .transpose()?;
        let colors = match &darkroom {
            Some(darkroom) => darkroom.colors,
            None => ColorOutput::of(first_pass.attachments.colors[0]),
        };
        self.output.picture_size = first_pass.size;
        let draws_before = self.output.draw_count();
        for map in &lights.shadow_maps {
            self.draw_shadows(map, lights)?;
        }
        let shadow_draws = self.output.draw_count() - draws_before;
        self.output.plan.passes.try_reserve(1)?;

        let mut pass = passes::restart(first_pass.clone(), &self.output.plan);
        if self.group.iter().any(|&place| self.target(place).has(abi::TARGET_REVERSED_DEPTH)) {
            pass.far_depth = Some(0.0);
        }
        if let Some(darkroom) = &darkroom {
            darkroom.redirect(&mut pass);
        }
        let has_color = pass.attachments.colors[0].is_some();
        if has_color && first.has(abi::TARGET_CLEAR_COLOR | abi::TARGET_WARM_UP) {
            for &(viewport, view) in &lights.backgrounds {
                let viewport =
                    if viewport == Rect::default() { whole(pass.size) } else { viewport };
                let viewport = scaled(viewport, first.scale);
                sky::add_background(
                    lights.view(view),
                    viewport,
                    colors,
                    &pass,
                    self.scene,
                    self.output,
                )?;
            }
        }
        for &place @ (recording, index) in self.group {
            self.output.note(Note::Target { recording, index, size: Some(pass.size) });
            if place == self.group[0] && !lights.shadow_maps.is_empty() {
                self.output.note(Note::Shadows { draws: shadow_draws as u32 });
            }
            self.draw_target(place, &pass, &Lighting { lights, recording, colors, casting: None });
        }
        passes::finish(pass, &mut self.output.plan);

        if let Some(darkroom) = darkroom
            && let Err(cause) = self.develop(&darkroom, first_pass, lights)
        {
            let (recording, index) = self.group[0];
            let name = self.frame.recordings[recording].target_name(index);
            self.output.drop_jobs(0, Some(cause.about(format_args!("the effects of {name}"))));
        }
        Ok(())
    }

    fn draw_target(&mut self, place: (usize, usize), pass: &Pass, lighting: &Lighting<'_>) {
        let target = self.target(place);
        let before = self.output.counts;
        self.output.counts.targets += 1;
        let first_draw = self.output.plan.draws.len();
        if let Err(cause) = self.add_jobs(target, pass, lighting) {
            self.drop_remaining_jobs(place, before.jobs, cause);
        }
        let output = &mut *self.output;
        if first_draw < output.plan.draws.len() {
            // With no memory for this, its time counts for the target before it.
            _ = try_push(&mut output.plan.labels, (first_draw, target.label));
        }
        let jobs = output.counts.culled_jobs - before.culled_jobs;
        let instances = output.counts.culled_instances - before.culled_instances;
        output.note(Note::Culled { jobs, instances });
        if target.has(TARGET_DEPTH_ONLY) {
            output.counts = Counts { targets: output.counts.targets, ..before };
        }
    }

    fn add_jobs(&mut self, target: &Target, pass: &Pass, lighting: &Lighting<'_>) -> Result<()> {
        let starts = self.transient_starts[lighting.recording];
        let placement =
            self.transients.clone().map(|buffers| transient::placement(buffers, starts));
        let culling = lighting.casting.map(|casting| casting.from.culling);
        let mut batcher = Batcher {
            frame: self.frame,
            recording_index: lighting.recording,
            recording: &self.frame.recordings[lighting.recording],
            pass,
            target,
            lighting,
            transients: &placement,
            scene: self.scene,
            output: self.output,
            assemblies: &mut self.tables.assemblies,
            batch: None,
            binder: Default::default(),
            frustums: FrustumCache::new(culling),
            piece_frustums: FrustumCache::new(culling),
            camera: None,
            lifts: true,
            last_gauge: None,
            level: 0,
        };
        let sequenced = self.tables.sequencer.run(&mut batcher);
        batcher.finish_assemblies();
        sequenced
    }

    /// Adds all the group's jobs a second time, with these flags. They are not counted or explained again.
    fn repeat_jobs(
        &mut self,
        pass: &Pass,
        flags: u32,
        lights: &Lights,
        casting: Option<Casting>,
    ) -> Result<()> {
        let counts = self.output.counts;
        let notes = self.output.notes.take();
        let added = self.group.iter().try_for_each(|&place @ (recording, _)| {
            let own = self.target(place);
            let kept = if casting.is_some() { abi::TARGET_WARM_UP } else { !0 };
            let target = Target { flags: own.flags & kept | flags, scale: 1.0, ..own.clone() };
            self.add_jobs(
                &target,
                pass,
                &Lighting { lights, recording, colors: ColorOutput::default(), casting },
            )
        });
        self.output.counts = Counts { prepared_jobs: self.output.counts.prepared_jobs, ..counts };
        self.output.notes = notes;
        added
    }

    fn draw_shadows(&mut self, map: &ShadowMap, lights: &Lights) -> Result<()> {
        let destination = Destination::Textures {
            colors: [map.color.map(Into::into), None, None, None],
            depth: Some(map.depth.into()),
        };
        let attachments = Attachments {
            colors: [map.color.map(|_| Format::Rgba8), None, None, None],
            depth: Some(Format::Depth),
            samples: 1,
        };
        let label = Target::labelled("kakan's shadows");
        self.output.plan.passes.try_reserve(1)?;
        let mut pass =
            passes::empty(&label, destination, attachments, map.layout.size, &self.output.plan);
        pass.clear = Clear { color: map.color.map(|_| [1.0; 4]), depth: Some(1.0), stencil: false };
        for (index, from) in map.layout.cameras(self.scene.store.clip_depth).enumerate() {
            let casting = Casting { from, camera: map.camera, probes: index == 0 };
            self.repeat_jobs(&pass, 0, lights, Some(casting))?;
        }
        passes::finish(pass, &mut self.output.plan);
        Ok(())
    }

    fn develop(&mut self, darkroom: &Darkroom, first_pass: &Pass, lights: &Lights) -> Result<()> {
        darkroom.finish(self.scene, self.output)?;
        if darkroom.repeats_depth {
            self.output.plan.passes.try_reserve(1)?;
            let pass = passes::restart(
                Pass { clear: Clear::default(), ..first_pass.clone() },
                &self.output.plan,
            );
            self.repeat_jobs(&pass, TARGET_DEPTH_ONLY, lights, None)?;
            passes::finish(pass, &mut self.output.plan);
        }
        Ok(())
    }
}
