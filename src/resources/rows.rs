//! Rows of pixels, or of blocks, in the host's memory.

use super::Format;
use crate::{
    abi::Rect,
    error::{Result, ensure},
};

/// The layout of rows in the host's buffer. `length` and `pitch` are in bytes.
#[derive(Clone, Copy)]
pub struct Rows {
    length: usize,
    pitch: usize,
    count: usize,
}

impl Rows {
    /// `available` is the size of the host's buffer. Its last row needs no padding.
    pub fn new(
        format: Format,
        (width, height): (u32, u32),
        row_pitch: u32,
        available: usize,
    ) -> Result<Self> {
        let length = format.row_bytes(width);
        let count = if width == 0 { 0 } else { format.rows(height) };
        let pitch = if row_pitch == 0 { length } else { row_pitch as usize };
        ensure!(
            pitch >= length,
            InvalidValue,
            "row_pitch is {pitch}, but a row of {width} pixels has {length} bytes"
        );
        let needed =
            (count as u64).checked_sub(1).map_or(0, |rows| rows * pitch as u64 + length as u64);
        ensure!(
            needed <= available as u64,
            OutOfRange,
            "pixels_size is {available}, but {width}x{height} pixels need {needed} bytes"
        );
        Ok(Self { length, pitch, count })
    }

    /// The bytes from the first pixel to the last.
    pub fn span(&self) -> usize {
        self.count.checked_sub(1).map_or(0, |rows| rows * self.pitch + self.length)
    }

    /// Appends the rows with no padding.
    pub fn pack(&self, padded: &[u8], packed: &mut Vec<u8>) -> Result<()> {
        packed.try_reserve_exact(self.length * self.count)?;
        for row in 0..self.count {
            packed.extend_from_slice(&padded[row * self.pitch..][..self.length]);
        }
        Ok(())
    }

    pub fn unpack(&self, packed: &[u8], padded: &mut [u8]) {
        for row in 0..self.count {
            padded[row * self.pitch..][..self.length]
                .copy_from_slice(&packed[row * self.length..][..self.length]);
        }
    }
}

/// Copies the rows of `area` into a whole picture of `width`.
pub fn paste(picture: &mut [u8], format: Format, width: u32, area: Rect, pixels: &[u8]) {
    let pitch = format.row_bytes(width);
    let rows =
        Rows { length: format.row_bytes(area.width), pitch, count: format.rows(area.height) };
    let start = format.rows(area.y as u32) * pitch + format.row_bytes(area.x as u32);
    rows.unpack(pixels, &mut picture[start..]);
}
