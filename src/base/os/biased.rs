//! A lock that costs the thread which used it last two plain stores.
//!
//! Recording may take no lock and no atomic read-modify-write, yet a host that shares a recorder
//! between threads, or destroys it in mid-call, must not corrupt memory. So the lock is *biased*
//! to one thread, which only marks itself busy. Any other thread takes a real mutex, revokes the
//! bias with a process-wide fence (a few microseconds), and waits for the mark to clear.

use std::{
    cell::UnsafeCell,
    ptr,
    sync::{
        Mutex, MutexGuard, OnceLock,
        atomic::{AtomicPtr, AtomicUsize, Ordering, compiler_fence},
    },
};

use super::thread::{ProcessFence, ThreadId, lock};

/// One thread's mark. It is the thread's rather than the lock's, so that a former owner which
/// finds its bias gone cannot clear the mark of the new one.
#[repr(align(64))]
struct Seat {
    thread: ThreadId,
    /// The thread's id, or 0 while it is busy: so one comparison checks both.
    idle: AtomicUsize,
}

/// Seats are never freed. The system reuses thread ids, and their seats with them.
fn own_seat() -> &'static Seat {
    /// Unlike the rest, these go with the library when it is unloaded.
    static FIRST: [OnceLock<Seat>; 64] = [const { OnceLock::new() }; _];
    static REST: Mutex<Vec<&'static Seat>> = Mutex::new(Vec::new());
    let thread = ThreadId::current();
    let new = || Seat { thread, idle: AtomicUsize::new(thread.0) };
    let mut first = FIRST.iter().map(|place| place.get_or_init(new));
    if let Some(seat) = first.find(|seat| seat.thread == thread) {
        return seat;
    }
    let mut seats = lock(&REST);
    seats.iter().copied().find(|seat| seat.thread == thread).unwrap_or_else(|| {
        let seat = Box::leak(Box::new(new()));
        seats.push(seat);
        seat
    })
}

pub struct Biased<T> {
    owner: AtomicPtr<Seat>,
    /// It counts the changes of thread.
    handover: Mutex<u32>,
    value: UnsafeCell<T>,
}

// SAFETY: `with` lets one thread at a time reach the value.
unsafe impl<T: Send> Sync for Biased<T> {}

/// Clears the mark, also when the work panics.
struct Busy<'a>(&'a Seat, ThreadId);

impl Drop for Busy<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.idle.store(self.1.0, Ordering::Release);
    }
}

/// Holds the mutex, and on leaving gives the bias to this thread.
struct Taken<'a> {
    owner: &'a AtomicPtr<Seat>,
    _handovers: MutexGuard<'a, u32>,
}

impl Drop for Taken<'_> {
    #[cold]
    fn drop(&mut self) {
        // Without the fence a bias could never be revoked, so every call takes the mutex.
        if ProcessFence::get().is_some() {
            self.owner.store(ptr::from_ref(own_seat()).cast_mut(), Ordering::Release);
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

    /// Runs `work` on the value. It must not enter any `Biased`: that would never return.
    #[inline(always)]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        // One call of `work` for both ways, so that it is inlined.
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
    fn enter_as_owner(&self) -> Option<Busy<'static>> {
        let owner = self.owner.load(Ordering::Acquire);
        // SAFETY: the pointer is null or a seat, and seats are never freed.
        let seat = unsafe { owner.as_ref() }?;
        let thread = ThreadId::current();
        if seat.idle.load(Ordering::Relaxed) != thread.0 {
            return None;
        }
        seat.idle.store(0, Ordering::Relaxed);
        let busy = Busy(seat, thread);
        // Pairs with the process fence: the revoker sees the mark, or this thread sees no bias.
        compiler_fence(Ordering::SeqCst);
        (self.owner.load(Ordering::Acquire) == owner).then_some(busy)
    }

    #[cold]
    #[inline(never)]
    fn take_over(&self) -> Taken<'_> {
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
        Taken { owner: &self.owner, _handovers: handovers }
    }
}

#[cfg(test)]
mod tests {
    use std::{hint::black_box, sync::Barrier};

    use super::*;

    #[test]
    fn each_of_many_threads_keeps_a_seat_of_its_own() {
        let all_live = Barrier::new(100);
        std::thread::scope(|scope| {
            for _ in 0..100 {
                scope.spawn(|| {
                    let seat = own_seat();
                    all_live.wait();
                    assert!(seat.thread == ThreadId::current() && ptr::eq(seat, own_seat()));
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
