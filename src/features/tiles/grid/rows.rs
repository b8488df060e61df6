//! A grid of kinds, with both masks kept current.
//!
//! The grid is cut into shared, copy-on-write chunks. The host's side and the render thread each
//! hold a `Grid`, an edit travels as the chunks that it changed, and a tile costs 6.5 bytes in all.

use std::{ops::Range, sync::Arc};

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::{CHUNK, Chunk, NEIGHBORS, Rule, SpareChunks, Tile, masks, saved::SavedGrid};
use crate::{
    abi::Rect,
    error::{Result, ensure},
    fallible::try_with_capacity,
    os::heap,
};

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

/// New values for the tiles of an area that lies inside a grid, row by row.
#[derive(Clone, Copy)]
pub struct Patch<'a> {
    pub area: Rect,
    /// `None` keeps the kinds.
    pub kinds: Option<&'a [u32]>,
    /// With `None`, a tile keeps its flips unless its kind changes.
    pub flips: Option<&'a [u8]>,
}

impl Patch<'_> {
    /// The kind and the flips that the patch gives its tile number `index`, whose current value is `old`.
    pub fn applied(&self, index: usize, old: Tile) -> (u32, u8) {
        let kind = self.kinds.map_or(old.kind, |kinds| kinds[index]);
        let flips = match self.flips {
            Some(flips) if kind != 0 => flips[index],
            None if kind == old.kind => old.flips,
            _ => 0,
        };
        (kind, flips)
    }
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "SavedGrid")]
pub struct Grid {
    pub(super) width: u32,
    pub(super) height: u32,
    pub(super) chunks: Vec<Arc<Chunk>>,
    /// The kinds in the ring of tiles just outside the grid, copied from the linked grids.
    pub(super) border: FxHashMap<(i32, i32), u32>,
}

impl Grid {
    /// Creates an empty grid. The size must have passed [`check_size`].
    pub fn new(width: u32, height: u32) -> Result<Self> {
        heap::check_room()?;
        let count = width.div_ceil(CHUNK) as usize * height.div_ceil(CHUNK) as usize;
        // The empty chunks all share one allocation.
        let chunks = std::iter::repeat_n(Arc::new(Chunk::EMPTY), count).collect();
        Ok(Self { width, height, chunks, border: FxHashMap::default() })
    }

    /// Writes a patch a chunk at a time, and then calls `changed` for each chunk that it has
    /// replaced. If it fails, nothing has changed.
    pub fn set_many(
        &mut self,
        patch: Patch<'_>,
        rule: &Rule,
        changed: impl FnMut(usize),
    ) -> Result<()> {
        let chunks = self.chunks_around(patch.area);
        self.change_or_undo(chunks.clone(), changed, |grid| {
            for chunk in chunks.clone() {
                heap::check_room()?;
                grid.patch_chunk(chunk, patch);
            }
            if patch.kinds.is_some() {
                for chunk in chunks {
                    grid.apply_rule_to(chunk, rule)?;
                }
            }
            Ok(())
        })
    }

    /// Recomputes every mask. `changed` and failures are as for [`Grid::set_many`].
    pub fn apply_rule(&mut self, rule: &Rule, changed: impl FnMut(usize)) -> Result<()> {
        let mut chunks = 0..self.chunks.len();
        self.change_or_undo(chunks.clone(), changed, |grid| {
            chunks.try_for_each(|chunk| grid.apply_rule_to(chunk, rule))
        })
    }

    /// Runs `work`, which changes no other chunks than these, and puts them back if it fails.
    fn change_or_undo(
        &mut self,
        chunks: impl ExactSizeIterator<Item = usize> + Clone,
        mut changed: impl FnMut(usize),
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut before = try_with_capacity(chunks.len())?;
        before.extend(chunks.clone().map(|chunk| self.chunks[chunk].clone()));
        let outcome = work(self);
        for (chunk, old) in chunks.zip(before) {
            if outcome.is_err() {
                self.chunks[chunk] = old;
            } else if !Arc::ptr_eq(&self.chunks[chunk], &old) {
                changed(chunk);
            }
        }
        outcome
    }

    /// The chunks that hold an area or a neighbour of one of its tiles.
    pub fn chunks_around(
        &self,
        area: Rect,
    ) -> impl ExactSizeIterator<Item = usize> + Clone + use<> {
        let along = |start: i32, length: u32, side: u32| {
            let first = (start as u32).saturating_sub(1) / CHUNK;
            let last = (start as u32 + length).min(side - 1) / CHUNK;
            first as usize..last as usize + 1
        };
        let columns = along(area.x, area.width, self.width);
        let rows = along(area.y, area.height, self.height);
        let pitch = self.width.div_ceil(CHUNK) as usize;
        (0..columns.len() * rows.len()).map(move |at| {
            (rows.start + at / columns.len()) * pitch + columns.start + at % columns.len()
        })
    }

    /// Leaves the masks as they are, and a chunk shared if none of its tiles change.
    fn patch_chunk(&mut self, chunk: usize, patch: Patch<'_>) {
        let overlap = |start: i32, length: u32, corner: u32| -> Range<u32> {
            (start as u32).max(corner)..(start as u32 + length).min(corner + CHUNK)
        };
        let (left, top) = self.position(chunk, 0);
        let area = patch.area;
        let columns = overlap(area.x, area.width, left);
        if columns.is_empty() {
            return;
        }
        let chunk = &mut self.chunks[chunk];
        let plain_kinds = patch.kinds.filter(|_| patch.flips.is_none() && !chunk.has_flips());
        for y in overlap(area.y, area.height, top) {
            let from = ((y - area.y as u32) * area.width + columns.start - area.x as u32) as usize;
            let to = ((y - top) * CHUNK + columns.start - left) as usize;
            if let Some(kinds) = plain_kinds {
                let row = &kinds[from..from + columns.len()];
                if chunk.kinds[to..to + row.len()] != *row {
                    Arc::make_mut(chunk).kinds[to..to + row.len()].copy_from_slice(row);
                }
                continue;
            }
            for step in 0..columns.len() {
                let old = chunk.tile(to + step);
                let (kind, flips) = patch.applied(from + step, old);
                if (kind, flips) != (old.kind, old.flips) {
                    Arc::make_mut(chunk).set(to + step, kind, flips);
                }
            }
        }
    }

    /// About the most memory that the grid's chunks can take.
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
        let chunk = chunk as u32;
        let at = at as u32;
        let columns = self.width.div_ceil(CHUNK);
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
            self.border.get(&(x, y)).copied().unwrap_or(0)
        }
    }

    /// Sets one tile's kind and flips, inside the grid or in its border, and calls
    /// `changed` with the chunk and the position of each tile that now differs. It reads nothing
    /// farther than two tiles away.
    pub fn set(
        &mut self,
        (x, y): (i32, i32),
        (kind, flips): (u32, u8),
        rule: &Rule,
        spares: &mut SpareChunks,
        mut changed: impl FnMut(usize, (u32, u32)),
    ) {
        let is_new_kind = self.kind(x, y) != kind;
        if self.contains(x, y) {
            let (chunk, at) = self.locate(x as u32, y as u32);
            if is_new_kind || self.chunks[chunk].tile(at).flips != flips {
                spares.make_mut(&mut self.chunks[chunk]).set(at, kind, flips);
                self.update_masks(x, y, rule, spares);
                changed(chunk, (x as u32, y as u32));
            }
        } else if kind == 0 {
            self.border.remove(&(x, y));
        } else {
            self.border.insert((x, y), kind);
        }
        if !is_new_kind {
            return;
        }
        for (x, y) in NEIGHBORS.map(|(dx, dy)| (x + dx, y + dy)) {
            if self.contains(x, y) && self.update_masks(x, y, rule, spares) {
                changed(self.locate(x as u32, y as u32).0, (x as u32, y as u32));
            }
        }
    }

    fn update_masks(&mut self, x: i32, y: i32, rule: &Rule, spares: &mut SpareChunks) -> bool {
        let old = self.tile(x as u32, y as u32);
        let around = NEIGHBORS.map(|(dx, dy)| self.kind(x + dx, y + dy));
        let (connected, walls) = masks::of_tile(old.kind, around, rule);
        let differs = (connected, walls) != (old.connected, old.walls);
        if differs {
            let (chunk, at) = self.locate(x as u32, y as u32);
            let chunk = spares.make_mut(&mut self.chunks[chunk]);
            chunk.connected[at] = connected;
            chunk.walls[at] = walls;
        }
        differs
    }

    /// A chunk whose masks do not change stays shared.
    fn apply_rule_to(&mut self, chunk: usize, rule: &Rule) -> Result<()> {
        if *self.chunks[chunk] == Chunk::EMPTY {
            return Ok(());
        }
        let padded = self.padded_kinds(chunk);
        let chunk = &mut self.chunks[chunk];
        if let Some(own) = Arc::get_mut(chunk) {
            masks::fill(own, &padded, rule);
            return Ok(());
        }
        let mut copy = Chunk::clone(chunk);
        masks::fill(&mut copy, &padded, rule);
        if copy != **chunk {
            heap::check_room()?;
            *chunk = Arc::new(copy);
        }
        Ok(())
    }

    fn padded_kinds(&self, chunk: usize) -> masks::PaddedKinds {
        const SIDE: usize = CHUNK as usize;
        let (left, top) = self.position(chunk, 0);
        let mut padded = masks::PaddedKinds::default();
        for (y, row) in (top as i32 - 1..).zip(&mut padded) {
            let kind = |column: usize| self.kind((left as usize + column) as i32 - 1, y);
            if self.contains((left + CHUNK - 1) as i32, y) {
                let (chunk, at) = self.locate(left, y as u32);
                row[1..=SIDE].copy_from_slice(&self.chunks[chunk].kinds[at..at + SIDE]);
                row[0] = kind(0);
                row[SIDE + 1] = kind(SIDE + 1);
            } else {
                *row = std::array::from_fn(kind);
            }
        }
        padded
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// If `custom` is 1 or more, kinds 1 and 2 are a group. From 2, kind 3 connects to 4 one way. At 3, the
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

    fn grid_of(width: u32, kinds: &[u32], rule: &Rule) -> Grid {
        let area = Rect { x: 0, y: 0, width, height: kinds.len() as u32 / width };
        let mut grid = Grid::new(area.width, area.height).unwrap();
        grid.set_many(Patch { area, kinds: Some(kinds), flips: None }, rule, |_| {}).unwrap();
        grid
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
            let mut grid = grid_of(width as u32, &kinds, &rule);
            let spares = &mut SpareChunks::default();
            let all = || (0..height).flat_map(|y| (0..width).map(move |x| (x, y)));
            for (place, kind) in edits {
                let place = place.index(kinds.len());
                kinds[place] = kind;
                let before = grid.clone();
                let mut reported = Vec::new();
                let (x, y) = (place as i32 % width, place as i32 / width);
                spares.reclaim();
                grid.set((x, y), (kind, 0), &rule, spares, |_, (x, y)| reported.push((y, x)));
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

        #[test]
        fn a_patch_gives_the_same_tiles_chunk_by_chunk_as_tile_by_tile(
            patches in prop::collection::vec((0..37_u32, 0..35_u32, 1..4_u8, any::<u64>()), 1..6),
        ) {
            let rule = rule(2);
            let mut by_chunk = Grid::new(37, 35).unwrap();
            let mut by_tile = by_chunk.clone();
            for (x, y, parts, seed) in patches {
                let mut random = fastrand::Rng::with_seed(seed);
                let (width, height) = (random.u32(1..=37 - x), random.u32(1..=35 - y));
                let kinds: Vec<u32> = (0..width * height).map(|_| random.u32(0..5)).collect();
                let flips: Vec<u8> = (0..width * height).map(|_| random.u8(0..8)).collect();
                let patch = Patch {
                    area: Rect { x: x as i32, y: y as i32, width, height },
                    kinds: (parts & 1 != 0).then_some(&kinds),
                    flips: (parts & 2 != 0).then_some(&flips),
                };
                // This copy gets only the chunks that are reported, as the render thread does.
                let mut follower = by_chunk.clone();
                let mut reported = Vec::new();
                by_chunk.set_many(patch, &rule, |chunk| reported.push(chunk)).unwrap();
                for chunk in reported {
                    follower.replace_chunk(chunk, by_chunk.chunk(chunk).clone());
                }
                for at in 0..width * height {
                    let (x, y) = (x + at % width, y + at / width);
                    let new = patch.applied(at as usize, by_tile.tile(x, y));
                    by_tile.set((x as i32, y as i32), new, &rule, &mut SpareChunks::default(), |_, _| {});
                }
                prop_assert!(by_chunk.chunks == by_tile.chunks && follower.chunks == by_tile.chunks);
            }
        }
    }

    #[test]
    fn the_ring_beyond_the_edge_joins_the_masks_and_survives_a_new_rule() {
        let mut grid = grid_of(1, &[1], &rule(0));
        let spares = &mut SpareChunks::default();
        grid.set((1, 0), (1, 0), &rule(0), spares, |_, _| {});
        grid.set((-1, -1), (2, 0), &rule(0), spares, |_, _| {});
        assert_eq!(grid.tile(0, 0), Tile { kind: 1, flips: 0, connected: 4, walls: 128 });
        grid.apply_rule(&rule(2), |_| {}).unwrap();
        assert_eq!(grid.tile(0, 0), Tile { kind: 1, flips: 0, connected: 4 | 128, walls: 0 });
    }
}
