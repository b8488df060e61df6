//! The state that kakan's drawing assumes.

use glow::HasContext;

use super::features::{Functions, MAX_ATTRIBUTES, NEVER};
use crate::shader::ClipDepth;

const POINT_SMOOTH: u32 = 0x0B10;
const LINE_STIPPLE: u32 = 0x0B24;
const POLYGON_STIPPLE: u32 = 0x0B42;
const ALPHA_TEST: u32 = 0x0BC0;
const POINT_SPRITE: u32 = 0x8861;
const DEPTH_BOUNDS_TEST: u32 = 0x8890;
const PACK_INVERT: u32 = 0x8758;
const PACK_REVERSE_ROW_ORDER: u32 = 0x93A4;

/// The `glEnable` switches and the pixel storage modes that this context has, each with the value that
/// kakan starts from.
pub struct Baseline {
    pub switches: Vec<(u32, bool)>,
    pub storage: Vec<(u32, i32)>,
    /// How many draw buffers have settings of their own, or 0.
    pub draw_buffers: u32,
    pub attributes: u32,
    pub has_samplers: bool,
    pub has_pixel_buffers: bool,
    pub has_read_framebuffer: bool,
}

impl Baseline {
    pub fn new(gl: &Functions) -> Self {
        const ON: bool = true;
        const OFF: bool = false;
        let features = &gl.features;
        let desktop = !gl.features.is_es;
        let since = |desktop: (u32, u32), es: (u32, u32)| features.is_at_least(desktop, es);
        let has_planes =
            desktop || gl.has("GL_EXT_clip_cull_distance") || gl.has("GL_APPLE_clip_distance");
        let planes = if has_planes { gl.number(glow::MAX_CLIP_DISTANCES) } else { 0 };
        let planes: Vec<u32> = (glow::CLIP_DISTANCE0..).take(planes as usize).collect();

        let mut switches = Vec::new();
        let mut add = |exists: bool, is_on: bool, names: &[u32]| {
            if exists {
                switches.extend(names.iter().map(|&name| (name, is_on)));
            }
        };
        let has_seamless_cubes = since((3, 2), NEVER) || gl.has("GL_ARB_seamless_cube_map");
        add(has_seamless_cubes, ON, &[glow::TEXTURE_CUBE_MAP_SEAMLESS]);
        add(true, OFF, &[glow::BLEND, glow::CULL_FACE, glow::DEPTH_TEST, glow::SCISSOR_TEST]);
        add(true, OFF, &[glow::STENCIL_TEST, glow::DITHER, glow::POLYGON_OFFSET_FILL]);
        add(true, OFF, &[glow::SAMPLE_ALPHA_TO_COVERAGE, glow::SAMPLE_COVERAGE]);
        add(desktop, OFF, &[glow::COLOR_LOGIC_OP, glow::LINE_SMOOTH, glow::POLYGON_SMOOTH]);
        add(desktop, OFF, &[glow::SAMPLE_ALPHA_TO_ONE, glow::POLYGON_OFFSET_LINE]);
        add(true, OFF, &planes);
        add(gl.has("GL_EXT_depth_bounds_test"), OFF, &[DEPTH_BOUNDS_TEST]);
        add(desktop, ON, &[glow::MULTISAMPLE, glow::PROGRAM_POINT_SIZE]);
        add(desktop && features.has_srgb, OFF, &[glow::FRAMEBUFFER_SRGB]);
        add(gl.has("GL_EXT_sRGB_write_control"), ON, &[glow::FRAMEBUFFER_SRGB]);
        let has_fixed_function = features.is_compatibility;
        add(has_fixed_function, OFF, &[ALPHA_TEST, POINT_SMOOTH, LINE_STIPPLE, POLYGON_STIPPLE]);
        add(has_fixed_function, ON, &[POINT_SPRITE]);
        let has_feedback = since((3, 0), (3, 0)) || gl.has("GL_EXT_transform_feedback");
        add(has_feedback, OFF, &[glow::RASTERIZER_DISCARD]);
        add(since((3, 1), NEVER), OFF, &[glow::PRIMITIVE_RESTART]);
        add(gl.has_depth_clamp(), OFF, &[glow::DEPTH_CLAMP]);
        let has_sample_mask = since((3, 2), (3, 1)) || gl.has("GL_ARB_texture_multisample");
        add(has_sample_mask, OFF, &[glow::SAMPLE_MASK]);
        let has_fixed_restart = since((4, 3), (3, 0)) || gl.has("GL_ARB_ES3_compatibility");
        add(has_fixed_restart, OFF, &[glow::PRIMITIVE_RESTART_FIXED_INDEX]);

        let mut storage = Vec::new();
        let mut add = |exists: bool, value: i32, names: &[u32]| {
            if exists {
                storage.extend(names.iter().map(|&name| (name, value)));
            }
        };
        add(features.is_modern, 0, &[glow::UNPACK_IMAGE_HEIGHT, glow::UNPACK_SKIP_IMAGES]);
        add(true, 1, &[glow::PACK_ALIGNMENT, glow::UNPACK_ALIGNMENT]);
        let pack = [glow::PACK_ROW_LENGTH, glow::PACK_SKIP_PIXELS, glow::PACK_SKIP_ROWS];
        add(since((2, 1), (3, 0)) || gl.has("GL_NV_pack_subimage"), 0, &pack);
        let unpack = [glow::UNPACK_ROW_LENGTH, glow::UNPACK_SKIP_PIXELS, glow::UNPACK_SKIP_ROWS];
        add(since((2, 1), (3, 0)) || gl.has("GL_EXT_unpack_subimage"), 0, &unpack);
        add(desktop, 0, &[glow::PACK_SWAP_BYTES, glow::UNPACK_SWAP_BYTES]);
        add(gl.has("GL_ANGLE_pack_reverse_row_order"), 0, &[PACK_REVERSE_ROW_ORDER]);
        add(gl.has("GL_MESA_pack_invert"), 0, &[PACK_INVERT]);

        Self {
            switches,
            storage,
            draw_buffers: gl.get_indexed.map_or(0, |_| gl.number(glow::MAX_DRAW_BUFFERS)),
            attributes: gl.number(glow::MAX_VERTEX_ATTRIBS).min(MAX_ATTRIBUTES),
            has_samplers: since((3, 3), (3, 0)) || gl.has("GL_ARB_sampler_objects"),
            has_read_framebuffer: features.has_blit
                || since((3, 0), (3, 0))
                || gl.has("GL_NV_framebuffer_blit")
                || gl.has("GL_ANGLE_framebuffer_blit"),
            has_pixel_buffers: since((2, 1), (3, 0)) || gl.has("GL_NV_pixel_buffer_object"),
        }
    }

    /// Sets all that a new context of kakan's own lacks. `vertex_array` is kakan's.
    pub fn apply(&self, gl: &Functions, vertex_array: Option<glow::VertexArray>) {
        self.apply_to_drawing(gl);
        self.apply_to_pixels(gl);
        self.apply_to_arrays(gl, vertex_array);
    }

    /// Sets what draws, clears and blits assume and never set themselves.
    pub fn apply_to_drawing(&self, gl: &Functions) {
        // SAFETY: the context is current, and has each of these.
        unsafe {
            self.switches.iter().for_each(|&(name, is_on)| switch(gl, name, is_on));
            gl.color_mask(true, true, true, true);
            gl.depth_range(0.0, 1.0);
            gl.line_width(1.0);
            if !gl.features.is_es {
                gl.polygon_mode(glow::FRONT_AND_BACK, glow::FILL);
            }
            if let Some(set) = gl.point_parameter {
                set(glow::POINT_SPRITE_COORD_ORIGIN, glow::UPPER_LEFT as i32);
            }
            if let Some(set) = gl.clip_control {
                let depth = match gl.features.clip_depth {
                    ClipDepth::MinusOneToOne => glow::NEGATIVE_ONE_TO_ONE,
                    ClipDepth::ZeroToOne => glow::ZERO_TO_ONE,
                };
                set(glow::LOWER_LEFT, depth);
            }
        }
    }

    /// Sets what uploads and reads of pixels assume.
    pub fn apply_to_pixels(&self, gl: &Functions) {
        // SAFETY: the context is current, and has each of these.
        unsafe {
            self.storage.iter().for_each(|&(name, value)| gl.pixel_store_i32(name, value));
            if self.has_pixel_buffers {
                gl.bind_buffer(glow::PIXEL_PACK_BUFFER, None);
                gl.bind_buffer(glow::PIXEL_UNPACK_BUFFER, None);
            }
        }
    }

    /// Binds kakan's vertex array, if there is one, and disables every attribute.
    pub fn apply_to_arrays(&self, gl: &Functions, vertex_array: Option<glow::VertexArray>) {
        // SAFETY: the context is current, and has so many attributes.
        unsafe {
            if vertex_array.is_some() {
                gl.bind_vertex_array(vertex_array);
            }
            (0..self.attributes).for_each(|index| gl.disable_vertex_attrib_array(index));
        }
    }
}

/// # Safety
/// The context is current.
pub unsafe fn switch(gl: &Functions, name: u32, is_on: bool) {
    // SAFETY: the caller's promise.
    unsafe { if is_on { gl.enable(name) } else { gl.disable(name) } }
}
