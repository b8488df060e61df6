//! The instances of one set of visible chunks, which stay on the GPU until that set changes.

use std::ops::Range;

use super::{
    Map, Style,
    grid::{CHUNK_TILES, Tile, flips},
    style::Shape,
};
use crate::{
    error::Result,
    fallible::try_push,
    os::heap,
    resources::{BufferId, BufferUsage, Device, Object},
};

const NO_SLOT: u32 = u32::MAX;
/// Uploads are split, so that the staging memory stays small however much is in view.
const MAX_UPLOAD_INSTANCES: usize = 1 << 14;

/// How many vec4 follow an instance's transform.
pub fn value_count(style: &Style) -> u32 {
    if style.atlas.is_some() { 2 } else { 1 }
}

/// The shape that a tile is drawn as, if it is drawn.
pub(super) fn shape_of(map: &Map, kind: u32) -> Option<Shape> {
    let style = &map.style;
    let lacks_cell =
        style.atlas.as_ref().is_some_and(|atlas| !atlas.has_cell(kind, map.layer.first_kind));
    // A block or sand stays even with no cell, because its neighbours' faces count on it.
    if kind == 0 || (style.is_flat && lacks_cell) { None } else { Some(style.of_kind(kind).shape) }
}

/// Adds the transform's four columns of three floats; then `connected` + 0.5, `walls` + 0.5, the
/// kind, and the colour or the cell; and with an atlas, the two columns of the flips' matrix.
fn push_instance(map: &Map, (x, y): (u32, u32), tile: Tile, out: &mut Vec<[f32; 4]>) {
    let [connected, walls] = [tile.connected, tile.walls].map(|mask| f32::from(mask) + 0.5);
    let value = |paint: f32| [connected, walls, tile.kind as f32, paint];
    let color = || map.style.of_kind(tile.kind).color;
    out.extend([[1.0, 0.0, 0.0, 0.0], [1.0, 0.0, 0.0, 0.0], [1.0, x as f32, 0.0, y as f32]]);
    let Some(atlas) = &map.style.atlas else { return out.push(value(color())) };
    let (paint, flipped) = match atlas.picture(tile, map.layer.first_kind) {
        Some((cell, flipped)) => (cell as f32, flipped),
        None => (-1.0 - color(), tile.flips),
    };
    let east = flips::to_picture(flipped, (1, 0));
    let south = flips::to_picture(flipped, (0, 1));
    out.extend([value(paint), [east.0, east.1, south.0, south.1].map(|step| step as f32)]);
}

/// The instances of one shape, with no gaps.
#[derive(Default)]
struct InstanceList {
    /// The GPU buffer, and its size in bytes.
    buffer: Option<(BufferId, usize)>,
    /// Each instance's tile, as an index into `InstanceCache::slots`.
    tiles: Vec<u32>,
    /// Instances that edits have changed since the buffer was written.
    stale: Vec<u32>,
}

#[derive(Default)]
pub struct InstanceCache {
    pub is_filled: bool,
    chunks: Vec<u32>,
    /// For each tile of `chunks`: its index in its list × 2 + the list's index, or `NO_SLOT`.
    slots: Vec<u32>,
    lists: [InstanceList; 2],
}

impl InstanceCache {
    pub fn is_for(&self, chunks: &[u32]) -> bool {
        self.chunks == chunks
    }

    /// Each shape's buffer and count, if it has instances.
    pub fn buffers(&self) -> impl Iterator<Item = Option<(BufferId, u32)>> {
        self.lists.iter().map(|list| {
            let (buffer, _) = list.buffer?;
            (!list.tiles.is_empty()).then_some((buffer, list.tiles.len() as u32))
        })
    }

    pub fn fill(
        &mut self,
        device: &mut dyn Device,
        map: &Map,
        chunks: &[u32],
        staging: &mut Vec<[f32; 4]>,
    ) -> Result<()> {
        self.is_filled = false;
        heap::check_room()?;
        chunks.clone_into(&mut self.chunks);
        self.slots.clear();
        self.slots.try_reserve(chunks.len() * CHUNK_TILES)?;
        for list in &mut self.lists {
            list.tiles.clear();
            list.stale.clear();
        }
        for &chunk in chunks {
            for &kind in map.grid.chunk(chunk as usize).kinds() {
                let slot = self.add(self.slots.len(), shape_of(map, kind))?;
                self.slots.push(slot);
            }
        }
        self.upload_stale(device, map, staging)
    }

    /// Appends a tile to its shape's list, and returns its slot.
    fn add(&mut self, tile: usize, shape: Option<Shape>) -> Result<u32> {
        let Some(shape) = shape else { return Ok(NO_SLOT) };
        let tiles = &mut self.lists[shape as usize].tiles;
        let place = tiles.len() as u32;
        try_push(tiles, tile as u32)?;
        Ok(place * 2 + shape as u32)
    }

    /// Rewrites only the instances of these tiles, which are in the order of their chunks. If that
    /// fails, the next job refills the cache.
    pub fn update(
        &mut self,
        device: &mut dyn Device,
        map: &Map,
        tiles: &[(u32, u32)],
        staging: &mut Vec<[f32; 4]>,
    ) {
        if self.is_filled {
            let updated = self
                .update_slots(map, tiles)
                .and_then(|()| self.upload_stale(device, map, staging));
            self.is_filled = updated.is_ok();
        }
    }

    /// Skips ahead in `tiles` by binary search, so that a small view does not pay for edits outside it.
    fn update_slots(&mut self, map: &Map, mut tiles: &[(u32, u32)]) -> Result<()> {
        while let Some(&(x, y)) = tiles.first() {
            let (chunk, at) = map.grid.locate(x, y);
            match self.chunks.binary_search(&(chunk as u32)) {
                Ok(place) => {
                    self.update_slot(place * CHUNK_TILES + at, map)?;
                    tiles = &tiles[1..];
                }
                Err(place) => {
                    let Some(&next) = self.chunks.get(place) else { break };
                    let is_before = |&(x, y): &_| map.grid.locate(x, y).0 < next as usize;
                    tiles = &tiles[1 + tiles[1..].partition_point(is_before)..];
                }
            }
        }
        Ok(())
    }

    /// Moves a tile to the list that its kind now calls for, and marks its instance stale.
    fn update_slot(&mut self, tile: usize, map: &Map) -> Result<()> {
        heap::check_room()?;
        let chunk = map.grid.chunk(self.chunks[tile / CHUNK_TILES] as usize);
        let shape = shape_of(map, chunk.kinds()[tile % CHUNK_TILES]);
        let slot = self.slots[tile];
        if slot != NO_SLOT {
            let list = &mut self.lists[slot as usize % 2];
            let place = slot / 2;
            list.stale.push(place);
            if shape.is_some_and(|shape| shape as u32 == slot % 2) {
                return Ok(());
            }
            list.tiles.swap_remove(place as usize);
            if let Some(&moved) = list.tiles.get(place as usize) {
                self.slots[moved as usize] = slot;
            }
        }
        let slot = self.add(tile, shape)?;
        self.slots[tile] = slot;
        if slot != NO_SLOT {
            self.lists[slot as usize % 2].stale.push(slot / 2);
        }
        Ok(())
    }

    /// Uploads the stale instances, or all of them if the cache is not filled yet.
    fn upload_stale(
        &mut self,
        device: &mut dyn Device,
        map: &Map,
        staging: &mut Vec<[f32; 4]>,
    ) -> Result<()> {
        let instance_bytes = (3 + value_count(&map.style) as usize) * size_of::<[f32; 4]>();
        for InstanceList { buffer, tiles, stale } in &mut self.lists {
            let has_to_grow = tiles.len() * instance_bytes > buffer.map_or(0, |(_, size)| size);
            if has_to_grow {
                if let Some((old, _)) = buffer.take() {
                    device.destroy(Object::Buffer(old));
                }
                let size = (tiles.len() + tiles.len() / 4 + CHUNK_TILES) * instance_bytes;
                *buffer = Some((device.create_buffer(BufferUsage::Instances, size, &[])?, size));
            }
            let Some((buffer, _)) = *buffer else { continue };
            let mut send = |places: Range<usize>| -> Result<()> {
                let mut offset = places.start * instance_bytes;
                for part in tiles[places].chunks(MAX_UPLOAD_INSTANCES) {
                    staging.clear();
                    for &tile in part {
                        let chunk = self.chunks[tile as usize / CHUNK_TILES] as usize;
                        let at = tile as usize % CHUNK_TILES;
                        let position = map.grid.position(chunk, at);
                        push_instance(map, position, map.grid.chunk(chunk).tile(at), staging);
                    }
                    device.write_buffer(buffer, offset, bytemuck::cast_slice(staging))?;
                    offset += part.len() * instance_bytes;
                }
                Ok(())
            };
            if has_to_grow || !self.is_filled {
                send(0..tiles.len())?;
            } else {
                stale.retain(|&place| (place as usize) < tiles.len());
                stale.sort_unstable();
                stale.dedup();
                for run in stale.chunk_by(|a, b| a + 1 == *b) {
                    send(run[0] as usize..run[0] as usize + run.len())?;
                }
            }
            stale.clear();
        }
        self.is_filled = true;
        Ok(())
    }

    pub fn destroy(self, device: &mut dyn Device) {
        for (buffer, _) in self.lists.into_iter().filter_map(|list| list.buffer) {
            device.destroy(Object::Buffer(buffer));
        }
    }
}
