//! Follows the display's period and phase, and notices when it has become another display.

use super::{
    MS, Measured, Pace, STALL, Settings, Turn,
    survey::{SHORTEST_PERIOD, Survey, SurveyResult},
};

/// How late a frame may be on a display that shows it as soon as it is done.
pub const GRACE: f64 = MS;

/// What the return of a frame's sync says about its cost.
#[derive(Clone, Copy, PartialEq)]
pub enum Evidence {
    None,
    /// The frame was done just then.
    Done,
    /// The frame waited for the display, and was done at most this much earlier.
    Within(f64),
}

pub struct Display {
    pace: Pace,
    period: f64,
    /// When the last frame was shown, without the jitter.
    shown: f64,
    claims_vsync: bool,
    cap_period: f64,
    survey: Survey,
    last_survey: Option<SurveyResult>,
    /// How many frames the period and phase are fitted to.
    fitted_frames: f64,
    /// A bit for each of the last frames: whether it contradicted the last survey.
    mismatches: u16,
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
            claims_vsync: settings.vsync,
            cap_period: 1.0 / settings.cap,
            survey: Survey::default(),
            last_survey: None,
            fitted_frames: 0.0,
            mismatches: 0,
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

    /// How long a survey wants this frame held back.
    pub fn hold(&self) -> f64 {
        self.survey.hold()
    }

    /// When a frame is seen that follows the last by `period` or more, and is done at `done`.
    pub fn predict(&self, period: f64, done: f64) -> f64 {
        let due = self.shown + period;
        match self.pace {
            _ if !due.is_finite() => done + period,
            Pace::Unknown | Pace::Variable => due.max(done),
            Pace::Fixed | Pace::Capped => {
                due + ((done - due) / self.period).ceil().max(0.0) * self.period
            }
        }
    }

    pub fn is_missed(&self, turn: &Turn, synced: f64) -> bool {
        let allowed = match self.pace {
            Pace::Unknown => return false,
            Pace::Fixed if !turn.probe => self.period / 2.0,
            _ if self.claims_vsync => GRACE,
            _ => 0.0,
        };
        synced > turn.display + allowed
    }

    /// `began_in_time` says that the frame, at its usual cost, would have met its deadline.
    pub fn observe(&mut self, turn: &Turn, frame: &Measured, began_in_time: bool) -> Evidence {
        let synced = frame.synced;
        let may_have_waited = self.may_have_waited(turn, frame, began_in_time);
        let (evidence, is_mismatch) = match self.pace {
            Pace::Unknown => {
                if synced - self.shown > STALL {
                    self.survey = Survey::default();
                }
                self.shown = synced;
                if let Some(result) = self.survey.add(frame.execute_start, synced) {
                    self.adopt(result);
                }
                return Evidence::None;
            }
            Pace::Capped => {
                self.pass_slots(turn, synced);
                let seems_synced = may_have_waited || self.is_unlike_survey(frame);
                (Evidence::Done, self.claims_vsync && seems_synced)
            }
            Pace::Fixed if turn.probe => {
                self.pass_slots(turn, synced);
                return Evidence::Done;
            }
            // Too many periods have passed to count them.
            _ if synced - self.shown > STALL => {
                self.shown = synced;
                return Evidence::None;
            }
            Pace::Fixed => {
                let refreshes = ((synced - self.shown) / self.period).round();
                if self.follow(synced, refreshes) {
                    (Evidence::Within(self.period), false)
                } else {
                    self.shown += refreshes * self.period;
                    (Evidence::None, true)
                }
            }
            Pace::Variable => {
                let gap = synced - self.shown;
                if turn.period <= self.period && self.follow(synced, 1.0) {
                    (Evidence::Within(f64::INFINITY), false)
                } else {
                    self.shown = synced;
                    let evidence = match gap > self.period + self.jitter() {
                        true => Evidence::Done,
                        false => Evidence::Within(f64::INFINITY),
                    };
                    (evidence, may_have_waited || gap < self.period - self.jitter())
                }
            }
        };
        self.count_mismatch(is_mismatch);
        evidence
    }

    /// Whether a frame that should have been seen when done seems to have met a vblank.
    fn may_have_waited(&self, turn: &Turn, frame: &Measured, began_in_time: bool) -> bool {
        let late = frame.synced - turn.display;
        let took = frame.synced - frame.execute_start;
        let Some(gpu) = frame.gpu_time() else {
            let is_too_slow = self.pace == Pace::Variable && took > self.period + GRACE;
            return is_too_slow || (began_in_time && !(-2.5 * MS..GRACE).contains(&late));
        };
        let wait = if frame.synced_at_once() { took } else { frame.synced - frame.execute_end };
        late.abs() > GRACE && wait - gpu > 1.5 * MS
    }

    fn jitter(&self) -> f64 {
        (self.period / 4.0).min(1.2 * MS)
    }

    /// Advances `shown` along the grid of periods, for a frame that did not wait for the display.
    fn pass_slots(&mut self, turn: &Turn, synced: f64) {
        let passed = ((synced - turn.display) / self.period).floor().max(0.0);
        self.shown = turn.display + passed * self.period;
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

    /// Whether the frame differs so much from those of a survey that found no vsync that its result is in
    /// question.
    fn is_unlike_survey(&self, frame: &Measured) -> bool {
        let Some(last) = self.last_survey.as_ref().filter(|_| !frame.is_replay) else {
            return false;
        };
        let took = frame.synced - frame.execute_start;
        // The survey could not detect a variable refresh that is faster than its own frames.
        let turn_time = (frame.optional_end - frame.woke + took).max(SHORTEST_PERIOD);
        let is_faster = turn_time < 0.6 * last.period;
        // Vblanks that coincide with the cap's grid make no frame late, and look like a growing cost.
        is_faster || took - frame.gpu_time().unwrap_or(0.0) > 2.0 * last.took + 3.0 * MS
    }

    fn count_mismatch(&mut self, is_mismatch: bool) {
        self.mismatches = self.mismatches << 1 | u16::from(is_mismatch);
        self.since_survey = self.since_survey.saturating_add(1);
        if self.mismatches.count_ones() >= 6 {
            self.request_survey();
        }
    }

    /// Starts a survey, unless the last one is too recent.
    pub fn request_survey(&mut self) {
        if self.since_survey > self.survey_cooldown {
            self.pace = Pace::Unknown;
            self.survey = Survey::default();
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
        self.last_survey = Some(result);
        self.mismatches = 0;
        self.since_survey = 0;
    }
}
