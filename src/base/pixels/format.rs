//! The formats of pixels, and how many bytes they take.

use std::fmt;

use crate::error::abi_enum;

macro_rules! formats {
    ($($variant:ident = $constant:ident,)*) => {
        abi_enum!(Format { $($variant = $constant,)* });

        impl Format {
            /// Every format, in the order of their values.
            pub const ALL: [Self; [$(Self::$variant),*].len()] = [$(Self::$variant),*];
        }

        impl fmt::Display for Format {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.pad(match self {
                    $(Self::$variant => concat!("KAKAN_", stringify!($constant)),)*
                })
            }
        }
    };
}

formats! {
    Rgba8 = FORMAT_RGBA8,
    Rgba8Srgb = FORMAT_RGBA8_SRGB,
    Depth = FORMAT_DEPTH,
    Bgra8 = FORMAT_BGRA8,
    Bgra8Srgb = FORMAT_BGRA8_SRGB,
    DepthStencil = FORMAT_DEPTH_STENCIL,
    R8 = FORMAT_R8,
    Rg8 = FORMAT_RG8,
    R16 = FORMAT_R16,
    R8Signed = FORMAT_R8_SIGNED,
    Rg8Signed = FORMAT_RG8_SIGNED,
    R16f = FORMAT_R16F,
    Rg16f = FORMAT_RG16F,
    Rgba16f = FORMAT_RGBA16F,
    R32f = FORMAT_R32F,
    Rg32f = FORMAT_RG32F,
    Rgba32f = FORMAT_RGBA32F,
    Bc1 = FORMAT_BC1,
    Bc1Srgb = FORMAT_BC1_SRGB,
    Bc2 = FORMAT_BC2,
    Bc2Srgb = FORMAT_BC2_SRGB,
    Bc3 = FORMAT_BC3,
    Bc3Srgb = FORMAT_BC3_SRGB,
    Bc4 = FORMAT_BC4,
    Bc4Signed = FORMAT_BC4_SIGNED,
    Bc5 = FORMAT_BC5,
    Bc5Signed = FORMAT_BC5_SIGNED,
    Bc7 = FORMAT_BC7,
    Bc7Srgb = FORMAT_BC7_SRGB,
    R8Uint = FORMAT_R8_UINT,
    R16Uint = FORMAT_R16_UINT,
    R32Uint = FORMAT_R32_UINT,
    R32Int = FORMAT_R32_INT,
    Rg32Uint = FORMAT_RG32_UINT,
    Rgba8Uint = FORMAT_RGBA8_UINT,
    Rgba16Uint = FORMAT_RGBA16_UINT,
    Rgba32Uint = FORMAT_RGBA32_UINT,
    Rg11b10f = FORMAT_RG11B10F,
    Rgb9e5 = FORMAT_RGB9E5,
    Rgb10a2 = FORMAT_RGB10A2,
    Bc6h = FORMAT_BC6H,
    Bc6hSigned = FORMAT_BC6H_SIGNED,
    Etc2Rgb = FORMAT_ETC2_RGB,
    Etc2RgbSrgb = FORMAT_ETC2_RGB_SRGB,
    Etc2RgbA1 = FORMAT_ETC2_RGB_A1,
    Etc2RgbA1Srgb = FORMAT_ETC2_RGB_A1_SRGB,
    Etc2Rgba = FORMAT_ETC2_RGBA,
    Etc2RgbaSrgb = FORMAT_ETC2_RGBA_SRGB,
    EacR11 = FORMAT_EAC_R11,
    EacR11Signed = FORMAT_EAC_R11_SIGNED,
    EacRg11 = FORMAT_EAC_RG11,
    EacRg11Signed = FORMAT_EAC_RG11_SIGNED,
    Astc4x4 = FORMAT_ASTC_4X4,
    Astc4x4Srgb = FORMAT_ASTC_4X4_SRGB,
    Astc5x5 = FORMAT_ASTC_5X5,
    Astc5x5Srgb = FORMAT_ASTC_5X5_SRGB,
    Astc6x6 = FORMAT_ASTC_6X6,
    Astc6x6Srgb = FORMAT_ASTC_6X6_SRGB,
    Astc8x8 = FORMAT_ASTC_8X8,
    Astc8x8Srgb = FORMAT_ASTC_8X8_SRGB,
    Astc10x10 = FORMAT_ASTC_10X10,
    Astc10x10Srgb = FORMAT_ASTC_10X10_SRGB,
    Astc12x12 = FORMAT_ASTC_12X12,
    Astc12x12Srgb = FORMAT_ASTC_12X12_SRGB,
    Astc5x4 = FORMAT_ASTC_5X4,
    Astc5x4Srgb = FORMAT_ASTC_5X4_SRGB,
    Astc6x5 = FORMAT_ASTC_6X5,
    Astc6x5Srgb = FORMAT_ASTC_6X5_SRGB,
    Astc8x5 = FORMAT_ASTC_8X5,
    Astc8x5Srgb = FORMAT_ASTC_8X5_SRGB,
    Astc8x6 = FORMAT_ASTC_8X6,
    Astc8x6Srgb = FORMAT_ASTC_8X6_SRGB,
    Astc10x5 = FORMAT_ASTC_10X5,
    Astc10x5Srgb = FORMAT_ASTC_10X5_SRGB,
    Astc10x6 = FORMAT_ASTC_10X6,
    Astc10x6Srgb = FORMAT_ASTC_10X6_SRGB,
    Astc10x8 = FORMAT_ASTC_10X8,
    Astc10x8Srgb = FORMAT_ASTC_10X8_SRGB,
    Astc12x10 = FORMAT_ASTC_12X10,
    Astc12x10Srgb = FORMAT_ASTC_12X10_SRGB,
}

use Format::*;

/// Declares each linear format that has an sRGB counterpart, and that counterpart.
macro_rules! srgb_pairs {
    ($($linear:ident $srgb:ident,)*) => {
        impl Format {
            pub fn is_srgb(self) -> bool {
                matches!(self, $($srgb)|*)
            }

            /// The sRGB or linear counterpart with the same bytes, or this format if it has none.
            pub fn with_srgb(self, is_srgb: bool) -> Self {
                match self {
                    $($linear | $srgb => if is_srgb { $srgb } else { $linear },)*
                    _ => self,
                }
            }
        }
    };
}

srgb_pairs! {
    Rgba8 Rgba8Srgb,
    Bgra8 Bgra8Srgb,
    Bc1 Bc1Srgb,
    Bc2 Bc2Srgb,
    Bc3 Bc3Srgb,
    Bc7 Bc7Srgb,
    Etc2Rgb Etc2RgbSrgb,
    Etc2RgbA1 Etc2RgbA1Srgb,
    Etc2Rgba Etc2RgbaSrgb,
    Astc4x4 Astc4x4Srgb,
    Astc5x5 Astc5x5Srgb,
    Astc6x6 Astc6x6Srgb,
    Astc8x8 Astc8x8Srgb,
    Astc10x10 Astc10x10Srgb,
    Astc12x12 Astc12x12Srgb,
    Astc5x4 Astc5x4Srgb,
    Astc6x5 Astc6x5Srgb,
    Astc8x5 Astc8x5Srgb,
    Astc8x6 Astc8x6Srgb,
    Astc10x5 Astc10x5Srgb,
    Astc10x6 Astc10x6Srgb,
    Astc10x8 Astc10x8Srgb,
    Astc12x10 Astc12x10Srgb,
}

/// The families of compressed formats. Each has its own decoder, and its own feature on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Bc,
    /// With EAC.
    Etc2,
    Astc,
}

impl Format {
    pub fn is_depth(self) -> bool {
        matches!(self, Depth | DepthStencil)
    }

    pub fn is_bgra(self) -> bool {
        matches!(self, Bgra8 | Bgra8Srgb)
    }

    /// The RGBA counterpart of a BGRA format. Any other format is returned as it is.
    pub fn to_rgba_order(self) -> Self {
        match self {
            Bgra8 => Rgba8,
            Bgra8Srgb => Rgba8Srgb,
            format => format,
        }
    }

    /// Whether the format is SNORM: integers that stand for -1 to 1. Floats do not count.
    pub fn is_signed(self) -> bool {
        matches!(self, R8Signed | Rg8Signed | Bc4Signed | Bc5Signed | EacR11Signed | EacRg11Signed)
    }

    pub fn is_float(self) -> bool {
        matches!(self, R16f | Rg16f | Rgba16f | R32f | Rg32f | Rgba32f)
            || matches!(self, Rg11b10f | Rgb9e5 | Bc6h | Bc6hSigned)
    }

    /// Whether a shader sees whole numbers. Of these formats, only `R32Int` has a sign.
    pub fn is_integer(self) -> bool {
        matches!(self, R8Uint | R16Uint | R32Uint | R32Int | Rg32Uint)
            || matches!(self, Rgba8Uint | Rgba16Uint | Rgba32Uint)
    }

    /// Whether its channels are fields of one 32-bit word.
    pub fn is_packed(self) -> bool {
        matches!(self, Rg11b10f | Rgb9e5 | Rgb10a2)
    }

    pub fn compression(self) -> Option<Compression> {
        match self.with_srgb(false) {
            Bc1 | Bc2 | Bc3 | Bc4 | Bc4Signed | Bc5 | Bc5Signed | Bc6h | Bc6hSigned | Bc7 => {
                Some(Compression::Bc)
            }
            Etc2Rgb | Etc2RgbA1 | Etc2Rgba => Some(Compression::Etc2),
            EacR11 | EacR11Signed | EacRg11 | EacRg11Signed => Some(Compression::Etc2),
            _ => self.astc_block_size().map(|_| Compression::Astc),
        }
    }

    pub fn is_compressed(self) -> bool {
        self.compression().is_some()
    }

    /// 1, 2 or 4. Stencil is not counted, and a colour without alpha counts as 4.
    pub fn channels(self) -> usize {
        match self {
            Depth | DepthStencil | R8 | R16 | R8Signed | R16f | R32f | Bc4 | Bc4Signed => 1,
            R8Uint | R16Uint | R32Uint | R32Int | EacR11 | EacR11Signed => 1,
            Rg8 | Rg8Signed | Rg16f | Rg32f | Bc5 | Bc5Signed => 2,
            Rg32Uint | EacRg11 | EacRg11Signed => 2,
            _ => 4,
        }
    }

    fn astc_block_size(self) -> Option<(u32, u32)> {
        Some(match self.with_srgb(false) {
            Astc4x4 => (4, 4),
            Astc5x4 => (5, 4),
            Astc5x5 => (5, 5),
            Astc6x5 => (6, 5),
            Astc6x6 => (6, 6),
            Astc8x5 => (8, 5),
            Astc8x6 => (8, 6),
            Astc8x8 => (8, 8),
            Astc10x5 => (10, 5),
            Astc10x6 => (10, 6),
            Astc10x8 => (10, 8),
            Astc10x10 => (10, 10),
            Astc12x10 => (12, 10),
            Astc12x12 => (12, 12),
            _ => return None,
        })
    }

    /// The width and height of a block, in pixels. The block of an uncompressed format is one pixel.
    pub fn block_size(self) -> (u32, u32) {
        if self.is_compressed() { self.astc_block_size().unwrap_or((4, 4)) } else { (1, 1) }
    }

    pub fn block_bytes(self) -> usize {
        match self.with_srgb(false) {
            R8 | R8Signed | R8Uint => 1,
            Rg8 | Rg8Signed | R16 | R16f | R16Uint => 2,
            Rgba8 | Bgra8 | Depth | DepthStencil | Rg16f | R32f => 4,
            R32Uint | R32Int | Rgba8Uint | Rg11b10f | Rgb9e5 | Rgb10a2 => 4,
            Rgba16f | Rg32f | Rg32Uint | Rgba16Uint => 8,
            Bc1 | Bc4 | Bc4Signed | Etc2Rgb | Etc2RgbA1 | EacR11 | EacR11Signed => 8,
            _ => 16,
        }
    }

    /// The bytes in one row of blocks.
    pub fn row_bytes(self, width: u32) -> usize {
        (width.div_ceil(self.block_size().0) as usize).saturating_mul(self.block_bytes())
    }

    /// How many rows of blocks there are.
    pub fn rows(self, height: u32) -> usize {
        height.div_ceil(self.block_size().1) as usize
    }

    /// The bytes in one picture. The result saturates, so any size may be given.
    pub fn bytes(self, (width, height): (u32, u32)) -> u64 {
        let (across, down) = self.block_size();
        let blocks = u64::from(width.div_ceil(across)) * u64::from(height.div_ceil(down));
        blocks.saturating_mul(self.block_bytes() as u64)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FormatSet(u128);

const _: () = assert!(Format::ALL.len() <= u128::BITS as usize);

impl FormatSet {
    pub fn of(has: impl Fn(Format) -> bool) -> Self {
        let formats = Format::ALL.into_iter().filter(|&format| has(format));
        Self(formats.fold(0, |bits, format| bits | 1 << format as u8))
    }

    pub fn has(self, format: Format) -> bool {
        self.0 >> format as u8 & 1 == 1
    }

    /// A bit for each of the first 64 formats, as in `kakan_context_info`.
    pub fn mask(self) -> u64 {
        self.0 as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_say_what_formats_are() {
        assert_eq!(Bc4Signed.to_string(), "KAKAN_FORMAT_BC4_SIGNED");
        for (value, format) in (0..).zip(Format::ALL) {
            assert_eq!(Format::from_abi(value, "format"), Ok(format));
            let name = format.to_string();
            assert_eq!(format.is_srgb(), name.ends_with("_SRGB"), "{name}");
            let is_bc6h = name.contains("BC6H");
            assert_eq!(format.is_signed(), name.ends_with("_SIGNED") && !is_bc6h, "{name}");
            assert_eq!(
                format.is_float(),
                name.ends_with('F') || is_bc6h || format == Rgb9e5,
                "{name}"
            );
            assert_eq!(format.is_integer(), name.ends_with("INT"), "{name}");
            let is_compressed =
                ["_BC", "_ETC2", "_EAC", "_ASTC"].iter().any(|part| name.contains(part));
            assert_eq!(format.is_compressed(), is_compressed, "{name}");
            let (width, height) = format.block_size();
            assert_eq!(
                name.contains("ASTC"),
                name.contains(&format!("_{width}X{height}")),
                "{name}"
            );
            assert_eq!(format.with_srgb(false).to_string(), name.trim_end_matches("_SRGB"));
        }
        assert_eq!([Bc7, Bc4].map(|format| format.with_srgb(true)), [Bc7Srgb, Bc4]);
    }

    #[test]
    fn sizes_round_up_to_blocks_and_saturate() {
        assert_eq!((Bc1.row_bytes(129), Bc1.rows(66), Bc1.bytes((129, 66))), (264, 17, 4488));
        assert_eq!((Bc5.bytes((1, 1)), Rg16f.bytes((3, 5))), (16, 60));
        assert_eq!(
            (Astc10x6.row_bytes(21), Astc10x6.rows(13), Astc10x6.bytes((21, 13))),
            (48, 3, 144)
        );
        assert_eq!(Rgba32f.bytes((u32::MAX, u32::MAX)), u64::MAX);
    }
}
