//! Decodes rows of blocks. BC is left to the `dds` crate, which gives SNORM values as 0 to 1.

use std::cmp::Ordering;

use dds::{Channels, ColorFormat, ImageViewMut, Precision};
use glam::Vec4;

use super::{
    Compression,
    Format::{self, *},
    astc, etc2, texels,
};
use crate::error::{Result, error};

/// Every signed value is a whole number of these steps: endpoints are 127ths, and the values
/// between them are fifths or sevenths of those.
const SIGNED_STEPS: i32 = 127 * 5 * 7;

pub fn dds_format(format: Format) -> Result<dds::Format> {
    Ok(match format.with_srgb(false) {
        Bc1 => dds::Format::BC1_UNORM,
        Bc2 => dds::Format::BC2_UNORM,
        Bc3 => dds::Format::BC3_UNORM,
        Bc4 => dds::Format::BC4_UNORM,
        Bc4Signed => dds::Format::BC4_SNORM,
        Bc5 => dds::Format::BC5_UNORM,
        Bc5Signed => dds::Format::BC5_SNORM,
        Bc6h => dds::Format::BC6H_UF16,
        Bc6hSigned => dds::Format::BC6H_SF16,
        Bc7 => dds::Format::BC7_UNORM,
        _ => {
            return Err(error!(InvalidValue, "the format is {format}, which is no BC format"));
        }
    })
}

/// Whether [`to_bytes`] takes the format. The others hold much finer values than bytes.
pub fn has_bytes(format: Format) -> bool {
    !format.is_float() && !matches!(format, EacR11 | EacR11Signed | EacRg11 | EacRg11Signed)
}

/// Decodes to four bytes a pixel, which are signed if the format is. Only the format's own
/// channels mean anything. `scratch` needs a texel for each pixel.
pub fn to_bytes(
    blocks: &[u8],
    width: u32,
    format: Format,
    scratch: &mut [Vec4],
    pixels: &mut [u8],
) -> Result<()> {
    match format.compression() {
        Some(Compression::Etc2) => etc2::to_bytes(blocks, width, format, pixels.as_chunks_mut().0),
        Some(Compression::Astc) => astc::to_bytes(blocks, width, format, pixels.as_chunks_mut().0),
        _ if format.is_signed() => to_signed_bytes(blocks, width, format, scratch, pixels)?,
        _ => decode(blocks, width, format, Precision::U8, pixels)?,
    }
    Ok(())
}

fn to_signed_bytes(
    blocks: &[u8],
    width: u32,
    format: Format,
    scratch: &mut [Vec4],
    pixels: &mut [u8],
) -> Result<()> {
    // The crate's own bytes would be rounded twice.
    decode(blocks, width, format, Precision::F32, bytemuck::cast_slice_mut(scratch))?;
    for (pixel, texel) in pixels.as_chunks_mut().0.iter_mut().zip(scratch) {
        let signed = |value: f32| ((value * 254.0 + 0.5) as u8).wrapping_sub(127);
        *pixel = [signed(texel.x), signed(texel.y), 0, 0];
    }
    Ok(())
}

/// Decodes to what a shader sees. `scratch` needs four bytes for each texel.
pub fn to_texels(
    blocks: &[u8],
    width: u32,
    format: Format,
    scratch: &mut [u8],
    texels: &mut [Vec4],
) -> Result<()> {
    let channels = format.channels();
    if format.is_float() {
        return decode(blocks, width, format, Precision::F32, bytemuck::cast_slice_mut(texels));
    }
    if !has_bytes(format) {
        etc2::to_texels(blocks, width, format, texels);
        return Ok(());
    }
    if channels == 4 {
        to_bytes(blocks, width, format, texels, scratch)?;
        texels::read(scratch, Rgba8, texels);
        return Ok(());
    }
    decode(blocks, width, format, Precision::F32, bytemuck::cast_slice_mut(texels))?;
    let is_signed = format.is_signed();
    // Counting steps takes away the crate's rounding error, so that 0 is exactly 0.
    let steps = |value: f32| (value * (2 * SIGNED_STEPS) as f32 + 0.5) as i32 - SIGNED_STEPS;
    let sampled = |value| if is_signed { steps(value) as f32 / SIGNED_STEPS as f32 } else { value };
    for texel in texels {
        let green = if channels == 2 { sampled(texel.y) } else { 0.0 };
        *texel = Vec4::new(sampled(texel.x), green, 0.0, 1.0);
    }
    Ok(())
}

/// Fills `rgba`, whose length says how many rows are wanted.
fn decode(
    blocks: &[u8],
    width: u32,
    format: Format,
    precision: Precision,
    rgba: &mut [u8],
) -> Result<()> {
    let mut blocks = blocks;
    let mut ordered = Vec::new();
    if format.with_srgb(false) == Bc3 {
        ordered.extend_from_slice(blocks);
        ordered.as_chunks_mut().0.iter_mut().skip(1).step_by(2).for_each(order_endpoints);
        blocks = &ordered;
    }
    let colour = ColorFormat::new(Channels::Rgba, precision);
    let height = rgba.len() / usize::from(colour.bytes_per_pixel()) / width as usize;
    let view = ImageViewMut::new(rgba, dds::Size::new(width, height as u32), colour)
        .ok_or_else(|| error!(InvalidValue, "the pixels are not whole rows of {width}"))?;
    dds::decode(&mut blocks, view, dds_format(format)?, &Default::default())
        .map_err(|cause| error!(InvalidValue, "cannot decode {format}: {cause}"))
}

/// Rewrites the colour half of a BC3 block with its greater endpoint first. Otherwise the crate
/// reads it in BC1's three-colour mode, which BC3 does not have.
fn order_endpoints(half: &mut [u8; 8]) {
    let bits = u64::from_le_bytes(*half);
    let endpoints = bits as u32;
    let indices = (bits >> 32) as u32;
    let (endpoints, indices) = match (endpoints & 0xffff).cmp(&(endpoints >> 16)) {
        Ordering::Greater => return,
        Ordering::Equal => (endpoints, 0),
        Ordering::Less => (endpoints.rotate_left(16), indices ^ 0x5555_5555),
    };
    *half = (u64::from(indices) << 32 | u64::from(endpoints)).to_le_bytes();
}
