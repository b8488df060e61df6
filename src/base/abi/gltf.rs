//! What a model has from its glTF file.

use super::Texture;

/// A node, which is also the bone of the same index.
pub const MODEL_ITEM_NODE: u32 = 0;
pub const MODEL_ITEM_MESH: u32 = 1;
pub const MODEL_ITEM_MATERIAL: u32 = 2;
pub const MODEL_ITEM_CLIP: u32 = 3;
/// A morph target of one node's mesh. Several nodes may have one of the same name.
pub const MODEL_ITEM_MORPH: u32 = 4;
pub const MODEL_ITEM_CAMERA: u32 = 5;
pub const MODEL_ITEM_LIGHT: u32 = 6;
pub const MODEL_ITEM_SCENE: u32 = 7;
/// The file as a whole, which has only `extras`.
pub const MODEL_ITEM_FILE: u32 = 8;

/// A node of a model. `parent`, `mesh`, `camera` and `light` are indices of the model's items, or -1 for none.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ModelNode {
    pub struct_size: u32,
    /// 1 if it is in the scene that was loaded.
    pub is_shown: u32,
    pub parent: i32,
    pub mesh: i32,
    pub camera: i32,
    pub light: i32,
    /// The morph targets of its mesh.
    pub first_morph: u32,
    pub morph_count: u32,
    /// These three are its rest pose, in its parent's space.
    pub translation: [f32; 3],
    pub rotation: [f32; 4],
    pub scale: [f32; 3],
}

/// A model's camera. It looks along -Z of the node that has it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ModelCamera {
    pub struct_size: u32,
    /// From bottom to top, in radians. It is 0 for a parallel projection.
    pub field_of_view: f32,
    /// The width over the height, or 0 for that of the picture.
    pub aspect: f32,
    /// Half the width and the height that a parallel projection shows.
    pub half_size: [f32; 2],
    pub near_plane: f32,
    /// 0 is no far plane.
    pub far_plane: f32,
}

pub const PUNCTUAL_DIRECTIONAL: u32 = 0;
pub const PUNCTUAL_POINT: u32 = 1;
pub const PUNCTUAL_SPOT: u32 = 2;

/// A light of `KHR_lights_punctual`, which shines along -Z of the node that has it. kakan does not draw with it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ModelLight {
    pub struct_size: u32,
    /// A `KAKAN_PUNCTUAL_` value.
    pub kind: u32,
    /// Linear.
    pub color: [f32; 3],
    /// In lux if it is directional, and else in candela.
    pub intensity: f32,
    /// 0 is no end.
    pub range: f32,
    /// From a spot's axis, in radians.
    pub inner_angle: f32,
    pub outer_angle: f32,
}

/// Alpha does not count.
pub const ALPHA_OPAQUE: u32 = 0;
/// What has less alpha than the cutoff is not drawn.
pub const ALPHA_MASK: u32 = 1;
pub const ALPHA_BLEND: u32 = 2;

pub const PBR_TWO_SIDED: u32 = 1;
pub const PBR_UNLIT: u32 = 2;
/// `specular` stands in for `metalness`, and `surface_map` has a specular colour with the glossiness as its alpha.
pub const PBR_SPECULAR: u32 = 4;

/// A texture of a model's material. Its filters, wraps and anisotropy are as in `kakan_sampler_desc`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PbrMap {
    /// Zero is no map.
    pub texture: Texture,
    pub filter: u32,
    pub mip_filter: u32,
    pub wrap_u: u32,
    pub wrap_v: u32,
    pub anisotropy: u32,
    /// Which texture coordinates it has, of those that the file's material used. 0 is the base colour's.
    pub coordinates: u32,
}

/// A material as glTF has it. Its colours are linear, and a texture of a colour is taken for sRGB unless it has floats.
/// Its numbers have no defaults, so start from what `kakan_model_get_material` gives.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Pbr {
    pub struct_size: u32,
    /// `KAKAN_PBR_` flags.
    pub flags: u32,
    /// A `KAKAN_ALPHA_` value.
    pub alpha_mode: u32,
    pub alpha_cutoff: f32,
    pub base_color: [f32; 4],
    pub metalness: f32,
    pub roughness: f32,
    pub specular: [f32; 3],
    pub emissive: [f32; 3],
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    pub base_map: PbrMap,
    /// Green is the roughness, and blue the metalness.
    pub surface_map: PbrMap,
    /// It is left out for a mesh whose file has neither tangents nor a normal map.
    pub normal_map: PbrMap,
    pub occlusion_map: PbrMap,
    pub emissive_map: PbrMap,
}
