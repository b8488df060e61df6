//! The functions that the development loader swaps builds with.

use std::ffi::c_char;

use super::{
    args,
    guard::{float_guarded, guarded},
};
use crate::{
    abi::{Handover, OK, Resume, Status},
    context::hot_swap,
    event::Event,
    handle::Handle,
    os::loan::Offered,
};

pub static HANDOVER: Handover = Handover { develop, interrupt, suspend, resume, retire, announce };

extern "C" fn develop() {
    hot_swap::develop();
}

extern "C" fn interrupt(is_on: u32) {
    hot_swap::interrupt(is_on != 0);
}

unsafe extern "C" fn suspend(rendering: u64, take: Resume) -> Status {
    let mut bytes = Vec::new();
    let mut offered = Offered::default();
    let save = || hot_swap::suspend(Handle(rendering), &mut offered).map(|saved| bytes = saved);
    match float_guarded(0, save) {
        // SAFETY: the bytes and what they offer last for the call.
        OK => unsafe { take(rendering, bytes.as_ptr(), bytes.len()) },
        failure => failure,
    }
}

unsafe extern "C" fn resume(rendering: u64, bytes: *const u8, size: usize) -> Status {
    float_guarded(0, || {
        // SAFETY: the bytes are what another build's `suspend` gave.
        unsafe { hot_swap::resume(Handle(rendering), args::bytes(bytes.cast(), size, "bytes")?) }
    })
}

extern "C" fn retire() {
    float_guarded(0, || {
        hot_swap::retire();
        Ok(())
    });
}

unsafe extern "C" fn announce(kind: u32, status: Status, message: *const c_char) {
    guarded(0, || {
        // SAFETY: the loader gives a C string.
        let message = unsafe { args::lossy_text(message) }.into_owned();
        hot_swap::announce(&Event { status, ..Event::new(kind, Handle::NULL, message) });
        Ok(())
    });
}
