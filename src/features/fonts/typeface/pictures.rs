//! Glyphs that are pictures, as most colour emoji are.
//!
//! The rasteriser could draw these too, but it allocates whatever a picture's header claims, and never returns from
//! one kind of CBDT index.

use glam::{IVec2, UVec2, Vec2};
use skrifa::{
    FontRef, GlyphId, Tag,
    bitmap::{BitmapData, BitmapFormat, BitmapGlyph, BitmapStrikes, Origin},
    raw::TableProvider,
};

use super::{MOST_STRIKES, raster::MOST_EMS};
use crate::{
    abi,
    bytes::Bytes,
    error::{Result, ensure, error},
    fallible::try_collect,
    features::fonts::atlas::Bitmap,
    image,
    resources::{
        Format,
        files::{ImageFile, Input, least_bytes},
    },
};

/// The pixels of one picture may take this much, which is 2,048 a side. An emoji has under 200.
const MAX_BYTES: u64 = 16 << 20;

type Texel = [u8; 4];

/// One glyph's picture, as the font has it.
pub struct Picture<'a> {
    glyph: BitmapGlyph<'a>,
    id: u16,
    units_per_em: f32,
}

/// In an sbix table, a glyph may name another whose picture it shares.
fn shared_picture(font: &FontRef<'_>, strike: usize, id: GlyphId) -> Option<GlyphId> {
    let glyph = font.sbix().ok()?.strikes().get(strike).ok()?.glyph_data(id).ok()??;
    let other = u16::from_be_bytes(*glyph.data().first_chunk()?);
    (glyph.graphic_type() == Tag::new(b"dupe")).then(|| other.into())
}

fn premultiplied([red, green, blue, alpha]: Texel) -> Texel {
    [red, green, blue, u8::MAX]
        .map(|value| ((u32::from(value) * u32::from(alpha) + 127) / 255) as u8)
}

/// The texels of a PNG, with their size.
fn decode(png: &[u8]) -> Result<(Vec<Texel>, UVec2)> {
    ensure!(least_bytes(png) <= MAX_BYTES, Limit, "it is absurdly large");
    let file = ImageFile { input: Input::Data(Bytes::of(png)?), flags: 0 };
    let picture = file.load()?.converted(Format::Rgba8)?;
    let texels = picture.pixels.as_chunks().0.iter().map(|&texel| Ok(premultiplied(texel)));
    Ok((try_collect(texels)?, picture.shape.size.into()))
}

impl<'a> Picture<'a> {
    /// The smallest of the glyph's pictures that need not be magnified for `size`, or else the largest.
    pub fn find(font: &FontRef<'a>, id: u16, size: f32) -> Option<Self> {
        let strikes = BitmapStrikes::with_format(font, BitmapFormat::Sbix)
            .or_else(|| BitmapStrikes::with_format(font, BitmapFormat::Cbdt))?;
        let in_strike = |strike: usize| {
            let id = GlyphId::from(id);
            strikes.get(strike)?.get(shared_picture(font, strike, id).unwrap_or(id))
        };
        let misfit =
            |glyph: &BitmapGlyph<'_>| (glyph.ppem_y < size, (glyph.ppem_y - size).abs().to_bits());
        let glyph = (0..strikes.len().min(MOST_STRIKES))
            .filter_map(in_strike)
            .filter(|glyph| !matches!(glyph.data, BitmapData::Mask(_)))
            .min_by_key(misfit)?;
        Some(Self { glyph, id, units_per_em: font.head().ok()?.units_per_em().into() })
    }

    /// The texels with premultiplied alpha, and their size.
    fn texels(&self) -> Result<(Vec<Texel>, UVec2)> {
        match self.glyph.data {
            BitmapData::Png(file) if file.starts_with(b"\x89PNG") => decode(file),
            BitmapData::Bgra(bytes) => {
                let swapped = |&[blue, green, red, alpha]: &Texel| Ok([red, green, blue, alpha]);
                let texels = try_collect(bytes.as_chunks().0.iter().map(swapped))?;
                Ok((texels, UVec2::new(self.glyph.width, self.glyph.height)))
            }
            _ => Err(error!(ImageBroken, "it is not a PNG")),
        }
    }

    /// As [`Typeface::rasterize`](super::Typeface::rasterize).
    pub fn draw(&self, size: f32, max_side: u32) -> Result<Option<Bitmap>> {
        self.scaled(size, max_side).map_err(|cause| match cause.code() as u32 {
            abi::ERROR_OUT_OF_MEMORY => cause,
            _ => error!(FontBroken, "the picture of its glyph {}: {}", self.id, cause.message()),
        })
    }

    fn scaled(&self, size: f32, max_side: u32) -> Result<Option<Bitmap>> {
        let glyph = &self.glyph;
        let (texels, own_size) = self.texels()?;
        if own_size.min_element() == 0 {
            return Ok(None);
        }
        let ems = own_size.max_element() as f32 / glyph.ppem_y;
        ensure!(ems <= MOST_EMS, Limit, "it is absurdly large");
        let scale = (max_side as f32 / (ems * size)).min(1.0);
        let zoom = size * scale / glyph.ppem_y;
        let drawn_size = (own_size.as_vec2() * zoom)
            .round()
            .as_uvec2()
            .clamp(UVec2::ONE, UVec2::splat(max_side));
        let drawn = image::resize(texels.as_flattened(), own_size.into(), drawn_size.into())?;

        let is_from_top = glyph.placement_origin == Origin::TopLeft;
        let top = glyph.inner_bearing_y + if is_from_top { 0.0 } else { own_size.y as f32 };
        let bearing = Vec2::new(glyph.bearing_x, glyph.bearing_y) / self.units_per_em;
        let corner = bearing * size * scale + Vec2::new(glyph.inner_bearing_x, top) * zoom;
        let corner: IVec2 = (corner * Vec2::new(1.0, -1.0)).round().as_ivec2();
        let rows = drawn.as_chunks().0.chunks(drawn_size.x as usize).map(|row| row.iter().copied());
        let bitmap = Bitmap::with_margin(rows, drawn_size, corner)?;
        Ok(Some(Bitmap { scale, is_colored: true, ..bitmap }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Code;

    /// In both fonts, glyphs 1 and 2 have 4 by 4 texels, red above and half-clear blue below, at 8 to the em. They
    /// start 2 texels right of their origin and end 1 below it. Glyph 3 claims 30,000 a side. In the first font glyph 2
    /// shares the picture of 1, and the second has its index in format 4.
    const FONTS: [&[u8]; 2] = [
        include_bytes!("../../../../tests/fuzz/inputs/font/good-sbix.ttf"),
        include_bytes!("../../../../tests/fuzz/inputs/font/good-cbdt.ttf"),
    ];

    fn draw(file: &[u8], id: u16, size: f32) -> Result<Option<Bitmap>> {
        Picture::find(&FontRef::new(file).unwrap(), id, size).unwrap().draw(size, 100)
    }

    #[test]
    fn a_picture_has_its_colours_and_its_place_at_any_size() {
        for file in FONTS {
            for (id, zoom) in [(1, 1), (2, 1), (1, 3)] {
                let bitmap = draw(file, id, 8.0 * zoom as f32).unwrap().unwrap();
                let side = 4 * zoom + 2;
                assert_eq!((bitmap.size, bitmap.scale), (UVec2::splat(side as u32), 1.0));
                assert_eq!(bitmap.corner + 1, IVec2::new(2, -3) * zoom);
                let in_row = |row: i32| bitmap.texels[(row * side + 1) as usize];
                let expected = [[0; 4], [255, 0, 0, 255], [0, 0, 128, 128], [0; 4]];
                assert_eq!([0, 1, side - 2, side - 1].map(in_row), expected);
            }
            let large = draw(file, 1, 400.0).unwrap().unwrap();
            assert_eq!((large.size, large.scale), (UVec2::splat(102), 0.5));
        }
    }

    #[test]
    fn a_picture_that_claims_gigabytes_is_damage() {
        for file in FONTS {
            assert_eq!(draw(file, 3, 8.0).err().map(|error| error.code()), Some(Code::FontBroken));
        }
    }
}
