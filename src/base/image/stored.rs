//! The ways in which files store pixels, and how each becomes the nearest [`Format`].

use half::f16;

use super::Options;
use crate::{
    error::Result,
    fallible::zeroed,
    pixels::{Format, convert::convert},
};

/// The type of every channel in a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChannelType {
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
    /// This many channels, in a layout that no [`Format`] has. They become floats.
    Channels(ChannelType, usize),
    /// A packed 32-bit format, such as RGB10A2, that is more precise than RGBA8. It becomes RGBA16F.
    Packed(Format),
}

pub const RGB: [u32; 4] = [0xff, 0xff00, 0xff_0000, 0];
pub const BGR: [u32; 4] = [0xff_0000, 0xff00, 0xff, 0];

impl ChannelType {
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

    pub fn with_options(self, options: Options) -> Self {
        match self {
            Self::Packed(format) if options.keeps_packed => Self::As(format),
            _ => self,
        }
    }

    /// The format that the pixels are loaded as, which never takes fewer bytes.
    pub fn format(self) -> Format {
        match self {
            Self::As(format) => format.to_rgba_order(),
            Self::Masked { is_srgb, .. } => Format::Rgba8.with_srgb(is_srgb),
            Self::Channels(ChannelType::Float32, _) => Format::Rgba32f,
            Self::Channels(_, 1) => Format::R16f,
            Self::Channels(_, 2) => Format::Rg16f,
            Self::Channels(..) | Self::Packed(_) => Format::Rgba16f,
        }
    }

    /// The bytes in the file of one row of blocks.
    pub fn row_bytes(self, width: u32) -> usize {
        match self {
            Self::As(format) => format.row_bytes(width),
            Self::Masked { bytes, .. } => bytes * width as usize,
            Self::Channels(kind, channels) => kind.bytes() * channels * width as usize,
            Self::Packed(_) => 4 * width as usize,
        }
    }

    /// Appends one row of blocks to `out`, which should have room for it.
    pub fn append_row(self, row: &[u8], width: u32, out: &mut Vec<u8>) -> Result<()> {
        let to = self.format();
        match self {
            Self::As(from) if from == to => out.extend_from_slice(row),
            Self::As(_) => {
                out.extend(row.as_chunks().0.iter().flat_map(|&[b, g, r, a]| [r, g, b, a]))
            }
            Self::Masked { bytes, masks, .. } => {
                let fields =
                    [0, 1, 2, 3].map(|at| BitField::new(masks[at], if at == 3 { 255 } else { 0 }));
                let words = row.chunks_exact(bytes).map(word);
                out.extend(words.flat_map(|word| fields.map(|field| field.read(word))));
            }
            Self::Channels(kind, channels) => {
                let mut texels: Vec<[f32; 4]> = zeroed(width.into())?;
                for (texel, pixel) in texels.iter_mut().zip(row.chunks(kind.bytes() * channels)) {
                    texel[3] = 1.0;
                    for (value, bytes) in texel.iter_mut().zip(pixel.chunks(kind.bytes())) {
                        *value = kind.read(bytes);
                    }
                }
                append_texels(&texels, to, out)?;
            }
            Self::Packed(format) => out.extend(convert(row, (width, 1), format, to)?),
        }
        Ok(())
    }
}

fn append_texels(texels: &[[f32; 4]], to: Format, out: &mut Vec<u8>) -> Result<()> {
    let size = (texels.len() as u32, 1);
    out.extend(convert(bytemuck::cast_slice(texels), size, Format::Rgba32f, to)?);
    Ok(())
}

fn word(bytes: &[u8]) -> u32 {
    bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte))
}

/// The bits of one channel, and how they are stretched to a byte.
#[derive(Clone, Copy)]
struct BitField {
    mask: u32,
    scale: f32,
    bias: f32,
}

impl BitField {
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
