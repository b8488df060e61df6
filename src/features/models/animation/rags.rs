//! Rag bones (spring bones): each is a weight on a stiff arm, which a spring draws to where the clips have
//! it.
//!
//! An animation holds only how far each has swung from there, so no change of clip or of place can
//! tear one off its bone.

use glam::{Affine3A, Mat3A, Mat4, Quat, Vec2, Vec3, Vec3A, Vec4};

use super::{Animation, Collider, Pose, Rig, RigDesc, mesh::scale_of};
use crate::abi::MAX_RAG_BONES;

/// A tick is cut into steps of no more than this, so that 10 Hz and 60 Hz move alike. It is a
/// little over 1/60, so that rounding adds no step.
const MAX_STEP: f32 = 0.017;
/// Only this much at the end of a longer tick is simulated.
const MAX_SECONDS: f32 = 0.25;
/// A shorter tick is not simulated, because rounding errors would be taken for speed.
const MIN_SECONDS: f32 = 1e-5;
/// An owner that is off its course by this many times [`RagBones::reach`] has teleported.
const JUMP_REACHES: f32 = 2.0;
/// The top speed of a tip relative to its owner, in multiples of [`RagBones::reach`] a second.
const MAX_SPEED: f32 = 10.0;

pub struct RagBones {
    /// The rag bones and their descendants, each after its parent, with its index among the rag bones if any.
    moved: Vec<(usize, Option<usize>)>,
    /// The colliders that no rag bone moves.
    colliders: Vec<Collider>,
    /// How far the tips can be from the model's origin, at rest.
    reach: f32,
}

impl RagBones {
    pub fn new(desc: &RigDesc, order: &[usize], at_rest: &[Affine3A]) -> Self {
        let rag_of = |bone| desc.rag_bones.iter().position(|rag| rag.bone as usize == bone);
        let mut moves = vec![false; desc.bones.len()];
        for &bone in order {
            moves[bone] = rag_of(bone).is_some()
                || desc.bones[bone].parent.is_some_and(|parent| moves[parent as usize]);
        }
        let is_moved = |bone: usize| moves[bone];
        let moved = order.iter().filter(|&&bone| is_moved(bone)).map(|&bone| (bone, rag_of(bone)));
        let mut colliders = desc.colliders.clone();
        colliders.retain(|collider| collider.bone.is_none_or(|bone| !is_moved(bone as usize)));
        let reaches = desc.rag_bones.iter().map(|rag| {
            let bone = at_rest[rag.bone as usize];
            bone.translation.length() + (bone.matrix3 * Vec3A::from(rag.tip)).length()
        });
        Self { moved: moved.collect(), colliders, reach: reaches.fold(0.0, f32::max) }
    }
}

/// A rag bone before it swings, in the model's space.
struct Arm {
    pivot: Vec3A,
    /// From the pivot to the tip.
    rest: Vec3A,
    /// Axes that turn with the bone, with Z along `rest`.
    frame: Mat3A,
    radius: f32,
}

impl Arm {
    /// The arm that points this way.
    fn toward(&self, direction: Vec3A) -> Vec3A {
        direction.try_normalize().map_or(self.rest, |unit| unit * self.rest.length())
    }

    /// A swing is a direction's stereographic projection: two numbers, which are 0 at rest.
    fn direction(&self, swing: [f32; 2]) -> Vec3A {
        let swing = Vec2::from(swing);
        let square = swing.length_squared();
        self.frame * Vec3A::new(2.0 * swing.x, 2.0 * swing.y, 1.0 - square) / (1.0 + square)
    }

    fn swing(&self, arm: Vec3A) -> [f32; 2] {
        let unit = (self.frame.inverse() * arm).normalize_or(Vec3A::Z);
        let aside = unit.truncate();
        let z = unit.z;
        if z >= 0.0 {
            (aside / (1.0 + z)).into()
        } else {
            (aside.normalize_or(Vec2::X) * (1.0 - z) / aside.length().max(1e-4)).into()
        }
    }
}

/// The shortest turn between two directions. Unlike glam's, it does not drop small ones.
fn turn(from: Vec3A, to: Vec3A) -> Mat3A {
    let from = from.normalize_or(Vec3A::Z);
    let to = to.normalize_or(Vec3A::Z);
    let halfway = (from + to).normalize_or(from.any_orthonormal_vector());
    Mat3A::from_quat(Quat::from_vec4(from.cross(halfway).extend(from.dot(halfway))).normalize())
}

/// How the owner moves through a tick.
struct Motion {
    /// Before and after the tick.
    rotations: [Quat; 2],
    scale: Vec3,
    /// In world space.
    velocity: Vec3A,
}

impl Motion {
    /// Notes the new placement in the animation. Across a jump, such as a teleport or a shift of the
    /// origin, the owner is taken to have gone on as before.
    fn track(animation: &mut Animation, seconds: f32, placement: Mat4, reach: f32) -> Self {
        let (scale, rotation, position) = placement.to_scale_rotation_translation();
        let (scale, rotation) = match Vec4::from(rotation).try_normalize() {
            Some(unit) if scale.recip().is_finite() => (scale, Quat::from_vec4(unit)),
            _ => (Vec3::ONE, Quat::IDENTITY),
        };
        if animation.rag_seconds == 0.0 {
            for rag in &mut animation.rags {
                rag.swing = [0.0; 2];
                rag.velocity = [0.0; 3];
            }
            animation.owner_position = position.into();
            animation.owner_rotation = rotation.into();
            animation.owner_velocity = [0.0; 3];
        }
        let moved = position - Vec3::from(animation.owner_position);
        let mut velocity = Vec3::from(animation.owner_velocity);
        let limit = JUMP_REACHES * reach * scale.abs().max_element();
        let is_on_course = moved.length().min(moved.distance(velocity * seconds)) <= limit;
        if is_on_course && (moved / seconds).is_finite() {
            velocity = moved / seconds;
        }
        // Over a quarter turn at once would put a cloak on the wrong side of its wearer.
        let before = Vec4::from(animation.owner_rotation).normalize_or_zero();
        let is_small_turn = before.dot(rotation.into()).abs() > std::f32::consts::FRAC_1_SQRT_2;
        let before = if is_small_turn { Quat::from_vec4(before) } else { rotation };

        animation.rag_seconds = seconds;
        animation.owner_position = position.into();
        animation.owner_rotation = rotation.into();
        animation.owner_velocity = velocity.into();
        Self { rotations: [before, rotation], scale, velocity: velocity.into() }
    }

    /// From the world's axes and units to the model's, at this part of the tick.
    fn to_model(&self, part: f32) -> Mat3A {
        let rotation = self.rotations[0].lerp(self.rotations[1], part);
        Mat3A::from_diagonal(self.scale.recip()) * Mat3A::from_quat(rotation.conjugate())
    }
}

impl Rig {
    /// Turns each rag bone of a sampled pose to the arm that `aim` gives, from the top of each chain
    /// down. `aim` gets a function that makes a direction into an arm that is clear of the colliders.
    fn swing(
        &self,
        pose: &mut Pose,
        mut aim: impl FnMut(usize, &Arm, &dyn Fn(Vec3A) -> Vec3A) -> Vec3A,
    ) {
        pose.colliders.place(&self.rags.colliders, &pose.bones);
        for &(bone, at) in &self.rags.moved {
            pose.place_bone(&self.desc, bone);
            let Some(at) = at else { continue };
            let rag = self.desc.rag_bones[at];
            let Affine3A { matrix3, translation } = pose.bones[bone];
            let along = Vec3A::from(rag.tip).normalize();
            let (x, y) = along.any_orthonormal_pair();
            let arm = Arm {
                pivot: translation,
                rest: matrix3 * Vec3A::from(rag.tip),
                frame: matrix3 * Mat3A::from_cols(x, y, along),
                radius: rag.radius * scale_of(matrix3),
            };
            let clear = |way| pose.colliders.turn_clear(arm.pivot, arm.toward(way), arm.radius);
            pose.bones[bone].matrix3 = turn(arm.rest, aim(at, &arm, &clear)) * matrix3;
        }
    }

    pub(super) fn pose_rag_bones(
        &self,
        animation: &Animation,
        ahead_seconds: f32,
        pose: &mut Pose,
    ) {
        if animation.rag_seconds > 0.0 {
            let part = (ahead_seconds / animation.rag_seconds).clamp(0.0, 1.0);
            self.swing(pose, |at, arm, clear| {
                let state = animation.rags[at];
                clear(arm.direction(state.earlier_swing).lerp(arm.direction(state.swing), part))
            });
        }
    }

    /// Moves the rag bones through a tick that the layers have not been through yet.
    pub(super) fn simulate_rag_bones(
        &self,
        animation: &mut Animation,
        seconds: f32,
        placement: Mat4,
        pose: &mut Pose,
    ) {
        if self.rags.moved.is_empty() || seconds < MIN_SECONDS {
            return;
        }
        let motion = Motion::track(animation, seconds, placement, self.rags.reach);
        let span = seconds.min(MAX_SECONDS);
        let steps = (span / MAX_STEP).ceil();
        let step = span / steps;

        let mut tips = [Vec3A::ZERO; MAX_RAG_BONES as usize];
        self.sample(&animation.layers, seconds - span, Default::default(), pose);
        self.swing(pose, |at, arm, _| {
            let state = &mut animation.rags[at];
            let swung = arm.toward(arm.direction(state.swing));
            state.earlier_swing = state.swing;
            tips[at] = arm.pivot + swung;
            swung
        });

        let mut to_model = motion.to_model(0.0);
        for done in (1..=steps as u32).map(|done| done as f32) {
            let to_world = to_model.inverse();
            to_model = motion.to_model(done / steps);
            // In the model's space, what stands still in the world moves against the owner.
            let drift = to_model * to_world;
            let owner = to_model * motion.velocity;
            let gravity = to_model * Vec3A::from(self.desc.gravity);
            self.sample(&animation.layers, seconds - span + done * step, Default::default(), pose);
            self.swing(pose, |at, arm, clear| {
                let rag = self.desc.rag_bones[at];
                let state = &mut animation.rags[at];
                let from = drift * tips[at] - owner * step;
                // An implicit step, which no stiffness or damping makes unstable.
                let pull = (arm.pivot + arm.rest - from) * rag.stiffness + gravity;
                let velocity = (drift * Vec3A::from(state.velocity) + pull * step)
                    / (1.0 + step * (rag.damping + step * rag.stiffness));
                let swung = clear(from + velocity * step - arm.pivot);
                tips[at] = arm.pivot + swung;
                let own = ((tips[at] - from) / step - owner)
                    .clamp_length_max(MAX_SPEED * self.rags.reach);
                let velocity = own + owner;
                state.velocity = if velocity.is_finite() { velocity.into() } else { [0.0; 3] };
                state.swing = arm.swing(swung);
                swung
            });
        }
    }
}
