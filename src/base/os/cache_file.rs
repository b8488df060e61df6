//! The files of a cache. One that is damaged, cut short or missing is simply not there.

use std::io::Write;
use std::path::Path;

use super::file::{self, Draft};

const MAX_BYTES: u64 = 256 << 20;

pub fn read(path: &Path) -> Option<Vec<u8>> {
    let mut bytes = file::read(path, MAX_BYTES).ok()?;
    let (content, checksum) = bytes.split_last_chunk()?;
    let length = content.len();
    // With the name, so that a whole file in the wrong place does not count either.
    (checksum_of(path, content) == u32::from_le_bytes(*checksum))
        .then(|| bytes.truncate(length))?;
    Some(bytes)
}

/// A folder that cannot be written costs only time.
pub fn write(path: &Path, content: &[u8]) {
    _ = path.parent().map(std::fs::create_dir_all);
    _ = Draft::new(path.into()).and_then(|draft| {
        draft.finish_with(|file| {
            file.write_all(content)?;
            file.write_all(&checksum_of(path, content).to_le_bytes())
        })
    });
}

fn checksum_of(path: &Path, content: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(path.file_name().unwrap_or_default().as_encoded_bytes());
    hasher.update(content);
    hasher.finalize()
}
