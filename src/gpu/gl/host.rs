//! The state that kakan's drawing assumes, and the host's own, saved around each turn.

use std::{ffi::c_void, num::NonZeroU32};

use glow::HasContext;
use smallvec::SmallVec;

use super::{
    draw_buffers::DrawBuffers,
    features::{Functions, MAX_ATTRIBUTES, MAX_UNITS},
};

const NEVER: (u32, u32) = (u32::MAX, 0);
const POINT_SMOOTH: u32 = 0x0B10;
const LINE_STIPPLE: u32 = 0x0B24;
const POLYGON_STIPPLE: u32 = 0x0B42;
const ALPHA_TEST: u32 = 0x0BC0;
const POINT_SPRITE: u32 = 0x8861;

/// The switches and the pixel storage modes that this context has, each with the value that kakan
/// starts from.
pub struct Baseline {
    switches: Vec<(u32, bool)>,
    storage: Vec<(u32, i32)>,
    units: u32,
    attributes: u32,
    has_samplers: bool,
    has_pixel_buffers: bool,
    has_read_framebuffer: bool,
}

impl Baseline {
    pub fn new(gl: &Functions) -> Self {
        let (features, desktop) = (&gl.features, !gl.features.is_es);
        let since = |desktop: (u32, u32), es: (u32, u32)| features.is_at_least(desktop, es);
        let planes = if desktop { gl.number(glow::MAX_CLIP_DISTANCES) } else { 0 };
        let planes: Vec<u32> = (glow::CLIP_DISTANCE0..).take(planes as usize).collect();
        let groups: [(bool, bool, &[u32]); 14] = [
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
            (desktop, false, &planes),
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
            (since((3, 2), NEVER) || gl.has("GL_ARB_depth_clamp"), false, &[glow::DEPTH_CLAMP]),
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
        let modes: [(bool, i32, &[u32]); 4] = [
            (true, 4, &[glow::PACK_ALIGNMENT, glow::UNPACK_ALIGNMENT]),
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
            gl.clip_control.iter().for_each(|set| set(glow::LOWER_LEFT, glow::NEGATIVE_ONE_TO_ONE));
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

/// One of the host's attribute arrays, where no vertex array object keeps them apart from ours.
struct Attribute {
    /// Enabled, size, type, normalised, stride, buffer and divisor.
    numbers: [u32; 7],
    pointer: *const c_void,
}

/// Everything that kakan may change.
pub struct Saved {
    switches: SmallVec<[bool; 64]>,
    storage: SmallVec<[u32; 16]>,
    numbers: SmallVec<[(u32, u32); 32]>,
    /// Each unit's texture and sampler.
    units: SmallVec<[[u32; 2]; MAX_UNITS]>,
    attributes: SmallVec<[Attribute; MAX_ATTRIBUTES as usize]>,
    boxes: [[i32; 4]; 2],
    color_mask: [bool; 4],
    draw_buffers: DrawBuffers,
    polygon_mode: [i32; 2],
    /// The clear colour, the clear depth, the depth range and the line width.
    floats: [[f32; 4]; 4],
}

fn named<T>(make: fn(NonZeroU32) -> T, name: u32) -> Option<T> {
    NonZeroU32::new(name).map(make)
}

impl Saved {
    pub fn take(gl: &Functions, baseline: &Baseline) -> Self {
        let features = &gl.features;
        let groups: [(bool, &[u32]); 9] = [
            (
                true,
                &[
                    glow::CURRENT_PROGRAM,
                    glow::ACTIVE_TEXTURE,
                    glow::ARRAY_BUFFER_BINDING,
                    glow::FRAMEBUFFER_BINDING,
                    glow::RENDERBUFFER_BINDING,
                ],
            ),
            (
                true,
                &[
                    glow::DEPTH_WRITEMASK,
                    glow::DEPTH_FUNC,
                    glow::CULL_FACE_MODE,
                    glow::FRONT_FACE,
                    glow::BLEND_EQUATION_RGB,
                    glow::BLEND_EQUATION_ALPHA,
                ],
            ),
            (
                true,
                &[
                    glow::BLEND_SRC_RGB,
                    glow::BLEND_DST_RGB,
                    glow::BLEND_SRC_ALPHA,
                    glow::BLEND_DST_ALPHA,
                ],
            ),
            (features.has_vertex_arrays, &[glow::VERTEX_ARRAY_BINDING]),
            (!features.has_vertex_arrays, &[glow::ELEMENT_ARRAY_BUFFER_BINDING]),
            (baseline.has_read_framebuffer, &[glow::READ_FRAMEBUFFER_BINDING]),
            (
                baseline.has_pixel_buffers,
                &[glow::PIXEL_PACK_BUFFER_BINDING, glow::PIXEL_UNPACK_BUFFER_BINDING],
            ),
            (gl.point_parameter.is_some(), &[glow::POINT_SPRITE_COORD_ORIGIN]),
            (gl.clip_control.is_some(), &[glow::CLIP_ORIGIN, glow::CLIP_DEPTH_MODE]),
        ];
        let names = groups.iter().filter(|group| group.0).flat_map(|group| group.1);
        let numbers = names.map(|&name| (name, gl.number(name))).collect();
        // SAFETY: the context is current and has each of these, and each array has room for its own.
        unsafe {
            let unit = |index: u32| {
                gl.active_texture(glow::TEXTURE0 + index);
                [
                    gl.number(glow::TEXTURE_BINDING_2D),
                    if baseline.has_samplers { gl.number(glow::SAMPLER_BINDING) } else { 0 },
                ]
            };
            let attribute = |index: u32| {
                let number = |name: u32| {
                    let mut value = [0.0; 4];
                    if name != glow::VERTEX_ATTRIB_ARRAY_DIVISOR || features.has_instancing {
                        gl.get_vertex_attrib_parameter_f32_slice(index, name, &mut value);
                    }
                    value[0] as u32
                };
                let names = [
                    glow::VERTEX_ATTRIB_ARRAY_ENABLED,
                    glow::VERTEX_ATTRIB_ARRAY_SIZE,
                    glow::VERTEX_ATTRIB_ARRAY_TYPE,
                    glow::VERTEX_ATTRIB_ARRAY_NORMALIZED,
                    glow::VERTEX_ATTRIB_ARRAY_STRIDE,
                    glow::VERTEX_ATTRIB_ARRAY_BUFFER_BINDING,
                    glow::VERTEX_ATTRIB_ARRAY_DIVISOR,
                ];
                let mut pointer = std::ptr::null();
                gl.get_attribute_pointer
                    .iter()
                    .for_each(|get| get(index, glow::VERTEX_ATTRIB_ARRAY_POINTER, &mut pointer));
                Attribute { numbers: names.map(number), pointer }
            };
            let mut saved = Self {
                switches: baseline.switches.iter().map(|each| gl.is_enabled(each.0)).collect(),
                storage: baseline.storage.iter().map(|each| gl.number(each.0)).collect(),
                numbers,
                units: (0..baseline.units).map(unit).collect(),
                attributes: (0..if features.has_vertex_arrays { 0 } else { baseline.attributes })
                    .map(attribute)
                    .collect(),
                boxes: [[0; 4]; 2],
                color_mask: gl.get_parameter_bool_array(glow::COLOR_WRITEMASK),
                draw_buffers: DrawBuffers::take(gl),
                polygon_mode: [0; 2],
                floats: [[0.0; 4]; 4],
            };
            for (name, value) in
                [glow::VIEWPORT, glow::SCISSOR_BOX].into_iter().zip(&mut saved.boxes)
            {
                gl.get_parameter_i32_slice(name, value);
            }
            let names = [
                glow::COLOR_CLEAR_VALUE,
                glow::DEPTH_CLEAR_VALUE,
                glow::DEPTH_RANGE,
                glow::LINE_WIDTH,
            ];
            names
                .into_iter()
                .zip(&mut saved.floats)
                .for_each(|(name, value)| gl.get_parameter_f32_slice(name, value));
            if !features.is_es {
                gl.get_parameter_i32_slice(glow::POLYGON_MODE, &mut saved.polygon_mode);
            }
            saved
        }
    }

    /// A texture that kakan deleted meanwhile must not be bound again: that would create it anew.
    pub fn forget_texture(&mut self, name: u32) {
        self.units.iter_mut().filter(|unit| unit[0] == name).for_each(|unit| unit[0] = 0);
    }

    pub fn restore(&self, gl: &Functions, baseline: &Baseline) {
        let find = |name: u32| self.numbers.iter().find(|each| each.0 == name).map(|each| each.1);
        let get = |name: u32| find(name).unwrap_or(0);
        let ([clear_color, clear_depth, range, line_width], [viewport, scissor]) =
            (self.floats, self.boxes);
        // SAFETY: the context is current, and each value is one that it gave.
        unsafe {
            baseline
                .switches
                .iter()
                .zip(&self.switches)
                .for_each(|(each, &is_on)| switch(gl, each.0, is_on));
            baseline
                .storage
                .iter()
                .zip(&self.storage)
                .for_each(|(each, &value)| gl.pixel_store_i32(each.0, value as i32));
            for (index, &[texture, sampler]) in (0..).zip(&self.units) {
                gl.active_texture(glow::TEXTURE0 + index);
                gl.bind_texture(glow::TEXTURE_2D, named(glow::NativeTexture, texture));
                if baseline.has_samplers {
                    gl.bind_sampler(index, named(glow::NativeSampler, sampler));
                }
            }
            for (
                index,
                &Attribute {
                    numbers: [is_enabled, size, kind, is_normalised, stride, buffer, divisor],
                    pointer,
                },
            ) in (0..).zip(&self.attributes)
            {
                gl.bind_buffer(glow::ARRAY_BUFFER, named(glow::NativeBuffer, buffer));
                gl.attribute_pointer.iter().for_each(|set| {
                    set(index, size as i32, kind, is_normalised as u8, stride as i32, pointer)
                });
                if is_enabled != 0 {
                    gl.enable_vertex_attrib_array(index)
                } else {
                    gl.disable_vertex_attrib_array(index)
                }
                if gl.features.has_instancing {
                    gl.vertex_attrib_divisor(index, divisor);
                }
            }
            for &(name, value) in &self.numbers {
                let buffer = |target: u32| gl.bind_buffer(target, named(glow::NativeBuffer, value));
                match name {
                    // One that the host deleted while it was in use is gone now.
                    glow::CURRENT_PROGRAM => gl.use_program(
                        named(glow::NativeProgram, value).filter(|&program| gl.is_program(program)),
                    ),
                    glow::POINT_SPRITE_COORD_ORIGIN => {
                        gl.point_parameter.iter().for_each(|set| set(name, value as i32))
                    }
                    glow::ACTIVE_TEXTURE => gl.active_texture(value),
                    glow::ARRAY_BUFFER_BINDING => buffer(glow::ARRAY_BUFFER),
                    glow::ELEMENT_ARRAY_BUFFER_BINDING => buffer(glow::ELEMENT_ARRAY_BUFFER),
                    glow::PIXEL_PACK_BUFFER_BINDING => buffer(glow::PIXEL_PACK_BUFFER),
                    glow::PIXEL_UNPACK_BUFFER_BINDING => buffer(glow::PIXEL_UNPACK_BUFFER),
                    glow::VERTEX_ARRAY_BINDING => {
                        gl.bind_vertex_array(named(glow::NativeVertexArray, value))
                    }
                    glow::FRAMEBUFFER_BINDING => gl
                        .bind_framebuffer(glow::FRAMEBUFFER, named(glow::NativeFramebuffer, value)),
                    glow::READ_FRAMEBUFFER_BINDING => gl.bind_framebuffer(
                        glow::READ_FRAMEBUFFER,
                        named(glow::NativeFramebuffer, value),
                    ),
                    glow::RENDERBUFFER_BINDING => gl.bind_renderbuffer(
                        glow::RENDERBUFFER,
                        named(glow::NativeRenderbuffer, value),
                    ),
                    glow::DEPTH_WRITEMASK => gl.depth_mask(value != 0),
                    glow::DEPTH_FUNC => gl.depth_func(value),
                    glow::CULL_FACE_MODE => gl.cull_face(value),
                    glow::FRONT_FACE => gl.front_face(value),
                    glow::BLEND_EQUATION_RGB => {
                        gl.blend_equation_separate(value, get(glow::BLEND_EQUATION_ALPHA))
                    }
                    glow::BLEND_SRC_RGB => gl.blend_func_separate(
                        value,
                        get(glow::BLEND_DST_RGB),
                        get(glow::BLEND_SRC_ALPHA),
                        get(glow::BLEND_DST_ALPHA),
                    ),
                    glow::CLIP_ORIGIN => gl
                        .clip_control
                        .iter()
                        .for_each(|set| set(value, get(glow::CLIP_DEPTH_MODE))),
                    _ => {}
                }
            }
            gl.viewport(viewport[0], viewport[1], viewport[2], viewport[3]);
            gl.scissor(scissor[0], scissor[1], scissor[2], scissor[3]);
            gl.color_mask(
                self.color_mask[0],
                self.color_mask[1],
                self.color_mask[2],
                self.color_mask[3],
            );
            gl.clear_color(clear_color[0], clear_color[1], clear_color[2], clear_color[3]);
            gl.clear_depth(clear_depth[0].into());
            gl.depth_range(range[0].into(), range[1].into());
            gl.line_width(line_width[0]);
            self.draw_buffers.restore(gl);
            match self.polygon_mode.map(|mode| mode as u32) {
                [0, _] => {}
                // A core profile has one mode, and may give only that.
                [front, back] if back == front || back == 0 => {
                    gl.polygon_mode(glow::FRONT_AND_BACK, front)
                }
                [front, back] => [(glow::FRONT, front), (glow::BACK, back)]
                    .into_iter()
                    .for_each(|(face, mode)| gl.polygon_mode(face, mode)),
            }
        }
    }
}
