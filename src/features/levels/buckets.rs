//! Things by the square that they lie in, so that finding those in view costs by what is seen.

use glam::IVec2;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{
    bytes::Bytes,
    error::{Result, ensure},
    fallible::zeroed,
    os::heap,
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Buckets<T>(pub FxHashMap<[i32; 2], T>);

impl<T> Default for Buckets<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T> Buckets<T> {
    /// Visits those from the least to the greatest place, in any order.
    pub fn visit(
        &self,
        [least, greatest]: [IVec2; 2],
        mut each: impl FnMut(IVec2, &T) -> Result<()>,
    ) -> Result<()> {
        let places = (greatest.as_dvec2() - least.as_dvec2() + 1.0).element_product();
        if places > self.0.len() as f64 {
            let all = self.0.iter().map(|(&place, bucket)| (IVec2::from(place), bucket));
            let mut inside =
                all.filter(|(place, _)| place.cmpge(least).all() && place.cmple(greatest).all());
            return inside.try_for_each(|(place, bucket)| each(place, bucket));
        }
        for y in least.y..=greatest.y {
            for x in least.x..=greatest.x {
                if let Some(bucket) = self.0.get(&[x, y]) {
                    each(IVec2::new(x, y), bucket)?;
                }
            }
        }
        Ok(())
    }
}

/// The side of a chunk of cells is 2 to this power, as it is in Tiled.
const CHUNK_SHIFT: i32 = 4;
pub const CHUNK: i32 = 1 << CHUNK_SHIFT;
const CHUNK_BYTES: usize = (CHUNK * CHUNK) as usize * size_of::<u32>();

/// The global ids of a tile layer. A snapshot shares each chunk's bytes until that is changed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Cells(Buckets<Bytes>);

fn offset_of(cell: IVec2) -> usize {
    let inner = cell & (CHUNK - 1);
    (inner.y * CHUNK + inner.x) as usize * size_of::<u32>()
}

fn read(chunk: &[u8], cell: IVec2) -> u32 {
    chunk[offset_of(cell)..].first_chunk().map_or(0, |bytes| u32::from_le_bytes(*bytes))
}

impl Cells {
    pub fn check(&self) -> Result<()> {
        let is_near = |place: &[i32; 2]| {
            place.iter().all(|along| along.unsigned_abs() <= 1 << (30 - CHUNK_SHIFT))
        };
        let is_whole =
            self.0.0.iter().all(|(place, chunk)| chunk.len() == CHUNK_BYTES && is_near(place));
        ensure!(is_whole, InvalidValue, "a chunk of a layer is not whole");
        Ok(())
    }

    pub fn chunk_count(&self) -> usize {
        self.0.0.len()
    }

    /// The first cell of each chunk.
    pub fn chunks(&self) -> impl Iterator<Item = IVec2> {
        self.0.0.keys().map(|&place| IVec2::from(place) * CHUNK)
    }

    pub fn get(&self, cell: IVec2) -> u32 {
        self.0.0.get(&(cell >> CHUNK_SHIFT).to_array()).map_or(0, |chunk| read(chunk, cell))
    }

    /// Sets the cells of one row, from `first` on. Empty ones make no chunk, and a chunk goes with its last tile.
    pub fn set_row(&mut self, mut first: IVec2, mut tiles: &[u32]) -> Result<()> {
        while !tiles.is_empty() {
            let room = (CHUNK - (first.x & (CHUNK - 1))) as usize;
            let (these, rest) = tiles.split_at(room.min(tiles.len()));
            let place = (first >> CHUNK_SHIFT).to_array();
            let is_erasing = these.iter().all(|&tile| tile == 0);
            if !is_erasing && !self.0.0.contains_key(&place) {
                heap::check_room()?;
                self.0.0.try_reserve(1)?;
                self.0.0.insert(place, zeroed(CHUNK_BYTES as u64)?.into());
            }
            if let Some(chunk) = self.0.0.get_mut(&place) {
                let slots = chunk.make_mut()[offset_of(first)..].as_chunks_mut().0;
                slots.iter_mut().zip(these).for_each(|(slot, tile)| *slot = tile.to_le_bytes());
                if is_erasing && chunk.iter().all(|&byte| byte == 0) {
                    self.0.0.remove(&place);
                }
            }
            first.x += these.len() as i32;
            tiles = rest;
        }
        Ok(())
    }

    /// Visits each cell from the least to the greatest that has a tile, in any order.
    #[inline]
    pub fn visit(
        &self,
        [least, greatest]: [IVec2; 2],
        mut each: impl FnMut(IVec2, u32) -> Result<()>,
    ) -> Result<()> {
        self.0.visit([least >> CHUNK_SHIFT, greatest >> CHUNK_SHIFT], |place, chunk| {
            let first = least.max(place * CHUNK);
            let last = greatest.min(place * CHUNK + (CHUNK - 1));
            for y in first.y..=last.y {
                for cell in (first.x..=last.x).map(|x| IVec2::new(x, y)) {
                    match read(chunk, cell) {
                        0 => {}
                        tile => each(cell, tile)?,
                    }
                }
            }
            Ok(())
        })
    }
}
