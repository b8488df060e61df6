//! Chooses the skippable work that runs, learns what it costs, and keeps the quality factor.

use std::collections::BTreeMap;

use super::{
    Candidate, STALL,
    chooser::{Chooser, Visual, Work},
};

/// The quality factor regains this much in a frame.
const RECOVERY: f32 = 1.0 / 30.0;
/// Prepare work starts only if it could take this much longer than usual.
const HEADROOM: f64 = 1.2;

/// A visual that has both prepare work and draws has a separate skip count for each.
#[derive(Default)]
pub struct Skipper {
    prepare: Chooser<PrepareModel>,
    draws: Chooser<DrawModel>,
    /// The average cost of a prepare job, over all visuals.
    typical: f64,
    /// The seconds that this frame's prepare work was expected to take so far, and did take.
    expected: f64,
    took: f64,
    /// The cost of the last frame that the draws were learned from.
    last_total: f64,
    quality_lost: f32,
}

/// A visual's prepare work is timed directly.
#[derive(Default)]
struct PrepareModel {
    has_run: bool,
}

/// A visual's draws cannot be timed alone, so their cost is regressed from the frame's total.
struct DrawModel {
    drawn: f64,
    /// How many jobs were drawn in the last frame that was learned from.
    last_drawn: f64,
    /// The variance of the cost of all that the visual draws, as a multiple of the variance of a frame's
    /// noise.
    variance: f64,
}

impl Default for DrawModel {
    fn default() -> Self {
        Self { drawn: 0.0, last_drawn: 0.0, variance: 100.0 }
    }
}

impl DrawModel {
    fn size(&self) -> f64 {
        self.drawn.max(self.last_drawn).max(1.0)
    }

    /// The relative change in jobs drawn, from -1 to 1, so that a thousand instances weigh no more than
    /// one mesh.
    fn change(&self) -> f64 {
        (self.drawn - self.last_drawn) / self.size()
    }
}

impl Skipper {
    /// Continues with the skip counts of another skipper, as after a hot swap.
    pub fn with_skip_counts(skip_counts: &[(u64, u32)]) -> Self {
        let mut skipper = Self::default();
        for &(visual, skip_count) in skip_counts {
            skipper.prepare.visuals.entry(visual).or_default().skip_count = skip_count;
            skipper.draws.visuals.entry(visual).or_default().skip_count = skip_count;
        }
        skipper
    }

    /// The higher of the two skip counts of each visual that is being skipped, sorted by visual.
    pub fn skip_counts(&self) -> Vec<(u64, u32)> {
        let prepare = self.prepare.visuals.iter().map(|(&key, visual)| (key, visual.skip_count));
        let draws = self.draws.visuals.iter().map(|(&key, visual)| (key, visual.skip_count));
        let mut skip_counts = BTreeMap::new();
        for (key, skip_count) in prepare.chain(draws).filter(|&(_, skip_count)| skip_count > 0) {
            let highest = skip_counts.entry(key).or_default();
            *highest = skip_count.max(*highest);
        }
        skip_counts.into_iter().collect()
    }

    /// The quality factor, from 0 to 1, as of the last turn that has ended.
    pub fn quality(&self) -> f32 {
        1.0 - self.quality_lost
    }

    pub fn offer_prepare(&mut self, candidates: &[Candidate]) {
        self.expected = 0.0;
        self.took = 0.0;
        self.prepare.offer(candidates, self.typical);
    }

    /// The index of the candidate that a thread should run now, with `left` seconds to go. Each
    /// thread asks until it gets `None`, even if no time is left, since some may be mandatory.
    pub fn next_prepare(&mut self, left: f64) -> Option<usize> {
        // When the work so far has run long, the rest is likely to.
        let slowdown = if self.expected > 0.0 { self.took / self.expected } else { 1.0 };
        self.prepare.next(left / (HEADROOM * slowdown.clamp(1.0, 4.0))).map(|(index, _)| index)
    }

    /// Reports how long a candidate took on its thread.
    pub fn prepared(&mut self, index: usize, seconds: f64) {
        let Some(entry) = self.prepare.entries.get(index).filter(|_| seconds >= 0.0) else {
            return;
        };
        let seconds = seconds.min(STALL);
        let jobs = entry.candidate.jobs();
        let visual = self.prepare.visuals.entry(entry.candidate.visual).or_default();
        let cost = seconds / jobs;
        self.expected += visual.cost * jobs;
        self.took += seconds;
        // A visual that seems expensive runs rarely, so one cheap run has to correct its estimate.
        let is_noise = visual.model.has_run && cost > 0.6 * visual.cost;
        visual.cost = if is_noise { visual.cost.midpoint(cost) } else { cost };
        visual.model.has_run = true;
        self.typical += 0.2 * (cost - self.typical);
    }

    /// Says for each candidate whether to draw it. The budget is in seconds at full scale.
    pub fn choose_draws(
        &mut self,
        candidates: &[Candidate],
        mut budget: f64,
    ) -> impl Iterator<Item = bool> {
        self.draws.offer(candidates, 0.0);
        while let Some((_, cost)) = self.draws.next(budget) {
            budget -= cost;
        }
        self.draws.entries.iter().map(|entry| entry.runs)
    }

    /// The candidates of both kinds that did not run. Valid from `choose_draws` to the turn's end.
    pub fn skipped(&self) -> impl Iterator<Item = &Candidate> {
        self.prepare.skipped().chain(self.draws.skipped())
    }

    pub(super) fn prepare_work(&self) -> Work {
        self.prepare.work()
    }

    pub(super) fn draw_work(&self) -> Work {
        self.draws.work()
    }

    /// Regresses the change in a frame's total cost on the change in what it drew, by a Kalman
    /// filter without covariances. The mandatory draws cancel out.
    ///
    /// With `suspects_draws`, a rise that no change explains goes to the skippable draws alone.
    /// Too high an estimate gets them skipped and so corrects itself, whereas one that is too low
    /// would halve the frame rate without ever being put to the test.
    pub(super) fn learn_draws(&mut self, total: f64, suspects_draws: bool) {
        let visuals = &mut self.draws.visuals;
        for entry in self.draws.entries.iter().filter(|entry| entry.runs) {
            visuals.entry(entry.candidate.visual).or_default().model.drawn +=
                entry.candidate.jobs();
        }
        let mut error = total - self.last_total;
        let mut variance = 1.0;
        for visual in visuals.values() {
            let model = &visual.model;
            error -= visual.cost * (model.drawn - model.last_drawn);
            variance += model.variance * model.change().powi(2);
        }
        let mut drawn = 0.0;
        let mut count = 0.0;
        let mut explained = self.last_total;
        for visual in visuals.values_mut() {
            let model = &mut visual.model;
            let gain = model.variance * model.change() / variance;
            visual.cost = (visual.cost + gain * error / model.size()).max(0.0);
            model.variance *= 1.0 - gain * model.change();
            model.variance += 0.05 * model.change().abs();
            drawn += visual.cost * model.drawn;
            count += model.drawn.min(1.0);
            explained += visual.cost * (model.drawn - model.last_drawn);
        }
        // What the changes do not explain is shared by all that was drawn, mandatory or not.
        let explained = explained.max(drawn);
        let growth = if explained > 0.0 { total / explained } else { 1.0 };
        let threshold = if variance < 1.1 { 1.0 } else { 1.3 };
        let is_suspect = suspects_draws && growth > threshold;
        let unexplained_share = (total - explained - (growth - 1.0) * drawn) / count;
        for Visual { cost, model, .. } in visuals.values_mut() {
            if model.drawn > 0.0 {
                *cost *= growth;
                if is_suspect {
                    *cost += unexplained_share / model.drawn;
                    model.variance = model.variance.max(2.0);
                }
            }
            model.last_drawn = std::mem::take(&mut model.drawn);
        }
        self.last_total = total;
    }

    pub(super) fn end_frame(&mut self) {
        let drops = self.skipped().map(|it| it.quality_drop.max(0.0) * it.jobs() as f32);
        self.quality_lost = drops.sum::<f32>().max(self.quality_lost - RECOVERY).clamp(0.0, 1.0);
        self.prepare.end_frame();
        self.draws.end_frame();
    }
}
