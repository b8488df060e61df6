//! Uniform names, and the calls that give a state its uniforms and textures. The latter only copy bits.

use std::ffi::{c_char, c_void};

use crate::{
    abi::*,
    error::{Result, ensure, known_flags},
    ffi::{
        args::{self, Out},
        guard::{on_context, recording_quickly},
    },
    frame::{TextureUse, Value},
    handle::{Handle, Kind},
    resources::{DepthTest, Filter, MAX_ANISOTROPY, MipFilter, Sampling, Wrap},
    shader::UniformType,
};

const MAX_UNIFORM_ITEMS: u32 = 4096;

/// Gives a uniform `count` tightly packed values of the `KAKAN_UNIFORM_` type `value_type`, or with
/// a count of 0 takes its value away. What is not set has its initialiser, or is zero; what no
/// shader declares is ignored. A uniform block's name takes its std140 bytes, as an array of vec4.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT; and later, for dropped jobs, UNIFORM_TYPE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_state_set_uniform(
    recorder: Recorder,
    uniform: Uniform,
    value_type: u32,
    values: *const c_void,
    count: u32,
) -> Status {
    #[inline(always)]
    unsafe fn value<'a>(
        value_type: u32,
        values: *const c_void,
        count: u32,
    ) -> Result<Value<&'a [u8]>> {
        let kind = UniformType::from_abi(value_type, "value_type")?;
        ensure!(
            count <= MAX_UNIFORM_ITEMS,
            Limit,
            "count is {count}, over the limit of {MAX_UNIFORM_ITEMS}"
        );
        Ok(Value::Uniform(kind, args::bytes(values, count as usize * kind.words() * 4, "values")?))
    }
    recording_quickly!(
        recorder, uniform: Uniform, value_type: u32, values: *const c_void, count: u32;
        |recorder| (value_type, count, values.is_null()) == (UNIFORM_VEC4, 1, false)
            && value(UNIFORM_VEC4, values, 1).is_ok_and(|value| recorder.try_bind(Handle(uniform.id), value)),
        |recorder| count == 1
            && value(value_type, values, 1).is_ok_and(|value| recorder.try_bind(Handle(uniform.id), value)),
        |recorder| {
            let value = value(value_type, values, count)?;
            recorder.bind(Handle(uniform.id), (count > 0).then_some(value))
        }
    )
}

#[inline(always)]
pub(super) unsafe fn texture_use(
    texture: Texture,
    sampler: *const SamplerDesc,
) -> Result<Value<&'static [u8]>> {
    let desc = args::desc_or_default(sampler, "sampler")?;
    let sampling = Sampling {
        skips_decoding: false,
        filter: Filter::from_abi(desc.filter, "filter")?,
        wrap: [Wrap::from_abi(desc.wrap_u, "wrap_u")?, Wrap::from_abi(desc.wrap_v, "wrap_v")?],
        wrap_w: Wrap::from_abi(desc.wrap_w, "wrap_w")?,
        mip_filter: MipFilter::from_abi(desc.mip_filter, "mip_filter")?,
        anisotropy: desc.anisotropy.clamp(1, MAX_ANISOTROPY) as u8,
        compare: Some(DepthTest::from_abi(desc.compare, "compare")?)
            .filter(|&test| test != DepthTest::LessEqual),
    };
    let previous_frame = known_flags(desc.flags, SAMPLER_PREVIOUS_FRAME, "flags")? != 0;
    Ok(Value::Texture(TextureUse {
        texture: Handle(texture.id),
        sampling,
        previous_frame,
        storage: None,
    }))
}

/// Gives a sampler a texture, or with zero takes it away. `sampler` may be null, for linear
/// filtering and clamping. A target counts as reading each texture that the state of any of its
/// jobs has, whether or not the shader samples it.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT; the texture is checked at submit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_state_set_texture(
    recorder: Recorder,
    uniform: Uniform,
    texture: Texture,
    sampler: *const SamplerDesc,
) -> Status {
    recording_quickly!(
        recorder, uniform: Uniform, texture: Texture, sampler: *const SamplerDesc;
        |recorder| texture.id != 0 && sampler.is_null()
            && texture_use(texture, std::ptr::null()).is_ok_and(|used| recorder.try_bind(Handle(uniform.id), used)),
        |recorder| {
            let used = texture_use(texture, sampler)?;
            recorder.bind(Handle(uniform.id), (texture.id != 0).then_some(used))
        }
    )
}

/// Gives the id of a uniform's or sampler's name, such as "u_time" or "lights[1].color". An array
/// of plain values goes by its bare name. The id is the same for every shader.
///
/// Thread: any. Ownership: the id lasts as long as the context. Errors: LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_uniform_intern(
    context: Context,
    name: *const c_char,
    uniform: *mut Uniform,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        Out::new(uniform, "uniform")?
            .write(Uniform { id: context.shared.names.intern(args::text(name, "name")?)?.0 });
        Ok(())
    })
}
