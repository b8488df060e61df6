//! What the runtime and the balancer tell each other.

use serde::{Deserialize, Serialize};

use super::estimate::plausible;
use crate::os::window::Feedback;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Whether the driver claims to wait for the display. The claim is checked.
    pub vsync: bool,
    /// Frames a second where no display sets the pace, from 1 to 1000.
    pub cap: f64,
    /// The refresh rate in Hz, as the window system has it. A change has the display measured
    /// again, which is the only way to notice a move to an exact multiple of the old rate.
    pub refresh_hint: Option<f64>,
    #[serde(skip)]
    pub feedback: Feedback,
    /// Whether a frame may be started before the last is seen, where that raises the rate.
    #[serde(default)]
    pub may_overlap: bool,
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
        feedback: Feedback::None,
        may_overlap: true,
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
    /// The display is being measured, for 28 frames or more. Predictions are guesses, and do not count as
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
    /// When the turn starts. Never in the past.
    pub wake: f64,
    /// Whether the turn before has woken logic for this one.
    pub is_logic_awake: bool,
    /// When logic is told that the frame will be seen.
    pub promised: f64,
    /// When the frame will be seen. That is later than was promised if the turn before has run late.
    pub display: f64,
    /// When the GPU must have finished it.
    pub deadline: f64,
    /// The time from this frame to the next: several refreshes, if mandatory work needs them.
    pub period: f64,
    /// An estimate of when logic is woken next.
    pub next_wake: f64,
    /// How long the turn is likely to wait for logic.
    pub logic: f64,
    /// The factor for the width and height of the targets that scale.
    pub scale: f32,
    /// How to learn when the frame is seen. That is `None` while the driver's word is in doubt.
    pub feedback: Feedback,
    pub pace: Pace,
}

/// The times of one turn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Measured {
    /// When logic was woken, and when it submitted the frame.
    pub woke: f64,
    pub arrived: f64,
    /// When the turn started, and when it took the frame.
    pub started: f64,
    pub taken: f64,
    pub mandatory_end: f64,
    pub optional_end: f64,
    /// Around the planning and the commands.
    pub execute_start: f64,
    pub execute_end: f64,
    /// When the GPU had finished.
    pub done: f64,
    /// When the present began, or the host's swap could.
    pub presented: f64,
    /// How long the GPU worked on this same frame.
    pub gpu: Option<f64>,
    pub has_scaled_targets: bool,
    /// The turn showed an old frame or the blue screen. Only `presented` is read.
    pub is_replay: bool,
    /// The frame compiled a shader, and so says nothing about the cost of the next.
    pub is_hitch: bool,
}

impl Measured {
    pub(super) fn gpu_time(&self) -> f64 {
        self.gpu.and_then(plausible).unwrap_or(0.0)
    }
}

/// How to present a frame that the GPU has finished.
#[derive(Clone, Copy)]
pub struct Presenting {
    /// Any sooner, the frame would be seen before its time.
    pub time: f64,
    /// Whether to wait first until the frame before is seen, if that is still to be done.
    pub follows_sighting: bool,
}

/// When a frame was seen, as far as that is known.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub time: f64,
    /// Whether that is later than logic was told.
    pub is_missed: bool,
}
