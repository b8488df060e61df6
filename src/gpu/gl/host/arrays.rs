//! The host's vertex arrays. Without a vertex array object, nothing keeps them apart from kakan's.

use std::ffi::c_void;

use glow::HasContext;

use super::named;
use crate::gpu::gl::{baseline::Baseline, features::Functions};

pub struct Arrays {
    array_buffer: u32,
    rest: Rest,
}

enum Rest {
    VertexArray(u32),
    /// `enabled` has a bit for each attribute.
    Loose {
        index_buffer: u32,
        enabled: u32,
    },
}

fn attribute_number(gl: &Functions, index: u32, name: u32) -> u32 {
    let mut value = [0.0; 4];
    // SAFETY: the context is current, and the array has room for any attribute's value.
    unsafe { gl.get_vertex_attrib_parameter_f32_slice(index, name, &mut value) };
    value[0] as u32
}

/// Both methods need the context to be current.
impl Arrays {
    /// Saves the host's, and sets kakan's.
    pub fn replace(gl: &Functions, baseline: &Baseline, own: Option<glow::VertexArray>) -> Self {
        let array_buffer = gl.number(glow::ARRAY_BUFFER_BINDING);
        let rest = if gl.features.has_vertex_arrays {
            Rest::VertexArray(gl.number(glow::VERTEX_ARRAY_BINDING))
        } else {
            let bit = |index: u32| {
                attribute_number(gl, index, glow::VERTEX_ATTRIB_ARRAY_ENABLED).min(1) << index
            };
            let enabled = (0..baseline.attributes).map(bit).sum();
            Rest::Loose { index_buffer: gl.number(glow::ELEMENT_ARRAY_BUFFER_BINDING), enabled }
        };
        if let Some(arrays) = &gl.client_arrays {
            arrays.save_and_disable(gl);
        }
        baseline.apply_to_arrays(gl, own);
        Self { array_buffer, rest }
    }

    pub fn restore(self, gl: &Functions, baseline: &Baseline) {
        // SAFETY: the context is current, and each value is one that it gave.
        unsafe {
            match self.rest {
                Rest::VertexArray(name) => {
                    gl.bind_vertex_array(named(glow::NativeVertexArray, name))
                }
                Rest::Loose { index_buffer, enabled } => {
                    for index in 0..baseline.attributes {
                        if enabled >> index & 1 != 0 {
                            gl.enable_vertex_attrib_array(index)
                        } else {
                            gl.disable_vertex_attrib_array(index)
                        }
                    }
                    if let Some(arrays) = &gl.client_arrays {
                        arrays.restore();
                    }
                    gl.bind_buffer(
                        glow::ELEMENT_ARRAY_BUFFER,
                        named(glow::NativeBuffer, index_buffer),
                    );
                }
            }
            gl.bind_buffer(glow::ARRAY_BUFFER, named(glow::NativeBuffer, self.array_buffer));
        }
    }
}

pub struct Attribute {
    index: u32,
    /// The size, the type, whether it is normalised, the stride and the buffer.
    numbers: [u32; 5],
    pointer: *const c_void,
    divisor: Option<u32>,
}

/// Both methods need the context to be current.
impl Attribute {
    /// Saves the host's, unless the attribute is one of kakan's own vertex array, and has it step by vertex.
    pub fn replace(gl: &Functions, index: u32) -> Option<Self> {
        let number = |name: u32| attribute_number(gl, index, name);
        let names = [
            glow::VERTEX_ATTRIB_ARRAY_SIZE,
            glow::VERTEX_ATTRIB_ARRAY_TYPE,
            glow::VERTEX_ATTRIB_ARRAY_NORMALIZED,
            glow::VERTEX_ATTRIB_ARRAY_STRIDE,
            glow::VERTEX_ATTRIB_ARRAY_BUFFER_BINDING,
        ];
        let has_divisor = gl.features.has_instancing;
        let saved = (!gl.features.has_vertex_arrays).then(|| {
            let mut pointer = std::ptr::null();
            if let Some(get) = gl.get_attribute_pointer {
                // SAFETY: the context is current, and the answer is one pointer.
                unsafe { get(index, glow::VERTEX_ATTRIB_ARRAY_POINTER, &mut pointer) };
            }
            let divisor = has_divisor.then(|| number(glow::VERTEX_ATTRIB_ARRAY_DIVISOR));
            Self { index, numbers: names.map(number), pointer, divisor }
        });
        if has_divisor {
            // SAFETY: the context is current, and has instancing.
            unsafe { gl.vertex_attrib_divisor(index, 0) };
        }
        saved
    }

    pub fn restore(self, gl: &Functions) {
        let [size, kind, is_normalised, stride, buffer] = self.numbers;
        // SAFETY: the context is current, and each value is one that it gave.
        unsafe {
            gl.bind_buffer(glow::ARRAY_BUFFER, named(glow::NativeBuffer, buffer));
            if let Some(set) = gl.attribute_pointer {
                set(
                    self.index,
                    size as i32,
                    kind,
                    is_normalised as u8,
                    stride as i32,
                    self.pointer,
                );
            }
            if let Some(divisor) = self.divisor {
                gl.vertex_attrib_divisor(self.index, divisor);
            }
        }
    }
}
