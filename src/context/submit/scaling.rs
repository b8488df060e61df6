//! Dynamic resolution. A scaled target draws into the top left part of its textures.
//!
//! A scaled target on a surface draws into the surface's *scaled buffers*, a pair of textures of its full
//! size. kakan adds targets, so that this changes nothing but the sharpness:
//!
//! - A run of scaled targets is followed by one that stretches their colour over the surface.
//! - If the run does not start with a clear, one before it shrinks the surface's colour into the buffer.
//! - Depth and stencil cannot be copied to another size on every tier. So where a target tests what was
//!   drawn at the other resolution, those earlier jobs are drawn at its own too, with no colour.

use crate::{
    abi::{self, Rect},
    context::{host::HostState, snapshot::Description, upscale},
    error::Result,
    fallible::try_push,
    frame::{
        Attached, EVERYWHERE, Frame, NO_RUN, Recorder, Recording, TARGET_DEPTH_ONLY,
        TARGET_SAMPLES_SURFACE, Target, TextureUse,
    },
    handle::{Handle, Kind},
    os::window::Window,
    resources::{
        DepthTest, DepthWrite, Filter, Names, Payload, Sampling, StencilTest, SurfaceShape,
        TextureShape, union,
    },
};

const DEPTH: u32 = abi::TARGET_CLEAR_DEPTH;
const STENCIL: u32 = abi::TARGET_CLEAR_STENCIL;

/// A target on a surface. `clears`, `tests` and `writes` are masks of [`DEPTH`] and [`STENCIL`].
#[derive(Clone, Copy, Default)]
struct Step {
    surface: Handle,
    /// The index of its recording, and its own in that.
    place: (usize, usize),
    is_scaled: bool,
    clears_color: bool,
    clears: u32,
    tests: u32,
    writes: u32,
    /// Where it may change the colour.
    area: Rect,
    added: Added,
}

/// The targets that kakan puts around one of the host's.
#[derive(Clone, Copy, Default)]
struct Added {
    shrinks_color_first: bool,
    repeats_depth: bool,
    /// The area that is stretched after it, if it ends a run.
    stretched: Option<Rect>,
}

impl Step {
    fn of(recording: &Recording, target: &Target) -> Self {
        let clears_color = target.has(abi::TARGET_CLEAR_COLOR);
        let mut step = Self {
            is_scaled: target.has(abi::TARGET_SCALED),
            clears_color,
            clears: target.flags & (DEPTH | STENCIL),
            area: if clears_color {
                EVERYWHERE
            } else {
                recording.area_of(recording.runs_of(target))
            },
            ..Self::default()
        };
        for run in recording.runs_of(target) {
            let raster = &recording.settings(run.state).options.raster;
            if raster.depth_test != DepthTest::Off {
                step.tests |= DEPTH;
            }
            if raster.depth_write == DepthWrite::On {
                step.writes |= DEPTH;
            }
            if raster.stencil.test != StencilTest::Off {
                step.tests |= STENCIL;
                step.writes |= STENCIL;
            }
        }
        step
    }
}

/// Decides which of one surface's targets repeat their depth, if `kept` must be whole on the surface at the
/// end. Gives the buffers that the frame takes over from earlier ones: at full size, and scaled.
fn repeat_depths(steps: &mut [Step], kept: u32) -> [u32; 2] {
    let mut needed = [kept, 0];
    for step in steps.iter_mut().rev() {
        let own = usize::from(step.is_scaled);
        step.added.repeats_depth = needed[1 - own] & (step.clears | step.writes) != 0;
        needed[own] |= step.tests;
        if step.added.repeats_depth {
            needed[1 - own] |= step.tests;
        }
        needed = needed.map(|buffers| buffers & !step.clears);
    }
    needed
}

/// Decides what is added around one surface's targets. The error says why they cannot be scaled.
fn arrange(steps: &mut [Step], shape: &SurfaceShape) -> Result<(), &'static str> {
    let belongs_to_host = matches!(shape.window, Some(Window::GlFramebuffer(_)));
    // The host may go on drawing into its own framebuffer, and the next frame is likely to be like this one.
    let kept = if belongs_to_host { DEPTH | STENCIL } else { repeat_depths(steps, 0)[0] };
    if repeat_depths(steps, kept)[1] != 0 {
        return Err("test a depth or stencil that the frame has not cleared");
    }
    // A picture that outlasts its frame would be shrunk and stretched again in each, and blur away.
    let first = steps.iter().find(|step| step.is_scaled || step.clears_color);
    if first.is_some_and(|step| !step.clears_color) {
        return Err("draw over a colour that the frame has not cleared");
    }
    for run in steps.chunk_by_mut(|a, b| a.is_scaled == b.is_scaled).filter(|run| run[0].is_scaled)
    {
        if belongs_to_host && !run[0].clears_color {
            return Err("draw over the colour of the host's framebuffer");
        }
        run[0].added.shrinks_color_first = !run[0].clears_color;
        let area = run.iter().fold(Rect::default(), |area, step| union(area, step.area));
        run[run.len() - 1].added.stretched = Some(area);
    }
    Ok(())
}

/// Keeps its tables between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct Scaler {
    steps: Vec<Step>,
    /// Records the jobs of the targets that are added.
    recorder: Recorder,
    /// Why scaled targets last had to stay at full size.
    full_size_reason: Option<&'static str>,
    /// The last such reason that the host was told.
    reported_reason: Option<&'static str>,
}

fn attach(target: &mut Target, [color, depth]: [Handle; 2], scale: f32) {
    target.surface = Handle::NULL;
    target.colors[0] = Attached { texture: color, ..Attached::default() };
    target.depth = Attached { texture: depth, ..Attached::default() };
    target.scale = scale;
}

fn linear(texture: Handle) -> TextureUse {
    TextureUse::sampled(texture, Sampling::plain(Filter::Linear))
}

fn is_drawn(target: &Target) -> bool {
    target.first_run != NO_RUN || target.has(abi::TARGET_CLEAR_ALWAYS)
}

impl HostState {
    /// A surface's scaled colour and depth. They are made before the scale first moves, and anew for a new
    /// size.
    fn scaled_buffers(&mut self, surface: Handle, shape: SurfaceShape) -> Result<[Handle; 2]> {
        if let Some(&pair) = self.scaled_buffers.get(&surface)
            && self.catalog.texture(pair[0]).is_ok_and(|(old, _)| old.size == shape.size)
        {
            return Ok(pair);
        }
        self.drop_scaled_buffers(surface);
        let [color, depth] = shape.textures().map(|shape| {
            // Scaled targets never use what their own frame has not cleared.
            let shape = TextureShape { is_transient: true, ..shape };
            let description = Description::Plain(Payload::Texture { shape, pixels: None });
            self.create(surface, "scaled target", description, None)
        });
        Ok(*self.scaled_buffers.entry(surface).or_insert([color?, depth?]))
    }

    /// The surface that a target draws to, unless that is gone or has no pixels. The frame's check reports
    /// a surface that is gone.
    fn surface_of(&mut self, target: &Target) -> Option<(Handle, SurfaceShape)> {
        let surface = target.pictures().next().unwrap_or(self.catalog.first_surface);
        if surface.kind() != Some(Kind::Surface)
            || target.pictures().count() > 1
            || target.has(abi::TARGET_COMPUTE)
        {
            return None;
        }
        let shape = *self.catalog.surface(surface).ok()?.0;
        (!shape.is_empty()).then_some((surface, shape))
    }
}

impl Scaler {
    /// A message for the host, unless that has had the same one already.
    pub fn take_notice(&mut self) -> Option<String> {
        let cause = self.full_size_reason.take()?;
        let is_new = self.reported_reason.replace(cause) != Some(cause);
        is_new.then(|| format!("scaled targets stay at full size, since they {cause}"))
    }

    /// Gives a new frame's scaled targets on textures the present scale. It comes before the deferred jobs are
    /// taken out, so that those which share a target with others have the same.
    pub fn scale_texture_targets(&self, host: &HostState, frame: &mut Frame) {
        frame.is_scalable = false;
        for recording in &mut frame.recordings {
            for index in 0..recording.targets.len() {
                let target = &recording.targets[index];
                if !target.has(abi::TARGET_SCALED) || !recording.draws_at_once(target) {
                    continue;
                }
                frame.is_scalable |= !target.has(abi::TARGET_WARM_UP);
                if target.pictures().next().is_some() && target.surface.is_null() {
                    recording.targets[index].scale = host.logic.scale;
                }
            }
        }
    }

    /// Moves a new frame's scaled targets from their surfaces to the scaled buffers.
    pub fn scale_surface_targets(
        &mut self,
        host: &mut HostState,
        frame: &mut Frame,
        names: &Names,
    ) -> Result<()> {
        let mut has_any = false;
        for recording in &mut frame.recordings {
            for index in (0..recording.targets.len()).rev() {
                let target = &recording.targets[index];
                if !target.has(abi::TARGET_SCALED) || !is_drawn(target) {
                    continue;
                }
                let Some((surface, shape)) = host.surface_of(target) else { continue };
                let [color, _] = host.scaled_buffers(surface, shape)?;
                has_any = true;
                // The scaled buffers have the surface's formats, so a warm-up lacks only this pipeline.
                if target.has(abi::TARGET_WARM_UP) {
                    let stretch = Target {
                        flags: abi::TARGET_WARM_UP,
                        surface,
                        ..Target::labelled(target.label)
                    };
                    self.recorder.insert_target(recording, index + 1, stretch, |recorder| {
                        upscale::record(recorder, names.texture(), linear(color), upscale::WHOLE)
                    })?;
                }
            }
        }
        if !has_any || host.logic.scale == 1.0 {
            return Ok(());
        }
        self.arrange_steps(host, frame)?;
        // From the last to the first, so that the targets that are added move none that is yet to come.
        self.steps.sort_unstable_by_key(|step| step.place);
        while let Some(step) = self.steps.pop() {
            self.rewrite(host, &mut frame.recordings[step.place.0], step, names)?;
        }
        Ok(())
    }

    /// Leaves in the scaler the steps of each surface that can be scaled.
    fn arrange_steps(&mut self, host: &mut HostState, frame: &Frame) -> Result<()> {
        self.steps.clear();
        for (at, recording) in frame.recordings.iter().enumerate() {
            for (index, target) in recording.targets.iter().enumerate() {
                if is_drawn(target)
                    && !target.has(abi::TARGET_WARM_UP)
                    && let Some((surface, _)) = host.surface_of(target)
                {
                    let step = Step { surface, place: (at, index), ..Step::of(recording, target) };
                    try_push(&mut self.steps, step)?;
                }
            }
        }
        self.steps.sort_unstable_by_key(|step| (step.surface, step.place));
        for steps in self.steps.chunk_by_mut(|a, b| a.surface == b.surface) {
            let surface = steps[0].surface;
            let arranged = match frame.recordings.iter().any(|each| each.copies_from(surface)) {
                true if steps.iter().any(|step| step.is_scaled) => {
                    Err("are on a surface that a job copies from")
                }
                _ => arrange(steps, host.catalog.surface(surface)?.0),
            };
            if let Err(cause) = arranged {
                self.full_size_reason = Some(cause);
                steps.fill(Step::default());
            }
        }
        self.steps.retain(|step| step.is_scaled || step.added.repeats_depth);
        Ok(())
    }

    fn rewrite(
        &mut self,
        host: &mut HostState,
        recording: &mut Recording,
        step: Step,
        names: &Names,
    ) -> Result<()> {
        let Step { surface, place: (_, index), is_scaled, added, .. } = step;
        let scale = host.logic.scale;
        let shape = *host.catalog.surface(surface)?.0;
        let scaled_buffers = host.scaled_buffers(surface, shape)?;
        let recorder = &mut self.recorder;
        let label = recording.targets[index].label;
        if let Some(area) = added.stretched {
            let stretch = Target { surface, ..Target::labelled(label) };
            recorder.insert_target(recording, index + 1, stretch, |recorder| {
                recorder.change(|options| options.scissor = Some(area))?;
                let part = upscale::drawn_part(shape.size, scale);
                upscale::record(recorder, names.texture(), linear(scaled_buffers[0]), part)
            })?;
        }
        if added.repeats_depth {
            // The repeat shares the target's runs, and comes right after it, so that it samples the same
            // textures.
            let mut repeat = recording.targets[index].clone();
            repeat.flags = repeat.flags & !abi::TARGET_CLEAR_COLOR | TARGET_DEPTH_ONLY;
            if !is_scaled {
                attach(&mut repeat, scaled_buffers, scale);
            }
            recording.targets.try_reserve(1)?;
            recording.targets.insert(index + 1, repeat);
        }
        if is_scaled {
            attach(&mut recording.targets[index], scaled_buffers, scale);
        }
        if added.shrinks_color_first {
            let mut shrink = Target { flags: TARGET_SAMPLES_SURFACE, ..Target::labelled(label) };
            attach(&mut shrink, scaled_buffers, scale);
            recorder.insert_target(recording, index, shrink, |recorder| {
                upscale::record(recorder, names.texture(), linear(surface), upscale::WHOLE)
            })?;
        }
        Ok(())
    }
}
