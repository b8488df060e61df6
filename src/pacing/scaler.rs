//! Dynamic resolution: down at once, up only after a while of room to spare.

const STEPS: u8 = 20;
/// How many frames in a row a higher scale must have fitted before it is used.
const RAISE_DELAY: u32 = 30;
/// The share of the room that a higher scale may fill. The rest is the hysteresis.
const FILL: f64 = 0.88;

#[derive(Default)]
pub struct Scaler {
    steps_down: u8,
    frames_with_room: u32,
}

/// The cost of the recent frames, in seconds at the current scale.
pub struct Load {
    /// The GPU's time with all skippable draws.
    pub gpu: f64,
    pub margin: f64,
    /// What the CPU leaves of the period.
    pub room: f64,
    /// The CPU's time without skippable work.
    pub cpu: f64,
}

impl Scaler {
    pub fn scale(&self, least: f32) -> f32 {
        (f32::from(STEPS - self.steps_down) / f32::from(STEPS)).max(least)
    }

    pub fn learn(&mut self, least: f32, Load { gpu, margin, room, cpu }: Load) {
        let draw = gpu + margin;
        let scale = f64::from(self.scale(least));
        // The highest step at which the cost changes by no more than a factor.
        let step = |factor: f64| {
            let steps = (scale * factor.max(0.0).sqrt() * f64::from(STEPS)) as u8;
            STEPS - steps.clamp((least * f32::from(STEPS)) as u8, STEPS)
        };
        let target = match (draw > room, gpu > cpu) {
            (true, true) => step(FILL.sqrt() * room / draw).max(self.steps_down),
            // The CPU is what is late, so the GPU may as well have the same time.
            (true, false) => step(FILL * cpu / gpu).min(self.steps_down),
            (false, _) => step(FILL * room / draw).min(self.steps_down),
        };
        self.frames_with_room =
            if target < self.steps_down { self.frames_with_room + 1 } else { 0 };
        if target > self.steps_down || self.frames_with_room > RAISE_DELAY {
            self.steps_down = target;
            self.frames_with_room = 0;
        }
    }
}
