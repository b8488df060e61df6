//! Fonts, and text in them. X goes right and Y down, in the units of the state's camera.

use std::ffi::{c_char, c_void};

use super::Font;

/// A TrueType or OpenType font, or a collection of them. Give either `path` or `data`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FontDesc {
    pub struct_size: u32,
    /// Which font of a collection.
    pub face: u32,
    /// For a variable font, from 1 to 1000. 0 is 400, the regular weight.
    pub weight: u32,
    pub fallback_count: u32,
    /// For what this font lacks, these are tried in turn, each with its own fallbacks. Emoji come from the first
    /// font that has colours. They may be destroyed afterwards.
    pub fallbacks: *const Font,
    pub path: *const c_char,
    pub data: *const c_void,
    pub data_size: usize,
    /// Names the font in messages. Null is the path.
    pub debug_label: *const c_char,
    /// Must be 0.
    pub padding: usize,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct FontInfo {
    pub struct_size: u32,
    /// These three are for a size of 1: above and below the baseline, and from one line to the next.
    pub ascent: f32,
    pub descent: f32,
    pub line_height: f32,
    /// How many texts have been shaped, and how many glyphs drawn into its textures, since it was loaded. Steady text adds to neither.
    pub shaped_texts: u32,
    pub drawn_glyphs: u32,
    /// What the textures with its glyphs take now.
    pub atlas_bytes: u64,
}

/// To the left, or for a right-to-left paragraph to the right.
pub const ALIGN_START: u32 = 0;
pub const ALIGN_LEFT: u32 = 1;
pub const ALIGN_CENTER: u32 = 2;
pub const ALIGN_RIGHT: u32 = 3;
/// Spaces are stretched so that each wrapped line fills the width.
pub const ALIGN_JUSTIFY: u32 = 4;

/// A text in one font, size and colour. Its box is as wide as `width`, or else as its longest line.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Paragraph {
    pub struct_size: u32,
    /// A `KAKAN_ALIGN_` value, for the lines within the box.
    pub align: u32,
    pub font: Font,
    /// Where its origin is.
    pub position: [f32; 2],
    /// As fractions of the box: 0, 0 is the top left, and 0.5, 0.5 the centre.
    pub origin: [f32; 2],
    /// The font's em. 0 is 16.
    pub size: f32,
    /// Longer lines are wrapped, unless this is 0.
    pub width: f32,
    /// From one line to the next. 0 is the font's own.
    pub line_height: f32,
    /// How far the outline reaches beyond the glyphs, up to half the size. 0 is none.
    pub outline_width: f32,
    /// For `KAKAN_ORDER_BY_KEY`.
    pub sort_key: f32,
    /// Must be 0.
    pub padding: u32,
    /// UTF-8, which may have line breaks and tabs. Nothing in it is markup.
    pub text: *const c_char,
    /// Red, green, blue and alpha, or null for white. Colour emoji take only the alpha.
    pub color: *const f32,
    /// Likewise, or null for black.
    pub outline_color: *const f32,
    /// Must be 0.
    pub more_padding: usize,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ParagraphInfo {
    pub struct_size: u32,
    pub line_count: u32,
    /// The left, top, width and height of its box.
    pub bounds: [f32; 4],
    /// The width of its longest line.
    pub text_width: f32,
    /// The Y of its first line's baseline.
    pub baseline: f32,
    /// How many of its glyphs no font has.
    pub missing_glyphs: u32,
}

/// A place between two characters, as a reader counts those.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Caret {
    pub struct_size: u32,
    /// The bytes of the text before it.
    pub offset: u32,
    /// Those of the places before and after it in the text. At an end, that is the same place.
    pub previous: u32,
    pub next: u32,
    pub line: u32,
    /// The top of its stroke.
    pub position: [f32; 2],
    pub height: f32,
}
