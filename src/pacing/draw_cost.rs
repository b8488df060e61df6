//! Learns how long a frame takes from the start of execute until the GPU is done.
//!
//! The GPU's costs are kept *at full scale*: seconds divided by the area, the square of the scale.
//! Work that does not really shrink with the area makes a lower scale look too cheap, which the next
//! frames correct, and a higher one too expensive, so that raising the scale is safe. Once the scaler has
//! found out how much of it there is, it is kept apart.

use super::{
    MS, Measured, STALL, Skipper,
    chooser::Work,
    estimate::{Estimate, plausible},
};

#[derive(Default)]
pub struct DrawCost {
    /// The GPU's part, less the skippable draws. Those include CPU time, so it can be negative.
    base: Estimate,
    /// The cost of all the skippable draws that were offered.
    wanted: Estimate,
    /// The GPU's seconds that do not depend on the scale, as far as they are known.
    fixed: f64,
    /// The CPU's part, in seconds.
    execute: Estimate,
    is_measured: bool,
    /// Whether the last frame ran at less than the display's full rate.
    was_slow: bool,
}

impl DrawCost {
    /// The usual seconds for a frame with skippable draws that cost `draws`.
    pub fn level(&self, area: f64, draws: f64) -> f64 {
        (self.execute() + self.fixed + area * (self.base.level() + draws)).clamp(0.0, STALL)
    }

    /// The GPU's part of [`DrawCost::level`].
    pub fn gpu(&self, area: f64, draws: f64) -> f64 {
        (self.level(area, draws) - self.execute()).max(0.0)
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

    pub fn is_measured(&self) -> bool {
        self.is_measured
    }

    /// Divides the GPU's cost anew, so that its sum at `area` stays the same.
    pub fn set_fixed(&mut self, fixed: f64, area: f64) {
        if (fixed - self.fixed).abs() > MS || (fixed == 0.0) != (self.fixed == 0.0) {
            self.base = Estimate::around(self.base.level() + (self.fixed - fixed) / area);
            self.fixed = fixed;
        }
    }

    /// `is_slow` says that the frame ran at less than the display's full rate.
    pub fn learn(&mut self, frame: &Measured, area: f64, is_slow: bool, skipper: &mut Skipper) {
        let Some(took) = plausible(frame.done - frame.execute_start) else { return };
        // The GPU may have started while the CPU was still giving commands, or have held those up.
        let commands = plausible(frame.execute_end - frame.execute_start).unwrap_or(0.0);
        let execute = commands.min(took - frame.gpu_time()).max(0.0);
        self.execute.add(execute);
        skipper.learn_draws(took / area, !std::mem::replace(&mut self.was_slow, is_slow));
        let Work { wanted, done, .. } = skipper.draw_work();
        let base = (took - execute - self.fixed) / area - done;
        if std::mem::replace(&mut self.is_measured, true) {
            self.base.add(base);
            self.wanted.add(wanted);
        } else {
            self.base = Estimate::around(base);
            self.wanted = Estimate::around(wanted);
        }
    }
}
