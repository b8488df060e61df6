//! What kakan needs of the processor and the operating system.

pub mod biased;
pub mod cache_file;
pub mod callback;
pub mod clock;
pub mod file;
pub mod float;
pub mod heap;
pub mod loan;
pub mod module;
pub mod prefetch;
pub mod thread;
pub mod watch;
pub mod wayland;
#[cfg(windows)]
pub mod win32;
pub mod window;
#[cfg(unix)]
pub mod x11;
