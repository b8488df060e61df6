//! Containers that give an error where the standard library's would abort. A change first reserves
//! all that it needs, so that one which fails leaves the timeline as it was.

use std::{
    hash::Hash,
    ops::{Index, IndexMut},
};

use rustc_hash::FxHashMap;
use smallvec::{Array, SmallVec};

use crate::{
    error::{Result, error},
    os::heap,
};

/// A buffer of up to this size is never worth shrinking.
const SMALL_BYTES: usize = 1 << 12;

/// Makes room for `count` more items.
#[inline(always)]
pub fn reserve<T>(items: &mut Vec<T>, count: usize) -> Result<()> {
    if items.capacity() - items.len() < count {
        heap::check_room()?;
        items.try_reserve(count)?;
    }
    Ok(())
}

/// Makes room for one more key.
#[inline(always)]
pub fn reserve_key<K: Eq + Hash, V>(map: &mut FxHashMap<K, V>) -> Result<()> {
    if map.len() == map.capacity() {
        heap::check_room()?;
        map.try_reserve(1)?;
    }
    Ok(())
}

/// Makes room for `count` items in all.
#[inline(always)]
pub fn reserve_total<A: Array>(items: &mut SmallVec<A>, count: usize) -> Result<()> {
    if count > items.capacity() {
        heap::check_room()?;
        let bytes = count * size_of::<A::Item>();
        items.try_grow(count).map_err(|_| error!(OutOfMemory, "cannot allocate {bytes} bytes"))?;
    }
    Ok(())
}

/// There is room for `given`. The copy is in place if the length is the same, as it mostly is from
/// one think to the next.
#[inline]
pub fn overwrite<A: Array<Item: Copy>>(held: &mut SmallVec<A>, given: &[A::Item]) {
    if held.len() == given.len() {
        return held.copy_from_slice(given);
    }
    held.clear();
    held.extend_from_slice(given);
    if held.capacity() * size_of::<A::Item>() > SMALL_BYTES + 4 * size_of_val(given) {
        held.shrink_to_fit();
    }
}

/// Frees a scratch buffer that is far larger than the `needed` items.
#[inline]
pub fn free_if_oversized<T>(items: &mut Vec<T>, needed: usize) {
    if items.capacity() > SMALL_BYTES + 4 * needed {
        *items = Vec::new();
    }
}

/// Items whose indices stay as they are, like a `Slab`, which cannot reserve without aborting. A
/// vacant slot holds the default value.
#[derive(Clone, Default)]
pub struct Slots<T> {
    items: Vec<T>,
    /// It has room for all the slots, so that removing never allocates.
    vacant: Vec<u32>,
}

impl<T: Default> Slots<T> {
    pub fn len(&self) -> usize {
        self.items.len() - self.vacant.len()
    }

    /// With the vacant ones.
    pub fn all(&self) -> &[T] {
        &self.items
    }

    /// Makes room for `count` more items.
    #[inline(always)]
    pub fn reserve(&mut self, count: usize) -> Result<()> {
        let more = count.saturating_sub(self.vacant.len());
        if more > 0 {
            let total = self.items.len() + more;
            if total >= u32::MAX as usize {
                return Err(error!(Limit, "the timeline's index is full"));
            }
            reserve(&mut self.items, more)?;
            let room = total - self.vacant.len();
            reserve(&mut self.vacant, room)?;
        }
        Ok(())
    }

    /// The slot that the next item gets.
    pub fn next_slot(&self) -> usize {
        self.vacant.last().map_or(self.items.len(), |&slot| slot as usize)
    }

    /// There is room for it.
    #[inline(always)]
    pub fn insert(&mut self, item: T) -> usize {
        let slot = self.next_slot();
        match self.vacant.pop() {
            Some(_) => self.items[slot] = item,
            None => self.items.push(item),
        }
        slot
    }

    #[inline]
    pub fn remove(&mut self, slot: usize) -> T {
        self.vacant.push(slot as u32);
        std::mem::take(&mut self.items[slot])
    }

    pub fn into_all(self) -> Vec<T> {
        self.items
    }
}

impl<T> Index<usize> for Slots<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, slot: usize) -> &T {
        &self.items[slot]
    }
}

impl<T> IndexMut<usize> for Slots<T> {
    #[inline(always)]
    fn index_mut(&mut self, slot: usize) -> &mut T {
        &mut self.items[slot]
    }
}
