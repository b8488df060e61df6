//! The rules of the fireballs, and a loop that steps them all at 60 Hz.

use glam::{Vec3, Vec3Swizzles, vec3};

pub const COUNT: usize = 10_000;
pub const RADIUS: f32 = 0.5;
/// Milliseconds from one tick of a fireball to its next.
pub const PERIOD: i64 = 500;
pub const ARENA: Vec3 = vec3(1000.0, 50.0, 1000.0);
/// In metres a millisecond.
const SPEED: f32 = 0.02;
const STEPS_A_PERIOD: usize = 30;

/// When a fireball burst, and its number.
pub type Burst = (i64, u32);

/// A straight flight, from a tick up to but not including `end`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Fireball {
    pub start: i64,
    pub end: i64,
    origin: Vec3,
    velocity: Vec3,
    pub number: u32,
    pub has_burst: u32,
}

/// The millisecond at which a step of the 60 Hz loop begins.
fn step_time(step: usize) -> i64 {
    step as i64 * PERIOD / STEPS_A_PERIOD as i64
}

/// When the first step after `time` begins.
pub fn next_step(time: i64) -> i64 {
    step_time(((time + 1) as usize * STEPS_A_PERIOD).div_ceil(PERIOD as usize))
}

/// Three numbers from 0 to 1.
pub fn random(seed: u64) -> Vec3 {
    let mix = |bits: u64| (bits ^ bits >> 31).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let bits = mix(mix(mix(seed + 1)));
    Vec3::from_array([1, 22, 43].map(|shift| (bits >> shift & 0x1F_FFFF) as f32 / 2_097_152.0))
}

impl Fireball {
    /// It is launched at its first tick. The ticks are spread over the steps, so that no step has a
    /// turn in its middle.
    pub fn waiting(number: usize) -> Self {
        let start = step_time(number % STEPS_A_PERIOD) - PERIOD;
        Self { start, end: start, number: number as u32, has_burst: 1, ..Self::default() }
    }

    pub fn position(&self, time: i64) -> Vec3 {
        self.origin + self.velocity * (time - self.start) as f32
    }

    /// It veers a little, and turns back at the arena's edge. One that has burst is launched anew.
    pub fn tick(&mut self) {
        let time = self.start + PERIOD;
        if std::mem::take(&mut self.has_burst) != 0 {
            let seed = (time as u64) << 32 | u64::from(self.number) << 1;
            self.origin = random(seed) * ARENA;
            self.velocity = ((random(seed + 1) - 0.5) * vec3(1.0, 0.3, 1.0)).normalize() * SPEED;
        } else {
            let Vec3 { x, y, z } = self.velocity;
            let at = self.position(time);
            let way = vec3(0.96 * x + 0.28 * z, y, 0.96 * z - 0.28 * x);
            let way = Vec3::select(at.cmplt(Vec3::ZERO), way.abs(), way);
            self.origin = at;
            self.velocity = Vec3::select(at.cmpgt(ARENA), -way.abs(), way);
        }
        (self.start, self.end) = (time, time + PERIOD);
    }

    /// The first millisecond from `from` on at which the two touch, in their present flights.
    pub fn contact(&self, other: &Self, from: i64) -> Option<i64> {
        let base = self.start.max(other.start);
        let gap = (self.position(base) - other.position(base)).as_dvec3();
        let way = (self.velocity - other.velocity).as_dvec3();
        let (a, b) = (way.length_squared(), gap.dot(way));
        let square = b * b - a * (gap.length_squared() - f64::from(2.0 * RADIUS).powi(2));
        if square < 0.0 {
            return None;
        }
        let enter = (-b - square.sqrt()) / a;
        let leave = (-b + square.sqrt()) / a;
        let time = base.saturating_add(enter.ceil() as i64).max(from);
        ((time - base) as f64 <= leave && time < self.end.min(other.end)).then_some(time)
    }

    /// It still bursts those that touch it in the same millisecond.
    pub fn burst(&mut self, time: i64, bursts: &mut Vec<Burst>) {
        if std::mem::replace(&mut self.has_burst, 1) == 0 {
            self.end = time + 1;
            bursts.push((time, self.number));
        }
    }
}

/// Cells along a side of the broad phase's grid. With 128 it is as fast, and with 64 or 512 slower.
const SIDE: usize = 256;
const NONE: u16 = u16::MAX;

/// Each step puts every fireball's box into a flat grid over the arena, and tests it against those
/// that are in the same cells already.
pub struct Stepped {
    fireballs: Vec<Fireball>,
    step: usize,
    /// The last link of each cell.
    heads: Vec<u16>,
    /// A box, its fireball, and the link before it in its cell.
    links: Vec<(Vec3, Vec3, u16, u16)>,
    contacts: Vec<(i64, usize, usize)>,
    pub bursts: Vec<Burst>,
}

impl Stepped {
    pub fn new() -> Self {
        let (step, links, contacts, bursts) = Default::default();
        let fireballs = (0..COUNT).map(Fireball::waiting).collect();
        Self { fireballs, step, heads: vec![NONE; SIDE * SIDE], links, contacts, bursts }
    }

    /// Runs all the steps that begin before `time`.
    pub fn run_until(&mut self, time: i64) {
        while step_time(self.step) < time {
            let due = self.fireballs[self.step % STEPS_A_PERIOD..].iter_mut();
            due.step_by(STEPS_A_PERIOD).for_each(Fireball::tick);
            self.find_contacts(step_time(self.step), step_time(self.step + 1) - 1);
            self.contacts.sort_unstable();
            for (time, a, b) in self.contacts.drain(..) {
                if time < self.fireballs[a].end.min(self.fireballs[b].end) {
                    self.fireballs[a].burst(time, &mut self.bursts);
                    self.fireballs[b].burst(time, &mut self.bursts);
                }
            }
            self.step += 1;
        }
    }

    fn find_contacts(&mut self, first: i64, last: i64) {
        self.heads.fill(NONE);
        self.links.clear();
        let cell = |point: Vec3| {
            (point.xz() * (SIDE as f32 / ARENA.x)).to_array().map(|at| (at as usize).min(SIDE - 1))
        };
        for (index, fireball) in self.fireballs.iter().enumerate().filter(|it| it.1.end > first) {
            let (from, to) = (fireball.position(first), fireball.position(last));
            let (min, max) = (from.min(to) - RADIUS * 1.01, from.max(to) + RADIUS * 1.01);
            let ([left, top], [right, bottom]) = (cell(min), cell(max));
            for row in top..bottom + 1 {
                for head in &mut self.heads[row * SIDE + left..row * SIDE + right + 1] {
                    let mut link = *head;
                    while let Some(&(low, high, other, next)) = self.links.get(link as usize) {
                        if (low.cmple(max) & min.cmple(high)).all()
                            && let Some(time) =
                                fireball.contact(&self.fireballs[other as usize], first)
                            && time <= last
                        {
                            self.contacts.push((time, index, other as usize));
                        }
                        link = next;
                    }
                    self.links.push((min, max, index as u16, *head));
                    *head = self.links.len() as u16 - 1;
                }
            }
        }
    }
}
