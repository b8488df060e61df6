//! Events, polled or through a callback.

use std::ffi::c_void;

use crate::{
    abi::*,
    ffi::{
        args::Out,
        guard::{event_record, on_context},
    },
    handle::Kind,
    os::{callback::Callback, float},
};

/// Takes the oldest event. Set `struct_size` first.
///
/// Thread: any. Errors: EMPTY if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_event_poll(context: Context, event: *mut Event) -> Status {
    on_context(context.id, &[Kind::Context], |context| {
        let out = Out::record(event, "event")?;
        Ok(out.write_if_some(context.shared.events.poll().as_ref().map(event_record)))
    })
}

/// Has events delivered at the end of `kakan_frame_render`, `kakan_frame_turn`, `kakan_frame_shown`,
/// `kakan_frame_repeat`, `kakan_deferred_run`, `kakan_context_flush`, `kakan_context_change_device`
/// and `kakan_context_destroy`, on the thread that calls those. The callback may call kakan. Null
/// unregisters it. Once this returns, the old one runs on no other thread.
///
/// Thread: any. Ownership: kakan keeps both pointers until the next such call. Errors: only the
/// usual.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_event_set_callback(
    context: Context,
    callback: EventCallback,
    user: *mut c_void,
) -> Status {
    let callback = callback.map(|function| Callback::new(function, user, float::control_words()));
    on_context(context.id, &[Kind::Context], |context| {
        context.shared.events.set_callback(callback);
        Ok(())
    })
}
