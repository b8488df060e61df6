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
                concat!(include_str!("../srgb.glsl"), include_str!("lit.vert")),
                concat!(
                    $defines,
                    include_str!("../srgb.glsl"),
                    include_str!("../vectors.glsl"),
                    include_str!("lit.frag")
                ),
            )))
        }
    };
}

pub const BUILT_INS: [BuiltIn; 2] = [
    (PLAIN_MATERIAL, "kakan's material", shader!("")),
    (NORMAL_MAPPED_MATERIAL, "kakan's material with normals", shader!("#define LIT_NORMALS\n")),
];

const DAYLIGHT: abi::Light = abi::Light {
    struct_size: 0,
    flags: 0,
    sun: [-0.48, 0.8, 0.36],
    sun_color: [0.9, 0.84, 0.72],
    sky_color: [0.22, 0.27, 0.36],
    ground_color: [0.12, 0.1, 0.08],
};

fn bind_vectors(recorder: &mut Recorder, name: Handle, vectors: &[[f32; 4]]) -> Result<()> {
    recorder.bind(name, Some(Value::Uniform(UniformType::Vec4, bytemuck::cast_slice(vectors))))
}

fn flag_as_float(flags: u32, flag: u32) -> f32 {
    if flags & flag == 0 { 0.0 } else { 1.0 }
}

/// `tag` is that of the recorder's context.
pub fn set_light(recorder: &mut Recorder, tag: u16, light: Option<abi::Light>) -> Result<()> {
    let abi::Light { flags, sun, sun_color, sky_color, ground_color, .. } =
        light.unwrap_or(DAYLIGHT);
    let vectors = [sun, sun_color, sky_color, ground_color]
        .map(|[x, y, z]| [x, y, z, flag_as_float(flags, abi::LIGHT_LINEAR)]);
    bind_vectors(recorder, Names::standard(tag, Standard::Light), &vectors)
}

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
    if recorder.is_bound(name(Standard::Light)) { Ok(()) } else { set_light(recorder, tag, None) }
}
