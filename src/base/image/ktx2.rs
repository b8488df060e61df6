//! KTX2 files.
//!
//! The crate's `Reader` is not used, because it panics on a format descriptor with a block side
//! of 256. Only two bytes of the descriptor are read here; the Vulkan format says the rest.

use std::{
    borrow::Cow,
    io::{ErrorKind, Read},
};

use ktx2::{Header, KeyValueDataIterator, LevelIndex, SupercompressionScheme as Scheme};

use super::{Image, Options, basis, broken, check_layout, ktx2_formats, swizzle, unsupported};
use crate::{
    error::{Result, error},
    fallible::try_with_capacity,
    pixels::{Format, Layout, convert::convert},
};

/// The offset of the flags byte in the format descriptor, and the only flag that it defines.
const DESCRIPTOR_FLAGS: usize = 15;
const ALPHA_PREMULTIPLIED: u8 = 1;
/// The offset of the transfer function in the format descriptor, and its value for sRGB.
const DESCRIPTOR_TRANSFER: usize = 14;
const TRANSFER_SRGB: u8 = 2;

pub fn decode(file: &[u8], options: Options) -> Result<Image> {
    let header = file.first_chunk().ok_or_else(|| broken("the KTX2 header is cut short"))?;
    let header = Header::from_bytes(header).map_err(broken)?;
    let is_cube = is_cube(&header)?;
    let start = header.index.kvd_byte_offset;
    let length = header.index.kvd_byte_length;
    let pairs = part(file, start.into(), length.into(), "key and value data")?;
    let value =
        |key| KeyValueDataIterator::new(pairs).find(|pair| pair.0 == key).unwrap_or_default().1;
    let descriptor = file
        .get(header.index.dfd_byte_offset as usize..)
        .filter(|_| header.index.dfd_byte_length > 0)
        .unwrap_or_default();
    let is_premultiplied =
        descriptor.get(DESCRIPTOR_FLAGS).is_some_and(|flags| flags & ALPHA_PREMULTIPLIED != 0);
    let Some(format) = header.format else {
        let is_bottom_up = is_bottom_up(value("KTXorientation"), Format::Rgba8)?;
        // With no Vulkan format, the data is Basis Universal. Compressed blocks can be neither flipped
        // nor swizzled, so a file that needs either is transcoded to plain pixels.
        let is_changed = is_bottom_up || !swizzle::is_plain(value("KTXswizzle"));
        let options = if is_changed { Options::default() } else { options };
        let is_srgb = descriptor.get(DESCRIPTOR_TRANSFER) == Some(&TRANSFER_SRGB);
        let mut image =
            Image { is_premultiplied, ..decode_basis(file, &header, options, is_srgb)? };
        if is_bottom_up {
            let format = image.layout.format;
            image = image.convert_pictures(format, |pixels, (width, _)| {
                let mut turned = try_with_capacity(pixels.len())?;
                pixels
                    .rchunks(format.row_bytes(width))
                    .for_each(|row| turned.extend_from_slice(row));
                Ok(turned)
            })?;
        }
        return swizzle::apply(image, value("KTXswizzle"));
    };
    let stored = ktx2_formats::stored(format)
        .ok_or_else(|| unsupported(format!("the Vulkan format {format:?}")))?
        .with_options(options);
    let layout = layout_of(&header, stored.format())?;
    let is_volume = layout.is_volume;
    let is_bottom_up = is_bottom_up(value("KTXorientation"), layout.format)?;
    let runs_outwards = is_volume && value("KTXorientation").get(2) == Some(&b'o');

    let index_bytes = u64::from(layout.mips) * LevelIndex::LENGTH as u64;
    let index = part(file, Header::LENGTH as u64, index_bytes, "level index")?;
    let mut bytes = Vec::new();
    for (mip, level) in (0..).zip(index.as_chunks().0.iter().map(LevelIndex::from_bytes)) {
        let (width, height) = layout.mip_size(mip);
        let pitch = stored.row_bytes(width);
        let rows = layout.format.rows(height);
        let data = part(file, level.byte_offset, level.byte_length, "pixel data")?;
        let data = decompress(
            data,
            header.supercompression_scheme,
            pitch * rows * layout.mip_layers(mip) as usize,
        )
        .map_err(|error| error.about(format!("level {mip}")))?;
        // The first level's data is known to exist by now, and the total is only a few times its size.
        bytes.try_reserve_exact(layout.bytes() as usize - bytes.len())?;
        let layers = layout.mip_layers(mip) as usize;
        for layer in 0..layers {
            let layer =
                &data[if runs_outwards { layers - 1 - layer } else { layer } * pitch * rows..];
            for row in 0..rows {
                let row = if is_bottom_up { rows - 1 - row } else { row };
                stored.append_row(&layer[row * pitch..][..pitch], width, &mut bytes)?;
            }
        }
    }
    let image = Image {
        layout,
        is_cube,
        is_array: header.layer_count > 0 && !is_cube && !is_volume,
        grey: None,
        is_premultiplied,
        bytes,
    };
    let is_opaque =
        matches!(format, ktx2::Format::BC1_RGB_UNORM_BLOCK | ktx2::Format::BC1_RGB_SRGB_BLOCK);
    let needs_decoding = is_opaque && image.bytes.as_chunks().0.iter().any(has_transparent_pixel);
    let image = if needs_decoding { decode_opaque(image)? } else { image };
    swizzle::apply(image, value("KTXswizzle"))
}

fn layout_of(header: &Header, format: Format) -> Result<Layout> {
    let is_volume = header.pixel_depth > 1;
    let pictures = header.layer_count.max(1).saturating_mul(header.face_count);
    let layout = Layout {
        format,
        size: (header.pixel_width, header.pixel_height.max(1)),
        layers: if is_volume { header.pixel_depth } else { pictures },
        mips: header.level_count.max(1),
        is_volume,
    };
    if layout.mips > layout.full_mips() {
        return Err(broken(format!("levelCount is {}, which goes past 1x1", layout.mips)));
    }
    check_layout(layout, is_cube(header)?)?;
    Ok(layout)
}

/// The layout by the header alone. Basis Universal data counts as BC7, though it is the device that decides.
pub fn expected_layout(file: &[u8]) -> Option<Layout> {
    let header = Header::from_bytes(file.first_chunk()?).ok()?;
    let smallest = Options { keeps_packed: true, ..Options::default() };
    let format = match header.format {
        Some(format) => ktx2_formats::stored(format)?.with_options(smallest).format(),
        None => Format::Bc7,
    };
    layout_of(&header, format).ok()
}

/// The transcoder allocates what the level index claims, so that is checked first.
fn decode_basis(file: &[u8], header: &Header, options: Options, is_srgb: bool) -> Result<Image> {
    if header.pixel_depth > 1 {
        return Err(unsupported("a 3D texture of Basis Universal data"));
    }
    let index_bytes = u64::from(header.level_count.max(1)) * LevelIndex::LENGTH as u64;
    let index = part(file, Header::LENGTH as u64, index_bytes, "level index")?;
    let size = (header.pixel_width, header.pixel_height.max(1));
    let layers = header.layer_count.max(1).saturating_mul(header.face_count);
    let largest = Layout { format: Format::Rgba8, size, layers, mips: 1, is_volume: false };
    check_layout(largest, false)?;
    // A block of 16 bytes may stand for a single pixel.
    let most = 4 * largest.bytes();
    if index
        .as_chunks()
        .0
        .iter()
        .any(|level| LevelIndex::from_bytes(level).uncompressed_byte_length > most)
    {
        return Err(broken("a level has more bytes than its pixels need"));
    }
    basis::decode(file, options, is_srgb)
}

fn is_cube(header: &Header) -> Result<bool> {
    match (header.pixel_depth, header.face_count, header.layer_count) {
        (2.., 6, _) | (2.., _, 2..) => Err(unsupported("an array or a cube of 3D textures")),
        (_, 6, 2..) => Ok(false),
        (_, faces @ (1 | 6), _) => Ok(faces == 6),
        (_, faces, _) => Err(broken(format!("faceCount is {faces}, not 1 or 6"))),
    }
}

fn is_bottom_up(orientation: &[u8], format: Format) -> Result<bool> {
    match orientation {
        [b'l', ..] => Err(unsupported("rows from right to left (KTXorientation)")),
        [_, b'u', ..] if format.is_compressed() => {
            Err(unsupported("compressed rows from the bottom up (KTXorientation)"))
        }
        _ => Ok(orientation.get(1) == Some(&b'u')),
    }
}

fn part<'a>(file: &'a [u8], start: u64, length: u64, what: &str) -> Result<&'a [u8]> {
    let get = || file.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(length).ok()?);
    get().ok_or_else(|| {
        broken(format!("the {what} has {length} bytes at {start}, but the file has {}", file.len()))
    })
}

/// Undoes the supercompression of a level, which must give exactly `needed` bytes.
fn decompress(data: &[u8], scheme: Option<Scheme>, needed: usize) -> Result<Cow<'_, [u8]>> {
    let level = match scheme {
        None => Cow::Borrowed(data.get(..needed).unwrap_or(data)),
        Some(Scheme::ZLIB) => read(flate2::bufread::ZlibDecoder::new(data), needed)?.into(),
        Some(Scheme::Zstandard) => {
            let mut decoder = zstd::Decoder::with_buffer(data).map_err(broken)?;
            // A frame says how much memory its window takes. Ordinary settings need 8 MiB.
            decoder.window_log_max((needed.ilog2() + 1).clamp(23, 27)).map_err(broken)?;
            read(decoder, needed)?.into()
        }
        Some(other) => return Err(unsupported(format!("the supercompression {other:?}"))),
    };
    match level.len() {
        length if length < needed => Err(broken(format!("it has {length} of {needed} bytes"))),
        length if length > needed => Err(broken(format!("it has more than {needed} bytes"))),
        _ => Ok(level),
    }
}

/// Asks for one byte more than `needed`, so that the stream's end and checksum are read.
fn read(stream: impl Read, needed: usize) -> Result<Vec<u8>> {
    let mut level = Vec::new();
    match stream.take(needed as u64 + 1).read_to_end(&mut level) {
        Ok(_) => Ok(level),
        Err(cause) if cause.kind() == ErrorKind::OutOfMemory => {
            Err(error!(OutOfMemory, "no memory for {needed} bytes"))
        }
        Err(cause) => Err(broken(cause)),
    }
}

/// Whether a BC1 block has a pixel that is transparent, and in Vulkan's RGB form is black.
fn has_transparent_pixel(block: &[u8; 8]) -> bool {
    let block = u64::from_le_bytes(*block);
    let indices = block >> 32;
    block as u16 <= (block >> 16) as u16 && indices & indices >> 1 & 0x5555_5555 != 0
}

/// Decodes BC1 to opaque RGBA8. kakan's BC1 has alpha, so it would show that black as transparent.
fn decode_opaque(image: Image) -> Result<Image> {
    let from = image.layout.format;
    let to = Format::Rgba8.with_srgb(from.is_srgb());
    let mut image = image.convert_pictures(to, |blocks, size| convert(blocks, size, from, to))?;
    image.bytes.iter_mut().skip(3).step_by(4).for_each(|alpha| *alpha = 255);
    Ok(image)
}
