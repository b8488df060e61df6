//! Finds the cells of one grid by their addresses: a hash table whose chains run through the cells.
//!
//! A bucket is only a slot, so the table stays in the cache, and a search waits for nothing but the
//! cell that it wants anyway. With a `HashMap` it waited twice.

use std::iter::successors;

use bytemuck::cast;
use wide::i32x4;

use super::{
    cell::{Cell, NO_CELL},
    memory::{self, Slots},
};
use crate::error::Result;

/// Buckets are cheap beside cells, and a chain of two costs a search a cache miss.
const BUCKETS_PER_CELL: usize = 4;
const LEAST_BUCKETS: usize = 16;

#[derive(Clone, Default)]
pub struct Addresses {
    /// The first slot of each chain. There are none before the first cell.
    buckets: Vec<u32>,
    len: usize,
}

impl Addresses {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    fn bucket(&self, address: i32x4) -> usize {
        // With these factors, the inverse powers of the root of x^5 = x + 1, the cells of a region are spread
        // more evenly than at random.
        const FACTORS: [u32; 4] = [0xDB4F_0B91, 0xA0F2_EC75, 0xBBE0_5633, 0x89E1_8285];
        let coordinates: [u32; 4] = cast(address);
        let terms = coordinates.iter().zip(FACTORS).map(|(each, factor)| each.wrapping_mul(factor));
        let hash = terms.fold(0, u32::wrapping_add);
        ((u64::from(hash) * self.buckets.len() as u64) >> 32) as usize
    }

    /// The first slot of the chain that has this address if any does, or [`NO_CELL`].
    #[inline(always)]
    pub fn chain(&self, address: i32x4) -> u32 {
        self.buckets.get(self.bucket(address)).copied().unwrap_or(NO_CELL)
    }

    #[inline(always)]
    pub fn find(&self, cells: &Slots<Cell>, address: i32x4) -> Option<u32> {
        let mut slot = self.chain(address);
        loop {
            let cell = cells.all().get(slot as usize)?;
            if cell.address == address {
                return Some(slot);
            }
            slot = cell.next;
        }
    }

    /// All the cells, in no certain order.
    pub fn cells<'a>(&self, cells: &'a Slots<Cell>) -> impl Iterator<Item = &'a Cell> {
        let at = |slot: u32| cells.all().get(slot as usize);
        self.buckets.iter().flat_map(move |&first| successors(at(first), move |cell| at(cell.next)))
    }

    /// Adds an empty cell, and returns its slot. No cell may have this address yet.
    pub fn add(&mut self, cells: &mut Slots<Cell>, address: i32x4) -> Result<u32> {
        cells.reserve(1)?;
        if self.len >= self.buckets.len() / BUCKETS_PER_CELL {
            self.grow(cells)?;
        }
        let slot = cells.insert(Cell::new(address)) as u32;
        self.link(cells, slot);
        self.len += 1;
        Ok(slot)
    }

    fn link(&mut self, cells: &mut Slots<Cell>, slot: u32) {
        let cell = &mut cells[slot as usize];
        let bucket = self.bucket(cell.address);
        cell.next = std::mem::replace(&mut self.buckets[bucket], slot);
    }

    #[cold]
    fn grow(&mut self, cells: &mut Slots<Cell>) -> Result<()> {
        let mut buckets = Vec::new();
        memory::pad_to(&mut buckets, (2 * self.buckets.len()).max(LEAST_BUCKETS), NO_CELL)?;
        for mut slot in std::mem::replace(&mut self.buckets, buckets) {
            while slot != NO_CELL {
                let next = cells[slot as usize].next;
                self.link(cells, slot);
                slot = next;
            }
        }
        Ok(())
    }

    pub fn remove(&mut self, cells: &mut Slots<Cell>, slot: u32) {
        let Cell { address, next, .. } = cells.remove(slot as usize);
        let bucket = self.bucket(address);
        let mut link = &mut self.buckets[bucket];
        while *link != slot {
            let before = *link as usize;
            link = &mut cells[before].next;
        }
        *link = next;
        self.len -= 1;
    }
}
