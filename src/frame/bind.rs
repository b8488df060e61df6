//! Resolves one state and one piece of geometry into a draw: pipeline, uniforms and textures.

use glam::Mat4;

use super::{Draw, Instances, Pass, Plan, Recording, Settings, Value};
use crate::{
    abi::{self, Rect},
    error::{Result, ensure, error},
    handle::Handle,
    resources::{
        BuiltIn, Device, Geometry, PipelineState, Program, Store, Supplier, Topology, whole,
    },
    shader::{UniformType, Variant},
};

pub struct Request<'a> {
    pub recording: &'a Recording,
    pub settings: &'a Settings,
    pub pass: &'a Pass,
    /// The textures that have a copy from before this frame.
    pub previous: &'a [Handle],
    pub geometry: Source<'a>,
    /// Used unless the state has a shader.
    pub shader: &'static BuiltIn,
    /// Goes between the view and the instance.
    pub matrix: Mat4,
    pub own_uniforms: &'a [(&'static str, [f32; 4])],
}

pub enum Source<'a> {
    Mesh(Handle),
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
            Source::Mesh(mesh) => store.meshes.get(mesh)?,
            Source::Given(geometry) => geometry,
        };
        let target = whole(self.pass.size);
        let viewport = if options.viewport == Rect::default() { target } else { options.viewport };
        let scissor = intersect(intersect(target, viewport), options.scissor.unwrap_or(target));
        let Some(elements) = geometry.elements.filter(|_| scissor.width > 0 && scissor.height > 0)
        else {
            return Ok(None);
        };
        let (Rect { width, height, .. }, most) = (viewport, device.capabilities().max_texture_size);
        ensure!(
            width.max(height) <= most,
            Limit,
            "the viewport of {width}x{height} is over this device's limit of {most}"
        );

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
            writes_color: attachments.color.is_some(),
            draws_points: geometry.topology == Topology::Points,
            clip_depth: store.clip_depth,
        };
        let shader = match options.shader.non_null() {
            Some(shader) => store.shaders.get_mut(shader)?,
            None => store.built_ins.get(self.shader),
        };
        let bound = shader.program(device, &store.names, variant).and_then(|program| {
            let state =
                PipelineState { topology: geometry.topology, raster: options.raster, attachments };
            let pipeline = program.pipeline(device, &geometry.layout, state)?;
            let uniforms = self.add_uniforms(
                program,
                viewport,
                device.capabilities().uniform_alignment,
                plan,
            )?;
            let first = plan.textures.len();
            for (name, id) in &program.samplers {
                let Some(Value::Texture(used)) = self.recording.binding(self.settings, *id) else {
                    return Err(error!(
                        MissingTexture,
                        "it samples `{name}`, but the state gives that no texture"
                    ));
                };
                let texture = store.textures.get(used.texture)?;
                let is_copied =
                    used.previous_frame && self.previous.binary_search(&used.texture).is_ok();
                let copy = || {
                    texture.previous.ok_or_else(|| {
                        error!(OutOfMemory, "there is no room for the previous frame of `{name}`")
                    })
                };
                let (id, device) = (if is_copied { copy()? } else { texture.id }, device.capabilities());
                ensure!(
                    !texture.shape.lacks_wrap(used.sampling, device),
                    Unsupported,
                    "`{name}` wraps a texture whose sides are not powers of two, but this device lacks KAKAN_FEATURE_NPOT_WRAP"
                );
                ensure!(
                    device.has(abi::FEATURE_SEPARATE_SAMPLERS) || plan.textures[first..].iter().all(|other| other.0 != id || other.1 == used.sampling),
                    Unsupported,
                    "`{name}` samples a texture in a second way, but this device lacks KAKAN_FEATURE_SEPARATE_SAMPLERS"
                );
                plan.textures.push((id, used.sampling));
            }
            let (instances, textures) = (Instances { buffer: None, first: 0 }, first..plan.textures.len());
            let draw = Draw {
                pipeline,
                elements,
                instances,
                instance_count: 0,
                uniforms,
                textures,
                viewport,
                scissor,
            };
            Ok(Some((draw, program.instance_size)))
        });
        bound.map_err(|error| match options.shader.non_null() {
            Some(shader) => error.about(store.shaders.labelled(shader)),
            None => error.about(format_args!("the built-in {} shader", self.shader.name)),
        })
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
        ensure!(start < 1 << 28, Limit, "the frame's uniforms are over the limit of 1 GiB");
        plan.uniforms.resize(start + program.block_words, 0);
        let block = &mut plan.uniforms[start..];
        for (slot, supplier) in &program.uniforms {
            let mut write = |floats: &[f32]| slot.write(bytemuck::cast_slice(floats), block);
            match *supplier {
                Supplier::Clip => {
                    write((recording.clip_from_world(settings) * self.matrix).as_ref())
                }
                Supplier::Matrix => write(self.matrix.as_ref()),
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
