//! Resolves one state and one piece of geometry into a draw: pipeline, uniforms and textures.

use glam::Mat4;

use super::{
    Details, Draw, DrawExtra, Frame, Instances, Material, Pass, Plan, Recording, Settings, State,
    TARGET_DEPTH_ONLY, Target,
    bindings::{MAX_LISTED, RowMask},
    bound::{Bound, WHOLE_BLOCK},
    buffer_draws::BufferGeometry,
    classes::Lifting,
    lighting::Lighting,
    samplers::SamplerSources,
    transient::Placement,
};
use crate::{
    abi::{self, Rect},
    error::{Result, ensure, error},
    handle::Handle,
    resources::{
        Blend, Buffer, Capabilities, DepthWrite, Device, DrawRange, Drawable, Dynamics, Entries,
        Format, Geometry, Inputs, JOINT_STEP, PipelineState, Raster, RasterDetails, StencilTest,
        Store, Texture, Topology, UniformSource, Warnings, has_pixels, intersect, require, whole,
    },
    shader::{InstanceSource, Numbering, Role, Skinning, Variant},
};

/// All that decides one draw. [`Request::bind`] resolves it.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub recording: &'a Recording,
    /// The state's own matrix is ignored: the draw uses `matrix`.
    pub state: State,
    pub settings: &'a Settings,
    pub lifting: Option<Lifting>,
    pub pass: &'a Pass,
    pub target: &'a Target,
    pub lighting: &'a Lighting<'a>,
    pub frame: &'a Frame,
    pub geometry: Source<'a>,
    pub excerpt: DrawRange,
    /// The values in each instance, if the visual keeps its own instances. The frame's instances have as many
    /// as the shader reads.
    pub value_count: Option<u32>,
    /// With [`Numbering::Carried`], a shader that reads `gl_InstanceID` has one more vec4 in each instance.
    pub numbering: Numbering,
    pub material: Material<'a>,
    /// Goes between the view and the instance.
    pub matrix: Mat4,
    pub joints: &'a [[f32; 4]],
    /// Whether the geometry's triangles are clockwise from where its normals point.
    pub is_inside_out: bool,
    /// Used in place of the state's.
    pub raster: Option<Raster>,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Mesh(Handle),
    Transient(Handle, Placement),
    Given(&'a Geometry),
    /// The layout and the topology of a mesh, with elements that may be in any buffers.
    Buffers(&'a BufferGeometry),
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

impl Request<'_> {
    #[inline(always)]
    pub(super) fn drawable<'b>(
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
            Source::Buffers(&BufferGeometry { mesh, elements, vertex_count }) => Drawable {
                elements: Some(elements),
                vertex_count,
                indices: &[],
                ..meshes.get(mesh)?.drawable()
            },
        })
    }

    #[inline(always)]
    pub(super) fn lasting_mesh(&self) -> Option<(Handle, DrawRange)> {
        if let Source::Mesh(mesh) = self.geometry { Some((mesh, self.excerpt)) } else { None }
    }

    /// Compiles what [`Request::bind`] would, and leaves nothing in the plan.
    pub fn probe(&self, store: &mut Store, device: &mut dyn Device, plan: &mut Plan) {
        let uniforms = plan.uniforms.len();
        let textures = plan.textures.len();
        _ = self.bind(store, device, plan);
        plan.uniforms.truncate(uniforms);
        plan.textures.truncate(textures);
    }

    /// Finds the draw's pipeline, and adds its uniforms and textures to the plan. `None` if nothing could show.
    pub fn bind(
        &self,
        store: &mut Store,
        device: &mut dyn Device,
        plan: &mut Plan,
    ) -> Result<Option<Bound>> {
        let options = &self.settings.options;
        let geometry = self.drawable(&store.meshes, device)?;
        let target = whole(self.pass.size);
        let is_casting = self.lighting.casting.is_some();
        let (viewport, scissor, dynamics) = match &self.lighting.casting {
            Some(_)
                if matches!(
                    geometry.topology,
                    Topology::Points | Topology::Lines | Topology::LineStrip
                ) =>
            {
                return Ok(None);
            }
            Some(casting) => (casting.from.area, None, Dynamics::default()),
            None if options.viewport == Rect::default() => {
                (target, options.scissor, options.dynamics)
            }
            None => (options.viewport, options.scissor, options.dynamics),
        };
        let scissor = intersect(intersect(target, viewport), scissor.unwrap_or(target));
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
        let details = options.details.as_ref().filter(|_| !is_casting);
        let mut state = PipelineState {
            topology: geometry.topology,
            raster,
            details: details
                .map(|details| details.raster)
                .filter(|own| *own != RasterDetails::DEFAULT),
            attachments: self.pass.attachments,
            has_depth_bias: dynamics.depth_bias != [0; 2],
            instance_size: 0,
        };
        check_raster(&state, device.capabilities())?;
        let is_of_buffers = matches!(self.geometry, Source::Buffers(_));

        let has_texture = self.texture_for("u_texture", store.names.texture()).is_some();
        let supplied =
            geometry.layout.components | if has_texture { abi::COMPONENT_TEXTURE } else { 0 };
        let wanted =
            if options.components == abi::COMPONENTS_ALL { !0 } else { options.components };
        let attachments = self.pass.attachments;
        let skinning = match self.joints.len() / 3 {
            0 => Skinning::Off,
            _ if device.capabilities().has_joint_texture() => Skinning::Texture {
                has_eight_weights: geometry.layout.find("kakan_a_more_weights").is_some(),
            },
            count => Skinning::Uniforms(count.next_multiple_of(JOINT_STEP) as u16),
        };
        let (state_shader, own_options) = self.material.under(options.shader, is_casting);
        let mut variant = Variant {
            components: supplied & (wanted | abi::COMPONENT_POSITION),
            colors: attachments.color_count() as u8,
            draws_points: geometry.topology == Topology::Points,
            skinning,
            options: own_options,
            light: if is_casting { 0 } else { self.light_features() },
            role: self.role(&raster, &mut store.warnings),
            numbering: self.numbering,
            clip_depth: store.clip_depth,
            instances: match (is_of_buffers, self.value_count) {
                (false, _) => InstanceSource::Merged,
                (true, Some(_)) => InstanceSource::Buffer,
                (true, None) => InstanceSource::Job,
            },
        };
        let shader = match state_shader.non_null() {
            Some(shader) => store.shaders.get_mut(shader)?,
            None => store.built_in_shaders.get(self.material.shader),
        };
        let shader = match self.lifting {
            Some(lifting) => &mut shader.lifted[lifting.variant as usize].shader,
            None => shader,
        };
        ensure!(
            !shader.is_compute(),
            WrongKind,
            "the state's shader is a compute shader, which is a job's visual"
        );
        if is_casting && !shader.can_cast(&mut store.warnings) {
            return Ok(None);
        } else if variant.light != 0 {
            variant.light =
                shader.fitting_light(device, &store.names, variant, &mut store.warnings);
        }
        let mut sources = SamplerSources {
            textures: &mut store.textures,
            surfaces: &store.surfaces,
            to_premultiply: &mut store.to_premultiply,
            warnings: &mut store.warnings,
        };
        let bound = shader.program(device, &store.names, variant).and_then(|program| {
            let inputs = program.inputs.clone();
            let own_size = inputs.instance_size
                + self.lifting.map_or(0, |lifting| lifting.size)
                + u32::from(matches!(skinning, Skinning::Texture { .. }));
            let fixed_size = 3 + u32::from(inputs.index_at.is_some());
            let instance_size = self.value_count.map_or(own_size, |count| fixed_size + count);
            ensure!(
                own_size <= instance_size,
                MissingAttribute,
                "it reads {} values, but the instances have {}",
                own_size - fixed_size,
                instance_size - fixed_size
            );
            let topology = geometry.topology;
            state.instance_size = instance_size;
            let pipeline = program.pipeline(device, geometry.layout, state)?;
            let first = plan.textures.len();
            let Some(sampled) = self.add_textures(&inputs, &mut sources, device, plan)? else {
                return Ok(None);
            };
            let extra = match details.is_some() || !inputs.storage.is_empty() {
                true => self.add_extra(&inputs, details, &store.buffers, sources.textures, plan)?,
                false => 0,
            };
            let device = device.capabilities();
            let alignment = device.uniform_alignment;
            let uniforms = self.add_uniforms(&inputs, viewport, sampled, alignment, plan)?;
            let draw = Draw {
                keeps_state: false,
                commands: 0..0,
                extra,
                pipeline,
                dynamics,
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
                has_base_vertex: device.has_base_vertex
                    && !inputs.reads_vertex_index
                    && !is_of_buffers,
                alignment,
                max_index: device.max_index,
                inputs,
            };
            bound.set_elements(elements);
            Ok(Some(bound))
        });
        bound.map_err(|error| match state_shader.non_null() {
            Some(shader) => error.about(store.shaders.labelled(shader)),
            None => error.about(format_args!("the built-in {} shader", self.material.shader.name)),
        })
    }

    #[inline(always)]
    fn role(&self, raster: &Raster, warnings: &mut Warnings) -> Role {
        let has_coverage = self.settings.options.has_raster_flag(abi::RASTER_ALPHA_TO_COVERAGE);
        if self.lighting.casting.is_some() {
            let blends = self.settings.options.raster.blend != Blend::Off;
            return if blends || has_coverage { Role::CastingByAlpha } else { Role::Casting };
        }
        match (self.lighting.colors.is_layer, raster.blend) {
            (true, Blend::Off) if !has_coverage || self.pass.attachments.samples == 1 => {
                Role::Covering
            }
            (true, Blend::Custom) => {
                let cause = "in a target with effects that does not clear its colour, custom blending does not see what is drawn over";
                warnings.add(error!(Unsupported, "{cause}"));
                Role::Plain
            }
            (true, Blend::Multiply) => {
                let cause = "a target with effects that does not clear its colour cannot multiply what it draws over";
                warnings.add(error!(Unsupported, "{cause}"));
                Role::Plain
            }
            _ => Role::Plain,
        }
    }

    /// Bits of [`Variant::light`].
    #[inline(always)]
    fn light_features(&self) -> u8 {
        let has_light = self.settings.options.light != 0;
        let view = if has_light { self.lighting.view_of(self.state) } else { None };
        view.map_or(0, |view| view.features) | self.lighting.colors.features()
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
        for place in inputs
            .blocks
            .iter()
            .filter_map(|block| self.recording.place_of(self.settings, block.id))
        {
            read |= 1 << place;
            uniform_indices[place] = WHOLE_BLOCK;
        }
        let storage = inputs.storage.iter().map(|each| &each.1);
        for name in inputs.samplers.iter().map(|each| &each.2).chain(storage) {
            read |= self.recording.place_of(self.settings, *name).map_or(0, |place| 1 << place);
        }
        (read, uniform_indices)
    }

    /// `None` if the target wants only depth and stencil, and these jobs write neither.
    fn raster(&self) -> Option<Raster> {
        if self.lighting.casting.is_some() {
            return Some(Raster::DEFAULT);
        }
        let raster = self.raster.unwrap_or(self.settings.options.raster);
        if !self.target.has(TARGET_DEPTH_ONLY) {
            return Some(raster);
        }
        let color_mask = Raster::KEEP_ALL;
        (raster.depth_write == DepthWrite::On || raster.stencil.test != StencilTest::Off)
            .then_some(Raster { color_mask, ..raster })
    }

    /// Gives the number for [`Draw::extra`].
    #[inline(never)]
    fn add_extra(
        &self,
        inputs: &Inputs,
        details: Option<&Details>,
        buffers: &Entries<Buffer>,
        textures: &Entries<Texture>,
        plan: &mut Plan,
    ) -> Result<u32> {
        let &Details { blend_constant, query, .. } = details.unwrap_or(&Details::DEFAULT);
        let blend_constant =
            (self.settings.options.raster.blend == Blend::Custom).then_some(blend_constant);
        // Jobs that are drawn a second time, for their depth alone, are counted only the first time.
        let query = if self.target.has(TARGET_DEPTH_ONLY | abi::TARGET_WARM_UP) {
            Handle::NULL
        } else {
            query
        };
        let storage = self.add_storage(inputs, buffers, textures, plan)?;
        plan.add_extra(DrawExtra { blend_constant, query, storage, arguments: None })
    }
}

fn check_raster(state: &PipelineState, device: &Capabilities) -> Result<()> {
    ensure!(
        state.raster.stencil.test == StencilTest::Off
            || state.attachments.depth == Some(Format::DepthStencil),
        Attachment,
        "the state has a stencil test, but the target has no stencil buffer"
    );
    // The recording has checked these too, but perhaps for another device.
    if let Some(details) = &state.details {
        details.check(device.features)?;
    }
    if state.raster.blend == Blend::Off {
        return Ok(());
    }
    for (index, format) in state.attachments.colors.into_iter().flatten().enumerate() {
        let blend = state.color_blend(index);
        ensure!(
            !blend.is_on() || device.formats.blended.has(format),
            Unsupported,
            "this device cannot blend into {format}"
        );
        // GL ignores the blending of integers, and Vulkan has to be told.
        if blend != state.color_blend(0) && !device.backend.is_gl() {
            require!(
                device.features,
                FEATURE_BLEND_EACH_COLOR,
                "blending beside a colour of integers"
            );
        }
    }
    Ok(())
}
