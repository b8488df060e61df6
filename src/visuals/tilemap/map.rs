//! A map as it goes through the queue and into a snapshot, whole or as its changes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Style;
use crate::{
    error::{Result, ensure},
    tiles::{Chunk, Grid},
};

/// All that it takes to create a map.
#[derive(Clone, Serialize, Deserialize)]
pub struct Map {
    pub grid: Grid,
    pub style: Arc<Style>,
    pub origin: (i32, i32),
    /// Whether its dunes repeat with the map, so that they fit those of any other of its size.
    pub repeats: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Changes {
    Everything(Map),
    Tiles { chunks: Vec<(usize, Arc<Chunk>)>, tiles: Vec<(u32, u32)> },
}

impl Map {
    pub fn new(size: (u32, u32), origin: (i32, i32), kinds: &[u32], style: Arc<Style>) -> Self {
        Self { grid: Grid::new(size.0, size.1, kinds, &style.rule), style, origin, repeats: false }
    }

    /// From one layer of a Tiled file.
    #[cfg(feature = "tiled")]
    pub fn import(file: &[u8], layer: Option<&str>, style: Arc<Style>) -> Result<Self> {
        let layer = crate::assets::tiled::import(file, layer, crate::tiles::check_size)?;
        Ok(Self::new((layer.width, layer.height), layer.origin, &layer.kinds, style))
    }

    #[cfg(not(feature = "tiled"))]
    pub fn import(_: &[u8], _: Option<&str>, _: Arc<Style>) -> Result<Self> {
        Err(crate::error::error!(Unsupported, "the import of Tiled maps is not built in"))
    }

    /// For changes out of a file.
    pub(super) fn check(&self, changes: &Changes) -> Result<()> {
        let (width, height) = self.grid.size();
        let fits = match changes {
            Changes::Everything(map) => map.grid.size() == (width, height),
            Changes::Tiles { chunks, tiles } => {
                chunks.iter().all(|chunk| chunk.0 < self.grid.chunk_count())
                    && tiles.iter().all(|&(x, y)| x < width && y < height)
            }
        };
        ensure!(fits, OutOfRange, "an edit does not fit the map of {width}x{height}");
        Ok(())
    }

    pub fn apply(&mut self, changes: &Changes) {
        match changes {
            Changes::Everything(map) => *self = map.clone(),
            Changes::Tiles { chunks, .. } => chunks
                .iter()
                .for_each(|(index, chunk)| self.grid.replace_chunk(*index, chunk.clone())),
        }
    }
}
