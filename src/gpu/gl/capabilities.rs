//! A context's limits and features, in the terms that hold for every backend.

use glow::HasContext;

use super::{
    features::{Features, Functions, MAX_ATTRIBUTES, MAX_UNITS},
    formats,
};
use crate::{
    abi,
    resources::{
        BackendKind, Capabilities, Format, JOINT_STEP, LEAST_MAX_INDEX, MAX_ANISOTROPY,
        MAX_BUFFER_BYTES, MAX_JOINTS, MAX_LAYERS, MAX_TEXTURE_SIZE,
    },
};

/// Names of software renderers, in lower case.
const SOFTWARE: [&str; 7] =
    ["llvmpipe", "softpipe", "swrast", "swiftshader", "software", "gdi generic", "basic render"];

impl Functions {
    pub fn capabilities(&self, belongs_to_host: bool, validation: bool) -> Capabilities {
        let Features { tier, is_modern, has_instancing, has_anisotropy, has_blit, .. } =
            self.features;
        let mut viewport = [0; 2];
        // SAFETY: the context is current, and the limit is two numbers.
        unsafe { self.get_parameter_i32_slice(glow::MAX_VIEWPORT_DIMS, &mut viewport) };
        let device_name = self.device_name();
        let beyond_es2 = |extension: &str| tier != BackendKind::Gles2 || self.has(extension);
        let Features { is_es, has_timer, has_compute, .. } = self.features;
        let formats = formats::offered(self);
        let has_precise_fragments = tier != BackendKind::Gles2
            // SAFETY: the context is current.
            || unsafe { self.get_shader_precision_format(glow::FRAGMENT_SHADER, glow::HIGH_FLOAT) }
                .is_some_and(|format| format.precision > 0);
        let has_blocks = |stage: u32| self.number(stage) > 0;
        let features = [
            (abi::FEATURE_BLEND_MIN_MAX, beyond_es2("GL_EXT_blend_minmax")),
            (abi::FEATURE_BLEND_EACH_COLOR, is_modern && self.features.is_at_least((4, 0), (3, 2))),
            (abi::FEATURE_DEPTH_CLAMP, self.has_depth_clamp()),
            (abi::FEATURE_WIREFRAME | abi::FEATURE_OCCLUSION_COUNTS, !is_es),
            (
                abi::FEATURE_DEPTH_COPIES,
                beyond_es2("GL_EXT_frag_depth")
                    && has_precise_fragments
                    && formats.sampled.has(Format::Depth),
            ),
            (abi::FEATURE_OCCLUSION_QUERIES, tier != BackendKind::Gles2),
            (abi::FEATURE_TIMERS, has_timer),
            (abi::FEATURE_COMPUTE, has_compute),
            (
                abi::FEATURE_BUFFERS_IN_DRAWS,
                has_compute
                    && has_blocks(glow::MAX_VERTEX_SHADER_STORAGE_BLOCKS)
                    && has_blocks(glow::MAX_FRAGMENT_SHADER_STORAGE_BLOCKS),
            ),
            (abi::FEATURE_INSTANCING, has_instancing),
            (abi::FEATURE_WIDE_INDICES, beyond_es2("GL_OES_element_index_uint")),
            (abi::FEATURE_NPOT_WRAP, beyond_es2("GL_OES_texture_npot")),
            (abi::FEATURE_ARRAYS | abi::FEATURE_MODERN_GLSL | abi::FEATURE_ASYNC_READ, is_modern),
            (abi::FEATURE_SHADOW_SAMPLERS, self.features.has_shadow_samplers),
            (abi::FEATURE_DRAWN_MIPS, beyond_es2("GL_OES_fbo_render_mipmap")),
            (abi::FEATURE_SEPARATE_SAMPLERS | abi::FEATURE_UNIFORM_BLOCKS, is_modern),
            (abi::FEATURE_VOLUME_TEXTURES | abi::FEATURE_INTEGER_TEXTURES, is_modern),
        ];
        let sizes = [
            self.number(glow::MAX_TEXTURE_SIZE),
            self.number(glow::MAX_RENDERBUFFER_SIZE),
            viewport[0] as u32,
            viewport[1] as u32,
        ];
        Capabilities {
            backend: tier,
            software: SOFTWARE.iter().any(|name| device_name.to_lowercase().contains(name)),
            device_name,
            validation,
            belongs_to_host,
            number: 0,
            features: features.iter().filter(|each| each.1).fold(0, |all, each| all | each.0),
            formats,
            needs_all_mips: tier == BackendKind::Gles2,
            max_colors: if beyond_es2("GL_EXT_draw_buffers") {
                self.number(glow::MAX_DRAW_BUFFERS)
                    .min(self.number(glow::MAX_COLOR_ATTACHMENTS))
                    .clamp(1, abi::MAX_COLORS)
            } else {
                1
            },
            max_layers: if is_modern {
                self.number(glow::MAX_ARRAY_TEXTURE_LAYERS).min(MAX_LAYERS)
            } else {
                1
            },
            max_volume_size: if is_modern {
                self.number(glow::MAX_3D_TEXTURE_SIZE).min(MAX_LAYERS)
            } else {
                0
            },
            max_anisotropy: if has_anisotropy {
                self.number(glow::MAX_TEXTURE_MAX_ANISOTROPY).clamp(1, MAX_ANISOTROPY)
            } else {
                1
            },
            max_samples: if has_blit {
                1 << self.number(glow::MAX_SAMPLES).max(1).ilog2()
            } else {
                1
            },
            max_texture_size: sizes.into_iter().fold(MAX_TEXTURE_SIZE, u32::min),
            max_index: if self.features.is_at_least((4, 3), (3, 0)) {
                self.number(glow::MAX_ELEMENT_INDEX).max(LEAST_MAX_INDEX)
            } else {
                u32::MAX
            },
            max_attributes: self.number(glow::MAX_VERTEX_ATTRIBS).min(MAX_ATTRIBUTES) as usize,
            max_samplers: (self.number(glow::MAX_TEXTURE_IMAGE_UNITS) as usize).min(MAX_UNITS),
            // A skinned vertex has six attributes, and an instance up to seven.
            max_joints: if self.number(glow::MAX_VERTEX_ATTRIBS) < 13 {
                0
            } else {
                (self.features.vertex_uniform_vectors.saturating_sub(128) as usize / 3 / JOINT_STEP
                    * JOINT_STEP)
                    .min(MAX_JOINTS)
            },
            has_base_vertex: self.base_draws.is_some(),
            has_srgb_views: self.features.is_modern && self.has("GL_EXT_texture_sRGB_decode"),
            has_instance_attributes: self.features.has_instancing,
            has_precise_fragments,
            max_buffer_size: if has_compute {
                self.number(glow::MAX_SHADER_STORAGE_BLOCK_SIZE).min(MAX_BUFFER_BYTES)
            } else {
                0
            },
            uniform_alignment: 1,
        }
    }
}
