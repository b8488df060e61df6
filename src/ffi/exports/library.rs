//! The library as a whole: its function table, its version, and what a failed call leaves.

use std::ffi::c_char;

use crate::{
    abi::*,
    error::{ensure, status_name},
    ffi::{
        args::{self, Out},
        guard::{self, guarded},
        handover::HANDOVER,
        table::{API, Api},
    },
};

/// Fills a table with all the functions, for a host that loads the library at run time. Pass
/// `KAKAN_API_VERSION` and `sizeof(kakan_api)`.
///
/// Thread: any. Errors: UNSUPPORTED if the library is older than the header.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_get_api(
    major_version: u32,
    table_size: u32,
    table: *mut Api,
) -> Status {
    guarded(0, || {
        let size = table_size as usize;
        let known = size_of::<Api>();
        if major_version == HANDOVER_VERSION && size == size_of::<Handover>() {
            return Out::new(table.cast(), "table").map(|out| out.write(HANDOVER));
        }
        ensure!(
            major_version == API_VERSION,
            Unsupported,
            "major_version is {major_version}, but this library has {API_VERSION}"
        );
        ensure!(
            size > 0 && size.is_multiple_of(size_of::<usize>()),
            StructSize,
            "table_size is {size}"
        );
        ensure!(
            size <= known,
            Unsupported,
            "table_size is {size}, but this older library has only {known} bytes"
        );
        args::non_null(table, "table")?;
        std::ptr::copy_nonoverlapping((&raw const API).cast::<u8>(), table.cast(), size);
        Ok(())
    })
}

/// Gives the release of the library that is running, as for a log. `KAKAN_API_VERSION` is another
/// number, which stays as it is from release to release. Any output may be null.
///
/// Thread: any. Errors: none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kakan_library_get_version(
    major: *mut u32,
    minor: *mut u32,
    patch: *mut u32,
) -> Status {
    let parts = env!("CARGO_PKG_VERSION").split(['.', '-', '+']).flat_map(str::parse);
    for (out, part) in [major, minor, patch].into_iter().zip(parts) {
        Out::optional(out).write(part);
    }
    OK
}

/// The name of a status, such as "KAKAN_ERROR_STALE_HANDLE". The text is kakan's, and lasts.
///
/// Thread: any. Errors: none.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_status_name(status: Status) -> *const c_char {
    status_name(status).as_ptr()
}

/// Why this thread's latest failed call failed. The text is kakan's, and lasts until the next
/// failure on this thread. `KAKAN_EMPTY` is no failure.
///
/// Thread: any. Errors: none.
#[unsafe(no_mangle)]
pub extern "C" fn kakan_error_message() -> *const c_char {
    guard::message()
}
