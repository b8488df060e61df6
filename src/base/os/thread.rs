//! Thread identity, locks and fences.
//!
//! kakan avoids `std::thread::current` and thread-locals with destructors: either pins the
//! library in memory, or crashes a host thread that exits after the library was unloaded. The GL backend has
//! the one exception.

use std::{
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

/// Differs between any two threads that are alive at once. It is never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadId(pub(super) usize);

impl ThreadId {
    #[inline(always)]
    pub fn current() -> Self {
        #[cfg(any(
            target_arch = "x86_64",
            target_arch = "x86",
            all(unix, target_arch = "aarch64")
        ))]
        {
            // In a shared library, a thread-local costs a call into the system.
            let block: usize;
            // SAFETY: each system's ABI keeps the address of the thread's own block there.
            unsafe {
                std::arch::asm!(
                    #[cfg(all(unix, target_arch = "x86_64"))] "mov {}, fs:0",
                    #[cfg(all(unix, target_arch = "x86"))] "mov {}, gs:0",
                    #[cfg(target_arch = "aarch64")] "mrs {}, tpidr_el0",
                    #[cfg(all(windows, target_arch = "x86_64"))] "mov {}, gs:0x30",
                    #[cfg(all(windows, target_arch = "x86"))] "mov {}, fs:0x18",
                    out(reg) block,
                    options(nostack, readonly, preserves_flags, pure),
                );
            }
            Self(block)
        }
        #[cfg(not(any(
            target_arch = "x86_64",
            target_arch = "x86",
            all(unix, target_arch = "aarch64")
        )))]
        {
            thread_local!(static MARK: u8 = const { 0 });
            MARK.with(|mark| Self(std::ptr::from_ref(mark).addr()))
        }
    }
}

/// Like a condition variable, but for a waiter whose lock the notifier does not take.
#[derive(Default)]
pub struct Signal {
    count: Mutex<u64>,
    changed: Condvar,
}

impl Signal {
    /// Read the count before testing the condition, and pass it to [`Signal::wait`].
    pub fn count(&self) -> u64 {
        *lock(&self.count)
    }

    pub fn notify(&self) {
        *lock(&self.count) += 1;
        self.changed.notify_all();
    }

    /// Returns once the count is no longer `seen`, or the time is up.
    pub fn wait(&self, seen: u64, timeout: Duration) {
        drop(self.changed.wait_timeout_while(lock(&self.count), timeout, |count| *count == seen));
    }
}

/// Locks `mutex` even after a panic. The context has then failed, but must still be destroyed.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A memory fence on every running thread of the process, so that they need none of their own.
#[derive(Clone, Copy)]
pub struct ProcessFence(());

#[cfg(target_os = "linux")]
impl ProcessFence {
    /// `None` where the kernel is too old, or a sandbox forbids the call.
    pub fn get() -> Option<Self> {
        static REGISTERED: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
        let register = || Self::membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
        REGISTERED.get_or_init(register).then_some(Self(()))
    }

    pub fn run(self) {
        assert!(Self::membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED), "membarrier failed");
    }

    fn membarrier(command: libc::c_int) -> bool {
        // SAFETY: the call takes no pointers.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
    }
}

#[cfg(windows)]
impl ProcessFence {
    pub fn get() -> Option<Self> {
        Some(Self(()))
    }

    pub fn run(self) {
        // SAFETY: it takes no arguments.
        unsafe { windows_sys::Win32::System::Threading::FlushProcessWriteBuffers() };
    }
}
