//! Thread identity, locks and fences.
//!
//! kakan avoids `std::thread::current` and thread-locals with destructors: either pins the
//! library in memory, or crashes a host thread that exits after the library was unloaded.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Differs between any two threads that are alive at once. It is never zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadId(pub(super) usize);

impl ThreadId {
    #[inline(always)]
    pub fn current() -> Self {
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        {
            // In a shared library, a thread-local costs a call into the dynamic loader.
            let block: usize;
            // SAFETY: the System V ABI keeps the thread control block's own address at `fs:0`.
            unsafe {
                std::arch::asm!(
                    "mov {}, fs:0", out(reg) block,
                    options(nostack, readonly, preserves_flags, pure),
                );
            }
            Self(block)
        }
        #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
        {
            thread_local!(static MARK: u8 = const { 0 });
            MARK.with(|mark| Self(std::ptr::from_ref(mark).addr()))
        }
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
        #[link(name = "kernel32")]
        unsafe extern "system" {
            safe fn FlushProcessWriteBuffers();
        }
        FlushProcessWriteBuffers();
    }
}
