//! A light as one camera sees it: the values of the lighting model's uniforms.

use glam::{Mat4, Vec3, Vec4};

use super::{eye, lamps::NEAR_LAMPS, sky};
use crate::{
    abi,
    frame::{LightValues, effects::ToneMapping},
    pixels::mips::from_srgb,
    resources::{Format, LightInput, TextureId},
    shader::Variant,
};

/// What a pass wants of the colours that lit shaders write.
#[derive(Clone, Copy, Default)]
pub struct ColorOutput {
    pub is_linear: bool,
    /// With effects that holds for every light. Without, a linear light is always written as it is.
    pub has_effects: bool,
    /// Whether the picture is laid over an earlier one by its alpha.
    pub is_layer: bool,
    /// The exposure and the tone mapping, if the shaders are to apply those.
    pub tones: Option<(f32, ToneMapping)>,
}

impl ColorOutput {
    pub fn of(format: Option<Format>) -> Self {
        Self { is_linear: format.is_some_and(|format| format.is_srgb()), ..Self::default() }
    }

    /// Bits of [`Variant::light`].
    pub fn features(&self) -> u8 {
        if self.tones.is_some() { Variant::MAPS_TONES } else { 0 }
    }

    /// The value of `kakan_u_colors`.
    pub fn uniform(&self, has_linear_light: bool) -> [f32; 4] {
        let encodes = !self.is_linear && (self.has_effects || !has_linear_light);
        let (exposure, curve) = self.tones.unwrap_or_default();
        [(!has_linear_light).into(), encodes.into(), exposure, f32::from(curve as u8)]
    }
}

pub struct View {
    /// Bits of [`Variant::light`].
    pub features: u8,
    /// The view and the projection, and a number that all views with that camera have.
    pub matrices: [Mat4; 2],
    pub camera: u32,
    pub eye: Vec3,
    pub gaze: Vec4,
    pub has_fog: bool,
    pub is_linear: bool,
    daylight: [Vec4; 6],
    pub sky_axes: [Vec4; 2],
    /// With its blurred form.
    pub sky_picture: Option<(sky::Picture, TextureId)>,
    pub shadow_map: Option<TextureId>,
    pub shadows: ([Vec4; 5], [Vec4; 4]),
    /// The slices in the first four, or else the nearest lamps.
    pub lamps: [Vec4; 4 * NEAR_LAMPS],
}

impl View {
    /// It has no lamps, shadows or picture of the sky yet.
    pub fn new(light: &LightValues, matrices: [Mat4; 2], camera: u32, is_reversed: bool) -> Self {
        let [view, projection] = matrices;
        let eye = eye::origin(view, projection);
        let up = Vec3::from(light.up).normalize_or(Vec3::Y);
        let is_linear = light.has(abi::LIGHT_LINEAR);
        let fog_color = if is_linear { light.fog_color } else { light.fog_color.map(from_srgb) };
        let inverse = |number: f32| if number > 0.0 { (1.0 / number).min(1e6) } else { 0.0 };
        let thinning = inverse(light.fog_thickness);
        let daylight = [
            Vec3::from(light.sun).normalize_or_zero().extend(light.fog_start),
            Vec3::from(light.sun_color).extend(inverse(light.fog_end - light.fog_start)),
            Vec3::from(light.sky_color).extend(light.fog_density),
            Vec3::from(light.ground_color).extend(thinning),
            up.extend((light.fog_height - eye.dot(up)) * thinning),
            Vec3::from(fog_color).extend(0.0),
        ];
        Self {
            features: Variant::LIGHT,
            matrices,
            camera,
            eye,
            gaze: eye::gaze(projection * view, is_reversed),
            has_fog: light.fog_end > light.fog_start || light.fog_density > 0.0,
            is_linear,
            daylight,
            sky_axes: sky::axes(up, light.sky_turn),
            sky_picture: None,
            shadow_map: None,
            shadows: Default::default(),
            lamps: Default::default(),
        }
    }

    /// Without a picture, as while that loads, the sky is a grey that its colour tints as it would the picture.
    pub fn set_sky(&mut self, picture: Option<(sky::Picture, TextureId)>) {
        let [.., sky, ground, _, _] = &mut self.daylight;
        let tint = if sky.truncate() == Vec3::ZERO { Vec3::ONE } else { sky.truncate() };
        *sky = (tint * if picture.is_some() { 1.0 } else { 0.3 }).extend(sky.w);
        *ground = (tint * 0.3).extend(ground.w);
        self.sky_picture = picture;
        self.features |= if picture.is_some() { Variant::SKY_PICTURE } else { 0 };
    }

    #[inline(never)]
    pub fn write(&self, input: LightInput, colors: ColorOutput, write: &mut dyn FnMut(&[f32])) {
        let mut vectors = |vectors: &[Vec4]| write(bytemuck::cast_slice(vectors));
        match input {
            LightInput::Origin => vectors(&[self.eye.extend((!self.is_linear).into())]),
            LightInput::Gaze => vectors(&[self.gaze]),
            LightInput::Colors => vectors(&[colors.uniform(self.is_linear).into()]),
            LightInput::Daylight => vectors(&self.daylight),
            LightInput::SkyAxes => vectors(&self.sky_axes),
            LightInput::ShadowMap => vectors(&self.shadows.0),
            LightInput::Cascades => vectors(&self.shadows.1),
            LightInput::LampSlices => vectors(&self.lamps[..4]),
            LightInput::NearLamps => vectors(&self.lamps),
        }
    }
}
