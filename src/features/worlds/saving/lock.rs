//! Keeps two worlds, of one process or of two, from overwriting each other's edits in one folder.
//!
//! The system ends the lock with its process, so a kill leaves none behind. The file is never removed: a world that
//! had just opened it would then lock another file than the next one does.

use std::{
    fs::{File, TryLockError},
    path::{Path, PathBuf},
    sync::Mutex,
};

use crate::{
    error::{Result, error},
    os::thread::lock,
};

pub struct FolderLock {
    path: PathBuf,
    held: Mutex<Option<File>>,
}

impl FolderLock {
    pub fn new(folder: &Path) -> Self {
        Self { path: folder.join(".kakan-lock"), held: Mutex::default() }
    }

    /// Fails only if another world has the lock. A folder that cannot be written can still be read, and one whose
    /// file system has no locks can still be saved to.
    pub fn acquire(&self) -> Result<()> {
        let mut held = lock(&self.held);
        if held.is_none()
            && let Ok(file) =
                File::options().write(true).create(true).truncate(false).open(&self.path)
        {
            match file.try_lock() {
                Ok(()) => *held = Some(file),
                Err(TryLockError::WouldBlock) => {
                    return Err(error!(
                        File,
                        "the save folder is in use by another world, of this program or of another"
                    ));
                }
                Err(TryLockError::Error(_)) => {}
            }
        }
        Ok(())
    }

    pub fn release(&self) {
        if let Some(file) = lock(&self.held).take() {
            // Closing the file would not be enough while a forked child still has it open.
            _ = file.unlock();
        }
    }
}
