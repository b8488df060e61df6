//! Follows the display's period, phase and lead, and notices when it has become another display.

use super::{
    MS, Pace, STALL, Settings, Turn,
    estimate::Estimate,
    lead::{Attempt, Lead},
    survey::{SHORTEST_PERIOD, Survey, SurveyResult},
};
use crate::os::window::Feedback;

/// How late a frame may be on a display that shows it as soon as it is done.
const GRACE: f64 = MS;
/// A frame that takes this much longer to be seen than the survey's did has waited for something.
const WAITED: f64 = 1.5 * MS;
/// How many frames a swapchain may hold that are not yet on screen.
const QUEUED_FRAMES: f64 = 2.0;
/// So many of the last 16 frames must contradict a survey before there is another.
const MISMATCHES: u32 = 6;

pub struct Display {
    pace: Pace,
    period: f64,
    /// When the last frame was shown, without the jitter.
    shown: f64,
    /// False while the window is hidden, after which the vblanks may lie elsewhere.
    has_phase: bool,
    claims_vsync: bool,
    cap_period: f64,
    offered_feedback: Feedback,
    /// The lead at a fixed refresh, and at any other.
    fixed_lead: Lead,
    handover: Estimate,
    /// How far the latest frames have run ahead of a variable refresh's least period.
    gained: f64,
    survey: Survey,
    last_survey: Option<SurveyResult>,
    /// How many frames the period and phase are fitted to.
    fitted_frames: f64,
    /// A bit for each of the last frames: whether it contradicted the last survey.
    mismatches: u16,
    /// How many frames in a row were much faster than those of the last survey.
    faster_frames: u32,
    since_survey: u32,
    /// How many frames must pass between two surveys. Surveys cause judder, so this grows while they find
    /// nothing new.
    survey_cooldown: u32,
}

impl Display {
    pub fn new(settings: &Settings) -> Self {
        let hint = settings.refresh_hint.filter(|_| settings.vsync);
        Self {
            pace: if settings.vsync { Pace::Unknown } else { Pace::Capped },
            period: 1.0 / hint.unwrap_or(settings.cap),
            shown: f64::NEG_INFINITY,
            has_phase: true,
            claims_vsync: settings.vsync,
            cap_period: 1.0 / settings.cap,
            offered_feedback: settings.feedback,
            fixed_lead: Lead::new(0.0),
            handover: Estimate::default(),
            gained: 0.0,
            survey: Survey::new(settings.feedback),
            last_survey: None,
            fitted_frames: 0.0,
            mismatches: 0,
            faster_frames: 0,
            since_survey: 0,
            survey_cooldown: 0,
        }
    }

    pub fn pace(&self) -> Pace {
        self.pace
    }

    /// The least time between two frames.
    pub fn period(&self) -> f64 {
        self.period
    }

    /// How long before it is to be seen a frame must be presented.
    pub fn lead(&self) -> f64 {
        match self.pace {
            Pace::Unknown => 0.0,
            Pace::Fixed => self.fixed_lead.seconds(),
            Pace::Variable | Pace::Capped => self.handover.level(),
        }
    }

    /// How much longer than [`Display::lead`] a present may take, where it does not wait for a vblank.
    pub fn lead_margin(&self) -> f64 {
        if self.pace == Pace::Capped && !self.claims_vsync { self.handover.margin() } else { 0.0 }
    }

    /// How to learn when the next frame is seen.
    pub fn feedback(&self) -> Feedback {
        match (self.pace, &self.last_survey) {
            (Pace::Unknown, _) => self.survey.feedback(),
            (_, last) => last.as_ref().map_or(Feedback::None, |last| last.feedback),
        }
    }

    /// How long a survey wants this frame held back.
    pub fn hold(&self) -> f64 {
        self.survey.hold()
    }

    /// When the last frame was seen.
    pub fn shown(&self) -> f64 {
        self.shown
    }

    /// When a frame is seen that follows one at `last` by `period` or more, and could be seen at `ready`.
    pub fn predict(&self, last: f64, period: f64, ready: f64) -> f64 {
        let due = last + period;
        match self.pace {
            _ if !due.is_finite() => ready + period,
            Pace::Unknown | Pace::Variable => due.max(ready),
            Pace::Fixed | Pace::Capped => {
                due + ((ready - due) / self.period).ceil().max(0.0) * self.period
            }
        }
    }

    /// Whether a frame that was seen at `time` came after the `promised` one.
    pub fn is_late(&self, promised: f64, time: f64) -> bool {
        let allowed = match self.pace {
            Pace::Unknown => return false,
            Pace::Fixed => self.period / 2.0,
            _ if self.claims_vsync => GRACE,
            _ => 0.0,
        };
        time > promised + allowed
    }

    /// Takes note of a frame that was seen at about this time, which teaches nothing.
    pub fn assume(&mut self, time: f64) {
        if self.pace == Pace::Unknown {
            self.survey.restart_stage();
        }
        self.shown = time;
    }

    /// Takes note of a frame that nobody saw.
    pub fn observe_hidden(&mut self, now: f64) {
        self.assume(now);
        self.has_phase = false;
    }

    /// Takes note of a frame that the window took, but for which the driver's wait had no end.
    pub fn observe_timeout(&mut self, now: f64) {
        self.observe_hidden(now);
        if self.pace == Pace::Unknown {
            self.survey.add_long_wait();
        } else {
            self.count_mismatch(true);
        }
    }

    /// Learns from a frame that was presented at one time and seen at another.
    pub fn observe(&mut self, turn: &Turn, presented: f64, seen: f64) {
        let has_paused = !std::mem::replace(&mut self.has_phase, true) || seen - self.shown > STALL;
        let is_mismatch = match self.pace {
            Pace::Unknown => {
                if has_paused {
                    self.survey.restart_stage();
                }
                self.shown = seen;
                if let Some(result) = self.survey.add(presented, seen) {
                    self.adopt(result);
                }
                return;
            }
            Pace::Capped => self.observe_capped(turn, presented, seen),
            // Too many periods have passed to count them.
            _ if has_paused => return self.assume(seen),
            Pace::Fixed => self.observe_fixed(turn, presented, seen),
            Pace::Variable => self.observe_variable(turn, presented, seen),
        };
        self.count_mismatch(is_mismatch);
    }

    /// Each of these three says whether the frame contradicts the last survey.
    fn observe_fixed(&mut self, turn: &Turn, presented: f64, seen: f64) -> bool {
        let refreshes = ((seen - self.shown) / self.period).round();
        if !self.follow(seen, refreshes) {
            self.shown += refreshes * self.period;
            return true;
        }
        self.fixed_lead.learn(Attempt {
            wait: self.shown - presented,
            period: self.period,
            has_missed: refreshes > 1.0 && self.is_late(turn.display, seen),
            is_slow: turn.period > 1.5 * self.period,
        });
        // A display at half the rate, or a wait that follows another, still has all its vblanks on the old grid.
        self.fixed_lead.growth() > self.period / 2.0
    }

    fn observe_variable(&mut self, turn: &Turn, presented: f64, seen: f64) -> bool {
        let wait = seen - presented;
        let gap = seen - self.shown;
        let is_on_grid = turn.period <= self.period && self.follow(seen, 1.0);
        if !is_on_grid {
            self.shown = seen;
        }
        let was_held = gap < self.period + self.jitter();
        let has_waited = !was_held && wait > self.surveyed_lead() + WAITED;
        // The wait of a frame that the display held back is only an upper bound on the lead.
        if !has_waited && (!was_held || wait < self.handover.level()) {
            self.handover.add(wait);
        }
        // A swapchain that has run empty takes some frames at once, which is all that shows without feedback.
        let room = if turn.feedback == Feedback::None { QUEUED_FRAMES * self.period } else { 0.0 };
        self.gained = if is_on_grid { 0.0 } else { (self.gained + self.period - gap).max(0.0) };
        let is_faster = gap < self.period - self.jitter() && self.gained > room;
        !is_on_grid && (has_waited || is_faster)
    }

    fn observe_capped(&mut self, turn: &Turn, presented: f64, seen: f64) -> bool {
        // The frame did not wait for the display, so `shown` only advances along the cap's grid.
        let passed = ((seen - turn.display) / self.period).floor().max(0.0);
        self.shown = turn.display + passed * self.period;
        let wait = seen - presented;
        let is_unlike_survey = self.claims_vsync && (wait - self.surveyed_lead()).abs() > WAITED;
        if !is_unlike_survey {
            self.handover.add_span(presented, seen);
        }
        is_unlike_survey
    }

    /// Takes note of how long a frame's work took. A survey cannot detect a variable refresh that is faster
    /// than its own frames, so one that found no vsync is in question once they are much faster.
    pub fn observe_work(&mut self, seconds: f64) {
        let work = (seconds + self.handover.level()).max(SHORTEST_PERIOD);
        let is_faster = self.last_survey.as_ref().is_some_and(|last| work < 0.6 * last.period);
        self.faster_frames = if is_faster { self.faster_frames.saturating_add(1) } else { 0 };
        if self.pace == Pace::Capped && self.faster_frames >= MISMATCHES {
            self.request_survey();
        }
    }

    fn surveyed_lead(&self) -> f64 {
        self.last_survey.as_ref().map_or(0.0, |last| last.lead)
    }

    fn jitter(&self) -> f64 {
        (self.period / 4.0).min(1.2 * MS)
    }

    /// Corrects the grid by a sync that lies on it, with the gains of a running least-squares fit.
    fn follow(&mut self, synced: f64, refreshes: f64) -> bool {
        let expected = self.shown + refreshes * self.period;
        let error = synced - expected;
        let is_on_grid = refreshes >= 1.0 && error.abs() < self.jitter();
        if is_on_grid {
            self.fitted_frames = (self.fitted_frames + 1.0).min(60.0);
            let gain = 1.0 / (self.fitted_frames * (self.fitted_frames + 1.0));
            self.shown = expected + (4.0 * self.fitted_frames - 2.0) * gain * error;
            self.period += 6.0 * gain * error / refreshes;
        }
        is_on_grid
    }

    fn count_mismatch(&mut self, is_mismatch: bool) {
        self.mismatches = self.mismatches << 1 | u16::from(is_mismatch);
        self.since_survey = self.since_survey.saturating_add(1);
        // No frame contradicts a variable refresh that was taken to be slower than the display is.
        let is_in_doubt = self.last_survey.as_ref().is_some_and(|last| last.is_in_doubt);
        if is_in_doubt || self.mismatches.count_ones() >= MISMATCHES {
            self.request_survey();
        }
    }

    /// Starts a survey, unless the last one is too recent.
    fn request_survey(&mut self) {
        if self.since_survey > self.survey_cooldown {
            self.pace = Pace::Unknown;
            self.survey = Survey::new(self.offered_feedback);
        }
    }

    fn adopt(&mut self, mut result: SurveyResult) {
        // Frames that are slower than a variable refresh do not show that it has gone.
        let was_variable = self.last_survey.as_ref().is_some_and(|old| old.pace == Pace::Variable);
        if was_variable && result.pace == Pace::Capped && result.period > self.period - GRACE {
            result.pace = Pace::Variable;
            result.period = self.period;
        }
        let period = if result.pace == Pace::Capped { self.cap_period } else { result.period };
        let is_unchanged = self.last_survey.as_ref().is_some_and(|old| old.pace == result.pace)
            && (period / self.period - 1.0).abs() < 0.02;
        self.survey_cooldown =
            if is_unchanged { (4 * self.survey_cooldown).clamp(240, 3840) } else { 0 };
        self.fitted_frames = if result.pace == Pace::Fixed { 20.0 } else { 8.0 };
        self.pace = result.pace;
        self.period = period;
        self.shown = result.shown;
        self.fixed_lead = Lead::new(result.lead);
        self.handover = Estimate::around(result.lead);
        self.last_survey = Some(result);
        self.faster_frames = 0;
        self.gained = 0.0;
        self.mismatches = 0;
        self.since_survey = 0;
    }
}
