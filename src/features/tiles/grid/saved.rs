//! Grids as a snapshot holds them. The masks are saved too, so that a restore need not work them out.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_bytes::ByteArray;

use super::{CHUNK, CHUNK_TILES, Chunk, Grid, check_size, flips};
use crate::{
    error::{Error, Result, ensure, error},
    fallible::try_push,
    os::heap,
};

/// The `connected` masks, the `walls`, and the kinds: a byte each if they all fit, or else four.
/// The flips are saved separately, as [`SavedFlips`].
impl Serialize for Chunk {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut bytes = [[0; CHUNK_TILES]; 6];
        bytes[0] = self.connected;
        bytes[1] = self.walls;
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
        heap::check_room().map_err(de::Error::custom)?;
        let bytes = <&[u8]>::deserialize(from)?;
        let (connected, walls, kinds) = match *bytes.as_chunks::<CHUNK_TILES>().0 {
            [connected, walls, kinds] => (connected, walls, kinds.map(u32::from)),
            [connected, walls, a, b, c, d] => (connected, walls, bytemuck::cast([a, b, c, d])),
            _ => return Err(de::Error::invalid_length(bytes.len(), &"a chunk of tiles")),
        };
        Ok(Self { kinds, connected, walls, ..Self::EMPTY })
    }
}

/// The flips of a list of chunks, each with its chunk's index. Chunks with no flips are left out.
#[derive(Default, Serialize, Deserialize)]
pub struct SavedFlips(Vec<(usize, ByteArray<{ CHUNK_TILES / 2 }>)>);

impl SavedFlips {
    pub fn of<'a>(chunks: impl Iterator<Item = &'a Arc<Chunk>>) -> Result<Self> {
        let mut saved = Vec::new();
        for (place, chunk) in chunks.enumerate().filter(|(_, chunk)| chunk.has_flips()) {
            try_push(&mut saved, (place, ByteArray::new(chunk.flips)))?;
        }
        Ok(Self(saved))
    }

    /// Writes the flips back into the list's chunks.
    pub fn restore<T>(
        self,
        list: &mut [T],
        chunk_of: impl Fn(&mut T) -> Option<&mut Arc<Chunk>>,
    ) -> Result<()> {
        for (place, saved) in self.0 {
            let chunk = list.get_mut(place).and_then(&chunk_of);
            let chunk = chunk.ok_or_else(|| error!(InvalidValue, "flips are for no chunk"))?;
            Arc::make_mut(chunk).flips = saved.map(|pair| pair & (flips::ALL << 4 | flips::ALL));
        }
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
pub struct SavedGrid {
    size: (u32, u32),
    /// Row by row. An empty chunk is `None`, so that all empty chunks stay shared after a restore.
    chunks: Vec<Option<Arc<Chunk>>>,
    #[serde(default)]
    flips: SavedFlips,
}

impl Serialize for Grid {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let flips = SavedFlips::of(self.chunks.iter()).map_err(serde::ser::Error::custom)?;
        let chunks =
            self.chunks.iter().map(|chunk| (**chunk != Chunk::EMPTY).then(|| chunk.clone()));
        SavedGrid { size: self.size(), chunks: chunks.collect(), flips }.serialize(to)
    }
}

impl TryFrom<SavedGrid> for Grid {
    type Error = Error;

    fn try_from(saved: SavedGrid) -> Result<Self> {
        let SavedGrid { size: (width, height), mut chunks, flips } = saved;
        check_size(width.into(), height.into())?;
        let count = chunks.len();
        ensure!(
            count == width.div_ceil(CHUNK) as usize * height.div_ceil(CHUNK) as usize,
            InvalidValue,
            "{count} chunks do not make {width}x{height} tiles"
        );
        flips.restore(&mut chunks, Option::as_mut)?;
        let empty = Arc::new(Chunk::EMPTY);
        let chunks = chunks.into_iter().map(|chunk| chunk.unwrap_or_else(|| empty.clone()));
        Ok(Self { width, height, chunks: chunks.collect(), border: FxHashMap::default() })
    }
}
