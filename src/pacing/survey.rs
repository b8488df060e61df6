//! Finds out what kind of display there is.
//!
//! Frames of a steady cost come back at a steady rate with or without vsync, so watching is not
//! enough. A survey lets some frames run free and then holds others back by uneven amounts: only
//! a fixed refresh keeps them all on one grid.

use std::array;

use super::{MS, Pace, estimate::median};

/// Presents may not block until the driver's queue has filled.
const WARM_UP_FRAMES: usize = 4;
const FREE_FRAMES: usize = 12;
const FRAMES: usize = FREE_FRAMES + 12;
pub const SHORTEST_PERIOD: f64 = 2.5 * MS;
const LONGEST_PERIOD: f64 = 50.0 * MS;

#[derive(Default)]
pub struct Survey {
    seen: usize,
    synced: [f64; FRAMES],
    /// Each frame's time from the start of execute to the return of the sync.
    took: [f64; FRAMES],
}

pub struct SurveyResult {
    pub pace: Pace,
    /// For `Capped`, the period of the frames that ran free.
    pub period: f64,
    /// When the last frame was shown.
    pub shown: f64,
    /// The usual time from the start of execute to the return of the sync.
    pub took: f64,
}

impl Survey {
    /// How long to hold the next frame back.
    pub fn hold(&self) -> f64 {
        const GOLDEN_RATIO: f64 = 0.618_034;
        if self.seen < WARM_UP_FRAMES + FREE_FRAMES {
            return 0.0;
        }
        let share = 0.5 + (self.seen as f64 * GOLDEN_RATIO).fract();
        share * self.free_period().clamp(8.0 * MS, 34.0 * MS)
    }

    /// Records a frame. The survey's last frame returns the result.
    pub fn add(&mut self, started: f64, synced: f64) -> Option<SurveyResult> {
        self.seen += 1;
        let index = self.seen.checked_sub(WARM_UP_FRAMES + 1)?;
        self.synced[index] = synced;
        self.took[index] = synced - started;
        (index == FRAMES - 1).then(|| self.conclude())
    }

    fn conclude(&self) -> SurveyResult {
        let free = self.free_period();
        let took = median(&mut { self.took });
        let overdue = || self.overdue(free).map(|frame| self.took[frame]);
        let range = overdue().fold(0.0, f64::max) - overdue().fold(f64::MAX, f64::min);
        // Slow frames take several refreshes each. A fine grid can fit by chance, but only a real
        // one makes the held frames wait unevenly.
        let finer = (2..=12).map(|refreshes| free / f64::from(refreshes));
        let mut guesses = [free].into_iter().chain(finer.filter(|guess| range > guess / 2.0));
        if let Some((period, shown)) = guesses.find_map(|guess| self.fit_grid(guess)) {
            return SurveyResult { pace: Pace::Fixed, period, shown, took };
        }
        let pace = if self.is_variable(free) { Pace::Variable } else { Pace::Capped };
        SurveyResult { pace, period: free, shown: self.synced[FRAMES - 1], took }
    }

    fn gap(&self, frame: usize) -> f64 {
        self.synced[frame] - self.synced[frame - 1]
    }

    /// The frames that were held for long enough to come later than free ones.
    fn overdue(&self, period: f64) -> impl Iterator<Item = usize> {
        (FREE_FRAMES..FRAMES).filter(move |&frame| self.gap(frame) > period + MS)
    }

    /// The mean of the usual gaps between free frames, in which most of the jitter cancels.
    fn free_period(&self) -> f64 {
        let mut gaps: [f64; FREE_FRAMES - 1] = array::from_fn(|i| self.gap(i + 1));
        let middle = median(&mut gaps);
        let usual = gaps.iter().filter(|&gap| (gap - middle).abs() < 1.5 * MS);
        usual.clone().sum::<f64>() / usual.count().max(1) as f64
    }

    /// Fits a grid of about this period by least squares, and gives its period and last vblank.
    fn fit_grid(&self, guess: f64) -> Option<(f64, f64)> {
        if !(SHORTEST_PERIOD..LONGEST_PERIOD).contains(&guess) {
            return None;
        }
        let mut vblanks = [0.0; FRAMES];
        for i in 1..FRAMES {
            vblanks[i] = vblanks[i - 1] + (self.gap(i) / guess).round().max(1.0);
        }
        let [x, y] = [vblanks, self.synced].map(|all| all.iter().sum::<f64>() / FRAMES as f64);
        let points = || (0..FRAMES).map(|i| (vblanks[i] - x, self.synced[i] - y));
        let period =
            points().map(|(x, y)| x * y).sum::<f64>() / points().map(|(x, _)| x * x).sum::<f64>();
        let tolerance = (period / 5.0).min(MS);
        let on_grid = points().filter(|(x, y)| (y - x * period).abs() < tolerance).count();
        let shown = y + (vblanks[FRAMES - 1] - x) * period;
        (on_grid + 2 >= FRAMES).then_some((period, shown))
    }

    /// With variable refresh, the free frames wait for the display and those held long do not.
    fn is_variable(&self, period: f64) -> bool {
        let uneven = (1..FREE_FRAMES).filter(|&i| (self.gap(i) - period).abs() > 1.2 * MS).count();
        let mut took = self.took;
        let mut count = FREE_FRAMES;
        for i in self.overdue(period) {
            took[count] = self.took[i];
            count += 1;
        }
        let waited = median(&mut took[..FREE_FRAMES]) - median(&mut took[FREE_FRAMES..count]);
        uneven <= 2 && waited > MS && (SHORTEST_PERIOD..LONGEST_PERIOD).contains(&period)
    }
}
