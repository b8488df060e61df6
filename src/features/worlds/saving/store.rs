//! The files of a save folder.
//!
//! Errors name a file without its folder, because they become events, and a snapshot that a player sends may
//! hold those.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    super::{cells::Cell, edits::Edits, folder::without_folder},
    format,
    lock::FolderLock,
};
use crate::{
    abi,
    error::{Error, Result, ensure, error},
    fallible::try_push,
    os::file::{self, AtomicFile, MAX_BYTES},
};

/// What the folder has for a cell.
pub enum Found {
    Nothing,
    Edits(Box<Edits>),
    /// A file that is damaged, or is of a newer format.
    Damaged(Error),
}

#[derive(Clone)]
pub struct Store {
    /// It is absolute.
    pub path: PathBuf,
    pub(super) lock: Arc<FolderLock>,
}

fn file_name(Cell(column, row): Cell) -> String {
    format!("{column}_{row}.edits")
}

fn cell_of(name: &str) -> Option<Cell> {
    let name = name.to_ascii_lowercase();
    let (column, row) = name.strip_suffix(".edits")?.split_once('_')?;
    Some(Cell(column.parse().ok()?, row.parse().ok()?)).filter(|&cell| file_name(cell) == name)
}

impl Store {
    /// A folder that is there already. It is not locked yet.
    pub fn at(path: PathBuf) -> Self {
        Self { lock: Arc::new(FolderLock::new(&path)), path }
    }

    /// Creates the folder if it is missing, and locks it.
    pub fn open(path: &Path) -> Result<Self> {
        fs::create_dir_all(path)
            .map_err(|cause| error!(File, "cannot create the folder {path:?}: {cause}"))?;
        let store = Self::at(path.into());
        store.lock.acquire()?;
        Ok(store)
    }

    fn find(&self, name: &str) -> Result<Option<PathBuf>> {
        file::find_in(&self.path, name).map_err(|error| without_folder(error, &self.path))
    }

    /// An error is one that may pass, such as a drive that has gone away.
    pub fn read(&self, cell: Cell) -> Result<Found> {
        let name = file_name(cell);
        let Some(path) = self.find(&name)? else {
            ensure!(self.path.is_dir(), File, "the save folder is not there");
            return Ok(Found::Nothing);
        };
        let bytes =
            file::read(&path, MAX_BYTES).map_err(|error| without_folder(error, &self.path))?;
        match format::decode(&bytes) {
            Ok(edits) => Ok(Found::Edits(edits.into())),
            Err(error) if error.code() as u32 == abi::ERROR_OUT_OF_MEMORY => Err(error),
            Err(error) => Ok(Found::Damaged(
                error.about(format_args!("{name:?} is unusable, and is left as it is")),
            )),
        }
    }

    /// Replaces a cell's file in one step, or removes it if there are no edits. `was_damaged` says that the
    /// edits were made without those of the file, which must then stay even if it has been mended.
    pub fn write(&self, cell: Cell, edits: &Edits, was_damaged: bool) -> Result<()> {
        self.lock.acquire()?;
        let name = file_name(cell);
        match self.read(cell)? {
            Found::Nothing | Found::Damaged(_) if edits.is_empty() => return Ok(()),
            Found::Damaged(error) => return Err(error),
            Found::Nothing => {}
            Found::Edits(_) => ensure!(
                !was_damaged,
                File,
                "{name:?} was unusable when its cell was loaded, and is left as it is"
            ),
        }
        let path = self.find(&name)?.unwrap_or_else(|| self.path.join(&name));
        if edits.is_empty() {
            fs::remove_file(path)
                .map_err(|cause| error!(File, "cannot remove {name:?}: {cause}"))?;
        } else {
            let bytes = format::encode(edits)?;
            let written = AtomicFile::new(path).and_then(|file| file.finish(&bytes));
            written.map_err(|error| without_folder(error, &self.path))?;
        }
        // This makes the new name outlast a power cut, on the systems that can open a folder.
        _ = fs::File::open(&self.path).and_then(|folder| folder.sync_all());
        Ok(())
    }

    /// The cells that have a file.
    pub fn cells(&self) -> Result<Vec<Cell>> {
        let failure = |cause| error!(File, "cannot list the save folder: {cause}");
        let mut cells = Vec::new();
        for entry in fs::read_dir(&self.path).map_err(failure)? {
            if let Some(cell) = entry.map_err(failure)?.file_name().to_str().and_then(cell_of) {
                try_push(&mut cells, cell)?;
            }
        }
        Ok(cells)
    }

    /// Removes the half-written files of processes that were killed.
    pub fn remove_leftovers(&self) {
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            if entry.file_name().to_str().is_some_and(AtomicFile::is_partial_of_other_process) {
                _ = fs::remove_file(entry.path());
            }
        }
    }
}
