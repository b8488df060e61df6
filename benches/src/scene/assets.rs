//! The scene's meshes and materials.

use std::f32::consts::TAU;

use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4, vec3};

use crate::fireballs::random;

pub const MESHES: usize = 200;
pub const MATERIALS: usize = 50;

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Vertex {
    position: [f32; 3],
    normal: [f32; 3],
    texcoord: [f32; 2],
}

pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u16>,
}

/// A crystal of 12 to 28 triangles: two rings of corners between two tips. No two are alike, and
/// each just fits the sphere of radius 1.
pub fn mesh(number: usize) -> Mesh {
    let sides = 3 + (number % 5) as u16;
    let shape = random(1 << 40 | number as u64);
    let mut corners = Vec::new();
    for (radius, height) in
        [(0.6 + 0.3 * shape.x, -0.3), (0.5 + 0.3 * shape.y, 0.2 + 0.3 * shape.z)]
    {
        corners.extend((0..sides).map(|side| {
            let (sin, cos) = (TAU * f32::from(side) / f32::from(sides)).sin_cos();
            vec3(radius * cos, height, -radius * sin)
        }));
    }
    corners.extend([Vec3::NEG_Y, Vec3::Y]);
    let vertex = |corner: Vec3| Vertex {
        position: corner.into(),
        normal: corner.normalize().into(),
        texcoord: [corner.x, corner.z].map(|along| 0.5 + 0.5 * along),
    };
    let triangles = |side: u16| {
        let next = (side + 1) % sides;
        let [bottom, top] = [2 * sides, 2 * sides + 1];
        [
            [bottom, next, side],
            [side, next, sides + next],
            [side, sides + next, sides + side],
            [sides + side, sides + next, top],
        ]
    };
    Mesh {
        vertices: corners.into_iter().map(vertex).collect(),
        indices: (0..sides).flat_map(triangles).flatten().collect(),
    }
}

/// A material's texture, of 2×2.
pub fn texels(material: usize) -> [[u8; 4]; 4] {
    std::array::from_fn(|texel| {
        let seed = 2 << 40 | (material * 4 + texel) as u64;
        (bright_color(seed) * 255.0).to_array().map(|channel| channel as u8)
    })
}

/// Each material's vec4.
pub fn colors() -> [Vec4; MATERIALS] {
    std::array::from_fn(|material| bright_color(3 << 40 | material as u64))
}

/// Bright enough that a product of three, in shadow, still tells one from another.
pub fn bright_color(seed: u64) -> Vec4 {
    (0.5 + 0.5 * random(seed)).extend(1.0)
}
