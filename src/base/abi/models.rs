//! Animated models, voxels, and the lit material.

use std::ffi::{c_char, c_void};

use super::{DetailDesc, Model, Texture};

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bone {
    /// Its index, or -1 for none. It may come later in the array.
    pub parent: i32,
    /// These three are its rest pose, in its parent's space. All zero is no rotation, and a scale of 1.
    pub translation: [f32; 3],
    pub rotation: [f32; 4],
    pub scale: [f32; 3],
    /// From the vertices' space to the bone's. With all zero, the vertices are in the rest pose.
    pub inverse_bind: [f32; 16],
    /// Must be 0.
    pub padding: u32,
    /// May be null.
    pub name: *const c_char,
}

/// The keys of one property of one bone.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Channel {
    pub bone: u32,
    /// A `KAKAN_CHANNEL_` value.
    pub kind: u32,
    /// A `KAKAN_KEYS_` value.
    pub interpolation: u32,
    pub key_count: u32,
    /// In seconds, and rising.
    pub times: *const f32,
    pub values: *const f32,
}

/// It lasts from 0 to its last key.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Clip {
    pub channel_count: u32,
    /// `sizeof(kakan_channel)`.
    pub channel_stride: u32,
    pub channels: *const Channel,
    /// May be null.
    pub name: *const c_char,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ModelVertex {
    pub position: [f32; 3],
    /// With all zero, it is worked out from the triangles.
    pub normal: [f32; 3],
    pub texcoord: [f32; 2],
    /// With all zero, it is white.
    pub color: [u8; 4],
    pub bones: [u32; 4],
    /// They are scaled to a sum of 1. With all zero, the vertex is fixed to the model.
    pub weights: [f32; 4],
    /// How far it may be pushed from where skinning puts it. With 0 it is not cloth.
    pub slack: f32,
}

/// A bone that swings about its origin.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RagBone {
    pub bone: u32,
    /// Where its weight is, in its own space.
    pub tip: [f32; 3],
    /// The tip's acceleration toward where the clips have it, for each unit that it is away.
    pub stiffness: f32,
    /// How fast the air slows the tip: 1 takes about two thirds of its speed in a second.
    pub damping: f32,
    /// How far the tip keeps from colliders.
    pub radius: f32,
}

/// A shape that cloth and rag bones keep out of.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Collider {
    /// A `KAKAN_COLLIDER_` value.
    pub shape: u32,
    /// Whose space it is in, or -1 for the model's.
    pub bone: i32,
    pub a: [f32; 3],
    pub b: [f32; 3],
    pub radius: f32,
}

/// Skin it on the CPU, also where the GPU could.
pub const MODEL_CPU_SKINNING: u32 = 1;
/// Read its file on a thread of kakan's. Until `KAKAN_EVENT_READY` or `KAKAN_EVENT_FAILED`, its jobs are left
/// out, and calls that ask about it give `KAKAN_BUSY`.
pub const MODEL_BACKGROUND: u32 = 2;

/// Give a glTF file by `path` or `data`, or else the bones, clips, vertices and indices. Rag bones
/// and colliders go with either. Each stride is the `sizeof` of an item.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ModelDesc {
    pub struct_size: u32,
    /// `KAKAN_MODEL_` flags.
    pub flags: u32,
    pub bone_count: u32,
    pub bone_stride: u32,
    pub clip_count: u32,
    pub clip_stride: u32,
    pub vertex_count: u32,
    pub vertex_stride: u32,
    /// Three for each triangle.
    pub index_count: u32,
    pub rag_bone_count: u32,
    pub rag_bone_stride: u32,
    pub collider_count: u32,
    pub collider_stride: u32,
    /// It pulls at the rag bones, in the world's axes. With all zero, it is 9.81 down Y.
    /// Write -0.0 for none.
    pub gravity: [f32; 3],
    pub bones: *const Bone,
    pub clips: *const Clip,
    pub vertices: *const ModelVertex,
    pub indices: *const u32,
    pub rag_bones: *const RagBone,
    pub colliders: *const Collider,
    pub path: *const c_char,
    pub data: *const c_void,
    pub data_size: usize,
    /// Names the model in messages. Null is the path.
    pub debug_label: *const c_char,
    /// The file's scene to show: 1 more than its index as a `KAKAN_MODEL_ITEM_SCENE`. With 0 it is the default one.
    pub scene: u32,
    pub clip_model_count: u32,
    /// It gets these models' clips after its own, for the bones and morph targets of the same names.
    pub clip_models: *const Model,
    /// Its levels of detail. With null it has only those of `MSFT_lod`.
    pub detail: *const DetailDesc,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ModelInfo {
    pub struct_size: u32,
    pub bone_count: u32,
    pub clip_count: u32,
    /// 1 if the present device skins it, but for its cloth.
    pub gpu_skinning: u32,
    /// The corners of the box around its rest pose.
    pub low: [f32; 3],
    pub high: [f32; 3],
    /// These three are from the first of its materials that has a texture. The model destroys that, and it may
    /// be zero. A state that gives it as `u_texture` leaves each part its own texture.
    pub metalness: f32,
    pub roughness: f32,
    pub texture: Texture,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ClipInfo {
    pub struct_size: u32,
    pub seconds: f32,
    /// UTF-8, cut short if need be.
    pub name: [c_char; 256],
}

/// Voxels, from the least corner. In an array, X runs fastest, then Z, and then Y.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct VoxelBox {
    pub x: i32,
    pub y: i32,
    pub z: i32,
    /// Along X, Y and Z.
    pub width: u32,
    pub height: u32,
    pub depth: u32,
}

/// Each voxel is a unit cube of a kind from 0 to 255. Kind 0 is air, as is all that was never written.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct VoxelsDesc {
    pub struct_size: u32,
    /// Of the first kinds. The others get colours of kakan's.
    pub color_count: u32,
    /// Where `kinds` go. In a world's cell it fills the cell: its corner is at X and Z of 0, and its
    /// width and depth are one multiple of 32.
    pub area: VoxelBox,
    /// May be null.
    pub kinds: *const u8,
    /// Red, green, blue and alpha for each kind from 0 on.
    pub colors: *const u8,
    /// Names them in messages. May be null.
    pub debug_label: *const c_char,
}

/// The values of `normals` are signed already.
pub const MATERIAL_SIGNED_NORMALS: u32 = 1;

/// A surface as glTF has it, with subsurface light. Its base colour is the job's value, times the vertices'
/// colour and the texture where there are those.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Material {
    pub struct_size: u32,
    /// `KAKAN_MATERIAL_` flags.
    pub flags: u32,
    /// These three are from 0 to 1.
    pub metalness: f32,
    pub roughness: f32,
    /// How far light seems to go in under the surface, as in skin.
    pub subsurface: f32,
    /// Must be 0.
    pub padding: u32,
    /// These two may be zero. They repeat.
    pub texture: Texture,
    /// Red points to where U rises, and green to where V falls, as in glTF.
    pub normals: Texture,
}
