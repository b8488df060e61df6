//! The scene that every contender draws: crystals over a square field, under a light and a camera
//! that each see a quarter of them.

use std::f32::consts::TAU;

use anyhow::{Result, ensure};
use glam::{
    Mat4, Quat, Vec3, Vec4,
    camera::rh::{proj::directx, view::look_at_mat4},
    vec3,
};

use super::assets::{self, MATERIALS, MESHES};
use crate::{fireballs::random, picture, race::Subject};

/// The width and height of the main pass's target, and of the light's depth map.
pub const SIZE: usize = 256;
const SIDE: f32 = 100.0;

/// What a game would keep for drawing an object, beside its transform.
pub struct Object {
    pub tint: Vec4,
    pub mesh: u16,
    pub material: u16,
    /// Its scale, and so the radius of its bounding sphere.
    pub radius: f32,
}

#[derive(Clone, Copy)]
pub struct Camera {
    pub view: Mat4,
    /// Its depth runs from 0 to 1.
    pub projection: Mat4,
}

impl Camera {
    pub fn to_clip(self) -> Mat4 {
        self.projection * self.view
    }
}

pub struct Pose {
    time: f32,
    pub light: Camera,
    pub camera: Camera,
    /// One for each object.
    pub transforms: Vec<Mat4>,
}

pub struct Field {
    /// In no order of place, mesh or material.
    pub objects: Vec<Object>,
    /// The objects keep their transforms, and only the light and the camera move.
    pub is_still: bool,
    /// The usual distance between neighbours.
    spacing: f32,
}

impl Field {
    pub fn moving(count: usize) -> Self {
        let spacing = SIDE / (count as f32).sqrt();
        let object = |index: u64| {
            let choice = random(4 << 40 | index);
            Object {
                tint: assets::bright_color(5 << 40 | index),
                mesh: (choice.x * MESHES as f32) as u16,
                material: (choice.y * MATERIALS as f32) as u16,
                radius: (0.4 + 0.4 * choice.z) * spacing,
            }
        };
        Self { objects: (0..count as u64).map(object).collect(), is_still: false, spacing }
    }

    pub fn still(count: usize) -> Self {
        Self { is_still: true, ..Self::moving(count) }
    }

    /// Each object tumbles round a small circle of its own.
    pub fn transforms(&self, time: f32) -> impl Iterator<Item = Mat4> {
        let time = if self.is_still { 0.0 } else { time };
        (0..).zip(&self.objects).map(move |(index, object): (u64, _)| {
            let home = (random(6 << 40 | index) - 0.5) * vec3(SIDE, 4.0 * self.spacing, SIDE);
            let motion = random(7 << 40 | index);
            let turn = Quat::from_rotation_y(motion.x * TAU + (0.5 + motion.y) * time);
            Mat4::from_scale_rotation_translation(
                Vec3::splat(object.radius),
                turn * Quat::from_rotation_x(motion.z * TAU + time),
                home + turn * Vec3::X * self.spacing,
            )
        })
    }
}

/// The light and the camera, which follow a point round the middle of the field.
fn cameras(time: f32) -> (Camera, Camera) {
    let (sin, cos) = (0.3 * time).sin_cos();
    let outward = vec3(cos, 0.0, sin);
    let focus = 12.0 * outward;
    let light = Camera {
        view: look_at_mat4(focus + vec3(20.0, 50.0, 15.0), focus, Vec3::Y),
        projection: directx::orthographic(-23.2, 23.2, -23.2, 23.2, 20.0, 90.0),
    };
    let camera = Camera {
        view: look_at_mat4(focus + 20.2 * outward + 40.4 * Vec3::Y, focus, Vec3::Y),
        projection: directx::perspective(0.9, 1.0, 10.0, 100.0),
    };
    (light, camera)
}

impl Subject for Field {
    type Pose = Pose;

    fn start(&self, _count: usize, round: usize) -> Box<Pose> {
        let time = round as f32;
        let (light, camera) = cameras(time);
        Box::new(Pose { time, light, camera, transforms: self.transforms(time).collect() })
    }

    fn advance(&self, pose: &mut Pose) {
        pose.time += 0.1;
        (pose.light, pose.camera) = cameras(pose.time);
        if !self.is_still {
            pose.transforms.clear();
            pose.transforms.extend(self.transforms(pose.time));
        }
    }

    fn check(&self, picture: &[u8]) -> Result<()> {
        let count = picture::covered(picture);
        ensure!(count > SIZE * SIZE / 4, "the objects cover only {count} pixels");
        let colors = picture::distinct_colors(picture);
        ensure!(colors * 4 > count, "{count} pixels have only {colors} colours");
        // The shaders give a pixel in shadow half the alpha.
        let shadowed = picture.chunks(4).filter(|pixel| (1..255).contains(&pixel[3])).count();
        ensure!(
            (count / 10..count * 9 / 10).contains(&shadowed),
            "{shadowed} of {count} pixels are in shadow"
        );
        Ok(())
    }
}
