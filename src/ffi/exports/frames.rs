//! Recorders, and submitting and rendering frames.

use crate::{
    abi::*,
    context,
    error::ensure,
    ffi::{
        args::{self, Out},
        guard::{on_context, recording, rendering},
    },
    handle::{Handle, Kind},
};

/// Creates a recorder. Give each thread that records its own.
///
/// Thread: any. Ownership: the host destroys it, or its context does. Errors: LIMIT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_recorder_create(
    context: Context,
    recorder: *mut Recorder,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        Out::new(recorder, "recorder")?
            .write(Recorder { id: context.submitter.create_recorder()?.0 });
        Ok(())
    })
}

/// Throws away what was recorded since the last submit.
///
/// Thread: the recording one. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_recorder_reset(recorder: Recorder) -> Status {
    recording(recorder, |recorder| {
        recorder.reset();
        Ok(())
    })
}

/// Destroys a recorder. Frames that are submitted already are not touched.
///
/// Thread: any. Errors: only the usual.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_recorder_destroy(recorder: Recorder) -> Status {
    on_context(recorder.id, &[Kind::Recorder], |context| {
        context.submitter.destroy_recorder(Handle(recorder.id))
    })
}

/// Joins the recorders, in this order, into a frame, checks it and queues it. The recorders are
/// then empty, also if the check refused the frame. While the queue is full it waits, for up to
/// `timeout_ms`; but never on the render thread, and for 2 s at most while nothing has rendered.
///
/// Thread: any. Errors: BUSY or STOPPED, which leave the recorders as they were; and from the check,
/// TARGET_CYCLE, ATTACHMENT, LIMIT or an error about a handle that a job uses.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_frame_submit(
    context: Context,
    recorders: *const Recorder,
    count: u32,
    timeout_ms: u32,
) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let most = context::recorders::MAX_RECORDERS;
        ensure!(
            count as usize <= most,
            Limit,
            "count is {count}, but at most {most} recorders can exist"
        );
        let size = count as usize * size_of::<Recorder>();
        let (ids, _) = args::bytes(recorders.cast(), size, "recorders")?.as_chunks();
        let handles = ids.iter().map(|id| Handle(u64::from_ne_bytes(*id)));
        context.submitter.submit(handles, args::timeout(timeout_ms))
    })
}

/// Carries out the queue up to and with its next frame, waiting for one for up to `timeout_ms`, and
/// shows that frame. A job that cannot be drawn is dropped, with an event, and fails nothing else.
///
/// Thread: the caller becomes the render thread. Errors: EMPTY if no frame came, WINDOW,
/// DEVICE_LOST, WRONG_THREAD.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_frame_render(context: Context, timeout_ms: u32) -> Status {
    rendering(context, |context| context.frame_loop.render(args::timeout(timeout_ms)))
}

/// Shows the last frame again as it was, whatever has been edited or destroyed since. It takes nothing
/// from the queue. docs/pacing.md says when that means drawing it a second time.
///
/// Thread: the caller becomes the render thread. Errors: as `kakan_frame_render`.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_frame_repeat(context: Context) -> Status {
    rendering(context, |context| context.render.repeat())
}

/// Carries out the queue's creates, edits and destroys up to its next frame, and draws nothing.
/// A GL context of kakan's own is no longer current on this thread afterwards.
///
/// Thread: the caller becomes the render thread. Errors: DEVICE_LOST, WRONG_THREAD.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_context_flush(context: Context) -> Status {
    rendering(context, |context| context.render.flush())
}
