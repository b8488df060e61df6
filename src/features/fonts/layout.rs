//! A text that has been shaped and broken into lines, and those that were lately.

use std::{ops::Range, sync::Arc};

use glam::Vec2;
use rustc_hash::FxHashMap;

use super::Style;
use crate::{error::Result, fallible::try_to_vec};

/// A text that is not used in this many frames may be shaped again.
const KEPT_FRAMES: u32 = 60;
/// This bounds the cache for a host that measures and never submits.
const MOST_BYTES: usize = 64 << 20;

#[derive(Clone, Copy)]
pub struct Glyph {
    /// An index into the font's faces.
    pub face: u16,
    pub id: u16,
    /// On the baseline, from the top left corner of the box.
    pub position: Vec2,
}

/// Where a caret can stand.
#[derive(Clone, Copy, Default)]
pub struct Stop {
    pub offset: u32,
    pub line: u32,
    pub x: f32,
}

#[derive(Default)]
pub struct Layout {
    pub glyphs: Vec<Glyph>,
    /// The glyphs of each line. There is at least one line.
    pub lines: Vec<Range<usize>>,
    /// Sorted by their offsets, and never empty. Where a line is wrapped inside a word, or the direction changes,
    /// an offset has two, and the one before the next character comes first.
    pub stops: Vec<Stop>,
    pub size: Vec2,
    pub text_width: f32,
    pub line_height: f32,
    /// From the top of a line.
    pub baseline: f32,
}

impl Layout {
    fn bytes(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&self.glyphs[..])
            + size_of_val(&self.lines[..])
            + size_of_val(&self.stops[..])
    }

    /// The stop at this offset, or else the last one before it.
    pub fn stop_at(&self, offset: u32) -> Stop {
        let last =
            self.stops[self.stops.partition_point(|stop| stop.offset <= offset).saturating_sub(1)];
        self.stops[self.stops.partition_point(|stop| stop.offset < last.offset)]
    }

    /// The offsets of the stops before and after this one.
    pub fn neighbors(&self, stop: Stop) -> [u32; 2] {
        let next = self.stops.get(self.stops.partition_point(|other| other.offset <= stop.offset));
        [self.stop_at(stop.offset.saturating_sub(1)).offset, next.unwrap_or(&stop).offset]
    }

    /// `point` is from the top left corner of the box.
    pub fn nearest_stop(&self, point: Vec2) -> Stop {
        let line = ((point.y / self.line_height) as u32).min(self.lines.len() as u32 - 1);
        let in_line = self.stops.iter().filter(|stop| stop.line == line);
        *in_line
            .min_by(|a, b| (a.x - point.x).abs().total_cmp(&(b.x - point.x).abs()))
            .unwrap_or(&self.stops[0])
    }
}

/// Keeps two generations. A layout that is used moves to the young one, and the old one is dropped now and then.
#[derive(Default)]
pub struct LayoutCache {
    /// By the bytes of the style and the text.
    young: FxHashMap<Vec<u8>, Arc<Layout>>,
    old: FxHashMap<Vec<u8>, Arc<Layout>>,
    young_bytes: usize,
    frames: u32,
    key: Vec<u8>,
}

impl LayoutCache {
    pub fn get(
        &mut self,
        text: &str,
        style: Style,
        lay_out: impl FnOnce() -> Result<Layout>,
    ) -> Result<Arc<Layout>> {
        self.key.clear();
        self.key.try_reserve(size_of::<Style>() + text.len())?;
        self.key.extend_from_slice(bytemuck::bytes_of(&style));
        self.key.extend_from_slice(text.as_bytes());
        if let Some(known) = self.young.get(&self.key) {
            return Ok(known.clone());
        }
        let (key, layout) = match self.old.remove_entry(&self.key) {
            Some(known) => known,
            None => (try_to_vec(&self.key)?, Arc::new(lay_out()?)),
        };
        if self.young_bytes > MOST_BYTES {
            self.age();
        }
        self.young.try_reserve(1)?;
        self.young_bytes += key.len() + layout.bytes();
        self.young.insert(key, layout.clone());
        Ok(layout)
    }

    pub fn count_frame(&mut self) {
        self.frames += 1;
        if self.frames == KEPT_FRAMES {
            self.age();
        }
    }

    fn age(&mut self) {
        std::mem::swap(&mut self.young, &mut self.old);
        self.young.clear();
        self.young.shrink_to(2 * self.old.len());
        self.young_bytes = 0;
        self.frames = 0;
    }
}
