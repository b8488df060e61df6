//! The glyphs: X11's public-domain "fixed" font, 8 by 13, for Latin and Cyrillic.

use embedded_graphics::{
    framebuffer::Framebuffer,
    mono_font::{
        MonoFont, MonoTextStyle, iso_8859_1, iso_8859_2, iso_8859_3, iso_8859_4, iso_8859_5,
        iso_8859_15, mapping::Mapping,
    },
    pixelcolor::{
        BinaryColor,
        raw::{BigEndian, RawU1},
    },
    prelude::*,
    text::{Baseline, Text},
};

/// The width and height of a glyph with its padding, in pixels.
pub const CELL: (u32, u32) = (8, 16);
/// The side of the square texture that holds all the cells, in pixels.
pub const ATLAS_SIDE: u32 = 256;
const COLUMNS: u32 = ATLAS_SIDE / CELL.0;
/// The cells hold these code points in turn. Snapshots hold cells, so this only ever grows.
const RANGES: [std::ops::Range<u32>; 2] = [0..0x180, 0x400..0x460];

const FONTS: [(Mapping, MonoFont<'static>); 6] = [
    (Mapping::Iso8859_1, iso_8859_1::FONT_8X13),
    (Mapping::Iso8859_2, iso_8859_2::FONT_8X13),
    (Mapping::Iso8859_3, iso_8859_3::FONT_8X13),
    (Mapping::Iso8859_4, iso_8859_4::FONT_8X13),
    (Mapping::Iso8859_5, iso_8859_5::FONT_8X13),
    (Mapping::Iso8859_15, iso_8859_15::FONT_8X13),
];

/// The left and top of a character's cell. A character that the font lacks shows as a question mark.
pub fn corner(character: char) -> (u32, u32) {
    let code = match character {
        '‘' | '’' => '\'',
        '“' | '”' | '„' => '"',
        '–' | '—' => '-',
        other => other,
    } as u32;
    let mut cell = '?' as u32;
    let mut first_cell = 0;
    for range in RANGES {
        if range.contains(&code) {
            cell = first_cell + code - range.start;
        }
        first_cell += range.end - range.start;
    }
    (cell % COLUMNS * CELL.0, cell / COLUMNS * CELL.1)
}

/// The atlas's RGBA pixels: white on the glyphs, and transparent around them.
pub fn atlas() -> Vec<u8> {
    const SIDE: usize = ATLAS_SIDE as usize;
    const BYTES: usize = SIDE * SIDE / 8;
    let mut bitmap = Framebuffer::<BinaryColor, RawU1, BigEndian, SIDE, SIDE, BYTES>::new();
    for character in RANGES.into_iter().flatten().filter_map(char::from_u32) {
        let found = FONTS.iter().find(|(mapping, _)| mapping.glyph_mapping().contains(character));
        let (_, font) = found.unwrap_or(&FONTS[0]);
        let (x, y) = corner(character);
        let style = MonoTextStyle::new(font, BinaryColor::On);
        let at = Point::new(x as i32, y as i32 + 2);
        let text = character.to_string();
        let Ok(_) = Text::with_baseline(&text, at, style, Baseline::Top).draw(&mut bitmap);
    }
    let is_set = |at: usize| bitmap.data()[at / 8] & (0x80 >> (at % 8)) != 0;
    (0..SIDE * SIDE).flat_map(|at| if is_set(at) { [255; 4] } else { [0; 4] }).collect()
}
