//! The parts of a state that few set: custom blending, the back faces' stencil, and the raster flags.
//! Like the other recording calls, these only copy bits.

use crate::{
    abi::*,
    error::{Result, ensure, known_flags},
    ffi::{args, guard::recording},
    frame::{self, Options},
    resources::{self, Blend, ColorBlend, Equation, Factor, StencilAction, StencilTest},
};

pub(super) fn color_mask(mask: u32) -> Result<u8> {
    known_flags(mask, KEEP_ALPHA * 2 - 1, "color_mask").map(|mask| mask as u8)
}

/// Also gives the reference.
pub(super) fn stencil(given: &Stencil) -> Result<(resources::Stencil, u8)> {
    let reference = given.reference;
    ensure!(
        reference <= 255,
        OutOfRange,
        "the stencil's reference is {reference}, which is over 255"
    );
    let action = StencilAction::from_abi;
    let stencil = resources::Stencil {
        test: StencilTest::from_abi(given.test, "test")?,
        ignored_bits: given.ignored_bits as u8,
        kept_bits: given.kept_bits as u8,
        actions: [
            action(given.on_fail, "on_fail")?,
            action(given.on_depth_fail, "on_depth_fail")?,
            action(given.on_pass, "on_pass")?,
        ],
    };
    Ok((stencil, reference as u8))
}

pub(super) fn stencil_record(stencil: resources::Stencil, reference: u8) -> Stencil {
    let [on_fail, on_depth_fail, on_pass] = stencil.actions.map(|action| action as u32);
    Stencil {
        test: stencil.test as u32,
        reference: reference.into(),
        ignored_bits: stencil.ignored_bits.into(),
        kept_bits: stencil.kept_bits.into(),
        on_fail,
        on_depth_fail,
        on_pass,
    }
}

pub(super) fn set_back_stencil(options: &mut Options, given: &Stencil) -> Result<()> {
    let back = Some(stencil(given)?).filter(|back| back.0.test != StencilTest::Off);
    options.dynamics.back_reference = back.map(|back| back.1);
    options.change_details(|details| details.raster.back_stencil = back.map(|back| back.0));
    Ok(())
}

fn color_blend(given: &ColorBlending) -> Result<ColorBlend> {
    Ok(ColorBlend {
        factors: [
            Factor::from_abi(given.source, "source")?,
            Factor::from_abi(given.destination, "destination")?,
            Factor::from_abi(given.source_alpha, "source_alpha")?,
            Factor::from_abi(given.destination_alpha, "destination_alpha")?,
        ],
        equations: [
            Equation::from_abi(given.equation, "equation")?,
            Equation::from_abi(given.alpha_equation, "alpha_equation")?,
        ],
        color_mask: color_mask(given.color_mask)?,
    })
}

pub(super) fn set_blending(options: &mut Options, given: &Blending) -> Result<()> {
    args::check_limit(given.color_count, MAX_COLORS, "color_count")?;
    let mut colors = [color_blend(&given.colors[0])?; MAX_COLORS as usize];
    if given.color_count > 1 {
        for (at, color) in (0..).zip(&mut colors) {
            *color = if at < given.color_count {
                color_blend(&given.colors[at as usize])?
            } else {
                ColorBlend::OFF
            };
        }
    }
    let constant = given.constant.map(f32::to_bits);
    // Bits are compared, since comparing a NaN would trap.
    ensure!(
        constant.iter().all(|&bits| bits <= 1.0_f32.to_bits() || bits == 1 << 31),
        InvalidValue,
        "constant is not from 0 to 1"
    );
    options.raster.blend = Blend::Custom;
    options.change_details(|details| {
        details.raster.colors = colors;
        details.blend_constant = constant;
    });
    Ok(())
}

/// Also forgets any custom blending, which would keep equal states apart.
#[inline]
pub(super) fn set_preset(options: &mut Options, blend: Blend) {
    if std::mem::replace(&mut options.raster.blend, blend) == Blend::Custom {
        options.change_details(|details| {
            details.raster.colors = [ColorBlend::OFF; MAX_COLORS as usize];
            details.blend_constant = [0; 4];
        });
    }
}

pub(super) fn blending_record(options: &Options) -> Blending {
    if options.raster.blend != Blend::Custom {
        return Blending::default();
    }
    let details = options.details();
    let colors = details.raster.colors;
    let record = |ColorBlend { factors, equations, color_mask }| {
        let [source, destination, source_alpha, destination_alpha] =
            factors.map(|each| each as u32);
        let [equation, alpha_equation] = equations.map(|each| each as u32);
        ColorBlending {
            source,
            destination,
            equation,
            source_alpha,
            destination_alpha,
            alpha_equation,
            color_mask: color_mask.into(),
        }
    };
    Blending {
        color_count: if colors.iter().all(|each| *each == colors[0]) { 1 } else { MAX_COLORS },
        colors: colors.map(record),
        constant: details.blend_constant.map(f32::from_bits),
    }
}

pub(super) fn set_raster(options: &mut Options, flags: u32) -> Result<()> {
    let flags = known_flags(flags, RASTER_WIREFRAME * 2 - 1, "raster")? as u8;
    options.change_details(|details| details.raster.flags = flags);
    Ok(())
}

/// Changes the state's options, unless the device cannot do what they would then ask for.
pub(super) fn change_checked(
    recorder: &mut frame::Recorder,
    change: impl FnOnce(&mut Options) -> Result<()>,
) -> Result<()> {
    let mut options = recorder.options()?;
    change(&mut options)?;
    if let Some(details) = &options.details {
        details.raster.check(recorder.device_features())?;
    }
    recorder.change(|current| *current = options)
}

/// Blends by any factors and equations, until another blend is set.
///
/// Thread: the recording one. Errors: NO_TARGET, UNSUPPORTED, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_state_set_blending(
    recorder: Recorder,
    blending: *const Blending,
) -> Status {
    recording(recorder, |recorder| {
        let blending = args::plain(blending, "blending")?;
        change_checked(recorder, |options| set_blending(options, &blending))
    })
}

/// Gives triangles that are clockwise on screen a stencil test of their own, until the next
/// `kakan_state_set_stencil`. It counts only while that test is on. Null gives them that test again.
///
/// Thread: the recording one. Errors: NO_TARGET, OUT_OF_RANGE, LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_state_set_back_stencil(
    recorder: Recorder,
    stencil: *const Stencil,
) -> Status {
    recording(recorder, |recorder| {
        change_checked(recorder, |options| {
            set_back_stencil(options, &args::plain_or_default(stencil))
        })
    })
}

/// Sets `KAKAN_RASTER_` flags.
///
/// Thread: the recording one. Errors: NO_TARGET, UNSUPPORTED, LIMIT.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_state_set_raster(recorder: Recorder, flags: u32) -> Status {
    recording(recorder, |recorder| change_checked(recorder, |options| set_raster(options, flags)))
}
