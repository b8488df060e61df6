//! Makes the meshes that terrain is drawn from.
//!
//! On a plane with no far cells, those are the vertices of [`TerrainMesh`] as they are. Otherwise each is *baked*:
//! on a sphere it is bent, and with far cells it also has the shape that the next level has there, to morph into.

use std::sync::Arc;

use glam::{DVec3, Vec3};

use super::{
    cells::{
        Heights, TerrainMesh, Vertex,
        morphing::{CoarseShape, narrowed, sample_of, widened},
    },
    site::{Bend, Site, in_cell},
};
use crate::{
    error::Result,
    fallible::try_with_capacity,
    resources::{Attribute, AttributeFormat, EMPTY_BOUNDS, MeshData, VertexLayout},
};

/// On a sphere, positions are whole multiples of this part of a cell's unit. So a float holds them exactly up to
/// eight units from their anchor, and neighbours work out the very same floats for the vertices that they share.
const QUANTUM: f64 = 1.0 / (1 << 21) as f64;
/// Textures repeat over no more than so many cells of a far cell, which keeps their coordinates small.
const MOST_TEXTURED_CELLS: f32 = 256.0;

const PLAIN: [(&str, AttributeFormat); 3] = [
    ("a_position", AttributeFormat::Float3),
    ("a_normal", AttributeFormat::Float3),
    ("a_color", AttributeFormat::Unorm8x4),
];

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Baked {
    position: Vec3,
    normal: Vec3,
    splat: [u8; 4],
    /// The place among the textures, the height and the slope.
    ground: [f32; 4],
    east: [i8; 4],
}

/// The most bytes of one vertex.
pub fn vertex_bytes(site: &Site) -> usize {
    match (site.space.far_levels, site.bend) {
        (0, None) => size_of::<Vertex>(),
        (0, Some(_)) => size_of::<Baked>(),
        _ => 2 * size_of::<Baked>(),
    }
}

/// A wall that hangs from a cell's borders, and closes the gap to a neighbour of another level.
#[derive(Clone, Copy)]
struct Skirt {
    /// The first of the vertices along its foot.
    first: usize,
    depth: f32,
}

/// A mesh with the box around it.
pub type Built = (MeshData, [Vec3; 2]);

impl Site {
    /// `chord` is the way, in cells, from the vertex to each end of the straight edge that it lies on.
    /// `drop` lowers it, and leaves its colour as it was.
    fn bake(&self, vertex: &Vertex, chord: [f64; 2], drop: f32) -> Baked {
        let span = (1 << self.space.level) as f32;
        let Vec3 { x, y: height, z } = vertex.position;
        let textured = span.min(MOST_TEXTURED_CELLS);
        let ground = |slope: f32| [x * textured, z * textured, height, slope];
        let Some(bend @ Bend { sphere, anchor, unit, .. }) = self.bend else {
            return Baked {
                position: Vec3::new(x * span, height - drop, z * span),
                normal: (vertex.normal / span).with_y(1.0),
                splat: vertex.splat,
                ground: ground(vertex.normal.with_y(0.0).length() / self.space.cell_size),
                east: [127, 0, 0, 0],
            };
        };
        let point = sphere.point(self.cell, in_cell(vertex));
        let lean = bend.lean(&point, vertex);
        let angle = (point.tangents[0] * chord[0] - point.tangents[1] * chord[1]).length()
            / sphere.radius();
        let position = point.up * (sphere.radius() + f64::from(height - drop)) * angle.cos();
        let quantum = unit * QUANTUM;
        let DVec3 { x: east_x, y: east_y, z: east_z } = sphere.face_across(self.cell) * 127.0;
        Baked {
            position: ((position / quantum).round() * quantum - anchor).as_vec3(),
            normal: (point.up + lean).normalize().as_vec3(),
            splat: vertex.splat,
            ground: ground(lean.length() as f32),
            east: [east_x as i8, east_y as i8, east_z as i8, 0],
        }
    }

    /// `coarse` is the shape to morph into, in a world with far cells.
    fn build(
        &self,
        mesh: &TerrainMesh,
        heights: &Heights,
        skirt: Option<Skirt>,
        coarse: Option<CoarseShape<'_>>,
    ) -> Result<Built> {
        let has_far_cells = coarse.is_some();
        if !has_far_cells && self.bend.is_none() {
            return Ok((MeshData::of(&PLAIN, &mesh.vertices, &mesh.indices)?, mesh.bounds()));
        }
        let quads = heights.quads();
        let mut baked = try_with_capacity(mesh.vertices.len() * (1 + usize::from(has_far_cells)))?;
        for (index, vertex) in mesh.vertices.iter().enumerate() {
            let drop = skirt.filter(|skirt| index >= skirt.first).map_or(0.0, |skirt| skirt.depth);
            baked.push(self.bake(vertex, [0.0; 2], drop));
            if let Some(coarse) = &coarse {
                let (shape, steps) = coarse.at(sample_of(vertex, quads));
                let position = vertex.position.with_y(shape.position.y);
                let chord = [0, 1].map(|axis| f64::from(steps[axis]) / f64::from(quads[axis]));
                baked.push(self.bake(&Vertex { position, ..shape }, chord, drop));
            }
        }
        let widen =
            |[low, high]: [Vec3; 2], at: &Baked| [low.min(at.position), high.max(at.position)];
        let bounds = baked.iter().fold(EMPTY_BOUNDS, widen);
        let data = match has_far_cells {
            true => {
                MeshData::of::<[Baked; 2]>(&PLAIN, bytemuck::cast_slice(&baked), &mesh.indices)?
            }
            false => MeshData::of(&PLAIN, &baked, &mesh.indices)?,
        };
        Ok((MeshData { layout: Arc::new(baked_layout(data.layout.stride)?), ..data }, bounds))
    }

    pub fn patch_mesh(&self, patch: &TerrainMesh, heights: &Heights) -> Result<Built> {
        if self.space.far_levels == 0 {
            return self.build(patch, heights, None, None);
        }
        self.build(
            &narrowed(patch, heights.quads()),
            heights,
            None,
            Some(CoarseShape::new(heights, None)),
        )
    }

    /// `coarse` is the same rim of the coarse samples, in a world with far cells.
    pub fn rim_mesh(
        &self,
        rim: &TerrainMesh,
        coarse: Option<TerrainMesh>,
        heights: &Heights,
    ) -> Result<Built> {
        let Some(coarse) = coarse else { return self.build(rim, heights, None, None) };
        let rim = widened(rim, heights);
        let [low, high] = heights.range();
        let skirt = Skirt {
            first: rim.vertices.len(),
            depth: (high - low) / 4.0 + self.space.cell_size / 16.0,
        };

        self.build(
            &with_skirt(rim),
            heights,
            Some(skirt),
            Some(CoarseShape::new(heights, Some(&coarse))),
        )
    }
}

/// A vertex that has no coarse shape is its own.
fn baked_layout(stride: u32) -> Result<VertexLayout> {
    use std::mem::offset_of;

    let coarse = stride as usize - size_of::<Baked>();
    let attributes = [
        ("a_position", AttributeFormat::Float3, offset_of!(Baked, position)),
        ("a_normal", AttributeFormat::Float3, offset_of!(Baked, normal)),
        ("a_color", AttributeFormat::Unorm8x4, offset_of!(Baked, splat)),
        ("a_ground", AttributeFormat::Float4, offset_of!(Baked, ground)),
        ("a_east", AttributeFormat::Snorm8x4, offset_of!(Baked, east)),
        ("a_coarse_position", AttributeFormat::Float3, coarse + offset_of!(Baked, position)),
        ("a_coarse_normal", AttributeFormat::Float3, coarse + offset_of!(Baked, normal)),
        ("a_coarse_color", AttributeFormat::Unorm8x4, coarse + offset_of!(Baked, splat)),
        ("a_coarse_ground", AttributeFormat::Float4, coarse + offset_of!(Baked, ground)),
    ];
    let attributes = attributes.map(|(name, format, offset)| Attribute {
        name: name.into(),
        format,
        offset: offset as u32,
    });
    VertexLayout::new(stride, attributes.into())
}

/// Adds the triangles of a [`Skirt`]. Its own vertices are copies of those on the borders, and come last.
fn with_skirt(mut rim: TerrainMesh) -> TerrainMesh {
    let mut lowered = vec![None; rim.vertices.len()];
    for first in (0..rim.indices.len()).step_by(3) {
        for corner in 0..3 {
            let edge = [corner, (corner + 1) % 3].map(|corner| rim.indices[first + corner]);
            let [from, to] = edge.map(|index| in_cell(&rim.vertices[index as usize]));
            if !(0..2).any(|axis| from[axis] == to[axis] && from[axis].fract() == 0.0) {
                continue;
            }
            let [below_from, below_to] = edge.map(|index| {
                *lowered[index as usize].get_or_insert_with(|| {
                    rim.vertices.push(rim.vertices[index as usize]);
                    rim.vertices.len() as u32 - 1
                })
            });
            rim.indices.extend([edge[1], edge[0], below_from, edge[1], below_from, below_to]);
        }
    }
    rim
}
