//! A segment against the ground of one cell, with X and Z in cells.

use glam::DVec3;

use super::{Heights, TerrainMesh, Vertex};
use crate::rays::{Contact, Segment};

/// A triangle is widened by this fraction of its size, so that no ray slips between two. The vertices are floats,
/// which in the finest grid lie up to 6e-5 of a quad off its lines.
pub const SLACK: f64 = 1e-4;

/// The nearest contact with triangles whose corners lie at `position`, and the ground there.
pub fn meet_ground(
    mut segment: Segment,
    triangles: impl Iterator<Item = [Vertex; 3]>,
    position: impl Fn(Vertex) -> DVec3,
) -> Option<(Contact, Vertex)> {
    let mut nearest = None;
    for corners in triangles {
        if let Some((contact, weights)) = segment.meet_triangle(corners.map(&position), SLACK) {
            segment.end = contact.t;
            let weighed = corners.into_iter().zip(weights.as_vec3().to_array());
            nearest = Some((contact, Vertex::mix(weighed)));
        }
    }
    nearest
}

/// The nearest contact in a flat world, with the normal that lights the ground there.
fn meet(segment: Segment, triangles: impl Iterator<Item = [Vertex; 3]>) -> Option<Contact> {
    let (Contact { t, normal }, ground) =
        meet_ground(segment, triangles, |corner| corner.position.as_dvec3())?;
    Some(Contact { t, normal: ground.normal.as_dvec3() * normal.y.signum() })
}

impl Heights {
    /// The first contact with the ground's triangles, unmorphed. `levels` are their least and greatest height.
    pub fn cast(&self, rim: &TerrainMesh, levels: [f32; 2], segment: Segment) -> Option<Contact> {
        let [low, high] = levels.map(f64::from);
        let margin = 1e-6 * (1.0 + low.abs().max(high.abs()));
        let near_part = segment
            .within([DVec3::new(0.0, low - margin, 0.0), DVec3::new(1.0, high + margin, 1.0)])?;
        let [columns, rows] = self.quads();
        let quad = DVec3::new(columns.into(), 1.0, rows.into()).recip();

        let mut passes_rim = false;
        let inner = near_part.in_units(quad).squares([columns, rows]).find_map(|[x, z]| {
            if !((1..columns - 1).contains(&x) && (1..rows - 1).contains(&z)) {
                passes_rim = true;
                return None;
            }
            meet(segment, self.quad_triangles([x, z]).into_iter())
        });
        if !passes_rim {
            return inner;
        }
        let end = inner.map_or(segment.end, |contact| contact.t);
        meet(Segment { end, ..segment }, rim.triangles()).or(inner)
    }
}
