//! Memory that a map's edits use again, so that a map which is animated in every frame allocates
//! nothing. It is given back once edits need far less of it.

use std::sync::Arc;

use super::{Style, map::Edits};
use crate::features::tiles::grid::{Chunk, SpareChunks};

/// A map that is still being edited may keep this much.
const SMALL_BYTES: usize = 128 << 10;

/// Tells when memory that grew for a peak is no longer needed.
#[derive(Default)]
pub struct Demand {
    peak: usize,
    since_sweep: usize,
}

impl Demand {
    pub fn note(&mut self, amount: usize) {
        self.peak = self.peak.max(amount);
        self.since_sweep = self.since_sweep.max(amount);
    }

    /// Whether it has ended since the last call, or stayed far below a peak that was over `small`.
    pub fn has_fallen(&mut self, small: usize) -> bool {
        let recent = std::mem::take(&mut self.since_sweep);
        recent == 0 || (self.peak > small && recent < self.peak / 4)
    }
}

/// Values that were sent to the render thread, each of which is free once that has let go of it.
#[derive(Default)]
pub struct Sent<T>(Vec<Arc<T>>);

impl<T: Default> Sent<T> {
    /// More than the frames that can be queued.
    const MAX_COUNT: usize = 80;

    /// One that nothing else holds, with whatever it contained.
    pub fn take_free(&mut self) -> Arc<T> {
        match self.0.iter().position(|each| Arc::strong_count(each) == 1) {
            Some(at) => self.0.swap_remove(at),
            None => Arc::default(),
        }
    }

    pub fn remember(&mut self, value: &Arc<T>) {
        if self.0.len() < Self::MAX_COUNT {
            self.0.push(value.clone());
        }
    }
}

#[derive(Default)]
pub struct Spares {
    pub(super) chunks: SpareChunks,
    styles: Sent<Style>,
    edits: Sent<Edits>,
    demand: Demand,
}

impl Spares {
    /// An empty list of edits.
    pub(super) fn take_edits(&mut self) -> Arc<Edits> {
        self.collect();
        let mut edits = self.edits.take_free();
        clear(Arc::make_mut(&mut edits));
        edits
    }

    /// Lets go of the chunks and styles in lists that the render thread has finished with.
    fn collect(&mut self) {
        for edits in self.edits.0.iter_mut().filter_map(Arc::get_mut) {
            clear(edits);
        }
        self.chunks.collect();
    }

    pub(super) fn remember_edits(&mut self, edits: &Arc<Edits>) {
        let tile_bytes = edits.tiles.len() * size_of::<(u32, u32)>();
        self.demand.note(size_of::<Edits>() + edits.chunks.len() * size_of::<Chunk>() + tile_bytes);
        self.edits.remember(edits);
    }

    pub(super) fn take_style(&mut self) -> Arc<Style> {
        self.styles.take_free()
    }

    pub(super) fn remember_style(&mut self, style: &Arc<Style>) {
        self.demand.note(size_of::<Style>() + style.bytes());
        self.styles.remember(style);
    }

    pub(super) fn sweep(&mut self) {
        if self.demand.has_fallen(SMALL_BYTES) {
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
