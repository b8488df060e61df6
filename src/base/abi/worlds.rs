//! Worlds that stream by cells.

use std::ffi::{c_char, c_void};

use super::{
    Cell, Image, InstancesDesc, Shader, Texture, TileStyle, Tilemap, TilemapDesc, Voxels,
    VoxelsDesc, World,
};

pub const MAX_OBSERVERS: u32 = 16;
/// The most levels of detail.
pub const MAX_RINGS: u32 = 8;

/// A position, from the corner of a cell where X and Z are least. It may lie outside that cell, so
/// with cell 0, 0 it is a position in the whole world. On a sphere, X and Z go along the cell's curved lines and Y is
/// the height: see docs/planets.md.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Place {
    pub cell: Cell,
    pub x: f64,
    pub y: f64,
    pub z: f64,
}

/// Which cells a world holds around each observer.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Residency {
    pub struct_size: u32,
    /// How many of `radii` count. With 0 there is one ring of radius 1, which is 3 by 3 cells.
    pub ring_count: u32,
    /// Cells up to `radii[N]` columns and rows away get level of detail N. They rise, up to 64.
    pub radii: [u32; 8],
    /// How far past a border an observer goes before cells behind it are dropped, in cells: 0.25 by
    /// default, 1 at most, and none if it is negative.
    pub hysteresis: f32,
    /// Cells are also loaded around where an observer will be in this many seconds: 1 by default.
    pub look_ahead: f32,
    /// Seconds until a failed cell is tried again: 0.25 by default. Each failure doubles it, 7 times
    /// at most.
    pub retry_delay: f32,
    /// Bytes that go to the GPU with one frame: 1 MiB by default.
    pub upload_budget: u32,
    /// Bytes of all resident cells, or 0 for no bound. Far cells get coarser to fit, and then go.
    pub memory_budget: u64,
}

/// The layer shows only where a splat map has it.
pub const COVER_PAINTED: u32 = 0;
/// It also covers the layers before it where the ground is higher than `threshold`.
pub const COVER_ABOVE: u32 = 1;
/// Likewise, where it is lower.
pub const COVER_BELOW: u32 = 2;
/// Likewise, where it rises by more than `threshold` in one unit of length.
pub const COVER_STEEP: u32 = 3;

/// One of the materials that terrain is a blend of.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TerrainLayer {
    /// Multiplies `color`. It may be zero, and must be there when a job of the world is submitted.
    pub texture: Texture,
    /// Likewise, with a normal's X and Z in red and green, as BC5 has them. It may be signed.
    pub normals: Texture,
    /// With all zero, it is white.
    pub color: [f32; 3],
    /// How many times the textures fit along a cell. 0 is 1.
    pub repeats: u32,
    /// A `KAKAN_COVER_` value, for where no splat map gives weights. The first layer is under all.
    pub cover: u32,
    pub threshold: f32,
    /// Over how much height or slope the layer fades in.
    pub fade: f32,
    /// Must be 0.
    pub padding: u32,
}

/// How a world looks.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct WorldLook {
    pub struct_size: u32,
    /// 4 at most. With 0, the ground is grass and its slopes are rock.
    pub layer_count: u32,
    /// `sizeof(kakan_terrain_layer)`.
    pub layer_stride: u32,
    /// The direction toward the sun, for terrain and props. With all zero, it is in the west-southwest.
    pub sun: [f32; 3],
    pub fog_color: [f32; 3],
    /// The distances from the camera at which fog begins, and hides all. With 0 for both there is none.
    pub fog_start: f32,
    pub fog_end: f32,
    /// Must be 0.
    pub padding: u32,
    pub layers: *const TerrainLayer,
}

/// A cell to load. Give it back as it is to `kakan_cell_answer`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct CellRequest {
    pub struct_size: u32,
    /// The level of detail: 0 is the finest.
    pub lod: u32,
    pub world: World,
    pub ticket: u64,
    /// On an axis that wraps, it counts from 0.
    pub cell: Cell,
    /// 1, or for a far cell how many columns and rows it has from `cell` on. Only its terrain counts.
    pub span: u32,
    /// Always 0.
    pub padding: u32,
}

/// Loads a cell, and calls `kakan_cell_answer` before it returns. It must not throw.
pub type CellLoader = Option<unsafe extern "C" fn(request: *const CellRequest, user: *mut c_void)>;

/// A height is `height_offset + height_scale * red`, where red is from 0 to 1 unless it is a float
/// or signed.
pub const HEIGHTS_RED: u32 = 0;
/// In place of red it is the metres of Terrain-RGB: (R * 65536 + G * 256 + B) / 10 - 10000.
pub const HEIGHTS_TERRAIN_RGB: u32 = 1;

/// What loads a world's cells on threads of kakan's. Give either `callback` or `folder`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct LoaderDesc {
    pub struct_size: u32,
    /// How many cells load at once: 1 by default, 64 at most.
    pub threads: u32,
    /// For a folder, these three are as in `kakan_cell_desc`.
    pub height_coding: u32,
    pub height_scale: f32,
    pub height_offset: f32,
    /// Must be 0.
    pub padding: u32,
    /// A Pascal program needs `cthreads` for this.
    pub callback: CellLoader,
    pub user: *mut c_void,
    /// Has files such as `3_-2.png` and `3_-2.tmx`: see docs/streaming.md. A snapshot keeps this
    /// loader if the path is relative and has no `..`.
    pub folder: *const c_char,
    /// For the folder's tile maps. May be null.
    pub style: *const TileStyle,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct WorldDesc {
    pub struct_size: u32,
    /// The length of a cell's side. It has no default.
    pub cell_size: f32,
    /// After how many columns and rows the world comes round, or 0 if it does not.
    pub wrap_columns: i64,
    pub wrap_rows: i64,
    /// These two may be null.
    pub residency: *const Residency,
    pub look: *const WorldLook,
    /// Null if the host's own threads take the requests.
    pub loader: *const LoaderDesc,
    /// Names the world in messages. May be null.
    pub debug_label: *const c_char,
    /// 0 for a plane. Otherwise the world is a sphere of six faces, each with so many columns and rows: see docs/planets.md.
    pub sphere_cells: u32,
    /// How many levels of far cells carry the terrain on beyond the rings, each twice as far as the one before.
    pub far_levels: u32,
}

/// A place on a sphere, and a way to go from there. The angles are in degrees.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Geographic {
    /// From -90 at the south pole to 90.
    pub latitude: f64,
    /// Eastward. kakan gives it from -180 to 180.
    pub longitude: f64,
    pub height: f64,
    /// Clockwise from north. kakan gives it from -180 to 180.
    pub heading: f64,
}

/// Instances of one mesh or model in a cell.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Props {
    /// Zero is the built-in one, with the world's sun and fog. A shader of the job's state overrides it.
    pub shader: Shader,
    /// For `u_texture`. It may be zero. This, the shader and the mesh must outlive the world.
    pub texture: Texture,
    /// Props are culled by the bounds of their mesh. For a shader that moves vertices beyond those, this
    /// is how far from an instance's origin they can get. 0 allows such a shader a quarter of a cell.
    pub radius: f32,
    /// Must be 0.
    pub padding: u32,
    /// Their transforms are from the cell's corner.
    pub instances: *const InstancesDesc,
    /// Must be 0.
    pub more_padding: usize,
}

/// The other fields say what the cell holds, which may be nothing.
pub const ANSWER_LOADED: u32 = 0;
/// There is no such cell, which is no failure.
pub const ANSWER_ABSENT: u32 = 1;
/// It could not be loaded, and is to be requested again later.
pub const ANSWER_FAILED: u32 = 2;

/// The answer to a request. Any of its pointers may be null.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct CellDesc {
    pub struct_size: u32,
    /// A `KAKAN_ANSWER_` value.
    pub answer: u32,
    /// A `KAKAN_HEIGHTS_` value.
    pub height_coding: u32,
    /// 0 is 1.
    pub height_scale: f32,
    pub height_offset: f32,
    pub props_count: u32,
    /// `sizeof(kakan_props)`.
    pub props_stride: u32,
    /// Must be 0.
    pub padding: u32,
    /// Terrain, in any format such as R16 or BC4, and up to 2049 a side. Its outer samples lie on the
    /// cell's borders, and row 0 where Z is least.
    pub heights: *const Image,
    /// The weights of the four layers, in red, green, blue and alpha. It is resampled to `heights`.
    pub splat: *const Image,
    /// A tile map, which is scaled to fill the cell. Its origin is not looked at.
    pub tiles: *const TilemapDesc,
    /// Voxels, which are scaled likewise, and as much in height.
    pub voxels: *const VoxelsDesc,
    pub props: *const Props,
    /// Anything else that the host wants to have with the cell.
    pub data: *const c_void,
    pub data_size: usize,
    /// Why it failed.
    pub message: *const c_char,
}

/// No observer is near it, or the memory budget leaves it out.
pub const CELL_UNWANTED: u32 = 0;
/// No loader has taken its request yet.
pub const CELL_WAITING: u32 = 1;
pub const CELL_LOADING: u32 = 2;
/// It is drawn, though another level of detail may be on its way.
pub const CELL_RESIDENT: u32 = 3;
pub const CELL_ABSENT: u32 = 4;
/// It waits to be tried again.
pub const CELL_FAILED: u32 = 5;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct CellInfo {
    pub struct_size: u32,
    /// A `KAKAN_CELL_` value. Unless the cell is resident, the other fields are zero.
    pub state: u32,
    pub lod: u32,
    pub data_size: u32,
    /// What it counts for in the memory budget.
    pub bytes: u64,
    /// Either may be zero. The host may read and edit them, and the world destroys them. It keeps
    /// the edits, and gives them to the map and the voxels that the cell has later.
    pub tiles: Tilemap,
    pub voxels: Voxels,
    /// How many samples its terrain has along X and along Z, at this level of detail.
    pub sample_columns: u32,
    pub sample_rows: u32,
    /// How many groups of props it has: one for each of the `props` that it was answered with.
    pub prop_groups: u32,
    /// Always 0.
    pub padding: u32,
}

/// One prop of a cell.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct PropInfo {
    pub struct_size: u32,
    /// How many values of four floats it has. The rest of `values` is 0.
    pub value_count: u32,
    /// From the cell's corner.
    pub transform: [f32; 16],
    pub values: [f32; 16],
}

/// How far the cells in the rings around a place have come.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct WorldProgress {
    pub struct_size: u32,
    pub wanted: u32,
    /// Those that are absent, or are resident at the level of detail that they will keep.
    pub ready: u32,
    /// Those of the others whose last load failed.
    pub failed: u32,
    /// These two are of the whole world.
    pub resident_cells: u64,
    pub resident_bytes: u64,
}
