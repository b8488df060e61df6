//! Tells the host how many of a world's cells have loaded, and waits for the rest.

use std::time::Duration;

use super::{
    World, Worlds,
    cells::{Cell, OBSERVER_SLOTS, Place, Progress},
    host::missing_loader,
};
use crate::{
    error::{Result, ensure, error},
    features::{Access, Scope, Step},
    handle::Handle,
    os::clock,
};

/// While the host waits and more cells are on their way, those that arrive are gathered for this many seconds.
/// Taken one at a time, each would have the rims of its eight neighbours built and uploaded again.
const GATHERING_TIME: f64 = 0.02;

impl dyn Access<Worlds> + '_ {
    /// Counts the cells around a place, or else around the first observer. Also returns [`World::totals`].
    /// Waits up to `timeout` for each of those cells to be ready or to fail.
    pub fn progress(
        &self,
        handle: Handle,
        place: Option<Place>,
        timeout: Duration,
    ) -> Result<(Progress, (usize, u64))> {
        self.start_loaders()?;
        let will_wait = !timeout.is_zero();
        let mut pending = None;
        let mut centre = Cell::default();
        let mut gathers_until = clock::seconds() + GATHERING_TIME;
        let count = |scope: &Scope<'_, Worlds>, centre: Cell| -> Result<_> {
            let world = &scope.host.all.get(handle)?.world;
            Ok((world.progress(centre), world.totals()))
        };
        let counts = self.wait_for(timeout, |scope| {
            // A host that polls with no submit in between would wait for ever, so a second poll uploads.
            let submits = scope.host.submits;
            let hosted = scope.host.all.get_mut(handle)?;
            let asks_again = hosted.asked_at.replace(submits) == Some(submits);
            let now = clock::seconds();
            let is_gathering = will_wait && now < gathers_until && hosted.world.is_loading();
            centre = scope.update(handle, |world, pieces| {
                let cell = centre_of_progress(world, place, will_wait)?;
                if (asks_again || will_wait) && !is_gathering {
                    world.upload(will_wait, now, pieces)?;
                    gathers_until = clock::seconds() + GATHERING_TIME;
                }
                Ok(cell)
            })?;
            scope.warn_if_stalled(handle)?;
            let hosted = scope.host.all.get_mut(handle)?;
            if will_wait {
                pending = hosted.world.find_pending(centre, pending);
            }
            if pending.is_none() {
                return count(scope, centre).map(Step::Done);
            }
            if timeout == Duration::MAX && hosted.is_stalled() {
                return Err(scope.services.about(handle, missing_loader()));
            }
            scope.services.check_may_wait()?;
            Ok(Step::Wait(is_gathering.then_some(gathers_until)))
        })?;
        match counts {
            Some(counts) => Ok(counts),
            None => self.with(|scope| {
                scope
                    .update(handle, |world, pieces| world.upload(true, clock::seconds(), pieces))?;
                count(scope, centre)
            }),
        }
    }
}

/// The cell of a place, or else of the first observer.
fn centre_of_progress(world: &World, place: Option<Place>, will_wait: bool) -> Result<Cell> {
    let first = world.residency.observer(0).map(|observer| observer.place);
    let place = place
        .or(first)
        .ok_or_else(|| error!(InvalidValue, "place is null, and it has no observer 0"))?;
    let cell = world.residency.space.rebase(place)?.0.cell;
    let is_watched = (0..OBSERVER_SLOTS)
        .filter_map(|index| world.residency.observer(index))
        .any(|each| each.place.cell == cell);
    ensure!(
        is_watched || !will_wait,
        InvalidValue,
        "no observer or prefetch is in {cell}, so waiting would not end"
    );
    Ok(cell)
}
