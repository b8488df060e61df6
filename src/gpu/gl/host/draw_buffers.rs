//! The host's blending and colour masks. A host may have set them for each draw buffer, and kakan's calls set
//! them for all.

use glow::HasContext;
use smallvec::SmallVec;

use crate::gpu::gl::{baseline::Baseline, features::Functions};

const BLENDING: [u32; 6] = [
    glow::BLEND_EQUATION_RGB,
    glow::BLEND_EQUATION_ALPHA,
    glow::BLEND_SRC_RGB,
    glow::BLEND_DST_RGB,
    glow::BLEND_SRC_ALPHA,
    glow::BLEND_DST_ALPHA,
];

/// The settings that differ from the first draw buffer's, each with its buffer's index.
type Differing<T> = SmallVec<[(u32, T); 8]>;

fn differing<T: PartialEq>(count: u32, first: T, read: impl Fn(u32) -> T) -> Differing<T> {
    (1..count).map(|index| (index, read(index))).filter(|each| each.1 != first).collect()
}

fn indexed(gl: &Functions, name: u32, index: u32) -> [i32; 4] {
    let mut values = [0; 4];
    if let Some(get) = gl.get_indexed {
        // SAFETY: the context is current, and nothing that is asked for here has more than four values.
        unsafe { get(name, index, values.as_mut_ptr()) };
    }
    values
}

/// Whether each buffer blends, and its colour mask.
pub struct Writes(Differing<(bool, [bool; 4])>);

impl Writes {
    pub fn save(gl: &Functions, baseline: &Baseline) -> Self {
        let Some(is_enabled) = gl.is_enabled_indexed.filter(|_| baseline.draw_buffers > 1) else {
            return Self(SmallVec::new());
        };
        let read = |index: u32| {
            // SAFETY: the context is current.
            let blends = unsafe { is_enabled(glow::BLEND, index) } != 0;
            (blends, indexed(gl, glow::COLOR_WRITEMASK, index).map(|value| value != 0))
        };
        Self(differing(baseline.draw_buffers, read(0), read))
    }

    /// Call this after the first buffer's settings have been restored to all buffers.
    pub fn restore(self, gl: &Functions) {
        for (index, (blends, [red, green, blue, alpha])) in self.0 {
            // SAFETY: the context is current, and each value is one that it gave.
            unsafe {
                if blends {
                    gl.enable_draw_buffer(glow::BLEND, index)
                } else {
                    gl.disable_draw_buffer(glow::BLEND, index)
                }
                gl.color_mask_draw_buffer(index, red, green, blue, alpha);
            }
        }
    }
}

/// The values of [`BLENDING`].
pub struct Blending {
    first: [u32; 6],
    others: Differing<[u32; 6]>,
}

impl Blending {
    pub fn save(gl: &Functions, baseline: &Baseline) -> Self {
        let first = BLENDING.map(|name| gl.number(name));
        let count = if gl.features.is_at_least((4, 0), (3, 2)) { baseline.draw_buffers } else { 0 };
        let others = differing(count, first, |index| {
            BLENDING.map(|name| indexed(gl, name, index)[0] as u32)
        });
        Self { first, others }
    }

    pub fn restore(self, gl: &Functions) {
        let [color, alpha, source, destination, source_alpha, destination_alpha] = self.first;
        // SAFETY: the context is current, and each value is one that it gave.
        unsafe {
            gl.blend_equation_separate(color, alpha);
            gl.blend_func_separate(source, destination, source_alpha, destination_alpha);
            for (index, [color, alpha, source, destination, source_alpha, destination_alpha]) in
                self.others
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
