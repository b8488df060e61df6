//! Stretches what a scaled target drew over its surface.

use glam::{Mat4, Vec2};

use super::built_in::{GLYPH, Recipe, UPSCALE_SHADER};
use crate::{
    error::Result,
    frame::{Job, Recorder, TextureUse, Value, scaled},
    handle::Handle,
    resources::{DepthTest, DepthWrite, Filter, Payload, Sampling, whole},
    shader::Source,
};

// The value is the far corner of what was drawn, and the middle of its last pixel.
static SOURCE: Source = Source::built_in(
    "attribute vec2 a_position; varying vec4 v_place;
     void main() {
         gl_Position = vec4(a_position.x * 2.0 - 1.0, 1.0 - a_position.y * 2.0, 0.0, 1.0);
         v_place = vec4(a_position * kakan_value().xy, kakan_value().zw);
     }",
    "uniform sampler2D u_texture; varying vec4 v_place;
     void main() { gl_FragColor = texture2D(u_texture, min(v_place.xy, v_place.zw)); }",
);

pub const PAYLOAD: Recipe =
    (UPSCALE_SHADER, "kakan's upscaling", || Ok(Payload::Shader(SOURCE.clone())));

/// Adds the job to a new target. `sampler` is the id of `u_texture`.
pub fn record(
    recorder: &mut Recorder,
    sampler: Handle,
    texture: Handle,
    size: (u32, u32),
    scale: f32,
) -> Result<()> {
    recorder.change(|options| {
        (options.shader, options.raster.depth_test, options.raster.depth_write) =
            (UPSCALE_SHADER, DepthTest::Off, DepthWrite::Off);
    })?;
    let used =
        TextureUse { texture, sampling: Sampling::plain(Filter::Linear), previous_frame: false };
    recorder.bind(sampler, Some(Value::Texture(used)))?;
    let (drawn, size) = (scaled(whole(size), scale), Vec2::new(size.0 as f32, size.1 as f32));
    let corner = Vec2::new(drawn.width as f32, drawn.height as f32);
    let value = Some((corner / size, (corner - 0.5) / size).into());
    recorder.add_job(Job {
        visual: GLYPH,
        transform: Mat4::IDENTITY,
        value,
        more_values: &[],
        key: 0,
        extra: 0,
    })
}
