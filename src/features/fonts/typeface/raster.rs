//! Draws one glyph.

use glam::{IVec2, UVec2};
use swash::{
    FontRef,
    scale::{Render, ScaleContext, Scaler, Source, StrikeWith, image::Content},
    zeno::{Join, Stroke, Vector},
};

use super::Typeface;
use crate::{
    error::{Result, ensure},
    fallible::zeroed,
    features::fonts::atlas::{Bitmap, GlyphKey},
    os::heap::Room,
};

/// Only a damaged font has a glyph of more ems than this, or a picture that is to be magnified so often.
const MOST_EMS: f32 = 16.0;
/// How large a glyph that is a picture may be.
const PICTURE_EMS: f32 = 1.5;
/// Small text is fitted to the rows of pixels, which makes it sharper.
const MAX_HINTED_SIZE: f32 = 32.0;

fn scaler_for<'a>(
    context: &'a mut ScaleContext,
    font: FontRef<'a>,
    size: f32,
    weight: f32,
) -> Scaler<'a> {
    // The context still has the coordinates of the last face.
    let builder =
        context.builder(font).normalized_coords([0_i16; 0]).variations([("wght", weight)]);
    builder.size(size).hint(size <= MAX_HINTED_SIZE).build()
}

impl Typeface {
    /// `None` if it has no ink. A colour glyph has no outline. One that would be over `max_side` is drawn smaller.
    pub fn rasterize(&mut self, key: GlyphKey, max_side: u32) -> Result<Option<Bitmap>> {
        let weight = f32::from(self.weight());
        let loaded = &self.faces[usize::from(key.face)];
        let font = FontRef { data: &loaded.face.file, offset: loaded.offset, key: loaded.key };
        let [size, outline] = [key.size, key.outline].map(f32::from_bits);
        let mut scaler = scaler_for(&mut self.scaling, font, size, weight);
        let layers = scaler.scale_color_outline(key.id);
        let strike = font.color_strikes().find_by_nearest_ppem(size as u16, key.id);
        if outline > 0.0 && (layers.is_some() || strike.is_some()) {
            return Ok(None);
        }
        let bounds = layers.or_else(|| scaler.scale_outline(key.id)).map(|path| path.bounds());
        let side = bounds.map_or(PICTURE_EMS * size, |bounds| bounds.width().max(bounds.height()))
            + 2.0 * outline;
        let is_sane = side <= (size * MOST_EMS).max(MOST_EMS)
            && strike.is_none_or(|strike| size <= f32::from(strike.ppem()) * MOST_EMS);
        ensure!(is_sane, FontBroken, "its glyph {} is absurdly large", key.id);
        // Rounding may add a pixel on each side.
        let scale = ((max_side - 4) as f32 / side).min(1.0);
        let outline = outline * scale;
        let mut scaler = scaler_for(&mut self.scaling, font, size * scale, weight);
        Room::for_bytes(16 * (side * scale).powi(2) as usize)?;

        let mut render = Render::new(&[
            Source::ColorOutline(0),
            Source::ColorBitmap(StrikeWith::BestFit),
            Source::Outline,
        ]);
        render.offset(Vector::new(f32::from(key.quarters) / 4.0, 0.0));
        if outline > 0.0 {
            render.style(*Stroke::new(2.0 * outline).join(Join::Round));
        }
        let Some(image) = render
            .render(&mut scaler, key.id)
            .filter(|image| image.placement.width > 0 && image.placement.height > 0)
        else {
            return Ok(None);
        };
        let (width, height) = (image.placement.width, image.placement.height);
        let size = UVec2::new(width, height).min(UVec2::splat(max_side)) + 2;
        let is_colored = image.content == Content::Color;
        let is_premultiplied = matches!(image.source, Source::ColorOutline(_));
        let channels = if is_colored { 4 } else { 1 };
        let mut texels: Vec<[u8; 4]> = zeroed(size.element_product().into())?;
        let rows = texels.chunks_mut(size.x as usize).skip(1).take(size.y as usize - 2);
        for (row, from) in rows.zip(image.data.chunks(width as usize * channels)) {
            for (texel, from) in row[1..size.x as usize - 1].iter_mut().zip(from.chunks(channels)) {
                *texel = match *from {
                    [red, green, blue, alpha] if is_premultiplied => [red, green, blue, alpha],
                    [red, green, blue, alpha] => [red, green, blue, u8::MAX]
                        .map(|value| ((u32::from(value) * u32::from(alpha) + 127) / 255) as u8),
                    _ => [from[0]; 4],
                };
            }
        }
        let corner = IVec2::new(image.placement.left, -image.placement.top) - 1;
        Ok(Some(Bitmap { texels, size, corner, scale, is_colored }))
    }
}
