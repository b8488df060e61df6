//! Libraries and processes on Linux.

use std::{
    ffi::{CStr, OsStr, c_void},
    fs::File,
    io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

pub use libloading::os::unix::Library;

pub fn is_running(process: u32) -> bool {
    // SAFETY: signal 0 is not sent; the call only looks for the process.
    let is_found = unsafe { libc::kill(process as libc::pid_t, 0) } == 0;
    is_found || io::Error::last_os_error().raw_os_error() != Some(libc::ESRCH)
}

/// The file is hidden already, by the dot that starts its name.
pub fn create_hidden(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

/// # Safety
/// It runs the library's initialisers.
pub unsafe fn open(path: &Path, is_pinned: bool) -> Result<Library, String> {
    let flags = libc::RTLD_NOW | libc::RTLD_LOCAL | if is_pinned { libc::RTLD_NODELETE } else { 0 };
    // SAFETY: the caller's promise.
    unsafe { Library::open(Some(path), flags) }
        .map_err(|cause| cause.to_string().replace(&format!("{}: ", path.display()), ""))
}

pub fn open_loaded(path: &Path) -> Option<Library> {
    // SAFETY: the library is not loaded anew, so none of its code runs.
    unsafe { Library::open(Some(path), libc::RTLD_NOW | libc::RTLD_NOLOAD) }.ok()
}

/// The file of the program or library that holds `address`.
pub fn file_at(address: usize) -> Option<PathBuf> {
    // SAFETY: zeros make the struct, any address may be asked about, and a name is a C string.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(address as *const c_void, &mut info) != 0;
        if !is_found || info.dli_fname.is_null() {
            return None;
        }
        Some(OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}
