//! What follows from a camera's matrices: where it is, and whether it mirrors.
//!
//! Hosts split a camera into view and projection as they like, and use either handedness, so nothing here
//! assumes the form of a matrix.

use glam::{DMat3, DVec3, Mat3, Mat4, Vec3, Vec4};

use super::{Settings, Target};
use crate::{abi, resources::DepthTest};

/// Whether the greater depth is the nearer. A target that does not clear the depth need not say so.
pub fn has_reversed_depth(target: &Target, settings: &Settings) -> bool {
    target.has(abi::TARGET_REVERSED_DEPTH)
        || matches!(
            settings.options.raster.depth_test,
            DepthTest::Greater | DepthTest::GreaterEqual
        )
}

/// The position of a perspective camera: the point that the matrix maps to X, Y and W of zero.
pub fn eye_of(clip_from_space: Mat4) -> Option<DVec3> {
    let rows = [0, 1, 3].map(|row| clip_from_space.row(row).as_dvec4());
    let linear =
        DMat3::from_cols(rows[0].truncate(), rows[1].truncate(), rows[2].truncate()).transpose();
    if linear.determinant() == 0.0 {
        return None;
    }
    Some(linear.inverse() * -DVec3::from(rows.map(|row| row.w))).filter(|eye| eye.is_finite())
}

/// The plane whose dot product with a point grows with the point's depth.
pub fn depth_plane(clip_from_space: Mat4, is_reversed: bool) -> Vec4 {
    match clip_from_space.row(3).truncate() {
        Vec3::ZERO if is_reversed => -clip_from_space.row(2),
        Vec3::ZERO => clip_from_space.row(2),
        _ => clip_from_space.row(3),
    }
}

/// The direction that counter-clockwise triangles face, and whether that is toward the camera.
fn facing(projection: Mat4, is_reversed: bool) -> (Vec3, bool) {
    let [x, y] = [0, 1].map(|row| projection.row(row).truncate().normalize_or_zero());
    let direction = x.cross(y);
    (direction, direction.dot(depth_plane(projection, is_reversed).truncate()) <= 0.0)
}

/// The camera in view space: a point with a W of 1, or for a parallel projection a direction.
pub fn eye(projection: Mat4, is_reversed: bool) -> Vec4 {
    if let Some(point) = eye_of(projection) {
        return point.as_vec3().extend(1.0);
    }
    let (direction, is_toward) = facing(projection, is_reversed);
    if is_toward { direction } else { -direction }.extend(0.0)
}

pub fn has_perspective(matrix: Mat4) -> bool {
    matrix.row(3).truncate() != Vec3::ZERO
}

/// Whether the triangles that face the camera are clockwise on the screen.
pub fn mirrors(view: Mat4, projection: Mat4, is_reversed: bool) -> bool {
    if projection == Mat4::IDENTITY && has_perspective(view) {
        return !facing(view, is_reversed).1;
    }
    // Without a projection the host works in clip space, where the front is counter-clockwise by definition.
    let projection_mirrors = projection != Mat4::IDENTITY && !facing(projection, is_reversed).1;
    projection_mirrors != (Mat3::from_mat4(view).determinant() < 0.0)
}
