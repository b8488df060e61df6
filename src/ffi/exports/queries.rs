//! What the GPU counts and times. No call here waits for it.

use std::ffi::c_char;

use super::resources::destroy;
use crate::{
    abi::*,
    ffi::{
        args::{self, Out},
        guard::{on_context, recording},
    },
    frame::label_text,
    handle::{Handle, Kind},
};

/// Creates a query, which counts the samples of the jobs that have it in their state. `debug_label` may be null.
///
/// Thread: any. Ownership: the host destroys it, or its context does. Errors: UNSUPPORTED, LIMIT, BUSY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_query_create(
    context: Context,
    debug_label: *const c_char,
    query: *mut Query,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let out = Out::new(query, "query")?;
        out.write(Query { id: context.resources.create_query(&args::label(debug_label))?.0 });
        Ok(())
    })
}

/// Has the jobs from here on counted by a query, or with zero by none. All of a frame's jobs that have one query add
/// up, in whatever targets they are.
///
/// Thread: the recording one. Errors: NO_TARGET, LIMIT; the query is checked at submit.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_state_set_query(recorder: Recorder, query: Query) -> Status {
    recording(recorder, |recorder| {
        recorder
            .change(|options| options.change_details(|details| details.query = Handle(query.id)))
    })
}

/// Gives the latest result. One comes a frame or two after its own, in a render or a flush. Set `struct_size` first.
///
/// Thread: any. Errors: EMPTY until the first has come, UNSUPPORTED on a device without queries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_query_get(query: Query, latest: *mut QueryResult) -> Status {
    on_context(query.id, &[Kind::Query], |context| {
        let out = Out::record(latest, "latest")?;
        let counted = context.resources.query_result(Handle(query.id))?;
        Ok(out.write_if_some(counted.map(|counted| QueryResult {
            struct_size: 0,
            padding: 0,
            frame: counted.frame,
            samples: counted.samples,
        })))
    })
}

/// Destroys a query. Frames that are submitted already still have it.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_query_destroy(query: Query) -> Status {
    destroy(query.id, Kind::Query)
}

/// Lists the GPU's times of the latest frame that has come back with any, from index 0 on: one for each label of
/// its targets, and of the passes that kakan adds. A frame has them if a target has `KAKAN_TARGET_TIMED`, and while the
/// overlay or a trace is on. Set `struct_size` first.
///
/// Thread: any; off the render thread, a newer frame may come between two calls. Errors: EMPTY past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_frame_get_target_time(
    context: Context,
    index: u32,
    time: *mut TargetTime,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let out = Out::record(time, "time")?;
        let host = context.shared.host()?;
        let times = &host.device.target_times;
        Ok(out.write_if_some(times.all.get(index as usize).map(|(label, duration)| TargetTime {
            struct_size: 0,
            padding: 0,
            frame: times.moment.frame,
            duration: *duration,
            debug_label: args::fixed_text(&label_text(label)),
        })))
    })
}
