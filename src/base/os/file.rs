//! Reads and writes whole files.
//!
//! A file is written beside the one that it replaces, and is renamed once it is whole. So a full disk
//! or a crash leaves the old one as it was.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
};

use crate::{
    error::{Error, Result, ensure, error},
    fallible::try_with_capacity,
};

/// The limit of most kinds of file: a map, a model with all its files, each file of a cell.
pub const MAX_BYTES: u64 = 1 << 30;

/// Makes `path` absolute, so that it means the same file after the working folder changes.
pub fn absolute(path: &str) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|cause| error!(File, "cannot find {path:?}: {cause}"))
}

/// Finds the file of this name in a folder, or else one whose extension, or all its extensions, are in upper case.
pub fn find_in(folder: &Path, name: &str) -> Result<Option<PathBuf>> {
    let mut dots = vec![name.len()];
    dots.extend(name.rmatch_indices('.').map(|dot| dot.0));
    for (stem, extensions) in dots.into_iter().map(|dot| name.split_at(dot)) {
        let path = folder.join(format!("{stem}{}", extensions.to_uppercase()));
        if path.try_exists().map_err(|cause| error!(File, "cannot look for {path:?}: {cause}"))? {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// Refuses a file of more than `limit` bytes without reading it.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let failure = |cause: io::Error| error!(File, "cannot read {path:?}: {cause}");
    let metadata = fs::metadata(path).map_err(failure)?;
    ensure!(metadata.is_file(), File, "cannot read {path:?}: it is not a file");
    let size = metadata.len();
    ensure!(size <= limit, Limit, "{path:?} has {size} bytes, over the limit of {limit}");
    let mut bytes = try_with_capacity(size.try_into().unwrap_or(usize::MAX))?;
    File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)).map_err(failure)?;
    Ok(bytes)
}

pub fn write_failure(path: &Path, cause: io::Error) -> Error {
    error!(File, "cannot write {path:?}: {cause}")
}

/// The file that writing to `path` means: the one that symbolic links lead to, which need not exist.
/// `None` for what a rename must not replace, such as a device or a pipe.
pub fn replaceable(path: &Path) -> io::Result<Option<PathBuf>> {
    const MAX_LINKS: usize = 40;
    let mut target = path.to_path_buf();
    for _ in 0..MAX_LINKS {
        let Ok(next) = fs::read_link(&target) else {
            // A link in /proc can lead to an open file that has no name.
            return Ok((target.is_file() || !path.exists()).then_some(target));
        };
        target.pop();
        target.push(next);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// Creates the file `partial`, to be renamed to `target`. If that exists, it must be writable, and the
/// new file gets its permissions.
pub fn create_replacement(partial: &Path, target: &Path) -> io::Result<File> {
    let old = match File::options().write(true).open(target) {
        Ok(old) => Some(old.metadata()?),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        Err(cause) => return Err(cause),
    };
    // A crash may have left a partial file of this name.
    _ = fs::remove_file(partial);
    let file = File::create_new(partial)?;
    if let Some(old) = old {
        // These calls may fail: only root can give a file away, and some file systems have no permissions.
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            _ = fchown(&file, None, Some(old.gid()));
            _ = fchown(&file, Some(old.uid()), None);
        }
        _ = file.set_permissions(old.permissions());
    }
    Ok(file)
}

/// Has `content` write the file at `path`, through a [`AtomicFile`]. A device or a pipe is written directly.
pub fn write(
    path: &Path,
    content: impl FnOnce(&mut CheckedWriter<'_>) -> io::Result<()>,
) -> Result<()> {
    let failure = |cause| write_failure(path, cause);
    if replaceable(path).map_err(failure)?.is_some() {
        return AtomicFile::new(path.into())?.finish_with(content);
    }
    File::create(path).and_then(|file| write_checked(&file, content)).map_err(failure)
}

fn write_checked(
    file: &File,
    content: impl FnOnce(&mut CheckedWriter<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let mut writer = CheckedWriter { file: BufWriter::new(file), failure: None };
    let written = content(&mut writer).and_then(|()| writer.flush());
    writer.failure.map_or(written, Err)
}

/// Keeps the first error, since an encoder that writes its last bytes in a destructor cannot report it.
pub struct CheckedWriter<'a> {
    file: BufWriter<&'a File>,
    failure: Option<io::Error>,
}

impl CheckedWriter<'_> {
    fn keep_error(&mut self, cause: io::Error) -> io::Error {
        self.failure.get_or_insert(cause).kind().into()
    }
}

impl Write for CheckedWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_all(bytes).map_err(|cause| self.keep_error(cause))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush().map_err(|cause| self.keep_error(cause))
    }
}

impl Seek for CheckedWriter<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to).map_err(|cause| self.keep_error(cause))
    }
}

/// A file that takes the place of `path` only once it is whole. Dropping it leaves nothing.
pub struct AtomicFile {
    pub path: PathBuf,
    /// `path`, with its links followed.
    target: PathBuf,
    partial: PathBuf,
}

impl AtomicFile {
    /// Fails at once if the file could not be written.
    pub fn new(path: PathBuf) -> Result<Self> {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let target = replaceable(&path)
            .and_then(|target| target.ok_or_else(|| io::Error::other("it is not a file")))
            .map_err(|cause| write_failure(&path, cause))?;
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        let name = format!(".kakan-{}-{count}.partial", std::process::id());
        let draft = Self { path, partial: target.with_file_name(name), target };
        let failure = |cause| write_failure(&draft.path, cause);
        create_replacement(&draft.partial, &draft.target).map_err(failure)?;
        fs::remove_file(&draft.partial).map_err(failure)?;
        Ok(draft)
    }

    /// Whether a file's name is that of a partial file which another process has begun.
    pub fn is_partial_of_other_process(name: &str) -> bool {
        let own = format!(".kakan-{}-", std::process::id());
        name.starts_with(".kakan-") && name.ends_with(".partial") && !name.starts_with(&own)
    }

    pub fn finish(self, bytes: &[u8]) -> Result<()> {
        self.finish_with(|file| file.write_all(bytes))
    }

    pub fn finish_with(
        self,
        content: impl FnOnce(&mut CheckedWriter<'_>) -> io::Result<()>,
    ) -> Result<()> {
        let replace = || {
            let file = create_replacement(&self.partial, &self.target)?;
            write_checked(&file, content)?;
            file.sync_all()?;
            drop(file);
            fs::rename(&self.partial, &self.target)
        };
        replace().map_err(|cause| write_failure(&self.path, cause))
    }
}

impl Drop for AtomicFile {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.partial);
    }
}
