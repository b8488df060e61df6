//! The ways in which files store pixels, and how each becomes the nearest [`Format`].

use half::f16;

use super::broken;
use crate::{
    error::Result,
    fallible::zeroed,
    pixels::{Format, convert::convert},
};

/// The type of every channel in a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Signed8,
    Unsigned16,
    Signed16,
    Float16,
    Float32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored {
    /// BGRA becomes RGBA, and the rest stay as they are.
    As(Format),
    /// Red, green, blue and alpha in a word of up to four bytes. They become RGBA8.
    Masked { bytes: usize, masks: [u32; 4], is_srgb: bool },
    /// So many channels of a kind that no format has. They become floats.
    Numbers(Number, usize),
    /// Four bytes that hold more than RGBA8 can. They become 16-bit floats.
    Packed(dds::Format),
}

pub const RGB: [u32; 4] = [0xff, 0xff00, 0xff_0000, 0];
pub const BGR: [u32; 4] = [0xff_0000, 0xff00, 0xff, 0];

impl Number {
    fn bytes(self) -> usize {
        match self {
            Self::Signed8 => 1,
            Self::Unsigned16 | Self::Signed16 | Self::Float16 => 2,
            Self::Float32 => 4,
        }
    }

    fn read(self, bytes: &[u8]) -> f32 {
        let word = word(bytes);
        match self {
            Self::Signed8 => (f32::from(word as i8) / 127.0).max(-1.0),
            Self::Unsigned16 => word as f32 / 65535.0,
            Self::Signed16 => (f32::from(word as i16) / 32767.0).max(-1.0),
            Self::Float16 => f16::from_bits(word as u16).to_f32(),
            Self::Float32 => f32::from_bits(word),
        }
    }
}

impl Stored {
    pub fn masked(bytes: usize, masks: [u32; 4]) -> Self {
        Self::Masked { bytes, masks, is_srgb: false }
    }

    pub fn masked_srgb(bytes: usize, masks: [u32; 4]) -> Self {
        Self::Masked { bytes, masks, is_srgb: true }
    }

    /// What it becomes, which never takes fewer bytes.
    pub fn format(self) -> Format {
        match self {
            Self::As(format) if format.is_bgra() => Format::Rgba8.with_srgb(format.is_srgb()),
            Self::As(format) => format,
            Self::Masked { is_srgb, .. } => Format::Rgba8.with_srgb(is_srgb),
            Self::Numbers(Number::Float32, _) => Format::Rgba32f,
            Self::Numbers(_, 1) => Format::R16f,
            Self::Numbers(_, 2) => Format::Rg16f,
            Self::Numbers(..) | Self::Packed(_) => Format::Rgba16f,
        }
    }

    /// The bytes in the file of one row of blocks.
    pub fn row_bytes(self, width: u32) -> usize {
        match self {
            Self::As(format) => format.row_bytes(width),
            Self::Masked { bytes, .. } => bytes * width as usize,
            Self::Numbers(number, channels) => number.bytes() * channels * width as usize,
            Self::Packed(_) => 4 * width as usize,
        }
    }

    /// Appends one row of blocks to `out`, which should have room for it.
    pub fn append_row(self, mut row: &[u8], width: u32, out: &mut Vec<u8>) -> Result<()> {
        let to = self.format();
        let mut texels: Vec<[f32; 4]>;
        match self {
            Self::As(from) if from == to => out.extend_from_slice(row),
            Self::As(_) => {
                out.extend(row.as_chunks().0.iter().flat_map(|&[b, g, r, a]| [r, g, b, a]))
            }
            Self::Masked { bytes, masks, .. } => {
                let fields =
                    [0, 1, 2, 3].map(|at| Field::new(masks[at], if at == 3 { 255 } else { 0 }));
                let words = row.chunks_exact(bytes).map(word);
                out.extend(words.flat_map(|word| fields.map(|field| field.read(word))));
            }
            Self::Numbers(number, channels) => {
                texels = zeroed(width.into())?;
                for (texel, pixel) in texels.iter_mut().zip(row.chunks(number.bytes() * channels)) {
                    texel[3] = 1.0;
                    for (value, bytes) in texel.iter_mut().zip(pixel.chunks(number.bytes())) {
                        *value = number.read(bytes);
                    }
                }
                append_texels(&texels, to, out)?;
            }
            Self::Packed(format) => {
                texels = zeroed(width.into())?;
                let size = dds::Size::new(width, 1);
                let colour = dds::ColorFormat::RGBA_F32;
                let view =
                    dds::ImageViewMut::new(bytemuck::cast_slice_mut(&mut texels), size, colour)
                        .ok_or_else(|| broken("a row has the wrong length"))?;
                dds::decode(&mut row, view, format, &Default::default()).map_err(broken)?;
                append_texels(&texels, to, out)?;
            }
        }
        Ok(())
    }
}

fn append_texels(texels: &[[f32; 4]], to: Format, out: &mut Vec<u8>) -> Result<()> {
    let bytes: Vec<u8> =
        texels.as_flattened().iter().flat_map(|value| value.to_le_bytes()).collect();
    out.extend(convert(&bytes, (texels.len() as u32, 1), Format::Rgba32f, to)?);
    Ok(())
}

fn word(bytes: &[u8]) -> u32 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte))
}

/// The bits of one channel, and how they are stretched to a byte.
#[derive(Clone, Copy)]
struct Field {
    mask: u32,
    scale: f32,
    bias: f32,
}

impl Field {
    fn new(mask: u32, if_missing: u8) -> Self {
        match mask {
            0 => Self { mask, scale: 0.0, bias: if_missing.into() },
            _ => Self { mask, scale: 255.0 / mask as f32, bias: 0.5 },
        }
    }

    fn read(self, word: u32) -> u8 {
        ((word & self.mask) as f32 * self.scale + self.bias) as u8
    }
}
