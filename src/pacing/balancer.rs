//! Plans each turn from what the last ones cost.

use super::{
    MS, Measured, Pace, STALL, Settings, Skipper, Turn,
    chooser::Work,
    display::{Display, GRACE},
    draw_cost::{Conditions, DrawCost},
    estimate::{Estimate, plausible},
    scaler::{Load, Scaler},
};

/// The time kept free before every deadline, for the error in the phase and the runtime's own steps.
const SAFETY: f64 = 0.8 * MS;
/// A sleep ends this much sooner than it has to, so that it does not cost optional work.
const SLACK: f64 = MS;

pub struct Balancer {
    settings: Settings,
    display: Display,
    draw: DrawCost,
    scaler: Scaler,
    logic: Estimate,
    /// The time from the wake-up to the end of the work that cannot be skipped.
    mandatory: Estimate,
    /// The time that the skippable prepare work would take if all of it ran.
    optional: Estimate,
    oversleep: Estimate,
    /// The part of the skippable draws' cost that patience forces into the average frame.
    least_draws: f64,
    /// An extra margin that grows with each miss, for rare delays that the estimates' spread does not
    /// show.
    miss_margin: f64,
    /// Periods of the display from one frame to the next.
    swap_interval: f64,
    /// Frames in a row at less than the full rate, for no reason but missed vblanks.
    unexplained_frames: u32,
    has_scaled_targets: bool,
    is_degraded: bool,
    has_missed: bool,
    /// A time that has passed. A plan for an earlier one means that the clock has jumped.
    now: f64,
    turn: Turn,
}

impl Balancer {
    pub fn new(settings: Settings) -> Self {
        let settings = settings.checked();
        Self {
            settings,
            display: Display::new(&settings),
            draw: DrawCost::default(),
            scaler: Scaler::default(),
            logic: Estimate::default(),
            mandatory: Estimate::default(),
            optional: Estimate::default(),
            oversleep: Estimate::default(),
            least_draws: 0.0,
            miss_margin: 0.0,
            swap_interval: 1.0,
            unexplained_frames: 0,
            has_scaled_targets: false,
            is_degraded: false,
            has_missed: false,
            now: 0.0,
            turn: Turn::default(),
        }
    }

    /// Must be called between turns. Settings that have not changed cost nothing.
    pub fn configure(&mut self, settings: Settings) {
        let old = self.settings;
        let new = settings.checked();
        if (old.vsync, old.cap, old.refresh_hint) != (new.vsync, new.cap, new.refresh_hint) {
            self.display = Display::new(&new);
            self.draw.forget_misses();
        }
        if !new.is_balancing {
            self.scaler = Scaler::default();
        }
        self.settings = new;
    }

    /// Begins a turn. Calling it again before `learn` replaces the plan.
    pub fn plan(&mut self, now: f64) -> Turn {
        let now = if now.is_finite() { now } else { self.now };
        if now < self.now {
            self.display = Display::new(&self.settings);
        }
        self.now = now;
        let pace = self.display.pace();
        let refresh = self.display.period();
        let period = match pace {
            Pace::Variable => refresh.max(self.least_turn() + self.least_turn_margin()),
            _ => self.swap_interval * refresh,
        };
        let display = self.display.predict(period, now + self.least_turn());
        // Without a measured cost, only missed deadlines could tell how late is too late.
        let sleeps = self.settings.is_balancing && pace != Pace::Unknown && self.draw.is_measured();
        let work =
            self.mandatory.worst() + self.optional.worst() + self.draw_lead(self.draw.wanted());
        let lead = if sleeps { work + self.oversleep.high() + SLACK } else { f64::INFINITY };
        let wake = (display - lead).max(now);
        self.turn = Turn {
            wake,
            display,
            period,
            next_wake: display + (period - lead).max(0.0),
            logic: self.logic.level(),
            scale: self.scale(),
            probe: self.can_probe() && self.draw.wants_probe(self.is_degraded),
            pace,
        };
        self.turn
    }

    /// The seconds left for skippable prepare work, which may be negative or infinite.
    pub fn prepare_time(&self, now: f64) -> f64 {
        // Draws are chosen last. They keep their time, or half of it where they alone overrun.
        let spare = (self.turn.period - self.mandatory.level() - self.draw_lead(0.0)) / self.area();
        let wanted = self.draw.wanted();
        let draws = if wanted <= spare { wanted } else { self.least_draws.max(spare / 2.0) };
        // A long frame with no vblank to catch is barely delayed by a little more work.
        let is_long =
            self.turn.pace != Pace::Fixed && self.turn.period > 2.0 * self.display.period();
        let least = if is_long { 0.03 * self.turn.period } else { f64::NEG_INFINITY };
        self.time_left(now, draws).max(least)
    }

    /// What is left for skippable draws, in the unit of [`Skipper::choose_draws`].
    pub fn draw_budget(&self, now: f64) -> f64 {
        self.time_left(now, 0.0) / self.area()
    }

    /// When to start executing the frame that is ready at `now`: `now` itself, or later.
    pub fn draw_at(&self, now: f64, skipper: &Skipper) -> f64 {
        let now = if now.is_finite() { now } else { self.now };
        let area = self.area();
        let draws = skipper.draw_work().done;
        let lead = match self.turn.pace {
            Pace::Unknown => return now + self.display.hold(),
            Pace::Fixed => return now,
            Pace::Variable if self.turn.period <= self.display.period() => return now,
            Pace::Capped if !self.settings.vsync => {
                self.draw_lead(draws) + self.oversleep.high() + SLACK
            }
            // The frame may be seen the moment that it is done, so early is as wrong as late.
            Pace::Variable | Pace::Capped => {
                let margin = self.draw.margin(area) + self.oversleep.margin() + self.miss_margin;
                self.draw.level(area, draws) + self.oversleep.level() + (margin - GRACE).max(0.0)
            }
        };
        (self.turn.display - lead).max(now)
    }

    /// Ends the turn, also for the skipper. Returns whether the frame missed its deadline.
    pub fn learn(&mut self, frame: &Measured, skipper: &mut Skipper) -> bool {
        let is_valid =
            frame.synced.is_finite() && (self.now..=frame.synced).contains(&frame.execute_start);
        let missed = is_valid && self.display.is_missed(&self.turn, frame.synced);
        if is_valid {
            self.now = self.now.max(frame.synced - STALL);
            let cost = self.draw.level(self.area(), skipper.draw_work().done);
            let began_in_time = frame.execute_start + cost < self.turn.display + GRACE;
            let evidence = self.display.observe(&self.turn, frame, began_in_time);
            if !frame.is_replay && !frame.is_hitch {
                self.has_scaled_targets = frame.has_scaled_targets;
                let conditions = Conditions {
                    area: self.area(),
                    can_probe: self.can_probe(),
                    is_at_full_rate: self.swap_interval == 1.0,
                    missed,
                };
                self.draw.learn(frame, evidence, conditions, skipper);
                self.learn_cpu(frame, skipper.prepare_work(), missed);
                self.adapt(skipper);
            }
        }
        if !frame.is_replay {
            skipper.end_frame();
        }
        missed
    }

    fn learn_cpu(&mut self, frame: &Measured, prepare: Work, missed: bool) {
        self.oversleep.add_span(self.turn.wake, frame.woke);
        self.logic.add_span(frame.woke, frame.arrived);
        if let Some(took) = plausible(frame.optional_end - frame.mandatory_end) {
            // The skipper adds up the time of all threads.
            let overlap = if prepare.done > 0.0 { (took / prepare.done).min(1.0) } else { 1.0 };
            let least = overlap * prepare.least;
            self.mandatory.add_span(frame.woke, frame.mandatory_end + least);
            self.optional.add(took + overlap * (prepare.wanted - prepare.done) - least);
        }
        // A run of misses is a change of load, which the estimates follow.
        let added = if missed && !self.has_missed { 0.4 * MS } else { 0.0 };
        self.miss_margin = (0.997 * self.miss_margin + added).min(self.display.period() / 6.0);
        self.has_missed = missed;
    }

    /// Sets the scale, and then the rate that is possible with it.
    fn adapt(&mut self, skipper: &Skipper) {
        let refresh = self.display.period();
        self.least_draws = skipper.draw_work().least;
        if self.display.pace() == Pace::Unknown {
            self.draw.forget_misses();
        } else if self.settings.is_balancing && self.has_scaled_targets {
            let wanted = self.draw.wanted();
            let execute = self.draw.execute();
            let cpu = self.mandatory.level() + execute;
            let period = (cpu / refresh).ceil().max(1.0) * refresh;
            let load = Load {
                gpu: self.draw.level(self.area(), wanted) - execute,
                margin: self.draw.margin(self.area()),
                room: period
                    - cpu
                    - self.mandatory.margin()
                    - self.oversleep.level()
                    - self.safety(),
                cpu,
            };
            self.scaler.learn(self.settings.least_scale, load);
        }
        let periods =
            |share: f64| ((self.least_turn() + share * self.least_turn_margin()) / refresh).ceil();
        self.swap_interval = self.swap_interval.min(periods(0.7)).max(periods(0.3)).max(1.0);
        // A display at half the rate still has all its vblanks on the old grid.
        let is_unexplained = self.display.pace() == Pace::Fixed
            && self.swap_interval > 1.0
            && self.draw.is_guessed();
        self.unexplained_frames = if is_unexplained { self.unexplained_frames + 1 } else { 0 };
        if self.unexplained_frames > 20 {
            self.display.request_survey();
        }
        self.is_degraded = self.swap_interval > 1.0 || self.scale() < 1.0 || skipper.has_skipped();
    }

    fn scale(&self) -> f32 {
        self.scaler.scale(self.settings.least_scale)
    }

    fn area(&self) -> f64 {
        let scale = self.scale();
        if self.has_scaled_targets { f64::from(scale * scale) } else { 1.0 }
    }

    fn can_probe(&self) -> bool {
        self.settings.may_probe && self.settings.is_balancing && self.display.pace() == Pace::Fixed
    }

    /// How long a turn usually takes if it skips all that it may.
    fn least_turn(&self) -> f64 {
        let draw = self.draw.level(self.area(), self.least_draws);
        self.oversleep.level() + self.mandatory.level() + draw
    }

    fn least_turn_margin(&self) -> f64 {
        (self.mandatory.margin() + self.draw.margin(self.area())).min(STALL)
    }

    fn safety(&self) -> f64 {
        SAFETY + self.miss_margin
    }

    /// How long before its deadline a frame with these skippable draws must start to execute.
    fn draw_lead(&self, draws: f64) -> f64 {
        self.draw.level(self.area(), draws) + self.draw.margin(self.area()) + self.safety()
    }

    fn time_left(&self, now: f64, draws: f64) -> f64 {
        match self.settings.is_balancing {
            true => self.turn.display - now - self.draw_lead(draws),
            false => f64::INFINITY,
        }
    }
}
