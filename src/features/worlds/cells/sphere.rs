//! A cube that is blown up into a sphere, with equal angles between the lines of each face.
//!
//! The faces lie side by side in the columns: four eastward round the equator, then the north and the south one. In
//! the planet's axes, Y points to the north pole and Z to the middle of the first face. Everything here is in
//! doubles, which at the Earth's size are exact to a few nanometres.

use std::f64::consts::FRAC_PI_2;

use glam::{DAffine3, DMat3, DVec2, DVec3};

use super::{Cell, Place};
use crate::turn::Turn;

/// For each face: the direction in which its columns count, its normal, and the direction in which its rows count.
const FACES: [[DVec3; 3]; 6] = [
    [DVec3::X, DVec3::Z, DVec3::NEG_Y],
    [DVec3::NEG_Z, DVec3::X, DVec3::NEG_Y],
    [DVec3::NEG_X, DVec3::NEG_Z, DVec3::NEG_Y],
    [DVec3::Z, DVec3::NEG_X, DVec3::NEG_Y],
    [DVec3::X, DVec3::Y, DVec3::Z],
    [DVec3::X, DVec3::NEG_Y, DVec3::NEG_Z],
];

#[derive(Clone, Copy, Debug)]
pub struct Sphere {
    /// Along the side of a face.
    pub cells: i64,
    /// A cell's length along the equator.
    pub cell_size: f64,
}

/// A point at height 0, in the planet's axes.
#[derive(Clone, Copy)]
pub struct Point {
    pub up: DVec3,
    /// How far the point moves for each cell along the columns, and along the rows.
    pub tangents: [DVec3; 2],
}

impl Point {
    /// X along the columns, and Y up.
    pub fn axes(&self) -> DMat3 {
        let across = self.tangents[0].normalize();
        DMat3::from_cols(across, self.up, across.cross(self.up))
    }

    /// The gradient of what rises by `slopes` for each cell along the two tangents.
    pub fn gradient(&self, slopes: DVec2) -> DVec3 {
        let [across, down] = self.tangents;
        (self.up.cross(down) * slopes.x + across.cross(self.up) * slopes.y)
            / self.up.cross(down).dot(across)
    }

    /// The inverse of [`Point::gradient`].
    pub fn slopes(&self, gradient: DVec3) -> DVec2 {
        self.tangents.map(|tangent| tangent.dot(gradient)).into()
    }

    /// East and north. At a pole they are those of the longitude that rounding gives.
    pub fn compass(&self) -> [DVec3; 2] {
        let (sine, cosine) = self.up.x.atan2(self.up.z).sin_cos();
        let east = DVec3::new(cosine, 0.0, -sine);
        [east, self.up.cross(east)]
    }
}

/// The face that a direction points at.
fn face_at(direction: DVec3) -> usize {
    let nearness = |face: usize| FACES[face][1].dot(direction);
    (0..FACES.len()).max_by(|&a, &b| nearness(a).total_cmp(&nearness(b))).unwrap_or(0)
}

/// The face beyond the edge that the step `out` crosses, and the turn to its axes.
fn beyond(face: usize, out: [i64; 2]) -> (usize, Turn) {
    let along =
        |face: usize, [x, y]: [i64; 2]| FACES[face][0] * x as f64 + FACES[face][2] * y as f64;
    let next = face_at(along(face, out));
    let goes_on = |turn: &Turn| along(next, turn.step(out)) == -FACES[face][1];
    (next, Turn::ALL.into_iter().find(goes_on).unwrap_or_default())
}

impl Sphere {
    pub fn radius(self) -> f64 {
        self.cells as f64 * self.cell_size / FRAC_PI_2
    }

    pub fn has(self, Cell(column, row): Cell) -> bool {
        (0..6 * self.cells).contains(&column) && (0..self.cells).contains(&row)
    }

    pub fn face(self, cell: Cell) -> usize {
        cell.0.div_euclid(self.cells).rem_euclid(6) as usize
    }

    fn in_face(self, Cell(column, row): Cell) -> [i64; 2] {
        [column, row].map(|index| index.rem_euclid(self.cells))
    }

    /// The direction in which the columns of a cell's face count, at the face's middle.
    pub fn face_across(self, cell: Cell) -> DVec3 {
        FACES[self.face(cell)][0]
    }

    /// Goes so many columns and then so many rows, straight on across edges. Also gives the turn to the axes
    /// of the face where that ends.
    pub fn walk(self, from: Cell, Cell(columns, rows): Cell) -> (Cell, Turn) {
        let mut face = self.face(from);
        let mut at = self.in_face(from);
        let mut turn = Turn::NONE;
        let lap = 4 * self.cells;
        for leg in [[columns % lap, 0], [0, rows % lap]] {
            let leg = turn.step(leg);
            at = [at[0] + leg[0], at[1] + leg[1]];
            loop {
                let out = at.map(|index| index.div_euclid(self.cells).signum());
                if out == [0, 0] {
                    break;
                }
                let (next, at_edge) = beyond(face, out);
                let unturned = [at[0] - out[0] * self.cells, at[1] - out[1] * self.cells];
                at = at_edge.place(unturned, [self.cells; 2]);
                face = next;
                turn = turn.then(at_edge);
            }
        }
        (Cell(face as i64 * self.cells + at[0], at[1]), turn)
    }

    /// Only three cells meet at a corner of the cube, so none of them has a neighbour across it.
    pub fn neighbor(self, cell: Cell, step: Cell) -> Option<(Cell, Turn)> {
        let [x, y] = self.in_face(cell);
        let is_in_face = |index: i64| (0..self.cells).contains(&index);
        (is_in_face(x + step.0) || is_in_face(y + step.1)).then(|| self.walk(cell, step))
    }

    /// The point so many cells from a cell's corner. Beyond its face, each line goes on as a great circle.
    pub fn point(self, cell: Cell, at: DVec2) -> Point {
        let [across, middle, down] = FACES[self.face(cell)];
        let [x, y] = self.in_face(cell);
        let angle =
            |index: i64, at: f64| ((index as f64 + at) / self.cells as f64 - 0.5) * FRAC_PI_2;
        let (sin_x, cos_x) = angle(x, at.x).sin_cos();
        let (sin_y, cos_y) = angle(y, at.y).sin_cos();
        let toward = (middle * cos_x + across * sin_x) * cos_y + down * cos_x * sin_y;
        let by_column = (across * cos_x - middle * sin_x) * cos_y - down * sin_x * sin_y;
        let by_row = down * cos_x * cos_y - (middle * cos_x + across * sin_x) * sin_y;
        // No cosine of a double is 0, so neither is the length.
        let length = toward.length();
        let up = toward / length;
        let on_sphere = |change: DVec3| change.reject_from_normalized(up) * self.cell_size / length;
        Point { up, tangents: [by_column, by_row].map(on_sphere) }
    }

    pub fn point_of(self, Place { cell, local: [x, _, z] }: Place) -> Point {
        self.point(cell, DVec2::new(x, z) / self.cell_size)
    }

    /// From the planet's centre.
    pub fn position(self, place: Place) -> DVec3 {
        self.point_of(place).up * (self.radius() + place.local[1])
    }

    /// The rebased place that lies in a direction from the centre.
    pub fn place_toward(self, direction: DVec3, height: f64) -> Place {
        let face = face_at(direction);
        let [across, middle, down] = FACES[face];
        let split = |axis: DVec3| {
            let angle = direction.dot(axis).atan2(direction.dot(middle));
            let at = (angle / FRAC_PI_2 + 0.5) * self.cells as f64;
            let index = (at as i64).clamp(0, self.cells - 1);
            (index, ((at - index as f64) * self.cell_size).clamp(0.0, self.cell_size.next_down()))
        };
        let (column, x) = split(across);
        let (row, z) = split(down);
        Place { cell: Cell(face as i64 * self.cells + column, row), local: [x, height, z] }
    }

    /// The inverse of [`Sphere::point`], for a direction from the centre.
    pub fn within_cell(self, cell: Cell, direction: DVec3) -> DVec2 {
        let [across, middle, down] = FACES[self.face(cell)];
        let [x, y] = self.in_face(cell);
        let along = |axis: DVec3| {
            (direction.dot(axis).atan2(direction.dot(middle)) / FRAC_PI_2 + 0.5) * self.cells as f64
        };
        DVec2::new(along(across) - x as f64, along(down) - y as f64)
    }

    /// The inverse of [`Sphere::position`].
    pub fn place_at(self, position: DVec3) -> Place {
        self.place_toward(position, position.length() - self.radius())
    }

    /// From a cell's rigid space to the planet's. That space is tangent to the sphere at the cell's middle,
    /// which has the same coordinates as in a flat cell: half the cell's size along X and Z.
    pub fn frame(self, cell: Cell) -> DAffine3 {
        let middle = self.point(cell, DVec2::splat(0.5));
        let axes = middle.axes();
        let to_corner = (axes.x_axis + axes.z_axis) * (-self.cell_size / 2.0);
        DAffine3::from_mat3_translation(axes, middle.up * self.radius() + to_corner)
    }
}
