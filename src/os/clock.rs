//! The monotonic clock. It is the system's, so every build of kakan in a process reads the same.

pub fn nanoseconds() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the record is valid to write to.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn seconds() -> f64 {
    nanoseconds() as f64 / 1e9
}

pub fn to_nanoseconds(seconds: f64) -> u64 {
    (seconds * 1e9) as u64
}

/// Zero if that time has passed.
pub fn until(seconds: f64) -> std::time::Duration {
    std::time::Duration::try_from_secs_f64((seconds - self::seconds()).max(0.0))
        .unwrap_or(std::time::Duration::MAX)
}
