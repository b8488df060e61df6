//! Finds out what kind of display there is.
//!
//! Frames of a steady cost come back at a steady rate with or without vsync, so watching is not
//! enough. A survey lets some frames run free and then holds others back by uneven amounts: only
//! a fixed refresh keeps them all on one grid.
//!
//! A driver's wait for a present may follow another monitor than the window's. So where there is such a wait,
//! the survey first finds the swapchain's own rhythm without it, and does without it for good if they differ.

use std::array;

use super::{MS, Pace, estimate::median};
use crate::os::window::Feedback;

/// Presents may not block until the driver's queue has filled.
const WARM_UP_FRAMES: usize = 4;
const FREE_FRAMES: usize = 12;
const FRAMES: usize = FREE_FRAMES + 12;
/// The rhythm is taken from this many free frames, and as many that are held.
const RHYTHM_FRAMES: usize = 4;
/// Two periods that differ by no more than this share are those of one monitor.
const SAME_RATE: f64 = 0.08;
/// After so many waits that are far too long, the rest of their survey is not sat through.
const MOST_LONG_WAITS: u32 = 3;
pub const SHORTEST_PERIOD: f64 = 2.5 * MS;
const LONGEST_PERIOD: f64 = 50.0 * MS;

pub struct Survey {
    stage: Stage,
    frames: Frames,
}

#[derive(Clone, Copy)]
enum Stage {
    /// Finds the rate at which the swapchain takes frames.
    Rhythm,
    /// Tries the driver's waits against that period, if there is one.
    Waits {
        rhythm: Option<f64>,
        long_waits: u32,
    },
    Plain(Feedback),
}

#[derive(Default)]
struct Frames {
    seen: usize,
    synced: [f64; FRAMES],
    /// Each frame's time from its present until it was seen.
    took: [f64; FRAMES],
}

pub struct SurveyResult {
    pub pace: Pace,
    /// For `Capped`, the period of the frames that ran free.
    pub period: f64,
    /// When the last frame was shown.
    pub shown: f64,
    /// The time from a present until it is seen, for a frame that does not wait for the display.
    pub lead: f64,
    /// What the result was learned from, and can be trusted.
    pub feedback: Feedback,
    /// Whether the display may have a fixed refresh all the same, which hiccups have hidden.
    pub is_in_doubt: bool,
}

impl Survey {
    pub fn new(feedback: Feedback) -> Self {
        let stage = if feedback == Feedback::Wait { Stage::Rhythm } else { Stage::Plain(feedback) };
        Self { stage, frames: Frames::default() }
    }

    /// How to learn when the next frame is seen.
    pub fn feedback(&self) -> Feedback {
        match self.stage {
            Stage::Rhythm => Feedback::None,
            Stage::Waits { .. } => Feedback::Wait,
            Stage::Plain(feedback) => feedback,
        }
    }

    /// How long to hold the next frame back.
    pub fn hold(&self) -> f64 {
        match self.stage {
            Stage::Rhythm => self.frames.rhythm_hold(),
            _ => self.frames.hold(),
        }
    }

    /// Forgets the frames of the present stage, as after a pause.
    pub fn restart_stage(&mut self) {
        self.frames = Frames::default();
    }

    fn begin(&mut self, stage: Stage) {
        *self = Self { stage, frames: Frames::default() };
    }

    /// Records a frame whose wait had no end, or nearly none.
    pub fn add_long_wait(&mut self) {
        if let Stage::Waits { long_waits, .. } = &mut self.stage {
            *long_waits += 1;
            if *long_waits == MOST_LONG_WAITS {
                self.begin(Stage::Plain(Feedback::None));
            }
        }
    }

    /// Records a frame. The survey's last frame returns the result.
    pub fn add(&mut self, presented: f64, seen: f64) -> Option<SurveyResult> {
        let count = self.frames.add(presented, seen);
        match self.stage {
            Stage::Rhythm if count > 2 * RHYTHM_FRAMES => {
                self.begin(Stage::Waits { rhythm: self.frames.rhythm(), long_waits: 0 });
            }
            Stage::Waits { rhythm, .. } if count == FRAMES => {
                let result = self.frames.conclude(Feedback::Wait);
                let agrees = |period: f64| {
                    result.pace != Pace::Capped && (result.period / period - 1.0).abs() < SAME_RATE
                };
                if rhythm.is_none_or(agrees) {
                    return Some(result);
                }
                self.begin(Stage::Plain(Feedback::None));
            }
            Stage::Waits { rhythm: Some(period), .. } if seen - presented > 4.5 * period => {
                self.add_long_wait();
            }
            Stage::Plain(feedback) if count == FRAMES => {
                return Some(self.frames.conclude(feedback));
            }
            _ => {}
        }
        None
    }
}

impl Frames {
    /// Records a frame, and gives how many there are after the warm-up.
    fn add(&mut self, presented: f64, seen: f64) -> usize {
        self.seen += 1;
        let Some(index) = self.seen.checked_sub(WARM_UP_FRAMES + 1) else { return 0 };
        self.synced[index] = seen;
        self.took[index] = seen - presented;
        index + 1
    }

    fn hold(&self) -> f64 {
        const GOLDEN_RATIO: f64 = 0.618_034;
        if self.seen < WARM_UP_FRAMES + FREE_FRAMES {
            return 0.0;
        }
        let share = 0.5 + (self.seen as f64 * GOLDEN_RATIO).fract();
        share * self.free_period().clamp(8.0 * MS, 34.0 * MS)
    }

    /// Half of what the free frames waited.
    fn rhythm_hold(&self) -> f64 {
        if self.seen <= WARM_UP_FRAMES + RHYTHM_FRAMES {
            return 0.0;
        }
        let mut waits: [f64; RHYTHM_FRAMES] = array::from_fn(|i| self.took[i + 1]);
        (median(&mut waits) / 2.0).clamp(0.0, LONGEST_PERIOD)
    }

    /// The swapchain's period, if it sets the pace. Then a frame that is held a little comes no later.
    fn rhythm(&self) -> Option<f64> {
        let free = self.usual_gap::<RHYTHM_FRAMES>(1);
        let held = self.usual_gap::<RHYTHM_FRAMES>(RHYTHM_FRAMES + 1);
        let hold = self.rhythm_hold();
        let is_paced = hold > MS && held - free < hold / 2.0;
        let period = free.midpoint(held);
        (is_paced && (SHORTEST_PERIOD..LONGEST_PERIOD).contains(&period)).then_some(period)
    }

    fn conclude(&self, feedback: Feedback) -> SurveyResult {
        let free = self.free_period();
        let overdue = || self.overdue(free).map(|frame| self.took[frame]);
        let range = overdue().fold(0.0, f64::max) - overdue().fold(f64::MAX, f64::min);
        // Slow frames take several refreshes each. A fine grid can fit by chance, but only a real
        // one makes the held frames wait unevenly.
        let finer = (2..=12).map(|refreshes| free / f64::from(refreshes));
        let mut guesses = [free].into_iter().chain(finer.filter(|guess| range > guess / 2.0));
        if let Some((period, shown)) = guesses.find_map(|guess| self.fit_grid(guess)) {
            let lead = self.took.into_iter().fold(2.0 * period, f64::min).max(0.0);
            let pace = Pace::Fixed;
            return SurveyResult { pace, period, shown, lead, feedback, is_in_doubt: false };
        }
        let [free_wait, held_wait] = self.usual_waits(free);
        // With variable refresh, the free frames wait for the display and those held long do not. A compositor
        // that gives times sets the pace in any case.
        let is_variable = (SHORTEST_PERIOD..LONGEST_PERIOD).contains(&free)
            && (feedback == Feedback::Timestamps
                || self.is_even(free) && free_wait - held_wait > MS);
        SurveyResult {
            pace: if is_variable { Pace::Variable } else { Pace::Capped },
            period: free,
            shown: self.synced[FRAMES - 1],
            lead: held_wait.clamp(0.0, LONGEST_PERIOD),
            feedback,
            is_in_doubt: is_variable && self.mostly_keeps_to_a_grid(free),
        }
    }

    /// Whether most held frames came whole refreshes after the one before, if a free frame takes up to three.
    fn mostly_keeps_to_a_grid(&self, free: f64) -> bool {
        let held = self.overdue(free).count();
        (1..=3).map(|refreshes| free / f64::from(refreshes)).any(|period| {
            let refreshes = self.overdue(free).map(|frame| self.gap(frame) / period);
            let whole = refreshes.filter(|count| (count - count.round()).abs() < 0.125).count();
            whole >= 4 && 3 * whole >= 2 * held
        })
    }

    fn gap(&self, frame: usize) -> f64 {
        self.synced[frame] - self.synced[frame - 1]
    }

    /// The frames that were held for long enough to come later than free ones.
    fn overdue(&self, period: f64) -> impl Iterator<Item = usize> {
        (FREE_FRAMES..FRAMES).filter(move |&frame| self.gap(frame) > period + MS)
    }

    fn free_period(&self) -> f64 {
        self.usual_gap::<{ FREE_FRAMES - 1 }>(1)
    }

    /// The mean of the usual gaps before `COUNT` frames, in which most of the jitter cancels.
    fn usual_gap<const COUNT: usize>(&self, first: usize) -> f64 {
        let mut gaps: [f64; COUNT] = array::from_fn(|i| self.gap(first + i));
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

    fn is_even(&self, period: f64) -> bool {
        (1..FREE_FRAMES).filter(|&i| (self.gap(i) - period).abs() > 1.2 * MS).count() <= 2
    }

    /// The median wait of the free frames, and that of the overdue ones.
    fn usual_waits(&self, period: f64) -> [f64; 2] {
        let mut took = self.took;
        let mut count = FREE_FRAMES;
        for i in self.overdue(period) {
            took[count] = self.took[i];
            count += 1;
        }
        let free = median(&mut took[..FREE_FRAMES]);
        [free, if count == FREE_FRAMES { free } else { median(&mut took[FREE_FRAMES..count]) }]
    }
}
