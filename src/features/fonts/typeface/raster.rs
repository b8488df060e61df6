//! Draws one glyph.

use glam::{IVec2, UVec2};
use swash::{
    FontRef,
    scale::{Render, ScaleContext, Scaler, Source, image::Content},
    zeno::{Join, Placement, Stroke, Vector},
};

use super::{Typeface, pictures::Picture};
use crate::{
    error::{Result, ensure},
    fallible::zeroed,
    features::fonts::atlas::{Bitmap, GlyphKey},
    os::heap::Room,
};

/// Only a damaged font has a glyph of more ems than this.
pub const MOST_EMS: f32 = 16.0;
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
        let tables = skrifa::FontRef::from_index(&loaded.face.file, loaded.face.index).ok();
        let picture = tables.and_then(|tables| Picture::find(&tables, key.id, size));
        if outline > 0.0 && (layers.is_some() || picture.is_some()) {
            return Ok(None);
        }
        if let Some(picture) = picture.filter(|_| layers.is_none()) {
            return picture.draw(size, max_side);
        }
        let Some(path) = layers.or_else(|| scaler.scale_outline(key.id)) else { return Ok(None) };
        let side = path.bounds().width().max(path.bounds().height()) + 2.0 * outline;
        let is_sane = side <= (size * MOST_EMS).max(MOST_EMS);
        ensure!(is_sane, FontBroken, "its glyph {} is absurdly large", key.id);
        // Rounding may add a pixel on each side.
        let scale = ((max_side - 4) as f32 / side).min(1.0);
        let outline = outline * scale;
        let mut scaler = scaler_for(&mut self.scaling, font, size * scale, weight);
        Room::for_bytes(16 * (side * scale).powi(2) as usize)?;

        let mut render = Render::new(&[Source::ColorOutline(0), Source::Outline]);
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
        let Placement { left, top, width, height } = image.placement;
        let is_colored = image.content == Content::Color;
        let channels = if is_colored { 4 } else { 1 };
        // A colour comes with premultiplied alpha.
        let texel = |bytes: &[u8]| bytes.try_into().unwrap_or([bytes[0]; 4]);
        let rows = image.data.chunks(width as usize * channels);
        let bitmap = Bitmap::with_margin(
            rows.map(|row| row.chunks(channels).map(texel)),
            UVec2::new(width, height).min(UVec2::splat(max_side)),
            IVec2::new(left, -top),
        )?;
        Ok(Some(Bitmap { scale, is_colored, ..bitmap }))
    }
}

impl Bitmap {
    /// Takes up to `size` texels of `rows`, and puts an empty one around them. `corner` is that of the first.
    pub(super) fn with_margin(
        rows: impl Iterator<Item = impl Iterator<Item = [u8; 4]>>,
        size: UVec2,
        corner: IVec2,
    ) -> Result<Self> {
        let whole = size + 2;
        let mut texels: Vec<[u8; 4]> = zeroed(whole.element_product().into())?;
        let inner_rows = texels.chunks_mut(whole.x as usize).skip(1).take(size.y as usize);
        for (row, given) in inner_rows.zip(rows) {
            for (texel, given) in row[1..=size.x as usize].iter_mut().zip(given) {
                *texel = given;
            }
        }
        let corner = corner.saturating_sub(IVec2::ONE);
        Ok(Self { texels, size: whole, corner, scale: 1.0, is_colored: false })
    }
}
