//! Reads and writes whole files.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
};

use crate::error::{Error, Result, ensure, error};

/// So that a later change of the working folder does not change which file is meant.
pub fn absolute(path: &str) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|cause| error!(File, "cannot find {path:?}: {cause}"))
}

/// Refuses a file of more than `limit` bytes without reading it.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let failure = |cause: io::Error| error!(File, "cannot read {path:?}: {cause}");
    let facts = fs::metadata(path).map_err(failure)?;
    ensure!(facts.is_file(), File, "cannot read {path:?}: it is not a file");
    let size = facts.len();
    ensure!(size <= limit, Limit, "{path:?} has {size} bytes, over the limit of {limit}");
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size.try_into().unwrap_or(usize::MAX))?;
    File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)).map_err(failure)?;
    Ok(bytes)
}

/// A file that takes the place of `path` only once it is whole. Dropping it leaves nothing.
pub struct Draft {
    pub path: PathBuf,
    partial: PathBuf,
}

impl Draft {
    /// Fails at once if the file could not be written.
    pub fn new(path: PathBuf) -> Result<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let (process, count) = (std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let partial = path.with_file_name(format!(".kakan-{process}-{count}.partial"));
        let draft = Self { path, partial };
        // A rename would replace a device or a pipe, instead of writing to it.
        if fs::metadata(&draft.path).is_ok_and(|facts| !facts.is_file()) {
            return Err(draft.failure(io::Error::other("it is not a file")));
        }
        File::create(&draft.partial).map_err(|cause| draft.failure(cause))?;
        fs::remove_file(&draft.partial).map_err(|cause| draft.failure(cause))?;
        Ok(draft)
    }

    fn failure(&self, cause: io::Error) -> Error {
        error!(File, "cannot write {:?}: {cause}", self.path)
    }

    pub fn finish(self, bytes: &[u8]) -> Result<()> {
        File::create(&self.partial)
            .and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_all()))
            .and_then(|()| fs::rename(&self.partial, &self.path))
            .map_err(|cause| self.failure(cause))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.partial);
    }
}
