//! Chooses the frame rate, and what of a frame overlaps the one before.
//!
//! A frame has three stages: logic, the render thread's work with the GPU's, and the display's lead. One
//! frame at a time has the least latency, so stages overlap only while that gives more frames.

/// How many frames in a row must fit with less overlap before that is given up. A load that comes and goes
/// would otherwise cost some deadlines each time.
const LEAVE_DELAY: u32 = 45;
/// The shares of a margin with which the present choice must still fit, and with which a better one must.
const KEEP: f64 = 0.3;
const IMPROVE: f64 = 0.7;
/// Where every period can be had, logic overlaps if that shortens it by the first factor, and until that is
/// less than the second.
const VARIABLE_GAIN: (f64, f64) = (1.35, 1.2);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Overlap {
    /// Logic works on a frame while the one before is prepared and drawn.
    pub logic: bool,
    /// A frame is drawn while the one before waits to be seen.
    pub display: bool,
}

/// Seconds that a stage usually takes, and a margin for its noise.
#[derive(Clone, Copy)]
pub struct Stage {
    pub level: f64,
    pub margin: f64,
}

#[derive(Clone, Copy)]
pub struct Stages {
    pub logic: Stage,
    /// With as little skippable work as patience allows.
    pub render: Stage,
    /// What the rest of the skippable work would add.
    pub optional: f64,
    pub lead: f64,
    /// The display's shortest period.
    pub refresh: f64,
    pub allowed: Overlap,
}

impl Stages {
    /// The shortest period that these stages allow, with `share` of their margins.
    pub fn period(&self, overlap: Overlap, share: f64) -> f64 {
        let [logic, render] =
            [self.logic, self.render].map(|stage| stage.level + share * stage.margin);
        let work = if overlap.logic { render } else { logic + render };
        // A frame that overlaps the display has two periods in all, of which its work can take one.
        let chain =
            if overlap.display { work.max((work + self.lead) / 2.0) } else { work + self.lead };
        chain.max(logic)
    }

    fn refreshes(&self, overlap: Overlap, share: f64) -> f64 {
        (self.period(overlap, share) / self.refresh).ceil().max(1.0)
    }

    /// The overlap with the least latency among those that give the highest rate.
    fn best(&self, share: f64) -> Overlap {
        let [none, logic, display, both] =
            [(false, false), (true, false), (false, true), (true, true)]
                .map(|(logic, display)| Overlap { logic, display });
        // An overlap adds what its stage leaves of a period, so the longer stage costs less.
        let by_latency = match self.logic.level > self.lead {
            true => [none, logic, display, both],
            false => [none, display, logic, both],
        };
        let allowed = by_latency.into_iter().filter(|&overlap| self.allows(overlap));
        let refreshes = |overlap: &Overlap| self.refreshes(*overlap, share);
        let best = allowed.min_by(|a, b| refreshes(a).total_cmp(&refreshes(b))).unwrap_or(none);
        // A long lead would otherwise leave skippable work no time at all.
        let is_cramped = self.period(best, share) + self.optional > refreshes(&best) * self.refresh;
        let makes_room = self.allowed.display && is_cramped && self.is_long(self.lead);
        Overlap { display: best.display || makes_room, ..best }
    }

    fn allows(&self, overlap: Overlap) -> bool {
        (self.allowed.logic || !overlap.logic) && (self.allowed.display || !overlap.display)
    }

    fn is_long(&self, seconds: f64) -> bool {
        seconds > self.refresh / 5.0
    }

    /// The overlap that is better than a lower resolution. A short stage is not worth a frame of latency.
    pub fn worthwhile(&self) -> Overlap {
        Overlap {
            logic: self.allowed.logic && self.is_long(self.logic.level),
            display: self.allowed.display && self.is_long(self.lead),
        }
    }
}

pub struct Cadence {
    pub overlap: Overlap,
    /// Periods of the display from one frame to the next.
    pub refreshes: f64,
    frames_with_room: u32,
}

impl Default for Cadence {
    fn default() -> Self {
        Self { overlap: Overlap::default(), refreshes: 1.0, frames_with_room: 0 }
    }
}

impl Cadence {
    /// For a display whose frames lie on a grid.
    pub fn adapt(&mut self, stages: &Stages) {
        let roomy = stages.best(IMPROVE);
        let needed = stages.best(KEEP);
        let has_to_change = stages.refreshes(self.overlap, KEEP) > self.refreshes
            || !stages.allows(self.overlap)
            || (needed.display && !self.overlap.display);
        if has_to_change {
            self.change_to(needed, stages.refreshes(needed, KEEP));
        } else if stages.refreshes(roomy, IMPROVE) < self.refreshes {
            self.change_to(roomy, stages.refreshes(roomy, IMPROVE));
        } else {
            let fits = stages.refreshes(roomy, IMPROVE) == self.refreshes;
            let count = |overlap: Overlap| u8::from(overlap.logic) + u8::from(overlap.display);
            self.leave_in_time(fits && count(roomy) < count(self.overlap), roomy);
        }
    }

    /// For a display that shows each frame when it is done.
    pub fn adapt_freely(&mut self, stages: &Stages) {
        let logic = Overlap { logic: stages.allowed.logic, display: false };
        let period = |overlap: Overlap| stages.period(overlap, 1.0).max(stages.refresh);
        let gain = period(Overlap::default()) / period(logic);
        if gain > VARIABLE_GAIN.0 || !stages.allows(self.overlap) {
            self.change_to(logic, 1.0);
        }
        self.leave_in_time(gain < VARIABLE_GAIN.1, Overlap::default());
        self.refreshes = period(self.overlap) / stages.refresh;
    }

    fn leave_in_time(&mut self, has_room: bool, overlap: Overlap) {
        self.frames_with_room = if has_room { self.frames_with_room + 1 } else { 0 };
        if self.frames_with_room > LEAVE_DELAY {
            self.change_to(overlap, self.refreshes);
        }
    }

    fn change_to(&mut self, overlap: Overlap, refreshes: f64) {
        *self = Self { overlap, refreshes, frames_with_room: 0 };
    }
}
