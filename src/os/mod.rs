//! What kakan needs of the processor and the operating system.

pub mod biased;
pub mod cache;
pub mod callback;
pub mod checked;
pub mod clock;
pub mod file;
pub mod float;
pub mod heap;
pub mod module;
pub mod thread;
pub mod watch;
pub mod wayland;
pub mod window;
pub mod x11;
