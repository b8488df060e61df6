//! A runtime, a driver and a display, simulated.

use crate::pacing::*;

/// How many runs, with different noise, each case gets.
pub const SEEDS: u64 = 4;

#[derive(Clone, Copy, Debug)]
pub enum Screen {
    Fixed(f64),
    /// Variable refresh, with its highest rate.
    Variable(f64),
    /// Shows a frame when it is done.
    Immediate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meter {
    Timer,
    /// A timer that gives nothing for a third of the frames.
    Patchy,
    Probes,
    Nothing,
}

pub const METERS: [Meter; 4] = [Meter::Timer, Meter::Patchy, Meter::Probes, Meter::Nothing];

/// Costs are in milliseconds.
pub struct Sim {
    pub balancer: Balancer,
    pub skipper: Skipper,
    pub now: f64,
    pub screen: Screen,
    pub meter: Meter,
    pub blocks_in_present: bool,
    /// How long before a vblank the compositor needs the frame.
    pub latch: f64,
    /// How much longer every sync blocks, as for a hidden window.
    pub blocked: f64,
    /// Each cost varies by up to this share either way.
    pub noise: f64,
    pub oversleep: (f64, f64),
    /// The chance that a piece of work loses the core for up to 4 ms.
    pub hiccups: f64,
    pub threads: usize,
    pub logic: f64,
    pub mandatory: f64,
    pub execute: f64,
    /// The GPU's cost: the part that does not depend on the scale, and the part that does.
    pub gpu: (f64, f64),
    pub prepare: Vec<(Candidate, f64)>,
    pub draws: Vec<(Candidate, f64)>,
    pub is_replay: bool,
    presents: u32,
    shown: f64,
    random: u64,
}

#[derive(Clone, Debug)]
pub struct Frame {
    pub turn: Turn,
    pub shown: f64,
    pub missed: bool,
    pub prepared: Vec<bool>,
    pub drawn: Vec<bool>,
}

pub fn candidate(visual: u64, priority: i32, patience: u32) -> Candidate {
    Candidate { visual, priority, quality_drop: 0.01, patience, count: 1 }
}

/// Candidates of equal cost, with the highest priority first.
pub fn tasks(count: u64, cost: f64, patience: u32) -> Vec<(Candidate, f64)> {
    (0..count).map(|i| (candidate(i, -(i as i32), patience), cost)).collect()
}

pub fn share(frames: &[Frame], test: impl Fn(&Frame) -> bool) -> f64 {
    frames.iter().filter(|frame| test(frame)).count() as f64 / frames.len() as f64
}

pub fn misses(frames: &[Frame]) -> usize {
    frames.iter().filter(|frame| frame.missed).count()
}

pub fn accuracy(frames: &[Frame]) -> f64 {
    share(frames, |frame| (frame.shown - frame.turn.display).abs() <= MS)
}

pub fn rate(frames: &[Frame]) -> f64 {
    (frames.len() - 1) as f64 / (frames[frames.len() - 1].shown - frames[0].shown)
}

impl Sim {
    pub fn new(screen: Screen, meter: Meter, seed: u64) -> Self {
        let may_probe = meter != Meter::Nothing;
        Self {
            balancer: Balancer::new(Settings { may_probe, ..Default::default() }),
            skipper: Skipper::default(),
            now: 1000.0 + seed as f64 * 0.0037,
            screen,
            meter,
            blocks_in_present: false,
            latch: 0.0,
            blocked: 0.0,
            noise: 0.05,
            oversleep: (0.05, 0.2),
            hiccups: 0.0,
            threads: 1,
            logic: 1.0,
            mandatory: 0.5,
            execute: 0.5,
            gpu: (0.5, 1.5),
            prepare: Vec::new(),
            draws: Vec::new(),
            is_replay: false,
            presents: 0,
            shown: 0.0,
            random: seed,
        }
    }

    pub fn headless(meter: Meter, seed: u64) -> Self {
        let mut sim = Self::new(Screen::Immediate, meter, seed);
        sim.balancer.configure(Settings { vsync: false, ..Default::default() });
        sim
    }

    /// Every kind of pace at 60 Hz, with every way to measure.
    pub fn all_at_60(seed: u64) -> impl Iterator<Item = Self> {
        METERS.into_iter().flat_map(move |meter| {
            let screens = [Screen::Fixed(60.0), Screen::Variable(60.0), Screen::Immediate];
            let windowed = screens.map(|screen| Self::new(screen, meter, seed));
            windowed.into_iter().chain([Self::headless(meter, seed)])
        })
    }

    pub fn name(&self) -> String {
        format!("{:?} {:?}", self.screen, self.meter)
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        self.random =
            self.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        low + (high - low) * (self.random >> 11) as f64 / (1_u64 << 53) as f64
    }

    fn cost(&mut self, ms: f64) -> f64 {
        let lost = if self.between(0.0, 1.0) < self.hiccups { self.between(0.0, 4.0) } else { 0.0 };
        (ms * (1.0 + self.between(-self.noise, self.noise)) + lost) * MS
    }

    fn spend(&mut self, ms: f64) -> f64 {
        self.now += self.cost(ms);
        self.now
    }

    fn sleep_until(&mut self, time: f64) -> f64 {
        // Mandatory work and drawing are each believed to take up to half a second.
        assert!(time >= self.now && time < self.now + 2.0, "{time} at {}", self.now);
        if time > self.now {
            self.now = time + self.between(self.oversleep.0, self.oversleep.1) * MS;
        }
        self.now
    }

    pub fn run(&mut self, frames: usize) -> Vec<Frame> {
        (0..frames).map(|_| self.turn()).collect()
    }

    pub fn turn(&mut self) -> Frame {
        let turn = self.balancer.plan(self.now);
        let woke = self.sleep_until(turn.wake);
        let arrived = self.spend(self.logic);
        let mandatory_end = self.spend(self.mandatory);
        let (prepared, drawn) = if self.is_replay { Default::default() } else { self.choose() };
        let optional_end = self.now;
        let execute_start = self.sleep_until(self.balancer.draw_at(self.now, &self.skipper));
        let execute_end = self.spend(self.execute);
        let draws: f64 = self.draws.iter().zip(&drawn).filter(|it| *it.1).map(|it| it.0.1).sum();
        let gpu = self.cost(self.gpu.0 + (self.gpu.1 + draws) * f64::from(turn.scale).powi(2));
        self.present(self.now + gpu, turn.probe);
        let has_timer = self.meter == Meter::Timer
            || self.meter == Meter::Patchy && self.between(0.0, 3.0) > 1.0;
        let measured = Measured {
            woke,
            arrived,
            mandatory_end,
            optional_end,
            execute_start,
            execute_end: if self.blocks_in_present { self.now } else { execute_end },
            synced: self.now,
            gpu: has_timer.then_some(gpu),
            has_scaled_targets: true,
            is_replay: self.is_replay,
            is_hitch: false,
        };
        let missed = self.balancer.learn(&measured, &mut self.skipper);
        Frame { turn, shown: self.shown, missed, prepared, drawn }
    }

    fn choose(&mut self) -> (Vec<bool>, Vec<bool>) {
        let candidates = |all: &[(Candidate, f64)]| all.iter().map(|it| it.0).collect::<Vec<_>>();
        self.skipper.offer_prepare(&candidates(&self.prepare));
        let mut prepared = vec![false; self.prepare.len()];
        // When each thread is free, and what it then has to report.
        let mut threads = vec![(self.now, None); self.threads];
        while let Some((now, finished)) = threads.pop() {
            self.now = now;
            if let Some((index, seconds)) = finished {
                self.skipper.prepared(index, seconds);
            }
            if let Some(index) = self.skipper.next_prepare(self.balancer.prepare_time(now)) {
                let seconds = self.cost(self.prepare[index].1);
                prepared[index] = true;
                threads.push((now + seconds, Some((index, seconds))));
                threads.sort_by(|a, b| b.0.total_cmp(&a.0));
            }
        }
        let budget = self.balancer.draw_budget(self.now);
        (prepared, self.skipper.choose_draws(&candidates(&self.draws), budget).collect())
    }

    fn present(&mut self, done: f64, is_probe: bool) {
        self.presents += 1;
        let is_queued = self.presents <= 3;
        let (shown, jitter) = match self.screen {
            Screen::Fixed(hz) if !is_probe && !is_queued => {
                (((done + self.latch * MS) * hz).ceil() / hz, self.between(-0.5, 0.5))
            }
            Screen::Variable(hz) => (done.max(self.shown + 1.0 / hz), self.between(-0.5, 0.5)),
            _ => (done, 0.0),
        };
        self.shown = shown;
        self.now = self.now.max(shown + (jitter + self.blocked) * MS);
    }
}
