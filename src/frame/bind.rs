//! Resolves one state and one piece of geometry into a draw: pipeline, uniforms and textures.

use glam::Mat4;

use super::{
    Destination, Draw, Frame, Instances, Material, Pass, Plan, Recording, Settings,
    TARGET_DEPTH_ONLY, Target, TextureUse, Value, camera, transient::Placement,
};
use crate::{
    abi::{self, Rect},
    error::{Result, ensure, error},
    fallible::try_push,
    handle::{Handle, Kind},
    os::prefetch::prefetch_ahead,
    resources::{
        Blend, Capabilities, DepthWrite, Device, DrawRange, Entries, Filter, Format, Geometry,
        JOINT_STEP, MipFilter, PipelineState, Program, Raster, Sampling, StencilTest, Store,
        Surface, Texture, TextureId, Topology, UniformSource, Wrap, has_pixels, intersect, whole,
    },
    shader::{SamplerType, UniformType, Variant},
};

const MAX_UNIFORM_WORDS: usize = 1 << 28;

pub struct Request<'a> {
    pub recording: &'a Recording,
    pub settings: &'a Settings,
    pub pass: &'a Pass,
    pub target: &'a Target,
    pub frame: &'a Frame,
    pub geometry: Source<'a>,
    pub excerpt: DrawRange,
    /// The values in each instance, if the visual keeps its own instances. The frame's instances have as many
    /// as the shader reads.
    pub value_count: Option<u32>,
    pub material: Material<'a>,
    /// Goes between the view and the instance.
    pub matrix: Mat4,
    pub joints: &'a [[f32; 4]],
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Mesh(Handle),
    Transient(Handle, Placement),
    Given(&'a Geometry),
}

/// The textures and surfaces that samplers can be given.
struct SamplerSources<'a> {
    textures: &'a mut Entries<Texture>,
    surfaces: &'a Entries<Surface>,
    to_premultiply: &'a mut Vec<Handle>,
    /// The id of `u_texture`, and the texture that it samples.
    main_texture: (Handle, Option<TextureUse>),
}

/// What a draw's uniforms depend on, of the textures that it samples.
#[derive(Clone, Copy, Default)]
struct Sampled {
    is_premultiplied: bool,
    /// Whether the draw samples a texture that this frame draws at a reduced scale.
    is_scaled: bool,
}

/// Rounds each edge up to a whole pixel, so that areas which met still meet, and a target keeps at least a
/// pixel.
pub fn scaled(area: Rect, scale: f32) -> Rect {
    if scale == 1.0 {
        return area;
    }
    let axis = |start: i32, length: u32| {
        let [start, end] = [0, length]
            .map(|way| ((f64::from(start) + f64::from(way)) * f64::from(scale) - 1e-3).ceil());
        (start as i32, (end - start) as u32)
    };
    let (x, width) = axis(area.x, area.width);
    let (y, height) = axis(area.y, area.height);
    Rect { x, y, width, height }
}

/// A shortcut past [`Request::bind`], for jobs that differ from those of the plan's last draw only in
/// the values of their shader's uniforms. Gives their draw, with no instances yet.
pub fn draw_with_new_uniforms(
    recording: &Recording,
    [last, settings]: [&Settings; 2],
    store: &Store,
    alignment: usize,
    plan: &mut Plan,
) -> Option<Draw> {
    plan.draws.try_reserve(1).ok()?;
    let draw = plan.draws.last()?;
    let start = plan.uniforms.len().next_multiple_of(alignment);
    if !recording.same_settings_by(last, settings, |_, _| true) || start >= MAX_UNIFORM_WORDS {
        return None;
    }
    let program = store.shaders.find(settings.options.shader)?.program_of(draw.pipeline)?;

    plan.uniforms.try_reserve(alignment + program.block_words).ok()?;
    prefetch_ahead(plan.uniforms.as_ptr_range().end);
    plan.uniforms.resize(start, 0);
    plan.uniforms.extend_from_within(draw.uniforms..draw.uniforms + program.block_words);
    for (slot, uniform_source) in &program.uniforms {
        if let UniformSource::State(id) = *uniform_source
            && let Some(Value::Uniform(_, words)) = recording.binding(settings, id)
        {
            slot.write(words, &mut plan.uniforms[start..]);
        }
    }
    Some(Draw { uniforms: start, instance_count: 0, ..draw.clone() })
}

impl Request<'_> {
    /// Returns a draw with no instances yet, and an instance's size in vec4; or `None` if nothing could show.
    pub fn bind(
        &self,
        store: &mut Store,
        device: &mut dyn Device,
        plan: &mut Plan,
    ) -> Result<Option<(Draw, u32)>> {
        let options = &self.settings.options;
        let geometry = match self.geometry {
            Source::Mesh(mesh) => store.meshes.get(mesh)?.drawable(),
            Source::Transient(mesh, placement) => {
                let like = store.meshes.get(self.recording.transient(mesh)?.shape.like)?;
                self.recording.drawable(mesh, like, placement, device.capabilities())?
            }
            Source::Given(geometry) => geometry.drawable(),
        };
        let target = whole(self.pass.size);
        let viewport = if options.viewport == Rect::default() { target } else { options.viewport };
        let scissor = intersect(intersect(target, viewport), options.scissor.unwrap_or(target));
        let scissor = scaled(scissor, self.target.scale);
        let Some(raster) = self.raster() else { return Ok(None) };
        let Some(elements) = geometry.excerpt(self.excerpt)?.filter(|_| has_pixels(scissor)) else {
            return Ok(None);
        };
        let Rect { width, height, .. } = viewport;
        let most = device.capabilities().max_texture_size;
        ensure!(
            width.max(height) <= most,
            Limit,
            "the viewport of {width}x{height} is over this device's limit of {most}"
        );
        geometry.check_index_limit(device.capabilities())?;
        self.check_raster(device.capabilities())?;

        let main_texture = (store.names.texture(), self.main_texture(store));
        let has_texture = main_texture.1.is_some();
        let supplied =
            geometry.layout.components | if has_texture { abi::COMPONENT_TEXTURE } else { 0 };
        let wanted =
            if options.components == abi::COMPONENTS_ALL { !0 } else { options.components };
        let attachments = self.pass.attachments;
        let variant = Variant {
            components: supplied & (wanted | abi::COMPONENT_POSITION),
            colors: attachments.color_count() as u8,
            draws_points: geometry.topology == Topology::Points,
            joints: (self.joints.len() / 3).next_multiple_of(JOINT_STEP) as u16,
            clip_depth: store.clip_depth,
        };
        let shader = match options.shader.non_null() {
            Some(shader) => store.shaders.get_mut(shader)?,
            None => store.built_in_shaders.get(self.material.shader),
        };
        let mut sources = SamplerSources {
            textures: &mut store.textures,
            surfaces: &store.surfaces,
            to_premultiply: &mut store.to_premultiply,
            main_texture,
        };
        let bound = shader.program(device, &store.names, variant).and_then(|program| {
            let instance_size = self.value_count.map_or(program.instance_size, |count| 3 + count);
            ensure!(
                program.instance_size <= instance_size,
                MissingAttribute,
                "it reads {} values, but the instances have {}",
                program.instance_size - 3,
                instance_size - 3
            );
            let topology = geometry.topology;
            let has_depth_bias = options.dynamics.depth_bias != [0; 2];
            let state =
                PipelineState { topology, raster, attachments, has_depth_bias, instance_size };
            let pipeline = program.pipeline(device, geometry.layout, state)?;
            let first = plan.textures.len();
            let Some(sampled) = self.add_textures(program, &mut sources, device, plan)? else {
                return Ok(None);
            };
            let alignment = device.capabilities().uniform_alignment;
            let uniforms = self.add_uniforms(program, viewport, sampled, alignment, plan)?;
            plan.draws.try_reserve(1)?;
            let draw = Draw {
                pipeline,
                dynamics: options.dynamics,
                elements,
                instances: Instances { buffer: None, first: 0 },
                instance_count: 0,
                uniforms,
                textures: first..plan.textures.len(),
                viewport: scaled(viewport, self.target.scale),
                scissor,
            };
            Ok(Some((draw, instance_size)))
        });
        bound.map_err(|error| match options.shader.non_null() {
            Some(shader) => error.about(store.shaders.labelled(shader)),
            None => error.about(format_args!("the built-in {} shader", self.material.shader.name)),
        })
    }

    fn texture_of_state(&self, sampler: Handle) -> Option<TextureUse> {
        match self.recording.binding(self.settings, sampler)? {
            Value::Texture(used) => Some(used),
            Value::Uniform(..) => None,
        }
    }

    /// What `u_texture` gets: the state's texture, or else the material's.
    fn main_texture(&self, store: &Store) -> Option<TextureUse> {
        self.texture_of_state(store.names.texture()).or_else(|| {
            let mut used = TextureUse::repeating(self.material.texture.non_null()?);
            // ES 2.0 cannot repeat a texture whose sides are not powers of two.
            if store.textures.find(used.texture).is_some_and(|each| !each.shape.is_power_of_two()) {
                used.sampling.wrap = [Wrap::Clamp; 2];
            }
            Some(used)
        })
    }

    /// `None` if the target wants only depth and stencil, and these jobs write neither.
    fn raster(&self) -> Option<Raster> {
        let raster = self.settings.options.raster;
        if !self.target.has(TARGET_DEPTH_ONLY) {
            return Some(raster);
        }
        let color_mask = (abi::KEEP_RED | abi::KEEP_GREEN | abi::KEEP_BLUE | abi::KEEP_ALPHA) as u8;
        (raster.depth_write == DepthWrite::On || raster.stencil.test != StencilTest::Off)
            .then_some(Raster { color_mask, ..raster })
    }

    fn check_raster(&self, device: &Capabilities) -> Result<()> {
        let raster = &self.settings.options.raster;
        let attachments = &self.pass.attachments;
        ensure!(
            raster.stencil.test == StencilTest::Off
                || attachments.depth == Some(Format::DepthStencil),
            Attachment,
            "the state has a stencil test, but the target has no stencil buffer"
        );
        if raster.blend == Blend::Off {
            return Ok(());
        }
        for format in attachments.colors.into_iter().flatten() {
            ensure!(
                device.formats.blended.has(format),
                Unsupported,
                "this device cannot blend into {format}"
            );
        }
        Ok(())
    }

    /// Adds what each sampler gets to the plan. `None` if there is nothing to sample, as on the null backend.
    fn add_textures(
        &self,
        program: &Program,
        sources: &mut SamplerSources<'_>,
        device: &mut dyn Device,
        plan: &mut Plan,
    ) -> Result<Option<Sampled>> {
        let first = plan.textures.len();
        plan.textures.try_reserve(program.samplers.len())?;
        let mut sampled = Sampled::default();
        for (name, kind, id) in &program.samplers {
            let (main_id, main) = sources.main_texture;
            let used = if *id == main_id { main } else { self.texture_of_state(*id) };
            let used = used.ok_or_else(|| {
                error!(MissingTexture, "it samples `{name}`, but the state gives that no texture")
            })?;
            if used.texture.kind() == Some(Kind::Surface) {
                let Some(picture) = self.picture_of_surface(used, sources.surfaces, device)? else {
                    return Ok(None);
                };
                plan.textures.push((picture, used.sampling));
                continue;
            }
            sampled.is_scaled |= self.frame.scaled_textures.binary_search(&used.texture).is_ok();
            let capabilities = device.capabilities();
            let (mut picture, sampling) =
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
                    sampled.is_premultiplied = true;
                }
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

    /// Whether this sampler gives a colour, whose alpha counts.
    fn samples_as_color(&self, program: &Program, sampler: Handle) -> bool {
        program.color_sampler.is_some_and(|color| {
            let blends = matches!(self.settings.options.raster.blend, Blend::Alpha | Blend::Add);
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

    /// Returns where the block starts. A uniform that nothing sets is zero, as in GL.
    fn add_uniforms(
        &self,
        program: &Program,
        viewport: Rect,
        sampled: Sampled,
        alignment: usize,
        plan: &mut Plan,
    ) -> Result<usize> {
        let Self { recording, settings, .. } = *self;
        let start = plan.uniforms.len().next_multiple_of(alignment);
        ensure!(
            start < MAX_UNIFORM_WORDS,
            Limit,
            "the frame's uniforms are over the limit of 1 GiB"
        );
        plan.uniforms.try_reserve(alignment + program.block_words)?;
        plan.uniforms.resize(start + program.block_words, 0);
        plan.largest_block = plan.largest_block.max(program.block_words);
        // A shader counts in pixels of the full size. But one that reads a scaled texture by
        // `gl_FragCoord` counts in that texture's, so that it finds its own pixel there.
        let scale = self.target.scale;
        let follows_texture = sampled.is_scaled
            && self.target.has(abi::TARGET_SCALED)
            && program.uniforms.iter().any(|each| matches!(each.1, UniformSource::PixelSize));
        let counted_scale = if follows_texture { self.frame.texture_scale } else { 1.0 };
        let viewport = scaled(viewport, counted_scale);
        let is_reversed = camera::has_reversed_depth(self.target, settings);
        let block = &mut plan.uniforms[start..];
        for (slot, uniform_source) in &program.uniforms {
            let mut write = |floats: &[f32]| slot.write(bytemuck::cast_slice(floats), block);
            match *uniform_source {
                UniformSource::Clip => {
                    write((recording.clip_from_world(settings) * self.matrix).as_ref())
                }
                UniformSource::Matrix => write(self.matrix.as_ref()),
                UniformSource::Joints => write(self.joints.as_flattened()),
                UniformSource::View => write(recording.matrix(settings.view).as_ref()),
                UniformSource::Projection => write(recording.matrix(settings.projection).as_ref()),
                UniformSource::Eye => {
                    write(camera::eye(recording.matrix(settings.projection), is_reversed).as_ref())
                }
                UniformSource::Winding => {
                    let view = recording.matrix(settings.view);
                    let projection = recording.matrix(settings.projection);
                    let mirrors = camera::mirrors(view, projection, is_reversed);
                    write(&[if mirrors { -1.0 } else { 1.0 }])
                }
                UniformSource::Scale => write(&[scale]),
                UniformSource::PixelSize => write(&[counted_scale / scale]),
                UniformSource::IsPremultiplied => {
                    write(&[f32::from(u8::from(sampled.is_premultiplied))])
                }
                UniformSource::Viewport => {
                    let Rect { x, y, width, height } = viewport;
                    write(&[x as f32, y as f32, width as f32, height as f32]);
                }
                UniformSource::State(id) => {
                    let of_material = || {
                        let (_, value) =
                            self.material.uniforms.iter().find(|own| own.0 == slot.name)?;
                        Some(Value::Uniform(UniformType::Vec4, bytemuck::cast_slice(value)))
                    };
                    let mismatch = |given: &dyn std::fmt::Display| {
                        error!(
                            UniformType,
                            "it declares `{}` as {}, but is given a {given}", slot.name, slot.kind
                        )
                    };
                    match recording.binding(settings, id).or_else(of_material) {
                        Some(Value::Uniform(kind, words)) if kind == slot.kind => {
                            slot.write(words, block)
                        }
                        Some(Value::Uniform(kind, _)) => return Err(mismatch(&kind)),
                        Some(Value::Texture(_)) => return Err(mismatch(&"texture")),
                        None => {}
                    }
                }
            }
        }
        Ok(start)
    }
}
