//! Pixels in the host's memory: their formats and order, and pure functions on them.
//!
//! Rows run from the top with no padding, and numbers are little-endian.

pub mod alpha;
mod astc;
mod blocks;
pub mod convert;
pub mod encode;
mod etc2;
mod format;
mod grey;
pub mod integers;
mod layout;
pub mod mips;
mod packed;
mod texels;

pub use format::{Compression, Format, FormatSet};
pub use grey::Grey;
pub use layout::{Layout, MAX_LAYERS, MAX_TEXTURE_SIZE, full_mips};

use crate::error::{Result, ensure};

/// Checks that `bytes` are exactly one picture in a colour format.
fn check_picture(bytes: &[u8], size: (u32, u32), format: Format) -> Result<()> {
    ensure!(!format.is_depth(), InvalidValue, "the format is {format}, which has no pixels");
    let (width, height) = size;
    let given = bytes.len() as u64;
    let needed = format.bytes(size);
    ensure!(
        given == needed,
        OutOfRange,
        "there are {given} bytes, but {width}x{height} pixels of {format} have {needed}"
    );
    Ok(())
}

#[cfg(test)]
pub mod testing {
    pub fn floats(bytes: &[u8]) -> Vec<f32> {
        bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
    }

    pub fn float_bytes(values: &[f32]) -> Vec<u8> {
        values.iter().flat_map(|value| value.to_le_bytes()).collect()
    }
}
