//! Libraries and processes on Windows.

use std::{
    error::Error,
    ffi::OsString,
    fs::File,
    io,
    os::windows::{ffi::OsStringExt, fs::OpenOptionsExt},
    path::{Path, PathBuf},
};

use libloading::os::windows::LOAD_WITH_ALTERED_SEARCH_PATH;
pub use libloading::os::windows::Library;
use windows_sys::Win32::{
    Foundation::{CloseHandle, ERROR_INVALID_PARAMETER, GetLastError, WAIT_OBJECT_0},
    System::{
        LibraryLoader::{
            GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
            GetModuleFileNameW, GetModuleHandleExW,
        },
        Threading::{OpenProcess, PROCESS_SYNCHRONIZE, WaitForSingleObject},
    },
};

pub fn is_running(process: u32) -> bool {
    // SAFETY: any id may be asked about, and the handle is closed once.
    unsafe {
        let handle = OpenProcess(PROCESS_SYNCHRONIZE, 0, process);
        if handle.is_null() {
            return GetLastError() != ERROR_INVALID_PARAMETER;
        }
        let has_ended = WaitForSingleObject(handle, 0) == WAIT_OBJECT_0;
        CloseHandle(handle);
        !has_ended
    }
}

pub fn create_hidden(path: &Path) -> io::Result<File> {
    const FILE_ATTRIBUTE_HIDDEN: u32 = 2;
    File::options().write(true).create_new(true).attributes(FILE_ATTRIBUTE_HIDDEN).open(path)
}

/// # Safety
/// It runs the library's initialisers.
pub unsafe fn open(path: &Path, is_pinned: bool) -> Result<Library, String> {
    // SAFETY: the caller's promise.
    let library = unsafe { Library::load_with_flags(path, LOAD_WITH_ALTERED_SEARCH_PATH) };
    library
        .and_then(|library| if is_pinned { library.pin().map(|()| library) } else { Ok(library) })
        .map_err(|error| error.source().unwrap_or(&error).to_string())
}

pub fn open_loaded(path: &Path) -> Option<Library> {
    Library::open_already_loaded(path).ok()
}

/// The file of the program or library that holds `address`.
pub fn file_at(address: usize) -> Option<PathBuf> {
    let flags =
        GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
    let mut module = std::ptr::null_mut();
    let mut name = vec![0; 32768];
    // SAFETY: any address may be asked about, and the name has that much room.
    let length = unsafe {
        if GetModuleHandleExW(flags, address as *const u16, &mut module) == 0 {
            return None;
        }
        GetModuleFileNameW(module, name.as_mut_ptr(), name.len() as u32)
    };
    Some(OsString::from_wide(&name[..length as usize]).into())
}
