//! A segment against the shapes of `meshes.rs`, in the map's own space.

use glam::{DVec2, DVec3};

use super::{
    Map,
    grid::{NEIGHBORS, Tile},
    instance_cache::shape_of,
    style::Shape,
};
use crate::rays::{Contact, Segment};

/// The tolerance for rounding. A triangle is widened by this fraction of its size, and a range of heights by this
/// fraction of a tile.
const SLACK: f64 = 1e-7;

pub struct TileHit {
    pub contact: Contact,
    /// The column and the row.
    pub position: [u32; 2],
    pub kind: u32,
}

/// The nearer contact with the two triangles of a quad, which is given by its corners from 0,0 to 1,1.
fn meet_quad(segment: &Segment, corner: impl Fn([u32; 2]) -> DVec3) -> Option<Contact> {
    let [a, b, c, d] = [[0, 0], [0, 1], [1, 0], [1, 1]].map(corner);
    let contacts = [[a, b, c], [c, b, d]].map(|corners| segment.meet_triangle(corners, SLACK));
    contacts.into_iter().flatten().map(|(contact, _)| contact).min_by(|a, b| a.t.total_cmp(&b.t))
}

/// The part of a segment that lies between the ground and a height.
fn below(segment: Segment, top: f32) -> Option<Segment> {
    let high = DVec3::INFINITY.with_y(f64::from(top) + SLACK);
    segment.within([DVec3::NEG_INFINITY.with_y(-SLACK), high])
}

impl Map {
    /// How high any tile can reach, in tiles.
    pub fn height(&self) -> f32 {
        if self.style.is_flat { 0.0 } else { self.style.block_height }
    }

    /// The first tile that the segment meets.
    pub fn cast(&self, segment: Segment) -> Option<TileHit> {
        below(segment, self.height())?.squares(self.grid.size().into()).find_map(|position| {
            let tile = self.grid.tile(position[0], position[1]);
            let contact = self.meet_tile(segment, position, tile)?;
            Some(TileHit { contact, position, kind: tile.kind })
        })
    }

    /// The height and the normal of the top of the tile at X and Z. `None` if no tile is drawn there.
    pub fn top(&self, at: DVec2) -> Option<(f64, DVec3)> {
        let origin = DVec3::new(at.x, 2.0 * f64::from(self.style.block_height), at.y);
        let direction = DVec3::NEG_Y;
        let down =
            Segment { origin, direction, start: 0.0, end: f64::INFINITY, skips_back_faces: true };
        let Contact { t, normal } = self.cast(down)?.contact;
        Some((down.at(t).y, normal))
    }

    fn meet_tile(&self, segment: Segment, position: [u32; 2], tile: Tile) -> Option<Contact> {
        let shape = shape_of(self, tile.kind)?;
        let corner = DVec3::new(position[0].into(), 0.0, position[1].into());
        let floor = || meet_quad(&segment, |[x, z]| corner + DVec3::new(x.into(), 0.0, z.into()));
        match shape {
            _ if self.style.is_flat => floor(),
            Shape::Block => {
                let size = DVec3::ONE.with_y(self.style.block_height.into());
                segment.meet_box([corner, corner + size])
            }
            Shape::Sand => {
                let dunes = self.meet_dunes(segment.measured_from(corner), position, tile);
                let walls = self.meet_outer_walls(segment.measured_from(corner), position, tile);
                dunes.into_iter().chain(floor()).chain(walls).min_by(|a, b| a.t.total_cmp(&b.t))
            }
        }
    }

    /// Sand at the map's edge draws the faces of the blocks of a linked map. Those are put a little beyond the
    /// edge, so that a block which is there itself is met first. The segment is measured from the tile's corner.
    fn meet_outer_walls(
        &self,
        segment: Segment,
        [x, z]: [u32; 2],
        tile: Tile,
    ) -> impl Iterator<Item = Contact> {
        let edges = NEIGHBORS.into_iter().enumerate().step_by(2);
        let outer = edges.filter(move |&(bit, (dx, dz))| {
            tile.walls >> bit & 1 != 0 && !self.grid.contains(x as i32 + dx, z as i32 + dz)
        });
        outer.filter_map(move |(_, (dx, dz))| {
            let outward = DVec3::new(dx.into(), 0.0, dz.into());
            let along = outward.cross(DVec3::Y);
            let first = DVec3::new(0.5, 0.0, 0.5) + (0.5 + SLACK) * outward - 0.5 * along;
            let up = DVec3::Y * f64::from(self.style.block_height);
            meet_quad(&segment, |[u, v]| first + f64::from(u) * up + f64::from(v) * along)
        })
    }

    /// The segment is measured from the tile's corner.
    fn meet_dunes(&self, segment: Segment, position: [u32; 2], tile: Tile) -> Option<Contact> {
        let quads = self.style.sand_subdivisions;
        let step = 1.0 / f64::from(quads);
        let low_part = below(segment, self.style.dune_height)?;
        low_part.in_units(DVec3::new(step, 1.0, step)).squares([quads; 2]).find_map(|quad| {
            meet_quad(&segment, |[x, z]| {
                let at = DVec2::new((quad[0] + x).into(), (quad[1] + z).into()) * step;
                DVec3::new(at.x, self.sand_height(position, tile, at), at.y)
            })
        })
    }
}
