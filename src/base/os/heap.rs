//! kakan's use of the heap. Allocations are counted, so that hosts and tests can see that a steady
//! frame makes none.
//!
//! The standard library aborts the process when an ordinary allocation fails, and it has no fallible
//! `Box`, `Arc`, `String` or `BTreeMap`. So kakan holds some memory in reserve. An allocation of up to
//! [`MAX_SMALL_BYTES`] that fails frees a block of that and tries again, and [`check_room`] then fails
//! until the reserve is whole again. The rule for anything that a host can make grow is therefore: call
//! `check_room` before it grows, and use `try_reserve` or `fallible` for what can be larger than that.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    collections::BTreeMap,
    ptr::null_mut,
    sync::atomic::{
        AtomicPtr, AtomicUsize,
        Ordering::{AcqRel, Relaxed},
    },
};

use crate::error::{Result, ensure};

const MAX_SMALL_BYTES: usize = 4 << 20;
/// Nothing is ever written to a block, so it takes addresses but no physical memory.
const RESERVE_BLOCK: Layout = Layout::new::<[u8; 2 * MAX_SMALL_BYTES]>();

static RESERVE: [AtomicPtr<u8>; 4] = [const { AtomicPtr::new(null_mut()) }; 4];
static RESERVE_HOLDERS: AtomicUsize = AtomicUsize::new(0);

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static BYTES: AtomicUsize = AtomicUsize::new(0);

pub fn allocations() -> u64 {
    ALLOCATIONS.load(Relaxed) as u64
}

pub fn bytes() -> u64 {
    BYTES.load(Relaxed) as u64
}

/// Counts a change in the bytes that another build has allocated, and that this one keeps alive.
pub fn count_lent(old_size: usize, new_size: usize) {
    BYTES.fetch_add(new_size.wrapping_sub(old_size), Relaxed);
}

/// Frees the root node that an emptied map keeps. In a static, unloading the library would leak it.
pub fn free_if_empty<K, V>(map: &mut BTreeMap<K, V>) {
    if map.is_empty() {
        *map = BTreeMap::new();
    }
}

/// Keeps the reserve allocated. Each context and timeline has a holder. The reserve is freed with the
/// last one, so that unloading the library leaks nothing.
pub struct ReserveHolder(());

impl Default for ReserveHolder {
    fn default() -> Self {
        RESERVE_HOLDERS.fetch_add(1, AcqRel);
        fill_reserve();
        Self(())
    }
}

impl Drop for ReserveHolder {
    fn drop(&mut self) {
        if RESERVE_HOLDERS.fetch_sub(1, AcqRel) == 1 {
            while free_reserve_block() {}
        }
    }
}

/// Fails if memory is so short that the reserve cannot be kept. The caller has a [`ReserveHolder`].
#[inline]
pub fn check_room() -> Result<()> {
    let is_whole = RESERVE.iter().all(|slot| !slot.load(Relaxed).is_null());
    ensure!(
        is_whole || RESERVE_HOLDERS.load(Relaxed) == 0 || fill_reserve(),
        OutOfMemory,
        "the process is nearly out of memory"
    );
    Ok(())
}

/// A [`Room`] of up to this size allocates nothing, since the reserve covers it with room to spare.
const COVERED_BYTES: usize = 1 << 20;

/// Memory that is set aside for work whose own allocations cannot fail. Drop it just before the work.
pub struct Room(#[expect(dead_code, reason = "it is only held")] Vec<u8>);

impl Room {
    pub fn for_bytes(bytes: usize) -> Result<Self> {
        check_room()?;
        let mut block = Vec::new();
        if bytes > COVERED_BYTES {
            block.try_reserve_exact(bytes)?;
        }
        // The compiler would otherwise remove an allocation that nothing uses.
        Ok(Self(std::hint::black_box(block)))
    }
}

/// Like `collect`, for a list that grows with the context. It fails if memory is short, also for
/// the small allocations that making the items takes.
pub fn try_collect_checked<T>(items: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let mut all = Vec::new();
    for item in items {
        check_room()?;
        all.try_reserve(1)?;
        all.push(item?);
    }
    Ok(all)
}

/// [`try_collect_checked`] for items that cannot fail.
pub fn collect_checked<T>(items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    try_collect_checked(items.into_iter().map(Ok))
}

/// Returns whether the reserve is complete now.
#[cold]
fn fill_reserve() -> bool {
    for slot in RESERVE.iter().filter(|slot| slot.load(Relaxed).is_null()) {
        // SAFETY: the layout is not empty.
        let block = unsafe { System.alloc(RESERVE_BLOCK) };
        if block.is_null() {
            return false;
        }
        if slot.compare_exchange(null_mut(), block, AcqRel, Relaxed).is_err() {
            // SAFETY: another thread has filled the slot, so nothing else knows this block.
            unsafe { System.dealloc(block, RESERVE_BLOCK) };
        }
    }
    true
}

/// Returns whether there was a block left to free.
#[cold]
fn free_reserve_block() -> bool {
    let mut blocks = RESERVE.iter().map(|slot| slot.swap(null_mut(), AcqRel));
    let Some(block) = blocks.find(|block| !block.is_null()) else { return false };
    // SAFETY: `fill_reserve` allocated it with this layout, and the swap made it this thread's.
    unsafe { System.dealloc(block, RESERVE_BLOCK) };
    true
}

struct CountingAllocator;

#[global_allocator]
static HEAP: CountingAllocator = CountingAllocator;

/// Runs `allocate`, with the help of the reserve if it must, and counts the outcome.
#[inline(always)]
fn allocate_counted(allocate: impl Fn() -> *mut u8, old_size: usize, new_size: usize) -> *mut u8 {
    let mut block = allocate();
    while block.is_null() && new_size <= MAX_SMALL_BYTES && free_reserve_block() {
        block = allocate();
    }
    if !block.is_null() {
        ALLOCATIONS.fetch_add(1, Relaxed);
        BYTES.fetch_add(new_size.wrapping_sub(old_size), Relaxed);
    }
    block
}

// SAFETY: each method hands its arguments to the system's allocator unchanged.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is the system allocator's.
        allocate_counted(|| unsafe { System.alloc(layout) }, 0, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`.
        allocate_counted(|| unsafe { System.alloc_zeroed(layout) }, 0, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as in `alloc`. A reallocation that fails leaves the block as it was.
        allocate_counted(|| unsafe { System.realloc(block, layout, size) }, layout.size(), size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as in `alloc`.
        unsafe { System.dealloc(block, layout) }
    }
}
