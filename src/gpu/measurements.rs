//! What the GPU counts and times for a plan. The results come back a frame or two later, and nothing waits for them.

use rustc_hash::FxHashMap;

use crate::{
    error::Result,
    frame::{Label, Moment, Plan},
    handle::Handle,
};

/// The results of one plan. Its tables are used again, so that a steady frame allocates nothing.
#[derive(Default)]
pub struct Measurements {
    pub moment: Moment,
    /// Each of the plan's queries, with its samples.
    pub counts: Vec<(Handle, u64)>,
    pub is_timed: bool,
    /// Each label with its nanoseconds, in the order in which the labels first came.
    pub times: Vec<(Label, u64)>,
    places: FxHashMap<Label, usize>,
}

/// What each of a backend's own queries stands for, in one plan.
#[derive(Default)]
pub struct Tally {
    moment: Moment,
    queries: Vec<Handle>,
    is_timed: bool,
    /// For each occlusion query that was begun, an index into `queries`.
    counted: Vec<usize>,
    /// For each timestamp, the label of what follows it.
    stamped: Vec<Label>,
}

impl Tally {
    pub fn is_needed(plan: &Plan) -> bool {
        plan.is_timed || !plan.queries.is_empty()
    }

    /// Starts anew, and gives the most occlusion queries and the most timestamps that the plan can take.
    pub fn start(&mut self, plan: &Plan) -> Result<[usize; 2]> {
        let stretches = plan.passes.iter().flat_map(|pass| plan.stretches(pass));
        let counts = stretches.filter(|stretch| stretch.query.is_some()).count();
        let stamps = if plan.is_timed { plan.passes.len() + plan.labels.len() + 1 } else { 0 };
        self.moment = plan.moment;
        self.is_timed = plan.is_timed;
        self.queries.clear();
        self.counted.clear();
        self.stamped.clear();
        self.queries.try_reserve(plan.queries.len())?;
        self.counted.try_reserve(counts)?;
        self.stamped.try_reserve(stamps)?;
        self.queries.extend(&plan.queries);
        Ok([counts, stamps])
    }

    /// How many occlusion queries and timestamps have been taken.
    pub fn taken(&self) -> [usize; 2] {
        [self.counted.len(), self.stamped.len()]
    }

    /// Gives the number of the next occlusion query.
    pub fn count(&mut self, query: usize) -> usize {
        self.counted.push(query);
        self.counted.len() - 1
    }

    /// Gives the number of the next timestamp, if the plan is timed. The last one of a plan has an empty label.
    pub fn stamp(&mut self, label: &Label) -> Option<usize> {
        self.is_timed.then(|| {
            self.stamped.push(*label);
            self.stamped.len() - 1
        })
    }

    /// `samples` is given the number of an occlusion query. `duration` is given that of a timestamp, and gives the
    /// nanoseconds from there to the next.
    pub fn deliver(
        &self,
        samples: impl Fn(usize) -> u64,
        duration: impl Fn(usize) -> u64,
        into: &mut Measurements,
    ) -> Result<()> {
        let Measurements { moment, counts, is_timed, times, places } = into;
        *moment = self.moment;
        *is_timed = self.is_timed;
        counts.clear();
        times.clear();
        places.clear();
        counts.try_reserve(self.queries.len())?;
        times.try_reserve(self.stamped.len())?;
        places.try_reserve(self.stamped.len())?;

        counts.extend(self.queries.iter().map(|&query| (query, 0)));
        for (number, &query) in self.counted.iter().enumerate() {
            counts[query].1 += samples(number);
        }
        let spans = self.stamped.iter().enumerate().take(self.stamped.len().saturating_sub(1));
        for (number, label) in spans.filter(|(_, label)| label[0] != 0) {
            let place = *places.entry(*label).or_insert(times.len());
            if place == times.len() {
                times.push((*label, 0));
            }
            times[place].1 += duration(number);
        }
        Ok(())
    }
}
