//! Samples clips and blends them.

use glam::{Affine3A, Quat, Vec3, Vec3A, Vec4};

use super::{
    Bone, Channel, Clip, Held, HeldBone, Interpolation, MorphChannel, Pose, Property, Rig,
};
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

    fn hold(&mut self, held: &HeldBone) {
        self.translation = held.translation.map_or(self.translation, Vec3A::from);
        self.rotation = held.rotation.map_or(self.rotation, Vec4::from);
        self.scale = held.scale.map_or(self.scale, Vec3A::from);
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
        let times = self.channels.iter().map(|channel| &channel.times);
        let times = times.chain(self.morph_channels.iter().map(|channel| &channel.times));
        times.filter_map(|times| times.last()).copied().fold(0.0, f32::max)
    }
}

/// `value` gives the values by their number, and `between` goes a part of the way from one to the next.
#[inline]
fn sample(
    times: &[f32],
    interpolation: Interpolation,
    time: f32,
    value: impl Fn(usize) -> Vec4,
    between: impl Fn(Vec4, Vec4, f32) -> Vec4,
) -> Vec4 {
    let next = times.partition_point(|&key| key <= time);
    let last = next.saturating_sub(1);
    let is_cubic = interpolation == Interpolation::Cubic;
    if next == 0 || next == times.len() || interpolation == Interpolation::Step {
        return value(if is_cubic { 3 * last + 1 } else { last });
    }
    let span = times[next] - times[last];
    let part = (time - times[last]) / span;
    if is_cubic {
        let [from, leaving, arriving, to] = [1, 2, 3, 4].map(|at| value(3 * last + at));
        let left = 1.0 - part;
        return from.lerp(to, part * part * (3.0 - 2.0 * part))
            + (leaving * left - arriving * part) * (span * part * left);
    }
    between(value(last), value(next), part)
}

impl Channel {
    fn sample(&self, time: f32) -> Vec4 {
        let Self { times, values, interpolation, .. } = self;
        if self.property != Property::Rotation {
            let value = |at: usize| Vec3::from_slice(&values[at * 3..]).extend(0.0);
            return sample(times, *interpolation, time, value, Vec4::lerp);
        }
        let slerp = |from, to, part| {
            Quat::from_vec4(unit(from)).slerp(Quat::from_vec4(unit(to)), part).into()
        };
        sample(times, *interpolation, time, |at| Vec4::from_slice(&values[at * 4..]), slerp)
    }
}

impl MorphChannel {
    fn sample(&self, time: f32) -> f32 {
        sample(&self.times, self.interpolation, time, |at| Vec4::splat(self.values[at]), Vec4::lerp)
            .x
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
    /// Puts the bones and the morph targets where the layers have them so many seconds on.
    pub(super) fn sample(
        &self,
        layers: &[AnimationLayer],
        seconds: f32,
        held: Held<'_>,
        pose: &mut Pose,
    ) {
        let Pose { locals, layer: sampled, morphs, .. } = pose;
        morphs.clone_from(&self.desc.morphs);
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
            let clip = &self.desc.clips[layer.clip as usize];
            for channel in &clip.channels {
                let local = &mut sampled[channel.bone as usize];
                let value = channel.sample(time);
                match channel.property {
                    Property::Translation => local.translation = Vec3A::from_vec4(value),
                    Property::Rotation => local.rotation = unit(value),
                    Property::Scale => local.scale = Vec3A::from_vec4(value),
                }
            }
            let share = f64::from(layer.weight) / total.max(1.0);
            blend(sampled, share);
            for channel in &clip.morph_channels {
                let morph = channel.morph as usize;
                morphs[morph] += (channel.sample(time) - self.desc.morphs[morph]) * share as f32;
            }
        }
        if total < 1.0 {
            blend(&self.rest, 1.0 - total);
        }
        for (bone, held) in held.bones {
            locals[*bone as usize].hold(held);
        }
        for &(morph, weight) in held.morphs {
            morphs[morph as usize] = weight;
        }
        pose.place_all_bones(&self.desc, &self.order);
    }
}
