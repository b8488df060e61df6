//! What the host has changed in a cell, kept while the cell is away or at another level.
//!
//! The host edits a resident cell's tile map and voxels as it would any others. Just before they are
//! destroyed, they are compared with what was loaded, and the differences are put into whatever is
//! loaded for that cell later. So a cell that nobody edits leaves nothing behind.
//!
//! Terrain and props are edited through the world, which records those edits as they are made.

use std::{collections::BTreeMap, sync::Arc};

use glam::IVec3;
use serde::{Deserialize, Serialize};

use super::{
    Content, Pieces, World,
    cells::{Block, Cell, Channel, Differences, PropEdits, SampleEdits, Size},
};
use crate::{
    abi::{self, Rect},
    error::Result,
    features::{
        tiles::{
            Map, Style,
            grid::{CHUNK, CHUNK_TILES, Grid, Patch, flips},
        },
        voxels::{Area, Volume, mesher},
    },
    handle::{Handle, Kind},
    os::heap,
};

/// A tile's kind and its flips.
type TileValue = (u32, u8);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Edits {
    tiles: Differences<TileValue, { CHUNK as usize }, 1>,
    style: Option<Arc<Style>>,
    voxels: Differences<u8, { mesher::SIDE }, { mesher::SIDE }>,
    /// The patience of the tile map and of the voxels. `None` is the default.
    patience: [Option<u32>; 2],
    #[serde(default)]
    heights: SampleEdits,
    #[serde(default)]
    splat: SampleEdits,
    /// By the index of their group.
    #[serde(default)]
    pub props: BTreeMap<u32, PropEdits>,
    /// Whether anything but tiles and voxels has changed since [`Edits::take_changed`].
    #[serde(skip)]
    pub is_changed: bool,
}

const EDITABLE: [Kind; 2] = [Kind::Tilemap, Kind::Voxels];

fn size_of_grid(grid: &Grid) -> Size {
    let (width, height) = grid.size();
    [width as i32, 1, height as i32]
}

fn block_of_chunk(grid: &Grid, chunk: usize) -> Block {
    let (x, y) = grid.position(chunk, 0);
    [(x / CHUNK) as i32, 0, (y / CHUNK) as i32]
}

/// The part of a block that is in the grid, if any is.
fn area_of_block(grid: &Grid, [column, layer, row]: Block) -> Option<Rect> {
    let (x, y) = (column.checked_mul(CHUNK as i32)?, row.checked_mul(CHUNK as i32)?);
    if layer != 0 || !grid.contains(x, y) {
        return None;
    }
    let (width, height) = grid.size();
    Some(Rect { x, y, width: CHUNK.min(width - x as u32), height: CHUNK.min(height - y as u32) })
}

/// Beyond the grid's edge, a block has empty tiles.
fn read_tiles(grid: &Grid, block: Block, tiles: &mut [TileValue]) {
    tiles.fill(TileValue::default());
    let Some(area) = area_of_block(grid, block) else { return };
    for y in 0..area.height {
        for x in 0..area.width {
            let tile = grid.tile(area.x as u32 + x, area.y as u32 + y);
            tiles[(x + CHUNK * y) as usize] = (tile.kind, tile.flips);
        }
    }
}

fn write_tiles(
    pieces: &mut Pieces<'_>,
    map: Handle,
    block: Block,
    tiles: &[TileValue],
) -> Result<()> {
    let Some(area) = area_of_block(&pieces.tiles.maps.get(map)?.map.grid, block) else {
        return Ok(());
    };
    let rows = tiles.chunks(CHUNK as usize).take(area.height as usize);
    let values = rows.flat_map(|row| &row[..area.width as usize]);
    let (kinds, flips): (Vec<u32>, Vec<u8>) = values.copied().unzip();
    // The flips may come from a snapshot.
    flips::check(&flips)?;
    pieces.tile_maps().patch(map, Patch { area, kinds: Some(&kinds), flips: Some(&flips) })
}

/// The chunks that two grids of one size do not share.
fn unshared_chunks(a: &Grid, b: &Grid) -> impl Iterator<Item = usize> {
    (0..a.chunk_count()).filter(|&chunk| !Arc::ptr_eq(a.chunk(chunk), b.chunk(chunk)))
}

/// A style is saved as the host gave it, so its saved form says all about it.
fn is_same_style(a: &Arc<Style>, b: &Arc<Style>) -> bool {
    Arc::ptr_eq(a, b) || rmp_serde::to_vec(a).ok() == rmp_serde::to_vec(b).ok()
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.tiles.is_empty()
            && self.style.is_none()
            && self.voxels.is_empty()
            && self.patience == [None; 2]
            && !self.has_terrain()
            && self.props.values().all(PropEdits::is_empty)
    }

    /// Whether the edits have changed since the last call.
    pub fn take_changed(&mut self) -> bool {
        self.tiles.take_changed()
            | self.voxels.take_changed()
            | std::mem::take(&mut self.is_changed)
    }

    pub fn samples(&self, channel: Channel) -> &SampleEdits {
        if channel == Channel::Heights { &self.heights } else { &self.splat }
    }

    pub fn has_terrain(&self) -> bool {
        !self.heights.is_empty() || !self.splat.is_empty()
    }

    pub fn samples_mut(&mut self, channel: Channel) -> &mut SampleEdits {
        if channel == Channel::Heights { &mut self.heights } else { &mut self.splat }
    }

    /// Checks edits out of a file.
    pub fn check(&self) -> Result<()> {
        self.heights.check(Channel::Heights)?;
        self.splat.check(Channel::Splat)?;
        self.props.values().try_for_each(PropEdits::check)?;
        self.tiles.check()?;
        self.voxels.check()
    }

    /// Records what the host has changed in a resident cell. Calling it again is safe, also after a failure.
    pub fn collect(&mut self, content: &Content, pieces: &mut Pieces<'_>) -> Result<()> {
        let is_finest = content.lod == 0;
        if let Some(map) = content.piece(Kind::Tilemap)
            && let Some(loaded) = &content.loaded_map
        {
            self.collect_tiles(loaded, &pieces.tiles.maps.get(map)?.map, is_finest)?;
        }
        if let Some(volume) = content.piece(Kind::Voxels) {
            self.collect_voxels(pieces.volumes.all.get(volume)?, is_finest)?;
        }
        for (patience, kind) in self.patience.iter_mut().zip(EDITABLE) {
            // A context that is closing no longer knows its pieces.
            if let Some(piece) = content.piece(kind)
                && pieces.services.check(piece, kind).is_ok()
            {
                let now = pieces.services.patience(piece);
                self.is_changed |= std::mem::replace(patience, now) != now;
            }
        }
        Ok(())
    }

    fn collect_tiles(&mut self, loaded: &Map, now: &Map, is_finest: bool) -> Result<()> {
        if !is_same_style(&now.style, self.style.as_ref().unwrap_or(&loaded.style)) {
            let is_undone = is_finest && is_same_style(&now.style, &loaded.style);
            self.style = (!is_undone).then(|| now.style.clone());
            self.is_changed = true;
        }
        let touched =
            unshared_chunks(&loaded.grid, &now.grid).map(|chunk| block_of_chunk(&now.grid, chunk));
        self.tiles.collect(size_of_grid(&now.grid), is_finest, touched, |block, old, new| {
            read_tiles(&loaded.grid, block, old);
            read_tiles(&now.grid, block, new);
            area_of_block(&now.grid, block).is_some()
        })
    }

    fn collect_voxels(&mut self, volume: &Volume, is_finest: bool) -> Result<()> {
        let Some(side) = volume.side() else { return Ok(()) };
        let touched = volume.originals.keys().copied();
        self.voxels.collect([side; 3], is_finest, touched, |block, old, new| {
            let Some(area) = Area::of_chunk(block.into()) else { return false };
            volume.read_original_chunk(block, old);
            volume.read(area, new);
            true
        })
    }

    /// Applies the edits to a cell whose pieces exist, and are as they were loaded.
    pub fn apply(&self, content: &mut Content, pieces: &mut Pieces<'_>) -> Result<()> {
        content.paint_terrain(Channel::Heights, &self.heights)?;
        content.paint_terrain(Channel::Splat, &self.splat)?;
        self.show_props(content)?;
        for group in &mut content.props {
            group.is_stale |= group.shown.is_some();
        }
        if let Some(map) = content.piece(Kind::Tilemap) {
            self.apply_tiles(map, pieces)?;
        }
        if let Some(volume) = content.piece(Kind::Voxels) {
            self.apply_voxels(pieces.volumes.edit(volume)?)?;
        }
        for (patience, kind) in self.patience.into_iter().zip(EDITABLE) {
            if let Some(piece) = content.piece(kind) {
                pieces.services.set_patience(piece, patience);
            }
        }
        Ok(())
    }

    /// Works out the props of each edited group, which a snapshot leaves out.
    pub fn show_props(&self, content: &mut Content) -> Result<()> {
        for (&number, edits) in &self.props {
            if let Some(group) = content.props.get_mut(number as usize) {
                group.show(edits)?;
            }
        }
        Ok(())
    }

    fn apply_tiles(&self, map: Handle, pieces: &mut Pieces<'_>) -> Result<()> {
        if let Some(style) = &self.style {
            pieces.tiles.edit(map)?.set_style(style.clone())?;
        }
        let overlay = self.tiles.overlay(size_of_grid(&pieces.tiles.maps.get(map)?.map.grid))?;
        let mut tiles = [TileValue::default(); CHUNK_TILES];
        for block in overlay.blocks() {
            heap::check_room()?;
            read_tiles(&pieces.tiles.maps.get(map)?.map.grid, block, &mut tiles);
            overlay.paint(block, &mut tiles);
            write_tiles(pieces, map, block, &tiles)?;
        }
        Ok(())
    }

    fn apply_voxels(&self, volume: &mut Volume) -> Result<()> {
        let Some(side) = volume.side() else { return Ok(()) };
        let overlay = self.voxels.overlay([side; 3])?;
        let mut kinds = vec![0; size_of::<mesher::Chunk>()];
        for block in overlay.blocks() {
            let Some(area) = Area::of_chunk(IVec3::from(block)) else { continue };
            volume.read(area, &mut kinds);
            overlay.paint(block, &mut kinds);
            volume.write(area, &kinds)?;
        }
        Ok(())
    }

    /// Shares `last` if it equals this style, and otherwise stores this style in `last`. That saves memory,
    /// since a host may give one style to every cell that it ever visits.
    pub fn share_style(&mut self, last: &mut Option<Arc<Style>>) {
        let Some(style) = &mut self.style else { return };
        match last {
            Some(last) if is_same_style(style, last) => *style = last.clone(),
            _ => *last = Some(style.clone()),
        }
    }
}

impl World {
    /// Applies a cell's edits if it is resident. It must be as it was loaded.
    pub(super) fn show_edits(&mut self, cell: Cell, pieces: &mut Pieces<'_>) -> Result<()> {
        if let Some((edits, content)) = self.edits.get(&cell).zip(self.resident.get_mut(&cell)) {
            edits.apply(content, pieces)?;
            self.stale_pieces.insert(cell);
            self.mark_rims_edited(cell);
        }
        Ok(())
    }

    /// Sends the edited terrain and props to the GPU, and returns how many bytes that was.
    pub(super) fn update_edited_pieces(&mut self, pieces: &mut Pieces<'_>) -> Result<u64> {
        let mut bytes = 0;
        while let Some(&cell) = self.stale_pieces.last() {
            if let Some(content) = self.resident.get_mut(&cell) {
                for sent in [content.update_patches(pieces), content.update_props(cell, pieces)] {
                    match sent {
                        Ok(sent) => bytes += sent,
                        // The next submit tries again.
                        Err(error) if error.code() as u32 == abi::ERROR_OUT_OF_MEMORY => {
                            return Err(error);
                        }
                        Err(error) => pieces.report_failure(cell, content.lod, error),
                    }
                }
                self.extent.include(content);
            }
            self.stale_pieces.pop_last();
        }
        Ok(bytes)
    }
}

impl Content {
    /// Whether any patch of terrain or group of props is behind its edits.
    pub(super) fn has_stale_pieces(&self) -> bool {
        !self.edited_terrain.stale_patches.is_empty() || self.props.iter().any(|each| each.is_stale)
    }

    /// Makes the cell's tile map and voxels, as they are now, the reference that edits are found against.
    pub(super) fn mark_unedited(&mut self, pieces: &mut Pieces<'_>) -> Result<()> {
        if let Some(map) = self.piece(Kind::Tilemap) {
            self.loaded_map = Some(pieces.tiles.maps.get(map)?.map.clone());
        }
        if let Some(volume) = self.piece(Kind::Voxels) {
            pieces.volumes.edit(volume)?.originals.clear();
        }
        self.reset_patience(pieces);
        Ok(())
    }

    /// Puts the cell's tiles, voxels and props back as they were loaded.
    pub(super) fn revert(&mut self, pieces: &mut Pieces<'_>) -> Result<()> {
        if let Some(map) = self.piece(Kind::Tilemap)
            && let Some(loaded) = &self.loaded_map
        {
            let now = pieces.tiles.maps.get(map)?.map.clone();
            if !is_same_style(&now.style, &loaded.style) {
                pieces.tiles.edit(map)?.set_style(loaded.style.clone())?;
            }
            let mut tiles = [TileValue::default(); CHUNK_TILES];
            for chunk in unshared_chunks(&loaded.grid, &now.grid) {
                let block = block_of_chunk(&loaded.grid, chunk);
                read_tiles(&loaded.grid, block, &mut tiles);
                write_tiles(pieces, map, block, &tiles)?;
            }
        }
        if let Some(volume) = self.piece(Kind::Voxels) {
            let volume = pieces.volumes.edit(volume)?;
            let mut kinds = vec![0; size_of::<mesher::Chunk>()];
            while let Some((&at, _)) = volume.originals.first_key_value() {
                if let Some(area) = Area::of_chunk(at.into()) {
                    volume.read_original_chunk(at, &mut kinds);
                    volume.write(area, &kinds)?;
                }
                volume.originals.remove(&at);
            }
        }
        self.revert_props();
        self.reset_patience(pieces);
        Ok(())
    }

    fn reset_patience(&self, pieces: &Pieces<'_>) {
        for piece in EDITABLE.into_iter().filter_map(|kind| self.piece(kind)) {
            pieces.services.set_patience(piece, None);
        }
    }

    /// Has the loaded map share each chunk of the map in use whose tiles are equal, so that only edits cost
    /// memory. Equal chunks are apart after a snapshot, and where a link has changed the masks on a border.
    pub(super) fn share_loaded_map(&mut self, pieces: &mut Pieces<'_>) -> Result<()> {
        let Some(map) = self.piece(Kind::Tilemap) else { return Ok(()) };
        let now = &pieces.tiles.maps.get(map)?.map;
        // In a snapshot, the loaded map may be missing or of another size.
        self.loaded_map.take_if(|loaded| loaded.grid.size() != now.grid.size());
        let loaded = self.loaded_map.get_or_insert_with(|| now.clone());
        let mut old = [TileValue::default(); CHUNK_TILES];
        let mut new = old;
        for chunk in 0..now.grid.chunk_count() {
            if Arc::ptr_eq(loaded.grid.chunk(chunk), now.grid.chunk(chunk)) {
                continue;
            }
            let block = block_of_chunk(&now.grid, chunk);
            read_tiles(&loaded.grid, block, &mut old);
            read_tiles(&now.grid, block, &mut new);
            if old == new {
                loaded.grid.replace_chunk(chunk, now.grid.chunk(chunk).clone());
            }
        }
        Ok(())
    }
}
