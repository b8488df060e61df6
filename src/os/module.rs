//! Loads a library that is being rebuilt.
//!
//! Each build is loaded from a copy of its own. The build tool can then overwrite the original,
//! and the system cannot answer with code that it has kept from an earlier load of the same path.

use std::{
    ffi::{CStr, c_void},
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    process,
};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use object::{Object, ObjectSection, ObjectSegment};

use super::watch::Watch;
use crate::error::{Result, ensure, error};

/// What the name of a copy has between the original's name and its process's id.
const MARK: &str = ".kakan-";

/// Dropping it unloads the library and deletes the copy.
pub struct Module {
    /// `None` only on the way out.
    library: Option<Library>,
    copy: PathBuf,
}

/// The system maps a library without checking its length, and crashes at the first missing page.
/// Linkers write the table of sections last, so a whole table is the sign of a whole file.
fn is_whole(bytes: &[u8]) -> bool {
    object::File::parse(bytes).is_ok_and(|file| {
        let has_code = |section: object::Section<'_, '_>| {
            section.data().is_ok_and(|code| code.iter().any(|&byte| byte != 0))
        };
        file.segments().all(|segment| segment.data().is_ok())
            && file
                .sections()
                .last()
                .is_some_and(|last| last.name().is_ok_and(|name| !name.is_empty()))
            && file.section_by_name(".text").is_some_and(has_code)
    })
}

fn is_running(process: i32) -> bool {
    // SAFETY: signal 0 is not sent; the call only looks for the process.
    let is_found = unsafe { libc::kill(process, 0) } == 0;
    is_found || io::Error::last_os_error().raw_os_error() != Some(libc::ESRCH)
}

/// Writes a copy into `folder`, and deletes those that crashed processes left there.
fn write_copy(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
    let prefix = format!(".{name}{MARK}");
    for entry in fs::read_dir(folder)?.flatten() {
        let owner = |name: &str| name.strip_prefix(&prefix)?.split('-').next()?.parse().ok();
        if entry.file_name().to_str().and_then(owner).is_some_and(|owner| !is_running(owner)) {
            _ = fs::remove_file(entry.path());
        }
    }
    // Never a name that this process has used: the system may still have that one loaded.
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let path = folder.join(format!("{prefix}{}-{now}", process::id()));
    let written = File::create_new(&path)?.write_all(bytes);
    written.inspect_err(|_| _ = fs::remove_file(&path)).map(|()| path)
}

impl Module {
    /// Loads the file that `watch` last reported. If it `stays`, it is never unloaded, as a Rust
    /// library that has run must not be.
    pub fn load(watch: &Watch, stays: bool) -> Result<Self> {
        let path = &watch.path;
        let bytes =
            fs::read(path).map_err(|cause| error!(File, "cannot read {path:?}: {cause}"))?;
        ensure!(!watch.is_behind() && is_whole(&bytes), Module, "{path:?} is not a whole library");
        // Beside the original, it finds the same libraries through `$ORIGIN`.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let copy = write_copy(path.parent().unwrap_or(path), &name, &bytes)
            .or_else(|_| write_copy(&std::env::temp_dir(), &name, &bytes))
            .map_err(|cause| error!(File, "cannot copy {path:?}: {cause}"))?;
        let flags = RTLD_NOW | RTLD_LOCAL | if stays { libc::RTLD_NODELETE } else { 0 };
        let mut module = Self { library: None, copy };
        // SAFETY: it runs the library's initialisers, which is what the host asked for.
        let library = unsafe { Library::open(Some(&module.copy), flags) }.map_err(|cause| {
            let cause = cause.to_string().replace(&format!("{}: ", module.copy.display()), "");
            error!(Module, "cannot load {path:?}: {cause}")
        })?;
        module.library = Some(library);
        Ok(module)
    }

    /// Only what the library itself exports, and not what those that it links do.
    pub fn find(&self, name: &CStr) -> Option<*mut c_void> {
        // SAFETY: the symbol is only taken as an address.
        let symbol = unsafe { self.library.as_ref()?.get::<*mut c_void>(name.to_bytes_with_nul()) };
        symbol.ok().map(|symbol| *symbol).filter(|address| self.contains(address.addr()))
    }

    pub fn contains(&self, address: usize) -> bool {
        file_at(address).is_some_and(|file| file == self.copy)
    }

    pub fn copy(&self) -> &Path {
        &self.copy
    }

    /// Takes a further hold on a copy that is loaded already.
    pub fn share(copy: PathBuf) -> Result<Self> {
        // SAFETY: the library is not loaded anew, so none of its code runs.
        let library = unsafe { Library::open(Some(&copy), RTLD_NOW | libc::RTLD_NOLOAD) };
        let library = library.map_err(|_| error!(Module, "{copy:?} is not loaded"))?;
        Ok(Self { library: Some(library), copy })
    }

    /// Lets go, and leaves the copy to the one that shares it.
    pub fn leave(mut self) {
        self.copy = PathBuf::new();
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        self.library = None;
        _ = fs::remove_file(&self.copy);
    }
}

/// The file of the program or library that holds `address`.
pub fn file_at(address: usize) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    // SAFETY: zeros make the struct, any address may be asked about, and a name is a C string.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(address as *const c_void, &mut info) != 0;
        (is_found && !info.dli_fname.is_null())
            .then(|| std::ffi::OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}
