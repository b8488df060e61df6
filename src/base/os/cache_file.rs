//! The files of a cache. A file that is damaged, cut short or missing is a cache miss.

use std::{fs, io::Write, path::Path};

use super::file::{self, AtomicFile};

const MAX_BYTES: u64 = 256 << 20;

pub fn read(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = file::read(path, MAX_BYTES).ok()?;
    let (content, checksum) = bytes.split_last_chunk()?;
    if checksum_of(path, content) != u32::from_le_bytes(*checksum) {
        return None;
    }
    bytes.truncate(content.len());
    Some(bytes)
}

/// Ignores failure: a cache that cannot be written costs only time.
pub fn write(path: &Path, content: &[u8]) {
    if let Some(folder) = path.parent() {
        _ = fs::create_dir_all(folder);
    }
    _ = AtomicFile::new(path.into()).and_then(|draft| {
        draft.finish_with(|file| {
            file.write_all(content)?;
            file.write_all(&checksum_of(path, content).to_le_bytes())
        })
    });
}

/// The checksum covers the name too, so that a valid file under the wrong name is refused.
fn checksum_of(path: &Path, content: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(path.file_name().unwrap_or_default().as_encoded_bytes());
    hasher.update(content);
    hasher.finalize()
}
