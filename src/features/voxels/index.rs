//! The chunks of a volume in the order of an octree, so that a draw's cost depends only on what is in view.

use std::collections::BTreeMap;

use glam::IVec3;

use crate::{error::Result, handle::Handle};

/// The bits of each coordinate in a Morton code. Chunk 0 lies in the middle of their range.
const BITS: u32 = 21;
const MIDDLE: i32 = 1 << (BITS - 1);
/// A cube of 2 to this power chunks a side is quicker to go through than to divide.
const LEAF_LEVEL: u32 = 2;

/// Interleaves the bits of the three coordinates, so that each cube of the octree is a range of codes.
fn morton_code(at: IVec3) -> u64 {
    let mut code = 0;
    for bit in (0..BITS).rev() {
        for coordinate in (at + MIDDLE).to_array() {
            code = code << 1 | u64::from(coordinate as u32 >> bit & 1);
        }
    }
    code
}

#[derive(Clone, Default)]
pub struct ChunkIndex(BTreeMap<u64, (IVec3, Handle)>);

impl ChunkIndex {
    pub fn insert(&mut self, at: IVec3, chunk: Handle) {
        self.0.insert(morton_code(at), (at, chunk));
    }

    pub fn remove(&mut self, at: IVec3) {
        self.0.remove(&morton_code(at));
    }

    /// Calls `found` for each visible chunk. `is_visible` tests a cube of chunks, which is given by its
    /// least corner and its side.
    pub fn search(
        &self,
        is_visible: &impl Fn(IVec3, i32) -> bool,
        found: &mut impl FnMut(IVec3, Handle) -> Result<()>,
    ) -> Result<()> {
        self.search_codes(0, u64::MAX, is_visible, found)
    }

    fn search_codes(
        &self,
        least: u64,
        greatest: u64,
        is_visible: &impl Fn(IVec3, i32) -> bool,
        found: &mut impl FnMut(IVec3, Handle) -> Result<()>,
    ) -> Result<()> {
        let chunks = self.0.range(least..=greatest);
        let Some((&first, &(at, _))) = chunks.clone().next() else { return Ok(()) };
        let last = chunks.clone().next_back().map_or(first, |(&code, _)| code);
        // The smallest cube that holds them all.
        let level = (u64::BITS - (first ^ last).leading_zeros()).div_ceil(3);
        if !is_visible(((at + MIDDLE) >> level << level) - MIDDLE, 1 << level) {
            return Ok(());
        }
        if level <= LEAF_LEVEL {
            for (_, &(at, chunk)) in chunks {
                if is_visible(at, 1) {
                    found(at, chunk)?;
                }
            }
            return Ok(());
        }
        let start = first >> (3 * level) << (3 * level);
        let eighth = 1 << (3 * (level - 1));
        for child in (0..8).map(|index| start + index * eighth) {
            self.search_codes(child, child + eighth - 1, is_visible, found)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    fn place() -> impl Strategy<Value = [i32; 3]> {
        prop::array::uniform3(prop_oneof![9 => -12..12, 1 => -32768..32768])
    }

    proptest! {
        #![proptest_config(crate::seeded(200))]

        #[test]
        fn a_search_finds_each_chunk_in_a_box_once(
            chunks in prop::collection::btree_set(place(), 0..200),
            corners in [place(), place()],
        ) {
            let [a, b] = corners.map(IVec3::from);
            let is_visible = |at: IVec3, side: i32| {
                at.cmple(a.max(b)).all() && (at + side).cmpgt(a.min(b)).all()
            };
            let mut index = ChunkIndex::default();
            for &at in &chunks {
                index.insert(at.into(), Handle::NULL);
            }
            let mut found = BTreeSet::new();
            let mut note = |at: IVec3, _| {
                assert!(found.insert(at.to_array()));
                Ok(())
            };
            index.search(&is_visible, &mut note).unwrap();
            let expected = chunks.into_iter().filter(|&at| is_visible(at.into(), 1));
            prop_assert_eq!(found, expected.collect::<BTreeSet<_>>());
        }
    }
}
