//! The instances of one set of visible chunks, which stay on the GPU until that set changes.

use std::ops::Range;

use super::{Map, Style, style::Shape};
use crate::{
    error::Result,
    features::tiles::grid::{CHUNK_TILES, Tile, flips},
    os::heap,
    resources::{BufferId, BufferUsage, Device, Object},
};

const NOWHERE: u32 = u32::MAX;
/// So that the memory for an upload stays small however much is in view.
const MAX_UPLOAD_INSTANCES: usize = 1 << 14;

/// How many vec4 follow an instance's transform.
pub fn value_count(style: &Style) -> u32 {
    if style.atlas.is_some() { 2 } else { 1 }
}

/// The shape that a tile is drawn as, if it is drawn.
fn shape_of(map: &Map, kind: u32) -> Option<Shape> {
    let style = &map.style;
    let lacks_cell =
        style.atlas.as_ref().is_some_and(|atlas| !atlas.has_cell(kind, map.layer.first_kind));
    // A block or sand stays even with no cell, because its neighbours' faces count on it.
    if kind == 0 || (style.is_flat && lacks_cell) { None } else { Some(style.look(kind).shape) }
}

/// Adds the transform's four columns of three floats; then `connected` + 0.5, `walls` + 0.5, the
/// kind, and the colour or the cell; and with an atlas, the two columns of the flips' matrix.
fn push_instance(map: &Map, (x, y): (u32, u32), tile: Tile, out: &mut Vec<[f32; 4]>) {
    let [connected, walls] = [tile.connected, tile.walls].map(|mask| f32::from(mask) + 0.5);
    let value = |paint: f32| [connected, walls, tile.kind as f32, paint];
    let color = || map.style.look(tile.kind).color;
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
struct Layer {
    /// With its size in bytes.
    buffer: Option<(BufferId, usize)>,
    /// Each instance's tile, as an index into `Pack::slots`.
    tiles: Vec<u32>,
    /// Instances that edits have changed since the buffer was written.
    stale: Vec<u32>,
}

#[derive(Default)]
pub struct Pack {
    pub is_filled: bool,
    chunks: Vec<u32>,
    /// For each tile of `chunks`: its place in its layer × 2 + the layer, or `NOWHERE`.
    slots: Vec<u32>,
    layers: [Layer; 2],
}

impl Pack {
    pub fn is_for(&self, chunks: &[u32]) -> bool {
        self.chunks == chunks
    }

    /// Each shape's buffer and count, if it has instances.
    pub fn layers(&self) -> impl Iterator<Item = Option<(BufferId, u32)>> {
        let drawn =
            |layer: &Layer| layer.buffer.map(|(buffer, _)| (buffer, layer.tiles.len() as u32));
        self.layers.iter().map(move |layer| drawn(layer).filter(|&(_, count)| count > 0))
    }

    pub fn fill(
        &mut self,
        device: &mut dyn Device,
        map: &Map,
        chunks: &[u32],
        upload: &mut Vec<[f32; 4]>,
    ) -> Result<()> {
        self.is_filled = false;
        heap::check_room()?;
        chunks.clone_into(&mut self.chunks);
        self.slots.clear();
        self.slots.try_reserve(chunks.len() * CHUNK_TILES)?;
        for layer in &mut self.layers {
            layer.tiles.clear();
            layer.stale.clear();
        }
        for &chunk in chunks {
            for &kind in map.grid.chunk(chunk as usize).kinds() {
                let slot = self.add(self.slots.len(), shape_of(map, kind))?;
                self.slots.push(slot);
            }
        }
        self.write(device, map, upload)
    }

    /// Gives a tile the last place in its shape's layer, and returns its slot.
    fn add(&mut self, tile: usize, shape: Option<Shape>) -> Result<u32> {
        let Some(shape) = shape else { return Ok(NOWHERE) };
        let tiles = &mut self.layers[shape as usize].tiles;
        let place = tiles.len() as u32;
        tiles.try_reserve(1)?;
        tiles.push(tile as u32);
        Ok(place * 2 + shape as u32)
    }

    /// Rewrites only the instances of these tiles, which are in the order of their chunks. If that
    /// fails, the next job fills the pack anew.
    pub fn update(
        &mut self,
        device: &mut dyn Device,
        map: &Map,
        tiles: &[(u32, u32)],
        upload: &mut Vec<[f32; 4]>,
    ) {
        if self.is_filled {
            let updated = self.place_all(map, tiles).and_then(|()| self.write(device, map, upload));
            self.is_filled = updated.is_ok();
        }
    }

    /// Skips ahead in both lists, so that a small view does not pay for the edits in all others.
    fn place_all(&mut self, map: &Map, mut tiles: &[(u32, u32)]) -> Result<()> {
        while let Some(&(x, y)) = tiles.first() {
            let (chunk, at) = map.grid.locate(x, y);
            match self.chunks.binary_search(&(chunk as u32)) {
                Ok(place) => {
                    self.place(place * CHUNK_TILES + at, map)?;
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

    /// Moves a tile to the layer that its kind now calls for, and marks its instance stale.
    fn place(&mut self, tile: usize, map: &Map) -> Result<()> {
        heap::check_room()?;
        let chunk = map.grid.chunk(self.chunks[tile / CHUNK_TILES] as usize);
        let shape = shape_of(map, chunk.kinds()[tile % CHUNK_TILES]);
        let slot = self.slots[tile];
        if slot != NOWHERE {
            let layer = &mut self.layers[slot as usize % 2];
            let place = slot / 2;
            layer.stale.push(place);
            if shape.is_some_and(|shape| shape as u32 == slot % 2) {
                return Ok(());
            }
            layer.tiles.swap_remove(place as usize);
            if let Some(&moved) = layer.tiles.get(place as usize) {
                self.slots[moved as usize] = slot;
            }
        }
        let slot = self.add(tile, shape)?;
        self.slots[tile] = slot;
        if slot != NOWHERE {
            self.layers[slot as usize % 2].stale.push(slot / 2);
        }
        Ok(())
    }

    /// Uploads the stale instances, or all of them if the pack is not filled yet.
    fn write(
        &mut self,
        device: &mut dyn Device,
        map: &Map,
        upload: &mut Vec<[f32; 4]>,
    ) -> Result<()> {
        let instance_bytes = (3 + value_count(&map.style) as usize) * size_of::<[f32; 4]>();
        for Layer { buffer, tiles, stale } in &mut self.layers {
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
                    upload.clear();
                    for &tile in part {
                        let chunk = self.chunks[tile as usize / CHUNK_TILES] as usize;
                        let at = tile as usize % CHUNK_TILES;
                        let position = map.grid.position(chunk, at);
                        push_instance(map, position, map.grid.chunk(chunk).tile(at), upload);
                    }
                    device.write_buffer(buffer, offset, bytemuck::cast_slice(upload))?;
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
        for (buffer, _) in self.layers.into_iter().filter_map(|layer| layer.buffer) {
            device.destroy(Object::Buffer(buffer));
        }
    }
}
