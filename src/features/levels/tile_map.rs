//! A tile layer as a tile map, which has the masks of neighbours that a level lacks.

use std::sync::Arc;

use glam::IVec2;

use super::Level;
use crate::{
    abi,
    error::Result,
    fallible::zeroed,
    features::tiles::{
        Map, Style,
        grid::{LayerInfo, check_size},
    },
};

/// A global id has its three flips from this bit on.
const FLIP_SHIFT: u32 = 29;

impl Level {
    /// It has all the level's cells, so that the maps of several layers lie on top of each other.
    pub fn tile_map(&self, index: u32, style: Arc<Style>) -> Result<Map> {
        let cells = self.cells(index)?;
        let [columns, rows] = self.cell_count;
        check_size(columns.into(), rows.into())?;
        let mut kinds = zeroed(u64::from(columns) * u64::from(rows))?;
        let mut flips = zeroed(kinds.len() as u64)?;
        let first = IVec2::from(self.first_cell);
        let last = first.saturating_add(IVec2::new(columns as i32, rows as i32) - 1);
        cells.visit([first, last], |cell, tile| {
            let at = (cell.y - first.y) as usize * columns as usize + (cell.x - first.x) as usize;
            kinds[at] = tile & abi::LEVEL_TILE_BITS;
            flips[at] = (tile >> FLIP_SHIFT) as u8;
            Ok(())
        })?;
        let layer = self.layer(index)?;
        let first_kind = self.tilesets.first().map_or(1, |tileset| tileset.first_id.max(1));
        let layer = LayerInfo {
            first_kind,
            tile_size: self.grid.cell_size.into(),
            offset: layer.offset,
            tint: layer.tint,
        };
        Ok(Map { layer, ..Map::new((columns, rows), first.into(), &kinds, &flips, style)? })
    }
}
