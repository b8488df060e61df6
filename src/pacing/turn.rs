//! What the runtime and the balancer tell each other.

use serde::{Deserialize, Serialize};

use super::{MS, estimate::plausible};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Whether the driver claims to wait for the display. The claim is checked.
    pub vsync: bool,
    /// Frames a second where no display sets the pace, from 1 to 1000.
    pub cap: f64,
    /// The refresh rate in Hz, as the window system has it. A change has the display measured
    /// again, which is the only way to notice a move to an exact multiple of the old rate.
    pub refresh_hint: Option<f64>,
    /// Whether a frame may tear now and then, to measure its cost where there is no GPU timer.
    pub may_probe: bool,
    /// The lowest scale that dynamic resolution may choose, from 0.1 to 1.
    pub least_scale: f32,
    /// Without balancing, frames are still predicted and capped, but never skip, scale or start late.
    pub is_balancing: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl Settings {
    pub const DEFAULT: Self = Self {
        vsync: true,
        cap: 60.0,
        refresh_hint: None,
        may_probe: false,
        least_scale: 0.5,
        is_balancing: true,
    };

    /// Clamps each number to its range. One that is not positive gets its default.
    pub(super) fn checked(self) -> Self {
        let default = Self::default();
        let rate = |hz: f64| (hz > 0.0).then(|| hz.clamp(1.0, 1e3));
        let least_scale = (self.least_scale > 0.0).then(|| self.least_scale.clamp(0.1, 1.0));
        Self {
            cap: rate(self.cap).unwrap_or(default.cap),
            refresh_hint: self.refresh_hint.and_then(rate),
            least_scale: least_scale.unwrap_or(default.least_scale),
            ..self
        }
    }
}

/// What decides when a frame is seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pace {
    /// The display is being measured, for 28 frames. Predictions are guesses, and do not count as
    /// deadlines.
    #[default]
    Unknown,
    /// The next vblank.
    Fixed,
    /// Variable refresh: the frame's end, but no sooner than a least period after the last one.
    Variable,
    /// Nothing but the frame cap.
    Capped,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Turn {
    /// When to wake logic. Never in the past.
    pub wake: f64,
    /// When the frame will be seen.
    pub display: f64,
    /// The time from this frame to the next: several refreshes, if mandatory work needs them.
    pub period: f64,
    /// An estimate of the next turn's `wake`.
    pub next_wake: f64,
    /// How long logic has lately taken from wake-up to submit.
    pub logic: f64,
    /// The factor for the width and height of the targets that scale.
    pub scale: f32,
    /// Whether to present this frame without vsync.
    pub probe: bool,
    pub pace: Pace,
}

/// The times of one turn, in the order in which they come.
#[derive(Clone, Copy, Debug, Default)]
pub struct Measured {
    pub woke: f64,
    pub arrived: f64,
    pub mandatory_end: f64,
    pub optional_end: f64,
    pub execute_start: f64,
    /// When present returned.
    pub execute_end: f64,
    /// When the wait for the frame returned.
    pub synced: f64,
    /// How long the GPU worked on this same frame.
    pub gpu: Option<f64>,
    pub has_scaled_targets: bool,
    /// The turn showed an old frame or the blue screen. Only `execute_start` and `synced` are read.
    pub is_replay: bool,
    /// The frame compiled a shader, and so says nothing about the cost of the next.
    pub is_hitch: bool,
}

impl Measured {
    /// Whether the wait returned at once. If so, the time in present may have been a wait for the
    /// display, and not work.
    pub(super) fn synced_at_once(&self) -> bool {
        self.synced - self.execute_end < 0.3 * MS
    }

    /// Some drivers report zero when their timer has failed.
    pub(super) fn gpu_time(&self) -> Option<f64> {
        self.gpu.and_then(plausible).filter(|&gpu| gpu > 0.0)
    }
}
