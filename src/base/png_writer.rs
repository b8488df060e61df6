//! Writes PNG files, a row at a time, so that a large picture needs no more memory than a small one.

use std::io::Write;

use crate::{
    error::Result,
    fallible::try_with_capacity,
    os::{file, heap},
};

const CHUNK_BYTES: usize = 1 << 16;

/// Saves RGBA rows, from the top down. Without `alpha` the picture is opaque, as a window shows it.
pub fn save(path: &str, (width, height): (u32, u32), rgba: &[u8], alpha: bool) -> Result<()> {
    // The encoder's small buffers abort if memory is short, and no context may be holding the reserve.
    let _reserve = heap::ReserveHolder::default();
    heap::check_room()?;
    let mut rgb = try_with_capacity(3 * width as usize)?;
    file::write(path.as_ref(), |file| {
        let mut encoder = png::Encoder::new(file, width, height);
        encoder.set_color(if alpha { png::ColorType::Rgba } else { png::ColorType::Rgb });
        let mut writer = encoder.write_header()?;
        let mut rows = writer.stream_writer_with_size(CHUNK_BYTES)?;
        for row in rgba.chunks_exact(4 * width as usize) {
            if alpha {
                rows.write_all(row)?;
            } else {
                rgb.clear();
                rgb.extend(row.chunks_exact(4).flat_map(|pixel| &pixel[..3]));
                rows.write_all(&rgb)?;
            }
        }
        rows.finish()?;
        Ok(writer.finish()?)
    })
}
