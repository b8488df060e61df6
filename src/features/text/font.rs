//! The glyphs: X11's public-domain "fixed" font, 8 by 13, for Latin and Cyrillic.

use std::convert::Infallible;

use embedded_graphics::{
    mono_font::{
        MonoFont, MonoTextStyle, iso_8859_1, iso_8859_2, iso_8859_3, iso_8859_4, iso_8859_5,
        iso_8859_15, mapping::Mapping,
    },
    pixelcolor::BinaryColor,
    prelude::*,
    text::{Baseline, Text},
};

/// A glyph with the room around it, in pixels.
pub const CELL: (u32, u32) = (8, 16);
/// The side of the square picture that holds all the cells.
pub const ATLAS: u32 = 256;
const COLUMNS: u32 = ATLAS / CELL.0;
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

/// The left and top of a character's cell. One that the font lacks shows as a question mark.
pub fn corner(character: char) -> (u32, u32) {
    let code = match character {
        '‘' | '’' => '\'',
        '“' | '”' | '„' => '"',
        '–' | '—' => '-',
        other => other,
    } as u32;
    let mut before = 0;
    let found = RANGES.iter().find_map(|range| {
        before += range.end - range.start;
        range.contains(&code).then(|| before - (range.end - code))
    });
    let cell = found.unwrap_or('?' as u32);
    (cell % COLUMNS * CELL.0, cell / COLUMNS * CELL.1)
}

struct Atlas(Vec<[u8; 4]>);

impl OriginDimensions for Atlas {
    fn size(&self) -> Size {
        Size::new_equal(ATLAS)
    }
}

impl DrawTarget for Atlas {
    type Color = BinaryColor;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<BinaryColor>>>(
        &mut self,
        pixels: I,
    ) -> Result<(), Infallible> {
        for Pixel(Point { x, y }, _) in pixels {
            self.0[(y * ATLAS as i32 + x) as usize] = [255; 4];
        }
        Ok(())
    }
}

/// RGBA rows, white where there is ink.
pub fn atlas() -> Vec<u8> {
    let mut atlas = Atlas(vec![[0; 4]; (ATLAS * ATLAS) as usize]);
    for character in RANGES.into_iter().flatten().filter_map(char::from_u32) {
        let has_it =
            |(mapping, _): &&(Mapping, MonoFont<'_>)| mapping.glyph_mapping().contains(character);
        let (_, font) = FONTS.iter().find(has_it).unwrap_or(&FONTS[0]);
        let (x, y) = corner(character);
        let style = MonoTextStyle::new(font, BinaryColor::On);
        let at = Point::new(x as i32, y as i32 + 2);
        let text = character.to_string();
        let Ok(_) = Text::with_baseline(&text, at, style, Baseline::Top).draw(&mut atlas);
    }
    atlas.0.into_flattened()
}
