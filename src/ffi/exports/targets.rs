//! The calls that record targets. Like those for jobs, they only copy bits, and so need no float guard.

use crate::{
    abi::*,
    error::known_flags,
    ffi::{
        args::{self, Out},
        guard::recording,
    },
    frame::{self, Attached, Effects, ToneMapping},
    handle::Handle,
    resources::{Level, require},
};

/// Starts a target with one default state, and selects it. `desc` may be null, for the first
/// surface with no clear; `target` may be null.
///
/// Ownership: the handle needs no destroying, and is good until the recorder is submitted or reset.
/// Thread: the recording one. Errors: UNSUPPORTED, LIMIT; its handles are checked at submit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_target_new(
    recorder: Recorder,
    desc: *const TargetDesc,
    target: *mut Target,
) -> Status {
    recording(recorder, |recorder| {
        let desc = args::desc_or_default(desc, "desc")?;
        args::padding(desc.padding as u64)?;
        let attached = |Attachment { texture, mip, layer }: Attachment| Attached {
            texture: Handle(texture.id),
            level: Level { mip, layer },
        };
        let flags = known_flags(desc.flags, TARGET_TIMED * 2 - 1, "flags")?;
        if flags & TARGET_COMPUTE != 0 {
            require!(recorder.device_features(), FEATURE_COMPUTE, "KAKAN_TARGET_COMPUTE");
        }
        if flags & TARGET_TIMED != 0 {
            require!(recorder.device_features(), FEATURE_TIMERS, "KAKAN_TARGET_TIMED");
        }
        args::padding(desc.more_padding)?;
        let effects = Effects {
            exposure: desc.exposure,
            tone_mapping: ToneMapping::from_abi(desc.tone_mapping, "tone_mapping")?,
            bloom: desc.bloom,
            has_fxaa: flags & TARGET_FXAA != 0,
            has_dither: flags & TARGET_DITHER != 0,
        };
        let kept = if flags & TARGET_WARM_UP == 0 {
            !(TARGET_FXAA | TARGET_DITHER)
        } else {
            TARGET_WARM_UP | TARGET_REVERSED_DEPTH | TARGET_SCALED | TARGET_COMPUTE
        };
        let handle = recorder.new_target(frame::Target {
            flags: flags & kept,
            surface: Handle(desc.surface.id),
            colors: desc.colors.map(attached),
            depth: attached(desc.depth),
            clear_color: bytemuck::cast(desc.clear_color),
            effects: effects.checked()?,
            ..frame::Target::labelled(args::label(desc.debug_label).as_bytes())
        })?;
        Out::optional(target).write(Target { id: handle.0 });
        Ok(())
    })
}

/// Goes on in an earlier target of this recorder, in the state that it was left in.
///
/// Thread: the recording one. Errors: STALE_HANDLE for a target of another frame or recorder.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_target_select(recorder: Recorder, target: Target) -> Status {
    recording(recorder, |recorder| recorder.select_target(Handle(target.id)))
}
