//! Far cells. One of level N is the terrain of 2ᴺ by 2ᴺ cells.
//!
//! Each level is a world of its own, with as many cells around each observer as the rings have. So the cost grows
//! with the logarithm of how far the view reaches. This module passes on to the levels what the host asks of the world.

use super::{
    Look, Pieces, SavedWorlds, World,
    cells::{Cell, Observer, Progress, Request, Residency, Rules, Space},
    site::Site,
};
use crate::{
    error::{Error, Result, ensure, error},
    fallible::try_push,
    handle::Handle,
};

/// A cell has to be drawn at least so many of its lengths out. Nearer than that, its parent is still morphing.
const LEAST_REACH: f64 = 4.0;

/// A cell of a sphere can be as narrow as this part of its length.
pub fn narrowest(space: &Space) -> f64 {
    if space.sphere_cells > 0 { std::f64::consts::FRAC_1_SQRT_2 } else { 1.0 }
}

/// Up to how many cell lengths from an observer the rings hold the four children of each far cell that comes so near,
/// and their neighbours.
pub fn reach(space: &Space, rules: &Rules) -> f64 {
    (rules.radius() - 2) as f64 * narrowest(space)
}

pub fn check_rules(space: &Space, rules: &Rules) -> Result<()> {
    ensure!(
        space.far_levels == 0 || reach(space, rules) >= LEAST_REACH,
        InvalidValue,
        "with far_levels, the last ring needs a radius of at least {}",
        (LEAST_REACH / narrowest(space)).ceil() + 2.0
    );
    Ok(())
}

fn far_rules(rules: &Rules) -> Rules {
    Rules { radii: vec![rules.radius() as u32], memory_budget: 0, ..rules.clone() }
}

/// The empty levels of a new world.
pub fn levels_of(near: &Residency) -> Vec<World> {
    let levels = if near.space.level == 0 { near.space.far_levels } else { 0 };
    let residency = |level: u8| Residency::new(near.space.at_level(level), far_rules(near.rules()));
    (1..=levels).map(|level| World::new(residency(level), Look::default())).collect()
}

/// Puts the levels that follow a world in a snapshot back into it.
pub fn gather(saved: SavedWorlds) -> Result<SavedWorlds> {
    let mut worlds: SavedWorlds = Vec::new();
    for (handle, world) in saved {
        if world.residency.space.level == 0 {
            try_push(&mut worlds, (handle, world))?;
            continue;
        }
        let (_, near) =
            worlds.last_mut().filter(|last| last.0 == handle).ok_or_else(broken_levels)?;
        try_push(&mut near.far, world)?;
    }
    Ok(worlds)
}

fn broken_levels() -> Error {
    error!(SnapshotBroken, "a world's far cells are not those of its levels")
}

impl World {
    /// The world, and then its levels of far cells.
    pub(super) fn levels(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.far)
    }

    fn residencies(&mut self) -> impl Iterator<Item = &mut Residency> {
        std::iter::once(&mut self.residency)
            .chain(self.far.iter_mut().map(|level| &mut level.residency))
    }

    /// As a snapshot has it: the world, and then each level by itself.
    pub(super) fn saved(&self, handle: Handle) -> impl Iterator<Item = (Handle, Self)> {
        let mut near = self.clone();
        let far = std::mem::take(&mut near.far);
        std::iter::once(near).chain(far).map(move |world| (handle, world))
    }

    pub(super) fn check_far_cells(&self) -> Result<()> {
        let space = self.residency.space;
        if space.level > 0 {
            return Ok(());
        }
        check_rules(&space, self.residency.rules())?;
        let expected = (1..=space.far_levels).map(|level| space.at_level(level));
        if !expected.eq(self.far.iter().map(|level| level.residency.space)) {
            return Err(broken_levels());
        }
        self.far.iter().try_for_each(Self::check_restored)
    }

    /// Where in `far` the request's level is, unless it is this world's own.
    pub(super) fn far_index(&self, request: Request) -> Option<usize> {
        (request.level > self.residency.space.level).then(|| usize::from(request.level) - 1)
    }

    pub fn set_rules(&mut self, rules: Rules) -> Result<()> {
        check_rules(&self.residency.space, &rules)?;
        self.far.iter_mut().try_for_each(|level| level.residency.set_rules(far_rules(&rules)))?;
        self.residency.set_rules(rules)
    }

    pub(super) fn observe(&mut self, index: usize, observer: Option<Observer>) -> Result<()> {
        let space = self.residency.space;
        for Self { residency, .. } in &mut self.far {
            let level = residency.space.level;
            let seen = observer
                .map(|each| Observer { place: space.place_at_level(each.place, level), ..each });
            residency.observe(index, seen)?;
        }
        self.residency.observe(index, observer)
    }

    /// The levels take turns, so that a fast flight does not keep the loaders from the coarse ones. Without a
    /// request, it gives the time when a failed one is due again.
    pub(super) fn take_request(&mut self, now: f64) -> Result<Request, Option<f64>> {
        let mut soonest = None;
        for _ in 0..=self.far.len() {
            let level = self.next_level;
            self.next_level = (level + 1) % (self.far.len() + 1);
            let taken = match level.checked_sub(1) {
                None => self.residency.take(now),
                // A loader then gives a far cell as many samples as a cell of the last ring.
                Some(index) => {
                    let lod = self.residency.rules().coarsest();
                    self.far[index].residency.take(now).map(|request| Request { lod, ..request })
                }
            };
            match taken {
                Ok(request) => return Ok(request),
                Err(due) => soonest = soonest.into_iter().chain(due).reduce(f64::min),
            }
        }
        Err(soonest)
    }

    /// Where the cell of a request lies, if that is still wanted.
    pub fn site_if_wanted(&self, request: Request) -> Option<Site> {
        if let Some(index) = self.far_index(request) {
            return self.far.get(index)?.site_if_wanted(Request { lod: 0, ..request });
        }
        self.residency.is_wanted(request).then(|| Site::new(self.residency.space, request.cell))
    }

    pub(super) fn has_requests(&self) -> bool {
        self.levels().any(|level| level.residency.has_requests())
    }

    pub(super) fn is_loading(&self) -> bool {
        self.levels().any(|level| level.residency.is_loading())
    }

    pub(super) fn cancel_requests(&mut self) {
        self.residencies().for_each(Residency::cancel_requests);
    }

    /// Clears the flag of every level.
    pub(super) fn take_should_wake(&mut self) -> bool {
        self.residencies().map(Residency::take_should_wake).filter(|&should| should).count() > 0
    }

    pub(super) fn progress(&self, around: Cell) -> Progress {
        self.levels().fold(Progress::default(), |sum, Self { residency, .. }| {
            let Progress { wanted, ready, failed } =
                residency.progress(around.at_level(residency.space.level));
            Progress {
                wanted: sum.wanted + wanted,
                ready: sum.ready + ready,
                failed: sum.failed + failed,
            }
        })
    }

    /// As [`Residency::find_pending`], with the level of the step.
    pub(super) fn find_pending(
        &self,
        around: Cell,
        last: Option<(u8, Cell)>,
    ) -> Option<(u8, Cell)> {
        let in_level = |Self { residency, .. }: &Self| {
            let level = residency.space.level;
            let last = last.filter(|last| last.0 == level).map(|last| last.1);
            Some((level, residency.find_pending(around.at_level(level), last)?))
        };
        let last_level = last.and_then(|last| self.levels().nth(last.0.into()));
        last_level.into_iter().chain(self.levels()).find_map(in_level)
    }

    /// The host hears of far cells only when they fail.
    pub(super) fn report(&self, kind: u32, cell: Cell, lod: u8, pieces: &Pieces<'_>) {
        if self.residency.space.level == 0 {
            pieces.report(kind, cell, lod);
        }
    }

    pub(super) fn report_failure(&self, cell: Cell, lod: u8, error: Error, pieces: &Pieces<'_>) {
        let level = self.residency.space.level;
        let error = if level == 0 {
            error
        } else {
            error.about(format_args!("with a span of {}", 1 << level))
        };
        pieces.report_failure(cell.first_within(level), lod, error);
    }
}
