//! PNG files. Gamma and colour profiles are ignored, and an animation gives its still picture.

use std::io::Cursor;

use png::{BitDepth, ColorType, DecodingError, InterlaceInfo, Transformations};

use super::{Image, broken, check_layout};
use crate::{
    error::{Error, Result, error},
    fallible::zeroed,
    pixels::{Format, Grey, Layout},
};

pub const MAGIC: &[u8] = b"\x89PNG";

/// A decoder that has read only the header, and the layout that it will give.
pub fn open(file: &[u8], wants_heights: bool) -> Result<(png::Decoder<Cursor<&[u8]>>, Layout)> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let info = decoder.read_header_info().map_err(failure)?;
    let keeps_16_bits = info.bit_depth == BitDepth::Sixteen
        && (wants_heights || info.color_type == ColorType::Grayscale);
    let format = if keeps_16_bits { Format::R16 } else { Format::Rgba8 };
    let layout = Layout::flat(format, info.size());
    check_layout(layout, false)?;
    Ok((decoder, layout))
}

pub fn decode(file: &[u8], wants_heights: bool) -> Result<Image> {
    let (mut decoder, layout) = open(file, wants_heights)?;
    let format = layout.format;
    let keeps_16_bits = format == Format::R16;
    if !keeps_16_bits {
        decoder.set_transformations(Transformations::EXPAND);
    }
    let mut reader = decoder.read_info().map_err(failure)?;
    // The crate panics on a palette that is not whole colours.
    let palette = reader.info().palette.as_ref().map_or(0, |palette| palette.len());
    if !palette.is_multiple_of(3) {
        return Err(broken(format!("the PNG's palette has {palette} bytes")));
    }

    let transparent = reader.info().trns.as_deref().and_then(<[u8]>::first_chunk).copied();
    let grey = keeps_16_bits.then(|| Grey { hidden: transparent.map(u16::from_be_bytes) });
    let (colour, depth) = reader.output_color_type();
    let mut bytes = Vec::new();
    let mut passes = Vec::new();
    while let Some(row) = reader.next_interlaced_row().map_err(failure)? {
        let start = bytes.len();
        bytes.try_reserve(format.row_bytes(layout.size.0))?;
        if keeps_16_bits {
            let first_channel = row.data().as_chunks().0.iter().step_by(colour.samples());
            bytes.extend(first_channel.flat_map(|&[high, low]| [low, high]));
        } else if depth == BitDepth::Sixteen {
            let round = |&pair| ((u32::from(u16::from_be_bytes(pair)) + 128) / 257) as u8;
            let narrow: Vec<u8> = row.data().as_chunks().0.iter().map(round).collect();
            append_rgba(&narrow, colour, &mut bytes);
        } else {
            append_rgba(row.data(), colour, &mut bytes);
        }
        if let InterlaceInfo::Adam7(pass) = row.interlace() {
            passes.push((*pass, start..bytes.len()));
        }
    }
    reader.finish().map_err(failure)?;
    if bytes.len() as u64 != layout.bytes() {
        return Err(broken("the PNG's first frame does not fill it"));
    }
    if !passes.is_empty() {
        let rows = std::mem::replace(&mut bytes, zeroed(layout.bytes())?);
        let pitch = format.row_bytes(layout.size.0);
        let bits = format.block_bytes() as u8 * 8;
        for (pass, range) in passes {
            png::expand_interlaced_row(&mut bytes, pitch, &rows[range], &pass, bits);
        }
    }
    bytes.shrink_to_fit();
    Ok(Image { layout, is_cube: false, is_array: false, grey, is_premultiplied: false, bytes })
}

fn append_rgba(row: &[u8], colour: ColorType, out: &mut Vec<u8>) {
    match colour.samples() {
        1 => out.extend(row.iter().flat_map(|&grey| [grey, grey, grey, 255])),
        2 => out.extend(row.as_chunks().0.iter().flat_map(|&[grey, a]| [grey, grey, grey, a])),
        3 => out.extend(row.as_chunks().0.iter().flat_map(|&[r, g, b]| [r, g, b, 255])),
        _ => out.extend_from_slice(row),
    }
}

fn failure(cause: DecodingError) -> Error {
    match cause {
        DecodingError::LimitsExceeded => error!(Limit, "a chunk of the PNG is over 64 MiB"),
        DecodingError::IoError(_) => broken("the PNG is cut short"),
        _ => broken(cause),
    }
}
