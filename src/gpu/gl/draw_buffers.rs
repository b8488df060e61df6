//! The host's blending and colour masks for each draw buffer, which kakan's calls set for all.

use glow::HasContext;
use smallvec::SmallVec;

use super::features::Functions;

const BLENDING: [u32; 6] = [
    glow::BLEND_EQUATION_RGB,
    glow::BLEND_EQUATION_ALPHA,
    glow::BLEND_SRC_RGB,
    glow::BLEND_DST_RGB,
    glow::BLEND_SRC_ALPHA,
    glow::BLEND_DST_ALPHA,
];

#[derive(PartialEq)]
struct Settings {
    blends: bool,
    mask: [bool; 4],
    /// The values of [`BLENDING`], or `None` where all buffers share them.
    blending: Option<[u32; 6]>,
}

/// The settings that differ from the first draw buffer's, each with its buffer's index.
pub struct DrawBuffers(SmallVec<[(u32, Settings); 8]>);

impl DrawBuffers {
    pub fn take(gl: &Functions) -> Self {
        let Some((get, is_enabled)) = gl.get_indexed.zip(gl.is_enabled_indexed) else {
            return Self(SmallVec::new());
        };
        let has_blending = gl.features.is_at_least((4, 0), (3, 2));
        let settings = |index: u32| {
            let get = |name: u32| {
                let mut values = [0; 4];
                // SAFETY: the context is current, and none of these has more than four values.
                unsafe { get(name, index, values.as_mut_ptr()) };
                values
            };
            Settings {
                // SAFETY: the context is current.
                blends: unsafe { is_enabled(glow::BLEND, index) } != 0,
                mask: get(glow::COLOR_WRITEMASK).map(|value| value != 0),
                blending: has_blending.then(|| BLENDING.map(|name| get(name)[0] as u32)),
            }
        };
        let first = settings(0);
        let others = (1..gl.number(glow::MAX_DRAW_BUFFERS)).map(|index| (index, settings(index)));
        Self(others.filter(|(_, settings)| *settings != first).collect())
    }

    /// Call this after the first buffer's settings have been restored to all buffers.
    pub fn restore(&self, gl: &Functions) {
        for &(index, Settings { blends, mask: [red, green, blue, alpha], blending }) in &self.0 {
            // SAFETY: the context is current, and each value is one that it gave.
            unsafe {
                if blends {
                    gl.enable_draw_buffer(glow::BLEND, index)
                } else {
                    gl.disable_draw_buffer(glow::BLEND, index)
                }
                gl.color_mask_draw_buffer(index, red, green, blue, alpha);
                if let Some([color, alpha, source, destination, source_alpha, destination_alpha]) =
                    blending
                {
                    gl.blend_equation_separate_draw_buffer(index, color, alpha);
                    gl.blend_func_separate_draw_buffer(
                        index,
                        source,
                        destination,
                        source_alpha,
                        destination_alpha,
                    );
                }
            }
        }
    }
}
