//! The exports that the loader answers by itself.

use std::{cell::Cell, ffi::c_char};

use crate::{
    abi::{API_VERSION, OK, Status},
    error::{Error, error, status_name},
    exports::{API, Api},
    gate,
};

thread_local! {
    static MESSAGE: Cell<[u8; 2048]> = const { Cell::new([0; 2048]) };
}

pub fn set_message(text: &[u8]) {
    let mut message = [0; 2048];
    message[..2047].iter_mut().zip(text).for_each(|(to, from)| *to = *from);
    MESSAGE.set(message);
}

pub fn fail(error: &Error) -> Status {
    set_message(error.message().as_bytes());
    error.code() as Status
}

/// Gives the loader's own table, which lasts through every swap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_get_api(
    major_version: u32,
    table_size: u32,
    table: *mut Api,
) -> Status {
    let size = table_size as usize;
    let known = size_of::<Api>();
    if major_version != API_VERSION || size > known {
        return fail(&error!(
            Unsupported,
            "major_version is {major_version} and table_size {size}, but this loader has {API_VERSION} and {known}"
        ));
    }
    // SAFETY: the host's table has this size, which the build checks along with the pointer.
    unsafe {
        let status = gate::call(|api| (api.get_api)(major_version, table_size, table));
        if status == OK {
            std::ptr::copy_nonoverlapping((&raw const API).cast::<u8>(), table.cast(), size);
        }
        status
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn kakan_status_name(status: Status) -> *const c_char {
    // SAFETY: it takes no pointer, and its text lasts, as its build does.
    gate::current()
        .map_or(status_name(status).as_ptr(), |build| unsafe { (build.api.status_name)(status) })
}

#[unsafe(no_mangle)]
pub extern "C" fn kakan_error_message() -> *const c_char {
    MESSAGE.with(|message| message.as_ptr().cast_const().cast())
}
