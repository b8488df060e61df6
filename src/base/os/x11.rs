//! Asks the X server about a window, through XCB, since an Xlib error would end the host's process.

use std::ffi::c_void;

use libloading::Library;

/// What the X server says of a window.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visual {
    Id(u32),
    NoSuchWindow,
    /// There is no XCB to ask with.
    Unknown,
}

/// The start of `xcb_get_window_attributes_reply_t`.
#[repr(C)]
struct Attributes {
    header: [u32; 2],
    visual: u32,
}

/// `display` is the address of the host's open `Display`.
pub fn visual_of(display: usize, window: u64) -> Visual {
    type Connection = *mut c_void;
    type Reply = unsafe extern "C" fn(Connection, u32, *mut *mut c_void) -> *mut Attributes;
    let Ok(window) = u32::try_from(window) else { return Visual::NoSuchWindow };
    let ask = || -> Result<Visual, libloading::Error> {
        // SAFETY: these are the libraries' own signatures, and a reply or error is ours to free.
        unsafe {
            let bridge = Library::new("libX11-xcb.so.1")?;
            let xcb = Library::new("libxcb.so.1")?;
            let connection_of =
                bridge.get::<unsafe extern "C" fn(usize) -> Connection>(b"XGetXCBConnection")?;
            let request = xcb.get::<unsafe extern "C" fn(Connection, u32) -> u32>(
                b"xcb_get_window_attributes",
            )?;
            let reply = xcb.get::<Reply>(b"xcb_get_window_attributes_reply")?;
            let connection = connection_of(display);
            let mut error = std::ptr::null_mut();
            let attributes = reply(connection, request(connection, window), &mut error);
            let visual =
                attributes.as_ref().map_or(Visual::NoSuchWindow, |it| Visual::Id(it.visual));
            libc::free(attributes.cast());
            libc::free(error);
            Ok(visual)
        }
    };
    ask().unwrap_or(Visual::Unknown)
}
