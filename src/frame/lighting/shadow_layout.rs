//! Where the sun's cascades and the lamps' shadows are, in the world and in the one map that holds them all.
//!
//! The cascades fill columns of two from the left. Columns of four smaller squares follow, for the lamps.

use glam::{DMat3, DMat4, DVec2, DVec3, DVec4, Mat4, Vec3, Vec4};
use smallvec::SmallVec;

use super::{eye::ViewVolume, lamps};
use crate::{
    abi::{self, Rect},
    frame::{Frustum, Lamp, LightValues},
    shader::ClipDepth,
};

/// Of the lamps in view that ask for shadows, so many of the nearest have them.
pub const SHADOWED_LAMPS: usize = 8;
const DEFAULT_SIDE: u32 = 1024;
const DEFAULT_DISTANCE: f64 = 100.0;
/// By default a parallel view has shadows to so many half widths before and behind the ground.
const PARALLEL_REACH: f64 = 16.0;
/// Each cascade reaches so many times as far as the one before.
const CASCADE_RATIO: f64 = 2.7;
/// A cascade is larger than its part of the view by its rim, where it gives way to the next.
const RIM: f64 = 1.0 / 0.88;
/// The share of the shadows' reach over which they fade.
const FADING: f64 = 0.1;
/// Things cast shadows from so many times the last cascade's radius toward the sun.
const CASTER_REACH: f64 = 16.0;
/// As a share of the range. `shadows.glsl` has it too.
const LAMP_NEAR: f32 = 1.0 / 256.0;
/// The tangent of 80 degrees. A wider cone has no shadows in its outer part.
const WIDEST_TANGENT: f32 = 5.67;

/// A light's view of the scene, and its square of the map.
#[derive(Clone, Copy)]
pub struct ShadowCamera {
    pub view: Mat4,
    pub projection: Mat4,
    /// From the world to a clip space that holds only what may cast a shadow into the view.
    pub culling: Mat4,
    pub area: Rect,
}

#[derive(Clone, PartialEq)]
struct Cascades {
    /// From the world's axes to the sun's, whose Z points to the sun.
    rotation: DMat3,
    /// The middle and the half side of each, in the sun's axes.
    squares: SmallVec<[(DVec2, f64); 4]>,
    /// The Z of depth 0, and how far it is from there to depth 1.
    top: f64,
    length: f64,
    /// The corners of a rectangle around the view as far as it has shadows, in the sun's axes.
    seen: [DVec2; 2],
    /// The plane that is 1 where shadows start to fade with the distance, and 0 where they end.
    fading: DVec4,
}

#[derive(Clone, PartialEq)]
pub struct ShadowLayout {
    /// In texels.
    pub size: (u32, u32),
    side: u32,
    first_lamp_x: u32,
    bias: f32,
    cascades: Option<Cascades>,
    lamps: SmallVec<[Lamp; SHADOWED_LAMPS]>,
}

fn or_default(value: u32, default: u32) -> u32 {
    if value == 0 { default } else { value }
}

/// A parallel view is mostly far deeper than what it shows, so its cascades grow from where it meets the ground.
/// Gives that depth, and half the view's width.
fn focus(light: &LightValues, volume: &ViewVolume) -> (f64, f64) {
    let up = Vec3::from(light.up).normalize_or(Vec3::Y).as_dvec3();
    let slope = volume.ahead.dot(up);
    let to_ground = match slope.abs() > 0.1 {
        true => -volume.start.dot(up) / slope,
        false => -volume.start.dot(volume.ahead),
    };
    let [near, far] = volume.depths;
    (to_ground.max(near).min(far), volume.across[0].length().max(volume.across[1].length()))
}

/// The depths of the view between which the sun has shadows.
fn shadowed_depths(light: &LightValues, volume: &ViewVolume) -> [f64; 2] {
    let [near, far] = volume.depths;
    match f64::from(light.shadow_distance) {
        0.0 if volume.is_parallel() => {
            let (focus, width) = focus(light, volume);
            [near.max(focus - PARALLEL_REACH * width), far.min(focus + PARALLEL_REACH * width)]
        }
        0.0 => [near, far.min(near + DEFAULT_DISTANCE)],
        distance => [near, far.min(near + distance)],
    }
}

/// The depths of the view that each cascade is for.
fn slices(light: &LightValues, volume: &ViewVolume) -> impl Iterator<Item = [f64; 2]> {
    let count = or_default(light.shadow_cascades, abi::MAX_CASCADES) as i32;
    let [near, far] = shadowed_depths(light, volume);
    let parallel = volume.is_parallel().then(|| focus(light, volume));
    (1..=count).map(move |number| {
        let Some((focus, width)) = parallel else {
            let depth = |number: i32| near + (far - near) * CASCADE_RATIO.powi(number - count);
            return [if number == 1 { near } else { depth(number - 1) }, depth(number)];
        };
        let half = width * CASCADE_RATIO.powi(number - 1);
        let focus = focus.min(far);
        // Powers of two keep the last one's size still, while the camera's height changes a little.
        let whole = width * (((far - near) / 2.0 / width).log2() - 0.01).ceil().exp2();
        if number == count || half >= whole {
            [-whole, whole].map(|way| near.midpoint(far) + way)
        } else {
            [focus - half, focus + half]
        }
    })
}

impl Cascades {
    /// `origin` is where the world's origin is, in coordinates that never shift.
    fn new(light: &LightValues, volume: &ViewVolume, origin: DVec3, side: u32) -> Option<Self> {
        let sun = Vec3::from(light.sun).as_dvec3().try_normalize()?;
        if light.sun_color == [0.0; 3] {
            return None;
        }
        let up = Vec3::from(light.up).normalize_or(Vec3::Y).as_dvec3();
        let right = up.cross(sun).try_normalize().unwrap_or(sun.any_orthonormal_vector());
        let rotation = DMat3::from_cols(right, sun.cross(right), sun).transpose();
        let shift = (rotation * origin).truncate();
        let depths @ [near, far] = shadowed_depths(light, volume);
        let mut low = DVec3::INFINITY;
        let mut high = DVec3::NEG_INFINITY;
        for corner in volume.corners(depths) {
            low = low.min(rotation * corner);
            high = high.max(rotation * corner);
        }
        let mut squares = SmallVec::<[(DVec2, f64); 4]>::new();
        for depths in slices(light, volume) {
            let (middle, radius) = volume.sphere(depths);
            // A cascade keeps its size, however the camera's matrix rounds, and moves by whole texels.
            let half = ((radius * RIM).log2() * 16.0 + 0.37).ceil() / 16.0;
            let half = half.exp2();
            let texel = 2.0 * half / f64::from(side);
            let middle = (rotation * middle).truncate();
            squares.push((((middle + shift) / texel).round() * texel - shift, half));
        }
        let widest = squares.last()?.1;
        let top = high.z + CASTER_REACH * widest;
        let length = (top - low.z) * 1.01;
        // Where the view itself ends, there is nothing to fade toward.
        let axis = volume.depth_axis();
        let fading = match far < volume.depths[1] {
            true => (-axis).extend(far + axis.dot(volume.start)) / (FADING * (far - near)),
            false => DVec4::W,
        };
        let is_sound = length.is_normal() && squares[0].1.is_normal() && fading.is_finite();
        let seen = [low.truncate(), high.truncate()];
        is_sound.then_some(Self { rotation, squares, top, length, seen, fading })
    }
}

/// The X axis of a lamp's square, over the tangent of its half angle.
pub fn lamp_right(lamp: &Lamp) -> Vec3 {
    // A little wider than the cone, for the filter.
    let tangent = (lamp.outer_angle.min(1.5).tan() * 1.05).min(WIDEST_TANGENT);
    lamps::axis(lamp).any_orthonormal_vector() / tangent
}

/// A projection whose depth runs from 0 to 1, for the host's range of depths.
fn in_range(projection: Mat4, clip_depth: ClipDepth) -> Mat4 {
    match clip_depth {
        ClipDepth::ZeroToOne => projection,
        ClipDepth::MinusOneToOne => {
            Mat4::from_translation(Vec3::NEG_Z)
                * Mat4::from_scale(Vec3::new(1.0, 1.0, 2.0))
                * projection
        }
    }
}

impl ShadowLayout {
    /// `None` if the light has no shadows, or the camera shows nothing. The map's size depends only on the light.
    pub fn new(
        light: &LightValues,
        all_lamps: &[Lamp],
        [view, projection]: [Mat4; 2],
        origin: DVec3,
        clip_depth: ClipDepth,
        max_size: u32,
    ) -> Option<Self> {
        let shadowing = all_lamps.iter().filter(|lamp| lamp.flags & abi::LAMP_SHADOWS != 0);
        let lamp_count = shadowing.clone().take(SHADOWED_LAMPS).count() as u32;
        let has_sun = light.has(abi::LIGHT_SHADOWS);
        let count = if has_sun { or_default(light.shadow_cascades, abi::MAX_CASCADES) } else { 0 };
        if count + lamp_count == 0 {
            return None;
        }
        // In halves of a cascade's side.
        let first_lamp_x = 2 * count.div_ceil(2);
        let width = first_lamp_x + lamp_count.div_ceil(4);
        let height = (2 * count).max(lamp_count).min(4);
        let unit =
            (or_default(light.shadow_size, DEFAULT_SIDE) / 2).min(max_size / width.max(height));

        let volume = ViewVolume::new(view, projection, clip_depth)?;
        let frustum = Frustum::with_depth(&(projection * view), clip_depth)?;
        let mut lamps = SmallVec::<[Lamp; SHADOWED_LAMPS]>::new();
        let eye = super::eye::origin(view, projection);
        for lamp in shadowing.filter(|lamp| lamps::bounds_in_view(lamp, &frustum).is_some()) {
            let away = lamps::remoteness(lamp, eye);
            let place = lamps.partition_point(|other| lamps::remoteness(other, eye) <= away);
            if place < SHADOWED_LAMPS {
                lamps.truncate(SHADOWED_LAMPS - 1);
                lamps.insert(place, *lamp);
            }
        }
        Some(Self {
            size: (width * unit, height * unit),
            side: 2 * unit,
            first_lamp_x: first_lamp_x * unit,
            bias: if light.shadow_bias == 0.0 { 1.0 } else { light.shadow_bias },
            cascades: has_sun.then(|| Cascades::new(light, &volume, origin, 2 * unit)).flatten(),
            lamps,
        })
    }

    /// The number of a lamp's square, if it has one.
    pub fn square_of(&self, lamp: &Lamp) -> Option<usize> {
        self.lamps.iter().position(|other| other == lamp)
    }

    pub fn cameras(&self, clip_depth: ClipDepth) -> impl Iterator<Item = ShadowCamera> {
        let square = |x: u32, y: u32, side: u32| Rect {
            x: x as i32,
            y: y as i32,
            width: side,
            height: side,
        };
        let of_sun = self.cascades.iter().flat_map(move |cascades| {
            (0..).zip(&cascades.squares).map(move |(index, &(middle, half))| {
                let matrices = |middle: DVec2, half: DVec2| {
                    let view = DMat4::from_translation(-middle.extend(cascades.top))
                        * DMat4::from_mat3(cascades.rotation);
                    let projection =
                        Mat4::from_scale((1.0 / half.extend(-cascades.length)).as_vec3());
                    [view.as_mat4(), in_range(projection, clip_depth)]
                };
                let [view, projection] = matrices(middle, DVec2::splat(half));
                // The margin is for the filter, and for the lift of surfaces.
                let margin = half / f64::from(self.side) * f64::from(6.0 + 4.0 * self.bias);
                let low = (cascades.seen[0] - margin).max(middle - half);
                let high = (cascades.seen[1] + margin).min(middle + half).max(low + margin);
                let [culling_view, culling] = matrices(low.midpoint(high), (high - low) / 2.0);
                ShadowCamera {
                    view,
                    projection,
                    culling: culling * culling_view,
                    area: square(index / 2 * self.side, index % 2 * self.side, self.side),
                }
            })
        });
        let of_lamps = (0..).zip(&self.lamps).map(move |(index, lamp)| {
            let axis = lamps::axis(lamp);
            let (right, focal) = lamp_right(lamp).normalize_and_length();
            let rotation = glam::Mat3::from_cols(right, right.cross(axis), -axis).transpose();
            let depth_scale = 1.0 / (1.0 - LAMP_NEAR);
            let projection = Mat4::from_cols(
                Vec4::X * focal,
                Vec4::Y * focal,
                Vec4::new(0.0, 0.0, -depth_scale, -1.0),
                Vec4::NEG_Z * (depth_scale * LAMP_NEAR * lamps::range(lamp)),
            );
            let side = self.side / 2;
            let view =
                Mat4::from_mat3(rotation) * Mat4::from_translation(-Vec3::from(lamp.position));
            let projection = in_range(projection, clip_depth);
            ShadowCamera {
                view,
                projection,
                culling: projection * view,
                area: square(self.first_lamp_x + index / 4 * side, index % 4 * side, side),
            }
        });
        of_sun.chain(of_lamps)
    }

    /// The values of `kakan_u_shadow_map` and `kakan_u_cascades`, for places that are counted from `eye`.
    pub fn uniforms(&self, eye: Vec3) -> ([Vec4; 5], [Vec4; 4]) {
        let mut map = [Vec4::ZERO; 5];
        map[0].w = self.bias;
        map[1].w = self.first_lamp_x as f32;
        map[3] =
            Vec4::new(1.0 / self.size.0 as f32, 1.0 / self.size.1 as f32, self.side as f32, 0.0);
        let mut squares = [Vec4::ZERO; 4];
        if let Some(Cascades { rotation, squares: own, top, length, fading, .. }) = &self.cascades {
            map[4] = fading.with_w(fading.dot(eye.as_dvec3().extend(1.0))).as_vec4();
            let eye = *rotation * eye.as_dvec3();
            map[0] += rotation.row(0).as_vec3().extend(0.0);
            map[1] += rotation.row(1).as_vec3().extend(0.0);
            // The margin covers the rounding of depths, where texels are very small.
            map[2] = (-rotation.row(2) / *length).extend((top - eye.z) / length - 4e-7).as_vec4();
            for (square, (middle, half)) in squares.iter_mut().zip(own) {
                let texel = 2.0 * half / f64::from(self.side);
                *square = (middle - eye.truncate()).extend(1.0 / half).extend(texel).as_vec4();
            }
        }
        (map, squares)
    }
}

#[cfg(test)]
mod tests {
    use glam::{
        Quat,
        camera::rh::proj::{directx, opengl},
    };

    use super::*;

    #[test]
    fn cascades_cover_the_view_and_keep_their_texels_wherever_the_camera_and_the_origin_go() {
        let mut random = fastrand::Rng::with_seed(23);
        let mut vector = |size: f32| (Vec3::from([0; 3].map(|_| random.f32())) - 0.5) * size;
        let cameras = [
            (opengl::perspective(1.0, 1.8, 0.1, 500.0), ClipDepth::MinusOneToOne),
            (directx::perspective(0.4, 0.5, 80.0, 2.0), ClipDepth::ZeroToOne),
            (directx::perspective_infinite_reverse(1.4, 1.0, 0.1), ClipDepth::ZeroToOne),
            (opengl::orthographic(-9.0, 9.0, -5.0, 5.0, -20.0, 20.0), ClipDepth::MinusOneToOne),
        ];
        for (projection, clip_depth) in cameras {
            let light = LightValues {
                flags: abi::LIGHT_SHADOWS,
                sun: vector(1.0).into(),
                sun_color: [1.0; 3],
                ..LightValues::default()
            };
            let mut first_texel = None;
            for _ in 0..200 {
                let placing = Mat4::from_rotation_translation(
                    Quat::from_scaled_axis(vector(6.0)),
                    vector(90.0),
                );
                let origin = vector(1e6).as_dvec3();
                let camera = [placing.inverse(), projection];
                let layout =
                    ShadowLayout::new(&light, &[], camera, origin, clip_depth, 4096).unwrap();
                let cascades = layout.cascades.as_ref().unwrap();
                let (middle, half) = cascades.squares[0];
                let texel = half / 512.0;
                assert_eq!(*first_texel.get_or_insert(texel), texel);
                let texels = (middle + (cascades.rotation * origin).truncate()) / texel;
                assert!(texels.abs_diff_eq(texels.round(), 1e-4), "{texels}");

                let clip = vector(2.0).with_z(0.5);
                let seen = (placing * projection.inverse()).project_point3(clip);
                let holds = |camera: ShadowCamera| {
                    let at = (camera.projection * camera.view).project_point3(seen);
                    let is_kept = camera.culling.project_point3(seen).abs().max_element() < 1.0;
                    is_kept
                        && at.truncate().abs().max_element() < 0.89
                        && (0.0..1.0).contains(&at.z)
                };
                assert!(
                    layout.cameras(ClipDepth::ZeroToOne).any(holds),
                    "{seen} under {projection}"
                );
            }
        }
    }
}
