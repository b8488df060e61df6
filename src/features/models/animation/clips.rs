//! Samples clips and blends them.

use glam::{Affine3A, Quat, Vec3, Vec3A, Vec4};

use super::{Bone, Channel, Clip, Interpolation, Pose, Property, Rig};
use crate::abi::{AnimationLayer, PLAY_ONCE};

/// A bone in its parent's space, or a weighted sum of those.
#[derive(Clone, Copy, Default)]
pub struct Local {
    translation: Vec3A,
    rotation: Vec4,
    scale: Vec3A,
}

fn unit(rotation: Vec4) -> Vec4 {
    rotation.normalize_or(Vec4::W)
}

impl Local {
    pub fn at_rest(bone: &Bone) -> Self {
        Self {
            translation: bone.translation.into(),
            rotation: unit(bone.rotation.into()),
            scale: bone.scale.into(),
        }
    }

    pub fn matrix(&self) -> Affine3A {
        let rotation = Quat::from_vec4(unit(self.rotation));
        Affine3A::from_scale_rotation_translation(
            self.scale.into(),
            rotation,
            self.translation.into(),
        )
    }

    fn add(&mut self, other: &Self, weight: f32) {
        let is_long_way = self.rotation.dot(other.rotation) < 0.0;
        self.translation += other.translation * weight;
        self.rotation += other.rotation * if is_long_way { -weight } else { weight };
        self.scale += other.scale * weight;
    }
}

impl Clip {
    pub(super) fn duration(&self) -> f32 {
        let ends = self.channels.iter().filter_map(|channel| channel.times.last());
        ends.copied().fold(0.0, f32::max)
    }
}

impl Channel {
    fn value(&self, at: usize) -> Vec4 {
        match self.property {
            Property::Rotation => Vec4::from_slice(&self.values[at * 4..]),
            _ => Vec3::from_slice(&self.values[at * 3..]).extend(0.0),
        }
    }

    fn sample(&self, time: f32) -> Vec4 {
        let next = self.times.partition_point(|&key| key <= time);
        let last = next.saturating_sub(1);
        if next == 0 || next == self.times.len() || self.interpolation == Interpolation::Step {
            let is_cubic = self.interpolation == Interpolation::Cubic;
            return self.value(if is_cubic { 3 * last + 1 } else { last });
        }
        let span = self.times[next] - self.times[last];
        let part = (time - self.times[last]) / span;
        if self.interpolation == Interpolation::Cubic {
            let [from, leaving, arriving, to] = [1, 2, 3, 4].map(|at| self.value(3 * last + at));
            let left = 1.0 - part;
            return from.lerp(to, part * part * (3.0 - 2.0 * part))
                + (leaving * left - arriving * part) * (span * part * left);
        }
        let from = self.value(last);
        let to = self.value(next);
        match self.property {
            Property::Rotation => {
                Quat::from_vec4(unit(from)).slerp(Quat::from_vec4(unit(to)), part).into()
            }
            _ => from.lerp(to, part),
        }
    }
}

/// The layer's time `seconds` later. It is worked out in doubles, which no product of two floats overflows.
pub fn time_after(layer: &AnimationLayer, seconds: f32, duration: f32) -> f32 {
    let time = f64::from(layer.time) + f64::from(layer.speed) * f64::from(seconds);
    if layer.flags & PLAY_ONCE != 0 || duration == 0.0 {
        (time as f32).clamp(0.0, duration)
    } else {
        time.rem_euclid(duration.into()) as f32
    }
}

impl Rig {
    /// Puts the bones where the layers have them so many seconds on.
    pub(super) fn sample(&self, layers: &[AnimationLayer], seconds: f32, pose: &mut Pose) {
        let Pose { locals, layer: sampled, .. } = pose;
        let playing = layers
            .iter()
            .filter(|layer| layer.weight > 0.0 && (layer.clip as usize) < self.durations.len());
        let total: f64 = playing.clone().map(|layer| f64::from(layer.weight)).sum();
        locals.clear();
        locals.resize(self.rest.len(), Local::default());
        let mut blend = |from: &[Local], weight: f64| {
            locals.iter_mut().zip(from).for_each(|(sum, local)| sum.add(local, weight as f32));
        };
        for layer in playing {
            let time = time_after(layer, seconds, self.durations[layer.clip as usize]);
            sampled.clone_from(&self.rest);
            for channel in &self.desc.clips[layer.clip as usize].channels {
                let local = &mut sampled[channel.bone as usize];
                let value = channel.sample(time);
                match channel.property {
                    Property::Translation => local.translation = Vec3A::from_vec4(value),
                    Property::Rotation => local.rotation = unit(value),
                    Property::Scale => local.scale = Vec3A::from_vec4(value),
                }
            }
            blend(sampled, f64::from(layer.weight) / total.max(1.0));
        }
        if total < 1.0 {
            blend(&self.rest, 1.0 - total);
        }
        pose.place_all_bones(&self.desc, &self.order);
    }
}
