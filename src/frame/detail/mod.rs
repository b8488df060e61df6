//! Chooses each instance's level of detail by its size on screen. `docs/detail.md` is the manual.
//!
//! The size goes by the distance from the camera and not by the depth, so turning the camera changes nothing. A
//! shadow map is drawn with the choices of the camera that sees it, so that no surface shades itself.

mod assemblies;
mod choice;
mod jobs;
mod sets;

use glam::{Affine3A, Mat4, Vec3A};

pub use self::{
    assemblies::{Copies, Gauged},
    choice::{Choice, Chooser},
};
use super::{State, batcher::Batcher, camera};
use crate::{
    abi,
    resources::{CenteredBox, CoarseForm, Geometry},
};

/// A level of detail fits in so many bits.
pub const LEVEL_BITS: u32 = 4;
/// In place of a level of detail: it is too large on screen to be drawn, or too small.
const TOO_LARGE: u8 = 14;
const TOO_SMALL: u8 = 15;
const _: () = assert!(abi::MAX_DETAIL_LEVELS < TOO_LARGE as u32);
/// The size of what the camera is inside of, and of what is not finite.
const GREATEST_SIZE: f32 = 1e30;

/// The triangles drawn of meshes with levels of detail, and the instances measured. Shadow maps count too.
#[derive(Clone, Copy, Default)]
pub struct DetailCounts {
    pub triangles: u64,
    pub measured: u64,
}

impl DetailCounts {
    pub(super) fn count_drawn(&mut self, geometry: &Geometry, level: u8, instances: usize) {
        let indices = geometry.elements_at(level).map_or(0, |elements| elements.count);
        self.triangles += u64::from(indices / 3) * instances as u64;
    }
}

/// How much a transform enlarges, along the axis where it does so most.
#[inline(always)]
pub fn scale_of(transform: &Affine3A) -> f32 {
    let axes = &transform.matrix3;
    let squared = axes.x_axis.length_squared().max(axes.y_axis.length_squared());
    squared.max(axes.z_axis.length_squared()).sqrt()
}

#[derive(Clone, Copy)]
pub struct Sphere {
    pub center: Vec3A,
    pub radius: f32,
}

impl Sphere {
    const POINT: Self = Self { center: Vec3A::ZERO, radius: 0.0 };

    pub fn around(bounds: CenteredBox) -> Self {
        Self { center: bounds.center, radius: bounds.half.length() }
    }

    #[inline(always)]
    pub fn transformed(self, transform: &Affine3A) -> Self {
        Self {
            center: transform.transform_point3a(self.center),
            radius: self.radius * scale_of(transform),
        }
    }
}

/// The sizes on screen at which something is drawn in each of its forms.
#[derive(Clone, Copy)]
pub struct Thresholds<'a> {
    pub forms: &'a [CoarseForm],
    /// It is drawn from the first of these sizes up to the second, which is left out.
    pub shown: [f32; 2],
}

impl<'a> Thresholds<'a> {
    pub fn of(geometry: &'a Geometry) -> Self {
        let detail = geometry.detail();
        Self {
            forms: detail.map_or(&[], |detail| &detail.forms),
            shown: [detail.map_or(0.0, |detail| detail.least_size), f32::INFINITY],
        }
    }

    /// The level for a size, or `TOO_SMALL` or `TOO_LARGE`. If two sizes give one step, so do all between them.
    #[inline(always)]
    fn step(&self, size: f32) -> u8 {
        if size < self.shown[0] {
            TOO_SMALL
        } else if size >= self.shown[1] {
            TOO_LARGE
        } else {
            self.forms.iter().filter(|form| size < form.size).count() as u8
        }
    }

    /// `None` if nothing is drawn at this size.
    #[inline(always)]
    pub fn level(&self, size: f32) -> Option<u8> {
        Some(self.step(size)).filter(|&step| step < TOO_LARGE)
    }
}

/// Measures how large things are on screen.
#[derive(Clone, Copy)]
pub struct Gauge {
    /// `None` for a parallel projection.
    eye: Option<Vec3A>,
    /// The pixels that a length of 1 covers, at a distance of 1.
    pixels: f32,
    /// From the space of what is measured to that of `eye`, and how much that enlarges.
    placement: Affine3A,
    scale: f32,
}

impl Gauge {
    fn new(clip_from_space: Mat4, (width, height): (u32, u32)) -> Self {
        let [x, y, w] = [0, 1, 3].map(|row| clip_from_space.row(row));
        let eye = camera::eye_of(clip_from_space).map(|eye| Vec3A::from(eye.as_vec3()));
        // A projection that is off centre has some of the forward direction in its X and Y.
        let forward = w.truncate().normalize_or_zero();
        let across = [x, y].map(|row| row.truncate().reject_from_normalized(forward).length());
        let pixels = (across[0] * width as f32).max(across[1] * height as f32) / 2.0;
        let divisor = if eye.is_some() { w.truncate().length() } else { w.w.abs() };
        Self { eye, pixels: pixels / divisor, placement: Affine3A::IDENTITY, scale: 1.0 }
    }

    /// The gauge for what has this transform.
    pub fn inside(self, transform: Affine3A) -> Self {
        let placement = self.placement * transform;
        Self { placement, scale: scale_of(&placement), ..self }
    }

    /// The size of a sphere whose centre is so far from the eye, as its nearest point is enlarged.
    #[inline(always)]
    fn size_at(&self, radius: f32, distance: f32) -> f32 {
        let radius = radius * self.scale;
        let nearest = if self.eye.is_some() { (distance - radius).max(0.0) } else { 1.0 };
        (2.0 * radius * self.pixels / nearest).min(GREATEST_SIZE)
    }

    /// The sphere's diameter on screen, in pixels.
    #[inline(always)]
    pub fn size(&self, sphere: Sphere) -> f32 {
        let center = self.placement.transform_point3a(sphere.center);
        self.size_at(sphere.radius, center.distance(self.eye.unwrap_or(center)))
    }

    /// The least and the greatest size of spheres with their centres in a box, and radii between these two.
    fn sizes(&self, centers: CenteredBox, [least, greatest]: [f32; 2]) -> [f32; 2] {
        let CenteredBox { center, half } = centers.transformed(&self.placement);
        let offset = (center - self.eye.unwrap_or(center)).abs();
        [
            self.size_at(least, (offset + half).length()),
            self.size_at(greatest, (offset - half).max(Vec3A::ZERO).length()),
        ]
    }
}

impl Batcher<'_, '_> {
    /// The gauge for what is inside the state's matrix. `None` in a warm-up, which draws all at its finest.
    pub(super) fn gauge(&mut self, state: State) -> Option<Gauge> {
        if self.target.has(abi::TARGET_WARM_UP) {
            return None;
        }
        let recording = self.recording;
        let settings = recording.settings(state);
        let viewport = settings.options.viewport;
        let size = match viewport == abi::Rect::default() {
            true => self.output.picture_size,
            false => (viewport.width, viewport.height),
        };
        let matrix = recording.matrix(state.matrix);
        if state.matrix != 0 && !recording.is_affine(state.matrix) {
            return Some(Gauge::new(recording.clip_from_world(settings) * matrix, size));
        }
        let camera = match self.last_gauge {
            Some((like, gauge)) if like == settings.like => gauge,
            _ => Gauge::new(recording.clip_from_world(settings), size),
        };
        self.last_gauge = Some((settings.like, camera));
        Some(if state.matrix == 0 { camera } else { camera.inside(Affine3A::from_mat4(matrix)) })
    }
}
