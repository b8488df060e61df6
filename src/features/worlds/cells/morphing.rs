//! The shape that a cell's terrain morphs toward: the one that it has in the far cell that holds it, which has
//! only every other sample.
//!
//! That shape depends on the neighbours up to one sample in from a border. So where terrain morphs, the rim is drawn one
//! quad wider, and the patches one narrower.

use rustc_hash::FxHashMap;

use super::{Heights, TerrainMesh, Vertex};

type Sample = [u32; 2];

/// The sample that is nearest to a vertex.
pub fn sample_of(vertex: &Vertex, [columns, rows]: [u32; 2]) -> Sample {
    [vertex.position.x * columns as f32, vertex.position.z * rows as f32]
        .map(|at| at.round() as u32)
}

fn indices_by_sample(mesh: &TerrainMesh, quads: [u32; 2]) -> FxHashMap<Sample, u32> {
    mesh.vertices.iter().map(|vertex| sample_of(vertex, quads)).zip(0..).collect()
}

/// The corners of the triangles of the quads that lie `depth` in from a border.
fn ring([columns, rows]: [u32; 2], depth: u32) -> impl Iterator<Item = Sample> {
    let across = move |z: u32| {
        let is_whole_row = z == depth || z == rows - 1 - depth;
        let stride = if is_whole_row { 1 } else { columns.saturating_sub(1 + 2 * depth).max(1) };
        (depth..columns - depth).step_by(stride as usize).map(move |x| [x, z])
    };
    let quads = (depth..rows - depth).flat_map(across);
    quads
        .flat_map(|[x, z]| [[x, z], [x, z + 1], [x + 1, z], [x + 1, z], [x, z + 1], [x + 1, z + 1]])
}

/// Splits a rim's quads along the same diagonal as the inner ones, unless a coarser neighbour has thinned a border.
/// Then each triangle lies within one of the far cell's, and can morph into exactly that shape.
pub fn cut_evenly(rim: &mut TerrainMesh, quads: [u32; 2]) {
    let indices = indices_by_sample(rim, quads);
    if let Some(even) = ring(quads, 0).map(|corner| indices.get(&corner).copied()).collect() {
        rim.indices = even;
    }
}

/// Adds the outermost quads of the patches to a rim.
pub fn widened(rim: &TerrainMesh, heights: &Heights) -> TerrainMesh {
    let mut wide = rim.clone();
    let mut indices = indices_by_sample(rim, heights.quads());
    for corner in ring(heights.quads(), 1) {
        let index = indices.entry(corner).or_insert_with(|| {
            wide.vertices.push(heights.vertex(corner));
            wide.vertices.len() as u32 - 1
        });
        wide.indices.push(*index);
    }
    wide
}

/// Takes from a patch what [`widened`] adds to the rim.
pub fn narrowed(patch: &TerrainMesh, quads: [u32; 2]) -> TerrainMesh {
    let is_inner = |&index: &u32| {
        let sample = sample_of(&patch.vertices[index as usize], quads);
        (0..2).all(|axis| (2..quads[axis] - 1).contains(&sample[axis]))
    };
    let inner =
        patch.indices.as_chunks::<3>().0.iter().filter(|corners| corners.iter().all(is_inner));
    let mut indices: Vec<u32> = inner.flatten().copied().collect();
    // A mesh with no indices would draw its vertices.
    indices.resize(indices.len().max(3), 0);
    TerrainMesh { vertices: patch.vertices.clone(), indices }
}

/// The ground at each sample, as it would be if only every other sample were there.
pub struct CoarseShape<'a> {
    heights: &'a Heights,
    borders: FxHashMap<Sample, Vertex>,
}

impl<'a> CoarseShape<'a> {
    /// `rim` must be built from [`Heights::coarse_vertex`]. Without it, the shape is right only in a
    /// [`narrowed`] patch.
    pub fn new(heights: &'a Heights, rim: Option<&TerrainMesh>) -> Self {
        let vertices = rim.into_iter().flat_map(|rim| &rim.vertices);
        Self {
            heights,
            borders: vertices.map(|vertex| (sample_of(vertex, heights.quads()), *vertex)).collect(),
        }
    }

    /// The coarse ground at a sample. Also gives the distance along X and Z, in samples, to either end of the coarse
    /// edge that the sample lies on.
    pub fn at(&self, [x, z]: Sample) -> (Vertex, [u32; 2]) {
        let quads = self.heights.quads();
        let [across, down] =
            [(x, quads[0]), (z, quads[1])].map(|(at, last)| if at < last { at % 2 } else { 0 });
        let kept = |sample: Sample| {
            self.borders.get(&sample).copied().unwrap_or_else(|| self.heights.coarse_vertex(sample))
        };
        // The quads are cut from north-east to south-west.
        let ends = [[x + across, z - down], [x - across, z + down]].map(|end| (kept(end), 0.5));
        (Vertex::mix(ends.into_iter()), [across, down])
    }
}
