//! Grids as a snapshot holds them. The masks are saved too, so that a restore need not work them out.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{CHUNK, CHUNK_TILES, Chunk, Grid, check_size};
use crate::error::{Error, Result, ensure};

/// The `connected` masks, the `walls`, and the kinds: a byte each if they all fit, or else four.
impl Serialize for Chunk {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut bytes = [[0; CHUNK_TILES]; 6];
        (bytes[0], bytes[1]) = (self.connected, self.walls);
        if self.kinds.iter().fold(0, |all, kind| all | kind) <= u8::MAX.into() {
            bytes[2] = self.kinds.map(|kind| kind as u8);
            return to.serialize_bytes(bytes[..3].as_flattened());
        }
        bytes[2..].as_flattened_mut().copy_from_slice(bytemuck::cast_slice(&self.kinds));
        to.serialize_bytes(bytes.as_flattened())
    }
}

impl<'de> Deserialize<'de> for Chunk {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let bytes = <&[u8]>::deserialize(from)?;
        let (connected, walls, kinds) = match *bytes.as_chunks::<CHUNK_TILES>().0 {
            [connected, walls, kinds] => (connected, walls, kinds.map(u32::from)),
            [connected, walls, a, b, c, d] => (connected, walls, bytemuck::cast([a, b, c, d])),
            _ => return Err(de::Error::invalid_length(bytes.len(), &"a chunk of tiles")),
        };
        Ok(Self { kinds, connected, walls })
    }
}

#[derive(Serialize, Deserialize)]
pub struct SavedGrid {
    size: (u32, u32),
    /// Row by row. An empty one is left out, and so stays shared.
    chunks: Vec<Option<Arc<Chunk>>>,
}

impl From<Grid> for SavedGrid {
    fn from(grid: Grid) -> Self {
        let chunks = grid.chunks.into_iter().map(|chunk| (*chunk != Chunk::EMPTY).then_some(chunk));
        Self { size: (grid.width, grid.height), chunks: chunks.collect() }
    }
}

impl TryFrom<SavedGrid> for Grid {
    type Error = Error;

    fn try_from(SavedGrid { size: (width, height), chunks }: SavedGrid) -> Result<Self> {
        check_size(width.into(), height.into())?;
        let count = chunks.len();
        ensure!(
            count == width.div_ceil(CHUNK) as usize * height.div_ceil(CHUNK) as usize,
            InvalidValue,
            "{count} chunks do not make {width}x{height} tiles"
        );
        let empty = Arc::new(Chunk::EMPTY);
        let chunks = chunks.into_iter().map(|chunk| chunk.unwrap_or_else(|| empty.clone()));
        Ok(Self { width, height, chunks: chunks.collect(), beyond: BTreeMap::new() })
    }
}
