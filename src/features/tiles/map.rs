//! A map as it goes through the queue and into a snapshot, whole or as its changes.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize, Serializer};

use super::{
    Style,
    grid::{Chunk, Grid, LayerInfo, Patch, SavedFlips},
    spares::Spares,
};
use crate::{
    error::{Error, Result, ensure},
    resources::whole,
};

/// Everything needed to create a map.
#[derive(Clone, Serialize, Deserialize)]
pub struct Map {
    pub grid: Grid,
    pub style: Arc<Style>,
    pub origin: (i32, i32),
    /// Whether its dunes repeat with the map, so that they fit those of any other of its size.
    pub repeats: bool,
    #[serde(default)]
    pub layer: LayerInfo,
    /// Shared by the host's side, whose edits reuse this memory, and the render thread, which frees it.
    #[serde(skip)]
    pub spares: Arc<Mutex<Spares>>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Changes {
    Everything(Map),
    Tiles(Arc<Edits>),
}

/// What happened to a map between two frames.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "SavedEdits")]
pub struct Edits {
    /// The numbers of the chunks that changed, until `chunks` is filled from them.
    pub(super) touched: FxHashSet<usize>,
    pub(super) chunks: Vec<(usize, Arc<Chunk>)>,
    /// The tiles that changed. Once they are sent, they are in the order of [`Grid::locate`].
    pub(super) tiles: Vec<(u32, u32)>,
    /// Whether too many changed to be listed.
    pub(super) has_unlisted_tiles: bool,
    pub(super) style: Option<Arc<Style>>,
}

#[derive(Serialize, Deserialize)]
struct SavedEdits {
    chunks: Vec<(usize, Arc<Chunk>)>,
    tiles: Vec<(u32, u32)>,
    #[serde(default)]
    flips: SavedFlips,
    #[serde(default)]
    has_unlisted_tiles: bool,
    #[serde(default)]
    style: Option<Arc<Style>>,
}

impl Serialize for Edits {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self { chunks, tiles, has_unlisted_tiles, style, .. } = self.clone();
        let flips = SavedFlips::of(chunks.iter().map(|(_, chunk)| chunk));
        let flips = flips.map_err(serde::ser::Error::custom)?;
        SavedEdits { chunks, tiles, flips, has_unlisted_tiles, style }.serialize(to)
    }
}

impl TryFrom<SavedEdits> for Edits {
    type Error = Error;

    fn try_from(saved: SavedEdits) -> Result<Self> {
        let SavedEdits { mut chunks, tiles, flips, has_unlisted_tiles, style } = saved;
        flips.restore(&mut chunks, |(_, chunk)| Some(chunk))?;
        Ok(Self { touched: FxHashSet::default(), chunks, tiles, has_unlisted_tiles, style })
    }
}

impl Map {
    /// `kinds` and `flips` each hold every row, or nothing.
    pub fn new(
        size: (u32, u32),
        origin: (i32, i32),
        kinds: &[u32],
        flips: &[u8],
        style: Arc<Style>,
    ) -> Result<Self> {
        let mut grid = Grid::new(size.0, size.1)?;
        if !kinds.is_empty() {
            let flips = (!flips.is_empty()).then_some(flips);
            let patch = Patch { area: whole(size), kinds: Some(kinds), flips };
            grid.set_many(patch, &style.rule, |_| {})?;
        }
        let layer = LayerInfo::default();
        Ok(Self { grid, style, origin, repeats: false, layer, spares: Arc::default() })
    }

    /// Imports one layer of a Tiled file. With `fills_cell`, an infinite map keeps its empty margins.
    #[cfg(feature = "tiled")]
    pub fn import(
        file: &[u8],
        layer: Option<&str>,
        fills_cell: bool,
        style: Arc<Style>,
    ) -> Result<Self> {
        use super::{grid::check_size, tiled};

        let mut layer = tiled::import(file, layer, check_size)?;
        if fills_cell {
            layer = layer.fill_frame(check_size)?;
        }
        let size = (layer.width, layer.height);
        let map = Self::new(size, layer.origin, &layer.kinds, &layer.flips, style)?;
        Ok(Self { layer: layer.info, ..map })
    }

    #[cfg(not(feature = "tiled"))]
    pub fn import(_: &[u8], _: Option<&str>, _: bool, _: Arc<Style>) -> Result<Self> {
        Err(crate::error::error!(Unsupported, "the import of Tiled maps is not built in"))
    }

    /// Validates changes that come from a file.
    pub(super) fn check(&self, changes: &Changes) -> Result<()> {
        let (width, height) = self.grid.size();
        let fits = match changes {
            Changes::Everything(map) => map.grid.size() == (width, height),
            Changes::Tiles(edits) => {
                edits.chunks.iter().all(|chunk| chunk.0 < self.grid.chunk_count())
                    && edits.tiles.iter().all(|&(x, y)| x < width && y < height)
            }
        };
        ensure!(fits, OutOfRange, "an edit does not fit the map of {width}x{height}");
        Ok(())
    }

    pub fn apply(&mut self, changes: &Changes) {
        match changes {
            Changes::Everything(map) => *self = Self { spares: self.spares.clone(), ..map.clone() },
            Changes::Tiles(edits) => {
                for (index, chunk) in &edits.chunks {
                    self.grid.replace_chunk(*index, chunk.clone());
                }
                if let Some(style) = &edits.style {
                    self.style = style.clone();
                }
            }
        }
    }
}
