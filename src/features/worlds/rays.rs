//! A ray through a world. It joins the walk from cell to cell, which is in `cells/walk.rs`, with the test of
//! one cell, which is in `cell_rays.rs`.

use glam::DVec3;
use smallvec::SmallVec;

use super::{
    World, Worlds,
    cell_rays::{Caster, Thing},
    cells::{Cell, OBSERVER_SLOTS, Place},
};
use crate::{
    error::Result,
    features::Scope,
    handle::Handle,
    rays::{Contact, Segment},
};

pub struct WorldHit {
    pub contact: Contact,
    /// Where the contact is, measured from the cell that it lies in.
    pub place: Place,
    /// The cell that holds the thing. A prop can reach out of its cell, so this may not be the cell of `place`.
    pub cell: Cell,
    pub thing: Thing,
}

impl World {
    /// For each observer, the first and the last cell that its job can draw, as steps from the cell of `start`.
    fn drawn_areas(&self, start: Place) -> SmallVec<[[Cell; 2]; OBSERVER_SLOTS]> {
        // One more than the rings, for what hysteresis keeps.
        let reach = self.residency.rules().radius() + 1;
        let observers = (0..OBSERVER_SLOTS).filter_map(|index| self.residency.observer(index));
        let middles = observers.map(|each| self.residency.space.step_to_nearest(start, each.place));
        let area = |Cell(column, row)| {
            [-reach, reach].map(|by| Cell(column.saturating_add(by), row.saturating_add(by)))
        };
        middles.map(area).collect()
    }

    /// The nearest hit in the cells of this level alone. `start` is rebased, and stands in for the segment's origin.
    /// On a sphere, the segment's direction is in the planet's axes.
    pub(super) fn cast_from(
        &mut self,
        caster: &mut Caster<'_>,
        start: Place,
        segment: Segment,
    ) -> Result<Option<WorldHit>> {
        let space = self.residency.space;
        caster.cell_size = space.cell_size;
        match space.sphere() {
            Some(sphere) => {
                let origin = sphere.position(start);
                self.cast_on_sphere(caster, sphere, Segment { origin, ..segment })
            }
            None => {
                let origin = start.local.into();
                self.cast_on_plane(caster, start.cell, Segment { origin, ..segment })
            }
        }
    }

    /// The segment is measured from the corner of `home`.
    fn cast_on_plane(
        &mut self,
        caster: &mut Caster<'_>,
        home: Cell,
        mut segment: Segment,
    ) -> Result<Option<WorldHit>> {
        // The margin covers the rounding of the box to floats.
        let [low, high] = self.extent.bounds(&caster.prop_scale()).map(|corner| corner.as_dvec3());
        let reach = [low - 1e-6 * low.abs(), high + 1e-6 * high.abs()];
        let space = self.residency.space;
        let areas = self.drawn_areas(Place { cell: home, local: segment.origin.into() });
        let mut nearest = None;
        for (index, &area) in areas.iter().enumerate() {
            space.walk(segment, area, reach, |step, part| {
                let is_done = areas[..index].iter().any(|[first, last]| {
                    (first.0..=last.0).contains(&step.0) && (first.1..=last.1).contains(&step.1)
                });
                let cell = space.step(home, step);
                let Some(content) = self.resident.get(&cell).filter(|_| !is_done) else {
                    return Ok(None);
                };
                let found =
                    caster.cast_in_cell(content, part).map_err(|error| error.about(cell))?;
                let Some((contact, thing)) = found else { return Ok(None) };
                let (place, _) = space.rebase(Place { cell, local: part.at(contact.t).into() })?;
                nearest = Some(WorldHit { contact, place, cell, thing });
                Ok(Some(contact.t))
            })?;
            if let Some(hit) = &nearest {
                segment.end = hit.contact.t;
            }
        }
        Ok(nearest)
    }
}

impl Scope<'_, Worlds> {
    /// The segment is measured from the corner of `cell`. `skipped` has `abi::RAY_SKIP_` flags.
    pub fn cast_ray(
        &mut self,
        world: Handle,
        cell: Cell,
        segment: Segment,
        skipped: u32,
    ) -> Result<Option<WorldHit>> {
        // The boxes and the sets of props follow an edit only when they go to the GPU.
        if !self.host.all.get(world)?.world.stale_pieces.is_empty() {
            self.update(world, World::update_edited_pieces)?;
        }
        let world = &mut self.host.all.get_mut(world)?.world;
        let space = world.residency.space;
        let start = space.rebase(Place { cell, local: segment.origin.into() });
        let (start, _) = start.map_err(|error| error.about("start"))?;
        let mut caster = Caster {
            instances: self.uses.0,
            tiles: self.uses.1,
            volumes: self.uses.2,
            models: self.uses.3,
            services: self.services,
            cell_size: space.cell_size,
            skipped,
        };
        let segment = Segment { direction: space.axes(cell) * segment.direction, ..segment };
        world.cast_in_all_levels(&mut caster, start, segment)
    }

    /// The height and the normal of the top of the tile at a place.
    pub fn tile_top(&self, world: Handle, place: Place) -> Result<Option<(f64, DVec3)>> {
        let world = &self.host.all.get(world)?.world;
        let space = world.residency.space;
        let (place, _) = space.rebase(place).map_err(|error| error.about("place"))?;
        let Some(content) = world.content(place.cell) else { return Ok(None) };
        Ok(content.tile_top(self.uses.1, space.cell_size, place.local.into()))
    }
}
