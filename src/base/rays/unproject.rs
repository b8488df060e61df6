//! The ray that a camera sees at one point of its picture.

use glam::{DMat4, DVec2, DVec3};

use super::Segment;

/// The segment from the near plane to the far one that lands on `point` of clip space, with a unit
/// direction. `None` if the matrix has no inverse, or shows nothing there.
///
/// `depths` are those of the near and of the far plane. A perspective tells by itself which is which.
pub fn unproject(clip_from_space: DMat4, point: DVec2, depths: [f64; 2]) -> Option<Segment> {
    let inverse = clip_from_space.inverse();
    let [mut near, mut far] = depths.map(|depth| inverse * point.extend(depth).extend(1.0));
    // Here W is one over the distance, and so it is 0 on a far plane that lies at infinity.
    if clip_from_space.row(3).truncate() != DVec3::ZERO && far.w > near.w {
        std::mem::swap(&mut near, &mut far);
    }
    let origin = near.truncate() / near.w;
    let way = far.truncate() - origin * far.w;
    let direction = way.try_normalize()?;
    let end = if far.w > 0.0 { way.length() / far.w } else { f64::INFINITY };
    let segment = Segment { origin, direction, start: 0.0, end, skips_back_faces: false };
    (near.w > 0.0 && origin.is_finite()).then_some(segment)
}
