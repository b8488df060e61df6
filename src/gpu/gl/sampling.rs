//! How textures are sampled: by sampler objects, or on the old tiers by each texture's parameters.

use std::collections::hash_map::Entry;

use glow::HasContext;
use smallvec::SmallVec;

use super::{
    Gl,
    bound::comparison,
    failure,
    features::{Functions, take_first_error},
    texture::target,
};
use crate::{
    error::Result,
    resources::{
        DepthTest, Filter, MipFilter, Sampling, TextureId, TextureKind, TextureShape, Wrap,
    },
};

/// The names and values of sampling parameters.
pub type Parameters = SmallVec<[(u32, i32); 8]>;

/// These are of `EXT_texture_sRGB_decode`.
pub const TEXTURE_SRGB_DECODE: u32 = 0x8A48;
pub const DECODE: u32 = 0x8A49;
pub const SKIP_DECODE: u32 = 0x8A4A;

/// About what one entry of `host_parameters` takes.
const ENTRY_BYTES: usize = size_of::<Parameters>() + 16;

/// ANGLE's ES 2.0 names `EXT_shadow_samplers`, and then refuses its parameters. Asking changes no
/// state, but takes the error flags.
pub fn supports_depth_compare(gl: &glow::Context) -> bool {
    take_first_error(gl);
    // SAFETY: the context is current.
    unsafe {
        let mode = gl.get_tex_parameter_i32(glow::TEXTURE_2D, glow::TEXTURE_COMPARE_MODE);
        gl.tex_parameter_i32(glow::TEXTURE_2D, glow::TEXTURE_COMPARE_MODE, mode);
    }
    take_first_error(gl) != Some(glow::INVALID_ENUM)
}

fn parameters(gl: &Functions, sampling: Sampling) -> Parameters {
    let is_linear = sampling.filter == Filter::Linear;
    let by_filter = |linear: u32, nearest: u32| if is_linear { linear } else { nearest };
    let near = by_filter(glow::LINEAR, glow::NEAREST);
    let far = match sampling.mip_filter {
        MipFilter::Off => near,
        MipFilter::Nearest => by_filter(glow::LINEAR_MIPMAP_NEAREST, glow::NEAREST_MIPMAP_NEAREST),
        MipFilter::Linear => by_filter(glow::LINEAR_MIPMAP_LINEAR, glow::NEAREST_MIPMAP_LINEAR),
    };
    let [s, t, r] = [sampling.wrap[0], sampling.wrap[1], sampling.wrap_w].map(|wrap| match wrap {
        Wrap::Clamp => glow::CLAMP_TO_EDGE,
        Wrap::Repeat => glow::REPEAT,
        Wrap::Mirror => glow::MIRRORED_REPEAT,
    });
    let compares = gl.features.has_shadow_samplers;
    let test = sampling.compare;
    let all = [
        (true, glow::TEXTURE_MIN_FILTER, far),
        (true, glow::TEXTURE_MAG_FILTER, near),
        (true, glow::TEXTURE_WRAP_S, s),
        (true, glow::TEXTURE_WRAP_T, t),
        (gl.features.is_modern, glow::TEXTURE_WRAP_R, r),
        (sampling.skips_decoding, TEXTURE_SRGB_DECODE, SKIP_DECODE),
        (gl.features.has_anisotropy, glow::TEXTURE_MAX_ANISOTROPY, sampling.anisotropy.into()),
        (
            compares,
            glow::TEXTURE_COMPARE_MODE,
            test.map_or(glow::NONE, |_| glow::COMPARE_REF_TO_TEXTURE),
        ),
        (compares, glow::TEXTURE_COMPARE_FUNC, comparison(test.unwrap_or(DepthTest::LessEqual))),
    ];
    all.into_iter().filter(|each| each.0).map(|(_, name, value)| (name, value as i32)).collect()
}

/// # Safety
/// The context is current, and the texture is bound to the active unit.
unsafe fn set(gl: &Functions, kind: TextureKind, parameters: &Parameters) {
    for &(name, value) in parameters {
        // SAFETY: the caller's promise.
        unsafe { gl.tex_parameter_i32(target(kind), name, value) };
    }
}

/// Gives a new texture parameters with which the host's GL code can sample it.
///
/// # Safety
/// As for [`set`].
pub unsafe fn set_initial_parameters(gl: &Functions, shape: &TextureShape) -> Sampling {
    let is_plain =
        !shape.format.is_depth() && !shape.format.is_float() && !shape.format.is_integer();
    let sampling = Sampling {
        skips_decoding: shape.has_srgb_view,
        ..Sampling::plain(if is_plain { Filter::Linear } else { Filter::Nearest })
    };
    // SAFETY: the caller's promise.
    unsafe { set(gl, shape.kind, &parameters(gl, sampling)) };
    sampling
}

impl Gl {
    pub(super) fn bind_texture(
        &mut self,
        unit: usize,
        id: TextureId,
        sampling: Sampling,
    ) -> Result<()> {
        let gl = &self.gl;
        let texture = &mut self.textures[id.0];
        // SAFETY: the context is current.
        unsafe { self.bound.free_sampler(gl, unit) };
        // A multisampled texture is bound already, and has no parameters.
        let Some(raw) = texture.raw.filter(|_| !texture.is_multisampled) else { return Ok(()) };
        let kind = texture.shape.kind;
        // SAFETY: the context is current.
        unsafe {
            self.bound.texture(gl, unit, kind, raw);
            if gl.features.is_modern {
                if self.bound.samplings[unit] != Some(sampling) {
                    if let Entry::Vacant(entry) = self.samplers.entry(sampling) {
                        let sampler = *entry.insert(gl.create_sampler().map_err(failure)?);
                        for (name, value) in parameters(gl, sampling) {
                            gl.sampler_parameter_i32(sampler, name, value);
                        }
                    }
                    gl.bind_sampler(unit as u32, Some(self.samplers[&sampling]));
                    self.bound.samplings[unit] = Some(sampling);
                }
                return Ok(());
            }
            let mut current = &mut texture.sampling;
            if self.capabilities.belongs_to_host {
                self.host_parameters.try_reserve(1)?;
                // The host sees every texture's parameters, and may have changed them.
                let entry = self.host_parameters.entry(raw).or_insert_with(|| {
                    self.bound.edit_texture(gl, unit, kind, raw);
                    let hosts = parameters(gl, sampling)
                        .into_iter()
                        .map(|(name, _)| (name, gl.get_tex_parameter_i32(target(kind), name)));
                    (kind, hosts.collect(), None)
                });
                current = &mut entry.2;
            }
            if current.replace(sampling) != Some(sampling) {
                self.bound.edit_texture(gl, unit, kind, raw);
                set(gl, kind, &parameters(gl, sampling));
            }
        }
        Ok(())
    }

    /// Gives each texture the parameters that it had before this turn.
    pub(super) fn restore_host_parameters(&mut self) {
        if self.host_parameters.is_empty() {
            // Draining takes time in proportion to the capacity, and this runs for each destroyed texture.
            return;
        }
        let count = self.host_parameters.len();
        for (raw, (kind, parameters, _)) in self.host_parameters.drain() {
            // SAFETY: the context is current.
            unsafe {
                self.bound.edit_texture(&self.gl, 0, kind, raw);
                set(&self.gl, kind, &parameters);
            }
        }
        self.host_parameters_peak.note(count * ENTRY_BYTES);
        if self.host_parameters_peak.is_oversized(self.host_parameters.capacity() * ENTRY_BYTES) {
            self.host_parameters = Default::default();
        }
    }
}
