//! The host's own GL state, saved around each turn.

use std::{ffi::c_void, num::NonZeroU32};

use glow::HasContext;
use smallvec::SmallVec;

use super::{
    baseline::{Baseline, switch},
    bound::StateCache,
    draw_buffers::DrawBuffers,
    features::{Functions, MAX_ATTRIBUTES, MAX_UNITS},
};

/// The integer state that every context has.
const COMMON_NUMBERS: [u32; 16] = [
    glow::CURRENT_PROGRAM,
    glow::ACTIVE_TEXTURE,
    glow::ARRAY_BUFFER_BINDING,
    glow::FRAMEBUFFER_BINDING,
    glow::RENDERBUFFER_BINDING,
    glow::DEPTH_WRITEMASK,
    glow::DEPTH_FUNC,
    glow::STENCIL_CLEAR_VALUE,
    glow::CULL_FACE_MODE,
    glow::FRONT_FACE,
    glow::BLEND_EQUATION_RGB,
    glow::BLEND_EQUATION_ALPHA,
    glow::BLEND_SRC_RGB,
    glow::BLEND_DST_RGB,
    glow::BLEND_SRC_ALPHA,
    glow::BLEND_DST_ALPHA,
];

const STENCIL: [[u32; 6]; 2] = [
    [
        glow::STENCIL_FUNC,
        glow::STENCIL_VALUE_MASK,
        glow::STENCIL_WRITEMASK,
        glow::STENCIL_FAIL,
        glow::STENCIL_PASS_DEPTH_FAIL,
        glow::STENCIL_PASS_DEPTH_PASS,
    ],
    [
        glow::STENCIL_BACK_FUNC,
        glow::STENCIL_BACK_VALUE_MASK,
        glow::STENCIL_BACK_WRITEMASK,
        glow::STENCIL_BACK_FAIL,
        glow::STENCIL_BACK_PASS_DEPTH_FAIL,
        glow::STENCIL_BACK_PASS_DEPTH_PASS,
    ],
];

/// One of the host's attribute arrays, where no vertex array object keeps them apart from ours.
struct Attribute {
    /// Enabled, size, type, normalised, stride, buffer and divisor.
    numbers: [u32; 7],
    pointer: *const c_void,
}

/// Everything that kakan may change.
pub struct SavedState {
    switches: SmallVec<[bool; 64]>,
    storage: SmallVec<[u32; 16]>,
    numbers: SmallVec<[(u32, u32); 32]>,
    /// Each unit's 2D texture, cube, array and sampler.
    units: SmallVec<[[u32; 4]; MAX_UNITS]>,
    /// The first unit's multisampled texture, in a turn that binds one.
    multisampled: Option<u32>,
    /// The values of [`STENCIL`], for the front and the back.
    stencil: [[u32; 6]; 2],
    attributes: SmallVec<[Attribute; MAX_ATTRIBUTES as usize]>,
    viewport: [i32; 4],
    scissor: [i32; 4],
    color_mask: [bool; 4],
    draw_buffers: DrawBuffers,
    polygon_mode: [i32; 2],
    /// The clear colour, the clear depth, the depth range, the line width, and the polygon offset's
    /// factor and units.
    floats: [[f32; 4]; 6],
}

fn named<T>(make: fn(NonZeroU32) -> T, name: u32) -> Option<T> {
    NonZeroU32::new(name).map(make)
}

impl SavedState {
    pub fn take(gl: &Functions, baseline: &Baseline) -> Self {
        let features = &gl.features;
        let groups: [(bool, &[u32]); 7] = [
            (true, &COMMON_NUMBERS),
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
                    gl.number(glow::TEXTURE_BINDING_CUBE_MAP),
                    if features.is_modern { gl.number(glow::TEXTURE_BINDING_2D_ARRAY) } else { 0 },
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
                if let Some(get) = gl.get_attribute_pointer {
                    get(index, glow::VERTEX_ATTRIB_ARRAY_POINTER, &mut pointer);
                }
                Attribute { numbers: names.map(number), pointer }
            };
            let attribute_count = if features.has_vertex_arrays { 0 } else { baseline.attributes };
            let mut saved = Self {
                switches: baseline.switches.iter().map(|each| gl.is_enabled(each.0)).collect(),
                storage: baseline.storage.iter().map(|each| gl.number(each.0)).collect(),
                numbers,
                units: (0..baseline.units).map(unit).collect(),
                attributes: (0..attribute_count).map(attribute).collect(),
                multisampled: None,
                viewport: [0; 4],
                scissor: [0; 4],
                color_mask: gl.get_parameter_bool_array(glow::COLOR_WRITEMASK),
                draw_buffers: DrawBuffers::take(gl),
                polygon_mode: [0; 2],
                floats: [[0.0; 4]; 6],
                stencil: STENCIL.map(|names| names.map(|name| gl.number(name))),
            };
            gl.get_parameter_i32_slice(glow::VIEWPORT, &mut saved.viewport);
            gl.get_parameter_i32_slice(glow::SCISSOR_BOX, &mut saved.scissor);
            let names = [
                glow::COLOR_CLEAR_VALUE,
                glow::DEPTH_CLEAR_VALUE,
                glow::DEPTH_RANGE,
                glow::LINE_WIDTH,
                glow::POLYGON_OFFSET_FACTOR,
                glow::POLYGON_OFFSET_UNITS,
            ];
            for (name, value) in names.into_iter().zip(&mut saved.floats) {
                gl.get_parameter_f32_slice(name, value);
            }
            if !features.is_es {
                gl.get_parameter_i32_slice(glow::POLYGON_MODE, &mut saved.polygon_mode);
            }
            if let Some(arrays) = &gl.client_arrays {
                arrays.save_and_disable(gl);
            }
            saved
        }
    }

    /// Call this before binding a multisampled texture, with the first unit active.
    pub fn keep_multisampled_binding(&mut self, gl: &Functions) {
        self.multisampled.get_or_insert_with(|| gl.number(glow::TEXTURE_BINDING_2D_MULTISAMPLE));
    }

    /// A texture that kakan deleted meanwhile must not be bound again: that would create it anew.
    pub fn forget_texture(&mut self, name: u32) {
        for bound in self.units.iter_mut().flat_map(|unit| &mut unit[..3]) {
            if *bound == name {
                *bound = 0;
            }
        }
    }

    pub fn restore(&self, gl: &Functions, baseline: &Baseline, bound: &StateCache) {
        let get =
            |name: u32| self.numbers.iter().find(|each| each.0 == name).map_or(0, |each| each.1);
        let [clear_color, clear_depth, range, line_width, factor, units] = self.floats;
        let Self { viewport, scissor, .. } = *self;
        // SAFETY: the context is current, and each value is one that it gave.
        unsafe {
            for (&(name, _), &is_on) in baseline.switches.iter().zip(&self.switches) {
                switch(gl, name, is_on);
            }
            for (&(name, _), &value) in baseline.storage.iter().zip(&self.storage) {
                gl.pixel_store_i32(name, value as i32);
            }
            for (index, &[texture, cube, array, sampler]) in (0..).zip(&self.units) {
                gl.active_texture(glow::TEXTURE0 + index);
                gl.bind_texture(glow::TEXTURE_2D, named(glow::NativeTexture, texture));
                gl.bind_texture(glow::TEXTURE_CUBE_MAP, named(glow::NativeTexture, cube));
                if gl.features.is_modern {
                    gl.bind_texture(glow::TEXTURE_2D_ARRAY, named(glow::NativeTexture, array));
                }
                if let (0, Some(name)) = (index, self.multisampled) {
                    gl.bind_texture(glow::TEXTURE_2D_MULTISAMPLE, named(glow::NativeTexture, name));
                }
                if baseline.has_samplers {
                    gl.bind_sampler(index, named(glow::NativeSampler, sampler));
                }
            }
            for (index, &Attribute { numbers, pointer }) in (0..).zip(&self.attributes) {
                let [is_enabled, size, kind, is_normalised, stride, buffer, divisor] = numbers;
                gl.bind_buffer(glow::ARRAY_BUFFER, named(glow::NativeBuffer, buffer));
                if let Some(set) = gl.attribute_pointer {
                    set(index, size as i32, kind, is_normalised as u8, stride as i32, pointer);
                }
                if is_enabled != 0 {
                    gl.enable_vertex_attrib_array(index)
                } else {
                    gl.disable_vertex_attrib_array(index)
                }
                if gl.features.has_instancing {
                    gl.vertex_attrib_divisor(index, divisor);
                }
            }
            if let Some(arrays) = &gl.client_arrays {
                arrays.restore();
            }
            for &(name, value) in &self.numbers {
                let buffer = |target: u32| gl.bind_buffer(target, named(glow::NativeBuffer, value));
                let framebuffer = named(glow::NativeFramebuffer, value);
                match name {
                    // A program that the host deleted while it was in use is gone now.
                    glow::CURRENT_PROGRAM => gl.use_program(
                        named(glow::NativeProgram, value).filter(|&program| gl.is_program(program)),
                    ),
                    glow::POINT_SPRITE_COORD_ORIGIN if let Some(set) = gl.point_parameter => {
                        set(name, value as i32)
                    }
                    glow::ACTIVE_TEXTURE => gl.active_texture(value),
                    glow::ARRAY_BUFFER_BINDING => buffer(glow::ARRAY_BUFFER),
                    glow::ELEMENT_ARRAY_BUFFER_BINDING => buffer(glow::ELEMENT_ARRAY_BUFFER),
                    glow::PIXEL_PACK_BUFFER_BINDING => buffer(glow::PIXEL_PACK_BUFFER),
                    glow::PIXEL_UNPACK_BUFFER_BINDING => buffer(glow::PIXEL_UNPACK_BUFFER),
                    glow::VERTEX_ARRAY_BINDING => {
                        gl.bind_vertex_array(named(glow::NativeVertexArray, value))
                    }
                    glow::FRAMEBUFFER_BINDING => {
                        gl.bind_framebuffer(glow::FRAMEBUFFER, framebuffer)
                    }
                    glow::READ_FRAMEBUFFER_BINDING => {
                        gl.bind_framebuffer(glow::READ_FRAMEBUFFER, framebuffer)
                    }
                    glow::RENDERBUFFER_BINDING => gl.bind_renderbuffer(
                        glow::RENDERBUFFER,
                        named(glow::NativeRenderbuffer, value),
                    ),
                    glow::DEPTH_WRITEMASK => gl.depth_mask(value != 0),
                    glow::STENCIL_CLEAR_VALUE => gl.clear_stencil(value as i32),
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
                    glow::CLIP_ORIGIN if let Some(set) = gl.clip_control => {
                        set(value, get(glow::CLIP_DEPTH_MODE))
                    }
                    _ => {}
                }
            }
            gl.viewport(viewport[0], viewport[1], viewport[2], viewport[3]);
            gl.scissor(scissor[0], scissor[1], scissor[2], scissor[3]);
            let [red, green, blue, alpha] = self.color_mask;
            gl.color_mask(red, green, blue, alpha);
            gl.clear_color(clear_color[0], clear_color[1], clear_color[2], clear_color[3]);
            gl.clear_depth(clear_depth[0].into());
            gl.depth_range(range[0].into(), range[1].into());
            gl.line_width(line_width[0]);
            // Only if kakan changed the offset, since `glPolygonOffset` also resets a clamp of the host's.
            if bound.depth_bias.is_some() {
                gl.polygon_offset(factor[0], units[0]);
            }
            for (side, face) in [glow::FRONT, glow::BACK].into_iter().enumerate() {
                let [test, read, written, fail, depth_fail, pass] = self.stencil[side];
                if let Some(references) = bound.old_references {
                    gl.stencil_func_separate(face, test, references[side], read);
                }
                gl.stencil_mask_separate(face, written);
                gl.stencil_op_separate(face, fail, depth_fail, pass);
            }
            self.draw_buffers.restore(gl);
            match self.polygon_mode.map(|mode| mode as u32) {
                [0, _] => {}
                // A core profile has one mode, and may give only that.
                [front, back] if back == front || back == 0 => {
                    gl.polygon_mode(glow::FRONT_AND_BACK, front)
                }
                [front, back] => {
                    gl.polygon_mode(glow::FRONT, front);
                    gl.polygon_mode(glow::BACK, back);
                }
            }
        }
    }
}
