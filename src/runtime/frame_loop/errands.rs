//! Deferred jobs, which wait on the host's side of the queue so that any thread can cancel them.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Pacer;
use crate::{
    abi,
    error::{Error, Result},
    frame::Errand,
    gpu::Backend,
    handle::{Handle, Kind},
    os::clock,
    runtime::{Context, Event, State, catalog::Catalog, context::Front},
    snapshot::{Command, Item, SavedErrand},
};

/// After so many turns with no time for one, one runs all the same.
const PATIENCE: u32 = 8;

/// The highest priority first, and then the oldest.
type Rank = (Reverse<i32>, u64);

#[derive(Default)]
pub struct Errands {
    waiting: BTreeMap<Rank, (Errand, FxHashSet<Handle>)>,
    last: u64,
    /// For each resource, how many of them use it; and its destroy, if that waits for them.
    users: FxHashMap<Handle, (usize, Option<Command>)>,
    /// For each ticket, how many have it.
    tickets: FxHashMap<u64, usize>,
    /// The number of the frame that was taken last. Later ones' resources may not exist yet.
    pub last_frame: u64,
}

impl Errands {
    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    /// Its frame is checked.
    pub fn add(&mut self, errand: Errand, catalog: &Catalog) {
        let mut used = errand.frame.resources();
        used.extend(
            used.iter()
                .filter_map(|&handle| catalog.pool.get(handle).ok()?.body.base())
                .collect::<Vec<_>>(),
        );
        used.iter().for_each(|&handle| self.users.entry(handle).or_default().0 += 1);
        *self.tickets.entry(errand.ticket).or_default() += 1;
        self.last += 1;
        self.waiting.insert((Reverse(errand.priority), self.last), (errand, used));
    }

    /// Gives it back, unless an errand still needs the resource.
    pub fn postpone(&mut self, handle: Handle, destroy: Command) -> Option<Command> {
        match self.users.get_mut(&handle) {
            Some((_, postponed)) => postponed.replace(destroy),
            None => Some(destroy),
        }
    }

    /// And the destroys that wait for them.
    pub fn save(&self) -> impl Iterator<Item = Item> {
        let errands =
            self.waiting.values().map(|(errand, _)| Item::Deferred(SavedErrand::from(errand)));
        errands.chain(
            self.users.values().filter_map(|(_, destroy)| Some(Item::Command(destroy.clone()?))),
        )
    }
}

impl Front {
    /// The first that has all that it needs.
    fn take_errand(&mut self) -> Option<(Rank, (Errand, FxHashSet<Handle>))> {
        let is_loading = |handle: &Handle| {
            handle.kind() == Some(Kind::Texture)
                && self
                    .catalog
                    .pool
                    .get(*handle)
                    .is_ok_and(|entry| matches!(entry.state, State::Pending))
        };
        let is_due = |(errand, used): &(Errand, FxHashSet<Handle>)| {
            errand.frame.number <= self.errands.last_frame && !used.iter().any(is_loading)
        };
        let rank = *self.errands.waiting.iter().find(|each| is_due(each.1))?.0;
        self.errands.waiting.remove_entry(&rank)
    }

    /// Lets go of its resources, and says whether it was the last with its ticket.
    fn end_errand(&mut self, ticket: u64, used: &FxHashSet<Handle>) -> bool {
        for handle in used {
            let users = &mut self.errands.users;
            if users
                .get_mut(handle)
                .is_some_and(|(count, _)| std::mem::replace(count, *count - 1) == 1)
            {
                users
                    .remove(handle)
                    .and_then(|(_, destroy)| destroy)
                    .into_iter()
                    .for_each(|destroy| self.queue.push(destroy));
            }
        }
        let is_last = self
            .errands
            .tickets
            .get_mut(&ticket)
            .is_some_and(|count| std::mem::replace(count, *count - 1) == 1);
        is_last && self.errands.tickets.remove(&ticket).is_some()
    }
}

impl Context {
    /// Says whether any was waiting.
    pub fn cancel_errands(&self, ticket: u64) -> Result<bool> {
        let mut front = self.front()?;
        let cancelled: Vec<_> = front
            .errands
            .waiting
            .extract_if(.., |_, (errand, _)| errand.ticket == ticket)
            .collect();
        cancelled.iter().for_each(|(_, (_, used))| _ = front.end_errand(ticket, used));
        Ok(!cancelled.is_empty())
    }

    pub(in crate::runtime) fn report_dropped_errand(&self, number: u64, cause: Error) {
        let cause = cause.about("deferred jobs were dropped");
        self.events.push(Event {
            number,
            ..Event::failure(abi::EVENT_JOBS_DROPPED, Handle::NULL, &cause)
        });
    }

    /// Says whether there was one. It `waits` for the GPU where the time matters.
    pub(in crate::runtime) fn run_errand(&self, pacer: &mut Pacer, waits: bool) -> Result<bool> {
        let Some((rank, (mut errand, used))) = self.front()?.take_errand() else {
            return Ok(false);
        };
        let start = clock::seconds();
        let mut run = || {
            let has_work =
                self.gather(pacer, &errand.frame, self.renderer()?.stage.as_ref(), false)?;
            has_work.then(|| self.work_off(pacer)).transpose()?;
            errand.frame.drop_tasks();
            self.with_renderer(|renderer| {
                self.run_urgent(renderer)?;
                let cause = renderer.draw_errand(&errand.frame)?;
                waits.then(|| renderer.stage()?.backend.sync()).transpose().map(|_| cause)
            })
        };
        let (outcome, mut front) = (run(), self.front()?);
        let cause = match outcome {
            Ok(cause) => cause,
            Err(error) => {
                front.errands.waiting.insert(rank, (errand, used));
                return Err(error);
            }
        };
        if errand.frame.targets().any(|target| target.has(crate::frame::CLEARS)) {
            let family = front
                .errands
                .waiting
                .values_mut()
                .filter(|(other, _)| other.family == errand.family);
            family.for_each(|(other, _)| other.frame.clear_nothing());
        }
        let number = errand.ticket;
        cause.into_iter().for_each(|cause| self.report_dropped_errand(number, cause));
        if front.end_errand(number, &used) {
            self.events.push(Event {
                number,
                ..Event::new(abi::EVENT_DEFERRED_DONE, Handle::NULL, String::new())
            });
        }
        let end = clock::seconds();
        pacer.trace.iter_mut().for_each(|trace| trace.errand([start, end], number));
        (pacer.errand_cost, pacer.turns_without_errand) =
            (pacer.errand_cost.midpoint(end - start), 0);
        Ok(true)
    }

    /// Runs those that should end by `end`. `is_thinking` says that logic is, whose frame ends it too.
    pub(super) fn use_idle_time(
        &self,
        pacer: &mut Pacer,
        end: f64,
        is_thinking: bool,
    ) -> Result<()> {
        pacer.turns_without_errand = if self.front()?.errands.len() == 0 {
            0
        } else {
            pacer.turns_without_errand + u32::from(is_thinking)
        };
        let has_time = |pacer: &Pacer| -> Result<bool> {
            let is_idle = !(is_thinking && self.front()?.queue.has_frame());
            Ok(is_idle && clock::seconds() + 1.25 * pacer.errand_cost <= end)
        };
        while (pacer.turns_without_errand > PATIENCE || has_time(pacer)?)
            && self.run_errand(pacer, true)?
        {}
        Ok(())
    }

    /// For a host that has no paced loop. Says whether there was any.
    pub fn run_errands(&self, budget: Duration) -> Result<bool> {
        self.become_render_thread()?;
        let (pacer, end) = (&mut *self.pacer()?, clock::seconds() + budget.as_secs_f64());
        let has_run = self.run_errand(pacer, true)?;
        while clock::seconds() + pacer.errand_cost <= end && self.run_errand(pacer, true)? {}
        Ok(has_run)
    }
}
