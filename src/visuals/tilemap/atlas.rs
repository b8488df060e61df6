//! Where in a texture each kind's picture is.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{
    abi,
    error::{Result, ensure, known_flags},
    resources::MAX_TEXTURE_SIZE,
    tiles::blob,
};

/// So that a float holds any cell's number, with a half added.
const MAX_CELLS: u32 = 1 << 22;
const BLOB_PATTERNS: u32 = 47;

/// The fields are those of `abi::TileAtlas`.
#[derive(Clone, Serialize, Deserialize)]
pub struct AtlasDesc {
    pub size: (u32, u32),
    pub cell_size: (u32, u32),
    pub margin: u32,
    pub spacing: u32,
    /// Each is a kind, its cell and its flags.
    pub cells: Vec<(u32, u32, u32)>,
}

pub struct Atlas {
    count: u32,
    /// By kind: the cell, and whether it is the first of a blob.
    cells: FxHashMap<u32, (u32, bool)>,
    /// `tile.vert` says what they hold.
    pub uniforms: [[f32; 4]; 2],
}

impl Atlas {
    pub fn new(desc: &AtlasDesc) -> Result<Self> {
        let AtlasDesc {
            size: (width, height),
            cell_size: (cell_width, cell_height),
            margin,
            spacing,
            ..
        } = *desc;
        let most =
            [width, height, cell_width, cell_height, margin, spacing].into_iter().fold(0, u32::max);
        ensure!(
            most <= MAX_TEXTURE_SIZE,
            Limit,
            "{most} pixels are over the limit of {MAX_TEXTURE_SIZE}"
        );
        let fit = |room: u32, cell: u32| {
            if cell == 0 {
                0
            } else {
                (room + spacing).saturating_sub(2 * margin) / (cell + spacing)
            }
        };
        let (columns, rows) = (fit(width, cell_width), fit(height, cell_height));
        let count = columns * rows;
        ensure!(
            count > 0,
            InvalidValue,
            "no cell of {cell_width}x{cell_height} fits into {width}x{height}"
        );
        ensure!(count <= MAX_CELLS, Limit, "{count} cells are over the limit of {MAX_CELLS}");
        let mut cells = FxHashMap::default();
        for (index, &(kind, cell, flags)) in desc.cells.iter().enumerate() {
            let is_blob = known_flags(flags, abi::TILE_CELL_BLOB, "a cell's flags")? != 0;
            let last = cell.saturating_add(if is_blob { BLOB_PATTERNS - 1 } else { 0 });
            ensure!(
                last < count,
                OutOfRange,
                "cells[{index}] needs cell {last}, but there are {count}"
            );
            ensure!(
                cells.insert(kind, (cell, is_blob)).is_none(),
                InvalidValue,
                "cells[{index}] lists kind {kind} again"
            );
        }
        let uniforms = [[width, height, cell_width, cell_height], [margin, spacing, columns, rows]];
        Ok(Self { count, cells, uniforms: uniforms.map(|each| each.map(|value| value as f32)) })
    }

    /// Kinds past the last cell start again from the first.
    pub fn cell(&self, kind: u32, connected: u8) -> u32 {
        match self.cells.get(&kind) {
            Some(&(first, true)) => first + u32::from(blob::pattern(connected)),
            Some(&(cell, false)) => cell,
            None => kind.wrapping_sub(1) % self.count,
        }
    }
}
