//! The calls that record states. Like those for jobs, they only copy bits, and so need no float guard.

use crate::{
    abi::*,
    error::{Result, ensure, known_bool, known_flags},
    ffi::{
        args::{self, Out},
        guard::{recording, recording_quickly},
    },
    frame::{self, IDENTITY, Options, Order, StateMatrix},
    handle::Handle,
    resources::{self, Blend, Cull, DepthTest, DepthWrite, StencilAction, StencilTest},
    shader::ALL_COMPONENTS,
};

const ALL_FIELDS: u32 = FIELD_DEPTH_BIAS * 2 - 1;

fn color_mask(mask: u32) -> Result<u8> {
    known_flags(mask, KEEP_ALPHA * 2 - 1, "color_mask").map(|mask| mask as u8)
}

fn set_stencil(options: &mut Options, given: &Stencil) -> Result<()> {
    let reference = given.reference;
    ensure!(
        reference <= 255,
        OutOfRange,
        "the stencil's reference is {reference}, which is over 255"
    );
    let action = StencilAction::from_abi;
    options.raster.stencil = resources::Stencil {
        test: StencilTest::from_abi(given.test, "test")?,
        ignored_bits: given.ignored_bits as u8,
        kept_bits: given.kept_bits as u8,
        actions: [
            action(given.on_fail, "on_fail")?,
            action(given.on_depth_fail, "on_depth_fail")?,
            action(given.on_pass, "on_pass")?,
        ],
    };
    options.dynamics.stencil_reference = reference as u8;
    Ok(())
}

fn stencil_record(options: &Options) -> Stencil {
    let resources::Stencil { test, ignored_bits, kept_bits, actions } = options.raster.stencil;
    let [on_fail, on_depth_fail, on_pass] = actions.map(|action| action as u32);
    let reference = options.dynamics.stencil_reference.into();
    Stencil {
        test: test as u32,
        reference,
        ignored_bits: ignored_bits.into(),
        kept_bits: kept_bits.into(),
        on_fail,
        on_depth_fail,
        on_pass,
    }
}

fn depth_bias(constant: f32, slope: f32) -> Result<[u32; 2]> {
    const EXPONENT: u32 = 0x7F80_0000;
    let bits = [constant.to_bits(), slope.to_bits()];
    ensure!(
        bits.iter().all(|bits| bits & EXPONENT != EXPONENT),
        InvalidValue,
        "the depth bias is not finite"
    );
    Ok(bits)
}

fn with_fields(mut options: Options, desc: &StateDesc) -> Result<Options> {
    let has = |field: u32| desc.fields & field != 0;
    if has(FIELD_SHADER) {
        options.shader = Handle(desc.shader.id);
    }
    if has(FIELD_COMPONENTS) {
        options.components = known_flags(desc.components, ALL_COMPONENTS, "components")?;
    }
    if has(FIELD_ORDER) {
        options.order = Order::from_abi(desc.order, "order")?;
    }
    if has(FIELD_BLEND) {
        options.raster.blend = Blend::from_abi(desc.blend, "blend")?;
    }
    if has(FIELD_DEPTH_TEST) {
        options.raster.depth_test = DepthTest::from_abi(desc.depth_test, "depth_test")?;
    }
    if has(FIELD_DEPTH_WRITE) {
        options.raster.depth_write = DepthWrite::from_abi(desc.depth_write, "depth_write")?;
    }
    if has(FIELD_CULL) {
        options.raster.cull = Cull::from_abi(desc.cull, "cull")?;
    }
    if has(FIELD_SCISSOR) {
        options.scissor = known_bool(desc.scissor_on, "scissor_on")?.then_some(desc.scissor);
    }
    if has(FIELD_VIEWPORT) {
        options.viewport = desc.viewport;
    }
    if has(FIELD_COLOR_MASK) {
        options.raster.color_mask = color_mask(desc.color_mask)?;
    }
    if has(FIELD_STENCIL) {
        set_stencil(&mut options, &desc.stencil)?;
    }
    if has(FIELD_DEPTH_BIAS) {
        options.dynamics.depth_bias = depth_bias(desc.depth_bias, desc.slope_bias)?;
    }
    Ok(options)
}

/// Starts a new state in the selected target. What `desc` does not mark as set is inherited.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT; its shader is checked at submit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_state_new(recorder: Recorder, desc: *const StateDesc) -> Status {
    recording(recorder, |recorder| {
        let desc = args::desc(desc, "desc")?;
        known_flags(desc.fields, ALL_FIELDS, "fields")?;
        args::padding(desc.padding)?;
        let options = with_fields(recorder.options()?, &desc)?;
        recorder.change(|current| *current = options)?;
        let matrices = [
            (FIELD_VIEW, StateMatrix::View, &desc.view),
            (FIELD_PROJECTION, StateMatrix::Projection, &desc.projection),
            (FIELD_MATRIX, StateMatrix::Matrix, &desc.matrix),
        ];
        let mut set = matrices.into_iter().filter(|each| desc.fields & each.0 != 0);
        set.try_for_each(|(_, which, matrix)| {
            recorder.set_matrix(which, bytemuck::cast_ref(matrix))
        })
    })
}

/// Starts a new state that inherits nothing, as a target's first does. After a push, it lets a part of
/// the host, such as its UI, draw the same whatever was set before.
///
/// Thread: the recording one. Errors: NO_TARGET.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_state_reset(recorder: Recorder) -> Status {
    recording(recorder, frame::Recorder::reset_state)
}

/// Gives the current state, fully resolved and with every field marked. Set `struct_size` first.
///
/// Thread: the recording one. Errors: NO_TARGET.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_state_get(recorder: Recorder, state: *mut StateDesc) -> Status {
    recording(recorder, |recorder| {
        let options = recorder.options()?;
        Out::record(state, "state")?.write(StateDesc {
            struct_size: 0,
            fields: ALL_FIELDS,
            shader: Shader { id: options.shader.0 },
            components: options.components,
            order: options.order as u32,
            blend: options.raster.blend as u32,
            depth_test: options.raster.depth_test as u32,
            depth_write: options.raster.depth_write as u32,
            cull: options.raster.cull as u32,
            scissor_on: options.scissor.is_some().into(),
            color_mask: options.raster.color_mask.into(),
            stencil: stencil_record(&options),
            depth_bias: f32::from_bits(options.dynamics.depth_bias[0]),
            slope_bias: f32::from_bits(options.dynamics.depth_bias[1]),
            padding: 0,
            scissor: options.scissor.unwrap_or_default(),
            viewport: options.viewport,
            view: bytemuck::cast(recorder.matrix(StateMatrix::View)),
            projection: bytemuck::cast(recorder.matrix(StateMatrix::Projection)),
            matrix: bytemuck::cast(recorder.matrix(StateMatrix::Matrix)),
        });
        Ok(())
    })
}

/// Saves the current state and its target. A submit forgets what is still saved.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_state_push(recorder: Recorder) -> Status {
    recording_quickly!(recorder; frame::Recorder::try_push, frame::Recorder::push)
}

/// Goes on in the target and with the settings of the latest push.
///
/// Thread: the recording one. Errors: POP_WITHOUT_PUSH.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_state_pop(recorder: Recorder) -> Status {
    recording_quickly!(recorder; frame::Recorder::try_pop, frame::Recorder::pop)
}

/// Sets the matrix, for later jobs only, as each of the setters does. Null is the identity.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_state_set_matrix(recorder: Recorder, matrix: *const f32) -> Status {
    recording_quickly!(
        recorder, matrix: *const f32;
        |recorder| args::floats(matrix).is_some_and(|bits| recorder.try_set_matrix(&bits)),
        |recorder| recorder.set_matrix(StateMatrix::Matrix, &args::floats(matrix).unwrap_or(IDENTITY))
    )
}

/// Sets the view and the projection. Null is the identity.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_state_set_camera(
    recorder: Recorder,
    view: *const f32,
    projection: *const f32,
) -> Status {
    recording(recorder, |recorder| {
        recorder.set_matrix(StateMatrix::View, &args::floats(view).unwrap_or(IDENTITY))?;
        recorder.set_matrix(StateMatrix::Projection, &args::floats(projection).unwrap_or(IDENTITY))
    })
}

/// Sets the shader. Zero is each visual's built-in one.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT; the shader is checked at submit.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_state_set_shader(recorder: Recorder, shader: Shader) -> Status {
    recording(recorder, |recorder| recorder.change(|options| options.shader = Handle(shader.id)))
}

/// Sets a `KAKAN_ORDER_` value.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_state_set_order(recorder: Recorder, order: u32) -> Status {
    recording(recorder, |recorder| {
        Order::from_abi(order, "order")
            .and_then(|order| recorder.change(|options| options.order = order))
    })
}

/// Sets a `KAKAN_BLEND_` value.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_state_set_blend(recorder: Recorder, blend: u32) -> Status {
    recording(recorder, |recorder| {
        Blend::from_abi(blend, "blend")
            .and_then(|blend| recorder.change(|options| options.raster.blend = blend))
    })
}

/// Sets a `KAKAN_DEPTH_TEST_` and a `KAKAN_DEPTH_WRITE_` value.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_state_set_depth(
    recorder: Recorder,
    depth_test: u32,
    depth_write: u32,
) -> Status {
    recording(recorder, |recorder| {
        let depth = (
            DepthTest::from_abi(depth_test, "depth_test")?,
            DepthWrite::from_abi(depth_write, "depth_write")?,
        );
        recorder.change(|options| (options.raster.depth_test, options.raster.depth_write) = depth)
    })
}

/// Sets a `KAKAN_CULL_` value.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_state_set_cull(recorder: Recorder, cull: u32) -> Status {
    recording(recorder, |recorder| {
        Cull::from_abi(cull, "cull")
            .and_then(|cull| recorder.change(|options| options.raster.cull = cull))
    })
}

/// Sets `KAKAN_KEEP_` flags.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_state_set_color_mask(recorder: Recorder, mask: u32) -> Status {
    recording(recorder, |recorder| {
        color_mask(mask)
            .and_then(|mask| recorder.change(|options| options.raster.color_mask = mask))
    })
}

/// Sets the stencil test. Null turns it off.
///
/// Thread: the recording one. Errors: NO_TARGET, OUT_OF_RANGE, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_state_set_stencil(
    recorder: Recorder,
    stencil: *const Stencil,
) -> Status {
    recording(recorder, |recorder| {
        let mut options = recorder.options()?;
        set_stencil(&mut options, &args::plain_or_default(stencil))?;
        recorder.change(|current| *current = options)
    })
}

/// Sets the two biases of `kakan_state_desc`.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_state_set_depth_bias(
    recorder: Recorder,
    bias: f32,
    slope_bias: f32,
) -> Status {
    recording(recorder, |recorder| {
        depth_bias(bias, slope_bias)
            .and_then(|bits| recorder.change(|options| options.dynamics.depth_bias = bits))
    })
}

/// Draws only inside `scissor`, which may reach outside the target. Null turns that off.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_state_set_scissor(
    recorder: Recorder,
    scissor: *const Rect,
) -> Status {
    recording(recorder, |recorder| recorder.change(|options| options.scissor = args::rect(scissor)))
}

/// Maps clip space to `viewport`, which may reach outside the target. Null is the whole target.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_state_set_viewport(
    recorder: Recorder,
    viewport: *const Rect,
) -> Status {
    recording(recorder, |recorder| {
        recorder.change(|options| options.viewport = args::rect(viewport).unwrap_or_default())
    })
}
