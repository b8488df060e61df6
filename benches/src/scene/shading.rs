//! The part of the main pass's shading that is the same in every contender.

use glam::{Mat4, Vec3, vec3};

use super::field::Camera;

/// `depth` is the fragment's as the light sees it, and `nearest` is what the light's map has there.
/// Shadow shows in the alpha too, so that a picture tells whether the depth pass ran.
pub const SHADE: &str = "
vec4 shade(vec4 albedo, vec3 normal, float depth, float nearest) {
    float lit = depth <= nearest ? 1.0 : 0.5;
    return vec4(albedo.rgb * (0.8 + 0.2 * normal.y), 1.0) * lit;
}
";

/// Keeps a surface from shadowing itself.
const DEPTH_BIAS: f32 = 0.004;

/// How a depth map lies in its texture.
#[derive(Clone, Copy)]
pub enum MapLayout {
    /// The top row is first, and the depth is that of clip space.
    TopDown,
    /// Plain GL's: the bottom row is first, and a clip depth of -1 to 1 is stored as 0 to 1.
    Gl,
}

/// From the world to the texture coordinates and the depth in the light's map.
pub fn to_map(light: Camera, layout: MapLayout) -> Mat4 {
    let (scale, offset) = match layout {
        MapLayout::TopDown => (vec3(0.5, -0.5, 1.0), vec3(0.5, 0.5, 0.0)),
        MapLayout::Gl => (Vec3::splat(0.5), Vec3::splat(0.5)),
    };
    let bias = Mat4::from_translation(Vec3::NEG_Z * DEPTH_BIAS);
    Mat4::from_translation(offset) * Mat4::from_scale(scale) * bias * light.to_clip()
}
