//! Finds the chunks of a map that a camera may see.

use glam::{Mat4, Vec3};

use super::CHUNK;
use crate::frame::Frustum;

/// Fills `visible`, in ascending order, with the chunks of a map of `size` tiles and of height
/// `top` that may touch the view volume. The cost depends on their number, not on the map's size.
pub fn visible_chunks(clip_from_map: &Mat4, size: (u32, u32), top: f32, visible: &mut Vec<u32>) {
    visible.clear();
    let Some(frustum) = Frustum::new(clip_from_map) else { return };
    let chunks = [size.0.div_ceil(CHUNK), size.1.div_ceil(CHUNK)];
    Search { frustum, top, columns: chunks[0], visible }.visit([0, 0], chunks);
    visible.sort_unstable();
}

struct Search<'a> {
    frustum: Frustum,
    top: f32,
    columns: u32,
    visible: &'a mut Vec<u32>,
}

impl Search<'_> {
    fn visit(&mut self, from: [u32; 2], to: [u32; 2]) {
        let low = Vec3::new((from[0] * CHUNK) as f32, 0.0, (from[1] * CHUNK) as f32);
        let high = Vec3::new((to[0] * CHUNK) as f32, self.top, (to[1] * CHUNK) as f32);
        if !self.frustum.touches([low, high]) {
            return;
        }
        let axis = usize::from(to[1] - from[1] > to[0] - from[0]);
        if to[axis] - from[axis] == 1 {
            return self.visible.push(from[1] * self.columns + from[0]);
        }
        let mut first_end = to;
        let mut second_start = from;
        first_end[axis] = from[axis].midpoint(to[axis]);
        second_start[axis] = first_end[axis];
        self.visit(from, first_end);
        self.visit(second_start, to);
    }
}

#[cfg(test)]
mod tests {
    use glam::{
        Vec4,
        camera::rh::{proj::opengl, view::look_at_mat4},
    };
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn keeps_every_tile_in_view_and_few_others(
            eye in (-20.0..220.0_f32, 1.0..30.0_f32, -20.0..170.0_f32),
            focus in (0.0..200.0_f32, 0.0..150.0_f32),
        ) {
            let view = look_at_mat4(eye.into(), Vec3::new(focus.0, 0.0, focus.1), Vec3::Y);
            let clip = opengl::perspective(0.8, 1.5, 0.1, 40.0) * view;
            let mut visible = Vec::new();
            visible_chunks(&clip, (200, 150), 1.0, &mut visible);
            for (x, z) in (0..200).flat_map(|x| (0..150).map(move |z| (x, z))) {
                let point = clip * Vec4::new(x as f32 + 0.5, 0.9, z as f32 + 0.5, 1.0);
                if point.truncate().abs().max_element() < point.w {
                    prop_assert!(visible.binary_search(&(z / CHUNK * 13 + x / CHUNK)).is_ok());
                }
            }
            prop_assert!(visible.len() <= 25, "{} of 130 chunks", visible.len());
        }
    }

    #[test]
    fn a_broken_matrix_shows_nothing() {
        for matrix in [Mat4::ZERO, Mat4::NAN, Mat4::IDENTITY * f32::INFINITY] {
            let mut visible = vec![1];
            visible_chunks(&matrix, (64, 64), 1.0, &mut visible);
            assert!(visible.is_empty());
        }
    }
}
