//! Chooses the cells and far cells whose terrain is drawn, and says how each level morphs.
//!
//! A far cell gives way to its four children once the observer is near enough and they have all come. Up to that
//! distance the children have morphed into their parent's shape, and the parent has not started to morph into its
//! own parent's. So neither the change nor the border between two levels shows.

use glam::{DAffine3, DVec2, DVec3, Mat4, Vec3, Vec4};

use super::{
    Content, World,
    cells::{Cell, Place},
    far,
    site::Site,
};
use crate::abi;

/// The terrain of one cell of some level.
#[derive(Clone, Copy)]
pub struct Placed {
    pub level: u8,
    pub cell: Cell,
    /// Where its meshes have their origin, in the space of [`Viewpoint::matrix`].
    pub shift: Vec3,
}

/// An observer's origin, and the space that all terrain is drawn in for it. On a plane, that has X and Z in cells.
/// On a sphere, it has the planet's axes, and starts at the anchor of the observer's cell.
pub struct Viewpoint {
    pub place: Place,
    pub site: Site,
    /// The observer, from the planet's centre or from the corner of its cell on a plane.
    eye: DVec3,
}

impl Viewpoint {
    pub fn new(world: &World, place: Place) -> Self {
        let site = Site::new(world.residency.space, place.cell);
        Self {
            place,
            site,
            eye: site.bend.map_or(place.local.into(), |bend| bend.sphere.position(place)),
        }
    }

    /// From the space of terrain to the observer's.
    pub fn matrix(&self) -> Mat4 {
        let size = self.site.space.cell_size;
        match self.site.bend {
            Some(bend) => to_mat4(bend.from_planet * DAffine3::from_translation(bend.anchor)),
            None => Mat4::from_scale(Vec3::new(size, 1.0, size)),
        }
    }

    /// `corner` is where the cell starts on a plane, in cells from the observer's.
    pub fn shift(&self, content: &Content, corner: Cell) -> Vec3 {
        match self.site.bend.zip(content.site.bend) {
            Some((origin, own)) => (own.anchor - origin.anchor).as_vec3(),
            None => Vec3::new(corner.0 as f32, 0.0, corner.1 as f32),
        }
    }

    /// The values of `u_terrain_view` in `terrain.vert`, for a level.
    pub fn uniforms(&self, world: &World, level: u8) -> [Vec4; 3] {
        let space = self.site.space;
        let size = f64::from(space.cell_size);
        let (eye, centre) = match self.site.bend {
            Some(bend) => ((self.eye - bend.anchor).extend(1.0), (-bend.anchor).extend(1.0)),
            None => ((self.eye / DVec3::new(size, 1.0, size)).extend(size), glam::DVec4::ZERO),
        };
        let length = size * f64::from(1 << level);
        let end = far::reach(&space, world.residency.rules());
        // By here a far cell has given way in any case. The diagonal of a cell is longest at a sphere's corner.
        let start = end / 2.0 + if self.site.bend.is_some() { 1.65 } else { 1.42 };
        let rate = if level < space.far_levels { 1.0 / ((end - start) * length) } else { 0.0 };
        [eye.as_vec4(), centre.as_vec4(), Vec4::new((start * length) as f32, rate as f32, 0.0, 0.0)]
    }

    /// How near the observer a ball around the cell's terrain comes.
    fn distance_to(&self, content: &Content, corner: Cell) -> f64 {
        let [low, high] = content.height_range.map(f64::from);
        let length = f64::from(content.site.space.cell_size);
        let at = |within: DVec2, height: f64| match content.site.bend {
            Some(bend) => {
                bend.sphere.point(content.site.cell, within).up * (bend.sphere.radius() + height)
            }
            None => {
                let start = DVec2::new(corner.0 as f64, corner.1 as f64)
                    * f64::from(self.site.space.cell_size);
                let DVec2 { x, y: z } = start + within * length;
                DVec3::new(x, height, z)
            }
        };
        let middle = at(DVec2::splat(0.5), (low + high) / 2.0);
        let corners = [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE];
        let radius =
            corners.map(|within| at(within, high).distance(middle)).into_iter().fold(0.0, f64::max);
        self.eye.distance(middle) - radius
    }
}

pub fn to_mat4(transform: DAffine3) -> Mat4 {
    glam::DMat4::from(transform).as_mat4()
}

impl World {
    pub(super) fn level(&self, level: u8) -> &Self {
        level.checked_sub(1).map_or(self, |index| &self.far[usize::from(index)])
    }

    /// For a sphere, or a world with far cells. Adds to `found` in no order.
    pub(super) fn choose_terrain(
        &self,
        view: &Viewpoint,
        found: &mut impl FnMut(&Content, Placed),
    ) {
        let level = view.site.space.far_levels;
        let top = &self.level(level).residency;
        if view.site.bend.is_some() {
            return top
                .cells()
                .for_each(|cell| self.choose_within(view, level, cell, Cell(0, 0), found));
        }
        let origin = view.place.cell;
        let span = 1 << level;
        let reach = top.rules().radius() + 1;
        for row in -reach..=reach {
            for column in -reach..=reach {
                let cell = top.space.step(origin.at_level(level), Cell(column, row));
                let corner = Cell(
                    column * span - origin.0.rem_euclid(span),
                    row * span - origin.1.rem_euclid(span),
                );
                self.choose_within(view, level, cell, corner, found);
            }
        }
    }

    /// `corner` is as for [`Viewpoint::shift`].
    fn choose_within(
        &self,
        view: &Viewpoint,
        level: u8,
        cell: Cell,
        corner: Cell,
        found: &mut impl FnMut(&Content, Placed),
    ) {
        let content = self.level(level).content(cell).filter(|content| content.heights.is_some());
        if let Some(finer) = level.checked_sub(1) {
            let span = 1 << finer;
            let first = cell.first_within(1);
            let children = [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(x, y)| {
                (Cell(first.0 + x, first.1 + y), Cell(corner.0 + x * span, corner.1 + y * span))
            });
            if self.gives_way(view, content, finer, children) {
                for (cell, corner) in children {
                    self.choose_within(view, finer, cell, corner, found);
                }
                return;
            }
        }
        if let Some(content) = content {
            found(content, Placed { level, cell, shift: view.shift(content, corner) });
        }
    }

    /// Whether a far cell's children are drawn in its place. They are of the level `finer`, each with its corner.
    fn gives_way(
        &self,
        view: &Viewpoint,
        content: Option<&Content>,
        finer: u8,
        children: [(Cell, Cell); 4],
    ) -> bool {
        let residency = &self.level(finer).residency;

        let corner = children[0].1;
        let Some(content) = content else {
            // A small world that wraps has a copy of each child at every distance.
            let rings = corner.0.abs().max(corner.1.abs()) >> finer;
            let is_in_reach = view.site.bend.is_some() || rings <= residency.rules().radius() + 2;
            return is_in_reach
                && children.iter().any(|&(child, _)| residency.state(child) != abi::CELL_UNWANTED);
        };
        let reach =
            far::reach(&residency.space, residency.rules()) * f64::from(residency.space.cell_size);
        let has_come = |cell: Cell| {
            matches!(
                residency.state(cell),
                abi::CELL_RESIDENT | abi::CELL_ABSENT | abi::CELL_FAILED
            )
        };
        // The light along the children's borders depends on the cells around them.
        let has_all_around = |(index, (child, _)): (i64, (Cell, Cell))| {
            let [x, y] = [index % 2, index / 2].map(|half| 2 * half - 1);
            let around = [Cell(x, 0), Cell(0, y), Cell(x, y)]
                .map(|step| residency.space.neighbor(child, step));
            around.into_iter().flatten().all(|(cell, _)| has_come(cell))
        };
        children.iter().all(|&(child, _)| has_come(child))
            && view.distance_to(content, corner) < reach
            && (0..).zip(children).all(has_all_around)
    }
}
