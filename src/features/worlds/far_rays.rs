//! Rays beyond the rings. At each place, a ray meets the finest level that has loaded.

use super::{
    World, WorldHit,
    cell_rays::Caster,
    cells::{Cell, OBSERVER_SLOTS, Place},
    far,
};
use crate::{
    abi,
    error::Result,
    rays::{Contact, Segment},
};

/// After a hit that a finer level covers, the ray resumes this fraction of a far cell's length farther on.
const STRIDE: f64 = 1e-3;

/// Where a ray crosses the ground of one level of far cells.
struct Crossings {
    /// The first place that no finer level covers.
    uncovered: Option<WorldHit>,
    /// Where the ray last went under this level's ground, at a place that has ground of a finer level too.
    /// `None` if it came up again before `uncovered`.
    last_dive: Option<WorldHit>,
}

impl World {
    /// As [`World::cast_from`], for all levels. The hit is given in the world's own cells.
    pub(super) fn cast_in_all_levels(
        &mut self,
        caster: &mut Caster<'_>,
        start: Place,
        segment: Segment,
    ) -> Result<Option<WorldHit>> {
        let space = self.residency.space;
        let mut nearest = self.cast_from(caster, start, segment)?;
        for level in 1..=space.far_levels {
            let end = nearest.as_ref().map_or(segment.end, |hit| hit.contact.t);
            let finer = self.level(level - 1);
            let place = space.place_at_level(start, level - 1);
            let is_within_finer = finer.surrounds(place, end);
            if is_within_finer && finer.has_come_around(place.cell, end) {
                break;
            }
            let Crossings { uncovered, last_dive } =
                self.cross_level(caster, start, Segment { end, ..segment }, level)?;
            // Two levels differ in height where they meet, and a ray must not slip in between.
            let may_have_slipped = nearest.is_none() && !is_within_finer;
            nearest =
                if may_have_slipped { last_dive.or(uncovered) } else { uncovered.or(nearest) };
        }
        Ok(nearest)
    }

    fn cross_level(
        &mut self,
        caster: &mut Caster<'_>,
        start: Place,
        mut segment: Segment,
        level: u8,
    ) -> Result<Crossings> {
        let space = self.residency.space;
        let start = space.place_at_level(start, level);
        let stride = STRIDE * f64::from(space.at_level(level).cell_size);
        let mut last_dive = None;
        while segment.start <= segment.end
            && let Some(hit) = self.far[usize::from(level) - 1].cast_from(caster, start, segment)?
        {
            let hit = self.in_own_cells(hit, level)?;
            let Some(finer) = self.finest_that_has_come(hit.cell, level) else {
                return Ok(Crossings { uncovered: Some(hit), last_dive });
            };
            segment.start = (hit.contact.t + stride).next_up();
            let has_ground = self
                .level(finer)
                .content(hit.cell.at_level(finer))
                .is_some_and(|content| content.heights.is_some());
            last_dive = (has_ground && hit.contact.normal.y > 0.0).then_some(hit);
        }
        Ok(Crossings { uncovered: None, last_dive })
    }

    /// Whether all within `distance` of a place is in this level's rings, loaded or not.
    fn surrounds(&self, place: Place, distance: f64) -> bool {
        let space = self.residency.space;
        let reach = far::reach(&space, self.residency.rules()) * f64::from(space.cell_size);
        (0..OBSERVER_SLOTS)
            .filter_map(|index| self.residency.observer(index))
            .any(|observer| space.offset(observer.place, place).length() + distance < reach)
    }

    /// Whether a cell of this level is resident or known to be absent. Until it is, a far cell stands in for it.
    fn has_come(&self, cell: Cell) -> bool {
        matches!(self.residency.state(cell), abi::CELL_RESIDENT | abi::CELL_ABSENT)
    }

    /// Whether that holds for every cell within `distance` of `middle`. The distance must be within the rings.
    fn has_come_around(&self, middle: Cell, distance: f64) -> bool {
        let space = self.residency.space;
        let reach =
            (distance / (far::narrowest(&space) * f64::from(space.cell_size))).ceil() as i64;
        let mut steps = (-reach..=reach).flat_map(|y| (-reach..=reach).map(move |x| Cell(x, y)));
        steps.all(|step| self.has_come(space.step(middle, step)))
    }

    /// The finest level below `level` that has come at `cell`, which is of level 0.
    fn finest_that_has_come(&self, cell: Cell, level: u8) -> Option<u8> {
        (0..level).find(|&finer| self.level(finer).has_come(cell.at_level(finer)))
    }

    /// Converts a hit in a level of far cells to the cells of level 0.
    fn in_own_cells(&self, hit: WorldHit, level: u8) -> Result<WorldHit> {
        let space = self.residency.space;
        let (place, _) =
            space.rebase(Place { cell: hit.place.cell.first_within(level), ..hit.place })?;
        let turn = space.axes(place.cell).transpose() * space.at_level(level).axes(hit.place.cell);
        let contact = Contact { normal: turn * hit.contact.normal, ..hit.contact };
        Ok(WorldHit { contact, place, cell: place.cell, thing: hit.thing })
    }
}
