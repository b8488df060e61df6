//! Which cells are wanted at which level of detail, and how far each has come.
//!
//! A cell is requested, arrives, and is then admitted in the place of what it held. Hysteresis is a
//! range of levels for each cell: it is *wanted* at the one that its ring has now, and *kept* at any
//! that it would have if the observer were a little farther in some direction.
//!
//! A *plan* works out those levels for every cell. Under a memory budget each answer can change it,
//! but planning after each would take quadratic time. So a plan is made again only once the answers
//! are a fair share of those still to come, or have taken much more memory than was expected.

use glam::{DVec2, I64Vec2};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Cell, Place, Rules, Space, agenda::Agenda, budget};
use crate::peak::shrink_map;
use crate::{
    abi::{MAX_OBSERVERS, MAX_RINGS},
    error::{Result, ensure},
    os::heap,
};

/// One for each observer, and the last for a prefetch.
pub const SEATS: usize = MAX_OBSERVERS as usize + 1;
/// Under a budget, a plan is made again when the loads that have moved on since the last one are at
/// least one in so many of those that are left.
const LOADS_PER_CHANGE: usize = 8;
/// Or when cells have outgrown their estimates by more than one part in so many of the budget.
const BUDGET_PER_SURPRISE: u64 = 64;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Observer {
    /// It is rebased.
    pub place: Place,
    pub velocity: [f64; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub ticket: u64,
    pub cell: Cell,
    pub lod: u8,
}

#[derive(Clone, Copy, Debug)]
pub enum Answer {
    Loaded { bytes: u64 },
    Absent,
    Failed,
}

/// Of the cells in the rings around a place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub wanted: u32,
    pub ready: u32,
    /// Those that are not ready, and whose last load failed.
    pub failed: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Load {
    #[default]
    Idle,
    /// The level, and the ticket.
    Taken(u8, u64),
    Arrived(u8),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Slot {
    pub held: Option<u8>,
    pub load: Load,
    pub is_absent: bool,
    /// Whether what it holds is to be loaded again.
    pub is_outdated: bool,
    /// Of each level that has been loaded.
    pub sizes: [Option<u64>; MAX_RINGS as usize],
    #[serde(skip)]
    pub wanted: Option<u8>,
    #[serde(skip)]
    pub kept: Option<u8>,
    /// Whether the budget has made it coarser than its ring, or left it out.
    #[serde(skip)]
    pub is_cut: bool,
    /// The least goes first. It is negative under an observer.
    #[serde(skip)]
    pub rank: f32,
    #[serde(skip)]
    pub failures: u32,
    #[serde(skip)]
    pub retry_at: f64,
    /// Its key in the agenda.
    #[serde(skip)]
    pub ranked: Ranked,
    /// Whether the plan that is being made has yet to put it in the agenda.
    #[serde(skip)]
    pub is_open: bool,
    /// The bytes that it counts for in the agenda.
    #[serde(skip)]
    pub charge: u64,
}

/// A cell, in an order where the most urgent is first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ranked {
    rank: u32,
    /// From the first observer, so that the budget cuts the same cells wherever in the world that is.
    step: Cell,
    pub cell: Cell,
}

impl Slot {
    /// Forgets what the last plan wanted of it.
    fn reopen(&mut self) {
        self.wanted = None;
        self.kept = None;
        self.is_cut = false;
        self.rank = f32::MAX;
        self.is_open = true;
    }

    /// Gives up what the plan has no use for, and says whether the slot is still needed. `dropped` is
    /// as for [`Residency::plan`].
    fn close(&mut self, cell: Cell, dropped: &mut impl FnMut(Cell, bool)) -> bool {
        // A coarse level is still worth having, where there is none.
        let is_useful = |lod: u8| {
            self.fits(lod) || (self.held.is_none() && self.kept.is_some_and(|kept| kept <= lod))
        };
        let is_cancelled = self.underway().is_some_and(|lod| !is_useful(lod));
        let is_unloaded = self.held.take_if(|_| self.kept.is_none()).is_some();
        if is_cancelled {
            self.load = Load::Idle;
        }
        if is_cancelled || is_unloaded {
            dropped(cell, is_unloaded);
        }
        self.is_open = false;
        self.kept.is_some() || self.is_cut
    }

    fn set_ranked(&mut self, space: Space, origin: Cell, cell: Cell) {
        let rank = (self.rank + 1.0).to_bits();
        self.ranked = Ranked { rank, step: space.between(origin, cell), cell };
    }

    pub fn fits(&self, lod: u8) -> bool {
        self.kept.is_some_and(|kept| kept <= lod) && self.wanted.is_none_or(|wanted| lod <= wanted)
    }

    /// The level that it must still get.
    pub fn lack(&self) -> Option<u8> {
        let is_done = self.is_absent || self.held.is_some_and(|lod| self.fits(lod));
        self.wanted.filter(|_| self.is_outdated || !is_done)
    }

    pub fn underway(&self) -> Option<u8> {
        match self.load {
            Load::Idle => None,
            Load::Taken(lod, _) | Load::Arrived(lod) => Some(lod),
        }
    }
}

/// A point that cells are held around, in cells from its observer's.
#[derive(Clone, Copy, PartialEq)]
struct Focus {
    centre: I64Vec2,
    /// The cells that hysteresis counts as its own too.
    low: I64Vec2,
    high: I64Vec2,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Residency {
    pub space: Space,
    rules: Rules,
    observers: [Option<Observer>; SEATS],
    slots: FxHashMap<Cell, Slot>,
    last_ticket: u64,
    #[serde(skip)]
    estimates: budget::Estimates,
    /// Room for the budget to sort the cells in.
    #[serde(skip)]
    order: Vec<Ranked>,
    /// The old and the new places of the observers that have moved, if the rest of the plan holds.
    #[serde(skip)]
    moves: Vec<Observer>,
    #[serde(skip)]
    agenda: Agenda,
    /// Since the last plan: how many loads have moved on, and by how many bytes cells were larger
    /// than expected.
    #[serde(skip)]
    changes: usize,
    #[serde(skip)]
    surprise: u64,
    #[serde(skip)]
    is_planned: bool,
    #[serde(skip)]
    has_news: bool,
}

impl Residency {
    pub fn new(space: Space, rules: Rules) -> Self {
        Self {
            space,
            rules,
            observers: [None; SEATS],
            slots: FxHashMap::default(),
            last_ticket: 0,
            estimates: budget::Estimates::default(),
            order: Vec::new(),
            moves: Vec::new(),
            agenda: Agenda::default(),
            changes: 0,
            surprise: 0,
            is_planned: false,
            has_news: false,
        }
    }

    /// Also for one out of a file.
    pub fn check(&self) -> Result<()> {
        self.space.check().and(self.rules.check())?;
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

    pub fn observer(&self, seat: usize) -> Option<Observer> {
        self.observers.get(seat).copied().flatten()
    }

    /// [`Residency::plan`] must follow.
    pub fn observe(&mut self, seat: usize, observer: Option<Observer>) -> Result<()> {
        let outlook = |each: Option<Observer>| each.map(|each| (each.place.cell, self.foci(each)));
        if outlook(self.observers[seat]) != outlook(observer) {
            self.reserve(observer.map_or(0, |observer| self.missing_around(observer)))?;
            // A budget is shared by all, and a single observer's cells are all that there are.
            if self.rules.memory_budget == 0 && self.observers.iter().flatten().count() > 1 {
                self.moves.extend([self.observers[seat], observer].into_iter().flatten());
            } else {
                self.is_planned = false;
            }
        }
        self.observers[seat] = observer;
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

    /// Some may come more than once.
    fn cells_around(&self, observer: Observer) -> impl Iterator<Item = Cell> + use<> {
        let space = self.space;
        self.steps_around(observer)
            .map(move |(_, step)| space.step(observer.place.cell, Cell(step.x, step.y)))
    }

    /// The steps from its cell to all that it wants or keeps, each with the focus that it is around.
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

    /// Where it is and where it will be, in cells from its own.
    fn path(&self, Observer { place, velocity }: Observer) -> [DVec2; 2] {
        let ahead = self.space.in_cells(velocity) * f64::from(self.rules.look_ahead);
        // No farther than leaves the two areas joined.
        let here = self.space.in_cells(place.local);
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

    /// Brings the wants up to date, if anything has changed them. `dropped` gets each cell that
    /// loses something, and whether that includes what it held or is only its load.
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
        self.surprise = 0;
        self.has_news = true;
    }

    fn origin(&self) -> Cell {
        self.observers.iter().flatten().next().map_or(Cell(0, 0), |first| first.place.cell)
    }

    fn plan_all(&mut self, dropped: &mut impl FnMut(Cell, bool)) {
        self.slots.values_mut().for_each(Slot::reopen);
        for observer in self.observers.into_iter().flatten() {
            self.want_around(observer);
        }
        let origin = self.origin();
        for (&cell, slot) in self.slots.iter_mut().filter(|(_, slot)| slot.kept.is_some()) {
            slot.set_ranked(self.space, origin, cell);
            if self.rules.memory_budget > 0 {
                self.order.push(slot.ranked);
            }
        }
        self.order.sort_unstable();
        budget::cut(&self.rules, &self.estimates, &self.order, &mut self.slots);
        self.order.clear();
        self.agenda = Agenda::default();
        self.slots.retain(|&cell, slot| {
            let is_needed = slot.close(cell, dropped);
            if is_needed {
                slot.charge = self.estimates.charge(slot);
                self.agenda.add(slot);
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
                if let Some(slot) = self.slots.get_mut(&cell).filter(|slot| !slot.is_open) {
                    self.agenda.remove(slot);
                    slot.reopen();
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
                let Some(slot) = self.slots.get_mut(&cell).filter(|slot| slot.is_open) else {
                    continue;
                };
                if slot.close(cell, dropped) {
                    slot.set_ranked(self.space, origin, cell);
                    slot.charge = self.estimates.charge(slot);
                    self.agenda.add(slot);
                } else {
                    self.slots.remove(&cell);
                }
            }
        }
    }

    /// Whether the budget should be shared out again, with the sizes that have become known. That is
    /// always so once no load is left that could say so later.
    fn is_plan_stale(&mut self) -> bool {
        if self.rules.memory_budget == 0 || self.changes == 0 {
            return false;
        }
        self.next_affordable();
        self.changes * LOADS_PER_CHANGE >= self.agenda.underway + self.agenda.waiting.len()
            || self.surprise > self.rules.memory_budget / BUDGET_PER_SURPRISE
    }

    /// The most urgent load that the budget has room for. Those before it wait for the next plan.
    fn next_affordable(&mut self) -> Option<(Cell, u8)> {
        let room = match self.rules.memory_budget {
            0 => u64::MAX,
            budget => budget.saturating_sub(self.agenda.charged),
        };
        while let Some(&Ranked { cell, .. }) = self.agenda.waiting.first() {
            if let Some(slot) = self.slots.get(&cell)
                && let Some(lod) = slot.lack()
                && (slot.rank < 0.0 || self.estimates.growth(slot, lod) <= room)
            {
                return Some((cell, lod));
            }
            self.agenda.waiting.pop_first();
        }
        None
    }

    /// Changes a cell's slot, if it has one, and keeps the agenda in step with it.
    fn update(&mut self, cell: Cell, change: impl FnOnce(&mut Slot)) {
        let Some(slot) = self.slots.get_mut(&cell) else { return };
        self.agenda.remove(slot);
        change(slot);
        slot.charge = self.estimates.charge(slot);
        self.agenda.add(slot);
    }

    /// After anything that may have given rise to a request, or made a cell ready.
    fn note_change(&mut self) {
        self.changes += usize::from(self.rules.memory_budget > 0);
        self.has_news = true;
    }

    /// Whether those who wait for a request or for progress should look again.
    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }

    fn want_around(&mut self, observer: Observer) {
        let [here, ahead] = self.path(observer);
        let finer = |old: Option<u8>, new: Option<u8>| old.into_iter().chain(new).min();
        for (Focus { centre, low, high }, step) in self.steps_around(observer) {
            let lod = |of: I64Vec2| self.rules.lod_at((step - of).abs().max_element());
            let cell = self.space.step(observer.place.cell, Cell(step.x, step.y));
            let slot = self.slots.entry(cell).or_insert_with(|| Slot {
                rank: f32::MAX,
                is_open: true,
                ..Slot::default()
            });
            slot.wanted = finer(slot.wanted, lod(centre));
            slot.kept = finer(slot.kept, lod(step.clamp(low, high)));
            let middle = step.as_dvec2() + 0.5;
            let way = 2.0 * middle.distance(here) + middle.distance(ahead);
            slot.rank = slot.rank.min(if step == I64Vec2::ZERO { -1.0 } else { way as f32 });
        }
    }

    /// The most urgent load, or else the time when a failed one is due again.
    pub fn take(&mut self, now: f64) -> Result<Request, Option<f64>> {
        let due = self.agenda.release_retries(now);
        let (cell, lod) = self.next_affordable().ok_or(due)?;
        self.last_ticket = self.last_ticket.wrapping_add(1);
        let ticket = self.last_ticket;
        self.update(cell, |slot| slot.load = Load::Taken(lod, ticket));
        Ok(Request { ticket, cell, lod })
    }

    /// Whether any cell waits for a loader to take its request.
    pub fn has_requests(&self) -> bool {
        !self.agenda.waiting.is_empty()
    }

    /// Whether the cell is to keep what was last admitted for it.
    pub fn holds(&self, cell: Cell) -> bool {
        self.slots.get(&cell).is_some_and(|slot| slot.held.is_some())
    }

    pub fn is_wanted(&self, Request { ticket, cell, lod }: Request) -> bool {
        self.slots.get(&cell).is_some_and(|slot| slot.load == Load::Taken(lod, ticket))
    }

    /// Says whether the request was still wanted. An absent cell holds nothing from then on.
    pub fn answer(&mut self, request: Request, answer: Answer, now: f64) -> bool {
        if !self.is_wanted(request) {
            return false;
        }
        let Request { cell, lod, .. } = request;
        match answer {
            Answer::Loaded { bytes } => {
                let slot = &self.slots[&cell];
                self.surprise = self.surprise.saturating_add(bytes.saturating_sub(slot.charge));
                // Only news may move the estimates, or a cell at the budget's edge would come and go.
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
        self.agenda.arrived.first().map(|ranked| ranked.cell)
    }

    /// Has the cell hold what arrived for it.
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

    /// For requests that nobody is left to answer, and failures that a new loader may not have.
    /// [`Residency::plan`] must follow.
    pub fn take_back_requests(&mut self) {
        for slot in self.slots.values_mut().filter(|slot| !matches!(slot.load, Load::Arrived(_))) {
            slot.load = Load::Idle;
            slot.failures = 0;
        }
        self.is_planned = false;
    }

    /// An `abi::CELL_` value.
    pub fn state(&self, cell: Cell) -> u32 {
        use crate::abi::{
            CELL_ABSENT, CELL_FAILED, CELL_LOADING, CELL_RESIDENT, CELL_UNWANTED, CELL_WAITING,
        };
        match self.slots.get(&cell) {
            Some(Slot { held: Some(_), .. }) => CELL_RESIDENT,
            Some(slot) if slot.load != Load::Idle => CELL_LOADING,
            Some(Slot { failures: 1.., .. }) => CELL_FAILED,
            Some(slot) if slot.lack().is_some() => CELL_WAITING,
            Some(Slot { is_absent: true, .. }) => CELL_ABSENT,
            _ => CELL_UNWANTED,
        }
    }

    /// Whether a cell in the rings around another is ready, or else whether its last load failed.
    fn outcome(&self, around: Cell, step: Cell) -> (bool, bool) {
        let Some(slot) = self.slots.get(&self.space.step(around, step)) else {
            return (false, false);
        };
        let ring = self.rules.lod_at(step.0.abs().max(step.1.abs()));
        let is_fine = slot.is_absent || slot.is_cut || (slot.held.is_some() && slot.held <= ring);
        let is_ready = is_fine && slot.lack().is_none();
        (is_ready, !is_ready && slot.failures > 0 && !matches!(slot.load, Load::Arrived(_)))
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
        for step in self.ring_steps() {
            let (is_ready, has_failed) = self.outcome(around, step);
            progress.wanted += 1;
            progress.ready += u32::from(is_ready);
            progress.failed += u32::from(has_failed);
        }
        progress
    }

    /// The step to a cell in the rings that is neither ready nor failed, if there is one. Whoever waits
    /// for them all passes the last answer back, which saves a search while that cell is still pending.
    pub fn find_pending(&self, around: Cell, last: Option<Cell>) -> Option<Cell> {
        let is_pending = |step: &Cell| self.outcome(around, *step) == (false, false);
        let is_in_rings = |step: &Cell| step.0.abs().max(step.1.abs()) <= self.rules.radius();
        if let Some(step) = last.filter(is_in_rings).filter(is_pending) {
            return Some(step);
        }
        // The least urgent stays pending the longest.
        let urgency =
            |step: &Cell| self.slots.get(&self.space.step(around, *step)).map(|slot| slot.ranked);
        self.ring_steps().filter(is_pending).max_by_key(urgency)
    }
}
