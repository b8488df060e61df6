//! The floating-point guard.
//!
//! Free Pascal and Delphi unmask floating-point exceptions. Drivers, and Rust on `0.0 / 0.0` or
//! even `1e20 as i32`, would then trap. Threads that a driver starts inherit the control words.
//!
//! Few ARM processors trap. There Free Pascal looks at the status flags after its own arithmetic, and would
//! raise an exception for any that kakan had left set.

/// Runs `work` in the default floating-point environment, then gives the host its own back.
pub fn guarded<R>(work: impl FnOnce() -> R) -> R {
    run_with(ControlWords::DEFAULT, work)
}

/// This thread's floating-point control words, for [`with_control_words`].
pub fn control_words() -> u64 {
    ControlWords::current().to_bits()
}

/// Runs the host's code with the host's control words, from inside the guard.
pub fn with_control_words<R>(words: u64, work: impl FnOnce() -> R) -> R {
    run_with(ControlWords::from_bits(words), work)
}

/// Like [`guarded`], for work that runs no code of a driver's or of the host's. Here neither Rust
/// nor the C library's `f32` and `f64` functions use the x87, so that is left alone. MXCSR is
/// written only if it must be, since reading it costs far less.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[inline(always)]
pub fn arithmetic<R>(work: impl FnOnce() -> R) -> R {
    /// MXCSR's exception flags, which change no result and never trap.
    const FLAGS: u32 = 0x3F;

    #[inline(always)]
    fn read() -> u32 {
        let mut mxcsr = 0;
        // SAFETY: the instruction stores 4 bytes.
        unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut mxcsr, options(nostack)) };
        mxcsr
    }

    fn write(mxcsr: u32) {
        // SAFETY: as in `ControlWords::install`.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const mxcsr, options(nostack)) };
    }

    struct Restore(u32);
    impl Drop for Restore {
        #[inline(always)]
        fn drop(&mut self) {
            if read() != self.0 {
                write(self.0);
            }
        }
    }

    let before = Restore(read());
    if before.0 & !FLAGS != ControlWords::DEFAULT.mxcsr {
        write(ControlWords::DEFAULT.mxcsr | before.0 & FLAGS);
    }
    call_not_inlined(work)
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
#[inline(always)]
pub fn arithmetic<R>(work: impl FnOnce() -> R) -> R {
    guarded(work)
}

/// The compiler moves arithmetic across `asm!` freely, but not out of a real call.
#[inline(never)]
fn call_not_inlined<R>(work: impl FnOnce() -> R) -> R {
    work()
}

fn run_with<R>(words: ControlWords, work: impl FnOnce() -> R) -> R {
    struct Restore(ControlWords);
    impl Drop for Restore {
        fn drop(&mut self) {
            self.0.install();
        }
    }

    let _before = Restore(ControlWords::current());
    words.install();
    call_not_inlined(work)
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
#[derive(Clone, Copy, Debug, PartialEq)]
struct ControlWords {
    mxcsr: u32,
    x87: u16,
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
impl ControlWords {
    const DEFAULT: Self = Self { mxcsr: 0x1F80, x87: if cfg!(windows) { 0x027F } else { 0x037F } };

    fn to_bits(self) -> u64 {
        u64::from(self.x87) << 32 | u64::from(self.mxcsr)
    }

    fn from_bits(bits: u64) -> Self {
        Self { mxcsr: bits as u32, x87: (bits >> 32) as u16 }
    }

    fn current() -> Self {
        let mut words = Self::DEFAULT;
        // SAFETY: the instructions store 4 and 2 bytes, into fields of those sizes.
        unsafe {
            std::arch::asm!(
                "stmxcsr [{}]", "fnstcw [{}]",
                in(reg) &raw mut words.mxcsr, in(reg) &raw mut words.x87,
                options(nostack),
            );
        }
        words
    }

    fn install(self) {
        // SAFETY: the words are the defaults or were read from this processor, and no arithmetic
        // of kakan's runs under the host's. `fnclex` drops the x87 faults that were masked, which
        // would otherwise trap in the host once `fldcw` unmasks them.
        unsafe {
            std::arch::asm!(
                "fnclex", "ldmxcsr [{}]", "fldcw [{}]",
                in(reg) &raw const self.mxcsr, in(reg) &raw const self.x87,
                options(nostack),
            );
        }
    }
}

#[cfg(target_arch = "aarch64")]
#[derive(Clone, Copy, Debug, PartialEq)]
struct ControlWords {
    fpcr: u64,
    fpsr: u64,
}

#[cfg(target_arch = "aarch64")]
impl ControlWords {
    const DEFAULT: Self = Self { fpcr: 0, fpsr: 0 };

    fn to_bits(self) -> u64 {
        self.fpcr
    }

    fn from_bits(bits: u64) -> Self {
        Self { fpcr: bits, fpsr: 0 }
    }

    fn current() -> Self {
        let mut words = Self::DEFAULT;
        // SAFETY: reading them has no effect.
        unsafe {
            std::arch::asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) words.fpcr, out(reg) words.fpsr, options(nostack));
        }
        words
    }

    fn install(self) {
        // SAFETY: the words are the defaults or were read from this processor.
        unsafe {
            // A write of FPCR stalls many processors.
            if Self::current().fpcr != self.fpcr {
                std::arch::asm!("msr fpcr, {}", in(reg) self.fpcr, options(nostack));
            }
            std::arch::asm!("msr fpsr, {}", in(reg) self.fpsr, options(nostack));
        }
    }
}

#[cfg(all(test, target_arch = "aarch64"))]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn the_hosts_mode_does_not_count_inside_and_no_flag_comes_out() {
        const FLUSH_TO_ZERO: u64 = 1 << 24;
        const INEXACT: u64 = 1 << 4;
        let host = ControlWords { fpcr: FLUSH_TO_ZERO, fpsr: INEXACT };
        host.install();
        let (tiny, nan) = guarded(|| {
            let tiny = black_box(f32::MIN_POSITIVE) / black_box(2.0);
            (tiny.to_bits(), (black_box(0.0_f32) / black_box(0.0)).to_bits())
        });
        let after = ControlWords::current();
        ControlWords::DEFAULT.install();
        assert!(tiny != 0 && f32::from_bits(nan).is_nan());
        assert_eq!(after, host);
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use std::{arch::asm, hint::black_box};

    use super::*;

    #[test]
    fn faults_are_masked_inside_and_the_hosts_words_come_back() {
        let pascal = ControlWords { mxcsr: 0x1900, x87: 0x1372 };
        pascal.install();
        let is_nan = guarded(|| (black_box(0.0_f32) / black_box(0.0)).is_nan());
        let after = ControlWords::current();
        ControlWords::DEFAULT.install();
        assert!(is_nan);
        assert_eq!(after, pascal);
    }

    #[test]
    fn no_flag_that_was_raised_inside_reaches_the_host() {
        for host in [ControlWords::DEFAULT, ControlWords { mxcsr: 0x1900, x87: 0x1372 }] {
            let status: u16;
            host.install();
            arithmetic(|| {
                black_box((black_box(0.0_f32) / black_box(0.0), black_box(1e30_f32).sin()))
            });
            // SAFETY: it divides 0 by 0 while that is masked, and leaves the x87 stack empty.
            guarded(|| unsafe { asm!("fldz", "fdiv st, st(0)", "fstp st(0)", clobber_abi("C")) });
            // SAFETY: reading the x87 status word has no effect.
            unsafe { asm!("fnstsw ax", out("ax") status) };
            let after = ControlWords::current();
            ControlWords::DEFAULT.install();
            assert_eq!((after, status & 0xFF), (host, 0));
        }
    }
}
