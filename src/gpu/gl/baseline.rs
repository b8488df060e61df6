//! The state that kakan's drawing assumes.

use glow::HasContext;

use super::features::{Functions, MAX_ATTRIBUTES, MAX_UNITS, NEVER};
use crate::shader::ClipDepth;

const POINT_SMOOTH: u32 = 0x0B10;
const LINE_STIPPLE: u32 = 0x0B24;
const POLYGON_STIPPLE: u32 = 0x0B42;
const ALPHA_TEST: u32 = 0x0BC0;
const POINT_SPRITE: u32 = 0x8861;
const DEPTH_BOUNDS_TEST: u32 = 0x8890;
const PACK_INVERT: u32 = 0x8758;
const PACK_REVERSE_ROW_ORDER: u32 = 0x93A4;

/// The switches and the pixel storage modes that this context has, each with the value that kakan
/// starts from.
pub struct Baseline {
    pub switches: Vec<(u32, bool)>,
    pub storage: Vec<(u32, i32)>,
    pub units: u32,
    pub attributes: u32,
    pub has_samplers: bool,
    pub has_pixel_buffers: bool,
    pub has_read_framebuffer: bool,
}

impl Baseline {
    pub fn new(gl: &Functions) -> Self {
        let features = &gl.features;
        let desktop = !gl.features.is_es;
        let since = |desktop: (u32, u32), es: (u32, u32)| features.is_at_least(desktop, es);
        let has_planes =
            desktop || gl.has("GL_EXT_clip_cull_distance") || gl.has("GL_APPLE_clip_distance");
        let planes = if has_planes { gl.number(glow::MAX_CLIP_DISTANCES) } else { 0 };
        let planes: Vec<u32> = (glow::CLIP_DISTANCE0..).take(planes as usize).collect();
        let groups: [(bool, bool, &[u32]); 16] = [
            (
                since((3, 2), NEVER) || gl.has("GL_ARB_seamless_cube_map"),
                true,
                &[glow::TEXTURE_CUBE_MAP_SEAMLESS],
            ),
            (
                true,
                false,
                &[
                    glow::BLEND,
                    glow::CULL_FACE,
                    glow::DEPTH_TEST,
                    glow::SCISSOR_TEST,
                    glow::STENCIL_TEST,
                    glow::DITHER,
                ],
            ),
            (
                true,
                false,
                &[glow::POLYGON_OFFSET_FILL, glow::SAMPLE_ALPHA_TO_COVERAGE, glow::SAMPLE_COVERAGE],
            ),
            (
                desktop,
                false,
                &[
                    glow::COLOR_LOGIC_OP,
                    glow::LINE_SMOOTH,
                    glow::POLYGON_SMOOTH,
                    glow::SAMPLE_ALPHA_TO_ONE,
                ],
            ),
            (true, false, &planes),
            (gl.has("GL_EXT_depth_bounds_test"), false, &[DEPTH_BOUNDS_TEST]),
            (desktop, true, &[glow::MULTISAMPLE, glow::PROGRAM_POINT_SIZE]),
            (desktop && features.has_srgb, false, &[glow::FRAMEBUFFER_SRGB]),
            (gl.has("GL_EXT_sRGB_write_control"), true, &[glow::FRAMEBUFFER_SRGB]),
            (
                features.is_compatibility,
                false,
                &[ALPHA_TEST, POINT_SMOOTH, LINE_STIPPLE, POLYGON_STIPPLE],
            ),
            (features.is_compatibility, true, &[POINT_SPRITE]),
            (
                since((3, 0), (3, 0)) || gl.has("GL_EXT_transform_feedback"),
                false,
                &[glow::RASTERIZER_DISCARD],
            ),
            (since((3, 1), NEVER), false, &[glow::PRIMITIVE_RESTART]),
            (
                since((3, 2), NEVER)
                    || gl.has("GL_ARB_depth_clamp")
                    || gl.has("GL_EXT_depth_clamp"),
                false,
                &[glow::DEPTH_CLAMP],
            ),
            (
                since((3, 2), (3, 1)) || gl.has("GL_ARB_texture_multisample"),
                false,
                &[glow::SAMPLE_MASK],
            ),
            (
                since((4, 3), (3, 0)) || gl.has("GL_ARB_ES3_compatibility"),
                false,
                &[glow::PRIMITIVE_RESTART_FIXED_INDEX],
            ),
        ];
        let modes: [(bool, i32, &[u32]); 7] = [
            (features.is_modern, 0, &[glow::UNPACK_IMAGE_HEIGHT, glow::UNPACK_SKIP_IMAGES]),
            (true, 1, &[glow::PACK_ALIGNMENT, glow::UNPACK_ALIGNMENT]),
            (
                since((2, 1), (3, 0)) || gl.has("GL_NV_pack_subimage"),
                0,
                &[glow::PACK_ROW_LENGTH, glow::PACK_SKIP_PIXELS, glow::PACK_SKIP_ROWS],
            ),
            (
                since((2, 1), (3, 0)) || gl.has("GL_EXT_unpack_subimage"),
                0,
                &[glow::UNPACK_ROW_LENGTH, glow::UNPACK_SKIP_PIXELS, glow::UNPACK_SKIP_ROWS],
            ),
            (desktop, 0, &[glow::PACK_SWAP_BYTES, glow::UNPACK_SWAP_BYTES]),
            (gl.has("GL_ANGLE_pack_reverse_row_order"), 0, &[PACK_REVERSE_ROW_ORDER]),
            (gl.has("GL_MESA_pack_invert"), 0, &[PACK_INVERT]),
        ];
        fn present<T: Copy>(groups: &[(bool, T, &[u32])]) -> Vec<(u32, T)> {
            groups
                .iter()
                .filter(|group| group.0)
                .flat_map(|group| group.2.iter().map(|&name| (name, group.1)))
                .collect()
        }
        Self {
            switches: present(&groups),
            storage: present(&modes),
            units: gl.number(glow::MAX_TEXTURE_IMAGE_UNITS).min(MAX_UNITS as u32),
            attributes: gl.number(glow::MAX_VERTEX_ATTRIBS).min(MAX_ATTRIBUTES),
            has_samplers: since((3, 3), (3, 0)) || gl.has("GL_ARB_sampler_objects"),
            has_read_framebuffer: features.has_blit
                || since((3, 0), (3, 0))
                || gl.has("GL_NV_framebuffer_blit")
                || gl.has("GL_ANGLE_framebuffer_blit"),
            has_pixel_buffers: since((2, 1), (3, 0)) || gl.has("GL_NV_pixel_buffer_object"),
        }
    }

    /// Sets all that drawing assumes and never sets itself. `vertex_array` is kakan's own.
    pub fn apply(&self, gl: &Functions, vertex_array: Option<glow::VertexArray>) {
        // SAFETY: the context is current, and has each of these.
        unsafe {
            self.switches.iter().for_each(|&(name, is_on)| switch(gl, name, is_on));
            self.storage.iter().for_each(|&(name, value)| gl.pixel_store_i32(name, value));
            gl.color_mask(true, true, true, true);
            gl.blend_equation(glow::FUNC_ADD);
            gl.depth_range(0.0, 1.0);
            gl.line_width(1.0);
            if !gl.features.is_es {
                gl.polygon_mode(glow::FRONT_AND_BACK, glow::FILL);
            }
            gl.point_parameter
                .iter()
                .for_each(|set| set(glow::POINT_SPRITE_COORD_ORIGIN, glow::UPPER_LEFT as i32));
            if let Some(set) = gl.clip_control {
                let depth = match gl.features.clip_depth {
                    ClipDepth::MinusOneToOne => glow::NEGATIVE_ONE_TO_ONE,
                    ClipDepth::ZeroToOne => glow::ZERO_TO_ONE,
                };
                set(glow::LOWER_LEFT, depth);
            }
            if self.has_pixel_buffers {
                gl.bind_buffer(glow::PIXEL_PACK_BUFFER, None);
                gl.bind_buffer(glow::PIXEL_UNPACK_BUFFER, None);
            }
            if self.has_samplers {
                (0..self.units).for_each(|unit| gl.bind_sampler(unit, None));
            }
            if vertex_array.is_some() {
                gl.bind_vertex_array(vertex_array);
            }
            for index in 0..self.attributes {
                gl.disable_vertex_attrib_array(index);
                if gl.features.has_instancing {
                    gl.vertex_attrib_divisor(index, 0);
                }
            }
        }
    }
}

/// # Safety
/// The context is current.
pub unsafe fn switch(gl: &Functions, name: u32, is_on: bool) {
    // SAFETY: the caller's promise.
    unsafe { if is_on { gl.enable(name) } else { gl.disable(name) } }
}
