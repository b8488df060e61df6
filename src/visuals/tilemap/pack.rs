//! The instances of one set of visible chunks, which stay on the GPU until that set changes.

use super::Style;
use crate::{
    error::{Result, ensure},
    resources::{BufferId, BufferUsage, Device, Object},
    tiles::{CHUNK_TILES, Grid},
};

const MAX_TILES_IN_VIEW: usize = 1 << 22;
const NOWHERE: u32 = u32::MAX;

/// The transform's four columns of three floats; then `connected` + 0.5, `walls` + 0.5, the kind
/// and the colour or the cell.
type Instance = [[f32; 4]; 4];

/// The instances of one shape, with no gaps.
#[derive(Default)]
struct Layer {
    buffer: Option<(BufferId, usize)>,
    /// Each instance's tile, as an index into `Pack::slots`.
    tiles: Vec<u32>,
    /// Instances that differ from those in the buffer.
    stale: Vec<u32>,
}

#[derive(Default)]
pub struct Pack {
    pub last_frame: u64,
    pub is_filled: bool,
    chunks: Vec<u32>,
    /// For each tile of `chunks`: its place in its layer × 2 + the layer, or `NOWHERE`.
    slots: Vec<u32>,
    layers: [Layer; 2],
    upload: Vec<Instance>,
}

impl Pack {
    pub fn holds(&self, chunks: &[u32]) -> bool {
        self.is_filled && self.chunks == chunks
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
        grid: &Grid,
        style: &Style,
        chunks: &[u32],
    ) -> Result<()> {
        self.is_filled = false;
        let count = chunks.len() * CHUNK_TILES;
        ensure!(
            count <= MAX_TILES_IN_VIEW,
            Limit,
            "{count} tiles are in view, over the limit of {MAX_TILES_IN_VIEW}"
        );
        chunks.clone_into(&mut self.chunks);
        self.slots.clear();
        self.slots.resize(count, NOWHERE);
        self.layers.iter_mut().for_each(|layer| layer.tiles.clear());
        (0..count).for_each(|tile| self.place(tile, grid, style));
        self.write(device, grid, style)
    }

    /// Rewrites only the instances of these tiles. If that fails, the next job fills the pack anew.
    pub fn update(
        &mut self,
        device: &mut dyn Device,
        grid: &Grid,
        style: &Style,
        tiles: &[(u32, u32)],
    ) {
        if !self.is_filled {
            return;
        }
        for (chunk, at) in tiles.iter().map(|&(x, y)| grid.locate(x, y)) {
            if let Ok(place) = self.chunks.binary_search(&(chunk as u32)) {
                self.place(place * CHUNK_TILES + at, grid, style);
            }
        }
        self.is_filled = self.write(device, grid, style).is_ok();
    }

    /// Moves a tile to the layer that its kind now calls for, and marks its instance stale.
    fn place(&mut self, tile: usize, grid: &Grid, style: &Style) {
        let kind =
            grid.chunk(self.chunks[tile / CHUNK_TILES] as usize).tile(tile % CHUNK_TILES).kind;
        let wanted = (kind != 0).then(|| style.look(kind).shape as u32);
        let slot = self.slots[tile];
        if slot != NOWHERE {
            let (layer, place) = (&mut self.layers[slot as usize % 2], slot / 2);
            layer.stale.push(place);
            if wanted == Some(slot % 2) {
                return;
            }
            layer.tiles.swap_remove(place as usize);
            if let Some(&moved) = layer.tiles.get(place as usize) {
                self.slots[moved as usize] = slot;
            }
        }
        self.slots[tile] = wanted.map_or(NOWHERE, |shape| {
            let layer = &mut self.layers[shape as usize];
            let place = layer.tiles.len() as u32;
            layer.tiles.push(tile as u32);
            layer.stale.push(place);
            place * 2 + shape
        });
    }

    fn write(&mut self, device: &mut dyn Device, grid: &Grid, style: &Style) -> Result<()> {
        let instance = |tile: usize| -> Instance {
            let (chunk, at) = (self.chunks[tile / CHUNK_TILES] as usize, tile % CHUNK_TILES);
            let ((x, y), tile) = (grid.position(chunk, at), grid.chunk(chunk).tile(at));
            let [connected, walls] = [tile.connected, tile.walls].map(|mask| f32::from(mask) + 0.5);
            [
                [1.0, 0.0, 0.0, 0.0],
                [1.0, 0.0, 0.0, 0.0],
                [1.0, x as f32, 0.0, y as f32],
                [connected, walls, tile.kind as f32, style.paint(tile.kind, tile.connected)],
            ]
        };
        for Layer { buffer, tiles, stale } in &mut self.layers {
            if tiles.len() > buffer.map_or(0, |(_, capacity)| capacity) {
                buffer.take().into_iter().for_each(|(old, _)| device.destroy(Object::Buffer(old)));
                let capacity = tiles.len() + tiles.len() / 4 + CHUNK_TILES;
                let new = device.create_buffer(
                    BufferUsage::Instances,
                    capacity * size_of::<Instance>(),
                    &[],
                )?;
                *buffer = Some((new, capacity));
                stale.clear();
                stale.extend(0..tiles.len() as u32);
            }
            stale.retain(|&place| (place as usize) < tiles.len());
            stale.sort_unstable();
            stale.dedup();
            // In parts, so that the memory for an upload stays small however much is in view.
            for places in
                stale.chunk_by(|a, b| a + 1 == *b).flat_map(|places| places.chunks(1 << 14))
            {
                self.upload.clear();
                self.upload
                    .extend(places.iter().map(|&place| instance(tiles[place as usize] as usize)));
                if let Some((buffer, _)) = *buffer {
                    let offset = places[0] as usize * size_of::<Instance>();
                    device.write_buffer(buffer, offset, bytemuck::cast_slice(&self.upload))?;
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
