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
