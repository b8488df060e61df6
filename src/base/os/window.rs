//! The host's windows, as the graphics APIs want them.

use serde::{Deserialize, Serialize};

/// Pointers are kept as addresses: kakan only hands them on to a driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Window {
    X11 {
        display: usize,
        window: u64,
    },
    Wayland {
        display: usize,
        surface: usize,
    },
    Win32 {
        window: usize,
    },
    /// A framebuffer of the host's GL context.
    GlFramebuffer(u32),
}

/// How kakan can learn when a window's frame is seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Feedback {
    /// Only from how long a present, and a wait for the GPU after it, block.
    #[default]
    None,
    /// From a wait that ends when the frame is seen. Some drivers wait for the wrong monitor.
    Wait,
    /// The compositor gives the time.
    Timestamps,
}

/// One of a window's last two presents.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Present {
    Last,
    BeforeLast,
}

/// What became of a frame that was presented.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sighting {
    /// It was seen at this time, in seconds.
    At(f64),
    /// It was seen before anyone waited for that.
    Unwatched,
    /// The window takes no frames.
    Hidden,
    /// The window took the frame, but the wait for it had no end.
    TimedOut,
}
