//! Orders one kind of skippable work, and keeps the cups of patience.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::Candidate;

/// Frames after which a visual that has not been offered is forgotten.
const MEMORY: u32 = 300;
/// Frames ahead in which impatient visuals are counted more than once.
const HORIZON: usize = 64;

/// The estimated cost of a frame's candidates.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub wanted: f64,
    pub done: f64,
    /// What patience alone asks of the average frame.
    pub least: f64,
}

#[derive(Default)]
pub struct Visual<T> {
    /// Of one job.
    pub cost: f64,
    pub learner: T,
    pub cup: u32,
    /// Its last run was owed to its patience, as its next one will probably be.
    was_pressed: bool,
    unseen: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Mandatory,
    /// Ahead of its priority, lest too many cups overflow in the same later frame.
    Early,
    ByPriority,
}

pub struct Entry {
    pub candidate: Candidate,
    pub runs: bool,
    /// Whether this is the candidate that the visual's cup speaks for.
    is_first: bool,
    claim: Claim,
    cost: f64,
    /// How many more frames it can wait.
    slack: u32,
}

#[derive(Default)]
pub struct Chooser<T> {
    pub visuals: FxHashMap<u64, Visual<T>>,
    pub entries: Vec<Entry>,
    /// The entries that are still to be asked about, with the next one last.
    queue: Vec<usize>,
}

impl<T: Default> Chooser<T> {
    /// A visual that is new is taken to cost `typical` for each job.
    pub fn offer(&mut self, candidates: &[Candidate], typical: f64) {
        self.entries.clear();
        for &candidate in candidates {
            let new = || Visual { cost: typical, ..Default::default() };
            let visual = self.visuals.entry(candidate.visual).or_insert_with(new);
            visual.unseen = 1;
            self.entries.push(Entry {
                candidate,
                runs: false,
                is_first: false,
                claim: if candidate.patience == 0 { Claim::Mandatory } else { Claim::ByPriority },
                cost: visual.cost * candidate.jobs(),
                slack: candidate.patience.saturating_sub(visual.cup),
            });
        }
        self.mark_firsts();
        self.spread_overflows();
        self.queue.clear();
        self.queue.extend(0..candidates.len());
        self.queue.sort_unstable_by_key(|&index| {
            let Entry { claim, slack, candidate, .. } = self.entries[index];
            let slack = if claim == Claim::Early { slack } else { 0 };
            Reverse((claim, slack, Reverse(candidate.priority), index))
        });
    }

    /// Leaves in the queue the first candidates of the visuals that are waiting.
    fn mark_firsts(&mut self) {
        self.queue.clear();
        self.queue.extend(0..self.entries.len());
        self.queue.sort_unstable_by_key(|&i| (Reverse(self.entries[i].candidate.priority), i));
        self.queue.retain(|&index| {
            let entry = &mut self.entries[index];
            let Some(visual) = self.visuals.get_mut(&entry.candidate.visual) else { return false };
            entry.is_first = std::mem::take(&mut visual.unseen) > 0;
            entry.is_first && entry.candidate.patience > 0 && (visual.cup > 0 || visual.was_pressed)
        });
    }

    /// Brings forward this frame's share of the waiting work, if that were spread evenly over the
    /// frames until it falls due.
    fn spread_overflows(&mut self) {
        let entries = &mut self.entries;
        self.queue.sort_unstable_by_key(|&i| {
            (entries[i].slack, Reverse(entries[i].candidate.priority), i)
        });
        // What falls due for a second time or more, up to each of the next frames.
        let mut again = [0.0; HORIZON];
        for entry in self.queue.iter().map(|&index| &entries[index]) {
            let interval = (entry.candidate.patience as usize).min(HORIZON) + 1;
            let frames = again.iter_mut().skip(entry.slack as usize).step_by(interval);
            frames.skip(1).for_each(|due| *due += entry.cost);
        }
        (1..HORIZON).for_each(|frame| again[frame] += again[frame - 1]);
        let mut due = 0.0;
        let mut share = 0.0_f64;
        for &Entry { cost, slack, .. } in self.queue.iter().map(|&index| &entries[index]) {
            due += cost;
            let all = due + again[(slack as usize).min(HORIZON - 1)];
            share = share.max(all / (f64::from(slack) + 1.0));
        }
        for &index in &self.queue {
            let entry = &mut entries[index];
            if entry.slack == 0 {
                entry.claim = Claim::Mandatory;
            } else if share > 0.75 * entry.cost {
                entry.claim = Claim::Early;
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
            if entry.claim == Claim::Mandatory || entry.cost <= left {
                entry.runs = true;
                return Some((index, entry.cost));
            }
        }
    }

    /// By the costs as they are known now.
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
            visual.was_pressed = visual.cup > 0 && entry.claim != Claim::ByPriority;
            visual.cup = visual.cup.saturating_add(1);
        }
        for entry in self.entries.drain(..).filter(|entry| entry.runs) {
            self.visuals.entry(entry.candidate.visual).or_default().cup = 0;
        }
        self.queue.clear();
        self.visuals.retain(|_, visual| {
            visual.unseen += 1;
            visual.unseen <= MEMORY
        });
    }
}
