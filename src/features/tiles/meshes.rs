//! The meshes that tiles are instances of.
//!
//! `a_position` lies in the unit cube, with Y at 0 for the ground and 1 for a block's top.
//! `a_tile` holds the [`Face`], the mask bit of the neighbour that decides whether the face shows,
//! and the X and Z of a side's normal.

use crate::{
    error::Result,
    resources::{AttributeFormat, MeshData},
};

/// `tile.vert` tests for these numbers.
#[derive(Clone, Copy)]
enum Face {
    Dunes = 0,
    /// The plane under the dunes. With the tops and the sides it makes a closed shell, so
    /// no crack between the fine dunes and a coarse block can show the background. A flat tile
    /// has only this.
    Floor = 1,
    Top = 2,
    /// A block's wall that faces sand. The sand's tile draws it.
    Strip = 3,
    /// A block's wall that faces an empty tile.
    Side = 4,
}

/// Each edge's mask bit and corners, going round so that the tile lies to the right.
const EDGES: [(f32, [f32; 2], [f32; 2]); 4] = [
    (1.0, [0.0, 0.0], [1.0, 0.0]),
    (4.0, [1.0, 0.0], [1.0, 1.0]),
    (16.0, [1.0, 1.0], [0.0, 1.0]),
    (64.0, [0.0, 1.0], [0.0, 0.0]),
];

#[derive(Default)]
struct Builder {
    vertices: Vec<[f32; 7]>,
    indices: Vec<u32>,
}

impl Builder {
    fn plane(&mut self, face: Face, y: f32, quads: u32) {
        let first = self.vertices.len() as u32;
        let row = quads + 1;
        for at in 0..row * row {
            let [x, z] = [at % row, at / row].map(|step| step as f32 / quads as f32);
            self.vertices.push([x, y, z, face as u8 as f32, 1.0, 0.0, 0.0]);
            if at % row < quads && at / row < quads {
                self.indices.extend([0, row, 1, 1, row, row + 1].map(|step| first + at + step));
            }
        }
    }

    fn walls(&mut self, face: Face) {
        for (bit, a, b) in EDGES {
            // Counter-clockwise from inside the tile for a strip, and from outside for a side.
            let (a, b) = if matches!(face, Face::Strip) { (a, b) } else { (b, a) };
            let [normal_x, normal_z] = [a[1] - b[1], b[0] - a[0]];
            let first = self.vertices.len() as u32;
            for ([x, z], y) in [(a, 0.0), (b, 0.0), (b, 1.0), (a, 1.0)] {
                self.vertices.push([x, y, z, face as u8 as f32, bit, normal_x, normal_z]);
            }
            self.indices.extend([0, 1, 2, 0, 2, 3].map(|step| first + step));
        }
    }

    fn finish(self) -> Result<MeshData> {
        let attributes =
            [("a_position", AttributeFormat::Float3), ("a_tile", AttributeFormat::Float4)];
        MeshData::of(&attributes, &self.vertices, &self.indices)
    }
}

pub fn sand(subdivisions: u32) -> Result<MeshData> {
    let mut mesh = Builder::default();
    mesh.plane(Face::Dunes, 0.0, subdivisions);
    mesh.walls(Face::Strip);
    mesh.plane(Face::Floor, 0.0, 1);
    mesh.finish()
}

pub fn block() -> Result<MeshData> {
    let mut mesh = Builder::default();
    mesh.plane(Face::Top, 1.0, 1);
    mesh.walls(Face::Side);
    mesh.finish()
}

pub fn flat() -> Result<MeshData> {
    let mut mesh = Builder::default();
    mesh.plane(Face::Floor, 0.0, 1);
    mesh.finish()
}
