//! The camera, as lighting needs it.

use glam::{DMat3, DMat4, DVec3, Mat4, Vec3, Vec4};

use crate::{frame::camera, shader::ClipDepth};

/// The place from which light is worked out: the camera, or for a parallel projection the view's origin.
pub fn origin(view: Mat4, projection: Mat4) -> Vec3 {
    let eye = camera::eye_of(projection * view).map(|eye| eye.as_vec3());
    let of_view = || Some(view.inverse().w_axis.truncate()).filter(|place| place.is_finite());
    eye.or_else(of_view).unwrap_or_default()
}

/// The value of `kakan_u_gaze`.
pub fn gaze(clip_from_world: Mat4, is_reversed: bool) -> Vec4 {
    if camera::has_perspective(clip_from_world) {
        Vec4::W
    } else {
        camera::eye(clip_from_world, is_reversed)
    }
}

/// What a camera sees: the points `start + across + depth * (ahead + spread)`, where `across` and `spread` grow
/// with X and Y in clip space. One of those two is zero.
#[derive(Clone, Copy)]
pub struct ViewVolume {
    pub start: DVec3,
    pub ahead: DVec3,
    pub across: [DVec3; 2],
    pub spread: [DVec3; 2],
    /// The least and the greatest depth, which may be infinite.
    pub depths: [f64; 2],
}

impl ViewVolume {
    /// `None` if the camera shows nothing.
    pub fn new(view: Mat4, projection: Mat4, clip_depth: ClipDepth) -> Option<Self> {
        let clip_from_world = projection.as_dmat4() * view.as_dmat4();
        let least = if clip_depth == ClipDepth::ZeroToOne { 0.0 } else { -1.0 };
        let volume = if clip_from_world.row(3).truncate() == DVec3::ZERO {
            Self::parallel(clip_from_world, least)
        } else {
            Self::perspective(clip_from_world, least)
        };
        let Self { start, ahead, across, spread, depths: [near, _] } = volume;
        let sum = start + ahead + across[0] + across[1] + spread[0] + spread[1];
        (sum.is_finite() && near.is_finite()).then_some(volume)
    }

    fn parallel(clip_from_world: DMat4, least: f64) -> Self {
        let inverse = clip_from_world.inverse();
        let [start, end] = [least, 1.0].map(|z| inverse.project_point3(DVec3::Z * z));
        let side = |axis: DVec3| inverse.project_point3(axis + DVec3::Z * least) - start;
        Self {
            start,
            ahead: (end - start).normalize(),
            across: [side(DVec3::X), side(DVec3::Y)],
            spread: [DVec3::ZERO; 2],
            depths: [0.0, start.distance(end)],
        }
    }

    fn perspective(clip_from_world: DMat4, least: f64) -> Self {
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| clip_from_world.row(row));
        let inverse =
            DMat3::from_cols(x.truncate(), y.truncate(), w.truncate()).transpose().inverse();
        let start = inverse * -DVec3::new(x.w, y.w, w.w);
        let unit = w.truncate().length();
        let ahead = inverse.z_axis * unit;
        // The depth at which clip Z over W has this value. A plane that is behind the camera is not there.
        let depth_at = |clip: f64| {
            let depth = z.dot(start.extend(1.0)) / (clip * unit - z.truncate().dot(ahead));
            if depth > 0.0 { depth } else { f64::INFINITY }
        };
        let [a, b] = [least, 1.0].map(depth_at);
        Self {
            start,
            ahead,
            across: [DVec3::ZERO; 2],
            spread: [inverse.x_axis * unit, inverse.y_axis * unit],
            depths: [a.min(b), a.max(b)],
        }
    }

    pub fn is_parallel(&self) -> bool {
        self.spread == [DVec3::ZERO; 2]
    }

    /// A sphere around the part between two depths. Its radius does not depend on where the camera is, or on how
    /// it is turned.
    pub fn sphere(&self, [near, far]: [f64; 2]) -> (DVec3, f64) {
        let widening = (self.spread[0].length_squared() + self.spread[1].length_squared())
            / self.ahead.length_squared();
        let middle = (near.midpoint(far) * (1.0 + widening)).min(far);
        let center = self.start + self.ahead * middle;
        let distances = self.corners([near, far]).map(|corner| corner.distance(center));
        (center, distances.fold(0.0, f64::max))
    }

    pub fn corners(&self, depths: [f64; 2]) -> impl Iterator<Item = DVec3> {
        depths.into_iter().flat_map(move |depth| {
            let [x, y] = [0, 1].map(|axis| self.across[axis] + self.spread[axis] * depth);
            [-x - y, x - y, y - x, x + y].map(|side| self.start + self.ahead * depth + side)
        })
    }

    /// The direction in which the depth grows by 1.
    pub fn depth_axis(&self) -> DVec3 {
        let [x, y] = [0, 1].map(|axis| self.across[axis] + self.spread[axis]);
        x.cross(y) / x.cross(y).dot(self.ahead)
    }
}
