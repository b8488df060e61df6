//! The scene that every contender draws: small cubes that tumble round a ring.

use std::f32::consts::TAU;

use anyhow::{Result, ensure};
use glam::{
    Mat4, Quat, Vec3,
    camera::rh::{proj::directx, view::look_at_mat4},
};

use crate::{picture, race::Subject};

pub const COUNT: usize = 60_000;
/// The target's width and height.
pub const SIZE: usize = 64;

pub const MESHES: usize = 64;
pub const MATERIALS: usize = 16;
/// For [`Case::TextureEach`]. bgfx can have only 4,096 textures.
pub const TEXTURES: usize = 2_000;

/// How the cubes are recorded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Case {
    /// One mesh, and a call for each cube.
    Each,
    /// The same, with each cube's matrix set between a push and a pop.
    PushPop,
    /// The same in one call.
    Bulk,
    /// Each cube has any mesh and any material, which is a texture and a colour in a uniform.
    Mixed,
    /// Each cube has a colour of its own in a uniform.
    ColorEach,
    /// Each cube has the next texture, and they are drawn in that order, so no two can be merged.
    TextureEach,
}

impl Case {
    pub fn has_materials(self) -> bool {
        matches!(self, Self::Mixed | Self::ColorEach)
    }

    /// The one texel of each texture.
    pub fn texels(self) -> impl Iterator<Item = [u8; 4]> {
        (0..if self == Self::TextureEach { TEXTURES } else { MATERIALS }).map(texel)
    }
}

/// A cube's mesh and material, in no order.
pub fn look(index: usize) -> (usize, usize) {
    let once = (index as u32).wrapping_mul(0x9E37_79B9);
    let mixed = ((once ^ once >> 15).wrapping_mul(0x85EB_CA6B) >> 16) as usize;
    (mixed % MESHES, mixed / MESHES % MATERIALS)
}

/// No two are equal.
pub fn color(number: usize) -> [f32; 4] {
    [1.0 - (number % 16) as f32 / 32.0, 1.0 - number as f32 / 16384.0, 1.0, 1.0]
}

pub fn texel(number: usize) -> [u8; 4] {
    [255 - 2 * (number / 16) as u8, 255, 255 - 12 * (number % 16) as u8, 255]
}

/// Mesh 0 is a cube, and the others grow flatter.
pub fn vertices(mesh: usize) -> [[f32; 3]; 8] {
    CORNERS.map(|[x, y, z]| [x, y * (1.0 - mesh as f32 / 128.0), z])
}

const CORNERS: [[f32; 3]; 8] = [
    [-1.0, -1.0, -1.0],
    [1.0, -1.0, -1.0],
    [-1.0, 1.0, -1.0],
    [1.0, 1.0, -1.0],
    [-1.0, -1.0, 1.0],
    [1.0, -1.0, 1.0],
    [-1.0, 1.0, 1.0],
    [1.0, 1.0, 1.0],
];
pub const INDICES: [u16; 36] = [
    0, 2, 1, 1, 2, 3, 4, 5, 6, 5, 7, 6, 0, 4, 2, 2, 4, 6, 1, 3, 5, 3, 7, 5, 0, 1, 4, 1, 5, 4, 2, 6,
    3, 3, 6, 7,
];

pub fn view() -> Mat4 {
    look_at_mat4(Vec3::new(0.3, 1.2, 3.0), Vec3::new(0.1, 0.15, 0.0), Vec3::Y)
}

/// Its depth runs from 0 to 1.
pub fn projection() -> Mat4 {
    directx::perspective(0.9, 1.0, 1.0, 10.0)
}

/// Every cube's transform at one moment.
pub fn pose(count: usize, time: f32) -> Vec<Mat4> {
    let cube = |index: usize| {
        let along = index as f32 / count as f32;
        let around = along * TAU * 0.85 + time;
        let across = index as f32 * 2.4 + time;
        let radius = 0.9 + (0.1 + 0.2 * along) * across.cos();
        let place = Vec3::new(radius * around.cos(), radius * around.sin(), 0.3 * across.sin());
        Mat4::from_scale_rotation_translation(
            Vec3::splat(0.006),
            Quat::from_rotation_y(across),
            place,
        )
    };
    (0..count).map(cube).collect()
}

impl Subject for Case {
    type Pose = [Mat4];

    fn start(&self, count: usize, round: usize) -> Box<[Mat4]> {
        pose(count, round as f32 * 0.4).into()
    }

    /// The ring turns a little.
    fn advance(&self, pose: &mut [Mat4]) {
        let turn = Mat4::from_rotation_z(0.1);
        pose.iter_mut().for_each(|cube| *cube = turn * *cube);
    }

    fn check(&self, picture: &[u8]) -> Result<()> {
        let count = picture::covered(picture);
        ensure!(
            (SIZE * SIZE / 20..SIZE * SIZE / 2).contains(&count),
            "the cubes cover {count} pixels, which is not the ring"
        );
        if matches!(self, Self::ColorEach | Self::TextureEach) {
            let colors = picture::distinct_colors(picture);
            ensure!(colors * 2 > count, "{count} pixels have only {colors} colours");
        }
        Ok(())
    }
}
