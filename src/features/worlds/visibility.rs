//! Finds the cells that a job may show, and where their pieces go around the observer's origin.

use glam::{DAffine3, Mat4, Vec3};

use super::{
    Content, World,
    bounds::{PropScale, union},
    cells::Cell,
    content::Piece,
    terrain_view::{Placed, Viewpoint, to_mat4},
};
use crate::{
    frame::Sight,
    handle::{Handle, Kind},
    resources::{EMPTY_BOUNDS, UNBOUNDED},
};

/// A rectangle of up to this many cells is quicker to test cell by cell than to divide.
const LEAF_CELLS: i64 = 16;

/// Culls a rectangle of cells by halving it, and calls `found` for each cell of the parts that pass
/// `is_seen`. Cells are given as steps from the origin.
fn search(
    [first, last]: [Cell; 2],
    is_seen: &impl Fn([Cell; 2]) -> bool,
    found: &mut impl FnMut(Cell),
) {
    if !is_seen([first, last]) {
        return;
    }
    let columns = last.0 - first.0 + 1;
    let rows = last.1 - first.1 + 1;
    if columns * rows <= LEAF_CELLS {
        for row in first.1..=last.1 {
            for column in first.0..=last.0 {
                found(Cell(column, row));
            }
        }
    } else if columns > rows {
        let middle = first.0 + columns / 2;
        search([first, Cell(middle - 1, last.1)], is_seen, found);
        search([Cell(middle, first.1), last], is_seen, found);
    } else {
        let middle = first.1 + rows / 2;
        search([first, Cell(last.0, middle - 1)], is_seen, found);
        search([Cell(first.0, middle), last], is_seen, found);
    }
}

fn shift(step: Cell) -> Vec3 {
    Vec3::new(step.0 as f32, 0.0, step.1 as f32)
}

/// The meshes of a cell's terrain that may be seen, each with its corners.
pub fn terrain_in_sight<'a>(
    content: &'a Content,
    shift: Vec3,
    sight: &'a Sight,
) -> impl Iterator<Item = (Handle, [Vec3; 2])> + 'a {
    let meshes = content.pieces().filter(|piece| piece.visual.kind() == Some(Kind::Mesh));
    meshes
        .map(move |piece| (piece.visual, piece.fixed_bounds().map(|corner| corner + shift)))
        .filter(|each| sight.touches(each.1))
}

/// Where tiles, voxels and props go around an observer's origin.
pub struct Placing<'a> {
    pub scale: PropScale<'a>,
    pub has_hosts_shader: bool,
    /// For a sphere.
    pub from_planet: Option<DAffine3>,
}

impl Placing<'_> {
    pub fn matrix(&self, content: &Content, piece: &Piece, step: Cell) -> Mat4 {
        let frame = match piece.visual.kind() {
            Some(Kind::Instances) => content.site.bend.map(|bend| bend.frame),
            _ => content.site.fitted_frame(),
        };
        match self.from_planet.zip(frame) {
            Some((from_planet, frame)) => to_mat4(from_planet * frame),
            None => Mat4::from_translation(shift(step) * self.scale.cell_size),
        }
    }

    /// A box around the piece, with X and Z in cells.
    pub fn corners(&self, content: &Content, piece: &Piece, step: Cell) -> [Vec3; 2] {
        let corners = piece.reach(&self.scale, self.has_hosts_shader);
        if self.from_planet.is_none() || corners == UNBOUNDED || corners == EMPTY_BOUNDS {
            return corners.map(|corner| corner + shift(step));
        }
        let cell = Vec3::new(self.scale.cell_size, 1.0, self.scale.cell_size);
        let matrix = self.matrix(content, piece, step);
        (0..8).fold(EMPTY_BOUNDS, |all, bits| {
            let is_high = glam::BVec3::new(bits & 1 != 0, bits & 2 != 0, bits & 4 != 0);
            let corner = Vec3::select(is_high, corners[1], corners[0]) * cell;
            union(all, [matrix.transform_point3(corner) / cell; 2])
        })
    }
}

impl World {
    pub(super) fn has_baked_terrain(&self) -> bool {
        self.residency.space.sphere_cells > 0 || self.residency.space.far_levels > 0
    }

    /// Lists the resident cells that may be seen. On a sphere, a cell's step is only for the order.
    pub(super) fn find_visible(&mut self, origin: Cell, placing: &Placing<'_>, sight: &Sight) {
        self.visible.clear();
        if placing.from_planet.is_some() {
            for (&cell, content) in &self.resident {
                if let Some(piece) =
                    content.pieces().find(|piece| piece.visual.kind() != Some(Kind::Mesh))
                {
                    let corner =
                        placing.matrix(content, piece, Cell(0, 0)).w_axis / placing.scale.cell_size;
                    self.visible
                        .push((Cell(corner.x.round() as i64, corner.z.round() as i64), cell));
                }
            }
        } else {
            let [low, high] = self.extent.bounds(&placing.scale);
            let is_any_seen =
                |[first, last]: [Cell; 2]| sight.touches([low + shift(first), high + shift(last)]);
            // One more than the rings, for what hysteresis keeps.
            let reach = self.residency.rules().radius() + 1;
            search([Cell(-reach, -reach), Cell(reach, reach)], &is_any_seen, &mut |step| {
                let cell = self.residency.space.step(origin, step);
                let Some(content) = self.resident.get(&cell) else { return };
                if content
                    .pieces()
                    .any(|piece| sight.touches(placing.corners(content, piece, step)))
                {
                    self.visible.push((step, cell));
                }
            });
        }
        // Front to back, since the nearest cells hide the most.
        self.visible
            .sort_unstable_by_key(|&(step, cell)| (step.0 * step.0 + step.1 * step.1, step, cell));
    }

    /// Lists the cells whose terrain may be seen: level by level, and front to back.
    pub(super) fn find_terrain(&mut self, view: &Viewpoint, sight: &Sight) {
        let mut terrain = std::mem::take(&mut self.terrain);
        terrain.clear();
        if self.has_baked_terrain() {
            self.choose_terrain(view, &mut |content, placed| {
                if terrain_in_sight(content, placed.shift, sight).next().is_some() {
                    terrain.push(placed);
                }
            });
            terrain.sort_unstable_by_key(|each| {
                (each.level, each.shift.length_squared().to_bits(), each.cell)
            });
        } else {
            terrain.extend(self.visible.iter().map(|&(step, cell)| Placed {
                level: 0,
                cell,
                shift: shift(step),
            }));
        }
        self.terrain = terrain;
    }
}
