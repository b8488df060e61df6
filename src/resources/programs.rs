//! One variant of a shader on a device, with its pipelines.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{
    Attachments, AttributeFormat, Capabilities, Device, Input, Names, Object, PipelineDesc,
    PipelineId, PipelineState, ProgramId, VertexLayout, numbers_of,
};
use crate::{
    abi,
    error::{Code, Error, Result, ensure, error},
    handle::Handle,
    shader::{
        INDEX_ATTRIBUTE, INSTANCE_ATTRIBUTES, JOINT_ATTRIBUTE, Numbers, SamplerShape, SamplerType,
        Source, StorageSlot, UniformBlock, UniformSlot, UniformType, Variant, color_numbers,
        lifting::LIFTED_ATTRIBUTE,
    },
};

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
    /// What turns a normal by the matrix that instances do not carry.
    NormalMatrix,
    Light(LightInput),
    /// -1 if the camera mirrors, so that triangles which face it are clockwise.
    Winding,
    /// 1 if the program's colour sampler is given a premultiplied copy of its texture.
    IsPremultiplied,
    /// `kakan_has_NAME`: 1 if the state gives the name with this id a vec4 or a texture.
    IsGiven(Handle),
    /// `kakan_linear_NAME`: 1 if the sampler at this index gives linear light, as from sRGB or floats.
    IsLinear(usize),
    /// `kakan_picture_NAME`: what there is to know of the texture at this place of [`Inputs::pictures`].
    Picture(usize),
    /// The state's `KAKAN_BLEND_` value.
    Blend,
    /// The state's uniform with this id.
    State(Handle),
}

/// The uniforms of the lighting model, which its GLSL describes.
#[derive(Clone, Copy)]
pub enum LightInput {
    Origin,
    Gaze,
    Colors,
    Daylight,
    SkyAxes,
    ShadowMap,
    Cascades,
    LampSlices,
    NearLamps,
}

impl LightInput {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "kakan_u_origin" => Self::Origin,
            "kakan_u_gaze" => Self::Gaze,
            "kakan_u_colors" => Self::Colors,
            "kakan_u_light" => Self::Daylight,
            "kakan_u_sky_axes" => Self::SkyAxes,
            "kakan_u_shadow_map" => Self::ShadowMap,
            "kakan_u_cascades" => Self::Cascades,
            "kakan_u_lamp_slices" => Self::LampSlices,
            "kakan_u_near_lamps" => Self::NearLamps,
            _ => return None,
        })
    }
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

/// A uniform block, which the state may give as a whole.
pub struct BlockInput {
    pub id: Handle,
    pub layout: UniformBlock,
    /// For each member that the program reads, its index in the layout and in [`Inputs::uniforms`].
    pub read: Vec<(usize, usize)>,
}

fn block_inputs(
    blocks: Vec<UniformBlock>,
    uniforms: &[UniformSlot],
    names: &Names,
) -> Result<Vec<BlockInput>> {
    let indices: FxHashMap<&str, usize> =
        uniforms.iter().map(|slot| slot.name.as_str()).zip(0..).collect();
    let input = |layout: UniformBlock| {
        let name = layout.name.as_str();
        ensure!(!indices.contains_key(name), Shader, "`{name}` names both a block and a uniform");
        let members = layout.members.iter().enumerate();
        let read =
            members.filter_map(|(at, member)| Some((at, *indices.get(member.slot.name.as_str())?)));
        Ok(BlockInput { id: names.intern(name)?, read: read.collect(), layout })
    };
    blocks.into_iter().map(input).collect()
}

/// What a program takes of a state and of each instance.
pub struct Inputs {
    pub uniforms: Vec<(UniformSlot, UniformSource)>,
    /// The values that uniforms have unless the state sets them, each with its index in `uniforms`.
    pub initialisers: Vec<(usize, Vec<u32>)>,
    pub blocks: Vec<BlockInput>,
    /// Its buffers and images, each with the id of its name.
    pub storage: Vec<(StorageSlot, Handle)>,
    pub samplers: Vec<(String, SamplerType, Handle)>,
    pub color_sampler: Option<ColorSampler>,
    /// A bit for each sampler that has a [`UniformSource::IsLinear`], and so takes linear light as well as sRGB.
    pub linear_samplers: u32,
    /// The indices of the samplers that have a [`UniformSource::Picture`]. They are colours, as for [`ColorSampler`].
    pub pictures: Vec<usize>,
    /// What it writes to each colour of the target.
    pub colors: [Numbers; abi::MAX_COLORS as usize],
    pub block_words: usize,
    /// The size of an instance up to the end of the job's values and its index, in vec4. Lifted uniforms come after
    /// that.
    pub instance_size: u32,
    /// Which vec4 of an instance has its index, if any does.
    pub index_at: Option<u32>,
    pub reads_vertex_index: bool,
}

pub struct Program {
    pub id: ProgramId,
    pub(super) attributes: Vec<(String, UniformType)>,
    pipelines: Vec<(PipelineState, Arc<VertexLayout>, Result<PipelineId>)>,
    pub inputs: Arc<Inputs>,
}

impl Program {
    pub(super) fn new(
        device: &mut dyn Device,
        names: &Names,
        source: &Source,
        variant: Variant,
    ) -> Result<Self> {
        let colors = color_numbers(source, variant);
        check_features(source, &colors, device.capabilities())?;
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
            let sampler_names: Vec<String> =
                interface.samplers.iter().map(|each| each.0.clone()).collect();
            let is_marked = |sampler: &str| {
                interface
                    .uniforms
                    .iter()
                    .any(|slot| slot.name.strip_prefix("kakan_linear_") == Some(sampler))
            };
            let linear_samplers = sampler_names
                .iter()
                .rev()
                .fold(0, |bits, name| bits << 1 | u32::from(is_marked(name)));
            let blocks = block_inputs(interface.blocks, &interface.uniforms, names)?;
            let mut given = source.initialisers().map_err(|error| source.locate(error))?;
            let slots = interface.uniforms.iter().enumerate();
            let initialisers =
                slots.filter_map(|(at, slot)| Some((at, given.remove(&slot.name)?))).collect();
            let mut pictures = Vec::new();
            let uniforms = interface.uniforms.into_iter().map(|slot| {
                let uniform_source = match slot.name.as_str() {
                    name if let Some(input) = LightInput::named(name) => {
                        UniformSource::Light(input)
                    }
                    name if let Some(given) = name.strip_prefix("kakan_has_") => {
                        UniformSource::IsGiven(names.intern(given)?)
                    }
                    name if let Some(sampler) = name.strip_prefix("kakan_linear_")
                        && let Some(index) =
                            sampler_names.iter().position(|each| each == sampler) =>
                    {
                        UniformSource::IsLinear(index)
                    }
                    name if let Some(sampler) = name.strip_prefix("kakan_picture_")
                        && let Some(index) =
                            sampler_names.iter().position(|each| each == sampler)
                        && pictures.len() < Names::TEXTURE_SLOTS =>
                    {
                        pictures.push(index);
                        UniformSource::Picture(pictures.len() - 1)
                    }
                    "kakan_u_blend" => UniformSource::Blend,
                    "kakan_u_clip" => UniformSource::Clip,
                    "kakan_u_matrix" => UniformSource::Matrix,
                    "kakan_u_joints" => UniformSource::Joints,
                    "kakan_u_normal_matrix" => UniformSource::NormalMatrix,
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
            // Without instancing there are no such attributes, and every instance has a value.
            let reads =
                |start: &str| interface.attributes.iter().any(|(name, _)| name.starts_with(start));
            let lacks_values = reads("kakan_i_place") && !reads("kakan_i_value");
            let values_end = if lacks_values { 3 } else { 3 + source.value_count() };
            let carries_index = source.carries_index(variant);
            let inputs = Arc::new(Inputs {
                initialisers,
                storage: (interface.storage.into_iter())
                    .map(|slot| names.intern(&slot.name).map(|id| (slot, id)))
                    .collect::<Result<_>>()?,
                blocks,
                uniforms: uniforms.collect::<Result<_>>()?,
                samplers: samplers.collect::<Result<_>>()?,
                color_sampler,
                linear_samplers,
                pictures,
                colors,
                block_words: interface.block_words,
                instance_size: values_end + u32::from(carries_index),
                index_at: carries_index.then_some(values_end),
                reads_vertex_index: source.reads_vertex_index(),
            });
            Ok(Self { id, attributes: interface.attributes, pipelines: Vec::new(), inputs })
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
        check_outputs(&self.inputs.colors, &state.attachments)?;
        let inputs = self
            .attributes
            .iter()
            .map(|(name, _)| input(name, layout, self.inputs.instance_size))
            .collect::<Result<_>>();
        let pipeline = inputs.and_then(|inputs| {
            let vertex_stride = layout.stride;
            device.create_pipeline(&PipelineDesc { program: self.id, state, inputs, vertex_stride })
        });
        let pipeline = cacheable(pipeline)?;
        self.pipelines.push((state, layout.clone(), pipeline.clone()));
        pipeline
    }

    pub(super) fn destroy(self, device: &mut dyn Device) {
        for pipeline in self.pipelines.into_iter().filter_map(|(.., pipeline)| pipeline.ok()) {
            device.destroy(Object::Pipeline(pipeline));
        }
        device.destroy(Object::Program(self.id));
    }
}

/// A GPU leaves anything at all in a colour that is given the wrong kind of number.
fn check_outputs(colors: &[Numbers], attachments: &Attachments) -> Result<()> {
    for (index, format) in attachments.colors.into_iter().flatten().enumerate() {
        ensure!(
            colors[index] == numbers_of(format),
            Attachment,
            "it writes {} to colour {index}, which is {format}",
            match colors[index] {
                Numbers::Float => "floats or nothing",
                Numbers::Signed => "signed integers",
                Numbers::Unsigned => "unsigned integers",
            }
        );
    }
    Ok(())
}

/// Refuses what the device lacks by its name, which the device's compiler would not give.
fn check_features(source: &Source, colors: &[Numbers], device: &Capabilities) -> Result<()> {
    let require = |what: &str, feature: &str, flag: u32| {
        ensure!(
            device.has(flag),
            Unsupported,
            "it has {what}, but this device lacks KAKAN_FEATURE_{feature}"
        );
        Ok(())
    };
    source.check_for(device.features)?;
    let words = source.needed_words();
    if !source.is_compute
        && words.contains("buffer")
        && let Some(slot) = source.storage().map_err(|error| source.locate(error))?.first()
    {
        require(
            &format!("the buffer `{}`", slot.name),
            "BUFFERS_IN_DRAWS",
            abi::FEATURE_BUFFERS_IN_DRAWS,
        )?;
    }
    for kind in SamplerType::all().filter(|kind| words.contains(kind.name())) {
        let what = format!("{} {kind}", if kind.numbers() == Numbers::Signed { "an" } else { "a" });
        if kind.numbers() != Numbers::Float {
            require(&what, "INTEGER_TEXTURES", abi::FEATURE_INTEGER_TEXTURES)?;
        }
        match kind.shape() {
            SamplerShape::Array => require(&what, "ARRAYS", abi::FEATURE_ARRAYS)?,
            SamplerShape::Volume => {
                require(&what, "VOLUME_TEXTURES", abi::FEATURE_VOLUME_TEXTURES)?
            }
            SamplerShape::Flat | SamplerShape::Cube => {}
        }
        if kind.is_shadow() {
            require(&what, "SHADOW_SAMPLERS", abi::FEATURE_SHADOW_SAMPLERS)?;
        }
    }
    for name in
        ["gl_InstanceID", "gl_InstanceIndex"].into_iter().filter(|name| words.contains(name))
    {
        require(name, "UNIFORM_BLOCKS", abi::FEATURE_UNIFORM_BLOCKS)?;
    }
    if !device.has(abi::FEATURE_UNIFORM_BLOCKS)
        && let Some(name) = source.needed_block()
    {
        require(
            &format!("the uniform block `{name}`"),
            "UNIFORM_BLOCKS",
            abi::FEATURE_UNIFORM_BLOCKS,
        )?;
    }
    if colors.iter().any(|&numbers| numbers != Numbers::Float) {
        require("an integer output", "INTEGER_TEXTURES", abi::FEATURE_INTEGER_TEXTURES)?;
    }
    Ok(())
}

/// Wraps an outcome that may be cached. A lack of memory may pass, so that is the outer error.
pub(super) fn cacheable<T>(outcome: Result<T>) -> Result<Result<T>> {
    match outcome {
        Err(error) if error.code() == Code::OutOfMemory => Err(error),
        outcome => Ok(outcome),
    }
}

fn input(name: &str, layout: &VertexLayout, first_lifted: u32) -> Result<Input> {
    let own = INSTANCE_ATTRIBUTES.iter().position(|known| *known == name).map(|index| index as u32);
    let lifted =
        || Some(first_lifted + u32::from(name.strip_prefix(LIFTED_ATTRIBUTE)?.parse::<u8>().ok()?));
    // A draw that is skinned lifts nothing.
    let first_joint = (name == JOINT_ATTRIBUTE).then_some(first_lifted);
    let index = (name == INDEX_ATTRIBUTE).then(|| first_lifted - 1);
    if let Some(index) = own.or(index).or(first_joint).or_else(lifted) {
        let offset = index * 16;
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
