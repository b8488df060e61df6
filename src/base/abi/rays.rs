//! Rays, and what they hit.

use super::{Cell, Place, Rect, Visual, World};

/// The ray passes through terrain. The next three do likewise.
pub const RAY_SKIP_TERRAIN: u32 = 1;
pub const RAY_SKIP_TILES: u32 = 2;
pub const RAY_SKIP_VOXELS: u32 = 4;
pub const RAY_SKIP_PROPS: u32 = 8;
/// Pass through the backs of all triangles, and not only of those that a model's material culls.
pub const RAY_SKIP_BACK_FACES: u32 = 16;

/// A ray. In a world, its direction is in the space of its start's cell.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Ray {
    pub struct_size: u32,
    /// `KAKAN_RAY_` flags.
    pub flags: u32,
    pub start: Place,
    /// Of any length but 0.
    pub direction: [f32; 3],
    /// How far it goes. With 0 it has no end.
    pub max_distance: f32,
}

pub const HIT_TERRAIN: u32 = 0;
pub const HIT_TILE: u32 = 1;
pub const HIT_VOXEL: u32 = 2;
pub const HIT_PROP: u32 = 3;

/// The first thing that a ray meets. The fields that are about other things are zero.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Hit {
    pub struct_size: u32,
    /// A `KAKAN_HIT_` value.
    pub what: u32,
    /// From the ray's start.
    pub distance: f64,
    /// In a world, it is rebased.
    pub place: Place,
    /// The cell that holds the thing. A prop may reach out of it.
    pub cell: Cell,
    /// The tile map, the voxels, or the prop's mesh or model.
    pub visual: Visual,
    /// A unit vector, on the side that the ray comes from.
    pub normal: [f32; 3],
    /// The kind of the tile or the voxel.
    pub kind: u32,
    /// The voxel's coordinates. A tile's column is `x`, and its row is `z`.
    pub x: i32,
    pub y: i32,
    pub z: i32,
    /// The prop's group in its cell and its index in that group, as `kakan_cell_get_prop` takes them.
    pub props_index: u32,
    pub instance_index: u32,
    /// The index in the mesh's triangles, or in those of `kakan_model_get_triangles`.
    pub triangle_index: u32,
}

/// The greater depth is the nearer. Only a parallel projection needs this flag.
pub const PIXEL_REVERSED_DEPTH: u32 = 1;

/// A point of a picture, and how the picture was drawn.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PixelDesc {
    pub struct_size: u32,
    /// `KAKAN_PIXEL_` flags.
    pub flags: u32,
    /// From the target's top left corner. The middle of the first pixel is at 0.5, 0.5.
    pub x: f32,
    pub y: f32,
    /// The state's viewport, or else the whole target.
    pub viewport: Rect,
    /// The world that the ray is for, or zero for a tile map or voxels by themselves.
    pub world: World,
    /// The observer whose origin the world's job had.
    pub observer: u32,
    /// Must be 0.
    pub padding: u32,
    /// The camera's two matrices. Null is the identity.
    pub view: *const f32,
    pub projection: *const f32,
    /// The state's matrix times the job's transform. Null is the identity.
    pub transform: *const f32,
    /// Must be 0.
    pub more_padding: usize,
}
