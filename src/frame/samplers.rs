//! Finds the texture and the sampling for each of a draw's samplers.

use super::{Destination, Plan, TextureUse, Value, bind::Request};
use crate::{
    abi,
    error::{Result, ensure, error},
    fallible::try_push,
    handle::{Handle, Kind},
    resources::{
        Blend, Capabilities, DataTexture, DepthTest, Device, Entries, Filter, Format, Inputs,
        MipFilter, Sampling, Surface, Texture, TextureId, Wrap, has_pixels,
    },
    shader::{JOINT_SAMPLER, SamplerType},
};

/// The textures and surfaces that samplers can be given.
pub struct SamplerSources<'a> {
    pub textures: &'a mut Entries<Texture>,
    pub surfaces: &'a Entries<Surface>,
    pub to_premultiply: &'a mut Vec<Handle>,
}

/// What a draw's uniforms depend on, of the textures that it samples.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Sampled {
    pub is_premultiplied: bool,
    /// Whether the draw samples a texture that this frame draws at a reduced scale.
    pub is_scaled: bool,
    /// A bit for each sampler that gives linear light. Only kept for a material with textures.
    pub linear: u32,
}

impl Request<'_> {
    #[inline(always)]
    pub fn texture_of_state(&self, sampler: Handle) -> Option<TextureUse> {
        match self.recording.binding(self.state, sampler)? {
            Value::Texture(used) if used.texture != self.material.stand_in => Some(used),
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
            (Some(&(_, used)), _) | (None, Some(Value::Texture(used))) => Some(used),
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
        plan.textures.try_reserve(program.samplers.len())?;
        let mut sampled = Sampled::default();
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
            let (mut picture, mut sampling) =
                self.picture_of_texture(name, *kind, used, sources.textures, capabilities)?;
            if self.samples_as_color(program, *id) {
                let texture = sources.textures.get_mut(used.texture)?;
                let mixes =
                    sampling.filter == Filter::Linear || sampling.mip_filter != MipFilter::Off;
                if texture.is_premultiplied() {
                    sampled.is_premultiplied = true;
                } else if mixes && let Some(copy) = texture.premultiplied(device) {
                    if has_pixels(texture.stale_area)
                        && sources.to_premultiply.last() != Some(&used.texture)
                    {
                        try_push(sources.to_premultiply, used.texture)?;
                    }
                    picture = copy;
                    sampling.skips_decoding = false;
                    sampled.is_premultiplied = true;
                }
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
