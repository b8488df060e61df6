//! Asks the X server about a window, through XCB, since an Xlib error would end the host's process.

use std::ffi::c_void;

use libloading::Library;

/// `display` is the address of the host's open `Display`. Without XCB the answer is yes.
pub fn window_exists(display: usize, window: u64) -> bool {
    type Connection = *mut c_void;
    let Ok(window) = u32::try_from(window) else { return false };
    let ask = || -> Result<bool, libloading::Error> {
        // SAFETY: these are the libraries' own signatures, and a reply or error is ours to free.
        unsafe {
            let bridge = Library::new("libX11-xcb.so.1")?;
            let xcb = Library::new("libxcb.so.1")?;
            let connection_of =
                bridge.get::<unsafe extern "C" fn(usize) -> Connection>(b"XGetXCBConnection")?;
            let request =
                xcb.get::<unsafe extern "C" fn(Connection, u32) -> u32>(b"xcb_get_geometry")?;
            let reply =
                xcb.get::<unsafe extern "C" fn(Connection, u32, *mut *mut c_void) -> *mut c_void>(
                    b"xcb_get_geometry_reply",
                )?;
            let connection = connection_of(display);
            let mut error = std::ptr::null_mut();
            let geometry = reply(connection, request(connection, window), &mut error);
            libc::free(geometry);
            libc::free(error);
            Ok(!geometry.is_null())
        }
    };
    ask().unwrap_or(true)
}
