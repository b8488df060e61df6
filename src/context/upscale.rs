//! Stretches one picture over another: a scaled target over its surface, and the other way round.

use glam::{Mat4, Vec2, Vec4};

use crate::{
    error::Result,
    features::text::GLYPH,
    frame::{Job, Recorder, TextureUse, Value, scaled},
    handle::{Handle, Kind},
    resources::{DepthTest, DepthWrite, Payload, whole},
    shader::Source,
    shading::BuiltIn,
};

pub const UPSCALE_SHADER: Handle = Handle::built_in(Kind::Shader, 7);

// The job's value is the far corner of what was drawn, and the middle of its last pixel.
static SOURCE: Source = Source::built_in(
    "attribute vec2 a_position; varying vec4 v_place;
     void main() {
         gl_Position = vec4(a_position.x * 2.0 - 1.0, 1.0 - a_position.y * 2.0, 0.0, 1.0);
         v_place = vec4(a_position * kakan_value().xy, kakan_value().zw);
     }",
    "uniform sampler2D u_texture; varying vec4 v_place;
     void main() { gl_FragColor = texture2D(u_texture, min(v_place.xy, v_place.zw)); }",
);

pub const BUILT_IN: BuiltIn =
    (UPSCALE_SHADER, "kakan's upscaling", || Ok(Payload::Shader(SOURCE.clone())));

/// The part of a texture of this size that a target of this scale has drawn, for [`record`].
pub fn drawn_part(size: (u32, u32), scale: f32) -> Vec4 {
    let drawn = scaled(whole(size), scale);
    let size = Vec2::new(size.0 as f32, size.1 as f32);
    let corner = Vec2::new(drawn.width as f32, drawn.height as f32);
    (corner / size, (corner - 0.5) / size).into()
}

pub const WHOLE: Vec4 = Vec4::ONE;

/// Adds the job to a new target. `sampler` is the id of `u_texture`.
pub fn record(
    recorder: &mut Recorder,
    sampler: Handle,
    source: TextureUse,
    part: Vec4,
) -> Result<()> {
    recorder.change(|options| {
        options.shader = UPSCALE_SHADER;
        options.raster.depth_test = DepthTest::Off;
        options.raster.depth_write = DepthWrite::Off;
    })?;
    recorder.bind(sampler, Some(Value::Texture(source)))?;
    recorder.add_job(Job {
        visual: GLYPH,
        transform: Mat4::IDENTITY,
        value: Some(part),
        more_values: &[],
        key: 0,
        extra: 0,
    })
}
