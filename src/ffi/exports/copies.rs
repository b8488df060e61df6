//! The job that copies one picture into another.

use crate::{
    abi::*,
    error::known_flags,
    ffi::{args, guard::recording},
    frame::CopiedPart,
    handle::Handle,
    resources::{Filter, Level, require},
};

/// Adds a job that copies a part of a texture or a surface into the selected target: a colour into its colour,
/// or a depth into its depth. No setting of the current state applies to it. A copy from a picture of the target's own
/// texture or surface has what that held before the target.
///
/// Thread: the recording one. Errors: NO_TARGET, UNSUPPORTED, LIMIT; the source is checked at submit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_job_copy(recorder: Recorder, desc: *const CopyDesc) -> Status {
    recording(recorder, |recorder| {
        let desc = args::desc(desc, "desc")?;
        args::padding(desc.padding)?;
        let part = CopiedPart {
            level: Level { mip: desc.mip, layer: desc.layer },
            area: desc.source_area,
            filter: Filter::from_abi(desc.filter, "filter")?,
            is_depth: known_flags(desc.flags, COPY_DEPTH, "flags")? != 0,
        };
        if part.is_depth {
            require!(recorder.device_features(), FEATURE_DEPTH_COPIES, "KAKAN_COPY_DEPTH");
        }
        recorder.add_copy(Handle(desc.source.id), part, desc.area)
    })
}
