//! Rays on a sphere, whose cells each have a rigid space of their own, and whose terrain is bent.

use glam::{DAffine3, DVec2, DVec3};

use super::{
    Content, World, WorldHit,
    cell_rays::Caster,
    cells::{SLACK, Sphere, Vertex, meet_ground},
    site::in_cell,
};
use crate::{
    error::Result,
    rays::{Contact, Segment},
};

/// A straight segment is a curve in a bent cell's grid. Over the length of one quad, that curve stays within this
/// many quads of its chord.
const STRAY: f64 = 0.1;

impl World {
    /// The segment is in the planet's axes. The hit's normal is in the space of its place's cell.
    pub(super) fn cast_on_sphere(
        &self,
        caster: &mut Caster<'_>,
        sphere: Sphere,
        mut segment: Segment,
    ) -> Result<Option<WorldHit>> {
        let mut nearest = None;
        for (&cell, content) in &self.resident {
            let Some(bend) = content.site.bend else { continue };
            let found = caster.cast_in_cell(content, segment.transformed(&bend.from_planet));
            let Some((Contact { t, normal }, thing)) = found.map_err(|error| error.about(cell))?
            else {
                continue;
            };
            segment.end = t;
            let place = sphere.place_at(segment.at(t));
            let normal = self.residency.space.rotation(cell, place.cell) * normal;
            nearest = Some(WorldHit { contact: Contact { t, normal }, place, cell, thing });
        }
        Ok(nearest)
    }
}

impl Content {
    /// The first contact with the terrain's triangles, bent but not morphed. The segment and the normal are in the
    /// cell's rigid space.
    pub(super) fn cast_at_bent_terrain(&self, segment: Segment) -> Option<Contact> {
        let (heights, bend) = self.heights.as_ref().zip(self.site.bend)?;
        let [low, high] = self.terrain_bounds().map(|corner| corner.as_dvec3());
        let margin = SLACK * bend.unit;
        let from_anchor = DAffine3::from_translation(-bend.anchor) * bend.frame;
        let mut part = segment.transformed(&from_anchor).within([low - margin, high + margin])?;

        let [columns, rows] = heights.quads();
        let quads = DVec2::new(columns.into(), rows.into());
        let bent = |vertex: Vertex| -> DVec3 {
            let up = bend.sphere.point(self.site.cell, in_cell(&vertex)).up;
            up * (bend.sphere.radius() + f64::from(vertex.position.y)) - bend.anchor
        };
        let [start, length] = [part.start, part.end - part.start];
        let steps = (length / bend.sphere.cell_size * quads.max_element())
            .ceil()
            .clamp(1.0, 4.0 * quads.element_sum());
        let whole = part;
        let in_quads =
            |t: f64| bend.sphere.within_cell(self.site.cell, whole.at(t) + bend.anchor) * quads;
        let mut nearest = None;
        let mut searched = None;
        for step in 0..steps as u32 {
            let ends = [step, step + 1].map(|step| start + length * f64::from(step) / steps);
            if ends[0] > part.end {
                break;
            }
            let [from, to] = ends.map(in_quads);
            let first = (from.min(to) - STRAY).floor().max(DVec2::ZERO);
            let last = (from.max(to) + STRAY).floor().min(quads - 1.0);
            if first.cmpgt(last).any() || searched.replace([first, last]) == Some([first, last]) {
                continue;
            }
            let inner = |axis: usize| {
                (first[axis] as u32).max(1)..=(last[axis] as u32).min(quads[axis] as u32 - 2)
            };
            let of_patches = inner(1)
                .flat_map(|z| inner(0).map(move |x| [x, z]))
                .flat_map(|quad| heights.quad_triangles(quad));
            let is_at_border = first.min_element() == 0.0 || (last + 1.0).cmpeq(quads).any();
            let of_rim = is_at_border.then(|| self.rim.triangles()).into_iter().flatten().filter(
                |corners| {
                    let [a, b, c] = corners.map(|corner| in_cell(&corner) * quads);
                    a.max(b).max(c).cmpge(first).all() && a.min(b).min(c).cmple(last + 1.0).all()
                },
            );
            if let Some((Contact { t, normal }, ground)) =
                meet_ground(part, of_patches.chain(of_rim), bent)
            {
                part.end = t;
                let side = normal.dot(part.at(t) + bend.anchor).signum();
                nearest = Some(Contact { t, normal: self.site.normal(&ground).as_dvec3() * side });
            }
        }
        nearest
    }
}
