//! Where in a texture each kind's picture is.

use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::grid::{Tile, blob, flips};
use crate::{
    abi,
    error::{Result, ensure, known_flags},
    resources::MAX_TEXTURE_SIZE,
};

/// Small enough that a float holds any cell's number exactly, even with a half added.
const MAX_CELLS: u32 = 1 << 22;
const BLOB_PATTERNS: u32 = 47;

/// The fields are those of `abi::TileAtlas`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AtlasDesc {
    pub size: (u32, u32),
    pub cell_size: (u32, u32),
    pub margin: u32,
    pub spacing: u32,
    #[serde(default)]
    pub first_kind: u32,
    /// Each is a kind, its cell and its flags.
    pub cells: Vec<(u32, u32, u32)>,
}

#[derive(Clone, Default)]
pub struct Atlas {
    count: u32,
    /// The kind that shows the first cell. Zero means the map's own first kind.
    first_kind: u32,
    /// By kind: the cell, and whether it is the first of a blob.
    cells: FxHashMap<u32, (u32, bool)>,
    /// `u_tile_sizes`, `u_tile_grid` and `u_tile_mips`, which `tile.vert` and `cell.glsl` describe.
    pub uniforms: [[f32; 4]; 3],
}

impl Atlas {
    /// Replaces this atlas with the one that `desc` describes, and reuses its allocations.
    pub fn rebuild(&mut self, desc: &AtlasDesc) -> Result<()> {
        let AtlasDesc { margin, spacing, .. } = *desc;
        let (width, height) = desc.size;
        let (cell_width, cell_height) = desc.cell_size;
        let most = width.max(height).max(cell_width).max(cell_height).max(margin).max(spacing);
        ensure!(
            most <= MAX_TEXTURE_SIZE,
            Limit,
            "{most} pixels are over the limit of {MAX_TEXTURE_SIZE}"
        );
        // Tiled needs the margin only before the first cell, and not after the last.
        let fit = |room: u32, cell: u32| {
            if cell == 0 { 0 } else { (room + spacing).saturating_sub(margin) / (cell + spacing) }
        };
        let (columns, rows) = (fit(width, cell_width), fit(height, cell_height));
        let count = columns * rows;
        ensure!(
            count > 0,
            InvalidValue,
            "no cell of {cell_width}x{cell_height} fits into {width}x{height}"
        );
        ensure!(count <= MAX_CELLS, Limit, "{count} cells are over the limit of {MAX_CELLS}");
        self.cells.clear();
        self.cells.try_reserve(desc.cells.len())?;
        for (index, &(kind, cell, flags)) in desc.cells.iter().enumerate() {
            let is_blob = known_flags(flags, abi::TILE_CELL_BLOB, "a cell's flags")? != 0;
            let last = cell.saturating_add(if is_blob { BLOB_PATTERNS - 1 } else { 0 });
            ensure!(
                last < count,
                OutOfRange,
                "cells[{index}] needs cell {last}, but there are {count}"
            );
            ensure!(
                self.cells.insert(kind, (cell, is_blob)).is_none(),
                InvalidValue,
                "cells[{index}] lists kind {kind} again"
            );
        }
        // A mip has a whole texel inside each cell if the cells are aligned to its texels, or are at
        // least two of them wide.
        let aligned =
            (width | height | cell_width | cell_height | margin | spacing).trailing_zeros();
        let last_mip = aligned.max(cell_width.min(cell_height).ilog2().saturating_sub(1));
        let uniforms = [
            [width, height, cell_width, cell_height],
            [margin, spacing, columns, rows],
            [width, height, last_mip, 0],
        ];
        self.uniforms = uniforms.map(|each| each.map(|value| value as f32));
        self.count = count;
        self.first_kind = desc.first_kind;
        Ok(())
    }

    /// The kinds that have a cell without being listed. `first_kind` is that of the map.
    pub fn unlisted_kinds(&self, first_kind: u32) -> RangeInclusive<u32> {
        let first = if self.first_kind == 0 { first_kind } else { self.first_kind };
        first..=first.saturating_add(self.count - 1)
    }

    pub fn listed_kinds(&self) -> impl Iterator<Item = u32> {
        self.cells.keys().copied()
    }

    pub fn has_cell(&self, kind: u32, first_kind: u32) -> bool {
        self.unlisted_kinds(first_kind).contains(&kind) || self.cells.contains_key(&kind)
    }

    /// The cell that a tile shows, if its kind has one, and the flips to draw it with.
    pub fn picture(&self, tile: Tile, first_kind: u32) -> Option<(u32, u8)> {
        match self.cells.get(&tile.kind) {
            Some(&(first, true)) => {
                // A blob's edges have to face the neighbours that its mask picked them for.
                let fits = flips::preserves_mask(tile.flips, blob::reduce(tile.connected));
                let cell = first + u32::from(blob::pattern(tile.connected));
                Some((cell, if fits { tile.flips } else { 0 }))
            }
            Some(&(cell, false)) => Some((cell, tile.flips)),
            None => {
                let kinds = self.unlisted_kinds(first_kind);
                kinds.contains(&tile.kind).then(|| (tile.kind - kinds.start(), tile.flips))
            }
        }
    }
}
