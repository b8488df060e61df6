//! The host's state that any draw depends on.

use glow::HasContext;

use super::draw_buffers::Writes;
use crate::gpu::gl::{
    baseline::{Baseline, switch},
    features::Functions,
};

pub struct Drawing {
    /// A bit for each of the baseline's switches.
    switches: u128,
    color_mask: [bool; 4],
    writes: Writes,
    depth_range: [f32; 2],
    line_width: f32,
    /// For the front and the back.
    polygon_modes: Option<[u32; 2]>,
    point_origin: Option<u32>,
    /// The origin and the range of depth.
    clipping: Option<[u32; 2]>,
}

/// Both methods need the context to be current.
impl Drawing {
    /// Saves the host's, and sets kakan's.
    pub fn replace(gl: &Functions, baseline: &Baseline) -> Self {
        // SAFETY: the context is current, and has each of these.
        let is_enabled = |name: u32| unsafe { gl.is_enabled(name) };
        let switches = baseline.switches.iter().enumerate();
        let [near, far, ..] = gl.floats(glow::DEPTH_RANGE);
        let saved = Self {
            switches: switches.map(|(at, each)| u128::from(is_enabled(each.0)) << at).sum(),
            color_mask: gl.numbers(glow::COLOR_WRITEMASK).map(|value| value != 0),
            writes: Writes::save(gl, baseline),
            depth_range: [near, far],
            line_width: gl.floats(glow::LINE_WIDTH)[0],
            polygon_modes: (!gl.features.is_es).then(|| {
                let [front, back, ..] = gl.numbers(glow::POLYGON_MODE);
                [front as u32, back as u32]
            }),
            point_origin: gl.point_parameter.map(|_| gl.number(glow::POINT_SPRITE_COORD_ORIGIN)),
            clipping: gl
                .clip_control
                .map(|_| [glow::CLIP_ORIGIN, glow::CLIP_DEPTH_MODE].map(|name| gl.number(name))),
        };
        baseline.apply_to_drawing(gl);
        saved
    }

    pub fn restore(self, gl: &Functions, baseline: &Baseline) {
        // SAFETY: the context is current, and each value is one that it gave.
        unsafe {
            for (at, &(name, _)) in baseline.switches.iter().enumerate() {
                switch(gl, name, self.switches >> at & 1 != 0);
            }
            let [red, green, blue, alpha] = self.color_mask;
            gl.color_mask(red, green, blue, alpha);
            self.writes.restore(gl);
            gl.depth_range(self.depth_range[0].into(), self.depth_range[1].into());
            gl.line_width(self.line_width);
            match self.polygon_modes {
                None | Some([0, _]) => {}
                // A core profile has one mode, and may give only that.
                Some([front, back]) if back == front || back == 0 => {
                    gl.polygon_mode(glow::FRONT_AND_BACK, front)
                }
                Some([front, back]) => {
                    gl.polygon_mode(glow::FRONT, front);
                    gl.polygon_mode(glow::BACK, back);
                }
            }
            if let Some((set, origin)) = gl.point_parameter.zip(self.point_origin) {
                set(glow::POINT_SPRITE_COORD_ORIGIN, origin as i32);
            }
            if let Some((set, [origin, depth])) = gl.clip_control.zip(self.clipping) {
                set(origin, depth);
            }
        }
    }
}
