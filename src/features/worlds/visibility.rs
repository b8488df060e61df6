//! Finds the cells that a job may show, and where their pieces go around the observer's origin.

use glam::{Affine3A, DAffine3, Mat4, Vec3};

use super::{
    Content, World,
    bounds::PropScale,
    cells::{Cell, Place},
    content::Piece,
    far,
    terrain_view::{Placed, Viewpoint, to_mat4},
};
use crate::{
    frame::Sight,
    handle::{Handle, Kind},
    resources::{CenteredBox, EMPTY_BOUNDS, UNBOUNDED},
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
    content
        .terrain_meshes()
        .map(move |piece| (piece.visual, piece.fixed_bounds().map(|corner| corner + shift)))
        .filter(|each| sight.touches(each.1))
}

/// Where tiles, voxels and props go around an observer's origin.
pub struct Placing<'a> {
    pub scale: PropScale<'a>,
    pub has_hosts_shader: bool,
    /// For a sphere.
    pub from_planet: Option<DAffine3>,
    /// For a world with far cells.
    pub horizon: Option<Horizon>,
}

/// How far tiles, voxels and props are shown.
#[derive(Clone, Copy)]
pub struct Horizon {
    /// The point under the observer at a height of zero, in the origin's space.
    ground: Vec3,
    /// Every cell whose middle is so many cell lengths from there has been wanted for a while.
    reach: f32,
}

impl Horizon {
    pub fn of(world: &World, observer: Place) -> Option<Self> {
        let space = &world.residency.space;
        let [x, _, z] = observer.local;
        (space.far_levels > 0).then(|| Self {
            ground: space
                .position_for(observer, Place { local: [x, 0.0, z], ..observer })
                .as_vec3(),
            reach: (world.residency.rules().radius() as f64 * far::narrowest(space)) as f32,
        })
    }
}

impl Placing<'_> {
    pub fn matrix(&self, content: &Content, piece: &Piece, step: Cell) -> Mat4 {
        match self.from_planet.zip(content.site.bend.as_ref()) {
            Some((from_planet, bend)) => {
                let is_props = piece.visual.kind() == Some(Kind::Instances);
                to_mat4(from_planet * if is_props { bend.frame } else { bend.flat_frame })
            }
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
        let matrix = Affine3A::from_mat4(self.matrix(content, piece, step));
        let placed = CenteredBox::around(corners.map(|corner| corner * cell)).transformed(&matrix);
        [placed.center - placed.half, placed.center + placed.half]
            .map(|corner| Vec3::from(corner) / cell)
    }

    /// With far cells, no fog hides the end of the rings, so what stands on the ground rises out of it as its cell comes
    /// near. This lowers a piece's matrix by a part of its `height`, and gives `None` once it would be all of it.
    fn sunk(&self, matrix: Mat4, height: impl FnOnce() -> f32) -> Option<Mat4> {
        let Some(Horizon { ground, reach }) = self.horizon else { return Some(matrix) };
        let size = self.scale.cell_size;
        let middle = matrix.transform_point3(Vec3::new(size, 0.0, size) / 2.0);
        let part = middle.distance(ground) / size - (reach - 1.0);
        if part >= 1.0 {
            return None;
        }
        if part <= 0.0 {
            return Some(matrix);
        }
        let depth = part * height();
        let depth = if depth.is_finite() { depth.max(0.0) } else { 0.0 };
        Some(matrix * Mat4::from_translation(Vec3::NEG_Y * depth))
    }

    /// As [`Placing::matrix`], for props. `None` while they are under the ground.
    pub fn props_matrix(&self, content: &Content, piece: &Piece, step: Cell) -> Option<Mat4> {
        let matrix = self.matrix(content, piece, step);
        let Some(range) = &piece.transform_range else { return Some(matrix) };
        self.sunk(matrix, || piece.reach(&self.scale, false)[1].y - range.origins()[1].y)
    }

    /// Likewise for tiles or voxels, whose highest point is at `top`. They need terrain to sink into.
    pub fn grid_matrix(
        &self,
        content: &Content,
        piece: &Piece,
        step: Cell,
        top: impl FnOnce() -> f32,
    ) -> Option<Mat4> {
        let matrix = self.matrix(content, piece, step);
        if content.heights.is_none() {
            return Some(matrix);
        }
        self.sunk(matrix, || top() - content.height_range[0])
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
