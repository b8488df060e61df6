//! Notices that a file was saved.
//!
//! A watch polls, which needs no thread and works alike for editors that write in place, those that
//! rename over the file, and network drives.

use std::{
    fs,
    path::{Path, PathBuf},
    slice,
    time::{Duration, Instant, SystemTime},
};

/// A file counts as saved once it has stayed the same for this long.
const SETTLE_TIME: Duration = Duration::from_millis(50);
/// An editor empties a file before it writes, and a busy disk can keep it so for a good part of a second.
const EMPTY_SETTLE_TIME: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    size: u64,
    modified: SystemTime,
    /// Tells apart two files that were renamed to the path in turn.
    identity: u64,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        #[cfg(unix)]
        let identity = std::os::unix::fs::MetadataExt::ino(&metadata);
        #[cfg(not(unix))]
        let identity = 0;
        Some(Self { size: metadata.len(), modified: metadata.modified().ok()?, identity })
    }

    fn has_settled(self, first_seen: Instant) -> bool {
        if self.size == 0 {
            // Its own time says nothing, since ext4 sets that only after it has emptied the file.
            return first_seen.elapsed() >= EMPTY_SETTLE_TIME;
        }
        // The file's own time may be of another machine's clock, so it only ever shortens the wait.
        first_seen.elapsed() >= SETTLE_TIME
            || self.modified.elapsed().is_ok_and(|age| age >= SETTLE_TIME)
    }
}

/// Of several files, the greatest counts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    Unchanged,
    Saved,
    Saving,
}

pub struct Watch {
    pub path: PathBuf,
    reported: Option<Stamp>,
    /// The stamp at the last look, and when it was first seen.
    seen: Option<(Stamp, Instant)>,
}

impl Watch {
    /// The first poll reports the file as it is.
    pub fn new(path: PathBuf) -> Self {
        Self { path, reported: None, seen: None }
    }

    /// Marks the file's present state as reported, so that only a later save is.
    pub fn catch_up(&mut self) {
        self.reported = Stamp::of(&self.path);
    }

    /// Whether the file is no longer as it was when last reported.
    pub fn is_behind(&self) -> bool {
        Stamp::of(&self.path) != self.reported
    }

    /// True once for each save. A file that is missing has not been saved yet.
    pub fn poll(&mut self) -> bool {
        read_if_saved(slice::from_mut(self), || ()).is_some()
    }

    fn seen_stamp(&self) -> Option<Stamp> {
        self.seen.map(|(stamp, _)| stamp)
    }

    fn look(&mut self) -> Progress {
        let stamp = Stamp::of(&self.path);
        if stamp != self.seen_stamp() {
            self.seen = stamp.map(|stamp| (stamp, Instant::now()));
        }
        match self.seen {
            Some((stamp, since)) if self.reported != Some(stamp) => {
                if stamp.has_settled(since) {
                    Progress::Saved
                } else {
                    Progress::Saving
                }
            }
            _ => Progress::Unchanged,
        }
    }
}

/// Calls `read` once for each save among files that are read together, when none of them is still being saved.
/// If another save begins meanwhile, the outcome is dropped, and a later call reads again.
pub fn read_if_saved<T>(files: &mut [Watch], read: impl FnOnce() -> T) -> Option<T> {
    if files.iter_mut().map(Watch::look).max() != Some(Progress::Saved) {
        return None;
    }
    let outcome = read();
    if files.iter().any(|file| Stamp::of(&file.path) != file.seen_stamp()) {
        return None;
    }
    for file in files {
        file.reported = file.seen_stamp().or(file.reported);
    }
    Some(outcome)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives the file a time long past, so that no test has to wait for it.
    fn save(path: &Path, text: &str) {
        fs::write(path, text).unwrap();
        let file = fs::File::options().write(true).open(path).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1 << 30)).unwrap();
    }

    fn watch_two(folder: &Path) -> ([PathBuf; 2], [Watch; 2]) {
        let paths = ["sky.frag", "clouds.glsl"].map(|name| folder.join(name));
        let files = paths.clone().map(|path| {
            save(&path, "old");
            let mut file = Watch::new(path);
            file.catch_up();
            file
        });
        (paths, files)
    }

    fn read(files: &mut [Watch; 2], paths: &[PathBuf; 2]) -> Option<String> {
        let text_of = |path: &PathBuf| fs::read_to_string(path).unwrap_or_default();
        read_if_saved(files, || paths.iter().map(text_of).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn a_file_that_an_editor_has_emptied_holds_back_its_group_until_it_is_written() {
        let folder = tempfile::tempdir().unwrap();
        let (paths, mut files) = watch_two(folder.path());
        save(&paths[0], "first");
        save(&paths[1], "");
        assert_eq!(read(&mut files, &paths), None);
        save(&paths[1], "second");
        assert_eq!(read(&mut files, &paths).as_deref(), Some("first second"));
        assert_eq!(read(&mut files, &paths), None);
    }

    #[test]
    fn a_file_that_stays_empty_is_saved() {
        let folder = tempfile::tempdir().unwrap();
        let (paths, mut files) = watch_two(folder.path());
        save(&paths[1], "");
        assert_eq!(read(&mut files, &paths), None);
        files[1].seen.as_mut().unwrap().1 -= EMPTY_SETTLE_TIME;
        assert_eq!(read(&mut files, &paths).as_deref(), Some("old "));
    }

    #[test]
    fn a_read_that_a_save_overtakes_is_made_again() {
        let folder = tempfile::tempdir().unwrap();
        let (paths, mut files) = watch_two(folder.path());
        save(&paths[0], "first");
        assert_eq!(read_if_saved(&mut files, || save(&paths[1], "")), None);
        save(&paths[1], "second");
        assert_eq!(read_if_saved(&mut files, || fs::remove_file(&paths[1]).unwrap()), None);
        // A file that stays missing does not hold back the other, which may no longer need it.
        assert_eq!(read(&mut files, &paths).as_deref(), Some("first "));
    }
}
