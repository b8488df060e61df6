//! The host's side of a map. Edits apply here at once, and go to the render thread together, just ahead
//! of the next frame. An edit allocates all that it needs up front, so sending it allocates nothing.

use std::sync::Arc;

use super::{
    Map, Style, StyleDesc,
    grid::{CHUNK, Chunk, Grid, NEIGHBORS, Patch},
    map::{Changes, Edits},
    missing::MissingCells,
};
use crate::{
    abi::Rect,
    error::Result,
    handle::Handle,
    os::{heap, thread::lock},
    resources::whole,
    turn::Turn,
};

/// Past this many changed tiles, refilling the instance caches is cheaper than keeping the list.
const MAX_LISTED: usize = 1 << 16;
/// A write that goes tile by tile cannot be undone, so the heap's reserve must cover its chunks.
const MAX_CHUNKS_TILE_BY_TILE: usize = 1 << 10;

pub struct EditableMap {
    pub map: Map,
    /// The linked maps, in the order of [`NEIGHBORS`].
    pub links: [Handle; 8],
    /// From this map's axes to those of each linked one. Only the edges of a sphere turn.
    pub turns: [Turn; 8],
    /// The edits that have not been queued yet. Nothing else holds this `Arc`.
    unsent: Option<Arc<Edits>>,
    /// Whether the whole map has to be sent.
    is_replaced: bool,
    pub(super) missing_cells: MissingCells,
}

impl From<Map> for EditableMap {
    fn from(map: Map) -> Self {
        Self {
            map,
            links: [Handle::NULL; 8],
            turns: [Turn::NONE; 8],
            unsent: None,
            is_replaced: false,
            missing_cells: MissingCells::default(),
        }
    }
}

impl Edits {
    /// Makes room for so many more changed chunks.
    fn reserve(&mut self, chunks: usize, grid: &Grid) -> Result<()> {
        heap::check_room()?;
        let total = (self.touched.len() + chunks).min(grid.chunk_count());
        self.touched.try_reserve(total - self.touched.len())?;
        Ok(self.chunks.try_reserve(total)?)
    }

    fn note_tile(&mut self, chunk: usize, tile: (u32, u32)) {
        self.touched.insert(chunk);
        self.has_unlisted_tiles |= self.tiles.len() >= MAX_LISTED;
        if !self.has_unlisted_tiles {
            self.tiles.push(tile);
        }
    }

    fn note_chunk(&mut self, chunk: usize) {
        self.touched.insert(chunk);
        self.has_unlisted_tiles = true;
    }

    /// Adds the chunks as they are now, and puts the lists in order.
    fn finish(&mut self, grid: &Grid) {
        self.chunks.extend(self.touched.drain().map(|index| (index, grid.chunk(index).clone())));
        self.chunks.sort_unstable_by_key(|(index, _)| *index);
        self.tiles.sort_unstable_by_key(|&(x, y)| grid.locate(x, y));
        self.tiles.dedup();
    }
}

/// The list that a map's edits are added to.
fn edits_of<'a>(unsent: &'a mut Option<Arc<Edits>>, map: &Map) -> &'a mut Edits {
    Arc::make_mut(unsent.get_or_insert_with(|| lock(&map.spares).take_edits()))
}

impl EditableMap {
    /// Applies changes from a snapshot. Unless they are in its queue already, they are sent again.
    pub fn restore(&mut self, changes: &Changes, is_queued: bool) -> Result<()> {
        self.map.check(changes)?;
        self.map.apply(changes);
        self.missing_cells = MissingCells::default();
        match changes {
            _ if is_queued => {}
            Changes::Everything(_) => self.is_replaced = true,
            Changes::Tiles(saved) => {
                let edits = edits_of(&mut self.unsent, &self.map);
                edits.reserve(saved.chunks.len(), &self.map.grid)?;
                edits.touched.extend(saved.chunks.iter().map(|(index, _)| index));
                for &(x, y) in &saved.tiles {
                    edits.note_tile(self.map.grid.locate(x, y).0, (x, y));
                }
                edits.has_unlisted_tiles |= saved.has_unlisted_tiles;
                if saved.style.is_some() {
                    edits.style = saved.style.clone();
                }
            }
        }
        Ok(())
    }

    /// Sets kinds, flips or both. If it fails, nothing has changed.
    pub fn write(&mut self, patch: Patch<'_>) -> Result<()> {
        let area = patch.area;
        let count = area.width as usize * area.height as usize;
        let chunks = self.map.grid.chunks_around(area).len();
        let edits = edits_of(&mut self.unsent, &self.map);
        edits.reserve(chunks, &self.map.grid)?;
        let Map { grid, style, spares, .. } = &mut self.map;
        if count > MAX_LISTED || chunks > MAX_CHUNKS_TILE_BY_TILE {
            grid.set_many(patch, &style.rule, |chunk| edits.note_chunk(chunk))?;
        } else {
            let spares = &mut lock(spares).chunks;
            for index in 0..count {
                let x = area.x + (index as u32 % area.width) as i32;
                let y = area.y + (index as u32 / area.width) as i32;
                let new = patch.applied(index, grid.tile(x as u32, y as u32));
                grid.set((x, y), new, &style.rule, spares, |chunk, tile| {
                    edits.note_tile(chunk, tile)
                });
            }
        }
        self.missing_cells.note_written(&self.map, patch.kinds.unwrap_or_default());
        Ok(())
    }

    /// Sets a style that is built in the memory of an earlier one. `describe` fills in its description.
    pub fn restyle(&mut self, describe: impl FnOnce(&mut StyleDesc) -> Result<()>) -> Result<()> {
        let mut style = lock(&self.map.spares).styles.take_free();
        Arc::make_mut(&mut style).rebuild(describe)?;
        lock(&self.map.spares).remember_style(&style);
        self.set_style(style)
    }

    /// If it fails, nothing has changed.
    pub fn set_style(&mut self, style: Arc<Style>) -> Result<()> {
        let edits = edits_of(&mut self.unsent, &self.map);
        if !style.rule.is_equivalent(&self.map.style.rule) {
            let grid = &mut self.map.grid;
            edits.reserve(grid.chunk_count(), grid)?;
            grid.apply_rule(&style.rule, |chunk| edits.note_chunk(chunk))?;
        }
        self.missing_cells.note_style(&self.map, &style);
        edits.style = Some(style.clone());
        self.map.style = style;
        Ok(())
    }

    /// The positions of the tiles in `area`, or in the whole map, that touch the neighbour on `side`.
    pub fn edge(
        &self,
        side: usize,
        area: Option<Rect>,
    ) -> impl ExactSizeIterator<Item = (u32, u32)> + use<> {
        let (width, height) = self.map.grid.size();
        let (dx, dy) = NEIGHBORS[side];
        let area = area.unwrap_or(whole((width, height)));
        let along = |step: i32, length: u32, from: i32, count: u32| {
            let (first, end) = match step {
                0 => (0, length),
                1 => (length - 1, length),
                _ => (0, 1),
            };
            first.max(from as u32)..end.min(from as u32 + count)
        };
        let columns = along(dx, width, area.x, area.width);
        let rows = along(dy, height, area.y, area.height);
        let across = columns.len() as u32;
        let count = across * rows.len() as u32;
        (0..count).map(move |at| (columns.start + at % across, rows.start + at / across))
    }

    /// Makes room in the lists for this many calls of `set_border_tile`, and returns about how many
    /// more bytes those will allocate.
    pub fn reserve_edge(&mut self, tiles: usize) -> Result<usize> {
        if tiles == 0 {
            return Ok(0);
        }
        let chunks = tiles / CHUNK as usize + 2;
        edits_of(&mut self.unsent, &self.map).reserve(chunks, &self.map.grid)?;
        Ok(2 * chunks * size_of::<Chunk>())
    }

    /// Copies a linked map's edge tile into this map's border. `side`, `x` and `y` are that other map's.
    pub fn set_border_tile(&mut self, side: usize, x: u32, y: u32, kind: u32) {
        let (width, height) = self.map.grid.size();
        let (dx, dy) = NEIGHBORS[side];
        let across = |step: i32, at: u32, length: u32| match step {
            0 => at as i32,
            1 => -1,
            _ => length as i32,
        };
        let position = (across(dx, x, width), across(dy, y, height));
        let edits = edits_of(&mut self.unsent, &self.map);
        let Map { grid, style, spares, .. } = &mut self.map;
        grid.set(position, (kind, 0), &style.rule, &mut lock(spares).chunks, |chunk, tile| {
            edits.note_tile(chunk, tile)
        });
    }

    pub fn take_changes(&mut self) -> Changes {
        let mut edits = self.unsent.take().unwrap_or_default();
        if std::mem::take(&mut self.is_replaced) {
            return Changes::Everything(self.map.clone());
        }
        Arc::make_mut(&mut edits).finish(&self.map.grid);
        lock(&self.map.spares).remember_edits(&edits);
        Changes::Tiles(edits)
    }

    /// What [`EditableMap::take_changes`] would return, without taking it.
    pub fn changes(&self) -> Changes {
        if self.is_replaced {
            return Changes::Everything(self.map.clone());
        }
        let mut edits = self.unsent.clone().unwrap_or_default();
        Arc::make_mut(&mut edits).finish(&self.map.grid);
        Changes::Tiles(edits)
    }
}
