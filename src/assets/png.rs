//! Writes PNG files.

use crate::error::{Result, error};

/// Saves RGBA rows, from the top down. Without `alpha` the picture is opaque, as a window shows it.
pub fn save(path: &str, (width, height): (u32, u32), rgba: &[u8], alpha: bool) -> Result<()> {
    let encode = || -> std::io::Result<()> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, width, height);
        encoder.set_color(if alpha { png::ColorType::Rgba } else { png::ColorType::Rgb });
        let mut writer = encoder.write_header()?;
        if alpha {
            writer.write_image_data(rgba)?;
        } else {
            let rgb: Vec<u8> =
                rgba.chunks_exact(4).flat_map(|pixel| &pixel[..3]).copied().collect();
            writer.write_image_data(&rgb)?;
        }
        writer.finish()?;
        std::fs::write(path, file)
    };
    encode().map_err(|cause| error!(File, "cannot write {path:?}: {cause}"))
}
