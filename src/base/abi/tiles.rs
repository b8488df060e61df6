//! Tile maps.

use std::ffi::{c_char, c_void};

/// A tile's neighbours, as bits of its masks. North is toward row 0, west toward column 0.
pub const NEIGHBOR_N: u32 = 1;
pub const NEIGHBOR_NE: u32 = 2;
pub const NEIGHBOR_E: u32 = 4;
pub const NEIGHBOR_SE: u32 = 8;
pub const NEIGHBOR_S: u32 = 16;
pub const NEIGHBOR_SW: u32 = 32;
pub const NEIGHBOR_W: u32 = 64;
pub const NEIGHBOR_NW: u32 = 128;

/// How a tile's cell of the atlas is mirrored. The diagonal flip swaps the picture's X and Y, and comes
/// first: with the horizontal one it is a quarter turn clockwise. They are the top three bits of a
/// Tiled global id, shifted right by 29.
pub const TILE_FLIP_DIAGONAL: u32 = 1;
pub const TILE_FLIP_VERTICAL: u32 = 2;
pub const TILE_FLIP_HORIZONTAL: u32 = 4;

/// A solid block.
pub const SHAPE_BLOCK: u32 = 0;
/// Dunes, below the tops of the blocks. All sand connects with all sand, and never with a block.
pub const SHAPE_SAND: u32 = 1;

/// How one kind of tile connects and looks. A kind that is not listed is a block that connects
/// only with itself.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TileKind {
    /// Not 0, which is the empty tile.
    pub kind: u32,
    /// A `KAKAN_SHAPE_` value.
    pub shape: u32,
    /// Blocks of the same group, other than 0, connect with each other.
    pub group: u32,
    /// Red, green and blue, from 0 to 1. With all zero, kakan picks a colour.
    pub color: [f32; 3],
}

/// Blocks of `kind` connect to neighbouring blocks of `neighbor`, but not the other way round.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TileConnection {
    pub kind: u32,
    pub neighbor: u32,
}

/// `cell` is the first of 47, in the order of `kakan_mask_reduce`, and the tile's mask picks one.
/// A tile is then flipped only where its edges still face the same neighbours.
pub const TILE_CELL_BLOB: u32 = 1;

/// Where in an atlas one kind is. The others follow its `first_kind`, as in a Tiled map.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TileCell {
    pub kind: u32,
    /// Counted from 0, row by row.
    pub cell: u32,
    /// `KAKAN_TILE_CELL_` flags.
    pub flags: u32,
}

/// The layout of the texture that a map's state gives to the sampler `u_tile_atlas`, in pixels.
/// It is cut as Tiled cuts a tileset. A kind that has no cell raises one `KAKAN_EVENT_WARNING` for its
/// map, and shows its colour, or nothing if the style is flat.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TileAtlas {
    pub struct_size: u32,
    pub width: u32,
    pub height: u32,
    pub cell_width: u32,
    pub cell_height: u32,
    /// At the left and the top, and between the cells.
    pub margin: u32,
    pub spacing: u32,
    pub cell_count: u32,
    /// `sizeof(kakan_tile_cell)`.
    pub cell_stride: u32,
    /// The kind of cell 0, like a tileset's `firstgid`. By default it is 1, or for a map from Tiled
    /// that of its first tileset.
    pub first_kind: u32,
    pub cells: *const TileCell,
}

/// Each tile is a square at Y = 0, in its colour or its cell of the atlas, with that cell's alpha and
/// no light. Where that alpha is 0 nothing is drawn. A kind's shape counts only for the masks.
pub const TILE_STYLE_FLAT: u32 = 1;

/// The rule by which a map's tiles connect, and their look. Lengths are in tiles.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TileStyle {
    pub struct_size: u32,
    /// `KAKAN_TILE_STYLE_` flags.
    pub flags: u32,
    pub kind_count: u32,
    /// `sizeof(kakan_tile_kind)`.
    pub kind_stride: u32,
    pub connection_count: u32,
    /// `sizeof(kakan_tile_connection)`.
    pub connection_stride: u32,
    /// Quads along each edge of a sand tile: 8 by default, 64 at most.
    pub sand_subdivisions: u32,
    /// 0.8 by default.
    pub block_height: f32,
    /// At most `block_height`, and a quarter of it by default. Sand lies between 0 and this,
    /// and a negative height makes it level at 0.
    pub dune_height: f32,
    /// The colour of the blocks' sides. With all zero, it is sandstone.
    pub side_color: [f32; 3],
    /// The direction toward the sun, in the map's own axes, which must be above the map. With all zero, it is in the
    /// west-southwest.
    pub sun: [f32; 3],
    /// Must be 0.
    pub padding: u32,
    pub kinds: *const TileKind,
    pub connections: *const TileConnection,
    /// Pictures for the sand and the tops of the blocks, in place of their colours. May be null.
    pub atlas: *const TileAtlas,
}

/// The tile at column x and row y covers x to x + 1 along X and y to y + 1 along Z. Y is up.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TilemapDesc {
    pub struct_size: u32,
    pub width: u32,
    pub height: u32,
    /// Where column 0 and row 0 lie in a larger world. Maps whose origins fit have seamless dunes.
    pub origin_x: i32,
    pub origin_y: i32,
    /// Must be 0.
    pub padding: u32,
    /// `width * height` kinds, row by row, or null for an empty map.
    pub kinds: *const u32,
    /// May be null.
    pub style: *const TileStyle,
    /// Names the map in messages. May be null.
    pub debug_label: *const c_char,
    /// `KAKAN_TILE_FLIP_` flags for each of the `kinds`. May be null.
    pub flips: *const u8,
}

/// A map that Tiled saved, as TMX or JSON. Give either `path` or `data`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TiledDesc {
    pub struct_size: u32,
    /// Must be 0.
    pub padding: u32,
    pub path: *const c_char,
    pub data: *const c_void,
    pub data_size: usize,
    /// The tile layer, as "name" or "group/name". Null is the first one.
    pub layer: *const c_char,
    /// May be null.
    pub style: *const TileStyle,
    /// Names the map in messages. Null is the path.
    pub debug_label: *const c_char,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct TilemapInfo {
    pub struct_size: u32,
    pub width: u32,
    pub height: u32,
    /// For an infinite Tiled map, Tiled's own position of column 0 and row 0.
    pub origin_x: i32,
    pub origin_y: i32,
    /// For a map from Tiled, the size of a tile in pixels. Otherwise 0.
    pub tile_width: u32,
    pub tile_height: u32,
    /// The offset of its layer and that layer's groups, in pixels, to place the map's jobs by.
    pub offset_x: f32,
    pub offset_y: f32,
}
