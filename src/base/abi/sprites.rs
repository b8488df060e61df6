//! Sprites and the 2D camera. X goes right and Y down, so a positive angle turns clockwise.

use super::Texture;

/// The picture is mirrored from left to right, within its rectangle.
pub const SPRITE_FLIP_X: u32 = 1;
/// The picture is upside down.
pub const SPRITE_FLIP_Y: u32 = 2;
/// Its texels stay sharp squares, as pixel art needs. Otherwise they are filtered, with mips if there are any.
pub const SPRITE_NEAREST: u32 = 4;

/// A rectangle that shows a part of a texture.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Sprite {
    pub struct_size: u32,
    /// `KAKAN_SPRITE_` flags.
    pub flags: u32,
    /// A 2D texture, or zero for a rectangle of the tint.
    pub texture: Texture,
    /// The left, top, width and height of the part, in texels. All zero is the whole texture.
    pub part: [f32; 4],
    /// Where its origin is.
    pub position: [f32; 2],
    /// Both zero is the size of the part. A negative one mirrors it about its origin.
    pub size: [f32; 2],
    /// What it is placed by and turns about, as fractions of its size: 0, 0 is the top left, and 0.5, 0.5 the centre.
    pub origin: [f32; 2],
    /// Clockwise, in radians.
    pub rotation: f32,
    /// For `KAKAN_ORDER_BY_KEY`, where a greater key is drawn later.
    pub sort_key: f32,
    /// Red, green, blue and alpha to multiply it by, or null for white.
    pub tint: *const f32,
    /// Must be 0.
    pub padding: usize,
}

/// The view is moved by less than a pixel, so that whole coordinates fall between pixels and art does not shimmer.
pub const CAMERA_SNAP: u32 = 1;

/// A camera for two dimensions, in which X goes right and Y down. With only its size set, one unit is one pixel,
/// and 0, 0 is the top left corner.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Camera2d {
    pub struct_size: u32,
    /// `KAKAN_CAMERA_` flags.
    pub flags: u32,
    /// The size of the viewport, in pixels.
    pub width: u32,
    pub height: u32,
    /// The place in the world that it looks at.
    pub position: [f32; 2],
    /// The pixel at which that place shows. Half the size is the middle.
    pub anchor: [f32; 2],
    /// The pixels for each unit of the world. 0 is 1.
    pub zoom: f32,
    /// In radians, about the anchor. The world seems to turn the other way.
    pub rotation: f32,
}
