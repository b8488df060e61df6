//! Finds the exposed faces of a chunk, a row of bits at a time, and merges them into quads.

use super::{
    Around, Quad, SIDE,
    chunk::OWN,
    solids::{Layer, PLANES, Solids},
};

/// From one voxel of a chunk to the next, along X, Y and Z.
const STRIDES: [usize; 3] = [1, SIDE * SIDE, SIDE];

/// [`Quad::occlusion`] for the 3 by 3 voxels in front of a face, whose bits are at `u + 3 * v`.
const OCCLUSION: [u8; 512] = {
    let mut table = [0; 512];
    let mut at = 0;
    while at < 512 * 4 {
        let solid = at / 4;
        let corner = at % 4;
        let (u, v) = (corner % 2 * 2, corner / 2 * 2);
        let sides = ((solid >> (u + 3)) & 1) + ((solid >> (1 + 3 * v)) & 1);
        let level = if sides == 2 { 3 } else { sides + ((solid >> (u + 3 * v)) & 1) };
        table[solid] |= (level as u8) << (2 * corner);
        at += 1;
    }
    table
};

/// The faces of one layer that point the same way.
#[derive(Default)]
struct Faces {
    /// A bit for each face that no quad covers yet. All are zero between layers.
    uncovered: [u32; SIDE],
    /// Each face's kind and occlusion. The values are stale where there is no face.
    shadings: [[[u8; 2]; SIDE]; SIDE],
}

impl Faces {
    fn find(&mut self, layer: &Layer, front: &Layer, kind: impl Fn(usize, usize) -> u8) {
        for v in 0..SIDE {
            let mut left = ((layer[v + 1] & !front[v + 1]) >> 1) as u32;
            self.uncovered[v] = left;
            while left != 0 {
                let u = left.trailing_zeros() as usize;
                let three = |row: usize| ((front[v + row] >> u) as usize & 7) << (3 * row);
                self.shadings[v][u] = [kind(u, v), OCCLUSION[three(0) | three(1) | three(2)]];
                left &= left - 1;
            }
        }
    }

    /// Emits each rectangle's start, size and shading.
    ///
    /// Faces side by side agree on the corners that they share. So if their shading is equal, the
    /// occlusion is constant in that direction, and one quad interpolates it just as they would.
    fn merge(&mut self, mut emit: impl FnMut([usize; 2], [usize; 2], [u8; 2])) {
        let Self { uncovered, shadings } = self;
        for v in 0..SIDE {
            while uncovered[v] != 0 {
                let u = uncovered[v].trailing_zeros() as usize;
                let shading = shadings[v][u];
                let most = (uncovered[v] >> u).trailing_ones() as usize;
                let width =
                    shadings[v][u..u + most].iter().take_while(|&&each| each == shading).count();
                let span = (u32::MAX >> (SIDE - width)) << u;
                uncovered[v] &= !span;
                let mut end = v + 1;
                while end < SIDE
                    && uncovered[end] & span == span
                    && shadings[end][u..u + width].iter().all(|&each| each == shading)
                {
                    uncovered[end] &= !span;
                    end += 1;
                }
                emit([u, v], [width, end - v], shading);
            }
        }
    }
}

/// Scratch space of about 30 kB, for one thread. No call affects the result of a later one.
#[derive(Default)]
pub struct Mesher {
    solids: Solids,
    faces: Faces,
}

impl Mesher {
    /// Replaces `out` with quads that cover, once each, the faces of the middle chunk that touch air.
    /// It allocates only to grow `out`.
    pub fn mesh(&mut self, around: &Around, out: &mut Vec<Quad>) {
        out.clear();
        let Some(chunk) = around[OWN] else { return };
        self.solids.fill(around);
        for face in 0..6 {
            let axis = face / 2;
            let is_positive = face % 2;
            let layers = &self.solids.0[axis];
            let [along, across] = PLANES[axis];
            for depth in 0..SIDE {
                self.faces.find(&layers[depth + 1], &layers[depth + 2 * is_positive], |u, v| {
                    chunk[depth * STRIDES[axis] + u * STRIDES[along] + v * STRIDES[across]]
                });
                self.faces.merge(|[u, v], size, [kind, occlusion]| {
                    let mut voxel = [depth as u8; 3];
                    voxel[along] = u as u8;
                    voxel[across] = v as u8;
                    let size = size.map(|length| length as u8);
                    out.push(Quad { voxel, size, face: face as u8, kind, occlusion });
                });
            }
        }
    }
}
