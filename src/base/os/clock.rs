//! The monotonic clock. It is the system's, so every build of kakan in a process reads the same.

use std::time::Duration;

/// How late a timed wait for a signal may end, even with a [`FineTimer`]. `thread::sleep` is exact.
pub const WAIT_RESOLUTION: Duration = Duration::from_millis(if cfg!(windows) { 2 } else { 0 });

/// While a `FineTimer` exists, Windows ends timed waits each millisecond, and not 64 times a second.
pub struct FineTimer(());

impl FineTimer {
    pub fn start() -> Self {
        #[cfg(windows)]
        // SAFETY: it takes no pointer.
        unsafe {
            windows_sys::Win32::Media::timeBeginPeriod(1)
        };
        Self(())
    }
}

#[cfg(windows)]
impl Drop for FineTimer {
    fn drop(&mut self) {
        // SAFETY: it takes no pointer.
        unsafe { windows_sys::Win32::Media::timeEndPeriod(1) };
    }
}

#[cfg(windows)]
pub fn nanoseconds() -> u64 {
    use windows_sys::Win32::System::Performance::*;
    let mut ticks = 0;
    let mut rate = 1;
    // SAFETY: both are valid to write to.
    unsafe {
        QueryPerformanceCounter(&mut ticks);
        QueryPerformanceFrequency(&mut rate);
    }
    (ticks as u128 * 1_000_000_000 / rate as u128) as u64
}

#[cfg(unix)]
pub fn nanoseconds() -> u64 {
    read(libc::CLOCK_MONOTONIC).unwrap_or(0)
}

#[cfg(unix)]
fn read(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the record is valid to write to.
    let is_read = unsafe { libc::clock_gettime(clock, &mut time) } == 0;
    is_read.then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

/// The seconds to add to a time of the POSIX clock with this number, to get one of this clock.
#[cfg(unix)]
pub fn offset_from(clock: u32) -> Option<f64> {
    Some(seconds() - read(clock.cast_signed())? as f64 / 1e9)
}

#[cfg(windows)]
pub fn offset_from(_: u32) -> Option<f64> {
    None
}

pub fn seconds() -> f64 {
    nanoseconds() as f64 / 1e9
}

pub fn to_nanoseconds(seconds: f64) -> u64 {
    (seconds * 1e9) as u64
}

/// How long it is until the clock reads `seconds`, or zero if that time has passed.
pub fn until(seconds: f64) -> Duration {
    Duration::try_from_secs_f64((seconds - self::seconds()).max(0.0)).unwrap_or(Duration::MAX)
}
