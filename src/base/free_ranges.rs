//! The free parts of some blocks of memory. Taking and returning one takes logarithmic time.

use std::collections::{BTreeMap, BTreeSet};

/// A block's index, and an offset in it.
pub type BlockOffset = (usize, u64);

/// Neighbouring ranges are always merged.
#[derive(Default)]
pub struct FreeRanges {
    sizes: BTreeMap<BlockOffset, u64>,
    by_size: BTreeSet<(u64, BlockOffset)>,
}

impl FreeRanges {
    /// The size of the free range that starts here.
    pub fn size_at(&self, place: BlockOffset) -> Option<u64> {
        self.sizes.get(&place).copied()
    }

    fn insert(&mut self, place: BlockOffset, size: u64) {
        if size > 0 {
            self.sizes.insert(place, size);
            self.by_size.insert((size, place));
        }
    }

    /// Takes out the whole range that starts here, and gives its size, which is 0 if there is none.
    pub fn remove(&mut self, place: BlockOffset) -> u64 {
        let size = self.sizes.remove(&place).unwrap_or(0);
        self.by_size.remove(&(size, place));
        size
    }

    /// Takes `size` bytes from the smallest range that is large enough. If the alignment makes
    /// that one too small, it takes the smallest that fits at any offset, so it never searches.
    pub fn take(&mut self, size: u64, alignment: u64) -> Option<BlockOffset> {
        let fitting = |least: u64| {
            let &(length, (block, start)) = self.by_size.range((least, (0, 0))..).next()?;
            (start.next_multiple_of(alignment) + size <= start + length).then_some((block, start))
        };
        let (block, start) = fitting(size).or_else(|| fitting(size + alignment - 1))?;
        let end = start + self.remove((block, start));
        let offset = start.next_multiple_of(alignment);
        self.insert((block, start), offset - start);
        self.insert((block, offset + size), end - offset - size);
        Some((block, offset))
    }

    pub fn give_back(&mut self, (block, offset): BlockOffset, size: u64) {
        let end = offset + size + self.remove((block, offset + size));
        let start = match self.sizes.range((block, 0)..(block, offset)).next_back() {
            Some((&(_, start), length)) if start + length == offset => start,
            _ => offset,
        };
        self.remove((block, start));
        self.insert((block, start), end - start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_aligned_never_overlap_and_merge_again() {
        const BLOCK: u64 = 4096;
        let mut random = fastrand::Rng::with_seed(1);
        let mut free = FreeRanges::default();
        let mut is_used = [[false; BLOCK as usize]; 3];
        let mut taken: Vec<(BlockOffset, u64)> = Vec::new();
        for block in 0..3 {
            free.give_back((block, 0), BLOCK);
        }
        for _ in 0..5000 {
            let size = random.u64(1..200);
            let alignment = 1 << random.u8(..7);
            if random.u8(..5) < 2 && !taken.is_empty() {
                let (place, size) = taken.swap_remove(random.usize(..taken.len()));
                is_used[place.0][place.1 as usize..][..size as usize].fill(false);
                free.give_back(place, size);
            } else if let Some(place) = free.take(size, alignment) {
                let bytes = &mut is_used[place.0][place.1 as usize..][..size as usize];
                assert!(place.1.is_multiple_of(alignment) && !bytes.contains(&true));
                bytes.fill(true);
                taken.push((place, size));
            } else {
                let mut gaps = is_used.iter().flat_map(|block| block.split(|&used| used));
                assert!(gaps.all(|gap| (gap.len() as u64) < size + alignment - 1));
            }
        }
        for (place, size) in taken {
            free.give_back(place, size);
        }
        assert!(free.by_size.into_iter().eq((0..3).map(|block| (BLOCK, (block, 0)))));
    }
}
