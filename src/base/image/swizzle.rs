//! A KTX2 file's `KTXswizzle`, which says where each of red, green, blue and alpha comes from.

use glam::Vec4;

use super::{Image, broken, unsupported};
use crate::{
    error::Result,
    pixels::{Format, Grey, convert::through_texels},
};

/// The sources that a swizzle can name. The first four are the stored channels.
const SOURCES: &[u8; 6] = b"rgba01";
const ZERO: usize = 4;
const ONE: usize = 5;

fn letters(value: &[u8]) -> &[u8] {
    value.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// Whether the swizzle leaves every format as it is.
pub fn is_plain(value: &[u8]) -> bool {
    matches!(letters(value), b"" | b"rgba")
}

/// Gives the image as it is meant to be sampled. `value` is empty if the file has no swizzle.
pub fn apply(image: Image, value: &[u8]) -> Result<Image> {
    let letters = letters(value);
    if letters.is_empty() {
        return Ok(image);
    }
    let format = image.layout.format;
    // A channel that the format lacks is a constant.
    let resolve = |source: usize| match source {
        _ if source < format.channels() || source >= ZERO => source,
        3 => ONE,
        _ => ZERO,
    };
    let sources = parse(letters)?.map(resolve);
    if sources == [0, 1, 2, 3].map(resolve) {
        return Ok(image);
    }
    if format.is_integer() {
        return Err(unsupported("integers whose channels are moved (KTXswizzle)"));
    }
    if sources == [0, 0, 0, ONE] && matches!(format, Format::R16 | Format::R16f | Format::R32f) {
        return Ok(Image { grey: Some(Grey::default()), ..image });
    }
    let rearrange = |texel: Vec4| {
        let values = [texel.x, texel.y, texel.z, texel.w, 0.0, 1.0];
        Vec4::from(sources.map(|source| values[source]))
    };
    let to = widened(format);
    image.convert_pictures(to, |bytes, size| through_texels(bytes, size, format, to, rearrange))
}

fn parse(letters: &[u8]) -> Result<[usize; 4]> {
    let source = |letter: &u8| SOURCES.iter().position(|known| known == letter);
    let sources: Option<Vec<usize>> = letters.iter().take(5).map(source).collect();
    sources.and_then(|sources| sources.try_into().ok()).ok_or_else(|| {
        let text = String::from_utf8_lossy(&letters[..letters.len().min(16)]);
        broken(format!("KTXswizzle is {text:?}, not four of r, g, b, a, 0 and 1"))
    })
}

/// The smallest format of four channels that holds this one's values.
fn widened(format: Format) -> Format {
    match format {
        Format::R16 | Format::R32f | Format::Rg32f | Format::Rgba32f => Format::Rgba32f,
        Format::Rgb10a2 | Format::EacR11 | Format::EacRg11 => Format::Rgba16f,
        _ if format.is_float() || format.is_signed() => Format::Rgba16f,
        _ => Format::Rgba8.with_srgb(format.is_srgb()),
    }
}
