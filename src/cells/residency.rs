//! Which cells are wanted at which level of detail, and how far each has come.
//!
//! A cell is requested, arrives, and is then admitted in the place of what it held. Hysteresis is a
//! range of levels for each cell: it is *wanted* at the one that its ring has now, and *kept* at any
//! that it would have if the observer were a little farther in some direction.

use glam::{DVec2, I64Vec2};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Cell, Place, Rules, Space, budget};
use crate::{
    abi::{MAX_OBSERVERS, MAX_RINGS},
    error::{Result, ensure},
};

/// One for each observer, and the last for a prefetch.
pub const SEATS: usize = MAX_OBSERVERS as usize + 1;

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
}

impl Slot {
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
    /// The slots by rank, and how many of the first need no request.
    #[serde(skip)]
    order: Vec<Cell>,
    #[serde(skip)]
    served: usize,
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
            served: 0,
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

    pub fn set_rules(&mut self, rules: Rules) {
        (self.rules, self.is_planned) = (rules, false);
    }

    pub fn observer(&self, seat: usize) -> Option<Observer> {
        self.observers.get(seat).copied().flatten()
    }

    pub fn observe(&mut self, seat: usize, observer: Option<Observer>) {
        let outlook = |each: Option<Observer>| each.map(|each| (each.place.cell, self.foci(each)));
        self.is_planned &= outlook(self.observers[seat]) == outlook(observer);
        self.observers[seat] = observer;
    }

    /// Where it is and where it will be, in cells from its own.
    fn path(&self, Observer { place, velocity }: Observer) -> [DVec2; 2] {
        let ahead = self.space.in_cells(velocity) * f64::from(self.rules.look_ahead);
        // No farther than leaves the two areas joined.
        let (here, reach) = (self.space.in_cells(place.local), self.rules.radius() as f64 + 1.0);
        let shortened = ahead * (reach / ahead.abs().max_element()).min(1.0);
        [here, if shortened.is_finite() { here + shortened } else { here }]
    }

    fn foci(&self, observer: Observer) -> [Focus; 2] {
        let (margin, cell) =
            (f64::from(self.rules.hysteresis), |at: DVec2| at.floor().as_i64vec2());
        self.path(observer).map(|at| Focus {
            centre: cell(at),
            low: cell(at - margin),
            high: cell(at + margin),
        })
    }

    /// Brings the wants up to date, if anything has changed them. `dropped` gets each cell that
    /// loses something, and whether that includes what it held or is only its load.
    pub fn plan(&mut self, mut dropped: impl FnMut(Cell, bool)) {
        if std::mem::replace(&mut self.is_planned, true) {
            return;
        }
        for slot in self.slots.values_mut() {
            (slot.wanted, slot.kept, slot.is_cut, slot.rank) = (None, None, false, f32::MAX);
        }
        self.observers.into_iter().flatten().for_each(|observer| self.want_around(observer));
        self.order.clear();
        self.order
            .extend(self.slots.iter().filter(|each| each.1.kept.is_some()).map(|each| *each.0));
        // The same order wherever in the world this is, so that the budget cuts the same cells.
        let origin =
            self.observers.iter().flatten().next().map_or(Cell(0, 0), |first| first.place.cell);
        self.order.sort_by_cached_key(|cell| {
            ((self.slots[cell].rank + 1.0).to_bits(), self.space.between(origin, *cell))
        });
        budget::cut(&self.rules, &self.estimates, &self.order, &mut self.slots);
        self.slots.retain(|&cell, slot| {
            // A coarse level is still worth having, where there is none.
            let is_useful = |lod: u8| {
                slot.fits(lod) || (slot.held.is_none() && slot.kept.is_some_and(|kept| kept <= lod))
            };
            let is_cancelled = slot.underway().is_some_and(|lod| !is_useful(lod));
            let is_unloaded = slot.held.take_if(|_| slot.kept.is_none()).is_some();
            if is_cancelled {
                slot.load = Load::Idle;
            }
            if is_cancelled || is_unloaded {
                dropped(cell, is_unloaded);
            }
            slot.kept.is_some() || slot.is_cut
        });
        self.stir();
    }

    /// After anything that may have given rise to a request, or made a cell ready.
    fn stir(&mut self) {
        (self.served, self.has_news) = (0, true);
    }

    /// Whether those who wait for a request or for progress should look again.
    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }

    fn want_around(&mut self, observer: Observer) {
        let ([here, ahead], [first, second]) = (self.path(observer), self.foci(observer));
        let finer = |old: Option<u8>, new: Option<u8>| old.into_iter().chain(new).min();
        for Focus { centre, low, high } in
            [Some(first), (second != first).then_some(second)].into_iter().flatten()
        {
            let (from, to) = (low - self.rules.radius(), high + self.rules.radius());
            for step in
                (from.y..=to.y).flat_map(|y| (from.x..=to.x).map(move |x| I64Vec2::new(x, y)))
            {
                let lod = |of: I64Vec2| self.rules.lod_at((step - of).abs().max_element());
                let cell = self.space.step(observer.place.cell, Cell(step.x, step.y));
                let slot = self
                    .slots
                    .entry(cell)
                    .or_insert_with(|| Slot { rank: f32::MAX, ..Slot::default() });
                (slot.wanted, slot.kept) =
                    (finer(slot.wanted, lod(centre)), finer(slot.kept, lod(step.clamp(low, high))));
                let middle = step.as_dvec2() + 0.5;
                let way = 2.0 * middle.distance(here) + middle.distance(ahead);
                slot.rank = slot.rank.min(if step == I64Vec2::ZERO { -1.0 } else { way as f32 });
            }
        }
    }

    /// The most urgent load, or else the time when a failed one is due again.
    pub fn take(&mut self, now: f64) -> Result<Request, Option<f64>> {
        let (mut due, room) =
            (None::<f64>, budget::room(&self.rules, &self.estimates, &self.slots));
        for at in self.served..self.order.len() {
            let Some(slot) = self.slots.get_mut(&self.order[at]) else { continue };
            match slot.lack().filter(|_| slot.load == Load::Idle) {
                None => self.served += usize::from(self.served == at),
                Some(_) if slot.retry_at > now => {
                    due = Some(due.map_or(slot.retry_at, |due| due.min(slot.retry_at)))
                }
                Some(lod) if slot.rank >= 0.0 && self.estimates.growth(slot, lod) > room => {}
                Some(lod) => {
                    self.last_ticket = self.last_ticket.wrapping_add(1);
                    slot.load = Load::Taken(lod, self.last_ticket);
                    return Ok(Request { ticket: self.last_ticket, cell: self.order[at], lod });
                }
            }
        }
        Err(due)
    }

    pub fn is_wanted(&self, Request { ticket, cell, lod }: Request) -> bool {
        self.slots.get(&cell).is_some_and(|slot| slot.load == Load::Taken(lod, ticket))
    }

    /// Says whether the request was still wanted. An absent cell holds nothing from then on.
    pub fn answer(&mut self, request: Request, answer: Answer, now: f64) -> bool {
        let is_wanted = self.is_wanted(request);
        let Some(slot) = self.slots.get_mut(&request.cell).filter(|_| is_wanted) else {
            return false;
        };
        slot.load = Load::Idle;
        self.is_planned &= self.rules.memory_budget == 0;
        match answer {
            Answer::Loaded { bytes } => {
                // Only news may move the estimates, or a cell at the budget's edge would come and go.
                if slot.sizes[usize::from(request.lod)].replace(bytes).is_none() {
                    self.estimates.learn(request.lod, bytes);
                }
                (slot.load, slot.failures, slot.is_absent) = (Load::Arrived(request.lod), 0, false);
            }
            Answer::Absent => {
                (slot.is_absent, slot.is_outdated, slot.held, slot.failures) =
                    (true, false, None, 0)
            }
            Answer::Failed => {
                slot.failures += 1;
                slot.retry_at = now + self.rules.delay(slot.failures);
            }
        }
        self.stir();
        true
    }

    /// The most urgent of these cells.
    pub fn first_of(&self, cells: impl Iterator<Item = Cell>) -> Option<Cell> {
        let rank = |cell: &Cell| self.slots.get(cell).map_or(0.0, |slot| slot.rank);
        cells.min_by(|a, b| rank(a).total_cmp(&rank(b)))
    }

    /// Has the cell hold what arrived for it.
    pub fn admit(&mut self, cell: Cell) {
        if let Some(slot) = self.slots.get_mut(&cell)
            && let Load::Arrived(lod) = slot.load
        {
            (slot.held, slot.load, slot.is_outdated) = (Some(lod), Load::Idle, false);
            self.is_planned &= self.rules.memory_budget == 0;
            self.stir();
        }
    }

    /// Cancels the cell's load, and has it requested again at once. It holds what it has till then.
    pub fn reload(&mut self, cell: Cell) {
        if let Some(slot) = self.slots.get_mut(&cell) {
            (slot.load, slot.is_outdated, slot.failures, slot.retry_at) =
                (Load::Idle, true, 0, 0.0);
            self.stir();
        }
    }

    /// For requests that nobody is left to answer, and failures that a new loader may not have.
    pub fn take_back_requests(&mut self) {
        for slot in self.slots.values_mut().filter(|slot| !matches!(slot.load, Load::Arrived(_))) {
            (slot.load, slot.failures, slot.retry_at) = (Load::Idle, 0, 0.0);
        }
        self.stir();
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

    pub fn progress(&self, around: Cell) -> Progress {
        // On a small torus the rings meet themselves, and the nearest copy of a cell counts.
        let span = |wrap: i64| {
            let reach = if wrap == 0 { [i64::MAX; 2] } else { [(wrap - 1) / 2, wrap / 2] };
            -reach[0].min(self.rules.radius())..=reach[1].min(self.rules.radius())
        };
        let mut progress = Progress::default();
        for (x, y) in
            span(self.space.wrap[1]).flat_map(|y| span(self.space.wrap[0]).map(move |x| (x, y)))
        {
            let (slot, ring) = (
                self.slots.get(&self.space.step(around, Cell(x, y))),
                self.rules.lod_at(x.abs().max(y.abs())),
            );
            let is_ready = slot.is_some_and(|slot| {
                let is_fine =
                    slot.is_absent || slot.is_cut || (slot.held.is_some() && slot.held <= ring);
                is_fine && slot.lack().is_none()
            });
            progress.wanted += 1;
            progress.ready += u32::from(is_ready);
            progress.failed += u32::from(!is_ready && slot.is_some_and(|slot| slot.failures > 0));
        }
        progress
    }
}
