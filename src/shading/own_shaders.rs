//! The shaders of the draws that the planner adds: skies, a target's effects, copies, and the guard of buffers.

use crate::{frame::OwnShaders, resources::BuiltInShader, shader::Source};

macro_rules! shader {
    ($name:literal, $($file:literal),*) => {
        BuiltInShader {
            name: $name,
            source: Source::built_in(include_str!("screen.vert"), concat!($(include_str!($file)),*)),
        }
    };
}

pub static OWN_SHADERS: OwnShaders = OwnShaders {
    sky_blur: shader!(
        "sky's blur",
        "lighting/vectors.glsl",
        "lighting/srgb.glsl",
        "lighting/panorama.glsl",
        "sky/picture.glsl",
        "sky/blur.frag"
    ),
    background: shader!("background", "sky/picture.glsl", "sky/background.frag"),
    bloom: shader!("bloom", "lighting/srgb.glsl", "effects/source.glsl", "effects/bloom.frag"),
    develop: shader!(
        "tone mapping",
        "lighting/srgb.glsl",
        "lighting/tones.glsl",
        "effects/source.glsl",
        "effects/develop.frag"
    ),
    fxaa: shader!("FXAA", "lighting/srgb.glsl", "effects/source.glsl", "effects/fxaa.frag"),
    copy: shader!("copy", "copy/place.glsl", "copy/color.frag"),
    copy_depth: shader!("copy of depth", "copy/place.glsl", "copy/depth.frag"),
    copy_signed: shader!("copy of integers", "copy/place.glsl", "copy/signed.frag"),
    copy_unsigned: shader!("copy of unsigned integers", "copy/place.glsl", "copy/unsigned.frag"),
    guard: BuiltInShader {
        name: "guard",
        source: Source::built_in_compute(include_str!("guard.comp")),
    },
};
