//! Handles, and the generational pools that give them out.
//!
//! From the top bit down: kind (6 bits), context tag (16), generation (20), index (22).

use std::fmt;

use serde::{Deserialize, Serialize};

pub use crate::kind::Kind;
use crate::{
    error::{Error, Result, ensure, error},
    fallible::try_collect,
};

const INDEX_BITS: u32 = 22;
const GENERATION_BITS: u32 = 20;
const TAG_SHIFT: u32 = INDEX_BITS + GENERATION_BITS;
const KIND_SHIFT: u32 = TAG_SHIFT + u16::BITS;
const LAST_GENERATION: u32 = (1 << GENERATION_BITS) - 1;

/// How many objects of one pool or table a handle can tell apart.
pub const MAX_INDICES: usize = 1 << INDEX_BITS;
/// The first indices of every pool are left for resources of kakan's own.
const BUILT_INS: usize = 32;

/// Any 64 bits that the host passed as a handle. Only a lookup proves them good.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Handle(pub u64);

impl Handle {
    pub const NULL: Self = Self(0);

    pub fn new(kind: Kind, tag: u16, generation: u32, index: usize) -> Self {
        let serial = u64::from(tag) << GENERATION_BITS | u64::from(generation & LAST_GENERATION);
        Self::with_serial(kind, serial, index)
    }

    /// A resource of kakan's own, which is the same in every context. No pool gives generation 0.
    pub const fn built_in(kind: Kind, index: usize) -> Self {
        assert!(index < BUILT_INS);
        Self((kind as u64) << KIND_SHIFT | index as u64)
    }

    pub fn is_built_in(self) -> bool {
        !self.is_null() && self.generation() == 0
    }

    /// A handle whose tag and generation are one number, of which the low 36 bits count.
    pub fn with_serial(kind: Kind, serial: u64, index: usize) -> Self {
        debug_assert!(index < MAX_INDICES);
        let middle = (serial << INDEX_BITS) & ((1 << KIND_SHIFT) - 1);
        Self((kind as u64) << KIND_SHIFT | middle | index as u64)
    }

    pub fn is_null(self) -> bool {
        self == Self::NULL
    }

    pub fn non_null(self) -> Option<Self> {
        (!self.is_null()).then_some(self)
    }

    #[inline]
    pub fn kind(self) -> Option<Kind> {
        Kind::from_number(self.0 >> KIND_SHIFT)
    }

    /// A mask with the one bit that stands for the handle's kind, even if that kind is unknown.
    pub fn kind_bit(self) -> u64 {
        1 << (self.0 >> KIND_SHIFT)
    }

    /// Whether the handle's kind has any of these traits, such as [`Kind::GROUP`].
    #[inline]
    pub fn is(self, traits: u8) -> bool {
        self.kind().is_some_and(|kind| kind.is(traits))
    }

    pub fn tag(self) -> u16 {
        (self.0 >> TAG_SHIFT) as u16
    }

    pub fn generation(self) -> u32 {
        (self.0 >> INDEX_BITS) as u32 & LAST_GENERATION
    }

    pub const fn index(self) -> usize {
        self.0 as usize & (MAX_INDICES - 1)
    }

    /// Checks that the handle is of one of `kinds`.
    #[inline]
    pub fn expect(self, kinds: &[Kind]) -> Result<Self> {
        let is_right = kinds.iter().any(|&kind| kind as u64 == self.0 >> KIND_SHIFT);
        if is_right { Ok(self) } else { Err(self.unexpected(kinds)) }
    }

    #[cold]
    fn unexpected(self, kinds: &[Kind]) -> Error {
        let mut wanted = kinds.iter().map(Kind::to_string).collect::<Vec<_>>().join(", ");
        if let Some(last) = wanted.rfind(", ") {
            wanted.replace_range(last..last + 1, " or");
        }
        match self.is_null() {
            true => error!(NullHandle, "the {wanted} handle is zero"),
            false => error!(WrongKind, "a {wanted} is needed, but {self} was given"),
        }
    }

    /// Checks that the handle is of the context with this tag.
    #[inline]
    pub fn expect_tag(self, tag: u16) -> Result<Self> {
        ensure!(self.tag() == tag, ForeignHandle, "{self} belongs to another context");
        Ok(self)
    }

    pub fn stale(self) -> Error {
        error!(StaleHandle, "{self} was destroyed, or never existed")
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            Some(kind) => write!(f, "{kind} {:#x}", self.0),
            None => write!(f, "the unknown handle {:#x}", self.0),
        }
    }
}

/// Names a resource in a message: `mesh "rock"`, or its handle if it has no label.
#[derive(Clone, Copy)]
pub struct Labelled<'a>(pub Handle, pub &'a str);

impl fmt::Display for Labelled<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.kind() {
            Some(kind) if !self.1.is_empty() => write!(f, "{kind} {:?}", self.1),
            _ => self.0.fmt(f),
        }
    }
}

struct Slot<T> {
    handle: Handle,
    generation: u32,
    value: Option<T>,
}

impl<T> Slot<T> {
    fn empty(generation: u32) -> Self {
        Self { handle: Handle::NULL, generation, value: None }
    }
}

/// One context's objects, of any kinds. No handle is ever given out twice.
pub struct Pool<T> {
    tag: u16,
    slots: Vec<Slot<T>>,
    free: Vec<usize>,
    len: usize,
}

impl<T> Pool<T> {
    pub fn new(tag: u16) -> Self {
        let slots = (0..BUILT_INS).map(|_| Slot::empty(LAST_GENERATION)).collect();
        Self { tag, slots, free: Vec::new(), len: 0 }
    }

    /// The latest generation of each index, which keeps old handles stale in a restored pool.
    pub fn generations(&self) -> Result<Vec<u32>> {
        try_collect(self.slots[BUILT_INS..].iter().map(|slot| Ok(slot.generation)))
    }

    /// An empty pool with these generations. Call [`Pool::put_back`] for each handle of `taken`.
    pub fn restore(
        tag: u16,
        generations: &[u32],
        taken: impl Iterator<Item = Handle>,
    ) -> Result<Self> {
        let mut pool = Self::new(tag);
        let is_possible = generations.len() <= MAX_INDICES - BUILT_INS
            && generations.iter().all(|&each| each <= LAST_GENERATION);
        ensure!(is_possible, InvalidValue, "the generations are impossible");
        pool.slots.extend(generations.iter().copied().map(Slot::empty));
        for handle in taken {
            let is_unclaimed_match = |slot: &&mut Slot<T>| {
                slot.handle.is_null()
                    && slot.generation == handle.generation()
                    && handle.index() >= BUILT_INS
            };
            let slot =
                pool.slots.get_mut(handle.expect_tag(tag)?.index()).filter(is_unclaimed_match);
            slot.ok_or_else(|| handle.stale())?.handle = handle;
        }
        let is_free = |&index: &usize| {
            pool.slots[index].handle.is_null() && pool.slots[index].generation < LAST_GENERATION
        };
        pool.free = (0..pool.slots.len()).filter(is_free).collect();
        Ok(pool)
    }

    pub fn put_back(&mut self, handle: Handle, value: T) {
        self.slots[handle.index()].value = Some(value);
        self.len += 1;
    }

    pub fn iter(&self) -> impl Iterator<Item = (Handle, &T)> + Clone {
        self.slots.iter().filter_map(|slot| Some((slot.handle, slot.value.as_ref()?)))
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn insert(&mut self, kind: Kind, value: T) -> Result<Handle> {
        let index = self.free.pop().unwrap_or(self.slots.len());
        ensure!(index < MAX_INDICES, Limit, "a context holds at most {MAX_INDICES} resources");
        if index == self.slots.len() {
            self.slots.try_reserve(1)?;
            // So that a release never has to allocate.
            self.free.try_reserve(self.slots.len())?;
            self.slots.push(Slot::empty(0));
        }
        let slot = &mut self.slots[index];
        slot.generation += 1;
        slot.handle = Handle::new(kind, self.tag, slot.generation, index);
        slot.value = Some(value);
        self.len += 1;
        Ok(slot.handle)
    }

    pub fn get(&self, handle: Handle) -> Result<&T> {
        let slot = self.slots.get(handle.expect_tag(self.tag)?.index());
        slot.filter(|slot| slot.handle == handle)
            .and_then(|slot| slot.value.as_ref())
            .ok_or_else(|| handle.stale())
    }

    pub fn get_mut(&mut self, handle: Handle) -> Result<&mut T> {
        let slot = self.slots.get_mut(handle.expect_tag(self.tag)?.index());
        slot.filter(|slot| slot.handle == handle)
            .and_then(|slot| slot.value.as_mut())
            .ok_or_else(|| handle.stale())
    }

    /// Makes the handle stale. Its index stays taken until [`Pool::release`], because frames on
    /// their way through the queue still refer to it.
    pub fn remove(&mut self, handle: Handle) -> Result<T> {
        self.get(handle)?;
        self.len -= 1;
        self.slots[handle.index()].value.take().ok_or_else(|| handle.stale())
    }

    /// Lets the index of a removed object be used again, if it has generations left.
    pub fn release(&mut self, handle: Handle) {
        if self.slots[handle.index()].generation < LAST_GENERATION {
            self.free.push(handle.index());
        }
    }
}

/// Values under the handles that a [`Pool`] gave out, for the render thread's side of the frame queue.
pub struct Table<T>(Vec<Option<(Handle, T)>>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Table<T> {
    /// Makes sure that [`Table::insert`] has nothing to allocate for this handle.
    pub fn reserve(&mut self, handle: Handle) -> Result<()> {
        Ok(self.0.try_reserve((handle.index() + 1).saturating_sub(self.0.len()))?)
    }

    pub fn insert(&mut self, handle: Handle, value: T) {
        if self.0.len() <= handle.index() {
            self.0.resize_with(handle.index() + 1, || None);
        }
        self.0[handle.index()] = Some((handle, value));
    }

    #[inline(always)]
    pub fn find(&self, handle: Handle) -> Option<&T> {
        let (held, value) = self.0.get(handle.index())?.as_ref()?;
        (*held == handle).then_some(value)
    }

    #[inline(always)]
    pub fn find_mut(&mut self, handle: Handle) -> Option<&mut T> {
        let (held, value) = self.0.get_mut(handle.index())?.as_mut()?;
        (*held == handle).then_some(value)
    }

    pub fn get(&self, handle: Handle) -> Result<&T> {
        self.find(handle).ok_or_else(|| handle.stale())
    }

    pub fn get_mut(&mut self, handle: Handle) -> Result<&mut T> {
        self.find_mut(handle).ok_or_else(|| handle.stale())
    }

    pub fn iter(&self) -> impl Iterator<Item = (Handle, &T)> {
        self.0.iter().flatten().map(|(handle, value)| (*handle, value))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.0.iter_mut().flatten().map(|(_, value)| value)
    }

    pub fn remove(&mut self, handle: Handle) -> Option<T> {
        let slot = self.0.get_mut(handle.index())?;
        slot.take_if(|(held, _)| *held == handle).map(|(_, value)| value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::Code;

    #[test]
    fn each_bad_handle_has_its_own_code() {
        let mut pool = Pool::new(7);
        let mesh = pool.insert(Kind::Mesh, "rock").unwrap();
        let foreign = Pool::new(8).insert(Kind::Mesh, "rock").unwrap();
        assert_eq!(pool.get(mesh), Ok(&"rock"));
        assert_eq!(pool.get(foreign).unwrap_err().code(), Code::ForeignHandle);
        assert_eq!(mesh.expect(&[Kind::Texture]).unwrap_err().code(), Code::WrongKind);
        assert_eq!(Handle::NULL.expect(&[Kind::Mesh]).unwrap_err().code(), Code::NullHandle);
        pool.remove(mesh).unwrap();
        assert_eq!(pool.get(mesh).unwrap_err().code(), Code::StaleHandle);
    }

    #[test]
    fn a_restored_pool_keeps_its_handles_and_gives_no_old_one_again() {
        let mut old = Pool::new(1);
        let [gone, kept] = ["gone", "kept"].map(|name| old.insert(Kind::Mesh, name).unwrap());
        old.remove(gone).unwrap();
        let restore =
            |taken: &[Handle]| Pool::restore(1, &old.generations().unwrap(), taken.iter().copied());
        let mut pool = restore(&[kept]).unwrap();
        pool.put_back(kept, "kept");
        let new = pool.insert(Kind::Mesh, "new").unwrap();
        assert!(new.index() == gone.index() && new != gone && pool.get(gone).is_err());
        assert_eq!(pool.get(kept), Ok(&"kept"));
        assert!(restore(&[kept, kept]).is_err() && restore(&[new]).is_err());
    }

    #[test]
    fn an_index_waits_for_release_and_retires_before_its_generation_wraps() {
        let mut pool = Pool::new(1);
        let first = pool.insert(Kind::Mesh, ()).unwrap();
        pool.remove(first).unwrap();
        assert_eq!(pool.insert(Kind::Mesh, ()).unwrap().index(), BUILT_INS + 1);
        pool.release(first);
        for _ in 1..LAST_GENERATION {
            let again = pool.insert(Kind::Mesh, ()).unwrap();
            assert!(again.index() == BUILT_INS && again != first);
            pool.remove(again).unwrap();
            pool.release(again);
        }
        assert_eq!(pool.insert(Kind::Mesh, ()).unwrap().index(), BUILT_INS + 2);
    }
}
