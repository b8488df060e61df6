//! Lights.

use super::Texture;

/// The colours of jobs, vertices, textures and fog are linear, and so is what is drawn. Otherwise they are
/// sRGB: kakan decodes them, and encodes what it draws unless the target does that.
pub const LIGHT_LINEAR: u32 = 1;
/// The sun casts shadows.
pub const LIGHT_SHADOWS: u32 = 2;
/// The sky is drawn in place of the clear colour, in a target that clears its colour.
pub const LIGHT_BACKGROUND: u32 = 4;

/// The lamp casts shadows. It must be a spot lamp.
pub const LAMP_SHADOWS: u32 = 1;

/// The most lamps of one light.
pub const MAX_LAMPS: u32 = 4096;
/// The most cascades of the sun's shadows.
pub const MAX_CASCADES: u32 = 4;

/// A point or a spot lamp, as glTF's `KHR_lights_punctual` defines them.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Lamp {
    /// `KAKAN_LAMP_` flags.
    pub flags: u32,
    pub position: [f32; 3],
    /// The linear light at a distance of 1. It falls with the square of the distance.
    pub color: [f32; 3],
    /// The light fades to nothing at this distance. 0 is where it would be too weak to see.
    pub range: f32,
    /// Where a spot lamp shines.
    pub direction: [f32; 3],
    /// In radians from that direction: where the light starts to fade, and where it ends, which is at most a
    /// right angle. With an `outer_angle` of 0 it is a point lamp.
    pub inner_angle: f32,
    pub outer_angle: f32,
}

/// The light of a scene: see docs/lighting.md. Its colours are linear, and a white surface that faces a
/// light of 1 is white. Places and directions are in the space that the view matrix starts from.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Light {
    pub struct_size: u32,
    /// `KAKAN_LIGHT_` flags.
    pub flags: u32,
    /// The direction toward the sun.
    pub sun: [f32; 3],
    pub sun_color: [f32; 3],
    /// What comes from above and from below.
    pub sky_color: [f32; 3],
    pub ground_color: [f32; 3],
    /// All zero is +Y.
    pub up: [f32; 3],
    /// Turns `sky_picture` counter-clockwise as seen from above, in radians.
    pub sky_turn: f32,
    /// A panorama of 360 by 180 degrees or a cube, which takes the place of sky and ground. It is multiplied by
    /// `sky_color`, unless that is all zero. May be zero.
    pub sky_picture: Texture,
    /// Like a clear colour, and unlike the other colours here, this is sRGB without `KAKAN_LIGHT_LINEAR`.
    pub fog_color: [f32; 3],
    /// The distances from the camera at which fog begins, and hides all. With 0 for both there is no such fog.
    pub fog_start: f32,
    pub fog_end: f32,
    /// Another fog, which lets e^-density of the light through each unit of distance at `fog_height`.
    pub fog_density: f32,
    pub fog_height: f32,
    /// That fog thins by a factor of e over this rise. With 0 it is the same at all heights.
    pub fog_thickness: f32,
    /// How far from the near plane the sun's shadows reach. They fade over the last tenth of that. 0 is 100,
    /// or for a parallel projection 8 widths of the view before and behind where it meets a height of 0.
    pub shadow_distance: f32,
    /// Scales how far a surface is lifted so that it does not shadow itself. 0 is 1.
    pub shadow_bias: f32,
    /// Up to `KAKAN_MAX_CASCADES`. 0 is 4.
    pub shadow_cascades: u32,
    /// The side of a cascade in texels, from 64 to 8192. A lamp gets half of it. 0 is 1024.
    pub shadow_size: u32,
    /// If you shift your origin: where it is now, in coordinates that never shift. Shadows then keep still.
    /// A world that is drawn in this light says that itself.
    pub origin: [f64; 3],
    /// Up to `KAKAN_MAX_LAMPS`.
    pub lamp_count: u32,
    /// `sizeof(kakan_lamp)`.
    pub lamp_stride: u32,
    pub lamps: *const Lamp,
    /// Must be 0.
    pub padding: usize,
}
