//! A shader's variants and their pipelines, each made when it is first needed and then kept.
//! Failures are kept too, so that a broken one is not compiled again in every frame.

use std::sync::Arc;

use super::{
    AttributeFormat, Device, Input, Names, Object, PipelineDesc, PipelineId, PipelineState,
    ProgramId, VertexLayout,
};
use crate::{
    error::{Error, Result, ensure, error},
    handle::Handle,
    shader::{INSTANCE_ATTRIBUTES, Source, UniformSlot, Variant},
};

/// A shader that comes with kakan.
pub struct BuiltIn {
    pub name: &'static str,
    pub source: Source,
}

/// Where a uniform's value comes from.
#[derive(Clone, Copy)]
pub enum Supplier {
    /// Projection × view × the matrix that instances do not carry.
    Clip,
    /// The matrix that instances do not carry.
    Matrix,
    View,
    Projection,
    Viewport,
    /// The state, under this id.
    State(Handle),
}

pub struct Program {
    id: ProgramId,
    attributes: Vec<String>,
    pipelines: Vec<(PipelineState, Arc<VertexLayout>, Result<PipelineId>)>,
    pub uniforms: Vec<(UniformSlot, Supplier)>,
    pub samplers: Vec<(String, Handle)>,
    pub block_words: usize,
    /// The size of an instance, in vec4.
    pub instance_size: u32,
}

pub struct Shader {
    source: Source,
    components: u32,
    programs: Vec<(Variant, Result<Program>)>,
}

impl Shader {
    pub fn new(source: Source) -> Self {
        Self { components: source.components(), source, programs: Vec::new() }
    }

    pub fn program(
        &mut self,
        device: &mut dyn Device,
        names: &Names,
        wanted: Variant,
    ) -> Result<&mut Program> {
        let variant = Variant { components: wanted.components & self.components, ..wanted };
        let at = self.programs.iter().position(|known| known.0 == variant).unwrap_or_else(|| {
            self.programs.push((variant, Program::new(device, names, &self.source, variant)));
            self.programs.len() - 1
        });
        self.programs[at].1.as_mut().map_err(|error| error.clone())
    }

    pub fn destroy(self, device: &mut dyn Device) {
        for program in self.programs.into_iter().filter_map(|(_, program)| program.ok()) {
            for pipeline in program.pipelines.into_iter().filter_map(|(.., pipeline)| pipeline.ok())
            {
                device.destroy(Object::Pipeline(pipeline));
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
        let (id, interface) = device.create_program(source, variant)?;
        let limits = device.capabilities();
        let describe = || {
            let (count, most) = (interface.attributes.len(), limits.max_attributes);
            ensure!(
                count <= most,
                Limit,
                "{count} attributes, the instance's included, are over this device's limit of {most}"
            );
            let (count, most) = (interface.samplers.len(), limits.max_samplers);
            ensure!(
                count <= most,
                Limit,
                "{count} samplers are over this device's limit of {most}"
            );
            let uniforms = interface.uniforms.into_iter().map(|slot| {
                let supplier = match slot.name.as_str() {
                    "kakan_u_clip" => Supplier::Clip,
                    "kakan_u_matrix" => Supplier::Matrix,
                    "kakan_view" => Supplier::View,
                    "kakan_projection" => Supplier::Projection,
                    "kakan_viewport" => Supplier::Viewport,
                    name => Supplier::State(names.intern(name)?),
                };
                Ok((slot, supplier))
            });
            let samplers =
                interface.samplers.into_iter().map(|name| names.intern(&name).map(|id| (name, id)));
            Ok(Self {
                id,
                attributes: interface.attributes,
                pipelines: Vec::new(),
                uniforms: uniforms.collect::<Result<_>>()?,
                samplers: samplers.collect::<Result<_>>()?,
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
        let inputs = self.attributes.iter().map(|name| input(name, layout)).collect::<Result<_>>();
        let pipeline = inputs.and_then(|inputs| {
            let (vertex_stride, instance_stride) = (layout.stride, self.instance_size * 16);
            device.create_pipeline(&PipelineDesc {
                program: self.id,
                state,
                inputs,
                vertex_stride,
                instance_stride,
            })
        });
        self.pipelines.push((state, layout.clone(), pipeline.clone()));
        pipeline
    }
}

fn input(name: &str, layout: &VertexLayout) -> Result<Input> {
    if let Some(index) = INSTANCE_ATTRIBUTES.iter().position(|known| *known == name) {
        return Ok(Input {
            per_instance: true,
            format: AttributeFormat::Float4,
            offset: index as u32 * 16,
        });
    }
    match layout.attributes.iter().find(|attribute| attribute.name == name) {
        Some(found) => {
            Ok(Input { per_instance: false, format: found.format, offset: found.offset })
        }
        None => {
            let present: Vec<&str> =
                layout.attributes.iter().map(|each| each.name.as_str()).collect();
            Err(error!(
                MissingAttribute,
                "it reads attribute `{name}`, but the vertices have only {present:?}"
            ))
        }
    }
}
