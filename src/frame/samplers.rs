//! Finds the texture and the sampling for each of a draw's samplers.

use super::{Destination, Plan, TextureUse, Value, bind::Request};
use crate::{
    abi,
    error::{Code, Result, ensure, error},
    fallible::try_push,
    handle::{Handle, Kind},
    resources::{
        Blend, Capabilities, DataTexture, DepthTest, Device, Entries, Filter, Format, Inputs,
        MipFilter, Names, Sampling, Surface, Texture, TextureId, Warnings, Wrap, has_pixels,
    },
    shader::{JOINT_SAMPLER, SamplerType},
};

/// The textures and surfaces that samplers can be given.
pub struct SamplerSources<'a> {
    pub textures: &'a mut Entries<Texture>,
    pub surfaces: &'a Entries<Surface>,
    pub to_premultiply: &'a mut Vec<Handle>,
    pub warnings: &'a mut Warnings,
}

/// What a draw's uniforms depend on, of the textures that it samples.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Sampled {
    pub is_premultiplied: bool,
    /// Whether the draw samples a texture that this frame draws at a reduced scale.
    pub is_scaled: bool,
    /// A bit for each sampler that gives linear light. Only kept for a material with textures.
    pub linear: u32,
    /// In the order of [`Inputs::pictures`].
    pub pictures: [PictureFacts; Names::TEXTURE_SLOTS],
}

/// A texture's size, and whether it is premultiplied. All is zero if the texture cannot be sampled.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct PictureFacts(u32);

impl PictureFacts {
    const SIDE_BITS: u32 = 15;
    const IS_PREMULTIPLIED: u32 = 1 << 30;
    const IS_THERE: u32 = 1 << 31;

    fn new((width, height): (u32, u32), is_premultiplied: bool) -> Self {
        const { assert!(crate::pixels::MAX_TEXTURE_SIZE <= 1 << Self::SIDE_BITS) };
        let flags = Self::IS_THERE | if is_premultiplied { Self::IS_PREMULTIPLIED } else { 0 };
        Self(flags | (height - 1) << Self::SIDE_BITS | (width - 1))
    }

    /// The width, the height, and 1 or 0 for whether it is premultiplied and whether it is there.
    pub fn uniform(self) -> [f32; 4] {
        let side = |shift: u32| ((self.0 >> shift & ((1 << Self::SIDE_BITS) - 1)) + 1) as f32;
        let has = |flag: u32| f32::from(self.0 & flag != 0);
        [side(0), side(Self::SIDE_BITS), has(Self::IS_PREMULTIPLIED), has(Self::IS_THERE)]
    }
}

impl Request<'_> {
    #[inline(always)]
    pub fn texture_of_state(&self, sampler: Handle) -> Option<TextureUse> {
        match self.recording.binding(self.state, sampler)? {
            Value::Texture(used)
                if used.texture != self.material.stand_in && used.storage.is_none() =>
            {
                Some(used)
            }
            _ => None,
        }
    }

    /// The state's texture for the sampler with this name and id, or else the material's.
    #[inline(always)]
    pub fn texture_for(&self, name: &str, id: Handle) -> Option<TextureUse> {
        self.texture_of_state(id).or_else(|| self.texture_of_material(name, id))
    }

    #[inline(never)]
    fn texture_of_material(&self, name: &str, id: Handle) -> Option<TextureUse> {
        match (
            self.material.textures.iter().find(|own| own.0 == name),
            self.recording.binding(self.state, id),
        ) {
            (Some(&(_, used)), _)
            | (None, Some(Value::Texture(used @ TextureUse { storage: None, .. }))) => Some(used),
            _ => None,
        }
    }

    /// Adds what each sampler gets to the plan. `None` if there is nothing to sample, as on the null backend.
    pub fn add_textures(
        &self,
        program: &Inputs,
        sources: &mut SamplerSources<'_>,
        device: &mut dyn Device,
        plan: &mut Plan,
    ) -> Result<Option<Sampled>> {
        let first = plan.textures.len();
        let sampled = self.push_textures(program, sources, device, plan);
        // A pass prepares every texture in its range, and a draw that failed may have left a placeholder there.
        if !matches!(sampled, Ok(Some(_))) {
            plan.textures.truncate(first);
        }
        sampled
    }

    #[inline(always)]
    fn push_textures(
        &self,
        program: &Inputs,
        sources: &mut SamplerSources<'_>,
        device: &mut dyn Device,
        plan: &mut Plan,
    ) -> Result<Option<Sampled>> {
        let first = plan.textures.len();
        plan.textures.try_reserve(program.samplers.len())?;
        let mut sampled = Sampled::default();
        let mut lacking = Vec::new();
        for (name, kind, id) in &program.samplers {
            let Some(mut used) = self.texture_for(name, *id) else {
                let own = self.own_texture(name, device.capabilities());
                let missing = || {
                    error!(
                        MissingTexture,
                        "it samples `{name}`, but the state gives that no texture"
                    )
                };
                plan.textures.push(own.ok_or_else(missing)?);
                continue;
            };
            if !self.material.textures.is_empty()
                && let Some(Texture { shape, .. }) = sources.textures.find(used.texture)
            {
                let is_linear = shape.format.is_srgb() || shape.format.is_float();
                sampled.linear |= u32::from(is_linear) << (plan.textures.len() - first);
                // The material was made for a better device. Clamping is the least that can go wrong.
                let can_wrap =
                    shape.is_power_of_two() || device.capabilities().has(abi::FEATURE_NPOT_WRAP);
                if !can_wrap && self.texture_of_state(*id).is_none() {
                    used.sampling.wrap = [Wrap::Clamp; 2];
                }
            }
            if used.texture.kind() == Some(Kind::Surface) {
                let Some(picture) = self.picture_of_surface(used, sources.surfaces, device)? else {
                    return Ok(None);
                };
                plan.textures.push((picture, used.sampling));
                continue;
            }
            sampled.is_scaled |= self.frame.scaled_textures.binary_search(&used.texture).is_ok();
            let capabilities = device.capabilities();
            let described =
                program.pictures.iter().position(|&index| index == plan.textures.len() - first);
            let (mut picture, mut sampling) =
                match self.picture_of_texture(name, *kind, used, sources.textures, capabilities) {
                    Ok(found) => found,
                    // One job's texture must not cost the others that share the draw.
                    Err(cause) if described.is_some() && program.pictures.len() > 1 => {
                        if cause.code() != Code::Busy {
                            sources.warnings.add(cause.clone().about("jobs are left out"));
                        }
                        lacking.push((plan.textures.len(), cause));
                        plan.textures.push((DataTexture::PLACEHOLDER, used.sampling));
                        continue;
                    }
                    Err(cause) => return Err(cause),
                };
            // Under this blend the host's colours are premultiplied already.
            let is_straight = self.settings.options.raster.blend != Blend::Premultiplied;
            let mut is_premultiplied = false;
            if self.samples_as_color(program, *id) || described.is_some() && is_straight {
                let texture = sources.textures.get_mut(used.texture)?;
                let mixes =
                    sampling.filter == Filter::Linear || sampling.mip_filter != MipFilter::Off;
                if texture.is_premultiplied() {
                    is_premultiplied = true;
                } else if mixes && let Some(copy) = texture.premultiplied(device) {
                    if has_pixels(texture.stale_area)
                        && sources.to_premultiply.last() != Some(&used.texture)
                    {
                        try_push(sources.to_premultiply, used.texture)?;
                    }
                    picture = copy;
                    sampling.skips_decoding = false;
                    is_premultiplied = true;
                }
            }
            match described {
                Some(at) => {
                    let size = sources.textures.get(used.texture)?.shape.size;
                    sampled.pictures[at] = PictureFacts::new(size, is_premultiplied);
                }
                None => sampled.is_premultiplied |= is_premultiplied,
            }
            let bit = 1 << (plan.textures.len() - first);
            if sampling.skips_decoding && program.linear_samplers & bit != 0 {
                sampling.skips_decoding = false;
                sampled.linear |= bit;
            }
            ensure!(
                device.capabilities().has(abi::FEATURE_SEPARATE_SAMPLERS)
                    || plan.textures[first..]
                        .iter()
                        .all(|other| other.0 != picture || other.1 == sampling),
                Unsupported,
                "`{name}` samples a texture in a second way, but this device lacks KAKAN_FEATURE_SEPARATE_SAMPLERS"
            );
            plan.textures.push((picture, sampling));
        }
        for (at, cause) in &lacking {
            let is_good = |place: &usize| lacking.iter().all(|other| other.0 != *place);
            let good = program.pictures.iter().map(|index| first + index).find(is_good);
            plan.textures[*at] = plan.textures[good.ok_or_else(|| cause.clone())?];
        }
        Ok(Some(sampled))
    }

    /// What the planner itself gives a sampler of the prelude or of the lighting model.
    #[inline(never)]
    fn own_texture(&self, name: &str, device: &Capabilities) -> Option<(TextureId, Sampling)> {
        let view = || self.lighting.view_of(self.state);
        let nearest = Sampling::plain(Filter::Nearest);
        match name {
            JOINT_SAMPLER | "kakan_u_lamp_texels" => Some((DataTexture::PLACEHOLDER, nearest)),
            "kakan_u_sky" => Some((view()?.sky_picture?.1, Sampling::plain(Filter::Linear))),
            "kakan_u_shadows" if device.has(abi::FEATURE_MODERN_GLSL) => {
                let filter = if device.formats.filtered.has(Format::Depth) {
                    Filter::Linear
                } else {
                    Filter::Nearest
                };
                Some((
                    view()?.shadow_map?,
                    Sampling { filter, compare: Some(DepthTest::LessEqual), ..nearest },
                ))
            }
            "kakan_u_shadows" => Some((view()?.shadow_map?, nearest)),
            _ => None,
        }
    }

    /// Whether this sampler gives a colour, whose alpha counts.
    fn samples_as_color(&self, program: &Inputs, sampler: Handle) -> bool {
        program.color_sampler.is_some_and(|color| {
            let blend = self.raster.as_ref().unwrap_or(&self.settings.options.raster).blend;
            let blends = matches!(blend, Blend::Alpha | Blend::Add);
            color.id == sampler && (blends || !color.needs_blending)
        })
    }

    /// Only kakan's own jobs sample a surface.
    fn picture_of_surface(
        &self,
        used: TextureUse,
        surfaces: &Entries<Surface>,
        device: &dyn Device,
    ) -> Result<Option<TextureId>> {
        let surface = surfaces.get(used.texture)?;
        if used.previous_frame {
            return Ok(surface.previous);
        }
        ensure!(
            self.pass.destination != Destination::Surface(surface.id),
            TargetCycle,
            "it samples the surface that it draws into"
        );
        Ok(device.back_buffer(surface.id))
    }

    fn picture_of_texture(
        &self,
        name: &str,
        kind: SamplerType,
        used: TextureUse,
        textures: &Entries<Texture>,
        device: &Capabilities,
    ) -> Result<(TextureId, Sampling)> {
        ensure!(
            !textures.is_pending(used.texture),
            Busy,
            "{} is still being loaded",
            textures.labelled(used.texture)
        );
        let texture = textures.get(used.texture)?;
        let sampling = used.sampling.fitted(kind, &texture.stored, device);
        let sampling = sampling.map_err(|error| error.about(format_args!("`{name}`")))?;
        if !used.previous_frame || self.frame.previous.binary_search(&used.texture).is_err() {
            return Ok((texture.id, sampling));
        }
        let no_copy = || error!(OutOfMemory, "there is no room for the previous frame of `{name}`");
        Ok((texture.previous.ok_or_else(no_copy)?, sampling))
    }
}
