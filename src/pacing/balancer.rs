//! Plans each turn from what the last ones cost.

use super::{
    MS, Measured, Pace, Presenting, STALL, Seen, Settings, Skipper, Turn,
    chooser::Work,
    display::Display,
    draw_cost::DrawCost,
    estimate::{Estimate, plausible},
    overlap::{Cadence, Overlap, Stage, Stages},
    scaler::{Load, Scaler},
};
use crate::os::window::{Feedback, Sighting};

/// The time kept free before every deadline, for the error in the phase and the runtime's own steps.
const SAFETY: f64 = 0.8 * MS;
/// A sleep ends this much sooner than it has to, so that it does not cost optional work.
const SLACK: f64 = MS;
/// Of the time by which turns start late, no more than this is the sleep's own. The rest is the host's work.
const LONGEST_OVERSLEEP: f64 = 0.5 * MS;

pub struct Balancer {
    settings: Settings,
    display: Display,
    draw: DrawCost,
    scaler: Scaler,
    cadence: Cadence,
    logic: Estimate,
    /// The time from taking a frame to the end of the prepare work that cannot be skipped.
    mandatory: Estimate,
    /// The time that the skippable prepare work would take if all of it ran.
    optional: Estimate,
    /// How late turns start. That includes what the host does between them.
    oversleep: Estimate,
    /// The part of the skippable draws' cost that patience forces into the average frame.
    least_draws: f64,
    /// An extra margin that grows with each miss, for rare delays that the estimates' spread does not
    /// show.
    miss_margin: f64,
    has_scaled_targets: bool,
    has_missed: bool,
    /// A time that has passed. A plan for an earlier one means that the clock has jumped.
    now: f64,
    turn: Turn,
    /// When the turn was first planned to start. A host that comes back late has it planned anew.
    first_wake: Option<f64>,
    /// What logic was woken with for the next turn, if it has been.
    promise: Option<Turn>,
    /// The frames that were presented and are not yet seen, the older first.
    unseen: [Option<Unseen>; 2],
}

#[derive(Clone, Copy)]
struct Unseen {
    turn: Turn,
    presented: f64,
    /// Whether it is a new frame, of the usual cost.
    is_typical: bool,
}

impl Balancer {
    pub fn new(settings: Settings) -> Self {
        let settings = settings.checked();
        Self {
            settings,
            display: Display::new(&settings),
            draw: DrawCost::default(),
            scaler: Scaler::default(),
            cadence: Cadence::default(),
            logic: Estimate::default(),
            mandatory: Estimate::default(),
            optional: Estimate::default(),
            oversleep: Estimate::default(),
            least_draws: 0.0,
            miss_margin: 0.0,
            has_scaled_targets: false,
            has_missed: false,
            now: 0.0,
            turn: Turn::default(),
            first_wake: None,
            promise: None,
            unseen: [None; 2],
        }
    }

    /// Must be called between turns. Settings that have not changed cost nothing.
    pub fn configure(&mut self, settings: Settings) {
        let new = settings.checked();
        let display = |of: Settings| (of.vsync, of.cap, of.refresh_hint, of.feedback);
        if display(self.settings) != display(new) {
            self.display = Display::new(&new);
            self.cadence = Cadence::default();
        }
        if !new.is_balancing {
            self.scaler = Scaler::default();
        }
        self.settings = new;
    }

    /// Begins a turn. Calling it again before `after_logic` replaces the plan.
    pub fn plan(&mut self, now: f64) -> Turn {
        let now = self.checked_time(now);
        if now < self.now {
            self.display = Display::new(&self.settings);
            self.promise = None;
            self.unseen = [None; 2];
        }
        self.now = now;
        let pace = self.display.pace();
        let period = self.cadence.refreshes * self.display.period();
        let scale = self.promise.map_or(self.scale(), |promise| promise.scale);
        let area = self.area(scale);
        // A turn that is planned anew has started already.
        let start = now + if self.first_wake.is_none() { self.oversleep.level() } else { 0.0 };
        // Logic that is awake has a head start.
        let logic_end = self.promise.map_or(start, |promise| promise.wake) + self.logic.level();
        let ready = logic_end.max(start) + self.least_render(area) + self.display.lead();
        let queued = self.unseen[0].map(|frame| self.expected(&frame));
        let earliest = self
            .promise
            .map_or(ready, |promise| ready.max(promise.display - self.grid_tolerance()));
        let last = queued.unwrap_or(self.display.shown());
        // A promise stands even if the rate has changed since.
        let gap = if self.promise.is_some() { self.display.period() } else { period };
        let display = self.display.predict(last, gap, earliest);
        // The work must leave the render thread free to see the queued frame come.
        let deadline =
            (display - self.display.lead()).min(queued.map_or(display, |_| display - period));
        let logic = if self.promise.is_some() { 0.0 } else { self.logic.worst() };
        let work = logic
            + self.mandatory.worst()
            + self.optional.worst()
            + self.draw_lead(area, self.draw.wanted());
        let sleeps = self.settings.is_balancing && pace != Pace::Unknown && self.draw.is_measured();
        let head_start = if sleeps { work + self.oversleep.high() + SLACK } else { f64::INFINITY };
        let wake = (deadline - head_start).max(now);
        self.first_wake.get_or_insert(wake);
        let next_wake = match self.cadence.overlap.logic {
            true => wake + self.logic.level(),
            false => (deadline + period - head_start).max(queued.unwrap_or(display)),
        };
        self.turn = Turn {
            wake,
            is_logic_awake: self.promise.is_some(),
            promised: self.promise.map_or(display, |promise| promise.display),
            display,
            deadline,
            period,
            next_wake,
            logic: self.promise.map_or(self.logic.level(), |_| (logic_end - wake).max(0.0)),
            scale,
            feedback: self.display.feedback(),
            pace,
        };
        self.turn
    }

    /// Call this once the turn has its frame, or has given up waiting. If it gives a turn, logic is to be
    /// woken for that one now.
    pub fn after_logic(&mut self, now: f64, has_frame: bool) -> Option<Turn> {
        let now = self.checked_time(now);
        self.first_wake = self.first_wake.filter(|_| has_frame);
        let overlaps = has_frame && self.cadence.overlap.logic && self.turn.pace != Pace::Unknown;
        self.promise = overlaps.then(|| {
            let Turn { display, period, .. } = self.turn;
            let ready = now + self.least_render(self.area(self.turn.scale)) + self.display.lead();
            let promised = self.display.predict(display, 0.0, ready) + period;
            let scale = self.scale();
            Turn {
                wake: now,
                promised,
                display: promised,
                next_wake: now + period,
                scale,
                ..self.turn
            }
        });
        self.promise
    }

    /// The seconds left for skippable prepare work, which may be negative or infinite.
    pub fn prepare_time(&self, now: f64) -> f64 {
        // Draws are chosen last. They keep their time, or half of it where they alone overrun.
        let area = self.area(self.turn.scale);
        let stages = self.stages(area);
        let least_period = stages.period(self.cadence.overlap, 0.0);
        let margins = self.draw.margin(area) + self.safety();
        let spare = (self.turn.period - least_period - margins) / area + self.least_draws;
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
        self.time_left(now, 0.0) / self.area(self.turn.scale)
    }

    /// How to present the turn's frame, which the GPU has finished at `now`.
    pub fn presenting(&self, now: f64) -> Presenting {
        let now = self.checked_time(now);
        let refresh = self.display.period();
        let latest = self.turn.display - self.display.lead();
        let queued = self.unseen[0].map(|frame| self.expected(&frame));
        let is_at_full_rate = self.turn.period < 1.001 * refresh;
        let time = match self.turn.pace {
            Pace::Unknown => now + self.display.hold(),
            Pace::Fixed => latest - refresh / 2.0,
            Pace::Variable if is_at_full_rate => now,
            Pace::Capped if !self.settings.vsync => {
                latest - self.display.lead_margin() - self.oversleep.high() - self.safety() - SLACK
            }
            // The frame may be seen the moment that it is presented, so early is as wrong as late.
            Pace::Variable | Pace::Capped => latest - self.oversleep.level().min(LONGEST_OVERSLEEP),
        };
        // A present just before the queued frame's vblank might not return in time to see that.
        let follows_sighting = queued.is_some_and(|queued| time > queued - refresh / 4.0);
        Presenting { time: time.max(now), follows_sighting }
    }

    /// Ends the turn's work, also for the skipper. The frame has been presented.
    pub fn learn(&mut self, frame: &Measured, skipper: &mut Skipper) {
        let is_valid = frame.presented.is_finite() && frame.presented >= self.now;
        let is_typical = is_valid && !frame.is_replay && !frame.is_hitch;
        let presented = if is_valid { frame.presented } else { self.now };
        let first_wake = self.first_wake.take().unwrap_or(self.turn.wake);
        let place = usize::from(self.unseen[0].is_some());
        self.unseen[place] = Some(Unseen { turn: self.turn, presented, is_typical });
        self.now = self.now.max(presented - STALL);
        if is_typical {
            self.has_scaled_targets = frame.has_scaled_targets;
            let is_slow = self.cadence.refreshes > 1.0 && self.turn.pace != Pace::Variable;
            self.draw.learn(frame, self.area(self.turn.scale), is_slow, skipper);
            self.learn_cpu(frame, first_wake, skipper.prepare_work());
            self.least_draws = skipper.draw_work().least;
            self.adapt();
        }
        if !frame.is_replay {
            skipper.end_frame();
        }
    }

    /// Whether the next turn starts before the frame that was just presented is seen.
    pub fn queues(&self) -> bool {
        self.cadence.overlap.display && self.allowed_overlap().display
    }

    /// Takes note of what became of the oldest frame that was not yet seen.
    pub fn see(&mut self, sighting: Sighting, now: f64) -> Seen {
        let now = self.checked_time(now);
        let Some(frame @ Unseen { turn, presented, is_typical }) = self.unseen[0] else {
            return Seen { time: now, is_missed: false };
        };
        self.unseen = [self.unseen[1], None];
        let time = match sighting {
            // A host may give a time that is a little ahead, or rounded down.
            Sighting::At(time) if (presented - MS..now + STALL).contains(&time) => time,
            Sighting::At(_) | Sighting::Unwatched => {
                let time = self.expected(&frame).min(now + STALL);
                self.display.assume(time);
                return Seen { time, is_missed: self.display.is_late(turn.promised, time) };
            }
            Sighting::Hidden => {
                self.display.observe_hidden(now);
                return Seen { time: now, is_missed: false };
            }
            Sighting::TimedOut => {
                self.display.observe_timeout(now);
                return Seen { time: now, is_missed: false };
            }
        };
        let is_missed = turn.pace != Pace::Unknown && self.display.is_late(turn.promised, time);
        // Any other miss is the lead's to learn from.
        let was_late = is_missed && presented + self.display.lead() > turn.promised - SAFETY;
        self.display.observe(&turn, presented, time);
        if is_typical {
            // A run of misses is a change of load, which the estimates follow.
            let added = if was_late && !self.has_missed { 0.4 * MS } else { 0.0 };
            self.miss_margin = (0.997 * self.miss_margin + added).min(self.display.period() / 6.0);
            self.has_missed = is_missed;
        }
        Seen { time, is_missed }
    }

    /// When a frame that has been presented is likely to be seen.
    fn expected(&self, frame: &Unseen) -> f64 {
        let ready = frame.presented + self.display.lead();
        let earliest = ready.max(frame.turn.display - self.grid_tolerance());
        self.display.predict(self.display.shown(), self.display.period(), earliest)
    }

    /// The grid moves a little with each frame, so an earlier prediction stands for the nearest point on it.
    fn grid_tolerance(&self) -> f64 {
        match self.display.pace() {
            Pace::Fixed | Pace::Capped => self.display.period() / 2.0,
            Pace::Unknown | Pace::Variable => 0.0,
        }
    }

    fn learn_cpu(&mut self, frame: &Measured, first_wake: f64, prepare: Work) {
        self.oversleep.add_span(first_wake, frame.started);
        // Unless logic ran ahead, the turn also waits for the render thread to wake up and take its frame.
        let logic_end = if self.turn.is_logic_awake { frame.arrived } else { frame.taken };
        self.logic.add_span(frame.woke, logic_end);
        if let Some(took) = plausible(frame.optional_end - frame.mandatory_end) {
            // The skipper adds up the time of all threads.
            let overlap = if prepare.done > 0.0 { (took / prepare.done).min(1.0) } else { 1.0 };
            let least = overlap * prepare.least;
            let start = if self.turn.is_logic_awake {
                frame.arrived.max(frame.started)
            } else {
                frame.taken
            };
            self.mandatory.add_span(start, frame.mandatory_end + least);
            self.optional.add(took + overlap * (prepare.wanted - prepare.done) - least);
        }
        self.display.observe_work(logic_end - frame.woke + frame.done - frame.taken);
    }

    /// Sets the scale, and then the rate and the overlap that are possible with it.
    fn adapt(&mut self) {
        let pace = self.display.pace();
        if pace != Pace::Unknown && self.settings.is_balancing && self.has_scaled_targets {
            let area = self.area(self.scale());
            self.scaler.learn(self.settings.least_scale, self.load());
            self.draw.set_fixed(self.scaler.fixed_cost(), area);
        }
        let stages = self.stages(self.area(self.scale()));
        match pace {
            Pace::Variable => self.cadence.adapt_freely(&stages),
            _ => self.cadence.adapt(&stages),
        }
    }

    fn load(&self) -> Load {
        let area = self.area(self.scale());
        let stages = self.stages(area);
        let overlap = stages.worthwhile();
        let logic = if overlap.logic { Stage { level: 0.0, margin: 0.0 } } else { stages.logic };
        let cpu = logic.level + self.mandatory.level() + self.draw.execute();
        let lead = if overlap.display { 0.0 } else { stages.lead };
        let margins = logic.margin.hypot(self.mandatory.margin()) + self.oversleep.level();
        Load {
            gpu: self.draw.gpu(area, self.draw.wanted()),
            mandatory_gpu: self.draw.gpu(area, self.least_draws),
            margin: self.draw.margin(area),
            cpu,
            rest: cpu + lead + margins + self.safety(),
            least_period: stages.logic.level,
            refresh: stages.refresh,
        }
    }

    fn stages(&self, area: f64) -> Stages {
        let margin = (self.mandatory.margin() + self.draw.margin(area)).min(STALL);
        Stages {
            logic: Stage { level: self.logic.level(), margin: self.logic.margin().min(STALL) },
            render: Stage { level: self.oversleep.level() + self.least_render(area), margin },
            optional: self.optional.level() + area * (self.draw.wanted() - self.least_draws),
            lead: self.display.lead(),
            refresh: self.display.period(),
            allowed: self.allowed_overlap(),
        }
    }

    fn allowed_overlap(&self) -> Overlap {
        let pace = self.display.pace();
        let logic =
            self.settings.may_overlap && self.settings.is_balancing && pace != Pace::Unknown;
        // Without feedback, all that shows when a frame is seen is a wait that follows its own present.
        let can_queue = pace == Pace::Fixed && self.display.feedback() != Feedback::None;
        Overlap { logic, display: logic && can_queue }
    }

    fn checked_time(&self, time: f64) -> f64 {
        if time.is_finite() { time } else { self.now }
    }

    fn scale(&self) -> f32 {
        self.scaler.scale(self.settings.least_scale)
    }

    fn area(&self, scale: f32) -> f64 {
        if self.has_scaled_targets { f64::from(scale * scale) } else { 1.0 }
    }

    /// How long the render thread and the GPU usually take if they skip all that they may.
    fn least_render(&self, area: f64) -> f64 {
        self.mandatory.level() + self.draw.level(area, self.least_draws)
    }

    fn safety(&self) -> f64 {
        SAFETY + self.miss_margin
    }

    /// How long before its deadline a frame with these skippable draws must start to execute.
    fn draw_lead(&self, area: f64, draws: f64) -> f64 {
        let margin = self.draw.margin(area) + self.display.lead_margin();
        self.draw.level(area, draws) + margin + self.safety()
    }

    fn time_left(&self, now: f64, draws: f64) -> f64 {
        match self.settings.is_balancing {
            true => self.turn.deadline - now - self.draw_lead(self.area(self.turn.scale), draws),
            false => f64::INFINITY,
        }
    }
}
