//! A lock that costs the thread which used it last two plain stores.
//!
//! Recording may take no lock and no atomic read-modify-write, yet a host that shares a recorder
//! between threads, or destroys it in mid-call, must not corrupt memory. So the lock is *biased*
//! to one thread, which only marks itself busy. Any other thread takes a real mutex, revokes the
//! bias with a process-wide fence (a few microseconds), and waits for the flag to clear.

use std::{
    cell::UnsafeCell,
    ptr,
    sync::{
        Mutex, MutexGuard, OnceLock,
        atomic::{AtomicPtr, AtomicUsize, Ordering, compiler_fence},
    },
};

use super::thread::{ProcessFence, ThreadId, lock};

/// One thread's busy flag. It belongs to the thread rather than to the lock, so that a former owner
/// which finds its bias gone cannot clear the flag of the new one.
#[repr(align(64))]
struct ThreadFlag {
    thread: ThreadId,
    /// The thread's id, or 0 while it is busy: so one comparison checks both.
    idle: AtomicUsize,
}

/// This thread's flag. Flags are never freed: the system reuses thread ids, and their flags with them.
fn own_flag() -> &'static ThreadFlag {
    /// The first flags are static, so that unloading the library does not leak them.
    static FIRST: [OnceLock<ThreadFlag>; 64] = [const { OnceLock::new() }; _];
    static REST: Mutex<Vec<&'static ThreadFlag>> = Mutex::new(Vec::new());
    let thread = ThreadId::current();
    let new = || ThreadFlag { thread, idle: AtomicUsize::new(thread.0) };
    let mut first = FIRST.iter().map(|place| place.get_or_init(new));
    if let Some(flag) = first.find(|flag| flag.thread == thread) {
        return flag;
    }
    let mut flags = lock(&REST);
    flags.iter().copied().find(|flag| flag.thread == thread).unwrap_or_else(|| {
        let flag = Box::leak(Box::new(new()));
        flags.push(flag);
        flag
    })
}

pub struct Biased<T> {
    owner: AtomicPtr<ThreadFlag>,
    /// Serialises takeovers, and counts how often the bias has moved to another thread.
    handover: Mutex<u32>,
    value: UnsafeCell<T>,
}

// SAFETY: `with` lets one thread at a time reach the value.
unsafe impl<T: Send> Sync for Biased<T> {}

/// Clears the flag, also when the work panics.
struct BusyGuard<'a>(&'a ThreadFlag, ThreadId);

impl Drop for BusyGuard<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.idle.store(self.1.0, Ordering::Release);
    }
}

/// Holds the mutex, and on leaving gives the bias to this thread.
struct TakeoverGuard<'a> {
    owner: &'a AtomicPtr<ThreadFlag>,
    _handovers: MutexGuard<'a, u32>,
}

impl Drop for TakeoverGuard<'_> {
    #[cold]
    fn drop(&mut self) {
        // Without the fence a bias could never be revoked, so every call takes the mutex.
        if ProcessFence::get().is_some() {
            self.owner.store(ptr::from_ref(own_flag()).cast_mut(), Ordering::Release);
        }
    }
}

impl<T> Biased<T> {
    pub const fn new(value: T) -> Self {
        Self {
            owner: AtomicPtr::new(ptr::null_mut()),
            handover: Mutex::new(0),
            value: UnsafeCell::new(value),
        }
    }

    pub fn take_handovers(&self) -> u32 {
        std::mem::take(&mut lock(&self.handover))
    }

    /// Runs `work` on the value. `work` must not enter any `Biased`: that would never return.
    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        // The fast and slow paths share one call of `work`, so that it is inlined.
        let _held = self.enter_as_owner().ok_or_else(|| self.take_over());
        // SAFETY: this thread has the bias and is marked busy, or else no thread has it and this one
        // holds the mutex. Either way any other waits.
        work(unsafe { &mut *self.value.get() })
    }

    /// Like [`Biased::with`], but only if this thread has the bias, so that it calls nothing.
    #[inline(always)]
    pub fn try_with<R>(&self, work: impl FnOnce(&mut T) -> R) -> Option<R> {
        let _busy = self.enter_as_owner()?;
        // SAFETY: as in `with`.
        Some(work(unsafe { &mut *self.value.get() }))
    }

    #[inline(always)]
    fn enter_as_owner(&self) -> Option<BusyGuard<'static>> {
        let owner = self.owner.load(Ordering::Acquire);
        // SAFETY: the pointer is null or a flag, and flags are never freed.
        let flag = unsafe { owner.as_ref() }?;
        let thread = ThreadId::current();
        if flag.idle.load(Ordering::Relaxed) != thread.0 {
            return None;
        }
        flag.idle.store(0, Ordering::Relaxed);
        let busy = BusyGuard(flag, thread);
        // Pairs with the process fence: the revoker sees the flag, or this thread sees no bias.
        compiler_fence(Ordering::SeqCst);
        (self.owner.load(Ordering::Acquire) == owner).then_some(busy)
    }

    #[cold]
    #[inline(never)]
    fn take_over(&self) -> TakeoverGuard<'_> {
        let mut handovers = lock(&self.handover);
        let fence = ProcessFence::get();
        // SAFETY: as in `enter_as_owner`.
        let former = unsafe { self.owner.swap(ptr::null_mut(), Ordering::SeqCst).as_ref() };
        if let (Some(former), Some(fence)) = (former, fence) {
            *handovers = handovers.saturating_add(1);
            fence.run();
            while former.idle.load(Ordering::Acquire) == 0 {
                std::thread::yield_now();
            }
        }
        TakeoverGuard { owner: &self.owner, _handovers: handovers }
    }
}

#[cfg(test)]
mod tests {
    use std::{hint::black_box, sync::Barrier};

    use super::*;

    #[test]
    fn each_of_many_threads_keeps_a_flag_of_its_own() {
        let all_live = Barrier::new(100);
        std::thread::scope(|scope| {
            for _ in 0..100 {
                scope.spawn(|| {
                    let flag = own_flag();
                    all_live.wait();
                    assert!(flag.thread == ThreadId::current() && ptr::eq(flag, own_flag()));
                });
            }
        });
    }

    #[test]
    fn threads_that_fight_over_it_lose_no_update() {
        let counter = Biased::new(0_u64);
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for _ in 0..1_000_000 {
                        counter.with(|count| *count = black_box(*count) + 1);
                    }
                });
            }
        });
        assert_eq!(counter.with(|count| *count), 4_000_000);
    }
}
