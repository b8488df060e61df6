//! Replaces a text's job with a sprite for each glyph.

use glam::{Affine2, DMat2, DMat4, DVec2, Mat2, Vec2, Vec4, Vec4Swizzles};

use super::{Font, Layout, Paragraph, atlas::GlyphKey};
use crate::{
    error::Result,
    features::{
        Services,
        sprites::{Picture, SHADERS},
    },
    frame::Expansion,
    resources::Filter,
};

/// Larger text is made of glyphs of this size, which are magnified.
const MAX_RASTER_SIZE: f64 = 640.0;
/// Above this size, a glyph's place within a pixel does not show.
const MAX_SUBPIXEL_SIZE: f32 = 48.0;
/// Text that is zoomed freely has glyphs of so many sizes for each doubling, so that few have to be drawn.
const SIZES_PER_DOUBLING: f64 = 4.0;

/// How the text lies on the screen, near its corner.
struct Screen {
    /// How many texels of the glyphs there are for each unit of the text.
    scale: f32,
    /// If each texel is one pixel: the pixel at which the text's corner is, with its fraction.
    aligned: Option<Vec2>,
    /// The least and the greatest place of the text that shows, if it is seen squarely.
    seen: Option<[Vec2; 2]>,
}

impl Screen {
    fn new(clip_from_job: DMat4, viewport: DVec2, corner: Vec2, size: f32) -> Self {
        let clip = clip_from_job * corner.as_dvec2().extend(0.0).extend(1.0);
        let to_pixels = viewport * DVec2::new(0.5, -0.5);
        let [across, down] = [clip_from_job.x_axis, clip_from_job.y_axis]
            .map(|axis| (axis.xy() - clip.xy() * axis.w / clip.w) / clip.w * to_pixels);
        let start = clip.xy() / clip.w * to_pixels + viewport / 2.0;
        let is_flat = clip_from_job.x_axis.w == 0.0 && clip_from_job.y_axis.w == 0.0;
        let zoom = across.length().max(down.length());
        let zoom = if zoom.is_normal() { zoom } else { 1.0 };

        let axes = DMat2::from_cols(across, down);
        let seen = (is_flat && axes.determinant().is_normal()).then(|| {
            let corners = [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE]
                .map(|at| (axes.inverse() * (at * viewport - start)).as_vec2());
            [
                corners.into_iter().fold(Vec2::MAX, Vec2::min),
                corners.into_iter().fold(Vec2::MIN, Vec2::max),
            ]
        });
        // A zoom that is a whole number of quarters is taken to stay, as a display's scale does.
        let steady = (zoom * 4.0).round() / 4.0;
        let is_upright =
            axes.abs_diff_eq(DMat2::from_diagonal(DVec2::splat(steady)), 1e-5 * steady);
        let size = f64::from(size);
        if is_flat && is_upright && size * steady <= MAX_RASTER_SIZE {
            return Self { scale: steady as f32, aligned: Some(start.as_vec2()), seen };
        }
        let raster_size =
            (((size * zoom).log2() * SIZES_PER_DOUBLING).ceil() / SIZES_PER_DOUBLING).exp2();
        Self { scale: (raster_size.clamp(2.0, MAX_RASTER_SIZE) / size) as f32, aligned: None, seen }
    }

    /// A glyph's origin, in texels from the text's corner, and its subpixel offset along X, in quarters of a pixel.
    fn snap(&self, position: Vec2, has_quarters: bool) -> (Vec2, u8) {
        let Some(start) = self.aligned else { return (position * self.scale, 0) };
        // A little is added, so that rounding errors cannot tip a whole half either way.
        let pixel = start + position * self.scale + 1.0 / 64.0;
        let x = if has_quarters { (pixel.x * 4.0).round() / 4.0 } else { pixel.x.round() };
        (Vec2::new(x.floor(), pixel.y.round()) - start, ((x - x.floor()) * 4.0) as u8)
    }
}

pub fn draw(font: &mut Font, services: &dyn Services, job: &mut Expansion<'_>) -> Result<()> {
    let (paragraph, text) = Paragraph::read(job.attached())?;
    let layout = font.lay_out(text, paragraph.style)?;
    let Some((width, height)) = job.viewport_size(|picture| services.picture_size(picture)) else {
        return Ok(());
    };
    let corner = paragraph.corner(layout.size);
    let screen = Screen::new(
        job.clip_from_job(),
        DVec2::new(width.into(), height.into()),
        corner,
        paragraph.style.size,
    );
    let color: Vec4 = bytemuck::cast(job.value(0));
    let pen = Pen { layout: &layout, screen, corner, size: paragraph.style.size, services };
    job.painted(job.transform(), None, |job| {
        if paragraph.outline_width > 0.0 {
            pen.add_glyphs(font, paragraph.outline_width, paragraph.outline_color.into(), job)?;
        }
        pen.add_glyphs(font, 0.0, color, job)
    })
}

struct Pen<'a> {
    layout: &'a Layout,
    screen: Screen,
    corner: Vec2,
    size: f32,
    services: &'a dyn Services,
}

impl Pen<'_> {
    fn add_glyphs(
        &self,
        font: &mut Font,
        outline: f32,
        color: Vec4,
        job: &mut Expansion<'_>,
    ) -> Result<()> {
        /// No glyph reaches further than so many ems from its place.
        const REACH: f32 = 6.0;
        let Self { layout, screen, .. } = self;
        let [least, greatest] = screen.seen.map_or([Vec2::MIN, Vec2::MAX], |[least, greatest]| {
            [least - REACH * self.size, greatest + REACH * self.size]
        });
        let last_line = layout.lines.len() - 1;
        let [first, last] = [least, greatest]
            .map(|place| &layout.lines[((place.y / layout.line_height) as usize).min(last_line)]);
        let glyphs = layout.glyphs.get(first.start..last.end).unwrap_or_default();
        let size = self.size * screen.scale;
        for glyph in
            glyphs.iter().filter(|glyph| (least.x..=greatest.x).contains(&glyph.position.x))
        {
            let (place, quarters) = screen.snap(glyph.position, size <= MAX_SUBPIXEL_SIZE);
            let outline = (outline * screen.scale).to_bits();
            let key = GlyphKey {
                face: glyph.face,
                id: glyph.id,
                size: size.to_bits(),
                outline,
                quarters,
            };
            let Some(placed) = font.glyph(key, job.group(), self.services)? else { continue };
            let tint = if placed.is_colored { Vec4::ONE.with_w(color.w) } else { color };
            let axes = Mat2::from_diagonal(placed.part.zw() / (screen.scale * placed.scale));
            let start =
                self.corner + (place + placed.corner.as_vec2() / placed.scale) / screen.scale;
            let picture = Picture {
                texture: placed.texture,
                part: placed.part,
                filter: Filter::Linear,
                tint,
            };
            job.add_textured(&SHADERS, picture.job(Affine2::from_mat2_translation(axes, start)))?;
        }
        Ok(())
    }
}
