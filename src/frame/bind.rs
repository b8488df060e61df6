//! Resolves one state and one piece of geometry into a draw: pipeline, uniforms and textures.

use std::sync::Arc;

use glam::Mat4;

use super::{
    Destination, Draw, Frame, Instances, Material, Pass, Plan, Recording, Settings, State,
    TARGET_DEPTH_ONLY, Target, TextureUse, Value,
    bindings::{MAX_LISTED, RowMask, places},
    camera,
    classes::Lifting,
    transient::Placement,
};
use crate::{
    abi::{self, Rect},
    error::{Result, ensure, error},
    fallible::try_push,
    handle::{Handle, Kind},
    os::prefetch::prefetch_ahead,
    resources::{
        Blend, Capabilities, DepthWrite, Device, DrawRange, Drawable, Elements, Entries, Filter,
        Format, Geometry, Inputs, JOINT_STEP, MipFilter, PipelineState, Raster, Sampling,
        StencilTest, Store, Surface, Texture, TextureId, Topology, UniformSource, VertexLayout,
        Wrap, has_pixels, intersect, whole,
    },
    shader::{SamplerType, UniformType, Variant},
};

const MAX_UNIFORM_WORDS: usize = 1 << 28;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub recording: &'a Recording,
    /// Its matrix does not count.
    pub state: State,
    pub settings: &'a Settings,
    pub lifting: Option<Lifting>,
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
    /// The id of `u_texture`, and the texture that it samples if the state gives it none.
    main_texture: (Handle, Option<TextureUse>),
}

/// What a draw's uniforms depend on, of the textures that it samples.
#[derive(Clone, Copy, Default, PartialEq)]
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

/// A draw with no instances yet, and what it takes to turn it into that of a request which is much the same.
pub struct Bound {
    pub draw: Draw,
    /// In vec4.
    pub instance_size: u32,
    /// The row that the draw has the values of, and the places in it that the draw depends on.
    pub row: u32,
    pub read: RowMask,
    /// For each of those places that has a uniform, its index in `inputs`.
    uniform_indices: [u32; MAX_LISTED],
    /// What the draw's elements are of, if that has a handle.
    mesh: Option<(Handle, DrawRange)>,
    inputs: Arc<Inputs>,
    sampled: Sampled,
    layout: Arc<VertexLayout>,
    topology: Topology,
    has_base_vertex: bool,
    alignment: usize,
    max_index: u32,
}

impl Bound {
    /// The elements of a mesh that needs nothing else bound than the draw has, with this row.
    #[inline(always)]
    pub fn elements_beside<'a>(
        &self,
        mesh: &'a Geometry,
        recording: &Recording,
        state: State,
    ) -> Option<&'a Elements> {
        let elements = mesh.elements_like(&self.layout, self.topology)?;
        // A mesh that shares its buffers is far below any limit for an index.
        let fits = self.has_base_vertex
            && !elements.is_whole
            && elements.has_buffers_of(&self.draw.elements)
            && recording.differing(recording.settings(state), [self.row, state.row], self.read)
                == 0;
        fits.then_some(elements)
    }

    #[inline(always)]
    fn set_elements(&mut self, elements: Elements) {
        self.draw.elements = if self.has_base_vertex {
            elements
        } else {
            elements.bound_at_base(self.layout.stride)
        };
    }

    /// Gives the draw a copy of its uniform block, with the row's values at the places that have changed.
    fn change_uniforms(
        &mut self,
        request: &Request<'_>,
        changed: RowMask,
        plan: &mut Plan,
    ) -> Option<()> {
        let words = self.inputs.block_words;
        let start = plan.uniforms.len().next_multiple_of(self.alignment);
        plan.uniforms
            .try_reserve(self.alignment + words)
            .ok()
            .filter(|()| start < MAX_UNIFORM_WORDS)?;
        prefetch_ahead(plan.uniforms.as_ptr_range().end);
        plan.uniforms.resize(start, 0);
        plan.uniforms.extend_from_within(self.draw.uniforms..self.draw.uniforms + words);
        for place in places(changed) {
            if let Value::Uniform(_, words) = request.recording.value_at(request.state, place) {
                let (slot, _) = &self.inputs.uniforms[self.uniform_indices[place] as usize];
                slot.write(words, &mut plan.uniforms[start..]);
            }
        }
        self.draw.uniforms = start;
        Some(())
    }
}

impl Request<'_> {
    #[inline(always)]
    fn drawable<'b>(
        &'b self,
        meshes: &'b Entries<Geometry>,
        device: &dyn Device,
    ) -> Result<Drawable<'b>> {
        Ok(match self.geometry {
            Source::Mesh(mesh) => meshes.get(mesh)?.drawable(),
            Source::Transient(mesh, placement) => {
                let like = meshes.get(self.recording.transient(mesh)?.shape.like)?;
                self.recording.drawable(mesh, like, placement, device.capabilities())?
            }
            Source::Given(geometry) => geometry.drawable(),
        })
    }

    #[inline(always)]
    fn lasting_mesh(&self) -> Option<(Handle, DrawRange)> {
        if let Source::Mesh(mesh) = self.geometry { Some((mesh, self.excerpt)) } else { None }
    }

    /// A shortcut past [`Request::bind`], for a request that differs from that of `bound` only in its row, its
    /// geometry and its excerpt. It sets only what has changed. `None` leaves `bound` broken, and any cause
    /// for `bind` to find.
    #[inline(always)]
    pub fn rebind(
        &self,
        bound: &mut Bound,
        store: &mut Store,
        device: &mut dyn Device,
        plan: &mut Plan,
    ) -> Option<()> {
        if bound.mesh.is_none() || bound.mesh != self.lasting_mesh() {
            let geometry = self.drawable(&store.meshes, device).ok()?;
            let is_alike = geometry.topology == bound.topology
                && *geometry.layout == bound.layout
                && geometry.vertex_count <= bound.max_index;
            let elements = geometry.excerpt(self.excerpt).ok()?.filter(|_| is_alike)?;
            bound.set_elements(elements);
            bound.mesh = self.lasting_mesh();
        }
        let changed =
            self.recording.differing(self.settings, [bound.row, self.state.row], bound.read);
        bound.row = self.state.row;
        if changed & self.settings.texture_places != 0 {
            let first = plan.textures.len();
            let mut sources = SamplerSources {
                main_texture: (store.names.texture(), self.texture_of_material(store)),
                textures: &mut store.textures,
                surfaces: &store.surfaces,
                to_premultiply: &mut store.to_premultiply,
            };
            let sampled = self.add_textures(&bound.inputs, &mut sources, device, plan).ok()?;
            sampled.filter(|&sampled| sampled == bound.sampled)?;
            bound.draw.textures = first..plan.textures.len();
        }
        match changed & !self.settings.texture_places {
            0 => Some(()),
            uniforms => bound.change_uniforms(self, uniforms, plan),
        }
    }

    /// Compiles what [`Request::bind`] would, and leaves nothing in the plan.
    pub fn probe(&self, store: &mut Store, device: &mut dyn Device, plan: &mut Plan) {
        let (uniforms, textures) = (plan.uniforms.len(), plan.textures.len());
        _ = self.bind(store, device, plan);
        plan.uniforms.truncate(uniforms);
        plan.textures.truncate(textures);
    }

    /// `None` if nothing could show.
    pub fn bind(
        &self,
        store: &mut Store,
        device: &mut dyn Device,
        plan: &mut Plan,
    ) -> Result<Option<Bound>> {
        let options = &self.settings.options;
        let geometry = self.drawable(&store.meshes, device)?;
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

        let main_texture = (store.names.texture(), self.texture_of_material(store));
        let has_texture =
            main_texture.1.is_some() || self.texture_of_state(main_texture.0).is_some();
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
        let shader = match self.lifting {
            Some(lifting) => &mut shader.lifted[lifting.variant as usize].shader,
            None => shader,
        };
        let mut sources = SamplerSources {
            textures: &mut store.textures,
            surfaces: &store.surfaces,
            to_premultiply: &mut store.to_premultiply,
            main_texture,
        };
        let bound = shader.program(device, &store.names, variant).and_then(|program| {
            let inputs = program.inputs.clone();
            let own_size = inputs.instance_size + self.lifting.map_or(0, |lifting| lifting.size);
            let instance_size = self.value_count.map_or(own_size, |count| 3 + count);
            ensure!(
                own_size <= instance_size,
                MissingAttribute,
                "it reads {} values, but the instances have {}",
                own_size - 3,
                instance_size - 3
            );
            let topology = geometry.topology;
            let has_depth_bias = options.dynamics.depth_bias != [0; 2];
            let state =
                PipelineState { topology, raster, attachments, has_depth_bias, instance_size };
            let pipeline = program.pipeline(device, geometry.layout, state)?;
            let first = plan.textures.len();
            let Some(sampled) = self.add_textures(&inputs, &mut sources, device, plan)? else {
                return Ok(None);
            };
            let device = device.capabilities();
            let alignment = device.uniform_alignment;
            let uniforms = self.add_uniforms(&inputs, viewport, sampled, alignment, plan)?;
            let draw = Draw {
                keeps_state: false,
                commands: 0..0,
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
            let (read, uniform_indices) = self.places_read_by(&inputs);
            let mut bound = Bound {
                draw,
                instance_size,
                row: self.state.row,
                mesh: self.lasting_mesh(),
                read,
                uniform_indices,
                sampled,
                layout: geometry.layout.clone(),
                topology,
                has_base_vertex: device.has_base_vertex && !inputs.reads_vertex_index,
                alignment,
                max_index: device.max_index,
                inputs,
            };
            bound.set_elements(elements);
            Ok(Some(bound))
        });
        bound.map_err(|error| match options.shader.non_null() {
            Some(shader) => error.about(store.shaders.labelled(shader)),
            None => error.about(format_args!("the built-in {} shader", self.material.shader.name)),
        })
    }

    /// Gives [`Bound::read`] and [`Bound::uniform_indices`].
    fn places_read_by(&self, inputs: &Inputs) -> (RowMask, [u32; MAX_LISTED]) {
        let mut read = 0;
        let mut uniform_indices = [0; MAX_LISTED];
        for (index, (_, source)) in (0..).zip(&inputs.uniforms) {
            if let UniformSource::State(name) = *source
                && let Some(place) = self.recording.place_of(self.settings, name)
            {
                read |= 1 << place;
                uniform_indices[place] = index;
            }
        }
        for (_, _, name) in &inputs.samplers {
            read |= self.recording.place_of(self.settings, *name).map_or(0, |place| 1 << place);
        }
        (read, uniform_indices)
    }

    #[inline(always)]
    fn texture_of_state(&self, sampler: Handle) -> Option<TextureUse> {
        match self.recording.binding(self.state, sampler)? {
            Value::Texture(used) => Some(used),
            Value::Uniform(..) => None,
        }
    }

    #[inline(always)]
    fn texture_of_material(&self, store: &Store) -> Option<TextureUse> {
        let mut used = TextureUse::repeating(self.material.texture.non_null()?);
        // ES 2.0 cannot repeat a texture whose sides are not powers of two.
        if store.textures.find(used.texture).is_some_and(|each| !each.shape.is_power_of_two()) {
            used.sampling.wrap = [Wrap::Clamp; 2];
        }
        Some(used)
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
        program: &Inputs,
        sources: &mut SamplerSources<'_>,
        device: &mut dyn Device,
        plan: &mut Plan,
    ) -> Result<Option<Sampled>> {
        let first = plan.textures.len();
        plan.textures.try_reserve(program.samplers.len())?;
        let mut sampled = Sampled::default();
        for (name, kind, id) in &program.samplers {
            let (main_id, main) = sources.main_texture;
            let used = self.texture_of_state(*id).or(main.filter(|_| *id == main_id));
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
    fn samples_as_color(&self, program: &Inputs, sampler: Handle) -> bool {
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
        program: &Inputs,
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
                    match recording.binding(self.state, id).or_else(of_material) {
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
