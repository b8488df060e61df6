//! The square chunks that a grid is cut into.

use std::sync::Arc;

/// Tiles along a chunk's edge.
pub const CHUNK: u32 = 16;
pub const CHUNK_TILES: usize = (CHUNK * CHUNK) as usize;

/// An empty tile's masks and flips are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tile {
    pub kind: u32,
    /// `TILE_FLIP_` flags.
    pub flips: u8,
    /// The neighbours that the tile connects to.
    pub connected: u8,
    /// The neighbours that are present and that it does not connect to.
    pub walls: u8,
}

#[derive(Clone, PartialEq)]
pub struct Chunk {
    pub(super) kinds: [u32; CHUNK_TILES],
    pub(super) connected: [u8; CHUNK_TILES],
    pub(super) walls: [u8; CHUNK_TILES],
    /// Two tiles to a byte, the first in the low half.
    pub(super) flips: [u8; CHUNK_TILES / 2],
}

impl Chunk {
    pub(super) const EMPTY: Self = Self {
        kinds: [0; CHUNK_TILES],
        connected: [0; CHUNK_TILES],
        walls: [0; CHUNK_TILES],
        flips: [0; CHUNK_TILES / 2],
    };

    pub fn tile(&self, at: usize) -> Tile {
        Tile {
            kind: self.kinds[at],
            flips: self.flips[at / 2] >> (at % 2 * 4) & 15,
            connected: self.connected[at],
            walls: self.walls[at],
        }
    }

    pub fn kinds(&self) -> &[u32] {
        &self.kinds
    }

    pub(super) fn has_flips(&self) -> bool {
        self.flips != Self::EMPTY.flips
    }

    /// Leaves the masks as they are.
    pub(super) fn set(&mut self, at: usize, kind: u32, flips: u8) {
        let shift = at % 2 * 4;
        self.kinds[at] = kind;
        self.flips[at / 2] = self.flips[at / 2] & !(15 << shift) | flips << shift;
    }
}

/// Chunks that edits have replaced. Once the render thread has let go of one, it can hold the next
/// copy, so that editing in every frame allocates nothing.
#[derive(Default)]
pub struct SpareChunks {
    /// Each chunk comes with the number of times that it was found to be still in use.
    replaced: Vec<(Arc<Chunk>, u32)>,
    free: Vec<Arc<Chunk>>,
}

impl SpareChunks {
    const MAX_COUNT: usize = 1 << 14;
    /// More than the frames that can be queued. A chunk that stays in use longer has another owner.
    const MAX_AGE: u32 = 80;

    /// Like `Arc::make_mut`, but copies into a spare chunk if there is one.
    pub(super) fn make_mut<'a>(&mut self, chunk: &'a mut Arc<Chunk>) -> &'a mut Chunk {
        if Arc::strong_count(chunk) > 1 {
            let old = chunk.clone();
            if let Some(mut spare) = self.free.pop() {
                Arc::make_mut(&mut spare).clone_from(&old);
                *chunk = spare;
            } else {
                *chunk = Arc::new(Chunk::clone(&old));
            }
            if self.replaced.len() + self.free.len() < Self::MAX_COUNT {
                self.replaced.push((old, 0));
            }
        }
        Arc::make_mut(chunk)
    }

    /// Moves the replaced chunks that nothing else holds any more to the free list.
    pub fn reclaim(&mut self) {
        self.replaced.retain_mut(|(chunk, age)| {
            if Arc::strong_count(chunk) == 1 {
                self.free.push(chunk.clone());
                return false;
            }
            *age += 1;
            *age < Self::MAX_AGE
        });
    }
}
