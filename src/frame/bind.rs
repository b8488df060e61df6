//! Resolves one state and one piece of geometry into a draw: pipeline, uniforms and textures.

use glam::Mat4;

use super::{Draw, Instances, Pass, Plan, Recording, Settings, Value, transient::Placement};
use crate::{
    abi::{self, Rect},
    error::{Result, ensure, error},
    handle::Handle,
    os::prefetch::prefetch_ahead,
    resources::{
        Blend, BuiltInShader, Capabilities, Device, Entries, Excerpt, Format, Geometry, JOINT_STEP,
        PipelineState, Program, Sampling, StencilTest, Store, Supplier, Texture, TextureId,
        Topology, whole,
    },
    shader::{SamplerType, UniformType, Variant},
};

const MAX_UNIFORM_WORDS: usize = 1 << 28;

pub struct Request<'a> {
    pub recording: &'a Recording,
    pub settings: &'a Settings,
    pub pass: &'a Pass,
    /// The target's.
    pub scale: f32,
    /// The textures that have a copy from before this frame.
    pub previous: &'a [Handle],
    pub geometry: Source<'a>,
    pub excerpt: Excerpt,
    /// Of instances that a visual keeps. The frame's own have as many as the shader reads.
    pub value_count: Option<u32>,
    /// Used unless the state has a shader.
    pub shader: &'static BuiltInShader,
    /// Goes between the view and the instance.
    pub matrix: Mat4,
    pub own_uniforms: &'a [(&'static str, [f32; 4])],
    pub joints: &'a [[f32; 4]],
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Mesh(Handle),
    Transient(Handle, Placement),
    Given(&'a Geometry),
}

fn intersect(a: Rect, b: Rect) -> Rect {
    let axis = |a: i32, a_length: u32, b: i32, b_length: u32| {
        let end = (i64::from(a) + i64::from(a_length)).min(i64::from(b) + i64::from(b_length));
        (a.max(b), (end - i64::from(a.max(b))).max(0) as u32)
    };
    let ((x, width), (y, height)) =
        (axis(a.x, a.width, b.x, b.width), axis(a.y, a.height, b.y, b.height));
    Rect { x, y, width, height }
}

/// Each edge goes to the next whole pixel, so areas that met still meet, and a target keeps a pixel.
pub fn scaled(area: Rect, scale: f32) -> Rect {
    if scale == 1.0 {
        return area;
    }
    let axis = |start: i32, length: u32| {
        let [start, end] = [0, length]
            .map(|way| ((f64::from(start) + f64::from(way)) * f64::from(scale) - 1e-3).ceil());
        (start as i32, (end - start) as u32)
    };
    let ((x, width), (y, height)) = (axis(area.x, area.width), axis(area.y, area.height));
    Rect { x, y, width, height }
}

/// A shortcut past [`Request::bind`], for jobs that differ from those of the plan's last draw only in
/// the values of their shader's uniforms. Gives their draw, with no instances yet.
pub fn with_other_uniforms(
    recording: &Recording,
    [last, settings]: [&Settings; 2],
    store: &Store,
    alignment: usize,
    plan: &mut Plan,
) -> Option<Draw> {
    let (draw, start) = (plan.draws.last()?, plan.uniforms.len().next_multiple_of(alignment));
    if !recording.same_but_for(last, settings, |_, _| true) || start >= MAX_UNIFORM_WORDS {
        return None;
    }
    let program = store.shaders.find(settings.options.shader)?.program_of(draw.pipeline)?;
    prefetch_ahead(plan.uniforms.as_ptr_range().end);
    plan.uniforms.resize(start, 0);
    plan.uniforms.extend_from_within(draw.uniforms..draw.uniforms + program.block_words);
    for (slot, supplier) in &program.uniforms {
        if let Supplier::State(id) = *supplier
            && let Some(Value::Uniform(_, words)) = recording.binding(settings, id)
        {
            slot.write(words, &mut plan.uniforms[start..]);
        }
    }
    Some(Draw { uniforms: start, instance_count: 0, ..draw.clone() })
}

impl Request<'_> {
    /// A draw with no instances yet, and their size in vec4; or `None` if nothing could show.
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
                let transient = self.recording.transient(mesh)?;
                self.recording.drawable(
                    transient,
                    store.meshes.get(transient.shape.like)?,
                    placement,
                    device.capabilities(),
                )?
            }
            Source::Given(geometry) => geometry.drawable(),
        };
        let target = whole(self.pass.size);
        let viewport = if options.viewport == Rect::default() { target } else { options.viewport };
        let scissor = intersect(intersect(target, viewport), options.scissor.unwrap_or(target));
        let (viewport, scissor) = (scaled(viewport, self.scale), scaled(scissor, self.scale));
        let Some(elements) =
            geometry.excerpt(self.excerpt)?.filter(|_| scissor.width > 0 && scissor.height > 0)
        else {
            return Ok(None);
        };
        let (Rect { width, height, .. }, most) = (viewport, device.capabilities().max_texture_size);
        ensure!(
            width.max(height) <= most,
            Limit,
            "the viewport of {width}x{height} is over this device's limit of {most}"
        );
        geometry.check_reach(device.capabilities())?;
        self.check_raster(device.capabilities())?;

        let has_texture = matches!(
            self.recording.binding(self.settings, store.names.texture()),
            Some(Value::Texture(_))
        );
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
            None => store.built_in_shaders.get(self.shader),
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
            let (topology, raster, has_depth_bias) = (geometry.topology, options.raster, options.dynamics.depth_bias != [0; 2]);
            let state = PipelineState { topology, raster, attachments, has_depth_bias, instance_size };
            let pipeline = program.pipeline(device, geometry.layout, state)?;
            let uniforms = self.add_uniforms(
                program,
                viewport,
                device.capabilities().uniform_alignment,
                plan,
            )?;
            let first = plan.textures.len();
            for sampler in &program.samplers {
                let Some(used) = self.sampled(sampler, &store.textures, device.capabilities())? else { return Ok(None) };
                ensure!(
                    device.capabilities().has(abi::FEATURE_SEPARATE_SAMPLERS) || plan.textures[first..].iter().all(|other| other.0 != used.0 || other.1 == used.1),
                    Unsupported,
                    "`{}` samples a texture in a second way, but this device lacks KAKAN_FEATURE_SEPARATE_SAMPLERS",
                    sampler.0
                );
                plan.textures.push(used);
            }
            let (instances, textures) = (Instances { buffer: None, first: 0 }, first..plan.textures.len());
            let draw = Draw {
                pipeline,
                dynamics: options.dynamics,
                elements,
                instances,
                instance_count: 0,
                uniforms,
                textures,
                viewport,
                scissor,
            };
            Ok(Some((draw, instance_size)))
        });
        bound.map_err(|error| match options.shader.non_null() {
            Some(shader) => error.about(store.shaders.labelled(shader)),
            None => error.about(format_args!("the built-in {} shader", self.shader.name)),
        })
    }

    fn check_raster(&self, device: &Capabilities) -> Result<()> {
        let (raster, attachments) = (&self.settings.options.raster, &self.pass.attachments);
        ensure!(
            raster.stencil.test == StencilTest::Off
                || attachments.depth == Some(Format::DepthStencil),
            Attachment,
            "the state has a stencil test, but the target has no stencil buffer"
        );
        for format in
            attachments.colors.into_iter().flatten().filter(|_| raster.blend != Blend::Off)
        {
            ensure!(
                device.formats.blended.has(format),
                Unsupported,
                "this device cannot blend into {format}"
            );
        }
        Ok(())
    }

    /// What a sampler gets, or `None` while its texture is being loaded.
    fn sampled(
        &self,
        (name, kind, id): &(String, SamplerType, Handle),
        textures: &Entries<Texture>,
        device: &Capabilities,
    ) -> Result<Option<(TextureId, Sampling)>> {
        let Some(Value::Texture(used)) = self.recording.binding(self.settings, *id) else {
            return Err(error!(
                MissingTexture,
                "it samples `{name}`, but the state gives that no texture"
            ));
        };
        if textures.is_pending(used.texture) {
            return Ok(None);
        }
        let texture = textures.get(used.texture)?;
        let is_copied = used.previous_frame && self.previous.binary_search(&used.texture).is_ok();
        let copy = || {
            texture.previous.ok_or_else(|| {
                error!(OutOfMemory, "there is no room for the previous frame of `{name}`")
            })
        };
        let sampling = used
            .sampling
            .fitted(*kind, &texture.stored, device)
            .map_err(|error| error.about(format_args!("`{name}`")))?;
        Ok(Some((if is_copied { copy()? } else { texture.id }, sampling)))
    }

    /// Returns where the block starts. A uniform that nothing sets is zero, as in GL.
    fn add_uniforms(
        &self,
        program: &Program,
        viewport: Rect,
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
        plan.uniforms.resize(start + program.block_words, 0);
        plan.largest_block = plan.largest_block.max(program.block_words);
        let block = &mut plan.uniforms[start..];
        for (slot, supplier) in &program.uniforms {
            let mut write = |floats: &[f32]| slot.write(bytemuck::cast_slice(floats), block);
            match *supplier {
                Supplier::Clip => {
                    write((recording.clip_from_world(settings) * self.matrix).as_ref())
                }
                Supplier::Matrix => write(self.matrix.as_ref()),
                Supplier::Joints => write(self.joints.as_flattened()),
                Supplier::View => write(recording.matrix(settings.view).as_ref()),
                Supplier::Projection => write(recording.matrix(settings.projection).as_ref()),
                Supplier::Viewport => {
                    write(&[
                        viewport.x as f32,
                        viewport.y as f32,
                        viewport.width as f32,
                        viewport.height as f32,
                    ]);
                }
                Supplier::State(id) => {
                    let own = || self.own_uniforms.iter().find(|own| own.0 == slot.name);
                    let own = || {
                        own().map(|own| {
                            Value::Uniform(UniformType::Vec4, bytemuck::cast_slice(&own.1))
                        })
                    };
                    let mismatch = |given: &dyn std::fmt::Display| {
                        error!(
                            UniformType,
                            "it declares `{}` as {}, but is given a {given}", slot.name, slot.kind
                        )
                    };
                    match recording.binding(settings, id).or_else(own) {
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
