//! Text files, as editors save them.

use std::{borrow::Cow, path::Path};

use crate::{error::Result, os::file};

/// Refuses a file of more than twice `limit` bytes, which leaves room for UTF-16.
pub fn read(path: &Path, limit: usize) -> Result<String> {
    Ok(decode(&file::read(path, limit as u64 * 2)?).into_owned())
}

/// Decodes UTF-8, or UTF-16 with a byte order mark, and drops the mark. Invalid bytes become U+FFFD
/// rather than an error, since they can only be in comments and names.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
