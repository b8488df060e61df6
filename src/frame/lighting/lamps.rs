//! Finds the lamps in view, and lays them out so that a pixel pays only for those that reach it.
//!
//! Space is cut into slices along each of its three axes, and each slice has a bit for each lamp whose box
//! reaches into it. A pixel takes the lamps that all three of its slices have. That costs the CPU a few steps for
//! each lamp and each slice, where a grid of as many cells would cost their product, and it works under any camera.

use glam::{Vec3, Vec4};

use super::{
    View,
    shadow_layout::{ShadowLayout, lamp_right},
};
use crate::{
    abi,
    error::Result,
    fallible::try_push,
    frame::{Frustum, Lamp, Scene},
    resources::DataTexture,
};

/// How many lamps a device has that cannot read them from a texture. `lamps.glsl` has it too.
pub const NEAR_LAMPS: usize = 8;
const MOST_SLICES: usize = 128;
/// A float holds so many bits exactly.
const WORD_BITS: usize = 24;
/// Light of less than this is too weak to see.
const FAINTEST: f32 = 1.0 / 1024.0;

pub fn range(lamp: &Lamp) -> f32 {
    if lamp.range > 0.0 {
        lamp.range
    } else {
        (Vec3::from(lamp.color).max_element() / FAINTEST).sqrt()
    }
}

pub fn axis(lamp: &Lamp) -> Vec3 {
    Vec3::from(lamp.direction).as_dvec3().normalize_or(glam::DVec3::NEG_Y).as_vec3()
}

/// A lamp's distance from the eye. Where there is no room for all lamps, the nearest are taken.
pub fn remoteness(lamp: &Lamp, eye: Vec3) -> f32 {
    Vec3::from(lamp.position).distance(eye)
}

/// The corners of a box around what the lamp lights, unless none of that is in view.
pub fn bounds_in_view(lamp: &Lamp, frustum: &Frustum) -> Option<[Vec3; 2]> {
    let position = Vec3::from(lamp.position);
    let mut reach = [Vec3::ONE; 2];
    if lamp.outer_angle > 0.0 {
        // How far the cone goes along each axis: the cosine of the least angle between the two.
        let (sine, cosine) = lamp.outer_angle.sin_cos();
        reach = [-axis(lamp), axis(lamp)].map(|along| {
            let turned = along * cosine + (1.0 - along * along).max(Vec3::ZERO).sqrt() * sine;
            Vec3::select(along.cmpge(Vec3::splat(cosine)), Vec3::ONE, turned.max(Vec3::ZERO))
        });
    }
    let corners = [position - reach[0] * range(lamp), position + reach[1] * range(lamp)];
    (lamp.color != [0.0; 3] && frustum.touches(corners)).then_some(corners)
}

/// The arguments of `kakan_reflect_lamp`.
fn vectors(lamp: &Lamp, eye: Vec3, shadows: Option<&ShadowLayout>) -> [Vec4; 4] {
    let place = (Vec3::from(lamp.position) - eye).extend(1.0 / range(lamp));
    let color = Vec3::from(lamp.color);
    if lamp.outer_angle == 0.0 {
        return [place, color.extend(0.0), Vec4::W, Vec4::NEG_W];
    }
    let outer = lamp.outer_angle.cos();
    let scale = 1.0 / (lamp.inner_angle.cos() - outer).max(1e-4);
    let square = shadows.and_then(|layout| layout.square_of(lamp));
    let right = square.map_or(Vec4::NEG_W, |square| lamp_right(lamp).extend(square as f32));
    [place, color.extend(scale), axis(lamp).extend(-outer * scale), right]
}

/// Slices are even near the middle, and from there widen with the distance.
fn warp(off: Vec3) -> Vec3 {
    // A curve like a logarithm's, which takes only a root.
    off / (1.0 + off.abs()).sqrt()
}

/// Keeps its tables between frames, so that a steady one allocates nothing.
#[derive(Default)]
pub struct LampSorter {
    /// Each lamp's index, and the corners of its box.
    in_view: Vec<(usize, [Vec3; 2])>,
    words: Vec<u32>,
}

impl LampSorter {
    /// Gives a view its lamps, in the form that the device takes.
    pub fn light(
        &mut self,
        view: &mut View,
        lamps: &[Lamp],
        shadows: Option<&ShadowLayout>,
        scene: &mut Scene<'_>,
    ) -> Result<()> {
        let [camera, projection] = view.matrices;
        self.in_view.clear();
        if let Some(frustum) = Frustum::with_depth(&(projection * camera), scene.store.clip_depth) {
            self.find(lamps, &frustum)?;
        }
        if scene.device.capabilities().has(abi::FEATURE_MODERN_GLSL) {
            let slices = self.slice(lamps, view.eye, shadows, &mut scene.store.data)?;
            view.lamps[..4].copy_from_slice(&slices);
        } else {
            view.lamps = self.nearest(lamps, view.eye, shadows);
        }
        Ok(())
    }

    fn find(&mut self, lamps: &[Lamp], frustum: &Frustum) -> Result<()> {
        for (index, lamp) in lamps.iter().enumerate() {
            if let Some(corners) = bounds_in_view(lamp, frustum) {
                try_push(&mut self.in_view, (index, corners))?;
            }
        }
        Ok(())
    }

    /// The value of `kakan_u_near_lamps`. The farthest of them fade, so that none comes or goes at once.
    fn nearest(
        &mut self,
        lamps: &[Lamp],
        eye: Vec3,
        shadows: Option<&ShadowLayout>,
    ) -> [Vec4; 4 * NEAR_LAMPS] {
        let away = |index: usize| remoteness(&lamps[index], eye);
        let mut cutoff = f32::INFINITY;
        if self.in_view.len() > NEAR_LAMPS {
            let by_distance = |a: &(usize, _), b: &(usize, _)| {
                away(a.0).total_cmp(&away(b.0)).then(a.0.cmp(&b.0))
            };
            cutoff = away(self.in_view.select_nth_unstable_by(NEAR_LAMPS, by_distance).1.0);
        }
        let least = self.in_view.iter().map(|each| away(each.0)).fold(f32::INFINITY, f32::min);
        let band = (cutoff - least) / 10.0;
        let mut all = [Vec4::ZERO; 4 * NEAR_LAMPS];
        for (place, &(index, _)) in all.as_chunks_mut().0.iter_mut().zip(&self.in_view) {
            *place = vectors(&lamps[index], eye, shadows);
            let share =
                if band.is_normal() { ((cutoff - away(index)) / band).min(1.0) } else { 1.0 };
            place[1] *= Vec3::splat(share).extend(1.0);
        }
        all
    }

    /// Writes the slices and the lamps, and gives the value of `kakan_u_lamp_slices`.
    fn slice(
        &mut self,
        lamps: &[Lamp],
        eye: Vec3,
        shadows: Option<&ShadowLayout>,
        texture: &mut DataTexture,
    ) -> Result<[Vec4; 4]> {
        let by_distance = |a: &&(usize, _), b: &&(usize, _)| {
            remoteness(&lamps[a.0], eye).total_cmp(&remoteness(&lamps[b.0], eye))
        };
        let Some(&(nearest, _)) = self.in_view.iter().min_by(by_distance) else {
            // The shader reads nothing, but needs a texture.
            return texture.append(1).map(|_| [Vec4::ZERO; 4]);
        };
        let middle = Vec3::from(lamps[nearest].position);
        let unit = 1.0 / (4.0 * range(&lamps[nearest]));
        let mut all = [Vec3::INFINITY, Vec3::NEG_INFINITY];
        for (_, corners) in &mut self.in_view {
            *corners = corners.map(|corner| {
                warp(((corner - middle) * unit).clamp(Vec3::splat(-1e9), Vec3::splat(1e9)))
            });
            all = [all[0].min(corners[0]), all[1].max(corners[1])];
        }
        let count = self.in_view.len();
        let slices = (4 * count).min(MOST_SLICES);
        let scale = slices as f32 / (all[1] - all[0]).max(Vec3::splat(1e-6));
        let offset = -all[0] * scale;
        let texels = count.div_ceil(4 * WORD_BITS);
        let row = 4 * texels;

        // A lamp's bit is flipped in the slice where it starts, and in the one after its last.
        self.words.clear();
        self.words.try_reserve((3 * slices + 1) * row)?;
        self.words.resize((3 * slices + 1) * row, 0);
        for (number, (_, [low, high])) in self.in_view.iter().enumerate() {
            // The margin is for a GPU that rounds otherwise.
            let first = (low * scale + offset - 0.01).as_uvec3();
            let last = (high * scale + offset + 0.01).as_uvec3();
            for axis in 0..3 {
                for slice in [first[axis] as usize, last[axis] as usize + 1] {
                    let at = (axis * slices + slice.min(slices)) * row + number / WORD_BITS;
                    self.words[at] ^= 1 << (number % WORD_BITS);
                }
            }
        }
        let length = 3 * slices * row;
        for at in (row..length).step_by(4) {
            let before: [u32; 4] = std::array::from_fn(|lane| self.words[at - row + lane]);
            self.words[at..at + 4].iter_mut().zip(before).for_each(|(word, bits)| *word ^= bits);
        }
        let (start, room) = texture.append(length / 4 + 4 * count)?;
        let (masks, data) = room.split_at_mut(length / 4);
        for (float, &word) in masks.as_flattened_mut().iter_mut().zip(&self.words) {
            *float = word as i32 as f32;
        }
        for (place, &(index, _)) in data.as_chunks_mut().0.iter_mut().zip(&self.in_view) {
            *place = vectors(&lamps[index], eye, shadows).map(Into::into);
        }
        let table = [start, start + length / 4, slices, texels].map(|number| number as f32);
        Ok([(middle - eye).extend(unit), scale.extend(0.0), offset.extend(0.0), table.into()])
    }
}

#[cfg(test)]
mod tests {
    use glam::{Mat4, camera::rh::proj::opengl};

    use super::*;

    /// The lamps that `lamps.glsl` would take for a place.
    fn taken(place: Vec3, uniform: [Vec4; 4], texels: &[[f32; 4]]) -> Vec<Vec3> {
        let [middle, scale, offset, table] = uniform;
        let slice =
            warp((place - middle.truncate()) * middle.w) * scale.truncate() + offset.truncate();
        if slice.min_element() < 0.0 || slice.max_element() >= table.z {
            return Vec::new();
        }
        let [start, lamps, slices, width] = table.to_array().map(|number| number as usize);
        let has = |number: usize, axis: usize| {
            let words =
                texels[start + (axis * slices + slice[axis] as usize) * width..].as_flattened();
            words[number / WORD_BITS] as u32 >> (number % WORD_BITS) & 1 == 1
        };
        let numbers =
            (0..width * 4 * WORD_BITS).filter(|&number| (0..3).all(|axis| has(number, axis)));
        numbers.map(|number| Vec3::from_slice(&texels[lamps + 4 * number])).collect()
    }

    #[test]
    fn a_place_takes_every_lamp_that_reaches_it_and_few_others() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut vector = |size: f32| (Vec3::from([0; 3].map(|_| random.f32())) - 0.5) * size;
        let projection: Mat4 = opengl::orthographic(-4e3, 4e3, -4e3, 4e3, -4e3, 4e3);
        let mut lamps: Vec<Lamp> = (0..1000)
            .map(|index| Lamp {
                position: (vector(200.0) * Vec3::new(1.0, 0.05, 1.0)).into(),
                color: [1.0; 3],
                range: 6.0,
                direction: vector(1.0).into(),
                outer_angle: [0.0, 0.4, 1.5][index % 3],
                ..Lamp::default()
            })
            .collect();
        lamps[0].position[0] = 3000.0;
        let mut sorter = LampSorter::default();
        let mut texture = DataTexture::default();
        sorter.find(&lamps, &Frustum::new(&projection).unwrap()).unwrap();
        let uniform = sorter.slice(&lamps, Vec3::ZERO, None, &mut texture).unwrap();
        let mut reaching = 0;
        let mut all_taken = 0;
        for _ in 0..500 {
            let place = vector(200.0) * Vec3::new(1.0, 0.05, 1.0);
            let taken = taken(place, uniform, texture.texels());
            all_taken += taken.len();
            for lamp in &lamps {
                let way = place - Vec3::from(lamp.position);
                let is_in_cone =
                    lamp.outer_angle == 0.0 || way.angle_between(axis(lamp)) < lamp.outer_angle;
                if way.length() < lamp.range && is_in_cone {
                    reaching += 1;
                    assert!(taken.contains(&lamp.position.into()), "{lamp:?} at {place}");
                }
            }
        }
        assert!(reaching > 300 && all_taken < 6 * reaching, "{all_taken} for {reaching}");
    }
}
