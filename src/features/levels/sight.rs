//! What a camera sees of a flat layer. The camera may turn it, or look at it in perspective.

use glam::{DMat2, DMat4, DVec2, DVec3, Vec3Swizzles, Vec4Swizzles};
use smallvec::SmallVec;

use super::grid::{Bounds, bounds_of, corners_of};

/// Pixels beyond this are never seen. A repeating picture ends there.
const FARTHEST_PIXEL: f64 = 1e12;

/// The X, Y and W of clip space, each as a function of a place in the plane.
pub struct Sight([DVec3; 3]);

fn value(function: DVec3, place: DVec2) -> f64 {
    function.dot(place.extend(1.0))
}

impl Sight {
    pub fn new(clip_from_level: DMat4) -> Self {
        Self([0, 1, 3].map(|row| clip_from_level.row(row).xyw()))
    }

    /// The place in the middle of the view, if the camera looks at the plane.
    pub fn center(&self) -> Option<DVec2> {
        let [x, y, w] = self.0;
        let rows = DMat2::from_cols(x.xy(), y.xy()).transpose();
        let center = (rows.determinant() != 0.0).then(|| rows.inverse() * -DVec2::new(x.z, y.z))?;
        (center.is_finite() && value(w, center) > 0.0).then_some(center)
    }

    /// The box around all that is in view. The near and the far plane do not count.
    pub fn bounds(&self) -> Option<Bounds> {
        let [x, y, w] = self.0;
        let everything = [DVec2::splat(-FARTHEST_PIXEL), DVec2::splat(FARTHEST_PIXEL)];
        let mut outline: SmallVec<[DVec2; 8]> = corners_of(everything).into_iter().collect();
        for side in [w + x, w - x, w + y, w - y] {
            let mut kept = SmallVec::new();
            for (at, &from) in outline.iter().enumerate() {
                let to = outline[(at + 1) % outline.len()];
                let [before, after] = [from, to].map(|place| value(side, place));
                if before >= 0.0 {
                    kept.push(from);
                }
                if (before >= 0.0) != (after >= 0.0) {
                    kept.push(from.lerp(to, before / (before - after)));
                }
            }
            outline = kept;
        }
        // Cutting so large an outline costs about a thousandth of a pixel.
        let [least, greatest] = bounds_of(outline);
        (least.is_finite() && greatest.is_finite()).then(|| [least - 0.01, greatest + 0.01])
    }
}
