//! The lit material: a built-in shader, and the uniforms that a state gives it. Like all recording
//! calls, these only copy values and do no floating-point arithmetic.

use crate::{
    abi,
    error::Result,
    frame::{Recorder, TextureUse, Value},
    handle::{Handle, Kind},
    resources::{Names, Payload, Standard},
    shader::{Source, UniformType},
    shading::BuiltIn,
};

const PLAIN_MATERIAL: Handle = Handle::built_in(Kind::Shader, 8);
const NORMAL_MAPPED_MATERIAL: Handle = Handle::built_in(Kind::Shader, 9);

macro_rules! shader {
    ($defines:literal) => {
        || {
            Ok(Payload::Shader(Source::built_in(
                include_str!("lit.vert"),
                concat!($defines, include_str!("lit.frag")),
            )))
        }
    };
}

pub const BUILT_INS: [BuiltIn; 2] = [
    (PLAIN_MATERIAL, "kakan's material", shader!("")),
    (NORMAL_MAPPED_MATERIAL, "kakan's material with normals", shader!("#define LIT_NORMALS\n")),
];

fn bind_vectors(recorder: &mut Recorder, name: Handle, vectors: &[[f32; 4]]) -> Result<()> {
    recorder.bind(name, Some(Value::Uniform(UniformType::Vec4, bytemuck::cast_slice(vectors))))
}

fn flag_as_float(flags: u32, flag: u32) -> f32 {
    if flags & flag == 0 { 0.0 } else { 1.0 }
}

/// `tag` is that of the recorder's context.
pub fn set_material(recorder: &mut Recorder, tag: u16, material: abi::Material) -> Result<()> {
    let abi::Material { flags, metalness, roughness, subsurface, texture, normals, .. } = material;
    let name = |which: Standard| Names::standard(tag, which);
    recorder.change(|options| {
        options.shader = if normals.id == 0 { PLAIN_MATERIAL } else { NORMAL_MAPPED_MATERIAL }
    })?;
    let signed_normals = flag_as_float(flags, abi::MATERIAL_SIGNED_NORMALS);
    let values = [metalness, roughness, subsurface, signed_normals];
    bind_vectors(recorder, name(Standard::Material), &[values])?;
    for (which, texture) in [(Standard::Texture, texture), (Standard::NormalMap, normals)] {
        let texture = Handle(texture.id).non_null().map(TextureUse::repeating);
        recorder.bind(name(which), texture.map(Value::Texture))?;
    }
    Ok(())
}
