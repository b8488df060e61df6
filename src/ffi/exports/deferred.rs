//! Deferred jobs that have been submitted.

use crate::{
    abi::*,
    ffi::{
        args,
        guard::{on_context, rendering},
    },
    handle::Kind,
};

/// Drops the deferred jobs with this ticket that are submitted and have not started.
///
/// Thread: any. Errors: EMPTY if there are none.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_deferred_cancel(context: Context, ticket: u64) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        context.render.cancel_deferred_groups(ticket)
    })
}

/// Runs the deferred jobs of frames that are rendered, for about `budget_ms`, and of one ticket at
/// least. `KAKAN_WAIT_FOREVER` runs them all. It is for a host that has no paced loop, since
/// `kakan_frame_render` runs only one ticket's.
///
/// Thread: the caller becomes the render thread. Errors: EMPTY if there are none; DEVICE_LOST,
/// WRONG_THREAD.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_deferred_run(context: Context, budget_ms: u32) -> Status {
    rendering(context, |context| context.frame_loop.run_deferred_groups(args::timeout(budget_ms)))
}
