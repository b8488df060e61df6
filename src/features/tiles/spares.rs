//! Memory that a map's edits use again, so that a map which is animated in every frame allocates
//! nothing. The memory is freed once edits need far less of it.

use std::sync::Arc;

use super::{
    Style,
    grid::{Chunk, SpareChunks},
    map::Edits,
};

/// A map that is still being edited may keep this much.
const SMALL_BYTES: usize = 128 << 10;

/// Tells when memory that grew for a peak is no longer needed. Unlike [`crate::peak::Peak`], it needs no
/// call in each frame, so an idle map costs nothing.
#[derive(Default)]
pub struct Usage {
    peak: usize,
    since_check: usize,
}

impl Usage {
    pub fn note(&mut self, amount: usize) {
        self.peak = self.peak.max(amount);
        self.since_check = self.since_check.max(amount);
    }

    /// Whether usage since the last call was zero, or far below a peak that was over `small`.
    pub fn has_dropped(&mut self, small: usize) -> bool {
        let recent = std::mem::take(&mut self.since_check);
        recent == 0 || (self.peak > small && recent < self.peak / 4)
    }
}

/// Values that were sent to the render thread, each of which can be reused once that thread has dropped it.
#[derive(Default)]
pub struct ArcPool<T>(Vec<Arc<T>>);

impl<T: Default> ArcPool<T> {
    /// More than the frames that can be queued.
    const MAX_COUNT: usize = 80;

    /// Returns a value that nothing else holds. A reused one still has its old contents.
    pub fn take_free(&mut self) -> Arc<T> {
        match self.0.iter().position(|each| Arc::strong_count(each) == 1) {
            Some(at) => self.0.swap_remove(at),
            None => Arc::default(),
        }
    }

    fn remember(&mut self, value: &Arc<T>) {
        if self.0.len() < Self::MAX_COUNT {
            self.0.push(value.clone());
        }
    }
}

#[derive(Default)]
pub struct Spares {
    pub(super) chunks: SpareChunks,
    pub(super) styles: ArcPool<Style>,
    edits: ArcPool<Edits>,
    usage: Usage,
}

impl Spares {
    /// Returns an empty list of edits.
    pub(super) fn take_edits(&mut self) -> Arc<Edits> {
        // Lists that the render thread has finished with still hold chunks and styles.
        for edits in self.edits.0.iter_mut().filter_map(Arc::get_mut) {
            clear(edits);
        }
        self.chunks.reclaim();
        let mut edits = self.edits.take_free();
        clear(Arc::make_mut(&mut edits));
        edits
    }

    pub(super) fn remember_edits(&mut self, edits: &Arc<Edits>) {
        let tile_bytes = edits.tiles.len() * size_of::<(u32, u32)>();
        self.usage.note(size_of::<Edits>() + edits.chunks.len() * size_of::<Chunk>() + tile_bytes);
        self.edits.remember(edits);
    }

    pub(super) fn remember_style(&mut self, style: &Arc<Style>) {
        self.usage.note(size_of::<Style>() + style.bytes());
        self.styles.remember(style);
    }

    pub(super) fn free_unused(&mut self) {
        if self.usage.has_dropped(SMALL_BYTES) {
            *self = Self::default();
        }
    }
}

fn clear(edits: &mut Edits) {
    edits.touched.clear();
    edits.chunks.clear();
    edits.tiles.clear();
    edits.has_unlisted_tiles = false;
    edits.style = None;
}
