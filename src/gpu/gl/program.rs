//! Programs. Each has a GL program for every [`Flavor`] that its draws have needed.

use glow::HasContext;

use super::{bound::StateCache, buffer::STORAGE_PADDING, features::Functions};
use crate::{
    error::{Code, Result, error},
    shader::{
        BlockMember, Dialect, Flavor, InstanceSource, Interface, SamplerType, Source, Stage,
        StorageKind, StorageSlot, UniformBlock, UniformSlot, UniformType, Variant, compile_error,
        hidden_block, link_error, restore_names, translate,
    },
};

const INDEX: &str = "kakan_i_index";
const INSTANCES: &str = "kakan_u_instances";
const HEIGHT: &str = "kakan_u_height";
/// More instances than this in a draw save next to nothing, and make the repeated meshes large.
const MAX_BATCH: u32 = 64;

/// A [`Flavor`], in a form that is cheap to compare.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key {
    pub batch: u32,
    pub is_bottom_up: bool,
    /// A bit for each sampler of the interface.
    pub bottom_up_samplers: u32,
}

pub struct Linked {
    pub raw: glow::Program,
    /// The location of each attribute of the interface.
    pub attributes: Vec<Option<u32>>,
    pub index: Option<u32>,
    pub instances: Option<glow::UniformLocation>,
    height: Option<(glow::UniformLocation, u32)>,
    /// Each uniform's location, and its type in GL.
    uniforms: Vec<(Option<glow::UniformLocation>, u32)>,
    /// The values that its uniforms have now.
    block: Vec<u32>,
}

pub struct Program {
    source: Source,
    variant: Variant,
    /// Whether its `sampler2D` stands for a `sampler2DMS`.
    fetches_samples: bool,
    pub interface: Interface,
    /// The most instances that fit in its uniforms, or 0 if instances are attributes.
    pub batch: u32,
    /// How many vec4 of each instance it reads.
    pub instance_size: u32,
    linked: Vec<(Key, Result<Linked>)>,
}

/// An active variable's name in GL, and in the host's source.
fn names(name: &str) -> (String, String) {
    let name = name.strip_suffix("[0]").unwrap_or(name);
    (name.to_owned(), restore_names(name))
}

/// The program must be of the current context.
fn active_attributes(gl: &Functions, program: glow::Program) -> Vec<glow::ActiveAttribute> {
    // SAFETY: the caller's promise.
    unsafe {
        let all = 0..gl.get_active_attributes(program);
        all.filter_map(|index| gl.get_active_attribute(program, index)).collect()
    }
}

/// The program must be of the current context.
fn active_uniforms(gl: &Functions, program: glow::Program) -> Vec<glow::ActiveUniform> {
    // SAFETY: the caller's promise.
    unsafe {
        let all = 0..gl.get_active_uniforms(program);
        all.filter_map(|index| gl.get_active_uniform(program, index)).collect()
    }
}

/// A desktop shader that ES refuses is tried again with the desktop's conversions, if the device has those. They
/// are not there from the start, since they come with more built-in names, which a shader may have taken.
fn compile(
    gl: &Functions,
    source: &Source,
    variant: Variant,
    flavor: &Flavor,
    fetches_samples: bool,
) -> Result<glow::Program> {
    match compile_as(gl, source, variant, flavor, fetches_samples) {
        Err(error)
            if (error.code(), flavor.dialect) == (Code::Shader, Dialect::Es300)
                && gl.supported_extensions().contains(Flavor::IMPLICIT_CONVERSIONS)
                && source.is_for_desktop() =>
        {
            let flavor = Flavor { converts_implicitly: true, ..flavor.clone() };
            compile_as(gl, source, variant, &flavor, fetches_samples)
        }
        outcome => outcome,
    }
}

fn compile_as(
    gl: &Functions,
    source: &Source,
    variant: Variant,
    flavor: &Flavor,
    fetches_samples: bool,
) -> Result<glow::Program> {
    let stages = [(Stage::Vertex, glow::VERTEX_SHADER), (Stage::Fragment, glow::FRAGMENT_SHADER)];
    let stages =
        if source.is_compute { &[(Stage::Vertex, glow::COMPUTE_SHADER)] } else { &stages[..] };
    let failure = |cause: String| error!(Driver, "GL cannot make a program: {cause}");
    // SAFETY: the context is current. A shader that is attached is deleted with its program.
    unsafe {
        let program = gl.create_program().map_err(failure)?;
        let build = || {
            for &(stage, kind) in stages {
                let mut text = translate(source, stage, variant, flavor)?;
                if fetches_samples {
                    text = text.replace("uniform sampler2D ", "uniform sampler2DMS ");
                }
                let shader = gl.create_shader(kind).map_err(failure)?;
                gl.attach_shader(program, shader);
                gl.shader_source(shader, &text);
                gl.compile_shader(shader);
                let log =
                    (!gl.get_shader_compile_status(shader)).then(|| gl.get_shader_info_log(shader));
                gl.delete_shader(shader);
                if let Some(log) = log {
                    return Err(compile_error(stage, &log));
                }
            }
            gl.link_program(program);
            // Old desktop drivers draw nothing unless attribute 0 is an array of the mesh's own.
            let own: Vec<String> = active_attributes(gl, program)
                .into_iter()
                .map(|each| each.name)
                .filter(|name| !name.starts_with("kakan_i_") && !name.starts_with("gl_"))
                .collect();
            if gl.features.is_compatibility
                && gl.get_program_link_status(program)
                && !own.is_empty()
                && own.iter().all(|name| gl.get_attrib_location(program, name) != Some(0))
            {
                gl.bind_attrib_location(program, 0, &own[0]);
                gl.link_program(program);
            }
            if gl.get_program_link_status(program) {
                Ok(program)
            } else {
                Err(link_error(&gl.get_program_info_log(program)))
            }
        };
        build().inspect_err(|_| gl.delete_program(program))
    }
}

fn uniform_type(kind: u32) -> Option<UniformType> {
    Some(match kind {
        glow::FLOAT => UniformType::Float,
        glow::FLOAT_VEC2 => UniformType::Vec2,
        glow::FLOAT_VEC3 => UniformType::Vec3,
        glow::FLOAT_VEC4 => UniformType::Vec4,
        glow::INT | glow::UNSIGNED_INT | glow::BOOL => UniformType::Int,
        glow::INT_VEC2 | glow::UNSIGNED_INT_VEC2 | glow::BOOL_VEC2 => UniformType::Ivec2,
        glow::INT_VEC3 | glow::UNSIGNED_INT_VEC3 | glow::BOOL_VEC3 => UniformType::Ivec3,
        glow::INT_VEC4 | glow::UNSIGNED_INT_VEC4 | glow::BOOL_VEC4 => UniformType::Ivec4,
        glow::FLOAT_MAT2 => UniformType::Mat2,
        glow::FLOAT_MAT3 => UniformType::Mat3,
        glow::FLOAT_MAT4 => UniformType::Mat4,
        _ => return None,
    })
}

/// The type that a plain value is set as, and how many columns it has.
fn value_type(kind: u32) -> Option<(UniformType, usize)> {
    Some(match kind {
        glow::FLOAT_MAT2x3 => (UniformType::Vec3, 2),
        glow::FLOAT_MAT2x4 => (UniformType::Vec4, 2),
        glow::FLOAT_MAT3x2 => (UniformType::Vec2, 3),
        glow::FLOAT_MAT3x4 => (UniformType::Vec4, 3),
        glow::FLOAT_MAT4x2 => (UniformType::Vec2, 4),
        glow::FLOAT_MAT4x3 => (UniformType::Vec3, 4),
        _ => uniform_type(kind).map(|kind| (kind, kind.shape().0))?,
    })
}

/// The uniform blocks of a program that is of the current context, and has a modern dialect.
fn blocks(gl: &Functions, program: glow::Program) -> Result<Vec<UniformBlock>> {
    // SAFETY: the caller's promise. Each index is below the count that GL has given.
    unsafe {
        let count = gl.get_program_parameter_i32(program, glow::ACTIVE_UNIFORM_BLOCKS) as u32;
        let names_of_blocks =
            (0..count).map(|index| gl.get_active_uniform_block_name(program, index));
        let mut blocks: Vec<UniformBlock> = names_of_blocks
            .map(|name| UniformBlock { name: restore_names(&name), members: Vec::new() })
            .collect();
        for index in 0..if count == 0 { 0 } else { gl.get_active_uniforms(program) } {
            let number = |what| gl.get_active_uniforms_parameter(program, &[index], what)[0];
            let block = blocks.get_mut(number(glow::UNIFORM_BLOCK_INDEX) as usize);
            let Some((block, each)) = block.zip(gl.get_active_uniform(program, index)) else {
                continue;
            };
            let (_, name) = names(&each.name);
            let (kind, columns) = value_type(each.utype).ok_or_else(|| {
                error!(Shader, "uniform `{name}` is of a type that GLSL 3.30 lacks")
            })?;
            let [offset, element_stride, column_stride] =
                [glow::UNIFORM_OFFSET, glow::UNIFORM_ARRAY_STRIDE, glow::UNIFORM_MATRIX_STRIDE]
                    .map(|what| number(what).max(0) as usize / 4);
            let count = each.size as usize * columns / kind.shape().0;
            let slot = UniformSlot { name, kind, count, offset, element_stride, column_stride };
            let is_row_major = columns > 1 && number(glow::UNIFORM_IS_ROW_MAJOR) != 0;
            block.members.push(BlockMember { slot, columns, is_row_major });
        }
        Ok(blocks)
    }
}

fn sampler_type(kind: u32) -> Option<SamplerType> {
    Some(match kind {
        glow::SAMPLER_2D => SamplerType::Flat,
        glow::SAMPLER_CUBE => SamplerType::Cube,
        glow::SAMPLER_2D_ARRAY => SamplerType::Array,
        glow::SAMPLER_2D_SHADOW => SamplerType::FlatShadow,
        glow::SAMPLER_CUBE_SHADOW => SamplerType::CubeShadow,
        glow::SAMPLER_2D_ARRAY_SHADOW => SamplerType::ArrayShadow,
        glow::SAMPLER_3D => SamplerType::Volume,
        glow::UNSIGNED_INT_SAMPLER_2D => SamplerType::FlatUnsigned,
        glow::UNSIGNED_INT_SAMPLER_CUBE => SamplerType::CubeUnsigned,
        glow::UNSIGNED_INT_SAMPLER_2D_ARRAY => SamplerType::ArrayUnsigned,
        glow::UNSIGNED_INT_SAMPLER_3D => SamplerType::VolumeUnsigned,
        glow::INT_SAMPLER_2D => SamplerType::FlatSigned,
        glow::INT_SAMPLER_CUBE => SamplerType::CubeSigned,
        glow::INT_SAMPLER_2D_ARRAY => SamplerType::ArraySigned,
        glow::INT_SAMPLER_3D => SamplerType::VolumeSigned,
        _ => return None,
    })
}

/// The slot with its size, if it is a buffer that the program has.
fn used_buffer(gl: &Functions, program: glow::Program, slot: StorageSlot) -> Option<StorageSlot> {
    if slot.is_image() || !gl.features.has_compute {
        return None;
    }
    let mut size = 0;
    // SAFETY: the program is of the current context, which has storage buffers. The property has one value.
    unsafe {
        let index = gl.get_shader_storage_block_index(program, &slot.name)?;
        gl.get_resource?(
            program.0.get(),
            glow::SHADER_STORAGE_BLOCK,
            index,
            1,
            &glow::BUFFER_DATA_SIZE,
            1,
            std::ptr::null_mut(),
            &mut size,
        );
    }
    // A driver may round the size up. Buffers are padded as far, so one of the size before rounding is safe.
    let size = u64::from(size as u32);
    let rounding =
        if size.is_multiple_of(STORAGE_PADDING as u64) { STORAGE_PADDING as u64 - 4 } else { 0 };
    let kind = StorageKind::Buffer { least_size: size.saturating_sub(rounding) };
    Some(StorageSlot { kind, ..slot })
}

/// The block is packed with no gaps, as `glUniform` wants its arrays.
/// `declared` are the source's buffers and images.
fn reflect(
    gl: &Functions,
    program: glow::Program,
    declared: Vec<StorageSlot>,
    fetches_samples: bool,
) -> Result<Interface> {
    if gl.features.dialect.is_modern()
        && let Some(block) = blocks(gl, program)?.first()
    {
        return Err(hidden_block(&block.name));
    }
    let mut interface = Interface::default();
    for each in active_attributes(gl, program) {
        let name = restore_names(&each.name);
        let kind = uniform_type(each.atype).filter(|&kind| kind as u8 <= UniformType::Vec4 as u8);
        if !name.starts_with("gl_") && name != INDEX {
            let kind = kind.ok_or_else(|| {
                error!(Shader, "attribute `{name}` must be a float or a vector of floats")
            })?;
            interface.attributes.push((name, kind));
        }
    }
    for each in active_uniforms(gl, program) {
        let (_, name) = names(&each.name);
        let count = each.size as usize;
        match value_type(each.utype) {
            _ if name == INSTANCES || name.starts_with("gl_") => {}
            None if let Some(image) =
                declared.iter().find(|each| each.is_image() && each.name == name) =>
            {
                interface.storage.push(image.clone())
            }
            Some((kind, columns)) => {
                let count = count * columns / kind.shape().0;
                let element_stride = kind.words();
                interface.uniforms.push(UniformSlot {
                    name,
                    kind,
                    count,
                    offset: interface.block_words,
                    element_stride,
                    column_stride: kind.shape().1,
                });
                interface.block_words += count * element_stride;
            }
            None if fetches_samples => interface.samplers.push((name, SamplerType::Flat)),
            None => {
                let unusable = || {
                    error!(
                        Shader,
                        "uniform `{name}` must be of a plain type, or a single one of {}",
                        SamplerType::NAMES.join(", ")
                    )
                };
                let kind = sampler_type(each.utype).filter(|_| count == 1).ok_or_else(unusable)?;
                interface.samplers.push((name, kind));
            }
        }
    }
    interface
        .storage
        .extend(declared.into_iter().filter_map(|slot| used_buffer(gl, program, slot)));
    Ok(interface)
}

impl Linked {
    fn new(
        gl: &Functions,
        bound: &mut StateCache,
        raw: glow::Program,
        interface: &Interface,
    ) -> Self {
        // SAFETY: the context is current, and the program is linked.
        unsafe {
            let attributes = active_attributes(gl, raw);
            let uniforms = active_uniforms(gl, raw);
            let known = attributes
                .iter()
                .map(|each| &each.name)
                .chain(uniforms.iter().map(|each| &each.name));
            let known: Vec<(String, String)> = known.map(|name| names(name)).collect();
            let type_of = |name: &str| {
                let mut typed = known[attributes.len()..].iter().zip(&uniforms);
                typed.find(|(names, _)| names.1 == name).map_or(0, |(_, each)| each.utype)
            };
            let in_gl =
                |name: &str| known.iter().find(|each| each.1 == name).map(|each| each.0.as_str());
            let attribute = |name: &str| gl.get_attrib_location(raw, in_gl(name)?);
            let uniform = |name: &str| gl.get_uniform_location(raw, in_gl(name)?);
            bound.program(gl, raw);
            for (unit, (name, _)) in (0..).zip(&interface.samplers) {
                gl.uniform_1_i32(uniform(name).as_ref(), unit);
            }
            Self {
                raw,
                attributes: interface.attributes.iter().map(|(name, _)| attribute(name)).collect(),
                index: attribute(INDEX),
                instances: uniform(INSTANCES),
                height: uniform(HEIGHT).map(|location| (location, 0)),
                uniforms: interface
                    .uniforms
                    .iter()
                    .map(|slot| (uniform(&slot.name), type_of(&slot.name)))
                    .collect(),
                block: vec![0; interface.block_words],
            }
        }
    }

    /// Sets the uniforms that differ. The program is in use, and the target has this height.
    pub fn set_uniforms(
        &mut self,
        gl: &Functions,
        interface: &Interface,
        block: &[u32],
        height: u32,
    ) {
        for (slot, (location, gl_type)) in interface.uniforms.iter().zip(&self.uniforms) {
            let range = slot.offset..slot.offset + slot.count * slot.element_stride;
            let words = &block[range.clone()];
            let held = &mut self.block[range];
            let at = location.as_ref();
            if words == held {
                continue;
            }
            held.copy_from_slice(words);
            let floats = bytemuck::cast_slice(words);
            let ints = bytemuck::cast_slice(words);
            // SAFETY: the context is current, and the uniform is of this type and length.
            unsafe {
                match (slot.kind, *gl_type) {
                    (_, glow::FLOAT_MAT2x3) => gl.uniform_matrix_2x3_f32_slice(at, false, floats),
                    (_, glow::FLOAT_MAT2x4) => gl.uniform_matrix_2x4_f32_slice(at, false, floats),
                    (_, glow::FLOAT_MAT3x2) => gl.uniform_matrix_3x2_f32_slice(at, false, floats),
                    (_, glow::FLOAT_MAT3x4) => gl.uniform_matrix_3x4_f32_slice(at, false, floats),
                    (_, glow::FLOAT_MAT4x2) => gl.uniform_matrix_4x2_f32_slice(at, false, floats),
                    (_, glow::FLOAT_MAT4x3) => gl.uniform_matrix_4x3_f32_slice(at, false, floats),
                    (UniformType::Float, _) => gl.uniform_1_f32_slice(at, floats),
                    (UniformType::Vec2, _) => gl.uniform_2_f32_slice(at, floats),
                    (UniformType::Vec3, _) => gl.uniform_3_f32_slice(at, floats),
                    (UniformType::Vec4, _) => gl.uniform_4_f32_slice(at, floats),
                    (_, glow::UNSIGNED_INT) => gl.uniform_1_u32_slice(at, words),
                    (_, glow::UNSIGNED_INT_VEC2) => gl.uniform_2_u32_slice(at, words),
                    (_, glow::UNSIGNED_INT_VEC3) => gl.uniform_3_u32_slice(at, words),
                    (_, glow::UNSIGNED_INT_VEC4) => gl.uniform_4_u32_slice(at, words),
                    (UniformType::Int, _) => gl.uniform_1_i32_slice(at, ints),
                    (UniformType::Ivec2, _) => gl.uniform_2_i32_slice(at, ints),
                    (UniformType::Ivec3, _) => gl.uniform_3_i32_slice(at, ints),
                    (UniformType::Ivec4, _) => gl.uniform_4_i32_slice(at, ints),
                    (UniformType::Mat2, _) => gl.uniform_matrix_2_f32_slice(at, false, floats),
                    (UniformType::Mat3, _) => gl.uniform_matrix_3_f32_slice(at, false, floats),
                    (UniformType::Mat4, _) => gl.uniform_matrix_4_f32_slice(at, false, floats),
                }
            }
        }
        if let Some((location, held)) = &mut self.height
            && *held != height
        {
            *held = height;
            // SAFETY: the context is current, and the uniform is a float.
            unsafe { gl.uniform_1_f32(Some(location), height as f32) };
        }
    }
}

impl Program {
    pub fn new(
        gl: &Functions,
        bound: &mut StateCache,
        source: &Source,
        variant: Variant,
        fetches_samples: bool,
    ) -> Result<Self> {
        let instance_size = 3 + source.value_count() + u32::from(source.carries_index(variant));
        // Half the uniforms are left for the host's own. If those need more, the batch shrinks.
        let room = if variant.skinning != crate::shader::Skinning::Off {
            1
        } else {
            gl.features.vertex_uniform_vectors / 2 / instance_size
        };
        let mut flavor =
            Flavor { clip_depth: gl.features.clip_depth, ..Flavor::of(gl.features.dialect) };
        let takes_merged = !source.is_compute && variant.instances == InstanceSource::Merged;
        flavor.batch =
            if gl.features.uses_instancing || !takes_merged { 0 } else { room.clamp(1, MAX_BATCH) };
        let declared =
            if flavor.dialect.is_modern() { source.named_storage()? } else { Vec::new() };
        let forms = if flavor.dialect.is_modern() { source.block_forms()? } else { None };
        let mut layouts = Vec::new();
        if let Some(forms) = &forms {
            let flavor = Flavor { batch: flavor.batch.min(1), ..flavor.clone() };
            let raw = compile(gl, &forms.laid_out, variant, &flavor, fetches_samples)?;
            let found = blocks(gl, raw);
            // SAFETY: the context is current, and nothing else has the program.
            unsafe { gl.delete_program(raw) };
            layouts = found?;
        }
        let source = forms.as_ref().map_or(source, |forms| &forms.plain);
        let raw = loop {
            match compile(gl, source, variant, &flavor, fetches_samples) {
                Err(_) if flavor.batch > 1 => flavor.batch = (flavor.batch / 4).max(1),
                other => break other?,
            }
        };
        // SAFETY: the context is current.
        let interface = reflect(gl, raw, declared, fetches_samples)
            .inspect_err(|_| unsafe { gl.delete_program(raw) })?;
        let interface = Interface { blocks: layouts, ..interface };
        let key = Key { batch: flavor.batch, is_bottom_up: false, bottom_up_samplers: 0 };
        let linked = vec![(key, Ok(Linked::new(gl, bound, raw, &interface)))];
        Ok(Self {
            source: source.clone(),
            variant,
            fetches_samples,
            interface,
            batch: flavor.batch,
            instance_size,
            linked,
        })
    }

    pub fn linked(
        &mut self,
        gl: &Functions,
        bound: &mut StateCache,
        key: Key,
    ) -> Result<(&mut Linked, &Interface)> {
        let at = self.linked.iter().position(|known| known.0 == key).unwrap_or_else(|| {
            let samplers = (0..)
                .zip(&self.interface.samplers)
                .filter(|(bit, _)| key.bottom_up_samplers >> bit & 1 == 1);
            let bottom_up_samplers = samplers.map(|(_, (name, _))| name.clone()).collect();
            let flavor = Flavor {
                dialect: gl.features.dialect,
                batch: key.batch,
                is_bottom_up: key.is_bottom_up,
                bottom_up_samplers,
                clip_depth: gl.features.clip_depth,
                converts_implicitly: false,
            };
            let raw = compile(gl, &self.source, self.variant, &flavor, self.fetches_samples);
            self.linked.push((key, raw.map(|raw| Linked::new(gl, bound, raw, &self.interface))));
            self.linked.len() - 1
        });
        Ok((self.linked[at].1.as_mut().map_err(|error| error.clone())?, &self.interface))
    }

    /// The GL program that was linked first.
    pub fn raw(&self) -> Option<glow::Program> {
        self.linked.first()?.1.as_ref().ok().map(|linked| linked.raw)
    }

    pub fn delete(self, gl: &Functions) {
        for linked in self.linked.into_iter().filter_map(|(_, linked)| linked.ok()) {
            // SAFETY: the context is current.
            unsafe { gl.delete_program(linked.raw) };
        }
    }
}
