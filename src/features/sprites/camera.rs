//! The 2D camera.

use glam::{DAffine2, DVec2, Mat4, Vec2, Vec4};

use crate::{
    abi,
    error::{Result, ensure, known_flags},
    frame::{Recorder, StateMatrix},
    resources::DepthTest,
};

/// How far from the plane, to either side, a mesh under this camera may be.
const DEPTH_REACH: f32 = 1024.0;

pub struct Camera {
    pub screen_from_world: DAffine2,
    size: Vec2,
}

impl Camera {
    pub fn new(desc: &abi::Camera2d) -> Result<Self> {
        let abi::Camera2d { width, height, position, anchor, zoom, rotation, .. } = *desc;
        let snaps = known_flags(desc.flags, abi::CAMERA_SNAP, "flags")? != 0;
        ensure!(
            width > 0 && height > 0,
            InvalidValue,
            "the camera's size {width}x{height} has no pixels"
        );
        ensure!((0.0..=f32::MAX).contains(&zoom), InvalidValue, "zoom is {zoom}");
        let zoom = if zoom == 0.0 { 1.0 } else { f64::from(zoom) };
        let [position, anchor] = [position, anchor].map(|point| Vec2::from(point).as_dvec2());
        let mut screen_from_world = DAffine2::from_scale_angle_translation(
            DVec2::splat(zoom),
            -f64::from(rotation),
            anchor,
        ) * DAffine2::from_translation(-position);
        ensure!(
            screen_from_world.is_finite(),
            InvalidValue,
            "position, anchor or rotation is not finite"
        );
        if snaps {
            screen_from_world.translation = (screen_from_world.translation + 0.5).floor();
        }
        Ok(Self { screen_from_world, size: Vec2::new(width as f32, height as f32) })
    }

    /// Also turns the depth test off, so that order alone decides what is in front.
    pub fn record(&self, recorder: &mut Recorder) -> Result<()> {
        let [across, down, start] = self
            .screen_from_world
            .to_cols_array_2d()
            .map(|[x, y]| Vec4::new(x as f32, y as f32, 0.0, 0.0));
        let view = Mat4::from_cols(across, down, Vec4::Z, start + Vec4::W);
        // The depth is from 0 to 1, which is within either convention's range.
        let scale = Vec4::new(2.0 / self.size.x, -2.0 / self.size.y, 0.5 / DEPTH_REACH, 1.0);
        let mut projection = Mat4::from_diagonal(scale);
        projection.w_axis = Vec4::new(-1.0, 1.0, 0.5, 1.0);
        recorder.change(|options| options.raster.depth_test = DepthTest::Off)?;
        recorder.set_matrix(StateMatrix::View, &bytemuck::cast(view))?;
        recorder.set_matrix(StateMatrix::Projection, &bytemuck::cast(projection))
    }
}
