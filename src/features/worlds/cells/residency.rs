//! Which cells are wanted at which level of detail, and how far each one's load has got.
//!
//! A cell is requested, arrives, and is then admitted in the place of what it held. Hysteresis is a
//! range of levels for each cell: it is *wanted* at the one that its ring has now, and *kept* at any
//! that it would have if the observer were a little farther in some direction.
//!
//! A *plan* works out those levels for every cell. Under a memory budget each answer can change it,
//! but planning after each would take quadratic time. So a plan is made again only once the answers
//! are a fair share of those still to come, or have taken much more memory than was expected.

use glam::{DVec2, I64Vec2};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{
    Cell, Place, Rules, Space, budget,
    load_queue::LoadQueue,
    slot::{Load, QueueKey, Slot},
};
use crate::{
    abi::{self, MAX_OBSERVERS, MAX_RINGS},
    error::{Result, ensure},
    os::heap,
    peak::shrink_map,
};

/// One slot for each of the host's observers, and the last for a prefetch.
pub const OBSERVER_SLOTS: usize = MAX_OBSERVERS as usize + 1;
/// Under a budget, a plan is made again once at least one load has progressed for every this many left.
const LOADS_PER_CHANGE: usize = 8;
/// A plan is also made again once cells exceed their estimates by more than the budget divided by this.
const BUDGET_PER_EXCESS: u64 = 64;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Observer {
    /// Rebased: the position lies inside the cell.
    pub place: Place,
    pub velocity: [f64; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub ticket: u64,
    /// Its column and row count in cells of this request's `level`.
    pub cell: Cell,
    pub lod: u8,
    /// 0, or a level of far cells.
    pub level: u8,
}

#[derive(Clone, Copy, Debug)]
pub enum Answer {
    Loaded { bytes: u64 },
    Absent,
    Failed,
}

/// Counts of the cells in the rings around a place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub wanted: u32,
    pub ready: u32,
    /// The cells that are not ready, and whose last load failed.
    pub failed: u32,
}

#[derive(PartialEq)]
enum Outcome {
    Pending,
    Ready,
    Failed,
}

/// A point that cells are held around: where an observer is or will be, in cells from the observer's cell.
#[derive(Clone, Copy, PartialEq)]
struct Focus {
    centre: I64Vec2,
    /// The corners of the rectangle of cells that hysteresis treats like the centre.
    low: I64Vec2,
    high: I64Vec2,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Residency {
    pub space: Space,
    rules: Rules,
    observers: [Option<Observer>; OBSERVER_SLOTS],
    slots: FxHashMap<Cell, Slot>,
    last_ticket: u64,
    #[serde(skip)]
    estimates: budget::Estimates,
    /// Scratch space, in which the cells are sorted by urgency for the budget.
    #[serde(skip)]
    order: Vec<QueueKey>,
    /// The old and the new places of the observers that have moved, if the rest of the plan holds.
    #[serde(skip)]
    moves: Vec<Observer>,
    #[serde(skip)]
    queue: LoadQueue,
    /// How many loads have progressed since the last plan.
    #[serde(skip)]
    changes: usize,
    /// By how many bytes cells have exceeded their estimates since the last plan.
    #[serde(skip)]
    excess_bytes: u64,
    #[serde(skip)]
    is_planned: bool,
    #[serde(skip)]
    should_wake: bool,
}

impl Residency {
    pub fn new(space: Space, rules: Rules) -> Self {
        Self { space, rules, ..Self::default() }
    }

    /// Checks a new residency, or one out of a snapshot.
    pub fn check(&self) -> Result<()> {
        self.space.check()?;
        self.rules.check()?;
        for observer in self.observers.iter().flatten() {
            ensure!(
                self.space.rebase(observer.place)?.0 == observer.place,
                InvalidValue,
                "an observer is outside its cell"
            );
        }
        let mut lods = self.slots.values().flat_map(|slot| [slot.held, slot.underway()]).flatten();
        ensure!(
            lods.all(|lod| u32::from(lod) < MAX_RINGS),
            OutOfRange,
            "a cell's level is out of range"
        );
        Ok(())
    }

    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    pub fn set_rules(&mut self, rules: Rules) -> Result<()> {
        let old = std::mem::replace(&mut self.rules, rules);
        if let Err(error) = self.make_room() {
            self.rules = old;
            return Err(error);
        }
        self.is_planned = false;
        Ok(())
    }

    pub fn observer(&self, index: usize) -> Option<Observer> {
        self.observers.get(index).copied().flatten()
    }

    /// [`Residency::plan`] must follow.
    pub fn observe(&mut self, index: usize, observer: Option<Observer>) -> Result<()> {
        let coverage = |each: Option<Observer>| each.map(|each| (each.place.cell, self.foci(each)));
        if coverage(self.observers[index]) != coverage(observer) {
            self.reserve(observer.map_or(0, |observer| self.missing_around(observer)))?;
            // Planning only around the observer that moved needs no budget, which all cells share, and no
            // sphere, where no step tells whether two observers overlap. With one observer it saves nothing.
            if self.rules.memory_budget == 0
                && self.space.sphere_cells == 0
                && self.observers.iter().flatten().count() > 1
            {
                self.moves.extend([self.observers[index], observer].into_iter().flatten());
            } else {
                self.is_planned = false;
            }
        }
        self.observers[index] = observer;
        Ok(())
    }

    /// Allocates all that the next plan needs, which therefore cannot fail.
    pub fn make_room(&mut self) -> Result<()> {
        self.reserve(self.observers.iter().flatten().map(|&each| self.missing_around(each)).sum())
    }

    fn reserve(&mut self, more: usize) -> Result<()> {
        if more > 0 {
            heap::check_room()?;
        }
        // In a small world that wraps, the same cell is missing many times over.
        let [columns, rows] =
            self.space.wrap.map(|wrap| if wrap == 0 { u64::MAX } else { wrap as u64 });
        let more = columns.saturating_mul(rows).min(more as u64) as usize;
        self.slots.try_reserve(more)?;
        if self.rules.memory_budget > 0 {
            self.order.try_reserve(self.slots.len() + more)?;
        }
        Ok(())
    }

    fn missing_around(&self, observer: Observer) -> usize {
        self.cells_around(observer).filter(|cell| !self.slots.contains_key(cell)).count()
    }

    /// The cells that an observer wants or keeps. Some may come more than once.
    fn cells_around(&self, observer: Observer) -> impl Iterator<Item = Cell> + use<> {
        let space = self.space;
        self.steps_around(observer)
            .map(move |(_, step)| space.step(observer.place.cell, Cell(step.x, step.y)))
    }

    /// The steps from an observer's cell to all that it wants or keeps, each with the focus that it is
    /// around.
    fn steps_around(&self, observer: Observer) -> impl Iterator<Item = (Focus, I64Vec2)> + use<> {
        let [first, second] = self.foci(observer);
        let radius = self.rules.radius();
        [first, second].into_iter().take(if first == second { 1 } else { 2 }).flat_map(
            move |focus| {
                let from = focus.low - radius;
                let to = focus.high + radius;
                (from.y..=to.y)
                    .flat_map(move |y| (from.x..=to.x).map(move |x| (focus, I64Vec2::new(x, y))))
            },
        )
    }

    /// Where an observer is and where it will be, in cells from its own cell.
    fn path(&self, Observer { place, velocity }: Observer) -> [DVec2; 2] {
        let ahead = self.space.in_cells(velocity) * f64::from(self.rules.look_ahead);
        let here = self.space.in_cells(place.local);
        // The look-ahead is limited, so that the areas around the two points stay joined.
        let reach = self.rules.radius() as f64 + 1.0;
        let shortened = ahead * (reach / ahead.abs().max_element()).min(1.0);
        [here, if shortened.is_finite() { here + shortened } else { here }]
    }

    fn foci(&self, observer: Observer) -> [Focus; 2] {
        let margin = f64::from(self.rules.hysteresis);
        let cell = |at: DVec2| at.floor().as_i64vec2();
        self.path(observer).map(|at| Focus {
            centre: cell(at),
            low: cell(at - margin),
            high: cell(at + margin),
        })
    }

    /// Brings the wanted levels up to date, if anything has changed them. `dropped` gets each cell that loses
    /// something, with true if it loses what it held, and false if only its load is cancelled.
    pub fn plan(&mut self, mut dropped: impl FnMut(Cell, bool)) {
        if !self.is_planned || self.is_plan_stale() {
            self.plan_all(&mut dropped);
        } else if !self.moves.is_empty() {
            self.plan_moves(&mut dropped);
        } else {
            return;
        }
        shrink_map(&mut self.slots);
        self.moves.clear();
        self.is_planned = true;
        self.changes = 0;
        self.excess_bytes = 0;
        self.should_wake = true;
    }

    fn origin(&self) -> Cell {
        self.observers.iter().flatten().next().map_or(Cell(0, 0), |first| first.place.cell)
    }

    fn plan_all(&mut self, dropped: &mut impl FnMut(Cell, bool)) {
        self.slots.values_mut().for_each(Slot::clear_plan);
        for observer in self.observers.into_iter().flatten() {
            self.want_around(observer);
        }
        let origin = self.origin();
        for (&cell, slot) in self.slots.iter_mut().filter(|(_, slot)| slot.kept.is_some()) {
            slot.set_key(self.space, origin, cell);
            if self.rules.memory_budget > 0 {
                self.order.push(slot.key);
            }
        }
        self.order.sort_unstable();
        budget::cut(&self.rules, &self.estimates, &self.order, &mut self.slots);
        self.order.clear();
        self.queue = LoadQueue::default();
        self.slots.retain(|&cell, slot| {
            let is_needed = slot.finish_plan(cell, dropped);
            if is_needed {
                slot.charge = self.estimates.charge(slot);
                self.queue.add(slot);
            }
            is_needed
        });
        if self.order.capacity() > 8 * self.slots.len() + 64 {
            self.order.shrink_to(2 * self.slots.len());
        }
    }

    /// Plans only the cells around the observers that have moved, so that the others cost nothing.
    fn plan_moves(&mut self, dropped: &mut impl FnMut(Cell, bool)) {
        for index in 0..self.moves.len() {
            for cell in self.cells_around(self.moves[index]) {
                if let Some(slot) = self.slots.get_mut(&cell).filter(|slot| !slot.is_unplanned) {
                    self.queue.remove(slot);
                    slot.clear_plan();
                }
            }
        }
        // An observer's cells reach as far as it looks ahead, plus the hysteresis and the rings.
        let reach = 2 * self.rules.radius().unsigned_abs() + 3;
        for observer in self.observers.into_iter().flatten() {
            let overlaps = |moved: &Observer| {
                let Cell(columns, rows) = self.space.between(moved.place.cell, observer.place.cell);
                columns.unsigned_abs().max(rows.unsigned_abs()) <= 2 * reach
            };
            if self.moves.iter().any(overlaps) {
                self.want_around(observer);
            }
        }
        let origin = self.origin();
        for index in 0..self.moves.len() {
            for cell in self.cells_around(self.moves[index]) {
                let Some(slot) = self.slots.get_mut(&cell).filter(|slot| slot.is_unplanned) else {
                    continue;
                };
                if slot.finish_plan(cell, dropped) {
                    slot.set_key(self.space, origin, cell);
                    slot.charge = self.estimates.charge(slot);
                    self.queue.add(slot);
                } else {
                    self.slots.remove(&cell);
                }
            }
        }
    }

    /// Whether the budget should be shared out again, with the sizes that have become known. After any
    /// change that is so if no load is left, since no later answer would trigger a plan.
    fn is_plan_stale(&mut self) -> bool {
        if self.rules.memory_budget == 0 || self.changes == 0 {
            return false;
        }
        self.next_affordable();
        self.changes * LOADS_PER_CHANGE >= self.queue.underway + self.queue.waiting.len()
            || self.excess_bytes > self.rules.memory_budget / BUDGET_PER_EXCESS
    }

    /// The most urgent load that the budget has room for. More urgent ones that do not fit wait for the next
    /// plan.
    fn next_affordable(&mut self) -> Option<(Cell, u8)> {
        let room = match self.rules.memory_budget {
            0 => u64::MAX,
            budget => budget.saturating_sub(self.queue.charged),
        };
        while let Some(&QueueKey { cell, .. }) = self.queue.waiting.first() {
            if let Some(slot) = self.slots.get(&cell)
                && let Some(lod) = slot.missing_lod()
                && (slot.rank < 0.0 || self.estimates.growth(slot, lod) <= room)
            {
                return Some((cell, lod));
            }
            self.queue.waiting.pop_first();
        }
        None
    }

    /// Changes a cell's slot, if it has one, and keeps the load queue in step with it.
    fn update(&mut self, cell: Cell, change: impl FnOnce(&mut Slot)) {
        let Some(slot) = self.slots.get_mut(&cell) else { return };
        self.queue.remove(slot);
        change(slot);
        slot.charge = self.estimates.charge(slot);
        self.queue.add(slot);
    }

    /// Call this after anything that may have given rise to a request, or made a cell ready.
    fn note_change(&mut self) {
        self.changes += usize::from(self.rules.memory_budget > 0);
        self.should_wake = true;
    }

    /// Whether the threads that wait for a request or for progress should be woken. It clears the flag.
    pub fn take_should_wake(&mut self) -> bool {
        std::mem::take(&mut self.should_wake)
    }

    fn want_around(&mut self, observer: Observer) {
        let [here, ahead] = self.path(observer);
        let finer = |old: Option<u8>, new: Option<u8>| old.into_iter().chain(new).min();
        for (Focus { centre, low, high }, step) in self.steps_around(observer) {
            let lod = |of: I64Vec2| self.rules.lod_at((step - of).abs().max_element());
            let cell = self.space.step(observer.place.cell, Cell(step.x, step.y));
            let slot = self.slots.entry(cell).or_insert_with(|| Slot {
                rank: f32::MAX,
                is_unplanned: true,
                ..Slot::default()
            });
            slot.wanted = finer(slot.wanted, lod(centre));
            slot.kept = finer(slot.kept, lod(step.clamp(low, high)));
            let middle = step.as_dvec2() + 0.5;
            let distance = 2.0 * middle.distance(here) + middle.distance(ahead);
            slot.rank = slot.rank.min(if step == I64Vec2::ZERO { -1.0 } else { distance as f32 });
        }
    }

    /// The most urgent load, or else the time when a failed one is due again.
    pub fn take(&mut self, now: f64) -> Result<Request, Option<f64>> {
        let due = self.queue.release_retries(now);
        let (cell, lod) = self.next_affordable().ok_or(due)?;
        self.last_ticket = self.last_ticket.wrapping_add(1);
        let ticket = self.last_ticket;
        self.update(cell, |slot| slot.load = Load::Taken(lod, ticket));
        Ok(Request { ticket, cell, lod, level: self.space.level })
    }

    /// Whether any cell waits for a loader to take its request.
    pub fn has_requests(&self) -> bool {
        !self.queue.waiting.is_empty()
    }

    /// Whether any request waits for a loader, or for its answer.
    pub fn is_loading(&self) -> bool {
        self.has_requests() || self.queue.underway > self.queue.arrived.len()
    }

    /// Every cell that is wanted or kept, in no order.
    pub fn cells(&self) -> impl Iterator<Item = Cell> {
        self.slots.keys().copied()
    }

    /// Whether the cell is to keep what was last admitted for it.
    pub fn holds(&self, cell: Cell) -> bool {
        self.slots.get(&cell).is_some_and(|slot| slot.held.is_some())
    }

    pub fn is_wanted(&self, Request { ticket, cell, lod, .. }: Request) -> bool {
        self.slots.get(&cell).is_some_and(|slot| slot.load == Load::Taken(lod, ticket))
    }

    /// Records a loader's answer, and says whether the request was still wanted.
    /// An absent cell holds nothing from then on.
    pub fn answer(&mut self, request: Request, answer: Answer, now: f64) -> bool {
        if !self.is_wanted(request) {
            return false;
        }
        let Request { cell, lod, .. } = request;
        match answer {
            Answer::Loaded { bytes } => {
                let slot = &self.slots[&cell];
                self.excess_bytes =
                    self.excess_bytes.saturating_add(bytes.saturating_sub(slot.charge));
                // Only a cell's first load at a level may move the estimates, or a cell at the budget's edge
                // would come and go.
                if slot.sizes[usize::from(lod)].is_none() && self.estimates.learn(lod, bytes) {
                    self.is_planned &= self.rules.memory_budget == 0;
                }
                self.update(cell, |slot| {
                    slot.sizes[usize::from(lod)] = Some(bytes);
                    slot.load = Load::Arrived(lod);
                    slot.is_absent = false;
                });
            }
            Answer::Absent => self.update(cell, |slot| {
                slot.load = Load::Idle;
                slot.is_absent = true;
                slot.is_outdated = false;
                slot.held = None;
                slot.failures = 0;
            }),
            Answer::Failed => self.fail(cell, now),
        }
        self.note_change();
        true
    }

    /// Ends the cell's load, which is tried again after a delay.
    pub fn fail(&mut self, cell: Cell, now: f64) {
        let failures = self.slots.get(&cell).map_or(0, |slot| slot.failures).saturating_add(1);
        let retry_at = now + self.rules.delay(failures);
        self.update(cell, |slot| {
            slot.load = Load::Idle;
            slot.failures = failures;
            slot.retry_at = retry_at;
        });
        self.note_change();
    }

    /// The most urgent of the cells that wait to be admitted.
    pub fn first_arrived(&self) -> Option<Cell> {
        self.queue.arrived.first().map(|key| key.cell)
    }

    /// Makes the level that has arrived the one that the cell holds.
    pub fn admit(&mut self, cell: Cell) {
        self.update(cell, |slot| {
            if let Load::Arrived(lod) = slot.load {
                slot.held = Some(lod);
                slot.load = Load::Idle;
                slot.is_outdated = false;
                slot.failures = 0;
            }
        });
        self.note_change();
    }

    /// Cancels the cell's load, and has it requested again at once. It holds what it has till then.
    pub fn reload(&mut self, cell: Cell) {
        self.update(cell, |slot| {
            slot.load = Load::Idle;
            slot.is_outdated = true;
            slot.failures = 0;
        });
        self.note_change();
    }

    /// Cancels the requests that nobody is left to answer, and forgets the failures, which a new loader may
    /// not have. [`Residency::plan`] must follow.
    pub fn cancel_requests(&mut self) {
        for slot in self.slots.values_mut().filter(|slot| !matches!(slot.load, Load::Arrived(_))) {
            slot.load = Load::Idle;
            slot.failures = 0;
        }
        self.is_planned = false;
    }

    /// The cell's state, as one of the `abi::CELL_` constants.
    pub fn state(&self, cell: Cell) -> u32 {
        match self.slots.get(&cell) {
            Some(Slot { held: Some(_), .. }) => abi::CELL_RESIDENT,
            Some(slot) if slot.load != Load::Idle => abi::CELL_LOADING,
            Some(Slot { failures: 1.., .. }) => abi::CELL_FAILED,
            Some(slot) if slot.missing_lod().is_some() => abi::CELL_WAITING,
            Some(Slot { is_absent: true, .. }) => abi::CELL_ABSENT,
            _ => abi::CELL_UNWANTED,
        }
    }

    /// Whether the cell that lies `step` from `around` is ready for its ring, has failed, or is still pending.
    fn outcome(&self, around: Cell, step: Cell) -> Outcome {
        let Some(slot) = self.slots.get(&self.space.step(around, step)) else {
            return Outcome::Pending;
        };
        let ring = self.rules.lod_at(step.0.abs().max(step.1.abs()));
        let is_fine = slot.is_absent || slot.is_cut || (slot.held.is_some() && slot.held <= ring);
        if is_fine && slot.missing_lod().is_none() {
            Outcome::Ready
        } else if slot.failures > 0 && !matches!(slot.load, Load::Arrived(_)) {
            Outcome::Failed
        } else {
            Outcome::Pending
        }
    }

    /// The steps to the cells in the rings.
    fn ring_steps(&self) -> impl Iterator<Item = Cell> {
        // On a small torus the rings meet themselves, and the nearest copy of a cell counts.
        let [columns, rows] = self.space.wrap.map(|wrap| {
            let reach = if wrap == 0 { [i64::MAX; 2] } else { [(wrap - 1) / 2, wrap / 2] };
            -reach[0].min(self.rules.radius())..=reach[1].min(self.rules.radius())
        });
        rows.flat_map(move |y| columns.clone().map(move |x| Cell(x, y)))
    }

    pub fn progress(&self, around: Cell) -> Progress {
        let mut progress = Progress::default();
        // On a sphere, two steps may lead round a corner to one cell.
        let mut counted = FxHashSet::default();
        let is_new = |step: &Cell| {
            self.space.sphere_cells == 0 || counted.insert(self.space.step(around, *step))
        };
        for step in self.ring_steps().filter(is_new) {
            progress.wanted += 1;
            match self.outcome(around, step) {
                Outcome::Ready => progress.ready += 1,
                Outcome::Failed => progress.failed += 1,
                Outcome::Pending => {}
            }
        }
        progress
    }

    /// The step to a cell in the rings that is neither ready nor failed, if there is one. Whoever waits
    /// for them all passes the last answer back, which saves a search while that cell is still pending.
    pub fn find_pending(&self, around: Cell, last: Option<Cell>) -> Option<Cell> {
        let is_pending = |step: &Cell| self.outcome(around, *step) == Outcome::Pending;
        let is_in_rings = |step: &Cell| step.0.abs().max(step.1.abs()) <= self.rules.radius();
        if let Some(step) = last.filter(is_in_rings).filter(is_pending) {
            return Some(step);
        }
        // The least urgent stays pending the longest.
        let urgency =
            |step: &Cell| self.slots.get(&self.space.step(around, *step)).map(|slot| slot.key);
        self.ring_steps().filter(is_pending).max_by_key(urgency)
    }
}
