//! From light to pixels: exposure, bloom, tone mapping, dithering and FXAA.
//!
//! The jobs of a target with effects draw into a *scene* texture of half floats, with the target's own depth. That
//! texture holds what the target would have held, sRGB values or linear ones, only with no limit at 1. So every
//! shader, blend and clear colour works as it does without effects.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{
    Attachment, Clear, Destination, Pass, Scene, Target,
    light::{check_at_most, check_finite, check_not_negative, is_zero},
    lighting::{ColorOutput, Lights},
    output::Output,
    own_draws::{OwnDraw, color_pass},
    passes, scaled,
};
use crate::{
    abi,
    error::{Result, abi_enum, ensure},
    os::window::Window,
    resources::{Blend, Capabilities, Filter, Format, Sampling, TextureId, TextureShape, whole},
};

const MOST_BLOOM_LEVELS: usize = 6;
const LEAST_BLOOM_SIDE: u32 = 4;
const SMOOTH: Sampling = Sampling::plain(Filter::Linear);

abi_enum!(#[derive(Default)] ToneMapping {
    #[default]
    Off = TONE_MAPPING_OFF,
    Neutral = TONE_MAPPING_NEUTRAL,
    Filmic = TONE_MAPPING_FILMIC,
});

/// The fields are those of `abi::TargetDesc`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Effects {
    pub exposure: f32,
    pub tone_mapping: ToneMapping,
    pub bloom: f32,
    pub has_fxaa: bool,
    pub has_dither: bool,
}

impl Effects {
    /// `None` if they change nothing. Like all of recording, it does no floating-point arithmetic.
    pub fn checked(self) -> Result<Option<Self>> {
        check_finite("exposure", &[self.exposure])?;
        check_at_most("exposure", &self.exposure, &32.0, "32 stops")?;
        check_not_negative("bloom", &[self.bloom])?;
        check_at_most("bloom", &self.bloom, &1.0, "1")?;
        let is_idle = is_zero(&self.exposure)
            && is_zero(&self.bloom)
            && self.tone_mapping == ToneMapping::Off
            && !(self.has_fxaa || self.has_dither);
        Ok((!is_idle).then_some(self))
    }
}

/// Whether the device can hold light above 1 in a target.
pub fn has_half_floats(device: &Capabilities) -> bool {
    let formats = &device.formats;
    [formats.drawn, formats.blended, formats.filtered].iter().all(|set| set.has(Format::Rgba16f))
}

/// A texture that a step of the effects reads.
#[derive(Clone, Copy)]
struct Picture {
    id: TextureId,
    size: (u32, u32),
    /// The share of its width and height that was drawn.
    scale: f32,
}

impl Picture {
    /// The uniform of `source.glsl`.
    fn area(&self) -> (&'static str, [f32; 4]) {
        let drawn = scaled(whole(self.size), self.scale);
        let [width, height] = [self.size.0 as f32, self.size.1 as f32];
        let corner = [drawn.width as f32 / width, drawn.height as f32 / height];
        ("u_source_area", [corner[0], corner[1], 1.0 / width, 1.0 / height])
    }

    fn sampler(&self) -> (&'static str, TextureId, Sampling) {
        ("u_source", self.id, SMOOTH)
    }
}

/// The effects of the targets that draw one picture.
pub struct Darkroom {
    effects: Effects,
    /// The pass that the first target would have had.
    last_pass: Pass,
    scene: Picture,
    format: Format,
    depth: Option<Attachment>,
    is_warm_up: bool,
    writes_linear: bool,
    /// Whether the destination's depth is out of reach, so that the jobs must draw that too.
    pub repeats_depth: bool,
    pub colors: ColorOutput,
}

impl Darkroom {
    pub fn new(
        effects: Effects,
        target: &Target,
        pass: &Pass,
        lights: &Lights,
        Scene { store, device, .. }: &mut Scene<'_>,
    ) -> Result<Self> {
        let wanted = pass.attachments.colors[0].unwrap_or(Format::Rgba8);
        ensure!(
            !wanted.is_integer(),
            Attachment,
            "it has effects, which cannot be drawn into {wanted}"
        );
        let is_bottom_up = store.textures.find(target.colors[0].texture);
        let shape = |format: Format| TextureShape {
            samples: pass.attachments.samples,
            is_target: true,
            is_bottom_up: is_bottom_up.is_some_and(|texture| texture.shape.is_bottom_up),
            ..TextureShape::flat(pass.size, format)
        };
        let surface = store.surfaces.find(target.surface);
        let repeats_depth =
            surface.is_some_and(|each| matches!(each.shape.window, Some(Window::GlFramebuffer(_))));
        ensure!(
            !repeats_depth || target.has(abi::TARGET_CLEAR_DEPTH | abi::TARGET_WARM_UP),
            Unsupported,
            "it has effects, which cannot test the depth that the host's framebuffer has; clear that"
        );
        let depth = match (pass.destination, pass.attachments.depth) {
            (Destination::Textures { depth, .. }, _) => depth,
            (Destination::Surface(id), _) if let Some(depth) = device.depth_buffer(id) => {
                Some(depth.into())
            }
            (_, Some(format)) => Some(store.scratch.take(*device, shape(format))?.into()),
            (_, None) => None,
        };
        let is_deep = has_half_floats(device.capabilities());
        let format =
            if is_deep { Format::Rgba16f } else { Format::Rgba8.with_srgb(wanted.is_srgb()) };
        let id = store.scratch.take(*device, shape(format))?;
        let is_warm_up = target.has(abi::TARGET_WARM_UP);
        // Only tone mapping, which is for a display, encodes what would be written as linear light without effects.
        let is_linear = wanted.is_srgb() || lights.are_linear().unwrap_or(wanted.is_float());
        let writes_linear = is_linear
            && (wanted.is_srgb() || wanted.is_float() || effects.tone_mapping == ToneMapping::Off);
        // Light above 1 would be lost on the way, so the lit shaders have to bring it down.
        let maps_early = !is_deep && lights.are_linear().is_some();
        let colors = ColorOutput {
            is_linear: if maps_early { writes_linear } else { is_linear },
            has_effects: true,
            is_layer: pass.clear.color.is_none() && !is_warm_up,
            tones: maps_early.then(|| (effects.exposure.exp2(), effects.tone_mapping)),
        };
        let scene = Picture { id, size: pass.size, scale: target.scale };
        Ok(Self {
            effects,
            last_pass: pass.clone(),
            scene,
            format,
            depth,
            is_warm_up,
            writes_linear,
            repeats_depth,
            colors,
        })
    }

    /// Turns a target's pass to the scene texture.
    pub fn redirect(&self, pass: &mut Pass) {
        let colors = [Some(self.scene.id.into()), None, None, None];
        pass.destination = Destination::Textures { colors, depth: self.depth };
        pass.attachments.colors[0] = Some(self.format);
        pass.halved = [None; 4];
        pass.resolves = pass.attachments.samples > 1;
        // What is drawn over an earlier picture is laid over that at the end, by its alpha.
        pass.clear.color.get_or_insert([0.0; 4]);
    }

    /// The exposure and the tone mapping that the jobs have not applied.
    fn tones(&self) -> (f32, ToneMapping) {
        match self.colors.tones {
            Some(_) => (1.0, ToneMapping::Off),
            None => (self.effects.exposure.exp2(), self.effects.tone_mapping),
        }
    }

    fn take(size: (u32, u32), format: Format, scene: &mut Scene<'_>) -> Result<TextureId> {
        let shape = TextureShape { is_target: true, ..TextureShape::flat(size, format) };
        scene.store.scratch.take(scene.device, shape)
    }

    /// Halves the bright parts again and again, and adds each size to the one before. Gives the sum, and how
    /// many are in it.
    fn add_bloom(&self, scene: &mut Scene<'_>, output: &mut Output) -> Result<(TextureId, f32)> {
        let is_deep = self.format.is_float();
        let format = if is_deep { Format::Rgba16f } else { Format::Rgba8 };
        let white = if is_deep { 1.0 } else { 0.8 };
        let mut blur = |from: Picture, to: Picture, blend: Blend, scene: &mut Scene<'_>| {
            let spread = if blend == Blend::Off { 1.0 } else { 0.75 };
            let values = [(!self.colors.is_linear).into(), self.tones().0, white, spread];
            let draw = OwnDraw {
                options: (from.id == self.scene.id).into(),
                uniforms: &[from.area(), ("u_bloom", values)],
                textures: &[from.sampler()],
                blend,
                ..OwnDraw::of(&scene.shaders.bloom)
            };
            draw.add_with(
                color_pass("kakan's bloom", to.id, format, to.size, output),
                scene,
                output,
            )
        };
        let mut levels = SmallVec::<[Picture; MOST_BLOOM_LEVELS]>::new();
        let mut last = self.scene;
        while levels.is_empty()
            || (levels.len() < MOST_BLOOM_LEVELS && last.size.0.min(last.size.1) > LEAST_BLOOM_SIDE)
        {
            let size = (last.size.0.div_ceil(2), last.size.1.div_ceil(2));
            let half = Picture { id: Self::take(size, format, scene)?, size, scale: 1.0 };
            blur(last, half, Blend::Off, scene)?;
            levels.push(half);
            last = half;
        }
        for pair in levels.windows(2).rev() {
            blur(pair[1], pair[0], Blend::Add, scene)?;
        }
        Ok((levels[0].id, levels.len() as f32))
    }

    /// Adds the passes that take the scene to the targets' destination.
    pub fn finish(&self, scene: &mut Scene<'_>, output: &mut Output) -> Result<()> {
        let Effects { bloom, has_fxaa, has_dither, .. } = self.effects;
        let glow = if bloom > 0.0 { Some(self.add_bloom(scene, output)?) } else { None };
        let writes_linear = f32::from(self.writes_linear);
        let (exposure, tone_mapping) = self.tones();
        let develop = [
            (!self.colors.is_linear).into(),
            exposure,
            f32::from(tone_mapping as u8),
            writes_linear,
        ];
        let glow_share = glow.map_or(0.0, |(_, levels)| bloom / levels);
        // A scene of bytes has lost the fractions that noise would bring out.
        let dither = if has_dither && self.format.is_float() { 1.0 / 255.0 } else { 0.0 };
        let mut uniforms = [
            self.scene.area(),
            ("u_develop", develop),
            ("u_extras", [glow_share, dither, 0.0, 0.0]),
        ];
        let textures =
            [self.scene.sampler(), ("u_glow", glow.map_or(self.scene.id, |glow| glow.0), SMOOTH)];
        let viewport = Some(scaled(whole(self.scene.size), self.scene.scale));
        // FXAA wants sRGB values, whatever the target does.
        uniforms[1].1[3] *= f32::from(!has_fxaa);
        let developing = OwnDraw {
            options: glow.is_some().into(),
            uniforms: &uniforms,
            textures: &textures,
            viewport,
            ..OwnDraw::of(&scene.shaders.develop)
        };
        if !has_fxaa {
            return self.add_last(developing, scene, output);
        }
        let size = self.scene.size;
        let keeps_range =
            self.last_pass.attachments.colors[0].is_some_and(|format| format.is_float());
        let format = if keeps_range { self.format } else { Format::Rgba8 };
        let developed = Picture { id: Self::take(size, format, scene)?, ..self.scene };
        let pass = color_pass("kakan's tone mapping", developed.id, format, size, output);
        developing.add_with(pass, scene, output)?;
        let smoothing = OwnDraw {
            uniforms: &[developed.area(), ("u_fxaa", [writes_linear; 4])],
            textures: &[developed.sampler()],
            viewport,
            ..OwnDraw::of(&scene.shaders.fxaa)
        };
        self.add_last(smoothing, scene, output)
    }

    fn add_last(
        &self,
        draw: OwnDraw<'_>,
        scene: &mut Scene<'_>,
        output: &mut Output,
    ) -> Result<()> {
        let clear = self.last_pass.clear;
        let clear = if self.repeats_depth {
            clear
        } else {
            Clear { color: clear.color, ..Clear::default() }
        };
        let pass = Pass { clear, far_depth: None, ..self.last_pass.clone() };
        let pass = passes::restart(pass, &output.plan);
        // A warm-up does not say whether the real target will clear.
        if self.is_warm_up {
            draw.add(&pass, scene, output)?;
        }
        let blend = if clear.color.is_some() { Blend::Off } else { Blend::Premultiplied };
        OwnDraw { blend, ..draw }.add_with(pass, scene, output)
    }
}
