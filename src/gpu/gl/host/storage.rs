//! The host's storage buffers and image units, as far as kakan's programs can reach them.
//!
//! Every method needs the context to be current, and to have compute.

use smallvec::SmallVec;

use super::named;
use crate::{gpu::gl::features::Functions, shader::MAX_STORAGE};
use glow::HasContext;

/// The values of `names`, for each of the first bindings. `limit` names how many the context has.
fn indexed<const N: usize>(
    gl: &Functions,
    limit: u32,
    names: [u32; N],
) -> SmallVec<[[i32; N]; MAX_STORAGE]> {
    let count = gl.number(limit).min(MAX_STORAGE as u32);
    // SAFETY: each of these names has one value for each binding.
    (0..count)
        .map(|index| names.map(|name| unsafe { gl.get_parameter_indexed_i32(name, index) }))
        .collect()
}

pub struct StorageBuffers {
    general: u32,
    /// Each binding's buffer, start and size.
    bindings: SmallVec<[[i32; 3]; MAX_STORAGE]>,
}

impl StorageBuffers {
    pub fn save(gl: &Functions) -> Self {
        let names = [
            glow::SHADER_STORAGE_BUFFER_BINDING,
            glow::SHADER_STORAGE_BUFFER_START,
            glow::SHADER_STORAGE_BUFFER_SIZE,
        ];
        Self {
            general: gl.number(names[0]),
            bindings: indexed(gl, glow::MAX_SHADER_STORAGE_BUFFER_BINDINGS, names),
        }
    }

    pub fn restore(self, gl: &Functions) {
        const TARGET: u32 = glow::SHADER_STORAGE_BUFFER;
        // SAFETY: the values are the context's own.
        unsafe {
            for (index, [name, start, size]) in (0..).zip(self.bindings) {
                let buffer = named(glow::NativeBuffer, name as u32);
                match size {
                    0 => gl.bind_buffer_base(TARGET, index, buffer),
                    _ => gl.bind_buffer_range(TARGET, index, buffer, start, size),
                }
            }
            gl.bind_buffer(TARGET, named(glow::NativeBuffer, self.general));
        }
    }
}

/// The arguments of `glBindImageTexture`, for each unit.
pub struct Images(SmallVec<[[i32; 6]; MAX_STORAGE]>);

impl Images {
    pub fn save(gl: &Functions) -> Self {
        let names = [
            glow::IMAGE_BINDING_NAME,
            glow::IMAGE_BINDING_LEVEL,
            glow::IMAGE_BINDING_LAYERED,
            glow::IMAGE_BINDING_LAYER,
            glow::IMAGE_BINDING_ACCESS,
            glow::IMAGE_BINDING_FORMAT,
        ];
        Self(indexed(gl, glow::MAX_IMAGE_UNITS, names))
    }

    pub fn restore(self, gl: &Functions) {
        for (unit, [name, mip, is_layered, layer, access, format]) in (0..).zip(self.0) {
            // SAFETY: the values are the context's own.
            unsafe {
                // kakan may have deleted the texture since.
                let texture =
                    named(glow::NativeTexture, name as u32).filter(|&each| gl.is_texture(each));
                // Some ES drivers start a unit with desktop GL's format, and then refuse that.
                let format = if texture.is_none() && gl.features.is_es {
                    glow::R32UI
                } else {
                    format as u32
                };
                gl.bind_image_texture(
                    unit,
                    texture,
                    mip,
                    is_layered != 0,
                    layer,
                    access as u32,
                    format,
                );
            }
        }
    }
}
