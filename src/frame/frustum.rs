//! What a camera can see, for culling boxes.

use glam::{BVec4A, Mat4, Vec3, Vec3A, Vec3Swizzles, Vec4};

use crate::{
    resources::{CenteredBox, ROUNDING},
    shader::ClipDepth,
};

/// Four planes, each in one lane of these vectors, so that a box is tested against all four at once.
struct Planes {
    /// The coefficients of X, Y, Z and 1. A point is inside a plane where their sum is not negative.
    coefficients: [Vec4; 4],
    /// The absolute values of the first three.
    magnitudes: [Vec4; 3],
    /// How much rounding can change that sum, for each unit of a point's greatest coordinate.
    tolerance: Vec4,
}

impl Planes {
    /// Each plane is the sum of two rows of a matrix. They can cancel, but their rounding errors do not.
    fn of_sums(pairs: [[Vec4; 2]; 4]) -> Self {
        let lanes = |[a, b, c, d]: [Vec4; 4]| {
            let matrix = Mat4::from_cols(a, b, c, d).transpose();
            [matrix.x_axis, matrix.y_axis, matrix.z_axis, matrix.w_axis]
        };
        let [x, y, z, w] = lanes(pairs.map(|[a, b]| a + b));
        let errors = lanes(pairs.map(|[a, b]| (a.abs() + b.abs()) * ROUNDING));
        Self {
            coefficients: [x, y, z, w + errors[3]],
            magnitudes: [x.abs(), y.abs(), z.abs()],
            tolerance: errors[0] + errors[1] + errors[2],
        }
    }

    /// How far the box's centre is inside each plane, and how far the box reaches from there.
    #[inline(always)]
    fn measure(&self, CenteredBox { center, half }: CenteredBox, greatest: f32) -> [Vec4; 2] {
        let dot = |[x, y, z]: [Vec4; 3], vector: Vec3A| x * vector.x + y * vector.y + z * vector.z;
        let [x, y, z, w] = self.coefficients;
        [dot([x, y, z], center) + w, dot(self.magnitudes, half) + self.tolerance * greatest]
    }

    /// A NaN fails the comparison, so a box that is not finite is never excluded.
    #[inline(always)]
    fn exclude(&self, bounds: CenteredBox, greatest: f32) -> bool {
        let [inside, reach] = self.measure(bounds, greatest);
        (inside + reach).cmplt(Vec4::ZERO).any()
    }
}

/// The planes of a view volume. It assumes nothing of the matrix, which may mirror, shear, or have no far plane.
pub struct Frustum {
    sides: Planes,
    depths: Planes,
}

impl Frustum {
    /// The least depth is -1, which holds all that 0 would. `None` for a matrix that is not finite, or that
    /// sends every point to w = 0: it shows nothing.
    pub fn new(clip_from_local: &Mat4) -> Option<Self> {
        Self::with_depth(clip_from_local, ClipDepth::MinusOneToOne)
    }

    pub fn with_depth(clip_from_local: &Mat4, clip_depth: ClipDepth) -> Option<Self> {
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| clip_from_local.row(row));
        let least = if clip_depth == ClipDepth::ZeroToOne { [Vec4::ZERO, z] } else { [w, z] };
        (clip_from_local.is_finite() && w != Vec4::ZERO).then(|| Self {
            sides: Planes::of_sums([[w, x], [w, -x], [w, y], [w, -y]]),
            depths: Planes::of_sums([least, [w, -z], least, least]),
        })
    }

    /// Whether any of the box between these corners may be inside the frustum.
    pub fn touches(&self, corners: [Vec3; 2]) -> bool {
        !self.excludes(CenteredBox::around(corners))
    }

    /// Whether all of the box is sure to be outside, however a GPU rounds.
    #[inline(always)]
    pub fn excludes(&self, bounds: CenteredBox) -> bool {
        let greatest = bounds.farthest().max_element();
        // With no branch between them, since that would be hard to predict.
        self.sides.exclude(bounds, greatest) | self.depths.exclude(bounds, greatest)
    }

    /// Whether all of the box is inside, give or take rounding.
    pub fn contains(&self, bounds: CenteredBox) -> bool {
        [&self.sides, &self.depths].into_iter().all(|planes| {
            let [inside, reach] = planes.measure(bounds, 0.0);
            inside.cmpge(reach).all()
        })
    }
}

/// Each of these vectors has a lane for each box.
#[derive(Clone, Copy, Default)]
pub struct FourBoxes {
    center: [Vec4; 3],
    half: [Vec4; 3],
}

impl FourBoxes {
    #[inline(always)]
    pub fn new([a, b, c, d]: [CenteredBox; 4]) -> Self {
        Self {
            center: lanes([a.center, b.center, c.center, d.center]),
            half: lanes([a.half, b.half, c.half, d.half]),
        }
    }
}

/// With one instruction where every processor has that.
#[inline(always)]
fn multiply_add(a: Vec4, b: Vec4, c: Vec4) -> Vec4 {
    if cfg!(target_arch = "aarch64") { a.mul_add(b, c) } else { a * b + c }
}

/// A frustum for testing four boxes at once, each in one lane.
pub struct WideFrustum([Planes; 6]);

impl WideFrustum {
    pub fn new(Frustum { sides, depths }: &Frustum) -> Self {
        Self(std::array::from_fn(|index| {
            let planes = if index < 4 { sides } else { depths };
            let splat = |lanes: Vec4| Vec4::splat(lanes[index % 4]);
            Planes {
                coefficients: planes.coefficients.map(splat),
                magnitudes: planes.magnitudes.map(splat),
                tolerance: splat(planes.tolerance),
            }
        }))
    }

    /// A bit for each of the first `count` boxes, at most 64, that may be in view.
    #[inline(always)]
    pub fn touched(&self, boxes: impl Iterator<Item = FourBoxes>, count: u32) -> u64 {
        #[cfg(target_arch = "x86_64")]
        if std::is_x86_feature_detected!("fma") {
            // SAFETY: the processor has the feature.
            return unsafe { self.touched_with_fma(boxes, count) };
        }
        self.touched_by(boxes, count, multiply_add)
    }

    /// Takes less than half the instructions.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "fma")]
    fn touched_with_fma(&self, boxes: impl Iterator<Item = FourBoxes>, count: u32) -> u64 {
        self.touched_by(boxes, count, |a, b, c| {
            std::arch::x86_64::_mm_fmadd_ps(a.into(), b.into(), c.into()).into()
        })
    }

    #[inline(always)]
    fn touched_by(
        &self,
        boxes: impl Iterator<Item = FourBoxes>,
        count: u32,
        multiply_add: impl Fn(Vec4, Vec4, Vec4) -> Vec4,
    ) -> u64 {
        let mut outside = 0;
        for (index, FourBoxes { center, half }) in boxes.enumerate() {
            let farthest = |axis: usize| center[axis].abs() + half[axis];
            let greatest = farthest(0).max(farthest(1)).max(farthest(2));
            let mut excluded = BVec4A::FALSE;
            for Planes { coefficients, magnitudes, tolerance } in &self.0 {
                let mut inside = multiply_add(*tolerance, greatest, coefficients[3]);
                for axis in 0..3 {
                    inside = multiply_add(coefficients[axis], center[axis], inside);
                    inside = multiply_add(magnitudes[axis], half[axis], inside);
                }
                excluded |= inside.cmplt(Vec4::ZERO);
            }
            outside |= u64::from(excluded.bitmask()) << (4 * index);
        }
        !outside & u64::MAX.unbounded_shr(u64::BITS - count)
    }
}

/// The X of all four, their Y and their Z.
#[inline(always)]
fn lanes([a, b, c, d]: [Vec3A; 4]) -> [Vec4; 3] {
    let rows = Mat4::from_cols(a.xyzz(), b.xyzz(), c.xyzz(), d.xyzz()).transpose();
    [rows.x_axis, rows.y_axis, rows.z_axis]
}

#[cfg(test)]
mod tests {
    use glam::{
        Affine3A, DVec4,
        camera::rh::proj::{directx, opengl},
    };

    use super::*;

    #[test]
    fn no_box_with_a_point_in_view_is_excluded_and_most_others_are() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut between = |limit: f32| (random.f32() * 2.0 - 1.0) * limit;
        let cameras = [
            (opengl::perspective(1.0, 1.5, 0.1, 30.0), ClipDepth::MinusOneToOne),
            (opengl::orthographic(-9.0, 9.0, 9.0, -9.0, 1.0, 20.0), ClipDepth::MinusOneToOne),
            (directx::perspective(1.0, 1.5, 30.0, 0.1), ClipDepth::ZeroToOne),
            (directx::perspective_infinite(1.0, 1.5, 0.1), ClipDepth::ZeroToOne),
            (directx::perspective_infinite_reverse(1.0, 1.5, 0.1), ClipDepth::ZeroToOne),
        ];
        for (camera, clip_depth) in cameras {
            let frustum = Frustum::with_depth(&camera, clip_depth).unwrap();
            let least = if clip_depth == ClipDepth::ZeroToOne { 0.0 } else { -1.0 };
            let is_in_view =
                |at: DVec4| at.x.abs().max(at.y.abs()).max(at.z) <= at.w && at.z >= least * at.w;
            let mut unseen = 0;
            let mut excluded = 0;
            for round in 0..2000 {
                let low = Vec3::new(between(2.0), between(2.0), between(2.0));
                let numbers = std::array::from_fn(|at| between(if at < 9 { 1.0 } else { 30.0 }));
                let transform = Affine3A::from_cols_array(&numbers);
                let clip_from_box = camera.as_dmat4() * Mat4::from(transform).as_dmat4();
                let mut points = (0..125)
                    .map(|at| Vec3::new((at % 5) as f32, (at / 5 % 5) as f32, (at / 25) as f32));
                let is_seen = points.any(|step| {
                    is_in_view(clip_from_box * (low + step / 4.0).extend(1.0).as_dvec4())
                });
                let bounds = CenteredBox::around([low, low + 1.0]).transformed(&transform);
                let is_excluded = frustum.excludes(bounds);
                let mut four = [CenteredBox::ORIGIN; 4];
                four[round % 4] = bounds;
                let wide = WideFrustum::new(&frustum);
                let four = || std::iter::once(FourBoxes::new(four));
                let unfused = wide.touched_by(four(), 4, |a, b, c| a * b + c);
                for touched in [wide.touched(four(), 4), unfused] {
                    assert_eq!(touched >> (round % 4) & 1 == 0, is_excluded);
                }
                assert!(!(is_seen && is_excluded), "{transform} under {camera}");
                unseen += u32::from(!is_seen);
                excluded += u32::from(is_excluded);
            }
            assert!(unseen < 1980 && excluded * 100 > unseen * 95, "{excluded} of {unseen}");
        }
    }
}
