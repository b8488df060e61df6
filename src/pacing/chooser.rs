//! Orders one kind of skippable work, and counts how many frames in a row each visual was skipped.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::Candidate;

/// Frames after which a visual that has not been offered is forgotten.
const FORGET_AFTER: u32 = 300;
/// How many frames ahead the repeated runs of visuals with little patience are counted.
const HORIZON: usize = 64;

/// The estimated cost of a frame's candidates.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub wanted: f64,
    pub done: f64,
    /// The average cost per frame if each visual ran only when its patience forced it to.
    pub least: f64,
}

#[derive(Default)]
pub struct Visual<T> {
    /// The estimated cost of one job.
    pub cost: f64,
    pub model: T,
    /// How many frames in a row the visual has been skipped.
    pub skip_count: u32,
    /// Whether the visual's patience forced its last run, as it probably will the next.
    was_forced: bool,
    frames_since_offer: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Mandatory,
    /// Runs ahead of its priority, so that not too many visuals run out of patience in one later frame.
    Early,
    ByPriority,
}

pub struct Entry {
    pub candidate: Candidate,
    pub runs: bool,
    /// Whether this is the visual's candidate of highest priority, the one that its patience can force.
    is_first: bool,
    urgency: Urgency,
    cost: f64,
    /// How many more frames the visual may be skipped.
    slack: u32,
}

#[derive(Default)]
pub struct Chooser<T> {
    pub visuals: FxHashMap<u64, Visual<T>>,
    pub entries: Vec<Entry>,
    /// The indices of the entries that are still undecided, with the next one last.
    queue: Vec<usize>,
}

impl<T: Default> Chooser<T> {
    /// A visual that is new is taken to cost `typical` for each job.
    pub fn offer(&mut self, candidates: &[Candidate], typical: f64) {
        self.entries.clear();
        for &candidate in candidates {
            let new = || Visual { cost: typical, ..Default::default() };
            let visual = self.visuals.entry(candidate.visual).or_insert_with(new);
            visual.frames_since_offer = 1;
            let urgency =
                if candidate.patience == 0 { Urgency::Mandatory } else { Urgency::ByPriority };
            self.entries.push(Entry {
                candidate,
                runs: false,
                is_first: false,
                urgency,
                cost: visual.cost * candidate.jobs(),
                slack: candidate.patience.saturating_sub(visual.skip_count),
            });
        }
        self.mark_firsts();
        self.spread_forced_runs();
        self.queue.clear();
        self.queue.extend(0..candidates.len());
        self.queue.sort_unstable_by_key(|&index| {
            let Entry { urgency, slack, candidate, .. } = self.entries[index];
            let slack = if urgency == Urgency::Early { slack } else { 0 };
            Reverse((urgency, slack, Reverse(candidate.priority), index))
        });
    }

    /// Sets `is_first`, and leaves in the queue the first candidates of the visuals that are being
    /// skipped.
    fn mark_firsts(&mut self) {
        self.queue.clear();
        self.queue.extend(0..self.entries.len());
        self.queue.sort_unstable_by_key(|&i| (Reverse(self.entries[i].candidate.priority), i));
        self.queue.retain(|&index| {
            let entry = &mut self.entries[index];
            let Some(visual) = self.visuals.get_mut(&entry.candidate.visual) else { return false };
            entry.is_first = std::mem::take(&mut visual.frames_since_offer) > 0;
            entry.is_first
                && entry.candidate.patience > 0
                && (visual.skip_count > 0 || visual.was_forced)
        });
    }

    /// Brings forward this frame's share of the waiting work, if that were spread evenly over the
    /// frames until it falls due.
    fn spread_forced_runs(&mut self) {
        let entries = &mut self.entries;
        self.queue.sort_unstable_by_key(|&i| {
            (entries[i].slack, Reverse(entries[i].candidate.priority), i)
        });
        // What falls due for a second time or more, up to each of the next frames.
        let mut repeats = [0.0; HORIZON];
        for entry in self.queue.iter().map(|&index| &entries[index]) {
            let interval = (entry.candidate.patience as usize).min(HORIZON) + 1;
            let frames = repeats.iter_mut().skip(entry.slack as usize).step_by(interval);
            frames.skip(1).for_each(|due| *due += entry.cost);
        }
        for frame in 1..HORIZON {
            repeats[frame] += repeats[frame - 1];
        }
        let mut due = 0.0;
        let mut share = 0.0_f64;
        for &Entry { cost, slack, .. } in self.queue.iter().map(|&index| &entries[index]) {
            due += cost;
            let all = due + repeats[(slack as usize).min(HORIZON - 1)];
            share = share.max(all / (f64::from(slack) + 1.0));
        }
        for &index in &self.queue {
            let entry = &mut entries[index];
            if entry.slack == 0 {
                entry.urgency = Urgency::Mandatory;
            } else if share > 0.75 * entry.cost {
                entry.urgency = Urgency::Early;
            } else {
                break;
            }
            share -= entry.cost;
        }
    }

    /// Takes the next entry that must run or costs no more than `left`, and gives its index and
    /// cost. Those that it passes over are skipped.
    pub fn next(&mut self, left: f64) -> Option<(usize, f64)> {
        loop {
            let index = self.queue.pop()?;
            let entry = &mut self.entries[index];
            if entry.urgency == Urgency::Mandatory || entry.cost <= left {
                entry.runs = true;
                return Some((index, entry.cost));
            }
        }
    }

    /// Sums up the frame's candidates by the current cost estimates.
    pub fn work(&self) -> Work {
        let mut work = Work::default();
        for &Entry { candidate, runs, is_first, .. } in &self.entries {
            let each = self.visuals.get(&candidate.visual).map_or(0.0, |visual| visual.cost);
            let cost = each * candidate.jobs();
            work.wanted += cost;
            work.done += if runs { cost } else { 0.0 };
            if is_first || candidate.patience == 0 {
                work.least += cost / (f64::from(candidate.patience) + 1.0);
            }
        }
        work
    }

    pub fn skipped(&self) -> impl Iterator<Item = &Candidate> {
        self.entries.iter().filter(|entry| !entry.runs).map(|entry| &entry.candidate)
    }

    pub fn end_frame(&mut self) {
        for entry in self.entries.iter().filter(|entry| entry.is_first) {
            let visual = self.visuals.entry(entry.candidate.visual).or_default();
            visual.was_forced = visual.skip_count > 0 && entry.urgency != Urgency::ByPriority;
            visual.skip_count = visual.skip_count.saturating_add(1);
        }
        for entry in self.entries.drain(..).filter(|entry| entry.runs) {
            self.visuals.entry(entry.candidate.visual).or_default().skip_count = 0;
        }
        self.queue.clear();
        self.visuals.retain(|_, visual| {
            visual.frames_since_offer += 1;
            visual.frames_since_offer <= FORGET_AFTER
        });
    }
}
