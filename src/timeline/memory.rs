//! Containers that give an error where the standard library's would abort. A change first reserves
//! all that it needs, so that one which fails leaves the timeline as it was.

use std::{
    hash::Hash,
    ops::{Index, IndexMut},
};

use rustc_hash::FxHashMap;
use smallvec::{Array, SmallVec};

use crate::{
    error::{Result, ensure, error},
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

#[inline(always)]
pub fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    reserve(items, 1)?;
    items.push(item);
    Ok(())
}

/// Pads `items` with `filler` to a length of at least `len`.
#[inline(always)]
pub fn pad_to<T: Clone>(items: &mut Vec<T>, len: usize, filler: T) -> Result<()> {
    if items.len() < len {
        reserve(items, len - items.len())?;
        items.resize(len, filler);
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
    if count <= A::size() || count <= items.capacity() { Ok(()) } else { grow(items, count) }
}

#[cold]
fn grow<A: Array>(items: &mut SmallVec<A>, count: usize) -> Result<()> {
    heap::check_room()?;
    let bytes = count * size_of::<A::Item>();
    items.try_grow(count).map_err(|_| error!(OutOfMemory, "cannot allocate {bytes} bytes"))
}

/// Replaces the contents of `held`, which must have room for `given`. The copy is in place if the length
/// is the same, as it mostly is from one think to the next.
#[inline(always)]
pub fn overwrite<A: Array<Item: Copy>>(held: &mut SmallVec<A>, given: &[A::Item]) {
    if held.len() == given.len() {
        held.copy_from_slice(given);
    } else {
        refill(held, given);
    }
}

#[inline(never)]
fn refill<A: Array<Item: Copy>>(held: &mut SmallVec<A>, given: &[A::Item]) {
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

/// Items with stable indices. `slab::Slab` would do, but it has no fallible `reserve`. A vacant slot
/// holds the default value.
#[derive(Clone, Default)]
pub struct Slots<T> {
    items: Vec<T>,
    /// The free list. Its capacity covers all the slots, so that removing never allocates.
    vacant: Vec<u32>,
}

impl<T: Default> Slots<T> {
    pub fn len(&self) -> usize {
        self.items.len() - self.vacant.len()
    }

    /// Every slot, the vacant ones included.
    pub fn all(&self) -> &[T] {
        &self.items
    }

    /// Makes room for `count` more items.
    #[inline(always)]
    pub fn reserve(&mut self, count: usize) -> Result<()> {
        let more = count.saturating_sub(self.vacant.len());
        if more > 0 {
            let total = self.items.len() + more;
            ensure!(total < u32::MAX as usize, Limit, "the timeline's index is full");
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

    /// Call `reserve` first.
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
