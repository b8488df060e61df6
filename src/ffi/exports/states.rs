//! The calls that record states. Like those for jobs, they only copy bits, and so need no float guard.

use super::rasterizing::{
    self, blending_record, change_checked, color_mask, set_back_stencil, set_blending, set_preset,
    set_raster, stencil_record,
};
use crate::{
    abi::*,
    error::{Result, ensure, known_bool, known_flags},
    ffi::{
        args::{self, Out},
        guard::{recording, recording_quickly},
    },
    frame::{self, IDENTITY, Options, Order, StateMatrix},
    handle::Handle,
    resources::{Blend, Cull, DepthTest, DepthWrite},
    shader::ALL_COMPONENTS,
};

const ALL_FIELDS: u32 = FIELD_QUERY * 2 - 1;

/// For both faces.
fn set_stencil(options: &mut Options, given: &Stencil) -> Result<()> {
    (options.raster.stencil, options.dynamics.stencil_reference) = rasterizing::stencil(given)?;
    if options.dynamics.back_reference.is_some() {
        set_back_stencil(options, &Stencil::default())?;
    }
    Ok(())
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

fn set_fields(options: &mut Options, desc: &StateDesc) -> Result<()> {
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
        match Blend::from_abi(desc.blend, "blend")? {
            Blend::Custom => set_blending(options, &desc.blending)?,
            preset => set_preset(options, preset),
        }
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
        set_stencil(options, &desc.stencil)?;
        set_back_stencil(options, &desc.back_stencil)?;
    }
    if has(FIELD_DEPTH_BIAS) {
        options.dynamics.depth_bias = depth_bias(desc.depth_bias, desc.slope_bias)?;
    }
    if has(FIELD_RASTER) {
        set_raster(options, desc.raster)?;
    }
    if has(FIELD_QUERY) {
        options.change_details(|details| details.query = Handle(desc.query.id));
    }
    Ok(())
}

/// Starts a new state in the selected target. What `desc` does not mark as set is inherited.
///
/// Thread: the recording one. Errors: NO_TARGET, UNSUPPORTED, LIMIT; its handles are checked at submit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_state_new(recorder: Recorder, desc: *const StateDesc) -> Status {
    recording(recorder, |recorder| {
        let desc = args::desc(desc, "desc")?;
        known_flags(desc.fields, ALL_FIELDS, "fields")?;
        args::padding(desc.padding | desc.more_padding)?;
        change_checked(recorder, |options| set_fields(options, &desc))?;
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
        let out = Out::record(state, "state")?;
        // Only the fields that the host's struct has are marked.
        let fields = if out.is_whole() { ALL_FIELDS } else { FIELD_RASTER - 1 };
        let details = options.details();
        let [reference, back_reference] = options.dynamics.stencil_references();
        out.write(StateDesc {
            struct_size: 0,
            fields,
            shader: Shader { id: options.shader.0 },
            components: options.components,
            order: options.order as u32,
            blend: options.raster.blend as u32,
            depth_test: options.raster.depth_test as u32,
            depth_write: options.raster.depth_write as u32,
            cull: options.raster.cull as u32,
            scissor_on: options.scissor.is_some().into(),
            color_mask: options.raster.color_mask.into(),
            stencil: stencil_record(options.raster.stencil, reference),
            back_stencil: (details.raster.back_stencil)
                .map_or(Stencil::default(), |back| stencil_record(back, back_reference)),
            blending: blending_record(&options),
            raster: details.raster.flags.into(),
            query: Query { id: details.query.0 },
            more_padding: 0,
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
        let blend = Blend::from_abi(blend, "blend")?;
        ensure!(
            blend != Blend::Custom,
            InvalidValue,
            "KAKAN_BLEND_CUSTOM is set by kakan_state_set_blending"
        );
        recorder.change(|options| set_preset(options, blend))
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

/// Sets the stencil test, for both faces. Null turns it off.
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
