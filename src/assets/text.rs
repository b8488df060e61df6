//! Text files, as editors save them.

use std::path::Path;

use crate::{error::Result, os::file};

/// UTF-8, or UTF-16 with its mark. Other bytes can only be in comments, so they may pass.
pub fn read(path: &Path, limit: usize) -> Result<String> {
    let bytes = file::read(path, limit as u64 * 2)?;
    let wide = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().map(|&pair| unit(pair)).collect();
        String::from_utf16_lossy(&units)
    };
    Ok(match bytes[..] {
        [0xFF, 0xFE, ..] => wide(u16::from_le_bytes),
        [0xFE, 0xFF, ..] => wide(u16::from_be_bytes),
        _ => String::from_utf8_lossy(&bytes).into_owned(),
    })
}
