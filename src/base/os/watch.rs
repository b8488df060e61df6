//! Notices that a file was saved.
//!
//! A watch polls, which needs no thread and works alike for editors that write in place, those that
//! rename over the file, and network drives.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

/// A file counts as saved once it has stayed the same for this long.
const SETTLE_TIME: Duration = Duration::from_millis(50);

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
}

pub struct Watch {
    pub path: PathBuf,
    reported: Option<Stamp>,
    /// A newer stamp, and when it was first seen.
    settling: Option<(Stamp, Instant)>,
}

impl Watch {
    /// The first poll reports the file as it is.
    pub fn new(path: PathBuf) -> Self {
        Self { path, reported: None, settling: None }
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
        let Some(stamp) = Stamp::of(&self.path) else { return false };
        if self.reported == Some(stamp) {
            return false;
        }
        self.settling.take_if(|(settling, _)| *settling != stamp);
        let (_, since) = self.settling.get_or_insert_with(|| (stamp, Instant::now()));
        // The file's own time may be of another machine's clock, so it only ever shortens the wait.
        let has_settled = since.elapsed() >= SETTLE_TIME
            || stamp.modified.elapsed().is_ok_and(|age| age >= SETTLE_TIME);
        if has_settled {
            self.reported = Some(stamp);
        }
        has_settled
    }
}
