//! The shaders with which planes are drawn. Each covers its target, and has at most one texture
//! and two numbers.

use crate::{gpu::fullscreen, shader::Source};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shader {
    /// Copies the sample `u_sample` of each pixel.
    FetchSample,
    /// Gives the bytes of a depth texture's floats.
    FetchDepthBits,
    /// Gives each depth as a 32-bit normalised integer, on GLSL that has no integers.
    FetchFixedDepth,
    /// Gives the value of the bit `u_bit` in red.
    ShowBit,
    /// The three `Put` shaders copy a plane. If `is_masked`, they write only the sample `u_sample`.
    PutColor {
        is_masked: bool,
    },
    PutDepth {
        is_masked: bool,
    },
    /// Keeps the pixels that have the bit `u_bit`, for the stencil operation to set it.
    PutBit {
        is_masked: bool,
    },
}

/// A fragment stage that runs `$body` with the plane's `texel`.
macro_rules! put {
    ($is_masked:expr, $body:literal) => {
        if $is_masked {
            put!(
                "#extension GL_ARB_sample_shading : enable\n",
                // With the limits that kakan gives it, glslang takes no constant index here.
                "\n#ifdef VULKAN\ngl_SampleMask[int(u_sample) / 32]\n#else\ngl_SampleMask[0]\n#endif\n\
                 = 1 << int(u_sample);",
                $body
            )
        } else {
            put!("", "", $body)
        }
    };
    ($head:literal, $mask:literal, $body:literal) => {
        concat!(
            $head,
            "uniform sampler2D u_texture; uniform float u_sample, u_bit; varying vec2 v_place;",
            "void main() { vec4 texel = texture2D(u_texture, v_place);",
            $mask,
            $body,
            "}"
        )
    };
}

impl Shader {
    pub fn source(self) -> Source {
        let fragment = match self {
            // `Backend::create_sample_program` makes a `sampler2DMS` of it.
            Self::FetchSample => {
                "#version 330
                uniform sampler2D u_texture; uniform float u_sample; out vec4 color;
                void main() { color = texelFetch(u_texture, ivec2(gl_FragCoord.xy), int(u_sample)); }"
            }
            Self::FetchDepthBits => {
                "#version 330
                uniform sampler2D u_texture; in vec2 v_place; out vec4 color;
                void main() {
                    uint bits = floatBitsToUint(texture(u_texture, v_place).r);
                    color = vec4(uvec4(bits, bits >> 8, bits >> 16, bits >> 24) & 255u) / 255.0;
                }"
            }
            Self::FetchFixedDepth => {
                "#if defined(GL_ES) && !defined(GL_FRAGMENT_PRECISION_HIGH)
                #error fragment shaders have too little precision
                #endif
                uniform sampler2D u_texture; varying vec2 v_place;
                float take_byte(inout float rest) {
                    float digit = min(floor(rest * 256.0), 255.0);
                    rest = rest * 256.0 - digit;
                    return digit / 255.0;
                }
                void main() {
                    float rest = texture2D(u_texture, v_place).r;
                    vec4 bytes;
                    bytes.a = take_byte(rest); bytes.b = take_byte(rest);
                    bytes.g = take_byte(rest); bytes.r = take_byte(rest);
                    gl_FragColor = bytes;
                }"
            }
            Self::ShowBit => {
                "uniform float u_bit; void main() { gl_FragColor = vec4(u_bit / 255.0, 0.0, 0.0, 1.0); }"
            }
            Self::PutColor { is_masked } => put!(is_masked, "gl_FragColor = texel;"),
            Self::PutDepth { is_masked } => {
                put!(is_masked, "gl_FragDepth = clamp(texel.r, 0.0, 1.0);")
            }
            Self::PutBit { is_masked } => put!(
                is_masked,
                "if (kakan_mask_bit(floor(texel.r * 255.0 + 0.5), u_bit) < 0.5) discard;"
            ),
        };
        Source::built_in(fullscreen::VERTEX_SHADER, fragment)
    }
}
