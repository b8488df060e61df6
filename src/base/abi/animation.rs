//! Animations, and the words that rigs are described in.

pub const MAX_BONES: u32 = 1024;
pub const MAX_RAG_BONES: u32 = 16;
/// The most shapes that a model's cloth and rag bones keep out of.
pub const MAX_COLLIDERS: u32 = 32;

/// A value is X, Y and Z.
pub const CHANNEL_TRANSLATION: u32 = 0;
/// A value is a quaternion: X, Y, Z and W.
pub const CHANNEL_ROTATION: u32 = 1;
/// A value is X, Y and Z.
pub const CHANNEL_SCALE: u32 = 2;

/// From one key to the next at an even pace. Rotations take the shortest way.
pub const KEYS_LINEAR: u32 = 0;
/// A key holds until the next.
pub const KEYS_STEP: u32 = 1;
/// As in glTF, a key has three values: the slope before it, its own, and the slope after it.
pub const KEYS_CUBIC: u32 = 2;

/// All within `radius` of `a`.
pub const COLLIDER_SPHERE: u32 = 0;
/// All within `radius` of the line from `a` to `b`.
pub const COLLIDER_CAPSULE: u32 = 1;
/// All behind the plane through `a` with the normal `b`, and up to `radius` in front of it.
pub const COLLIDER_PLANE: u32 = 2;

/// The clip stops at its end. Without this, it loops.
pub const PLAY_ONCE: u32 = 1;

/// A clip that is being played.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct AnimationLayer {
    /// Counts from 0.
    pub clip: u32,
    /// Seconds into the clip. A tick moves it on, whatever the weight.
    pub time: f32,
    /// 1 is the clip's own pace, 0 holds it still, and a negative one plays it backward.
    pub speed: f32,
    /// With 0 the layer is off. Weights that sum to over 1 are scaled down; under 1, the rest pose
    /// takes what is left.
    pub weight: f32,
    /// `KAKAN_PLAY_` flags.
    pub flags: u32,
}

/// How a rag bone moves. Only a tick writes it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RagState {
    /// How far it points away from where the clips have it.
    pub swing: [f32; 2],
    /// The same, one tick earlier.
    pub earlier_swing: [f32; 2],
    /// Of its tip through the world, along the model's axes.
    pub velocity: [f32; 3],
}

/// All the state of an animation: a plain value to copy, keep and rewind. All zero is the rest pose.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Animation {
    pub layers: [AnimationLayer; 4],
    /// The seconds of the last tick that moved the rag bones. Set it to 0 to start them afresh. The
    /// fields after it are only written by a tick.
    pub rag_seconds: f32,
    pub owner_position: [f32; 3],
    pub owner_rotation: [f32; 4],
    pub owner_velocity: [f32; 3],
    pub rags: [RagState; 16],
    /// Must be 0. It is room for later versions, since a plain value cannot grow.
    pub reserved: [u32; 8],
}
