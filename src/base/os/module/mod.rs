//! Loads a library that is being rebuilt.
//!
//! Each build is loaded from a copy of its own. The build tool can then overwrite the original,
//! and the system cannot answer with code that it has kept from an earlier load of the same path.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::{
    ffi::{CStr, c_void},
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process,
};

use object::{Object, ObjectSection, ObjectSegment};

pub use self::system::file_at;
use self::system::{Library, is_running};
use super::watch::Watch;
use crate::error::{Result, ensure, error};

/// What the name of a copy has between the original's name and its process's id.
const COPY_INFIX: &str = ".kakan-";

/// A loaded library. Dropping it unloads the library and deletes the copy.
pub struct Module {
    /// `None` only while the module is being loaded or dropped.
    library: Option<Library>,
    copy: PathBuf,
}

/// The system maps a library without checking its length, and crashes at the first missing page.
/// Linkers write in order, so a whole last section is the sign of a whole file.
fn is_whole(bytes: &[u8]) -> bool {
    object::File::parse(bytes).is_ok_and(|file| {
        let is_written = |section: object::Section<'_, '_>| {
            section.data().is_ok_and(|data| data.iter().any(|&byte| byte != 0))
        };
        file.segments().all(|segment| segment.data().is_ok())
            && file.sections().last().is_some_and(|last| {
                last.name().is_ok_and(|name| !name.is_empty()) && is_written(last)
            })
            && file.section_by_name(".text").is_some_and(is_written)
    })
}

/// Writes a copy into `folder`, and deletes those that ended processes left there: after a
/// crash, or on Windows, which cannot delete a library that stays loaded.
fn write_copy(folder: &Path, name: &str, bytes: &[u8]) -> io::Result<PathBuf> {
    let prefix = format!(".{name}{COPY_INFIX}");
    for entry in fs::read_dir(folder)?.flatten() {
        let owner = |name: &str| name.strip_prefix(&prefix)?.split('-').next()?.parse().ok();
        if entry.file_name().to_str().and_then(owner).is_some_and(|owner| !is_running(owner)) {
            _ = fs::remove_file(entry.path());
        }
    }
    // Never a name that this process has used: the system may still have that one loaded.
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let path = folder.join(format!("{prefix}{}-{now}", process::id()));
    let written = system::create_hidden(&path)?.write_all(bytes);
    written.inspect_err(|_| _ = fs::remove_file(&path))?;
    Ok(path)
}

impl Module {
    /// Loads the file that `watch` last reported. A pinned library is never unloaded, as a Rust
    /// library that has run must not be.
    pub fn load(watch: &Watch, is_pinned: bool) -> Result<Self> {
        let path = &watch.path;
        let bytes =
            fs::read(path).map_err(|cause| error!(File, "cannot read {path:?}: {cause}"))?;
        ensure!(!watch.is_behind() && is_whole(&bytes), Module, "{path:?} is not a whole library");
        // A copy beside the original finds the same dependencies as the original would.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let copy = write_copy(path.parent().unwrap_or(path), &name, &bytes)
            .or_else(|_| write_copy(&std::env::temp_dir(), &name, &bytes))
            .map_err(|cause| error!(File, "cannot copy {path:?}: {cause}"))?;
        let mut module = Self { library: None, copy };
        // SAFETY: it runs the library's initialisers, which is what the host asked for.
        let library = unsafe { system::open(&module.copy, is_pinned) }
            .map_err(|cause| error!(Module, "cannot load {path:?}: {cause}"))?;
        module.library = Some(library);
        Ok(module)
    }

    /// Finds a symbol that the library itself exports, and not one of its dependencies'.
    pub fn find(&self, name: &CStr) -> Option<*mut c_void> {
        // SAFETY: the symbol is only taken as an address.
        let symbol = unsafe { self.library.as_ref()?.get::<*mut c_void>(name.to_bytes_with_nul()) };
        symbol.ok().map(|symbol| *symbol).filter(|address| self.contains(address.addr()))
    }

    pub fn contains(&self, address: usize) -> bool {
        file_at(address).is_some_and(|file| file.file_name() == self.copy.file_name())
    }

    pub fn copy(&self) -> &Path {
        &self.copy
    }

    /// Takes another reference to a copy that is loaded already.
    pub fn share(copy: PathBuf) -> Result<Self> {
        let library =
            system::open_loaded(&copy).ok_or_else(|| error!(Module, "{copy:?} is not loaded"))?;
        Ok(Self { library: Some(library), copy })
    }

    /// Drops this reference, and leaves deleting the copy to the `Module` that shares it.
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
