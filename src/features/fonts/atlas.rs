//! The textures that hold a font's glyphs.
//!
//! A glyph is never overwritten, since a frame that is queued or shown again may have it. Instead the oldest page is
//! destroyed once there are too many, and what is still in use of it is drawn again into the newest.

use std::collections::VecDeque;

use etagere::{AtlasAllocator, size2};
use glam::{IVec2, UVec2, Vec4};
use rustc_hash::FxHashMap;

use crate::{
    abi::Rect,
    error::{Result, error},
    features::Services,
    handle::Handle,
    resources::{Format, Payload, TextureShape},
};

const PAGE_SIDE: u32 = 1024;
const BYTES_PER_TEXEL: u64 = 4;
/// Pages up to this many texels are kept, however little of them is used.
const KEPT_TEXELS: u64 = 2 * (PAGE_SIDE * PAGE_SIDE) as u64;
/// Beyond that, they may hold so many times what recent frames have used. Packing wastes up to half.
const SLACK: u64 = 4;
/// Once a frame's glyphs have so many texels, far more than a screen shows, further ones are drawn small.
const FRAME_TEXELS: u64 = 16 << 20;
const SMALL_SIDE: u32 = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GlyphKey {
    pub face: u16,
    pub id: u16,
    /// The bits of the size in pixels.
    pub size: u32,
    /// The bits of the outline's width in pixels. Zero is the glyph itself.
    pub outline: u32,
    /// How far it is moved to the right, in quarters of a pixel.
    pub quarters: u8,
}

/// Premultiplied RGBA, with a clear texel all around for the filter to fade into.
pub struct Bitmap {
    pub texels: Vec<[u8; 4]>,
    pub size: UVec2,
    /// Its top left corner, from the glyph's place on the baseline.
    pub corner: IVec2,
    /// Less than 1 if it is drawn smaller than it was asked for.
    pub scale: f32,
    pub is_colored: bool,
}

#[derive(Clone, Copy)]
pub struct Placed {
    pub texture: Handle,
    pub part: Vec4,
    pub corner: IVec2,
    pub scale: f32,
    pub is_colored: bool,
    last_frame: u64,
}

struct Page {
    texture: Handle,
    room: AtlasAllocator,
}

#[derive(Default)]
pub struct Atlas {
    pages: VecDeque<Page>,
    /// `None` for a glyph with no ink.
    glyphs: FxHashMap<GlyphKey, Option<Placed>>,
    frame: u64,
    /// The area of the different glyphs that this frame has used.
    used_texels: u64,
    /// The most that a frame has used lately. It halves in about 45 frames.
    peak_texels: u64,
    pub drawn_glyphs: u32,
}

impl Atlas {
    pub fn textures(&self) -> impl Iterator<Item = Handle> {
        self.pages.iter().map(|page| page.texture)
    }

    fn texels(&self) -> u64 {
        self.pages.iter().map(|page| page.room.size().area() as u64).sum()
    }

    pub fn bytes(&self) -> u64 {
        self.texels() * BYTES_PER_TEXEL
    }

    /// Called between frames.
    pub fn evict(&mut self, services: &dyn Services) {
        const MOST_GLYPHS: usize = 1 << 16;
        self.peak_texels =
            std::mem::take(&mut self.used_texels).max(self.peak_texels - self.peak_texels / 64);
        let allowed = KEPT_TEXELS + SLACK * self.peak_texels;
        self.frame += 1;
        let count = self.pages.len();
        while self.texels() > allowed
            && let Some(page) = self.pages.pop_front()
        {
            services.destroy(page.texture);
        }
        if self.pages.len() < count || self.glyphs.len() > MOST_GLYPHS {
            let is_kept =
                |placed: Placed| self.pages.iter().any(|page| page.texture == placed.texture);
            self.glyphs.retain(|_, placed| placed.is_some_and(is_kept));
        }
    }

    /// `font` owns the pages. `rasterize` is told how large the glyph may be, without its border.
    #[inline]
    pub fn get(
        &mut self,
        key: GlyphKey,
        font: Handle,
        services: &dyn Services,
        rasterize: impl FnOnce(u32) -> Result<Option<Bitmap>>,
    ) -> Result<Option<Placed>> {
        let placed = match self.glyphs.get_mut(&key) {
            Some(known) => known,
            None => {
                self.glyphs.try_reserve(1)?;
                let max_side =
                    if self.used_texels < FRAME_TEXELS { PAGE_SIDE - 2 } else { SMALL_SIDE };
                let placed = rasterize(max_side)?
                    .map(|bitmap| self.add(&bitmap, font, services))
                    .transpose()?;
                self.drawn_glyphs = self.drawn_glyphs.wrapping_add(1);
                self.glyphs.entry(key).or_insert(placed)
            }
        };
        if let Some(placed) = placed
            && std::mem::replace(&mut placed.last_frame, self.frame) != self.frame
        {
            self.used_texels += (placed.part.z * placed.part.w) as u64;
        }
        Ok(*placed)
    }

    fn add(&mut self, bitmap: &Bitmap, font: Handle, services: &dyn Services) -> Result<Placed> {
        let UVec2 { x: width, y: height } = bitmap.size;
        let allocate = |page: &mut Page| {
            Some((
                page.texture,
                page.room.allocate(size2(width as i32, height as i32))?.rectangle.min,
            ))
        };
        let mut found = self.pages.back_mut().and_then(allocate);
        if found.is_none() {
            let shape = TextureShape {
                is_premultiplied: true,
                ..TextureShape::flat((PAGE_SIDE, PAGE_SIDE), Format::Rgba8)
            };
            self.pages.try_reserve(1)?;
            let texture =
                services.create_plain(font, "glyphs", Payload::Texture { shape, pixels: None })?;
            self.pages.push_back(Page {
                texture,
                room: AtlasAllocator::new(size2(PAGE_SIDE as i32, PAGE_SIDE as i32)),
            });
            found = self.pages.back_mut().and_then(allocate);
        }
        let (texture, start) =
            found.ok_or_else(|| error!(Limit, "a glyph of {width}x{height} fits no texture"))?;
        services.write_pixels(
            texture,
            Rect { x: start.x, y: start.y, width, height },
            bitmap.texels.as_flattened(),
        )?;
        let part = Vec4::new(start.x as f32, start.y as f32, width as f32, height as f32);
        Ok(Placed {
            texture,
            part,
            corner: bitmap.corner,
            scale: bitmap.scale,
            is_colored: bitmap.is_colored,
            last_frame: u64::MAX,
        })
    }
}
