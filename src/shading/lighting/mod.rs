//! The one lighting model, which kakan's own shaders and the host's share. `docs/lighting.md` is its manual.
//!
//! The include only marks a stage, and the model is put in when the stage is compiled. So a snapshot holds no
//! copy of it, and a later release is free to change the uniforms that it reads.

pub const INCLUDE: (&str, &str) = ("kakan/lighting.glsl", "#define KAKAN_LIGHTING 1\n");

pub const GLSL: &str = concat!(
    include_str!("vectors.glsl"),
    include_str!("srgb.glsl"),
    include_str!("daylight.glsl"),
    "#if defined(KAKAN_SHADES) && !defined(KAKAN_VERTEX_STAGE)\n",
    include_str!("brdf.glsl"),
    include_str!("tones.glsl"),
    include_str!("panorama.glsl"),
    include_str!("shadows.glsl"),
    include_str!("lamps.glsl"),
    include_str!("shade.glsl"),
    "#endif\n",
);
