//! Learns how long a frame takes from the start of execute until the GPU is done.
//!
//! The GPU's costs are kept *at full scale*: seconds divided by the area, the square of the scale.
//! Work that does not really shrink with the area makes a lower scale look too cheap, which the next
//! frames correct, and a higher one too expensive, so that raising the scale is safe.

use super::{
    MS, Measured, STALL, Skipper,
    chooser::Work,
    display::Evidence,
    estimate::{Estimate, plausible},
};

/// Frames after which a measurement is no longer taken for the cost of the current frame.
const STALE: u32 = 10;
/// How much more than it was given a late frame is taken to have needed.
const OVERSHOOT: f64 = 1.2;
/// The most that a compositor or driver is believed to add to a measured cost.
const MAX_HIDDEN_COST: f64 = 6.0 * MS;
/// The share of a guess that is put down to skippable draws, if there are any.
const SKIPPABLE: f64 = 0.75;
/// The least and the most frames for which a guess stands. Each retry may cost a deadline.
const RETRY: (u32, u32) = (60, 960);

/// How a frame was drawn.
#[derive(Clone, Copy)]
pub struct Conditions {
    pub area: f64,
    pub can_probe: bool,
    pub is_at_full_rate: bool,
    pub missed: bool,
}

pub struct DrawCost {
    /// The GPU's part, less the skippable draws. Those include CPU time, so it can be negative.
    base: Estimate,
    /// The cost of all the skippable draws that were offered.
    wanted: Estimate,
    /// The CPU's part, in seconds.
    execute: Estimate,
    /// Frames since a measurement. `None` while there is only the guess to go by.
    age: Option<u32>,
    /// Whether the last measured frame ran at the display's full rate.
    was_at_full_rate: bool,
    since_timer: u32,
    /// The GPU's cost with all draws, as far as missed vblanks show it. Even a timer needs this:
    /// it does not see the compositor, or a driver that blocks inside present.
    guess: f64,
    since_miss: u32,
    retry: u32,
}

impl Default for DrawCost {
    fn default() -> Self {
        Self {
            base: Estimate::default(),
            wanted: Estimate::default(),
            execute: Estimate::default(),
            age: None,
            was_at_full_rate: true,
            since_timer: u32::MAX,
            guess: 0.0,
            since_miss: u32::MAX,
            retry: RETRY.0,
        }
    }
}

impl DrawCost {
    /// The usual seconds for a frame with skippable draws that cost `draws`.
    pub fn level(&self, area: f64, draws: f64) -> f64 {
        let base = self.base.level().max(self.guess - self.wanted());
        (self.execute() + area * (base + draws)).clamp(0.0, STALL)
    }

    pub fn margin(&self, area: f64) -> f64 {
        (area * (self.base.margin() + self.wanted.margin())).hypot(self.execute.margin())
    }

    pub fn wanted(&self) -> f64 {
        self.wanted.level()
    }

    pub fn execute(&self) -> f64 {
        self.execute.level()
    }

    /// Whether the level comes from missed vblanks rather than from a measurement.
    pub fn is_guessed(&self) -> bool {
        self.guess > self.base.level() + self.wanted()
    }

    pub fn is_measured(&self) -> bool {
        self.age.is_some()
    }

    /// Whether to present a frame without vsync, to measure it. Probes come sooner after a missed vblank.
    /// While quality is reduced they go on, at doubling intervals, to see whether the load has passed.
    pub fn wants_probe(&self, is_degraded: bool) -> bool {
        let wait = |age| {
            if self.since_miss < age {
                STALE
            } else if is_degraded {
                (self.since_miss - age).clamp(STALE, 120)
            } else {
                300
            }
        };
        self.since_timer > 60 && self.age.is_none_or(|age| age >= wait(age))
    }

    /// Drops what was concluded from vblanks that may not have been there.
    pub fn forget_misses(&mut self) {
        self.guess = 0.0;
        self.retry = RETRY.0;
    }

    pub fn learn(
        &mut self,
        frame: &Measured,
        evidence: Evidence,
        conditions: Conditions,
        skipper: &mut Skipper,
    ) {
        let Conditions { area, can_probe, is_at_full_rate, missed } = conditions;
        let Some(took) = plausible(frame.synced - frame.execute_start) else { return };
        let timer = frame.gpu_time().map(|gpu| gpu.min(took));
        let is_work = evidence == Evidence::Done || !frame.synced_at_once();
        let execute = plausible(frame.execute_end - frame.execute_start).filter(|_| is_work);
        let execute = execute.unwrap_or(self.execute()).min(took - timer.unwrap_or(0.0));
        self.execute.add(execute);
        self.since_timer = if timer.is_some() { 0 } else { self.since_timer.saturating_add(1) };
        self.since_miss = self.since_miss.saturating_add(1);
        self.age = self.age.map(|age| age.saturating_add(1));

        let gpu = if evidence == Evidence::Done { Some(took - execute) } else { timer };
        let at_most = (took - execute) / area;
        if let Some(gpu) = gpu {
            skipper.learn_draws((execute + gpu) / area, self.was_at_full_rate);
            self.was_at_full_rate = is_at_full_rate;
            let draws = skipper.draw_work();
            self.measure(gpu / area, draws);
            self.guess = self.guess.min((gpu + MAX_HIDDEN_COST) / area + draws.wanted - draws.done);
        } else if !can_probe && self.age.is_some_and(|age| age > STALE) {
            // Nothing will update the old measurement, so it becomes a guess, which fades.
            self.guess = self.base.high() + self.wanted.high();
            self.base = Estimate::default();
            self.age = None;
        } else if can_probe && at_most < 0.8 * (self.base.level() + skipper.draw_work().done) {
            self.base = Estimate::default();
            self.age = None;
        }

        match evidence {
            Evidence::Done if !can_probe => {
                self.note_miss();
                self.guess = 0.0;
            }
            Evidence::Within(period) => {
                let all = self.all_over_drawn(skipper.draw_work());
                let at_least = at_most - period / area;
                if missed && at_least > gpu.unwrap_or(0.0) / area {
                    // A probe will tell better, unless one has just failed to.
                    let raises_guess = !can_probe || self.age.is_some_and(|age| age <= STALE / 2);
                    if self.note_miss() && raises_guess {
                        self.guess = self.guess.max(OVERSHOOT * at_least * all);
                    }
                }
                self.guess = self.guess.min(at_most * all);
            }
            _ => {}
        }
        if self.since_miss > self.retry {
            self.guess *= 0.99;
            if self.guess < MS {
                self.forget_misses();
            }
        }
        if !self.is_measured() {
            skipper.assume_draws(SKIPPABLE * self.guess);
            self.wanted = Estimate::around(skipper.draw_work().wanted);
        }
    }

    fn measure(&mut self, gpu: f64, Work { wanted, done, .. }: Work) {
        if self.age.is_some_and(|age| age < STALE) {
            self.base.add(gpu - done);
            self.wanted.add(wanted);
        } else {
            self.base = Estimate::around(gpu - done);
            self.wanted = Estimate::around(wanted);
        }
        self.age = Some(0);
    }

    /// What the frame would have cost with all its draws, over what it did cost.
    fn all_over_drawn(&self, draws: Work) -> f64 {
        let base = self.base.level().max(self.guess - draws.wanted).max(0.1 * MS);
        (base + draws.wanted) / (base + draws.done)
    }

    /// Records a miss, and returns whether it is significant. An isolated miss is chance, unless it ends
    /// a retry.
    fn note_miss(&mut self) -> bool {
        let is_isolated = std::mem::take(&mut self.since_miss) > self.retry;
        let ends_retry = is_isolated && self.guess > 0.0;
        if ends_retry {
            self.retry = (2 * self.retry).min(RETRY.1);
        }
        ends_retry || !is_isolated
    }
}
