//! The *lead*: how long before a vblank a frame must be presented to be seen then.
//!
//! A compositor takes its frames some milliseconds early, and a host that swaps may draw more first. No
//! system says how much that comes to. But a frame that waited for so long shows that the lead is no more than
//! that, and one that let a vblank pass shows that it is more than the time to that one.

use super::MS;

/// The shortest wait among a survey's frames is up to about this much more than the lead.
const SURVEY_GAP: f64 = 1.5 * MS;
/// So many of the last 32 frames must miss before the lead is raised. Fewer may be the system's hiccups.
const SIGNIFICANT_MISSES: u32 = 3;
/// How far the lead is put above a time that was too short.
const STEP: f64 = MS;
/// The least and the most frames between two trials of a shorter lead. Each may cost a deadline.
const TRIAL_INTERVAL: (u32, u32) = (30, 7680);
/// A trial has succeeded after so many frames with no miss.
const TRIAL_FRAMES: u32 = 30;

pub struct Lead {
    believed: f64,
    surveyed: f64,
    /// The shortest wait that a frame has had.
    at_most: f64,
    /// A bit for each of the last frames: whether it missed though it was presented in time.
    misses: u32,
    since_change: u32,
    trial_interval: u32,
    is_on_trial: bool,
}

/// How one frame fared on a display with a fixed refresh.
pub struct Attempt {
    /// The time from its present until it was seen.
    pub wait: f64,
    pub period: f64,
    /// Whether it let a free vblank pass that it was meant for.
    pub has_missed: bool,
    /// Whether the frames come at less than the display's rate.
    pub is_slow: bool,
}

impl Lead {
    pub fn new(shortest_wait: f64) -> Self {
        let believed = (shortest_wait - SURVEY_GAP).max(0.0);
        Self {
            believed,
            surveyed: shortest_wait,
            at_most: shortest_wait,
            misses: 0,
            since_change: 0,
            trial_interval: TRIAL_INTERVAL.0,
            is_on_trial: false,
        }
    }

    pub fn seconds(&self) -> f64 {
        self.believed
    }

    /// How much it has grown since the survey.
    pub fn growth(&self) -> f64 {
        self.believed - self.surveyed
    }

    pub fn learn(&mut self, Attempt { wait, period, has_missed, is_slow }: Attempt) {
        let too_short = wait - period;
        let is_surprise = has_missed && too_short >= self.believed;
        self.misses = self.misses << 1 | u32::from(is_surprise);
        self.since_change = self.since_change.saturating_add(1);
        self.is_on_trial &= self.since_change < TRIAL_FRAMES;
        // A miss needs no second to bear it out if no frame has ever been in time with as little.
        let is_plausible = self.is_on_trial || too_short < self.at_most;
        if is_surprise && (is_plausible || self.misses.count_ones() >= SIGNIFICANT_MISSES) {
            self.raise(too_short, period);
        } else if self.since_change > self.trial_interval && self.is_in_doubt(is_slow) {
            self.is_on_trial = true;
            self.change_to(self.believed - (self.believed / 4.0).max(STEP));
        }
        self.at_most = self.at_most.min(wait.max(0.0));
        self.believed = self.believed.min(self.at_most);
    }

    /// Frames that come in time never show that the lead has become shorter. A trial does, and is worth its
    /// risk if the lead may have come from hiccups, or may be what holds the rate down.
    fn is_in_doubt(&self, is_slow: bool) -> bool {
        self.growth() > STEP || (is_slow && self.believed > 2.0 * STEP)
    }

    fn raise(&mut self, too_short: f64, period: f64) {
        if too_short >= self.at_most {
            self.at_most = f64::INFINITY;
        }
        if std::mem::take(&mut self.is_on_trial) {
            self.trial_interval = (4 * self.trial_interval).min(TRIAL_INTERVAL.1);
        }
        self.change_to((too_short + STEP).min(2.0 * period));
    }

    fn change_to(&mut self, seconds: f64) {
        self.believed = seconds.max(0.0);
        self.misses = 0;
        self.since_change = 0;
    }
}
