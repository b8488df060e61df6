//! What a camera can see, for culling boxes.

use glam::{Mat4, Vec3, Vec4};

/// The planes of a view volume. The near one is at depth -1, which holds all that depth 0 would.
pub struct Frustum([Vec4; 6]);

impl Frustum {
    /// `None` for a matrix that is not finite, or that sends every point to w = 0: it shows nothing.
    pub fn new(clip_from_local: &Mat4) -> Option<Self> {
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| clip_from_local.row(row));
        (clip_from_local.is_finite() && w != Vec4::ZERO)
            .then(|| Self([w + x, w - x, w + y, w - y, w + z, w - z]))
    }

    /// Whether any of the box between these corners may be inside the frustum.
    pub fn touches(&self, [low, high]: [Vec3; 2]) -> bool {
        !self.0.iter().any(|plane| {
            let innermost = Vec3::select(plane.truncate().cmpge(Vec3::ZERO), high, low);
            plane.dot(innermost.extend(1.0)) < 0.0
        })
    }
}
