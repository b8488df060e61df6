//! The ground of one cell. X and Z run from 0 to 1 across it, so that neighbours, which lie whole
//! numbers apart, work out the very same floats for the vertices that they share.

pub mod samples;

use std::hash::BuildHasher;

use glam::{Vec2, Vec3, Vec4};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use crate::{
    bytes::Bytes,
    error::{Result, ensure},
    fallible::try_to_vec,
};

/// The most samples along each side of a cell.
pub const MAX_SAMPLES: u32 = 2049;
/// The quads along each side of a patch, which is culled and uploaded by itself.
const PATCH_QUADS: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Vertex {
    pub position: Vec3,
    /// Scaled to a Y of 1, so that normals can be averaged as slopes.
    pub normal: Vec3,
    /// The weights of the layers.
    pub splat: [u8; 4],
}

impl Vertex {
    pub fn mix(parts: impl Iterator<Item = (Self, f32)>) -> Self {
        let mut position = Vec3::ZERO;
        let mut normal = Vec3::ZERO;
        let mut splat = Vec4::ZERO;
        for (part, weight) in parts {
            position += part.position * weight;
            normal += part.normal * weight;
            splat += Vec4::from(part.splat.map(f32::from)) * weight;
        }
        Self { position, normal, splat: splat.to_array().map(|weight| (weight + 0.5) as u8) }
    }
}

/// Triangles that face up.
#[derive(Clone, Default, PartialEq)]
pub struct TerrainMesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
}

impl TerrainMesh {
    pub fn triangles(&self) -> impl Iterator<Item = [Vertex; 3]> {
        self.indices.as_chunks().0.iter().map(|each| each.map(|at| self.vertices[at as usize]))
    }

    pub fn hash_of_vertices(&self) -> u64 {
        FxBuildHasher.hash_one(bytemuck::cast_slice::<_, u8>(&self.vertices))
    }

    pub fn bounds(&self) -> [Vec3; 2] {
        let widen =
            |[low, high]: [Vec3; 2], at: &Vertex| [low.min(at.position), high.max(at.position)];
        self.vertices.iter().fold([Vec3::MAX, Vec3::MIN], widen)
    }
}

/// Samples from border to border, row by row from the north-west corner.
#[derive(Clone, Serialize, Deserialize)]
pub struct Heights {
    size: (u32, u32),
    /// A float for each sample.
    values: Bytes,
    /// Four bytes for each sample, or none at all.
    splat: Bytes,
}

/// The value at `at`, from 0 to 1, of a grid of `size` whose first and last samples lie on the ends.
fn bilinear<T>(size: (u32, u32), at: Vec2, get: impl Fn(u32, u32) -> T) -> T
where
    T: std::ops::Mul<f32, Output = T> + std::ops::Add<Output = T>,
{
    let split = |at: f32, count: u32| {
        let at = at * (count - 1) as f32;
        (at as u32, (at as u32 + 1).min(count - 1), at.fract())
    };
    let (left, right, x) = split(at.x, size.0);
    let (top, bottom, y) = split(at.y, size.1);
    let row = |row: u32| get(left, row) * (1.0 - x) + get(right, row) * x;
    row(top) * (1.0 - y) + row(bottom) * y
}

impl Heights {
    /// `values` are a picture of `size`, of which about one in 2 to the power of `thinning` is taken
    /// each way. `splat` is RGBA, of any size. Neither is empty.
    pub fn new(
        size: (u32, u32),
        values: &[f32],
        thinning: u8,
        splat: Option<((u32, u32), &[u8])>,
    ) -> Result<Self> {
        // The rim needs a sample inside the borders.
        let thin = |count: u32| ((count - 1).div_ceil(1 << thinning) + 1).max(3);
        let kept = (thin(size.0), thin(size.1));
        let places = || {
            let last = Vec2::new((kept.0 - 1) as f32, (kept.1 - 1) as f32);
            (0..kept.1)
                .flat_map(move |y| (0..kept.0).map(move |x| Vec2::new(x as f32, y as f32) / last))
        };
        let kept_bytes = 4 * kept.0 as usize * kept.1 as usize;
        let mut kept_values = Vec::new();
        if kept == size {
            kept_values = try_to_vec(bytemuck::cast_slice(values))?;
        } else {
            let height = |at: Vec2| bilinear(size, at, |x, y| values[(y * size.0 + x) as usize]);
            kept_values.try_reserve_exact(kept_bytes)?;
            kept_values.extend(places().flat_map(|at| height(at).to_le_bytes()));
        }
        let mut kept_splat = Vec::new();
        if let Some((size, pixels)) = splat {
            let weights = |x: u32, y: u32| {
                let [r, g, b, a] = pixels.as_chunks().0[(y * size.0 + x) as usize].map(f32::from);
                // Alpha is limited so that a picture without it gives the last layer what the others leave.
                Vec4::new(r, g, b, a.min(255.0 - r - g - b).max(0.0))
            };
            kept_splat.try_reserve_exact(kept_bytes)?;
            kept_splat.extend(places().flat_map(|at| {
                bilinear(size, at, weights).to_array().map(|weight| (weight + 0.5) as u8)
            }));
        }
        let heights = Self { size: kept, values: kept_values.into(), splat: kept_splat.into() };
        heights.check()?;
        Ok(heights)
    }

    pub fn check(&self) -> Result<()> {
        let (width, height) = self.size;
        let sides = 3..=MAX_SAMPLES;
        let bytes = width as usize * height as usize * 4;
        ensure!(
            sides.contains(&width)
                && sides.contains(&height)
                && self.values.len() == bytes
                && [0, bytes].contains(&self.splat.len()),
            InvalidValue,
            "the heights are not {width}x{height} whole samples"
        );
        for (at, value) in
            (0..).zip(self.values.as_chunks().0.iter().copied().map(f32::from_le_bytes))
        {
            ensure!(
                value.abs() < 1e30,
                InvalidValue,
                "the height at {},{} is {value}",
                at % width,
                at / width
            );
        }
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.values.len() + self.splat.len()
    }

    /// An upper bound on the rim's size. It has two lines along each border, and a triangle for each of their samples.
    pub fn most_rim_bytes(&self, vertex_bytes: usize) -> usize {
        4 * (self.size.0 + self.size.1) as usize * (vertex_bytes + size_of::<[u32; 3]>())
    }

    /// The number of quads along X and along Z.
    pub fn quads(&self) -> [u32; 2] {
        [self.size.0 - 1, self.size.1 - 1]
    }

    /// The least and the greatest height.
    pub fn range(&self) -> [f32; 2] {
        let heights = self.values.as_chunks().0.iter().copied().map(f32::from_le_bytes);
        heights
            .fold([f32::MAX, f32::MIN], |[low, high], height| [low.min(height), high.max(height)])
    }

    /// The vertex at a sample. On a border, its slope comes from this cell's samples only.
    pub fn vertex(&self, at: [u32; 2]) -> Vertex {
        self.vertex_of_every(1, at)
    }

    /// Like [`Heights::vertex`], with the slopes that it would have if only every other sample were there.
    pub fn coarse_vertex(&self, at: [u32; 2]) -> Vertex {
        self.vertex_of_every(2, at)
    }

    /// The slopes are those to the samples that lie `stride` away.
    fn vertex_of_every(&self, stride: u32, [x, z]: [u32; 2]) -> Vertex {
        let [columns, rows] = self.quads();
        let index = |x: u32, z: u32| (z * self.size.0 + x) as usize;
        let height = |x: u32, z: u32| f32::from_le_bytes(self.values.as_chunks().0[index(x, z)]);
        let west = x.saturating_sub(stride);
        let east = (x + stride).min(columns);
        let north = z.saturating_sub(stride);
        let south = (z + stride).min(rows);
        Vertex {
            position: Vec3::new(x as f32 / columns as f32, height(x, z), z as f32 / rows as f32),
            normal: Vec3::new(
                (height(west, z) - height(east, z)) * columns as f32 / (east - west) as f32,
                1.0,
                (height(x, north) - height(x, south)) * rows as f32 / (south - north) as f32,
            ),
            splat: self.splat.as_chunks().0.get(index(x, z)).copied().unwrap_or_default(),
        }
    }

    /// The two triangles of a quad that is not on a border.
    pub fn quad_triangles(&self, [x, z]: [u32; 2]) -> [[Vertex; 3]; 2] {
        let [a, b, c, d] =
            [[x, z], [x, z + 1], [x + 1, z], [x + 1, z + 1]].map(|at| self.vertex(at));
        [[a, b, c], [c, b, d]]
    }

    /// The quads from one sample up to another.
    fn mesh(&self, from: [u32; 2], to: [u32; 2]) -> TerrainMesh {
        let row = to[0] - from[0] + 1;
        let corners = (0..to[1] - from[1]).flat_map(|z| (0..row - 1).map(move |x| z * row + x));
        TerrainMesh {
            vertices: (from[1]..=to[1])
                .flat_map(|z| (from[0]..=to[0]).map(move |x| self.vertex([x, z])))
                .collect(),
            indices: corners
                .flat_map(|at| [at, at + row, at + 1, at + 1, at + row, at + row + 1])
                .collect(),
        }
    }

    /// All but the quads along the borders, which depend on the neighbours and are the rim's.
    pub fn patches(&self) -> impl Iterator<Item = TerrainMesh> {
        let [columns, rows] = self.quads().map(|quads| {
            (1..quads - 1)
                .step_by(PATCH_QUADS as usize)
                .map(move |from| (from, (from + PATCH_QUADS).min(quads - 1)))
        });
        rows.flat_map(move |z| columns.clone().map(move |x| self.mesh([x.0, z.0], [x.1, z.1])))
    }

    /// The ground at a point of the cell, interpolated in the triangle that is drawn there, unmorphed.
    pub fn ground(&self, rim: &TerrainMesh, at: Vec2) -> Vertex {
        let [columns, rows] = self.quads();
        let (x, z) = ((at.x * columns as f32) as u32, (at.y * rows as f32) as u32);
        let is_inner = (1..columns - 1).contains(&x) && (1..rows - 1).contains(&z);
        let quad = is_inner.then(|| self.mesh([x, z], [x + 1, z + 1]));
        let weighed = quad.as_ref().unwrap_or(rim).triangles().map(|corners| {
            let [a, b, c] = corners.map(|each| Vec2::new(each.position.x, each.position.z) - at);
            let weights = Vec3::new(b.perp_dot(c), c.perp_dot(a), a.perp_dot(b));
            (corners, weights / weights.element_sum())
        });
        // Take the triangle that the point is deepest in, since rounding may leave it outside them all.
        let best = weighed.max_by(|a, b| a.1.min_element().total_cmp(&b.1.min_element()));
        match best {
            Some((corners, weights)) => Vertex::mix(corners.into_iter().zip(weights.to_array())),
            None => self.vertex([x.min(columns), z.min(rows)]),
        }
    }
}
