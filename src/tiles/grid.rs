//! A grid of kinds, with both masks kept current.
//!
//! The grid is cut into shared, copy-on-write chunks. The host's side and the render thread each
//! hold a `Grid`, an edit travels as the chunks that it changed, and a tile costs 6 bytes in all.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{NEIGHBORS, Rule, masks, saved::SavedGrid};
use crate::error::{Result, ensure};

/// Tiles along a chunk's edge.
pub const CHUNK: u32 = 16;
pub const CHUNK_TILES: usize = (CHUNK * CHUNK) as usize;
const MAX_SIDE: u64 = 65_536;
const MAX_TILES: u64 = 1 << 26;

pub fn check_size(width: u64, height: u64) -> Result<()> {
    ensure!(width > 0 && height > 0, InvalidValue, "the size {width}x{height} has no tiles");
    ensure!(
        width <= MAX_SIDE && height <= MAX_SIDE && width * height <= MAX_TILES,
        Limit,
        "the size {width}x{height} is over the limit of {MAX_SIDE} a side and {MAX_TILES} tiles"
    );
    Ok(())
}

/// An empty tile's masks are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tile {
    pub kind: u32,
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
}

impl Chunk {
    pub(super) const EMPTY: Self =
        Self { kinds: [0; CHUNK_TILES], connected: [0; CHUNK_TILES], walls: [0; CHUNK_TILES] };

    pub fn tile(&self, at: usize) -> Tile {
        Tile { kind: self.kinds[at], connected: self.connected[at], walls: self.walls[at] }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "SavedGrid", try_from = "SavedGrid")]
pub struct Grid {
    pub(super) width: u32,
    pub(super) height: u32,
    pub(super) chunks: Vec<Arc<Chunk>>,
    /// Kinds in the ring just beyond the edge, where other grids lie.
    pub(super) beyond: BTreeMap<(i32, i32), u32>,
}

impl Grid {
    /// `kinds` holds every row, or nothing for an empty grid. The size has passed [`check_size`].
    pub fn new(width: u32, height: u32, kinds: &[u32], rule: &Rule) -> Self {
        let count = width.div_ceil(CHUNK) as usize * height.div_ceil(CHUNK) as usize;
        let empty = Arc::new(Chunk::EMPTY);
        let mut grid = Self { width, height, chunks: vec![empty; count], beyond: BTreeMap::new() };
        grid.set_many((0, 0), width, kinds, rule);
        grid
    }

    /// Sets rows of `width` kinds from `corner` on, and then works out the masks of their chunks.
    pub fn set_many(&mut self, corner: (u32, u32), width: u32, kinds: &[u32], rule: &Rule) {
        for (y, mut row) in (corner.1..).zip(kinds.chunks_exact(width as usize)) {
            let mut x = corner.0;
            while let Some(part) = row.split_off(..row.len().min((CHUNK - x % CHUNK) as usize))
                && !part.is_empty()
            {
                let (chunk, at) = self.locate(x, y);
                if self.chunks[chunk].kinds[at..at + part.len()] != *part {
                    Arc::make_mut(&mut self.chunks[chunk]).kinds[at..at + part.len()]
                        .copy_from_slice(part);
                }
                x += part.len() as u32;
            }
        }
        let chunks = |start: u32, length: u32, end: u32| {
            start.saturating_sub(1) / CHUNK..=(start + length).min(end - 1) / CHUNK
        };
        for row in chunks(corner.1, kinds.len() as u32 / width, self.height) {
            for column in chunks(corner.0, width, self.width) {
                self.apply_rule_to(self.locate(column * CHUNK, row * CHUNK).0, rule);
            }
        }
    }

    /// About the most memory that its chunks can take.
    pub fn bytes(&self) -> usize {
        self.chunks.len() * size_of::<Chunk>()
    }

    pub fn size(&self) -> (u32, u32) {
        (self.width, self.height)
    }

    pub fn contains(&self, x: i32, y: i32) -> bool {
        (x as u32) < self.width && (y as u32) < self.height
    }

    /// The chunk that holds a tile, and the tile's place in it.
    pub fn locate(&self, x: u32, y: u32) -> (usize, usize) {
        let chunk = y / CHUNK * self.width.div_ceil(CHUNK) + x / CHUNK;
        (chunk as usize, (y % CHUNK * CHUNK + x % CHUNK) as usize)
    }

    /// The inverse of [`Grid::locate`].
    pub fn position(&self, chunk: usize, at: usize) -> (u32, u32) {
        let (chunk, at, columns) = (chunk as u32, at as u32, self.width.div_ceil(CHUNK));
        (chunk % columns * CHUNK + at % CHUNK, chunk / columns * CHUNK + at / CHUNK)
    }

    pub fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    pub fn chunk(&self, chunk: usize) -> &Arc<Chunk> {
        &self.chunks[chunk]
    }

    pub fn replace_chunk(&mut self, chunk: usize, with: Arc<Chunk>) {
        self.chunks[chunk] = with;
    }

    pub fn tile(&self, x: u32, y: u32) -> Tile {
        let (chunk, at) = self.locate(x, y);
        self.chunks[chunk].tile(at)
    }

    fn kind(&self, x: i32, y: i32) -> u32 {
        if self.contains(x, y) {
            self.tile(x as u32, y as u32).kind
        } else {
            self.beyond.get(&(x, y)).copied().unwrap_or(0)
        }
    }

    /// Sets one kind, inside the grid or in the ring beyond its edge, and calls `changed` for each
    /// tile that now differs. It reads nothing farther than two tiles away.
    pub fn set(
        &mut self,
        x: i32,
        y: i32,
        kind: u32,
        rule: &Rule,
        mut changed: impl FnMut(u32, u32),
    ) {
        if self.kind(x, y) == kind {
            return;
        }
        if self.contains(x, y) {
            let (chunk, at) = self.locate(x as u32, y as u32);
            Arc::make_mut(&mut self.chunks[chunk]).kinds[at] = kind;
            self.update_masks(x, y, rule);
            changed(x as u32, y as u32);
        } else if kind == 0 {
            self.beyond.remove(&(x, y));
        } else {
            self.beyond.insert((x, y), kind);
        }
        for (x, y) in NEIGHBORS.map(|(dx, dy)| (x + dx, y + dy)) {
            if self.contains(x, y) && self.update_masks(x, y, rule) {
                changed(x as u32, y as u32);
            }
        }
    }

    fn update_masks(&mut self, x: i32, y: i32, rule: &Rule) -> bool {
        let old = self.tile(x as u32, y as u32);
        let around = NEIGHBORS.map(|(dx, dy)| self.kind(x + dx, y + dy));
        let (connected, walls) = masks::of_tile(old.kind, around, rule);
        let differs = (connected, walls) != (old.connected, old.walls);
        if differs {
            let (chunk, at) = self.locate(x as u32, y as u32);
            let chunk = Arc::make_mut(&mut self.chunks[chunk]);
            (chunk.connected[at], chunk.walls[at]) = (connected, walls);
        }
        differs
    }

    /// Works out every mask anew.
    pub fn apply_rule(&mut self, rule: &Rule) {
        (0..self.chunks.len()).for_each(|chunk| self.apply_rule_to(chunk, rule));
    }

    fn apply_rule_to(&mut self, chunk: usize, rule: &Rule) {
        // An empty chunk that was never written is shared, and should stay so.
        if *self.chunks[chunk] == Chunk::EMPTY {
            return;
        }
        let window = self.window(chunk);
        masks::fill(Arc::make_mut(&mut self.chunks[chunk]), &window, rule);
    }

    fn window(&self, chunk: usize) -> masks::Window {
        const SIDE: usize = CHUNK as usize;
        let (left, top) = self.position(chunk, 0);
        let mut window = masks::Window::default();
        for (y, row) in (top as i32 - 1..).zip(&mut window) {
            let kind = |column: usize| self.kind((left as usize + column) as i32 - 1, y);
            if self.contains((left + CHUNK - 1) as i32, y) {
                let (chunk, at) = self.locate(left, y as u32);
                row[1..=SIDE].copy_from_slice(&self.chunks[chunk].kinds[at..at + SIDE]);
                (row[0], row[SIDE + 1]) = (kind(0), kind(SIDE + 1));
            } else {
                *row = std::array::from_fn(kind);
            }
        }
        window
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// From 1 on, kinds 1 and 2 are a group; from 2 on, 3 connects to 4 one way; and with 3 the
    /// group has many more kinds.
    fn rule(custom: u32) -> Rule {
        let mut rule = Rule::default();
        (1..=2).filter(|_| custom >= 1).for_each(|kind| rule.join(kind, 9));
        (10..30).filter(|_| custom == 3).for_each(|kind| rule.join(kind, 9));
        if custom >= 2 {
            rule.connect(3, 4);
        }
        rule
    }

    fn expected(kinds: &[u32], width: i32, x: i32, y: i32, custom: u32) -> Tile {
        let height = kinds.len() as i32 / width;
        let at = |x: i32, y: i32| {
            let inside = (0..width).contains(&x) && (0..height).contains(&y);
            if inside { kinds[(y * width + x) as usize] } else { 0 }
        };
        let mut tile = Tile { kind: at(x, y), ..Tile::default() };
        let compass = [
            (0, -1, 1),
            (1, -1, 2),
            (1, 0, 4),
            (1, 1, 8),
            (0, 1, 16),
            (-1, 1, 32),
            (-1, 0, 64),
            (-1, -1, 128),
        ];
        for (dx, dy, bit) in compass {
            match (tile.kind, at(x + dx, y + dy)) {
                (0, _) | (_, 0) => {}
                (a, b) if a == b => tile.connected |= bit,
                (1, 2) | (2, 1) if custom >= 1 => tile.connected |= bit,
                (3, 4) if custom >= 2 => tile.connected |= bit,
                _ => tile.walls |= bit,
            }
        }
        tile
    }

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn masks_match_a_naive_model_and_edits_report_exactly_what_changed(
            (width, mut kinds) in (1..40_i32, 1..40_i32).prop_flat_map(|(width, height)| {
                (Just(width), prop::collection::vec(0..5_u32, (width * height) as usize))
            }),
            edits in prop::collection::vec((any::<prop::sample::Index>(), 0..5_u32), 0..20),
            custom in 0..4_u32,
        ) {
            let rule = rule(custom);
            let height = kinds.len() as i32 / width;
            let mut grid = Grid::new(width as u32, height as u32, &kinds, &rule);
            let all = || (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
            for (place, kind) in edits {
                let place = place.index(kinds.len());
                kinds[place] = kind;
                let before = grid.clone();
                let mut reported = Vec::new();
                let (x, y) = (place as i32 % width, place as i32 / width);
                grid.set(x, y, kind, &rule, |x, y| reported.push((y, x)));
                reported.sort_unstable();
                let differing: Vec<_> = all()
                    .map(|(x, y)| (y as u32, x as u32))
                    .filter(|&(y, x)| before.tile(x, y) != grid.tile(x, y))
                    .collect();
                prop_assert_eq!(reported, differing);
                let pairs = grid.chunks.iter().zip(&before.chunks);
                prop_assert!(pairs.filter(|(a, b)| !Arc::ptr_eq(a, b)).count() <= 4);
            }
            for (x, y) in all() {
                prop_assert_eq!(grid.tile(x as u32, y as u32), expected(&kinds, width, x, y, custom));
            }
        }
    }

    #[test]
    fn the_ring_beyond_the_edge_joins_the_masks_and_survives_a_new_rule() {
        let mut grid = Grid::new(1, 1, &[1], &rule(0));
        grid.set(1, 0, 1, &rule(0), |_, _| {});
        grid.set(-1, -1, 2, &rule(0), |_, _| {});
        assert_eq!(grid.tile(0, 0), Tile { kind: 1, connected: 4, walls: 128 });
        grid.apply_rule(&rule(2));
        assert_eq!(grid.tile(0, 0), Tile { kind: 1, connected: 4 | 128, walls: 0 });
    }
}
