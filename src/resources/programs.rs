//! A shader's variants and their pipelines, each made when it is first needed and then kept.
//! Failures are kept too, so that a broken one is not compiled again in every frame; but not a lack
//! of memory, which may pass.

use std::sync::Arc;

use super::{
    AttributeFormat, Device, Input, Names, Object, PipelineDesc, PipelineId, PipelineState,
    ProgramId, VertexLayout,
};
use crate::{
    abi,
    error::{Code, Error, Result, ensure, error},
    handle::Handle,
    shader::{
        ALL_COMPONENTS, ClipDepth, INSTANCE_ATTRIBUTES, SamplerType, Source, UniformSlot,
        UniformType, Variant,
    },
};

/// What draws a visual whose state has no shader. It has no handle.
pub struct BuiltInShader {
    pub name: &'static str,
    pub source: Source,
}

/// Where a uniform's value comes from.
#[derive(Clone, Copy)]
pub enum UniformSource {
    /// Projection × view × the matrix that instances do not carry.
    Clip,
    /// The matrix that instances do not carry.
    Matrix,
    View,
    Projection,
    Viewport,
    /// The target's scale under dynamic resolution.
    Scale,
    /// How many of the pixels that the shader counts in go across one real pixel.
    PixelSize,
    Joints,
    /// The camera in its own space: a point, or a direction for a parallel projection.
    Eye,
    /// -1 if the camera mirrors, so that triangles which face it are clockwise.
    Winding,
    /// 1 if the program's colour sampler is given a premultiplied copy of its texture.
    IsPremultiplied,
    /// The state's uniform with this id.
    State(Handle),
}

/// A sampler that a built-in shader takes for a colour with straight alpha. The shader says so by
/// declaring the float `kakan_color_NAME`, or `kakan_blended_color_NAME` if that holds only while
/// the state blends by the source's alpha. The float is [`UniformSource::IsPremultiplied`].
#[derive(Clone, Copy)]
pub struct ColorSampler {
    pub id: Handle,
    pub needs_blending: bool,
}

impl ColorSampler {
    /// The sampler's name, and whether it needs blending, if a uniform marks one.
    fn marked_by(uniform: &str) -> Option<(&str, bool)> {
        let blended = uniform.strip_prefix("kakan_blended_color_").map(|name| (name, true));
        blended.or(uniform.strip_prefix("kakan_color_").map(|name| (name, false)))
    }
}

pub struct Program {
    id: ProgramId,
    attributes: Vec<(String, UniformType)>,
    pipelines: Vec<(PipelineState, Arc<VertexLayout>, Result<PipelineId>)>,
    pub uniforms: Vec<(UniformSlot, UniformSource)>,
    pub samplers: Vec<(String, SamplerType, Handle)>,
    pub color_sampler: Option<ColorSampler>,
    pub block_words: usize,
    /// The size of an instance, in vec4.
    pub instance_size: u32,
}

/// Something that a program wants of its mesh or state. The fields are as in `abi::ShaderVariable`.
#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub kind: u32,
    pub value_type: u32,
    pub count: u32,
}

pub struct Shader {
    label: String,
    source: Source,
    components: u32,
    programs: Vec<(Variant, Result<Program>)>,
}

impl Shader {
    pub fn new(label: &str, source: Source) -> Self {
        Self { label: label.into(), components: source.components(), source, programs: Vec::new() }
    }

    /// Checks that the shader compiles: with all components, and as each variant that `old` had.
    pub fn compiled(
        mut self,
        device: &mut dyn Device,
        names: &Names,
        clip_depth: ClipDepth,
        old: Option<&Self>,
    ) -> Result<Self> {
        let components = ALL_COMPONENTS;
        let full = Variant { components, colors: 1, draws_points: false, joints: 0, clip_depth };
        // What the old source never tested tells nothing of the meshes in use.
        let untested = old.map_or(0, |old| ALL_COMPONENTS & !old.components);
        let used = old.into_iter().flat_map(|old| &old.programs).filter(|each| each.1.is_ok());
        let mut variants = [full]
            .into_iter()
            .chain(used.map(|each| Variant { components: each.0.components | untested, ..each.0 }));
        match variants.try_for_each(|variant| self.program(device, names, variant).map(drop)) {
            Ok(()) => Ok(self),
            Err(error) => {
                self.destroy(device);
                Err(error)
            }
        }
    }

    pub fn program(
        &mut self,
        device: &mut dyn Device,
        names: &Names,
        wanted: Variant,
    ) -> Result<&mut Program> {
        let variant = Variant { components: wanted.components & self.components, ..wanted };
        let known = self.programs.iter().position(|known| known.0 == variant);
        let at = known.unwrap_or(self.programs.len());
        if known.is_none() {
            let program = cacheable(Program::new(device, names, &self.source, variant))?;
            if let Ok(program) = &program {
                device.label(Object::Program(program.id), &self.label);
            }
            self.programs.push((variant, program));
        }
        self.programs[at].1.as_mut().map_err(|error| error.clone())
    }

    pub fn program_of(&self, pipeline: PipelineId) -> Option<&Program> {
        let mut programs = self.programs.iter().filter_map(|(_, program)| program.as_ref().ok());
        programs.find(|program| {
            program.pipelines.iter().any(|each| matches!(each.2, Ok(id) if id == pipeline))
        })
    }

    /// The variables of the variant with all components, sorted by kind and then by name.
    pub fn variables(&self) -> Vec<Variable> {
        let Some((_, Ok(program))) = self.programs.first() else { return Vec::new() };
        let variable = |kind: u32, name: &String, value_type: u32, count: usize| Variable {
            name: name.clone(),
            kind,
            value_type,
            count: count as u32,
        };
        let attributes = program
            .attributes
            .iter()
            .map(|(name, kind)| variable(abi::VARIABLE_ATTRIBUTE, name, *kind as u32, 1));
        let uniforms = program.uniforms.iter().map(|(slot, _)| {
            variable(abi::VARIABLE_UNIFORM, &slot.name, slot.kind as u32, slot.count)
        });
        let samplers = program
            .samplers
            .iter()
            .map(|(name, kind, _)| variable(abi::VARIABLE_SAMPLER, name, *kind as u32, 1));
        let mut all: Vec<Variable> = attributes
            .chain(uniforms)
            .chain(samplers)
            .filter(|each| !each.name.starts_with("kakan_"))
            .collect();
        all.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        all
    }

    pub fn destroy(self, device: &mut dyn Device) {
        for program in self.programs.into_iter().filter_map(|(_, program)| program.ok()) {
            for (.., pipeline) in program.pipelines {
                if let Ok(pipeline) = pipeline {
                    device.destroy(Object::Pipeline(pipeline));
                }
            }
            device.destroy(Object::Program(program.id));
        }
    }
}

impl Program {
    fn new(
        device: &mut dyn Device,
        names: &Names,
        source: &Source,
        variant: Variant,
    ) -> Result<Self> {
        for (name, feature, flag) in [
            ("sampler2DShadow", "SHADOW_SAMPLERS", abi::FEATURE_SHADOW_SAMPLERS),
            ("sampler2DArray", "ARRAYS", abi::FEATURE_ARRAYS),
        ] {
            ensure!(
                device.capabilities().has(flag) || !source.needs(name),
                Unsupported,
                "it has a {name}, but this device lacks KAKAN_FEATURE_{feature}"
            );
        }
        let (id, interface) =
            device.create_program(source, variant).map_err(|error| source.locate(error))?;
        let limits = device.capabilities();
        let describe = || {
            let count = interface.attributes.len();
            let most = limits.max_attributes;
            ensure!(
                count <= most,
                Limit,
                "{count} attributes, the instance's included, are over this device's limit of {most}"
            );
            let count = interface.samplers.len();
            let most = limits.max_samplers;
            ensure!(
                count <= most,
                Limit,
                "{count} samplers are over this device's limit of {most}"
            );
            let marked =
                interface.uniforms.iter().find_map(|slot| ColorSampler::marked_by(&slot.name));
            let color_sampler = match marked {
                Some((name, needs_blending)) => {
                    Some(ColorSampler { id: names.intern(name)?, needs_blending })
                }
                None => None,
            };
            let uniforms = interface.uniforms.into_iter().map(|slot| {
                let uniform_source = match slot.name.as_str() {
                    "kakan_u_clip" => UniformSource::Clip,
                    "kakan_u_matrix" => UniformSource::Matrix,
                    "kakan_u_joints" => UniformSource::Joints,
                    "kakan_u_eye" => UniformSource::Eye,
                    "kakan_u_winding" => UniformSource::Winding,
                    "kakan_u_scale" => UniformSource::Scale,
                    "kakan_u_pixel_size" => UniformSource::PixelSize,
                    "kakan_view" => UniformSource::View,
                    "kakan_projection" => UniformSource::Projection,
                    "kakan_viewport" => UniformSource::Viewport,
                    name if ColorSampler::marked_by(name).is_some() => {
                        UniformSource::IsPremultiplied
                    }
                    name => UniformSource::State(names.intern(name)?),
                };
                Ok((slot, uniform_source))
            });
            let samplers = interface
                .samplers
                .into_iter()
                .map(|(name, kind)| names.intern(&name).map(|id| (name, kind, id)));
            Ok(Self {
                id,
                attributes: interface.attributes,
                pipelines: Vec::new(),
                uniforms: uniforms.collect::<Result<_>>()?,
                samplers: samplers.collect::<Result<_>>()?,
                color_sampler,
                block_words: interface.block_words,
                instance_size: 3 + source.value_count(),
            })
        };
        describe().inspect_err(|_: &Error| device.destroy(Object::Program(id)))
    }

    pub fn pipeline(
        &mut self,
        device: &mut dyn Device,
        layout: &Arc<VertexLayout>,
        state: PipelineState,
    ) -> Result<PipelineId> {
        if let Some((.., known)) =
            self.pipelines.iter().find(|known| known.0 == state && known.1 == *layout)
        {
            return known.clone();
        }
        let inputs =
            self.attributes.iter().map(|(name, _)| input(name, layout)).collect::<Result<_>>();
        let pipeline = inputs.and_then(|inputs| {
            let vertex_stride = layout.stride;
            device.create_pipeline(&PipelineDesc { program: self.id, state, inputs, vertex_stride })
        });
        let pipeline = cacheable(pipeline)?;
        self.pipelines.push((state, layout.clone(), pipeline.clone()));
        pipeline
    }
}

/// Wraps an outcome that may be cached. A lack of memory may pass, so that is the outer error.
fn cacheable<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if error.code() == Code::OutOfMemory => Err(error),
        outcome => Ok(outcome),
    }
}

fn input(name: &str, layout: &VertexLayout) -> Result<Input> {
    if let Some(index) = INSTANCE_ATTRIBUTES.iter().position(|known| *known == name) {
        let offset = index as u32 * 16;
        return Ok(Input { per_instance: true, format: AttributeFormat::Float4, offset });
    }
    if let Some(found) = layout.attributes.iter().find(|attribute| attribute.name == name) {
        return Ok(Input { per_instance: false, format: found.format, offset: found.offset });
    }
    let present: Vec<&str> = layout.attributes.iter().map(|each| each.name.as_str()).collect();
    Err(error!(
        MissingAttribute,
        "it reads attribute `{name}`, but the vertices have only {present:?}"
    ))
}
