//! Dynamic resolution: down at once, up only after a while of room to spare, and never down in vain.

use super::MS;

const STEPS: u8 = 20;
/// How many frames in a row a higher scale must have fitted before it is used.
const RAISE_DELAY: u32 = 30;
/// The share of the room that a higher scale may fill. The rest is the hysteresis.
const FILL: f64 = 0.88;
/// After so many frames at a new scale, the estimates of the cost are those of that scale.
const SETTLED: u32 = 6;
/// A cost that changes by more than this factor at one scale is that of another scene.
const NEW_LOAD: f64 = 1.25;
/// A lower resolution has nothing to gain from a GPU that takes less than this.
const LEAST_GPU_TIME: f64 = MS;

#[derive(Default)]
pub struct Scaler {
    steps_down: u8,
    frames_with_room: u32,
    frames_at_scale: u32,
    /// The area and the mandatory cost from before the scale began to fall.
    origin: Option<(f64, f64)>,
    /// The seconds of the GPU's time that a fall to the least scale did not shrink, such as those of vertices.
    fixed: f64,
    /// The mandatory cost that the present scale settled at.
    settled_cost: f64,
}

/// The cost of the recent frames, in seconds at the current scale.
#[derive(Clone, Copy)]
pub struct Load {
    /// The GPU's time with all skippable draws, and with as few as patience allows.
    pub gpu: f64,
    pub mandatory_gpu: f64,
    pub margin: f64,
    /// The CPU's time without skippable work, as far as the GPU has to wait for it.
    pub cpu: f64,
    /// All that shares a period with the GPU's time: `cpu`, the display's lead, and their margins.
    pub rest: f64,
    /// The shortest period that any scale could have, and the step between two periods.
    pub least_period: f64,
    pub refresh: f64,
}

impl Scaler {
    pub fn scale(&self, least: f32) -> f32 {
        (f32::from(STEPS - self.steps_down) / f32::from(STEPS)).max(least)
    }

    pub fn fixed_cost(&self) -> f64 {
        self.fixed
    }

    pub fn learn(&mut self, least: f32, load: Load) {
        let scale = f64::from(self.scale(least));
        let area = scale * scale;
        let is_futile = self.learn_fixed_cost(area, self.scale(least) == least, load.mandatory_gpu);
        let Load { gpu, mandatory_gpu, margin, cpu, rest, .. } = load;
        // The scale aims at the highest rate that the least scale would reach, since no other can be had.
        let least_gpu = self.fixed + (mandatory_gpu - self.fixed) * f64::from(least).powi(2) / area;
        let least_period = (rest + least_gpu).max(load.least_period);
        let room = (least_period / load.refresh).ceil() * load.refresh - rest;
        let draw = gpu + margin;
        // The highest step at which what costs `cost` now takes no more than `time`.
        let step = |time: f64, cost: f64| {
            let factor = (time - self.fixed) / (cost - self.fixed).max(f64::MIN_POSITIVE);
            let steps = (scale * factor.max(0.0).sqrt() * f64::from(STEPS)) as u8;
            STEPS - steps.clamp((least * f32::from(STEPS)) as u8, STEPS)
        };
        // The hysteresis is only on the part that the scale can change.
        let part_of_room = |share: f64| self.fixed + share * (room - self.fixed);
        let target = match (draw > room, gpu > cpu.max(LEAST_GPU_TIME)) {
            (true, true) => step(part_of_room(FILL.sqrt()), draw).max(self.steps_down),
            // The CPU is what is late, so the GPU may as well have the same time.
            (true, false) => step(FILL * cpu.max(LEAST_GPU_TIME), gpu).min(self.steps_down),
            (false, _) => step(part_of_room(FILL), draw).min(self.steps_down),
        };
        self.frames_with_room =
            if target < self.steps_down { self.frames_with_room + 1 } else { 0 };
        if target > self.steps_down {
            self.origin.get_or_insert((area, mandatory_gpu));
            self.change_to(target);
        } else if self.frames_with_room > RAISE_DELAY || (is_futile && target < self.steps_down) {
            self.change_to(target);
        }
    }

    /// Compares the cost at the least scale with that from before the fall. Says whether it just has.
    fn learn_fixed_cost(&mut self, area: f64, is_least: bool, cost: f64) -> bool {
        self.frames_at_scale = self.frames_at_scale.saturating_add(1);
        let mut has_learned = false;
        if self.frames_at_scale == SETTLED {
            self.settled_cost = cost;
            if let Some((old_area, old_cost)) = self.origin.filter(|_| is_least) {
                let slope = ((old_cost - cost) / (old_area - area)).max(0.0);
                self.fixed = (cost - slope * area).max(0.0);
                has_learned = true;
            }
        } else if self.frames_at_scale > SETTLED {
            let ratio = cost / self.settled_cost;
            if !(1.0 / NEW_LOAD..NEW_LOAD).contains(&ratio) {
                self.fixed = 0.0;
                self.settled_cost = cost;
            }
            self.fixed = self.fixed.min(cost);
        }
        if has_learned || self.frames_at_scale > RAISE_DELAY {
            self.origin = None;
        }
        has_learned
    }

    fn change_to(&mut self, steps_down: u8) {
        self.steps_down = steps_down;
        self.frames_with_room = 0;
        self.frames_at_scale = 0;
    }
}
