//! The strip of ground along a cell's borders, which joins its inner samples to lines that it shares
//! with its neighbours.
//!
//! A shared line has the samples of the coarser cell, each the mean of both cells' heights, slopes
//! and weights there; a corner is the mean of all that meet there. Every cell works those out alike, so there
//! is no crack and no seam, even where the cells disagree, as compressed heights do.

use super::{Heights, TerrainMesh, Vertex};

/// A cell's samples, along the axes of the cell whose rim is built.
pub trait Samples: Copy {
    fn quads(self) -> [u32; 2];
    /// Of a neighbour's vertex, only the height, the slopes and the weights are used.
    fn vertex(self, at: [u32; 2]) -> Vertex;
}

impl Samples for &Heights {
    fn quads(self) -> [u32; 2] {
        Heights::quads(self)
    }

    fn vertex(self, at: [u32; 2]) -> Vertex {
        Heights::vertex(self, at)
    }
}

/// The ground at the fraction `at / count` of a border that runs along `axis`. `end` is 0 for the north or west
/// border, and 1 for the south or east one.
fn on_border(heights: impl Samples, axis: usize, end: u32, at: u32, count: u32) -> Vertex {
    let quads = heights.quads();
    let sample = at * quads[axis] / count;
    let part = (at * quads[axis] % count) as f32 / count as f32;
    let vertex = |along: u32| {
        let mut place = [end * quads[1 - axis]; 2];
        place[axis] = along.min(quads[axis]);
        heights.vertex(place)
    };
    Vertex::mix([(vertex(sample), 1.0 - part), (vertex(sample + 1), part)].into_iter())
}

/// The mean of the vertices, moved to `x` and `z`.
fn mean(parts: impl Iterator<Item = Vertex> + Clone, [x, z]: [f32; 2]) -> Vertex {
    let weight = 1.0 / parts.clone().count() as f32;
    // The faces of a sphere list the parts in different orders. In doubles, that does not change the height.
    let height = parts.clone().map(|part| f64::from(part.position.y)).sum::<f64>()
        / parts.clone().count() as f64;
    Vertex {
        position: glam::Vec3::new(x, height as f32, z),
        ..Vertex::mix(parts.map(|part| (part, weight)))
    }
}

/// Builds a cell's rim. `around` gives the heights so many columns and rows away; at 0, 0 that is `own`.
pub fn rim<S: Samples>(own: S, around: impl Fn([i64; 2]) -> Option<S>) -> TerrainMesh {
    let corner = |[x, z]: [u32; 2]| {
        let parts =
            [[1, 1], [0, 1], [1, 0], [0, 0]].into_iter().filter_map(|[east, south]: [u32; 2]| {
                let heights =
                    around([i64::from(x) - i64::from(east), i64::from(z) - i64::from(south)])?;
                Some(heights.vertex([east * heights.quads()[0], south * heights.quads()[1]]))
            });
        mean(parts, [x as f32, z as f32])
    };
    let quads = own.quads();
    let mut mesh = TerrainMesh::default();
    for (axis, end) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
        fn pair<T>(axis: usize, along: T, across: T) -> [T; 2] {
            if axis == 0 { [along, across] } else { [across, along] }
        }
        // The cell before the border, whose far end it is, and the one after it.
        let sides = [1, 0].map(|side: u32| {
            Some((around(pair(axis, 0, i64::from(end) - i64::from(side)))?, side))
        });
        let sides = sides.into_iter().flatten();
        let count =
            sides.clone().map(|(heights, _)| heights.quads()[axis]).fold(quads[axis], u32::min);
        let outer = mesh.vertices.len() as u32;
        mesh.vertices.extend((0..=count).map(|at| match at % count {
            0 => corner(pair(axis, at / count, end)),
            _ => mean(
                sides.clone().map(|(heights, side)| on_border(heights, axis, side, at, count)),
                pair(axis, at as f32 / count as f32, end as f32),
            ),
        }));
        let inner = outer + count;
        let line = if end == 0 { 1 } else { quads[1 - axis] - 1 };
        mesh.vertices.extend((1..quads[axis]).map(|at| own.vertex(pair(axis, at, line))));

        // Zips the two lines together, each time with the step whose middle comes first.
        let mut out = 0;
        let mut within = 1;
        while out < count || within < quads[axis] - 1 {
            let a = outer + out;
            let b = inner + within;
            let is_out_first = (2 * out + 1) * quads[axis] <= (2 * within + 1) * count;
            let next = if within == quads[axis] - 1 || (out < count && is_out_first) {
                out += 1;
                a + 1
            } else {
                within += 1;
                b + 1
            };
            let triangle = if axis as u32 == end { [a, b, next] } else { [b, a, next] };
            mesh.indices.extend(triangle);
        }
    }
    mesh
}
