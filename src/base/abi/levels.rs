//! Levels: whole Tiled maps. Places are in the map's pixels as Tiled shows them, with X right and Y down.

use std::ffi::c_char;

use super::{Level, Texture};

/// The art is filtered when it is scaled or turned. Otherwise its texels stay sharp squares.
pub const LEVEL_SMOOTH: u32 = 1;
/// The level is loaded again whenever one of its files is saved, as all are with `KAKAN_CONTEXT_WATCH_FILES`.
pub const LEVEL_WATCH: u32 = 2;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct LevelDesc {
    pub struct_size: u32,
    /// `KAKAN_LEVEL_SMOOTH` and `KAKAN_LEVEL_WATCH`.
    pub flags: u32,
    /// A TMX or JSON map. Its tilesets, templates and pictures are found from there.
    pub path: *const c_char,
    /// Names the level in messages. Null is the path.
    pub debug_label: *const c_char,
}

/// Each layer is drawn where it would be if the camera looked at the map's parallax origin.
pub const LEVEL_JOB_NO_PARALLAX: u32 = 1;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct LevelJobDesc {
    pub struct_size: u32,
    /// `KAKAN_LEVEL_JOB_` flags.
    pub flags: u32,
    pub level: Level,
    /// For animated tiles, in seconds.
    pub time: f64,
    pub first_layer: u32,
    /// 0 is all from the first on. A range that ends on a group takes in all of that group.
    pub layer_count: u32,
    /// For `KAKAN_ORDER_BY_KEY`.
    pub sort_key: f32,
    /// Must be 0.
    pub padding: u32,
    /// An affine 4x4 matrix, or null for the identity.
    pub transform: *const f32,
    /// Red, green, blue and alpha to multiply the layers by, or null for white.
    pub tint: *const f32,
}

pub const ORIENTATION_ORTHOGONAL: u32 = 0;
pub const ORIENTATION_ISOMETRIC: u32 = 1;
pub const ORIENTATION_STAGGERED: u32 = 2;
pub const ORIENTATION_HEXAGONAL: u32 = 3;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct LevelInfo {
    pub struct_size: u32,
    /// A `KAKAN_ORIENTATION_` value.
    pub orientation: u32,
    /// The map's cells. For an infinite map, these are around all the chunks of 16x16 that have had a tile.
    pub first_column: i32,
    pub first_row: i32,
    pub columns: u32,
    pub rows: u32,
    pub cell_width: u32,
    pub cell_height: u32,
    /// The left, top, width and height of the picture that Tiled would export.
    pub frame: [f32; 4],
    /// The map's background colour, to clear the target with. All zero if it has none.
    pub background: [f32; 4],
    pub layer_count: u32,
    /// Those of all layers, which have the indices from 0 on.
    pub object_count: u32,
    pub tileset_count: u32,
    /// How often it has been loaded again.
    pub revision: u32,
}

/// The map itself. Its index is 0.
pub const LEVEL_ITEM_MAP: u32 = 0;
/// Layers are counted from the back to the front, each group before the layers in it.
pub const LEVEL_ITEM_LAYER: u32 = 1;
pub const LEVEL_ITEM_OBJECT: u32 = 2;
pub const LEVEL_ITEM_TILESET: u32 = 3;
/// A tile's index is its global id.
pub const LEVEL_ITEM_TILE: u32 = 4;

pub const LEVEL_TEXT_NAME: u32 = 0;
pub const LEVEL_TEXT_CLASS: u32 = 1;
/// What a text object says.
pub const LEVEL_TEXT_CONTENT: u32 = 2;

pub const LAYER_TILES: u32 = 0;
pub const LAYER_OBJECTS: u32 = 1;
pub const LAYER_IMAGE: u32 = 2;
pub const LAYER_GROUP: u32 = 3;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct LevelLayer {
    pub struct_size: u32,
    /// A `KAKAN_LAYER_` value.
    pub kind: u32,
    /// The index of its group, or -1.
    pub parent: i32,
    /// For a group, how many of the layers after it lie in it.
    pub inner_count: u32,
    pub first_object: u32,
    pub object_count: u32,
    /// 1 unless it is hidden itself. A hidden group hides what is in it.
    pub is_visible: u32,
    /// These three include those of its groups. The tint's alpha includes the opacity.
    pub offset: [f32; 2],
    pub parallax: [f32; 2],
    pub tint: [f32; 4],
    /// These two are cut to fit. `kakan_level_get_text` gives them whole.
    pub name: [c_char; 128],
    pub class_name: [c_char; 128],
}

pub const OUTLINE_RECTANGLE: u32 = 0;
pub const OUTLINE_ELLIPSE: u32 = 1;
pub const OUTLINE_POINT: u32 = 2;
pub const OUTLINE_POLYGON: u32 = 3;
pub const OUTLINE_POLYLINE: u32 = 4;
pub const OUTLINE_TEXT: u32 = 5;
pub const OUTLINE_TILE: u32 = 6;
pub const OUTLINE_CAPSULE: u32 = 7;

/// An object of a layer, in the level's pixels; or a collision shape of a tile, in the pixels of that tile.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct LevelObject {
    pub struct_size: u32,
    /// Tiled's own id, by which properties refer to it.
    pub id: u32,
    /// A `KAKAN_OUTLINE_` value.
    pub outline: u32,
    /// The global id of the tile that it shows, with the flip bits, or 0.
    pub tile: u32,
    /// The index of its layer, or -1 for a collision shape.
    pub layer: i32,
    pub is_visible: u32,
    /// The point that it turns about, with its layer's offset.
    pub position: [f32; 2],
    /// As the file has it.
    pub size: [f32; 2],
    /// Clockwise, in radians.
    pub rotation: f32,
    /// The left, top, width and height of the box around its points.
    pub bounds: [f32; 4],
    /// For `kakan_level_get_points`.
    pub point_count: u32,
    /// These two are cut to fit, as a layer's are. An object with no class has that of its template or its tile.
    pub name: [c_char; 128],
    pub class_name: [c_char; 128],
}

/// A mask for the bits of a global id that are not flips or turns.
pub const LEVEL_TILE_BITS: u32 = 0x0FFF_FFFF;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct LevelTile {
    pub struct_size: u32,
    pub tileset: u32,
    /// The level's texture and the part of it that shows the tile at the time given, for a sprite. The texture is
    /// zero for a tile with no picture, and is another one after the level is loaded again.
    pub texture: Texture,
    pub part: [f32; 4],
    /// Its collision shapes are the objects with these indices.
    pub first_shape: u32,
    pub shape_count: u32,
    /// It is cut to fit, as a layer's is.
    pub class_name: [c_char; 128],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct LevelCell {
    pub struct_size: u32,
    /// The global id with Tiled's flip bits, or 0 if the cell is empty.
    pub tile: u32,
    /// Three columns of two floats. They take a point of the tile, such as of a collision shape, into the level.
    pub placement: [f32; 6],
}

pub const PROPERTY_STRING: u32 = 0;
pub const PROPERTY_INT: u32 = 1;
pub const PROPERTY_FLOAT: u32 = 2;
pub const PROPERTY_BOOL: u32 = 3;
pub const PROPERTY_COLOR: u32 = 4;
/// Its text is a path from the map's folder, whichever file had the property.
pub const PROPERTY_FILE: u32 = 5;
/// Its number is an object's id, or 0.
pub const PROPERTY_OBJECT: u32 = 6;
/// Its members are further properties, named as in "stats.speed".
pub const PROPERTY_CLASS: u32 = 7;
/// Its number says how many items it has, which are named as in "loot.0".
pub const PROPERTY_LIST: u32 = 8;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct LevelProperty {
    pub struct_size: u32,
    /// A `KAKAN_PROPERTY_` value.
    pub kind: u32,
    /// A boolean is 0 or 1.
    pub number: f64,
    pub color: [f32; 4],
    /// These three are cut to fit. `kakan_level_get_property_text` gives the text whole.
    pub name: [c_char; 128],
    /// The name of its class or enum, if it has one.
    pub type_name: [c_char; 128],
    /// The value as the file has it.
    pub text: [c_char; 256],
}
