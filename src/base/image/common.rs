//! JPEG, WebP, TGA, BMP and Radiance HDR files, which the `image` crate reads. Colour profiles and EXIF's
//! orientation are ignored, and an animation gives its first picture.

use std::io::Cursor;

use image::{
    DynamicImage, ImageBuffer, ImageDecoder, ImageError, ImageFormat, ImageReader, Rgba, imageops,
};

use super::{Image, broken, check_layout, guarded, unsupported};
use crate::{
    error::{Error, Result},
    os::heap::Room,
    pixels::{Format, Layout, convert::convert},
};

/// A file that claims more pixels than this for each of its bytes is taken to be cut short. WebP is
/// exempt, since it can compress further.
const MOST_PIXELS_PER_BYTE: u64 = 1024;

pub fn kind_of(file: &[u8]) -> Option<ImageFormat> {
    match file {
        // The signature is "#?RADIANCE", but some programs write their own name after the "#?".
        [b'#', b'?', ..] => Some(ImageFormat::Hdr),
        // A TGA has no signature, so it is recognised by its colour map type and image type.
        [_, 0, 2 | 3 | 10 | 11, ..] | [_, 1, 1 | 2 | 9 | 10, ..] if file.len() > 18 => {
            Some(ImageFormat::Tga)
        }
        _ => image::guess_format(file).ok().filter(ImageFormat::reading_enabled),
    }
}

/// A decoder that has read only the header, and the layout that it will give.
pub fn open(file: &[u8], kind: ImageFormat) -> Result<(Box<dyn ImageDecoder + '_>, Layout)> {
    let decoder: Box<dyn ImageDecoder> = match kind {
        ImageFormat::Hdr => {
            Box::new(image::codecs::hdr::HdrDecoder::new_nonstrict(file).map_err(failure)?)
        }
        _ => {
            let mut reader = ImageReader::with_format(Cursor::new(file), kind);
            reader.no_limits();
            Box::new(reader.into_decoder().map_err(failure)?)
        }
    };
    let format = if kind == ImageFormat::Hdr { Format::Rgba16f } else { Format::Rgba8 };
    let layout = Layout::flat(format, decoder.dimensions());
    check_layout(layout, false)?;
    Ok((decoder, layout))
}

pub fn decode(file: &[u8], kind: ImageFormat) -> Result<Image> {
    let (decoder, layout) = open(file, kind)?;
    let format = layout.format;
    let pixels = u64::from(layout.size.0) * u64::from(layout.size.1);
    let is_too_short =
        kind != ImageFormat::WebP && pixels > MOST_PIXELS_PER_BYTE * file.len() as u64;
    if is_too_short || (kind == ImageFormat::Jpeg && !has_end_of_jpeg(file)) {
        return Err(broken("it is cut short"));
    }
    // The crate aborts if an allocation fails, so check first that there is room for them all.
    let most = decoder.total_bytes() + 3 * layout.bytes();
    drop(Room::for_bytes(most.try_into().unwrap_or(usize::MAX))?);
    let picture = guarded(|| DynamicImage::from_decoder(decoder))?.map_err(failure)?;
    let bytes = match format {
        Format::Rgba8 => picture.into_rgba8().into_raw(),
        _ => {
            let mut floats = picture.into_rgba32f().into_raw();
            floats.iter_mut().for_each(|each| *each = each.min(half::f16::MAX.into()));
            convert(bytemuck::cast_slice(&floats), layout.size, Format::Rgba32f, format)?
        }
    };
    Ok(Image {
        layout,
        is_cube: false,
        is_array: false,
        grey: None,
        is_premultiplied: false,
        bytes,
    })
}

/// The decoder fills a truncated JPEG with grey, so only the end-of-image marker shows that it is whole.
fn has_end_of_jpeg(file: &[u8]) -> bool {
    const START_OF_SCAN: &[u8] = b"\xff\xda";
    const END: &[u8] = b"\xff\xd9";
    // An end marker in the first half of a file may belong to its thumbnail, if a scan follows it.
    let last_end = file.windows(2).rposition(|pair| pair == END);
    last_end.is_some_and(|end| {
        end > file.len() / 2 || !file[end..].windows(2).any(|pair| pair == START_OF_SCAN)
    })
}

fn failure(cause: ImageError) -> Error {
    match cause {
        ImageError::Unsupported(what) => unsupported(what),
        _ => broken(cause.to_string().trim_end()),
    }
}

/// Scales one picture of RGBA8.
pub fn resize(pixels: &[u8], from: (u32, u32), to: (u32, u32)) -> Result<Vec<u8>> {
    let picture = ImageBuffer::<Rgba<u8>, _>::from_raw(from.0, from.1, pixels);
    let picture = picture.ok_or_else(|| broken("its pixels are not whole"))?;
    // The crate works in floats, on a picture of the old width and the new height.
    drop(Room::for_bytes((20 * from.0.max(to.0) as usize).saturating_mul(to.1 as usize))?);
    Ok(imageops::resize(&picture, to.0, to.1, imageops::FilterType::Triangle).into_raw())
}
