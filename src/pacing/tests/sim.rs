//! A runtime, a driver and a display, simulated.

use std::collections::VecDeque;

use crate::{
    os::window::{Feedback, Sighting},
    pacing::*,
};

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

/// How the driver shows that a frame is seen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Driver {
    /// Its present returns then. It has no GPU timer.
    Blocks,
    /// It has a wait for that, and a swapchain of three images.
    Waits,
    /// The compositor gives the time.
    Timestamps,
}

pub const DRIVERS: [Driver; 3] = [Driver::Blocks, Driver::Waits, Driver::Timestamps];

/// Costs are in milliseconds.
pub struct Sim {
    pub balancer: Balancer,
    pub skipper: Skipper,
    pub now: f64,
    pub screen: Screen,
    pub driver: Driver,
    /// The rate of another monitor, which the driver's waits follow.
    pub waits_follow: Option<f64>,
    /// Whether the window takes no frames.
    pub is_hidden: bool,
    /// How long before a vblank the compositor needs the frame.
    pub latch: f64,
    /// How much longer every present blocks, as for a hidden window that does not say so.
    pub blocked: f64,
    /// Each cost varies by up to this share either way.
    pub noise: f64,
    pub oversleep: (f64, f64),
    /// The chance that a piece of work loses the core for up to 4 ms.
    pub hiccups: f64,
    pub threads: usize,
    /// What the host does between two turns.
    pub input: f64,
    pub logic: f64,
    pub mandatory: f64,
    pub execute: f64,
    /// The GPU's cost: the part that does not depend on the scale, and the part that does.
    pub gpu: (f64, f64),
    pub prepare: Vec<(Candidate, f64)>,
    pub draws: Vec<(Candidate, f64)>,
    pub is_replay: bool,
    pub is_scaled: bool,
    /// When each of the last frames is seen.
    shown: VecDeque<f64>,
    /// When logic was woken for the next frame, and when it will submit that.
    awake: Option<(f64, f64)>,
    /// The frame that is not yet known to have been seen.
    queued: Option<Frame>,
    random: u64,
}

#[derive(Clone, Debug)]
pub struct Frame {
    pub turn: Turn,
    pub shown: f64,
    pub woke: f64,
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
    share(frames, |frame| (frame.shown - frame.turn.promised).abs() <= MS)
}

pub fn rate(frames: &[Frame]) -> f64 {
    (frames.len() - 1) as f64 / (frames[frames.len() - 1].shown - frames[0].shown)
}

/// The median time from waking logic until its frame is seen, in milliseconds.
pub fn latency(frames: &[Frame]) -> f64 {
    let mut all: Vec<f64> = frames.iter().map(|frame| (frame.shown - frame.woke) / MS).collect();
    estimate::median(&mut all)
}

pub fn scales(frames: &[Frame]) -> Vec<f32> {
    let mut scales: Vec<f32> = frames.iter().map(|frame| frame.turn.scale).collect();
    scales.dedup();
    scales
}

pub fn cases() -> impl Iterator<Item = (Driver, u64)> {
    DRIVERS.into_iter().flat_map(|driver| (0..SEEDS).map(move |seed| (driver, seed)))
}

impl Driver {
    pub fn settings(self) -> Settings {
        let feedback = match self {
            Self::Blocks => Feedback::None,
            Self::Waits => Feedback::Wait,
            Self::Timestamps => Feedback::Timestamps,
        };
        Settings { feedback, ..Default::default() }
    }
}

impl Sim {
    pub fn new(screen: Screen, driver: Driver, seed: u64) -> Self {
        Self {
            balancer: Balancer::new(driver.settings()),
            skipper: Skipper::default(),
            now: 1000.0 + seed as f64 * 0.0037,
            screen,
            driver,
            waits_follow: None,
            is_hidden: false,
            latch: 0.0,
            blocked: 0.0,
            noise: 0.05,
            oversleep: (0.05, 0.2),
            hiccups: 0.0,
            threads: 1,
            input: 0.0,
            logic: 1.0,
            mandatory: 0.5,
            execute: 0.5,
            gpu: (0.5, 1.5),
            prepare: Vec::new(),
            draws: Vec::new(),
            is_replay: false,
            is_scaled: true,
            shown: [0.0; 3].into(),
            awake: None,
            queued: None,
            random: seed,
        }
    }

    pub fn headless(seed: u64) -> Self {
        let mut sim = Self::new(Screen::Immediate, Driver::Blocks, seed);
        sim.balancer.configure(Settings { vsync: false, ..Default::default() });
        sim
    }

    /// Every kind of pace at 60 Hz, with every driver. A compositor that gives times always sets the pace.
    pub fn all_at_60(seed: u64) -> impl Iterator<Item = Self> {
        let screens = [Screen::Fixed(60.0), Screen::Variable(60.0)];
        let synced = DRIVERS
            .into_iter()
            .flat_map(move |driver| screens.map(|screen| Self::new(screen, driver, seed)));
        let immediate = [Driver::Blocks, Driver::Waits]
            .map(|driver| Self::new(Screen::Immediate, driver, seed));
        synced.chain(immediate).chain([Self::headless(seed)])
    }

    pub fn name(&self) -> String {
        format!("{:?} {:?}", self.screen, self.driver)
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

    /// Gives so many frames that have been seen.
    pub fn run(&mut self, count: usize) -> Vec<Frame> {
        let mut frames = Vec::new();
        while frames.len() < count {
            self.run_turn(&mut frames);
        }
        frames.truncate(count);
        frames
    }

    pub fn turn(&mut self) -> Frame {
        self.run(1).remove(0)
    }

    fn wake_logic(&mut self) -> (f64, f64) {
        (self.now, self.now + self.cost(self.logic))
    }

    fn run_turn(&mut self, seen: &mut Vec<Frame>) {
        let mut turn = self.balancer.plan(self.now);
        self.sleep_until(turn.wake);
        self.now += self.input * MS;
        let started = self.now;
        if started - turn.wake > MS {
            turn = self.balancer.plan(started);
        }
        assert_eq!(turn.is_logic_awake, self.awake.is_some());
        let (woke, arrived) = self.awake.take().unwrap_or_else(|| self.wake_logic());
        self.now = self.now.max(arrived);
        let taken = self.now;
        self.awake = self.balancer.after_logic(taken, !self.is_replay).map(|_| self.wake_logic());
        let mandatory_end = self.spend(self.mandatory);
        let (prepared, drawn) = if self.is_replay { Default::default() } else { self.choose() };
        let optional_end = self.now;
        let execute_end = self.spend(self.execute);
        let draws: f64 = self.draws.iter().zip(&drawn).filter(|it| *it.1).map(|it| it.0.1).sum();
        let done = self.spend(self.gpu.0 + (self.gpu.1 + draws) * f64::from(turn.scale).powi(2));
        let presenting = self.balancer.presenting(done);
        if presenting.follows_sighting {
            self.see_queued(seen);
        }
        let presented = self.sleep_until(presenting.time.max(self.now));
        let shown = self.present();
        self.see_queued(seen);
        let measured = Measured {
            woke,
            arrived,
            started,
            taken,
            mandatory_end,
            optional_end,
            execute_start: optional_end,
            execute_end,
            done,
            presented,
            gpu: (self.driver != Driver::Blocks).then_some(done - execute_end),
            has_scaled_targets: self.is_scaled,
            is_replay: self.is_replay,
            is_hitch: false,
        };
        self.balancer.learn(&measured, &mut self.skipper);
        let frame = Frame { turn, shown, woke, missed: false, prepared, drawn };
        if self.balancer.queues() {
            self.queued = Some(frame);
        } else {
            seen.push(self.see(frame, false));
        }
    }

    fn see_queued(&mut self, seen: &mut Vec<Frame>) {
        if let Some(frame) = self.queued.take() {
            seen.push(self.see(frame, true));
        }
    }

    fn see(&mut self, frame: Frame, is_late: bool) -> Frame {
        let jitter = self.jitter();
        let end = match self.waits_follow {
            Some(hz) => (frame.shown * hz).ceil() / hz + jitter,
            None => frame.shown + jitter,
        };
        let sighting = match frame.turn.feedback {
            _ if self.is_hidden => Sighting::Hidden,
            Feedback::None => Sighting::At(self.now),
            Feedback::Timestamps => Sighting::At(frame.shown),
            Feedback::Wait if is_late && end < self.now => Sighting::Unwatched,
            Feedback::Wait if end > self.now + 0.1 => Sighting::TimedOut,
            Feedback::Wait => Sighting::At(end.max(self.now)),
        };
        if frame.turn.feedback != Feedback::None {
            self.now = end.clamp(self.now, self.now + 0.1);
        }
        Frame { missed: self.balancer.see(sighting, self.now).is_missed, ..frame }
    }

    /// How far from its vblank a wait ends.
    fn jitter(&mut self) -> f64 {
        if matches!(self.screen, Screen::Immediate) { 0.0 } else { self.between(-0.5, 0.5) * MS }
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

    /// Gives when the frame is seen.
    fn present(&mut self) -> f64 {
        if self.is_hidden {
            self.now += 0.1;
            return self.now;
        }
        let jitter = self.jitter();
        // An image is free once the frame after its own is on screen.
        self.shown.pop_front();
        self.now = self.now.max(self.shown[0] + jitter) + self.blocked * MS;
        let last = self.shown[1];
        let ready = self.now + self.latch * MS;
        let shown = match self.screen {
            Screen::Fixed(hz) => (ready * hz).ceil().max((last * hz).round() + 1.0) / hz,
            Screen::Variable(hz) => ready.max(last + 1.0 / hz),
            Screen::Immediate => ready,
        };
        self.shown.push_back(shown);
        if self.driver == Driver::Blocks {
            self.now = self.now.max(shown + jitter);
        }
        shown
    }
}
