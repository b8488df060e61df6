//! Text files, as editors save them.

use std::{borrow::Cow, path::Path};

use crate::{error::Result, os::file};

pub fn read(path: &Path, limit: usize) -> Result<String> {
    Ok(decode(&file::read(path, limit as u64 * 2)?).into_owned())
}

/// UTF-8, or UTF-16 with its mark. Other bytes can only be in comments and names, so they may pass.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let wide = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
        String::from_utf16_lossy(&units).into()
    };
    match bytes {
        [0xFF, 0xFE, ..] => wide(u16::from_le_bytes),
        [0xFE, 0xFF, ..] => wide(u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes),
    }
}
